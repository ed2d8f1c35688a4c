"""The pixels of a mask as keys: one number for each grey value or colour."""

import numpy as np
from numpy.typing import ArrayLike
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.raster import Grid, Layer

COLOR = 2**56  # added to a packed colour, which sets its key apart from any grey value


def grid_of(mask: Layer) -> Grid:
    return mask.target or mask.grid


def read_mask(mask: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The channels, which are 0 where nothing is drawn, and where something is."""
    values, drawn = mask.read_raw(window)
    if not drawn.all():
        values = np.where(drawn, values, 0)
    if values.dtype.kind == "f" and (values % 1).any():
        raise InputError(f"The mask '{mask.path}' holds fractions. Give a whole number for each class.")
    return values >> 8 if len(values) == 3 and values.dtype == np.uint16 else values, drawn


def keys_of(values: np.ndarray) -> np.ndarray:
    """One number for each pixel: its grey value, or else its colour."""
    if len(values) == 1:
        return values[0].astype(np.int64)
    red, green, blue = values.astype(np.int64)
    return np.where((red == green) & (green == blue), red, COLOR | red << 16 | green << 8 | blue)


def rgb_of(keys: ArrayLike) -> np.ndarray:
    keys = np.asarray(keys, np.int64)[..., None]
    return np.where(keys >= COLOR, keys >> [16, 8, 0] & 255, keys)


def key_counts(keys: np.ndarray) -> dict[int, int]:
    found, counts = np.unique(keys, return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


def distances(keys: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How far each pixel's colour is from each class's, squared, with the classes first."""
    seen, inverse = np.unique(keys, return_inverse=True)
    table = np.square(rgb_of(seen) - rgb_of(classes)[:, None]).sum(axis=2, dtype=np.int32)
    return table[:, inverse.reshape(keys.shape)]
