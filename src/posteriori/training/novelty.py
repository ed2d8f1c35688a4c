"""A floor on p(x), below which a case is unlike any class."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.decisions import thresholds
from posteriori.decisions.rules import Floor
from posteriori.decisions.thresholds import MARGIN, Cases
from posteriori.densities import Rows
from posteriori.densities.blend import Blend
from posteriori.densities.gaps import summed_at_gaps, without_column
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.model import Model
from posteriori.training.fitting import Fitted


def _usual_terms(model: Model, X: Any) -> np.ndarray:
    """What each feature usually adds to log p(x). Of sparse columns, only those with gaps are asked."""
    usual, whole = np.zeros(X.shape[1]), model.score_samples(X)
    columns: Iterable[int] = range(len(usual))
    if isinstance(X, SparseRows):
        columns = np.unique(X.indices[np.isnan(X.values)]).tolist()
    for j in columns:
        if (known := ~np.isnan(np.asarray(X[:, j : j + 1])[:, 0])).any():
            usual[j] = np.median((whole - model.score_samples(without_column(X, j)))[known])
    return usual


def held_out_densities(fitted: Fitted) -> np.ndarray:
    model, family, folds, _ = fitted
    model.density("Novelty")
    family = family.members[0] if isinstance(family, Blend) else family
    densities = np.empty((len(model.classes), len(folds.validation)))
    for fold, places in folds.held_out.items():
        densities[:, places] = folds.scores(family, fold, relative=False)[0]
    return densities


def with_floor(model: Model, rate: float, rows: Rows, densities: np.ndarray | None = None) -> Model:
    """The model with a floor on p(x) under which lies a share of some held-out rows.

    `densities` are the rows' log densities from fits that left them out, if this model did not.
    """
    density = model.density("Novelty")
    if texts := model.features.words:
        raise InputError(
            f"Novelty cannot judge free text, whose p(x) mostly says how long it is. Leave out --novelty, or "
            f"train with --ignore '{next(iter(texts))}'."
        )
    if not len(rows):
        raise InputError("A novelty floor needs held-out labels, and there are none. Add more to each class.")
    usual = _usual_terms(model.without_context, rows.X[:: len(rows) // 300 + 1].astype(float))
    densities = density.scores(rows.X) if densities is None else densities
    evidence = np.logaddexp.reduce(densities + model.log_priors[:, None]) + summed_at_gaps(rows.X, usual)
    cases = Cases.of(-evidence, np.zeros(len(rows)), rows.weights)
    value = -thresholds.threshold(cases, "empirical", rate, 0, np.random.default_rng(0))
    floor = Floor(max(value, -1e300) - MARGIN * (1 + abs(value)), rate, model.priors, usual)
    return replace(model, rule=replace(model.rule, floor=floor))
