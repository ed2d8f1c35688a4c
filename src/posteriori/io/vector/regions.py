"""The connected regions of a finished map, as polygons."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.features import shapes

from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.raster import Grid, open_raster
from posteriori.model import Classes

BATCH = 20_000  # regions that are written at once
Ring = list[tuple[float, float]]


class Polygons(NamedTuple):
    """Some regions, each with its value, its rings in the map's coordinates, and its measurements."""

    values: list[int]
    rings: list[list[Ring]]
    measurements: dict[str, np.ndarray]


def polygons(finished: FinishedMap) -> Iterator[Polygons]:
    """In batches, of which the last may be empty. GDAL reads the map a row at a time."""
    regions = finished.regions
    assert regions is not None
    with open_raster(finished.path) as dataset:
        # Joining pixels that meet only at a corner would give rings that cross themselves.
        traced = shapes(rasterio.band(dataset, 1), connectivity=4)
        found = (polygon["coordinates"] for polygon, value in traced if value != dataset.nodata)
        while True:
            rings = list(itertools.islice(found, BATCH))
            rows = np.searchsorted(regions.seeds, _seeds([each[0] for each in rings], finished.grid))
            measurements = {name: column[rows] for name, column in regions.measurements.items()}
            yield Polygons(regions.values[rows].tolist(), rings, measurements)
            if len(rings) < BATCH:
                return


def _seeds(outlines: list[Ring], grid: Grid) -> np.ndarray:
    """The place of each region's first pixel, whose top left corner is the first of its outline in reading order."""
    corners = np.fromiter(itertools.chain.from_iterable(outlines), (float, 2))
    x, y = np.rint(~grid.transform * tuple(corners.T)).astype(np.int64)
    starts = np.cumsum([0, *map(len, outlines)])[:-1]
    return np.minimum.reduceat(y * grid.width + x, starts)


def check_ids(classes: Classes) -> None:
    if classes.codes.classes.dtype == np.int64:
        raise InputError("Regions cannot hold class ids of more than 32 bits. Write a .tif instead.")
