"""Choosing the reader for a file by its content. Scenes load no library for pictures."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from rasterio.enums import ColorInterp

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import NIFTI, suffix
from posteriori.io.image.photos import ORIENTATION, Photo, Turned
from posteriori.io.image.pictures import PictureLayer
from posteriori.io.image.stacks import Stack
from posteriori.io.image.tiff import DESCRIPTION, PlainTiff, lacks_pages, read_tags
from posteriori.io.raster import FileLayer, Grid, Layer, open_raster

PNG = b"\x89PNG"
PHOTOS = PNG, b"\xff\xd8\xff", b"BM"
TIFFS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
GEO_TAGS = {33550, 33922, 34264, 34735}


class Header(NamedTuple):
    """The first bytes of a file and, for a TIFF, its first page's tags."""

    path: PathName
    start: bytes
    tags: dict[int, Any]


def open_layer(path: PathName) -> Layer:
    """The file as the first of `STACKS` or `READERS` that knows it gives it, or else as GDAL does."""
    if (stack := open_stack(path)) is not None:
        if len(stack) > 1:
            raise InputError(
                f"'{path}' is a stack of {len(stack)} planes, and one image is needed here. Give one."
            )
        return stack[0]
    if (header := _header(path)) is None:
        return FileLayer(path)  # GDAL also takes addresses, folders, and parts of files
    return next(filter(None, (reader(header) for reader in READERS)), None) or FileLayer(path)


def open_stack(path: PathName) -> Stack | None:
    """The file's planes, if it is of a format that may have several."""
    header = _header(path)
    return next(filter(None, (reader(header) for reader in STACKS)), None) if header else None


def _header(path: PathName) -> Header | None:
    if not Path(path).is_file():
        return None
    try:
        with Path(path).open("rb") as file:
            start = file.read(132)
            return Header(path, start, read_tags(file, start) if start.startswith(TIFFS) else {})
    except OSError as error:
        raise InputError(f"Cannot open '{path}' ({error.strerror}). Check its permissions.") from None


def _dicom(header: Header) -> Stack | None:
    if header.start[128:] != b"DICM":
        return None
    _require(header.path, "pydicom", "imagecodecs", "tifffile")
    from posteriori.io.image.dicom import Dicom

    return Dicom(header.path)


def _nifti(header: Header) -> Stack | None:
    if suffix(header.path) not in NIFTI:
        return None
    _require(header.path, "nibabel", "tifffile")
    from posteriori.io.image.nifti import Nifti

    return Nifti(header.path)


def _pages(header: Header) -> Stack | None:
    """The TIFFs of which GDAL would read only the first page, or not the size of a pixel."""
    if not header.tags or GEO_TAGS & header.tags.keys():
        return None
    with Path(header.path).open("rb") as file:
        if lacks_pages(file, header.start):
            raise InputError(f"Cannot read '{header.path}': the TIFF is cut short. Copy or export it again.")
    description = header.tags.get(DESCRIPTION, b"")
    if not (description.startswith((b"Aperio", b"ImageJ=")) or b"<OME" in description):
        with open_raster(header.path) as dataset:
            if not dataset.subdatasets or Grid.of(dataset).georeferenced:
                return None
    _require(header.path, "tifffile", "imagecodecs")
    from posteriori.io.image.slides import TiffStack

    return TiffStack(header.path)


def _photo(header: Header) -> Layer | None:
    if not header.start.startswith(PHOTOS):
        return None
    if not _is_scene_or_map(layer := FileLayer(header.path)):
        return PictureLayer(Photo(header.path))
    if header.start.startswith(PNG):
        _check_png(header.path)
    return layer


def _tiff(header: Header) -> Layer | None:
    if not header.tags:
        return None
    if _is_scene_or_map(layer := FileLayer(header.path)):
        return layer
    with open_raster(header.path) as dataset:
        color = dataset.colorinterp[0] == ColorInterp.red
    plain = layer.dtypes[0] in ("uint8", "uint16") and not any(layer.descriptions)
    if not (plain and len(layer.indexes) == (3 if color else 1) and set(layer.scaling) == {(1, 0)}):
        return layer
    picture, orientation = PlainTiff(header.path), header.tags.get(ORIENTATION, 1)
    found = PictureLayer(picture if orientation == 1 else Turned(picture, orientation))
    if picture.palette is None:
        found.nodata = layer.nodata[: len(found.indexes)]
    return found


STACKS: list[Callable[[Header], Stack | None]] = [_dicom, _nifti, _pages]
READERS: list[Callable[[Header], Layer | None]] = [_photo, _tiff]


def _is_scene_or_map(layer: Layer) -> bool:
    return layer.grid.georeferenced or bool(layer.legend.names)


def _check_png(path: PathName) -> None:
    """GDAL reads an 8-bit PNG that is cut short without complaint, and makes up the rest."""
    with Path(path).open("rb") as file:
        file.seek(8)
        while len(chunk := file.read(8)) == 8:
            if chunk[4:] == b"IEND":
                return
            file.seek(int.from_bytes(chunk[:4]) + 4, 1)
    raise InputError(f"Cannot read '{path}': the PNG is cut short. Copy or export it again.")


def _require(path: PathName, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"Reading '{path}' needs the extra 'slides'. Install it with: pip install 'posteriori[slides]'"
        )
