"""The usual slips of a new user: each message gives the cause, the remedy and the near match."""

import sys
from pathlib import Path

import numpy as np
import pytest

from posteriori.cli import app
from posteriori.errors import near_path
from posteriori.io.table.costs import read_costs
from posteriori.model.classes import Classes

TRAIN = ["train", "données 1.csv", "--target", "kind", "--method", "gaussian"]


def write_table(path, seed, above=""):
    values = np.random.default_rng(seed).normal(size=(60, 2))
    rows = [f"{x + 3 * (k % 2)},{y},{('low', 'high')[k % 2]}\n" for k, (x, y) in enumerate(values)]
    Path(path).write_text(above + "width,height,kind\n" + "".join(rows))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("données 1.csv", 0)


@pytest.fixture
def model(run):
    assert run(*TRAIN, "-o", "model.json").code == 0


@pytest.mark.parametrize("command", [each.callback.__name__ for each in app.registered_commands])
def test_each_help_has_an_example(run, command):
    assert f"posteriori {command} " in run(command, "--help").out.partition("Example")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "donnees 1.csv", "--target", "kind"], "Did you mean 'données 1.csv'?"),
        (["train", "données 1.csv", "--target", "knd"], "Did you mean 'kind'?"),
        (["classify", "modle.json", "données 1.csv"], "Did you mean 'model.json'?"),
        (["classify", "model.json", "image"], "Did you mean 'images'?"),
        (["classify", "model.json", "B*.tif"], "The pattern matches nothing"),
        (["classify", "model.json", "other.csv"], "Check that the model is the right one"),
        (["classify", "données 1.csv", "model.json"], "is not a Posteriori model"),
        (["train", "model.json", "--labels", "other.csv"], "Check the order of the arguments"),
    ],
)
def test_a_slip_is_explained(run, model, words, message):
    Path("images").mkdir()
    Path("other.csv").write_text("mass,speed\n1,2\n")
    code, _, err = run(*words, "-o", "out.csv" if "other.csv" in words else "out.tif")
    assert code == 1 and message in err


def test_a_near_path_mends_a_folder_and_ignores_a_shared_ending():
    Path("scenes").mkdir()
    Path("a.geojson").touch()
    assert near_path("Scene/B1.tif") == f" Did you mean '{Path('scenes/B1.tif')}'?"
    assert near_path("b.geojson") == near_path("a.geojson/inside") == ""


def test_calibrate_gives_notes_as_notes(run, model):
    write_table("new.csv", 1, above="Measured in May\n")
    for source, output in ("model.json", "once.json"), ("once.json", "twice.json"):
        code, out, err = run(
            "calibrate", source, "new.csv", "--target", "kind", "--novelty", 0.1, "-o", output
        )
        assert (code, err) == (0, "") and out.count("1 row skipped above the header") == 1


def test_a_terminal_shows_each_warning_once(run, monkeypatch):
    header, *rows = Path("données 1.csv").read_text().splitlines()
    Path("données 1.csv").write_text(
        "\n".join([f"name,{header}", *(f"n{k}x,{r}" for k, r in enumerate(rows))])
    )
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, err = run(*TRAIN, "-o", "model.json")
    assert (out + err).count("'name' is not used") == 1


@pytest.mark.parametrize(
    "text",
    [
        "high,truth,low\n1,low,0\n0,high,9\n",
        "truth,low,high,Remarks\nlow,0,1,checked\nhigh,9,0,\n",
        ",truth,low,high\n,low,0,1\n,high,9,0\n",
    ],
)
def test_costs_may_have_other_columns_in_any_order(text):
    Path("costs.csv").write_text(text)
    costs = read_costs("costs.csv", Classes.of(["low", "high"]))
    assert costs == {"low": {"low": 0, "high": 1}, "high": {"low": 9, "high": 0}}


def test_ids_cannot_rename_labels_that_are_names(run, tmp_path):
    (tmp_path / "t.csv").write_text(
        "x,kind\n" + "".join(f"{i},{'water' if i < 9 else 'forest'}\n" for i in range(20))
    )
    outcome = run(
        "train",
        tmp_path / "t.csv",
        "--target",
        "kind",
        "--classes",
        "1=water,2=forest",
        "-o",
        tmp_path / "m.json",
    )
    assert "names, not ids" in outcome.err
