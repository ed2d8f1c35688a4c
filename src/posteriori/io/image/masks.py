"""Masks drawn as pictures, in which each grey value or colour is a class."""

from collections import Counter
from collections.abc import Callable, Iterable, Set

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError, listing
from posteriori.io.image.antialiasing import LEAST_BLENDS, snap, unblended_keys
from posteriori.io.image.instances import SEVERAL, Meaning, meaning_of_values
from posteriori.io.image.mask_values import COLOR, distances, grid_of, key_counts, keys_of, read_mask, rgb_of
from posteriori.io.image.pictures import COLORS, PictureLayer
from posteriori.io.raster import FULL, Downsample, Grid, Layer, Legend
from posteriori.model.classes import MOST_CLASSES

BACKGROUND = "background"
FLAT, APART = 6, 32  # how little JPEG noise varies within a class, and how far it strays from it


def align_mask(layer: Layer, grid: Grid, downsample: Downsample = FULL) -> Layer:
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
            f"{grid.full_size(downsample)}. Both must have the same size."
        )
    layer.align(grid)
    return layer


class MaskKey:
    """The class id that each value or colour of some masks stands for.

    With `fill`, what is transparent is a class, the background. With `objects`, instance masks are looked for.
    The `known` keys are classes to the user, a model or a map.

    Attributes
    ----------
    ids
        Those that occur, in rising order.
    legend
        The names and colours of those that are colours.
    transparent
        Whether any pixel has no class for being transparent or nodata.
    meaning
        That of the values. If they number objects, those are all one class.
    """

    def __init__(
        self,
        masks: Callable[[], Iterable[Layer]],
        *,
        fill: bool = False,
        objects: bool = False,
        known: Set[int] = frozenset(),
    ) -> None:
        found = _Values(masks(), fill)
        many = not found.flat and len(found.exact) > LEAST_BLENDS
        pure = unblended_keys(masks(), found.exact, known) if many else None
        self._fill, self._blended, self.transparent = fill, pure is not None, found.gaps
        unknown = 2 * len(found.exact & known) <= len(found.exact)
        guess = objects and unknown and not pure and len(found.exact) >= SEVERAL
        self.meaning: Meaning = meaning_of_values(masks()) if guess else "classes"
        self._instances = self.meaning == "objects"
        if found.crowded and not (pure or self._instances):
            raise InputError(
                f"The mask '{found.crowded}' has over {MOST_CLASSES:,} values or colours. Check that "
                "the images and the masks have not changed places."
            )
        keys = sorted(pure or _with_peaks(found.exact, found.flat))
        if self._instances:
            ids = [0, 1] if 0 in keys else [1]
            shown, colors = {id_: (BACKGROUND, "object")[id_] for id_ in ids}, dict[int, str]()
        elif found.filled and keys == [0]:  # black on clear, where 0 belongs to the background
            ids, shown, colors = [1], {}, {}
        else:
            ids, shown, colors = _identify(keys, {each for each in found.indexes if each[0] in keys})
        self.notes = list[str]()
        if found.flat or pure:
            cause = "Antialiasing" if pure else "JPEG"
            snapped = listing(shown.get(id_, id_) for id_ in ids)
            self.notes.append(
                f"{cause} blurs a mask's values, so each was snapped to the nearest of {snapped}."
            )
        self._keys, self._ids = np.array(keys, np.int64), np.array(ids, np.int64)
        self._background = 0 if self._instances else min(set(range(len(ids) + 1)) - set(ids))
        if found.filled:
            ids, shown = [*ids, self._background], shown | {self._background: BACKGROUND}
            self.notes.append("Transparent pixels of a mask are the background.")
        self.ids, self.legend = sorted(set(ids)), Legend(shown, colors, {})

    def read(self, mask: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class id, and whether it has one."""
        values, drawn = read_mask(mask, window)
        keys = keys_of(values)
        if self._instances or not drawn.any():
            ids = (keys != 0).astype(np.int64)
        elif self._blended:
            ids = self._ids[snap(mask, window, self._keys)]
        elif _is_lossy(mask):
            ids = self._ids[distances(keys, self._keys).argmin(axis=0)]
        else:
            ids = self._ids[np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)]
        if self._fill and _may_be_clear(mask):
            return np.where(drawn, ids, self._background), np.ones_like(drawn)
        return ids, drawn


class _Values:
    """What some masks hold.

    Attributes
    ----------
    exact, flat
        The keys of lossless masks, and the counts of those in the even areas of JPEG masks.
    indexes
        Keys with the values that stand for them in a palette.
    gaps, filled
        Whether some pixels are not drawn and have no class, and whether some are the background.
    crowded
        A mask with too many keys to keep them all.
    """

    def __init__(self, masks: Iterable[Layer], fill: bool) -> None:
        self.exact, self.flat, self.indexes = set[int](), Counter[int](), set[tuple[int, int]]()
        self.gaps = self.filled = False
        self.crowded: PathName | None = None
        for mask in masks:
            own, fills = set[int](), fill and _may_be_clear(mask)
            for window in grid_of(mask).label_windows():
                values, drawn = read_mask(mask, window)
                if not drawn.all():
                    self.filled |= fills
                    self.gaps |= not fills
                if _is_lossy(mask):
                    self.flat.update(key_counts(keys_of(_flat_pixels(values))))
                elif len(own) <= MOST_CLASSES and not self.crowded:
                    own.update(np.unique(keys_of(values)[drawn]).tolist())
            if len(own) > MOST_CLASSES:
                self.crowded = mask.path
            self.exact |= own
            self.indexes |= _palette_indexes(mask, own)


def _may_be_clear(mask: Layer) -> bool:
    """Whether what it lacks is transparent, rather than nodata."""
    return mask.is_picture and mask.nodata[0] is None


def _is_lossy(mask: Layer) -> bool:
    return isinstance(mask, PictureLayer) and mask.picture.lossy


def _flat_pixels(values: np.ndarray) -> np.ndarray:
    """The middles of the even squares of 5 × 5 pixels, which the ripples along edges are not."""
    height, width = (side // 5 * 5 for side in values.shape[1:])
    squares = np.array([values[:, y:height:5, x:width:5] for y in range(5) for x in range(5)])
    return squares[12][:, (np.ptp(squares, axis=0) <= FLAT).all(axis=0)]


def _with_peaks(exact: set[int], flat: Counter[int]) -> set[int]:
    """The exact values, and those common ones of JPEG masks that are not near a commoner."""
    keys, least = set(exact), flat.total() / 20_000
    for key, count in flat.most_common():
        if count >= max(least, 2) and all(
            np.abs(rgb_of(key) - rgb_of(other)).max() > APART for other in keys
        ):
            rgb = rgb_of(key)
            keys.add(int(keys_of(np.select([rgb <= 3, rgb >= 252], [0, 255], rgb))))
    return keys


def _palette_indexes(mask: Layer, keys: set[int]) -> set[tuple[int, int]]:
    """The stored value behind each of a mask's keys."""
    if not isinstance(mask, PictureLayer) or mask.picture.palette is None:
        return set()
    entries = keys_of(mask.picture.palette.T).tolist()
    return {(key, entries.index(key)) for key in keys if key in entries}


def _identify(
    keys: list[int], indexes: set[tuple[int, int]]
) -> tuple[list[int], dict[int, str], dict[int, str]]:
    """An id for each key, and the names and colours of those that are colours."""
    if all(key < COLOR for key in keys):
        return keys, {}, {}
    colors, stored = ["#" + bytes(rgb.clip(0, 255).tolist()).hex() for rgb in rgb_of(keys)], dict(indexes)
    if len(keys) == len(indexes) == len(stored) == len(set(stored.values())):  # the palettes agree
        ids = [stored[key] for key in keys]
        return ids, {}, dict(zip(ids, colors, strict=True))
    ids = [k + (keys[0] != 0) for k in range(len(keys))]  # only black is 0
    return ids, dict(zip(ids, colors, strict=True)), dict(zip(ids, colors, strict=True))
