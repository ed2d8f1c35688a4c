"""Masks that leave pixels out: a raster, an array, polygons, or one of the scene's own bands."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from rasterio.windows import Window

from posteriori.data.options import Source, split_mask
from posteriori.errors import InputError, listing
from posteriori.io.formats import VECTORS, ends_in, file_name, is_array, is_shapes, is_url
from posteriori.io.image.pictures import PictureLayer
from posteriori.io.image.readers import open_layer
from posteriori.io.raster import FULL, Downsample, Grid, Layer, as_layer, quality
from posteriori.io.raster.bands import Band, find_bands
from posteriori.io.raster.dates import date_in, step_of


class Mask(Protocol):
    def hides(self, window: Window) -> np.ndarray: ...


class BandMask(NamedTuple):
    """Leaves out the pixels that have one of some values or, without those, that are flagged."""

    band: Band
    values: list[int] | None

    def hides(self, window: Window) -> np.ndarray:
        (values,), covered = self.band.layer.read([self.band.number], window)
        hidden = _flagged(values, self.values, self.band.name)
        return hidden if covered is None else hidden & covered


class DateMask(NamedTuple):
    """Makes gaps in some bands. `numbers` gives, for the name of each of those, its band in the layer."""

    layer: Layer
    numbers: dict[str, int]
    values: list[int] | None
    name: str

    def gaps(self, names: Sequence[str], window: Window) -> list[np.ndarray | None]:
        if not (numbers := sorted({self.numbers[name] for name in names if name in self.numbers})):
            return [None] * len(names)
        values, covered = self.layer.read(numbers, window)
        hidden = _flagged(values, self.values, self.name)
        planes = dict(zip(numbers, hidden if covered is None else hidden & covered, strict=True))
        return [planes.get(self.numbers.get(name, 0)) for name in names]


def _flagged(values: np.ndarray, listed: list[int] | None, name: str) -> np.ndarray:
    """A band of quality is never zero, and has its own codes for clouds."""
    if listed is not None:
        return np.isin(values, listed)
    if kind := quality.quality_kind(name):
        return quality.unusable(kind, values) | quality.cloudy(kind, values)
    return np.nan_to_num(values) != 0


def mask_bands(mask: Source, bands: Sequence[Band]) -> list[Band]:
    """The bands of a scene that a mask names, by their name or by their file. There may be one for each date."""
    source = split_mask(mask)[0]
    if not isinstance(source, str | PathLike | int):
        return []
    if isinstance(source, str | PathLike) and (is_url(source) or Path(source).exists()):
        return [band for band in bands if len(band.layer.indexes) == 1 and _same(source, band.layer.path)][:1]
    try:
        return find_bands(bands, str(source))
    except InputError:
        names = listing(band.name for band in bands)
        raise InputError(f"The mask '{source}' is neither a file nor a band ({names}).") from None


def open_masks(
    masks: Sequence[Source],
    named: Sequence[list[Band]],
    bands: Sequence[Band],
    grid: Grid,
    downsample: Downsample,
) -> list[Mask | DateMask]:
    """Masks for some bands on their grid. `named` is what `mask_bands` found for each.

    One with a date is for that date's bands, if the scene has it among others or the masks are a series.
    """
    opened = [
        each for pair in zip(masks, named, strict=True) for each in _open(*pair, bands, grid, downsample)
    ]
    ours = {band.date for band in bands} - {""}
    theirs = {each.band.date for each in opened if isinstance(each, BandMask)} - {""}
    series = len(theirs) > 1 and bool(theirs & ours)

    def for_its_date(mask: Mask | DateMask) -> Mask | DateMask:
        if not (isinstance(mask, BandMask) and (date := mask.band.date)):
            return mask
        if not (series or (len(ours) > 1 and date in ours)):
            return mask
        numbers = {band.name: mask.band.number for band in bands if band.date == date}
        return DateMask(mask.band.layer, numbers, mask.values, mask.band.name)

    return list(map(for_its_date, opened))


def _open(
    mask: Source, own: list[Band], others: Sequence[Band], grid: Grid, downsample: Downsample
) -> list[Mask | DateMask]:
    source, values = split_mask(mask)
    if is_shapes(source) or (isinstance(source, str | PathLike) and ends_in(source, VECTORS)):
        from posteriori.io.vector.shapes import Shapes

        if values is not None:
            raise InputError(f"The mask '{source}' holds shapes, not values. Leave out those after '='.")
        return [Shapes(source, grid, downsample=downsample)]
    if not own:
        layer = _layer(source, grid, downsample)
        name = " ".join([Path(file_name(layer.path)).stem, *filter(None, layer.descriptions[:1])])
        if len(layer.indexes) > 1:
            if not is_array(source) and any(_same(layer.path, band.layer.path) for band in others):
                raise InputError(
                    f"The mask '{layer.path}' is the scene, with several bands. Name one of them."
                )
            layer.align(grid)
            return [DateMask(layer, _by_date(layer, others), values, name)]
        own = [Band(name, layer, 1)]
    for band in own:
        band.layer.align(grid)
    return [BandMask(band, values) for band in own]


def _by_date(layer: Layer, bands: Sequence[Band]) -> dict[str, int]:
    """Which band of a mask is for each band of the scene: that of its date, or else the one in its place."""
    theirs = [date_in(layer.descriptions[index - 1] or "") for index in layer.indexes]
    steps = [band.date or step_of(band.name) for band in bands]
    if all(theirs) and any(map(date_in, steps)) and theirs != steps:
        if lacking := sorted(set(filter(date_in, steps)) - set(theirs)):
            raise InputError(
                f"The mask '{layer.path}' has no band for {listing(lacking)}. Give it one for each date."
            )
        pairs = zip(bands, steps, strict=True)
        return {band.name: layer.indexes[theirs.index(step)] for band, step in pairs if step in theirs}
    one_each, order = (
        len(layer.indexes) == len(bands),
        sorted(set(steps) - {""}, key=lambda step: step.zfill(10)),
    )
    in_one_file = len({band.layer for band in bands}) == 1
    if len(order) == len(layer.indexes) and not (one_each and in_one_file):
        pairs = zip(bands, steps, strict=True)
        return {band.name: layer.indexes[order.index(step)] for band, step in pairs if step}
    if one_each:
        return {band.name: index for band, index in zip(bands, layer.indexes, strict=True)}
    raise InputError(
        f"The mask '{layer.path}' has several bands, {len(layer.indexes)}, and the scene has {len(bands)}. Give a "
        "mask of one band, or with one for each band or date."
    )


def _layer(source: Source, grid: Grid, downsample: Downsample) -> Layer:
    layer = source if isinstance(source, Layer) else as_layer(source)
    if downsample == FULL or grid.matches(layer.grid) or is_array(source):
        return layer
    picture = layer if layer is source else open_layer(source)
    if isinstance(picture, PictureLayer):  # drawn at the full resolution
        picture.shrink(downsample, blend=False)
    return picture


def _same(first: Source, second: Source) -> bool:
    local = Path(first).is_file() and Path(second).is_file()
    return Path(first).samefile(second) if local else first == second
