"""Fill that a scene's files do not declare, such as the border of zeros around a swath."""

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from posteriori.io.raster import Grid

USUAL = (0, -9999, -32768, -32767, 65535)
SIDE, LEAST = 16, 16  # of the places that are looked at, and the pixels of one that make a border


def find_fill(read: Callable[[Window], np.ndarray], grid: Grid) -> float | None:
    """A value that every band has along an edge, where the scene is otherwise of measurements, not of flags."""
    height, width = min(SIDE, grid.height), min(SIDE, grid.width)
    tops, lefts = (
        (0, (side - own) // 2, side - own) for side, own in ((grid.height, height), (grid.width, width))
    )
    looks = [
        read(Window(left, top, width, height)).reshape(-1, height * width) for top in tops for left in lefts
    ]
    for value in USUAL:
        filled = [(look == value).all(axis=0) for look in looks]
        rest = np.hstack([look[:, ~own] for look, own in zip(looks, filled, strict=True)])
        if max(own.sum() for own in filled) >= LEAST and not (rest.size and np.isin(rest, (0, 1)).all()):
            return value
    return None


def is_fill(values: np.ndarray, fill: float) -> np.ndarray | None:
    """Where all the bands have that value, if anywhere."""
    return (values == fill).all(axis=0) if (values[0] == fill).any() else None
