"""Aperio slides, OME-TIFF and ImageJ TIFF, tile by tile. Labels and thumbnails are never read."""

import itertools
import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.image.photos import decoding
from posteriori.io.image.pictures import COLORS, Picture, known_spacing, shown_colors, spacing_from_dpi
from posteriori.io.raster import Pixels, Spacing

CACHE_BYTES = 48 * 2**20  # neighbouring windows share the tiles along their edges
MICRONS = {"nm": 1e-3, "mm": 1e3, "cm": 1e4} | dict.fromkeys(("µm", "μm", "um", "micron", "microns"), 1.0)


class Slide(Picture):
    def __init__(self, path: PathName) -> None:
        super().__init__(path)
        with decoding(path), tifffile.TiffFile(path) as file:
            series: Any = file.series[0]
            page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
            stacked = [size for axis, size in sizes.items() if axis not in "YXS"]
            if len(stacked) > 1:
                raise InputError(f"'{path}' has several depths or times. Export one plane, or a projection.")
            self._planes = [[_Plane(each) for each in level.pages] for level in series.levels]
            if len(self._planes[0]) * page.samplesperpixel != math.prod(stacked) * sizes.get("S", 1):
                raise InputError(f"'{path}' does not list all its planes. Export it as an OME-TIFF.")
            self.levels = [(level.keyframe.imagelength, level.keyframe.imagewidth) for level in series.levels]
            self.dtype, self.block = series.dtype.name.replace("bool", "uint8"), self._planes[0][0].tile
            names, self.spacing = _described(file, page)
            count, single = len(self._planes[0]) * page.samplesperpixel, len(self._planes[0]) == 1
            self._alpha = single and tuple(page.extrasamples) in ((1,), (2,))
            count -= self._alpha
            color = single and count == 3 and page.photometric.name in ("RGB", "YCBCR")
            self.channels = COLORS if color else tuple(names) if len(names) == count else (None,) * count
            # ImageJ stores the tint in which it shows a channel as a palette, but the values are what counts.
            if single and page.photometric.name == "PALETTE" and not file.is_imagej:
                self.palette = (page.colormap.T >> 8).astype(np.uint8)
                self.channels = COLORS if len(shown_colors(self.palette)) == 3 else (None,)
                self.dtype = "uint8"
        tile_bytes = math.prod(self.block) * page.samplesperpixel * np.dtype(self.dtype).itemsize
        self._tile = lru_cache(max(CACHE_BYTES // tile_bytes, count + 1))(_Plane.decode)

    def read(self, level: int, window: Window) -> Pixels:
        with decoding(self.path):
            parts = [plane.read(window, self._tile) for plane in self._planes[level]]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if self.palette is not None:
            return shown_colors(self.palette)[:, values[0]], None
        return (values[:-1], values[-1] > 0) if self._alpha else (values, None)


class _Plane:
    """A page of the file. It holds no open handle, so threads can share it."""

    def __init__(self, page: Any) -> None:
        key = page.keyframe
        self._path, self._spans = Path(page.parent.filehandle.path), (page.dataoffsets, page.databytecounts)
        self._decode = partial(key.decode, jpegtables=page.jpegtables, jpegheader=key.jpegheader)
        self._separate, _, height, width, self._samples = key.shaped
        self._dtype = key.dtype.name.replace("bool", "uint8")
        strip = min(key.rowsperstrip or height, height), width
        self.tile = (key.tilelength, key.tilewidth) if key.is_tiled else strip
        self._down, self._across = -(-height // self.tile[0]), -(-width // self.tile[1])

    def decode(self, number: int) -> np.ndarray | None:
        offset, size = (int(each[number]) for each in self._spans)
        if not size:
            return None
        with self._path.open("rb") as file:
            file.seek(offset)
            return self._decode(file.read(size), number)[0][0]

    def read(self, window: Window, decode: Callable[..., np.ndarray | None]) -> np.ndarray:
        (top, bottom), (left, right) = window.toranges()
        height, width = self.tile
        values = np.zeros((window.height, window.width, self._separate, self._samples), self._dtype)
        rows, columns = range(top // height, -(-bottom // height)), range(left // width, -(-right // width))
        for sample, row, column in itertools.product(range(self._separate), rows, columns):
            if (tile := decode(self, (sample * self._down + row) * self._across + column)) is not None:
                y, x = row * height, column * width
                part = tile[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
                values[max(y - top, 0) :, max(x - left, 0) :, sample][: len(part), : part.shape[1]] = part
        return values.reshape(window.height, window.width, -1).transpose(2, 0, 1)


def _described(file: Any, page: Any) -> tuple[list[str | None], Spacing | None]:
    """The channels' names and the size of a pixel, which is all that is taken from the metadata."""
    if file.is_ome:
        pixels = next(ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Pixels"))
        keys = "PhysicalSizeX", "PhysicalSizeY"
        sides = [float(pixels.get(key, 0)) * MICRONS.get(pixels.get(f"{key}Unit", "µm"), 0) for key in keys]
        return [channel.get("Name") for channel in pixels.iterfind("{*}Channel")], known_spacing(*sides)
    if found := re.search(r"\|\s*MPP = (\d*[.,]?\d+)", page.description):
        side = float(found[1].replace(",", "."))  # a scanner writes numbers as its locale does
        return [], known_spacing(side, side)
    across, down = page.resolution
    if file.is_imagej and across and down:
        unit = str(file.imagej_metadata.get("unit")).replace("\\u00B5", "µ")
        labels = file.imagej_metadata.get("Labels")
        # The labels of a plain stack are often the names of files.
        named = isinstance(labels, list) and file.imagej_metadata.get("channels") == len(labels)
        microns = MICRONS.get(unit, 0)
        return labels if named else [], known_spacing(microns / across, microns / down)
    per_inch = {2: 1, 3: 2.54}.get(page.resolutionunit, 0)
    return [], spacing_from_dpi(across * per_inch, down * per_inch)
