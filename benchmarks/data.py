"""Seeded pixels and scenes that look like surface reflectance × 10,000."""

import numpy as np
import rasterio

FIELD = 61  # side of a patch of one class, in pixels; no divisor of the tile, so that the two do not align
TILE = 512


class Population:
    """Gaussian classes with correlated bands. They overlap, as real ones do, so near ties occur."""

    def __init__(self, bands, classes):
        rng = self.rng = np.random.default_rng(0)
        lag = np.abs(np.subtract.outer(range(bands), range(bands)))
        shared = 200 * np.linalg.cholesky(0.9**lag)
        # Every band adds evidence, so the classes must differ less in each to stay confusable.
        self.means = 3000 + rng.normal(size=(classes, bands)) @ shared.T * 2.8 / np.sqrt(bands)
        self.factors = shared @ (np.eye(bands) + rng.normal(size=(classes, bands, bands)) * 0.8 / bands)

    def pixels(self, y):
        """A row-major float32 row for each class index in `y`."""
        X = self.rng.standard_normal((len(y), self.means.shape[1]), dtype="float32")
        for k, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            rows = np.flatnonzero(y == k)
            X[rows] = X[rows] @ factor.T + mean
        return X

    def sample(self, rows):
        y = self.rng.integers(len(self.means), size=rows)
        return self.pixels(y), y


def write_scene(scene_path, labels_path, side, compress, bands=10, classes=10):
    """Write a tiled uint16 scene of square fields, and labels for the middle of some of them."""
    population = Population(bands, classes)
    count = -(-side // FIELD)
    order = population.rng.permutation(count * count).reshape(count, count)
    profile = {
        "width": side,
        "height": side,
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(20, 0, 300_000, 0, -20, 5_000_000),
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "nodata": 0,
    }
    with (
        rasterio.open(scene_path, "w", count=bands, dtype="uint16", compress=compress, **profile) as scene,
        rasterio.open(labels_path, "w", count=1, dtype="uint8", compress="deflate", **profile) as labels,
    ):
        for _, window in scene.block_windows():
            rows, columns = np.ogrid[window.toslices()]
            field = order[rows // FIELD, columns // FIELD]
            y = field % classes
            X = population.pixels(y.ravel()).round().clip(1, 65535).astype("uint16")
            scene.write(X.T.reshape(bands, *y.shape), window=window)
            middle = (rows % FIELD // 12 == 2) & (columns % FIELD // 12 == 2)
            drawn = middle & (field < 20 * classes)
            labels.write(np.where(drawn, y + 1, 0).astype("uint8"), 1, window=window)
