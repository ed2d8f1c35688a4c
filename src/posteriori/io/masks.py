"""Masks that leave pixels out: a raster, polygons, or one of the scene's own bands."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError, listing
from posteriori.io.bands import Band, find_band
from posteriori.io.formats import is_url
from posteriori.io.layers import Layer
from posteriori.io.pictures import PictureLayer
from posteriori.io.rasters import Grid
from posteriori.io.readers import open_layer

VECTOR_SUFFIXES = {".gpkg", ".shp", ".geojson", ".json", ".fgb", ".gml", ".kml", ".sqlite", ".gdb", ".zip"}


class Mask:
    """Leaves out the pixels that are not zero or, after `=`, those with the listed values: "SCL=3,8,9"."""

    def __init__(self, mask: Any, bands: Sequence[Band]) -> None:
        text = os.fspath(mask) if isinstance(mask, os.PathLike) else str(mask)
        listed = re.fullmatch(r"(.+?) *=( *-?\d+ *(?:, *-?\d+ *)*)", text)
        if listed and is_url(text) and re.search(r"\?(.*&)?[^=&]*$", listed[1]):
            listed = None  # the number belongs to the address's query
        source = listed[1] if listed else text
        self.values = [int(value) for value in listed[2].split(",")] if listed else None
        self.path = Path(source) if Path(source).is_file() else None
        self.band: Band | None = None
        self._shapes: Any = None
        if self.path is None and not is_url(source):
            try:
                self.band = find_band(bands, source)
            except InputError:
                names = listing(band.name for band in bands)
                raise InputError(f"The mask '{source}' is neither a file nor a band ({names}).") from None
        elif self.path is None or self.path.suffix.lower() not in VECTOR_SUFFIXES:
            own = [band for band in bands if _same(source, band.layer.path)]
            self.band = own[0] if own else Band("mask", Layer(source), 1)
            if len(self.band.layer.indexes) > 1:
                raise InputError(
                    f"The mask '{source}' has several bands. Give a file with one, or a band's name."
                )
        elif listed:
            raise InputError(
                f"The mask '{source}' holds shapes, which have no values. Leave out '={listed[2]}'."
            )

    def align(self, grid: Grid, downsample: float = 1.0) -> None:
        if self.band is None:
            from posteriori.io.vectors import Shapes

            self._shapes = Shapes(self.path, grid, downsample=downsample)
            return
        if downsample != 1 and not grid.matches(self.band.layer.grid):
            layer = open_layer(self.band.layer.path)
            if isinstance(layer, PictureLayer):
                layer.shrink(downsample, blend=False)
                self.band = self.band._replace(layer=layer)
        self.band.layer.align(grid)

    def hides(self, window: Window) -> np.ndarray:
        if self.band is None:
            return self._shapes.burn(window, self._shapes.within(window)) >= 0
        (values,), covered = self.band.layer.read([self.band.number], window)
        hidden = np.nan_to_num(values) != 0 if self.values is None else np.isin(values, self.values)
        return hidden if covered is None else hidden & covered


def _same(first: str, second: Any) -> bool:
    local = Path(first).is_file() and Path(second).is_file()
    return Path(first).samefile(second) if local else first == second
