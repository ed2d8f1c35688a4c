"""The bands in which Sentinel-2 and Landsat mark clouds and pixels without data."""

import re

import numpy as np

NAME = re.compile(r"(?<![a-z0-9])(SCL|QA_PIXEL)(?![a-z0-9])", re.IGNORECASE)
SCL_UNUSABLE = (0, 1)  # no data; saturated or defective
SCL_CLOUDS = (3, 8, 9, 10)  # shadow; cloud of medium and of high probability; thin cirrus
QA_FILL, QA_CLOUDS = 0b1, 0b11110  # dilated cloud, cirrus, cloud and shadow


def quality_kind(name: str) -> str | None:
    """ "SCL" or "QA_PIXEL", if the name of a band or a file says so."""
    found = NAME.search(name)
    return found[1].upper() if found else None


def unusable(kind: str, values: np.ndarray) -> np.ndarray:
    return _among(values, SCL_UNUSABLE) if kind == "SCL" else _flagged(values, QA_FILL)


def cloudy(kind: str, values: np.ndarray) -> np.ndarray:
    return _among(values, SCL_CLOUDS) if kind == "SCL" else _flagged(values, QA_CLOUDS)


def _among(values: np.ndarray, codes: tuple[int, ...]) -> np.ndarray:
    return np.logical_or.reduce([values == code for code in codes])


def _flagged(values: np.ndarray, bits: int) -> np.ndarray:
    return np.nan_to_num(values, nan=QA_FILL).astype(np.uint16, copy=False) & bits != 0
