"""The model, its parts and its file."""

from posteriori.model.classes import NO_CLASS, Classes, canonical
from posteriori.model.external import ModelLike, as_model
from posteriori.model.features import Feature, Features
from posteriori.model.model import Model, load
from posteriori.model.summary import Summary
