"""A finished map as GeoJSON for QuPath."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine

from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.raster import FileLayer, Grid
from posteriori.io.vector.regions import check_ids, polygons
from posteriori.model import Classes


def check(grid: Grid, classes: Classes) -> None:
    check_ids(classes)
    if grid.crs:
        raise InputError("GeoJSON is written in pixels, for QuPath. For a georeferenced scene, use .gpkg.")


def write(finished: FinishedMap, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(_features(finished)):
            file.write((",\n" if number else "\n") + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def _features(finished: FinishedMap) -> Iterator[dict[str, Any]]:
    """QuPath counts in pixels of the full resolution, from the top left corner. Its measurements are all numbers."""
    legend = FileLayer(finished.path).legend.with_special()
    to_stored = ~finished.grid.from_stored * ~finished.grid.transform  # QuPath ignores EXIF's orientation
    to_pixels = np.reshape(Affine.scale(*finished.grid.as_stored(finished.downsample)) * to_stored, (3, 3))[
        :2
    ].T
    for batch in polygons(finished):
        rows = zip(*(column.tolist() for column in batch.measurements.values()), strict=True)
        for value, rings, row in zip(batch.values, batch.rings, rows, strict=True):
            corners = [(ring @ to_pixels[:2] + to_pixels[2]).round(3).tolist() for ring in rings]
            kind = {"name": legend.names[value], "color": list(bytes.fromhex(legend.colors[value][1:]))}
            named = zip(batch.measurements, row, strict=True)
            known = {name: number for name, number in named if math.isfinite(number)}
            yield {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": corners},
                "properties": {"objectType": "annotation", "classification": kind, "measurements": known},
            }
