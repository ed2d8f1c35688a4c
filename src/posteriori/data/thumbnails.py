"""Small pictures of scenes and maps of any size. Both take the same pixels, so that they line up."""

import re
from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from posteriori.data.class_rasters import ClassRaster
from posteriori.data.scenes import Scene
from posteriori.io.raster import TILE, Grid
from posteriori.spatial import Context
from posteriori.threads import Workers

# The names of Sentinel-2 and Landsat 8, and nanometres. With older Landsats, these give the usual false colours.
COLOURS = ("red|B0?4", 650), ("green|B0?3", 550), ("blue|B0?2", 470)


def scene_thumbnail(scene: Scene, side: int, workers: Workers) -> np.ndarray:
    """Rows × columns × RGB, with `side` pixels on the longer side. Nodata is white."""
    shown = shown_bands(scene.features.names, scene.is_picture)

    def read(window: Window) -> np.ndarray:
        block = scene.read(window)
        valid = np.ones(len(block.rows), bool) if block.valid is None else block.valid
        return np.concatenate([block.planes[shown], [block.as_planes(valid)]])

    *bands, valid = sampled(read, scene.pieces(Context()), scene.grid, side, workers)
    if not (scene.is_picture and valid.dtype == np.uint8):
        bands = [stretch(band, valid > 0) for band in bands]
    return np.where(valid[..., None] > 0, np.stack(bands, axis=-1), np.uint8(255))


def map_thumbnail(raster: ClassRaster, side: int) -> np.ndarray:
    """A map's values as rows × columns, with `side` pixels on the longer side."""
    grid = raster.layer.grid
    windows = list(grid.windows(16 * TILE, TILE))
    return sampled(lambda window: raster.read(window)[0][None], windows, grid, side, Workers(1))[0]


def shown_bands(names: list[str], is_picture: bool) -> list[int]:
    """The bands for red, green and blue: those very colours, where their names tell."""
    count, named = len(names), [_band_of(colour, names) for colour in COLOURS]
    if len(own := [band for band in named if band is not None]) == len(set(own)) == 3:
        return own
    if count <= 3 or is_picture:
        return [0, min(1, count - 1), 2 if count > 2 else 0]
    # Near infrared, red and green, where the bands start with blue; else spread over the spectrum.
    return [3, 2, 1] if count <= 8 else [count * 6 // 10, count * 3 // 10, count // 10]


def _band_of(colour: tuple[str, int], names: list[str]) -> int | None:
    pattern, wavelength = colour
    for band, name in enumerate(names):
        if re.search(rf"(?i)(^|[\W_])({pattern})$", name):
            return band
    stated = {
        band: re.fullmatch(r"([0-9]+)(?:\.[0-9]+)?(?:-([0-9]+))? ?nm", name)
        for band, name in enumerate(names)
    }
    off = {
        band: abs((int(own[1]) + int(own[2] or own[1])) / 2 - wavelength)
        for band, own in stated.items()
        if own
    }
    return min((band for band in off if off[band] < 50), key=off.__getitem__, default=None)


def stretch(band: np.ndarray, valid: np.ndarray) -> np.ndarray:
    return between(np.where(valid, band, np.nan), *limits(band[valid]))


def limits(values: np.ndarray) -> tuple[float, float]:
    """What is shown as black and as white. They are percentiles, or a few bright roofs would darken all else."""
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [2, 98]) if len(known) else (0, 1)
    return float(low), float(high)


def between(band: np.ndarray, low: float, high: float) -> np.ndarray:
    """As bytes. NaN is black."""
    return np.fmin(np.fmax((band - low) * (255 / (high - low or 1)), 0), 255).astype(np.uint8)


def sampled(
    read: Callable[[Window], np.ndarray], windows: list[Window], grid: Grid, side: int, workers: Workers
) -> np.ndarray:
    """The nearest pixel to each of the thumbnail's, a window at a time."""
    scale = side / max(grid.height, grid.width)
    rows, columns = (_centres(length, max(round(length * scale), 1)) for length in (grid.height, grid.width))

    def piece(window: Window) -> tuple[slice, slice, np.ndarray]:
        down = slice(*np.searchsorted(rows, window.toranges()[0]))
        across = slice(*np.searchsorted(columns, window.toranges()[1]))
        values = read(window)[:, rows[down, None] - window.row_off, columns[across] - window.col_off]
        return down, across, values

    result = None
    for down, across, values in workers.map(piece, windows):
        if result is None:
            result = np.empty((len(values), len(rows), len(columns)), values.dtype)
        result[:, down, across] = values
    assert result is not None
    return result


def _centres(length: int, count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) * length // (2 * count)
