"""Scores for each class, from a tile. The tile's dtype sets the precision."""

import math

from posteriori.kernels.elementary import larger, log
from posteriori.kernels.lanes import Array, fetch, full, put, some, width

MANY_FEATURES = 16


def mahalanobis(x: Array, i: int, factors: Array, shifts: Array, k: int, enough: Array) -> Array:
    """|Wx + b|² for a lower-triangular W: a sum of squares, in which nothing cancels.

    Four rows of W share each fetch of x, which leaves the multipliers as the only bottleneck.
    The sum only grows, so with many features it stops once every lane has `enough`.
    """
    d = x.shape[0]
    total = full(x, 0.0)
    for r in range(d & 3):
        z = full(x, shifts[k, r])
        for j in range(r + 1):
            z += factors[k, r, j] * fetch(x, (j, i))
        total += z * z
    for block in range(d >> 2):
        r = (d & 3) + 4 * block
        z0, z1 = full(x, shifts[k, r]), full(x, shifts[k, r + 1])
        z2, z3 = full(x, shifts[k, r + 2]), full(x, shifts[k, r + 3])
        for j in range(r + 1):
            band = fetch(x, (j, i))
            z0 += factors[k, r, j] * band
            z1 += factors[k, r + 1, j] * band
            z2 += factors[k, r + 2, j] * band
            z3 += factors[k, r + 3, j] * band
        band = fetch(x, (r + 1, i))
        z1 += factors[k, r + 1, r + 1] * band
        z2 += factors[k, r + 2, r + 1] * band
        z3 += factors[k, r + 3, r + 1] * band
        band = fetch(x, (r + 2, i))
        z2 += factors[k, r + 2, r + 2] * band
        z3 += factors[k, r + 3, r + 2] * band
        z3 += factors[k, r + 3, r + 3] * fetch(x, (r + 3, i))
        total = total + z0 * z0 + z1 * z1 + z2 * z2 + z3 * z3
        if r >= MANY_FEATURES and not some(total < enough):
            break
    return total


def quadratic(x: Array, factors: Array, shifts: Array, log_normalizers: Array, scores: Array) -> None:
    """Log densities of Gaussians, each given by its whitening factor, its shift and its log normalizer."""
    for i in range(0, x.shape[1], width(x)):
        for k in range(len(log_normalizers)):
            distance = mahalanobis(x, i, factors, shifts, k, full(x, math.inf))
            put(scores, (k, i), log_normalizers[k] - 0.5 * distance)


def diagonal(x: Array, factors: Array, shifts: Array, log_normalizers: Array, scores: Array) -> None:
    """The same, for factors that are diagonal."""
    for i in range(0, x.shape[1], width(x)):
        for k in range(len(log_normalizers)):
            total = full(x, 0.0)
            for j in range(x.shape[0]):
                z = factors[k, j] * fetch(x, (j, i)) + shifts[k, j]
                total += z * z
            put(scores, (k, i), log_normalizers[k] - 0.5 * total)


def heavy_tails(log_normalizers: Array, lift: float, df: float, d: float, scores: Array) -> None:
    """Turn the log densities of Gaussians in d dimensions into those of Student's t."""
    for k in range(len(log_normalizers)):
        for i in range(0, scores.shape[1], width(scores)):
            stretch = 1.0 + (2.0 / df) * (log_normalizers[k] - fetch(scores, (k, i)))
            put(scores, (k, i), log_normalizers[k] + lift - 0.5 * (df + d) * log(stretch))


def _layer(x: Array, i: int, weights: Array, intercepts: Array, out: Array, at: int, rectify: bool) -> None:
    """Wx + b for the lanes at `i`, put at `at`. Three outputs share each fetch of x; the last may be done twice."""
    last = len(intercepts) - 1
    for a in range(0, last + 1, 3):
        b, c = min(a + 1, last), min(a + 2, last)
        first, second, third = full(x, intercepts[a]), full(x, intercepts[b]), full(x, intercepts[c])
        for j in range(x.shape[0]):
            band = fetch(x, (j, i))
            first += weights[a, j] * band
            second += weights[b, j] * band
            third += weights[c, j] * band
        if rectify:
            first, second, third = larger(first, 0.0), larger(second, 0.0), larger(third, 0.0)
        put(out, (a, at), first)
        put(out, (b, at), second)
        put(out, (c, at), third)


def linear(x: Array, weights: Array, intercepts: Array, scores: Array) -> None:
    for i in range(0, x.shape[1], width(x)):
        _layer(x, i, weights, intercepts, scores, i, False)


def network(
    x: Array, inner: Array, biases: Array, outer: Array, intercepts: Array, units: Array, scores: Array
) -> None:
    """Two layers. The hidden `units` hold one step of lanes, so they stay in the first-level cache."""
    for i in range(0, x.shape[1], width(x)):
        _layer(x, i, inner, biases, units, 0, True)
        _layer(units, 0, outer, intercepts, scores, i, False)
