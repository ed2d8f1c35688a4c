"""Scenes whose labels come in two halves. Each half trains once, and tests once. The forest has 100 trees."""

from typing import NamedTuple

import geopandas
import numpy as np
import rasterio
from rasterio.features import rasterize
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, recall_score

import posteriori as po


class Scene(NamedTuple):
    """The halves are train.gpkg and test.gpkg, with the classes in `field`. Without one, they are rasters."""

    name: str
    bands: str
    field: str | None = None


FOLDER = "scenes"
COLUMNS = dict.fromkeys(
    ["Default", "Forest", "Smoothed forest", "Default's recall", "Forest's", "Smoothed forest's"], ".1f"
)
SETS = {
    "Amazon, Landsat 5": Scene("amazon_landsat5", "LT5*.TIF", "class"),
    "Amazon, Sentinel-2": Scene("amazon_sentinel2", "sen2.tif", "class"),
    "Costa Rica, Landsat 5": Scene("costarica_landsat5", "landsat_1986.tif", "class_1986"),
    "Indian Pines, AVIRIS": Scene("indian_pines", "indian_pines.tif"),
    "Mato Grosso, MODIS": Scene("matogrosso_modis", "season_2011.tif", "label"),
    "North Carolina, Landsat 7": Scene("nc_landsat7", "lsat7_*.tif", "id"),
    "Salinas-A, AVIRIS": Scene("salinas_a", "scene.tif"),
    "Slovenia, Sentinel-2 NDVI": Scene("slovenia_ndvi", "ndvi_raw.tif", "LULC_NAME"),
}
SIGMA = 1.5


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(masked=True).astype(np.float32).filled(np.nan)


def names_on(labels, field, first_band):
    """Each pixel's class as text, which is empty where it has none."""
    if field is None:
        ids = np.nan_to_num(read(labels)[0]).astype(int)
        return np.where(ids > 0, ids.astype(str), "")
    with rasterio.open(first_band) as scene:
        shapes = geopandas.read_file(labels).to_crs(scene.crs).dropna(subset=["geometry", field])
        numbered = zip(shapes.geometry, range(1, len(shapes) + 1), strict=True)
        numbers = rasterize(numbered, scene.shape, transform=scene.transform, dtype="int32")
    return np.array(["", *(str(label).removesuffix(".0") for label in shapes[field])])[numbers]


def measure(folder, case, scratch):
    bands = sorted(folder.glob(case.bands))
    pixels = np.moveaxis(np.concatenate([read(band) for band in bands]), 0, -1)
    whole = ~np.isnan(pixels).any(axis=-1)
    halves = [folder / f"{half}.{'gpkg' if case.field else 'tif'}" for half in ("train", "test")]
    truths = [np.where(whole, names_on(half, case.field, bands[0]), "") for half in halves]
    scores = []
    for labels, known, truth in zip(halves, truths, truths[::-1], strict=True):
        model = po.train(bands, labels, class_field=case.field)
        po.classify(model, bands, scratch / "map.tif", overwrite=True)
        tested = truth != ""
        name_of = dict(zip(model.classes.ids, model.classes.names, strict=True))
        decided = [[name_of.get(value, "") for value in read(scratch / "map.tif")[0][tested]]]

        forest = RandomForestClassifier(n_jobs=-1, random_state=0).fit(
            pixels[known != ""], known[known != ""]
        )
        votes = np.zeros((*whole.shape, len(forest.classes_)))
        votes[whole] = forest.predict_proba(pixels[whole])
        for own in votes, gaussian_filter(votes, SIGMA, axes=(0, 1)):
            decided.append(forest.classes_[own[tested].argmax(axis=1)])
        y, present = truth[tested], np.unique(truth[tested])
        recalls = [recall_score(y, each, labels=present, average="macro") for each in decided]
        scores.append([*(accuracy_score(y, each) for each in decided), *recalls])
    return 100 * np.mean(scores, axis=0)
