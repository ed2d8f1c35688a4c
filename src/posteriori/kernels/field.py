"""The Markov random field over a window: its input, and its mean-field steps."""

import math

from posteriori.kernels.elementary import exp, larger
from posteriori.kernels.lanes import Array, fetch, full, put, store, where, width

NEVER = -1e30  # stands for the logarithm of zero, and fits in float32


def log_odds(scores: Array, gain: float, offsets: Array, start: int, n: int, logs: Array) -> None:
    """Each class's log posterior odds against the likeliest, for n pixels, stored from `start` on."""
    for i in range(0, n, width(scores)):
        top = full(scores, -math.inf)
        for k in range(len(scores)):
            top = larger(gain * fetch(scores, (k, i)) + offsets[k], top)
        for k in range(len(scores)):
            joint = gain * fetch(scores, (k, i)) + offsets[k]
            store(logs, (k, start + i), larger(joint - top, NEVER), n - i)


def _support(ring: Array, y: int, row: int, i: int, weights: Array, classes: int) -> Array:
    """The weighted beliefs in one class, down a column of the ring's rows around row y of the image."""
    taps = len(weights)
    total = full(ring, 0.0)
    for near in range(taps):
        total += weights[near] * fetch(ring, (((y + near) & 7) * classes + row, i))
    return total


def _normalize(beliefs: Array, i: int, top: Array, valid: Array) -> None:
    """Turn logs into probabilities. Nodata believes nothing."""
    total = full(beliefs, 0.0)
    for k in range(len(beliefs)):
        share = exp(fetch(beliefs, (k, i)) - top, beliefs)
        put(beliefs, (k, i), share)
        total += share
    scale = 1.0 / total
    for k in range(len(beliefs)):
        put(beliefs, (k, i), where(valid > 0.0, fetch(beliefs, (k, i)) * scale, 0.0))


def _spread(beliefs: Array, first: int, n: int, weights: Array, ring: Array, slot: int) -> None:
    """Weighted sums along a row of n beliefs, which start at `first`, into the ring."""
    reach = len(weights) // 2
    for k in range(len(beliefs)):
        put(beliefs, (k, first + n), full(beliefs, 0.0))
        for i in range(0, n, width(beliefs)):
            total = full(beliefs, 0.0)
            for near in range(len(weights)):
                total += weights[near] * fetch(beliefs, (k, first + i + near - reach))
            put(ring, (slot * len(beliefs) + k, i), total)


def mean_field(
    logs: Array,
    valid: Array,
    shape: Array,
    corner: Array,
    weights: Array,
    beliefs: Array,
    rings: Array,
    out: Array,
) -> None:
    """Repeat Q ∝ P exp(weighted sum of the Q around), once for each ring, and give the last log Q of a window.

    The steps follow each other down the image, a few rows apart, so all that they pass on stays in the cache.
    Every pixel adds its terms in the same order, so a window gives the very bits that the whole image would.

    Parameters
    ----------
    logs, valid : ndarray
        log P for each class, and 1 where there are data. They run over the pixels, with spare room after those.
    shape, corner : ndarray
        The image's height and width, and the row and column at which `out` starts.
    weights : ndarray
        Up to seven, used along each axis in turn.
    beliefs : ndarray
        Zeros, for one row of each class with a step of lanes on either side.
    rings : ndarray
        Zeros, for each step's last eight rows of each class.
    """
    classes, steps, reach, first = len(logs), len(rings), len(weights) // 2, width(logs)
    height, n = shape[0], shape[1]
    for lead in range(corner[0] + out.shape[1] + steps * reach):
        for step in range(min(lead // reach + 1, steps)):
            y = lead - step * reach
            for i in range(0, n, width(logs)):
                top, at = full(logs, -math.inf), min(y, height - 1) * n + i
                for k in range(classes):
                    belief = fetch(logs, (k, at))
                    if step:
                        belief += _support(rings[step - 1], y, k, i, weights, classes)
                    put(beliefs, (k, first + i), belief)
                    top = larger(belief, top)
                _normalize(beliefs, first + i, top, fetch(valid, at) * (1.0 if y < height else 0.0))
            _spread(beliefs, first, n, weights, rings[step], (y + reach) & 7)
        y = lead - steps * reach
        for k in range(classes if y >= corner[0] else 0):
            for i in range(0, out.shape[2], width(logs)):
                belief = fetch(logs, (k, y * n + corner[1] + i))
                belief += _support(rings[steps - 1], y, k, corner[1] + i, weights, classes)
                store(out, (k, y - corner[0], i), belief, out.shape[2] - i)
