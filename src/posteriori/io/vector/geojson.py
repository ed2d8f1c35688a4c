"""A finished map as GeoJSON for QuPath."""

import json
from pathlib import Path

import numpy as np
from affine import Affine

from posteriori.errors import InputError
from posteriori.io.raster import FileLayer, Grid
from posteriori.io.vector.regions import check_ids, regions
from posteriori.model import Classes


def check(grid: Grid, classes: Classes) -> None:
    check_ids(classes)
    if grid.crs:
        raise InputError("GeoJSON is written in pixels, for QuPath. For a georeferenced scene, use .gpkg.")


def write(map_path: Path, path: Path, grid: Grid, downsample: float) -> None:
    """QuPath counts in pixels of the full resolution, from the top left corner."""
    legend = FileLayer(map_path).legend.with_special()
    to_pixels = np.reshape(Affine.scale(downsample) * ~grid.transform, (3, 3))[:2].T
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
            file.write((",\n" if number else "\n") + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")
