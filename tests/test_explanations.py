"""Separability, the reasons for a decision, and labels that look wrong."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from cases import blobs
from scipy import stats
from synthetic import write_raster, write_shapes

import posteriori as po


def test_bhattacharyya_is_the_overlap_integral():
    model = po.Model.given(po.Gaussian.given([0, 1.5, 30], [1, 4, 1]))
    x = np.linspace(-30, 30, 200_001)
    overlap = np.trapezoid(np.sqrt(stats.norm(0, 1).pdf(x) * stats.norm(1.5, 2).pdf(x)), x)
    near, *_, far = po.inspect(model)["separability"]
    assert near["classes"] == ["0", "1"]
    assert near["bhattacharyya"] == pytest.approx(-np.log(overlap))
    assert near["jeffries_matusita"] == pytest.approx(2 * (1 - overlap))
    assert (near["confusable"], far["confusable"]) == (True, False)


@pytest.fixture
def table(tmp_path):
    X, y = blobs(classes=2, spread=1)
    pd.DataFrame(X, columns=list("abc")).assign(kind=y).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv", X, y


def test_signatures_are_the_training_moments(table, run, tmp_path):
    path, X, y = table
    record = po.inspect(po.train(path, target="kind", method="logistic", output=tmp_path / "m.json"))
    first, means, covariances = (
        record["signatures"]["classes"][0],
        [X[y == k].mean(0) for k in (0, 1)],
        [np.cov(X[y == k].T) for k in (0, 1)],
    )
    np.testing.assert_allclose([first["means"], first["deviations"]], [means[0], X[y == 0].std(0, ddof=1)])
    mixed, step, logs = np.mean(covariances, axis=0), np.subtract(*means), np.linalg.slogdet(covariances)[1]
    expected = step @ np.linalg.solve(mixed, step) / 8 + (np.linalg.slogdet(mixed)[1] - logs.mean()) / 2
    assert record["separability"][0]["bhattacharyya"] == pytest.approx(expected)
    assert "Jeffries-Matusita" in run("inspect", tmp_path / "m.json").out


def test_shares_of_a_row_add_up_to_its_log_odds(table, run, tmp_path):
    path, X, _ = table
    model = po.train(path, target="kind", method="naive", output=tmp_path / "m.json")
    case = json.loads(run("inspect", tmp_path / "m.json", path, "--row", 7, "--json").out)["case"]
    posteriors = model.predict_proba(X[6:7])[0]
    np.testing.assert_allclose(case["values"], X[6])
    np.testing.assert_allclose([each["posterior"] for each in case["classes"]], posteriors)
    assert sum(case["shares"]["log_odds"]) == pytest.approx(np.log(posteriors.max() / posteriors.min()))
    assert "What each feature adds" in run("inspect", tmp_path / "m.json", path, "--row", 7).out
    assert "no row 301" in run("inspect", tmp_path / "m.json", path, "--row", 301).err


def test_a_mislabelled_polygon_is_named_and_a_pixel_explained(tmp_path):
    truth = np.arange(100) // 10 % 2
    values = np.random.default_rng(0).normal(100 + 40 * truth, 5, (2, 10, 100)).astype("float32")
    write_raster(tmp_path / "scene.tif", values)
    names = ["dark", "bright"] * 5
    names[4] = "bright"
    write_shapes(tmp_path / "f.gpkg", [shapely.box(x, 0, x + 10, 10) for x in range(0, 100, 10)], names)
    with pytest.warns(
        po.PosterioriWarning, match="Polygon 5 in the file is labelled 'bright', but .* 'dark'"
    ):
        model = po.train(tmp_path / "scene.tif", tmp_path / "f.gpkg", method="pooled", smooth=1)
    case = po.inspect(model, tmp_path / "scene.tif", pixel="15,3")["case"]
    assert (case["decision"], case["values"]) == ("bright", values[:, 3, 15].tolist())
    assert case["classes"][0]["smoothed"] > 0.5


def test_a_class_that_is_constant_shows_no_spread(tmp_path):
    X, y = blobs(classes=2, spread=1)
    X[y == 0, 0] = 2.5
    pd.DataFrame(X, columns=list("abc")).assign(kind=y).to_csv(tmp_path / "t.csv", index=False)
    record = po.inspect(po.train(tmp_path / "t.csv", target="kind", method="pooled"))
    assert record["signatures"]["classes"][0]["deviations"][0] == 0


def test_a_table_has_rows_and_a_scene_has_pixels(table):
    model = po.train(table[0], target="kind", method="pooled")
    with pytest.raises(po.InputError, match="A table has rows, not pixels"):
        po.inspect(model, table[0], pixel="1,1")
    with pytest.raises(po.InputError, match="A scene has pixels, not rows"):
        po.inspect(model, np.ones((len(model.features), 9, 9)), row=1)
