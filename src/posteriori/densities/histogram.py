"""A joint histogram of a few features, such as red, green and blue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.family import Column, Family, Grid
from posteriori.densities.rows import Rows, Sample
from posteriori.densities.scorer import Density, checked
from posteriori.errors import InputError

MOST_CELLS = 2**22  # over all classes
BINS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
OUTSIDE = 50.0  # how much lower the log density is beyond the edges


@dataclass(frozen=True, eq=False)
class HistogramDensity(Density):
    """Each class's share of each cell, with the last feature running fastest.

    Beyond the edges a row is classified like the nearest cell, but its density is next to nothing.
    """

    lows: np.ndarray
    widths: np.ndarray
    bins: int
    shares: np.ndarray
    tag = "histogram"

    def __post_init__(self) -> None:
        d = len(self._settle("lows", None))
        if type(self.bins) is not int or not 1 <= self.bins <= MOST_CELLS or d > 32:
            raise InputError("A histogram needs a whole number of bins, and few features.")
        if self._settle("widths", d).min() <= 0 or self._settle("shares", None, self.bins**d).min() <= 0:
            raise InputError("A histogram's widths and shares must be above zero.")
        checked([self.lows + self.bins * self.widths, self.frame[1]], "edges", 2, d)
        checked(self.shares.sum(), "shares")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.shares), len(self.lows)

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.lows, 1 / self.widths

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.log(self.shares) - np.log(self.widths).sum()

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        kernels.histogram(x, self.bins, self._logs, OUTSIDE, scores)

    def marginal(self, columns: np.ndarray) -> Self:
        classes, d = self.shape
        others = tuple(1 + np.setdiff1d(range(d), columns))
        shares = self.shares.reshape(classes, *[self.bins] * d).sum(axis=others).reshape(classes, -1)
        return replace(self, lows=self.lows[columns], widths=self.widths[columns], shares=shares)

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        cells = np.empty(len(y), int)
        for k in np.unique(y):
            shares = self.shares[k] / self.shares[k].sum()
            cells[y == k] = rng.choice(len(shares), np.count_nonzero(y == k), p=shares)
        corners = np.transpose(np.unravel_index(cells, [self.bins] * self.shape[1]))
        return self.lows + (corners + rng.random(corners.shape)) * self.widths


@dataclass
class Histogram(Family):
    """Equal bins over the range of the training data, for all features jointly.

    Parameters
    ----------
    bins : int or "auto", default="auto"
        The number of bins for each feature. "auto" tunes it by cross-validation.
    smoothing : float, default=10.0
        Additive smoothing: the total count added to each class, spread over the cells as if the class's
        features were independent.
    max_bins : int, default=64
        The most bins that "auto" tries.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[0], [1], [8], [4], [5], [4]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.Histogram(bins=3)).fit(X, y)
    >>> classifier.predict([[1], [4], [7]]).tolist()
    ['a', 'b', 'a']
    """

    bins: int | str = "auto"
    smoothing: float = 10.0
    max_bins: int = 64
    statistics = "large sample"

    def __str__(self) -> str:
        return f"joint histogram, {self.bins} bins"

    def grid(self) -> Grid:
        return {"bins": [bins for bins in BINS if bins <= self.max_bins]} if self.bins == "auto" else {}

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Family:
        room = int((MOST_CELLS / 16 / rows.n_classes) ** (1 / len(columns)) + 1e-9)
        return replace(self, max_bins=min(self.max_bins, max(room, 2)))

    def summarize(self, rows: Rows) -> Sample:
        return Sample.of(rows, 2_000_000 // rows.n_classes)  # the edges are known only at the end

    def estimate(self, statistics: Sample) -> HistogramDensity:
        rows = statistics.rows
        bins = int(self._within("bins", 1, MOST_CELLS))
        classes, d = rows.n_classes, rows.X.shape[1]
        if classes * bins**d > MOST_CELLS:
            raise InputError(
                f"A joint histogram of {d} features with {bins} bins each is over the limit of "
                f"{MOST_CELLS:,} cells. Use fewer features or bins, or the kernel method."
            )
        lows, highs = np.transpose([_edges(column) for column in rows.X.T])
        known = ~np.isnan(rows.X)
        places = np.nan_to_num(((rows.X - lows) / (highs - lows) * bins).clip(0, bins - 1)).astype(int)

        def count(cells: np.ndarray, size: int, among: np.ndarray) -> np.ndarray:
            counts = np.bincount(rows.y * size + cells, rows.weights * among, classes * size)
            return counts.reshape(classes, size)

        # Rows with gaps count only here, in the features that they have.
        margins = [count(places[:, j], bins, known[:, j]) + 1 / bins for j in range(d)]
        prior = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(classes, -1), margins)
        prior /= prior.sum(axis=1, keepdims=True)
        counts = count(np.ravel_multi_index(places.T, [bins] * d), bins**d, known.all(axis=1))
        counts += max(self._within("smoothing", 0, np.inf), 1e-9) * prior
        return HistogramDensity(lows, (highs - lows) / bins, bins, counts / counts.sum(axis=1, keepdims=True))


def _edges(column: np.ndarray) -> tuple[float, float]:
    """Half a step beyond the extremes, so that 0 to 255 splits into bins of whole values."""
    known = column[~np.isnan(column)]
    values = np.unique(np.nan_to_num(known)) if len(known) else np.zeros(1)
    step = np.diff(values).min() if len(values) > 1 else abs(values[0]) or 1
    return values[0] - step / 2, values[-1] + step / 2
