"""Priors that vary over a scene: a raster with a band for each class."""

import numpy as np
from rasterio.windows import Window

from posteriori.data.options import Source
from posteriori.errors import InputError, counted, listing
from posteriori.io.raster import Grid, as_layer
from posteriori.model import Classes, canonical


class PriorRaster:
    """Bands are matched to classes by their descriptions or, if they have none, by order."""

    def __init__(self, source: Source, grid: Grid, classes: Classes) -> None:
        layer = self._layer = as_layer(source, grid)
        layer.align(grid)
        self._indexes = list(range(1, len(layer.dtypes) + 1))
        if len(self._indexes) != len(classes):
            raise InputError(
                f"The priors '{layer.path}' have {counted(len(self._indexes), 'band')}, but need one for each class: "
                f"{listing(classes.names)}."
            )
        names = [canonical(name or "").removeprefix("p_") for name in layer.descriptions]
        if any(name and not name.startswith(("band", "layer")) for name in names):
            order = [classes.find(name) for name in names]
            if len(set(order)) < len(order):
                raise InputError(f"Two bands of the priors '{layer.path}' name the same class. Rename one.")
            self._indexes = (np.argsort(order) + 1).tolist()

    def read(self, window: Window) -> np.ndarray:
        """A row for each class and a column for each pixel. Where the raster has no data, all are zero."""
        values, covered = self._layer.read(self._indexes, window)
        priors = values.astype(np.float64, order="C")
        for band, gaps in zip(priors, self._layer.gaps(values, self._indexes), strict=True):
            band[False if gaps is None else gaps] = 0
        priors[:, False if covered is None else ~covered] = 0
        if not 0 <= priors.min() <= priors.max() < np.inf:
            raise InputError(
                f"The priors '{self._layer.path}' hold negative or infinite values. Declare those as nodata."
            )
        return priors.reshape(len(priors), -1)
