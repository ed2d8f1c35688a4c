"""The connected regions of a finished map, as polygons."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from rasterio.features import shapes

from posteriori.errors import InputError
from posteriori.io.raster import open_raster
from posteriori.model import Classes


def regions(map_path: Path) -> Iterator[tuple[int, list[list[tuple[float, float]]]]]:
    """The value and the rings of each region, in the map's coordinates. GDAL reads the map a row at a time."""
    with open_raster(map_path) as dataset:
        # Joining pixels that meet only at a corner would give rings that cross themselves.
        for polygon, value in shapes(rasterio.band(dataset, 1), connectivity=4):
            if value != dataset.nodata:
                yield int(value), polygon["coordinates"]


def check_ids(classes: Classes) -> None:
    if classes.codes.classes.dtype == np.int64:
        raise InputError("Regions cannot hold class ids of more than 32 bits. Write a .tif instead.")
