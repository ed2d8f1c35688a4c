"""Decoded blocks of JPEG 2000 files, kept on disk. Decoding takes far longer than reading one back."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import product
from typing import ClassVar
from weakref import WeakValueDictionary, finalize

import numpy as np
from rasterio.windows import Window

from posteriori.io.raster.grid import Grid

MOST_BYTES = 2**31  # a whole Sentinel-2 tile, or a few rows of blocks of many dates
MOST_BLOCK_PIXELS = 2**23


class DecodedBlocks:
    """One temporary file for all open layers. When it is full, it starts again."""

    _in_use: ClassVar[WeakValueDictionary[str, DecodedBlocks]] = WeakValueDictionary()

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it is closed with its last layer)
        finalize(self, self._file.close)
        self._kept, self._end = dict[Hashable, tuple[int, np.dtype]](), 0
        self._lock, self._decoding = threading.Lock(), defaultdict[Hashable, threading.Lock](threading.Lock)

    @classmethod
    def shared(cls) -> DecodedBlocks:
        return cls._in_use.get("blocks") or cls._in_use.setdefault("blocks", cls())

    def read(
        self,
        band: Hashable,
        decode: Callable[[Window], np.ndarray],
        grid: Grid,
        block: tuple[int, int],
        window: Window,
    ) -> np.ndarray:
        """A window of the band that has this key, and whose blocks are `decode`d only if they are not kept."""
        (top, bottom), (left, right) = window.toranges()
        height, width = block
        rows, columns = (
            range(top // height, (bottom - 1) // height + 1),
            range(left // width, (right - 1) // width + 1),
        )
        parts = {}
        for row, column in product(rows, columns):
            area = Window(column * width, row * height, width, height).crop(*grid.shape)
            wanted = slice(max(top - area.row_off, 0), min(bottom - area.row_off, area.height))
            values = self._rows((band, row, column), decode, area, wanted)
            parts[row, column] = values[:, max(left - area.col_off, 0) : right - area.col_off]
        return np.block([[parts[row, column] for column in columns] for row in rows])

    def _rows(
        self, key: Hashable, decode: Callable[[Window], np.ndarray], area: Window, rows: slice
    ) -> np.ndarray:
        with self._lock:
            decoding = self._decoding[key]
        with decoding:
            with self._lock:
                if key in self._kept:
                    start, dtype = self._kept[key]
                    self._file.seek(start + rows.start * area.width * dtype.itemsize)
                    values = np.empty((rows.stop - rows.start, area.width), dtype)
                    if self._file.readinto(values.data) == values.nbytes:
                        return values
            values = decode(area)
            self._keep(key, values)
            return values[rows]

    def _keep(self, key: Hashable, values: np.ndarray) -> None:
        with self._lock, suppress(OSError):  # on a full disk, blocks are decoded again
            if self._end + values.nbytes > MOST_BYTES:
                self._kept, self._end = {}, 0
            self._file.seek(self._end)
            if self._file.write(values.tobytes()) == values.nbytes:
                self._kept[key], self._end = (self._end, values.dtype), self._end + values.nbytes
