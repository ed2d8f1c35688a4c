"""Clusters are the true components, of any kind of input, and their model works as any other does."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.mixture import GaussianMixture
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.data import unlabelled


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blobs(k=3, d=3, n=600, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % k
    return rng.normal(15 * np.outer(np.arange(k), np.ones(d))[y]), y


def same(found, truth):
    return adjusted_rand_score(np.ravel(truth), np.ravel(found)) > 0.98


@settings(max_examples=10)
@given(
    k=st.integers(1, 6), d=st.integers(1, 9), seed=st.integers(0, 99), unit=st.sampled_from([1e-6, 1, 1e6])
)
def test_separate_gaussians_are_counted_and_found_in_any_units(k, d, seed, unit):
    X, y = blobs(k, d, seed=seed)
    X[:, 0] *= unit
    model = po.cluster(X)
    assert len(model.classes) == k
    assert same(model.predict(X), y)


def test_overlapping_clusters_are_the_maximum_likelihood_mixture():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (2100, 2)), rng.multivariate_normal([4, 1], [[2, 1], [1, 1]], 900)])
    model, reference = po.cluster(X, 2), GaussianMixture(2, tol=1e-8, random_state=0).fit(X)
    order = np.argsort(-reference.weights_)
    np.testing.assert_allclose(model.priors, reference.weights_[order], atol=0.02)
    np.testing.assert_allclose(model.scorer.means, reference.means_[order], atol=0.1)
    np.testing.assert_allclose(model.scorer.covariances, reference.covariances_[order], atol=0.2)


def test_the_model_serves_every_command(run):
    values, truth = separable_scene()
    write_raster("scene.tif", values, names=["B2", "B3", "B4", "B8"])
    outcome = run("cluster", "scene.tif", "-o", "model.json")
    assert outcome.code == 0 and "3 clusters in 3,600 pixels" in outcome.out and "33.3%" in outcome.out
    assert "held out" not in outcome.out + run("inspect", "model.json").out.replace("held-out", "")
    assert run("classify", "model.json", "scene.tif", "-o", "map.tif", "--priors", "equal").code == 0
    found = read_raster("map.tif")
    assert same(found, truth)
    assert run("inspect", "model.json", "scene.tif", "--pixel", "3,4").code == 0
    assert run("sample", "model.json", "-n", 20, "-o", "rows.csv").code == 0
    write_shapes("fields.gpkg", *training_boxes("abc"))
    names = ",".join(f"{found[0, x]}={name}" for x, name in zip((0, 30, 59), "abc", strict=True))
    assessed = po.assess("scene.tif", "fields.gpkg", model="model.json", classes=names)
    assert assessed["accuracy"]["value"] == 1
    write_raster("scaled.tif", values / 10_000, names=["B2", "B3", "B4", "B8"])
    assert run("classify", "model.json", "scaled.tif", "-o", "wrong.tif").code == 1
    assert "--overwrite" in run("cluster", "scene.tif", "-o", "model.json").err
    assert (
        len(json.loads(run("cluster", "scene.tif", "-k", 5, "-o", "five.json", "--json").out)["classes"]) == 5
    )


def test_a_file_and_its_arrays_give_one_model():
    values, _ = separable_scene()
    expected = po.cluster(write_raster("scene.tif", values), 3).scorer.means
    lazy = xr.DataArray(values, dims=["band", "y", "x"]).chunk(y=60)
    for each in values, values.transpose(1, 2, 0), lazy, values.reshape(4, -1).T:
        np.testing.assert_allclose(po.cluster(each, 3).scorer.means, expected)


def test_masks_nodata_and_bands_apply_together():
    values, truth = separable_scene()
    values[:, :5] = 0
    write_raster("scene.tif", values)
    model = po.cluster(
        "scene.tif", bands="1,3", nodata=0, mask=write_raster("mask.tif", (truth == 3).astype("u1"))
    )
    assert model.summary["rows"] == [1100, 1100] and len(model.features) == 2


def test_a_large_scene_is_sampled_from_all_over(monkeypatch):
    monkeypatch.setattr(unlabelled, "MOST_WINDOWS", 3)
    values = separable_scene(2000, 1500)[0].transpose(0, 2, 1).copy()  # the classes lie one above another
    model = po.cluster(write_raster("scene.tif", values))
    assert len(model.classes) == 3 and sum(model.summary["rows"]) == 10_000


def test_gaps_in_every_pixel_make_no_clusters_of_their_own():
    values, truth = separable_scene(30, 30)
    values = np.concatenate([values, separable_scene(30, 30, seed=1)[0], np.full((1, 30, 30), np.nan)])
    values[:3, :10] = values[5:, 20:] = np.nan
    model = po.cluster(write_raster("dates.tif", values))
    po.classify(model, "dates.tif", output="map.tif", missing="marginalize")
    assert same(read_raster("map.tif"), truth)
    with pytest.raises(po.InputError, match="no usable pixel"):
        po.cluster("dates.tif", missing="nodata")


def test_the_images_of_a_folder_share_their_clusters(tmp_path):
    rng, colours = np.random.default_rng(0), {"a": [200, 60, 60], "b": [60, 60, 200], "c": [200, 60, 60]}
    (tmp_path / "images").mkdir()
    for name, colour in colours.items():
        Image.fromarray(rng.normal(colour, 8, (20, 20, 3)).astype("u1")).save(f"images/{name}.png")
    po.classify(po.cluster("images"), "images", output="maps")
    assert [np.unique(read_raster(f"maps/{name}.png")).tolist() for name in colours] == [[1], [2], [1]]
    Image.new("L", (20, 20)).save("images/d.png")
    with pytest.raises(po.InputError, match="images of one kind"):
        po.cluster("images")


@pytest.mark.parametrize("kind", ["csv", "polars", "pandas"])
def test_a_table_is_clustered_by_its_measurements(kind):
    X, y = blobs()
    X[::7, 0] = np.nan
    columns = {"Id": np.arange(600), "site": ["n", "s"] * 300, "noise": y * 1.5, "flat": 1.0}
    frame = pl.DataFrame(X, schema=list("abc"), nan_to_null=True).with_columns(pl.DataFrame(columns))
    frame.write_csv("rows.csv")
    inputs = {"csv": "rows.csv", "polars": frame, "pandas": pd.read_csv("rows.csv")}[kind]
    with pytest.warns(po.PosterioriWarning, match="'Id'"):
        model = po.cluster(inputs, ignore="noise")
    assert model.features.names == ["a", "b", "c", "flat"]
    assert same(po.classify(model, frame)["predicted"], y)


def test_flat_colours_and_wide_rows_are_clustered():
    flat = np.repeat([[0, 0, 0], [255, 0, 0], [255, 255, 255]], [50, 30, 20], axis=0)
    assert po.cluster(flat).summary["rows"] == [50, 30, 20]
    for d in 100, 600:
        X, y = blobs(2, d, 60)
        assert same(po.cluster(X, 2).predict(X), y)


def test_one_cluster_is_a_model_too(run):
    write_raster("scene.tif", np.random.default_rng(0).normal(100, 5, (3, 30, 30)))
    assert "1 cluster in 900 pixels" in run("cluster", "scene.tif", "-o", "model.json").out
    assert run("classify", "model.json", "scene.tif", "-o", "map.tif", "--confidence", "sure.tif").code == 0
    assert (read_raster("map.tif") == 1).all()
    assert run("inspect", "model.json", "scene.tif", "--pixel", "3,4").code == 0


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (np.eye(3), {"k": 0}, "-k from 1"),
        (np.eye(3), {"k": 2.5}, "-k from 1"),
        (np.eye(3), {"k": 4}, "only 3 different rows"),
        (np.eye(3), {"seed": -1}, "seed"),
        (np.eye(3), {"ignore": "a"}, "does not apply"),
        (np.ones((9, 2)), {}, "all alike"),
        (np.full((9, 2), np.nan), {}, "no usable row"),
        (pl.DataFrame({"a": ["x", "y"]}), {}, "no column of measurements"),
        (pl.DataFrame({"a": [1.0, 2.0]}), {"bands": "1"}, "does not apply"),
    ],
)
def test_mistakes_are_named(inputs, options, message):
    with pytest.raises(po.InputError, match=message):
        po.cluster(inputs, **options)


@pytest.mark.filterwarnings("ignore:Accuracy is unknown")
@pytest.mark.parametrize(
    ("scene", "labels"),
    [
        ("amazon_landsat5/*.TIF", "amazon_landsat5/training.gpkg"),
        ("salinas_a/scene.tif", "salinas_a/test.tif"),
    ],
)
@pytest.mark.slow
def test_real_scenes_get_a_few_clusters_that_follow_their_classes(data, scene, labels):
    files = sorted((data / "scenes").glob(scene))
    po.classify(model := po.cluster(files), files, output="clusters.tif")
    po.classify(po.train(files, data / "scenes" / labels, method="pooled"), files, output="classes.tif")
    assert 4 <= len(model.classes) <= 12
    assert (
        adjusted_mutual_info_score(read_raster("classes.tif").ravel(), read_raster("clusters.tif").ravel())
        > 0.6
    )
