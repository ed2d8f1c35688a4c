"""Remote rasters and mosaics as inputs, cloud-optimised outputs, and folder jobs that are run again."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from synthetic import grid, read_raster, separable_scene, write_raster

import posteriori as po
from posteriori.io.raster.layers import FileLayer

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
QUERY = "?key=SECRET/SECRET.b4&expires=12"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values, truth = separable_scene(600, 600, noise=500)
    write_raster("scene.tif", values, tiled=True)
    write_raster("labels.tif", truth * 10)
    write_raster("mask.tif", (np.arange(600) // 100 * np.ones((600, 1))).astype("uint8"))
    po.train("scene.tif", "labels.tif", method="maxlik").save("model.json")
    return "model.json"


@pytest.fixture
def url(tmp_path, monkeypatch):
    """The server is a process, since GDAL holds the interpreter lock during some requests."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, Path(__file__).with_name("range_server.py"), tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        port = int(server.stdout.readline())
        yield lambda name: f"http://user:SECRET@127.0.0.1:{port}/{name}{QUERY}"
        server.kill()


def write_mosaic(sources):
    """Of rasters that lie side by side, each 600 rows by some columns."""
    rasterio.shutil.copy("scene.tif", "mosaic.vrt", driver="VRT")
    head, width = Path("mosaic.vrt").read_text().partition("<VRTRasterBand")[0], 600 // len(sources)
    for band in range(1, 5):
        head += f'<VRTRasterBand dataType="UInt16" band="{band}">'
        for place, source in enumerate(sources):
            size = f'yOff="0" xSize="{width}" ySize="600"'
            head += (
                f"<SimpleSource><SourceFilename>{source.replace('&', '&amp;')}</SourceFilename>"
                f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" {size}/>'
                f'<DstRect xOff="{place * width}" {size}/></SimpleSource>'
            )
        head += "</VRTRasterBand>"
    Path("mosaic.vrt").write_text(head + "</VRTDataset>")
    return "mosaic.vrt"


@pytest.mark.parametrize("values", ["", "=2,3"])
def test_remote_scene_and_mask(model, url, run, values):
    po.classify(model, "scene.tif", "a.tif", mask="mask.tif" + values)
    assert not run(
        "classify", model, url("scene.tif"), "--mask", url("mask.tif") + values, "-o", "b.tif"
    ).code
    np.testing.assert_array_equal(read_raster("a.tif"), read_raster("b.tif"))


def test_no_credential_is_kept(model, url, run):
    red, near = read_raster("scene.tif")[:2]
    write_raster("red.tif", red)
    write_raster("near.tif", near[::2, ::2], transform=grid(20))
    bands, labels = [url("red.tif"), url("near.tif")], ["--labels", url("labels.tif")]
    said = [
        run("train", *bands, *labels, "--method", "maxlik", "-o", "remote.json"),
        run("classify", "remote.json", *bands, "-o", "map.tif", "--json"),
        run("assess", *bands, *labels, "--model", "remote.json", "--report", "model.html"),
        run("assess", url("map.tif"), *labels, "--report", "map.html"),
        run("classify", model, url("absent.tif"), "-o", "none.tif"),
    ]
    assert [each.code for each in said] == [0, 0, 0, 0, 1], said
    assert "absent.tif' (HTTP 403)" in said[-1].err
    assert "SECRET" not in str(said)
    assert not [path for path in Path().iterdir() if b"SECRET" in path.read_bytes()]


@pytest.mark.parametrize("mosaic", [False, True])
def test_lost_connection_leaves_the_older_map(model, url, mosaic):
    Path("map.tif").write_bytes(b"older")
    scene = write_mosaic(["/vsicurl/" + url("lost/scene.tif")]) if mosaic else url("lost/scene.tif")
    before, options = set(Path().iterdir()), ["--confidence", "c.tif", "--overwrite", "--no-check-units"]
    command = [sys.executable, "-m", "posteriori", "classify", model, scene, "-o", "map.tif", *options]
    done = subprocess.run(command, capture_output=True, text=True)  # to hear GDAL too
    assert done.stderr.startswith("Error: Cannot read") and "SECRET" not in done.stderr
    assert Path("map.tif").read_bytes() == b"older" and set(Path().iterdir()) == before


def test_mosaic(model, url):
    for name, half in zip(("west.tif", "east.tif"), np.split(read_raster("scene.tif"), 2, 2), strict=True):
        write_raster(name, half)
    po.classify(model, "scene.tif", "a.tif")
    po.classify(model, write_mosaic(["west.tif", "/vsicurl/" + url("east.tif")]), "b.tif")
    np.testing.assert_array_equal(read_raster("a.tif"), read_raster("b.tif"))


def test_cog(model):
    for name, cog in ("a", False), ("b", True):
        po.classify(
            model, "scene.tif", f"{name}.tif", probabilities=f"p{name}.tif", mask="mask.tif=0", cog=cog
        )
    for start in "", "p":
        with rasterio.open(f"{start}a.tif") as plain, rasterio.open(f"{start}b.tif") as cog:
            assert cog.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and cog.overviews(1) == [2, 4]
            np.testing.assert_equal(*([d.read(), d.nodata, d.descriptions] for d in (plain, cog)))
            assert start or plain.colormap(1) == cog.colormap(1)
    assert FileLayer("a.tif").legend == FileLayer("b.tif").legend
    assert Path("a.tif.aux.xml").read_text() == Path("b.tif.aux.xml").read_text()
    with rasterio.open("b.tif", overview_level=1) as labels, rasterio.open("pb.tif", overview_level=0) as p:
        assert set(np.unique(labels.read())) == {10, 20, 30, 255}
        means = read_raster("pa.tif").reshape(3, 300, 2, 300, 2).mean((2, 4))
        np.testing.assert_allclose(p.read(), means, atol=1e-6)
    with pytest.raises(po.InputError, match="--cog writes GeoTIFFs"):
        po.classify(model, "scene.tif", "map.png", cog=True)


def test_skip_existing(model, run):
    Path("in").mkdir()
    for name in "ab":
        write_raster(f"in/{name}.tif", separable_scene()[0])
    po.classify(model, "in", "out")
    Path("out/a.tif").write_bytes(b"kept")
    Path("out/b.tif").unlink()
    assert "Skipped 1 finished image" in run("classify", model, "in", "-o", "out", "--skip-existing").out
    assert Path("out/a.tif").read_bytes() == b"kept" and Path("out/b.tif").exists()
    assert po.classify(model, "in", "out", skip_existing=True)["images"] == []
