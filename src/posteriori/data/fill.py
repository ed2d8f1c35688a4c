"""Fill that a scene's files do not declare, such as the border of zeros around a swath."""

from collections.abc import Callable, Sequence
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.io.raster import Grid
from posteriori.io.raster.bands import Band

USUAL = (0, -9999, -32768, -32767, 65535)
SIDE, LEAST = 16, 16  # of the places that are looked at, and the pixels of one that make a border


class Fill(NamedTuple):
    """Some bands are nodata wherever all of them have one stored `value`."""

    names: frozenset[str]
    value: float

    def where(self, bands: Sequence[Band], values: np.ndarray) -> np.ndarray:
        """Given the values of some bands, with their scale and offset."""
        found = np.ones(values.shape[1:], bool)
        for band, own in zip(bands, values, strict=True):
            if band.name in self.names and found.any():
                scale, offset = band.layer.scaling[band.number - 1]
                is_scaled = (scale, offset) != (1, 0)
                found &= (
                    np.abs(own - (self.value * scale + offset)) < abs(scale) / 4
                    if is_scaled
                    else own == self.value
                )
        return found

    def gaps(self, bands: Sequence[Band], values: np.ndarray) -> list[np.ndarray | None]:
        found = self.where(bands, values)
        return [found if band.name in self.names and found.any() else None for band in bands]


def find_fills(bands: Sequence[Band], read: Callable[[Window], np.ndarray], grid: Grid) -> list[Fill]:
    """Values that all the bands of a date have along an edge, if the scene is otherwise of measurements, not flags."""
    height, width = min(SIDE, grid.height), min(SIDE, grid.width)
    tops, lefts = (
        (0, (side - own) // 2, side - own) for side, own in ((grid.height, height), (grid.width, width))
    )
    looks = np.stack([read(Window(left, top, width, height)) for top in tops for left in lefts], axis=1)
    dates = [
        frozenset(band.name for band in bands if band.date == date) for date in {band.date for band in bands}
    ]
    groups = dates if min(map(len, dates)) > 1 else [frozenset(band.name for band in bands)]
    fills = []
    for fill in starmap(Fill, product(groups, USUAL)):
        filled = fill.where(bands, looks)
        rest = looks[:, ~filled]
        if filled.sum(axis=(1, 2)).max() >= LEAST and not (rest.size and np.isin(rest, (0, 1)).all()):
            fills.append(fill)
    return fills
