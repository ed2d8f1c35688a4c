"""Sums of a raster over the regions of a map, from their outlines alone."""

from collections.abc import Callable

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.io.raster import TILE, Grid


class Outlines:
    """Polygons that follow the sides of a grid's pixels.

    Along a row, the sum between two edges is the difference of a running sum. So no region need be drawn.
    """

    def __init__(self, polygons: np.ndarray, grid: Grid) -> None:
        rings, owners = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
        xy, ring = shapely.get_coordinates(rings, return_index=True)
        x, y = np.rint(~grid.transform * tuple(xy.T)).astype(np.int64)
        upright = np.flatnonzero((ring[1:] == ring[:-1]) & (y[1:] != y[:-1]))
        self._grid, self._count = grid, len(polygons)
        self._owners, self._columns = owners[ring[upright]], x[upright]
        self._ends = np.sort([y[upright], y[upright + 1]], axis=0)
        # Plus at the right of a region and minus at its left. A transform that mirrors turns the rings round.
        self._signs = np.sign(y[upright + 1] - y[upright]) * np.sign(grid.transform.determinant)

    def pixels(self) -> np.ndarray:
        strips = self._signs * self._columns * (self._ends[1] - self._ends[0])
        return np.bincount(self._owners, strips, self._count).astype(np.int64)

    def sums(self, read: Callable[[Window], np.ndarray]) -> np.ndarray:
        """For each polygon, the sum of the values that `read` gives. Those outside them all may be NaN."""
        sums = np.zeros(self._count)
        for strip in self._grid.windows(self._grid.width, TILE):
            tops, bottoms = (self._ends - strip.row_off).clip(0, strip.height)
            lengths = bottoms - tops
            if not lengths.any():
                continue
            edges = np.repeat(np.arange(len(lengths)), lengths)
            rows = np.arange(len(edges)) + (bottoms - lengths.cumsum())[edges]
            running = np.zeros((strip.height, strip.width + 1))
            np.nancumsum(read(strip), axis=1, dtype=float, out=running[:, 1:])
            terms = self._signs[edges] * running[rows, self._columns[edges]]
            sums += np.bincount(self._owners[edges], terms, self._count)
        return sums
