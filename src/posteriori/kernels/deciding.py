"""From scores to labels and posteriors. Of classes that tie exactly, the first wins."""

import math

from posteriori.kernels.compiler import Array
from posteriori.kernels.elementary import exp, larger, smaller
from posteriori.kernels.lanes import fetch, full, put, repeat, store, where, width


def pick(
    scores: Array, offsets: Array, norms: Array, tolerance: Array, codes: Array, labels: Array, sure: Array
) -> None:
    """Label each row with the code of its best class, and mark it sure if rounding cannot have swayed that.

    A score is off by at most a constant, plus a share of its size, plus a share of the row's squared length.
    """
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


def softmax(scores: Array, gain: float, offsets: Array, posteriors: Array) -> None:
    """Bayes' rule, from log densities and log priors. The scores are used up."""
    classes, n = posteriors.shape
    for i in range(0, n, width(scores)):
        best, total = full(scores, -math.inf), full(scores, 0.0)
        for k in range(classes):
            best = larger(gain * fetch(scores, (k, i)) + offsets[k], best)
        for k in range(classes):
            share = exp(smaller(gain * fetch(scores, (k, i)) + offsets[k] - best, 0.0), scores)
            put(scores, (k, i), share)
            total += share
        scale = 1.0 / total
        for k in range(classes):
            store(posteriors, (k, i), fetch(scores, (k, i)) * scale, n - i)
