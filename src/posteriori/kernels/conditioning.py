"""Rows with a few gaps under a Gaussian, by its precision matrix P. Only the block of P among the gaps is factored.

A gap holds a zero, and those of row i are in `columns[starts[i] : starts[i + 1]]`. `pulls` are P times the means.
"""

import math

import numpy as np

from posteriori.kernels.elementary import larger, log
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


def _slopes(precisions: Array, row: int, classes: int, x: Array, i: int) -> Array:
    """One entry of P x, for the lanes' classes. Two sums run side by side, so that neither waits for its last term."""
    d = len(x)
    even, odd = full(precisions, 0.0), full(precisions, 0.0)
    for half in range(d >> 1):
        even += x[2 * half, i] * fetch(precisions, row + 2 * half * classes)
        odd += x[2 * half + 1, i] * fetch(precisions, row + (2 * half + 1) * classes)
    if d & 1:
        even += x[d - 1, i] * fetch(precisions, row + (d - 1) * classes)
    return even + odd


def integrate_gaps(
    x: Array,
    order: Array,
    starts: Array,
    columns: Array,
    precisions: Array,
    pulls: Array,
    widths: Array,
    block: Array,
    logs: Array,
    scores: Array,
) -> None:
    """For the rows in `order`, add to each score what moving the gaps to their likeliest values gains.

    `logs` get what integrating over them then adds: half the log determinant of their covariance given the rest, and
    their `widths`. The lanes run over the classes, which are the last axis of the flat `precisions` and `pulls`.
    `block` is room for Gaussian elimination: a row for each gap with the slope at its end, and one for the results.
    """
    end, classes = len(block) - 1, len(scores)
    for place in range(len(order)):
        i = order[place]
        first, count = starts[i], starts[i + 1] - starts[i]
        for k in range(0, len(scores), width(block)):
            gain, volume = full(block, 0.0), full(block, 0.0)
            for a in range(count):
                column = columns[first + a]
                row, pull = column * len(x) * classes + k, fetch(pulls, column * classes + k)
                put(block, (a, end, 0), _slopes(precisions, row, classes, x, i) - pull)
                for b in range(a + 1):
                    put(block, (a, b, 0), fetch(precisions, row + columns[first + b] * classes))
            for a in range(count):
                variance, slope = 1.0 / larger(fetch(block, (a, a, 0)), 1e-300), fetch(block, (a, end, 0))
                gain += 0.5 * slope * slope * variance
                volume += 0.5 * log(variance) + widths[columns[first + a]]
                for b in range(a + 1, count):
                    share = fetch(block, (b, a, 0)) * variance
                    put(block, (b, end, 0), fetch(block, (b, end, 0)) - share * slope)
                    for c in range(a + 1, b + 1):
                        put(block, (b, c, 0), fetch(block, (b, c, 0)) - share * fetch(block, (c, a, 0)))
            put(block, (end, 0, 0), gain)
            put(block, (end, end, 0), volume)
            for lane in range(min(width(block), len(scores) - k)):
                scores[k + lane, i] += block[end, 0, lane]
                logs[k + lane, i] = block[end, end, lane]
