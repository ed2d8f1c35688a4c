"""Opening rasters, the grid of their pixels, and the windows that cover it."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import rasterio
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from posteriori.errors import InputError

# Images without georeferencing are welcome. The filter is set once, since threads cannot scope one safely.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

TILE = 256  # of the rasters that are written


def gdal() -> rasterio.Env:
    """GDAL's cache would otherwise grow to 5% of the machine's memory, with blocks that are read once."""
    return rasterio.Env(GDAL_CACHEMAX=48 * 2**20)


def open_raster(path: Any, **options: Any) -> Any:
    try:
        dataset = rasterio.open(path, **options)
    except RasterioError as error:
        if "No such file" in str(error):
            raise InputError(f"There is no file '{path}'. Check the path.") from None
        raise unreadable(path, error) from None
    if not dataset.count:
        inside = f" Give one of its parts, such as '{dataset.subdatasets[0]}'." if dataset.subdatasets else ""
        raise InputError(f"'{path}' has no bands.{inside}")
    return dataset


def unreadable(path: Any, error: BaseException) -> InputError:
    cause = str(error.__cause__ or error).rstrip(".")
    return InputError(
        f"Cannot read '{os.fspath(path)}' as a raster ({cause}). Check that it is one, and whole."
    )


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    transform: Affine
    crs: Any

    @classmethod
    def of(cls, dataset: Any) -> Self:
        return cls(dataset.width, dataset.height, dataset.transform, dataset.crs or None)

    @property
    def placed(self) -> bool:
        return self.crs is not None or not self.transform.is_identity

    def bounds(self, window: Window | None = None) -> tuple[float, float, float, float]:
        (top, bottom), (left, right) = (window or Window(0, 0, self.width, self.height)).toranges()
        xs, ys = zip(*(self.transform * (x, y) for x in (left, right) for y in (top, bottom)), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def bounds_in(self, crs: Any) -> tuple[float, float, float, float]:
        return transform_bounds(self.crs, crs, *self.bounds()) if crs and self.crs else self.bounds()

    def pixel_area_in(self, crs: Any) -> float:
        left, bottom, right, top = self.bounds_in(crs)
        return (right - left) * (top - bottom) / (self.width * self.height)

    def overlaps(self, other: "Grid") -> bool:
        a, b = self.bounds(), other.bounds_in(self.crs)
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def matches(self, other: "Grid") -> bool:
        """Whether the pixels coincide. Without georeferencing, the same size is all there is to go by."""
        if (self.width, self.height) != (other.width, other.height):
            return False
        if not (self.placed and other.placed):
            return True
        same_crs = not (self.crs and other.crs) or self.crs == other.crs
        corners = (0, 0), (self.width, 0), (0, self.height)
        moved = ((~self.transform * other.transform * corner, corner) for corner in corners)
        return same_crs and all(abs(a[0] - b[0]) + abs(a[1] - b[1]) < 0.01 for a, b in moved)

    def windows(self, width: int, height: int) -> Iterator[Window]:
        for top in range(0, self.height, height):
            for left in range(0, self.width, width):
                yield Window(left, top, min(width, self.width - left), min(height, self.height - top))
