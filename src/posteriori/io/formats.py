"""Telling tables from scenes by name, without loading a library for either."""

import re
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from posteriori.errors import public

SEPARATORS = {".csv": ",", ".tsv": "\t"}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".svs", ".dcm", ".dicom")
GEOJSON = (".geojson", ".json")


def is_url(path: Any) -> bool:
    return isinstance(path, str) and bool(re.match(r"(/vsicurl/)?https?://", path, re.IGNORECASE))


def file_name(path: str | PathLike[str]) -> str:
    """The last part of a path or an address, without a query."""
    text = fspath(path)
    return Path(public(text.partition("?")[0]) if "://" in text or text.startswith("/vsi") else text).name


def suffix(path: str | PathLike[str]) -> str:
    return Path(file_name(path)).suffix.lower()


def is_table(path: Any) -> bool:
    return isinstance(path, str | PathLike) and suffix(path) in (*SEPARATORS, ".txt", *PARQUET, *WORKBOOKS)
