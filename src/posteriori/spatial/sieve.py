"""A minimum size for the regions of a map, applied as its rows arrive."""

import numpy as np

from posteriori.kernels.native import Kernel

_kernel = Kernel("sieving", "sieve")


class Sieve:
    """Gives each region of fewer than `pixels` the value with which it shares the longest border.

    Pixels join along their sides. Such a region spans fewer rows than `pixels`, so only that many are held back,
    and the result is the same however the rows are divided.
    """

    def __init__(self, pixels: int, shape: tuple[int, int], codes: np.ndarray) -> None:
        """`codes` are all the values that the map may hold, with nodata last."""
        self._to_come, width = shape
        self._pixels, self._nodata = min(pixels, shape[0] * width + 1), int(codes[-1])
        self._members = np.empty(self._pixels - 1, np.int64)
        self._borders = np.empty((len(codes), 2), np.int64)
        # The last row that was given out, then those that wait. A column of nodata keeps the rows apart.
        self._rows = np.full((1, width + 1), self._nodata, codes.dtype)

    def add(self, rows: np.ndarray) -> np.ndarray:
        """Take the next rows, and give those that are now finished."""
        self._to_come -= len(rows)
        held, stride = self._rows.shape
        labels = np.full((held + len(rows) + 1, stride), self._nodata, self._rows.dtype)
        labels[:held], labels[held:-1, :-1] = self._rows, rows
        stop = max(len(labels) - 1 - (self._pixels if self._to_come else 0), 1)
        if self._pixels > 1:
            marks = np.zeros(labels.size, np.uint8)
            _kernel(labels.ravel(), stride, stop * stride, self._nodata, marks, self._members, self._borders)
        self._rows = labels[stop - 1 : -1]
        return labels[1:stop, :-1]


def sieved(labels: np.ndarray, pixels: int, codes: np.ndarray) -> np.ndarray:
    """A whole map at once. It may have leading axes of length one."""
    height, width = labels.shape[-2:]
    return Sieve(pixels, (height, width), codes).add(labels.reshape(height, width)).reshape(labels.shape)
