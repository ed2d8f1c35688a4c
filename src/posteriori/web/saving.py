"""The labels as files, the jobs that train and map from them, and the commands that do the same."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.atomic import Drafts, PathName
from posteriori.commands.rules import RuleOptions
from posteriori.commands.train import TrainJob
from posteriori.data.options import LabelOptions, as_list
from posteriori.errors import command_line, public
from posteriori.io.formats import output_stem
from posteriori.io.vector import geojson, geopackage
from posteriori.training.training import TrainOptions
from posteriori.web.controls import Stated
from posteriori.web.drawing import Class, Drawing
from posteriori.web.images import Images

READING = "bands", "mask", "nodata", "resolution", "keep_clouds", "missing"
MODEL, REPORT, COSTS, COMMANDS = "model.json", "report.html", "costs.csv", "commands.txt"
CODE = "code"  # a field whose name does not pass for that of the classes


def new_folder(parent: Path) -> Path:
    """Nothing that was saved is ever replaced."""
    for number in count(1):
        try:
            (parent / f"saved-{number}").mkdir()
        except FileExistsError:
            continue
        break
    return parent / f"saved-{number}"


@dataclass(frozen=True)
class Export:
    """A drawing, written to a folder."""

    images: Images
    drawing: Drawing
    folder: Path

    @cached_property
    def labels(self) -> Path:
        """A file or, for a folder of images, a folder with one for each. `train` wants the empty ones too."""
        if not self.images.data.is_folder:
            return self._write_image(0, self.folder / "labels")
        (self.folder / "labels").mkdir()
        for image, path in enumerate(self.images.paths):
            self._write_image(image, self.folder / "labels" / output_stem(Path(path)))
        return self.folder / "labels"

    def _write_image(self, image: int, stem: Path) -> Path:
        """An image without labels is not opened, since it may be unreadable."""
        shapes = self.drawing.on(self.images.names[image])
        grid, downsample = self.images.frame(image if shapes else 0)
        polygons = shapely.transform(
            np.array([each.polygon for each in shapes], object), lambda xy: xy / downsample
        )
        classes = [self.drawing.find(shape.key) for shape in shapes]
        path = stem.with_name(stem.name + (".gpkg" if grid.rectified else ".geojson"))
        with Drafts([path], overwrite=False) as drafts:
            if grid.rectified:
                fields = {"class": np.array([each.name for each in classes], object)}
                fields |= (
                    {CODE: np.array([self._codes[each] for each in classes], np.int64)} if self._codes else {}
                )
                geopackage.write_labels(drafts[path], polygons, fields, grid)
            else:
                named = [(each.name, each.colour) for each in classes]
                geojson.write_labels(drafts[path], polygons, named, grid, downsample)
        return path

    @cached_property
    def _painted(self) -> list[Class]:
        names = set(self.images.names)
        keys = {shape.key for shape in self.drawing.shapes.values() if shape.image in names}
        return [each for each in self.drawing.classes if each.key in keys]

    @cached_property
    def _codes(self) -> dict[Class, int]:
        """The values of the map, if some classes came with theirs, and a GeoPackage and --classes can carry them."""
        given = [each.code for each in self._painted if each.code is not None]
        plain = not any(set(each.name) & set(",=") for each in self._painted)
        if not (given and plain and len(set(given)) == len(given) and self.images.frame(0)[0].rectified):
            return {}
        free = count(max(given) + 1)
        return {each: next(free) if each.code is None else each.code for each in self._painted}

    def training(self, stated: Stated, *, keep: bool) -> TrainJob:
        """To `keep` it, the model and the report are written."""
        names = {code: each.name for each, code in self._codes.items()}
        return TrainJob(
            self.images.data.inputs,
            self.images.data.options,
            LabelOptions(self.labels, class_field=CODE if names else None, classes=names or None),
            TrainOptions(priors=stated.priors),
            RuleOptions(reject=stated.reject, costs=stated.costs),
            {each.name: each.colour for each in self._painted},
            self.folder / MODEL if keep else None,
            self.folder / REPORT if keep else None,
        )

    @property
    def map(self) -> Path:
        return self.folder / ("maps" if self.images.data.is_folder else "map.tif")

    @property
    def mapping(self) -> tuple[Path, dict[str, Any]]:
        data = self.images.data
        options = {name: getattr(data.options, name) for name in (*READING, "check_units")}
        return self.folder / MODEL, {"inputs": data.inputs, "output": self.map, **options}

    def commands(self, job: TrainJob | None) -> list[str]:
        """To be run where the studio was started. They write into that folder."""
        data = self.images.data
        inputs = list(map(_as_argument, data.inputs))
        reading = list(_flags(**{name: getattr(data.options, name) for name in READING}))
        model = MODEL if job else _as_argument(self.folder / MODEL)
        unchecked = _flags(no_check_units=not data.options.check_units)
        lines = [["classify", model, *inputs, *reading, *unchecked, "-o", self.map.name]]
        if job is not None:
            labels = _flags(
                labels=self.labels, class_field=job.labelling.class_field, classes=job.labelling.classes
            )
            costs = job.stated.costs and _write_costs(job.stated.costs, self.folder / COSTS)
            rule = _flags(
                priors=job.options.priors, reject=job.stated.reject, costs=costs, colours=job.colours
            )
            lines.insert(0, ["train", *inputs, *labels, *reading, *rule, "--report", REPORT, "-o", MODEL])
        return [command_line("posteriori", *words) for words in lines]


def _as_argument(path: PathName) -> str:
    return public(f".{os.sep}{path}" if str(path).startswith("-") else path)


def _flags(**options: Any) -> Iterator[str]:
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


def _write_costs(costs: Any, path: Path) -> Path:
    from posteriori.io.table.writer import table_writer  # which loads Polars

    corner = next(name for name in ("true", "true class", "truth") if name not in costs)
    with table_writer(path) as write:
        write(
            {corner: list(costs), **{name: [float(row[name]) for row in costs.values()] for name in costs}},
            None,
        )
    return path
