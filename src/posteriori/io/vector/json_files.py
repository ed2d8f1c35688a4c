"""JSON files of shapes, which may be compressed, and whose they are. No library for shapes is loaded."""

import gzip
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import BAD_ARCHIVE, GEOJSON, GZIPPED_JSON, ends_in, suffix
from posteriori.io.raster import Grid

HEAD = 2**22  # the bytes in which a format shows itself
QUPATH = re.compile(
    rb'"object(Type|_type)"\s*:\s*"(annotation|detection|cell|tile|root)"|"Path(Annotation|Detection|Cell|Tile)Object"'
)
FEATURE = re.compile(rb'"Feature(Collection)?"')
LABELME = re.compile(rb'"shapes"\s*:\s*\[')
COCO = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[')


def is_json(path: PathName) -> bool:
    """Whether it is JSON on disk: plain, gzipped, or alone in a zip."""
    if not Path(path).is_file():
        return False
    if suffix(path) == ".zip" and zipfile.is_zipfile(path):
        with _reading(path), zipfile.ZipFile(path) as archive:
            names = _files_in(archive)
        return len(names) == 1 and suffix(names[0]) in GEOJSON
    return ends_in(path, GEOJSON + GZIPPED_JSON)


def is_coco(path: PathName) -> bool:
    return is_json(path) and _shows(_read(path, HEAD), COCO)


def in_pixels(path: PathName, grid: Grid) -> bool:
    """Whether it is JSON that counts in the pixels of an image, not on the ground."""
    if not is_json(path):
        return False
    head = _read(path, HEAD)
    return not grid.georeferenced or bool(QUPATH.search(head)) or _shows(head, LABELME) or _shows(head, COCO)


def load_json(path: PathName) -> Any:
    content = _read(path)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read '{path}' as JSON in UTF-8 ({error}). Export it again.") from None


def _shows(head: bytes, form: re.Pattern[bytes]) -> bool:
    """A feature of GeoJSON may have properties of any name."""
    found = form.search(head)
    return found is not None and not FEATURE.search(head, 0, found.start())


def _files_in(archive: zipfile.ZipFile) -> list[str]:
    """macOS adds a hidden twin of each file."""
    return [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]


def _read(path: PathName, size: int = -1) -> bytes:
    with _reading(path):
        if suffix(path) == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_files_in(archive)[0]) as member:
                return member.read(size)
        with gzip.open(path) if suffix(path) == ".gz" else Path(path).open("rb") as file:
            return file.read(size)


@contextmanager
def _reading(path: PathName) -> Iterator[None]:
    try:
        yield
    except BAD_ARCHIVE as error:
        raise InputError(f"Cannot read '{path}' ({error}). Check that the file is whole.") from None
