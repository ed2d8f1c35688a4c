"""Independent binary features."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori import kernels
from posteriori.densities.categorical import SMOOTHINGS
from posteriori.densities.family import Column, Family, Grid
from posteriori.densities.float32 import Float32Form
from posteriori.densities.linear import Linear
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import OPTIONAL, Density, checked
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, listing

CERTAIN = 1e-15  # how near a probability may come to 0 or 1, so that no row is impossible in every class


@dataclass(frozen=True, eq=False)
class BinaryDensity(Density):
    """P(feature takes the second of its two `values` | class). Any other value is marginalised out.

    With a `threshold`, a feature is instead 1 when above it, and 0 otherwise. With `nearest`, any other value counts
    as the nearer of the two.
    """

    probabilities: np.ndarray
    values: np.ndarray
    threshold: float | None = None
    nearest: bool = field(default=False, metadata=OPTIONAL)
    tag = "bernoulli"

    def __post_init__(self) -> None:
        probabilities = self._settle("probabilities", None, None)
        values = self._settle("values", probabilities.shape[1], 2)
        if probabilities.min() < 0 or probabilities.max() > 1 or (values[:, 0] >= values[:, 1]).any():
            raise InputError("Probabilities must be from 0 to 1, for the higher of two values.")
        if self.threshold is not None:
            object.__setattr__(self, "threshold", float(checked(self.threshold, "threshold")))

    @property
    def shape(self) -> tuple[int, int]:
        return self.probabilities.shape

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.log(np.stack([1 - self.probabilities, self.probabilities], axis=2).clip(CERTAIN))

    @cached_property
    def _slack(self) -> np.ndarray:
        """How far off a value may be: 0.1 is the same value in float32 and in float64."""
        return np.minimum(1e-6 * np.abs(self.values).max(axis=1), np.diff(self.values)[:, 0] / 4)

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.values.T
        weights = (self._logs[..., 1] - self._logs[..., 0]) / (high - low)
        return weights, self._logs[..., 0].sum(axis=1) - weights @ low

    @cached_property
    def float32_form(self) -> Float32Form | None:
        if self.threshold is not None:
            return None
        low, high = self.values.T
        no, yes = np.moveaxis(self._logs, 2, 0)
        signs = Linear((low + high) / 2, 2 / (high - low), (yes - no) / 2, (yes + no).sum(axis=1) / 2)
        return signs.float32_form._replace(binary=True)

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        if self.nearest:
            x = _nearer(x, self.values)
        kernels.binary(_binarize(x, self.threshold), self.values, self._slack, self._logs, scores)

    def score_sparse(self, X: SparseRows, relative: bool) -> np.ndarray:
        if self.nearest:
            return super().score_sparse(X, relative)
        # Start from a row of zeros, and correct for the entries that are stored.
        entries = _binarize_sparse(X, self.threshold)
        zero = np.einsum("kjv,jv->kj", self._logs, self.values == 0)
        total = zero.sum(axis=1) - entries.where(np.ones_like(entries.values)) @ zero.T
        for v in range(2):
            found = np.abs(entries.values - self.values[entries.indices, v]) <= self._slack[entries.indices]
            total += entries.where(found) @ self._logs[..., v].T
        return total.T

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        return self.score_plainly(X, relative)

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, probabilities=self.probabilities[:, columns], values=self.values[columns])

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        low, high = self.values.T + (self.threshold or 0)
        return np.where(rng.random((len(y), self.shape[1])) < self.probabilities[y], high, low)


@dataclass(frozen=True, eq=False)
class BinaryCounts:
    """Each column's lowest and highest value, and each class's weight on the two. NaN stands for none yet."""

    values: np.ndarray
    weights: np.ndarray
    stray: np.ndarray  # columns with a third value

    def __add__(self, other: Self) -> BinaryCounts:
        both = np.hstack([self.values, other.values])
        values = np.stack([np.fmin.reduce(both, axis=1), np.fmax.reduce(both, axis=1)], axis=1)
        weights = np.concatenate([self.weights, other.weights], axis=2)
        low = both == values[:, :1]
        high = (both == values[:, 1:]) & ~low
        stray = self.stray | other.stray | ~(low | high | np.isnan(both)).all(axis=1)
        weights = np.stack([(weights * each).sum(axis=2) for each in (low, high)], axis=2)
        return BinaryCounts(values, weights, stray)


@dataclass
class Bernoulli(Family):
    """Independent features with two values each, however they are coded. The rule is linear.

    Parameters
    ----------
    smoothing : float or "auto", default=1.0
        Laplace smoothing: the count added to each value in each class. "auto" tunes it by cross-validation.
    threshold : float or None, default=None
        For counts or measurements, the level above which a feature is 1. With None, no feature may have more
        than two values.
    nearest : bool, default=False
        Whether a third value in new data counts as the nearer of the two, rather than as missing.
    pairs : tuple, default=()
        With `nearest`, each column's two values. Training finds them.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[1, 0], [1, 1], [0, 1], [0, 0]]
    >>> y = ["spam", "spam", "ham", "ham"]
    >>> classifier = po.BayesClassifier(po.Bernoulli()).fit(X, y)
    >>> classifier.predict([[1, 0]]).tolist()
    ['spam']
    """

    smoothing: float | str = 1.0
    threshold: float | None = None
    nearest: bool = False
    pairs: tuple[tuple[float, float], ...] = field(default=(), kw_only=True, repr=False)
    takes_categories = True  # so as to refuse them by name
    takes_sparse = True

    @staticmethod
    def given(probabilities: ArrayLike) -> BinaryDensity:
        """The density of binary features with known probabilities.

        Parameters
        ----------
        probabilities : array-like of shape (n_classes, n_features)
            P(feature = 1 | class).

        Returns
        -------
        Density
            For features coded as 0 and 1.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.Model.given(po.Bernoulli.given([[0.8], [0.2]]))
        >>> model.predict_proba([[1]]).round(2).tolist()
        [[0.8, 0.2]]
        """
        return BinaryDensity(np.asarray(probabilities), np.tile([0, 1], (np.shape(probabilities)[-1], 1)))

    def __str__(self) -> str:
        return f"independent binary features, smoothing {self.smoothing}"

    def grid(self) -> Grid:
        return {"smoothing": SMOOTHINGS} if self.smoothing == "auto" else {}

    @property
    def statistics(self) -> Hashable:
        return "binary counts", self.threshold, repr(self.pairs)

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        words = self.threshold is None and all(column.word for column in columns)
        own = replace(self, threshold=0) if words else self  # a word is there or not
        counts = replace(own, pairs=()).summarize(rows)
        _refuse(counts.stray, [column.name for column in columns])
        return replace(own, pairs=tuple(map(tuple, counts.values.tolist()))) if self.nearest else own

    def summarize(self, rows: Rows) -> BinaryCounts:
        if self.pairs:  # a rare third value may come after the sample
            rows = replace(rows, X=_nearer(np.asarray(rows.X).T, np.array(self.pairs)).T)
        members = np.zeros((rows.n_classes, len(rows)))
        members[rows.y, np.arange(len(rows))] = rows.weights
        if isinstance(rows.X, SparseRows):
            entries = _binarize_sparse(rows.X, self.threshold)
            values, columns, d = entries.values, entries.indices, rows.X.shape[1]
            has_zero = np.bincount(columns, minlength=d) < len(rows)
            low, high = np.where([has_zero, has_zero], 0, np.nan)
            np.fmin.at(low, columns, values)
            np.fmax.at(high, columns, values)
            at_zero = rows.totals[:, None] - members @ entries.where(np.ones_like(values))
            at_low = members @ entries.where(values == low[columns]) + at_zero * (low == 0)
            at_high = members @ entries.where(values == high[columns]) + at_zero * (high == 0)
            at_high *= high > low
            between = (low[columns] < values) & (values < high[columns])
            stray = (np.bincount(columns, between, d) > 0) | (has_zero & (low < 0) & (high > 0))
        else:
            X = _binarize(rows.X, self.threshold) if len(rows) else np.full((1, rows.X.shape[1]), np.nan)
            low, high = np.fmin.reduce(X), np.fmax.reduce(X)
            at_low = members @ (low == X)[: len(rows)]
            at_high = members @ ((high == X) & (high > low))[: len(rows)]
            stray = ((low < X) & (high > X)).any(axis=0)
        weights = np.stack([at_low, at_high], axis=2)
        return BinaryCounts(np.stack([low, high], axis=1).astype(float), weights, stray)

    def estimate(self, statistics: BinaryCounts) -> BinaryDensity:
        _refuse(statistics.stray, range(len(statistics.stray)))
        low, high = np.nan_to_num(statistics.values).T
        # A column with a single value is taken to be one side of 0/1, or else the lower of two neighbours.
        ones = (low == high) & (low == 1)
        weights = np.where(ones[:, None], statistics.weights[..., ::-1], statistics.weights)
        low = np.where(ones, 0, low)
        high = np.where(high > low, high, np.maximum(low + 1, np.nextafter(low, np.inf)))
        weights = weights + self._within("smoothing", 0, np.inf) + 1e-300
        probabilities = weights[..., 1] / weights.sum(axis=2)
        return BinaryDensity(probabilities, np.transpose([low, high]), self.threshold, self.nearest)


def _nearer(x: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each feature's values as the nearer of its two. Gaps stay, and so does a feature that has shown only one."""
    low, high = pairs.T[:, :, None]
    return np.ascontiguousarray(
        np.where(np.isnan(x) | ~(low < high), x, np.where(x > (low + high) / 2, high, low))
    )


def _binarize(values: np.ndarray, threshold: float | None) -> np.ndarray:
    return values if threshold is None else np.where(np.isnan(values), np.nan, values > threshold)


def _binarize_sparse(X: SparseRows, threshold: float | None) -> SparseRows:
    if threshold is not None and threshold < 0:
        raise InputError("A threshold below zero would fill a sparse matrix. Make the matrix dense first.")
    X = X.canonical
    return X if threshold is None else SparseRows(X.where(_binarize(X.values, threshold))).canonical


def _refuse(stray: np.ndarray, names: Sequence[str | int]) -> None:
    if stray.any():
        raise InputError(
            f"Binary features have two values, but there are more in {listing(np.array(names)[stray])}. "
            "Use the naive method, or give Bernoulli a threshold."
        )
