"""The commands, as a user types them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from scipy import special, stats
from shell import arguments_of

import posteriori as po

BANDS = ["B1.tif", "B2.tif", "B3.tif"]
TRAIN = "train B1.tif B2.tif B3.tif --labels fields.gpkg"
CLASSIFY = "classify model.json B1.tif B2.tif B3.tif"
CRS, TRANSFORM = "EPSG:32633", rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)
IDS, NAMES = [10, 20, 255], ["crop", "forest", "water"]
TRUTH = np.tile(np.repeat(IDS, 20), (48, 1))
GAP = np.zeros(TRUTH.shape, bool)
GAP[-3:, :5] = True


def write(path, values, **more):
    profile = {"height": values.shape[0], "width": values.shape[1], "crs": CRS, "transform": TRANSFORM}
    with rasterio.open(path, "w", count=1, dtype=values.dtype, **profile, **more) as file:
        file.write(values, 1)


def read(path):
    with rasterio.open(path) as file:
        return file.read()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Three stripes of land in three band files, four polygons on each stripe, and a model."""
    folder, random = tmp_path_factory.mktemp("scene"), np.random.default_rng(0)
    for j, name in enumerate(BANDS):
        values = random.normal(1000 + 150 * (IDS[j] == TRUTH), 10).astype(np.uint16)
        write(folder / name, values * ~(GAP & (j == 1)), nodata=0)
    corners = [TRANSFORM * (20 * k + 2, 10 * row + 8) for k in range(3) for row in range(4)]
    boxes = shapely.to_wkb([shapely.box(x, y, x + 160, y + 60) for x, y in corners])
    columns = [np.repeat(IDS, 4), np.repeat(NAMES, 4).astype(object)]
    pyogrio.raw.write(
        folder / "fields.gpkg", boxes, columns, ["code", "cover"], geometry_type="Polygon", crs=CRS
    )
    po.train(
        [folder / name for name in BANDS],
        folder / "fields.gpkg",
        class_field="code",
        classes=dict(zip(IDS, NAMES, strict=True)),
        method="maxlik",
        output=folder / "model.json",
    )
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))


@pytest.fixture
def succeed(run):
    def succeed(command):
        outcome = run(*shlex.split(command))
        assert outcome.code == 0, outcome.err
        return outcome.out

    return succeed


@pytest.fixture
def refuse(run):
    """The message of a command that must fail in one line, and leave every file as it was."""

    def refuse(command):
        before = contents()
        code, out, err = run(*shlex.split(command))
        assert (code, out) == (1, "")
        assert err.startswith("Error: ") and err.count("\n") == 1, err
        assert contents() == before
        return err

    return refuse


def test_the_demo_prints_commands_that_repeat_it(succeed, refuse):
    out = succeed("demo 'my demo'")
    assert all(words in out for words in ("reduced", "grouped", "Baumgardner", "Verdict: Right on"))
    assert Path("my demo/map.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in refuse("demo 'my demo'")

    first = read("my demo/map.tif")
    for name in "model.json", "map.tif":
        Path("my demo", name).unlink()
    for line in out.splitlines():
        if line.startswith("$ posteriori "):
            succeed(shlex.join(arguments_of(line.removeprefix("$ "))))
    np.testing.assert_array_equal(read("my demo/map.tif"), first)
    assert np.unique(first).tolist() == [1, 2, 3, 4]


def test_train_and_inspect_print_one_summary(succeed):
    out = succeed(f"{TRAIN} --class-field cover -o new.json")
    assert succeed("inspect new.json").startswith(out.removesuffix("\nWrote new.json.\n"))
    for words in (
        *NAMES,
        "Priors: equal",
        "auto chose",
        "Verdict: Right on 100.0% of held-out pixels",
        "33.3%",
    ):
        assert words in out


@pytest.mark.skipif(os.name != "nt", reason="Elsewhere the shell expands them")
def test_wildcards_are_expanded(succeed):
    out = succeed("train B*.tif --labels fields.gpkg --class-field cover --method maxlik -o new.json --json")
    assert json.loads(out)["features"] == ["B1", "B2", "B3"]


def test_the_summary_as_json(succeed):
    summary = json.loads(succeed(f"{TRAIN} --class-field cover --bands B3,B1 -o new.json --json"))
    inspected = json.loads(succeed("inspect new.json --json"))
    assert inspected.pop("implied") and summary == inspected
    assert summary["features"] == ["B3", "B1"]
    rows = [(each["id"], each["name"], each["rows"], each["units"]) for each in summary["classes"]]
    assert rows == [(k, name, 4 * 96, 4) for k, name in enumerate(NAMES, 1)]
    assert summary["held_out"]["baseline"] == pytest.approx(1 / 3)


def test_warnings_stay_out_of_the_json(run):
    write("labels.tif", np.where(np.arange(len(TRUTH))[:, None] < 10, TRUTH, 0).astype(np.uint8))
    code, out, err = run("train", *BANDS, "--labels", "labels.tif", "-o", "new.json", "--json")
    assert code == 0 and "held_out" not in json.loads(out)
    assert "Warning: Accuracy is unknown" in err


@pytest.mark.parametrize("together", [True, False])
def test_a_warning_is_shown_once_and_a_saved_summary_keeps_it(together):
    write("labels.tif", np.where(np.arange(len(TRUTH))[:, None] < 10, TRUTH, 0).astype(np.uint8))
    words = [sys.executable, "-m", "posteriori", "train", *BANDS, "--labels", "labels.tif", "-o", "new.json"]
    with Path("summary.txt").open("w") as file:
        errors = subprocess.run(
            words, stdout=file, stderr=file if together else subprocess.PIPE, check=True
        ).stderr
    before, _, after = Path("summary.txt").read_text().partition("Verdict: ")
    assert (before.count("Accuracy is unknown"), after.count("Accuracy is unknown")) == (0, 1)
    assert together or errors.count(b"Accuracy is unknown") == 1


def test_the_map_keeps_place_ids_names_colours_and_nodata(succeed):
    result = json.loads(succeed(f"{CLASSIFY} -o map.tif --json"))
    assert result["nodata"] == GAP.sum()
    assert [each["count"] for each in result["classes"]] == [960 - GAP.sum(), 960, 960]
    with rasterio.open("map.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (CRS, TRANSFORM, 254)
        assert file.profile["tiled"] and file.compression
        np.testing.assert_array_equal(file.read(1), np.where(GAP, 254, TRUTH))
        colours = ["#" + bytes(file.colormap(1)[each][:3]).hex() for each in IDS]
    assert colours == list(po.load("model.json").classes.colors)
    categories = [each.text for each in ElementTree.parse("map.tif.aux.xml").iter("Category")]
    assert [categories[each] for each in IDS] == NAMES


def test_probabilities_and_confidence_follow_bayes_rule(succeed):
    # Between the classes, where the posteriors are far from 0 and 1.
    cube = np.random.default_rng(1).normal(1050, 1, (3, *TRUTH.shape)).astype(np.float32)
    cube[0, GAP] = np.nan
    for name, band in zip(BANDS, cube, strict=True):
        write(name, band)
    priors = "--priors crop=0.2,forest=0.3,water=0.5"
    succeed(f"{CLASSIFY} -o map.tif --probabilities p.tif --confidence c.tif {priors}")

    scorer = json.loads(Path("model.json").read_text())["scorer"]
    normals = map(stats.multivariate_normal, scorer["means"], scorer["covariances"], strict=True)
    joint = np.array([each.logpdf(cube[:, ~GAP].T) for each in normals]) + np.log([[0.2], [0.3], [0.5]])
    posteriors = read("p.tif")
    np.testing.assert_allclose(posteriors[:, ~GAP], special.softmax(joint, axis=0), atol=1e-3)
    assert np.isnan(posteriors[:, GAP]).all()
    np.testing.assert_array_equal(read("c.tif")[0], posteriors.max(axis=0))
    np.testing.assert_array_equal(read("map.tif")[0, ~GAP], np.take(IDS, joint.argmax(axis=0)))
    with rasterio.open("p.tif") as file:
        assert (list(file.descriptions), file.crs, file.transform) == (NAMES, CRS, TRANSFORM)


def test_a_mask_leaves_pixels_out(succeed):
    write("cloud.tif", (TRUTH == 20).astype(np.uint8))
    assert "975 pixels" in succeed(f"{CLASSIFY} -o map.tif --mask cloud.tif")
    np.testing.assert_array_equal(read("map.tif")[0] == 254, GAP | (TRUTH == 20))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"{TRAIN} --class-field code --method maxlik -o", "old.json"),
        (f"{CLASSIFY} -o", "old.tif"),
        (f"{CLASSIFY} -o map.tif --probabilities", "old.tif"),
        (f"{CLASSIFY} -o map.tif --confidence", "old.tif"),
    ],
)
def test_an_output_is_replaced_only_on_request(succeed, refuse, command, name):
    Path(name).write_bytes(b"old")
    assert "--overwrite" in refuse(f"{command} {name}")
    succeed(f"{command} {name} --overwrite")
    assert Path(name).read_bytes() != b"old"
    assert not list(Path().glob(".*"))


def test_a_new_map_drops_the_old_overviews(succeed):
    Path("map.tif.ovr").touch()
    succeed(f"{CLASSIFY} -o map.tif")
    assert not Path("map.tif.ovr").exists()


def test_a_failure_midway_keeps_the_old_map(succeed, refuse):
    succeed(f"{CLASSIFY} -o map.tif")
    os.truncate("B3.tif", Path("B3.tif").stat().st_size // 2)
    assert "B3.tif" in refuse(f"{CLASSIFY} -o map.tif --overwrite --no-check-units")


def test_a_scene_in_other_units_is_refused(succeed, refuse):
    for name in BANDS:
        write(name, read(name)[0] / 10_000)
    assert "other units" in refuse(f"{CLASSIFY} -o map.tif")
    succeed(f"{CLASSIFY} -o map.tif --no-check-units")


@pytest.mark.parametrize("command", ["inspect model.json", f"{CLASSIFY} -o map.tif"])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 2', '"version": 99', "Upgrade"),
        ('"version": 2', '"version": "1"', "damaged"),
        ('"format"', '"kind"', "not a Posteriori model"),
        ("\n}", "", "damaged"),
        ('"scorer"', '"other"', "lacks 'scorer'"),
        ('"normal"', '"other"', "damaged"),
        ('"means": [', '"means": [[1, 2, 3],', "damaged"),
        ('"temperature": 1.0', '"temperature": NaN', "damaged"),
        ('"prior": 0', '"prior": -0', "damaged"),
        ('"rows": [', '"rows": [1, ', "damaged"),
        ('"recalls": [', '"recalls": [1, ', "damaged"),
        ('"interval": [', '"interval": [1, ', "damaged"),
    ],
)
def test_a_spoilt_model_is_refused(refuse, command, old, new, words):
    text = Path("model.json").read_text()
    assert old in text
    Path("model.json").write_text(text.replace(old, new))
    assert words in refuse(command)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("inspect absent.json", "no model file"),
        ("inspect B1.tif", "not a Posteriori model"),
        ("classify B1.tif B2.tif B3.tif -o map.tif", "not a Posteriori model"),
        ("classify model.json B1.tif B2.tif -o map.tif", "3 bands"),
        ("classify model.json absent.tif -o map.tif", "absent.tif"),
        ("classify model.json fields.gpkg -o map.tif", "fields.gpkg"),
        (f"{CLASSIFY} -o B1.tif --overwrite", "is an input"),
        (f"{CLASSIFY} -o map.tif --confidence ./map.tif", "same path"),
        (f"{CLASSIFY} -o map.jpg", ".tif"),
        (f"{CLASSIFY} -o absent/map.tif", "no folder"),
        (f"{CLASSIFY} -o map.tif --priors crop=1", "forest"),
        (f"{CLASSIFY} -o map.tif --priors crop=a,forest=1,water=1", "numbers"),
        (f"{CLASSIFY} -o map.tif --mask absent.tif", "absent.tif"),
        (f"{CLASSIFY} -o map.tif --threads 0", "thread"),
        (f"{CLASSIFY} -o map.tif --window-size 0", "window"),
        ("train B1.tif -o new.json", "--labels"),
        ("train B1.tif --labels absent.gpkg -o new.json", "absent.gpkg"),
        ("train B1.tif --labels model.json -o new.json", "model.json"),
        ("train B1.tif B2.tif --labels B2.tif -o new.json", "among the bands"),
        (f"{TRAIN} -o new.json", "--class-field"),
        (f"{TRAIN} -o new.json --class-field covr", "cover"),
        (f"{TRAIN} -o new.json --class-field cover --method maxlike", "maxlik"),
        (f"{TRAIN} -o new.json --class-field cover --bands B9", "B9"),
        (f"{TRAIN} -o fields.gpkg --overwrite", "is an input"),
        (f"{TRAIN} -o . --overwrite", "folder"),
        ("demo B1.tif", "B1.tif"),
    ],
)
def test_a_mistake_gives_one_message(refuse, command, words):
    assert words in refuse(command)


def test_a_missing_option_shows_the_usage(run):
    code, out, err = run(*CLASSIFY.split())
    assert (code, out) == (2, "") and "--output" in err


def test_version(succeed):
    assert succeed("--version") == f"posteriori {po.__version__}\n"


def imported_by(command):
    words = [sys.executable, "-X", "importtime", "-m", "posteriori", *command.split()]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "typer" in packages
    return packages


@pytest.mark.parametrize("command", ["--help", "classify --help"])
def test_help_imports_no_numerics(command):
    assert not imported_by(command) & {"numpy", "numba", "sklearn"}


def test_classify_imports_little():
    command = f"{CLASSIFY} -o map.tif --overwrite"
    assert not imported_by(command) & {"sklearn", "pandas"}
    assert not imported_by(command) & {"sklearn", "pandas", "numba"}  # the first run has compiled
