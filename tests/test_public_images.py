"""Dice of the default on public images, each classified by a model that did not see it."""

import re

import numpy as np
import pytest
from PIL import Image

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def held_out_dice(source, folder, folds):
    images, masks = (sorted((source / part).iterdir()) for part in ("images", "masks"))
    scores = []
    for fold in range(folds):
        here = folder / str(fold)
        for place, pair in enumerate(zip(images, masks, strict=True)):
            for name, path in zip(
                ["test"] if place % folds == fold else ["images", "masks"], pair, strict=False
            ):
                (here / name).mkdir(parents=True, exist_ok=True)
                (here / name / path.name).symlink_to(path)
        po.classify(po.train(here / "images", here / "masks"), here / "test", here / "out")
        for image, mask in zip(images[fold::folds], masks[fold::folds], strict=True):
            truth = np.asarray(Image.open(mask).convert("L")) >= 128
            found = np.asarray(Image.open(here / "out" / f"{image.stem}.png")) > 0
            scores.append(2 * (truth & found).sum() / (truth.sum() + found.sum()))
    return np.mean(scores)


@pytest.mark.parametrize(
    ("name", "folds", "least"), [pytest.param("ocdc", 5, 0.84, marks=pytest.mark.slow), ("wbc1", 2, 0.95)]
)
@pytest.mark.slow
def test_default_finds_the_outlines(data, tmp_path, name, folds, least):
    dice = held_out_dice(data / "images" / name, tmp_path, folds)
    print(name, dice)
    assert dice >= least


@pytest.mark.slow
def test_summary_admits_that_colour_fails_on_skin(data, run, tmp_path):
    folder = data / "images" / "isic2017"
    shown = " ".join(
        run("train", folder / "images", "--labels", folder / "masks", "-o", tmp_path / "m.json").out.split()
    )
    assert re.search(r"0.308 if all were called positive", shown)
    assert "do not rely on them" in shown
