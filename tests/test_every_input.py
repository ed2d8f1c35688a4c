"""Every command gives the same result on every kind of input that holds the same data."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyogrio.raw
import pytest
import rasterio.shutil
import rioxarray
from synthetic import read_raster, separable_scene, slow, write_raster

import posteriori as po
from posteriori.model.file import to_json

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

CONTEXTS = {"plain": {}, "context": {"features": True, "normalize": True, "smooth": 1.5}}
RULES = {
    "no rule": {},
    "costs": {"costs": [[0, 1, 1], [9, 0, 1], [1, 1, 0]], "reject": 0.55, "novelty": 0.02},
    "cap": {"positive": 2, "false_alarm": 0.2, "control": "average"},
}
CAP = {"positive": 2, "false_alarm": 0.1, "control": "empirical"}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pixels_as(kind, name, seed):
    """A noisy scene with a hole of nodata, and 48 labelled patches."""
    values, truth = separable_scene(64, 96, noise=1100, seed=seed)
    values = values.astype(np.float32)
    values[:, 30:35, 40:50] = np.nan
    rows, columns = np.indices(truth.shape)
    labels = np.where((rows % 8 < 5) & (columns % 16 < 11), truth, 0)
    Path(name).mkdir()
    Path(f"{name}_labels").mkdir()
    stack, raster = write_raster(f"{name}/a.tif", values), write_raster(f"{name}_labels/a.tif", labels)
    match kind:
        case "stack":
            return stack, raster
        case "band files":
            return [write_raster(f"{name}_B{j}.tif", band) for j, band in enumerate(values, 1)], raster
        case "Zarr":
            rasterio.shutil.copy(stack, f"{name}.zarr", driver="Zarr")
            return f"{name}.zarr", raster
        case "folder":
            return name, f"{name}_labels"
        case "NumPy":
            return values, labels
        case "NumPy, bands last":
            return values.transpose(1, 2, 0), labels
        case "Dask":
            return da.from_array(values, (2, 25, 40)), da.from_array(labels, 30)
        case "xarray":
            return rioxarray.open_rasterio(stack), rioxarray.open_rasterio(raster)
        case "lazy xarray":
            return rioxarray.open_rasterio(stack, chunks={"x": 50, "y": 20}), raster


def rows_as(kind, name, seed):
    """Rows with gaps and, where the kind can hold them, categories and an id."""
    rng, y = np.random.default_rng(seed), np.arange(600) % 3 + 1
    X = rng.normal(y[:, None], 1, (600, 3)).round(3)
    X[::17, 1] = np.nan
    if kind in ("NumPy rows", "Dask rows"):
        return X if kind == "NumPy rows" else da.from_array(X, (250, 3)), y
    frame = pl.DataFrame(X, ["x0", "x1", "x2"])
    if kind != "CSV of numbers":
        colours = np.array(["red", "Green", "green ", "?", "blue"])[(y + rng.integers(0, 3, 600)) % 5]
        frame = frame.with_columns(colour=colours, name=np.char.add("case ", np.arange(600).astype(str)))
    frame = frame.with_columns(truth=y)
    frame.write_csv(f"{name}.csv")
    frame.write_parquet(f"{name}.parquet")
    kinds = {"Parquet": f"{name}.parquet", "Polars": frame, "pandas": pd.read_csv(f"{name}.csv")}
    return kinds.get(kind, f"{name}.csv"), None


def decisions_of(model):
    record = json.loads(json.dumps(to_json(model)))
    return {key: record[key] for key in record if key not in ("summary", "features")}


def without_remarks(result):
    return {key: value for key, value in result.items() if key not in ("notes", "warnings", "output")}


def run_on_pixels(kind, context, rules):
    Path(kind).mkdir()
    (old, old_labels), (new, new_labels) = (
        pixels_as(kind, f"{kind}/{n}", seed) for seed, n in enumerate("ab")
    )
    model = po.train(old, old_labels, method="maxlik", **context, **rules)
    counts = po.classify(model, new, f"{kind}/map.tif", probabilities=f"{kind}/p.tif")
    mapped, posteriors, finished = (
        read_raster(f"{kind}/map.tif"),
        read_raster(f"{kind}/p.tif"),
        f"{kind}/map.tif",
    )
    if not isinstance(new, str | list):
        layers = po.classify(model, new, probabilities=True)
        np.testing.assert_array_equal(layers["map"], mapped)
        np.testing.assert_array_equal(layers["probabilities"], posteriors)
        finished = layers["map"] if hasattr(new, "dims") else finished
    po.survey(finished, 40, f"{kind}/points.gpkg")
    po.sample(model, 20, f"{kind}/sample.csv", seed=0)
    return {
        "train": [decisions_of(model), model.summary["held_out"]],
        "classify": [mapped, posteriors, [each["count"] for each in counts["classes"]]],
        "calibrate": decisions_of(po.calibrate(model, new, new_labels, **CAP)),
        "assess": without_remarks(po.assess(new, new_labels, model=model)),
        "assess a map": po.assess(finished, new_labels)["confusion"],
        "inspect": po.inspect(model, new, pixel=(33, 21))["case"],
        "survey": len(set(pyogrio.raw.read(f"{kind}/points.gpkg")[2])),
        "sample": pl.read_csv(f"{kind}/sample.csv").to_numpy(),
    }


def run_on_rows(kind, rules):
    Path(kind).mkdir()
    (old, old_labels), (new, new_labels) = (rows_as(kind, f"{kind}/{n}", seed) for seed, n in enumerate("ab"))
    target = {"target": "truth"} if old_labels is None else {}
    model = po.train(old, old_labels, method="naive", **target, **rules)
    counts = po.classify(model, new, f"{kind}/out.parquet", probabilities=f"{kind}/out.parquet")
    table = pl.read_parquet(f"{kind}/out.parquet").select("predicted", "p_1", "p_2", "p_3")
    finished = f"{kind}/out.parquet" if target else table["predicted"].to_numpy()
    if hasattr(new, "columns"):
        finished = po.classify(model, new, probabilities=True)
        assert type(finished) is type(new)
        np.testing.assert_array_equal(finished[table.columns].to_numpy(), table.to_numpy())
    po.sample(model, 20, f"{kind}/sample.csv", seed=0)
    return {
        "train": [decisions_of(model), model.features, model.summary["held_out"]],
        "classify": [table.to_numpy(), without_remarks(counts)],
        "calibrate": decisions_of(po.calibrate(model, new, new_labels, **CAP)),
        "assess": without_remarks(po.assess(new, new_labels, model=model)),
        "assess a table": po.assess(finished, new_labels, **target)["confusion"],
        "inspect": po.inspect(model, new, row=18)["case"],
        "sample": pl.read_csv(f"{kind}/sample.csv").rows(),
    }


@pytest.mark.parametrize(
    "setting",
    [
        "plain, no rule",
        "plain, costs",
        "context, cap",
        *slow("plain, cap", "context, no rule", "context, costs"),
    ],
)
def test_pixels(setting):
    context, rules = (each[name] for each, name in zip((CONTEXTS, RULES), setting.split(", "), strict=True))
    expected = run_on_pixels("stack", context, rules)
    assert expected["assess"]["accuracy"]["value"] > 0.6
    assert expected["assess a map"] == expected["assess"]["confusion"]
    for kind in "band files", "Zarr", "NumPy", "NumPy, bands last", "Dask", "xarray", "lazy xarray":
        np.testing.assert_equal(run_on_pixels(kind, context, rules), expected, kind)


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
@pytest.mark.parametrize("context", CONTEXTS.values(), ids=CONTEXTS)
def test_a_folder_of_one_scene(context, rules):
    """A folder's groups are its images, so only what does not rest on groups can be the same."""
    (old, old_labels), (new, new_labels) = pixels_as("folder", "a", 0), pixels_as("folder", "b", 1)
    plain = po.train("a/a.tif", "a_labels/a.tif", method="maxlik", **context)
    assert decisions_of(po.train(old, old_labels, method="maxlik", unlabelled=0, **context)) == decisions_of(
        plain
    )
    model = po.train("a/a.tif", "a_labels/a.tif", method="maxlik", **context, **rules)
    po.classify(model, new, "maps", probabilities="posteriors")
    po.classify(model, "b/a.tif", "map.tif", probabilities="p.tif")
    np.testing.assert_array_equal(read_raster("maps/a.tif"), read_raster("map.tif"))
    np.testing.assert_array_equal(read_raster("posteriors/a.tif"), read_raster("p.tif"))
    expected = po.assess("b/a.tif", "b_labels/a.tif", model=model)["confusion"]
    assert po.assess(new, new_labels, model=model, unlabelled=0)["confusion"] == expected
    assert po.assess("maps", new_labels, unlabelled=0)["confusion"] == expected
    capped = po.calibrate(plain, new, new_labels, unlabelled=0, **CAP)
    others = np.array(po.assess("b/a.tif", "b_labels/a.tif", model=capped)["confusion"])[[0, 2]]
    assert others[:, 1].sum() / others.sum() == pytest.approx(capped.rule.threshold.rate)


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
@pytest.mark.parametrize(
    "kinds", [("CSV", "Parquet", "pandas", "Polars"), ("CSV of numbers", "NumPy rows", "Dask rows")], ids=str
)
def test_rows(kinds, rules):
    expected = run_on_rows(kinds[0], rules)
    assert expected["assess"]["accuracy"]["value"] > 0.6
    assert expected["assess a table"] == expected["assess"]["confusion"]
    for kind in kinds[1:]:
        np.testing.assert_equal(run_on_rows(kind, rules), expected, kind)


@pytest.mark.parametrize("kind", ["CSV", "pandas", "NumPy rows"])
@pytest.mark.parametrize("option", CONTEXTS["context"].items(), ids=str)
def test_rows_have_no_context(kind, option):
    data, labels = rows_as(kind, "a", 0)
    with pytest.raises(po.InputError, match="neighbours"):
        po.train(data, labels, target="truth" if labels is None else None, **dict([option]))
