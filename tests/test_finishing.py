"""Merging classes, absorbing small regions, measuring zones, and what a finished map carries."""

import csv
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import dask.array as da
import geopandas as gpd
import numpy as np
import polars as pl
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from rasterio.features import sieve as gdal_sieve
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from synthetic import GRID, UTM, read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.model.merged import Merged
from posteriori.spatial import Context
from posteriori.spatial.neighbourhood import Neighbourhood
from posteriori.spatial.sieve import Sieve, sieved

NAMES = ["forest", "grass", "hay", "water"]
MEANS = np.array([[0, 0], [2, 0], [2, 1], [0, 3]])
MODEL = po.Model.given(po.Gaussian.given(MEANS, [np.eye(2)] * 4), classes=NAMES)
OPEN = {"open": ["grass", "hay"]}
SUMS = np.array([[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
NODATA, REJECTED, NOVEL = 255, 254, 253
CODES = np.array([0, 1, 2, 3, NODATA], np.uint8)
DEGREES = {"crs": "EPSG:4326", "transform": Affine(0.05, 0, 10, 0, -0.05, 65)}

pytestmark = pytest.mark.filterwarnings(
    "ignore:Validation is weak", "ignore:The bands' names differ", "ignore:The shapes were reprojected"
)


def noisy_scene(height=300, width=70):
    """Fields of 15 × 15 pixels under enough noise for speckle, with gaps and an island in one of them."""
    rng = np.random.default_rng(0)
    truth = np.kron(rng.integers(4, size=(height // 15 + 1, width // 15 + 1)), np.ones((15, 15), int))
    values = rng.normal(MEANS[truth[:height, :width]], 0.7).transpose(2, 0, 1).astype(np.float32)
    values[:, 20:25, 20:30] = np.nan
    values[:, 22, 22] = 0
    return values


SCENE = noisy_scene()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", SCENE)


def small_regions(labels, pixels):
    """By SciPy, a mask of each region that is too small and has a neighbour, with the values along its border."""
    for value in set(np.unique(labels)) - {NODATA}:
        numbers, _ = ndimage.label(labels == value)
        for number in np.flatnonzero(np.bincount(numbers.ravel())[1:] < pixels) + 1:
            region, padded = numbers == number, np.pad(labels, 1, constant_values=NODATA)
            sides = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
            border = np.concatenate([side[region] for side in sides])
            if len(border := border[(border != value) & (border != NODATA)]):
                yield region, border


def reference_sieve(labels, pixels):
    """After a pass at a quarter of the size, give each small region in turn the value along most of its border."""
    pixels = min(pixels, labels.size + 1)
    labels = reference_sieve(labels, -(-pixels // 4)) if pixels > 1 else labels.copy()
    while found := list(small_regions(labels, pixels)):
        region, border = min(found, key=lambda each: each[0].argmax())
        labels[region] = np.bincount(border).argmax()
    return labels


def random_map(seed, height, width):
    rng = np.random.default_rng(seed)
    return rng.choice(CODES, (height, width), p=rng.dirichlet(np.ones(len(CODES))))


@pytest.mark.parametrize(
    "context", [Context(), Context().with_smoothing(1.5), Context(neighbourhood=Neighbourhood(3, 1.5))]
)
@pytest.mark.parametrize("priors", [None, [5, 1, 2, 2], np.random.default_rng(1).random((4, 300, 70))])
def test_merged_posteriors_are_sums_and_the_rule_sees_them(context, priors):
    model, costs = replace(MODEL, context=context), np.array([[0, 1, 1], [4, 0, 2], [1, 1, 0]])
    apart = po.classify(model, SCENE, priors=priors, probabilities=True)["probabilities"]
    sums = np.einsum("mk,kyx->myx", SUMS, apart)
    risks = np.einsum("md,myx->dyx", costs, sums)
    options = {"priors": priors, "merge": OPEN, "costs": costs, "reject": 0.6, "window_size": 64}
    merged = po.classify(model, SCENE, probabilities=True, confidence=True, risk=True, **options)
    for name, values in {"probabilities": sums, "confidence": sums.max(axis=0), "risk": risks}.items():
        np.testing.assert_allclose(merged[name], values, atol=2e-5)
    expected = np.where(sums.max(axis=0) < 0.6, REJECTED, np.array([1, 2, 4])[risks.argmin(axis=0)])
    expected[np.isnan(sums[0])] = NODATA
    np.testing.assert_array_equal(merged["map"], expected)
    np.testing.assert_array_equal(po.classify(model, SCENE, **options), expected)


def test_a_merged_class_can_win_where_no_member_does(run):
    MODEL.save("model.json")
    pl.DataFrame(
        {name: [value] for name, value in zip(MODEL.features.names, [0.9, 0.4], strict=True)}
    ).write_csv("in.csv")
    assert MODEL.predict([[0.9, 0.4]]).tolist() == ["forest"]
    merges = "--merge", "open=grass+hay", "--merge", "wet=4"
    assert (
        run("classify", "model.json", "in.csv", "-o", "out.csv", "--probabilities", "out.csv", *merges).code
        == 0
    )
    table = pl.read_csv("out.csv")
    assert table["predicted"].to_list() == ["open"] and table.columns[-3:] == ["p_forest", "p_open", "p_wet"]
    assert po.classify(MODEL, pl.read_csv("in.csv"), merge="open=grass+hay")["predicted"].to_list() == [
        "open"
    ]


def test_merging_keeps_novelty_and_works_on_other_estimators_and_on_workers():
    X, y = np.random.default_rng(0).normal(MEANS.repeat(200, axis=0)), np.arange(4).repeat(200)
    model, rows = po.train(X, y, method="maxlik", novelty=0.01), np.array([[2, 1], [50, 50], [0, 3.0]])
    assert po.classify(model, rows, merge={7: [1, 2]}, check_units=False).tolist() == [7, NOVEL, 3]
    estimator = LogisticRegression().fit(X, y)
    expected = np.array([0, 1, 3])[(estimator.predict_proba(X) @ SUMS.T).argmax(axis=1)]
    np.testing.assert_array_equal(po.classify(estimator, X, merge="open=1+2"), expected)
    sent = pickle.loads(pickle.dumps(Merged.of(model, {7: [1, 2]})))
    assert sent.decide(rows, sent.classes.codes.outcomes).labels.tolist() == [7, NOVEL, 3]


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 9), st.integers(1, 12), st.integers(1, 5))
def test_the_sieve_follows_its_definition_however_the_rows_arrive(seed, height, width, pixels, step):
    labels, sieve = random_map(seed, height, width), Sieve(pixels, (height, width), CODES)
    result = np.vstack([sieve.add(labels[top : top + step]) for top in range(0, height, step)])
    np.testing.assert_array_equal(result, reference_sieve(labels, pixels))


@pytest.mark.parametrize("pixels", [2, 5, 1000])
def test_the_sieve_stays_within_its_arrays(interpreted, pixels):
    labels = random_map(3, 12, 9)
    np.testing.assert_array_equal(sieved(labels, pixels, CODES), reference_sieve(labels, pixels))


def test_the_sieve_agrees_with_gdal_where_each_speck_has_one_neighbour():
    labels = np.ones((30, 30), np.uint8)
    labels[2:4, 2:4], labels[10:13, 10:13], labels[20:22, 20:24], labels[22, 24] = 2, 2, 3, 3
    np.testing.assert_array_equal(sieved(labels, 9, CODES), gdal_sieve(labels, 9))


def test_a_field_that_speckle_has_cut_up_is_made_whole():
    fields = np.zeros((20, 20), np.uint8)
    fields[5:10, 5:12] = 1
    speckled = fields.copy()
    speckled[5:10, 8], speckled[6:9, 8] = 2, 3
    assert (sieved(speckled, 20, CODES) != fields).sum() <= 2


def test_min_size_gives_one_map_by_every_route():
    plain = po.classify(MODEL, SCENE, reject=0.4)
    expected = po.classify(MODEL, SCENE, reject=0.4, min_size=20)
    assert not list(small_regions(expected, 20)) and (expected != plain).any() and expected[22, 22] == 1
    np.testing.assert_array_equal(expected == NODATA, plain == NODATA)
    for size, window, threads in (20, None, 1), ("0.2ha", 17, 3), ("1950 m²", 256, 2):
        options = {"min_size": size, "window_size": window, "threads": threads, "overwrite": True}
        result = po.classify(MODEL, "scene.tif", "map.tif", reject=0.4, confidence="c.tif", **options)
        np.testing.assert_array_equal(read_raster("map.tif"), expected)
        assert [each["count"] for each in result["classes"]] == [(expected == k).sum() for k in (1, 2, 3, 4)]
    np.testing.assert_array_equal(
        read_raster("c.tif"), po.classify(MODEL, SCENE, confidence=True)["confidence"]
    )
    lazy = po.classify(MODEL, da.from_array(SCENE, (2, 100, 40)), reject=0.4, min_size=20)
    assert lazy.chunksize == (100, 40)
    np.testing.assert_array_equal(lazy.compute(), expected)


def geodesic_hectares(transform, height):
    """The area of a pixel in each row."""
    boxes = [shapely.box(*transform * (0, row + 1), *transform * (1, row)) for row in range(height)]
    return np.abs([Geod(ellps="WGS84").geometry_area_perimeter(box)[0] for box in boxes]) / 1e4


def test_no_region_of_a_scene_in_degrees_is_below_the_area():
    po.classify(MODEL, write_raster("degrees.tif", SCENE, **DEGREES), "map.gpkg", min_size="200km2")
    regions = gpd.read_file("map.gpkg")
    assert sorted(regions["area"])[1] >= 20_000  # the smallest is the island


@pytest.mark.parametrize("place", [{"crs": UTM, "transform": GRID}, DEGREES])
def test_zones_agree_with_a_count_of_pixel_centres(place):
    ring = shapely.Point(30.2, 40.1).buffer(25.3).difference(shapely.box(25.2, 35.2, 35.1, 45.3))
    parts = shapely.MultiPolygon([shapely.box(-9, 250.2, 20.2, 330), shapely.box(50.1, 3.3, 61.2, 9.1)])
    zones = [ring, shapely.box(10.1, 30.2, 60.3, 280.4), parts, ring, shapely.box(90, 0, 99, 9)]
    names = ["=1+1", "007", "Côte, d'Or", "again", "beyond"]
    write_shapes("own.gpkg", zones, [1] * 5, name=names, **place)
    own = gpd.read_file("own.gpkg")
    own.set_geometry(own.segmentize(place["transform"].a)).to_crs(3035).to_file("zones.gpkg")
    options = {"merge": OPEN, "min_size": 5, "reject": 0.6, "measure": "areas.csv", "zones": "zones.gpkg"}
    with pytest.warns(po.PosterioriWarning, match="1 zone .'beyond'"):
        po.classify(MODEL, write_raster("placed.tif", SCENE, **place), "map.tif", **options)
    labels, (y, x) = read_raster("map.tif"), np.indices(SCENE.shape[1:]) + 0.5
    hectares = geodesic_hectares(place["transform"], 300)[:, None] if place is DEGREES else 0.01
    with open("areas.csv", encoding="utf-8") as file:  # noqa: PTH123
        rows = csv.DictReader(file)
        assert rows.fieldnames == ["zone", "class", "pixels", "share", "area"]
        for zone, name in zip(zones, ["'=1+1", *names[1:]], strict=True):
            inside = shapely.contains_xy(zone, x, y) & (labels != NODATA)
            for value, kind in {1: "forest", 2: "open", 4: "water", REJECTED: "(rejected)"}.items():
                row, wanted = next(rows), inside & (labels == value)
                assert (row["zone"], row["class"], int(row["pixels"])) == (name, kind, wanted.sum())
                assert float(row["area"]) == pytest.approx((wanted * hectares).sum(), rel=1e-4)
                assert row["share"] == (str(wanted.sum() / inside.sum()) if inside.any() else "")
        assert not list(rows)


@pytest.mark.parametrize("window", [None, 13])
def test_a_centre_on_a_border_counts_once(window):
    zones = [shapely.box(x, y, x + 50, y + 200) for x in (-19.5, 30.5) for y in (-99.5, 100.5)]
    frame = gpd.read_file(write_shapes("zones.gpkg", zones, [1] * 4))
    po.classify(MODEL, "scene.tif", "map.tif", measure="areas.parquet", zones=frame, window_size=window)
    table = pl.read_parquet("areas.parquet")
    assert table["pixels"].sum() == np.isfinite(SCENE[0]).sum()
    assert table["zone"].unique().sort().to_list() == ["1", "2", "3", "4"]


def test_a_folder_is_finished_and_measured_image_by_image(tmp_path):
    (tmp_path / "in").mkdir()
    write_raster("in/east.tif", SCENE[:, ::-1], transform=GRID * Affine.translation(70, 0))
    write_raster("in/west.tif", SCENE)
    write_shapes("zones.gpkg", [shapely.box(0, 0, 140, 300), shapely.box(0, 0, 9, 9)], ["both", "corner"])
    po.classify(MODEL, "in", "out", merge=OPEN, min_size="0.2ha", measure="areas.csv", zones="zones.gpkg")
    table, expected = pl.read_csv("areas.csv"), po.classify(MODEL, SCENE, merge=OPEN, min_size=20)
    np.testing.assert_array_equal(read_raster("out/west.tif"), expected)
    assert table[::3, :2].rows() == [("east.tif", "both"), ("west.tif", "both"), ("west.tif", "corner")]
    assert table["pixels"][3:6].to_list() == [(expected == k).sum() for k in (1, 2, 4)]


@pytest.mark.parametrize("place", [{"crs": UTM, "transform": Affine(8, 6, 5e5, -6, 8, 5e6)}, DEGREES])
def test_regions_carry_their_area_and_mean_confidence(place, monkeypatch):
    monkeypatch.setattr("posteriori.io.vector.regions.BATCH", 50)
    po.classify(MODEL, write_raster("placed.tif", SCENE, **place), "map.gpkg", min_size=4)
    layers, regions = po.classify(MODEL, SCENE, confidence=True, min_size=4), gpd.read_file("map.gpkg")
    hectares = geodesic_hectares(place["transform"], 300)[:, None] if place is DEGREES else 0.01
    numbers = {k: ndimage.label(layers["map"] == k) for k in (1, 2, 3, 4)}
    assert len(regions) == sum(count for _, count in numbers.values()) > 50
    for region in regions.itertuples():
        x, y = ~place["transform"] * region.geometry.representative_point().coords[0]
        own = numbers[region.class_id][0]
        inside = own == own[int(y), int(x)]
        assert region.pixels == inside.sum()
        assert region.area == pytest.approx((inside * hectares).sum(), rel=1e-4)
        assert region.confidence == pytest.approx(layers["confidence"][inside].mean(), rel=1e-5)


def test_regions_have_no_confidence_without_probabilities_and_none_are_found_in_nodata():
    values, _ = separable_scene()
    model = po.train(
        write_raster("a.tif", values), write_shapes("l.gpkg", *training_boxes()), method="fisher"
    )
    po.classify(model, "a.tif", "map.gpkg", min_size=10)
    regions = gpd.read_file("map.gpkg")
    assert regions["confidence"].isna().all() and regions["area"].tolist() == pytest.approx([12] * 3)
    with pytest.warns(po.PosterioriWarning, match="Every pixel is nodata"):
        po.classify(MODEL, write_raster("void.tif", SCENE * np.nan), "void.gpkg", min_size=10)
    assert gpd.read_file("void.gpkg").empty


def test_colours_are_kept_by_train_and_changed_by_classify(run):
    write_raster("a.tif", separable_scene()[0])
    write_shapes("l.gpkg", *training_boxes(["forest", "grass", "hay"]))
    words = "--method", "maxlik", "--colours", "forest=navy,3=#F00"
    assert run("train", "a.tif", "--labels", "l.gpkg", "-o", "model.json", *words).code == 0
    assert po.load("model.json").classes.colors[::2] == ("#000080", "#ff0000")
    words = "--merge", "open=hay+grass", "--colours", "open=#010203"
    assert run("classify", "model.json", "a.tif", "-o", "map.tif", *words).code == 0
    with rasterio.open("map.tif") as file:
        assert [file.colormap(1)[k] for k in (1, 3)] == [(0, 0, 128, 255), (1, 2, 3, 255)]


@pytest.mark.parametrize("ids", [(1, 2, 3, 4), (-5, 0, 70_000, 9)])
@pytest.mark.parametrize("cog", [False, True])
def test_gdal_reads_the_attribute_table(ids, cog):
    model = replace(MODEL, classes=replace(MODEL.classes, ids=ids, names=("a<b", "é", "c", "d")))
    po.classify(model, "scene.tif", "map.tif", colours={"é": "#010203"}, cog=cog)
    rasterio.shutil.copy("map.tif", "copy.vrt", driver="VRT")  # which holds what GDAL understood
    rows = [[cell.text for cell in row] for row in ElementTree.parse("copy.vrt").iter("Row")]
    assert [str(ids[1]), "é", "1", "2", "3", "255"] in rows
    assert {(int(row[0]), row[1]) for row in rows} >= set(zip(ids, model.classes.names, strict=True))


def test_the_overlay_shows_the_finished_map():
    po.classify(
        MODEL, "scene.tif", "map.png", overlay="over.png", min_size=10**6, colours="1=red,2=red,3=red,4=red"
    )
    po.classify(MODEL, "scene.tif", "raw.png", overlay="raw.over.png", colours="1=red,2=red,3=red,4=red")
    # Borders between regions are drawn in the full colour.
    borders = [
        (read_raster(name).T == (255, 0, 0)).all(axis=2).sum() for name in ("over.png", "raw.over.png")
    ]
    assert borders[0] < borders[1] / 10


def test_finishing_loads_neither_scikit_learn_nor_pandas():
    MODEL.save("model.json")
    script = (
        "import sys, posteriori as po; po.classify('model.json', 'scene.tif', 'map.tif', merge='a=1+2', "
        "min_size='1ha', colours='a=red', measure='areas.csv'); assert not {'sklearn', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


QGIS = """
import json
from qgis.core import QgsApplication, QgsRasterLayer
app = QgsApplication([], False)
app.initQgis()
layer = QgsRasterLayer("map.tif")
drawn = layer.renderer().block(1, layer.extent(), layer.width(), layer.height())
legend = [(name, colour.name()) for name, colour in layer.legendSymbologyItems()]
print(json.dumps([legend, [drawn.color(22, column) for column in range(layer.width())]]), flush=True)
"""


def test_qgis_shows_the_names_and_colours(tmp_path):
    python = shutil.which("python3", path=os.defpath)  # the system's, for which QGIS is packaged
    settings = {"PATH": os.defpath, "QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)}
    if (
        not python
        or subprocess.run([python, "-c", "import qgis"], env=settings, capture_output=True).returncode
    ):
        pytest.skip("QGIS is not installed")
    colours = {"forest": "#112233", "prés": "#ffd700", "water": "#0000ff"}
    po.classify(MODEL, "scene.tif", "map.tif", merge="prés=grass+hay", colours=colours)
    shown = subprocess.run([python, "-c", QGIS], env=settings, capture_output=True, text=True)
    assert shown.stdout, shown.stderr
    legend, drawn = json.loads(shown.stdout)
    assert dict(legend).items() >= colours.items()
    argb = {
        value: int("ff" + colour[1:], 16) for value, colour in zip((1, 2, 4), colours.values(), strict=True)
    }
    assert drawn == [argb.get(value, 0) for value in read_raster("map.tif")[22].tolist()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": "open"}, "lacks a name or a class"),
        ({"merge": "open=grass+"}, "lacks a name or a class"),
        ({"merge": "open=gras+hay"}, "Did you mean 'grass'"),
        ({"merge": ["a=grass+hay", "b=hay+water"]}, "'hay' is merged twice"),
        ({"merge": "Water=grass+hay"}, "Two classes would be called 'water'"),
        ({"merge": {"all": NAMES}}, "nothing to decide"),
        ({"merge": OPEN, "colours": "hay=red"}, "no class 'hay'"),
        ({"colours": "hay=reddish"}, "no colour 'reddish'"),
        ({"colours": "hay=red,3=blue"}, "two colours"),
        *(({"min_size": size}, "as a size") for size in (-1, 0.5, "2 acres", "nan", "1e999", True)),
        ({"min_size": "5um2"}, "states the size of its pixels"),
        ({"zones": "far.gpkg"}, "Give that too"),
        ({"zones": "far.gpkg", "measure": "a.csv"}, "None of the --zones"),
        ({"zones": "points.gpkg", "measure": "a.csv"}, "only polygons"),
        ({"zones": "scene.tif", "measure": "a.csv"}, "hold no shapes"),
        ({"zones": "none.gpkg", "measure": "a.csv"}, "no file 'none.gpkg'"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing(options, message, tmp_path):
    write_shapes("far.gpkg", [shapely.box(900, 0, 990, 9)], [1])
    write_shapes("points.gpkg", [shapely.Point(3, 3)], [1])
    with pytest.raises(po.InputError, match=message):
        po.classify(MODEL, "scene.tif", "map.tif", **options)
    assert len(list(tmp_path.iterdir())) == 3


def test_what_cannot_be_finished_is_refused():
    X, y = np.random.default_rng(0).normal(MEANS.repeat(200, axis=0)), np.repeat(NAMES, 200)
    capped = po.train(X, y, method="maxlik", positive="water", false_alarm=0.1)
    for model, data, options, message in [
        (capped, SCENE, {"merge": OPEN}, "void this model's calibrated cap"),
        (capped, SCENE, {"min_size": 5}, "void this model's calibrated cap"),
        (MODEL.with_costs(1 - np.eye(4)), SCENE, {"merge": OPEN}, "Give --costs for the merged"),
        (po.train(X, y, method="fisher"), X, {"merge": OPEN}, "needs a model of probabilities"),
        (MODEL, X, {"min_size": 5}, "Rows have no neighbours"),
        (MODEL, pl.DataFrame(X), {"min_size": 5}, "does not apply to a data frame"),
        (MODEL, SCENE, {"min_size": "1ha"}, "needs a scene with a CRS"),
    ]:
        with pytest.raises(po.InputError, match=message):
            po.classify(model, data, **options)
    po.classify(MODEL.with_costs(1 - np.eye(4)), SCENE, merge=OPEN, costs=1 - np.eye(3))
