"""Counting the pairs of reference and mapped values in each unit, before the classes are known."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.label_rasters import BlockLabels
from posteriori.io.labels import UNLABELLED, Labels
from posteriori.io.layers import Layer
from posteriori.io.maps import read_legend
from posteriori.io.mask_pictures import MaskKey
from posteriori.io.scenes import Scene
from posteriori.model.classes import Classes

NODATA = np.iinfo(np.int64).min
MOST_BINS = 2**21


class MapValues:
    """The class ids of some maps. Pictures from other programs are read as masks are."""

    def __init__(self, scenes: Any, nodata: float | None) -> None:
        first, self._nodata = next(iter(scenes))[0], nodata
        path = first.paths[0]
        self.legend = read_legend(path)
        pictures = (scene.bands[0].layer for scene, _ in scenes)
        self._key = MaskKey(pictures, None, "none") if first.is_picture and not self.legend.names else None
        if self._key is None and not self.legend.names and len(first.bands) > 1:
            raise InputError(
                f"'{path}' is not a map: it has {len(first.bands)} bands. Give --model to classify it."
            )

    def layer(self, scene: Scene) -> Layer:
        if self._key is not None:
            return scene.bands[0].layer
        if read_legend(scene.paths[0]) != self.legend:
            raise InputError(f"'{scene.paths[0]}' has other classes than the first map. Assess it apart.")
        layer = Layer(scene.paths[0])
        layer.nodata = [self._nodata if value is None else value for value in layer.nodata]
        return layer

    def read(self, layer: Layer, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's value, and whether it has one."""
        if self._key is not None:
            y = self._key.read(layer, window)
            return np.array(self._key.classes.ids)[y], y != UNLABELLED
        values, covered = layer.read([1], window)
        (gaps,) = layer.gaps(values, [1])
        valid = np.ones(values.shape[1:], bool) if covered is None else covered
        valid = valid if gaps is None else valid & ~gaps
        if (
            values.dtype.kind == "f"
            and ((values[0][valid] % 1 > 0) | (np.abs(values[0][valid]) > 2**53)).any()
        ):
            raise InputError(
                f"'{layer.path}' is not a map: its values are not class ids. Give --model to classify it."
            )
        return values[0], valid

    def classes(self, seen: np.ndarray) -> Classes:
        if self._key is not None:
            return self._key.classes
        names, colors, special = self.legend
        ids = sorted({*seen.tolist(), *names} - {NODATA, *special.values()})
        if not ids:
            raise InputError("The map has no class where there are labels. Check that they overlap.")
        return Classes.of(ids, names, colors)


def read_truth(labels: Labels, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The class ids, which pixels have one, and their units. Blocks are read without a survey of the ids."""
    if isinstance(labels, BlockLabels):
        values, labelled = labels.raster.read(window)
        if values.dtype.kind == "f":
            labels.raster.ids_in(values[labelled])  # refuses fractions
        return values, labelled, labels.units(window)
    if (found := labels.read(window)) is None:
        return None
    return np.array(labels.classes.ids)[found[0]], found[0] != UNLABELLED, found[1]


def count_together(columns: Sequence[np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """The combinations of whole numbers among the wanted pixels: a row for each column, then their counts.

    A column may be one number for all.
    """
    if not wanted.any():
        return np.empty((len(columns) + 1, 0), np.int64)
    every = wanted.all()
    columns = [each.ravel() if every or not each.ndim else each[wanted] for each in columns]
    columns = [each.astype(np.int64) if each.dtype.kind == "f" else each for each in columns]
    lows = [int(each.min()) for each in columns]
    spans = [int(each.max()) - low + 1 for each, low in zip(columns, lows, strict=True)]
    if math.prod(spans) > MOST_BINS:  # values far apart, so they are numbered first
        levels, places = zip(*(np.unique(each, return_inverse=True) for each in columns), strict=True)
        spans = [len(each) for each in levels]
        keys, counts = np.unique(np.ravel_multi_index(places, spans), return_counts=True)
        found = [each[at] for each, at in zip(levels, np.unravel_index(keys, spans), strict=True)]
        return np.array([*found, counts], np.int64)
    keys = np.zeros(np.count_nonzero(wanted), np.int64)
    for each, low, span in zip(columns, lows, spans, strict=True):
        if span > 1:
            keys *= span
            np.add(keys, each, out=keys, dtype=np.int64, casting="unsafe")
            keys -= low
    counts = np.bincount(keys)
    keys = np.flatnonzero(counts)
    return np.vstack([np.array(np.unravel_index(keys, spans)) + np.array(lows)[:, None], counts[keys]])
