"""The Markov random field over a window: its input, and its mean-field steps."""

import math

from posteriori.kernels.elementary import exp, larger
from posteriori.kernels.lanes import Array, fetch, full, put, store, where, width

REACH = 3  # the sums are written out for it, which makes them faster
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


def _weighed(
    weights: Array, a: Array, b: Array, c: Array, centre: Array, e: Array, f: Array, g: Array
) -> Array:
    return weights[0] * centre + weights[1] * (c + e) + weights[2] * (b + f) + weights[3] * (a + g)


def _along(beliefs: Array, k: int, i: int, weights: Array) -> Array:
    a, b, c = fetch(beliefs, (k, i - 3)), fetch(beliefs, (k, i - 2)), fetch(beliefs, (k, i - 1))
    e, f, g = fetch(beliefs, (k, i + 1)), fetch(beliefs, (k, i + 2)), fetch(beliefs, (k, i + 3))
    return _weighed(weights, a, b, c, fetch(beliefs, (k, i)), e, f, g)


def _down(ring: Array, y: int, k: int, i: int, weights: Array) -> Array:
    a, b, c = (
        fetch(ring, (_slot(y - 3), k, i)),
        fetch(ring, (_slot(y - 2), k, i)),
        fetch(ring, (_slot(y - 1), k, i)),
    )
    e, f, g = (
        fetch(ring, (_slot(y + 1), k, i)),
        fetch(ring, (_slot(y + 2), k, i)),
        fetch(ring, (_slot(y + 3), k, i)),
    )
    return _weighed(weights, a, b, c, fetch(ring, (_slot(y), k, i)), e, f, g)


def _slot(y: int) -> int:
    return (y + REACH) % (2 * REACH + 1)


def _normalize(beliefs: Array, i: int, top: Array, valid: Array) -> None:
    """Turn logs into probabilities. Nodata believes nothing."""
    total = full(beliefs, 0.0)
    for k in range(len(beliefs)):
        # Far smaller beliefs would change nothing, and their products would underflow, which is slow.
        share = exp(larger(fetch(beliefs, (k, i)) - top, -40.0), beliefs)
        put(beliefs, (k, i), share)
        total += share
    scale = 1.0 / total
    for k in range(len(beliefs)):
        put(beliefs, (k, i), where(valid > 0.0, fetch(beliefs, (k, i)) * scale, 0.0))


def mean_field(
    logs: Array, valid: Array, shape: Array, window: Array, weights: Array, beliefs: Array, rings: Array
) -> None:
    """Repeat Q ∝ P exp(weighted sum of the Q around), and put a window's last log Q at the start of `logs`.

    The steps follow each other down the image, a few rows apart, so all that they pass on stays in the cache.
    Every pixel adds its terms in the same order, so a window gives the very bits that the whole image would.

    Parameters
    ----------
    logs, valid : ndarray
        log P for each class, and 1 where there are data. They run over the pixels, with spare room after those.
    shape, window : ndarray
        The image's height and width. The window's first row and column, its height and its width.
    weights : ndarray
        From the centre to the edge, used along each axis in turn.
    beliefs : ndarray
        Zeros, for one row of each class with a step of lanes on either side.
    rings : ndarray
        Zeros, steps × rows × classes × columns, for the last rows of each step's sums along a row.
    """
    classes, steps, first = len(logs), len(rings), width(logs)
    height, n = shape[0], shape[1]
    top_row, left, rows, columns = window[0], window[1], window[2], window[3]
    for lead in range(top_row + rows + steps * REACH):
        for step in range(min(lead // REACH + 1, steps)):
            y = lead - step * REACH
            for i in range(0, n, width(logs)):
                top, at = full(logs, -math.inf), min(y, height - 1) * n + i
                for k in range(classes):
                    belief = fetch(logs, (k, at))
                    if step:
                        belief += _down(rings[step - 1], y, k, i, weights)
                    put(beliefs, (k, first + i), belief)
                    top = larger(belief, top)
                _normalize(beliefs, first + i, top, fetch(valid, at) * (1.0 if y < height else 0.0))
            for k in range(classes):
                put(beliefs, (k, first + n), full(beliefs, 0.0))
                for i in range(0, n, width(logs)):
                    put(rings[step], (_slot(y), k, i), _along(beliefs, k, first + i, weights))
        y = lead - steps * REACH
        for k in range(classes if y >= top_row else 0):
            for i in range(0, columns, width(logs)):
                belief = fetch(logs, (k, y * n + left + i)) + _down(rings[steps - 1], y, k, left + i, weights)
                store(logs, (k, (y - top_row) * columns + i), belief, columns - i)
