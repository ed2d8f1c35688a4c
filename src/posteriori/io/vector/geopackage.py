"""A finished map, drawn labels, or points to label, as a GeoPackage."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.raster import Downsample, FileLayer, Grid
from posteriori.io.raster.geotiff import writing
from posteriori.io.vector.regions import check_ids, polygons
from posteriori.model import Classes

OLDER = {"VERSION": "1.2"}  # older releases of QGIS warn of later ones


def check(grid: Grid, classes: Classes) -> None:
    check_ids(classes)
    if not grid.rectified:
        raise InputError(
            "A GeoPackage needs a georeferenced, rectified scene. Use .tif, or .geojson for an image."
        )


def write(finished: FinishedMap, path: Path) -> None:
    """Each region has its class and its measurements. NaN is written as null."""
    names = FileLayer(finished.path).legend.with_special().names
    for number, batch in enumerate(polygons(finished)):
        shapes = np.array([shapely.Polygon(rings[0], rings[1:]) for rings in batch.rings], object)
        fields = {
            "class_id": np.array(batch.values, np.int32),
            "class": np.array([names[value] for value in batch.values], object),
            **batch.measurements,
        }
        _write(
            path, shapes, fields, finished.grid, layer="regions", geometry_type="Polygon", append=number > 0
        )


def write_points(
    path: Path, rows: np.ndarray, columns: np.ndarray, grid: Grid, downsample: Downsample
) -> None:
    """The centres of some pixels, each with an empty class. On a slide, they are in pixels of the full resolution."""
    points = shapely.points(
        *(grid.transform * ((columns + 0.5) * downsample[0], (rows + 0.5) * downsample[1]))
    )
    fields = {"class": np.full(len(points), None)}
    _write(path, points, fields, grid, geometry_type="Point", dataset_options=OLDER)


def write_labels(path: Path, shapes: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
    """Some polygons, given in columns and rows."""
    placed = shapely.transform(shapes, lambda xy: np.transpose(grid.transform * tuple(xy.T)))
    kind = {"geometry_type": "MultiPolygon", "promote_to_multi": True}
    _write(path, placed, fields, grid, layer="labels", dataset_options=OLDER, **kind)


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
