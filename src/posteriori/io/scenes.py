"""A scene: the bands of one or more files, on one grid, with their nodata and masks."""

import itertools
import os
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError, listing
from posteriori.io.bands import match_bands, name_bands, pick_bands
from posteriori.io.formats import file_name
from posteriori.io.masks import Mask
from posteriori.io.pictures import COLORS, PictureLayer
from posteriori.io.rasters import TILE
from posteriori.io.readers import open_layer

WINDOW_BYTES = 6 * 2**20


class Block(NamedTuple):
    """The values of a window as bands × rows × columns, and which pixels count, if not all."""

    values: np.ndarray
    valid: np.ndarray | None

    @classmethod
    def of(cls, values: np.ndarray, gaps: Sequence[np.ndarray | None], keep_gaps: bool) -> "Block":
        """A pixel is valid if it has every band or, with `keep_gaps`, any; its gaps are then NaN."""
        invalid = reduce(_either, gaps, None)
        if keep_gaps and invalid is not None:
            values = values.astype(np.result_type(values, np.float32))
            for band, gap in zip(values, gaps, strict=True):
                band[False if gap is None else gap] = np.nan
            invalid = np.isnan(values).all(axis=0)
        return cls(values, None).without(invalid)

    def without(self, hidden: np.ndarray | None) -> "Block":
        if hidden is None or not hidden.any():
            return self
        return Block(self.values, ~hidden if self.valid is None else self.valid & ~hidden)

    @property
    def rows(self) -> np.ndarray:
        """A row for each pixel."""
        return self.values.reshape(len(self.values), -1).T


class Scene:
    """Args:
    inputs: One raster, or several whose bands are stacked in order.
    bands: The bands to use, by name or place.
    mask: What to leave out; see `Mask`.
    nodata: The nodata value of bands that declare none.
    expected: The names of a model's bands, and how many its training scene had.
    resolution: The side of a pixel in µm, at which to read a picture whose own is known.

    Attributes:
    is_picture: Whether it is a photograph, micrograph or slide.
    microns: The side of a pixel as it is read, if known.
    downsample: How many pixels of the full resolution lie along that side.
    """

    def __init__(
        self,
        inputs: Any,
        *,
        bands: str | Sequence[Any] | None = None,
        mask: Any = None,
        nodata: float | None = None,
        expected: tuple[Sequence[str], int | None] | None = None,
        resolution: float | None = None,
    ) -> None:
        if resolution is not None and not 0 < resolution < np.inf:
            raise InputError(f"The resolution is the side of a pixel in µm, so it cannot be {resolution:g}.")
        layers = [open_layer(path) for path in as_list(inputs)]
        if not layers:
            raise InputError("No raster was given. Name the scene's file, or one file for each band.")
        if (
            len(
                photos := [
                    layer.path for layer in layers if layer.descriptions == COLORS and layer.is_picture
                ]
            )
            > 1
        ):
            raise InputError(
                f"{listing(photos, 3)} are colour pictures, not bands of one scene. Put them in a folder, "
                "and give the folder."
            )
        for layer in layers:
            if isinstance(layer, PictureLayer) and resolution and layer.microns:
                _resample(layer, resolution / layer.microns)
            layer.nodata = [nodata if value is None else value for value in layer.nodata]
        every = name_bands(layers)
        self.mask = None if mask is None else Mask(mask, every)
        usable = [band for band in every if self.mask is None or band != self.mask.band]
        self.source_bands, self.notes = len(usable), list[str]()
        self.bands = (
            usable if bands is None else [band for band in pick_bands(every, bands) if band in usable]
        )
        if not self.bands:
            raise InputError("The mask is the only band. Give the bands to classify too.")
        if expected is not None:
            self._match(*expected, by_hand=bands is not None)

        used = list(dict.fromkeys(band.layer for band in self.bands))
        crs = used[0].grid.crs
        finest = min(layer.grid.pixel_area_in(crs) for layer in used)
        self.grid = next(layer.grid for layer in used if layer.grid.pixel_area_in(crs) < 1.05 * finest)
        if resampled := [file_name(layer.path) for layer in used if layer.align(self.grid)]:
            self.notes.append(f"{listing(resampled)}: resampled to the finest grid, by nearest neighbour.")
        self.is_picture = len(layers) == 1 and layers[0].is_picture
        self.microns, self.downsample = used[0].microns, used[0].downsample
        if self.mask is not None:
            self.mask.align(self.grid, self.downsample)
        self.paths = [layer.path for layer in layers] + [self.mask and self.mask.path]

    def _match(self, names: Sequence[str], source_bands: int | None, by_hand: bool) -> None:
        try:
            same_stack = not by_hand and source_bands == self.source_bands
            self.bands, doubt = match_bands(self.bands, names, same_stack)
            self.notes += [doubt] if doubt and not by_hand else []
        except InputError:
            if not by_hand or len(self.bands) != len(names):
                raise

    def refuse_as_band(self, labels: Any) -> None:
        """A wildcard easily catches the label raster, and a model that sees the answer looks perfect."""
        if any(os.path.realpath(band.layer.path) == os.path.realpath(labels) for band in self.bands):
            raise InputError(f"The labels '{labels}' are also among the bands. Leave them out of the inputs.")

    def windows(self, size: int | None = None) -> list[Window]:
        """Windows that follow the file's blocks, so that each is decoded once, and the output's tiles."""
        if size is not None:
            if size < 1:
                raise InputError(f"The window size must be at least one pixel, not {size}.")
            return list(self.grid.windows(size, size))
        height, width = self.bands[0].layer.block
        depth = sum(np.dtype(band.layer.dtypes[band.number - 1]).itemsize for band in self.bands)
        pixels = min(WINDOW_BYTES // depth, 2**19)
        if width >= self.grid.width:  # strips
            width, height = self.grid.width, 2 ** int(np.log2(max(pixels // self.grid.width, 1)))
        else:
            width, height = (min(-(-side // TILE) * TILE, 4 * TILE) for side in (width, height))
            width *= max(pixels // (width * height), 1)
        return list(self.grid.windows(width, height))

    def read(self, window: Window, *, keep_gaps: bool = False) -> Block:
        parts, gaps = [], list[np.ndarray | None]()
        for layer, group in itertools.groupby(self.bands, lambda band: band.layer):
            indexes = [band.number for band in group]
            values, covered = layer.read(indexes, window)
            outside = None if covered is None else ~covered
            gaps += [_either(outside, gap) for gap in layer.gaps(values, indexes)]
            scale, offset = np.array([layer.scaling[index - 1] for index in indexes]).T[:, :, None, None]
            parts.append(values if (scale == 1).all() and not offset.any() else values * scale + offset)
        block = Block.of(parts[0] if len(parts) == 1 else np.concatenate(parts), gaps, keep_gaps)
        return block if self.mask is None else block.without(self.mask.hides(window))


def _resample(layer: PictureLayer, downsample: float) -> None:
    if downsample < 1 / 16:
        raise InputError(
            f"'{layer.path}' has pixels of {layer.microns:g} µm, which is {1 / downsample:,.0f} times too "
            "coarse. Check the resolution, and the pixel size that the file states."
        )
    if abs(downsample - 1) > 0.05:
        layer.shrink(downsample)


def _either(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return second if first is None else first if second is None else first | second


def as_list(inputs: Any) -> list[Any]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
