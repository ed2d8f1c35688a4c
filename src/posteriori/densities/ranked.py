"""A density on normal scores: each feature is first warped, by its ranks, towards a normal shape."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.densities.family import Column, Family, Grid
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Density, check_reach, checked
from posteriori.errors import InputError

KNOTS = 16


@dataclass(frozen=True, eq=False)
class WarpedDensity(Density):
    """`inner` is the density of the features after a rising piecewise linear map, given by each feature's `knots`.

    Those are a row of values over a row of their images. The map goes straight on past its ends.
    """

    inner: Density
    knots: tuple[np.ndarray, ...]
    tag = "warped"

    def __post_init__(self) -> None:
        knots = tuple(checked(each, "knots", 2, None) for each in self.knots)
        vars(self).update(inner=Density.from_json(self.inner), knots=knots)
        if len(knots) != self.shape[1] or any(each.size < 4 or (np.diff(each) <= 0).any() for each in knots):
            raise InputError("Each feature needs at least two knots, which rise.")
        check_reach("knots", *self._lines)
        if max(np.abs(each).max() for each in knots) > 1e300:
            raise InputError("The knots are too large to compute with.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    @property
    def cost(self) -> float:
        return self.inner.cost + 150 * self.shape[1]

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        first, last = np.transpose([values[[0, -1]] for values, _ in self.knots])
        return first.copy(), 1 / (last - first)

    @cached_property
    def _lines(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pieces as the kernel takes them, leading from this frame straight into the inner one."""
        starts = np.cumsum([0, *(each.shape[1] - 1 for each in self.knots)])
        values, images = np.hstack([each[:, :-1] for each in self.knots])
        runs, rises = np.hstack([np.diff(each) for each in self.knots])
        slopes = rises / runs
        frames = np.repeat([*self.frame, *self.inner.frame], np.diff(starts), axis=1)
        center, scale, inner_center, inner_scale = frames
        pieces = [(images - inner_center) * inner_scale, slopes * inner_scale / scale, np.log(slopes)]
        return (values - center) * scale, np.stack(pieces, axis=1), starts

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        warped = kernels.tile(len(x) + 1, x.shape[1], np.float64)
        kernels.warp(x, *self._lines, warped[1:], warped[0])
        self.inner.score(warped[1:], scores)
        scores += warped[0]

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        slopes = np.zeros(len(X))
        for column, (values, images) in zip(X.T, self.knots, strict=True):
            pieces = np.searchsorted(values[1:-1], column, "right")
            slopes += np.log(np.diff(images) / np.diff(values))[pieces] * ~np.isnan(column)
        return self.inner.scores(_warp(X, self.knots), relative=relative) + slopes

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, inner=self.inner.marginal(columns), knots=tuple(self.knots[j] for j in columns))

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _warp(self.inner.sample(y, rng), [each[::-1] for each in self.knots])


@dataclass
class Ranked(Family):
    """Another family, fitted to the features' normal scores. It suits counts, money and other long tails.

    Parameters
    ----------
    density : Family
        The family that is fitted to the normal scores.
    knots : tuple of ndarray of shape (2, n_knots), default=()
        For each feature, some values over their normal scores. Training sets these from the data.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[1], [2], [4], [100], [1_000], [50_000]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.Ranked(po.Gaussian(shrinkage=0))).fit(X, y)
    >>> classifier.predict([[3], [2_000]]).tolist()
    ['a', 'b']
    """

    density: Family
    knots: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.density}, on ranks"

    def grid(self) -> Grid:
        return self.density.grid()

    def tuned(self, settings: dict[str, Any]) -> Self:
        return replace(self, density=self.density.tuned(settings))

    @property
    def statistics(self) -> Hashable:
        return "ranked", self.density.statistics, tuple(each.tobytes() for each in self.knots)

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Family:
        if any(len(column.levels or ()) > 2 for column in columns):
            return self  # categories have no ranks; `adapt_family` comes back with the other columns
        knots = tuple(_knots(column, rows.weights) for column in rows.X.T)
        return replace(self, density=self.density.suited_to(rows, columns), knots=knots)

    def summarize(self, rows: Rows) -> Any:
        return self.density.summarize(replace(rows, X=_warp(rows.X, self.knots)))

    def estimate(self, statistics: Any) -> WarpedDensity:
        inner = Density.from_json(self.density.estimate(statistics))
        return WarpedDensity(inner, self.knots, repairs=inner.repairs)


def _knots(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    known = ~np.isnan(column)
    values, places = np.unique(column[known].astype(float), return_inverse=True)
    if len(values) < 2:
        return np.array([[0.0, 1.0]] * 2)
    shares = np.bincount(places, weights[known]) / weights[known].sum()
    ranks = (shares.cumsum() - shares / 2).clip(1e-9, 1 - 1e-9)
    wanted = [NormalDist().cdf(score) for score in np.linspace(-2.5, 2.5, KNOTS - 2)]
    chosen = np.unique([0, *np.searchsorted(ranks, wanted).clip(max=len(values) - 1), len(values) - 1])
    return np.array([values[chosen], [NormalDist().inv_cdf(rank) for rank in ranks[chosen]]])


def _warp(X: np.ndarray, knots: Sequence[np.ndarray]) -> np.ndarray:
    warped = np.empty(X.shape)
    for j, (values, images) in enumerate(knots):
        piece = np.searchsorted(values[1:-1], X[:, j], side="right")
        warped[:, j] = images[piece] + (np.diff(images) / np.diff(values))[piece] * (X[:, j] - values[piece])
    return warped
