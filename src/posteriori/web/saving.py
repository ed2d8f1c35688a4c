"""The labels as files, the jobs that train and map from them, and the commands that do the same."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.atomic import Drafts, PathName
from posteriori.commands.rules import RuleOptions
from posteriori.commands.train import TrainJob
from posteriori.data.options import LabelOptions, as_list
from posteriori.errors import public
from posteriori.io.formats import output_stem
from posteriori.io.vector import geojson, geopackage
from posteriori.training.training import TrainOptions
from posteriori.web.controls import Stated
from posteriori.web.drawing import Drawing
from posteriori.web.images import Images

READING = "bands", "mask", "nodata", "resolution", "keep_clouds", "missing"
MODEL, REPORT, COSTS, COMMANDS = "model.json", "report.html", "costs.csv", "commands.txt"


def new_folder(parent: Path) -> Path:
    """Nothing that was saved is ever replaced."""
    for number in count(1):
        try:
            (parent / f"saved-{number}").mkdir()
        except FileExistsError:
            continue
        break
    return parent / f"saved-{number}"


def write_labels(drawing: Drawing, images: Images, folder: Path) -> Path:
    """A file or, for a folder of images, a folder with one for each. `train` wants the empty ones too."""
    if not images.data.is_folder:
        return _write_image(drawing, images, 0, folder / "labels")
    (folder / "labels").mkdir()
    for image, path in enumerate(images.paths):
        _write_image(drawing, images, image, folder / "labels" / output_stem(Path(path)))
    return folder / "labels"


def _write_image(drawing: Drawing, images: Images, image: int, stem: Path) -> Path:
    shapes, (grid, downsample) = drawing.on(images.names[image]), images.frame(image)
    polygons = shapely.transform(
        np.array([each.polygon for each in shapes], object), lambda xy: xy / downsample
    )
    classes = [drawing.find(shape.key) for shape in shapes]
    path = stem.with_name(stem.name + (".gpkg" if grid.rectified else ".geojson"))
    with Drafts([path], overwrite=False) as drafts:
        if grid.rectified:
            geopackage.write_labels(drafts[path], polygons, [each.name for each in classes], grid)
        else:
            named = [(each.name, each.colour) for each in classes]
            geojson.write_labels(drafts[path], polygons, named, grid, downsample)
    return path


def training(images: Images, drawing: Drawing, labels: Path, stated: Stated, folder: Path | None) -> TrainJob:
    """With a folder, it leaves the model and the report there."""
    return TrainJob(
        images.data.inputs,
        images.data.options,
        LabelOptions(labels),
        TrainOptions(priors=stated.priors),
        RuleOptions(reject=stated.reject, costs=stated.costs),
        _colours(drawing),
        folder and folder / MODEL,
        folder and folder / REPORT,
    )


def mapping(images: Images, folder: Path) -> tuple[Path, dict[str, Any]]:
    return folder / MODEL, {
        "inputs": images.data.inputs,
        "output": folder / map_name(images),
        **_reading(images),
    }


def map_name(images: Images) -> str:
    return "maps" if images.data.is_folder else "map.tif"


def commands(
    images: Images, drawing: Drawing, labels: Path | None, stated: Stated, folder: Path
) -> list[str]:
    """To be run where the studio was started. They write into that folder. Without labels, they only classify."""
    inputs, reading = list(map(_as_argument, images.data.inputs)), list(_flags(_reading(images)))
    model = folder / MODEL if labels is None else MODEL
    lines = [["classify", _as_argument(model), *inputs, *reading, "-o", map_name(images)]]
    if labels is not None:
        costs = stated.costs and _write_costs(stated.costs, folder / COSTS)
        rule = _flags(stated._asdict() | {"costs": costs, "colours": _colours(drawing), "report": REPORT})
        lines.insert(0, ["train", *inputs, *_flags({"labels": labels}), *reading, *rule, "-o", MODEL])
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    shown = [join(["posteriori", *words]) for words in lines]
    (folder / COMMANDS).write_text("\n".join(shown) + "\n", encoding="utf-8")
    return shown


def _colours(drawing: Drawing) -> dict[str, str]:
    painted = {shape.key for shape in drawing.shapes.values()}
    return {each.name: each.colour for each in drawing.classes if each.key in painted}


def _reading(images: Images) -> dict[str, Any]:
    return {name: getattr(images.data.options, name) for name in READING}


def _as_argument(path: PathName) -> str:
    return public(f".{os.sep}{path}" if str(path).startswith("-") else path)


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, dict):
            value = ",".join(f"{key}={each}" for key, each in value.items())
        elif name == "bands" and value is not None:
            value = ",".join(map(str, as_list(value)))
        if value is True:
            yield flag
        elif value is not False:
            yield from (word for each in as_list(value) for word in (flag, public(each)))


def _write_costs(costs: dict[str, dict[str, float]], path: Path) -> Path:
    from posteriori.io.table.writer import table_writer  # which loads Polars

    corner = next(name for name in ("true", "true class", "truth") if name not in costs)
    with table_writer(path) as write:
        write(
            {corner: list(costs), **{name: [float(row[name]) for row in costs.values()] for name in costs}},
            None,
        )
    return path
