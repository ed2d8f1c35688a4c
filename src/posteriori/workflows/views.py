"""Reading a scene's windows as a model sees them."""

import numpy as np
from rasterio.windows import Window

from posteriori.io.scenes import Scene
from posteriori.model.context import Context, View, reach, widen

SIDE, LOOKS = 256, 64  # of the windows that a median is taken over


class Viewer:
    def __init__(self, scene: Scene, context: Context, keep_gaps: bool = False) -> None:
        self.scene, self.context, self.keep_gaps = scene, context, keep_gaps
        self._median = _median(scene) if context.normalize else None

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


def _median(scene: Scene) -> np.ndarray:
    """Each band's median, over windows that depend on nothing but the scene's size."""
    windows, found = list(scene.grid.windows(SIDE, SIDE)), list[np.ndarray]()
    for place in np.argsort(np.arange(len(windows)) * 0.618034 % 1):
        block = scene.read(windows[place])
        if len(rows := (block.rows if block.valid is None else block.rows[block.valid.ravel()])[::7]):
            found.append(rows.copy())
        if len(found) == LOOKS:
            break
    return np.median(np.concatenate(found), axis=0) if found else np.ones(len(scene.bands))
