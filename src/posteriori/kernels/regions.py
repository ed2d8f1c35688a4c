"""Joining the runs of a map into regions. A run is a stretch of one value along a row."""

from posteriori.kernels.lanes import Array


def _root(parents: Array, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


def connect(starts: Array, values: Array, width: int, parents: Array, pairs: Array, corners: Array) -> None:
    """Join the runs of one value that share a side.

    Parameters
    ----------
    starts : ndarray
        The place of each run's first pixel in reading order, and then the number of pixels.
    parents : ndarray
        For each run, itself or an earlier one of its region. It is given the first one of its region.
    pairs : ndarray
        Zeros, as three rows. Each run is given how many of its pixels have one of a joined run to the upper left,
        straight above, and to the upper right.
    corners : ndarray
        −1, as two rows. Each run is given any run of its value that only touches it at the upper left, or right.
    """
    upper, lower = 0, 0
    while starts[lower] < width:
        lower += 1
    while lower < len(values):
        upper_start, upper_stop = starts[upper] + width, starts[upper + 1] + width
        start, stop = starts[lower], starts[lower + 1]
        if values[upper] == values[lower]:
            for k in range(3):
                pairs[k, lower] += min(upper_stop + 1 - k, stop) - max(upper_start + 1 - k, start)
            one, other = _root(parents, upper), _root(parents, lower)
            parents[max(one, other)] = min(one, other)
        elif upper_stop == stop and stop % width:
            if values[upper] == values[lower + 1]:
                corners[0, lower + 1] = upper
            if values[upper + 1] == values[lower]:
                corners[1, lower] = upper + 1
        upper += upper_stop <= stop
        lower += stop <= upper_stop
    for run in range(len(values)):
        parents[run] = parents[parents[run]]
