"""Layers that stay in memory."""

import numpy as np
from rasterio.windows import Window

from posteriori.engine.loop import Classified
from posteriori.io.raster.grid import moved


class ArraySink:
    """Fills an array of bands × rows × columns for each layer, over one window of a scene."""

    def __init__(self, area: Window) -> None:
        self._area = area
        self.layers: dict[str, np.ndarray] = {}

    def write(self, block: Classified) -> None:
        area, window = self._area, block.piece
        place = moved(window, -area.row_off, -area.col_off)
        for name, values in block.layers.items():
            if name not in self.layers:
                self.layers[name] = np.empty((len(values), area.height, area.width), values.dtype)
            self.layers[name][:, *place.toslices()] = values.reshape(-1, window.height, window.width)


class RowSink:
    """Joins the batches of a table."""

    def __init__(self) -> None:
        self._batches: list[dict[str, np.ndarray]] = []

    def write(self, block: Classified) -> None:
        self._batches.append(block.layers)

    @property
    def layers(self) -> dict[str, np.ndarray]:
        return {name: np.hstack([batch[name] for batch in self._batches]) for name in self._batches[0]}
