"""A finished map, or points to label, as a GeoPackage."""

import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.errors import InputError
from posteriori.io.raster import FileLayer, Grid, open_raster
from posteriori.io.raster.geotiff import writing
from posteriori.io.raster.ground import Ground
from posteriori.io.vector.regions import check_ids, regions
from posteriori.io.vector.sums import Outlines
from posteriori.model import Classes

BATCH = 20_000  # regions that are written at once


def check(grid: Grid, classes: Classes) -> None:
    check_ids(classes)
    if not grid.rectified:
        raise InputError(
            "A GeoPackage needs a georeferenced, rectified scene. Use .tif, or .geojson for an image."
        )


def write(
    map_path: Path, path: Path, grid: Grid, downsample: float, confidence: Path | None, microns: float | None
) -> None:
    """Each region has its class, its size, and the mean of the raster of `confidence` if there is one."""
    ground = Ground(grid, microns)
    names, found = FileLayer(map_path).legend.with_special().names, regions(map_path)
    for number in itertools.count():
        batch = list(itertools.islice(found, BATCH))
        polygons = np.array([shapely.Polygon(rings[0], rings[1:]) for _, rings in batch], object)
        fields = {
            "class_id": np.array([value for value, _ in batch], np.int32),
            "class": np.array([names[value] for value, _ in batch], object),
            **_measures(Outlines(polygons, grid), ground, confidence),
        }
        _write(path, polygons, fields, grid, layer="regions", geometry_type="Polygon", append=number > 0)
        if len(batch) < BATCH:
            return


def _measures(outlines: Outlines, ground: Ground, confidence: Path | None) -> dict[str, np.ndarray]:
    """What is unknown is NaN, which is written as null."""
    pixels = outlines.pixels()
    areas = means = np.full(len(pixels), np.nan)
    if ground.unit != "pixels":
        areas = outlines.sums(ground.areas) if ground.pixel is None else pixels * ground.pixel
    if confidence is not None:
        with open_raster(confidence) as dataset:
            means = outlines.sums(lambda window: dataset.read(1, window=window)) / pixels
    return {"pixels": pixels, "area": areas, "confidence": means}


def write_points(path: Path, rows: np.ndarray, columns: np.ndarray, grid: Grid) -> None:
    """The centres of some pixels, each with an empty class."""
    points = shapely.points(*(grid.transform * (columns + 0.5, rows + 0.5)))
    older = {"VERSION": "1.2"}  # older releases of QGIS warn of later ones
    fields = {"class": np.full(len(points), None)}
    _write(path, points, fields, grid, geometry_type="Point", dataset_options=older)


def _write(
    path: Path, geometries: np.ndarray, fields: dict[str, np.ndarray], grid: Grid, **options: Any
) -> None:
    import pyogrio.raw  # which loads pandas, if that is installed
    from pyogrio.errors import DataLayerError, DataSourceError

    crs = grid.crs.to_wkt() if grid.crs else None
    with writing(path, DataLayerError, DataSourceError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        wkb = shapely.to_wkb(geometries)
        pyogrio.raw.write(path, wkb, list(fields.values()), list(fields), driver="GPKG", crs=crs, **options)
