"""TIFF files that are pictures rather than scenes."""

import struct
from typing import Any, BinaryIO

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.io.image.photos import ORIENTATION
from posteriori.io.image.pictures import COLORS, Picture, shown_colors, spacing_from_dpi
from posteriori.io.raster import FileLayer, Pixels, open_raster

DESCRIPTION = 270


class PlainTiff(Picture):
    """Read by GDAL, so that it needs no extra."""

    def __init__(self, path: PathName) -> None:
        super().__init__(path)
        with open_raster(path) as dataset:
            tags, overviews = dataset.tags(), len(dataset.overviews(1))
            if dataset.colorinterp[0] == ColorInterp.palette:
                self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)[:, :3]
        self._layers = [FileLayer(path), *(FileLayer(path, overview_level=k) for k in range(overviews))]
        self.levels = [(layer.grid.height, layer.grid.width) for layer in self._layers]
        full = self._layers[0]
        self._indexes, self.block = full.indexes, full.block
        self._colors = None if self.palette is None else shown_colors(self.palette)
        count = len(full.indexes if self._colors is None else self._colors)
        self.channels = COLORS if count == 3 else (None,)
        self.dtype = full.dtypes[0] if self._colors is None else "uint8"
        per_inch = {"2": 1, "3": 2.54}.get(tags.get("TIFFTAG_RESOLUTIONUNIT", "2")[:1], 0)
        dpi = [float(tags.get(f"TIFFTAG_{axis}RESOLUTION", 0)) * per_inch for axis in "XY"]
        self.spacing = spacing_from_dpi(*dpi)

    def read(self, level: int, window: Window) -> Pixels:
        layer = self._layers[level]
        values, covered = layer.read(self._indexes, window)
        if self._colors is None:
            return values, covered
        (gaps,) = layer.gaps(values, [1])
        return self._colors[:, values[0]], covered if gaps is None else ~gaps


def read_tags(file: BinaryIO, head: bytes) -> dict[int, Any]:
    """The first page's tags, with the start of its description and its orientation. GDAL hides the latter."""
    offset, number, entry = _formats(head)
    tags = dict[int, Any]()
    try:
        file.seek(struct.unpack_from(offset, head, struct.calcsize(offset))[0])
        (count,) = struct.unpack(number, file.read(struct.calcsize(number)))
        entries = file.read(min(count, 4096) * struct.calcsize(entry))
        for tag, _, length, value in struct.iter_unpack(entry, entries):
            if tag == DESCRIPTION and length > len(value):
                file.seek(struct.unpack(offset, value)[0])
                value = file.read(min(length, 4096))
            tags.setdefault(
                tag, struct.unpack_from(offset[0] + "H", value)[0] if tag == ORIENTATION else value
            )
    except struct.error, ValueError, OSError:
        return {}  # GDAL will say what is wrong
    return tags


def lacks_pages(file: BinaryIO, head: bytes) -> bool:
    """Whether its chain of pages leads beyond its end. GDAL and tifffile give the pages before as if they were all."""
    offset, number, entry = map(struct.Struct, _formats(head))
    (start,), seen = offset.unpack_from(head, offset.size), {0}
    try:
        while start not in seen:
            seen.add(start)
            file.seek(start)
            (count,) = number.unpack(file.read(number.size))
            file.seek(count * entry.size, 1)
            (start,) = offset.unpack(file.read(offset.size))
    except struct.error, ValueError, OSError, OverflowError:
        return True
    return False


def _formats(head: bytes) -> list[str]:
    """Those of an offset, of the number of a page's tags, and of a tag."""
    order, big = "<" if head.startswith(b"II") else ">", b"+" in head[:4]
    return [order + each for each in (("Q", "Q", "HHQ8s") if big else ("I", "H", "HHI4s"))]
