"""Area estimates, ground areas and the survey that feeds them."""

import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS
from synthetic import GRID, grid, open_scene, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.assessment.areas import estimate_areas
from posteriori.assessment.stratified import allocate, stratified
from posteriori.data.options import LabelOptions
from posteriori.errors import InputError
from posteriori.io.raster.geotiff import MapWriter
from posteriori.io.raster.grid import Grid
from posteriori.io.raster.ground import Ground
from posteriori.model import Classes
from posteriori.report.areas import describe_areas

# The example of Olofsson et al. 2014.
COUNTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
PIXELS = np.array([200_000, 150_000, 3_200_000, 6_450_000])
EXPECTED = [
    (21_158, 6_158, 0.880, 0.749),
    (11_686, 3_756, 0.733, 0.847),
    (285_770, 15_510, 0.927, 0.935),
    (581_386, 16_282, 0.963, 0.962),
]
EARTH = 51_006_562_172  # hectares of the WGS 84 ellipsoid
HALVES = np.repeat(np.uint8([1, 2]), 50).reshape(10, 10)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def estimate(values, places, labels, **options):
    write_shapes("points.gpkg", shapely.points(np.add(places, 0.5)), labels)
    path = "map.tif" if values is None else write_raster("map.tif", values, nodata=0)
    return estimate_areas(open_scene(path), LabelOptions("points.gpkg", **options))


def read_points(path, transform=GRID):
    meta, _, wkb, fields = pyogrio.raw.read(path)
    assert list(meta["fields"]) == ["class"] and set(fields[0]) == {None}
    return np.array(~transform * tuple(shapely.get_coordinates(shapely.from_wkb(wkb)).T))


def check_example(record):
    assert record["accuracy"]["value"] == pytest.approx(0.9465, abs=5e-5)
    for each, expected in zip(record["classes"], EXPECTED, strict=True):
        area, accuracies = each["area"], [round(each[key]["value"], 3) for key in ("users", "producers")]
        assert (round(area["value"]), round(area["interval"][1] - area["value"]), *accuracies) == expected


def test_the_published_example():
    check_example(stratified(COUNTS, PIXELS * 0.09))


def test_the_published_example_from_files():
    values = np.repeat(np.uint8([1, 2, 3, 4]), PIXELS).reshape(4000, 2500)
    write_raster("map.tif", values, transform=grid(30))
    firsts = np.cumsum(PIXELS) - PIXELS
    pixels = np.concatenate(
        [first + 997 * np.arange(n) for first, n in zip(firsts, COUNTS.sum(1), strict=True)]
    )
    labels = np.repeat(np.tile([1, 2, 3, 4], 4), COUNTS.ravel())
    points = shapely.points(pixels % 2500 + 0.5, pixels // 2500 + 0.5)
    write_shapes("points.gpkg", points, labels, transform=grid(30))
    record = estimate_areas(open_scene("map.tif"), LabelOptions("points.gpkg"))
    check_example(json.loads(json.dumps(record, allow_nan=False)))
    assert "21,158 (15,000–27,315)" in describe_areas(record) and "probability sample" in record["notes"][0]


@pytest.mark.slow
def test_intervals_match_the_spread_of_repeated_samples():
    random, shares = np.random.default_rng(0), COUNTS / COUNTS.sum(1, keepdims=True)
    runs = [stratified(random.multinomial(2000, shares), PIXELS)["classes"][0] for _ in range(500)]
    for key in "area", "users", "producers":
        margin = np.mean([np.ptp(each[key]["interval"]) / 2 for each in runs])
        assert margin == pytest.approx(1.96 * np.std([each[key]["value"] for each in runs]), rel=0.1)


@pytest.mark.parametrize(
    ("crs", "size", "transform", "expected"),
    [
        (4326, (360, 180), Affine(1, 0, -180, 0, -1, 90), EARTH),
        (4326, (360, 180), Affine(1, 0, 0, 0, -1, 90), EARTH),
        (4326, (100, 9000), Affine(0.01, 0, 179.5, 0, -0.01, 90), EARTH / 720),
        (3857, (10, 10), Affine(100, 0, 0, 0, -100, 8_400_238), 25.084),  # at 60° north
        (32633, (10, 10), GRID, 1),
        (2264, (10, 10), Affine(100, 0, 2e6, 0, -100, 7e5), 9.2903),  # in feet
        (None, (10, 10), GRID, 100),
    ],
)
def test_ground_areas(crs, size, transform, expected):
    whole = Grid(*size, transform, crs and CRS.from_epsg(crs))
    ground = Ground(whole)
    assert sum(ground.areas(w).sum() for w in whole.windows(256, 256)) == pytest.approx(expected, rel=1e-4)


def test_a_map_may_reach_beyond_the_edge_of_the_world():
    whole = Grid(40, 40, Affine(4e5, 0, -8e6, 0, -4e5, 8e6), CRS.from_string("+proj=ortho +datum=WGS84"))
    assert (Ground(whole).areas(next(whole.windows(40, 40))) > 0).all()


def test_classify_prints_ground_areas(run):
    place = {"crs": "EPSG:3857", "transform": grid(100, 0, 8_402_738)}
    write_raster("scene.tif", separable_scene()[0], **place)
    write_shapes("boxes.gpkg", *training_boxes(), **place)
    po.train("scene.tif", labels="boxes.gpkg", method="maxlik").save("model.json")
    assert "301.01 ha" in run("classify", "model.json", "scene.tif", "-o", "map.tif").out


def test_points_that_are_left_out_are_counted_and_other_classes_get_an_area():
    values = HALVES.copy()
    values[0, 9] = 0
    places = [(0, 0), (1, 0), (0, 9), (1, 9), (2, 9), (9, 0), (50, 50)]
    labels = ["Water ", "1", "land", "ice", "", "land", "land"]
    record = estimate(values, places, labels, classes="1=water,2=land")
    assert (record["points"], record["unlabelled"], record["off_map"]) == (4, 1, 2)
    areas = {each["name"]: each["area"]["value"] for each in record["classes"]}
    assert areas == pytest.approx({"water": 0.49, "land": 0.25, "ice": 0.25})
    assert record["classes"][2]["users"]["value"] is None and "lacks: 'ice'" in describe_areas(record)


def test_rejected_pixels_are_a_stratum(tmp_path):
    classes, whole = Classes.of(["land", "water"]), Grid(10, 10, GRID, CRS.from_epsg(32633))
    with MapWriter(tmp_path / "map.tif", whole, classes) as writer:
        writer.write(np.where(HALVES == 1, HALVES, classes.codes.rejected), next(whole.windows(10, 10)))
    record = estimate(None, [(0, 0), (1, 0), (0, 9), (1, 9)], ["land", "land", "land", "water"])
    assert [each["area"]["value"] for each in record["classes"]] == pytest.approx([0.75, 0.25])
    assert record["accuracy"]["value"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("places", "labels", "message"),
    [
        ([(0, 0), (1, 0), (0, 9)], [1, 1, 2], "Fewer than two .* '2'"),
        ([(0, 0), (0, 9)], ["", ""], "has a class yet"),
        ([(0, 0), (0, 9)], ["a", "b"], "--classes"),
        ([(50, 0), (50, 9)], [1, 2], "same place"),
    ],
)
def test_unusable_points_are_refused(places, labels, message):
    with pytest.raises(InputError, match=message):
        estimate(HALVES, places, labels)


def test_polygons_and_label_rasters_are_refused():
    write_raster("map.tif", HALVES)
    for labels in write_shapes("boxes.gpkg", *training_boxes()), write_raster("truth.tif", HALVES):
        with pytest.raises(InputError, match="no probability sample"):
            estimate_areas(open_scene("map.tif"), LabelOptions(labels))


def test_allocation_has_a_floor_and_a_ceiling():
    assert allocate(640, PIXELS * 0.09, PIXELS).tolist() == [50, 50, 179, 361]
    pixels = np.array([1, 5, 1000])
    for n in 5, 6, 100, 1005, 1006:
        sizes = allocate(n, pixels * 0.09, pixels)
        assert sizes.sum() == n and (np.minimum(pixels, 2) <= sizes).all() and (sizes <= pixels).all()


def test_a_survey_is_stratified_blind_and_repeatable():
    values = np.ones((1200, 1000), np.uint8)
    values[:100], values[700:705, :40] = 0, 7
    write_raster("map.tif", values, nodata=0)
    for name, seed in ("a", 0), ("b", 0), ("c", 1):
        po.survey("map.tif", 400, f"{name}.gpkg", seed=seed)
    a, b, c = (read_points(f"{name}.gpkg") for name in "abc")
    assert (a == b).all() and (a != c).any() and np.allclose(a % 1, 0.5)
    assert np.unique(a, axis=1).shape == (2, 400)
    under = values[a[1].astype(int), a[0].astype(int)]
    assert np.bincount(under)[[0, 1, 7]].tolist() == [0, 350, 50] and np.count_nonzero(np.diff(under)) > 40
    assert a[1, under == 1].mean() == pytest.approx(650, abs=50)


def test_a_survey_is_even_on_the_ground():
    degrees = Affine(1, 0, 0, 0, -1, 90)
    write_raster("map.tif", np.ones((90, 360), np.uint8), crs="EPSG:4326", transform=degrees)
    po.survey("map.tif", 1000, "points.gpkg")
    assert np.mean(read_points("points.gpkg", degrees)[1] > 60) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("values", "n", "output", "message"),
    [
        (HALVES, 3, "points.gpkg", "from 4 to 100"),
        (HALVES, 101, "points.gpkg", "from 4 to 100"),
        (HALVES, 10, "points.csv", "GeoPackage"),
        (HALVES / 3, 10, "points.gpkg", "measurements"),
        (HALVES * 0, 10, "points.gpkg", "nodata"),
        (np.stack([HALVES] * 2), 10, "points.gpkg", "2 bands"),
    ],
)
def test_impossible_surveys_are_refused(values, n, output, message, tmp_path):
    with pytest.raises(InputError, match=message):
        po.survey(write_raster("map.tif", values, nodata=0), n, output)
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]
