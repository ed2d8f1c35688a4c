"""Loops over images."""

from posteriori.kernels.compiler import Array
from posteriori.kernels.lanes import fetch, full, put, width


def convolve(source: Array, weights: Array, down: int, target: Array) -> None:
    """One pass of a symmetric filter, down the rows (1) or along them (0). The last weight is the centre's.

    The source is longer than the target by the filter's reach on both sides. Every pixel adds its terms in
    the same order, so a window gives the very bits that the whole image would.
    """
    reach, along = len(weights) - 1, 1 - down
    for i in range(0, target.shape[1], width(target)):
        for row in range(len(target)):
            total = full(target, 0.0)
            for near in range(reach):
                far = 2 * reach - near
                before = fetch(source, (row + down * near, i + along * near))
                total += weights[near] * (before + fetch(source, (row + down * far, i + along * far)))
            put(
                target,
                (row, i),
                total + weights[reach] * fetch(source, (row + down * reach, i + along * reach)),
            )


def recall(X: Array, memory: Array, codes: Array, labels: Array, unknown: Array) -> None:
    """Label 8-bit colours from a table of outcomes counted from 1. `unknown` gets a count, then those rows."""
    count = 0
    for i in range(len(X)):
        outcome = memory[X[i, 0], X[i, 1], X[i, 2]]
        labels[i] = codes[outcome]
        if outcome == 0:
            count += 1
            unknown[count] = i
    unknown[0] = count
