"""A finished map as the strata of a sample: its values, and how much ground each covers."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.data.class_rasters import open_maps
from posteriori.data.scenes import Scene
from posteriori.errors import InputError
from posteriori.io.raster.ground import Ground
from posteriori.model.classes import MOST_CLASSES

WINDOW_PIXELS = 2**19


class Stratum(NamedTuple):
    value: int
    name: str
    pixels: int
    area: float


class Strata:
    def __init__(self, scene: Scene) -> None:
        (self._raster,) = open_maps(lambda: [scene.bands[0].layer], "Give the classified map.")
        self.grid, self.legend, self.ground = scene.grid, self._raster.legend, Ground(scene.grid)
        self.read, self.downsample = self._raster.read, scene.downsample

    def windows(self) -> Iterator[Window]:
        width = self.grid.width if self._raster.layer.block[1] >= self.grid.width else 1024
        return self.grid.windows(width, max(WINDOW_PIXELS // width, 1))

    def at(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The values under some points, with NaN for nodata and beyond the map."""
        found = np.full(len(columns), np.nan)
        for window in self.windows():
            x, y = np.floor(columns - window.col_off), np.floor(rows - window.row_off)
            inside = (x >= 0) & (x < window.width) & (y >= 0) & (y < window.height)
            if inside.any():
                (values, valid), place = self.read(window), (y[inside].astype(int), x[inside].astype(int))
                found[inside] = np.where(valid[place], values[place], np.nan)
        return found

    def measure(self) -> list[Stratum]:
        """The strata that have pixels, in order of value."""
        pixels, areas = Counter[int](), dict[int, float]()
        for window in self.windows():
            values, valid = self.read(window)
            found, counts = np.unique(values[valid], return_counts=True)
            if len({*pixels, *found.tolist()}) > MOST_CLASSES + 2:
                path = self._raster.layer.path
                raise InputError(f"'{path}' holds measurements, not class ids. Give the classified map.")
            sizes = self.ground.areas_of(found, counts, values, window, valid)
            for value, count, size in zip(map(int, found), counts.tolist(), sizes.tolist(), strict=True):
                pixels[value] += count
                areas[value] = areas.get(value, 0) + size
        names = self.legend.names | {value: f"({name})" for name, value in self.legend.special.items()}
        return [Stratum(v, names.get(v, str(v)), pixels[v], areas[v]) for v in sorted(pixels)]
