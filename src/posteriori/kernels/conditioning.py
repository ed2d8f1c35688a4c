"""Rows with a few gaps under a Gaussian, by its precision matrix P. Only the block of P among the gaps is factored.

A gap holds a zero, and those of row i are in `columns[starts[i] : starts[i + 1]]`. `pulls` are P times the means.
"""

import math

import numpy as np

from posteriori.kernels.elementary import log
from posteriori.kernels.lanes import Array, fetch, full, put, where, width

KEY_BITS, MODULUS = 52, 53  # a float holds so many exactly, and their powers of two all differ modulo this


def find_gaps(
    x: Array, most: int, bits: Array, keys: Array, norms: Array, starts: Array, columns: Array
) -> None:
    """List the gaps of a tile, and make them zeros. A row with more than `most` gets none listed, and a norm of NaN.

    Lanes note the gaps as the bits of `keys`. For a power of two modulo `MODULUS`, `bits` has the exponent.
    """
    for i in range(0, x.shape[1], width(x)):
        norm = full(x, 0.0)
        for word in range(len(keys)):
            key, bit = full(x, 0.0), 1.0
            for j in range(KEY_BITS * word, min(KEY_BITS * (word + 1), len(x))):
                value = fetch(x, (j, i))
                key += where(value == value, full(x, 0.0), bit)
                value = where(value == value, value, 0.0)
                put(x, (j, i), value)
                norm += value * value
                bit *= 2.0
            put(keys, (word, i), key)
        put(norms, i, norm)
    count = 0
    for i in range(len(starts) - 1):
        starts[i] = count
        for word in range(len(keys)):
            rest = np.int64(keys[word, i])
            while rest:
                lowest = rest & -rest
                columns[np.uintp(count)] = KEY_BITS * word + bits[np.uint64(lowest) % np.uint64(MODULUS)]
                rest, count = rest - lowest, count + 1
        if count - starts[i] > most:
            count, norms[i] = starts[i], math.nan
    starts[len(starts) - 1] = count


def add_by_gap(starts: Array, columns: Array, terms: Array, scores: Array) -> None:
    """Add to each class its term for each column with a gap."""
    for i in range(len(starts) - 1):
        for gap in range(starts[i], starts[i + 1]):
            for k in range(len(scores)):
                scores[k, i] += terms[np.uintp(columns[np.uintp(gap)]), k]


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


def _forward(lower: Array, count: int, vector: Array) -> None:
    for a in range(1, count):
        for b in range(a):
            vector[a] -= lower[a, b] * vector[b]


def _solve(lower: Array, pivots: Array, count: int, vector: Array) -> None:
    _forward(lower, count, vector)
    for step in range(count):
        a = count - 1 - step
        vector[a] *= pivots[a]
        for b in range(a + 1, count):
            vector[a] -= lower[b, a] * vector[b]


def integrate_gaps(
    x: Array,
    order: Array,
    starts: Array,
    columns: Array,
    precisions: Array,
    pulls: Array,
    room: Array,
    gaps: Array,
    widths: Array,
    volumes: Array,
    logs: Array,
    scores: Array,
) -> None:
    """For the rows in `order`, add to each score what moving the gaps to their likeliest values gains.

    `logs` get what integrating over them then adds: half the log determinant of their covariance given the rest, and
    their `widths`. There is a precision matrix for each class, or one for all. `volumes` is a spare tile.
    """
    for k in range(len(logs)):
        for i in range(0, logs.shape[1], width(logs)):
            put(volumes, (k, i), full(logs, 1.0))
            put(logs, (k, i), full(logs, 0.0))
    d = len(x)
    row, slopes, own, pivots, lower = room[0, :d], room[1], room[2], room[3], room[4:]
    for place in range(len(order)):
        at = np.uintp(order[place])
        count = starts[order[place] + 1] - starts[at]
        for j in range(d):
            row[j] = x[j, at]
        shared = 0.0
        for a in range(count):
            gaps[a] = columns[starts[at] + a]
            shared += widths[gaps[a]]
        volume, spilt = 1.0, 0.0
        for k in range(len(pulls)):
            if k < len(precisions):
                _factor(precisions, k, gaps, count, lower, pivots)
                volume, spilt = 1.0, 0.0
                for a in range(count):
                    slopes[a] = _slope(precisions, k, gaps[a], row)
                    volume *= pivots[a]
                    if volume < 1e-100 or volume > 1e100:  # so many gaps would leave the range of floats
                        volume, spilt = 1.0, spilt + math.log(volume)
            for a in range(count):
                own[a] = slopes[a] - pulls[k, gaps[a]]
            _forward(lower, count, own)
            gain = 0.0
            for a in range(count):
                gain += own[a] * own[a] * pivots[a]
            scores[k, at] += 0.5 * gain
            volumes[k, at], logs[k, at] = volume, shared + 0.5 * spilt
    for k in range(len(logs)):
        for i in range(0, logs.shape[1], width(logs)):
            put(logs, (k, i), fetch(logs, (k, i)) + 0.5 * log(fetch(volumes, (k, i))))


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
    own, unit, pivots, lower = room[0], room[1], room[3], room[4:]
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
