"""Polygons, lines and points as labels."""

from functools import cached_property

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.data.dataset import Centres, Labels, Truth
from posteriori.data.labels.names import is_blank
from posteriori.data.labels.outlines import BACKGROUND, ShapeSurvey, shape_classes
from posteriori.data.options import LabelOptions
from posteriori.errors import InputError, counted
from posteriori.io.raster import Grid
from posteriori.io.vector.annotations import Role
from posteriori.io.vector.shapes import Shapes
from posteriori.model import canonical

TILES = 5  # along a scene's longer side. The background is cut into them, so that parts can be held out
TOUCHING, BESIDE = 1.5, 0.03  # between two shapes: in pixels, or as a part of their length
STRAY = 0.05  # the part of a nested outline that may lie beyond the one around it


class ShapeLabels(Labels):
    """Each shape is a group, unless a field groups them. With --unlabelled none, the rest is a class too.

    `survey` gives the classes, where several files share them.
    """

    def __init__(
        self, shapes: Shapes, grid: Grid, options: LabelOptions, survey: ShapeSurvey | None = None
    ) -> None:
        self._shapes, self._grid = shapes, grid
        labels = shape_classes(shapes, options.class_field)
        if not (labels or survey or shapes.conventions.exhaustive):
            raise InputError(f"'{shapes.path}' holds no shapes. Save the drawn labels, and try again.")
        shared, survey = survey is not None, survey or ShapeSurvey([shapes], options)
        self.classes, self._notes, filled = survey.key.classes, survey.notes, survey.filled
        self._candidates = shapes.roles == survey.role
        labels = [label if own else None for label, own in zip(labels, self._candidates, strict=True)]
        # The last entry is for the pixels that no shape covers.
        self._ids, self._known = survey.key.look_up([*labels, BACKGROUND if filled else None])
        self._burnt = self._known[:-1] | (shapes.roles == Role.VOID)
        self._heights = _heights(shapes, self._burnt)
        groups = np.arange(len(labels))
        if options.given_group is not None:
            groups = _groups(shapes, options.group, self._candidates)
        self._groups = np.append(groups, 0)
        candidates = shapes.geometries[self._candidates]
        dimensions = shapely.get_dimensions(candidates).max(initial=0) if len(candidates) else 2
        self._shape = ["point", "line", "polygon"][dimensions]
        self.group = "group" if options.given_group else self._shape
        self.in_pixels = not grid.georeferenced
        self.drawn = self._shape != "point" and not filled
        scene = shapely.box(0, 0, grid.width, grid.height)
        self._inside = self._candidates & shapely.intersects(shapes.geometries, scene)
        if self._known[:-1].any() and not self._inside.any():
            raise InputError(
                f"None of the {self._shape}s in '{shapes.path}' lies on the scene. "
                "Check that they are of the same place, and that both files have the right CRS."
            )
        if filled and self._shape != "polygon" and not (shared and survey.has_polygons):
            raise InputError(
                f"--unlabelled none needs polygons, not {self._shape}s as in '{shapes.path}'. Leave it out."
            )
        self._tile = -(-max(grid.shape) // TILES) if filled else 0

    def pieces(self) -> list[Window]:
        return self._grid.label_windows()

    def read(self, piece: Window) -> Truth | None:
        near = self._shapes.within(piece)
        numbers = near[self._burnt[near]]
        if not (len(numbers) or self._tile):
            return None
        # Burnt in rising and in falling order of class, a pixel differs only where classes overlap at one height.
        orders = (np.lexsort((sign * self._ids[numbers], self._heights[numbers])) for sign in (1, -1))
        top, bottom = (self._shapes.burn(piece, numbers[order]) for order in orders)
        ids, groups = self._ids[top], self._groups[top]
        contested = ids != self._ids[bottom]
        known = self._known[top] & ~contested
        if self._tile:
            known &= (top >= 0) | self._may_be_background(piece, near)
            rows, columns = (np.arange(*span) // self._tile for span in piece.toranges())
            groups = np.where(top < 0, len(self._inside) + rows[:, None] * TILES + columns, groups)
        return Truth(ids, known, groups, int(contested.sum()))

    def _may_be_background(self, piece: Window, near: np.ndarray) -> np.ndarray:
        # An outline without a class may be a forgotten tumour.
        free = self._shapes.burn(piece, near[self._candidates[near] & ~self._known[near]]) < 0
        regions = self._shapes.roles == Role.REGION
        return free & (self._shapes.burn(piece, near[regions[near]]) >= 0) if regions.any() else free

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
        return pairs[:, self._candidates[pairs].all(axis=0) & (self._ids[pairs[0]] == self._ids[pairs[1]])]

    def polygons(self) -> tuple[np.ndarray, np.ndarray] | None:
        numbers = np.flatnonzero(self._burnt)
        shapes, ids = self._shapes.geometries[numbers], self._ids[numbers]
        if self._tile or not self._known[numbers].all() or (shapely.get_dimensions(shapes) < 2).any():
            return None
        first, second = shapely.STRtree(shapes).query(shapes, "intersects")
        rivals = ids[first] < ids[second]
        return (shapes, ids) if shapely.touches(shapes[first[rivals]], shapes[second[rivals]]).all() else None

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        notes, labelled, geometries = list(self._notes), self._known[:-1], self._shapes.geometries
        if self._tile:
            notes.append(
                f"Pixels outside the polygons are the background, in squares of {self._tile:,} pixels a side "
                f"that each count as a {self.group}."
            )
        outside = ~self._inside & ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        counts = {
            "left out for having no class": self._candidates & ~labelled,
            "left out for lying outside the scene": labelled & outside,
            "left out for covering no usable pixel": labelled & ~outside & ~np.isin(self._groups[:-1], used),
            "invalid, and repaired": self._shapes.mended,
        }
        notes += [f"{counted(each.sum(), self._shape)} {why}." for why, each in counts.items() if each.any()]
        if contested:
            notes.append(f"{counted(contested, 'pixel')} left out where different classes overlap.")
        return notes


def _heights(shapes: Shapes, chosen: np.ndarray) -> np.ndarray:
    """Of two shapes that overlap, the higher has the pixels."""
    heights = np.zeros(len(chosen), int)
    if shapes.conventions.on_top == "later":
        return np.arange(len(chosen))
    if shapes.conventions.on_top == "inner":
        heights[chosen] = _depths(shapes.geometries[chosen])
    return heights


def _depths(geometries: np.ndarray) -> np.ndarray:
    """How many larger shapes each lies within."""
    outer, inner = shapely.STRtree(shapely.point_on_surface(geometries)).query(geometries, "covers")
    areas = shapely.area(geometries)
    larger = areas[outer] * (1 - STRAY) > areas[inner]
    outer, inner = outer[larger], inner[larger]
    beyond = shapely.difference(geometries[inner], geometries[outer])
    within = shapely.area(beyond) <= STRAY * areas[inner]
    return np.bincount(inner[within], minlength=len(geometries))


def _groups(shapes: Shapes, field: str, chosen: np.ndarray) -> np.ndarray:
    values = shapes.field(field)
    if blank := sum(map(is_blank, values[chosen].tolist())):
        raise InputError(f"The field '{field}' is empty for {counted(blank, 'shape')}. Give each its group.")
    return np.unique([canonical(str(value)) for value in values.tolist()], return_inverse=True)[1]
