"""Choosing the reader for a file by its content. Scenes load no library for pictures."""

import struct
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.layers import Layer
from posteriori.io.photos import ORIENTATION, Dicom, Photo, Turned
from posteriori.io.pictures import COLORS, Picture, PictureLayer, Pixels, microns_from_dpi, shown_colors
from posteriori.io.rasters import open_raster

PHOTOS = b"\x89PNG", b"\xff\xd8\xff", b"BM"
TIFFS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
DESCRIPTION, GEO_TAGS = 270, {33550, 33922, 34264, 34735}


def open_layer(path: Any) -> Layer:
    if not Path(path).is_file():
        return Layer(path)  # GDAL also takes addresses, and parts of files
    try:
        with Path(path).open("rb") as file:
            head = file.read(132)
            tags = _tiff_tags(file, head) if head.startswith(TIFFS) else {}
    except OSError as error:
        raise InputError(f"Cannot open '{path}' ({error.strerror}). Check its permissions.") from None
    if head[128:] == b"DICM":
        _require(path, "pydicom")
        return PictureLayer(Dicom(path))
    description = tags.get(DESCRIPTION, b"")
    special = description.startswith((b"Aperio", b"ImageJ=")) or b"<OME" in description
    if special and not GEO_TAGS & tags.keys():
        return _slide(path)
    layer = Layer(path)
    if layer.grid.placed:
        if head.startswith(b"\x89PNG"):
            _check_png(path)
        return layer
    if head.startswith(PHOTOS):
        return PictureLayer(Photo(path))
    if not tags:
        return layer
    with open_raster(path) as dataset:
        paged, color = bool(dataset.subdatasets), dataset.colorinterp[0] == ColorInterp.red
    if paged:  # GDAL would read the first page alone
        return _slide(path)
    plain = layer.dtypes[0] in ("uint8", "uint16") and not any(layer.descriptions)
    if not (plain and len(layer.indexes) == (3 if color else 1) and set(layer.scaling) == {(1, 0)}):
        return layer
    picture, orientation = PlainTiff(path), tags.get(ORIENTATION, 1)
    found = PictureLayer(picture if orientation == 1 else Turned(picture, orientation))
    if picture.palette is None:
        found.nodata = layer.nodata[: len(found.indexes)]
    return found


class PlainTiff(Picture):
    """Read by GDAL, so that it needs no extra."""

    def __init__(self, path: Any) -> None:
        super().__init__(path)
        with open_raster(path) as dataset:
            tags, overviews = dataset.tags(), len(dataset.overviews(1))
            if dataset.colorinterp[0] == ColorInterp.palette:
                self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)[:, :3]
        self._layers = [Layer(path), *(Layer(path, overview_level=k) for k in range(overviews))]
        self.levels = [(layer.grid.height, layer.grid.width) for layer in self._layers]
        full = self._layers[0]
        self._indexes, self.block = full.indexes, full.block
        self._colors = None if self.palette is None else shown_colors(self.palette)
        self.channels = (
            COLORS if len(full.indexes if self._colors is None else self._colors) == 3 else (None,)
        )
        self.dtype = full.dtypes[0] if self._colors is None else "uint8"
        per_inch = {"2": 1, "3": 2.54}.get(tags.get("TIFFTAG_RESOLUTIONUNIT", "2")[:1], 0)
        self.microns = microns_from_dpi(float(tags.get("TIFFTAG_XRESOLUTION", 0)) * per_inch)

    def read(self, level: int, window: Window) -> Pixels:
        layer = self._layers[level]
        values, covered = layer.read(self._indexes, window)
        if self._colors is None:
            return values, covered
        (gaps,) = layer.gaps(values, [1])
        return self._colors[:, values[0]], covered if gaps is None else ~gaps


def _check_png(path: Any) -> None:
    """GDAL reads an 8-bit PNG that is cut short without complaint, and makes up the rest."""
    with Path(path).open("rb") as file:
        file.seek(8)
        while len(chunk := file.read(8)) == 8:
            if chunk[4:] == b"IEND":
                return
            file.seek(int.from_bytes(chunk[:4]) + 4, 1)
    raise InputError(f"Cannot read '{path}': the PNG is cut short. Copy or export it again.")


def _slide(path: Any) -> Layer:
    _require(path, "tifffile", "imagecodecs")
    from posteriori.io.slides import Slide

    return PictureLayer(Slide(path))


def _require(path: Any, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"Reading '{path}' needs the extra 'slides'. Install it with: pip install 'posteriori[slides]'"
        )


def _tiff_tags(file: BinaryIO, head: bytes) -> dict[int, Any]:
    """The first page's tags, with the start of its description and its orientation. GDAL hides the latter."""
    order, big = "<" if head.startswith(b"II") else ">", b"+" in head[:4]
    offset, number, entry = (order + each for each in (("Q", "Q", "HHQ8s") if big else ("I", "H", "HHI4s")))
    tags = dict[int, Any]()
    try:
        file.seek(struct.unpack_from(offset, head, 8 if big else 4)[0])
        (count,) = struct.unpack(number, file.read(struct.calcsize(number)))
        entries = file.read(min(count, 4096) * struct.calcsize(entry))
        for tag, _, length, value in struct.iter_unpack(entry, entries):
            if tag == DESCRIPTION and length > len(value):
                file.seek(struct.unpack(offset, value)[0])
                value = file.read(min(length, 4096))
            tags.setdefault(tag, struct.unpack_from(order + "H", value)[0] if tag == ORIENTATION else value)
    except (struct.error, ValueError, OSError):
        return {}  # GDAL will say what is wrong
    return tags
