"""Input that is unlike the training data is stopped or flagged, and ordinary input is not."""

import json
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image
from synthetic import MEANS, separable_scene, slow, training_boxes, write_raster, write_shapes

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

NAMES = ["blue", "green", "red", "nir"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shifts(command, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = command(*arguments, **options)
    said = [str(each.message) for each in caught] + (
        result.get("warnings", []) if isinstance(result, dict) else []
    )
    return [each for each in said if "training data" in each]


def scene(seed=0):
    return separable_scene(noise=100, seed=seed)[0].astype(np.float32)


def train(values=None, **options):
    write_raster("scene.tif", scene() if values is None else values, names=NAMES)
    write_shapes("fields.gpkg", *training_boxes())
    return po.train("scene.tif", "fields.gpkg", method="maxlik", **options)


def test_a_large_shift_is_refused_everywhere_with_remedies_that_work():
    model, moved = train(), scene(1) + np.array([900, 0, 900, 0])[:, None, None]
    write_raster("moved.tif", moved, names=NAMES)
    for use in (
        lambda: po.classify(model, "moved.tif", "map.tif"),
        lambda: po.classify(model, da.from_array(moved)).compute(),
        lambda: po.assess("moved.tif", "fields.gpkg", model=model),
        lambda: po.calibrate(model, "moved.tif", "fields.gpkg", novelty=0.1),
    ):
        with pytest.raises(
            po.InputError, match=r"'blue' is around .*offset.*--normalize.*--no-check-units"
        ) as error:
            use()
        assert "'green'" not in str(error.value) and not Path("map.tif").exists()
    assert not shifts(po.classify, model, "moved.tif", "map.tif", check_units=False)
    assert not shifts(po.classify, train(normalize=True), 3 * scene(1))


def test_a_smaller_shift_gets_its_size_and_a_cap_does_not_extend_to_it():
    model, moved = train(positive=2, miss=0.4, control="empirical"), scene(1) + 130
    (warning,) = shifts(po.classify, model, moved)
    assert "% of the pixels" in warning and "does not extend to shifted data" in warning


def test_unlabelled_cover_other_shares_and_undeclared_fill_raise_nothing():
    values = scene()
    values[:, 55:] = np.random.default_rng(0).normal(6000, 100, (4, 5, 60))  # roofs that nobody labelled
    model, rng = train(values), np.random.default_rng(1)
    roofs, one_class = (
        rng.normal(6000, 100, values.shape),
        rng.normal(MEANS[0][:, None, None], 100, values.shape),
    )
    new_cover, filled = scene(2), scene(3)
    new_cover[:, :25], filled[:, :50] = rng.normal(3500, 100, (4, 25, 60)), 0
    for each in values, scene(1), roofs, one_class, new_cover, filled:
        assert not shifts(po.classify, model, each)


def test_in_a_folder_each_odd_image_is_named():
    rng, mask = np.random.default_rng(0), np.indices((40, 40))[1] // 20

    def write(folder, name, light=0):
        Path(folder).mkdir(exist_ok=True)
        pixels = rng.normal(np.array([[170, 90, 150], [90, 50, 120]])[mask] + light, 6)
        Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{name}.png")

    Path("masks").mkdir()
    for i in range(4):
        write("old", i), write("new", i), write("odd", i, [50, 0, -60])
        Image.fromarray(mask.astype(np.uint8)).save(f"masks/{i}.png")
    write("new", 2, [50, 0, -60])
    model = po.train("old", "masks", method="maxlik")
    for said in shifts(po.classify, model, "new", "maps"), shifts(po.assess, "new", "masks", model=model):
        assert len(said) == 1 and said[0].startswith("'2.png'")
    with pytest.raises(po.InputError, match="unlike the model's training data"):
        po.classify(model, "odd", "odd maps")
    assert not Path("odd maps").exists()
    normalized = po.train("old", "masks", method="maxlik", normalize=True)
    assert all(
        "colour" in each or "unlike any" in each
        for each in shifts(po.classify, normalized, "odd/0.png", "0.png")
    )


@pytest.fixture
def table():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    columns = {"mass": rng.normal(70 + 10 * y, 9), "rare": rng.exponential(3, 400) * (rng.random(400) < 0.2)}
    return pd.DataFrame(columns | {"kind": rng.choice(list("abc"), 400), "same": 1, "y": y})


def test_columns_in_other_units_or_empty(table):
    model = po.train(table[:200], target="y")
    new = table[200:]
    for factor in 1000, 0.001:
        new.assign(mass=factor * new.mass).to_csv("new.csv", index=False)
        for use in (
            lambda: po.classify(model, "new.csv", "out.csv"),
            lambda: po.assess("new.csv", model=model),
        ):
            with pytest.raises(po.InputError, match=r"'mass' is around .* other units"):
                use()
    assert not Path("out.csv").exists()
    for change in {"rare": 1000 * new.rare}, {"mass": new.mass + 30}, {"mass": np.nan}, {"kind": None}:
        (warning,) = shifts(po.classify, model, new.assign(**change))
        assert f"'{next(iter(change))}'" in warning
    assert "'mass'" in shifts(po.classify, model, new[:1].assign(mass=70_000))[0]
    for ordinary in new, new[new.y == 1], new[:1].assign(mass=np.nan), new.assign(same=5):
        assert not shifts(po.classify, model, ordinary)


def test_rows_of_one_kind_and_a_later_year_are_not_refused():
    rng, on = np.random.default_rng(0), np.arange(500) < 300
    count = np.where(on, rng.normal(500, 50, 500), rng.uniform(0, 5, 500))
    frame = pd.DataFrame({"count": count, "year": rng.integers(2020, 2022, 500), "on": on})
    model = po.train(frame, target="on", method="naive")
    with pytest.warns(po.PosterioriWarning, match="Unless the rows are all of one kind"):
        assert len(po.classify(model, frame[~on])) == 200
    with pytest.warns(po.PosterioriWarning, match="'year' is around 2,023"):
        assert len(po.classify(model, frame.assign(year=2023))) == 500


def test_a_shift_late_in_a_long_table_is_seen(table, monkeypatch):
    monkeypatch.setattr("posteriori.io.table.frames.BATCH_CELLS", 1)
    model = po.train(table, target="y", method="naive")
    assert shifts(po.classify, model, pd.concat([table] * 40 + [table.assign(mass=1000 * table.mass)] * 10))


def test_a_novelty_floor_is_left_to_flag_what_is_new():
    model = train(novelty=0.01)
    assert (
        shifts(po.classify, model, scene() + 900) and np.mean(po.classify(model, scene() + 900) == 253) > 0.9
    )


def test_a_model_of_format_1_keeps_its_check():
    train(output="model.json")
    record = json.loads(Path("model.json").read_text()) | {"version": 1}
    del record["domain"]
    for feature in record["features"]:
        feature["magnitudes"] = [500, 2700]
    Path("model.json").write_text(json.dumps(record))
    assert not shifts(po.classify, "model.json", scene() + 900)
    with pytest.raises(po.InputError, match="other units"):
        po.classify("model.json", scene() / 10_000)


def test_another_date_and_an_offset_on_public_scenes(data):
    folder = data / "scenes/costarica_landsat5"
    model = po.train(folder / "landsat_1986.tif", folder / "labels.gpkg", class_field="class_1986")
    assert not shifts(po.classify, model, folder / "landsat_1986.tif", "1986.tif")
    with pytest.raises(po.InputError, match="--normalize"):
        po.classify(model, folder / "landsat_2001.tif", "2001.tif")
    folder = data / "scenes/leipzig_sentinel2"
    model = po.train(folder / "scene.tif", folder / "labels.gpkg", class_field="land_cover")
    with rasterio.open(folder / "scene.tif") as dataset:
        values = dataset.read()
    assert not shifts(po.classify, model, values)
    values[:7] += 1000
    with pytest.raises(po.InputError, match="offset"):
        po.classify(model, values)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.slow
def test_a_model_of_nuclei_on_a_retina(data, normalize):
    nuclei, retina = data / "segmentation/monuseg", data / "segmentation/drive/test/images"
    model = po.train(nuclei / "train/images", nuclei / "train/masks", method="gaussian", normalize=normalize)
    assert len(shifts(po.classify, model, nuclei / "test/images", "nuclei")) <= 1
    if normalize:
        assert len(shifts(po.classify, model, retina, "retina")) == len(list(retina.iterdir()))
    else:
        with pytest.raises(po.InputError, match="unlike"):
            po.classify(model, retina, "retina")


@pytest.mark.parametrize("name", ["BreastCancer", *slow("Spambase", "HouseVotes84")])
def test_a_default_model_holds_no_row_and_no_id_and_passes_its_own_table(data, name):
    target = "Class"
    path = data / f"tables/{name}.csv"
    model = po.train(path, target=target, output="model.json")
    assert not shifts(po.classify, model, path, "out.csv")
    frame, text = pd.read_csv(path), Path("model.json").read_text()
    assert "Id" not in model.features.names and '"points"' not in text
    assert "Id" not in frame or not any(f"{each}" in text.split() for each in frame["Id"])


@pytest.mark.parametrize("copies", [1, 80])
def test_no_component_of_a_mixture_is_one_row(copies):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(size=(600, 3)) + 8 * np.c_[y, rng.integers(0, 2, 600), y * 0]
    X, y = np.vstack([X, [[60.5, -41.25, 77.125]] * copies]), np.r_[y, [0] * copies]
    means = po.train(X, y, method=po.Mixture(6)).scorer.components.means
    assert np.abs(means[:, None] - X).max(axis=2).min() > 0.01
