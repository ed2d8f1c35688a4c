"""Small pictures of scenes and maps of any size. Both take the same pixels, so that they line up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.io.rasters import TILE, Grid, open_raster
from posteriori.io.scenes import Scene
from posteriori.model.threads import on_threads


def scene_thumbnail(scene: Scene, side: int, threads: int | None = None) -> np.ndarray:
    """Rows × columns × RGB, with `side` pixels on the longer side. Nodata is white."""
    shown = _shown_bands(len(scene.bands), scene.is_picture)

    def read(window: Window) -> np.ndarray:
        values, valid = scene.read(window)
        return np.concatenate([values[shown], [np.ones(values.shape[1:], bool) if valid is None else valid]])

    *bands, valid = sampled(read, scene.windows(), scene.grid, side, threads)
    if not (scene.is_picture and valid.dtype == np.uint8):
        bands = [_stretch(band, valid > 0) for band in bands]
    return np.where(valid[..., None] > 0, np.stack(bands, axis=-1), np.uint8(255))


def map_thumbnail(path: Any, side: int) -> np.ndarray:
    """A map's values as rows × columns, with `side` pixels on the longer side."""
    with open_raster(path) as dataset:
        grid = Grid.of(dataset)
        windows = list(grid.windows(16 * TILE, TILE))
        return sampled(lambda window: dataset.read([1], window=window), windows, grid, side, 1)[0]


def _shown_bands(count: int, is_picture: bool) -> list[int]:
    if count <= 3 or is_picture:
        return [0, min(1, count - 1), 2 if count > 2 else 0]
    # Near infrared, red and green, where the bands start with blue; else spread over the spectrum.
    return [3, 2, 1] if count <= 8 else [count * 6 // 10, count * 3 // 10, count // 10]


def _stretch(band: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Between percentiles, or a few bright roofs would darken everything else."""
    low, high = np.percentile(band[valid], [2, 98]) if valid.any() else (0, 1)
    return (255 * np.clip((np.where(valid, band, low) - low) / (high - low or 1), 0, 1)).astype(np.uint8)


def sampled(
    read: Callable[[Window], np.ndarray], windows: list[Window], grid: Grid, side: int, threads: int | None
) -> np.ndarray:
    """The nearest pixel to each of the thumbnail's, a window at a time."""
    scale = side / max(grid.height, grid.width)
    rows, columns = (_centres(length, max(round(length * scale), 1)) for length in (grid.height, grid.width))

    def piece(window: Window) -> tuple[slice, slice, np.ndarray]:
        down, across = (
            slice(*np.searchsorted(places, span))
            for places, span in zip((rows, columns), window.toranges(), strict=True)
        )
        return (
            down,
            across,
            read(window)[:, rows[down, None] - window.row_off, columns[across] - window.col_off],
        )

    result = None
    for down, across, values in on_threads(piece, windows, threads):
        if result is None:
            result = np.empty((len(values), len(rows), len(columns)), values.dtype)
        result[:, down, across] = values
    assert result is not None
    return result


def _centres(length: int, count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) * length // (2 * count)
