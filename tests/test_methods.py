"""Every method, and scikit-learn's own classifiers, from file to file."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from synthetic import read_raster, write_raster

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


@pytest.fixture
def scene(tmp_path):
    """Three bands over a chequerboard of two classes, with gaps in the first band's top rows."""
    truth = 1 + (np.indices((60, 60)) // 10).sum(axis=0) % 2
    values = np.random.default_rng(0).normal(100 + 30 * truth, 5, (3, 60, 60)).astype("float32")
    values[0, :3] = np.nan
    write_raster(tmp_path / "scene.tif", values)
    write_raster(tmp_path / "labels.tif", truth[None].astype("uint8"))
    return tmp_path / "scene.tif", tmp_path / "labels.tif", values, truth


@pytest.mark.parametrize(
    "method",
    ["auto", "naive", "mixture", "kernel", "histogram", "logistic", "fisher", "perceptron"],
)
def test_method_maps_a_scene(scene, tmp_path, method):
    path, labels, _, truth = scene
    po.train(path, labels, method=method, output=tmp_path / "model.json")
    for missing, top in ("nodata", 255), ("marginalize", truth[:3]):
        po.classify(tmp_path / "model.json", path, tmp_path / f"{missing}.tif", missing=missing)
        mapped = read_raster(tmp_path / f"{missing}.tif").squeeze()
        assert np.mean(mapped[3:] == truth[3:]) > 0.99
        assert np.mean(mapped[:3] == top) > 0.97


def test_discriminant_refuses_probabilities(scene, tmp_path):
    model = po.train(*scene[:2], method="fisher")
    for option in {"probabilities": tmp_path / "p.tif"}, {"priors": "equal"}:
        with pytest.raises(po.InputError, match="only labels"):
            po.classify(model, scene[0], tmp_path / "map.tif", **option)


@pytest.mark.parametrize("estimator", [RandomForestClassifier(5, random_state=0), LinearSVC()], ids=str)
def test_any_classifier_maps_a_scene(scene, tmp_path, estimator):
    path, _, values, truth = scene
    X = values[:, 3:].reshape(3, -1).T
    estimator.fit(X, truth[3:].ravel() * 20)
    po.classify(estimator, path, tmp_path / "map.tif")
    mapped = read_raster(tmp_path / "map.tif").squeeze()
    np.testing.assert_array_equal(mapped[3:].ravel(), estimator.predict(X))
    assert (mapped[:3] == 255).all()


def test_any_pipeline_classifies_a_table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=80), "colour": rng.choice(["red", "green", "blue"], 80)})
    y = np.where((frame["size"] > 0) | (frame["colour"] == "red"), "yes", "no")
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, y)
    frame[["colour", "size"]].to_csv(tmp_path / "in.csv", index=False)
    po.classify(pipeline, tmp_path / "in.csv", tmp_path / "out.csv", probabilities=tmp_path / "out.csv")
    result = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_array_equal(result["predicted"], pipeline.predict(frame))
    np.testing.assert_allclose(result[["p_no", "p_yes"]], pipeline.predict_proba(frame), atol=1e-9)


def test_inspect_shows_the_weights_of_binary_features(run, tmp_path):
    density = po.Bernoulli.given([[0.2, 0.5, 0.9], [0.8, 0.2, 0.5]])
    po.Model.given(density, [0.4, 0.6], ["no", "yes"], ["fever", "cough", "rash"]).save(tmp_path / "m.json")
    shown = str(run("inspect", tmp_path / "m.json"))
    assert all(weight in shown for weight in ["+2.77259", "-1.38629", "-2.19722", "+1.09861"])
