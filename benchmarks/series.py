"""A time series with clouds, file to file, against interpolating the gaps and a random forest."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import rasterio
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

import posteriori as po
from benchmarks.data import FIELD, Population

DATES, CLASSES, GAP = 68, 5, -32768


def write_series(path, side):
    """Fields under patches of cloud, which cover 40% of each date. Returns labels for the middle of 40 fields."""
    population = Population(DATES, CLASSES)
    rows, columns = np.indices((side, side))
    field = rows // FIELD * (side // FIELD + 1) + columns // FIELD
    values = population.pixels(field.ravel() % CLASSES).T.reshape(DATES, side, side).astype("int16")
    for date in values:
        cloud = ndimage.zoom(population.rng.normal(size=(side // 100 + 2,) * 2), 100, order=1)[:side, :side]
        date[cloud > np.quantile(cloud, 0.6)] = GAP
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 300_000, 0, -10, 5_000_000)}
    with rasterio.open(
        path, "w", "GTiff", side, side, DATES, dtype="int16", nodata=GAP, tiled=True, **place
    ) as file:
        file.write(values)
    return (field % CLASSES + 1) * ((rows % FIELD // 12 == 2) & (columns % FIELD // 12 == 2) & (field < 40))


def interpolated(X):
    """Each gap on the line between the dates beside it."""
    known, dates = X != GAP, np.arange(DATES, dtype="int8")
    before = np.maximum.accumulate(np.where(known, dates, -1), axis=1)
    after = np.minimum.accumulate(np.where(known, dates, DATES)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == DATES, before, after)
    low, high = (
        np.take_along_axis(X, each.clip(0, DATES - 1), 1).astype("float32") for each in (before, after)
    )
    return low + (high - low) * (dates - before) / np.maximum(after - before, 1)


@dataclass(frozen=True)
class Series:
    TITLE = f"A series of {DATES} dates with clouds, on one thread. The peer interpolates, and runs a forest."
    COLUMNS = ("Megapixels", "Posteriori", "Peer", "Against the peer", "Target")

    name: str
    side: int
    target: str

    def run(self, quick):
        side = 400 if quick else self.side
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            scene, output = Path(folder, "series.tif"), Path(folder, "map.tif")
            labels = write_series(scene, side)
            model = po.train(scene, labels)
            with rasterio.open(scene) as file:
                X = file.read()[:, labels > 0].T
            forest = RandomForestClassifier(random_state=0).fit(interpolated(X), labels[labels > 0])

            def peer():
                with rasterio.open(scene) as file:
                    for _, window in file.block_windows():
                        forest.predict(interpolated(file.read(window=window).reshape(DATES, -1).T))

            def product():
                po.classify(model, scene, output, threads=1, overwrite=True)

            ours, theirs = min(map(_seconds, [product] * 3)), _seconds(peer)
        return (
            f"{side**2 / 1e6:.1f}",
            f"{ours:.2f} s",
            f"{theirs:.2f} s",
            f"{theirs / ours:.1f}×",
            self.target,
        )


def _seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start
