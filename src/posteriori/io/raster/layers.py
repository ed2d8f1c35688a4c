"""Layers: sources of bands, read on a scene's grid from any thread."""

import math
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
import rasterio.shutil
from rasterio import DatasetReader
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import absolute, is_url
from posteriori.io.raster.decoded import MOST_BLOCK_PIXELS, DecodedBlocks
from posteriori.io.raster.files import open_raster, unreadable
from posteriori.io.raster.grid import FULL, Grid, Spacing
from posteriori.io.raster.legend import Legend

Pixels = tuple[np.ndarray, np.ndarray | None]
DOWNSAMPLE_TAG = "POSTERIORI_DOWNSAMPLE"
PLANE = CRS.from_wkt('LOCAL_CS["plane",UNIT["metre",1]]')  # the warper needs some CRS


class Layer(ABC):
    """Bands on one grid: a raster file, a picture or an array.

    Attributes
    ----------
    path
        Its file, or what messages call it.
    indexes
        The numbers of its bands of data, from 1.
    block
        The height and width of the pieces in which it is stored.
    target
        The grid to resample to, if its own differs.
    spare
        The numbers of the bands that are used only if they are named.
    sensor, date
        Those of a satellite product.
    spacing, downsample
        For a picture, the size of a pixel as it is read, and of how many it is made. A map may state its
        picture's, and then `states_downsample`.
    """

    is_picture = False
    names_places = False  # whether "band 3" in a description is its place before bands were selected
    costly = False  # whether any part of a block takes as long to read as all of it
    at_hand = True  # whether a look at some pixels costs little
    lacks_dates = False  # whether a part of its ground lacks some dates altogether
    spare: Set[int] = frozenset()
    sensor: str | None = None
    date = ""
    downsample, states_downsample = FULL, False
    spacing: Spacing | None = None
    target: Grid | None = None
    legend = Legend({}, {}, {})

    def __init__(
        self, path: PathName, grid: Grid, dtypes: Sequence[str], descriptions: Sequence[str | None]
    ) -> None:
        self.path, self.grid, self.dtypes, self.descriptions = path, grid, dtypes, descriptions
        self.indexes = list(range(1, len(dtypes) + 1))
        self.nodata: list[float | None] = [None] * len(dtypes)
        self.scaling: list[tuple[float, float]] = [(1, 0)] * len(dtypes)
        self.block = 1, grid.width

    @abstractmethod
    def read(self, indexes: list[int], window: Window) -> Pixels:
        """Raw values as bands × rows × columns, and where the layer covers the window, if not everywhere."""

    def notes(self, *, routine: bool) -> list[str]:
        """What the user should know of how it is read. What is `routine` belongs in a summary, not in a warning."""
        return []

    def read_values(
        self, indexes: list[int], window: Window, least: type = np.float64
    ) -> tuple[np.ndarray, list[np.ndarray | None]]:
        """The values with their scale and offset applied, and where each band has none, if anywhere.

        Scaled values are floats of at `least` some precision.
        """
        values, covered = self.read(indexes, window)
        outside = None if covered is None else ~covered
        gaps = [either(outside, gap) for gap in self.gaps(values, indexes)]
        scale, offset = np.array([self.scaling[index - 1] for index in indexes], float).T[:, :, None, None]
        if (scale != 1).any() or offset.any():
            values = np.ascontiguousarray(values).astype(np.result_type(values, least))
            # In this order, products from before and after Sentinel-2's offset agree to the last bit.
            if self.sensor:
                values += (offset / scale).astype(values.dtype)
                values *= scale.astype(values.dtype)
            else:
                values *= scale.astype(values.dtype)
                values += offset.astype(values.dtype)
        return values, gaps

    def read_raw(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Every band as it is stored, and where the first has a value."""
        values, covered = self.read(self.indexes, window)
        known = np.ones(values.shape[1:], bool) if covered is None else covered
        gaps = self.gaps(values, self.indexes)[0]
        return values, known if gaps is None else known & ~gaps

    def align(self, grid: Grid) -> bool:
        """Read on this grid from now on. Tells whether that takes resampling."""
        if grid.matches(self.grid):
            return False
        if not (grid.georeferenced and self.grid.georeferenced):
            raise InputError(
                f"'{self.path}' is {self.grid.width} × {self.grid.height} pixels and the scene is "
                f"{grid.width} × {grid.height}. Without georeferencing, both must have the same size."
            )
        if not grid.overlaps(self.grid):
            raise InputError(f"'{self.path}' does not overlap the scene. Check that it is of the same place.")
        self.target = grid
        return True

    def gaps(self, values: np.ndarray, indexes: list[int]) -> list[np.ndarray | None]:
        """Where each band's raw values are nodata or not finite, if anywhere."""
        marks = [(self.nodata[index - 1], self.dtypes[index - 1]) for index in indexes]
        if len(set(map(repr, marks))) > 1:
            return [find_gaps(band, *mark) for band, mark in zip(values, marks, strict=True)]
        gaps = find_gaps(values, *marks[0])  # at once, which is quicker where bands are interleaved
        if gaps is not None and gaps.all():
            return [np.ones(gaps.shape[1:], bool)] * len(values)  # quicker to combine than interleaved flags
        return [None] * len(values) if gaps is None else list(gaps)


class FileLayer(Layer):
    """A raster that GDAL reads. `alpha` is the number of its band of transparency, if it has one."""

    _lattice: tuple[int, int, int] | None = None

    def __init__(self, path: PathName, **options: int) -> None:
        self._options, self._local, self._key = options, threading.local(), uuid4()
        with open_raster(path, **options) as dataset:
            grid = Grid.of(dataset)
            super().__init__(path, grid, dataset.dtypes, dataset.descriptions)
            self.nodata, self.block = list(dataset.nodatavals), dataset.block_shapes[0]
            self.scaling = list(zip(dataset.scales, dataset.offsets, strict=True))
            self._keeps_blocks = (
                dataset.driver == "JP2OpenJPEG" and math.prod(self.block) <= MOST_BLOCK_PIXELS
            )
            direct = dataset.driver == "GTiff" and dataset.compression is None and not is_url(path)
            self.costly = not (direct or self._keeps_blocks)
            self.interleaved = dataset.interleaving == Interleaving.pixel and dataset.count > 1
            flags = dataset.mask_flag_enums[0]
            self.masked = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
            self.spare = _bad_bands(dataset)
            self.alpha = dataset.count if _has_transparency(dataset) else None
            self.indexes = [index for index in dataset.indexes if index != self.alpha]
            self._pages = len(dataset.subdatasets) if dataset.driver == "GTiff" else 0
            tags = dataset.tags()
        self.legend = Legend.from_tags(tags, path)
        # A map of a slide states its pixels a centimetre.
        if self.legend.names and {"TIFFTAG_XRESOLUTION", "TIFFTAG_YRESOLUTION"} <= tags.keys():
            across, down = (float(tags[f"TIFFTAG_{axis}RESOLUTION"]) for axis in "XY")
            self.spacing = 1e4 / across, 1e4 / down
            if DOWNSAMPLE_TAG in tags:
                across, down = map(float, tags[DOWNSAMPLE_TAG].split())
                self.downsample, self.states_downsample = (across, down), True
        if any("complex" in dtype for dtype in self.dtypes):
            raise InputError(f"'{path}' holds complex numbers. Convert it to amplitude or intensity first.")

    def notes(self, *, routine: bool) -> list[str]:
        if self._pages < 2:
            return []
        return [
            f"The TIFF has {self._pages} pages, and only the first is read. GTIFF_DIR:2:FILE names the second."
        ]

    def align(self, grid: Grid) -> bool:
        self.target, self._local = None, threading.local()
        resampled = super().align(grid)
        self._lattice = _lattice(self.grid, grid) if resampled else None
        return resampled

    def read(self, indexes: list[int], window: Window) -> Pixels:
        if self._lattice is None:
            return self._read(indexes, window, warped=self.target is not None)
        # Each pixel of the target lies within one of the file's, so this gives what the warper would, much sooner.
        factor, *corner = self._lattice
        spans = zip(window.toranges(), corner, strict=True)
        rows, columns = ((np.arange(*span) - first) // factor for span, first in spans)
        inside = np.outer(
            (rows >= 0) & (rows < self.grid.height), (columns >= 0) & (columns < self.grid.width)
        )
        rows, columns = rows.clip(0, self.grid.height - 1), columns.clip(0, self.grid.width - 1)
        own = Window.from_slices((int(rows[0]), int(rows[-1]) + 1), (int(columns[0]), int(columns[-1]) + 1))
        values, covered = self._read(indexes, own, warped=False)

        def spread(planes: np.ndarray) -> np.ndarray:
            return planes.take(columns - columns[0], axis=-1).take(rows - rows[0], axis=-2)

        return spread(values), inside if covered is None else inside & spread(covered)

    def _read(self, indexes: list[int], window: Window, *, warped: bool) -> Pixels:
        try:
            dataset = self._dataset(warped)
            if self.interleaved and not warped and 2 < len(indexes) != dataset.count < 8 * len(indexes):
                # GDAL would pick them out one value at a time.
                values, covered = self._read(list(dataset.indexes), window, warped=False)
                return values.transpose(1, 2, 0).take(np.subtract(indexes, 1), axis=2).transpose(
                    2, 0, 1
                ), covered
            dtype = np.result_type(*(self.dtypes[index - 1] for index in indexes))
            if self.interleaved and not warped:  # GDAL then copies whole runs of pixels
                values = np.empty((window.height, window.width, len(indexes)), dtype).transpose(2, 0, 1)
            else:
                values = np.empty((len(indexes), window.height, window.width), dtype)
            if self._keeps_blocks and not warped:
                blocks = vars(self).setdefault("_blocks", DecodedBlocks.shared())
                for band, index in zip(values, indexes, strict=True):
                    decode = partial(_read_band, dataset, index)
                    band[:] = blocks.read((self._key, index), decode, self.grid, self.block, window)
            elif len(set(dataset.dtypes)) == 1:
                dataset.read(indexes, window=window, out=values)
            else:
                for band, index in zip(values, indexes, strict=True):
                    band[:] = dataset.read(index, window=window)
            if self.alpha or warped:
                return values, dataset.read(dataset.count, window=window) > 0
            return values, dataset.read_masks(1, window=window) > 0 if self.masked else None
        except RasterioError as error:
            raise unreadable(self.path, error) from None

    def _dataset(self, warped: bool) -> DatasetReader:
        # GDAL's handles give wrong pixels when threads share them.
        if not hasattr(self._local, "dataset"):
            dataset = (
                self._warped(self.target)
                if self.target and warped
                else open_raster(self.path, **self._options)
            )
            self._local.dataset = dataset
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
        state = {name: value for name, value in vars(self).items() if name != "_blocks"}
        return state | {"_local": None, "path": absolute(self.path)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())


def _read_band(dataset: DatasetReader, index: int, window: Window) -> np.ndarray:
    return dataset.read(index, window=window)


def _lattice(own: Grid, target: Grid) -> tuple[int, int, int] | None:
    """If the target's pixels divide a grid's: how many lie along each, and the row and column of its corner."""
    step = np.array((~target.transform * own.transform)[:6])
    whole = step.round().astype(int)
    factor, _, column, _, _, row = whole.tolist()
    exact = np.abs(step - whole) * [own.width, own.height, 1, own.width, own.height, 1] < 1e-3
    fits = exact.all() and factor > 0 and whole.tolist() == [factor, 0, column, 0, factor, row]
    return (factor, row, column) if fits and own.crs == target.crs else None


def _bad_bands(dataset: DatasetReader) -> set[int]:
    """ENVI's bad band list has a 0 for each."""
    flags = dataset.tags(ns="ENVI").get("bbl", "").strip("{} ").split(",") if dataset.driver == "ENVI" else []
    return {index for index, flag in enumerate(flags, 1) if re.fullmatch(r"0(\.0*)?(e\S+)?", flag.strip())}


def _without_alpha_tag(dataset: DatasetReader) -> DatasetReader:
    """A view of the same pixels, in which no band counts as transparency."""
    with dataset, MemoryFile(ext=".vrt") as file:
        rasterio.shutil.copy(dataset, file.name, driver="VRT")
        return open_raster(file.read().decode().replace("<ColorInterp>Alpha</ColorInterp>", ""))


def either(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """The union of two masks, where None is an empty one."""
    if first is None or second is None:
        return second if first is None else first
    return first | second


def find_gaps(values: np.ndarray, nodata: float | None, dtype: str) -> np.ndarray | None:
    gaps = None
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        gaps = ~finite
    if nodata is not None and math.isfinite(nodata):
        if np.dtype(dtype).kind != "f":
            marked = values == (nodata if nodata % 1 else int(nodata))
        elif abs(nodata) < 1e15:
            marked = values == np.array(nodata, dtype)
        else:  # a huge nodata value is often written with fewer digits than the pixels have
            marked = np.abs(values / np.float64(nodata) - 1) < 1e-2
        gaps = marked if gaps is None else gaps | marked
    return gaps if gaps is not None and gaps.any() else None


def _has_transparency(dataset: DatasetReader) -> bool:
    """GDAL tags the fourth 8-bit band as alpha unasked, and it is often near infrared. Its values tell."""
    if dataset.count == 1 or dataset.colorinterp[-1] != ColorInterp.alpha:
        return False
    if dataset.driver in ("PNG", "WEBP"):
        return True
    windows = list(Grid(dataset.width, dataset.height).windows(256, 256))
    seen = (dataset.read(dataset.count, window=window) for window in windows[:: len(windows) // 16 + 1])
    values = np.concatenate([each.ravel() for each in seen])
    opaque = 255 if values.dtype == np.uint8 else np.fmax.reduce(values)
    return bool(np.mean(values[values > 0] == opaque) > 0.8) if (values > 0).any() else False
