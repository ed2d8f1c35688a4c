"""The cut-off that the default chooses for Dice, and what takes its place."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.metrics import f1_score
from synthetic import read_raster

import posteriori as po
from posteriori.decisions import Prediction, Rule
from posteriori.decisions.rules import Cutoff
from posteriori.model import Classes
from posteriori.training.criteria import LOG_ODDS, MostDice

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def write_lesions(folder, count, seed):
    """A small, faint lesion in blotchy tissue, so that few pixels are more likely lesion than not."""
    rng, masks = np.random.default_rng(seed), []
    for part in "images", "masks":
        (folder / part).mkdir(parents=True)
    for i in range(count):
        mask, (top, left) = np.zeros((64, 64), np.uint8), rng.integers(0, 50, 2)
        mask[top : top + 14, left : left + 14] = 1
        blotches = 140 * ndimage.gaussian_filter(rng.normal(size=(64, 64)), 4)
        values = rng.normal(100 + blotches + 12 * ndimage.gaussian_filter(1.0 * mask, 2), 10)
        Image.fromarray(values.astype(np.uint8)).save(folder / f"images/{i:02}.png")
        Image.fromarray(mask).save(folder / f"masks/{i:02}.png")
        masks.append(mask)
    return folder / "images", folder / "masks", masks


@pytest.fixture(scope="module")
def lesions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesions")
    old, new = write_lesions(folder / "old", 20, 0), write_lesions(folder / "new", 30, 1)
    po.train(*old[:2], output=folder / "model.json")
    return folder / "model.json", old, new


def maps(model, images, folder, **options):
    po.classify(model, images, folder, overwrite=True, **options)
    return np.array([read_raster(path).squeeze() for path in sorted(folder.glob("*.png"))])


def test_it_beats_the_largest_posterior_on_new_images(lesions, tmp_path):
    model, _, (images, _, masks) = lesions

    def dice(**options):
        pairs = zip(masks, maps(model, images, tmp_path, **options), strict=True)
        return np.mean([f1_score(mask.ravel(), found.ravel()) for mask, found in pairs])

    assert po.load(model).rule.cutoff.posterior < 0.4
    assert dice() > dice(priors="sample") + 0.08


def test_the_map_is_the_smoothed_posterior_against_it(lesions, tmp_path):
    model, _, (images, *_) = lesions
    po.classify(model, images / "00.png", tmp_path / "map.tif", probabilities=tmp_path / "p.tif")
    expected = read_raster(tmp_path / "p.tif")[1] >= po.load(model).rule.cutoff.posterior
    assert expected.any()
    np.testing.assert_array_equal(read_raster(tmp_path / "map.tif").squeeze(), expected)


def test_the_rule_says_so(lesions, run):
    shown = " ".join(run("inspect", lesions[0]).out.split())
    assert "Dice" in shown.partition("Rule")[2][:200]


def test_priors_costs_and_a_cap_take_its_place(lesions, tmp_path):
    model, old, (images, labels, _) = lesions
    plain = maps(po.load(model).without_cutoff, images, tmp_path)
    for options in {"priors": "sample"}, {"costs": [[0, 1], [1, 0]]}:
        np.testing.assert_array_equal(maps(model, images, tmp_path, **options), plain)
        assert po.train(*old[:2], features=False, **options).rule.cutoff is None
    capped = po.calibrate(model, images, labels, positive=1, miss=0.3, control="average")
    assert capped.rule.threshold and capped.rule.cutoff is None
    assert po.load(model).with_reject(0.6).rule.cutoff


def test_a_named_method_has_none(lesions):
    assert po.train(*lesions[1][:2], method="maxlik").rule.plain


def test_the_other_classes_pass_it_together():
    model = po.Model.given(po.Gaussian.given([0, 2, 3], [1, 1, 1]), priors=[0.8, 0.1, 0.1])
    model, X = replace(model, rule=Rule(cutoff=Cutoff(0, 0.2))), np.linspace(-2, 5, 500)[:, None]
    shares = model.predict_proba(X)
    expected = np.where(shares[:, 1:].sum(axis=1) >= 0.2, 1 + shares[:, 1:].argmax(axis=1), 0)
    np.testing.assert_array_equal(model.predict(X), expected)
    assert (expected != shares.argmax(axis=1)).any()


@pytest.mark.parametrize("classes", [2, 4])
def test_the_dice_of_each_cutoff_agrees_with_scikit_learn(classes):
    rng, criterion = np.random.default_rng(0), MostDice(background=1)
    y, images = rng.integers(0, classes, 900), np.repeat([0, 1, 2], 300)
    shares = np.exp(rng.normal(size=(classes, 900)) + np.eye(classes)[:, y])
    shares /= shares.sum(axis=0)
    tallies = criterion.tally(Prediction(y, shares), y, np.ones(900), images)
    scores, others = criterion.scores(tallies[:, None], np.arange(3))[:, 0], np.delete(np.arange(classes), 1)
    for level in 40, 48, 55:
        passes = np.log((1 - shares[1]) / shares[1]) >= LOG_ODDS[level]
        given = np.where(passes, others[shares[others].argmax(axis=0)], 1)
        expected = [
            f1_score(y[images == i], given[images == i], labels=others, average="macro") for i in range(3)
        ]
        np.testing.assert_allclose(scores[:, level], expected, rtol=1e-5)


def test_empty_images_do_not_make_finding_nothing_look_good(tmp_path):
    images, labels, _ = write_lesions(tmp_path, 24, 0)
    rng = np.random.default_rng(0)
    for i in range(24):
        Image.fromarray(rng.integers(90, 110, (64, 64), np.uint8)).save(images / f"{i:02}.png")
        if i >= 5:
            Image.new("L", (64, 64)).save(labels / f"{i:02}.png")
    record = po.inspect(po.train(images, labels))
    assert record["dice"]["outlined"]["images"] == 5 and record["dice"]["outlined"]["mean"] < 0.2
    assert "--encoder dinov2" in record["cautions"][-1]


@pytest.mark.parametrize("seed", range(3))
def test_one_image_cannot_be_learnt_by_place(seed):
    """The outline has nothing to do with the picture, which comes as an array."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((200, 240))
    image = 128 + 300 * ndimage.gaussian_filter(rng.normal(size=(3, 200, 240)), (0, 5, 5))
    mask = (np.hypot(rows - 70, columns - 85) < 35) | (np.hypot(rows - 175, columns - 160) < 25)
    model = po.train(image.astype(np.uint8), mask.astype(np.uint8), unlabelled="none")
    assert model.context.derivatives and model.summary["held_out"]["dice"] < 0.4
    assert "found poorly" in po.inspect(model)["cautions"][-1]


@pytest.mark.parametrize(
    ("names", "background"),
    [
        (["tissue", "benign", "malignant"], 0),
        (["malignant", "benign"], 1),
        (["tumour", "benign", "normal"], 2),
    ],
)
def test_benign_lesions_are_not_the_background(names, background):
    assert Classes.of(range(len(names)), dict(enumerate(names))).background == background
