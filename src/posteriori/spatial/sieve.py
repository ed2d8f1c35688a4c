"""A minimum size for the regions of a map, applied as its rows arrive."""

import numpy as np

from posteriori import kernels

GROWTH = 4  # of the size, from one pass to the next


class Sieve:
    """Gives each region of fewer than `pixels` the value with which it shares the longest border.

    The smallest go first, in passes of rising size. Otherwise a field that speckle has broken up would be absorbed
    piece by piece, before it could be made whole. The result is the same however the rows are divided.
    """

    def __init__(self, pixels: int, shape: tuple[int, int], codes: np.ndarray) -> None:
        """`codes` are all the values that the map may hold, with nodata last."""
        self._passes: list[_Pass] = []
        pixels = min(pixels, shape[0] * shape[1] + 1)
        while pixels > 1:
            self._passes.insert(0, _Pass(pixels, shape, codes))
            pixels = -(-pixels // GROWTH)

    def add(self, rows: np.ndarray) -> np.ndarray:
        """Take the next rows, and give those that are now finished."""
        for each in self._passes:
            rows = each.add(rows)
        return rows


class _Pass:
    """A region that is too small spans fewer rows than `pixels`, so only that many are held back."""

    def __init__(self, pixels: int, shape: tuple[int, int], codes: np.ndarray) -> None:
        self._to_come, width = shape
        self._pixels, self._nodata = pixels, int(codes[-1])
        self._members = np.empty(pixels - 1, np.int64)
        self._borders = np.empty((len(codes), 2), np.int64)
        # The last row that was given out, then those that wait. A column of nodata keeps the rows apart.
        self._rows = np.full((1, width + 1), self._nodata, codes.dtype)

    def add(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return rows
        self._to_come -= len(rows)
        held, stride = self._rows.shape
        labels = np.full((held + len(rows) + 1, stride), self._nodata, self._rows.dtype)
        labels[:held], labels[held:-1, :-1] = self._rows, rows
        stop = max(len(labels) - 1 - (self._pixels if self._to_come else 0), 1)
        marks = np.zeros(labels.size, np.uint8)
        kernels.sieve(
            labels.ravel(), stride, stop * stride, self._nodata, marks, self._members, self._borders
        )
        # A view would keep the finished rows in memory too.
        self._rows = labels[stop - 1 : -1].copy() if stop > 1 else labels[:-1]
        return labels[1:stop, :-1]


def sieved(labels: np.ndarray, pixels: int, codes: np.ndarray) -> np.ndarray:
    """A whole map at once. It may have leading axes of length one."""
    height, width = labels.shape[-2:]
    return Sieve(pixels, (height, width), codes).add(labels.reshape(height, width)).reshape(labels.shape)
