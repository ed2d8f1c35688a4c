"""Writing maps and probabilities as GeoTIFF."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import DTypeLike
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.windows import Window

from posteriori.atomic import check_room
from posteriori.errors import InputError
from posteriori.io.raster.files import block_span
from posteriori.io.raster.grid import FULL, TILE, Downsample, Grid, Spacing
from posteriori.io.raster.layers import DOWNSAMPLE_TAG
from posteriori.io.raster.legend import Legend
from posteriori.model import Classes


class RasterWriter:
    """A tiled, compressed GeoTIFF, written from one thread in the order of the windows."""

    def __init__(self, path: Path, grid: Grid, dtype: DTypeLike, nodata: float, bands: Sequence[str]) -> None:
        self.path, self._strips = path, list[np.ndarray]()
        profile: dict[str, object] = dict(width=grid.width, height=grid.height, count=len(bands))
        profile |= dict(tiled=True, blockxsize=TILE, blockysize=TILE, interleave="band", bigtiff="if_safer")
        if grid.rectified:
            profile |= dict(crs=grid.crs, transform=grid.transform)
        # Probabilities hardly shrink, so the quickest codec serves them. Maps get one that every reader knows.
        floats = np.dtype(dtype).kind == "f"
        profile |= dict(compress="zstd", zstd_level=1) if floats else dict(compress="deflate", zlevel=1)
        self._dataset = rasterio.open(path, "w", driver="GTiff", dtype=dtype, nodata=nodata, **profile)
        self._dataset.descriptions = tuple(bands)
        if grid.control:
            grid.control.write(self._dataset)

    def write(self, values: np.ndarray, window: Window) -> None:
        values = values.reshape(-1, window.height, window.width)
        if window.width == self._dataset.width:
            # A tile that is written in parts may be compressed more than once, so strips wait for the rest.
            self._strips.append(values)
            bottom = window.row_off + window.height
            if bottom % TILE and bottom < self._dataset.height:
                return
            values, self._strips = np.concatenate(self._strips, axis=1), []
            window = Window(0, bottom - values.shape[1], window.width, values.shape[1])
        with writing(self.path):
            self._dataset.write(values, window=window)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with writing(self.path):
            self._dataset.close()
            if kind is None:
                check_tiles(self.path)


@contextmanager
def writing(path: Path, *failures: type[Exception]) -> Iterator[None]:
    """Give the cause of a failure while it can still be seen: removing scratch files frees the disk."""
    caught: tuple[type[Exception], ...] = (RasterioError, CPLE_BaseError, *failures)
    try:
        yield
    except caught as error:
        check_room(path)
        cause = str(error.__cause__ or error).rstrip(".")
        raise InputError(f"Cannot write '{path.name}' ({cause}). Check that the disk is not full.") from None


def check_tiles(path: Path) -> None:
    """GDAL only logs a write that fails as it empties its cache. Such a tile would read back as nodata."""
    check_room(path)
    size = path.stat().st_size
    with rasterio.open(path) as dataset:
        for band, ((row, column), _) in itertools.product(dataset.indexes, dataset.block_windows(1)):
            start, length = block_span(dataset, band, column, row)
            if not length or start + length > size:
                raise RasterioError("part of it did not reach the disk")


class MapWriter(RasterWriter):
    """A map with its class ids, names and colours, and if known the size of its pixels, also in its image's."""

    def __init__(
        self,
        path: Path,
        grid: Grid,
        classes: Classes,
        spacing: Spacing | None = None,
        downsample: Downsample = FULL,
    ) -> None:
        codes = classes.codes
        super().__init__(path, grid, codes.classes.dtype, codes.nodata, ["class"])
        legend = Legend.of(classes)
        self._dataset.update_tags(**legend.tags())
        if spacing:
            per_centimetre = {
                f"TIFFTAG_{axis}RESOLUTION": 1e4 / side for axis, side in zip("XY", spacing, strict=True)
            }
            self._dataset.update_tags(**per_centimetre, TIFFTAG_RESOLUTIONUNIT=3)
            self._dataset.update_tags(**{DOWNSAMPLE_TAG: " ".join(map(str, downsample))})
        if codes.classes.dtype.kind == "u":  # GeoTIFF has colour tables for nothing else
            colors = legend.with_special().colors
            table = {value: (*bytes.fromhex(color[1:]), 255) for value, color in colors.items()}
            self._dataset.write_colormap(1, table | {codes.nodata: (0, 0, 0, 0)})
