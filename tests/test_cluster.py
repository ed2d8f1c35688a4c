"""A real scheduler with two worker processes on loopback gives what threads give."""

import socket
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster
from synthetic import read_raster, separable_scene, write_raster

import posteriori as po
from posteriori.engine import workers as clusters
from posteriori.io.raster.geotiff import MapWriter

pytestmark = [pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


@pytest.fixture
def address(cluster):
    return cluster.scheduler_address


@pytest.fixture
def model(tmp_path, monkeypatch, cluster):
    """Its files have relative paths, in another folder than the workers'."""
    monkeypatch.chdir(tmp_path)
    values, truth = separable_scene(200, 240, noise=700)
    write_raster("scene.tif", values)
    write_raster("labels.tif", truth)
    write_raster("mask.tif", (values[0] % 9).astype("uint8"))
    return po.train("scene.tif", "labels.tif", method="maxlik")


@pytest.mark.parametrize("smooth", [None, 2])
def test_map_equals_the_threaded_one(model, address, smooth):
    for name, scheduler in ("a", None), ("b", address):
        options = {"smooth": smooth, "mask": "mask.tif=3", "window_size": 64, "scheduler": scheduler}
        po.classify(model, "scene.tif", f"{name}.tif", probabilities=f"p{name}.tif", **options)
    np.testing.assert_array_equal(read_raster("a.tif"), read_raster("b.tif"))
    np.testing.assert_array_equal(read_raster("pa.tif"), read_raster("pb.tif"))


@pytest.mark.parametrize("smooth", [0, 2])
def test_assess_agrees(model, address, smooth):
    model = model.with_smoothing(smooth)
    po.classify(model, "scene.tif", "map.tif")
    for path, given in ("map.tif", None), ("scene.tif", model):
        found = [po.assess(path, "labels.tif", model=given, scheduler=each) for each in (None, address)]
        np.testing.assert_equal(*found)


def test_tables_and_folders(model, address, tmp_path):
    rows = (f"{x},{x * 7 % 11},{'ab'[x > 40]}\n" for x in range(90))
    (tmp_path / "rows.csv").write_text("x,z,kind\n" + "".join(rows))
    tabular = po.train("rows.csv", target="kind", method="maxlik")
    (tmp_path / "in").mkdir()
    (tmp_path / "scene.tif").rename("in/scene.tif")
    for name, scheduler in ("a", None), ("b", address):
        po.classify(tabular, "rows.csv", f"{name}.csv", scheduler=scheduler)
        po.classify(model, "in", name, scheduler=scheduler)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    np.testing.assert_array_equal(read_raster("a/scene.tif"), read_raster("b/scene.tif"))
    np.testing.assert_equal(
        *(po.assess("rows.csv", model=tabular, scheduler=each) for each in (None, address))
    )


def test_worker_without_the_files(model, address, monkeypatch, tmp_path):
    monkeypatch.setattr("posteriori.io.raster.layers.absolute", lambda path: path)
    with pytest.raises(po.InputError, match="Every worker needs the inputs"):
        po.classify(model, "scene.tif", "map.tif", scheduler=address)
    assert not (tmp_path / "map.tif").exists()


def test_worker_without_the_package(model, address):
    def hide():
        sys.hidden, sys.modules["posteriori"] = sys.modules.get("posteriori"), None

    def restore():
        del sys.modules["posteriori"]
        sys.modules.update({"posteriori": sys.hidden} if sys.hidden else {})

    with Client(address, set_as_default=False) as client:
        client.run(hide)
        try:
            with pytest.raises(po.InputError, match=r"The worker .* lacks Posteriori"):
                po.classify(model, "scene.tif", "map.tif", scheduler=address)
        finally:
            client.run(restore)


def test_worker_killed_part_way(model, cluster, monkeypatch):
    options, write, written = {"smooth": 2, "window_size": 20}, MapWriter.write, []
    po.classify(model, "scene.tif", "a.tif", **options)
    victim = cluster.workers[0].process.process

    def write_then_kill(*arguments):
        written.append(write(*arguments))
        if len(written) == 10:
            cluster.sync(victim.kill)

    monkeypatch.setattr(MapWriter, "write", write_then_kill)
    po.classify(model, "scene.tif", "b.tif", scheduler=cluster.scheduler_address, **options)
    assert not victim.is_alive()
    np.testing.assert_array_equal(read_raster("a.tif"), read_raster("b.tif"))


def test_no_workers_no_scheduler_and_no_dask(model, monkeypatch):
    def refused(address, message):
        with pytest.raises(po.InputError, match=message):
            po.classify(model, "scene.tif", "map.tif", scheduler=address)

    monkeypatch.setattr(clusters, "PATIENCE", 0.2)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        refused(empty.scheduler_address, "has no workers")
    monkeypatch.setattr(clusters, "CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        refused(address, "No Dask scheduler answers")
        monkeypatch.setitem(sys.modules, "distributed", None)
        refused(address, r"posteriori\[dask\]")


def test_threads_import_no_dask(model):
    model.save("model.json")
    script = "import sys, posteriori as po; po.classify('model.json', 'scene.tif', 'map.tif'); "
    subprocess.run([sys.executable, "-c", script + "assert 'dask' not in sys.modules"], check=True)
