"""Loops over images."""

import numpy as np

from posteriori.kernels.elementary import larger
from posteriori.kernels.lanes import Array, fetch, full, put, sqrt, store, where, width


def _down(source: Array, row: int, i: int, weights: Array) -> tuple[Array, Array]:
    """Weighted sums of the values in a column, and of their squares."""
    reach = len(weights) - 1
    sums, squares = full(source, 0.0), full(source, 0.0)
    for near in range(reach + 1):
        above, below = fetch(source, (row + near, i)), fetch(source, (row + 2 * reach - near, i))
        sums += weights[near] * (above + below)
        squares += weights[near] * (above * above + below * below)
    return sums, squares


def _along(source: Array, row: int, i: int, weights: Array) -> Array:
    reach = len(weights) - 1
    sums = full(source, 0.0)
    for near in range(reach + 1):
        sums += weights[near] * (fetch(source, (row, i + near)) + fetch(source, (row, i + 2 * reach - near)))
    return sums


def _both_along(source: Array, row: int, other: int, i: int, weights: Array) -> tuple[Array, Array]:
    """Two rows in one loop, so that neither sum waits for its last term."""
    reach = len(weights) - 1
    sums, others = full(source, 0.0), full(source, 0.0)
    for near in range(reach + 1):
        left, right = i + near, i + 2 * reach - near
        sums += weights[near] * (fetch(source, (row, left)) + fetch(source, (row, right)))
        others += weights[near] * (fetch(source, (other, left)) + fetch(source, (other, right)))
    return sums, others


def blur(
    source: Array, weights: Array, scale: Array, spare: Array, n: int, means: Array, deviations: Array
) -> None:
    """For n columns, local means and, if there is room for them, the square roots of local deviations.

    The source has a border as wide as the filter's reach. `weights` go from the edge to the centre, which is
    counted twice. Every pixel adds its terms in the same order, so a window gives the very bits that the whole
    image would. A strip of rows is done at a time, so that it stays in cache between the two passes.
    """
    height = len(means)
    strip = len(spare) // 2
    for top in range(0, height, strip):
        rows = min(strip, height - top)
        for i in range(0, spare.shape[1], width(source)):
            for row in range(rows):
                if len(deviations):
                    sums, squares = _down(source, top + row, i, weights)
                    put(spare, (strip + row, i), squares)
                else:
                    sums = _down(source, top + row, i, weights)[0]
                put(spare, (row, i), sums)
        for row in range(rows):
            for i in range(0, n, width(source)):
                factor = fetch(scale, (top + row, i))
                if len(deviations):
                    sums, squares = _both_along(spare, row, strip + row, i, weights)
                    mean = sums * factor
                    variance = squares * factor - mean * mean
                    store(deviations, (top + row, i), sqrt(sqrt(larger(variance, 0.0))), n - i)
                else:
                    mean = _along(spare, row, i, weights) * factor
                store(means, (top + row, i), mean, n - i)


def _signed_root(value: Array) -> Array:
    root = sqrt(larger(value, 0.0 - value))
    return where(value < 0.0, 0.0 - root, root)


def filter_bank(means: Array, deviations: Array, spacing: int, gain: float, features: Array) -> None:
    """The planes of one band and scale, from a blur that reaches `spacing` pixels beyond them.

    With a spacing, they include the roots of the gradient's length and of the Hessian's eigenvalues. The `gain` is
    sigma over the spacing, which gives all scales the band's own units.
    """
    _, height, n = features.shape
    for row in range(height):
        above, level, below = row, row + spacing, row + 2 * spacing
        for i in range(0, n, width(means)):
            left, middle, right = i, i + spacing, i + 2 * spacing
            centre = fetch(means, (level, middle))
            store(features, (0, row, i), centre, n - i)
            store(features, (1, row, i), fetch(deviations, (level, middle)), n - i)
            if spacing:
                west, east = fetch(means, (level, left)), fetch(means, (level, right))
                north, south = fetch(means, (above, middle)), fetch(means, (below, middle))
                dx, dy = (east - west) * 0.5, (south - north) * 0.5
                store(features, (2, row, i), sqrt(gain * sqrt(dx * dx + dy * dy)), n - i)
                dxx, dyy = east + west - 2.0 * centre, south + north - 2.0 * centre
                falling = fetch(means, (above, left)) + fetch(means, (below, right))
                rising = fetch(means, (below, left)) + fetch(means, (above, right))
                mean, half, dxy = (dxx + dyy) * 0.5, (dxx - dyy) * 0.5, (falling - rising) * 0.25
                radius = sqrt(half * half + dxy * dxy)
                store(features, (3, row, i), gain * _signed_root(mean + radius), n - i)
                store(features, (4, row, i), gain * _signed_root(mean - radius), n - i)


def _colour(X: Array, i: int) -> Array:
    return np.uint32(np.uint32(X[i, 0]) << 16 | np.uint32(X[i, 1]) << 8 | np.uint32(X[i, 2]))


def recall(X: Array, memory: Array, codes: Array, labels: Array, recent: Array, new: Array) -> None:
    """Label 8-bit colours from a table of outcomes counted from 1.

    `new` gets a count, or −1 if all were known, then the colours that the table lacks. `recent` is a small
    hash table that keeps most repeats out of those.
    """
    least, count = np.uint8(1), 0
    for i in range(len(X)):
        outcome = memory[_colour(X, i)]
        labels[i] = codes[outcome]
        least = min(least, outcome)
    for i in range(len(X) if least == 0 else 0):
        colour = _colour(X, i)
        slot = np.uint32(colour % len(recent))
        if memory[colour] == 0 and recent[slot] != colour:
            count += 1
            new[count] = recent[slot] = colour
    new[0] = count if least == 0 else -1
