"""Places that are worth a label: where the model is in doubt, and the hearts of clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio import features
from scipy import ndimage

from posteriori.web.drawing import Shape
from posteriori.web.layers import Mapper

PATCH, APART = 1 / 40, 1 / 8  # of an image's longer side
LEAST_UNCERTAINTY = 0.05
SEEDS = 4  # for each cluster


def uncertain_places(
    mapper: Mapper, novelty: Mapper | None, image: int, painted: list[Shape], count: int
) -> list[dict[str, Any]]:
    """Unpainted patches, far apart, in which the two likeliest classes are close or none fits."""
    mapped = mapper.overlook(image, posteriors=True)
    posteriors, shape = np.nan_to_num(mapped.posteriors), mapped.outcomes.shape
    second, best = np.sort(posteriors, axis=0)[-2:]
    novel = np.zeros(shape, bool)
    if novelty is not None and (other := novelty.overlook(image)).outcomes.shape == shape:
        novel = novelty.is_novel(other)
    side, scale = _patch_side(shape), _scale(mapper, image, shape)
    uncertainty = ndimage.uniform_filter(
        np.where(novel, 1, (best > 0) * (1 - best + second)), side, mode="constant"
    )
    if painted:
        polygons = [shape.polygon for shape in painted]
        burnt = features.rasterize(polygons, shape, transform=Affine.scale(*scale), all_touched=True)
        uncertainty[ndimage.maximum_filter(burnt, side) > 0] = 0
    places = []
    for _, (row, column) in zip(range(count), _peaks(uncertainty, LEAST_UNCERTAINTY), strict=False):
        patch = _around(row, column, side // 2)
        rivals = np.argsort(-posteriors[:, *patch].sum(axis=(1, 2)))[:2]
        names = [mapper.model.classes.names[k] for k in rivals]
        reason = (
            "Unlike any class" if novel[patch].mean() > 0.5 else f"Torn between {names[0]} and {names[1]}"
        )
        centre = np.array([column + 0.5, row + 0.5])
        box = (np.r_[centre - side / 2, centre + side / 2] * np.tile(scale, 2)).tolist()
        places.append(
            {"image": image, "box": box, "reason": reason, "uncertainty": float(uncertainty[row, column])}
        )
    return places


def seeds(mapper: Mapper, image: int, painted: list[Shape]) -> Iterator[tuple[int, shapely.Geometry]]:
    """A few discs for each class, where it is purest, that keep off all other labels."""
    outcomes = mapper.overlook(image).outcomes
    side, scale = _patch_side(outcomes.shape), _scale(mapper, image, outcomes.shape)
    taken = [shape.polygon for shape in painted]
    for k in range(len(mapper.model.classes)):
        own = outcomes == k
        # Among the pure patches, the wider blur prefers those that lie deep inside.
        purity = ndimage.uniform_filter(own * 1.0, side, mode="constant")
        purity += 0.1 * ndimage.uniform_filter(own * 1.0, 3 * side, mode="constant")
        for _, (row, column) in zip(range(SEEDS), _peaks(purity * own, 0.8 * purity.max()), strict=False):
            disc = shapely.Point(column + 0.5, row + 0.5).buffer(side / 2, quad_segs=4)
            disc = shapely.transform(disc, lambda xy: xy * scale)
            if not shapely.intersects(disc, taken).any():
                taken.append(disc)
                yield k, disc


def _patch_side(shape: tuple[int, ...]) -> int:
    return max(round(PATCH * max(shape)) | 1, 3)


def _scale(mapper: Mapper, image: int, shape: tuple[int, ...]) -> np.ndarray:
    """How many pixels of the full resolution lie across and down one of an overlook's."""
    scene = mapper.images.scene(image, mapper.model)
    return np.multiply(scene.downsample, 2 ** round(np.log2(max(scene.grid.shape) / max(shape))))


def _peaks(values: np.ndarray, least: float) -> Iterator[tuple[int, int]]:
    values = values.copy()
    while values.max() > least:
        row, column = map(int, np.unravel_index(values.argmax(), values.shape))
        yield row, column
        values[_around(row, column, round(APART * max(values.shape)))] = 0


def _around(row: int, column: int, reach: int) -> tuple[slice, slice]:
    return slice(max(row - reach, 0), row + reach + 1), slice(max(column - reach, 0), column + reach + 1)
