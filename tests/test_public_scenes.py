"""Maps of four public scenes. The references read the files and burn the labels without the product."""

from typing import NamedTuple

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
import spectral
from rasterio import features, warp

import posteriori as po

pytestmark = pytest.mark.filterwarnings(
    "ignore::posteriori.PosterioriWarning", "ignore::rasterio.errors.NotGeoreferencedWarning"
)


class Case(NamedTuple):
    bands: str
    field: str | None  # None for a label raster
    textbook: float  # percent right on the test labels


CASES = {
    "amazon_landsat5": Case("*_B?.TIF", "class", 100),
    "amazon_sentinel2": Case("sen2.tif", "class", 88.5),
    "nc_landsat7": Case("lsat7_*.tif", "id", 68.8),
    "indian_pines": Case("indian_pines.tif", None, 51.5),
}


class PublicScene:
    def __init__(self, data, name):
        self.folder, self.case = data / "scenes" / name, CASES[name]
        self.paths = sorted(self.folder.glob(self.case.bands))
        bands = []
        for path in self.paths:
            with rasterio.open(path) as source:
                bands.extend(source.read(masked=True).astype(float).filled(np.nan))
                self.crs, self.transform = source.crs, source.transform
        self.cube = np.dstack(bands)
        self.valid = np.isfinite(self.cube).all(axis=2)

    def path(self, part):
        return self.folder / f"{part}.{'gpkg' if self.case.field else 'tif'}"

    def labels(self, part):
        """Class ids on the valid pixels, and zero elsewhere."""
        if self.case.field is None:
            with rasterio.open(self.path(part)) as source:
                return source.read(1) * self.valid
        meta, _, wkb, (ids,) = pyogrio.raw.read(self.path(part), columns=[self.case.field])
        if ids.dtype == object:
            ids = np.unique(ids, return_inverse=True)[1] + 1
        shapes = [warp.transform_geom(meta["crs"], self.crs, each) for each in shapely.from_wkb(wkb)]
        pairs = zip(shapes, map(int, ids), strict=True)
        return features.rasterize(pairs, self.valid.shape, transform=self.transform) * self.valid

    def map(self, folder, **options):
        model = po.train(self.paths, self.path("train"), class_field=self.case.field, **options)
        po.classify(model, self.paths, folder / "map.tif", overwrite=True)
        with rasterio.open(folder / "map.tif") as result:
            return result.read(1, masked=True)

    def percent_right(self, labels):
        truth = self.labels("test")
        return 100 * np.mean(labels[truth > 0] == truth[truth > 0])


@pytest.mark.parametrize("name", CASES)
def test_maxlik_is_the_textbook_classifier(data, tmp_path, name):
    scene = PublicScene(data, name)
    cube = np.nan_to_num(scene.cube)
    classes = spectral.create_training_classes(cube, scene.labels("train"), calc_stats=True)
    expected = spectral.GaussianClassifier(classes).classify_image(cube)

    labels = scene.map(tmp_path, method="maxlik")

    np.testing.assert_array_equal(np.ma.getmaskarray(labels), ~scene.valid)
    np.testing.assert_array_equal(labels.data[scene.valid], expected[scene.valid])
    assert scene.percent_right(labels) == pytest.approx(scene.case.textbook, abs=0.05)


@pytest.mark.slow
def test_the_default_beats_the_textbook(data, tmp_path):
    scenes = [PublicScene(data, name) for name in ("amazon_sentinel2", "nc_landsat7")]
    scores = [scene.percent_right(scene.map(tmp_path)) for scene in scenes]
    assert np.mean(scores) >= 82, scores


@pytest.mark.slow
def test_the_default_warns_of_many_bands_and_few_fields(data, tmp_path):
    with pytest.warns(po.PosterioriWarning, match="Validation is weak"):
        labels = PublicScene(data, "indian_pines").map(tmp_path)
    assert len(np.unique(labels)) == 9


@pytest.mark.slow
def test_novelty_finds_most_classes_that_were_left_out(data, tmp_path):
    scene = PublicScene(data, "amazon_landsat5")
    meta, _, wkb, (names,) = pyogrio.raw.read(scene.path("train"), columns=["class"])
    train, test, found = scene.labels("train"), scene.labels("test"), {}
    for id_, name in enumerate(np.unique(names), 1):
        path, kept = tmp_path / f"{name}.gpkg", names != name
        pyogrio.raw.write(path, wkb[kept], [names[kept]], ["class"], crs=meta["crs"], geometry_type="Unknown")
        model = po.train(scene.paths, path, class_field="class", novelty=0.01)
        po.classify(model, scene.paths, tmp_path / "map.tif", overwrite=True)
        with rasterio.open(tmp_path / "map.tif") as result:
            novel = result.read(1) == 253
        found[name] = novel[(train == id_) | (test == id_)].mean()
        known = novel[(test > 0) & (test != id_)].mean()
        print(f"Without {name}: {found[name]:.1%} of it is novel, and {known:.1%} of known test pixels")
        assert known < 0.1
    assert sum(rate > 0.5 for rate in found.values()) >= 3, found


@pytest.mark.parametrize("name", ["nc_landsat7", "indian_pines"])
@pytest.mark.slow
def test_smoothing_adds_four_points(data, tmp_path, name):
    scene = PublicScene(data, name)
    smoothed = scene.percent_right(scene.map(tmp_path, method="maxlik", smooth=2))
    print(name, smoothed)
    assert smoothed >= scene.case.textbook + 4
