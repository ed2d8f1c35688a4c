"""Polygons, lines and points as labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.data.dataset import Centres, Labels, Truth
from posteriori.data.labels.names import ClassKey, class_key, is_blank
from posteriori.data.options import LabelOptions
from posteriori.errors import InputError, counted, listing
from posteriori.io.raster import Grid
from posteriori.io.vector.qupath import CLASS_FIELD
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes, canonical

BACKGROUND = "background"
TILES = 5  # along a scene's longer side. The background is cut into them, so that parts can be held out
TOUCHING, BESIDE = 1.5, 0.03  # between two shapes: in pixels, or as a part of their length
USUAL_FIELDS = ("class", "classname", "class_name", "label", "category", "class_id", "classid", "classvalue")


class ShapeLabels(Labels):
    """Each shape is a group, unless a field groups them. With --unlabelled none, the rest is a class too.

    `key` gives the classes, where several files share them.
    """

    def __init__(
        self, shapes: Shapes, grid: Grid, options: LabelOptions, key: ClassKey | None = None
    ) -> None:
        self._shapes, self._grid, filled = shapes, grid, options.all_labelled
        labels = shape_classes(shapes, options.class_field)
        if not (labels or key):
            raise InputError(f"'{shapes.path}' holds no shapes. Save the drawn labels, and try again.")
        key = key or shape_key(labels, shapes.colors, filled)
        self.classes, self._notes = key.classes, shapes.notes + key.notes
        # The last entry is for the pixels that no shape covers.
        self._ids, self._known = key.look_up([*labels, BACKGROUND if filled else None])
        groups = np.arange(len(labels)) if options.given_group is None else _groups(shapes, options.group)
        self._groups = np.append(groups, 0)
        dimensions = shapely.get_dimensions(shapes.geometries).max(initial=0) if labels else 2
        self._shape = ["point", "line", "polygon"][dimensions]
        self.group = "group" if options.given_group else self._shape
        self.in_pixels = not grid.georeferenced
        self.drawn = self._shape != "point" and not filled
        self._inside = shapely.intersects(shapes.geometries, shapely.box(0, 0, grid.width, grid.height))
        if self._known[:-1].any() and not self._inside.any():
            raise InputError(
                f"None of the {self._shape}s in '{shapes.path}' lies on the scene. "
                "Check that they are of the same place, and that both files have the right CRS."
            )
        if filled and self._shape != "polygon":
            raise InputError(f"--unlabelled none needs polygons, not {self._shape}s. Leave it out.")
        self._tile = -(-max(grid.shape) // TILES) if filled else 0

    def pieces(self) -> list[Window]:
        return self._grid.label_windows()

    def read(self, piece: Window) -> Truth | None:
        near = self._shapes.within(piece)
        numbers = near[self._known[near]]
        if not (len(numbers) or self._tile):
            return None
        # Burnt in rising and in falling order of class, a pixel differs only where classes overlap.
        numbers = numbers[np.argsort(self._ids[numbers], kind="stable")]
        top, bottom = (self._shapes.burn(piece, order) for order in (numbers, numbers[::-1]))
        ids, groups = self._ids[top], self._groups[top]
        contested = ids != self._ids[bottom]
        known = self._known[top] & ~contested
        if self._tile:
            # An outline without a class may be a forgotten tumour, so it is not background.
            known &= (top >= 0) | (self._shapes.burn(piece, near[~self._known[near]]) < 0)
            rows, columns = (np.arange(*span) // self._tile for span in piece.toranges())
            groups = np.where(top < 0, len(self._inside) + rows[:, None] * TILES + columns, groups)
        return Truth(ids, known, groups, int(contested.sum()))

    @cached_property
    def centres(self) -> Centres | None:
        numbers = np.flatnonzero(self._inside)
        if self.group == "group":
            return None
        on_scene = shapely.intersection(
            self._shapes.geometries[numbers], shapely.box(0, 0, *self._grid.shape[::-1])
        )
        centres = shapely.centroid(on_scene)
        xy = np.nan_to_num(np.column_stack([shapely.get_x(centres), shapely.get_y(centres)]))
        return Centres(
            numbers, self._ids[numbers], np.minimum(xy // 1, np.subtract(self._grid.shape[::-1], 1))
        )

    def touching(self) -> np.ndarray:
        if self.group not in ("polygon", "line"):
            return super().touching()
        lengths = np.ptp(shapely.bounds(self._shapes.geometries).reshape(-1, 2, 2), axis=1).max(axis=1)
        pairs = self._shapes.near_pairs(np.fmax(BESIDE * lengths, TOUCHING))
        return pairs[:, self._ids[pairs[0]] == self._ids[pairs[1]]]

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        notes, labelled, geometries = list(self._notes), self._known[:-1], self._shapes.geometries
        if self._tile:
            notes.append(
                f"Pixels outside the polygons are the background, in squares of {self._tile:,} pixels a side "
                f"that each count as a {self.group}."
            )
        outside = ~self._inside & ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        counts = {
            "left out for having no class": ~labelled,
            "left out for lying outside the scene": labelled & outside,
            "left out for covering no usable pixel": labelled & ~outside & ~np.isin(self._groups[:-1], used),
            "invalid, and repaired": self._shapes.mended,
        }
        notes += [f"{counted(each.sum(), self._shape)} {why}." for why, each in counts.items() if each.any()]
        if contested:
            notes.append(f"{counted(contested, 'pixel')} left out where different classes overlap.")
        return notes


def shape_classes(shapes: Shapes, class_field: str | None) -> list[Any]:
    """The label of each shape."""
    return shapes.field(class_field or _class_field(shapes)).tolist() if len(shapes.geometries) else []


def shape_key(labels: list[Any], colors: Mapping[str, str], filled: bool) -> ClassKey:
    """The classes, in the colours that the file gives them. If `filled`, `BACKGROUND` is one too."""
    classes, ids, notes = class_key(labels)
    names = dict(zip(classes.ids, classes.names, strict=True))
    if filled:
        free = min(set(range(len(classes) + 1)) - set(classes.ids))
        ids[BACKGROUND] = next((id_ for id_, name in names.items() if canonical(name) == BACKGROUND), free)
        names.setdefault(ids[BACKGROUND], BACKGROUND)
    chosen = {ids[label]: color for label, color in colors.items() if label in ids}
    return ClassKey(replace(Classes.of(sorted(names), names, chosen), text=classes.text), ids, notes)


def _class_field(shapes: Shapes) -> str:
    likely = [name for name in shapes.fields if name.casefold() in USUAL_FIELDS]
    if not likely and shapes.class_field:
        return shapes.class_field
    likely = likely or ([CLASS_FIELD] if CLASS_FIELD in shapes.fields else list(shapes.fields))
    if len(likely) != 1:
        fields = f"Its fields are {listing(shapes.fields)}" if likely else "It has no fields; add one"
        raise InputError(f"Say with --class-field which field of '{shapes.path}' holds the class. {fields}.")
    return likely[0]


def _groups(shapes: Shapes, field: str) -> np.ndarray:
    values = shapes.field(field).tolist()
    if blank := sum(map(is_blank, values)):
        raise InputError(f"The field '{field}' is empty for {counted(blank, 'shape')}. Give each its group.")
    return np.unique([canonical(str(value)) for value in values], return_inverse=True)[1]
