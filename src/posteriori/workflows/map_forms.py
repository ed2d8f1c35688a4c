"""The forms that a map can take. Each is made from a finished GeoTIFF, so windows leave no seams."""

from pathlib import Path

import numpy as np

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import suffix
from posteriori.io.maps import write_png
from posteriori.io.regions import write_geojson, write_geopackage
from posteriori.io.scenes import Scene
from posteriori.model import Classes

TIFF = (".tif", ".tiff")
SUFFIXES = {"map": (*TIFF, ".png", ".geojson", ".gpkg"), "overlay": (".png", ".jpg", ".jpeg")}


def check_forms(paths: dict[str, PathName], classes: Classes, scene: Scene, cog: bool) -> None:
    for name, path in paths.items():
        if suffix(path) not in (allowed := SUFFIXES.get(name, TIFF)):
            raise InputError(
                f"The {name} cannot be written as '{path}'. Give a name that ends in {' or '.join(allowed)}."
            )
    form = suffix(paths["map"])
    check_ids(form, classes)
    if cog and form not in TIFF:
        raise InputError("--cog writes GeoTIFFs. Give the map a name that ends in .tif.")
    if form == ".geojson" and scene.grid.crs:
        raise InputError("GeoJSON is written in pixels, for QuPath. For a georeferenced scene, use .gpkg.")
    if form == ".gpkg" and not scene.grid.placed:
        raise InputError("A GeoPackage needs a georeferenced scene. For an image, use .geojson.")


def check_ids(form: str, classes: Classes) -> None:
    dtype = classes.codes.classes.dtype
    if form == ".png" and dtype != np.uint8:
        raise InputError("A PNG holds at most 253 classes, with ids from 0 to 255. Write a .tif instead.")
    if form not in TIFF and dtype == np.int64:
        raise InputError("Regions cannot hold class ids of more than 32 bits. Write a .tif instead.")


def convert(tiff: Path, path: Path, scene: Scene) -> None:
    match suffix(path):
        case ".png":
            write_png(tiff, path, scene.grid)
        case ".geojson":
            write_geojson(tiff, path, scene.downsample)
        case ".gpkg":
            write_geopackage(tiff, path, scene.grid)
