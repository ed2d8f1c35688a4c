"""Labelled data from files of any kind, for training or to try a model on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from posteriori.atomic import PathName
from posteriori.errors import InputError, parse_pairs
from posteriori.io.cubes import is_array
from posteriori.io.formats import is_table
from posteriori.io.scenes import Scene, as_list
from posteriori.model import Model
from posteriori.training.labelled import Labelled

SCENE_OPTIONS = "labels", "class_field", "layer", "unlabelled", "bands", "mask", "nodata", "resolution"
TABLE_OPTIONS = "target", "ignore"


@dataclass
class Source:
    """Where labelled data are, as `train`, `calibrate` and `assess` are told.

    Attributes:
        inputs: A raster, one for each band, an image, a folder of images, or a table.
        labels: Polygons, points, a label raster, or a folder of masks.
        target, ignore: For a table, the column of classes, and columns that are not features.
        class_field, layer: Where the classes are in a vector file.
        group: The field or column of the independent unit.
        classes: Names for class ids, as a mapping or as "1=water,2=forest".
        unlabelled: The value of a label raster that marks no class, or "none".
        bands, mask, nodata, resolution: As in `classify`.
        first: Once pixels are open, their scene or first image.
        images: Once a folder is open, its images.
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
    resolution: float | None = None
    first: Scene | None = field(default=None, init=False)
    images: list[Path] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.array = self.inputs if is_array(self.inputs) else None
        if self.array is not None:
            for_files = {*SCENE_OPTIONS, *TABLE_OPTIONS, "group"} - {
                "labels",
                "bands",
                "nodata",
                "unlabelled",
            }
            if not is_array(self.labels) or any(getattr(self, name) is not None for name in for_files):
                raise InputError("An array needs an array of labels, and takes no options for files.")
            self.inputs = []
            return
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
    def is_folder(self) -> bool:
        return len(self.inputs) == 1 and Path(self.inputs[0]).is_dir()

    @property
    def paths(self) -> list[Any]:
        return [*self.inputs, self.labels, self.mask, self.group]

    @property
    def names(self) -> Mapping[Any, str] | None:
        if isinstance(self.classes, str):
            return parse_pairs(self.classes, "Give pairs such as '1=water,2=forest'.")
        return self.classes

    def open(self, model: Model | None = None, *, blocks: bool = False) -> Labelled:
        """The data with features and classes of their own, or else with a model's. See `open_labels` for `blocks`."""
        if self.array is not None:
            from posteriori.workflows.array_data import labelled_array

            if model is not None:
                raise InputError(
                    "Only training takes arrays. Save these as files, or use DecisionClassifier."
                )
            options: dict[str, Any] = {
                name: getattr(self, name) for name in ("bands", "nodata", "unlabelled", "names")
            }
            data = labelled_array(self.array, self.labels, **options)
        elif self.is_table:
            from posteriori.workflows.table_data import labelled_rows

            target = self.target or (model.summary.get("target") if model else None)
            features = model.features if model else None
            data = labelled_rows(self.inputs[0], target, self.ignore or (), self.group, self.names, features)
        else:
            data = self._open_pixels(model, blocks)
        if model is None:
            return data
        if self.is_table and model.context.spatial:
            raise InputError(
                "The model uses spatial context, which a table does not have. Give images or a scene."
            )
        return data.relabelled(model.classes).under(model.context)

    def _open_pixels(self, model: Model | None, blocks: bool) -> Labelled:
        from posteriori.io.image_sets import ImageSet
        from posteriori.io.labels import open_labels
        from posteriori.workflows.scene_data import labelled_pixels
        from posteriori.workflows.units import check_units

        reading: dict[str, Any] = {
            name: getattr(self, name) for name in ("bands", "mask", "nodata", "resolution")
        }
        labelling = {name: getattr(self, name) for name in ("class_field", "group", "names", "unlabelled")}
        if model is not None:
            reading["expected"] = model.expected_bands
            reading["resolution"] = self.resolution or model.context.resolution
        scenes: Any
        if self.is_folder:
            scenes = ImageSet(self.inputs[0], self.labels, **labelling, **reading)
            self.images = scenes.images
        else:
            scene = Scene(self.inputs, **reading)
            scene.refuse_as_band(self.labels)
            labels = open_labels(
                self.labels,
                scene.grid,
                layer=self.layer,
                downsample=scene.downsample,
                blocks=blocks,
                **labelling,
            )
            scenes = [(scene, labels)]
        self.first, _ = next(iter(scenes))
        if model is not None and not model.context.normalize:
            check_units(model.bands, self.first)
        return labelled_pixels(scenes)
