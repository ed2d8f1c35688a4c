"""Reading windows with halos, without decoding a file's block again for each window that reaches into it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.spatial.block import Block, as_rows

KEPT_BYTES = 48 * 2**20  # of pixels that wait for their window
CELL_BYTES = 64 * 2**20

Cell = tuple[int, int]
Crop = tuple[np.ndarray, np.ndarray | None]  # bands × rows × columns, and where they are valid


class SharedCells:
    """Reads some known, overlapping windows. The first to need a cell of the scene reads it for the others too.

    Each of those then has just its own part waiting, so memory holds about one row of cells, or its margins.
    """

    def __init__(
        self, read: Callable[[Window], Block], scene: Window, cell: Cell, windows: Sequence[Window]
    ) -> None:
        self._read, self._scene, self._cell = read, scene, cell
        self._waiting = defaultdict[Cell, dict[Window, Crop | None]](dict)
        for window in windows:
            for each in self._cells(window):
                self._waiting[each][window] = None
        self._locks = {each: threading.Lock() for each in self._waiting}
        self._counting, self._kept = threading.Lock(), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _same, (self._read,)  # processes share nothing

    def __call__(self, window: Window) -> Block:
        # The last cell is the one that no other thread is reading yet.
        parts = {cell: self._take(cell, window) for cell in reversed(self._cells(window))}
        planes = [values for values, _ in parts.values()]
        shape = window.height, window.width
        values = np.empty_like(planes[0], np.result_type(*planes), shape=(len(planes[0]), *shape))
        valid = np.ones(shape, bool)
        for cell, (own, known) in parts.items():
            place = _within(self._area(cell), window)
            values[:, *place], valid[place] = own, True if known is None else known
        return Block(as_rows(values), shape=shape).without(~valid)

    def _cells(self, window: Window) -> list[Cell]:
        spans = zip(window.toranges(), self._cell, strict=True)
        rows, columns = (range(start // side, (stop - 1) // side + 1) for (start, stop), side in spans)
        return list(product(rows, columns))

    def _area(self, cell: Cell) -> Window:
        height, width = self._cell
        return Window(cell[1] * width, cell[0] * height, width, height).intersection(self._scene)

    def _take(self, cell: Cell, window: Window) -> Crop:
        with self._locks[cell]:
            waiting, area = self._waiting[cell], self._area(cell)
            if (part := waiting.pop(window, None)) is not None:
                with self._counting:
                    self._kept -= part[0].nbytes
                return part
            block = self._read(area)
            for other in [each for each, kept in waiting.items() if kept is None]:
                values, valid = _crop(block, other, area)
                # A margin is small, and saves as much as the rest.
                if self._reserve(values.nbytes, regardless=4 * values[0].size < other.width * other.height):
                    waiting[other] = values.copy("K"), None if valid is None else valid.copy()
            return _crop(block, window, area)

    def _reserve(self, size: int, *, regardless: bool) -> bool:
        with self._counting:
            fits = regardless or self._kept + size <= KEPT_BYTES
            self._kept += size * fits
        return fits


def _same(value: Any) -> Any:
    return value


def _within(part: Window, whole: Window) -> tuple[slice, slice]:
    """Where two windows overlap, in the rows and columns of the second."""
    spans = zip(part.toranges(), whole.toranges(), strict=True)
    rows, columns = (
        slice(max(start - low, 0), min(stop, high) - low) for (start, stop), (low, high) in spans
    )
    return rows, columns


def _crop(block: Block, window: Window, area: Window) -> Crop:
    place = _within(window, area)
    return block.planes[:, *place], None if block.valid is None else block.as_planes(block.valid)[place]
