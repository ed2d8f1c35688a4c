"""Inputs on which two ways of doing the same thing could disagree."""

import json
import os
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pytest
import rasterio.shutil
import rioxarray
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.atomic import Drafts

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

VALUES, TRUTH = separable_scene()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", VALUES)
    write_shapes("fields.gpkg", *training_boxes(["forest", "water", "wheat"]))
    return po.train("scene.tif", "fields.gpkg", method="maxlik", output="model.json")


@pytest.mark.parametrize("context", [{"normalize": True}, {"features": True}], ids=str)
def test_rows_are_refused_by_a_model_that_needs_neighbours(model, context):
    model = po.train("scene.tif", "fields.gpkg", method="maxlik", **context)
    rows = VALUES.reshape(4, -1).T
    for use in model.predict, model.predict_proba, lambda rows: po.BayesClassifier.from_model(model):
        with pytest.raises(po.InputError, match="spatial context"):
            use(rows)
    assert np.mean(po.classify(model, VALUES) == TRUTH) > 0.95


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])
def test_an_estimator_reads_a_frame_as_train_reads_its_file(tmp_path, read):
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    votes = np.where(rng.random(90) < 0.2, "?", np.where(rng.random(90) < 0.2 + 0.6 * y, "y", "n"))
    columns = {
        "name": [f"member {i}" for i in range(90)],
        "vote": votes,
        "age": rng.normal(50 + y, 2).round(1),
    }
    pl.DataFrame(columns | {"party": y}).write_csv(path := tmp_path / "votes.csv")
    expected, frame = po.train(path, target="party", method="naive"), read(path)[list(columns)]
    with pytest.warns(po.PosterioriWarning, match="'name' is not used"):
        fitted = po.BayesClassifier("naive").fit(frame, y)
    assert fitted.model_.features == expected.features and expected.features[0].levels == ("n", "y")
    assert list(fitted.feature_names_in_) == list(columns)
    posteriors = po.classify(expected, frame, probabilities=True)[["p_0", "p_1"]].to_numpy()
    np.testing.assert_allclose(fitted.predict_proba(frame), posteriors)


def test_an_array_has_the_columns_of_the_frame_that_was_fitted():
    frame = pd.DataFrame({"a": [1.0, 2, 7, 9], "empty": np.nan, "b": [0.0, 1, 1, 0]})
    fitted = po.PosteriorClassifier().fit(frame, [0, 0, 1, 1])
    np.testing.assert_array_equal(fitted.predict_proba(frame.to_numpy()), fitted.predict_proba(frame))
    assert fitted.coef_.shape == (1, 3) and fitted.coef_[0, 1] == 0


@pytest.mark.parametrize("scene", [lambda: "scene.tif", lambda: rioxarray.open_rasterio("scene.tif")])
def test_a_geodataframe_is_read_as_its_file(model, scene):
    fields = geopandas.read_file("fields.gpkg").to_crs(4326)
    own = po.train(scene(), fields, method="maxlik")
    np.testing.assert_array_equal(own.scorer.means, model.scorer.means)
    assert own.classes == model.classes and own.summary["units"] == [3, 3, 3]
    assert po.assess(scene(), fields, model=model)["count"] == 900
    assert po.classify(model, scene(), "map.tif", mask=fields)["nodata"] == 900


def test_masks_combine(model, run):
    rows, columns = np.indices(TRUTH.shape)
    write_raster("a.tif", np.uint8(rows < 10))
    write_raster("b.tif", np.uint8(columns < 7))
    assert not run(
        "classify", "model.json", "scene.tif", "-o", "map.tif", "--mask", "a.tif", "--mask", "b.tif"
    ).code
    np.testing.assert_array_equal(read_raster("map.tif"), np.where((rows < 10) | (columns < 7), 255, TRUTH))


@pytest.mark.parametrize("twice", [["--reject", 0.5, "--reject=0.9"], ["--output", "other.tif"]], ids=str)
def test_another_repeated_option_is_refused(model, run, twice):
    outcome = run("classify", "model.json", "scene.tif", "-o", "map.tif", *twice)
    assert (
        outcome.code and f"{twice[0]} is given 2 times" in outcome.err and not list(Path().glob("*[pr].tif"))
    )


def test_the_map_and_the_reference_each_keep_their_names(model):
    po.classify(model, "scene.tif", "map.tif")
    write_raster("reference.tif", 4 - TRUTH)
    names = "1=wheat,2=water,3=forest"
    for result in (
        po.assess("map.tif", "reference.tif", classes=names),
        po.assess("scene.tif", "reference.tif", classes=names, model=model),
    ):
        assert result["accuracy"]["value"] == 1
        assert [each["name"] for each in result["classes"]] == ["forest", "water", "wheat"]


def test_a_class_that_the_model_lacks_is_a_row_of_the_matrix(model):
    write_shapes("test.gpkg", *training_boxes(["forest", "water", "barley"]))
    result = po.assess("scene.tif", "test.gpkg", model=model.with_costs(1 - np.eye(3)))
    assert [each["name"] for each in result["classes"]] == ["forest", "water", "wheat", "barley"]
    assert result["confusion"] == [[300, 0, 0, 0], [0, 300, 0, 0], [0, 0, 0, 0], [0, 0, 300, 0]]


def test_the_source_of_a_mosaic_is_an_input(model):
    rasterio.shutil.copy("scene.tif", "inner.vrt", driver="VRT")
    Path("outer.vrt").write_text(Path("inner.vrt").read_text().replace("scene.tif", "inner.vrt"))
    for mosaic in "inner.vrt", "outer.vrt":
        with pytest.raises(po.InputError, match="is an input"):
            po.classify(model, mosaic, "scene.tif", overwrite=True)
    np.testing.assert_array_equal(read_raster("scene.tif"), VALUES)


def test_of_two_runs_to_one_new_output_the_later_is_refused(tmp_path):
    path = tmp_path / "map.tif"
    with pytest.raises(po.InputError, match="exists already"), Drafts([path], overwrite=False) as slow:
        slow[path].write_text("slow")
        Path(f"{slow[path]}.aux.xml").write_text("slow")
        with Drafts([path], overwrite=False) as quick:
            quick[path].write_text("quick")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"map.tif": "quick"}


@pytest.mark.parametrize("locked", ["map.tif", "map.tif.aux.xml", "p.tif"])
def test_a_rename_that_fails_leaves_the_old_files(model, monkeypatch, locked):
    po.classify(model, "scene.tif", "map.tif", probabilities="p.tif")
    other = po.train("scene.tif", write_raster("other.tif", 4 - TRUTH), method="maxlik")
    before, replace = {path: path.read_bytes() for path in Path().iterdir()}, Path.replace

    def refuse(source, target):
        if source.name == target.name == locked:  # the draft, and not the older file on its way back
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(po.InputError, match="Permission denied"):
        po.classify(other, "scene.tif", "map.tif", probabilities="p.tif", overwrite=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_table_of_areas_comes_from_measure(model, run):
    Path("scenes").mkdir()
    write_raster("scenes/a.tif", VALUES)
    write_raster("scenes/b.tif", VALUES[..., :30])
    outcome = run("classify", "model.json", "scenes", "-o", "areas.csv")
    assert outcome.code and "--measure" in outcome.err and not Path("areas.csv").exists()
    assert not run("classify", "model.json", "scenes", "-o", "maps", "--measure", "areas.csv").code
    table = pl.read_csv("areas.csv")
    assert table.columns == ["image", "class", "pixels", "share", "area"]
    assert table.row(3) == ("b.tif", "forest", 1200, pytest.approx(2 / 3), pytest.approx(12))


class Spy(po.BayesClassifier):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.groups_ = groups
        return super().fit(X, y, sample_weight, groups)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_pipeline_and_a_search(routing):
    groups = np.arange(600) // 5
    X, y = np.random.default_rng(0).normal(groups % 2, 1, (2, 600)).T, groups % 2
    rule = po.NeymanPearson(1, false_alarm=0.2)
    pipeline = make_pipeline(StandardScaler(), Spy("maxlik"))
    search = GridSearchCV(Spy(), {"density": ["maxlik", "naive"]}, cv=GroupKFold(3), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=routing):
        piped = po.DecisionClassifier(pipeline, rule).fit(X, y, groups=groups)
        searched = po.DecisionClassifier(search, rule).fit(X, y, groups=groups)  # GroupKFold needs them
        assert set(np.bincount(piped.estimator_[-1].groups_)) == {0, 5}
        assert piped.model_.rule.threshold.units == searched.model_.rule.threshold.units == 20
        if routing:
            assert len(searched.estimator_.best_estimator_.groups_) == 400
            assert cross_val_score(searched, X, y, cv=GroupKFold(3), params={"groups": groups}).min() > 0.5


@pytest.mark.parametrize("options", [[], ["--json"]], ids=str)
def test_assess_prints_where_the_encoding_is_narrow(tmp_path, options):
    pl.DataFrame({"truth": ["żyto", "水"] * 5, "predicted": ["żyto"] * 9 + ["水"]}).write_csv(
        tmp_path / "t.csv"
    )
    command = [
        sys.executable,
        "-m",
        "posteriori",
        "assess",
        tmp_path / "t.csv",
        "--target",
        "truth",
        *options,
    ]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    text = done.stdout.decode("cp1252")
    assert json.loads(text)["classes"][1]["name"] == "水" if options else "60.0%" in text


@pytest.fixture
def frame():
    y = np.arange(400) % 2
    return pd.DataFrame(np.random.default_rng(0).normal(3 * y, 1, (2, 400)).T, columns=["a", "b"]).assign(y=y)


def test_another_librarys_estimator_is_assessed_and_calibrated_on_a_frame(frame):
    other = LogisticRegression().fit(frame[["a", "b"]], frame.y)
    assert po.assess(frame, target="y", model=other)["accuracy"]["value"] == other.score(
        frame[["a", "b"]], frame.y
    )
    assert po.calibrate(other, frame, target="y", positive=1, miss=0.2).rule.threshold.rate <= 0.2


def test_codes_are_not_matched_to_names_by_chance(frame):
    model = po.train(frame.assign(y=np.where(frame.y, "pos", "neg")), target="y", method="maxlik")
    with pytest.raises(po.InputError, match="--classes"):
        po.assess(frame, model=model)
    assert po.assess(frame, model=model, classes="0=neg,1=pos")["accuracy"]["value"] > 0.95


def test_nullable_types_mean_what_plain_ones_do(frame):
    frame = frame.assign(y=frame.y == 1, site=2**60 + np.arange(400) // 4)
    plain, nullable = (po.train(each, target="y", group="site") for each in (frame, frame.convert_dtypes()))
    assert plain.classes == nullable.classes and nullable.summary["held_out"] == plain.summary["held_out"]


def test_columns_that_are_named_by_numbers(frame):
    model = po.train(frame.set_axis([450, 550, 9], axis=1), target=9, method="maxlik")
    assert model.features.names == ["450", "550"]
    assert po.train(frame.set_axis(range(3), axis=1), target=2, ignore=[0]).features.names == ["x1"]


def test_a_mask_and_the_file_of_an_array_are_inputs(model):
    with pytest.raises(po.InputError, match="is an input"):
        po.classify(model, rioxarray.open_rasterio("scene.tif"), "scene.tif", overwrite=True)
    for folder, values in ("scenes", VALUES), ("masks", TRUTH):
        Path(folder).mkdir()
        write_raster(f"{folder}/a.tif", values)
    with pytest.raises(po.InputError, match="is an input"):
        po.train("scenes", "masks", output="masks/a.tif", overwrite=True)


def test_masks_priors_and_labels_in_any_layout(model):
    cube, hidden = rioxarray.open_rasterio("scene.tif"), np.indices(TRUTH.shape)[0] < 10
    upside_down = cube[0].copy(data=hidden).isel(y=slice(None, None, -1))
    np.testing.assert_array_equal(po.classify(model, cube, mask=upside_down), np.where(hidden, 255, TRUTH))
    assert (po.classify(model, cube, mask=geopandas.read_file("fields.gpkg").geometry) == 255).sum() == 900
    for data in VALUES, VALUES.reshape(4, -1).T:
        priors = np.broadcast_to([0, 1, 0], (*(TRUTH.shape if data.ndim == 3 else [3600]), 3))
        assert (po.classify(model, data, priors=priors) == 2).all()
    rows, labels = (each.stack(s=("y", "x")) for each in (cube, cube[0].copy(data=TRUTH)))
    assert po.train(rows, labels, method="maxlik").summary["rows"] == [1200] * 3


def test_rows_are_not_classified_without_the_smoothing_unasked(model):
    rows, smooth = VALUES.reshape(4, -1).T, model.with_smoothing(2)
    with pytest.raises(po.InputError, match="--smooth 0"):
        po.classify(smooth, rows)
    np.testing.assert_array_equal(po.classify(smooth, rows, smooth=0), TRUTH.ravel())
