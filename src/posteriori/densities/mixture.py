"""Several Gaussians for each class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.family import Grid
from posteriori.densities.float32 import ROUNDING, Float32Form
from posteriori.densities.gaps import Gaps
from posteriori.densities.normal import Normal
from posteriori.densities.sampled import Sampled, SampledFamily
from posteriori.densities.scorer import Density
from posteriori.errors import InputError

RIDGES = (0.0003, 0.003, 0.03, 0.1, 0.3)
EM_STEPS = 8
EM_TOLERANCE = 0.02  # in mean log likelihood; classification gains nothing from further steps


@dataclass(frozen=True, eq=False)
class MixtureDensity(Density):
    """Class k has the next `sizes[k]` of the `components`, whose `weights` sum to one."""

    components: Normal
    weights: np.ndarray
    sizes: np.ndarray
    tag = "mixture"
    rare_pattern, fills_gaps = 100, True

    def __post_init__(self) -> None:
        vars(self).update(components=Normal.from_json(self.components))
        check_parts(self._settle("weights", self.components.shape[0]), self._settle("sizes", None, dtype=int))
        if self.components.covariance != "full":
            raise InputError("A mixture's components must have full covariances.")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sizes), self.components.shape[1]

    @property
    def cost(self) -> float:
        return self.components.cost + 15 * len(self.weights)

    @property
    def tile_rows(self) -> int:
        return sum(self.shape) + len(self.weights)

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.components.frame

    @cached_property
    def float32_form(self) -> Float32Form | None:
        # A sum's error is a mean of its terms' errors, and a term that counts lies not far below the sum.
        if (own := self.components.float32_form) is None:
            return None
        logs = np.log(self.weights)
        constant, share, length = own.tolerance + np.array([0, 4 * ROUNDING, 0])
        reach = np.log(self.sizes.max()) + 3 - 2 * logs.min()
        constant = constant + share * reach + (self.sizes.max() + 30) * 4 * ROUNDING
        own = own._replace(log_normalizers=own.log_normalizers + logs, starts=self._starts)
        return own._replace(tolerance=np.array([constant, share, length]))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *self.sizes])

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        factors, shifts, log_normalizers = self.components.whitening
        parts = kernels.tile(len(self.weights), x.shape[1], np.float64)
        kernels.quadratic(x, factors, shifts, log_normalizers + np.log(self.weights), parts)
        kernels.log_sum(parts, self._starts, scores)

    def score_filled(self, x: np.ndarray, gaps: Gaps, scores: np.ndarray, relative: bool) -> None:
        parts = kernels.tile(len(self.weights), x.shape[1], np.float64)
        self.components.score_filled(x, gaps, parts, relative=False)
        parts += np.log(self.weights)[:, None]
        kernels.log_sum(parts, self._starts, scores)

    def marginal(self, columns: np.ndarray) -> Self:
        return replace(self, components=self.components.marginal(columns))

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.components.sample(draw_parts(self.weights, self.sizes, y, rng), rng)


def check_parts(weights: np.ndarray, sizes: np.ndarray) -> None:
    if weights.min() <= 0 or sizes.min() < 1 or sizes.max() > len(weights) or sizes.sum() != len(weights):
        raise InputError("Each class needs at least one part, and each part a weight above zero.")


def draw_parts(weights: np.ndarray, sizes: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One part of each given class, by weight."""
    ends = sizes.cumsum()
    edges = np.cumsum([0, *weights])
    drawn = rng.uniform(edges[(ends - sizes)[y]], edges[ends[y]])
    return np.clip(np.searchsorted(edges, drawn) - 1, (ends - sizes)[y], ends[y] - 1)


@dataclass
class Mixture(SampledFamily):
    """A mixture of full Gaussians for each class, fitted by expectation-maximisation from seeded starts.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The most components for a class; a small class gets fewer. "auto" tunes it by cross-validation.
    ridge : float or "auto", default="auto"
        Added to each component's variances, as a share of those within classes. "auto" tunes it too.
    max_rows : int, default=20000
        The fit sees a sample of at most so many rows, in equal parts for the classes.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[-6], [-5], [-4], [4], [5], [6], [-1], [0], [1]]
    >>> y = ["outer"] * 6 + ["inner"] * 3
    >>> classifier = po.BayesClassifier(po.Mixture(n_components=2, ridge=0.01)).fit(X, y)
    >>> classifier.predict([[-5], [0], [5]]).tolist()
    ['outer', 'inner', 'outer']
    """

    n_components: int | str = "auto"
    ridge: float | str = "auto"
    max_rows: int = 20_000

    def __str__(self) -> str:
        return f"mixture of {self.n_components}, ridge {self.ridge}"

    def grid(self) -> Grid:
        choices: Grid = {"n_components": (1, 2, 4, 8, 16), "ridge": RIDGES}
        return {name: values for name, values in choices.items() if getattr(self, name) == "auto"}

    def estimate(self, statistics: Sampled) -> MixtureDensity:
        rows, moments = statistics.rows, statistics.moments
        center, within, between = moments.overall
        most = int(self._within("n_components", 1, 1000))
        ridge = max(self._within("ridge", 0, np.inf), 1e-8)
        X = (rows.X - center) / moments.std
        spread = np.where(within + between > 0, moments.std, 0)
        fits = [_fit(X[rows.y == k], rows.weights[rows.y == k], most, ridge) for k in range(rows.n_classes)]
        weights, means, covariances = (np.concatenate(part) for part in zip(*fits, strict=True))
        components = Normal(center + means * spread, covariances * np.outer(spread, spread))
        return MixtureDensity(components, weights, np.array([len(fit[0]) for fit in fits]))


def _fit(X: np.ndarray, weights: np.ndarray, most: int, ridge: float) -> tuple[np.ndarray, ...]:
    """The shares, means and covariances of one class's components."""
    from sklearn.cluster import kmeans_plusplus

    n, d = X.shape
    weights = weights / weights.sum()
    seeds = kmeans_plusplus(X, max(min(most, n // (d + 2)), 1), sample_weight=weights, random_state=0)[0]
    nearest = ((seeds**2).sum(axis=1)[:, None] - 2 * seeds @ X.T).argmin(axis=0)
    responsibilities = np.equal.outer(range(len(seeds)), nearest) * weights
    before = -np.inf
    for _ in range(EM_STEPS):
        responsibilities = responsibilities[responsibilities.sum(axis=1) > 1e-6]
        shares, largest = responsibilities.sum(axis=1), responsibilities.max(axis=1)
        means = responsibilities @ X / shares[:, None]
        covariances = np.empty((len(means), d, d))
        for k, own in enumerate(responsibilities / shares[:, None]):
            members = np.flatnonzero(own > 1e-4 * own.max())  # most rows are far from any one component
            scaled = (X[members] - means[k]) * np.sqrt(own[members, None])
            covariances[k] = scaled.T @ scaled + ridge * np.eye(d)
        joint = Normal(means, covariances).scores(X) + np.log(shares)[:, None]
        top = joint.max(axis=0)
        responsibilities = np.exp((joint - top).clip(-60))
        likelihood = weights @ (top + np.log(responsibilities.sum(axis=0)))
        responsibilities *= weights / responsibilities.sum(axis=0)
        if likelihood - before < EM_TOLERANCE:
            break
        before = likelihood
    # A component that is nearly all one row would give that row away, and says little of any other.
    kept = (largest < 0.8 * shares) | (largest / shares == (largest / shares).min())
    return shares[kept] / shares[kept].sum(), means[kept], covariances[kept]
