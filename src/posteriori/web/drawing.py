"""The labels in the studio: classes and polygons, and the edits that change them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely

from posteriori.data.labels.names import whole_number
from posteriori.errors import InputError
from posteriori.io.vector.annotations import FARTHEST
from posteriori.io.vector.qupath import REGION
from posteriori.model import NO_CLASS, Classes, canonical

MOST_CLASSES, LONGEST_NAME = 250, 80
MOST_MEETINGS = 100_000  # of two segments of a stroke. The time to outline it grows with them
PIECE = 16  # segments that are outlined together
Origin = Literal["drawn", "given", "cluster"]


class Class(NamedTuple):
    """Its `key` stays when it is renamed. `code` is its value in maps, if it came with one."""

    key: int
    name: str
    colour: str
    code: int | None = None


class Shape(NamedTuple):
    """A polygon in the pixels of an image's full resolution. Whatever changes it gives it a new `number`."""

    number: int
    image: str
    key: int
    polygon: shapely.Geometry
    origin: Origin = "drawn"


class Edit(NamedTuple):
    """The classes as they then are, and the shapes that come and go."""

    classes: tuple[Class, ...]
    added: tuple[Shape, ...] = ()
    removed: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class Drawing:
    """`unused` is the least number that no shape or class has had, even in an edit that was undone."""

    classes: tuple[Class, ...] = ()
    shapes: dict[int, Shape] = field(default_factory=dict)
    unused: int = 1

    @cached_property
    def numbers(self) -> frozenset[int]:
        """Two drawings with the same have the same labels."""
        return frozenset(self.shapes)

    def after(self, edit: Edit) -> Drawing:
        shapes = self.shapes | {shape.number: shape for shape in edit.added}
        for shape in edit.removed:
            del shapes[shape.number]
        keys, names = {each.key for each in edit.classes}, {canonical(each.name) for each in edit.classes}
        # Only an edit that takes a class away can leave the earlier shapes without one.
        touched = edit.added if keys >= {each.key for each in self.classes} else shapes.values()
        if not (len(keys) == len(names) == len(edit.classes) and all(each.key in keys for each in touched)):
            raise ValueError("each shape needs a class, and each class a key and a name of its own")
        used = [*(each.number for each in edit.added), *(each.key for each in edit.classes)]
        return Drawing(edit.classes, shapes, max(self.unused, max(used, default=0) + 1))

    def on(self, image: str) -> list[Shape]:
        return [self.shapes[number] for number in sorted(self.shapes) if self.shapes[number].image == image]

    def find(self, key: int) -> Class:
        for each in self.classes:
            if each.key == key:
                return each
        raise InputError("That class is gone. Choose another.")

    def named(self, name: str) -> Class | None:
        return next((each for each in self.classes if canonical(each.name) == canonical(name)), None)

    def paint(self, image: str, key: int | None, polygon: shapely.Geometry) -> Edit:
        """A stroke replaces whatever lay under it. Without a class, it erases."""
        shapely.prepare(polygon)
        under = [shape for shape in self.on(image) if polygon.intersects(shape.polygon)]
        under = [shape for shape in under if not polygon.touches(shape.polygon)]
        added = [shape._replace(polygon=shape.polygon.difference(polygon)) for shape in under]
        if key is not None:
            added.append(Shape(0, image, self.find(key).key, polygon))
        return Edit(self.classes, self._numbered(added), tuple(under))

    def add_class(self, name: str, *, for_pictures: bool) -> Edit:
        name = checked_name(name)
        if same := self.named(name):
            raise InputError(f"There is a class '{same.name}' already. Choose it, or give another name.")
        if len(self.classes) >= MOST_CLASSES:
            raise InputError(f"The studio takes up to {MOST_CLASSES} classes. Merge or remove some.")
        colours = {each.name: each.colour for each in self.classes}
        every = Classes.of([*colours, name], colors=colours)
        suited = every.for_pictures().colors[-1] if for_pictures else None
        colour = suited if suited and suited not in colours.values() else every.colors[-1]
        return Edit((*self.classes, Class(self.unused, name, colour)))

    def change_class(self, key: int, name: str, colour: str) -> Edit:
        """Given the name of another class, it becomes part of that one."""
        own, name, colour = self.find(key), checked_name(name), checked_colour(colour)
        if (same := self.named(name)) in (None, own):
            return Edit(
                tuple(Class(key, name, colour, own.code) if each is own else each for each in self.classes)
            )
        assert same is not None
        edit = self.remove_class(key)
        return edit._replace(added=self._numbered(shape._replace(key=same.key) for shape in edit.removed))

    def remove_class(self, key: int) -> Edit:
        own = self.find(key)
        shapes = tuple(shape for shape in self.shapes.values() if shape.key == key)
        return Edit(tuple(each for each in self.classes if each is not own), removed=shapes)

    def take(
        self, classes: Classes, labels: Iterable[tuple[str, int, shapely.Geometry]], origin: Origin
    ) -> Edit:
        """Add some classes, and polygons that each have an image and the position of one. Like names are one class."""
        drawing, keys = self, []
        if len(self.classes) + len(classes) > MOST_CLASSES:
            raise InputError(f"The studio takes up to {MOST_CLASSES} classes. Merge some, or use `train`.")
        for id_, name, colour in zip(
            classes.ids, map(checked_name, classes.names), classes.colors, strict=True
        ):
            if (own := drawing.named(name)) is None:
                own = Class(drawing.unused, name, colour, None if classes.text else id_)
                drawing = drawing.after(Edit((*drawing.classes, own)))
            keys.append(own.key)
        shapes = (Shape(0, image, keys[k], polygon, origin) for image, k, polygon in labels)
        return Edit(drawing.classes, drawing._numbered(shapes))

    def _numbered(self, shapes: Iterable[Shape]) -> tuple[Shape, ...]:
        areas = (shape._replace(polygon=area_of(shape.polygon)) for shape in shapes)
        kept = (shape for shape in areas if not shape.polygon.is_empty)
        return tuple(shape._replace(number=number) for number, shape in enumerate(kept, self.unused))


def checked_name(name: str) -> str:
    """As `train` would read it from a file of labels."""
    name = " ".join(name.split())
    if not name or not name.isprintable() or len(name) > LONGEST_NAME:
        raise InputError(f"A class needs a name of up to {LONGEST_NAME} letters, digits or signs.")
    if canonical(name) in NO_CLASS or name == REGION:
        raise InputError(f"'{name}' stands for pixels without a class. Give the class another name.")
    return name if (number := whole_number(name)) is None else str(number)


def checked_colour(colour: str) -> str:
    if not re.fullmatch("#[0-9a-f]{6}", colour):
        raise InputError("A colour is written as in '#0072b2'.")
    return colour


def checked_area(geometry: shapely.Geometry) -> shapely.Geometry:
    """A polygon that can be cut. One that rounding has made invalid is mended, so that no work is lost."""
    if geometry.is_empty or not (np.abs(shapely.get_coordinates(geometry)) <= FARTHEST).all():
        raise ValueError("a shape lies on no image")
    return area_of(geometry if geometry.is_valid else shapely.make_valid(geometry, method="structure"))


def area_of(geometry: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and points that a cut may leave."""
    if isinstance(geometry, shapely.Polygon | shapely.MultiPolygon):
        return geometry
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def stroke(points: np.ndarray, radius: float | None) -> shapely.Geometry:
    """What a brush covers along some points or, without a radius, what they enclose."""
    if radius is not None:
        line = shapely.LineString([points[0], *points]).simplify(radius / 10, preserve_topology=False)
        _check_untangled(path := shapely.get_coordinates(line))
        # Outlined whole, a scribble would first be cut at every crossing of its edges, even the hidden ones.
        pieces = [shapely.LineString(path[k : k + PIECE + 1]) for k in range(0, len(path) - 1, PIECE)]
        return shapely.union_all(shapely.buffer(pieces, radius, quad_segs=4))
    if len(points) < 3:
        raise InputError("A polygon needs three corners.")
    _check_untangled(points)
    return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)


def _check_untangled(points: np.ndarray) -> None:
    """Segments meet where their boxes do. They are counted in parts, since all may meet all."""
    segments = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    tree, meetings = shapely.STRtree(segments), 0
    for start in range(0, len(segments), 100):
        own, other = tree.query(segments[start : start + 100])
        if (meetings := meetings + int((start + own < other).sum())) > MOST_MEETINGS:
            raise InputError("That stroke runs over itself too often. Paint it in parts.")
