"""Scores that are looked up. Whatever a table does not list adds nothing, which marginalises it out."""

from posteriori.kernels.lanes import Array, fetch, full, put, where, width


def _last_at_most(values: Array, first: int, stop: int, value: float) -> int:
    """The place of the last of some rising values that is at most this one, or else of the first."""
    size = stop - first
    while size > 1:
        half = size >> 1
        first += half * (values[first + half] <= value)
        size -= half
    return first


def binary(x: Array, values: Array, slack: Array, logs: Array, scores: Array) -> None:
    """Add logs[k, j, v] wherever feature j is within its slack of values[j, v], for two classes at a time."""
    last = len(scores) - 1
    for i in range(0, x.shape[1], width(x)):
        for k in range(0, last + 1, 2):
            other = min(k + 1, last)
            first, second = full(x, 0.0), full(x, 0.0)
            for j in range(len(x)):
                band = fetch(x, (j, i))
                for v in range(2):
                    found = (band >= values[j, v] - slack[j]) & (band <= values[j, v] + slack[j])
                    first = where(found, first + logs[k, j, v], first)
                    second = where(found, second + logs[other, j, v], second)
            put(scores, (k, i), first)
            put(scores, (other, i), second)


def categories(x: Array, values: Array, starts: Array, logs: Array, totals: Array, scores: Array) -> None:
    """Add the row of logs that belongs to each feature's value. Here the lanes run over classes."""
    for i in range(x.shape[1]):
        for k in range(0, len(totals), width(totals)):
            total = full(totals, 0.0)
            for j in range(len(x)):
                value, first, stop = x[j, i], starts[j], starts[j + 1]
                guess = first + int(value) if 0 <= value < stop - first else first  # codes count from zero
                place, slack = guess, 0.0
                if values[guess] != value:
                    # 0.7 is the same category in float32 and in float64. Whole numbers are exact in both.
                    slack = 1.2e-7 * abs(value) if abs(value) < 2**23 and value != int(value) else 0.0
                    place = _last_at_most(values, first, stop, value + slack)
                if abs(values[place] - value) <= slack:
                    total += fetch(logs, (place, k))
            put(totals, k, total)
        for k in range(len(scores)):
            scores[k, i] = totals[k]


def histogram(x: Array, bins: int, logs: Array, outside: float, scores: Array) -> None:
    """The logs of the cell that each row falls in, or of the nearest cell, lowered by `outside`."""
    for i in range(x.shape[1]):
        cell, beyond = 0, False
        for j in range(len(x)):
            place = x[j, i]
            beyond |= not 0 <= place <= bins
            cell = cell * bins + (int(min(place, bins - 1)) if place > 0 else 0)
        for k in range(len(scores)):
            scores[k, i] = logs[k, cell] - outside * beyond


def warp(x: Array, places: Array, knots: Array, starts: Array, warped: Array, slopes: Array) -> None:
    """Map each feature through its broken line, and sum the logs of the slopes.

    For each place, `knots` has its image, the slope that follows it, and the log of that slope.
    """
    for i in range(x.shape[1]):
        slopes[i] = 0.0
    for j in range(len(x)):
        for i in range(x.shape[1]):
            knot = _last_at_most(places, starts[j], starts[j + 1], x[j, i])
            warped[j, i] = knots[knot, 0] + knots[knot, 1] * (x[j, i] - places[knot])
            slopes[i] += knots[knot, 2]
