"""Photographs, micrographs and slides as layers: in real colours, upright, and at a chosen resolution."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.io.formats import absolute
from posteriori.io.raster import FULL, TILE, Downsample, Grid, Layer, Pixels, Spacing
from posteriori.io.raster.grid import shrunk

COLORS = ("red", "green", "blue")
PIECE = 1024  # the side of what is decoded at once for resampling


class Picture(ABC):
    """The pixels of an image file, as its format's reader gives them.

    Attributes
    ----------
    levels
        The height and width of each level of its pyramid, the full resolution first.
    channels
        Their names, or None for those that have none.
    palette
        The colour of each stored value, if the file has one.
    spacing
        The width and height of a pixel in µm, if known.
    lossy
        Whether it is a JPEG file.
    """

    levels: list[tuple[int, int]]
    channels: tuple[str | None, ...]
    dtype: str
    palette: np.ndarray | None = None
    spacing: Spacing | None = None
    lossy = False
    orientation = 1
    block = TILE, TILE

    def __init__(self, path: PathName) -> None:
        self.path = path

    @abstractmethod
    def read(self, level: int, window: Window) -> Pixels:
        """Every channel as channels × rows × columns, and which pixels are opaque, if not all."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (absolute(self.path),)


class PictureLayer(Layer):
    is_picture = True

    def __init__(self, picture: Picture) -> None:
        height, width = picture.levels[0]
        dtypes = [picture.dtype] * len(picture.channels)
        super().__init__(picture.path, Grid(width, height), dtypes, picture.channels)
        self.picture = picture
        self.shrink(FULL)

    def shrink(self, downsample: Downsample, *, blend: bool = True) -> None:
        """Read one pixel for so many from now on: their mean or, without `blend`, the middle one."""
        (height, width), levels = self.picture.levels[0], self.picture.levels
        self.downsample, self._blend = downsample, blend
        if full := self.picture.spacing:
            self.spacing = full[0] * downsample[0], full[1] * downsample[1]
        across, down = shrunk((width, height), downsample)
        self.grid = Grid(across, down, orientation=self.picture.orientation)
        fine = [k for k, (_, side) in enumerate(levels) if width / side < 1.01 * min(downsample) and blend]
        self._level = max(fine, default=0)
        steps = np.divide(levels[self._level], levels[0]) * downsample[::-1]
        # A level whose size differs only by rounding is read as it is.
        fits = levels[self._level] == (self.grid.height, self.grid.width)
        self._steps = None if fits else steps
        self.block = self.picture.block if fits else (TILE, TILE)

    def read(self, indexes: list[int], window: Window) -> Pixels:
        if self._steps is None:
            values, covered = self.picture.read(self._level, window)
        else:
            values, covered = self._resampled(window, self._steps)
        return values if indexes == self.indexes else values[np.subtract(indexes, 1)], covered

    def _resampled(self, window: Window, steps: np.ndarray) -> Pixels:
        values = np.empty((len(self.indexes), window.height, window.width), self.picture.dtype)
        covered = np.ones(values.shape[1:], bool)
        height, width = self.picture.levels[self._level]
        side = max(int(PIECE / steps.max()), 1)
        for piece in Grid(window.width, window.height).windows(side, side):
            down = _Taps(window.row_off + piece.row_off, piece.height, steps[0], height, self._blend)
            across = _Taps(window.col_off + piece.col_off, piece.width, steps[1], width, self._blend)
            source, opaque = self.picture.read(self._level, Window.from_slices(down.span, across.span))
            mean = across(down(source, -2), -1)
            rounded = mean.dtype.kind != values.dtype.kind
            values[:, *piece.toslices()] = np.rint(mean) if rounded else mean
            if opaque is not None:
                covered[piece.toslices()] = across(down(~opaque, -2), -1) == 0
        return values, None if covered.all() else covered


class _Taps:
    """Resampling along one axis. A pixel's sum runs in one order, so that no window changes it."""

    def __init__(self, first: int, count: int, step: float, size: int, blend: bool) -> None:
        centres = (np.arange(first, first + count) + 0.5) * step
        reach = max(step, 1)  # a box of one pixel interpolates linearly
        if blend:
            start = centres - reach / 2
            places = np.floor(start) + np.arange(math.ceil(reach) + 1)[:, None]
            overlap = np.minimum(places + 1, start + reach) - np.maximum(places, start)
            self._weights = (overlap.clip(0) / reach).astype(np.float32)
            places = np.where(overlap > 0, places, places[0])  # or a NaN would spread with no weight
        else:
            places = np.floor(centres)[None]
        places = places.clip(0, size - 1).astype(np.intp)
        self.span = int(places.min()), int(places.max()) + 1
        self._places = places - self.span[0]

    def __call__(self, values: np.ndarray, axis: int) -> np.ndarray:
        if len(self._places) == 1:
            return values.take(self._places[0], axis)
        weights = self._weights if axis == -1 else self._weights[:, :, None]
        return np.asarray(sum(values.take(p, axis) * w for p, w in zip(self._places, weights, strict=True)))


def known_spacing(width: float, height: float) -> Spacing | None:
    """From the sides that a file states, in µm. One that gives no height has square pixels."""
    if not 0 < width < math.inf:
        return None
    return width, height if 0 < height < math.inf else width


def spacing_from_dpi(across: float, down: float) -> Spacing | None:
    """What screens, cameras and printers write is a default, and says nothing about the subject."""
    if not (across and max(across, down) > 1200.5):
        return None
    return known_spacing(25400 / across, 25400 / (down or across))


def shown_colors(palette: np.ndarray) -> np.ndarray:
    """A palette of values × RGB as channels × values, with one channel if it holds only greys."""
    return np.ascontiguousarray(palette.T[:1] if (palette == palette[:, :1]).all() else palette.T)
