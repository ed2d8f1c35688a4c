"""Labelled data from files of any kind, for training or to try a model on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriori.atomic import PathName
from posteriori.errors import InputError, parse_pairs
from posteriori.io.formats import is_table
from posteriori.io.scenes import Scene, as_list
from posteriori.model import Model
from posteriori.training.labelled import Labelled

SCENE_OPTIONS = "labels", "class_field", "layer", "unlabelled", "bands", "mask", "nodata"
TABLE_OPTIONS = "target", "ignore"


@dataclass
class Source:
    """Where labelled data are, as `train`, `calibrate` and `assess` are told.

    Attributes:
        inputs: A raster, one for each band, or a table.
        labels: Polygons, points or a label raster.
        target, ignore: For a table, the column of classes, and columns that are not features.
        class_field, layer: Where the classes are in a vector file.
        group: The field or column of the independent unit.
        classes: Names for class ids, as a mapping or as "1=water,2=forest".
        unlabelled: The value of a label raster that marks no class, or "none".
        bands, mask, nodata: As in `classify`.
    """

    inputs: Any
    labels: PathName | None = None
    target: str | None = None
    ignore: str | Sequence[str] | None = None
    class_field: str | None = None
    layer: str | None = None
    group: str | None = None
    classes: str | Mapping[Any, str] | None = None
    unlabelled: float | str | None = None
    bands: str | Sequence[Any] | None = None
    mask: PathName | int | None = None
    nodata: float | None = None

    def __post_init__(self) -> None:
        self.inputs, self.ignore = as_list(self.inputs), as_list(self.ignore or ()) or None
        kind, others = ("a table", SCENE_OPTIONS) if self.is_table else ("a scene", TABLE_OPTIONS)
        for name in others:
            if getattr(self, name) is not None:
                raise InputError(
                    f"--{name.replace('_', '-')} does not apply to {kind}. Leave it out. "
                    "A scene takes its classes from --labels, and a table from --target."
                )
        if self.is_table and len(self.inputs) > 1:
            raise InputError("A table must be the only input. Join the tables into one file first.")
        if not self.is_table and self.labels is None:
            raise InputError("This needs labels. Give --labels, with polygons, points or a label raster.")

    @property
    def is_table(self) -> bool:
        return any(map(is_table, self.inputs))

    @property
    def paths(self) -> list[Any]:
        return [*self.inputs, self.labels, self.mask, self.group]

    @property
    def names(self) -> Mapping[Any, str] | None:
        if isinstance(self.classes, str):
            return parse_pairs(self.classes, "Give pairs such as '1=water,2=forest'.")
        return self.classes

    def open(self, model: Model | None = None) -> Labelled:
        """The data with features and classes of their own, or else with a model's."""
        if self.is_table:
            from posteriori.workflows.table_data import labelled_rows

            target = self.target or (model.summary.get("target") if model else None)
            features = model.features if model else None
            data = labelled_rows(self.inputs[0], target, self.ignore or (), self.group, self.names, features)
        else:
            data = self._open_scene(model)
        return data if model is None else _in_terms_of(model, data)

    def _open_scene(self, model: Model | None) -> Labelled:
        from posteriori.io.labels import open_labels
        from posteriori.workflows.scene_data import labelled_pixels
        from posteriori.workflows.units import check_units

        expected = (model.features.names, model.summary.get("source_bands")) if model else None
        scene = Scene(self.inputs, bands=self.bands, mask=self.mask, nodata=self.nodata, expected=expected)
        scene.refuse_as_band(self.labels)
        if model is not None:
            check_units(model.features, scene)
        options = {
            name: getattr(self, name) for name in ("class_field", "group", "layer", "names", "unlabelled")
        }
        return labelled_pixels(scene, open_labels(self.labels, scene.grid, **options))


def _in_terms_of(model: Model, data: Labelled) -> Labelled:
    places = np.array(model.classes.match(data.classes))

    def blocks() -> Any:
        return (replace(rows, y=places[rows.y], n_classes=len(model.classes)) for rows in data.blocks())

    return replace(data, features=model.features, classes=model.classes, blocks=blocks)
