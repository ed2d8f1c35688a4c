"""Maximum likelihood in GRASS, Orfeo Toolbox and SAGA, where they are installed. Training is not timed."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from rasterio import features

from benchmarks.files import THREADS, cached_scene, measure

BANDS = ",".join(f"scene.{band}" for band in range(1, 11))


def run(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def grass(scene, labels, folder):
    mapset = ["grass", folder / "project" / "PERMANENT", "--exec", "sh", "-c"]
    run("grass", "-c", scene, "-e", folder / "project")
    load = f"r.in.gdal --o --q input={scene} output=scene"
    signatures = "group=g subgroup=g signaturefile=s"
    prepare = f"r.in.gdal input={labels} output=labels && i.group group=g subgroup=g input={BANDS}"
    run(*mapset, f"{load} && {prepare} && i.gensig trainingmap=labels {signatures}")
    save = f"r.out.gdal --q input=map output={folder / 'map.tif'} createopt=COMPRESS=DEFLATE"
    return [*mapset, f"({load} && i.maxlik --q {signatures} output=map && {save}) >/dev/null 2>&1"]


def polygons(labels, folder):
    with rasterio.open(labels) as source:
        ids = source.read(1)
        shapes, classes = zip(*features.shapes(ids, ids > 0, transform=source.transform), strict=True)
        wkb, path = shapely.to_wkb([shapely.geometry.shape(shape) for shape in shapes]), folder / "labels.shp"
        pyogrio.raw.write(
            path, wkb, [np.int32(classes)], ["class"], geometry_type="Polygon", crs=source.crs.to_wkt()
        )
    return path


def orfeo(scene, labels, folder):
    data = ["-io.il", scene, "-io.vd", polygons(labels, folder), "-sample.vfn", "class"]
    run("otbcli_TrainImagesClassifier", *data, "-classifier", "bayes", "-io.out", folder / "model")
    threads = ["env", f"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS={THREADS}", "OTB_LOGGER_LEVEL=CRITICAL"]
    return [
        *threads,
        "otbcli_ImageClassifier",
        "-in",
        scene,
        "-model",
        folder / "model",
        "-out",
        folder / "map.tif",
    ]


def saga(scene, labels, folder):
    tool = [
        "saga_cmd",
        "-f=s",
        f"-c={THREADS}",
        "imagery_classification",
        "0",
        "-GRIDS",
        scene,
        "-METHOD",
        "3",
    ]
    data = [
        "-TRAINING",
        polygons(labels, folder),
        "-TRAINING_CLASS",
        "class",
        "-FILE_SAVE",
        folder / "model.xml",
    ]
    run(*tool, *data, "-CLASSES", folder / "first.tif")
    return [*tool, "-FILE_LOAD", folder / "model.xml", "-CLASSES", folder / "map.tif"]


@dataclass(frozen=True)
class Gis:
    TITLE = "The uncompressed scene in other programs, from file to file. GRASS has one thread."
    COLUMNS = ("Program",)

    name: str
    program: str
    prepare: object

    def run(self, quick):
        if not shutil.which(self.program):
            return ("not installed",)
        with tempfile.TemporaryDirectory() as folder:
            first, *rest = self.prepare(*cached_scene(600 if quick else 5490, "none"), Path(folder))
            return (str(measure(shutil.which(first), *rest, runs=1)),)
