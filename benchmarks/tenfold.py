"""Every command with its defaults, on an input of the usual size and on one ten times as large."""

import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import rasterio
from sklearn.datasets import make_classification

import posteriori as po
from benchmarks.files import POSTERIORI, cached_scene, measure
from benchmarks.forests import timed
from benchmarks.images import write_tissue

SIZES = {"scene": (1736, 5490), "images": (6, 60), "table": (20_000, 200_000)}
LABELS, TARGET = {"labels": "{labels}"}, {"target": "kind"}
# The arguments, then the options. Later steps use the model and the result of the first two.
STEPS = {
    "scene": {
        "train": ("train {input}", LABELS | {"output": "{here}/model.json"}),
        "classify": ("classify {here}/model.json {input}", {"output": "{here}/map.tif"}),
        "report": ("train {input}", LABELS | {"report": "{here}/report.html", "output": "{here}/other.json"}),
        "layers": (
            "classify {here}/model.json {input}",
            {"output": "{here}/a.tif", "probabilities": "{here}/p.tif"},
        ),
        "regions": ("classify {here}/model.json {input}", {"output": "{here}/map.gpkg", "min_size": 100}),
        "calibrate": (
            "calibrate {here}/model.json {input}",
            {"labels": "{here}/other.tif", "novelty": 0.01, "output": "{here}/c.json"},
        ),
        "assess": ("assess {here}/map.tif", LABELS | {"report": "{here}/report.html"}),
        "survey": ("survey {here}/map.tif", {"n": 500, "output": "{here}/points.gpkg"}),
        "cluster": ("cluster {input}", {"output": "{here}/clusters.json"}),
        "inspect": ("inspect {here}/model.json {input}", {"pixel": "300,300"}),
    },
    "images": {
        "train": ("train {input}", LABELS | {"output": "{here}/model.json"}),
        "classify": ("classify {here}/model.json {input}", {"output": "{here}/maps"}),
        "overlays": (
            "classify {here}/model.json {input}",
            {"output": "{here}/more", "overlay": "{here}/overlays", "objects": "{here}/objects.csv"},
        ),
        "assess": ("assess {here}/maps", LABELS),
    },
    "table": {
        "train": ("train {input}", TARGET | {"output": "{here}/model.json"}),
        "classify": ("classify {here}/model.json {input}", {"output": "{here}/out.csv"}),
        "priors": ("classify {here}/model.json {input}", {"output": "{here}/more.csv", "priors": "estimate"}),
        "calibrate": (
            "calibrate {here}/model.json {here}/new.csv",
            {"positive": "0", "miss": 0.05, "output": "{here}/c.json"},
        ),
        "assess": ("assess {here}/out.csv", TARGET),
        "cluster": ("cluster {input}", {"ignore": "kind", "output": "{here}/clusters.json"}),
        "inspect": ("inspect {here}/model.json {input}", {"row": 5000}),
    },
}


@cache
def prepared(kind, size):
    """The places of an input, of its labels, and of a folder with its model and its result."""
    folder = TemporaryDirectory()
    here = Path(folder.name)
    if kind == "scene":
        source, labels = cached_scene(size, "none")
        with rasterio.open(labels) as own, rasterio.open(here / "other.tif", "w", **own.profile) as other:
            other.write(np.roll(own.read(), 14, axis=1))  # other pixels of the same fields
    elif kind == "images":
        write_tissue(here, size, 512)
        source, labels = here / "images", here / "masks"
    else:
        X, y = make_classification(2 * size, 12, n_informative=8, n_classes=4, random_state=0)
        site = np.random.default_rng(0).choice(["north", "east", "south", "west"], len(y))
        table, source, labels = (
            pl.DataFrame(X.round(3)).with_columns(site=site, kind=y),
            here / "rows.csv",
            None,
        )
        table.head(size).write_csv(source)
        table.tail(size).write_csv(here / "new.csv")
    places = {"here": here, "input": source, "labels": labels, "folder": folder}
    for step in list(STEPS[kind].values())[:2]:
        call(*filled(step, places))
    return places


def filled(step, places):
    name, *arguments = (word.format(**places) for word in step[0].split())
    options = {
        key: value.format(**places) if isinstance(value, str) else value for key, value in step[1].items()
    }
    return name, arguments, options


def call(name, arguments, options):
    with warnings.catch_warnings(action="ignore"):
        getattr(po, name)(*arguments, **options, **({} if name == "inspect" else {"overwrite": True}))


def command(name, arguments, options):
    flags = [
        ("-n" if key == "n" else f"--{key.replace('_', '-')}", str(value)) for key, value in options.items()
    ]
    return [POSTERIORI, name, *arguments, *sum(flags, ()), *([] if name == "inspect" else ["--overwrite"])]


@dataclass(frozen=True)
class Tenfold:
    TITLE = (
        "Each command with its defaults, on scenes of 3 and 30 megapixels, on 6 and 60 images of 512², and on tables "
        "of 20,000 and 200,000 rows. The function runs in a Python that has its libraries loaded."
    )
    COLUMNS = ("Function", "Command", "Command, ten times the input")

    name: str
    kind: str
    step: tuple

    def run(self, quick):
        usual, large = (
            filled(self.step, prepared(self.kind, size))
            for size in (SIZES[self.kind][0], SIZES[self.kind][not quick])
        )
        call(*usual)  # which may compile
        return f"{timed(call, *usual):.2f} s", *(
            str(measure(*command(*each), runs=1)) for each in (usual, large)
        )
