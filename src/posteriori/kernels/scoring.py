"""Scores for each class, from a tile. The tile's dtype sets the precision."""

from posteriori.kernels.compiler import Array, inline
from posteriori.kernels.lanes import fetch, full, put, width


@inline
def mahalanobis(x: Array, i: int, factors: Array, shifts: Array, k: int) -> Array:
    """|Wx + b|² for a lower-triangular W: a sum of squares, in which nothing cancels.

    Four rows of W share each fetch of x, which leaves the multipliers as the only bottleneck.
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
    return total


def quadratic(x: Array, factors: Array, shifts: Array, peaks: Array, scores: Array) -> None:
    """Log densities of Gaussians, each given by its whitening factor, its shift and its log at the mean."""
    for i in range(0, x.shape[1], width(x)):
        for k in range(len(peaks)):
            put(scores, (k, i), peaks[k] - 0.5 * mahalanobis(x, i, factors, shifts, k))


def diagonal(x: Array, factors: Array, shifts: Array, peaks: Array, scores: Array) -> None:
    """The same, for factors that are diagonal."""
    for i in range(0, x.shape[1], width(x)):
        for k in range(len(peaks)):
            total = full(x, 0.0)
            for j in range(x.shape[0]):
                z = factors[k, j] * fetch(x, (j, i)) + shifts[k, j]
                total += z * z
            put(scores, (k, i), peaks[k] - 0.5 * total)


def linear(x: Array, weights: Array, intercepts: Array, scores: Array) -> None:
    """Wx + b, for two classes at a time."""
    last = len(intercepts) - 1
    for i in range(0, x.shape[1], width(x)):
        for k in range(0, last + 1, 2):
            other = min(k + 1, last)
            first, second = full(x, intercepts[k]), full(x, intercepts[other])
            for j in range(x.shape[0]):
                band = fetch(x, (j, i))
                first += weights[k, j] * band
                second += weights[other, j] * band
            put(scores, (k, i), first)
            put(scores, (other, i), second)
