"""The pixels of a mask as keys: one number for each grey value or colour."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice

import numpy as np
from numpy.typing import ArrayLike
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.raster import Grid, Layer
from posteriori.scattering import scattered

COLOR = 2**56  # added to a packed colour, which sets its key apart from any grey value
ROUNDING = 0.02  # by which a value may miss a whole number, as those of a NIfTI with a slope do
GLANCES, PLANES, SIDE = (
    48,
    12,
    2048,
)  # how many planes are looked at in all and in one stack, and how much of each


def grid_of(mask: Layer) -> Grid:
    return mask.target or mask.grid


def read_mask(mask: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The channels, which are 0 where nothing is drawn, and where something is."""
    values, drawn = mask.read_raw(window)
    if not drawn.all():
        values = np.where(drawn, values, 0)
    if values.dtype.kind == "f":
        stored, values = values, np.rint(values)
        if (np.abs(stored - values) > ROUNDING).any():
            raise InputError(f"The mask '{mask.path}' holds fractions. Give a whole number for each class.")
    return values >> 8 if len(values) == 3 and values.dtype == np.uint16 else values, drawn


def keys_of(values: np.ndarray) -> np.ndarray:
    """One number for each pixel: its grey value, or else its colour."""
    if len(values) == 1:
        return values[0].astype(np.int64)
    red, green, blue = values.astype(np.int64)
    return np.where((red == green) & (green == blue), red, COLOR | red << 16 | green << 8 | blue)


def _read_keys(mask: Layer, window: Window) -> np.ndarray:
    return keys_of(read_mask(mask, window)[0])


def glances(
    masks: Iterable[Layer], read: Callable[[Layer, Window], np.ndarray] = _read_keys
) -> Iterator[list[np.ndarray]]:
    """For each of the first files that are not empty, the middles of some such planes from all over it."""

    def middles(planes: list[Layer]) -> Iterator[np.ndarray]:
        waiting = scattered(planes)
        planes.clear()  # a plane that has been read holds its pixels
        while waiting:
            grid = grid_of(mask := waiting.pop())
            width, height = min(grid.width, SIDE), min(grid.height, SIDE)
            yield read(mask, Window((grid.width - width) // 2, (grid.height - height) // 2, width, height))

    seen = 0
    for _, planes in groupby(masks, lambda mask: mask.path):
        if found := list(islice(filter(np.any, middles(list(planes))), PLANES)):
            yield found
        if (seen := seen + len(found)) >= GLANCES:
            return


def key_of_color(color: str) -> int:
    """From "#rrggbb"."""
    return int(keys_of(np.array(list(bytes.fromhex(color[1:])))))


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
