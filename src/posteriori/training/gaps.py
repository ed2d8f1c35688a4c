"""Gaps that carry information: a term for being missing, where that predicts the class on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from posteriori.densities.blend import Blend
from posteriori.densities.gaps import flag_gaps
from posteriori.densities.sparse import SparseRows
from posteriori.training.blending import Blending
from posteriori.training.selection import Selection
from posteriori.training.trials import Trial, Validation, brier_scores, clear_gain

FEW_GAPS = 10  # in a column, and as few values, say nothing
FALSE_FINDS = 0.01  # the chance that any column passes the first test, if gaps come at random
SPREAD = 2.5  # the deviation of a term before any data, in log odds
MOST_COLUMNS = 100


@dataclass(frozen=True)
class GapEvidence:
    """A selection with terms for the gaps in some `columns`. `terms` are those that were fitted without each fold."""

    selection: Selection | Blending
    chosen: Trial
    columns: tuple[int, ...]
    terms: dict[int, np.ndarray]

    @property
    def finalists(self) -> list[Trial]:
        return [*self.selection.finalists, self.chosen]

    def without(self, fold: int) -> Trial:
        return _with_terms(self.selection.without(fold), self.columns, self.terms[fold])


def weigh_gaps(selection: Selection | Blending, validation: Validation) -> Selection | Blending | GapEvidence:
    """The selection with terms for its telling gaps, if those help folds that they were not fitted on.

    The terms are a logistic regression on the gaps, with the held-out scores as its offset. So they hold only what
    the known values did not say already.
    """
    rows, folds, best = validation.rows, validation.folds, selection.chosen
    counts = _count_gaps(rows.X)
    gapped = np.flatnonzero((counts >= FEW_GAPS) & (len(rows) - counts >= FEW_GAPS))
    if not len(gapped):
        return selection
    scores = validation.scores(best.family)[0] / best.temperature
    posteriors = validation.posteriors(scores)
    columns = _suspects(validation, posteriors, gapped)
    if not columns:
        return selection
    design = np.vstack([flag_gaps(rows.X, columns), np.ones(len(rows))])
    terms = {k: _fit(validation, posteriors, design, folds.fold != k) for k in folds.held_out}
    for k, places in folds.held_out.items():
        scores[:, places] += terms[k] @ design[:, places]
    losses = brier_scores(validation.posteriors(scores), rows.y) * validation.weights
    if not clear_gain(best.losses - losses, np.asarray(rows.groups)):
        return selection
    family = _with_terms(best, columns, _fit(validation, posteriors, design, np.ones(len(rows), bool))).family
    return GapEvidence(
        selection, replace(validation.trial(family, best.temperature), losses=losses), columns, terms
    )


def _suspects(validation: Validation, posteriors: np.ndarray, columns: np.ndarray) -> tuple[int, ...]:
    """The columns whose gaps go with the errors of the posteriors, by a score test with groups as its draws."""
    from scipy import sparse, special

    rows = validation.rows
    errors = (np.eye(rows.n_classes)[:, rows.y] - posteriors) * validation.weights
    members = sparse.csr_array((np.ones(len(rows)), (rows.groups, np.arange(len(rows)))))
    found = np.empty(len(columns))
    for place, flags in enumerate(flag_gaps(rows.X, columns)):
        sums = members @ (errors * (flags - validation.weights @ flags)).T
        found[place] = (np.abs(sums.sum(axis=0)) / np.linalg.norm(sums, axis=0).clip(1e-12)).max()
    least = -special.ndtri(FALSE_FINDS / 2 / len(columns) / max(rows.n_classes - 1, 1))
    strongest = np.argsort(found)[-MOST_COLUMNS:]
    return tuple(np.sort(columns[strongest[found[strongest] > least]]).tolist())


def _fit(validation: Validation, posteriors: np.ndarray, design: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """What each row of the design adds to each class's log posterior, by the validation rows that are `kept`."""
    from scipy import optimize, special

    logs, design = np.log(posteriors[:, kept] + 1e-9), design[:, kept]
    truth, weights = np.eye(len(logs))[:, validation.rows.y[kept]], validation.weights[kept] * len(kept)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        terms = flat.reshape(len(logs), -1)
        own = special.log_softmax(logs + terms @ design, axis=0)
        slope = ((np.exp(own) - truth) * weights) @ design.T + terms / SPREAD**2
        return flat @ flat / SPREAD**2 / 2 - (own * truth).sum(axis=0) @ weights, slope.ravel()

    start = np.zeros(len(logs) * len(design))
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(len(logs), -1)


def _with_terms(trial: Trial, columns: tuple[int, ...], terms: np.ndarray) -> Trial:
    blend = trial.family if isinstance(trial.family, Blend) else Blend([trial.family], [1.0], [1.0])
    return replace(trial, family=replace(blend, gap_columns=columns, gap_scores=terms * trial.temperature))


def _count_gaps(X: np.ndarray) -> np.ndarray:
    if isinstance(X, SparseRows):
        return np.bincount(X.indices[np.isnan(X.values)], minlength=X.shape[1])
    return np.isnan(X).sum(axis=0)
