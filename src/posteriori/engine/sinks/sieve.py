"""Absorbing small regions on the way to other sinks."""

import numpy as np
from rasterio.windows import Window

from posteriori.engine.loop import Classified, Sink
from posteriori.io.raster import TILE, Grid
from posteriori.spatial.sieve import Sieve


class SieveSink:
    """The other layers pass at once. The map follows when it is finished, in strips as high as a file's tiles."""

    def __init__(self, pixels: int, grid: Grid, codes: np.ndarray, sinks: list[Sink]) -> None:
        self._sieve, self._grid, self._sinks = Sieve(pixels, grid.shape, codes), grid, sinks
        self._across: list[np.ndarray] = []  # the windows so far of one row of them
        self._finished, self._top = np.empty((0, grid.width), codes.dtype), 0

    def write(self, block: Classified) -> None:
        window, others = block.piece, dict(block.layers)
        self._across.append(others.pop("map").reshape(window.height, window.width))
        self._pass_on(block._replace(layers=others))
        if window.col_off + window.width < self._grid.width:
            return
        rows, self._across = self._sieve.add(np.hstack(self._across)), []
        self._finished = np.vstack([self._finished, rows])
        while 0 < (height := min(TILE, self._grid.height - self._top)) <= len(self._finished):
            strip, self._finished = self._finished[:height], self._finished[height:]
            place = Window(0, self._top, self._grid.width, height)
            self._pass_on(Classified(place, {"map": strip.reshape(1, -1)}, {}))
            self._top += height

    def _pass_on(self, block: Classified) -> None:
        for sink in self._sinks:
            sink.write(block)
