"""The grid of a raster's pixels, and the windows that cover it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from affine import Affine
from rasterio import DatasetReader
from rasterio.crs import CRS
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.raster.control import Control

TILE = 256  # of the rasters that are written
LABEL_SIDE = 512  # of the windows in which labels are read: fixed, so that no file's layout sways a result
UNPLACED = Affine.identity()
Spacing = tuple[float, float]  # the width and height of a pixel, in µm
Downsample = tuple[
    float, float
]  # how many pixels of the full resolution lie across and down one that is read
FULL: Downsample = 1.0, 1.0


@dataclass(frozen=True)
class Grid:
    """`control` holds any control points or RPCs. They pass to outputs, and serve where there is no transform."""

    width: int
    height: int
    transform: Affine = UNPLACED
    crs: CRS | None = None
    control: Control | None = field(default=None, compare=False)
    orientation: int = field(default=1, compare=False)  # EXIF's, by which a picture was turned upright

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self:
        control = Control.of(dataset)
        # Some files with RPCs state a CRS too, which says nothing without a transform.
        crs = None if control and dataset.transform.is_identity else dataset.crs or None
        return cls(dataset.width, dataset.height, dataset.transform, crs, control)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def georeferenced(self) -> bool:
        return self.rectified or self.control is not None

    @property
    def rectified(self) -> bool:
        """Whether its transform places it."""
        return self.crs is not None or not self.transform.is_identity

    @property
    def ground_crs(self) -> CRS | None:
        """That of the transform or, without one, of the control points or RPCs."""
        return self.crs if self.rectified or self.control is None else self.control.crs

    @property
    def from_stored(self) -> Affine:
        """From the columns and rows of a picture as it is stored to those of the upright one."""
        mirror = Affine(-1, 0, self.width, 0, 1, 0) if self.orientation in (2, 3, 6, 7) else UNPLACED
        flip = Affine(1, 0, 0, 0, -1, self.height) if self.orientation in (3, 4, 7, 8) else UNPLACED
        return mirror * flip * (Affine.permutation() if self.orientation > 4 else UNPLACED)

    def full_size(self, downsample: Downsample) -> str:
        """The width and height at the full resolution, for a message."""
        return f"{self.width * downsample[0]:.0f} × {self.height * downsample[1]:.0f}"

    def as_stored(self, downsample: Downsample) -> Downsample:
        """Along the axes of a picture before it was turned upright."""
        return downsample[::-1] if self.orientation > 4 else downsample

    def bounds(self) -> tuple[float, float, float, float]:
        corners = [self.transform * (x, y) for x in (0, self.width) for y in (0, self.height)]
        xs, ys = zip(*corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def bounds_in(self, crs: CRS | None) -> tuple[float, float, float, float]:
        return transform_bounds(self.crs, crs, *self.bounds()) if crs and self.crs else self.bounds()

    def pixel_area_in(self, crs: CRS | None) -> float:
        left, bottom, right, top = self.bounds_in(crs)
        return (right - left) * (top - bottom) / (self.width * self.height)

    def overlaps(self, other: Grid) -> bool:
        if any(grid.control and not grid.rectified for grid in (self, other)):
            raise InputError(
                f"Rasters of {self.width} × {self.height} and {other.width} × {other.height} pixels cannot be "
                "aligned, since one has only control points or RPCs. Rectify it first, as with gdalwarp."
            )
        a, b = self.bounds(), other.bounds_in(self.crs)
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def matches(self, other: Grid) -> bool:
        """Whether the pixels coincide. Without a transform, the same size is all there is to go by."""
        if (self.width, self.height) != (other.width, other.height):
            return False
        if not (self.rectified and other.rectified):
            return True
        same_crs = not (self.crs and other.crs) or self.crs == other.crs
        corners = (0, 0), (self.width, 0), (0, self.height)
        moved = ((~self.transform * other.transform * corner, corner) for corner in corners)
        return same_crs and all(abs(a[0] - b[0]) + abs(a[1] - b[1]) < 0.01 for a, b in moved)

    def windows(self, width: int, height: int) -> Iterator[Window]:
        for top in range(0, self.height, height):
            for left in range(0, self.width, width):
                yield Window(left, top, min(width, self.width - left), min(height, self.height - top))

    def label_windows(self) -> list[Window]:
        """Squares or, along a single row of cases, runs of as many pixels."""
        return list(self.windows(LABEL_SIDE**2 if self.height == 1 else LABEL_SIDE, LABEL_SIDE))


def finest(grids: Sequence[Grid]) -> Grid:
    """The first of those with the smallest pixels. Areas within 5% count as equal, since another CRS distorts them."""
    areas = np.array([grid.pixel_area_in(grids[0].crs) for grid in grids])
    return grids[int(np.argmax(areas <= 1.05 * areas.min()))]


def shrunk(size: tuple[int, int], downsample: Downsample) -> tuple[int, int]:
    """A width and a height as they are read."""
    width, height = (max(round(side / step), 1) for side, step in zip(size, downsample, strict=True))
    return width, height


def moved(window: Window, down: int, across: int) -> Window:
    return Window(window.col_off + across, window.row_off + down, window.width, window.height)
