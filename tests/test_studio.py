"""What the studio shows and saves is what the commands give."""

import json
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio.features
import shapely
import tifffile
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from painter import Painter, Refused
from PIL import Image
from shell import arguments_of
from synthetic import GRID, read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.data.thumbnails import shown_bands
from posteriori.web import pyramid

NAMES = np.array(["", "forest", "water", "wheat"], object)
pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def painted(noise=20, names=NAMES[1:], **profile):
    values, truth = separable_scene(noise=noise)
    painter = Painter(write_raster("scene.tif", values, **profile))
    for box, name in zip(*training_boxes(names), strict=True):
        if name:
            painter.box(name, *box.bounds)
    return painter, NAMES[truth]


def tissue(height, width, seed=0):
    """Its left half is normal, and its right half tumour."""
    colours = np.where((np.arange(width) >= width // 2)[:, None], [110, 60, 150], [220, 170, 190])
    return np.random.default_rng(seed).normal(colours, 8, (height, width, 3)).clip(0, 255).astype(np.uint8)


def names_in(model, path):
    classes = po.load(model).classes
    names = dict(zip(classes.codes.outcomes.tolist(), classes.outcomes, strict=True))
    return np.vectorize(names.get, [object])(read_raster(path))


def test_the_map_follows_the_strokes():
    values, truth = separable_scene()
    painter = Painter(write_raster("scene.tif", values))
    painter.box("forest", 2, 2, 8, 8)
    assert painter.get("images/0/model") is None
    painter.post("paint", image=0, key=painter.key("water"), points=[[30, 5], [30, 20]], radius=2)
    assert painter.get("accuracy")["figures"] is None
    assert (painter.names() == NAMES[truth])[:, :40].all() and "wheat" not in painter.names()
    assert (painter.tile("novelty")[0][..., 3] > 0)[:, 40:].all()
    assert (painter.tile("novelty")[0][..., 3] > 0)[:, :40].mean() < 0.15
    first = painter.get("images/0/places")[0]
    assert first["reason"] == "Unlike any class" and first["box"][0] >= 39
    painter.box("wheat", 50, 50, 56, 56)
    assert (painter.names() == NAMES[truth]).all()
    painter.post("undo")
    assert "wheat" not in painter.names()


def test_held_out_accuracy_is_honest_and_a_wrong_label_is_found():
    painter, truth = painted(noise=700)
    figures = painter.get("accuracy")["figures"]
    assert figures["accuracy"]["value"] == pytest.approx(np.mean(painter.names() == truth), abs=0.03)
    assert figures["groups"] == 9
    painter.box("forest", 46, 36, 54, 42)
    (suspect,) = painter.get("accuracy")["suspects"]
    assert (suspect["labelled"], suspect["like"], suspect["box"]) == ("forest", "wheat", [46, 36, 54, 42])


def test_strokes_that_touch_are_not_held_out_from_each_other():
    painter = Painter(write_raster("scene.tif", separable_scene()[0]))
    for top in 4, 8, 12:
        painter.box("forest", 4, top, 12, top + 6)
        painter.box("water", 24, top, 32, top + 6)
    assert painter.get("accuracy")["figures"] is None


def test_the_controls_are_bayes_rule():
    painter, truth = painted(noise=900, names=["other", "water", None])
    before, errors = painter.names(), painter.get("accuracy")["figures"]["errors"]
    posteriors = painter.work.shown().mapper.model.predict_proba(read_raster("scene.tif").reshape(4, -1).T)
    water = posteriors[:, 1].reshape(60, 60)
    painter.post("controls", controls={"threshold": [painter.key("water"), 0.2]})
    assert ((painter.names() == "water") == (water > 0.2)).all() and (painter.names() != before).any()
    lowered = painter.get("accuracy")["figures"]["errors"]
    assert (
        lowered["miss_rate"] < errors["miss_rate"]
        and lowered["false_alarm_rate"] > errors["false_alarm_rate"]
    )
    assert lowered["false_alarm_rate"] == pytest.approx(np.mean(water[truth == "forest"] > 0.2), abs=0.06)

    # Priors of 1 to 4 move the boundary just as far.
    painter.post("controls", controls={"priors": [[painter.key("other"), 0.2], [painter.key("water"), 0.8]]})
    assert ((painter.names() == "water") == (water > 0.2)).all()
    assert painter.get("accuracy")["figures"]["errors"] == lowered
    case = painter.get("images/0/pixel/7/30")
    joint = np.array([each["prior"] * each["likelihood"] for each in case["classes"]])
    np.testing.assert_allclose(joint / joint.sum(), [each["posterior"] for each in case["classes"]])
    assert case["values"] == read_raster("scene.tif")[:, 30, 7].tolist() and len(case["spectra"]) == 2

    painter.post("controls", controls={"reject": 0.9})
    assert ((painter.names() == "rejected") == (np.abs(water - 0.5) < 0.4)).all()
    assert 0.1 < painter.get("accuracy")["figures"]["rejected"] < 0.9


def test_what_is_saved_is_what_is_shown_and_what_the_commands_give(run):
    """In longitude and latitude, with names that a shell, a spreadsheet or a list of pairs would take for more."""
    names, transform = ["=1+1", "-a, b='c' $d", None], Affine(1e-4, 0, 15, 0, -1e-4, 45)
    painter, _ = painted(noise=900, names=names, crs="EPSG:4326", transform=transform)
    priors = [[painter.key(names[0]), 0.7], [painter.key(names[1]), 0.3]]
    painter.post("controls", controls={"priors": priors, "reject": 0.6, "threshold": [priors[0][0], 0.3]})
    job = painter.save()
    saved = names_in("work/saved-1/model.json", "work/saved-1/map.tif")
    assert painter.get("images/0/model")["kind"] == "full" and (painter.names() == saved).all()
    accuracy = po.load("work/saved-1/model.json").summary["held_out"]["accuracy"]
    assert painter.get("accuracy")["figures"]["accuracy"]["value"] == accuracy
    assert b"<h1" in painter.client.get(job["report"]).data

    for command in job["commands"]:
        assert run(*arguments_of(command)).code == 0
    assert Path("model.json").read_text() == Path("work/saved-1/model.json").read_text()
    assert (names_in("model.json", "map.tif") == saved).all()
    labels = geopandas.read_file("work/saved-1/labels.gpkg")
    assert labels.crs == "EPSG:4326" and labels["class"][0] == names[0]
    np.testing.assert_allclose(
        labels.geometry[0].bounds, [15.0004, 44.9986, 15.0014, 44.9996], rtol=0, atol=1e-12
    )

    painter.post("change-class", key=priors[0][0], name="forest", colour="#117733")
    assert painter.get("images/0/model")["kind"] == "full" and "forest" in painter.names()
    painter.box("forest", 0, 0, 2, 2)
    assert painter.get("images/0/model")["kind"] == "quick"


def test_training_can_be_cancelled_and_leaves_nothing():
    painter, _ = painted()
    painter.post("train")
    with pytest.raises(Refused, match="Another job"):
        painter.post("save", labels_only=False)
    assert painter.post("cancel")["state"] == "cancelled"
    assert [path.name for path in Path("work").iterdir()] == ["studio.sqlite"]
    assert painter.get("images/0/model")["kinds"] == ["quick"]


def test_a_folder_is_held_out_and_saved_by_image():
    Path("images").mkdir()
    for k in range(3):
        Image.fromarray(tissue(40, 60, k)).save(f"images/{k}.scan.png")
    painter = Painter("images")
    for image in 0, 2:
        assert painter.get("accuracy") is None or painter.get("accuracy")["figures"] is None
        for top in 4, 24:
            painter.box("normal", 4, top, 20, top + 10, image)
            painter.box("tumour", 40, top, 56, top + 10, image)
    assert painter.get("accuracy")["figures"]["groups"] == 2
    painter.save()
    saved = names_in("work/saved-1/model.json", "work/saved-1/maps/1.scan.png")
    assert (painter.names(image=1) == saved).all() and (saved[:, 34:] == "tumour").all()
    again = Painter("images", "work/saved-1/labels", folder="again")
    assert [each["shapes"] for each in again.state["images"]] == [4, 0, 4]
    assert again.state["classes"][1]["colour"] == painter.state["classes"][1]["colour"]


@pytest.mark.parametrize("resolution", [None, 1.0])
def test_labels_on_a_slide_are_in_its_full_resolution(resolution, monkeypatch):
    full, size = tissue(1200, 1600), {"resolution": (20000, 20000), "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter("slide.tif") as file:
        file.write(full, tile=(256, 256), metadata=None, **size)
        file.write(full[::4, ::4], tile=(256, 256), subfiletype=1, metadata=None)
    painter, level = Painter("slide.tif", resolution=resolution), 1 if resolution else 2
    assert (painter.tile("image", level)[0][..., :3] == full[::4, ::4][:256, :256]).all()
    painter.box("normal", 100, 200, 600, 900)
    painter.box("tumour", 1000, 100, 1500, 400)
    monkeypatch.setattr("posteriori.web.layers.FILTERED_PIXELS", 0)
    monkeypatch.setattr("posteriori.web.layers.FILTERED_LEVELS", 0)
    assert (
        painter.tile("map", level)[1]["Tile-Preview"] == "1" and painter.tile("map")[1]["Tile-Preview"] == "0"
    )
    assert (painter.names(level)[:, :200] == "normal").all() and (
        painter.names(level)[:, 200:] == "tumour"
    ).all()

    painter.post("save", labels_only=True)
    features = json.loads(Path("work/saved-1/labels.geojson").read_text())["features"]
    assert shapely.geometry.shape(features[1]["geometry"]).equals(shapely.box(1000, 100, 1500, 400))
    model = po.train("slide.tif", "work/saved-1/labels.geojson", method="maxlik", resolution=2)
    assert model.totals.tolist() == [500 * 700 / 16, 500 * 300 / 16]


def test_labels_on_a_turned_photograph_lie_where_they_were_drawn():
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(tissue(40, 60))).save("photo.png", exif=exif)
    painter = Painter("photo.png")
    painter.box("normal", 2, 2, 20, 12)
    painter.box("tumour", 40, 20, 58, 38)
    painter.post("save", labels_only=True)
    model = po.train("photo.png", "work/saved-1/labels.geojson", method="maxlik")
    np.testing.assert_allclose(model.scorer.means, [[220, 170, 190], [110, 60, 150]], atol=2)


@pytest.mark.parametrize("kind", ["polygons", "overlapping", "points", "raster"])
def test_given_labels_keep_their_pixels_and_their_file(kind):
    values, truth = separable_scene(600, 600)
    scene, (boxes, classes) = write_raster("scene.tif", values), training_boxes(NAMES[1:])
    boxes = shapely.transform(boxes, lambda xy: xy * 10.03)
    if kind == "raster":
        labels = write_raster("labels.tif", truth * (np.arange(600) % 200 > 90)[:, None].astype(np.uint8))
    else:
        shapes = {
            "polygons": boxes,
            "overlapping": shapely.buffer(boxes, 60),
            "points": shapely.centroid(boxes),
        }
        labels = write_shapes("labels.gpkg", shapes[kind], classes)
    before = Path(labels).read_bytes()
    painter = Painter(scene, labels)
    painter.post("save", labels_only=True)
    given, saved = (po.train(scene, each, method="pooled") for each in (labels, "work/saved-1/labels.gpkg"))
    assert (saved.classes.names, saved.totals.tolist()) == (given.classes.names, given.totals.tolist())
    np.testing.assert_allclose(saved.scorer.means, given.scorer.means)
    painter.box(None, 0, 0, 600, 600)
    assert Path(labels).read_bytes() == before
    assert Painter(scene, labels).state["images"][0]["shapes"] == 0  # they are not opened twice


def test_an_opened_model_is_shown_and_saved_under_the_controls():
    values, _ = separable_scene(noise=900)
    scene, labels = write_raster("scene.tif", values), write_shapes("labels.gpkg", *training_boxes(NAMES[1:]))
    model = po.train(scene, labels, method="gaussian", bands="1,3", smooth=1)
    painter = Painter(scene, model=model)
    assert [each["name"] for each in painter.state["classes"]] == list(NAMES[1:])
    painter.post("controls", controls={"reject": 0.7})
    painter.post("change-class", key=painter.key("wheat"), name="barley", colour="#ffffff")
    po.classify(model, scene, "map.tif", reject=0.7, bands="1,3")
    painter.save()
    assert (read_raster("map.tif") == read_raster("work/saved-1/map.tif")).all()
    assert (
        painter.names() == names_in("work/saved-1/model.json", "map.tif")
    ).all() and "barley" in painter.names()


def test_clusters_become_classes_that_can_be_merged():
    values, truth = separable_scene(200, 200)
    painter = Painter(write_raster("scene.tif", values))
    painter.post("clusters", image=0, count=3)
    names = painter.names()
    assert len(set(zip(names.ravel(), truth.ravel(), strict=True))) == 3
    assert "from clusters" in " ".join(painter.get("accuracy")["cautions"])
    for cluster in names[0, 0], names[0, -1]:
        painter.post("change-class", key=painter.key(cluster), name="Land ", colour="#117733")
    assert ((painter.names() == "Land") == (truth != 2)).all() and len(painter.state["classes"]) == 2


def test_coarse_levels_hold_true_pixels(monkeypatch):
    monkeypatch.setattr(pyramid, "OVERVIEW_BYTES", 50_000)
    values = np.random.default_rng(0).integers(0, 256, (1100, 1300, 3), np.uint8)
    Image.fromarray(values).save("noise.bmp")
    painter = Painter("noise.bmp")
    for level, column, row in (0, 5, 4), (1, 2, 1), (2, 1, 1), (4, 0, 0):
        rows, columns = (np.arange(256 * first, 256 * first + 256) << level for first in (row, column))
        rows, columns = (
            np.minimum(own[own < n] + 2**level // 2, n - 1) for own, n in [(rows, 1100), (columns, 1300)]
        )
        assert np.array_equal(painter.tile("image", level, column, row)[0][..., :3], values[rows][:, columns])


@pytest.mark.parametrize("lacking", [1, 4])
def test_nodata_is_clear_and_gaps_are_integrated_out_where_most_pixels_have_them(lacking):
    values, truth = separable_scene()
    values[:lacking, :40] = 0
    painter = Painter(write_raster("scene.tif", values, nodata=0))
    for box, name in zip(*training_boxes(NAMES[1:]), strict=True):
        painter.box(name, *box.bounds)
    assert (painter.names() == np.where(values.any(axis=0), NAMES[truth], "")).all()
    assert ((painter.tile("image")[0][..., 3] > 0) == values.any(axis=0)).all()


@pytest.mark.parametrize("rows", [slice(0, 20), slice(20, 60)], ids=["under the labels", "elsewhere"])
def test_the_labels_decide_what_becomes_of_gaps_as_in_training(rows):
    values = separable_scene()[0].astype(np.float32)
    values[0, rows] = np.nan
    painter = Painter(write_raster("scene.tif", values))
    for k, name in enumerate(NAMES[1:]):
        painter.box(name, 20 * k + 4, 4, 20 * k + 14, 14)
    painter.post("save", labels_only=True)
    po.classify(po.train("scene.tif", "work/saved-1/labels.gpkg", output="m.json"), "scene.tif", "map.tif")
    assert ((painter.names() == "") == (names_in("m.json", "map.tif") == "nodata")).all()


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["B02", "B03", "B04", "B08"], [2, 1, 0]),
        (["NIR", "Red", "Green", "Blue", "red edge"], [1, 2, 3]),
        (["400-488nm", "498-587nm", "597-687nm", "700-790nm"], [2, 1, 0]),
        (["band 1", "band 2", "band 3", "band 4"], [3, 2, 1]),
    ],
)
def test_bands_are_shown_in_their_own_colours(names, shown):
    assert shown_bands(names, False) == shown


corner, side = st.integers(0, 50), st.integers(1, 10)
strokes = st.tuples(st.sampled_from(["a", "b", None]), corner, corner, side, side)


@settings(max_examples=15)
@given(st.lists(strokes | st.sampled_from(["undo", "redo"]), max_size=12))
def test_strokes_undo_and_redo_are_those_of_a_paint_program_and_outlast_a_restart(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("painting")
    painter = Painter(write_raster(folder / "scene.tif", separable_scene()[0], transform=GRID), folder=folder)
    keys, sheets, at = {name: painter.key(name) for name in "ab"}, [np.zeros((60, 60), int)], 0
    for step in steps:
        if isinstance(step, tuple):
            name, left, top, width, height = step
            changed = painter.box(name, left, top, left + width, top + height)
            if changed["added"] or changed["removed"]:
                sheets[at + 1 :], at = [sheets[at].copy()], at + 1
                sheets[at][top : top + height, left : left + width] = keys.get(name, 0)
        elif 0 <= (other := at + (1 if step == "redo" else -1)) < len(sheets):
            painter.post(step)
            at = other
    shapes = Painter(folder / "scene.tif", folder=folder).work.state.drawing.shapes.values()
    burnt = sum(rasterio.features.rasterize([(each.polygon, each.key)], (60, 60)) for each in shapes)
    assert (burnt == sheets[at]).all()


def write_images(count=3):
    for folder in "images", "masks":
        Path(folder).mkdir()
    for k in range(count):
        Image.fromarray(tissue(40, 60, k)).save(f"images/{k}.png")
        Image.fromarray(np.tile(np.arange(60) >= 30, (40, 1)).astype(np.uint8) * 255).save(f"masks/{k}.png")


def test_a_full_model_keeps_the_threshold_that_training_chose():
    write_images()
    painter = Painter("images", "masks")
    painter.save()
    saved = po.load("work/saved-1/model.json")
    assert saved.rule.cutoff and painter.work.shown().mapper.model.rule.to_json() == saved.rule.to_json()


def test_an_unreadable_or_missing_image_keeps_no_labels_from_being_saved():
    write_images()
    painter = Painter("images")
    for image in 0, 1:
        painter.box("normal", 4, 4, 20, 20, image)
        painter.box("tumour", 40, 4, 56, 20, image)
    Path("images/2.png").write_text("no picture")
    Path("images/1.png").rename("images/renamed.png")
    painter = Painter("images")
    assert isinstance(painter.get("images/0/places"), list)
    assert "'1.png' are neither used nor saved" in painter.post("save", labels_only=True)["missing"]
    assert len(json.loads(Path("work/saved-1/labels/0.geojson").read_text())["features"]) == 2


def test_classes_keep_their_numbers_and_one_without_data_is_named(run):
    values, truth = separable_scene()
    values[:, :3] = 0
    labels = write_raster("labels.tif", (truth * 10 * (np.arange(60) % 20 > 12)[:, None]).astype(np.uint8))
    painter = Painter(write_raster("scene.tif", values, nodata=0), labels)
    painter.post("change-class", key=painter.key("30"), name="a forest", colour="#117733")
    painter.post("controls", controls={"priors": [[painter.key("10"), 0.6], [painter.key("20"), 0.2]]})
    painter.box("edge", 0, 0, 9, 3)
    assert "'edge': painted only where there is no data" in " ".join(painter.get("accuracy")["cautions"])
    priors = [each["prior"] for each in painter.get("images/0/model")["classes"]]
    assert priors == pytest.approx([3 / 6, 1 / 6, 2 / 6, 0])
    assert run(*arguments_of(painter.save()["commands"][0])).code == 0
    assert Path("model.json").read_text() == Path("work/saved-1/model.json").read_text()
    assert (read_raster("work/saved-1/map.tif") == truth * 10)[3:].all()
    painter.post("controls", controls={})  # the saved model has those priors in it
    assert painter.get("images/0/model")["kinds"] == ["quick"]
