import json
import re
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.assessment.maps import count_together

pytestmark = pytest.mark.filterwarnings("ignore:Validation is weak")


def values(result, name):
    return [each[name]["value"] for each in result["classes"]]


def write_table(path, **columns):
    pl.DataFrame(columns).write_csv(path)
    return path


@pytest.mark.parametrize("k", [2, 4])
def test_measures_agree_with_scikit_learn(tmp_path, k):
    rng = np.random.default_rng(k)
    y = rng.integers(k, size=500)
    p = rng.integers(1, 6, (500, k)) + 3 * np.eye(k)[y]  # with ties
    p /= p.sum(axis=1, keepdims=True)
    given, costs = p.argmax(axis=1), rng.integers(1, 9, (k, k)) * (1 - np.eye(k))
    path = write_table(tmp_path / "t.csv", y=y, predicted=given, **{f"p_{j}": p[:, j] for j in range(k)})
    result = po.assess(path, target="y", costs=costs)
    assert result["confusion"] == metrics.confusion_matrix(y, given).tolist()
    assert result["accuracy"]["value"] == pytest.approx(metrics.accuracy_score(y, given))
    assert result["kappa"]["value"] == pytest.approx(metrics.cohen_kappa_score(y, given))
    assert result["cost"]["value"] == pytest.approx(costs[y, given].mean())
    assert result["baseline"] == pytest.approx(np.bincount(y).max() / 500)
    assert result["log_loss"] == pytest.approx(metrics.log_loss(y, p))
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(y, p[:, 1] if k == 2 else p))
    expected = metrics.precision_recall_fscore_support(y, given, average=None)[:3]
    np.testing.assert_allclose([values(result, name) for name in ("users", "producers", "f1")], expected)
    for j, own in enumerate(result["classes"]):
        assert own["auc"] == pytest.approx(metrics.roc_auc_score(y == j, p[:, j]))
        assert own["average_precision"] == pytest.approx(metrics.average_precision_score(y == j, p[:, j]))


def test_intervals_widen_for_correlated_groups(tmp_path):
    site, y = np.arange(1000) // 50, np.arange(1000) % 2
    path = write_table(tmp_path / "t.csv", y=y, predicted=np.where(site < 5, 1 - y, y), site=site)
    rows, sites = (po.assess(path, target="y", group=group) for group in (None, "site"))
    assert (rows["units"], sites["units"]) == (1000, 20)
    assert np.ptp(sites["accuracy"]["interval"]) > 5 * np.ptp(rows["accuracy"]["interval"])


def test_no_error_in_a_few_rows_is_no_certainty(tmp_path):
    path = write_table(tmp_path / "t.csv", y=["a", "b"] * 5, predicted=["a", "b"] * 5)
    assert po.assess(path, target="y")["accuracy"]["interval"] == pytest.approx([0.6915, 1], abs=1e-4)


def test_a_table_names_mismatches_and_counts_abstentions_apart(tmp_path):
    given = ["A", "rejected", "novel", None, "d", "b"]
    result = po.assess(write_table(tmp_path / "t.csv", y=list("aabbcb"), predicted=given), target="y")
    assert [each["name"] for each in result["classes"]] == ["A", "b", "d", "c"]
    assert (result["count"], result["rejected"][0], result["novel"][1], result["nodata"][1]) == (3, 1, 1, 1)
    assert "'d'" in result["warnings"][0] and "'c'" in result["warnings"][1]
    with pytest.raises(po.InputError, match="none match"):
        po.assess(write_table(tmp_path / "u.csv", y=["a", "b"], predicted=["c", "d"]), target="y")


def test_a_model_on_a_table(tmp_path, run):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    old, new = (write_table(tmp_path / f"{n}.csv", x=rng.normal(y), y=y) for n in ("old", "new"))
    model = po.train(old, target="y", method="gaussian", costs=[[0, 1], [5, 0]])
    model.save(tmp_path / "m.json")
    po.classify(model, new, output=tmp_path / "out.csv")
    direct = po.assess(new, model=model)
    assert direct["confusion"] == po.assess(tmp_path / "out.csv", target="y")["confusion"]
    assert "cost" in direct and not direct["warnings"]
    assert run("assess", old, "--model", tmp_path / "m.json").out.startswith("Warning: The model was trained")


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    bands, truth = separable_scene(noise=400)
    bands[:, :2] = 0
    write_raster(folder / "scene.tif", bands, nodata=0)
    write_raster(folder / "truth.tif", truth)
    write_shapes(folder / "boxes.gpkg", *training_boxes())
    model = po.train(folder / "scene.tif", folder / "boxes.gpkg", method="maxlik", reject=0.9)
    po.classify(model, folder / "scene.tif", output=folder / "map.tif", probabilities=folder / "p.tif")
    return folder, model


@pytest.mark.parametrize(("labels", "unit"), [("truth.tif", "block"), ("boxes.gpkg", "polygon")])
def test_a_model_and_its_map_agree(mapped, labels, unit):
    folder, model = mapped
    direct = po.assess(folder / "scene.tif", folder / labels, model=model)
    result = po.assess(folder / "map.tif", folder / labels, probabilities=folder / "p.tif")
    for key in "confusion", "rejected", "nodata", "accuracy", "units", "unit":
        assert result[key] == direct[key]
    assert result["brier"] == pytest.approx(direct["brier"], abs=1e-5)
    assert result["unit"] == unit and any(result["rejected"])
    assert result["nodata"] == [40 * (unit == "block")] * 3
    assert bool(direct["warnings"]) == (unit == "polygon")


def test_a_map_from_another_program(mapped, tmp_path, run):
    truth = read_raster(mapped[0] / "truth.tif")
    given = np.roll(truth, 3, axis=1).astype(np.float32)
    given[0] = np.nan
    write_raster(tmp_path / "map.tif", given)
    result = json.loads(
        run("assess", tmp_path / "map.tif", "--labels", mapped[0] / "truth.tif", "--json").out
    )
    assert result["confusion"] == metrics.confusion_matrix(truth[1:].ravel(), given[1:].ravel()).tolist()
    write_raster(tmp_path / "few.tif", truth * (np.arange(60) // 5 == 2)[:, None])
    assert po.assess(tmp_path / "map.tif", tmp_path / "few.tif")["unit"] == "patch"
    write_shapes(tmp_path / "named.gpkg", *training_boxes(("water", "forest", "crop")))
    result = po.assess(tmp_path / "map.tif", tmp_path / "named.gpkg", classes="1=water,2=forest,3=crop")
    assert result["accuracy"]["value"] == 1


def test_folders(tmp_path, run):
    rng = np.random.default_rng(0)
    images, masks, maps = (tmp_path / name for name in ("images", "masks", "maps"))
    images.mkdir(), masks.mkdir()
    for name, shift in {"a": 0, "b": 4, "c": 1}.items():
        mask = np.zeros((24, 24), np.uint8)
        mask[6:18, 6:18] = 255
        image = rng.integers(60, size=(3, 24, 24)) + np.roll(mask, shift, axis=0) // 2
        for folder, pixels in (images, image), (masks, mask):
            write_raster(
                folder / f"{name}.tif",
                pixels.astype(np.uint8),
                crs=None,
                transform=None,
                photometric="rgb" if pixels.ndim == 3 else "minisblack",
            )
    model = po.train(images, masks, method="maxlik")
    po.classify(model, images, output=maps)
    direct, result = po.assess(images, masks, model=model), po.assess(maps, masks)
    assert direct["confusion"] == result["confusion"]
    assert direct["dice"]["mean"] == result["dice"]["mean"] == pytest.approx((1 + 8 / 12 + 11 / 12) / 3)
    assert (direct["dice"]["worst_image"], result["dice"]["worst_image"]) == ("b.tif", "b.png")
    assert re.search(
        r"a.png +1.000\s+b.png +0.667\s+c.png +0.917", run("assess", maps, "--labels", masks).out
    )
    copies = shutil.copytree(masks, tmp_path / "copies")
    assert "lowest Dice: 1.000" in run("assess", copies, "--labels", masks).out


@pytest.mark.parametrize("step", [1, 10**9])
def test_counting_near_and_far_values(step):
    a, b = np.random.default_rng(0).integers(-2, 3, (2, 9, 9)) * step
    pairs, counts = np.unique([a[a != b], b[a != b]], axis=1, return_counts=True)
    expected = [*pairs, np.full(len(counts), 7), counts]
    np.testing.assert_array_equal(count_together([a, b, np.array(7)], a != b), expected)


def test_mistakes(mapped):
    folder, model = mapped
    for name, options, message in [
        ("scene.tif", {}, "--model"),
        ("scene.tif", {"model": model, "areas": True}, "finished map"),
        ("map.tif", {"probabilities": folder / "scene.tif"}, "4 bands"),
        ("map.tif", {"report": folder / "truth.tif"}, "is an input"),
    ]:
        with pytest.raises(po.InputError, match=message):
            po.assess(folder / name, folder / "truth.tif", **options)


def test_a_full_reference_needs_no_heavy_library(mapped):
    code = "import sys, posteriori; posteriori.assess('map.tif', 'truth.tif'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=mapped[0], text=True).split()
    assert not {"pyogrio", "scipy", "sklearn", "polars", "numba"} & set(loaded)


def test_named_ids_join_the_same_names_in_the_reference(tmp_path):
    path = write_table(tmp_path / "t.csv", y=["1", "water", "2", "3", "town"], predicted=[1, 1, 2, 2, 2])
    result = po.assess(path, target="y", classes="1=water,2=forest,3=town")
    assert [each["name"] for each in result["classes"]] == ["water", "forest", "town"]
    assert result["confusion"] == [[2, 0, 0], [0, 1, 0], [0, 2, 0]]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("first", ["water", "1"])
def test_names_for_ids_do_not_shuffle_text_labels(mapped, tmp_path, named, first):
    scene, names = mapped[0] / "scene.tif", "1=water,2=forest,3=town"
    model = po.train(scene, mapped[0] / "truth.tif", method="maxlik", classes=names if named else None)
    boxes, labels = training_boxes(("water", "forest", "town"))
    path = write_shapes(tmp_path / "text.gpkg", boxes, [first, *labels[1:]])
    result = po.assess(scene, path, model=model, classes=names)
    assert [each["name"] for each in result["classes"]] == ["water", "forest", "town"]
    assert result["accuracy"]["value"] > 0.9


def test_names_for_ids_do_not_shuffle_a_column_of_text(tmp_path):
    y = np.arange(100) % 2
    x = np.random.default_rng(0).normal(20 * y)
    model = po.train(write_table(tmp_path / "old.csv", x=x, y=y + 1), target="y", method="gaussian")
    path = write_table(tmp_path / "new.csv", x=x, y=np.array(["water", "forest"])[y])
    assert po.assess(path, model=model, classes="1=water,2=forest")["confusion"] == [[50, 0], [0, 50]]
