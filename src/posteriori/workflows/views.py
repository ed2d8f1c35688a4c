"""Reading a scene's windows as a model sees them."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from affine import Affine
from rasterio.windows import Window

from posteriori.io.rasters import Grid
from posteriori.io.scenes import Block, Scene
from posteriori.model.context import Context, View, reach, widen

SIDE, LOOKS = 256, 64  # of the windows that a median is taken over


class Viewer:
    def __init__(self, scene: Scene, context: Context, keep_gaps: bool = False) -> None:
        self.scene, self.context, self.keep_gaps = scene, context, keep_gaps
        blocks = map(scene.read, scattered(*self._shape)) if context.normalize else None
        self._median = None if blocks is None else median_of(blocks, len(scene.bands))

    def __call__(self, window: Window) -> View:
        outer, inner = widen(window.toslices(), self.context.margin, self._shape)
        block = self.scene.read(Window.from_slices(*outer), keep_gaps=self.keep_gaps)
        return self.context.view(block.values, block.valid, inner, self._median)

    def extent(self, window: Window) -> Window:
        """What the view of a window covers."""
        return Window.from_slices(*widen(window.toslices(), reach(self.context.smooth), self._shape)[0])

    @property
    def _shape(self) -> tuple[int, int]:
        return self.scene.grid.height, self.scene.grid.width


def spread(windows: list[Window]) -> list[Window]:
    """In an order in which any first few lie far apart."""
    return [windows[place] for place in np.argsort(np.arange(len(windows)) * 0.618034 % 1)]


def scattered(height: int, width: int) -> list[Window]:
    """Windows that depend on nothing but an image's size."""
    return spread(list(Grid(width, height, Affine.identity(), None).windows(SIDE, SIDE)))[: 4 * LOOKS]


def median_of(blocks: Iterable[Block], bands: int) -> np.ndarray:
    """Each band's median, over some of the pixels of the first blocks that have any."""
    valid = (block.rows if block.valid is None else block.rows[block.valid.ravel()] for block in blocks)
    found = [rows[::7].copy() for rows in islice(filter(len, valid), LOOKS)]
    return np.median(np.concatenate(found), axis=0) if found else np.ones(bands)
