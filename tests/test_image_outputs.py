"""Maps as PNG and as regions, overlays, areas, and folders of images."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from PIL import Image
from rasterio.features import rasterize
from synthetic import GRID, UTM, read_raster, write_raster

import posteriori as po
from posteriori.io.raster.layers import FileLayer
from posteriori.io.vector import regions
from posteriori.model import Classes

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

BANDS = ["red", "green", "blue"]
COLOURS = np.array([[220, 180, 200], [90, 40, 130]], np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    """Tells "normal" (0) from "tumour" (255) by colour."""
    density = po.Gaussian.given(COLOURS.astype(float), [100 * np.eye(3)] * 2)
    model = po.Model.given(density, classes=[0, 255], features=BANDS)
    return replace(model, classes=model.classes.renamed({0: "normal", 255: "tumour"}))


def ring():
    truth = np.zeros((60, 80), np.uint8)
    truth[10:50, 10:70], truth[20:40, 30:50] = 1, 0
    return truth


def speckle():
    return np.random.default_rng(1).integers(0, 2, (60, 80), np.uint8)


def photograph(path, truth=None, **options):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(COLOURS[ring() if truth is None else truth]).save(path, **options)
    return path


def scene(truth=None, **profile):
    write_raster(
        "scene.tif", COLOURS[ring() if truth is None else truth].transpose(2, 0, 1), names=BANDS, **profile
    )
    return "scene.tif"


def slide(path="slide.ome.tif"):
    tifffile = pytest.importorskip("tifffile")
    about = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Name": "Jane Doe"}
    tifffile.imwrite(path, COLOURS[ring()], photometric="rgb", tile=(32, 32), metadata=about)
    return path


def features(path):
    found = json.loads(Path(path).read_text())["features"]
    return [(shapely.geometry.shape(each["geometry"]), each["properties"]) for each in found]


def test_a_png_keeps_the_ids_and_the_legend_in_one_file(model):
    po.classify(model, photograph("a.png"), "map.png")
    with Image.open("map.png") as image:
        assert image.mode == "P" and np.array_equal(image, 255 * ring())
    assert FileLayer("map.png").legend.names == {0: "normal", 255: "tumour"}
    assert sorted(path.name for path in Path().iterdir()) == ["a.png", "map.png"]


def test_a_scene_keeps_its_place_as_png_and_has_hectares(model):
    result = po.classify(model, scene(), "map.png")
    with rasterio.open("map.png") as dataset:
        assert (dataset.crs, dataset.transform) == (UTM, GRID)
    assert result["area_unit"] == "ha" and result["classes"][1]["area"] == pytest.approx(20)
    assert po.classify(model, scene(crs="EPSG:3857"), "mercator.tif")["classes"][1]["area"] < 12


def test_a_png_refuses_ids_that_it_cannot_hold(model):
    with pytest.raises(po.InputError, match="0 to 255"):
        po.classify(replace(model, classes=replace(model.classes, ids=(1, 300))), scene(), "map.png")


def test_a_region_is_whole_across_windows_and_keeps_its_hole(model):
    po.classify(model, photograph("a.png"), "a.geojson", window_size=16)
    [(tumour, about)] = [
        each for each in features("a.geojson") if each[1]["classification"]["name"] == "tumour"
    ]
    assert tumour.equals(shapely.box(10, 10, 70, 50) - shapely.box(30, 20, 50, 40))
    color = list(bytes.fromhex(model.classes.colors[1][1:]))
    assert about.pop("measurements")["pixels"] == 2000
    assert about == {"objectType": "annotation", "classification": {"name": "tumour", "color": color}}


def test_a_geopackage_of_speckle_is_valid_and_gives_the_map_back(model, monkeypatch):
    monkeypatch.setattr(regions, "BATCH", 300)
    po.classify(model, scene(speckle()), "map.gpkg", window_size=32)
    about, _, wkb, (ids, names, *_) = pyogrio.raw.read("map.gpkg")
    polygons = shapely.from_wkb(wkb)
    assert rasterio.CRS.from_user_input(about["crs"]) == UTM and shapely.is_valid(polygons).all()
    assert set(zip(ids, names, strict=True)) == {(0, "normal"), (255, "tumour")}
    burnt = rasterize(zip(polygons, ids, strict=True), (60, 80), fill=7, transform=GRID)
    assert np.array_equal(burnt, 255 * speckle())


def test_an_overlay_tints_what_was_found_and_leaves_the_background(model):
    po.classify(model, photograph("a.png"), "map.png", overlay="over.png")
    drawn = np.array(Image.open("over.png"))
    assert drawn.shape[1] == 640 and drawn.shape[0] > 480  # enlarged, with a legend below
    assert (drawn[8, 8] == COLOURS[0]).all() and (drawn[120, 120] != COLOURS[1]).any()
    assert "#" + bytes(drawn[80, 200]).hex() == model.classes.colors[1]


@pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
@pytest.mark.parametrize("tissue", [(230, 140, 200), (40, 60, 170), (128, 128, 128), (235, 235, 235)])
def test_outlines_show_on_tissue(tissue):
    noise = np.random.default_rng(0).integers(-3, 4, (60, 80, 3))
    Image.fromarray((tissue + noise - 20 * ring()[..., None]).astype(np.uint8)).save("a.png")
    Image.fromarray(255 * ring()).save("mask.png")
    model = po.train("a.png", "mask.png", classes={0: "normal", 255: "tumour"}, method="pooled")
    po.classify(model, "a.png", "map.png", overlay="over.png")
    outside, rim, outline = np.array(Image.open("over.png"), int)[78:81, 200]
    assert np.abs(outline - outside).max() > 120 and not rim.any()


def test_pictures_keep_the_colours_that_were_chosen_or_are_customary():
    classes = Classes.of(["cell", "normal", "tumour", "water"], colors={"cell": "#123456"}).for_pictures()
    assert classes.colors == ("#123456", "#332288", "#ffd500", "#0072b2")


def test_an_overlay_of_a_large_scene_is_small(model):
    po.classify(model, scene(np.tile(ring(), (1, 40)), nodata=220), "map.gpkg", overlay="over.jpg")
    with Image.open("over.jpg") as image:
        assert (image.format, image.width) == ("JPEG", 2000)


def test_a_resampled_slide_gives_full_resolution_regions_and_no_metadata(model, run):
    model.save("model.json")
    outcome = run("classify", "model.json", slide(), "-o", "a.geojson", "--resolution", 1)
    assert "resampled" in outcome.err and "500.00 µm²" in outcome.out
    assert sum(polygon.area for polygon, _ in features("a.geojson")) == 60 * 80
    coarse = replace(model, context=replace(model.context, resolution=1.0))
    with pytest.warns(po.PosterioriWarning, match="training"):
        po.classify(coarse, slide(), "map.tif", overlay="over.png", confidence="sure.tif")
    assert read_raster("map.tif").shape == (30, 40)
    assert [path.name for path in Path().iterdir() if b"Jane" in path.read_bytes()] == ["slide.ome.tif"]


def test_a_folder_gives_folders_and_names_do_not_clash(model, monkeypatch):
    for name in "a.png", "a.bmp", "b.bmp":
        photograph(f"in/{name}")
    Path(scene()).rename("in/c.tif")
    result = po.classify(model, "in", "out/maps", overlay="over", confidence="sure", threads=2)
    assert sorted(Path(each["output"]).name for each in result["images"]) == [
        *("a.bmp.png", "a.png.png", "b.png", "c.tif")
    ]
    assert {each["classes"][1]["count"] for each in result["images"]} == {2000}
    assert len(list(Path("over").iterdir())) == len(list(Path("sure").iterdir())) == 4
    monkeypatch.setattr("posteriori.engine.folders.LARGE", 100)
    assert po.classify(model, "in", "out/maps", overwrite=True, window_size=32) == result


def test_bad_images_are_named_and_the_others_finished(model, run):
    model.save("model.json")
    photograph("in/good.png")
    Path("in/broken.png").write_bytes(Path("in/good.png").read_bytes()[:90])
    Image.fromarray(ring()).save("in/grey.png")
    outcome = run("classify", "model.json", "in", "-o", "out", "--format", "geojson")
    assert (
        outcome.code and "broken.png" in outcome.err and "grey.png" in outcome.err and "41.7%" in outcome.out
    )
    assert [path.name for path in Path("out").iterdir()] == ["good.geojson"]
    with pytest.raises(po.InputError) as caught:
        po.classify(model, "in", "maps")
    assert [len(caught.value.result[key]) for key in ("images", "failed")] == [1, 2]


@pytest.mark.parametrize(
    ("source", "output", "options", "words"),
    [
        ("in", "in/", {}, "holds the images"),
        ("in", "map.png", {}, "folder of outputs"),
        ("in", "out", {"overlay": "out"}, "same folder"),
        ("in", "out", {"format": "gif"}, "geojson"),
        ("in", "old", {}, "--overwrite"),
        ("in/a.png", "map.png", {"format": "png"}, "suffix"),
        ("in/a.png", "map.png", {"overlay": "over.tif"}, ".jpg"),
        ("in/a.png", "map.png", {"resolution": 0}, "above zero"),
        ("in/a.png", "map.gpkg", {}, ".geojson"),
        ("scene.tif", "map.geojson", {}, ".gpkg"),
        ("rows.csv", "out.csv", {"smooth": 2}, "neighbours"),
    ],
)
def test_mistakes_are_refused(model, source, output, options, words):
    photograph("in/a.png"), photograph("old/a.png"), scene()
    with pytest.raises(po.InputError, match=words):
        po.classify(model, source, output, **options)
