"""Posteriori classifies pixels and table rows by Bayes decision theory."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from posteriori.decisions.rules import *  # noqa: F403
    from posteriori.densities import *  # noqa: F403
    from posteriori.errors import InputError as InputError
    from posteriori.errors import PosterioriWarning as PosterioriWarning
    from posteriori.estimators import *  # noqa: F403
    from posteriori.model import Model as Model
    from posteriori.model import load as load
    from posteriori.report import plots as plots
    from posteriori.workflows.assess import assess as assess
    from posteriori.workflows.calibrate import calibrate as calibrate
    from posteriori.workflows.classify import classify as classify
    from posteriori.workflows.demo import demo as demo
    from posteriori.workflows.inspect import inspect as inspect
    from posteriori.workflows.sample import sample as sample
    from posteriori.workflows.survey import survey as survey
    from posteriori.workflows.train import train as train

__version__ = "0.1.0"

# Names are imported on first use, so that no command pays for libraries that it does not need.
_MODULES = {
    "errors": ["InputError", "PosterioriWarning"],
    "decisions.rules": ["MinimumRisk", "NeymanPearson", "Novelty", "Reject"],
    "estimators": ["BayesClassifier", "DecisionClassifier", "DiscriminantClassifier", "PosteriorClassifier"],
    "model": ["Model", "load"],
    **{
        f"workflows.{name}": [name]
        for name in ("assess", "calibrate", "classify", "demo", "inspect", "sample", "survey", "train")
    },
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return importlib.import_module("posteriori.report.plots")
    # Any other class is a density, so that a new one needs no entry here.
    home = _HOMES.get(name, "densities" if name[0].isupper() else None)
    if home is None or not hasattr(module := importlib.import_module(f"posteriori.{home}"), name):
        raise AttributeError(f"module 'posteriori' has no attribute '{name}'")
    return getattr(module, name)


def __dir__() -> list[str]:
    return [
        *_HOMES,
        "plots",
        *(name for name in dir(importlib.import_module("posteriori.densities")) if name[0].isupper()),
    ]
