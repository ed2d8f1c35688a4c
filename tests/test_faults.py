"""Signals, full disks, cut inputs and limits: no partial output, and a message that gives the cause."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from synthetic import separable_scene, write_raster

import posteriori
from posteriori import InputError
from posteriori.atomic import Drafts
from posteriori.data.labels import rasters as label_rasters
from posteriori.io.table.readers import open_table

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
COMMAND = [sys.executable, "-m", "posteriori"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    values, truth = separable_scene(600, 600, noise=450)
    scene, labels = write_raster(folder / "scene.tif", values), write_raster(folder / "labels.tif", truth)
    posteriori.train(scene, labels, method="maxlik", output=folder / "model.json")
    posteriori.sample(folder / "model.json", 20_000, folder / "rows.parquet", seed=0)
    return folder


def older(folder, name):
    """An earlier output with its sidecar, and nothing else."""
    for each in name, f"{name}.aux.xml":
        (folder / each).write_text("older")
    return folder / name


def assert_intact(output, pattern="*"):
    found = {path.name: path.is_file() and path.read_bytes() for path in output.parent.glob(pattern)}
    assert found == {output.name: b"older", f"{output.name}.aux.xml": b"older"}


@pytest.fixture(scope="module")
def mosaic(tmp_path_factory):
    """A mosaic of nothing but nodata costs no disk, and takes minutes to map."""
    bands = "".join(f'<VRTRasterBand dataType="UInt16" band="{k + 1}"/>' for k in range(4))
    mosaic = tmp_path_factory.mktemp("mosaic") / "mosaic.vrt"
    mosaic.write_text(f'<VRTDataset rasterXSize="90000" rasterYSize="90000">{bands}</VRTDataset>')
    return mosaic


@pytest.mark.skipif(os.name == "nt", reason="Windows sends no signal to one process")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_the_older_map(stop, files, mosaic, tmp_path):
    output, number = older(tmp_path, "map.tif"), getattr(signal, stop)
    words = ["classify", files / "model.json", mosaic, "-o", output, "--overwrite", "--no-check-units"]
    with subprocess.Popen(
        COMMAND + words,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            deadline = time.monotonic() + 60
            while not list(tmp_path.glob(".*/map.tif")):
                assert child.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            child.send_signal(number)
            message = child.communicate(timeout=30)[1]
        finally:
            child.kill()
    assert_intact(output, "[!.]*" if stop == "SIGKILL" else "*")
    if stop != "SIGKILL":
        assert child.returncode == 128 + number
        assert f"Stopped by {stop}" in message and "Traceback" not in message


INTERRUPTED = """
import pathlib, signal, threading, time
from posteriori.cli import launch

def interrupt():
    while not list(pathlib.Path().glob(".*/map.tif")):
        time.sleep(0.02)
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.SIG_DFL)
threading.Thread(target=interrupt, daemon=True).start()
launch()
"""


def test_ctrl_c_removes_a_draft_that_is_open(files, mosaic, tmp_path):
    output = older(tmp_path, "map.tif")
    words = ["classify", files / "model.json", mosaic, "-o", output, "--overwrite", "--no-check-units"]
    command = [sys.executable, "-c", INTERRUPTED, *words]
    child = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert child.returncode == 130 and "Stopped by SIGINT" in child.stderr
    assert_intact(output)


@pytest.mark.skipif(os.name != "nt", reason="Only Windows refuses to replace an open file")
@pytest.mark.parametrize("name", ["map.tif", "map.tif.aux.xml"])
def test_a_map_that_is_open_elsewhere_is_left_whole(name, files, tmp_path):
    output = older(tmp_path, "map.tif")
    with (tmp_path / name).open(), pytest.raises(InputError, match="Close any program"):
        posteriori.classify(files / "model.json", files / "scene.tif", output=output, overwrite=True)
    assert_intact(output)


@pytest.mark.parametrize(
    ("words", "name", "room"),
    [
        ("classify model.json scene.tif -o", "map.tif", 0.5),
        ("classify model.json scene.tif -o", "map.tif", 0.999),
        ("classify model.json scene.tif -o", "map.png", 0.9),
        ("classify model.json scene.tif -o", "map.gpkg", 0.5),
        ("classify model.json scene.tif -o other.tif --overwrite --probabilities", "shares.tif", 0.5),
        ("classify model.json rows.parquet -o", "out.csv", 0.5),
        ("classify model.json rows.parquet -o", "out.parquet", 0.5),
        ("train scene.tif --labels labels.tif --method maxlik -o", "out.json", 0.5),
    ],
)
def test_a_full_disk_leaves_the_older_output(words, name, room, files, tmp_path, run, monkeypatch):
    resource = pytest.importorskip("resource", reason="Only POSIX limits the size of a process's files")
    monkeypatch.chdir(files)
    assert run(*words.split(), name, "--overwrite").code == 0
    limit, output = int(room * (files / name).stat().st_size), older(tmp_path, name)
    child = subprocess.run(
        [*COMMAND, *words.split(), output, "--overwrite"],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert child.returncode == 1 and "Traceback" not in child.stderr
    assert "Cannot write" in child.stderr and name in child.stderr
    # SQLite undoes its failed write, which hides the system's error.
    assert "File too large" in child.stderr or (name == "map.gpkg" and "disk is not full" in child.stderr)
    assert_intact(output)


@pytest.mark.parametrize("kept", [0.01, 0.99])
@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("strips.tif", {}),
        ("bands.tif", {"interleave": "band"}),
        ("tiles.tif", {"tiled": True, "blockxsize": 16, "blockysize": 16}),
        ("packed.tif", {"compress": "deflate"}),
        ("placed.png", {"driver": "PNG"}),
        ("deep.png", {"driver": "PNG", "crs": None, "transform": None}),
        ("photo.png", {"driver": "PNG", "crs": None, "transform": None, "dtype": "uint8"}),
        ("placed8.png", {"driver": "PNG", "dtype": "uint8"}),
        ("rows.parquet", None),
    ],
)
def test_a_cut_input_leaves_the_older_output(name, profile, kept, files, tmp_path, tmp_path_factory, run):
    path, model = tmp_path_factory.mktemp("cut") / name, files / "model.json"
    if profile is None:
        pl.read_parquet(files / name).write_parquet(path)
    else:
        write_raster(path, separable_scene(320, 320)[0][:3].astype(profile.get("dtype", "uint16")), **profile)
        density = posteriori.Gaussian.given(np.eye(2, 3), np.ones((2, 3)), "diagonal")
        posteriori.Model.given(density).save(model := path.with_name("model.json"))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    output = older(tmp_path, "map.tif" if profile is not None else "out.csv")
    code, _, message = run("classify", model, path, "-o", output, "--overwrite")
    assert code == 1 and "Cannot read" in message and name in message
    assert_intact(output)


@pytest.mark.parametrize("method", ["maxlik", "gaussian", "pooled", "mixture", "kernel", "fisher"])
def test_huge_covariances_are_refused(method):
    X, y = np.random.default_rng(0).normal(size=(20, 12_000)), np.arange(20) % 2
    with pytest.raises(InputError, match="over the limit"):
        posteriori.train(X, y + 1, method=method)


def test_too_many_columns_bands_and_classes_are_refused(tmp_path):
    (tmp_path / "wide.csv").write_text(("1," * 100_000 + "1\n") * 3)
    with pytest.raises(InputError, match="100,001 columns"):
        open_table(tmp_path / "wide.csv")
    ids = write_raster(tmp_path / "ids.tif", np.arange(1600, dtype=np.uint16).reshape(40, 40))
    with pytest.raises(InputError, match="limit is 1,000"):
        posteriori.train(write_raster(tmp_path / "flat.tif", np.ones((40, 40), np.uint8)), ids)
    labels = write_raster(tmp_path / "labels.tif", np.ones((4, 4), np.uint8))
    with pytest.raises(InputError, match="2,001 bands"):
        posteriori.train(write_raster(tmp_path / "deep.tif", np.ones((2001, 4, 4), np.uint8)), labels)


@pytest.mark.parametrize("share", [1, 0.2])
def test_speckled_labels_have_blocks_as_units(share, files, tmp_path, monkeypatch):
    monkeypatch.setattr(label_rasters, "MOST_PATCHES", 10_000)
    rng = np.random.default_rng(0)
    ids = rng.integers(1, 4, (600, 600), np.uint8) * (rng.random((600, 600)) < share)
    model = posteriori.train(files / "scene.tif", write_raster(tmp_path / "ids.tif", ids), method="maxlik")
    assert model.summary["unit"] == "block" and model.summary["units"] == [100] * 3
    assert sum(model.summary["rows"]) == np.count_nonzero(ids)


def test_an_older_output_that_cannot_be_put_back_is_kept(tmp_path, monkeypatch):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    replace = Path.replace

    def only_the_first(source, target):
        if source.name != first.name:
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", only_the_first)
    for path in first, second:
        path.write_text("old")
    with (
        pytest.raises(InputError, match="Cannot put the older"),
        Drafts([first, second], overwrite=True) as drafts,
    ):
        for path in first, second:
            drafts[path].write_text("new")
    assert [each.read_text() for each in tmp_path.glob(".posteriori-*/older-a.txt")] == ["old"]
