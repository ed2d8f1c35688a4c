"""Posteriori classifies pixels and table rows by Bayes decision theory."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from posteriori.densities import Gaussian as Gaussian
    from posteriori.errors import InputError as InputError
    from posteriori.errors import PosterioriWarning as PosterioriWarning
    from posteriori.estimators import BayesClassifier as BayesClassifier
    from posteriori.model import Model as Model
    from posteriori.model import load as load
    from posteriori.workflows.classify import classify as classify
    from posteriori.workflows.demo import demo as demo
    from posteriori.workflows.inspect import inspect as inspect
    from posteriori.workflows.train import train as train

__version__ = "0.1.0"

# Names are imported on first use, so that no command pays for libraries that it does not need.
_MODULES = {
    "densities": ["Gaussian"],
    "errors": ["InputError", "PosterioriWarning"],
    "estimators": ["BayesClassifier"],
    "model": ["Model", "load"],
    **{f"workflows.{name}": [name] for name in ("classify", "demo", "inspect", "train")},
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'posteriori' has no attribute '{name}'")
    return getattr(importlib.import_module(f"posteriori.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
