"""A scene in tiles, at levels that each have half the pixels of the last along a side."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from uuid import uuid4

import numpy as np
from rasterio.windows import Window

from posteriori.data.scenes import Scene
from posteriori.io.raster.grid import Grid, moved
from posteriori.spatial import Block, Context
from posteriori.spatial.block import as_rows
from posteriori.spatial.cache import Cache

SIDE = 256
MOST_LEVELS = 16
OVERVIEW_BYTES = 96 * 2**20
LEAST_OVERVIEW = 2  # finer tiles are quick enough to read from the file
TURN = 0.3  # seconds for which a request reads on, before it shows what there is


class Place(NamedTuple):
    """Which tile."""

    level: int
    column: int
    row: int

    def window(self, grid: Grid) -> Window:
        """Its pixels, on the grid of its own level."""
        left, top = self.column * SIDE, self.row * SIDE
        return Window(left, top, min(max(grid.width - left, 0), SIDE), min(max(grid.height - top, 0), SIDE))


class Tile(NamedTuple):
    """Features × rows × columns, and which pixels have data. It is `partial` while some are still to be read."""

    planes: np.ndarray
    valid: np.ndarray
    partial: bool = False

    @classmethod
    def of(cls, block: Block) -> Tile:
        valid = np.ones(len(block.rows), bool) if block.valid is None else block.valid
        return cls(block.planes, block.as_planes(valid))

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes + self.valid.nbytes

    @property
    def block(self) -> Block:
        return Block(as_rows(self.planes), None if self.valid.all() else self.valid.ravel())


def level_grid(grid: Grid, level: int) -> Grid:
    return Grid(-(-grid.width >> level), -(-grid.height >> level))


class Pyramid:
    """Each pixel of a coarse level is one true pixel of the scene, with the features that a context gives it.

    The coarsest levels come from one overview. It is read by the requests that wait for it, so no work
    goes on for a view that the user has left.
    """

    def __init__(self, scene: Scene, context: Context, cache: Cache[Tile]) -> None:
        self._scene, self._context, self._cache, self._key = scene, context, cache, uuid4()
        self._reader, self._lock = scene.reader(context), threading.Lock()
        one = self._read(Window(0, 0, 1, 1)).planes
        # A window with gaps comes as floats, and one without may not.
        self._dtype = np.result_type(one, np.float32) if scene.marginalize else one.dtype
        self._depth = len(one)
        size = math.prod(scene.grid.shape) * (self._depth * self._dtype.itemsize + 1)
        self._overview_level = max(math.ceil(math.log(size / OVERVIEW_BYTES, 4)), LEAST_OVERVIEW)

    def tile(self, place: Place) -> Tile:
        window = place.window(level_grid(self._scene.grid, place.level))
        if place.level < self._overview_level:
            return self._cache.get((self._key, place), lambda: self._from_file(window, place.level))
        with self._lock:
            overview = self._overview
        complete = overview.read_on(TURN)
        rows, columns = _centres(window, place.level - self._overview_level, overview.tile.valid.shape)
        chosen = rows[:, None], columns
        return Tile(overview.tile.planes[:, *chosen], overview.tile.valid[chosen], not complete)

    def _read(self, window: Window) -> Tile:
        return Tile.of(self._context.add_features(self._reader(window)).cropped(0))

    def _lattice(self, window: Window, level: int, pieces: list[Window]) -> _Lattice:
        rows, columns = _centres(window, level, self._scene.grid.shape)
        shape = len(rows), len(columns)
        blank = Tile(np.zeros((self._depth, *shape), self._dtype), np.zeros(shape, bool))
        return _Lattice(blank, rows, columns, pieces, self._read)

    def _from_file(self, window: Window, level: int) -> Tile:
        left, top, width, height = (each << level for each in window.flatten())
        grid = self._scene.grid
        covered = Grid(min(width, grid.width - left), min(height, grid.height - top))
        pieces = [moved(each, top, left) for each in covered.windows(2 * SIDE, 2 * SIDE)]
        lattice = self._lattice(window, level, pieces)
        lattice.read_on(math.inf)
        return lattice.tile

    @cached_property
    def _overview(self) -> _Lattice:
        grid = level_grid(self._scene.grid, self._overview_level)
        whole = Window(0, 0, grid.width, grid.height)
        return self._lattice(whole, self._overview_level, self._scene.pieces(self._context))


class _Lattice:
    """The pixels at some rows and columns, gathered from some pieces by any number of threads."""

    def __init__(
        self,
        tile: Tile,
        rows: np.ndarray,
        columns: np.ndarray,
        pieces: list[Window],
        read: Callable[[Window], Tile],
    ) -> None:
        self.tile, self._rows, self._columns, self._read = tile, rows, columns, read
        self._waiting, self._unfinished = deque(pieces), set(pieces)

    def read_on(self, seconds: float) -> bool:
        """Tells whether it is complete."""
        end = time.monotonic() + seconds
        while self._unfinished and time.monotonic() < end:
            try:
                piece = self._waiting.popleft()
            except IndexError:  # other threads have the last ones
                time.sleep(0.01)
                continue
            try:
                self._gather(piece)
            except BaseException:
                self._waiting.append(piece)
                raise
            self._unfinished.remove(piece)
        return not self._unfinished

    def _gather(self, piece: Window) -> None:
        down = slice(*np.searchsorted(self._rows, piece.toranges()[0]))
        across = slice(*np.searchsorted(self._columns, piece.toranges()[1]))
        rows, columns = self._rows[down] - piece.row_off, self._columns[across] - piece.col_off
        if len(rows) and len(columns):
            own = self._read(piece)
            self.tile.planes[:, down, across] = own.planes[:, rows[:, None], columns]
            self.tile.valid[down, across] = own.valid[rows[:, None], columns]


def _centres(window: Window, level: int, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns, among those of a shape, in the middle of a window's pixels at a coarser level."""
    rows, columns = (
        np.minimum((np.arange(*span) << level) + (1 << level) // 2, length - 1)
        for span, length in zip(window.toranges(), shape, strict=True)
    )
    return rows, columns
