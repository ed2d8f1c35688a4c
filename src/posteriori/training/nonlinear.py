"""Posteriors without densities, with curved boundaries: a neural network and a forest."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.densities import Family, Linear, Rows, Sample, Scorer
from posteriori.densities.family import Column
from posteriori.densities.forest import ForestScorer
from posteriori.densities.indicators import Indicators, with_indicators
from posteriori.densities.network import NetworkScorer
from posteriori.densities.rows import repeated
from posteriori.threads import Workers
from posteriori.training.adam import fit_network
from posteriori.training.folds import WORTH_THREADS, column_order
from posteriori.training.linear import count_levels, standard_frame

MOST_ROWS, MOST_VALUES = 40_000, 20_000_000  # in the sample that is fitted
MOST_REPEATS = 10_000
FEW_DONORS = 20
MOST_EPOCHS, EPOCH_VALUES = 300, 5_000_000
MOST_LEAVES = 2_048


@dataclass
class NonlinearFamily(Family):
    """Fits standardised numbers, and an indicator for each category. A gap counts as the centre."""

    levels: tuple[int, ...] = field(default=(), kw_only=True, repr=False)
    order: tuple[int, ...] = field(default=(), kw_only=True, repr=False)  # in which the columns are fitted
    draws_gaps: bool = field(default=False, kw_only=True)  # for a fit that will score only whole rows
    takes_categories = takes_sparse = True
    always_calibrated = True

    @abstractmethod
    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> Scorer:
        """The posteriors under equal priors, from rows in this frame. A class may have no rows."""

    def frame(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and scale."""
        return standard_frame(rows)

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        return replace(self, levels=count_levels(columns), order=tuple(column_order(rows)))

    def summarize(self, rows: Rows) -> Sample:
        most = min(MOST_ROWS, MOST_VALUES // (rows.X.shape[1] + sum(self.levels)))
        return Sample.of(rows, most // rows.n_classes + 100)

    def estimate(self, statistics: Sample) -> Scorer:
        # The weights are the rows' own, so a class that was thinned counts for no more than is left of it.
        rows, order = replace(statistics.kept, groups=None), list(self.order)
        if not order:
            return self._fit(rows, self.levels)
        levels = tuple(self.levels[j] for j in order)
        return self._fit(rows.columns(order), levels).marginal(np.argsort(order))

    def _fit(self, rows: Rows, levels: tuple[int, ...]) -> Scorer:
        rows = rows.distinct().dense()
        # Batches and bootstraps draw rows, so one that is common must be there many times.
        rows = repeated(rows, MOST_REPEATS)
        rows = _with_drawn_values(rows) if self.draws_gaps else rows
        rows = replace(rows, X=with_indicators(rows.X, levels))
        center, scale = self.frame(rows)
        scorer = self.solve(replace(rows, X=np.nan_to_num((rows.X - center) * scale)), center, scale)
        return Indicators(np.array(levels), scorer) if any(levels) else scorer


def _with_drawn_values(rows: Rows) -> Rows:
    """Fill each gap from another row, of its class if enough have a value. A centre would mark the class with gaps."""
    X, rng = rows.X.astype(float), np.random.default_rng(0)
    gaps = np.isnan(X)
    for j in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        for k in np.unique(rows.y[gaps[:, j]]):
            donors = ~gaps[:, j] & (rows.y == k)
            donors = donors if donors.sum() >= FEW_DONORS else ~gaps[:, j]
            empty = gaps[:, j] & (rows.y == k)
            X[empty, j] = rng.choice(X[donors, j], empty.sum())
    return replace(rows, X=X)


@dataclass
class Network(NonlinearFamily):
    C: float = 1.0
    units: int = field(default=64, kw_only=True)
    steps: int = field(default=2_000, kw_only=True)
    batch: int = field(default=256, kw_only=True)

    def __str__(self) -> str:
        return f"neural network of {self.units} hidden units"

    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> NetworkScorer:
        batch = min(self.batch, len(rows))
        seen = batch * min(self.steps, MOST_EPOCHS * len(rows) // batch)
        epochs = -(-seen * rows.X.shape[1] // EPOCH_VALUES)
        drawn = _balanced(rows, max(seen // epochs, 4 * rows.n_classes))
        # C weighs the penalty against all the rows, and a step sees one batch.
        penalty = batch / max(len(rows), rows.weights.sum()) / self._within("C", 1e-12, np.inf)
        rate = min(8 / self.steps, 0.01)  # more steps can be smaller, and end nearer the best
        present, y = np.unique(rows.y, return_inverse=True)
        batches = epochs * [drawn[each] for each in kernels.slices(len(drawn), batch)]
        inner, biases, outer, own = fit_network(
            rows.X.astype(np.float32), y, batches, self.units, rate, penalty
        )
        weights, intercepts = np.zeros((rows.n_classes, self.units)), np.zeros(rows.n_classes)
        weights[present[-len(own) :]], intercepts[present[-len(own) :]] = outer.T, own
        return NetworkScorer(Linear(center, scale, inner.T, biases), weights, intercepts)


def _balanced(rows: Rows, n: int) -> np.ndarray:
    """The places of n rows in random order, each as often as its weight says, with the classes equally common."""
    ends = (rows.weights / rows.totals[rows.y]).cumsum()
    return np.random.default_rng(0).permutation(np.searchsorted(ends, (np.arange(n) + 0.5) / n * ends[-1]))


@dataclass
class Forest(NonlinearFamily):
    def __str__(self) -> str:
        return "random forest of 100 trees"

    def ensemble(self, features: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(100)

    def frame(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """By medians. Trees work in float32, where one stray value in a variance would squeeze the rest together."""
        X = np.ma.masked_invalid(rows.X)
        center = np.ma.median(X, axis=0).filled(0)
        deviations = np.ma.masked_equal(np.abs(X - center), 0)
        return center, 1 / np.ma.median(deviations, axis=0).filled(np.inf)

    def solve(self, rows: Rows, center: np.ndarray, scale: np.ndarray) -> ForestScorer:
        # A bootstrap draws as many rows as the weights sum to, whatever their unit.
        weights = rows.weights / rows.weights.mean()
        threads = Workers(None).count if rows.X.size >= WORTH_THREADS else 1
        fitted = self.ensemble(rows.X.shape[1]).set_params(
            max_leaf_nodes=MOST_LEAVES, n_jobs=threads, random_state=0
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


@dataclass
class ExtraTrees(Forest):
    """Their thresholds are drawn at random, and no leaf is of a single row, so they give no training row away."""

    def __str__(self) -> str:
        return "50 extra trees"

    def ensemble(self, features: int) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        # Random thresholds make a poor split likelier, so each looks at more features than a forest's does.
        tried = int(np.clip(0.3 * features, features**0.5, 3 * features**0.5))
        return ExtraTreesClassifier(50, min_samples_leaf=2, max_features=tried)
