"""Masks that leave pixels out: a raster, an array, polygons, or one of the scene's own bands."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from rasterio.windows import Window

from posteriori.data.options import Source, split_mask
from posteriori.errors import InputError, listing
from posteriori.io.formats import is_array, is_shapes, is_url, suffix
from posteriori.io.image.pictures import PictureLayer
from posteriori.io.image.readers import open_layer
from posteriori.io.raster import Grid, Layer, as_layer
from posteriori.io.raster.bands import Band, find_band

VECTORS = {".gpkg", ".shp", ".geojson", ".json", ".fgb", ".gml", ".kml", ".sqlite", ".gdb", ".zip"}


class Mask(Protocol):
    def hides(self, window: Window) -> np.ndarray: ...


class BandMask(NamedTuple):
    """Leaves out the pixels that have one of some values or, without those, that are not zero."""

    band: Band
    values: list[int] | None

    def hides(self, window: Window) -> np.ndarray:
        (values,), covered = self.band.layer.read([self.band.number], window)
        hidden = np.nan_to_num(values) != 0 if self.values is None else np.isin(values, self.values)
        return hidden if covered is None else hidden & covered


def mask_band(mask: Source, bands: Sequence[Band]) -> Band | None:
    """The band of a scene that a mask names, by its name or by its file."""
    source = split_mask(mask)[0]
    if not isinstance(source, str | PathLike | int):
        return None
    if isinstance(source, str | PathLike) and (is_url(source) or Path(source).exists()):
        own = (band for band in bands if len(band.layer.indexes) == 1 and _same(source, band.layer.path))
        return next(own, None)
    try:
        return find_band(bands, str(source))
    except InputError:
        names = listing(band.name for band in bands)
        raise InputError(f"The mask '{source}' is neither a file nor a band ({names}).") from None


def open_mask(mask: Source, band: Band | None, grid: Grid, downsample: float) -> Mask:
    """A mask on a scene's grid. `band` is what `mask_band` found."""
    source, values = split_mask(mask)
    if is_shapes(source) or (isinstance(source, str | PathLike) and suffix(source) in VECTORS):
        from posteriori.io.vector.shapes import Shapes

        if values is not None:
            raise InputError(f"The mask '{source}' holds shapes, not values. Leave out those after '='.")
        return Shapes(source, grid, downsample=downsample)
    if band is None:
        layer = _layer(source, grid, downsample)
        if len(layer.indexes) > 1:
            raise InputError(f"The mask '{layer.path}' has several bands. Give one, as a file or by name.")
        band = Band("mask", layer, 1)
    band.layer.align(grid)
    return BandMask(band, values)


def _layer(source: Source, grid: Grid, downsample: float) -> Layer:
    layer = as_layer(source)
    if downsample == 1 or grid.matches(layer.grid) or is_array(source):
        return layer
    if isinstance(picture := open_layer(source), PictureLayer):  # drawn at the full resolution
        picture.shrink(downsample, blend=False)
    return picture


def _same(first: Source, second: Source) -> bool:
    local = Path(first).is_file() and Path(second).is_file()
    return Path(first).samefile(second) if local else first == second
