"""Independent features that each take one of a few values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori import kernels
from posteriori.densities.family import Family, Grid
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import OPTIONAL, Density, Scorer, checked
from posteriori.errors import InputError

SMOOTHINGS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
MOST_VALUES = 100_000  # of one feature


@dataclass(frozen=True, eq=False)
class Lookup(Scorer):
    """For each feature, its rising `values`, and what each adds to each class's score. Others add nothing."""

    values: tuple[np.ndarray, ...]
    scores_by_value: tuple[np.ndarray, ...]
    tag = "lookup"
    kind = "discriminant"

    def __post_init__(self) -> None:
        values = tuple(checked(each, "values", None) for each in self.values)
        classes = len(self.scores_by_value[0])
        pairs = zip(values, self.scores_by_value, strict=True)
        tables = tuple(checked(table, "tables", classes, len(each)) for each, table in pairs)
        if any((np.diff(each) <= 0).any() for each in values):
            raise InputError("Each feature's values must rise.")
        vars(self).update(values=values, scores_by_value=tables)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scores_by_value[0]), len(self.values)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, logs = np.concatenate(self.values), np.hstack(self.scores_by_value)
        padded = np.pad(logs.T, [(0, 0), (0, -len(logs) % (kernels.STRIDE // 2))])
        return values, np.cumsum([0, *map(len, self.values)]), np.ascontiguousarray(padded)

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        kernels.categories(x, *self._table, np.empty(self._table[2].shape[1]), scores)

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        return self.score_plainly(X, relative)

    def marginal(self, columns: np.ndarray) -> Self:
        values = tuple(self.values[j] for j in columns)
        tables = tuple(self.scores_by_value[j] for j in columns)
        return replace(self, values=values, scores_by_value=tables)


@dataclass(frozen=True, eq=False)
class CategoricalDensity(Lookup, Density):
    """The scores are log P(value | class). In the columns of `numbers`, an unseen value counts as the nearest."""

    numbers: tuple[int, ...] = field(default=(), metadata=OPTIONAL)
    tag = "categorical"
    kind = "density"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(numbers=tuple(self.numbers))
        if not all(type(j) is int and 0 <= j < len(self.values) for j in self.numbers):
            raise InputError("The columns of numbers are not among the features.")

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        x = x.copy() if self.numbers else x
        for j in self.numbers:
            values = self.values[j]
            nearest = values[np.searchsorted((values[1:] + values[:-1]) / 2, x[j])]
            np.copyto(x[j], nearest, where=~np.isnan(x[j]))
        super().score(x, scores)

    def marginal(self, columns: np.ndarray) -> Self:
        values, tables = ([each[j] for j in columns] for each in (self.values, self.scores_by_value))
        numbers = np.flatnonzero(np.isin(columns, self.numbers)).tolist()
        return type(self)(tuple(values), tuple(tables), tuple(numbers))

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        X = np.empty((len(y), self.shape[1]))
        for k in np.unique(y):
            for column, values, logs in zip(X.T, self.values, self.scores_by_value, strict=True):
                shares = np.exp(logs[k] - logs[k].max())
                column[y == k] = rng.choice(values, np.count_nonzero(y == k), p=shares / shares.sum())
        return X


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """For each column, the values seen and each class's weight on them."""

    columns: tuple[tuple[np.ndarray, np.ndarray], ...]

    def __add__(self, other: Self) -> CategoryCounts:
        merged = []
        for pair in zip(self.columns, other.columns, strict=True):
            values = np.union1d(pair[0][0], pair[1][0])
            weights = np.zeros((len(pair[0][1]), len(values)))
            for seen, weight in pair:
                weights[:, np.searchsorted(values, seen)] += weight
            merged.append((_check_count(values), weights))
        return CategoryCounts(tuple(merged))


@dataclass
class Categorical(Family):
    """Independent features whose values are categories, as text or as numeric codes.

    Parameters
    ----------
    smoothing : float or "auto", default=1.0
        Laplace smoothing: the count added to each value in each class. "auto" tunes it by cross-validation.
    numbers : tuple of int, default=()
        The positions of the columns that hold amounts, not codes. There, an unseen value counts as the nearest one
        that was seen, rather than as missing.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[0], [0], [1], [2], [2], [1]]
    >>> y = ["dry", "dry", "dry", "wet", "wet", "wet"]
    >>> classifier = po.BayesClassifier(po.Categorical()).fit(X, y)
    >>> classifier.predict([[0], [2]]).tolist()
    ['dry', 'wet']
    """

    smoothing: float | str = 1.0
    numbers: tuple[int, ...] = ()
    takes_categories = True
    statistics = "category counts"

    @staticmethod
    def given(probabilities: Sequence[ArrayLike]) -> CategoricalDensity:
        """The density of categorical features with known probabilities.

        Parameters
        ----------
        probabilities : sequence of array-like of shape (n_classes, n_categories)
            For each feature, P(category | class). Each row sums to one.

        Returns
        -------
        Density
            For categories coded as 0, 1, and so on.

        Examples
        --------
        >>> import posteriori as po
        >>> density = po.Categorical.given([[[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]]])
        >>> po.Model.given(density).predict_proba([[0]]).round(2).tolist()
        [[0.75, 0.25]]
        """
        tables = [checked(each, "probabilities", None, None) for each in probabilities]
        if any(table.min() < 0 or not np.allclose(table.sum(axis=1), 1) for table in tables):
            raise InputError("Each class's probabilities for a feature must sum to one.")
        codes = tuple(np.arange(table.shape[1]) for table in tables)
        return CategoricalDensity(codes, tuple(np.log(table.clip(1e-15)) for table in tables))

    def __str__(self) -> str:
        return f"independent categories, smoothing {self.smoothing}"

    def grid(self) -> Grid:
        return {"smoothing": SMOOTHINGS} if self.smoothing == "auto" else {}

    def summarize(self, rows: Rows) -> CategoryCounts:
        columns = []
        for column in rows.X.T:
            known = ~np.isnan(column)
            values, places = np.unique(column[known].astype(float), return_inverse=True)
            cells = rows.y[known] * len(_check_count(values)) + places
            weights = np.bincount(cells, rows.weights[known], rows.n_classes * len(values))
            columns.append((values, weights.reshape(rows.n_classes, len(values))))
        return CategoryCounts(tuple(columns))

    def estimate(self, statistics: CategoryCounts) -> CategoricalDensity:
        values, logs = [], []
        for seen, weights in statistics.columns:
            if not len(seen):
                seen, weights = np.zeros(1), np.zeros((len(weights), 1))
            weights = weights + self._within("smoothing", 0, np.inf) + 1e-15
            values.append(seen)
            logs.append(np.log(weights / weights.sum(axis=1, keepdims=True)))
        return CategoricalDensity(tuple(values), tuple(logs), self.numbers)


def _check_count(values: np.ndarray) -> np.ndarray:
    if len(values) > MOST_VALUES:
        remedy = "Leave it out, or treat it as a number."
        raise InputError(f"A feature has over {MOST_VALUES:,} categories. {remedy}")
    return values
