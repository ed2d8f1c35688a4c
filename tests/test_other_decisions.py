"""Decisions that are no class, from the costs to tables, maps and assessments."""

import json
from dataclasses import replace
from pathlib import Path

import dask.array as da
import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import rasterio
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import ndimage, special, stats
from sklearn.linear_model import LogisticRegression
from synthetic import write_raster

import posteriori as po
from posteriori.io.raster import Legend
from posteriori.spatial import Context
from posteriori.spatial.neighbourhood import Neighbourhood

NAMES = ["crop", "forest", "water"]
DECISIONS = [*NAMES, "refer", "visit"]
MEANS = np.array([[0, 0], [2, 0], [0, 2.5]])
COSTS = np.array([[0, 1, 1, 0.3, 0.2], [2, 0, 1, 0.3, 0.9], [1, 1, 0, 0.3, 0.2]])
FRAME = pd.DataFrame(COSTS, NAMES, DECISIONS)
PLAIN = po.Model.given(po.Gaussian.given(MEANS, [np.eye(2)] * 3), classes=NAMES)
MODEL = PLAIN.with_costs(FRAME)
X, Y = PLAIN.sample(900, seed=0)
TRUTH = np.kron(np.random.default_rng(0).integers(3, size=(6, 5)), np.ones((10, 10), int))
SCENE = np.random.default_rng(1).normal(MEANS[TRUTH]).transpose(2, 0, 1).astype(np.float32)
CODES = np.array([1, 2, 3, 252, 251])
REJECTED, NOVEL = 254, 253

pytestmark = pytest.mark.filterwarnings("ignore:Validation is weak", "ignore:The bands' names differ")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("costs.csv")
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.take(NAMES, Y)}).to_csv("rows.csv", index=False)
    write_raster("scene.tif", SCENE)
    write_raster("truth.tif", (TRUTH + 1).astype(np.uint8))


def posteriors(rows, priors=1):
    logs = [stats.multivariate_normal(mean).logpdf(rows) for mean in MEANS]
    return special.softmax(np.stack(logs, axis=-1) + np.log(priors), axis=-1)


def least_cost(rows, priors=1):
    return (posteriors(rows, priors) @ COSTS).argmin(axis=-1)


@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from([0, 0.6]))
def test_decisions_are_the_argmin_of_expected_cost(seed, others, reject):
    rng = np.random.default_rng(seed)
    costs = np.hstack([rng.uniform(0.5, 2, (3, 3)) * (1 - np.eye(3)), rng.uniform(-0.1, 0.7, (3, others))])
    priors = rng.dirichlet([3, 3, 3])
    model = PLAIN.with_priors(priors).with_costs(costs).with_reject(reject)
    names = NAMES + (["refer"] if others == 1 else [f"refer {j + 1}" for j in range(others)])
    p = posteriors(X, priors)
    expected = np.where(p.max(axis=1) < reject, "rejected", np.take(names, (p @ costs).argmin(axis=1)))
    np.testing.assert_array_equal(model.predict(X), expected)
    np.testing.assert_allclose(model.expected_risk(X), p @ costs, atol=1e-9)


def test_the_kernel_stays_within_its_arrays(interpreted):
    expected = np.where(posteriors(X).max(axis=1) < 0.5, 5, least_cost(X))
    np.testing.assert_array_equal(MODEL.with_reject(0.5).decide(X, np.arange(7)).labels, expected)


@pytest.mark.parametrize("cost", [0.05, 0.2, 0.45])
def test_a_constant_cost_is_chows_rule(cost):
    referring = PLAIN.with_costs(np.c_[1 - np.eye(3), [cost] * 3]).predict(X)
    rejecting = PLAIN.with_reject(1 - cost).predict(X)
    assert "refer" in referring
    np.testing.assert_array_equal(referring, np.where(rejecting == "rejected", "refer", rejecting))


@pytest.mark.parametrize(
    "costs",
    [
        "costs.csv",
        FRAME.iloc[::-1, [3, 2, 0, 4, 1]],
        FRAME.to_dict("index"),
        FRAME.reset_index(),
        pl.DataFrame({"true": NAMES} | FRAME.to_dict("list")),
    ],
    ids=["file", "frame", "mapping", "frame without an index", "Polars"],
)
def test_every_form_of_costs(costs):
    result = po.classify(PLAIN, pd.DataFrame(X), costs=costs, risk=True)
    np.testing.assert_array_equal(result["predicted"], np.take(DECISIONS, least_cost(X)))
    np.testing.assert_allclose(result[[f"risk_{name}" for name in DECISIONS]], posteriors(X) @ COSTS)


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        (FRAME.rename(columns={"forest": "forrest"}), "no column for 'forest'. Is 'forrest' a misspelling"),
        (FRAME.rename(index={"forest": "forrest"}), "no class 'forrest'"),
        (FRAME.rename(columns={"visit": "Water"}), "two columns for one class"),
        (FRAME.rename(columns={"visit": "refer"}), "two columns of the same name"),
        (FRAME.rename(columns={"visit": "Refer"}), "cannot be called 'Refer'"),
        (FRAME.rename(columns={"visit": "rejected"}), "cannot be called 'rejected'"),
        (FRAME.to_dict("index") | {"crop": dict.fromkeys(NAMES, 1)}, "'refer', 'visit' lacks a cost"),
        (FRAME.assign(visit="dear"), "must be numbers"),
        (COSTS[:, :2], "3 rows and 2 columns"),
        (COSTS.T, "5 rows and 3 columns"),
    ],
)
def test_faulty_costs(costs, cause):
    with pytest.raises(po.InputError, match=cause):
        PLAIN.with_costs(costs)


def test_integer_classes_around_any_classifier():
    def decided(costs, *more):
        decider = po.DecisionClassifier(LogisticRegression(), [po.MinimumRisk(costs), *more]).fit(X, Y)
        return decider.predict(X), decider.predict_proba(X)

    labels, p = decided(COSTS, po.Reject(0.45))
    least = (p @ COSTS).argmin(axis=1)
    assert labels.dtype.kind == "i"
    np.testing.assert_array_equal(
        labels, np.where(p.max(axis=1) < 0.45, -1, np.take([0, 1, 2, -3, -4], least))
    )
    named = pd.DataFrame(COSTS, columns=[0, 1, 2, "refer", 9])
    assert decided(named)[0].tolist() == [[0, 1, 2, "refer", 9][k] for k in least]
    # The true classes, as `read_csv` leaves them, are no decision.
    assert decided(named.rename_axis("true").reset_index())[0].tolist() == decided(named)[0].tolist()


def test_a_table_of_integer_classes_is_assessed_as_it_was_classified():
    numbered = po.Model.given(PLAIN.scorer, features=["a", "b"])
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})
    for costs in COSTS, pd.DataFrame(COSTS, columns=[0, 1, 2, "refer", "visit"]):
        model = numbered.with_costs(costs).with_reject(0.45)
        direct = po.assess(table, target="y", model=model)
        finished = po.assess(po.classify(model, table), target="y", costs=costs)
        for key in "confusion", "decisions", "rejected", "cost":
            assert finished[key] == direct[key]


def test_the_model_file_keeps_them_and_a_new_rule_drops_them():
    MODEL.save("model.json")
    np.testing.assert_array_equal(po.load("model.json").predict(X), MODEL.predict(X))
    for model in MODEL.with_costs(1 - np.eye(3)), po.calibrate(MODEL, X, Y + 1, positive="water", miss=0.1):
        assert set(model.predict(X)) == set(NAMES)
        assert "decisions" not in po.classify(model, SCENE, "map.tif", overwrite=True)
    record = json.loads(Path("model.json").read_text())
    record["rule"]["decisions"].pop()
    Path("model.json").write_text(json.dumps(record))
    with pytest.raises(po.InputError, match="damaged"):
        po.load("model.json")


def test_from_training_to_assessment_on_the_command_line(run):
    def said(words):
        code, out, err = run(*words.split())
        assert code == 0, err
        return " ".join(out.split())

    summary = said("train rows.csv --target kind --method pooled --costs costs.csv -o m.json --report r.html")
    for text in summary, said("inspect m.json"), Path("r.html").read_text().replace("&#39;", "'"):
        assert "Decided 'refer'" in text and "ecide visit" in text and "The mean cost includes them" in text
    assert "before the rule" not in said("inspect m.json")
    assert " refer " in said("classify m.json rows.csv -o out.csv")
    assert "given crop forest water refer visit" in said("assess out.csv --target kind --costs costs.csv")
    assert "give --costs with a column for it" in said("assess out.csv --target kind")
    po.Model.given(PLAIN.scorer, classes=NAMES, features=["a", "b"]).save("given.json")
    assert "decide visit" in said("calibrate given.json rows.csv --target kind --costs costs.csv -o new.json")


@pytest.mark.parametrize("kind", ["model", "table", "map", "xarray"])
def test_assessment_equals_numpy(kind):
    model, rows, y = MODEL.with_reject(0.45), SCENE.reshape(2, -1).T, TRUTH.ravel()
    if kind == "model":
        result = po.assess("scene.tif", "truth.tif", model=model, report="report.html")
    elif kind == "table":
        table = pd.DataFrame({"predicted": model.predict(rows), "kind": np.take(NAMES, y)})
        result = po.assess(table, target="kind", costs="costs.csv")
    elif kind == "map":
        po.classify(model, "scene.tif", "map.tif")
        result = po.assess("map.tif", "truth.tif", costs=FRAME.iloc[:, ::-1], report="report.html")
    else:
        mapped = po.classify(model, xr.DataArray(SCENE, dims=["band", "y", "x"]))
        result = po.assess(mapped, TRUTH + 1, costs=FRAME)
    decided = np.where(posteriors(rows).max(axis=1) < 0.45, 5, least_cost(rows))
    counts = pd.crosstab(y, decided).to_numpy()
    others = [each["counts"] for each in result["decisions"]]
    np.testing.assert_array_equal(np.column_stack([result["confusion"], *others, result["rejected"]]), counts)
    shares = {each["name"]: each["share"] for each in result["decisions"]}
    assert shares == pytest.approx({"refer": np.mean(decided == 3), "visit": np.mean(decided == 4)})
    assert result["accuracy"]["value"] == pytest.approx(np.mean((decided == y)[decided < 3]))
    costed = decided < 5
    assert result["cost"]["value"] == pytest.approx(COSTS[y[costed], decided[costed]].mean())
    assert result["baseline_cost"] == pytest.approx(0.3)
    assert "given a class" in result["verdict"]
    if kind in ("model", "map"):
        assert MODEL.classes.decision_colors[0] in Path("report.html").read_text()


def test_a_positive_that_is_referred_is_a_miss_of_its_own_kind():
    errors, decided = po.assess(X, Y + 1, model=MODEL, positive="forest")["errors"], least_cost(X)[Y == 1]
    assert (errors["positives"], errors["misses"]) == (len(decided), np.sum(decided != 1))
    assert errors["decided_otherwise"] == np.sum(decided > 2)


def test_assessing_with_other_costs():
    with pytest.raises(po.InputError, match="no column for the decision 'visit'"):
        po.assess(X, Y + 1, model=MODEL, costs=FRAME.drop(columns="visit"))
    result = po.assess(X, Y + 1, model=PLAIN, costs=FRAME)
    assert result["cost"]["value"] == pytest.approx(COSTS[Y, posteriors(X).argmax(axis=1)].mean())
    assert result["baseline_cost"] == pytest.approx(0.3) and "decisions" not in result
    with pytest.raises(po.InputError, match="other decisions cost more"):
        po.assess(X, Y + 1, model=PLAIN.with_costs(np.c_[1 - np.eye(3), [0, 0, 0]]))


def test_a_map_and_all_that_comes_with_it():
    extras = {"risk": "risk.tif", "measure": "measure.csv", "objects": "objects.csv", "overlay": "over.png"}
    result = po.classify(MODEL, "scene.tif", "map.tif", colours="visit=orange", window_size=32, **extras)
    expected = least_cost(SCENE.transpose(1, 2, 0))
    with rasterio.open("map.tif") as mapped, rasterio.open("risk.tif") as risk:
        np.testing.assert_array_equal(mapped.read(1), CODES[expected])
        assert mapped.colormap(1)[251] == (255, 165, 0, 255)
        legend = Legend.from_tags(mapped.tags()).with_special()
        assert list(risk.descriptions) == DECISIONS
    assert [legend.names[code] for code in CODES] == DECISIONS
    assert len(set(legend.colors.values())) == 7 and "refer" in Path("map.tif.aux.xml").read_text()
    pixels = dict(zip(DECISIONS, np.bincount(expected.ravel()).tolist(), strict=True))
    assert {each["name"]: each["count"] for each in result["classes"] + result["decisions"]} == pixels
    assert result["decisions"][0]["area"] == pytest.approx(pixels["refer"] * result["pixel_area"])
    po.classify(MODEL, "scene.tif", "map.gpkg")
    for table in pd.read_csv("measure.csv"), pd.read_csv("objects.csv"), gpd.read_file("map.gpkg"):
        assert table.groupby("class")["pixels"].sum().to_dict() == pixels


def test_a_dataset_has_the_risk_of_each():
    result = po.classify(MODEL, xr.DataArray(SCENE, dims=["band", "y", "x"]), probabilities=True, risk=True)
    assert result["class"].values.tolist() == NAMES
    expected = np.take(DECISIONS, least_cost(SCENE.transpose(1, 2, 0)))
    np.testing.assert_array_equal(result["risk"].idxmin("decision"), expected)


def test_their_values_keep_clear_of_the_classes():
    model = po.Model.given(PLAIN.scorer, classes=[0, 252, 255]).with_costs(COSTS)
    expected = np.take([0, 252, 255, 250, 249], least_cost(SCENE.transpose(1, 2, 0)))
    np.testing.assert_array_equal(po.classify(model, da.from_array(SCENE, 25)).compute(), expected)


def test_a_photograph_is_decided_by_its_colours():
    density = po.Gaussian.given([[100] * 3, [150] * 3], [900 * np.eye(3)] * 2)
    model = po.Model.given(density).with_costs([[0, 1, 0.2], [1, 0, 0.2]])
    pixels = np.random.default_rng(0).integers(110, 140, (70_000, 3), np.uint8)
    np.testing.assert_array_equal(
        model.predict(pixels), np.take([0, 1, -3], model.expected_risk(pixels).argmin(1))
    )


@pytest.mark.parametrize(
    "context", [Context(), Context(smooth=1.0), Context(neighbourhood=Neighbourhood(1.0))]
)
def test_with_every_other_option(context):
    model = replace(po.calibrate(PLAIN, X, Y + 1, novelty=0.03), context=context)
    costs = pd.DataFrame([[0, 1, 0.15], [2, 0, 0.15]], ["land", "water"], ["land", "water", "refer"])
    before = po.classify(model, SCENE, priors=[3, 1, 2], probabilities=True)
    sums = np.array([before["probabilities"][:2].sum(axis=0), before["probabilities"][2]])
    expected = np.take([1, 3, 252], np.einsum("kyx,kd->dyx", sums, costs.to_numpy()).argmin(axis=0))
    expected[sums.max(axis=0) < 0.6] = REJECTED
    expected[before["map"] == NOVEL] = NOVEL
    options = {"priors": [3, 1, 2], "merge": "land=crop+forest", "costs": costs, "reject": 0.6}
    assert set(expected.ravel()) == {1, 3, 252, REJECTED, NOVEL}
    np.testing.assert_array_equal(po.classify(model, SCENE, **options), expected)
    sieved = po.classify(model, SCENE, min_size=4, **options)
    assert np.bincount(ndimage.label(sieved == 252)[0].ravel())[1:].min() >= 4

    unmerged = po.classify(model.with_costs(FRAME), SCENE, risk=True)
    expected = np.where(before["map"] == NOVEL, NOVEL, CODES[unmerged["risk"].argmin(axis=0)])
    np.testing.assert_array_equal(unmerged["map"], expected)


def test_explanations_and_plots_name_them():
    row = int(np.argmax(least_cost(X) == 4))
    assert po.inspect(MODEL, X, row=row + 1)["case"]["decision"] == "visit"
    ax = po.plots.draw_confusion(Figure().subplots(), po.assess(X, Y + 1, model=MODEL))
    assert [label.get_text() for label in ax.get_xticklabels()] == DECISIONS
    key = po.plots.draw_densities(Figure().subplots(), MODEL).get_legend()
    assert [text.get_text() for text in key.get_texts()] == [*DECISIONS, "boundary"]


def test_areas_take_them_as_strata():
    po.classify(MODEL, "scene.tif", "map.tif")
    po.survey("map.tif", 300, "points.gpkg")
    points = gpd.read_file("points.gpkg")
    with rasterio.open("truth.tif") as truth:
        points["class"] = [NAMES[value - 1] for (value,) in truth.sample(points.get_coordinates().to_numpy())]
    areas = po.assess("map.tif", points, areas=True)["areas"]
    assert [each["name"] for each in areas["strata"]] == [*NAMES, "(visit)", "(refer)"]
    total = sum(each["area"] for each in areas["strata"])
    shares = [each["area"]["value"] / total for each in areas["classes"]]
    assert shares == pytest.approx(np.bincount(TRUTH.ravel()) / TRUTH.size, abs=0.06)
