"""The measurements of regions: in a table, and on polygons."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from polars.testing import assert_frame_equal
from pyproj import Geod, Transformer
from skimage import measure
from synthetic import GRID, read_raster, write_raster

import posteriori as po
from posteriori.spatial import regions

pytestmark = pytest.mark.filterwarnings(
    "ignore::rasterio.errors.NotGeoreferencedWarning",
    "ignore:The bands' names differ",
    "ignore:The image is resampled",
)

NAMES, BANDS = ["background", "cell", "debris"], ["red", "green", "blue"]
COLOURS = np.array([[200, 170, 190], [90, 40, 130], [130, 110, 60]])
MODEL = po.Model.given(po.Gaussian.given(COLOURS, [900 * np.eye(3)] * 3), classes=NAMES, features=BANDS)
COLUMNS = ["image", "class", "pixels", "area", "perimeter", "x", "y", "confidence"]
MEANS = ["mean_red", "mean_green", "mean_blue"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def speckle(height=40, width=50, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, (height, width), p=[0.55, 0.35, 0.1])
    return (COLOURS[truth] + rng.integers(-40, 40, (height, width, 3))).astype(np.uint8)


def ellipse(across=40, down=40):
    y, x = np.mgrid[:100, :120] + 0.5
    return COLOURS[(np.hypot((x - 60) / across, (y - 50) / down) < 1).astype(int)].astype(np.uint8)


def photograph(path, pixels):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def slide(pixels, across=0.5, down=0.5):
    tifffile = pytest.importorskip("tifffile")
    about = {"PhysicalSizeX": across, "PhysicalSizeY": down}
    tifffile.imwrite("slide.ome.tif", pixels, photometric="rgb", tile=(32, 32), metadata=about)
    return "slide.ome.tif"


def objects(source, output="map.tif", model=MODEL, **options):
    po.classify(model, source, output, objects="objects.parquet", overwrite=True, **options)
    return pl.read_parquet("objects.parquet")


def assert_like_regionprops(table, labels, layers):
    """`layers` are the confidence and the bands."""
    labelled = measure.label(labels, background=255, connectivity=1)
    found = measure.regionprops(labelled, np.moveaxis(layers, 0, -1).astype(float))
    names = {1: "background", 2: "cell", 3: "debris", 254: "(rejected)"}
    assert table["class"].to_list() == [names[labels[*each.coords[0]]] for each in found]
    assert table["pixels"].to_list() == [each.area for each in found]
    expected = [[*np.add(e.centroid, 0.5), e.perimeter_crofton, *e.intensity_mean] for e in found]
    measured = table.select("y", "x", "perimeter", "confidence", *MEANS).to_numpy()
    np.testing.assert_allclose(measured, expected, rtol=1e-9)


@settings(max_examples=25)
@given(
    st.tuples(st.integers(1, 24), st.integers(1, 24), st.integers(0, 999)),
    st.integers(4, 30),
    st.integers(1, 200),
    st.sampled_from([{}, {"min_size": 5}, {"smooth": 0.6}, {"reject": 0.9}, {"reject": 0.9, "min_size": 3}]),
)
def test_regions_agree_with_regionprops_in_any_windows(monkeypatch, image, window_size, strip, options):
    monkeypatch.setattr(regions, "STRIP", strip)
    pixels = speckle(*image)
    table = objects(photograph("a.png", pixels), confidence="sure.tif", window_size=window_size, **options)
    assert table.columns == COLUMNS + MEANS and table["area"].is_null().all()
    layers = [read_raster("sure.tif"), *pixels.transpose(2, 0, 1)]
    assert_like_regionprops(table, read_raster("map.tif"), np.array(layers))


def test_the_kernel_stays_within_its_arrays(interpreted):
    labels = np.random.default_rng(0).integers(1, 4, (12, 9))
    finder = regions.RegionFinder(labels.shape)
    finder.add_patches(regions.patches(labels, [labels], 0, 0, 9))
    found = [sums for rows in np.split(labels, [1, 2, 7]) for sums in finder.add_rows(rows)]
    assert sum(len(sums.seeds) for sums in found) == measure.label(labels, connectivity=1).max()


def test_a_slide_is_measured_in_microns_at_any_resolution():
    for resolution in None, 1:
        cell = objects(slide(ellipse()), resolution=resolution, measure="areas.csv").row(1, named=True)
        assert (cell["image"], cell["class"], cell["x"], cell["y"]) == ("slide.ome.tif", "cell", 30, 25)
        assert (cell["area"], cell["perimeter"]) == pytest.approx((np.pi * 20**2, 2 * np.pi * 20), rel=0.02)
        assert pl.read_csv("areas.csv")["area"][1] == cell["area"]


def test_pixels_need_not_be_square():
    cell = objects(slide(ellipse(40, 20), across=0.5, down=1)).row(1, named=True)
    assert (cell["x"], cell["y"]) == (30, 50)
    assert (cell["area"], cell["perimeter"]) == pytest.approx((np.pi * 20**2, 2 * np.pi * 20), rel=0.02)


def test_a_minimum_area_on_a_slide_comes_before_the_measurements():
    table = objects(slide(speckle(90, 90)), min_size="5um2", merge={"cell": ["cell", "debris"]})
    assert table["area"].min() == 5 and table["area"].sum() == 45 * 45
    assert set(table["class"]) == {"background", "cell"}


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", Affine(10, 0, 500_000, 0, -20, 5_000_000)),
        ("EPSG:32633", Affine.translation(500_000, 5_000_000) * Affine.rotation(30) * Affine.scale(10, -20)),
        ("EPSG:2263", Affine(10, 0, 1_000_000, 0, -20, 200_000)),
        ("EPSG:3857", Affine(10, 0, 0, 0, -20, 8_000_000)),
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60)),
    ],
)
def test_a_scene_has_hectares_metres_and_its_own_coordinates(crs, transform):
    write_raster("scene.tif", ellipse(50, 25).transpose(2, 0, 1), crs=crs, transform=transform)
    cell = objects("scene.tif").row(1, named=True)
    turn = np.linspace(0, 2 * np.pi, 500)
    outline = transform * (60 + 50 * np.cos(turn), 50 + 25 * np.sin(turn))
    degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform(*outline)
    area, perimeter = Geod(ellps="WGS84").polygon_area_perimeter(*degrees)
    assert (cell["area"], cell["perimeter"]) == pytest.approx((abs(area) / 1e4, perimeter), rel=0.015)
    assert (cell["x"], cell["y"]) == pytest.approx(transform * (60, 50))


def test_nodata_is_no_region_and_a_gap_is_left_out_of_its_band():
    values = ellipse().transpose(2, 0, 1).astype(np.float32)
    values[:, :5], values[0, :50], values[1, values[1] > 100] = np.nan, np.nan, np.nan
    table = objects(write_raster("scene.tif", values), missing="marginalize", window_size=32)
    assert table["pixels"].sum() == 95 * 120
    assert table.select(MEANS).rows() == [(200, None, 190), (90, 40, 130)]
    with pytest.warns(po.PosterioriWarning, match="Every pixel"):
        void = objects(write_raster("void.tif", values * np.nan, crs="EPSG:3857"))
    assert void.is_empty() and void.schema == table.schema


def test_polygons_carry_the_rows_of_the_table():
    table = objects(slide(speckle()), "map.geojson", window_size=16, min_size=2)
    features = json.loads(Path("map.geojson").read_text())["features"]
    carried = pl.DataFrame([each["properties"]["measurements"] for each in features])
    assert_frame_equal(carried, table.drop("image", "class"), check_row_order=False)
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    np.testing.assert_allclose(shapely.get_coordinates(shapely.centroid(shapes)) / 2, carried["x", "y"])

    table = objects(write_raster("scene.tif", speckle().transpose(2, 0, 1), transform=GRID), "map.gpkg")
    about, _, wkb, fields = pyogrio.raw.read("map.gpkg")
    carried = pl.DataFrame({name: list(field) for name, field in zip(about["fields"], fields, strict=True)})
    assert_frame_equal(carried.drop("class_id"), table.drop("image"), check_row_order=False)
    centroids = shapely.centroid(shapely.from_wkb(wkb))
    np.testing.assert_allclose(shapely.get_coordinates(centroids), carried["x", "y"], rtol=1e-12)


def test_a_folder_has_one_table_whose_text_stays_text(run):
    replace(MODEL, classes=MODEL.classes.renamed({"cell": "=1+1"})).save("model.json")
    photograph("in/@a.png", ellipse()), photograph("in/b.png", speckle())
    Path("in/broken.png").write_bytes(b"none")
    Path(slide(ellipse())).rename("in/c.ome.tif")
    outcome = run("classify", "model.json", "in", "-o", "maps", "--objects", "objects.tsv")
    assert (
        outcome.code and "broken.png" in outcome.err and "not all measured in the same units" in outcome.err
    )
    table = pl.read_csv("objects.tsv", separator="\t", infer_schema_length=None)
    assert table["image"].unique(maintain_order=True).to_list() == ["'@a.png", "b.png", "c.ome.tif"]
    assert table["class"][:2].to_list() == ["background", "'=1+1"]
    assert table["perimeter"][-1] == pytest.approx(table["perimeter"][1] / 2)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "maps", "model.json", "objects.tsv"]


def test_measuring_imports_no_slow_library():
    MODEL.save("model.json"), photograph("a.png", speckle())
    script = (
        "import sys, posteriori; posteriori.classify('model.json', 'a.png', 'a.geojson', objects='a.csv');"
        "assert not {'pandas', 'sklearn', 'skimage'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("source", "output", "options", "words"),
    [
        ("in/a.png", "map.png", {"objects": "objects.xlsx"}, "objects.* writes a table"),
        ("in/a.png", "map.png", {"objects": "rows.csv"}, "exists already"),
        ("in/a.png", "map.png", {"objects": "a.csv", "measure": "a.csv"}, "same path"),
        ("in", "maps", {"objects": "a.csv", "skip_existing": True}, "would lack"),
        ("rows.csv", "out.csv", {"objects": "a.csv"}, "does not apply to a table"),
        (np.zeros((4, 3)), "out.csv", {"objects": "a.csv"}, "no regions"),
        (np.zeros((3, 4, 4)), None, {"objects": "a.csv"}, "needs an output"),
    ],
)
def test_mistakes_are_refused(source, output, options, words):
    photograph("in/a.png", speckle()), Path("rows.csv").write_text("red,green,blue\n1,2,3\n")
    with pytest.raises(po.InputError, match=words):
        po.classify(MODEL, source, output, **options)
    assert not Path("a.csv").exists() and not Path("map.png").exists()
