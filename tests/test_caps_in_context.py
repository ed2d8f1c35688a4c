"""A threshold is set on the very scores that `classify` uses, whatever the spatial context."""

import itertools

import numpy as np
import pytest
from PIL import Image
from synthetic import read_raster

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

CONTEXTS = [
    {"features": features, "normalize": normalize, "smooth": smooth}
    for features, normalize, smooth in itertools.product([False, True], [False, True], [0, 1.5])
]
CONTEXTS += [
    {"encoder": "tiny_encoder", "features": False},
    {"encoder": "tiny_encoder", "method": "pooled", "normalize": True, "smooth": 1.5},
    {"encoder": "dinov2", "method": "auto"},
]


@pytest.fixture(params=CONTEXTS, ids=str)
def context(request):
    options = {"method": "maxlik", **request.param}
    if "encoder" in options:
        options["encoder"] = request.getfixturevalue(options["encoder"])
    return options


def write_images(folder, count, seed):
    """Tissue with a square of tumour, under a light that differs from image to image."""
    rng, masks = np.random.default_rng(seed), []
    for part in "images", "masks":
        (folder / part).mkdir(parents=True)
    for i in range(count):
        mask, (top, left) = np.zeros((40, 40), np.uint8), rng.integers(0, 24, 2)
        mask[top : top + 16, left : left + 16] = 1
        colours = np.where(mask[..., None], [150, 120, 150], [160, 130, 150]) * rng.uniform(0.9, 1.1)
        Image.fromarray(rng.normal(colours, 14).clip(0, 255).astype(np.uint8)).save(
            folder / f"images/{i:02}.png"
        )
        Image.fromarray(mask).save(folder / f"masks/{i:02}.png")
        masks.append(mask)
    return folder / "images", folder / "masks", np.array(masks)


def false_alarms(model, images, masks, maps):
    po.classify(model, images, maps)
    found = np.array([read_raster(path) for path in sorted(maps.glob("*.png"))])
    return np.mean([own[mask == 0].mean() for own, mask in zip(found, masks, strict=True)])


def test_a_cap_set_in_training_holds_on_new_images(tmp_path, context):
    images, labels, _ = write_images(tmp_path / "old", 30, seed=0)
    new, _, masks = write_images(tmp_path / "new", 20, seed=1)
    model = po.train(images, labels, positive=1, false_alarm=0.2, control="average", **context)
    assert 0.02 < false_alarms(model, new, masks, tmp_path / "maps") < 0.25


def test_the_calibration_rate_is_that_of_the_maps(tmp_path, context):
    model = po.train(*write_images(tmp_path / "old", 6, seed=0)[:2], **context)
    images, labels, masks = write_images(tmp_path / "new", 6, seed=1)
    capped = po.calibrate(model, images, labels, positive=1, false_alarm=0.2, control="empirical")
    rate = false_alarms(capped, images, masks, tmp_path / "maps")
    assert rate == pytest.approx(capped.rule.threshold.rate, abs=1e-12) and 0.19 < rate <= 0.2
