"""Neighbouring tiles as one scene."""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine
from rasterio.windows import Window

from posteriori.data.bands import sensors_of
from posteriori.data.options import ReadOptions
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, listing
from posteriori.io.raster import Grid, Layer, Pixels
from posteriori.io.raster.bands import PLACE_NAME, Band, key, name_bands, whole_key
from posteriori.io.raster.dates import pair_dates, redated, without_date
from posteriori.io.raster.grid import finest

SAME_GROUND = 0.5  # of the smaller of two rasters, which the other covers
MOST_PIXELS = 10**11


class Mosaic(Layer):
    """Scenes of the same bands on one grid. Where they overlap, the first that has a value gives it."""

    def __init__(self, tiles: Sequence[Sequence[Layer]], grid: Grid, nodata: float | None) -> None:
        named, first = [name_bands(layers) for layers in tiles], tiles[0][0]
        if (names := common_names(tiles)) is None:
            raise different_bands(tiles)
        # The spare bands too.
        every = (ReadOptions(range(1, len(bands) + 1), nodata=nodata, missing="nodata") for bands in named)
        self._tiles = list(map(Scene, tiles, every, strict=True))
        spelling = {whole_key(name): name for own in reversed(names) for name in own}
        order = list(dict.fromkeys(whole_key(name) for own in names for name in own))
        numbers = {each: number for number, each in enumerate(order, 1)}
        # For each tile, its band for each of the mosaic's that it has.
        self._bands = [
            {numbers[whole_key(name)]: band for name, band in zip(own, tile.bands, strict=True)}
            for own, tile in zip(names, self._tiles, strict=True)
        ]
        self._areas = [_area_of(tile.grid, grid) for tile in self._tiles]
        self._resampled = [
            tile.name for tile in self._tiles if tile.move_to(grid) and not _on_lattice(tile.grid, grid)
        ]
        super().__init__(first.path, grid, ["float32"] * len(order), [spelling[each] for each in order])
        self.names_places, self.sensor, self.block = True, sensors_of(tiles[0]), (512, 512)
        self.date = named[0][0].date if len({band.date for bands in named for band in bands}) == 1 else ""
        self.spare = {
            number for own in self._bands for number, band in own.items() if band.number in band.layer.spare
        }
        self.lacks_dates = any(len(own) < len(order) for own in self._bands)
        self.at_hand = False  # its tiles have found their own fill
        self.costly = any(layer.costly for layers in tiles for layer in layers)

    def notes(self, *, routine: bool) -> list[str]:
        notes = [note for tile in self._tiles for note in tile.notes()]
        if not routine:
            layers = {band.layer for tile in self._tiles for band in tile.bands}
            usual = {
                note for each in layers for note in {*each.notes(routine=True)} - {*each.notes(routine=False)}
            }
            notes = [note for note in notes if note not in usual]
        notes += (
            [f"{len(self._tiles)} tiles are joined into one scene."]
            if routine and len(self._tiles) > 1
            else []
        )
        return notes + (
            [f"{listing(self._resampled)}: resampled, by nearest neighbour."] if self._resampled else []
        )

    def read(self, indexes: list[int], window: Window) -> Pixels:
        values = np.full((len(indexes), window.height, window.width), np.nan, np.float32)
        for tile, bands, area in zip(self._tiles, self._bands, self._areas, strict=True):
            places = [place for place, index in enumerate(indexes) if index in bands]
            if places and _shared(area, window):
                own, gaps = tile.read_bands([bands[indexes[place]] for place in places], window)
                values = values.astype(np.result_type(values, own), copy=False)
                for place, new, gap in zip(places, own, gaps, strict=True):
                    empty = np.isnan(values[place])
                    np.copyto(values[place], new, where=empty if gap is None else empty & ~gap)
        return values, None


def joined(layers: list[Layer], nodata: float | None) -> list[Layer]:
    """The layers, with those that are tiles as one mosaic. One that spans the tiles, as elevation may, stays apart."""
    if not all(layer.grid.rectified for layer in layers):
        return layers
    areas = {
        each: each.grid.pixel_area_in(layers[0].grid.crs) * math.prod(each.grid.shape) for each in layers
    }
    tiles, spanning = list[list[Layer]](), list[Layer]()
    for layer in sorted(layers, key=areas.__getitem__):
        beneath = [tile for tile in tiles if same_ground(tile[0].grid, layer.grid)]
        # A pass that was split into two products is two tiles of one place.
        free = [tile for tile in beneath if not (layer.date and layer.date in [each.date for each in tile])]
        if any(not same_ground(beneath[0][0].grid, tile[0].grid) for tile in beneath):
            spanning.append(layer)
        elif free:
            free[0].append(layer)
        else:
            tiles.append([layer])
    tiles = sorted((sorted(tile, key=layers.index) for tile in tiles), key=lambda tile: layers.index(tile[0]))
    if len(tiles) == 1 or (common_names(tiles) is None and _are_other_bands(tiles)):
        return layers
    return [Mosaic(tiles, covering([layer.grid for tile in tiles for layer in tile]), nodata), *spanning]


def common_names(tiles: Sequence[Sequence[Layer]]) -> list[list[str]] | None:
    """Each tile's names for its bands, in a way that agrees with the others', if there is one."""
    named = [name_bands(tile) for tile in tiles]
    if len(set(map(sensors_of, tiles))) > 1:
        return None
    if any(len({band.date for band in bands} - {""}) > 1 for bands in named):
        dated = [[band.namings.dated for band in bands] for bands in named]
        by_date = [
            [band.namings.by_date for band in bands] for bands in named
        ]  # a file's name may be its tile's
        ways = [_on_common_dates(named, dated), _on_common_dates(named, by_date)]
    else:
        ways = [[[band.name for band in bands] for bands in named]]
    for names in ways:
        variables = {frozenset(key(without_date(name)) for name in own) for own in names}
        if len(variables) == 1 and all(len(set(map(whole_key, own))) == len(own) for own in names):
            spelling = {key(name): name for name in names[0]}
            same = all(set(map(key, own)) == spelling.keys() for own in names) and len(spelling) == len(
                names[0]
            )
            return [[spelling[key(name)] for name in own] for own in names] if same else names
    return None


def _on_common_dates(named: list[list[Band]], names: list[list[str]]) -> list[list[str]]:
    """Neighbouring orbits pass on other days, so a date stands for a near one of an earlier tile."""
    known, renamed = set[str](), []
    for bands, own in zip(named, names, strict=True):
        dates = {band.date for band in bands} - {""}
        pairs = pair_dates(sorted(dates), sorted(known), other_years=False)
        known |= dates - pairs.keys()
        renamed.append([redated(name, pairs) for name in own])
    return renamed


def _are_other_bands(tiles: Sequence[Sequence[Layer]]) -> bool:
    """Whether all have names of their own, and so are a stack whose layers overlap only in part."""
    names = [key(band.namings.described) for band in name_bands([layer for tile in tiles for layer in tile])]
    return len(set(names)) == len(names) and not any(map(PLACE_NAME.fullmatch, names))


def different_bands(tiles: Sequence[Sequence[Layer]]) -> InputError:
    kinds = {
        f"{listing((band.name for band in name_bands(tile)), 4)} {sensors_of(tile) or ''}".strip()
        for tile in tiles
    }
    return InputError(
        f"The scenes can be joined only if they have the same bands, but they have: {'; '.join(sorted(kinds)[:3])}. "
        "Give scenes of one kind, or take each by itself."
    )


def same_ground(first: Grid, second: Grid) -> bool:
    own, other = Window(0, 0, first.width, first.height), _area_of(second, first)
    return _shared(own, other) > SAME_GROUND * min(own.width * own.height, other.width * other.height)


def covering(grids: Sequence[Grid]) -> Grid:
    """The first of the finest grids, grown until it holds them all."""
    base = finest(grids)
    spans = np.array([_area_of(grid, base).toranges() for grid in grids])
    (top, left), (bottom, right) = spans[:, :, 0].min(axis=0).tolist(), spans[:, :, 1].max(axis=0).tolist()
    if (bottom - top) * (right - left) > MOST_PIXELS:
        raise InputError(
            f"The scenes lie too far apart to join: that would make {right - left:,} × {bottom - top:,} pixels. "
            "Put them in a folder, and give --labels a folder with a file for each."
        )
    return Grid(right - left, bottom - top, base.transform * Affine.translation(left, top), base.crs)


def _area_of(grid: Grid, within: Grid) -> Window:
    """The pixels of one grid that another reaches."""
    left, bottom, right, top = grid.bounds_in(within.crs)
    corners = np.array([~within.transform * (x, y) for x in (left, right) for y in (bottom, top)]).round(2)
    (column, row), (last_column, last_row) = (
        map(math.floor, corners.min(axis=0)),
        map(math.ceil, corners.max(axis=0)),
    )
    return Window(column, row, last_column - column, last_row - row)


def _shared(first: Window, second: Window) -> int:
    spans = zip(first.toranges(), second.toranges(), strict=True)
    return math.prod(max(min(a[1], b[1]) - max(a[0], b[0]), 0) for a, b in spans)


def _on_lattice(grid: Grid, other: Grid) -> bool:
    return grid.crs == other.crs and np.allclose(
        step := (~other.transform * grid.transform)[:6], np.round(step)
    )
