"""Linear rules without densities: logistic regression, Fisher's discriminant, the perceptron, priors alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from posteriori.densities import Family, Gaussian, Linear, Rows, Sample, Scorer
from posteriori.densities.categorical import Lookup
from posteriori.densities.family import Column
from posteriori.densities.independent import Sum
from posteriori.densities.indicators import with_indicators
from posteriori.densities.moments import Moments, ratio
from posteriori.errors import InputError

MOST_VALUES = 20_000_000  # in the sample that is fitted
MOST_LEVELS = 2_000
BATCH = 128  # rows in a step of the perceptron
STEPS = 2_000  # of the perceptron, on small data


@dataclass
class LinearFamily(Family):
    """Fits standardised numbers, and an indicator for each category. A gap counts as the mean."""

    levels: tuple[int, ...] = field(default=(), kw_only=True, repr=False)
    gives: ClassVar[str]
    takes_categories = True

    @abstractmethod
    def solve(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each class's weights and intercept, under equal priors. Every class has rows."""

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        return replace(self, levels=count_levels(columns))

    def summarize(self, rows: Rows) -> Sample:
        return Sample.of(rows, MOST_VALUES // (rows.n_classes * (rows.X.shape[1] + sum(self.levels))) + 100)

    def estimate(self, statistics: Sample) -> Scorer:
        rows = replace(statistics.rows, groups=None).distinct()
        levels = np.array(self.levels)
        numbers, text = np.flatnonzero(levels == 0), np.flatnonzero(levels)
        codes = [np.arange(levels[j]) for j in text]
        X = with_indicators(rows.X[:, [*numbers, *text]], levels[[*numbers, *text]])
        center, scale = standard_frame(replace(rows, X=X))

        present, y = np.unique(rows.y, return_inverse=True)
        weights, intercepts = np.zeros((rows.n_classes, len(center))), np.zeros(rows.n_classes)
        if len(present) > 1:
            standardised = Rows(np.nan_to_num((X - center) * scale), y, rows.weights, len(present))
            weights[present], intercepts[present] = self.solve(standardised)

        own, *others = np.split(np.arange(len(center)), np.cumsum([len(numbers), *levels[text]])[:-1])
        tables = [weights[:, each] * scale[each] for each in others]
        tables = [table - (table @ center[each])[:, None] for table, each in zip(tables, others, strict=True)]
        linear = Linear(center[own], scale[own], weights[:, own], intercepts, self.gives)
        return Sum((linear, Lookup(tuple(codes), tuple(tables))), (numbers, text)) if tables else linear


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
    center, within, between = Moments.of(rows, diagonal=True).overall
    return center, ratio(np.ones_like(center), np.sqrt(within + between))


@dataclass
class Logistic(LinearFamily):
    C: float = 1.0
    gives = "posterior"

    def __str__(self) -> str:
        return "logistic regression"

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
