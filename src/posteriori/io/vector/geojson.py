"""A finished map, or drawn labels, as GeoJSON for QuPath."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.raster import Downsample, FileLayer, Grid
from posteriori.io.vector.regions import check_ids, polygons
from posteriori.model import Classes


def check(grid: Grid, classes: Classes) -> None:
    check_ids(classes)
    if grid.crs:
        raise InputError("GeoJSON is written in pixels, for QuPath. For a georeferenced scene, use .gpkg.")


def write(finished: FinishedMap, path: Path) -> None:
    _write(path, _regions(finished))


def write_labels(
    path: Path, shapes: np.ndarray, classes: list[tuple[str, str]], grid: Grid, downsample: Downsample
) -> None:
    """Some polygons, given in columns and rows, each with the name and colour of its class."""
    move = _to_qupath(grid, downsample)
    moved = shapely.transform(shapes, lambda xy: np.transpose(move * tuple(xy.T)))
    _write(
        path, (_annotation(each.__geo_interface__, *own) for each, own in zip(moved, classes, strict=True))
    )


def _write(path: Path, features: Iterator[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(features):
            file.write((",\n" if number else "\n") + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def _to_qupath(grid: Grid, downsample: Downsample) -> Affine:
    """QuPath counts in pixels of the full resolution, from the top left corner, and ignores EXIF's orientation."""
    return Affine.scale(*grid.as_stored(downsample)) * ~grid.from_stored


def _annotation(geometry: dict[str, Any], name: str, color: str, **properties: Any) -> dict[str, Any]:
    kind = {"name": name, "color": list(bytes.fromhex(color[1:]))}
    own = {"objectType": "annotation", "classification": kind, **properties}
    return {"type": "Feature", "geometry": geometry, "properties": own}


def _regions(finished: FinishedMap) -> Iterator[dict[str, Any]]:
    """QuPath's measurements are all numbers."""
    legend = FileLayer(finished.path).legend.with_special()
    move = _to_qupath(finished.grid, finished.downsample) * ~finished.grid.transform
    to_pixels = np.reshape(move, (3, 3))[:2].T
    for batch in polygons(finished):
        rows = zip(*(column.tolist() for column in batch.measurements.values()), strict=True)
        for value, rings, row in zip(batch.values, batch.rings, rows, strict=True):
            corners = [(ring @ to_pixels[:2] + to_pixels[2]).round(3).tolist() for ring in rings]
            named = zip(batch.measurements, row, strict=True)
            known = {name: number for name, number in named if math.isfinite(number)}
            geometry = {"type": "Polygon", "coordinates": corners}
            yield _annotation(geometry, legend.names[value], legend.colors[value], measurements=known)
