"""Shapes that were drawn on an image, in its pixels, whichever program saved them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

import numpy as np
import shapely
from affine import Affine
from rasterio import features

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.raster import Downsample, Grid
from posteriori.io.raster.grid import shrunk

FARTHEST = 1e9  # in pixels. Sums and products of coordinates then stay finite


class Role(IntEnum):
    """What a shape means among labels."""

    LABEL = 0
    DETECTION = 1  # found by a program, not drawn
    REGION = 2  # bounds the part of the image that was annotated
    VOID = 3  # takes the label from the pixels beneath it


@dataclass(frozen=True)
class Conventions:
    """How a format's shapes become labels. The defaults are those of a GIS.

    Attributes
    ----------
    on_top
        Which of two shapes has the pixels that they share, if either has.
    exhaustive
        Whether all that lies outside the shapes is background.
    """

    on_top: Literal["inner", "later"] | None = None
    exhaustive: bool = False


@dataclass(frozen=True)
class Annotations:
    """The shapes of one image.

    Attributes
    ----------
    colors
        By class.
    size
        The image's width and height, if the file states them.
    as_stored
        Whether the program shows an image as it is stored, whatever its EXIF orientation.
    """

    path: PathName
    geometries: np.ndarray
    fields: dict[str, np.ndarray]
    roles: np.ndarray
    conventions: Conventions
    colors: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    size: tuple[int, int] | None = None
    as_stored: bool = False

    def on(self, grid: Grid, downsample: Downsample) -> np.ndarray:
        """The geometries in the pixels of the image as it is read."""
        move = ~Affine.scale(*downsample)
        if self._turned(grid, downsample) or self.as_stored:
            move = grid.from_stored * ~Affine.scale(*grid.as_stored(downsample))
        return shapely.transform(self.geometries, lambda xy: np.transpose(move * tuple(xy.T)))

    def _turned(self, grid: Grid, downsample: Downsample) -> bool:
        """Whether the stated size shows that the shapes were drawn before the image was turned upright."""
        if self.size is None:
            return False
        if shrunk(self.size, downsample) == (grid.width, grid.height):
            return False
        if shrunk(self.size, downsample[::-1]) == grid.shape and grid.orientation > 4:
            return True
        raise InputError(
            f"The shapes in '{self.path}' were drawn on an image of {self.size[0]} × {self.size[1]} pixels, and "
            f"this one is {grid.full_size(downsample)}. "
            "Give the image at the size at which it was annotated."
        )


def fields_of(records: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """A column for each key. What is no plain value is left empty."""
    fields = {}
    for key in dict.fromkeys(key for record in records for key in record):
        values = (record.get(key) for record in records)
        fields[key] = np.array([None if isinstance(each, dict | list) else each for each in values], object)
    return fields


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    if not (width and height):
        return None
    if not all(1 <= float(side) < 2**31 for side in (width, height)):
        raise ValueError("the image's width or height is no count of pixels")
    return int(width), int(height)


def points_of(coordinates: Any) -> np.ndarray:
    """A row of x and y for each point."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    return points.clip(-FARTHEST, FARTHEST)


def polygon(points: np.ndarray) -> shapely.Polygon:
    """Fewer than three points enclose nothing."""
    return shapely.Polygon(points if len(points) >= 3 else None)


def traced(mask: np.ndarray, left: int, top: int) -> shapely.Geometry:
    """The outline of a mask's true pixels, which covers exactly those."""
    if not mask.any():
        return shapely.Polygon()
    found = features.shapes(mask.astype(np.uint8), mask, transform=Affine.translation(left, top))
    return shapely.MultiPolygon([shapely.geometry.shape(outline) for outline, _ in found])


@contextmanager
def parsing(path: PathName, form: str) -> Iterator[None]:
    """JSON of another structure than the format's fails in many ways."""
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        OSError,
        shapely.errors.ShapelyError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read '{path}' as {form} ({cause}). Export it again.") from None
