"""Weighted means and scatter for each class: centred, in float64, and mergeable."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from posteriori import kernels
from posteriori.densities.gaps import Gaps
from posteriori.densities.rows import Rows, Sample, take_rows
from posteriori.densities.scorer import check_covariances

CHUNK_VALUES = 2**20
EM_STEPS = 30


@dataclass(frozen=True, eq=False)
class Moments:
    """Scatter is a matrix for each class or, when columns are taken as independent, just its diagonal.

    A diagonal counts each column by itself, which leaves gaps out exactly. Matrices count whole rows, and
    set rows with gaps aside for `completed`.
    """

    weight: np.ndarray  # classes × columns, or classes × 1 for matrices
    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    gaps: Sample | None = None

    @classmethod
    def of(cls, rows: Rows, diagonal: bool = False) -> Moments:
        if not diagonal:
            check_covariances(rows.n_classes, rows.X.shape[1])
        size = max(CHUNK_VALUES // rows.X.shape[1], 4096)
        chunks = (rows[start : start + size] for start in range(0, max(len(rows), 1), size))
        return reduce(operator.add, (cls._of_chunk(chunk, diagonal) for chunk in chunks))

    @classmethod
    def _of_chunk(cls, rows: Rows, diagonal: bool) -> Self:
        classes, d = rows.n_classes, rows.X.shape[1]
        gaps = None
        has_gaps = rows.X.dtype.kind == "f" and len(rows) > 0 and np.isnan(rows.X.min())
        if has_gaps and not diagonal:
            missing = np.isnan(rows.X)
            incomplete = missing.any(axis=1)
            gaps = Sample.of(rows[incomplete & ~missing.all(axis=1)], max(4_000_000 // (classes * d), 1000))
            rows = rows[~incomplete]
            has_gaps = False
        weight, count = np.zeros((2, classes, d if diagonal else 1))
        mean, scatter = np.zeros((classes, d)), np.zeros((classes, d) if diagonal else (classes, d, d))
        order = np.argsort(rows.y.astype(np.uint16), kind="stable")
        for k, members in enumerate(np.split(order, np.bincount(rows.y, minlength=classes).cumsum()[:-1])):
            if not len(members):
                continue
            X, w = take_rows(rows.X, members), rows.weights[members]
            known = ~np.isnan(X.T) if has_gaps else np.ones((1, len(w)), bool)
            # Measuring from a member keeps a constant column exactly constant.
            origin = np.nan_to_num(X[known.argmax(axis=1), np.arange(d)].astype(float))
            tile = kernels.tile(d + 1, len(X), np.float64)
            kernels.load(X, kernels.frame(origin, np.ones(d)), tile[1:], tile[0])
            x = np.nan_to_num(tile[1:, : len(X)]) if has_gaps else tile[1:, : len(X)]
            weight[k], count[k] = known @ w, known.sum(axis=1)
            shift = ratio(x @ w, weight[k])
            x -= shift[:, None]
            if has_gaps or (w != 1).any():
                x *= known * np.sqrt(w)
            mean[k] = origin + shift
            scatter[k] = np.einsum("ij,ij->i", x, x) if diagonal else x @ x.T
        return cls(weight, count, mean, scatter, gaps)

    def __add__(self, other: Self) -> Moments:
        weight = self.weight + other.weight
        share = ratio(other.weight, weight)
        step = other.mean - self.mean
        pull = self.weight * share * step
        between = pull * step if self.scatter.ndim == 2 else pull[:, :, None] * step[:, None, :]
        gaps = self.gaps + other.gaps if self.gaps and other.gaps else self.gaps or other.gaps
        scatter = self.scatter + other.scatter + between
        return Moments(weight, self.count + other.count, self.mean + share * step, scatter, gaps)

    def freedom(self, ddof: float) -> np.ndarray:
        """What divides the scatter. Weights that average under one are read as shares, not frequencies."""
        return np.maximum(self.weight - ddof * np.minimum(ratio(self.weight, self.count), 1), 0)

    @cached_property
    def diagonal(self) -> Moments:
        scatter = self.scatter if self.scatter.ndim == 2 else np.einsum("kii->ki", self.scatter)
        weight, count = (np.broadcast_to(each, self.mean.shape) for each in (self.weight, self.count))
        return Moments(weight, count, self.mean, scatter)

    @cached_property
    def overall(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each column's mean, its variance within classes, and the variance of the class means."""
        weight, scatter = self.diagonal.weight, self.diagonal.scatter
        total = weight.sum(axis=0)
        origin = self.mean[weight.argmax(axis=0), np.arange(len(total))]
        mean = origin + ratio((weight * (self.mean - origin)).sum(axis=0), total)
        between = ratio((weight * (self.mean - mean) ** 2).sum(axis=0), total)
        return mean, ratio(scatter.sum(axis=0), total), between

    @cached_property
    def completed(self) -> Moments:
        """The moments with the gaps marginalised out."""
        if self.gaps is None or not self.gaps.counts.any():
            return self
        return _expectation_maximisation(replace(self, gaps=None), self.gaps.rows)[0]

    @cached_property
    def std(self) -> np.ndarray:
        """Each column's deviation within classes, or a small stand-in where it has none."""
        _, within, between = self.overall
        return np.sqrt(np.where(within > 0, within, np.where(between > 0, 1e-4 * between, 1)))


def without_gaps(rows: Rows) -> Rows:
    """Rows with each gap drawn from a Gaussian of its class. The expectation alone would pass for a narrow peak."""
    gaps = np.isnan(rows.X)
    if not (has_gaps := gaps.any(axis=1)).any():
        return rows
    X = rows.X.copy()
    moments, X[gaps] = _expectation_maximisation(Moments.of(rows[~has_gaps]), rows[has_gaps])
    std = moments.std
    covariances = (moments.scatter / np.outer(std, std) + np.eye(len(std))) / (moments.weight[:, :, None] + 1)
    given_the_rest = np.linalg.inv(covariances).diagonal(0, 1, 2) ** -0.5 * std * (moments.overall[1] > 0)
    X[gaps] += np.random.default_rng(0).standard_normal(gaps.sum()) * given_the_rest[rows.y][gaps]
    return replace(rows, X=X)


def _expectation_maximisation(whole: Moments, rows: Rows) -> tuple[Moments, np.ndarray]:
    """The moments of the whole rows together with rows that have gaps, and a value for each gap, row by row.

    Only the gaps change from step to step, so the rest of the sums is made once.
    """
    known = Moments.of(rows, diagonal=True)
    start = whole.diagonal + known
    center, within, _ = start.overall
    std, (classes, d) = start.std, start.mean.shape
    spread = np.where(within > 0, std, 0)  # a constant column stays exactly constant
    origin, missing = np.where(start.weight > 0, start.mean, center), np.isnan(rows.X)
    gaps, x = Gaps.of(missing), np.ascontiguousarray((rows.X - origin[rows.y]) / std)
    x[missing] = 0
    fixed = Moments.of(replace(rows, X=x))
    weight, fills = fixed.weight, np.empty(len(gaps.columns))
    room = np.empty((3 + gaps.most, d)), np.empty(d, np.uintp)
    fixed_products = fixed.scatter + weight[:, :, None] * _outer(fixed.mean)

    def moments_with(sums: np.ndarray, products: np.ndarray) -> Moments:
        mean = fixed.mean + ratio(sums, weight)
        scatter = fixed_products + products + products.swapaxes(1, 2) - weight[:, :, None] * _outer(mean)
        return whole + Moments(
            weight, fixed.count, origin + mean * spread, scatter * np.outer(spread, spread)
        )

    # At first, each gap is its column's mean, give or take its variance.
    variances = (start.scatter / std**2 + 1) / (start.weight + 1)
    moments = moments_with(
        np.zeros((classes, d)), ((weight - known.weight) * variances / 2)[..., None] * np.eye(d)
    )
    total, y, weights = moments.weight[:, :, None], rows.y.astype(np.intp), rows.weights.astype(float)
    # A prior that weighs as much as one row keeps the covariance of a small class invertible.
    prior = np.minimum(ratio(total, moments.count[:, :, None]), 1) + (total == 0)
    for _ in range(EM_STEPS):
        covariance = (moments.scatter / np.outer(std, std) + prior * np.eye(d)) / (total + prior)
        precisions = np.linalg.inv(covariance)
        pulls = (precisions @ ((moments.mean - origin) / std * (total[:, 0] > 0))[:, :, None])[..., 0]
        sums, products = np.zeros((classes, d)), np.zeros((classes, d, d))
        kernels.expect_gaps(x, y, weights, *gaps, precisions, pulls, *room, fills, sums, products)
        before, moments = moments, moments_with(sums, products)
        change = np.abs(moments.scatter - before.scatter) / np.outer(std, std) / np.sqrt(total + prior)
        if change.max() < 0.3:  # far below the sampling error
            break
    return moments, origin[np.repeat(rows.y, gaps.counts), gaps.columns] + fills * spread[gaps.columns]


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient that is zero where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)
