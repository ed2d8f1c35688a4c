"""A few hundred pixels from each painted shape, read once however often the model is fitted."""

from typing import NamedTuple

import numpy as np
import shapely
from rasterio.windows import Window

from posteriori.data.scenes import Scene
from posteriori.spatial import Context

MOST_PIXELS, LEAST_PIXELS, MOST_VALUES = 600, 200, 20_000
WHOLE = 128**2  # pixels around a shape, up to which all are read
CELL, CELLS, THROWS = 16, 24, 20_000


class Pixels(NamedTuple):
    """The features of some pixels, each of which stands for `weight` of a shape's."""

    X: np.ndarray
    weight: float

    @property
    def total(self) -> float:
        return len(self.X) * self.weight

    @property
    def whole(self) -> Pixels:
        """Those without gaps."""
        return self._replace(X=self.X[~np.isnan(self.X).any(axis=1)]) if self.X.dtype.kind == "f" else self

    @property
    def nbytes(self) -> int:
        return self.X.nbytes + 500  # with what it costs to keep


def pixels_in(polygon: shapely.Geometry, scene: Scene, context: Context) -> Pixels:
    """`polygon` is in the scene's columns and rows. The same one always gives the same pixels."""
    rng, reader = np.random.default_rng(0), scene.reader(context)
    shapely.prepare(polygon)
    found, covered = [], 0
    for window in _windows(polygon, scene, rng):
        rows, columns = np.ogrid[window.toslices()]
        chosen = np.flatnonzero(shapely.contains_xy(polygon, columns + 0.5, rows + 0.5))
        cases = context.add_features(reader(window)._replace(chosen=chosen)).cases()
        found.append(cases.valid_rows)
        covered += len(chosen)
    X = np.concatenate(found)
    count = min(int(np.clip(MOST_VALUES // X.shape[1], LEAST_PIXELS, MOST_PIXELS)), len(X))
    usable = len(X) * (polygon.area / max(covered, 1) if len(found) > 1 else 1)
    return Pixels(X[np.sort(rng.permutation(len(X))[:count])], usable / max(count, 1))


def _windows(polygon: shapely.Geometry, scene: Scene, rng: np.random.Generator) -> list[Window]:
    """One around a small shape, and otherwise small ones at random places inside it."""
    size = np.array(scene.grid.shape[::-1])
    low = np.clip(np.floor(polygon.bounds[:2]), 0, size - 1).astype(int)
    high = np.clip(np.ceil(polygon.bounds[2:]), low + 1, size).astype(int)
    if np.prod(high - low) <= WHOLE:
        return [Window(*low.tolist(), *(high - low).tolist())]
    throws = rng.integers(low, high, (THROWS, 2))
    inside = throws[shapely.contains_xy(polygon, *(throws + 0.5).T)][:CELLS]
    surely = np.clip(shapely.get_coordinates(polygon.point_on_surface()), low, high - 1).astype(int)
    corners = np.unique(np.vstack([inside, surely])[:, ::-1] // CELL * CELL, axis=0)[:, ::-1]
    return [Window(*corner.tolist(), *np.minimum(size - corner, CELL).tolist()) for corner in corners]
