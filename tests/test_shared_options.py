"""An option means the same in every command that has a use for it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", separable_scene()[0])
    write_raster("truth.tif", separable_scene()[1])
    labels = write_shapes("fields.gpkg", *training_boxes(["E.coli", "other", "rest"]))
    return po.train("scene.tif", labels, method="maxlik")


def test_a_model_knows_its_own_labels_under_a_mask(model):
    stripes = write_raster("stripes.tif", np.tile(np.arange(60) % 5 == 0, (60, 1)).astype(np.uint8))
    with pytest.raises(po.InputError, match="trained on these labels"):
        po.calibrate(model, "scene.tif", "fields.gpkg", novelty=0.1, mask=stripes)


def test_priors_with_a_dot_in_a_name_are_no_file(model):
    po.classify(model, "scene.tif", "map.tif", priors="E.coli=3,other=1,rest=1")
    assert (read_raster("map.tif") == read_raster("truth.tif")).all()


def test_a_pixel_with_gaps_is_assessed_and_explained_as_it_is_classified(model):
    values = separable_scene(seed=1)[0]
    values[0, :30] = 0
    write_raster("gaps.tif", values, nodata=0)
    counts = [
        po.assess("gaps.tif", "fields.gpkg", model=model, missing=how)["count"]
        for how in (None, "marginalize")
    ]
    assert counts == [420, 900]
    assert po.inspect(model, "gaps.tif", pixel=(30, 5), missing="marginalize")["case"]["decision"] == "other"


def test_inspect_checks_the_units_and_takes_a_rule(model):
    write_raster("scaled.tif", separable_scene()[0] / 10_000)
    with pytest.raises(po.InputError, match="no-check-units"):
        po.inspect(model, "scaled.tif", pixel=(30, 5))
    free_referral = np.c_[1 - np.eye(3), np.full(3, -1)]
    assert po.inspect(model, "scene.tif", pixel=(30, 5), costs=free_referral)["case"]["decision"] == "refer"


def test_a_survey_leaves_out_nodata_that_the_map_does_not_declare(model):
    assert [each["id"] for each in po.survey("truth.tif", 20, "points.gpkg", nodata=1)["strata"]] == [2, 3]


def test_what_cannot_apply_is_refused_once(model):
    with pytest.raises(po.InputError, match="does not apply to a scene"):
        po.classify(model, "scene.tif", "map.tif", reject=0.5, rejected_label=77)
    with pytest.raises(po.InputError, match="Give --model"):
        po.assess("truth.tif", "truth.tif", encoder="dinov2")
    Path("images").mkdir()
    for k in range(3):
        Image.new("L", (8, 8)).save(f"images/{k}.png")
    with pytest.raises(po.InputError, match=r"^The mask 'nowhere\.tif' is neither"):
        po.classify(po.Model.given(po.Gaussian.given([0, 9], [1, 1])), "images", "maps", mask="nowhere.tif")
    assert not Path("maps").exists()
