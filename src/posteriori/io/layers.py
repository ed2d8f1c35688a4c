"""One raster file, read on a scene's grid from any thread."""

import math
import threading
from typing import Any

import numpy as np
import rasterio.shutil
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.rasters import Grid, open_raster, unreadable

PLANE = CRS.from_wkt('LOCAL_CS["plane",UNIT["metre",1]]')  # the warper needs some CRS


class Layer:
    """Attributes:
    indexes: The numbers of its bands of data.
    alpha: The number of its band of transparency, if it has one.
    target: The grid to resample to, if its own differs.
    microns, downsample: For a picture, the side of a pixel as it is read, and of how many it is made.
    """

    is_picture, downsample = False, 1.0
    microns: float | None = None

    def __init__(self, path: Any, **options: Any) -> None:
        self.path, self._options, self._local = path, options, threading.local()
        self.target: Grid | None = None
        with open_raster(path, **options) as dataset:
            self.grid, self.dtypes, self.nodata = Grid.of(dataset), dataset.dtypes, list(dataset.nodatavals)
            self.descriptions, self.block = dataset.descriptions, dataset.block_shapes[0]
            self.scaling = list(zip(dataset.scales, dataset.offsets, strict=True))
            self.interleaved = dataset.interleaving == Interleaving.pixel and dataset.count > 1
            self.masked = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
            self.alpha = dataset.count if _has_transparency(dataset) else None
            self.indexes = [index for index in dataset.indexes if index != self.alpha]
        if any("complex" in dtype for dtype in self.dtypes):
            raise InputError(f"'{path}' holds complex numbers. Convert it to amplitude or intensity first.")

    def align(self, grid: Grid) -> bool:
        """Read on this grid from now on. Tells whether that takes resampling."""
        if grid.matches(self.grid):
            return False
        if not (grid.placed and self.grid.placed):
            raise InputError(
                f"'{self.path}' is {self.grid.width} × {self.grid.height} pixels and the scene is "
                f"{grid.width} × {grid.height}. Without georeferencing, both must have the same size."
            )
        if not grid.overlaps(self.grid):
            raise InputError(f"'{self.path}' does not overlap the scene. Check that it is of the same place.")
        self.target = grid
        return True

    def read(self, indexes: list[int], window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """Raw values as bands × rows × columns, and where the file covers the window, if not everywhere."""
        try:
            dataset = self._dataset()
            dtype = np.result_type(*(self.dtypes[index - 1] for index in indexes))
            if self.interleaved and self.target is None:  # GDAL then copies whole runs of pixels
                values = np.empty((window.height, window.width, len(indexes)), dtype).transpose(2, 0, 1)
            else:
                values = np.empty((len(indexes), window.height, window.width), dtype)
            if len(set(dataset.dtypes)) == 1:
                dataset.read(indexes, window=window, out=values)
            else:
                for band, index in zip(values, indexes, strict=True):
                    band[:] = dataset.read(index, window=window)
            if self.alpha or self.target is not None:
                return values, dataset.read(dataset.count, window=window) > 0
            return values, dataset.read_masks(1, window=window) > 0 if self.masked else None
        except RasterioError as error:
            raise unreadable(self.path, error) from None

    def gaps(self, values: np.ndarray, indexes: list[int]) -> list[np.ndarray | None]:
        """Where each band's raw values are nodata or not finite, if anywhere."""
        marks = [(self.nodata[index - 1], self.dtypes[index - 1]) for index in indexes]
        if len(set(map(repr, marks))) > 1:
            return [find_gaps(band, *mark) for band, mark in zip(values, marks, strict=True)]
        gaps = find_gaps(values, *marks[0])  # at once, which is quicker where bands are interleaved
        if gaps is not None and gaps.all():
            return [np.ones(gaps.shape[1:], bool)] * len(values)  # quicker to combine than interleaved flags
        return [None] * len(values) if gaps is None else list(gaps)

    def _dataset(self) -> Any:
        # GDAL's handles give wrong pixels when threads share them.
        if not hasattr(self._local, "dataset"):
            self._local.dataset = (
                self._warped(self.target) if self.target else open_raster(self.path, **self._options)
            )
        return self._local.dataset

    def _warped(self, grid: Grid) -> WarpedVRT:
        """The file on another grid, with a last band that says where it has pixels."""
        source = open_raster(self.path)
        if self.alpha is None and ColorInterp.alpha in source.colorinterp:
            source = _without_alpha_tag(source)  # or the warper would fade the other bands by it
        return WarpedVRT(
            source,
            src_crs=self.grid.crs or grid.crs or PLANE,
            crs=grid.crs or self.grid.crs or PLANE,
            transform=grid.transform,
            width=grid.width,
            height=grid.height,
            # Nodata passes through as a value, so that it means the same with and without resampling.
            src_nodata=None,
            nodata=None,
            add_alpha=self.alpha is None,
            tolerance=1e-9,  # or the result would depend on the window
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_local": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())


def _without_alpha_tag(dataset: Any) -> Any:
    """A view of the same pixels, in which no band counts as transparency."""
    with dataset, MemoryFile(ext=".vrt") as file:
        rasterio.shutil.copy(dataset, file.name, driver="VRT")
        return open_raster(file.read().decode().replace("<ColorInterp>Alpha</ColorInterp>", ""))


def find_gaps(values: np.ndarray, nodata: float | None, dtype: str) -> np.ndarray | None:
    gaps = ~np.isfinite(values) if values.dtype.kind == "f" else None
    if nodata is not None and math.isfinite(nodata):
        if np.dtype(dtype).kind != "f":
            marked = values == (nodata if nodata % 1 else int(nodata))
        elif abs(nodata) < 1e15:
            marked = values == np.array(nodata, dtype)
        else:  # a huge nodata value is often written with fewer digits than the pixels have
            marked = np.abs(values / np.float64(nodata) - 1) < 1e-2
        gaps = marked if gaps is None else gaps | marked
    return gaps if gaps is not None and gaps.any() else None


def _has_transparency(dataset: Any) -> bool:
    """GDAL tags the fourth 8-bit band as alpha unasked, and it is often near infrared. Its values tell."""
    if dataset.count == 1 or dataset.colorinterp[-1] != ColorInterp.alpha:
        return False
    if dataset.driver != "GTiff":
        return True
    grid, opaque = Grid.of(dataset), 255 if dataset.dtypes[-1] == "uint8" else 65535
    windows = list(grid.windows(256, 256))
    seen = (dataset.read(dataset.count, window=window) for window in windows[:: len(windows) // 16 + 1])
    values = np.concatenate([each.ravel() for each in seen])
    return bool(np.mean(values[values > 0] == opaque) > 0.8) if values.any() else False
