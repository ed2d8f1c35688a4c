"""The expected values of gaps, for training. They are listed as in `conditioning.py`."""

import numpy as np

from posteriori.kernels.lanes import Array


def _slope(precisions: Array, k: int, j: int, row: Array) -> float:
    """One entry of P x. Four sums run side by side, so that none waits for its last term."""
    column, d = np.uintp(j), len(row)
    a, b, c, e = 0.0, 0.0, 0.0, 0.0
    for block in range(d >> 2):
        at = np.uintp(4 * block)
        a += precisions[k, column, at] * row[at]
        b += precisions[k, column, at + np.uintp(1)] * row[at + np.uintp(1)]
        c += precisions[k, column, at + np.uintp(2)] * row[at + np.uintp(2)]
        e += precisions[k, column, at + np.uintp(3)] * row[at + np.uintp(3)]
    for rest in range(d - (d & 3), d):
        a += precisions[k, column, np.uintp(rest)] * row[np.uintp(rest)]
    return (a + b) + (c + e)


def _factor(precisions: Array, k: int, gaps: Array, count: int, lower: Array, pivots: Array) -> None:
    """The block among the gaps as L D Lᵀ. `pivots` get one over D."""
    for a in range(count):
        rest = precisions[k, gaps[a], gaps[a]]
        for b in range(a):
            scaled = precisions[k, gaps[a], gaps[b]]
            for c in range(b):
                scaled -= lower[c, a] * lower[b, c]
            lower[b, a], lower[a, b] = scaled, scaled * pivots[b]  # above the diagonal lies D Lᵀ
            rest -= scaled * lower[a, b]
        pivots[a] = 1.0 / max(rest, 1e-300)


def _solve(lower: Array, pivots: Array, count: int, vector: Array) -> None:
    for a in range(1, count):
        for b in range(a):
            vector[a] -= lower[a, b] * vector[b]
    for step in range(count):
        a = count - 1 - step
        vector[a] *= pivots[a]
        for b in range(a + 1, count):
            vector[a] -= lower[b, a] * vector[b]


def expect_gaps(
    X: Array,
    y: Array,
    weights: Array,
    starts: Array,
    columns: Array,
    precisions: Array,
    pulls: Array,
    room: Array,
    gaps: Array,
    fills: Array,
    sums: Array,
    products: Array,
) -> None:
    """The E step of EM: each gap's expected value, and what those add to each class's sums.

    What they add to its sums of products is `products` plus their transpose.
    """
    own, unit, pivots, lower = room[0], room[1], room[2], room[3:]
    for i in range(len(y)):
        k, weight, first, count, row = y[i], weights[i], starts[i], starts[i + 1] - starts[i], X[i]
        for a in range(count):
            gaps[a] = columns[first + a]
            own[a] = pulls[k, gaps[a]] - _slope(precisions, k, gaps[a], row)
        _factor(precisions, k, gaps, count, lower, pivots)
        _solve(lower, pivots, count, own)
        for a in range(count):
            column, weighted = gaps[a], weight * own[a]
            fills[first + a] = own[a]
            sums[k, column] += weighted
            for j in range(len(row)):
                products[k, column, j] += weighted * row[j]
            for b in range(count):
                unit[b] = 1.0 if a == b else 0.0
            _solve(lower, pivots, count, unit)  # a column of the gaps' covariance given the rest
            for b in range(count):
                products[k, column, gaps[b]] += 0.5 * (weighted * own[b] + weight * unit[b])
