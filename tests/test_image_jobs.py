"""Whole jobs on images: outlines of one class, and what a model file gives away."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image
from synthetic import GRID, write_raster

import posteriori as po
from posteriori.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")

BOXES = [(5, 5, 25, 25), (50, 10, 70, 30), (20, 35, 40, 55)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    Path("outlines").mkdir()


def case(name, boxes=BOXES, classes=("Tumor",) * 3):
    """Writes an image and its outlines, and returns where the tumour is."""
    truth, features = np.zeros((60, 80), np.uint8), []
    for (left, top, right, bottom), own in zip(boxes, classes, strict=False):
        truth[top:bottom, left:right] = 1
        geometry = shapely.box(left, top, right, bottom).__geo_interface__
        properties = {"objectType": "annotation", "classification": own and {"name": own}}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    noise = np.random.default_rng(list(name.encode())).integers(20, size=(60, 80, 3))
    pixels = np.array([[220, 180, 200], [90, 40, 130]])[truth] + noise
    Image.fromarray(pixels.astype(np.uint8)).save(f"images/{name}.png")
    Path(f"outlines/{name}.geojson").write_text(json.dumps({"features": features}))
    return truth


def test_outside_the_outlines_is_background():
    truth = case("a")
    with pytest.raises(InputError, match="--unlabelled none"):
        po.train("images/a.png", "outlines/a.geojson", method="gaussian")
    model = po.train("images/a.png", "outlines/a.geojson", method="gaussian", unlabelled="none")
    assert list(model.classes.names) == ["background", "Tumor"]
    assert model.priors == pytest.approx([0.75, 0.25])
    assert min(model.summary["units"]) == 3
    po.classify(model, "images/a.png", "map.png")
    assert (np.array(Image.open("map.png")) == truth).all()


def test_an_outline_without_a_class_is_not_background():
    case("a", classes=("Tumor", "Tumor", None))
    model = po.train("images/a.png", "outlines/a.geojson", method="gaussian", unlabelled="none")
    assert list(model.totals) == [3600, 800]


def test_an_image_without_outlines_is_all_background():
    case("a"), case("b"), case("c", boxes=[])
    with pytest.raises(InputError, match="--unlabelled none"):
        po.train("images", "outlines", method="gaussian")
    model = po.train("images", "outlines", method="gaussian", unlabelled="none", classes="0=normal")
    assert list(model.classes.names) == ["normal", "Tumor"]
    assert list(model.totals) == [12000, 2400]


def test_a_model_names_no_file_or_patient():
    for name in "abc":
        case(f"Smith_{name}")
    Path("images/Smith_c.png").unlink()
    Path("Smith.csv").write_text("image,patient\nSmith_a,Smith1\nSmith_b,Smith2\n")
    with pytest.warns(Warning, match="Smith_c"):
        po.train(
            "images", "outlines", group="Smith.csv", method="gaussian", unlabelled="none", output="m.json"
        )
    assert "smith" not in Path("m.json").read_text().lower()


def test_a_note_on_coordinates_names_no_file():
    write_raster("scene.tif", np.random.default_rng(0).random((2, 60, 80)))
    boxes = [shapely.box(*(GRID * box[:2]), *(GRID * box[2:])) for box in BOXES]
    rows = [f'"{box.wkt}",{name}' for box, name in zip(boxes, "aab", strict=True)]
    Path("Smith.csv").write_text("\n".join(["WKT,class", *rows]))
    po.train("scene.tif", "Smith.csv", method="gaussian", output="m.json")
    text = Path("m.json").read_text()
    assert "has no CRS" in text and "Smith" not in text
