"""Telling formats apart, without loading a library for any."""

import os
import re
import zipfile
import zlib
from os import PathLike, fspath
from pathlib import Path

from posteriori.atomic import PathName
from posteriori.errors import public
from posteriori.model import canonical

SEPARATORS = {".csv": ",", ".tsv": "\t"}
TEXT_TABLES = (*SEPARATORS, ".txt", ".psv")
PERHAPS_TABLES = (".data", ".dat", ".tab")  # ENVI and MapInfo use these too
PACKED_TABLES = tuple(text + packing for text in TEXT_TABLES + PERHAPS_TABLES for packing in (".gz", ".xz"))
OTHER_TABLES = (
    *(".csv.zip", ".csv.bz2", ".csv.zst", ".arff", ".feather", ".jsonl", ".numbers"),
    *(".dta", ".rda", ".rdata", ".rds", ".sas7bdat", ".sav"),
)
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
NIFTI = (".nii", ".nii.gz")
IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".svs", ".dcm", ".dicom", ".ima", *NIFTI)
ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")
GEOJSON = (".geojson", ".json")
GZIPPED_JSON = (".geojson.gz", ".json.gz")
SHAPES_ONLY = (*GEOJSON, *GZIPPED_JSON, ".shp", ".kml", ".gml", ".fgb")
VECTORS = (*SHAPES_ONLY, ".gpkg", ".sqlite", ".gdb", ".zip")  # the last four may hold rasters instead
# A zip file with an unknown compression or a password gives a RuntimeError.
BAD_ARCHIVE = OSError, EOFError, RuntimeError, UnicodeDecodeError, zipfile.BadZipFile, zlib.error


def is_url(path: object) -> bool:
    return isinstance(path, str) and bool(re.match(r"(/vsicurl/)?https?://", path, re.IGNORECASE))


def file_name(path: PathName) -> str:
    """The last part of a path or an address, without a query."""
    text = fspath(path)
    return Path(public(text.partition("?")[0]) if "://" in text or text.startswith("/vsi") else text).name


def suffix(path: PathName) -> str:
    name = file_name(path).lower()
    return ".nii.gz" if name.endswith(".nii.gz") else Path(name).suffix


def bare_name(path: PathName) -> str:
    """A file's name without its `suffix`."""
    name = file_name(path)
    return name[: len(name) - len(suffix(path))]


def ends_in(path: PathName, endings: tuple[str, ...]) -> bool:
    return file_name(path).lower().endswith(endings)


def image_stem(path: PathName) -> str:
    """What an image and its labels share of their names: "x.ome.tif" and "x.svs.geojson" are both "x"."""
    name = canonical(re.split(r"[/\\]", str(path))[-1])
    while suffix(name) in (*IMAGES, *VECTORS, ".ome", ".jp2", ".safe", ".tar", ".gz"):
        name = Path(name).stem
    return name


def is_bare_dicom(path: Path) -> bool:
    """Scanners name their files by a number or a UID, with no ending. A DICOMDIR only lists such files."""
    if ends_in(path, IMAGES) or path.stem.upper() == "DICOMDIR" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def output_stem(image: Path) -> str:
    """What the files that go with an image are called. The last part of a UID is no ending."""
    return image.name if is_bare_dicom(image) else bare_name(image)


def is_table(path: object) -> bool:
    if not isinstance(path, str | PathLike):
        return False
    if suffix(path) in PERHAPS_TABLES:
        beside = [Path(f"{path}.hdr"), *map(Path(path).with_suffix, (".hdr", ".HDR", ".map", ".MAP"))]
        return Path(path).is_file() and not any(map(Path.exists, beside))
    return ends_in(path, (*TEXT_TABLES, *PACKED_TABLES, *OTHER_TABLES, *PARQUET, *WORKBOOKS))


def is_plain_folder(path: object) -> bool:
    """Zarr and a geodatabase are folders too."""
    if not (isinstance(path, str | PathLike) and Path(path).is_dir()):
        return False
    return suffix(path) not in (".zarr", ".gdb") and not any(
        Path(path, each).exists() for each in ZARR_MARKERS
    )


def is_array(data: object) -> bool:
    """Whether it is NumPy, Dask or xarray data, or a column of a data frame."""
    shaped = hasattr(data, "shape") and hasattr(data, "dtype")
    return hasattr(data, "data_vars") or (shaped and not is_frame(data))


def is_frame(data: object) -> bool:
    return hasattr(type(data), "columns")


def is_shapes(data: object) -> bool:
    """Whether it is a GeoDataFrame, or its column of geometries."""
    return hasattr(type(data), "to_crs")


def is_lazy(array: object) -> bool:
    return hasattr(array, "dask")


def absolute(path: PathName) -> PathName:
    """A local path as a worker in another folder must know it."""
    return Path(path).absolute() if os.path.exists(path) else path  # noqa: PTH110
