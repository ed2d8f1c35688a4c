"""Opening rasters with GDAL, and saying why one cannot be read."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import rasterio
from rasterio.enums import Interleaving
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from posteriori.atomic import PathName
from posteriori.errors import InputError, MissingFileError, near_path
from posteriori.io.formats import GEOJSON, IMAGES, is_table, is_url, suffix

# Images without georeferencing are welcome. The filter is set once, since threads cannot scope one safely.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

# Uncompressed pixels then go straight to their array, and not through the cache.
DIRECT = {"GTIFF_DIRECT_IO": "YES"}
# GDAL's cache would otherwise grow to 5% of the machine's memory, with blocks that are read once.
CACHE = {"GDAL_CACHEMAX": 32 * 2**20}
# Left alone, GDAL gives up on a busy server at once, and on a silent one never.
HTTP = {
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_HTTP_LOW_SPEED_TIME": 60,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
}
NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}  # each guess at one would be a request
UNSUPPORTED = {".hdf": "HDF4", ".ecw": "ECW", ".sid": "MrSID"}
RAW = (".img", ".dat", ".bil", ".bip", ".bsq", ".raw", ".flt")


def gdal() -> rasterio.Env:
    return rasterio.Env(**CACHE, **_unless_set(HTTP))


def configure_process() -> None:
    """The settings of `gdal` for good, for a worker whose threads come and go."""
    for name, value in CACHE.items():
        set_gdal_config(name, value)
    os.environ.update({name: str(value) for name, value in _unless_set(HTTP).items()})


def _unless_set(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in os.environ}


def open_raster(path: PathName, **options: Any) -> rasterio.DatasetReader:
    direct = suffix(path) in (".tif", ".tiff") and os.path.isfile(path)  # noqa: PTH113
    settings: dict[str, Any] = DIRECT if direct else {}
    try:
        with rasterio.Env(**_unless_set(HTTP | NO_SIDECARS if is_url(path) else settings)):
            dataset = rasterio.open(path, **options)
    except RasterioError as error:
        # To Windows a wildcard is no name at all, and GDAL words that differently.
        unmatched = "*" in str(path) and "does not exist" in str(error) and not is_url(path)
        if unmatched or "No such file" in str(error):
            raise MissingFileError(f"There is no file '{path}'.{near_path(path)} Check the path.") from None
        raise unreadable(path, error) from None
    except UnicodeDecodeError as error:  # GDAL's complaint quotes bytes of the file
        raise unreadable(path, OSError(error.object.decode(errors="replace"))) from None
    if not dataset.count:
        inside = f" Give one of its parts, such as '{dataset.subdatasets[0]}'." if dataset.subdatasets else ""
        raise InputError(f"'{path}' has no bands.{inside}")
    if direct and dataset.compression is None and _is_cut(dataset):
        dataset.close()
        raise unreadable(path, OSError("it ends before its last pixels"))
    return dataset


def _is_cut(dataset: rasterio.DatasetReader) -> bool:
    """Direct reads of strips pass over the end of a file in silence. Those of tiles report it."""
    rows, columns = dataset.block_shapes[0]
    if dataset.driver != "GTiff" or columns != dataset.width:
        return False
    bands = dataset.indexes if dataset.interleaving == Interleaving.band else [1]
    strips = product(bands, range(-(-dataset.height // rows)))
    end = max(sum(block_span(dataset, band, 0, row)) for band, row in strips)
    return end > os.path.getsize(dataset.name)  # noqa: PTH202


def block_span(dataset: rasterio.DatasetReader, band: int, column: int, row: int) -> list[int]:
    """Where a TIFF's tile or strip starts in the file, and its length."""
    items = f"BLOCK_OFFSET_{column}_{row}", f"BLOCK_SIZE_{column}_{row}"
    return [int(dataset.get_tag_item(item, "TIFF", band) or 0) for item in items]


def unreadable(path: PathName, error: BaseException) -> InputError:
    cause = str(error.__cause__ or error).rstrip(".")
    if is_url(path):  # GDAL's own words may quote any piece of a signed query
        status = re.search(r"HTTP (?:response|error) code ?: (\d{3})", cause)
        return InputError(
            f"Cannot read '{str(path).partition('?')[0]}'{f' (HTTP {status[1]})' if status else ''}. Check the "
            "address and the connection, and that it is a raster on a server that takes range requests."
        )
    if suffix(path) in (".gpkg", ".shp", *GEOJSON) and "not recognized" in cause:
        return InputError(
            f"Cannot read '{os.fspath(path)}' as a raster. Check the order of the arguments: shapes go after "
            "--labels, and a model first in `classify` or after --model in `assess`."
        )
    if reason := _kind_of_trouble(Path(path)):
        return InputError(f"Cannot read '{path}'. {reason}")
    # A mosaic's source may be remote, and GDAL names it by whatever follows its last slash.
    cause = re.sub(r"^\S+(?=, band \d)|\S*\?\S+", lambda name: _harmless(name[0]), cause)
    if suffix(path) == ".vrt" and "No such file" in cause:
        return InputError(f"'{path}' is made of other files, and one is missing ({cause}). Restore that one.")
    return InputError(f"Cannot read '{path}' as a raster ({cause}). Check that it is one, and whole.")


def _kind_of_trouble(path: Path) -> str | None:
    """Why a sound file may not open."""
    ending = path.suffix.lower()
    if kind := UNSUPPORTED.get(ending):
        return f"It is {kind}, which this build of GDAL does not read. Convert it to GeoTIFF, as QGIS can."
    if ending == ".hdr":
        return "It is the header of a raster. Give the file beside it that holds the pixels."
    has_header = (
        any(each.exists() for each in (path.with_suffix(".hdr"), Path(f"{path}.hdr"))) if path.name else True
    )
    if ending in RAW and path.is_file() and not has_header:
        return f"If it holds bare pixels, it needs its header, '{path.stem}.hdr', beside it. Copy that too."
    if ending in (".zip", ".tar", ".gz", ".tgz", ".7z"):
        return (
            "It is an archive, and not of a Sentinel-2 or Landsat product. Unpack it, and give the rasters."
        )
    return None


def _harmless(name: str) -> str:
    name = name.partition("?")[0]
    return name if re.fullmatch(r"[^=&%]+\.\w{2,4}", name) else "a source"


def files_of(inputs: Iterable[Any]) -> Iterator[PathName]:
    """Every local file behind some inputs: those that are named, a folder's images, and a raster's sources."""
    pending: list[Any] = [each.encoding.get("source") if hasattr(each, "dims") else each for each in inputs]
    seen = set[PathName]()
    for path in pending:
        if not isinstance(path, str | os.PathLike) or path in seen or is_url(path):
            continue
        seen.add(path)
        if Path(path).exists():
            yield path
        if Path(path).is_dir():
            pending += [each for each in Path(path).iterdir() if suffix(each) in (*IMAGES, *GEOJSON)]
        elif suffix(path) not in IMAGES and not is_table(path):  # a mosaic may have thousands of those
            with suppress(RasterioError, UnicodeDecodeError), rasterio.open(path) as dataset:
                pending += dataset.files
