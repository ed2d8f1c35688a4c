"""Absorbing the small regions of a map.

Pixels are taken in reading order, so each one before the present one is in a region that is settled. Regions only
grow once they are large enough, so a search can stop at the first settled pixel of its own value.
"""

from posteriori.kernels.lanes import Array

UNKNOWN, MEMBER, SETTLED = 0, 1, 2


def _grow(labels: Array, marks: Array, members: Array, size: int, seed: int, stride: int) -> tuple[int, bool]:
    """Add the pixels that join the members. Give their new number, and whether the region is large enough."""
    value, done = labels[seed], 0
    while done < size:
        for step in (-stride, -1, 1, stride):
            near = members[done] + step
            if labels[near] == value and marks[near] != MEMBER:
                if near < seed or marks[near] == SETTLED or size == len(members):
                    return size, True
                marks[near], members[size] = MEMBER, near
                size += 1
        done += 1
    return size, False


def _longest_border(
    labels: Array, members: Array, size: int, stride: int, nodata: int, borders: Array
) -> int:
    """The value along most of a region's border, the lowest if some tie, or nodata if it has no neighbour."""
    own, kinds = labels[members[0]], 0
    for i in range(size):
        for step in (-stride, -1, 1, stride):
            value = labels[members[i] + step]
            if value != own and value != nodata:
                k = 0
                while k < kinds and borders[k, 0] != value:
                    k += 1
                if k == kinds:
                    borders[k, 0], borders[k, 1] = value, 0
                    kinds += 1
                borders[k, 1] += 1
    best, longest = nodata, 0
    for k in range(kinds):
        if borders[k, 1] > longest or (borders[k, 1] == longest and borders[k, 0] < best):
            best, longest = borders[k, 0], borders[k, 1]
    return best


def sieve(
    labels: Array, stride: int, stop: int, nodata: int, marks: Array, members: Array, borders: Array
) -> None:
    """Settle the pixels from the second row up to `stop`, in place.

    Parameters
    ----------
    labels : ndarray
        Rows of `stride` values, end to end. The first row is settled. The last row and column are nodata.
    marks : ndarray
        UNKNOWN for each label.
    members : ndarray
        Room for the largest region that is too small.
    borders : ndarray
        Room for each value of the map, with a length.
    """
    for seed in range(stride, stop):
        value = labels[seed]
        if value == labels[seed - 1] or value == labels[seed - stride]:
            continue
        if value == nodata or marks[seed] == SETTLED:
            continue
        marks[seed], members[0] = MEMBER, seed
        size, large = _grow(labels, marks, members, 1, seed, stride)
        while not large:
            other = _longest_border(labels, members, size, stride, nodata, borders)
            if other == nodata:
                break
            for i in range(size):
                labels[members[i]] = other
            size, large = _grow(labels, marks, members, size, seed, stride)
        for i in range(size):
            marks[members[i]] = SETTLED
