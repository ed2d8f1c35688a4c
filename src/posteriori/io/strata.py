"""A finished map as the strata of a sample: its values, and how much ground each covers."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.ground import Ground
from posteriori.io.layers import Layer
from posteriori.io.maps import read_legend
from posteriori.model.classes import MOST_CLASSES

WINDOW_PIXELS = 2**19


class Stratum(NamedTuple):
    value: int
    name: str
    pixels: int
    area: float


class Strata:
    """`nodata` is the value of a map that declares none."""

    def __init__(self, path: Any, nodata: float | None = None) -> None:
        self._layer = layer = Layer(path)
        if len(layer.indexes) > 1:
            raise InputError(
                f"'{path}' has {len(layer.indexes)} bands, but a map has one. Give the classified map."
            )
        layer.nodata = [nodata if value is None else value for value in layer.nodata]
        self.grid, self.legend, self.ground = layer.grid, read_legend(path), Ground(layer.grid)

    def windows(self) -> Iterator[Window]:
        width = self.grid.width if self._layer.block[1] >= self.grid.width else 1024
        return self.grid.windows(width, max(WINDOW_PIXELS // width, 1))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which are not nodata."""
        values, covered = self._layer.read([1], window)
        (gaps,) = self._layer.gaps(values, [1])
        valid = np.ones(values.shape[1:], bool) if covered is None else covered
        return values[0], valid if gaps is None else valid & ~gaps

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
            values = values[valid]
            found, counts = np.unique(values, return_counts=True)
            if (found % 1).any() or len({*pixels, *found.tolist()}) > MOST_CLASSES + 2:
                raise InputError(
                    f"'{self._layer.path}' holds measurements rather than class ids. Give the classified map."
                )
            if self.ground.pixel is None:
                sizes: np.ndarray = np.bincount(
                    np.searchsorted(found, values), self.ground.areas(window)[valid]
                )
            else:
                sizes = counts * self.ground.pixel
            for value, count, size in zip(map(int, found), counts.tolist(), sizes.tolist(), strict=True):
                pixels[value] += count
                areas[value] = areas.get(value, 0) + size
        names = self.legend.names | {value: f"({name})" for name, value in self.legend.special.items()}
        return [Stratum(v, names.get(v, str(v)), pixels[v], areas[v]) for v in sorted(pixels)]
