"""Counts, such as those of the words in a text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori.densities.categorical import SMOOTHINGS
from posteriori.densities.family import Column, Family, Grid
from posteriori.densities.gaps import summed_at_gaps
from posteriori.densities.moments import ratio
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Density, checked
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, listing

POOLINGS = (0.0, 0.1, 0.3, 0.7, 1.0)
NEVER = 1e-15  # in place of a count of nothing, so that no row is impossible in every class


@dataclass(frozen=True, eq=False)
class CountDensity(Density):
    """Independent Poisson counts with some `rates`.

    Where each class's rates have the same sum, that is a multinomial whose total says nothing of the class. In this
    form, a column can be integrated out by dropping it.
    """

    rates: np.ndarray
    tag = "multinomial"

    def __post_init__(self) -> None:
        if not 0 < self._settle("rates", None, None).min() <= self.rates.max() < 1e15:
            raise InputError("The rates of counts must be above zero, and under 1e15.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.rates.shape

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        return np.log(self.rates), -self.rates.sum(axis=1)

    def rank(self, x: np.ndarray, scores: np.ndarray) -> None:
        _refuse_negative(np.fmin.reduce(x, axis=None, initial=0))
        np.matmul(self.linear[0], x, out=scores)
        scores += self.linear[1][:, None]

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        self.rank(x, scores)
        scores -= _log_factorials(x).sum(axis=0)

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        return self.score_plainly(np.nan_to_num(X), relative) + self.rates @ np.isnan(X).T

    def score_sparse(self, X: SparseRows, relative: bool) -> np.ndarray:
        _refuse_negative(np.fmin.reduce(X.values, initial=0))
        scores = X.times(self.linear[0])
        scores += self.linear[1][:, None]
        if X.has_gaps:
            scores += summed_at_gaps(X, self.rates.T).T
        if not relative:
            own = X.canonical
            scores -= own.where(_log_factorials(np.nan_to_num(own.values))) @ np.ones(X.shape[1])
        return scores

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, rates=self.rates[:, columns])

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(self.rates[y]).astype(float)


@dataclass(frozen=True, eq=False)
class Counts:
    """For each class and column: the sum of the counts, and the weight of the rows that lack one."""

    sums: np.ndarray
    gaps: np.ndarray
    totals: np.ndarray

    def __add__(self, other: Self) -> Counts:
        return Counts(self.sums + other.sums, self.gaps + other.gaps, self.totals + other.totals)


@dataclass
class Multinomial(Family):
    """Naive Bayes for counts, dense or sparse. Each class has its own shares of the columns. The rule is linear.

    Parameters
    ----------
    smoothing : float or "auto", default=1.0
        Laplace smoothing: the count added to each column in each class. "auto" tunes it by cross-validation.
    pooling : float or "auto", default=0.0
        From 0 to 1, how far each class's shares move towards those of all classes. It weakens the evidence of the
        counts beside that of other columns.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[3, 0, 1], [2, 1, 0], [0, 4, 1], [0, 2, 2]]
    >>> y = ["spam", "spam", "ham", "ham"]
    >>> classifier = po.BayesClassifier(po.Multinomial()).fit(X, y)
    >>> classifier.predict([[2, 0, 1]]).tolist()
    ['spam']
    """

    smoothing: float | str = 1.0
    pooling: float | str = 0.0
    takes_sparse = True
    statistics = "counts"

    @staticmethod
    def given(probabilities: ArrayLike, total: float = 1.0) -> CountDensity:
        """The density of counts with known shares.

        Parameters
        ----------
        probabilities : array-like of shape (n_classes, n_features)
            Each column's share of a class's counts. Each row sums to one.
        total : float, default=1.0
            The mean of a row's total, which is a Poisson count. It has no say in the posteriors of whole rows.

        Returns
        -------
        Density
            For rows of counts.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.Model.given(po.Multinomial.given([[0.5, 0.5], [0.25, 0.75]]))
        >>> model.predict_proba([[2, 0]]).round(2).tolist()
        [[0.8, 0.2]]
        """
        shares = checked(probabilities, "probabilities", None, None)
        if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
            raise InputError("Each class's probabilities must sum to one.")
        return CountDensity(shares.clip(NEVER) * total)

    def __str__(self) -> str:
        pooling = f", pooling {self.pooling}" if self.pooling else ""
        return f"multinomial, smoothing {self.smoothing}{pooling}"

    def grid(self) -> Grid:
        grids: Grid = {"smoothing": SMOOTHINGS[2:], "pooling": POOLINGS}
        return {name: values for name, values in grids.items() if getattr(self, name) == "auto"}

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        if not isinstance(rows.X, SparseRows) and (negative := (rows.X < 0).any(axis=0)).any():
            names = (columns[j].name for j in np.flatnonzero(negative).tolist())
            raise InputError(
                f"Negative values in data: {listing(names)} cannot be counts. Use another method."
            )
        return self

    def summarize(self, rows: Rows) -> Counts:
        X, by_class = rows.X, (rows.y, rows.weights, rows.n_classes)
        if isinstance(X, SparseRows):
            _refuse_negative(np.fmin.reduce(X.values, initial=0))
            sums = X.sums_by_class(*by_class)
            gaps = (
                SparseRows(X.where(np.isnan(X.values))).sums_by_class(*by_class) if X.has_gaps else 0 * sums
            )
            return Counts(sums, gaps, rows.totals)
        _refuse_negative(np.fmin.reduce(X, axis=None, initial=0))
        members = np.zeros((rows.n_classes, len(rows)))
        members[rows.y, np.arange(len(rows))] = rows.weights
        return Counts(members @ np.nan_to_num(X), members @ np.isnan(X), rows.totals)

    def estimate(self, statistics: Counts) -> CountDensity:
        totals = statistics.totals[:, None]
        # A gap counts as its column's mean in the class.
        sums = statistics.sums * (1 + ratio(statistics.gaps, totals - statistics.gaps))
        shares = sums + self._within("smoothing", 0, np.inf) + NEVER
        shares /= shares.sum(axis=1, keepdims=True)
        shares += self._within("pooling", 0, 1) * (shares.mean(axis=0) - shares)
        return CountDensity(shares * max(sums.sum() / totals.sum(), NEVER))


def _refuse_negative(least: float) -> None:
    if least < 0:
        raise InputError(
            f"Negative values in data: {least:g} cannot be a count. Correct it, or use another method."
        )


def _log_factorials(counts: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln  # slow to import, and not needed to classify a file

    return gammaln(counts + 1)
