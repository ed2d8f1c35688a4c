"""Log densities that are sums: of a mixture's components, and of kernels around training rows."""

import math

from posteriori.kernels.elementary import exp, larger, log
from posteriori.kernels.lanes import Array, fetch, full, put, some, width

LOST = 40.0  # a term this far below the largest, in logs, does not change a float64 sum


def _add_up(logs: Array, i: int, first: int, stop: int, top: Array, total: Array) -> tuple[Array, Array]:
    """Add some rows of logs to a sum that is held as total × exp(top)."""
    highest = top
    for row in range(first, stop):
        highest = larger(fetch(logs, (row, i)), highest)
    total *= exp(top - highest, logs)
    for row in range(first, stop):
        below = fetch(logs, (row, i)) - highest
        if some(below > -LOST):
            total += exp(below, logs)
    return highest, total


def log_sum(components: Array, starts: Array, scores: Array) -> None:
    """Class k is the sum of the components from starts[k] up to starts[k + 1]."""
    for i in range(0, scores.shape[1], width(scores)):
        for k in range(len(scores)):
            top, total = fetch(components, (starts[k], i)), full(scores, 0.0)
            top, total = _add_up(components, i, starts[k], starts[k + 1], top, total)
            put(scores, (k, i), top + log(total))


def parzen(x: Array, points: Array, log_weights: Array, starts: Array, spare: Array, scores: Array) -> None:
    """Sum exp(log weight − |x − point|²) over each class's points, which come in fours, for whitened rows."""
    for i in range(0, x.shape[1], width(x)):
        for k in range(len(scores)):
            top, total = full(x, -math.inf), full(x, 0.0)
            for first in range(starts[k], starts[k + 1], len(spare)):
                count = min(len(spare), starts[k + 1] - first)
                for row in range(0, count, 4):
                    p = first + row
                    a, b = full(x, log_weights[p]), full(x, log_weights[p + 1])
                    c, d = full(x, log_weights[p + 2]), full(x, log_weights[p + 3])
                    for j in range(len(x)):
                        band = fetch(x, (j, i))
                        da, db = band - points[p, j], band - points[p + 1, j]
                        dc, dd = band - points[p + 2, j], band - points[p + 3, j]
                        a, b, c, d = a - da * da, b - db * db, c - dc * dc, d - dd * dd
                    put(spare, (row, 0), a)
                    put(spare, (row + 1, 0), b)
                    put(spare, (row + 2, 0), c)
                    put(spare, (row + 3, 0), d)
                top, total = _add_up(spare, 0, 0, count, top, total)
            put(scores, (k, i), top + log(total))
