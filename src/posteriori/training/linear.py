"""Linear rules without densities: logistic regression, Fisher's discriminant, the perceptron, priors alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.densities import Family, Gaussian, Linear, Rows, Sample, Scorer
from posteriori.densities.categorical import Lookup
from posteriori.densities.family import Column
from posteriori.densities.independent import Sum
from posteriori.densities.indicators import with_indicators
from posteriori.densities.moments import Moments, ratio
from posteriori.densities.sparse import NARROW, SparseRows
from posteriori.errors import InputError

MOST_VALUES = 20_000_000  # in the sample that is fitted
MOST_LEVELS = 2_000
BATCH = 128  # rows in a step of the perceptron
STEPS = 2_000  # of the perceptron, on small data


@dataclass
class LinearFamily(Family):
    """Fits standardised numbers, and an indicator for each category. A gap counts as the mean."""

    levels: tuple[int, ...] = field(default=(), kw_only=True, repr=False)
    sparse: tuple[int, ...] = field(default=(), kw_only=True, repr=False)  # the columns that stay so
    counts: bool = field(default=False, kw_only=True)  # whether those have one scale
    gives: ClassVar[str]
    takes_categories = takes_sparse = True

    @abstractmethod
    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each class's weights and intercept, under equal priors. Every class has rows."""

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        return replace(self, levels=count_levels(columns))

    def summarize(self, rows: Rows) -> Sample:
        width = rows.X.shape[1] - len(self.sparse) + min(len(self.sparse), NARROW) + sum(self.levels)
        return Sample.of(rows, MOST_VALUES // (rows.n_classes * width) + 100)

    def estimate(self, statistics: Sample) -> Scorer:
        rows = replace(statistics.rows, groups=None).distinct()
        levels, is_sparse = np.array(self.levels), np.isin(np.arange(len(self.levels)), self.sparse)
        numbers, text, sparse = map(np.flatnonzero, ((levels == 0) & ~is_sparse, levels, is_sparse))
        X = with_indicators(np.asarray(rows.X[:, [*numbers, *text]]), levels[[*numbers, *text]])
        center, scale = standard_frame(replace(rows, X=X))
        X, offsets = np.nan_to_num((X - center) * scale), np.zeros(len(center))
        if len(sparse):  # centring would fill them, so their centres go into the intercepts
            matrix, means, factors = _scaled(rows.columns(sparse), alike=self.counts)
            X = SparseRows.side_by_side([X, matrix]).matrix
            center, scale, offsets = (
                np.r_[center, means],
                np.r_[scale, factors],
                np.r_[offsets, means * factors],
            )

        present, y = np.unique(rows.y, return_inverse=True)
        weights, intercepts = np.zeros((rows.n_classes, len(center))), np.zeros(rows.n_classes)
        if len(present) > 1:
            weights[present], intercepts[present] = self.solve(Rows(X, y, rows.weights, len(present)))
        intercepts += weights @ offsets

        first, *others, last = np.split(np.arange(len(center)), np.cumsum([len(numbers), *levels[text]]))
        tables = [weights[:, each] * scale[each] for each in others]
        tables = [table - (table @ center[each])[:, None] for table, each in zip(tables, others, strict=True)]
        own = np.r_[first, last][np.argsort(np.r_[numbers, sparse])]
        linear = Linear(center[own], scale[own], weights[:, own], intercepts, self.gives)
        lookup = Lookup(tuple(map(np.arange, levels[text])), tuple(tables)) if tables else None
        return Sum((linear, lookup), (np.flatnonzero(levels == 0), text)) if lookup else linear


def _scaled(rows: Rows, *, alike: bool) -> tuple[Any, np.ndarray, np.ndarray]:
    """Sparse rows with each gap as its column's mean, and scaled; those means; and the scales.

    Counts are scaled `alike`. With a variance of one, a rare word would weigh as much as a common one.
    """
    X, shares = rows.X.canonical, rows.weights / rows.weights.sum()
    gaps = np.isnan(X.values)
    known = 1 - shares @ X.where(gaps)
    means = ratio(shares @ X.where(np.where(gaps, 0, X.values)), known * (known > 1e-12))
    values = np.where(gaps, means[X.indices], X.values)
    zeros = (1 - shares @ X.where(np.ones(len(values)))).clip(0)
    variances = ratio(shares @ X.where((values - means[X.indices]) ** 2) + zeros * means**2, known)
    deviations = np.sqrt(variances) * (variances > 1e-14 * means**2)
    if alike and len(values):
        deviations = np.full(len(means), np.abs(values).mean())
    scale = ratio(np.ones(len(means)), deviations)
    return X.where(values * scale[X.indices]), means, scale


def count_levels(columns: Sequence[Column]) -> tuple[int, ...]:
    """How many indicators each column needs, or 0 if it serves as it is."""
    counts = [len(column.levels or ()) for column in columns]
    levels = tuple(count if count > 2 else 0 for count in counts)
    if sum(levels) > MOST_LEVELS:
        name = columns[levels.index(max(levels))].name
        raise InputError(f"This method takes at most {MOST_LEVELS:,} categories. Leave out '{name}'.")
    return levels


def standard_frame(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that give each column a variance of one. A constant gets a scale of zero."""
    if not rows.X.shape[1]:
        return np.zeros(0), np.zeros(0)
    center, within, between = Moments.of(rows, diagonal=True).overall
    return center, ratio(np.ones_like(center), np.sqrt(within + between))


@dataclass
class Logistic(LinearFamily):
    C: float = 1.0
    gives = "posterior"

    def __str__(self) -> str:
        return "logistic regression"

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        own = super().suited_to(rows, columns)
        if words := tuple(j for j, column in enumerate(columns) if column.word):
            return replace(own, sparse=words, counts=True)
        return replace(own, sparse=tuple(range(len(columns))) if isinstance(rows.X, SparseRows) else ())

    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(alpha=1 / self._within("C", 1e-12, np.inf), max_iter=2000, tol=1e-6)
        fitted.fit(rows.X, rows.y, rows.weights)
        weights, intercepts = fitted.coef_, fitted.intercept_
        if rows.n_classes == 2:  # scikit-learn gives one rule, for the second class against the first
            weights, intercepts = np.vstack([-weights, weights]) / 2, np.hstack([-intercepts, intercepts]) / 2
        return weights, intercepts - np.log(rows.totals / rows.totals.sum())


@dataclass
class Fisher(LinearFamily):
    gives = "discriminant"

    def __str__(self) -> str:
        return "Fisher's linear discriminant"

    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        linear = Gaussian("pooled", shrinkage=0).estimate(Moments.of(rows)).linear
        assert linear is not None
        return linear


@dataclass
class Perceptron(LinearFamily):
    """Averaged, since the plain one ends on a poor rule wherever classes overlap.

    All classes are trained together. scikit-learn sets each against the rest, which loses a class
    that lies between others.
    """

    gives = "discriminant"

    def __str__(self) -> str:
        return "averaged perceptron"

    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        X = np.c_[rows.X, np.ones(len(rows))]
        truth = np.eye(rows.n_classes)
        # An error moves the true class's weights towards the row, and the winner's away from it.
        weights, total = np.zeros((2, X.shape[1], rows.n_classes))
        order = np.random.default_rng(0).permutation(len(rows))
        batches = np.array_split(order, max(len(rows) // BATCH, min(len(rows), 8)))
        parts = [(X[each], rows.y[each], rows.weights[each, None] / rows.weights.mean()) for each in batches]
        steps = max(STEPS // len(parts), 5) * parts
        for x, y, counts in steps:
            weights += x.T @ ((truth[y] - truth[(x @ weights).argmax(axis=1)]) * counts)
            total += weights
        return total[:-1].T / len(steps), total[-1] / len(steps)


@dataclass
class PriorsOnly(LinearFamily):
    gives = "posterior"

    def __str__(self) -> str:
        return "the priors alone"

    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((rows.n_classes, rows.X.shape[1])), np.zeros(rows.n_classes)
