"""Masks drawn as pictures, in which each grey value or colour is a class."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from rasterio.windows import Window

from posteriori.errors import InputError, listing
from posteriori.io.image.pictures import COLORS, PictureLayer
from posteriori.io.raster import Grid, Layer, Legend
from posteriori.model.classes import MOST_CLASSES

COLOR = 2**56  # added to a packed colour, which sets its key apart from any grey value
FLAT, APART = 6, 32  # how little JPEG noise varies within a class, and how far it strays from it


def align_mask(layer: Layer, grid: Grid, downsample: float = 1.0) -> Layer:
    """A mask on an image's grid. It has the image's size at full resolution, or as it is read."""
    if len(layer.indexes) > 1 and layer.descriptions != COLORS:
        raise InputError(
            f"The mask '{layer.path}' has {len(layer.indexes)} bands. Give a grey or a colour picture."
        )
    own = layer.grid
    if isinstance(layer, PictureLayer) and not grid.matches(own):
        layer.shrink(downsample, blend=False)
    if not (grid.matches(layer.grid) or (grid.georeferenced and own.georeferenced)):
        raise InputError(
            f"The mask '{layer.path}' is {own.width} × {own.height} pixels and its image is "
            f"{grid.width * downsample:.0f} × {grid.height * downsample:.0f}. Both must have the same size."
        )
    layer.align(grid)
    return layer


class MaskKey:
    """The class id that each value or colour of some masks stands for.

    Attributes
    ----------
    ids
        Those that occur, in rising order.
    legend
        The names and colours of those that are colours.
    transparent
        Whether any pixel is transparent or nodata.
    """

    def __init__(self, masks: Callable[[], Iterable[Layer]]) -> None:
        exact, flat, indexes, clear = set[int](), Counter[int](), set[tuple[int, int]](), False
        for mask in masks():
            own = set[int]()
            for window in (mask.target or mask.grid).label_windows():
                values, drawn = _read(mask, window)
                clear |= not drawn.all()
                if _is_lossy(mask):
                    keys, counts = np.unique(_keys(_flat_pixels(values)), return_counts=True)
                    flat.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
                else:
                    own.update(np.unique(_keys(values)[drawn]).tolist())
                if len(own) > MOST_CLASSES:
                    raise InputError(
                        f"The mask '{mask.path}' has over {MOST_CLASSES:,} values or colours. Check that "
                        "the images and the masks have not changed places."
                    )
            exact |= own
            indexes |= _palette_indexes(mask, own)
        self._keys = np.array(sorted(_with_peaks(exact, flat)), np.int64)
        ids, shown, colors = _identify(self._keys.tolist(), indexes)
        self._ids, self.ids = np.array(ids, np.int64), sorted(ids)
        self.legend, self.transparent, self.notes = Legend(shown, colors, {}), clear, list[str]()
        if flat:
            snapped = listing(shown.get(id_, id_) for id_ in ids)
            self.notes.append(f"JPEG blurs a mask's values, so each was snapped to the nearest of {snapped}.")

    def read(self, mask: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class id, and whether it has one."""
        values, drawn = _read(mask, window)
        keys = _keys(values)
        if _is_lossy(mask):
            seen, inverse = np.unique(keys, return_inverse=True)
            distances = [np.square(_rgb(seen) - each).sum(axis=1) for each in _rgb(self._keys)]
            places = np.argmin(distances, axis=0)[inverse].reshape(keys.shape)
        else:
            places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return self._ids[places], drawn


def _is_lossy(mask: Layer) -> bool:
    return isinstance(mask, PictureLayer) and mask.picture.lossy


def _read(mask: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
    values, drawn = mask.read_raw(window)
    if not drawn.all():
        values = np.where(drawn, values, 0)
    if values.dtype.kind == "f" and (values % 1).any():
        raise InputError(f"The mask '{mask.path}' holds fractions. Give a whole number for each class.")
    return values >> 8 if len(values) == 3 and values.dtype == np.uint16 else values, drawn


def _keys(values: np.ndarray) -> np.ndarray:
    """One number for each pixel: its grey value, or else its colour."""
    if len(values) == 1:
        return values[0].astype(np.int64)
    red, green, blue = values.astype(np.int64)
    return np.where((red == green) & (green == blue), red, COLOR | red << 16 | green << 8 | blue)


def _rgb(keys: ArrayLike) -> np.ndarray:
    keys = np.asarray(keys, np.int64)[..., None]
    return np.where(keys >= COLOR, keys >> [16, 8, 0] & 255, keys)


def _flat_pixels(values: np.ndarray) -> np.ndarray:
    """The middles of the even squares of 5 × 5 pixels, which the ripples along edges are not."""
    height, width = (side // 5 * 5 for side in values.shape[1:])
    squares = np.array([values[:, y:height:5, x:width:5] for y in range(5) for x in range(5)])
    return squares[12][:, (np.ptp(squares, axis=0) <= FLAT).all(axis=0)]


def _with_peaks(exact: set[int], flat: Counter[int]) -> set[int]:
    """The exact values, and those common ones of JPEG masks that are not near a commoner."""
    keys, least = set(exact), flat.total() / 20_000
    for key, count in flat.most_common():
        if count >= max(least, 2) and all(np.abs(_rgb(key) - _rgb(other)).max() > APART for other in keys):
            rgb = _rgb(key)
            keys.add(int(_keys(np.select([rgb <= 3, rgb >= 252], [0, 255], rgb))))
    return keys


def _palette_indexes(mask: Layer, keys: set[int]) -> set[tuple[int, int]]:
    """The stored value behind each of a mask's keys."""
    if not isinstance(mask, PictureLayer) or mask.picture.palette is None:
        return set()
    entries = _keys(mask.picture.palette.T).tolist()
    return {(key, entries.index(key)) for key in keys if key in entries}


def _identify(
    keys: list[int], indexes: set[tuple[int, int]]
) -> tuple[list[int], dict[int, str], dict[int, str]]:
    """An id for each key, and the names and colours of those that are colours."""
    if all(key < COLOR for key in keys):
        return keys, {}, {}
    colors, stored = ["#" + bytes(rgb.clip(0, 255).tolist()).hex() for rgb in _rgb(keys)], dict(indexes)
    if len(keys) == len(indexes) == len(stored) == len(set(stored.values())):  # the palettes agree
        ids = [stored[key] for key in keys]
        return ids, {}, dict(zip(ids, colors, strict=True))
    ids = [k + (keys[0] != 0) for k in range(len(keys))]  # only black is 0
    return ids, dict(zip(ids, colors, strict=True)), dict(zip(ids, colors, strict=True))
