"""Aperio slides, OME-TIFF, ImageJ TIFF and any TIFF of several pages, tile by tile."""

import itertools
import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError, counted
from posteriori.io.image.descriptions import describe, map_tags
from posteriori.io.image.photos import decoding
from posteriori.io.image.pictures import COLORS, Picture, shown_colors
from posteriori.io.image.stacks import Stack, joined
from posteriori.io.raster import Legend, Pixels

CACHE_BYTES = 48 * 2**20  # neighbouring windows share the tiles along their edges
ASIDES = "label", "macro", "thumbnail", "overview"  # a scanner's pictures of the glass, which are never read
APERIO_YCBCR = 33003
TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)  # as in JFIF


class TiffStack(Stack):
    """Series that are like the first lie along one more axis.

    Attributes
    ----------
    pages
        For each level of the pyramid, an array of planes × channels. It has None where the file lacks a page.
    """

    def __init__(self, path: PathName) -> None:
        super().__init__(path)
        with decoding(path), tifffile.TiffFile(path) as file:
            every: list[Any] = list(file.series)
            first, page = every[0], every[0].keyframe
            images = [k for k, each in enumerate(every) if k == 0 or not _is_aside(each)]
            described = describe(file)
            kinds = [(_kind(each), own.spacing) for each, own in zip(every, described, strict=True)]
            alike = [every[k] for k in images if kinds[k] == kinds[0]]
            if others := len(images) - len(alike):
                self.notes = [
                    f"The file has {counted(others, 'more image')} of another size or kind than its first, left "
                    "out here. To use those, save each as a file of its own."
                ]
            self.form = "ome" if file.is_ome else "imagej" if file.is_imagej else "tiff"
            names, self.sides, self.steps = described[0]
            self.levels = [(level.keyframe.imagelength, level.keyframe.imagewidth) for level in first.levels]
            self._arrange(alike)
            self.block, self.dtype = _tile_shape(page), first.dtype.name.replace("bool", "uint8")
            tags, self.nodata = map_tags(page)
            self.legend = Legend.from_tags(tags, path)
            self._find_channels(page, names)
        tile_bytes = math.prod(self.block) * page.samplesperpixel * np.dtype(self.dtype).itemsize
        self.tile = lru_cache(max(CACHE_BYTES // tile_bytes, len(self.channels) + 1))(_Page.decode)

    def _arrange(self, series: list[Any]) -> None:
        """Sort the pages into planes and channels."""
        first = series[0]
        count = first.size // first.keyframe.size
        if len(first.pages) != count or first.keyframe.imagedepth > 1:
            raise InputError(f"'{self.path}' does not list all its planes. Export it as an OME-TIFF.")
        # The leading axes run from page to page, and the others within one.
        leading = next(k for k in range(first.ndim + 1) if math.prod(first.shape[:k]) == count)
        axes, shape = "R" + first.axes[:leading].replace("I", "Q"), (len(series), *first.shape[:leading])
        channels = [k for k, axis in enumerate(axes) if axis in "CSE"]  # E is the wavelength
        planes = [k for k in range(len(axes)) if k not in channels]
        self.axes = "".join(axes[k] for k in planes if shape[k] > 1)
        self.shape = tuple(shape[k] for k in planes if shape[k] > 1)
        self.pages = []
        for level in range(len(self.levels)):
            pages = [page and _Page(page) for each in series for page in each.levels[level].pages]
            self.pages.append(
                np.array(pages).reshape(shape).transpose(planes + channels).reshape(len(self), -1)
            )
        self.may_be_bands = len(self.shape) == 1 and not channels
        self.often_bands = self.may_be_bands and self.axes == "Q" and first.keyframe.samplesperpixel == 1

    def _find_channels(self, page: Any, names: list[str | None]) -> None:
        self.samples, single = page.samplesperpixel, self.pages[0].shape[1] == 1
        self.alpha = single and tuple(page.extrasamples) in ((1,), (2,))
        count = self.pages[0].shape[1] * self.samples - self.alpha
        color = single and count == 3 and page.photometric.name in ("RGB", "YCBCR")
        self.channels = COLORS if color else tuple(names) if len(names) == count else (None,) * count
        self.palette = None
        # ImageJ stores the tint in which it shows a channel as a palette, but the values are what counts.
        if single and page.photometric.name == "PALETTE" and self.form != "imagej" and not self.legend.names:
            self.palette, self.dtype = (page.colormap.T >> 8).astype(np.uint8), "uint8"
            self.channels = COLORS if len(shown_colors(self.palette)) == 3 else (None,)

    def picture(self, plane: int) -> Slide:
        return Slide(self, plane)


class Slide(Picture):
    """One plane."""

    def __init__(self, stack: TiffStack, number: int) -> None:
        super().__init__(stack.path)
        self._stack, self._number = stack, number
        self.levels, self.block, self.spacing = stack.levels, stack.block, stack.sides
        self.channels, self.dtype, self.palette = stack.channels, stack.dtype, stack.palette

    def read(self, level: int, window: Window) -> Pixels:
        stack, shape = self._stack, (window.height, window.width)
        with decoding(self.path):
            parts = [
                page.read(window, stack.tile)
                if page
                else (np.zeros((stack.samples, *shape), self.dtype), np.zeros(shape, bool))
                for page in stack.pages[level][self._number]
            ]
        values, covered = joined(parts)
        if self.palette is not None:
            return shown_colors(self.palette)[:, values[0]], covered
        if not stack.alpha:
            return values, covered
        return values[:-1], values[-1] > 0 if covered is None else covered & (values[-1] > 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Slide, (self._stack, self._number)


class _Page:
    """It holds no open handle, so threads can share it."""

    def __init__(self, page: Any) -> None:
        key = page.keyframe
        self._path, self._spans = Path(page.parent.filehandle.path), (page.dataoffsets, page.databytecounts)
        self._decode = partial(key.decode, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
        self._separate, _, height, width, self._samples = key.shaped
        self._dtype, self._tile = key.dtype.name.replace("bool", "uint8"), _tile_shape(key)
        self._down, self._across = -(-height // self._tile[0]), -(-width // self._tile[1])
        self._ycbcr = key.compression == APERIO_YCBCR and self._samples == 3

    def decode(self, number: int) -> np.ndarray | None:
        offset, size = (int(each[number]) for each in self._spans)
        if not size:
            return None
        with self._path.open("rb") as file:
            file.seek(offset)
            stream = file.read(size)
        tile = self._decode(stream, number)[0][0]
        if self._ycbcr and not _decodes_to_rgb(stream):
            return (
                np.rint((tile - np.array([0, 128, 128], np.float32)) @ TO_RGB).clip(0, 255).astype(np.uint8)
            )
        return tile

    def read(self, window: Window, decode: Callable[..., np.ndarray | None]) -> Pixels:
        """A scanner leaves out the tiles in which it saw no tissue. Those are not covered."""
        (top, bottom), (left, right) = window.toranges()
        height, width = self._tile
        values = np.zeros((window.height, window.width, self._separate, self._samples), self._dtype)
        covered = np.ones((window.height, window.width), bool)
        rows, columns = range(top // height, -(-bottom // height)), range(left // width, -(-right // width))
        for sample, row, column in itertools.product(range(self._separate), rows, columns):
            y, x = row * height, column * width
            place = np.s_[max(y - top, 0) : y + height - top, max(x - left, 0) : x + width - left]
            if (tile := decode(self, (sample * self._down + row) * self._across + column)) is None:
                covered[place] = False
            else:
                part = tile[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
                values[*place, sample][: len(part), : part.shape[1]] = part
        values = values.reshape(window.height, window.width, -1).transpose(2, 0, 1)
        return values, None if covered.all() else covered


def _tile_shape(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return min(page.rowsperstrip or page.imagelength, page.imagelength), page.imagewidth


def _is_aside(series: Any) -> bool:
    return series.keyframe.is_reduced or series.name.lower().removesuffix(" image") in ASIDES


def _kind(series: Any) -> tuple[Any, ...]:
    return series.axes, series.dtype, series.keyframe.shaped, [level.shape for level in series.levels]


def _decodes_to_rgb(stream: bytes) -> bool:
    """imagecodecs converts JPEG 2000 that has subsampled chroma, or that a JP2 box declares as sYCC."""
    boxes, _, size = stream.partition(b"\xff\x4f\xff\x51")
    return size[42] > 1 or b"colr\x01\0\0\0\0\0\x12" in boxes  # the second component's step across
