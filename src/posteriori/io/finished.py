"""A finished map, from which each of its other forms is written."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from posteriori.io.raster import Downsample, Grid


class Regions(NamedTuple):
    """The regions of a map, in the reading order of their first pixels.

    Attributes
    ----------
    seeds
        The place of that pixel.
    values
        Each region's value in the map.
    measurements
        Columns by name, with NaN for what is unknown.
    """

    seeds: np.ndarray
    values: np.ndarray
    measurements: dict[str, np.ndarray]


class FinishedMap(NamedTuple):
    """A GeoTIFF. It has its `regions` if the form is one of polygons."""

    path: Path
    grid: Grid
    downsample: Downsample
    regions: Regions | None
