"""Gaps that carry information: a term for being missing, where that predicts the class on held-out rows."""

from dataclasses import replace

import numpy as np

from posteriori.densities.blend import Blend, gap_flags
from posteriori.densities.sparse import SparseRows
from posteriori.training.blending import Blending
from posteriori.training.selection import Selection
from posteriori.training.trials import Trial, Validation, brier_scores, clear_gain

FEW_GAPS = 10  # in a column, and as few values, say nothing
FALSE_FINDS = 0.01  # the chance that any column passes the first test, if gaps come at random
SPREAD = 2.5  # the deviation of a term before any data, in log odds
MOST_COLUMNS = 100


class GapEvidence:
    """Has the `finalists`, the `chosen` trial and the choice `without` a fold, as a selection does.

    The terms are a logistic regression on the gaps, with the held-out scores as its offset. So they hold only what
    the known values did not say already.
    """

    def __init__(self, selection: Selection | Blending, validation: Validation) -> None:
        self._selection, self._validation = selection, validation
        self.chosen, self.finalists = selection.chosen, selection.finalists
        self._columns: tuple[int, ...] = ()
        rows = validation.rows
        counts = _count_gaps(rows.X)
        if not len(columns := np.flatnonzero((counts >= FEW_GAPS) & (len(rows) - counts >= FEW_GAPS))):
            return
        self._scores = validation.scores(self.chosen.family)[0] / self.chosen.temperature
        if not len(columns := self._suspects(columns)):
            return
        self._flags, fold = gap_flags(rows.X, columns), validation.folds.fold
        self._terms = {k: self._fit(fold != k) for k in validation.folds.held_out}
        scores = self._scores.copy()
        for k, places in validation.folds.held_out.items():
            scores[:, places] += self._terms[k] @ self._flags[:, places]
        losses = brier_scores(validation.posteriors(scores), rows.y) * validation.weights
        if clear_gain(self.chosen.losses - losses, np.asarray(rows.groups)):
            self._columns = tuple(columns.tolist())
            trial = self._with(self.chosen, self._fit(np.ones(len(rows), bool)))
            self.chosen = replace(validation.trial(trial.family, trial.temperature), losses=losses)
            self.finalists = [*selection.finalists, self.chosen]

    def _suspects(self, columns: np.ndarray) -> np.ndarray:
        """The columns whose gaps go with the errors of the posteriors, by a score test with groups as its draws."""
        from scipy import sparse, special

        validation, rows = self._validation, self._validation.rows
        errors = (
            np.eye(rows.n_classes)[:, rows.y] - validation.posteriors(self._scores)
        ) * validation.weights
        members = sparse.csr_array((np.ones(len(rows)), (rows.groups, np.arange(len(rows)))))
        found = []
        for flags in gap_flags(rows.X, columns)[:-1]:
            sums = members @ (errors * (flags - validation.weights @ flags)).T
            found.append((np.abs(sums.sum(axis=0)) / np.linalg.norm(sums, axis=0).clip(1e-12)).max())
        least = -special.ndtri(FALSE_FINDS / 2 / len(columns) / (rows.n_classes - 1))
        strongest = np.argsort(found)[-MOST_COLUMNS:]
        return np.sort(columns[strongest[np.array(found)[strongest] > least]])

    def _fit(self, kept: np.ndarray) -> np.ndarray:
        """What each gap adds to each class's log posterior, and then what every row gets, by some of the rows."""
        from scipy import optimize, special

        validation, y = self._validation, self._validation.rows.y[kept]
        logs = np.log(validation.posteriors(self._scores)[:, kept] + 1e-9)
        flags, weights = self._flags[:, kept], validation.weights[kept] * len(kept)
        truth = np.eye(len(logs))[:, y]

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            terms = flat.reshape(len(logs), -1)
            own = special.log_softmax(logs + terms @ flags, axis=0)
            slope = ((np.exp(own) - truth) * weights) @ flags.T + terms / SPREAD**2
            return flat @ flat / SPREAD**2 / 2 - (own * truth).sum(axis=0) @ weights, slope.ravel()

        start = np.zeros(len(logs) * len(flags))
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(len(logs), -1)

    def _with(self, trial: Trial, terms: np.ndarray) -> Trial:
        blend = trial.family if isinstance(trial.family, Blend) else Blend([trial.family], [1.0], [1.0])
        family = replace(blend, gap_columns=self._columns, gap_scores=terms * trial.temperature)
        return replace(trial, family=family)

    def without(self, fold: int) -> Trial:
        trial = self._selection.without(fold)
        return self._with(trial, self._terms[fold]) if self._columns else trial


def _count_gaps(X: np.ndarray) -> np.ndarray:
    if isinstance(X, SparseRows):
        return np.bincount(X.indices[np.isnan(X.values)], minlength=X.shape[1])
    return np.isnan(X).sum(axis=0)
