"""Posteriori classifies pixels and table rows by Bayes decision theory.

Each command is a function: `train` makes a `Model`, `classify` applies it, `calibrate` sets its rule on new
labels, and `assess` measures it. `cluster` makes one without labels, and `studio` is a page on which to paint
them. `BayesClassifier` and its kin are scikit-learn estimators.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from posteriori.commands.assess import assess
    from posteriori.commands.calibrate import calibrate
    from posteriori.commands.classify import classify
    from posteriori.commands.cluster import cluster
    from posteriori.commands.demo import demo
    from posteriori.commands.inspect import inspect
    from posteriori.commands.sample import sample
    from posteriori.commands.survey import survey
    from posteriori.commands.train import train
    from posteriori.decisions.rules import MinimumRisk, NeymanPearson, Novelty, Reject
    from posteriori.densities import *  # noqa: F403
    from posteriori.errors import InputError, PosterioriWarning
    from posteriori.estimators import *  # noqa: F403
    from posteriori.model import Model, load
    from posteriori.report import plots
    from posteriori.web.studio import studio

__version__ = "0.2.0"

# Names are imported on first use, so that no command pays for libraries that it does not need.
_COMMANDS = "assess", "calibrate", "classify", "cluster", "demo", "inspect", "sample", "survey", "train"
_MODULES = {
    "errors": ["InputError", "PosterioriWarning"],
    "decisions.rules": ["MinimumRisk", "NeymanPearson", "Novelty", "Reject"],
    "estimators": ["BayesClassifier", "DecisionClassifier", "DiscriminantClassifier", "PosteriorClassifier"],
    "model": ["Model", "load"],
    "web.studio": ["studio"],
    **{f"commands.{name}": [name] for name in _COMMANDS},
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name == "plots":
        return importlib.import_module("posteriori.report.plots")
    # Any other class is a density, so that a new one needs no entry here.
    if name in _HOMES or (name[0].isupper() and name in __dir__()):
        return getattr(importlib.import_module(f"posteriori.{_HOMES.get(name, 'densities')}"), name)
    raise AttributeError(f"module 'posteriori' has no attribute '{name}'")


def __dir__() -> list[str]:
    densities = [name for name in dir(importlib.import_module("posteriori.densities")) if name[0].isupper()]
    return sorted([*_HOMES, "plots", *densities])
