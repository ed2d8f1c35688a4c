"""Student's t: a Gaussian's shape with heavier tails, so that one odd value does not rule a class out."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.family import Family, Grid
from posteriori.densities.gaps import Gaps
from posteriori.densities.gaussian import Gaussian
from posteriori.densities.moments import Moments
from posteriori.densities.normal import Normal
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Density
from posteriori.errors import InputError

DEGREES = (2.5, 3.0, 5.0, 10.0, 30.0)
SHRINKAGES = (0.0, 0.001, 0.01, 0.1, 0.4)  # heavy tails do much of what shrinkage is for
MOST_DEGREES = 1e6


@dataclass(frozen=True, eq=False)
class StudentDensity(Density):
    """Multivariate t densities of `df` degrees of freedom. The covariances of `normal` are their scale matrices."""

    normal: Normal
    df: float
    tag = "student"
    rare_pattern, fills_gaps = 100, True

    def __post_init__(self) -> None:
        vars(self).update(normal=Normal.from_json(self.normal), df=float(self.df))
        if not 1 <= self.df <= MOST_DEGREES:
            raise InputError(f"The degrees of freedom must be from 1 to {MOST_DEGREES:,.0f}, not {self.df}.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.normal.shape

    @property
    def cost(self) -> float:
        classes, d = self.shape
        return classes * (15 + d * (2 if self.normal.covariance == "diagonal" else (d + 3) / 2))

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.normal.frame

    @cached_property
    def _varying(self) -> np.ndarray:
        return self.frame[1] > 0

    @cached_property
    def _lifts(self) -> np.ndarray:
        """For each number of dimensions, how far the log density at the centre lies above the Gaussian's."""
        half = self.df / 2
        halves = np.arange(self.shape[1] + 1) / 2
        return np.array(
            [math.lgamma(half + each) - math.lgamma(half) - each * math.log(half) for each in halves]
        )

    @cached_property
    def _centred(self) -> Normal:
        return replace(self.normal, means=np.zeros(self.shape))

    @property
    def takes_float32(self) -> bool:
        # A pooled Gaussian's bound is for its linear rule.
        return self.normal.covariance != "pooled" and self.normal.takes_float32

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        self.normal.score(x, scores)
        d = int(self._varying.sum())
        kernels.heavy_tails(self.normal.whitening[2], self._lifts[d], self.df, float(d), scores)

    def score_filled(self, x: np.ndarray, gaps: Gaps, scores: np.ndarray, relative: bool) -> None:
        self.normal.score(x, scores)
        logs, peaks = self.normal.move_gaps(x, gaps, scores), self.normal.whitening[2][:, None]
        lost = np.diff(np.r_[0, self._varying[gaps.columns].cumsum()][gaps.starts])
        own, d = scores[:, : len(lost)], self._varying.sum() - lost
        with np.errstate(invalid="ignore"):  # rows that are far out are scored again
            tails = (self.df + d) / 2 * np.log(1 + 2 / self.df * (peaks - own))
        own[:] = peaks + logs[:, : len(lost)] + self._lifts[d] - tails

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, normal=self.normal.marginal(columns))

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        stretch = np.sqrt(self.df / rng.chisquare(self.df, (len(y), 1)))
        return self.normal.means[y] + self._centred.sample(y, rng) * stretch


@dataclass
class StudentT(Family):
    """One multivariate t density for each class, with the mean and covariance that `Gaussian` would give it.

    Parameters
    ----------
    df : float or "auto", default="auto"
        The degrees of freedom, above 2. The fewer, the heavier the tails. "auto" tunes it by cross-validation.
    covariance : {"full", "pooled", "diagonal"}, default="full"
        As in `Gaussian`.
    shrinkage : float or "auto", default="auto"
        As in `Gaussian`.
    pooling : float, default=0.0
        As in `Gaussian`.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[1, 2], [2, 1], [2, 3], [6, 5], [7, 7], [8, 6]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.StudentT(df=4, shrinkage=0)).fit(X, y)
    >>> classifier.predict([[2, 2], [7, 6]]).tolist()
    ['a', 'b']
    """

    df: float | str = "auto"
    covariance: str = "full"
    shrinkage: float | str = "auto"
    pooling: float = 0.0

    @property
    def _gaussian(self) -> Gaussian:
        return Gaussian(self.covariance, self.shrinkage, pooling=self.pooling)

    def __str__(self) -> str:
        return str(self._gaussian).replace("Gaussian", f"Student-t, df {self.df}".removesuffix(".0"))

    def grid(self) -> Grid:
        own: Grid = {"df": DEGREES} if self.df == "auto" else {}
        if self.shrinkage == "auto":
            own["shrinkage"] = SHRINKAGES
        return self._gaussian.grid() | own

    @property
    def statistics(self) -> Hashable:
        return self._gaussian.statistics

    def summarize(self, rows: Rows) -> Moments:
        return self._gaussian.summarize(rows)

    def estimate(self, statistics: Moments) -> StudentDensity:
        df, normal = self._within("df", 2.01, MOST_DEGREES), self._gaussian.estimate(statistics)
        scales = replace(normal, covariances=normal.covariances * (df - 2) / df, repairs=())
        return StudentDensity(scales, df, repairs=normal.repairs)
