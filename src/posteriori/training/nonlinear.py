"""Posteriors without densities, with curved boundaries: a neural network and a forest. scikit-learn fits them."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from posteriori.densities import Family, Linear, Rows, Sample, Scorer
from posteriori.densities.family import Column
from posteriori.densities.forest import ForestScorer
from posteriori.densities.indicators import Indicators, with_indicators
from posteriori.densities.network import NetworkScorer
from posteriori.densities.rows import repeated
from posteriori.threads import Workers
from posteriori.training.linear import count_levels, standard_frame

MOST_ROWS, MOST_VALUES = 40_000, 20_000_000  # in the sample that is fitted
MOST_REPEATS = 10_000
UNITS, BATCH, STEPS = 64, 256, 2_000
TREES, MOST_LEAVES = 100, 2_048


@dataclass
class NonlinearFamily(Family):
    """Fits standardised numbers, and an indicator for each category. A gap counts as the centre."""

    levels: tuple[int, ...] = field(default=(), kw_only=True, repr=False)
    takes_categories = True
    always_calibrated = True

    @abstractmethod
    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> Scorer:
        """The posteriors under equal priors, from rows in this frame. A class may have no rows."""

    def frame(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and scale."""
        return standard_frame(rows)

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        return replace(self, levels=count_levels(columns))

    def summarize(self, rows: Rows) -> Sample:
        most = min(MOST_ROWS, MOST_VALUES // (rows.X.shape[1] + sum(self.levels)))
        return Sample.of(rows, most // rows.n_classes + 100)

    def estimate(self, statistics: Sample) -> Scorer:
        # The weights are the rows' own, so a class that was thinned counts for no more than is left of it.
        rows = replace(statistics.kept, groups=None).distinct()
        # Batches and bootstraps draw rows, so one that is common must be there many times.
        rows = repeated(rows, MOST_REPEATS)
        rows = replace(rows, X=with_indicators(rows.X, self.levels))
        center, scale = self.frame(rows)
        scorer = self.solve(replace(rows, X=np.nan_to_num((rows.X - center) * scale)), center, scale)
        return Indicators(np.array(self.levels), scorer) if any(self.levels) else scorer


@dataclass
class Network(NonlinearFamily):
    C: float = 1.0

    def __str__(self) -> str:
        return f"neural network of {UNITS} hidden units"

    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> NetworkScorer:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        batch = min(BATCH, len(rows))
        epochs = int(np.clip(STEPS * batch / len(rows), 20, 300))
        # scikit-learn weighs its penalty against one batch, and C weighs it against all the rows.
        penalty = batch / max(len(rows), rows.weights.sum()) / self._within("C", 1e-12, np.inf)
        fitted = MLPClassifier(
            (UNITS,),
            alpha=penalty,
            batch_size=batch,
            learning_rate_init=0.01,
            max_iter=epochs,
            random_state=0,
        )
        balanced = rows.weights / rows.totals[rows.y]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted.fit(rows.X.astype(np.float32), rows.y, (balanced / balanced.mean()).astype(np.float32))
        weights, intercepts = np.zeros((rows.n_classes, UNITS)), np.zeros(rows.n_classes)
        scored = fitted.classes_[
            -len(fitted.intercepts_[1]) :
        ]  # of two classes, the second against the first
        weights[scored], intercepts[scored] = fitted.coefs_[1].T, fitted.intercepts_[1]
        return NetworkScorer(
            Linear(center, scale, fitted.coefs_[0].T, fitted.intercepts_[0]), weights, intercepts
        )


@dataclass
class Forest(NonlinearFamily):
    def __str__(self) -> str:
        return f"random forest of {TREES} trees"

    def frame(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """By medians. Trees work in float32, where one stray value in a variance would squeeze the rest together."""
        X = np.ma.masked_invalid(rows.X)
        center = np.ma.median(X, axis=0).filled(0)
        deviations = np.ma.masked_equal(np.abs(X - center), 0)
        return center, 1 / np.ma.median(deviations, axis=0).filled(np.inf)

    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> ForestScorer:
        from sklearn.ensemble import RandomForestClassifier

        # A bootstrap draws as many rows as the weights sum to, whatever their unit.
        weights = rows.weights / rows.weights.mean()
        fitted = RandomForestClassifier(
            TREES, max_leaf_nodes=MOST_LEAVES, n_jobs=Workers(None).count, random_state=0
        )
        forest = ForestScorer.of(fitted.fit(rows.X.clip(-1e30, 1e30), rows.y, weights))
        votes = np.zeros((len(forest.votes), rows.n_classes))
        votes[:, fitted.classes_] = forest.votes.round(4)
        shares = np.where(rows.totals > 0, rows.totals / rows.totals.sum(), 1)
        thresholds = [float(str(each)) for each in forest.thresholds.astype(np.float32)]  # in few digits
        return replace(
            forest,
            center=center,
            scale=scale,
            thresholds=np.array(thresholds),
            votes=votes,
            shares=shares,
            floor=0.5,
        )
