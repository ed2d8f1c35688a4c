"""Polygons within which a map is measured."""

from collections.abc import Iterator
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.errors import InputError, listing, near_path
from posteriori.io import ogr
from posteriori.io.formats import GEOJSON, is_shapes, suffix
from posteriori.io.raster import Downsample, Grid
from posteriori.io.vector.shapes import Shapes, is_vector

# In pixels. A centre that lies exactly on the border of two zones then counts in one of them, not in both.
NUDGE = np.array([1e-6, 2.7e-6])


class Zones:
    """A zone has the pixels whose centres it covers, whether or not another has them too."""

    def __init__(self, source: Any, grid: Grid, downsample: Downsample) -> None:
        check_zones(source)
        shapes = self._shapes = Shapes(source, grid, None, downsample)
        geometries = shapes.geometries = shapely.transform(shapes.geometries, lambda xy: xy + NUDGE)
        dimensions = shapely.get_dimensions(geometries[~shapely.is_empty(geometries)])
        if 2 not in dimensions or 0 in dimensions or 1 in dimensions:
            raise InputError(
                f"Points and lines have no area. Give --zones only polygons, unlike '{shapes.path}'."
            )
        self.names, self.notes = _names(shapes.fields, len(geometries)), shapes.notes
        self._sheets = _sheets(geometries)

    def reach(self, grid: Grid) -> bool:
        return bool(len(self._shapes.within(Window(0, 0, grid.width, grid.height))))

    def burn(self, window: Window) -> Iterator[np.ndarray]:
        """Arrays with the number of a zone, or −1, for each pixel. Zones that overlap are in different ones."""
        near = self._shapes.within(window)
        for sheet in np.unique(self._sheets[near]):
            yield self._shapes.burn(window, near[self._sheets[near] == sheet])


def check_zones(source: Any) -> None:
    if is_shapes(source):
        return
    is_path = isinstance(source, str | PathLike)
    if is_path and not Path(source).exists():
        raise InputError(f"There is no file '{source}' for --zones.{near_path(source)} Check the path.")
    if not (is_path and is_vector(source)):
        raise InputError("The zones hold no shapes. Give --zones a file of polygons, such as a GeoPackage.")
    if suffix(source) not in GEOJSON and len(layers := ogr.list_layers(source)) > 1:
        raise InputError(
            f"'{source}' has several layers ({listing(list(layers))}). Save the zones in a file of their own."
        )


def _names(fields: dict[str, np.ndarray], count: int) -> list[str]:
    """From a field that tells the zones apart: "zone" or "name", else text, else integers. Failing that, 1, 2, …"""
    named = [values for key, values in fields.items() if key.casefold() in ("zone", "name")]
    for kind, columns in (str | Integral, named), (str, fields.values()), (Integral, fields.values()):
        for values in columns:
            if all(isinstance(each, kind) for each in values) and len(set(values)) == count:
                return list(map(str, values))
    return [str(number + 1) for number in range(count)]


def _sheets(geometries: np.ndarray) -> np.ndarray:
    """A greedy colouring: zones whose boxes meet get different numbers. Those of one number can be burnt at once."""
    tree, sheets = shapely.STRtree(geometries), np.full(len(geometries), -1)
    for number, geometry in enumerate(geometries):
        taken = set(sheets[tree.query(geometry)].tolist())
        sheets[number] = min(set(range(len(taken) + 1)) - taken)
    return sheets
