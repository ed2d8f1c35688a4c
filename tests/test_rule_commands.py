"""Decision rules through the commands and the model file."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes

NAMES = ["crop", "forest", "water"]
SCENE = "scene.tif --labels train.gpkg --class-field class"
TABLE = "train.csv --target class"
COSTS = "true,crop,forest,water\ncrop,0,1,2\nforest,9,0,3\nwater,4,5,0\n"
MATRIX = np.array([[0, 1, 2], [9, 0, 3], [4, 5, 0]])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Three classes that overlap, as a scene and as tables."""
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", separable_scene(noise=700)[0])
    write_shapes("train.gpkg", *training_boxes(NAMES))
    corners = [(x, y) for x in range(0, 60, 2) for y in (0, 16, 18, 36, 38, 56)]
    boxes = [shapely.box(x, y, x + 2, y + 2) for x, y in corners]
    write_shapes("new.gpkg", boxes, [NAMES[x // 20] for x, _ in corners])
    for seed, name in enumerate(["train.csv", "new.csv"]):
        y = np.arange(900) % 3
        a, b = np.random.default_rng(seed).normal([2 * y, y % 2])
        pl.DataFrame({"a": a, "b": b, "class": np.array(NAMES)[y]}).write_csv(name)
    Path("costs.csv").write_text(COSTS)


@pytest.fixture
def ok(run):
    def ok(line):
        outcome = run(*line.split(), *["--overwrite"] * (" -o " in line))
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out) if "--json" in line else " ".join(outcome.out.split())

    return ok


@pytest.fixture
def refused(run):
    def refused(line):
        outcome = run(*line.split())
        assert outcome.code == 1 and not Path(line.split()[-1]).exists()
        return outcome.err

    return refused


@pytest.fixture
def train(ok):
    return lambda options: ok(f"train {options} --method maxlik -o model.json")


@pytest.fixture(params=[SCENE, TABLE], ids=["scene", "table"])
def source(request):
    return request.param


@pytest.fixture
def decide(ok):
    """The position of each pixel's or row's class, the posteriors and the risks."""

    def decide(source, options=""):
        path = Path(source.split()[0])
        out, p, risk = (name + path.suffix for name in ("out", "p", "risk"))
        ok(f"classify model.json {path} {options} --probabilities {p} --risk {risk} -o {out}")
        if path.suffix == ".tif":
            return read_raster(out).ravel() - 1, *(read_raster(each).reshape(3, -1).T for each in (p, risk))
        labels = np.searchsorted(NAMES, pl.read_csv(out)["predicted"])
        return labels, pl.read_csv(p).to_numpy(), pl.read_csv(risk).to_numpy()

    return decide


def test_changed_priors_equal_trained_priors(source, train, decide):
    priors = "--priors water=0.1,Crop=0.7,forest=0.2"
    train(f"{source} {priors}")
    expected = decide(source)[0]
    train(source)
    assert (decide(source)[0] != expected).any()
    np.testing.assert_array_equal(decide(source, priors)[0], expected)


def test_priors_by_pixel(train, decide, refused):
    train(SCENE)
    likelihoods = decide(SCENE)[1]
    priors = np.random.default_rng(0).uniform(0.01, 5, (3, 60, 60)).astype(np.float32)
    priors[:, 0, 0] = np.nan
    write_raster("year=1.tif", priors[[2, 0, 1]], names=["Water", "crop", "p_forest"])
    write_raster("ordered.tif", priors)
    joint = likelihoods * priors.reshape(3, -1).T
    for path in "year=1.tif", "ordered.tif":
        labels, posteriors, _ = decide(SCENE, f"--priors {path} --window-size 32")
        np.testing.assert_allclose(posteriors, joint / joint.sum(axis=1, keepdims=True), atol=1e-5)
        np.testing.assert_array_equal(labels, [254, *joint[1:].argmax(axis=1)])
    write_raster("two.tif", priors[:2])
    write_raster("negative.tif", -priors)
    for given, cause in ("two.tif", "2 bands"), ("negative.tif", "negative"), ("0.2,0.3,0.5", "forest=0.6"):
        assert cause in refused(f"classify model.json scene.tif --priors {given} -o no.tif")


def test_costs_give_the_least_risk(source, train, decide, ok):
    train(source)
    plain = decide(source)[0]
    labels, posteriors, risk = decide(source, "--costs costs.csv")
    np.testing.assert_allclose(risk, posteriors @ MATRIX, atol=1e-5)
    np.testing.assert_array_equal(labels, risk.argmin(axis=1))
    Path("equal.csv").write_text(",crop,forest,water\ncrop,0,3,3\nforest,3,0,3\nwater,3,3,0\n")
    np.testing.assert_array_equal(decide(source, "--costs equal.csv")[0], plain)
    train(f"{source} --costs costs.csv")
    np.testing.assert_array_equal(decide(source)[0], labels)
    assert "least expected cost" in ok("inspect model.json")


@pytest.mark.parametrize(
    "text",
    [
        '"","Water","crop","forest"\n"forest",3,9,0\n"water",0,4,5\n"crop",2,0,1\n',
        "\ufeff" + COSTS.replace(",", ";").replace("9", "9,0").replace("\n", "\r\n"),
        "Costs in euros\n\n" + COSTS.replace(",", ", ") + ",,,\n",
        COSTS.replace("\n", ",\n"),
        COSTS.replace("crop", "1").replace("forest", "2").replace("water", "3"),
    ],
)
def test_costs_as_people_save_them(train, ok, text):
    Path("costs.csv").write_bytes(text.encode())
    train(f"{TABLE} --costs costs.csv")
    assert ok("inspect model.json --json")["rule"]["costs"] == MATRIX.tolist()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("9", "", "missing"),
        ("9", "high", "high"),
        ("\nwater", "\nlake", "lake"),
        ("water,4,5,0", "", "no row"),
    ],
)
def test_faulty_costs(refused, old, new, cause):
    Path("costs.csv").write_text(COSTS.replace(old, new))
    assert cause in refused(f"train {TABLE} --costs costs.csv -o no.json")


@pytest.mark.parametrize("control", ["probable", "average", "empirical", "model"])
@pytest.mark.parametrize("error", ["miss", "false-alarm"])
def test_caps(train, decide, control, error):
    said = train(f"{TABLE} --positive water --{error} 0.05 --control {control}")
    assert f"{error} rate" in said and "The price is a" in said
    called, water = decide("new.csv")[0] == 2, np.arange(900) % 3 == 2
    # The other controls aim at the cap itself, and 100 calibration rows leave them points off either way.
    assert (~called[water] if error == "miss" else called[~water]).mean() < (
        0.1 if control == "probable" else 0.15
    )
    assert (called == water).mean() > 0.6


def test_a_cap_counts_polygons(train, ok, refused, decide):
    cap = "--positive water --false-alarm 0.05"
    assert "needs 59 held-out polygons" in refused(f"train {SCENE} {cap} -o no.json")
    train(SCENE)
    said = ok(f"calibrate model.json {SCENE.replace('train', 'new')} {cap} --group none -o capped.json")
    assert "120 polygons" in said and said.split("Wrote")[0].strip() in ok("inspect capped.json")
    Path("capped.json").replace("model.json")
    called = decide(SCENE)[0].reshape(60, 60) == 2
    assert called[:, :40].mean() < 0.05 and called[:, 40:].mean() > 0.5
    assert "calibrate" in refused("classify model.json scene.tif --priors p.tif -o no.tif")


@pytest.mark.parametrize("option", ["--costs costs.csv", "--priors crop=8,forest=1,water=1", "--reject 0.4"])
def test_a_cap_freezes_its_score_until_calibrated_anew(train, ok, refused, option):
    train(f"{TABLE} --positive water --miss 0.1")
    assert "posteriori calibrate" in refused(f"classify model.json new.csv {option} -o no.csv")
    rule = ok(f"calibrate model.json new.csv {option} --json -o anew.json")["rule"]
    assert "threshold" not in rule if "costs" in option else rule["threshold"]["units"] == 300


@pytest.mark.parametrize("rule", ["--novelty 0.01", "--positive water --miss 0.2 --control empirical"])
def test_training_labels_cannot_calibrate(source, train, ok, refused, rule):
    train(source)
    assert "trained on these labels" in refused(f"calibrate model.json {source} {rule} -o no.json")
    ok(f"calibrate model.json {source.replace('train', 'new')} {rule} -o yes.json")


def test_groups_are_neither_forgotten_nor_a_disguise(train, refused):
    pl.read_csv("train.csv").with_columns(site=np.arange(900) // 9).write_csv("train.csv")
    again = "calibrate model.json train.csv --positive water --miss 0.1"
    train(f"{TABLE} --group site")
    assert "Give --group" in refused(f"{again.replace('train', 'new')} -o no.json")
    assert "trained on" in refused(f"{again} -o no.json")
    train(f"{TABLE} --ignore site")
    assert "trained on" in refused(f"{again} --group site -o no.json")


def test_rows_that_recur_by_chance_can_calibrate(train, ok, refused):
    for seed, name in enumerate(["train.csv", "new.csv"]):
        rows = pl.DataFrame(np.random.default_rng(seed).integers(2, size=(900, 10)))
        rows.with_columns(pl.Series("class", NAMES * 300)).write_csv(name)
    train(TABLE)
    ok("calibrate model.json new.csv --positive water --miss 0.1 -o yes.json")
    assert "trained on" in refused("calibrate model.json train.csv --positive water --miss 0.1 -o no.json")


def test_rejected_and_novel_pixels(train, ok):
    said = train(f"{SCENE} --novelty 0.01 --reject 0.9")
    assert "is novel" in said and "is rejected" in said
    values = read_raster("scene.tif")
    values[:, 0], values[:, 1] = 9000, 65535
    write_raster("odd.tif", values, nodata=65535)
    result = ok("classify model.json odd.tif --confidence c.tif --json -o map.tif")
    labels = read_raster("map.tif")
    assert (labels[0] == 253).all() and (labels[1] == 255).all()
    np.testing.assert_array_equal(labels == 254, (read_raster("c.tif") < 0.9) & (labels != 253))
    counts = np.bincount(labels.ravel())
    assert [result[key] for key in ("novel", "rejected", "nodata")] == counts[253:].tolist()
    assert [each["count"] for each in result["classes"]] == counts[1:4].tolist() and counts[254]
    with rasterio.open("map.tif") as written:
        assert len({written.colormap(1)[code] for code in (1, 2, 3, 253, 254, 255)}) == 6


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        (NAMES, "", ["rejected", "novel"]),
        ([10, 20, 30], "", [-1, -2]),
        (NAMES, "--rejected-label unsure --novel-label odd", ["unsure", "odd"]),
    ],
)
def test_rejected_and_novel_rows(train, ok, refused, names, options, expected):
    pl.read_csv("train.csv").with_columns(pl.Series("class", names * 300)).write_csv("train.csv")
    train(f"{TABLE} --novelty 0.01")
    Path("odd.csv").write_text("a,b\n1,0.5\n50,50\n-1.5,0\n")
    said = ok(f"classify model.json odd.csv --reject 0.9 {options} -o out.csv")
    assert "(rejected) 1" in said and "(novel) 1" in said
    assert pl.read_csv("out.csv")["predicted"].to_list() == [*expected, names[0]]
    assert "is taken" in refused(f"classify model.json odd.csv --novel-label {names[0]} -o no.csv")
