"""The quick path: labels, a small tile at a time, with a note of those that rounding may have swayed."""

import math

from posteriori.kernels.elementary import larger, smaller
from posteriori.kernels.lanes import Array, fetch, full, put, repeat, store, where, width
from posteriori.kernels.loading import load
from posteriori.kernels.mixing import log_sum
from posteriori.kernels.scoring import MANY_FEATURES, diagonal, linear, mahalanobis, network, quadratic

PRUNING_MARGIN = 16.0  # a class that trails the best by this much is not worth finishing


def _quadratic_pruned(
    x: Array, factors: Array, shifts: Array, log_normalizers: Array, offsets: Array, first: int, scores: Array
) -> int:
    """As `quadratic`, but a class that has lost keeps a score that is too high, and still too low to win.

    It starts from the class that has just won, since neighbouring pixels are alike, and returns the next.
    """
    classes = len(log_normalizers)
    for i in range(0, x.shape[1], width(x)):
        best = full(x, -math.inf)
        for step in range(classes):
            k = first + step if first + step < classes else first + step - classes
            enough = 2.0 * (log_normalizers[k] + offsets[k] + PRUNING_MARGIN - best)
            score = log_normalizers[k] - 0.5 * mahalanobis(x, i, factors, shifts, k, enough)
            put(scores, (k, i), score)
            best = larger(score + offsets[k], best)
        for k in range(classes):
            if scores[k, i] + offsets[k] > scores[first, i] + offsets[first]:
                first = k
    return first


def _flag_other_values(x: Array, norms: Array) -> None:
    """Binary features are framed as −1 and 1. Any other value must go to float64, to be marginalised out."""
    for i in range(0, x.shape[1], width(x)):
        worst = full(x, 0.0)
        for j in range(len(x)):
            off = fetch(x, (j, i)) * fetch(x, (j, i)) - 1.0
            worst += off * off
        put(norms, i, where(worst > 0.0, math.inf, fetch(norms, i)))


def _pick(
    scores: Array, offsets: Array, norms: Array, tolerance: Array, codes: Array, labels: Array, sure: Array
) -> None:
    """A score is off by at most a constant, plus a share of its size, plus a share of the row's squared length."""
    n = len(labels)
    for i in range(0, n, width(scores)):
        best, second = fetch(scores, (0, i)) + offsets[0], full(scores, -math.inf)
        label = repeat(scores, codes[0])
        for k in range(1, len(codes)):
            score = fetch(scores, (k, i)) + offsets[k]
            label = where(score > best, codes[k], label)
            second = larger(second, smaller(score, best))
            best = larger(score, best)
        error = tolerance[0] + tolerance[1] * larger(best, 0.0 - best) + tolerance[2] * fetch(norms, i)
        store(labels, i, label, n - i)
        store(sure, i, best - second > 2.0 * error, n - i)


def label(
    X: Array,
    frame: Array,
    factors: Array,
    shifts: Array,
    outer: Array,
    log_normalizers: Array,
    starts: Array,
    binary: int,
    offsets: Array,
    tolerance: Array,
    codes: Array,
    space: Array,
    labels: Array,
    sure: Array,
) -> None:
    """Load, score and pick without leaving the cache. The parameters' shapes say what kind of scorer they are.

    See `Float32Form` for those. `space` is a tile with room for the features, lengths, scores and any parts.
    """
    d, size = X.shape[1], space.shape[1]
    x, norms = space[:d], space[d]
    scores, parts = space[d + 1 : d + 1 + len(codes)], space[d + 1 + len(codes) :]
    winner = 0
    for start in range(0, len(X), size):
        stop = start + size
        load(X[start:stop], frame, x, norms)
        if shifts.ndim == 1:
            if len(outer):
                network(x, factors, shifts, outer, log_normalizers, parts, scores)
            else:
                linear(x, factors, log_normalizers, scores)
            if binary:
                _flag_other_values(x, norms)
        elif factors.ndim == 2:
            diagonal(x, factors, shifts, log_normalizers, scores)
        elif d > MANY_FEATURES and not len(starts):
            winner = _quadratic_pruned(x, factors, shifts, log_normalizers, offsets, winner, scores)
        else:
            quadratic(x, factors, shifts, log_normalizers, parts if len(starts) else scores)
            if len(starts):
                log_sum(parts, starts, scores)
        _pick(scores, offsets, norms, tolerance, codes, labels[start:stop], sure[start:stop])
