"""Maps as files. Every form is made from a finished GeoTIFF, so that windows leave no seams."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from posteriori.atomic import Drafts
from posteriori.data.class_rasters import ClassRaster
from posteriori.data.scenes import Scene
from posteriori.data.thumbnails import map_thumbnail, scene_thumbnail
from posteriori.engine.loop import Classified
from posteriori.engine.sinks import WriteOptions
from posteriori.engine.sinks.regions import RegionSink
from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.formats import suffix
from posteriori.io.raster import FileLayer
from posteriori.io.raster.cog import write_cog
from posteriori.io.raster.geotiff import MapWriter, RasterWriter
from posteriori.io.raster.legend import Legend, write_sidecar
from posteriori.model import Classes, Model
from posteriori.model.layers import band_names
from posteriori.threads import Workers

TIFF = (".tif", ".tiff")
# The module in `io` of each other form. It has `check(grid, classes)` and `write(finished, path)`.
POLYGONS = {".geojson": "vector.geojson", ".gpkg": "vector.geopackage"}
FORMS = {".png": "image.png", **POLYGONS}
SUFFIXES = {"map": (*TIFF, *FORMS), "overlay": (".png", ".jpg", ".jpeg")}


class MapSink:
    """`layers` are those that it needs beside the map."""

    def __init__(self, writers: dict[str, RasterWriter]) -> None:
        self._writers = writers
        self.layers = tuple(name for name in writers if name != "map")

    def write(self, block: Classified) -> None:
        for name, values in block.layers.items():
            self._writers[name].write(values, block.piece)


@contextmanager
def map_sink(
    model: Model,
    scene: Scene,
    options: WriteOptions,
    drafts: Drafts,
    workers: Workers,
    regions: RegionSink | None,
) -> Iterator[MapSink]:
    """Write the map and the layers as GeoTIFFs, and then turn them into what the paths ask for.

    Polygons carry the measurements of `regions`, through which the map must pass too.
    """
    for name, path in options.paths.items():
        if suffix(path) not in (allowed := SUFFIXES.get(name, TIFF)):
            raise InputError(
                f"The {name} cannot be written as '{path}'. Give a name that ends in {' or '.join(allowed)}."
            )
    ending, layers = suffix(options.paths["map"]), options.layers
    form = import_module(f"posteriori.io.{FORMS[ending]}") if ending in FORMS else None
    if form and options.cog:
        raise InputError("--cog writes GeoTIFFs. Give the map a name that ends in .tif.")
    if form:
        form.check(scene.grid, model.classes)
    paths = {name: drafts[path] for name, path in options.paths.items()}
    with TemporaryDirectory(dir=paths["map"].parent) as scratch:
        tiffs = {name: Path(scratch, f"{name}.tif") if options.cog else paths[name] for name in layers}
        tiffs["map"] = Path(scratch, "map.tif") if options.cog or form else paths["map"]
        with ExitStack() as files:
            writer: RasterWriter = MapWriter(
                tiffs["map"], scene.grid, model.classes, scene.spacing, scene.downsample
            )
            writers = {"map": files.enter_context(writer)}
            for name in layers:
                writer = RasterWriter(tiffs[name], scene.grid, np.float32, np.nan, band_names(model, name))
                writers[name] = files.enter_context(writer)
            yield MapSink(writers)
        write_sidecar(tiffs["map"], Legend.of(model.classes))
        if form:
            measured = regions.regions if regions else None
            form.write(FinishedMap(tiffs["map"], scene.grid, scene.downsample, measured), paths["map"])
        if "overlay" in paths:
            _overlay(scene, model.classes, tiffs["map"], paths["overlay"], Workers(workers.count))
        for name in tiffs if options.cog else ():
            write_cog(tiffs[name], paths[name])


def _overlay(scene: Scene, classes: Classes, map_path: Path, path: Path, workers: Workers) -> None:
    from posteriori.io.image.overlays import overlay_side, write_overlay  # which loads Matplotlib

    side, layer = overlay_side(scene.grid), FileLayer(map_path)
    image, labels = scene_thumbnail(scene, side, workers), map_thumbnail(ClassRaster(layer, ""), side)
    clear = classes.ids[classes.background] if scene.is_picture else None
    write_overlay(path, image, labels, layer.legend, clear)
