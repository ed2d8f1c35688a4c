"""The Bayes error and its bounds: what a model's densities and priors imply, with no data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from posteriori.densities import Density
from posteriori.densities.bernoulli import BinaryDensity
from posteriori.densities.categorical import CategoricalDensity
from posteriori.densities.independent import ProductDensity
from posteriori.densities.multinomial import CountDensity
from posteriori.densities.normal import Normal
from posteriori.errors import InputError
from posteriori.model.parts import ModelParts

PRECISION = 0.0005  # the standard error at which sampling stops
LEAST_ROWS, BATCH_WORK = 20_000, 2e8
MOST_CELLS = 2**21  # that are enumerated, over all classes
EXPONENTS = np.linspace(0, 1, 21)  # among which a sampled Chernoff bound chooses. The middle one is ½
SEARCH_STEPS = 40

# For an exponent s for each pair of classes a and b, the log of the integral of p(x|a)^s p(x|b)^(1−s).
Overlaps = Callable[[np.ndarray], np.ndarray]


class ErrorBounds(NamedTuple):
    """Upper bounds on the Bayes error. Over many classes they can pass one, and then say nothing.

    Attributes
    ----------
    chernoff
        The sum over pairs of classes of the least, over s, of ∫ (P(a) p(x|a))^s (P(b) p(x|b))^(1−s) dx.
    bhattacharyya
        The same with s = ½, which is never tighter.
    """

    chernoff: float
    bhattacharyya: float


class Sampled(NamedTuple):
    error: float
    standard_error: float
    bounds: ErrorBounds


def bayes_error(model: ModelParts) -> float:
    """The least error of any rule, if the model's densities and priors are true.

    It is exact where a closed form exists, and otherwise sampled to a standard error of `PRECISION`.
    """
    return Theory.of(model).error


def error_bounds(model: ModelParts) -> ErrorBounds:
    """Chernoff's and Bhattacharyya's bounds on `bayes_error`."""
    return Theory.of(model).bounds


@dataclass(frozen=True, eq=False)
class Theory:
    """`classes` are those with a prior above zero. Sampling also stops after about `work` multiply-adds."""

    density: Density
    classes: np.ndarray
    priors: np.ndarray
    work: float

    @classmethod
    def of(cls, model: ModelParts, work: float = math.inf) -> Self:
        classes = np.flatnonzero(model.priors)
        return cls(model.density("The Bayes error"), classes, model.priors[classes], work)

    @property
    def error(self) -> float:
        # Chance or rounding may carry it past a bound, which is then nearer the truth.
        error = self.sampled.error if self.exact_error is None else self.exact_error
        return min(error, self.bounds.chernoff)

    @property
    def standard_error(self) -> float:
        return self.sampled.standard_error if self.exact_error is None else 0.0

    @property
    def bounds(self) -> ErrorBounds:
        return self.exact_bounds or self.sampled.bounds

    @property
    def closed_form_work(self) -> float:
        """About how many multiply-adds the bounds take in closed form."""
        full = [part for part in self._parts if isinstance(part, Normal) and part.covariance == "full"]
        for_each_pair = 3000 * self.density.shape[1] + sum(10 * part.shape[1] ** 3 for part in full)
        return math.comb(len(self.classes), 2) * for_each_pair

    @cached_property
    def _parts(self) -> list[Density]:
        return _independent_parts(self.density)

    @cached_property
    def exact_error(self) -> float | None:
        if len(self.classes) < 2 or not self._parts:
            return float(self.priors.sum() - self.priors.max())
        if len(self._parts) == 1 and isinstance(self._parts[0], Normal):
            return _gaussian_error(self._parts[0], self.classes, self.priors)
        if all(isinstance(part, BinaryDensity | CategoricalDensity) for part in self._parts):
            tables = [table[self.classes] for part in self._parts for table in _tables(part)]
            if len(self.classes) * math.prod(table.shape[1] for table in tables) <= MOST_CELLS:
                return _enumerated_error(tables, self.priors)
        return None

    @cached_property
    def exact_bounds(self) -> ErrorBounds | None:
        if len(self.classes) < 2:
            return ErrorBounds(0.0, 0.0)
        if not all(type(part) in OVERLAPS for part in self._parts):
            return None
        first, second = np.triu_indices(len(self.classes), 1)
        a, b, logs = self.classes[first], self.classes[second], np.log(self.priors)

        def log_bounds(s: np.ndarray) -> np.ndarray:
            return s * logs[first] + (1 - s) * logs[second] + sum(each(s) for each in overlaps)

        with np.errstate(all="ignore"):
            overlaps = [OVERLAPS[type(part)](part, a, b) for part in self._parts]
            halves = log_bounds(np.full(len(a), 0.5))
            bounds = np.exp([np.minimum(_minima(log_bounds, len(a)), halves), halves]).sum(axis=1)
        # Classes whose spreads differ by hundreds of digits are beyond the formula.
        return ErrorBounds(*bounds.tolist()) if np.isfinite(bounds).all() else None

    @cached_property
    def sampled(self) -> Sampled:
        """By importance sampling. The error is below the bounds at each row, and so in their means too."""
        rng, count = np.random.default_rng(0), len(self.classes)
        shares = (self.priors / self.priors.sum() + 1 / count) / 2  # so that rare classes are drawn too
        cost = 2 * self.density.cost + 200 * sum(self.density.shape) + len(EXPONENTS) * count**2
        size = int(np.clip(min(BATCH_WORK, self.work) / cost, 100, LEAST_ROWS))
        rows, moments, overlaps = 0, np.zeros(2), np.zeros((len(EXPONENTS), count, count))
        while True:
            X = self.density.sample(rng.choice(self.classes, size, p=shares), rng)
            scores = self.density.scores(X, relative=True)[self.classes]
            # The floor spares the arithmetic its slow subnormal numbers.
            densities = np.exp(np.maximum(scores - scores.max(axis=0), -300))
            joint = self.priors[:, None] * densities / (shares @ densities)
            powers = joint ** EXPONENTS[:, None, None]
            overlaps += powers @ powers[::-1].swapaxes(1, 2)
            errors = _all_but_largest(joint)
            moments += errors.sum(), errors @ errors
            rows += size
            mean, square = moments / rows
            standard_error = math.sqrt(max(square - mean**2, 0) / rows)
            if math.isnan(mean):
                raise InputError(
                    "The densities are too extreme to compute with. Check the model's parameters."
                )
            if (rows >= LEAST_ROWS and standard_error <= PRECISION) or rows * cost >= self.work:
                break
        pairs = overlaps[:, *np.triu_indices(count, 1)] / rows
        bounds = ErrorBounds(float(pairs.min(axis=0).sum()), float(pairs[len(EXPONENTS) // 2].sum()))
        return Sampled(float(mean), standard_error, bounds)


def _independent_parts(density: Density) -> list[Density]:
    """The factors of a density, without a Gaussian's constant columns, which take no part in its scores."""
    if isinstance(density, ProductDensity):
        return [each for part in density.parts for each in _independent_parts(part)]
    if isinstance(density, Normal) and not (varies := density.variances.any(axis=0)).all():
        return [density.marginal(np.flatnonzero(varies))] if varies.any() else []
    return [density]


def _all_but_largest(joint: np.ndarray) -> np.ndarray:
    """The sum of each column without its largest entry. A subtraction would lose small errors."""
    return np.where(np.arange(len(joint))[:, None] == joint.argmax(axis=0), 0, joint).sum(axis=0)


def _minima(convex: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """The least values between 0 and 1 of some convex functions, by ternary search."""
    low, high = np.zeros(count), np.ones(count)
    for _ in range(SEARCH_STEPS):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        rising = convex(left) < convex(right)
        low, high = np.where(rising, low, left), np.where(rising, right, high)
    return np.minimum(convex(low), convex(high))


def _tables(density: Density) -> list[np.ndarray]:
    """For each discrete feature, P(value | class), with a row for each class."""
    if isinstance(density, BinaryDensity):
        return [np.transpose([1 - ones, ones]) for ones in density.probabilities.T]
    assert isinstance(density, CategoricalDensity)
    return [np.exp(logs) for logs in density.scores_by_value]


def _enumerated_error(tables: Sequence[np.ndarray], priors: np.ndarray) -> float:
    joint = priors[:, None]
    for table in tables:
        joint = (joint[:, :, None] * table[:, None]).reshape(len(priors), -1)
    return float(_all_but_largest(joint).sum())


def _discrete_overlaps(density: Density, a: np.ndarray, b: np.ndarray) -> Overlaps:
    tables = _tables(density)
    starts = np.cumsum([0, *(table.shape[1] for table in tables[:-1])])
    logs = np.log(np.hstack(tables).clip(1e-300))
    base, ratios = logs[b], logs[a] - logs[b]
    return lambda s: np.log(np.add.reduceat(np.exp(base + s[:, None] * ratios), starts, axis=1)).sum(axis=1)


def _count_overlaps(counts: CountDensity, a: np.ndarray, b: np.ndarray) -> Overlaps:
    """Each column is a Poisson count."""
    logs, totals = np.log(counts.rates), counts.rates.sum(axis=1)
    base, ratios = logs[b], logs[a] - logs[b]
    return lambda s: np.exp(base + s[:, None] * ratios).sum(axis=1) - s * totals[a] - (1 - s) * totals[b]


def _gaussian_overlaps(normal: Normal, a: np.ndarray, b: np.ndarray) -> Overlaps:
    """On axes where a pair's second class is white and its first is diagonal, each axis adds a term."""
    factors, scale = normal.whitening[0], normal.frame[1]
    steps = (normal.means[a] - normal.means[b]) * scale
    if normal.covariance == "diagonal":
        steps, variances = steps * factors[b], (factors[b] / factors[a]) ** 2
    elif normal.covariance == "pooled":
        steps, variances = steps @ factors[0].T, np.ones_like(steps)
    else:
        roots, variances = np.linalg.inv(factors), np.empty_like(steps)
        for pair, (first, second) in enumerate(zip(a, b, strict=True)):
            axes, deviations, _ = np.linalg.svd(factors[second] @ roots[first])
            steps[pair], variances[pair] = axes.T @ (factors[second] @ steps[pair]), deviations**2
    squares, logs = steps**2, np.log(variances)

    def overlaps(exponents: np.ndarray) -> np.ndarray:
        s = exponents[:, None]
        mixed = (1 - s) * variances + s
        return -0.5 * (s * (1 - s) * squares / mixed + np.log(mixed) - (1 - s) * logs).sum(axis=1)

    return overlaps


OVERLAPS: dict[type, Callable[..., Overlaps]] = {
    Normal: _gaussian_overlaps,
    BinaryDensity: _discrete_overlaps,
    CategoricalDensity: _discrete_overlaps,
    CountDensity: _count_overlaps,
}


def _gaussian_error(normal: Normal, classes: np.ndarray, priors: np.ndarray) -> float | None:
    """For one feature, or for two classes with one covariance, which differ along one line."""
    if normal.shape[1] == 1:
        return _error_on_line(normal.means[classes, 0], np.sqrt(normal.variances[classes, 0]), priors)
    if len(classes) > 2:
        return None
    if normal.covariance != "pooled" and not np.array_equal(*normal.covariances[classes]):
        return None
    step = np.subtract(*normal.means[classes]) * normal.frame[1]
    factor = normal.whitening[0][classes[0]]
    mahalanobis = np.linalg.norm(factor * step if factor.ndim == 1 else factor @ step)
    return _error_on_line(np.array([0, mahalanobis]), np.ones(2), priors)


@np.errstate(all="ignore")
def _error_on_line(means: np.ndarray, deviations: np.ndarray, priors: np.ndarray) -> float:
    """Each class's mass in the intervals that another class wins."""
    error = 0.0
    for k, prior in enumerate(priors):
        # With z in class k's own deviations, each class's log odds against it are a z² + b z + c.
        centres, widths = (means - means[k]) / deviations[k], deviations / deviations[k]
        a, b = (1 - widths**-2) / 2, centres / widths**2
        c = np.log(priors / prior / widths) - (centres / widths) ** 2 / 2
        # This form of the roots also holds where a is zero. Those that do not exist are NaN.
        q = -(b + np.copysign(np.sqrt(b**2 - 4 * a * c), b)) / 2
        roots = np.concatenate([q / a, c / q])
        edges = np.unique([-40, *roots[np.abs(roots) < 40], 40])  # beyond those, no float holds the mass
        z = (edges[:-1, None] + edges[1:, None]) / 2
        lost = (a * z**2 + b * z + c).argmax(axis=1) != k
        error += prior * sum(map(_normal_mass, edges[:-1][lost], edges[1:][lost], strict=True))
    return float(error)


def _normal_mass(low: float, high: float) -> float:
    if low + high < 0:  # the upper tail is the one that keeps its digits
        low, high = -high, -low
    return (math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))) / 2
