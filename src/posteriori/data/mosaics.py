"""Neighbouring tiles as one scene."""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine
from rasterio.windows import Window

from posteriori.data.options import ReadOptions
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, listing
from posteriori.io.raster import Grid, Layer, Pixels
from posteriori.io.raster.bands import keys, name_bands

SAME_GROUND = 0.5  # of the smaller of two rasters, which the other covers
MOST_PIXELS = 10**11


class Mosaic(Layer):
    """Scenes of the same bands on one grid. Where they overlap, the first that has a value gives it."""

    def __init__(self, tiles: Sequence[Sequence[Layer]], grid: Grid, nodata: float | None) -> None:
        named = [name_bands(layers) for layers in tiles]
        names, first = [band.name for band in named[0]], named[0][0].layer
        # The same names in every tile, and so the same order.
        self._tiles = [Scene(layers, ReadOptions(names, nodata=nodata)) for layers in tiles]
        self._areas = [_area_of(tile.grid, grid) for tile in self._tiles]
        resampled = [
            tile.name for tile in self._tiles if tile.move_to(grid) and not _on_lattice(tile.grid, grid)
        ]
        self._notes = [note for tile in self._tiles for note in tile.notes()]
        self._notes += [f"{len(tiles)} tiles are joined into one scene."] if len(tiles) > 1 else []
        self._notes += [f"{listing(resampled)}: resampled, by nearest neighbour."] if resampled else []
        super().__init__(first.path, grid, ["float32"] * len(names), names)
        self.names_places, self.sensor, self.block = True, first.sensor, (512, 512)
        self.spare = {place for place, band in enumerate(named[0], 1) if band.number in band.layer.spare}
        self.at_hand = False  # its tiles have found their own fill
        self.costly = any(band.layer.costly for bands in named for band in bands)

    def notes(self) -> list[str]:
        return self._notes

    def read(self, indexes: list[int], window: Window) -> Pixels:
        values = np.full((len(indexes), window.height, window.width), np.nan, np.float32)
        for tile, area in zip(self._tiles, self._areas, strict=True):
            if _shared(area, window):
                own, gaps = tile.read_bands([tile.bands[index - 1] for index in indexes], window)
                values = values.astype(np.result_type(values, own), copy=False)
                for band, new, gap in zip(values, own, gaps, strict=True):
                    np.copyto(band, new, where=np.isnan(band) if gap is None else np.isnan(band) & ~gap)
        return values, None


def joined(layers: list[Layer], nodata: float | None) -> list[Layer]:
    """The layers as a mosaic, if they are the same bands of several pieces of ground."""
    if not all(layer.grid.rectified for layer in layers):
        return layers
    tiles = list[list[Layer]]()
    for layer in layers:
        if own := next((tile for tile in tiles if same_ground(tile[0].grid, layer.grid)), None):
            own.append(layer)
        else:
            tiles.append([layer])
    if len(tiles) == 1 or not have_same_bands(tiles):
        return layers
    return [Mosaic(tiles, covering([layer.grid for layer in layers]), nodata)]


def have_same_bands(tiles: Sequence[Sequence[Layer]]) -> bool:
    return len({frozenset(keys([band.name for band in name_bands(tile)])) for tile in tiles}) == 1


def same_ground(first: Grid, second: Grid) -> bool:
    own, other = Window(0, 0, first.width, first.height), _area_of(second, first)
    return _shared(own, other) > SAME_GROUND * min(own.width * own.height, other.width * other.height)


def covering(grids: Sequence[Grid]) -> Grid:
    """The first of the finest grids, grown until it holds them all."""
    areas = np.array([grid.pixel_area_in(grids[0].crs) for grid in grids])
    base = grids[int(np.argmax(areas <= 1.05 * areas.min()))]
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
