"""The model, its parts and its file."""

from posteriori.model.classes import Classes
from posteriori.model.features import Feature, Features
from posteriori.model.file import load
from posteriori.model.model import Model

__all__ = ["Classes", "Feature", "Features", "Model", "load"]
