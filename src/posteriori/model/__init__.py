"""The model, its parts and its file."""

from posteriori.model.classes import Classes
from posteriori.model.features import Feature, Features
from posteriori.model.model import Model, load

__all__ = ["Classes", "Feature", "Features", "Model", "load"]
