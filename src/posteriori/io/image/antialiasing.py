"""Masks that were antialiased or resized, so that their edges blend the colours of the classes."""

from collections import Counter
from collections.abc import Iterable, Set
from itertools import combinations

import numpy as np
from rasterio.windows import Window

from posteriori.io.image.mask_values import distances, grid_of, key_counts, keys_of, read_mask, rgb_of
from posteriori.io.raster import Layer

LEAST_BLENDS = 3  # fewer may be classes, such as a border that is drawn around objects
REACH = 4  # how many pixels a blend may lie from the colours that it blends
NEAR, APART = 6, 32  # colours that differ only by rounding, and those that are plainly different
EVEN = 0.7  # the least part of a mask that is near an even area. Less of a photograph is
COMMON = 20  # times as many pixels as the usual blend has


def unblended_keys(masks: Iterable[Layer], keys: set[int], known: Set[int]) -> set[int] | None:
    """The keys that are classes, or None if the masks are not antialiased. The `known` ones are no blends."""
    from scipy import ndimage

    every, sloped, cores, solid = Counter[int](), Counter[int](), Counter[int](), set[int]()
    for mask in masks:
        if not mask.is_picture or mask.dtypes[0] != "uint8":
            return None
        near_even = 0
        for window in grid_of(mask).label_windows():
            values, drawn = read_mask(mask, window)
            own, (even, slope) = keys_of(values), _relief(values)
            every.update(key_counts(own[drawn]))
            sloped.update(key_counts(own[drawn & slope]))
            solid.update(key_counts(own[drawn & even]))
            # Beside what is transparent, a pixel may be too faint to have kept its colour.
            cores.update(key_counts(own[ndimage.minimum_filter(drawn, 3) & ~slope]))
            near_even += int(np.count_nonzero(ndimage.maximum_filter(even, 2 * REACH + 1)))
        if near_even < EVEN * np.prod(grid_of(mask).shape) or len(keys - solid - known) < LEAST_BLENDS:
            return None
    blends = {key for key in every.keys() - solid - known if 2 * sloped[key] > every[key]}
    if len(blends) < LEAST_BLENDS:
        return None
    usual = np.median([every[key] for key in blends])
    classes = _classes(cores, solid, blends, float(usual))
    return classes | {key for key in every.keys() & known if _gap(key, classes) > NEAR}


def _classes(counts: Counter[int], solid: set[int], blends: set[int], usual: float) -> set[int]:
    """The colours of even areas, and those of thin strokes, which have none."""
    classes = set[int]()
    for key in sorted(solid, key=counts.__getitem__, reverse=True):
        if _gap(key, classes) > NEAR:
            classes.add(key)
    for key, count in counts.most_common():
        if key in blends or _gap(key, classes) <= APART:
            continue
        if count > COMMON * usual or (count > usual and not _is_mixture(key, classes)):
            classes.add(key)
    return classes


def snap(mask: Layer, window: Window, classes: np.ndarray) -> np.ndarray:
    """Each pixel's place among the classes: the most like it of those around it.

    The most like it of all would put a line of grey between black and white.
    """
    from scipy import ndimage

    grid, halo = grid_of(mask), REACH + 1
    wide = Window(
        window.col_off - halo, window.row_off - halo, window.width + 2 * halo, window.height + 2 * halo
    )
    wide = wide.intersection(Window(0, 0, grid.width, grid.height))
    values, _ = read_mask(mask, wide)
    unlike = distances(keys_of(values), classes)
    pure = (unlike == 0) & ~_relief(values)[1]
    around = ndimage.maximum_filter(pure, 2 * REACH + 1, axes=(1, 2))
    possible = around | (around.sum(axis=0) < 2)
    places = np.where(possible, unlike, np.iinfo(unlike.dtype).max).argmin(axis=0)
    top, left = window.row_off - wide.row_off, window.col_off - wide.col_off
    return places[top : top + window.height, left : left + window.width]


def _relief(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels whose neighbours are all like them, and those on a steep slope between their neighbours."""
    from scipy import ndimage

    low, high = (
        extreme(values, 3, axes=(1, 2)) for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    between = (low < values) & (values < high) & (high - low > APART)
    return (low == high).all(axis=0), between.any(axis=0)


def _gap(key: int, others: set[int]) -> float:
    return np.abs(rgb_of(list(others)) - rgb_of(key)).max(axis=1).min(initial=255)


def _is_mixture(key: int, classes: set[int]) -> bool:
    color = rgb_of(key)
    for first, second in combinations(rgb_of(list(classes)), 2):
        step = second - first
        share = np.clip((color - first) @ step / (step @ step), 0, 1)
        if np.abs(first + share * step - color).max() <= APART:
            return True
    return False
