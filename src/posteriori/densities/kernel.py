"""Kernel densities: a Gaussian around each training row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.family import Grid
from posteriori.densities.gaussian import Gaussian
from posteriori.densities.mixture import check_parts, draw_parts
from posteriori.densities.normal import Normal
from posteriori.densities.sampled import Sampled, SampledFamily
from posteriori.densities.scorer import Density, Repair, check_reach
from posteriori.errors import unknown

BANDWIDTHS = tuple(float(f"{0.5 * 2 ** (step / 2):.2g}") for step in range(-10, 11))
SHRINKAGES = {"deviation": 1.0, "blend": 0.3, "covariance": 0.01}  # of the pooled covariance, for each metric
HOLDS_ROWS = "A kernel density keeps its training rows, so share the model only as you would the data."


@dataclass(frozen=True, eq=False)
class ParzenDensity(Density):
    """Class k has the next `sizes[k]` of the `points`, each with a weight, and a shared kernel covariance."""

    points: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    covariance: np.ndarray
    tag = "kernel"

    def __post_init__(self) -> None:
        n, d = self._settle("points", None, None).shape
        check_parts(self._settle("weights", n), self._settle("sizes", None, dtype=int))
        self._settle("covariance", d, d)
        check_reach("points", (self.points - self.frame[0]) * self.frame[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sizes), self.points.shape[1]

    @property
    def cost(self) -> float:
        return len(self.points) * (4 * self.shape[1] + 30)

    @cached_property
    def _kernel(self) -> Normal:
        center = self.points[0] + (self.points - self.points[0]).mean(axis=0)
        return Normal(center[None], self.covariance, "pooled")

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self._kernel.frame

    @cached_property
    def _whitened(self) -> tuple[np.ndarray, ...]:
        """The whitening, and the points after it. Each class is padded to fours with weightless copies."""
        factors, _, log_normalizers = self._kernel.whitening
        factor = factors[0] / np.sqrt(2)
        center, scale = self.frame
        spare = -self.sizes % 4
        places = np.repeat(self.sizes.cumsum(), spare)
        points = ((self.points - center) * scale) @ factor.T
        points = np.insert(points, places, points[places - 1], axis=0)
        log_weights = np.insert(np.log(self.weights) + log_normalizers[0], places, -np.inf)
        return factor, points, log_weights, np.cumsum([0, *(self.sizes + spare)])

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        factor, *points = self._whitened
        whitened = kernels.tile(len(x), x.shape[1], np.float64)
        kernels.linear(x, factor, np.zeros(len(x)), whitened)
        kernels.parzen(whitened, *points, kernels.tile(32, 1, np.float64), scores)

    def marginal(self, columns: np.ndarray) -> Self:
        covariance = self.covariance[np.ix_(columns, columns)]
        return replace(self, points=self.points[:, columns], covariance=covariance)

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = self._kernel.sample(np.zeros_like(y), rng) - self._kernel.means
        return self.points[draw_parts(self.weights, self.sizes, y, rng)] + noise


@dataclass
class KernelDensity(SampledFamily):
    """A Gaussian kernel around each training row. The model keeps those rows.

    Parameters
    ----------
    bandwidth : float or "auto", default="auto"
        The kernel's standard deviation, in the metric's units. "auto" tunes it by cross-validation.
    metric : {"auto", "deviation", "blend", "covariance", "euclidean"}, default="auto"
        "deviation" divides each feature by its standard deviation within classes; "covariance" also removes
        the correlations, and "blend" part of them; "euclidean" takes the features as they are. "auto" is
        tuned if the bandwidth is, and is otherwise "deviation".
    max_rows : int, default=40000
        At most so many rows are kept, in equal parts for the classes.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[0], [1], [9], [4], [5], [6]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.KernelDensity(bandwidth=0.2)).fit(X, y)
    >>> classifier.predict([[0.5], [5], [9]]).tolist()
    ['a', 'b', 'a']
    """

    bandwidth: float | str = "auto"
    metric: str = "auto"
    max_rows: int = 40_000

    def __str__(self) -> str:
        return f"kernel density, bandwidth {self.bandwidth}, {self.metric} metric"

    def grid(self) -> Grid:
        if self.bandwidth != "auto":
            return {}
        return {"bandwidth": BANDWIDTHS} | ({"metric": tuple(SHRINKAGES)} if self.metric == "auto" else {})

    def estimate(self, statistics: Sampled) -> ParzenDensity:
        rows = statistics.rows
        metric = "deviation" if self.metric == "auto" else self.metric
        if metric not in (*SHRINKAGES, "euclidean"):
            raise unknown("metric", metric, [*SHRINKAGES, "euclidean", "auto"])
        pooled = Gaussian("pooled", SHRINKAGES.get(metric, 1.0)).estimate(statistics.moments)
        shape = np.eye(rows.X.shape[1]) if metric == "euclidean" else pooled.covariances
        covariance = self._within("bandwidth", 1e-150, 1e150) ** 2 * shape
        weights, sizes = rows.weights / rows.totals[rows.y], np.bincount(rows.y)
        repairs = *pooled.repairs, Repair(HOLDS_ROWS)
        return ParzenDensity(rows.X, weights, sizes, covariance, repairs=repairs)
