"""A finished map as polygons: GeoJSON for QuPath, or a GeoPackage."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.features import shapes

from posteriori.io.maps import read_legend, writing
from posteriori.io.rasters import Grid, open_raster

BATCH = 20_000  # regions that are written at once


def regions(map_path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The value and the rings of each region, in the map's coordinates. GDAL reads the map a row at a time."""
    with open_raster(map_path) as dataset:
        # Joining pixels that meet only at a corner would give rings that cross themselves.
        for polygon, value in shapes(rasterio.band(dataset, 1), connectivity=4):
            if value != dataset.nodata:
                yield int(value), polygon["coordinates"]


def write_geojson(map_path: Path, path: Path, downsample: float) -> None:
    """QuPath counts in pixels of the full resolution, from the top left corner."""
    legend = read_legend(map_path).with_special()
    with open_raster(map_path) as dataset:
        to_pixels = np.reshape(Affine.scale(downsample) * ~dataset.transform, (3, 3))[:2].T
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, (value, rings) in enumerate(regions(map_path)):
            corners = [(ring @ to_pixels[:2] + to_pixels[2]).round(3).tolist() for ring in rings]
            kind = {"name": legend.names[value], "color": list(bytes.fromhex(legend.colors[value][1:]))}
            feature = {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": corners},
                "properties": {"objectType": "annotation", "classification": kind},
            }
            file.write("," * bool(number) + "\n" + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def write_geopackage(map_path: Path, path: Path, grid: Grid) -> None:
    import pyogrio.raw
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError

    names, found = read_legend(map_path).with_special().names, regions(map_path)
    for number in itertools.count():
        batch = list(itertools.islice(found, BATCH))
        ids = [value for value, _ in batch]
        with writing(path, DataLayerError, DataSourceError):
            pyogrio.raw.write(
                str(path),
                np.array([shapely.Polygon(rings[0], rings[1:]).wkb for _, rings in batch], object),
                [np.array(ids, np.int32), np.array([names[each] for each in ids], object)],
                ["class_id", "class"],
                layer="regions",
                driver="GPKG",
                geometry_type="Polygon",
                crs=grid.crs and grid.crs.to_wkt(),
                append=number > 0,
            )
        if len(batch) < BATCH:
            return
