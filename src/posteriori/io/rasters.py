"""Opening rasters, the grid of their pixels, and the windows that cover it."""

import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import rasterio
from affine import Affine
from rasterio.enums import Interleaving
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from posteriori.errors import InputError, near_path
from posteriori.io.formats import GEOJSON, is_url, suffix

# Images without georeferencing are welcome. The filter is set once, since threads cannot scope one safely.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

# Uncompressed pixels then go straight to their array, and not through the cache.
DIRECT = {"GTIFF_DIRECT_IO": "YES"}
TILE = 256  # of the rasters that are written
# GDAL's cache would otherwise grow to 5% of the machine's memory, with blocks that are read once.
CACHE = {"GDAL_CACHEMAX": 48 * 2**20}
# Left alone, GDAL gives up on a busy server at once, and on a silent one never.
HTTP = {
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_HTTP_LOW_SPEED_TIME": 60,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
}
NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}  # each guess at one would be a request


def gdal() -> rasterio.Env:
    return rasterio.Env(**CACHE, **_unless_set(HTTP))


def configure_process() -> None:
    """The settings of `gdal` for good, for a worker whose threads come and go."""
    for name, value in CACHE.items():
        set_gdal_config(name, value)
    os.environ.update({name: str(value) for name, value in _unless_set(HTTP).items()})


def _unless_set(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in os.environ}


def open_raster(path: Any, **options: Any) -> Any:
    direct = suffix(path) in (".tif", ".tiff") and os.path.isfile(path)  # noqa: PTH113
    try:
        with rasterio.Env(**_unless_set(HTTP | NO_SIDECARS if is_url(path) else DIRECT if direct else {})):
            dataset = rasterio.open(path, **options)
    except RasterioError as error:
        if "No such file" in str(error):
            raise InputError(f"There is no file '{path}'.{near_path(path)} Check the path.") from None
        raise unreadable(path, error) from None
    if not dataset.count:
        inside = f" Give one of its parts, such as '{dataset.subdatasets[0]}'." if dataset.subdatasets else ""
        raise InputError(f"'{path}' has no bands.{inside}")
    if direct and dataset.compression is None and _is_cut(dataset):
        dataset.close()
        raise unreadable(path, OSError("it ends before its last pixels"))
    return dataset


def _is_cut(dataset: Any) -> bool:
    """Direct reads of strips pass over the end of a file in silence. Those of tiles report it."""
    rows, columns = dataset.block_shapes[0]
    if dataset.driver != "GTiff" or columns != dataset.width:
        return False
    bands = dataset.indexes if dataset.interleaving == Interleaving.band else [1]
    strips = product(bands, range(-(-dataset.height // rows)))
    start, band, strip = max(
        (int(dataset.get_tag_item(f"BLOCK_OFFSET_0_{y}", "TIFF", b) or 0), b, y) for b, y in strips
    )
    size = int(dataset.get_tag_item(f"BLOCK_SIZE_0_{strip}", "TIFF", band) or 0)
    return start + size > os.path.getsize(dataset.name)  # noqa: PTH202


def unreadable(path: Any, error: BaseException) -> InputError:
    cause = str(error.__cause__ or error).rstrip(".")
    if is_url(path):  # GDAL's own words may quote any piece of a signed query
        status = re.search(r"HTTP (?:response|error) code ?: (\d{3})", cause)
        return InputError(
            f"Cannot read '{path.partition('?')[0]}'{f' (HTTP {status[1]})' if status else ''}. Check the "
            "address and the connection, and that it is a raster on a server that takes range requests."
        )
    if suffix(path) in (".gpkg", ".shp", *GEOJSON) and "not recognized" in cause:
        return InputError(
            f"Cannot read '{os.fspath(path)}' as a raster. Check the order of the arguments: shapes go after "
            "--labels, and a model first in `classify` or after --model in `assess`."
        )
    # A mosaic's source may be remote, and GDAL names it by whatever follows its last slash.
    cause = re.sub(r"^\S+(?=, band \d)|\S*\?\S+", lambda name: _harmless(name[0]), cause)
    return InputError(
        f"Cannot read '{os.fspath(path)}' as a raster ({cause}). Check that it is one, and whole."
    )


def _harmless(name: str) -> str:
    name = name.partition("?")[0]
    return name if re.fullmatch(r"[^=&%]+\.\w{2,4}", name) else "a source"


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
