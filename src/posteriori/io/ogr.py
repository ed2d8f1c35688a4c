"""Finding and reading the layers of a vector file, also within a zip. Pyogrio loads pandas, so it is imported late."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import BAD_ARCHIVE, suffix

ZIPPED = (".shp", ".gpkg", ".geojson", ".kml", ".gml", ".fgb", ".tab", ".sqlite", ".gdb")


class VectorLayer(NamedTuple):
    """A layer's name, within what GDAL is to open."""

    source: PathName
    name: str


class Records(NamedTuple):
    """The geometries of a layer as WKB, their fields and their CRS."""

    wkb: np.ndarray
    fields: dict[str, np.ndarray]
    crs: str | None


def list_layers(path: PathName) -> dict[str, VectorLayer]:
    """The layers that have geometries, by name. Where a name repeats in a zip, it comes with its file."""
    import pyogrio

    members = _members(path) if suffix(path) == ".zip" else {"": path}
    try:
        found = [
            (member, VectorLayer(source, name))
            for member, source in members.items()
            for name, geometry in pyogrio.list_layers(source)
            if geometry
        ]
    except pyogrio.errors.DataSourceError as error:
        raise _unreadable(path, error) from None
    repeats = len({layer.name for _, layer in found}) < len(found)
    return {f"{member}:{layer.name}" if repeats else layer.name: layer for member, layer in found}


def _members(path: PathName) -> dict[str, PathName]:
    """The vector files in a zip, at any depth. GDAL looks only at the top."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = [PurePosixPath(name) for name in archive.namelist()]
    except BAD_ARCHIVE as error:
        raise _unreadable(path, error) from None
    # A geodatabase is a folder, and macOS adds a hidden twin of each file.
    found = {each for file in files for each in (file, file.parent) if each.suffix.lower() in ZIPPED}
    shown = sorted(
        str(each) for each in found if not each.name.startswith(".") and "__MACOSX" not in each.parts
    )
    return {member: f"/vsizip/{{{Path(path).absolute()}}}/{member}" for member in shown}


def read_layer(path: PathName, layer: VectorLayer) -> Records:
    """`path` is the file as the user knows it. A shapefile that declares no encoding is UTF-8."""
    import pyogrio.raw
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        # GDAL turns a declared encoding into UTF-8. Pyogrio reports any other as Latin-1.
        declared = pyogrio.read_info(layer.source, layer=layer.name)["encoding"] == "UTF-8"
        meta, _, wkb, columns = pyogrio.raw.read(
            layer.source, layer=layer.name, force_2d=True, encoding=None if declared else "UTF-8"
        )
    except (DataSourceError, DataLayerError) as error:
        raise _unreadable(path, error) from None
    except UnicodeDecodeError:
        remedy = "Save it again as UTF-8."
        if suffix(layer.source) in (".shp", ".dbf", ""):
            remedy = f"Name its encoding, such as 1252, in a text file '{layer.name}.cpg' beside the .dbf."
        raise InputError(f"The text in '{path}' is not UTF-8. {remedy}") from None
    return Records(wkb, dict(zip(meta["fields"].tolist(), columns, strict=True)), meta["crs"])


def _unreadable(path: PathName, error: Exception) -> InputError:
    return InputError(f"Cannot read the shapes in '{path}' ({error}). Check that the file is whole.")
