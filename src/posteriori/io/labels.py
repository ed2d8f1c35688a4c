"""Labels on a scene's grid, from shapes or from a raster: the class and the unit of each pixel."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.errors import InputError, counted, listing, near_path
from posteriori.io.class_names import classes_from
from posteriori.io.formats import IMAGES, is_url, suffix
from posteriori.io.qupath import CLASS_FIELD
from posteriori.io.rasters import Grid
from posteriori.io.vectors import Shapes, is_vector
from posteriori.model.classes import Classes, fold

SIDE = 512  # of the windows in which labels are read; fixed, so that no result depends on a file's layout
UNLABELLED = -1
BACKGROUND = "background"
TILES = 5  # along a scene's longer side. The background is cut into them, so that parts can be held out
USUAL_FIELDS = ("class", "classname", "class_name", "label", "category", "class_id", "classid", "classvalue")


class Labels(Protocol):
    unit: str  # "polygon", "point" and so on
    drawn: bool  # as areas, rather than sampled as points

    @property
    def classes(self) -> Classes: ...

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        """The position of each pixel's class and the number of its unit, or None if none has a label."""

    def notes(self, used: np.ndarray) -> list[str]:
        """What was left out or repaired, given the numbers of the units that had usable pixels."""


def open_labels(
    path: Any,
    grid: Grid,
    *,
    class_field: str | None = None,
    group: str | None = None,
    layer: str | None = None,
    names: Mapping[Any, str] | None = None,
    unlabelled: float | str | None = None,
    downsample: float = 1.0,
    blocks: bool = False,
) -> Labels:
    """`downsample` is the scene's, for labels that were drawn at a picture's full resolution.

    With `blocks`, a raster that is mostly labelled or speckled has square blocks as its units.
    """
    if not (is_url(path) or os.path.exists(path)):  # noqa: PTH110
        raise InputError(f"There is no label file '{path}'.{near_path(path)} Check the path.")
    if suffix(path) not in IMAGES and not is_url(path) and is_vector(path):
        shapes = Shapes(path, grid, layer, downsample)
        return ShapeLabels(shapes, grid, class_field, group, names, filled=fills_background(unlabelled))
    if class_field or group or layer:
        raise InputError(
            f"'{path}' is not a vector file, so it has no fields or layers. Leave those options out."
        )
    from posteriori.io.label_rasters import BlockLabels, LabelRaster, PatchLabels

    raster = LabelRaster(path, grid, names, unlabelled, downsample)
    return BlockLabels(raster) if blocks and raster.suits_blocks() else PatchLabels(raster)


class ShapeLabels:
    """Polygons, lines or points. Each is a unit, unless a field groups them.

    `shared` gives the classes of a set of files, and the position of each label's class.
    If `filled`, whatever lies outside the polygons is a class too, at the position of `BACKGROUND`.
    """

    def __init__(
        self,
        shapes: Shapes,
        grid: Grid,
        class_field: str | None,
        group: str | None,
        names: Mapping[Any, str] | None,
        shared: tuple[Classes, dict[Any, int]] | None = None,
        filled: bool = False,
    ) -> None:
        self._shapes, self._contested = shapes, dict[Window, int]()
        if not len(shapes.geometries):
            raise InputError(f"'{shapes.path}' holds no shapes. Save the drawn labels, and try again.")
        values = class_values(shapes, class_field)
        classes, positions, self._notes = (*shared, []) if shared else shape_classes(values, names, filled)
        self.classes = colored(classes, positions, shapes.colors)
        outside = positions[BACKGROUND] if filled else UNLABELLED
        self._y = np.array([*(positions.get(value, UNLABELLED) for value in values), outside])
        self._shape = ["point", "line", "polygon"][max(shapely.get_dimensions(shapes.geometries).max(), 0)]
        self._inside = shapely.intersects(shapes.geometries, shapely.box(0, 0, grid.width, grid.height))
        if not self._inside.any():
            raise InputError(
                f"None of the {self._shape}s in '{shapes.path}' lies on the scene. "
                "Check that they are of the same place, and that both files have the right CRS."
            )
        if filled and self._shape != "polygon":
            raise InputError(f"--unlabelled none needs polygons, not {self._shape}s. Leave it out.")
        self._tile = -(-max(grid.width, grid.height) // TILES) if filled else 0
        if filled:
            self._notes.append(
                f"Pixels outside the polygons are '{self.classes.names[outside]}', "
                f"in squares of {self._tile:,} pixels a side that each count as a {'group' if group else 'polygon'}."
            )
        self.unit, self.drawn = "group" if group else self._shape, self._shape != "point" and not filled
        self._units = np.arange(len(values)) if group is None else _groups(shapes, group)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        near = self._shapes.within(window)
        numbers = near[self._y[near] != UNLABELLED]
        if not (len(numbers) or self._tile):
            return None
        # Burnt in rising and in falling order of class, a pixel differs only where classes overlap.
        numbers = numbers[np.argsort(self._y[numbers], kind="stable")]
        top, bottom = (self._shapes.burn(window, order) for order in (numbers, numbers[::-1]))
        contested = self._y[top] != self._y[bottom]
        self._contested[window] = int(contested.sum())
        y, units = np.where(contested, UNLABELLED, self._y[top]), self._units[top]
        if self._tile:
            # An outline without a class may be a forgotten tumour, so it is not background.
            y[(top < 0) & (self._shapes.burn(window, near[self._y[near] == UNLABELLED]) >= 0)] = UNLABELLED
            rows, columns = (np.arange(*span) // self._tile for span in window.toranges())
            units = np.where(top < 0, len(self._units) + rows[:, None] * TILES + columns, units)
        return y, units

    def notes(self, used: np.ndarray) -> list[str]:
        labelled = self._y[:-1] != UNLABELLED
        geometries = self._shapes.geometries
        outside = ~self._inside & ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        counts = {
            "left out for having no class": ~labelled,
            "left out for lying outside the scene": labelled & outside,
            "left out for covering no usable pixel": labelled & ~outside & ~np.isin(self._units, used),
            "invalid, and repaired": self._shapes.mended,
        }
        notes = [f"{counted(each.sum(), self._shape)} {why}." for why, each in counts.items() if each.any()]
        if contested := sum(self._contested.values()):
            notes.append(f"{counted(contested, 'pixel')} left out where different classes overlap.")
        return self._shapes.notes + self._notes + notes


def fills_background(unlabelled: float | str | None) -> bool:
    return isinstance(unlabelled, str) and unlabelled.lower() == "none"


def shape_classes(
    values: list[Any], names: Mapping[Any, str] | None, filled: bool
) -> tuple[Classes, dict[Any, int], list[str]]:
    """As `classes_from`. If `filled`, there is a class for `BACKGROUND`, and the others keep their ids."""
    if not filled:
        return classes_from(values, names)
    classes, positions, notes = classes_from(values)
    known = [fold(name) for name in classes.names]
    if BACKGROUND not in known:
        free = min(set(range(len(classes) + 1)) - set(classes.ids))
        ids = sorted([free, *classes.ids])
        positions = {value: ids.index(classes.ids[k]) for value, k in positions.items()}
        shown = dict(zip(classes.ids, classes.names, strict=True)) | {free: BACKGROUND}
        classes = replace(Classes.of(ids, shown), text=classes.text)
        known = [fold(name) for name in classes.names]
    return classes.renamed(names or {}), positions | {BACKGROUND: known.index(BACKGROUND)}, notes


def class_values(shapes: Shapes, class_field: str | None) -> list[Any]:
    return shapes.field(class_field or _class_field(shapes)).tolist()


def colored(classes: Classes, positions: Mapping[Any, int], colors: Mapping[Any, str]) -> Classes:
    """The classes in the colours that a file gives their labels."""
    given = {positions[label]: color for label, color in colors.items() if label in positions}
    return replace(classes, colors=tuple(given.get(k, color) for k, color in enumerate(classes.colors)))


def _class_field(shapes: Shapes) -> str:
    likely = [name for name in shapes.fields if name.casefold() in USUAL_FIELDS]
    likely = likely or ([CLASS_FIELD] if CLASS_FIELD in shapes.fields else list(shapes.fields))
    if len(likely) != 1:
        fields = f"Its fields are {listing(shapes.fields)}" if likely else "It has no fields; add one"
        raise InputError(
            f"Say with --class-field which field of '{Path(shapes.path)}' holds the class. {fields}."
        )
    return likely[0]


def _groups(shapes: Shapes, field: str) -> np.ndarray:
    values = shapes.field(field).tolist()
    if blank := sum(value is None or value != value or value == "" for value in values):
        raise InputError(f"The field '{field}' is empty for {counted(blank, 'shape')}. Give each its group.")
    return np.unique([fold(str(value)) for value in values], return_inverse=True)[1]
