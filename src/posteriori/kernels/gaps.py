"""Linear discriminants for rows with gaps, from classes that share a covariance."""

import math

import numpy as np

from posteriori.kernels.lanes import Array, fetch, full, store, width

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _whiten(covariance: Array, means: Array, known: Array, count: int, root: Array, weights: Array) -> None:
    """Each class's weights on the known columns, Σ⁻¹μ, and after them its intercept, by Cholesky's factor of Σ."""
    for a in range(count):
        for b in range(a + 1):
            rest = covariance[known[a], known[b]]
            for c in range(b):
                rest -= root[a, c] * root[b, c]
            root[a, b] = math.sqrt(rest) if a == b else rest / root[b, b]
    d, solved = len(covariance), root[len(covariance)]
    for k in range(len(means)):
        length = 0.0
        for a in range(count):
            rest = means[k, known[a]]
            for c in range(a):
                rest -= root[a, c] * solved[c]
            solved[a] = rest / root[a, a]
            length += solved[a] * solved[a]
        for j in range(d):
            weights[j, k] = 0.0
        for a in range(count - 1, -1, -1):
            weights[known[a], k] = solved[a] / root[a, a]
            for c in range(a):
                solved[c] -= root[a, c] * weights[known[a], k]
        weights[d, k] = -0.5 * length


def discriminants(
    x: Array,
    n: int,
    covariance: Array,
    means: Array,
    patterns: Array,
    rules: Array,
    known: Array,
    root: Array,
    keys: Array,
    scores: Array,
) -> None:
    """Score the first n columns of a tile in which gaps are NaN, and which has a step of lanes to spare.

    Clouds come in patches, so the rule for each pattern of gaps is kept in a hash table. A slot has the pattern's
    bits in `patterns`, after a 1 if it is filled, and its weights in `rules`. `keys` is room for each row's bits.
    """
    d, classes = x.shape[0], len(means)
    for word in range(len(keys)):
        for i in range(n):
            keys[word, i] = 0
        for j in range(64 * word, min(64 * word + 64, d)):
            for i in range(n):
                keys[word, i] |= np.uint64(x[j, i] != x[j, i]) << np.uint64(j & 63)
    start = 0
    while start < n:
        stop, mixed = start + 1, np.uint64(0)
        while stop < n and _same(keys, start, stop):
            stop += 1
        for word in range(len(keys)):
            mixed = (mixed ^ keys[word, start]) * MULTIPLIER
        slot = np.intp((mixed >> np.uint64(33)) % np.uint64(len(patterns)))
        if not _holds(patterns[slot], keys, start):
            count = 0
            for j in range(d):
                known[count] = j
                count += x[j, start] == x[j, start]
            _whiten(covariance, means, known, count, root, rules[slot])
            patterns[slot, 0] = 1
            for word in range(len(keys)):
                patterns[slot, word + 1] = keys[word, start]
        for i in range(start, stop, width(x)):  # what this writes past the run, the next run writes again
            for k in range(classes):
                total = full(x, rules[slot, d, k])
                for j in range(d):
                    if x[j, start] == x[j, start]:
                        total += rules[slot, j, k] * fetch(x, (j, i))
                store(scores, (k, i), total, n - i)
        start = stop


def _same(keys: Array, first: int, second: int) -> bool:
    different = False
    for word in range(len(keys)):
        different |= keys[word, first] != keys[word, second]
    return not different


def _holds(pattern: Array, keys: Array, i: int) -> bool:
    holds = pattern[0] == 1
    for word in range(len(keys)):
        holds &= pattern[word + 1] == keys[word, i]
    return holds
