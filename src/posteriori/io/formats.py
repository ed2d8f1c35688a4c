"""Telling tables from scenes by name, without loading a library for either."""

from os import PathLike
from pathlib import Path
from typing import Any

SEPARATORS = {".csv": ",", ".tsv": "\t"}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".svs", ".dcm", ".dicom")
GEOJSON = (".geojson", ".json")


def suffix(path: str | PathLike[str]) -> str:
    return Path(path).suffix.lower()


def is_table(path: Any) -> bool:
    return isinstance(path, str | PathLike) and suffix(path) in (*SEPARATORS, ".txt", *PARQUET, *WORKBOOKS)
