"""Cases that are not independent are found, and held out together, without being told."""

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from synthetic import slow, write_raster, write_shapes

import posteriori as po
from posteriori.data.groups.copies import number_copies

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

SIDE = 240


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def smooth_scene(rng, bands=8, sigma=12):
    values = ndimage.gaussian_filter(rng.normal(size=(bands, SIDE, SIDE)), (0, sigma, sigma))
    return (values / values.std() + rng.normal(0, 0.02, values.shape)).astype(np.float32)


def noise(how, rng):
    """Labels that have nothing to do with any scene: 24 places, each of a random class."""
    places = rng.permutation([(x, y) for x in range(20, SIDE, 40) for y in range(20, SIDE, 40)])[:24]
    square = np.indices((4, 4)).reshape(2, -1).T
    offsets = {
        "touching polygons": 3 * square,
        "one-pixel polygons": square,
        "nearby polygons": 4 * square,
        "transects": np.c_[np.arange(-8, 8) * 2, np.zeros(16)],
    }
    xy = np.vstack([place + offsets.get(how, rng.normal(0, 3, (16, 2))) for place in places])
    y = np.repeat(rng.permutation(24) % 2 + 1, 16)
    if how == "raster":
        labels = np.zeros((SIDE, SIDE), np.uint8)
        labels[xy[:, 1].astype(int), xy[:, 0].astype(int)] = y
        return write_raster("labels.tif", labels)
    size = {"touching polygons": 3, "one-pixel polygons": 1, "nearby polygons": 2}.get(how)
    return write_shapes(
        "labels.gpkg", shapely.box(*xy.T, *(xy.T + size)) if size else shapely.points(xy + 0.5), y
    )


@pytest.mark.parametrize(
    "how",
    ["nearby polygons", *slow("raster", "touching polygons", "one-pixel polygons", "points", "transects")],
)
def test_noise_scores_near_chance_however_it_is_drawn(how):
    found = []
    for rng in map(np.random.default_rng, range(6)):
        scene, labels = smooth_scene(rng), noise(how, rng)
        model = po.train(write_raster("scene.tif", scene), labels)
        found.append(model.summary["held_out"]["accuracy"])
        assert model.summary["unit"] == "cluster" and 12 <= model.summary["held_out"]["units"] <= 30
    assert np.mean(found) < 0.6 and "count as" in " ".join(model.summary["notes"])
    alone = po.train("scene.tif", labels, group="none")
    assert alone.summary["held_out"]["accuracy"] > 0.85  # which is what the grouping is there to prevent


def test_noise_along_a_road_scores_near_chance():
    found, along = [], np.linspace(5, SIDE - 5, 320)
    for rng in map(np.random.default_rng, range(4)):
        write_shapes("road.gpkg", shapely.points(along, along), np.repeat(rng.permutation(16) % 2 + 1, 20))
        found.append(po.train(write_raster("scene.tif", smooth_scene(rng)), "road.gpkg").summary["held_out"])
    assert np.mean([each["accuracy"] for each in found]) < 0.6


def test_long_strips_side_by_side_are_one_group():
    rng, (field, strip) = np.random.default_rng(0), np.divmod(np.arange(30), 3)
    left, top = rng.uniform(0, 90, 30), 24 * field + 4 * strip
    write_shapes("strips.gpkg", shapely.box(left, top, left + 150, top + 2), field % 2 + 1)
    model = po.train(write_raster("scene.tif", smooth_scene(rng)), "strips.gpkg")
    assert model.summary["held_out"]["units"] <= 10


def test_caps_and_assessments_count_the_same_clusters():
    rng = np.random.default_rng(0)
    scene, labels = write_raster("scene.tif", smooth_scene(rng)), noise("touching polygons", rng)
    with pytest.raises(po.InputError, match=r"needs 29 held-out clusters.* of the 12 there are.*--delta"):
        po.train(scene, labels, positive=1, miss=0.1)
    model = po.train(scene, labels, method="pooled")
    assert po.assess(scene, labels, model=model)["units"] == 24
    po.classify(model, scene, "map.tif")
    assert po.assess("map.tif", labels)["units"] == 24


@pytest.mark.parametrize("island", [False, True])
@pytest.mark.slow
def test_scattered_points_stay_apart_and_give_the_maps_accuracy(island):
    errors, (rows, columns) = [], np.indices((SIDE, SIDE))
    land = (np.hypot(rows - 120, columns - 120) > 95) | (not island)  # a ring, with sea in the middle
    for rng in map(np.random.default_rng, range(6)):
        fields = smooth_scene(rng, 5, 6)
        truth, scene = 1 + (fields[0] + 0.6 * fields[4] > 0), np.where(land, fields[:4], np.nan)
        y, x = rng.permutation(np.argwhere(land))[:600].T
        write_shapes("labels.gpkg", shapely.points(x + 0.5, y + 0.5), truth[y, x])
        model = po.train(write_raster("scene.tif", scene), "labels.gpkg")
        assert (model.summary["unit"], model.summary["held_out"]["units"]) == ("point", 600)
        errors.append(
            model.summary["held_out"]["accuracy"] - np.mean((po.classify(model, scene) == truth)[land])
        )
    assert abs(np.mean(errors)) < 0.015 and np.mean(np.abs(errors)) < 0.03


def test_points_within_polygons_give_an_interval_that_covers_other_polygons(data):
    import geopandas

    folder = data / "scenes/nc_landsat7"
    bands, polygons = sorted(folder.glob("lsat*")), geopandas.read_file(folder / "train.gpkg")
    points = polygons.assign(geometry=polygons.sample_points(60, rng=0)).explode()
    model = po.train(bands, points, class_field="id")
    low, high = model.summary["held_out"]["interval"]
    assert (
        low
        < po.assess(bands, folder / "test.gpkg", model=model, class_field="id")["accuracy"]["value"]
        < high
    )
    assert model.summary["held_out"]["units"] <= 2 * len(polygons)


def patients(seed, name="patient", ids=None):
    rng, who = np.random.default_rng(seed), np.arange(300) // 5
    born = pd.to_datetime(rng.choice(20_000, 60, replace=False) - 9000, unit="D").strftime("%Y-%m-%d")
    frame = pd.DataFrame(rng.normal(size=(60, 6))[who] + rng.normal(0, 0.1, (300, 6)), columns=list("abcdef"))
    ids = np.array([f"Person {i}" for i in rng.permutation(60)]) if ids is None else ids
    return frame.assign(**{name: ids[who]}, dob=born[who], ill=rng.permutation(60)[who] % 2).sample(
        frac=1, random_state=0
    )


@pytest.mark.parametrize("name", ["patient", "PatientID", "wer"])
@pytest.mark.parametrize("ids", [None, 1000 + 7 * np.arange(60)], ids=["text", "numbers"])
def test_a_column_of_subjects_is_the_group_and_no_feature(name, ids):
    models = [po.train(patients(seed, name, ids), target="ill", method="naive") for seed in range(5)]
    assert np.mean([model.summary["held_out"]["accuracy"] for model in models]) < 0.6
    for model in models:
        assert model.features.names == list("abcdef") and model.summary["held_out"]["units"] == 60
    assert f"'{model.summary['group']}' names 60 subjects" in " ".join(model.summary["notes"])


@pytest.mark.parametrize("name", ["mouse", "slide_id", "USUBJID"])
@pytest.mark.parametrize("text", [False, True])
def test_subjects_with_many_rows_and_some_wrong_labels(name, text):
    rng, who = np.random.default_rng(0), np.arange(1200) // 50
    frame = pd.DataFrame(
        rng.normal(size=(24, 6))[who] + rng.normal(0, 0.2, (1200, 6)), columns=list("abcdef")
    )
    frame[name] = np.char.add("K", who.astype(str)) if text else who
    model = po.train(frame, (who < 12) ^ (rng.random(1200) < 0.04), method="pooled")
    assert (model.features.names, model.summary["held_out"]["units"]) == (list("abcdef"), 24)


def test_subjects_whose_second_visits_come_late_in_the_table():
    rng, who = np.random.default_rng(0), np.arange(60_000) % 20_000
    frame = pd.DataFrame(rng.normal(size=(60_000, 30))).add_prefix("f").assign(patient=who, ill=who % 2)
    assert po.train(frame, target="ill", method="naive").summary["group"] == "patient"


def test_a_name_alone_drops_no_predictor():
    rng = np.random.default_rng(0)
    load, kind = rng.integers(0, 100, 1000), rng.integers(0, 4, 1000)
    frame = pd.DataFrame({"user": load, "phone": np.array(["ios", "android", "none", "other"])[kind]})
    for name, y in ("user", load + rng.normal(0, 10, 1000) > 50), ("phone", kind > 1):
        columns = frame[[name]].assign(x=rng.normal(size=1000))
        assert po.train(columns, y, method="naive").features.names == [name, "x"]


@pytest.mark.slow
def test_files_frames_estimators_and_caps_find_the_same_subjects():
    frame = patients(0)
    frame.to_csv("a.csv", index=False)
    model = po.train("a.csv", target="ill", output="model.json")
    text = open("model.json").read()  # noqa: PTH123, SIM115
    assert "Person" not in text and frame.dob[0] not in text
    fitted = po.BayesClassifier().fit(frame.drop(columns="ill"), frame.ill)
    assert fitted.model_.features == model.features and fitted.model_.summary["unit"] == "group"
    decider = po.DecisionClassifier(rules=po.NeymanPearson(1, miss=0.3)).fit(
        frame.drop(columns="ill"), frame.ill
    )
    assert decider.model_.rule.threshold.units == 10
    new = patients(1)
    assert (
        po.assess(new, model=model)["units"]
        == po.assess(po.classify(model, new), target="ill")["units"]
        == 60
    )
    assert po.calibrate(model, new, positive=1, miss=0.2).rule.threshold.units == 30
    with pytest.raises(po.InputError, match="Give --group"):
        po.calibrate(model, new.drop(columns=["patient", "dob"]), positive=1, miss=0.2)


def test_the_user_has_the_last_word():
    frame = patients(0).assign(ward=lambda frame: frame.index // 50)
    by_ward = po.train(frame, target="ill", group="ward")
    assert by_ward.summary["held_out"]["units"] == 6 and by_ward.features.names == list("abcdef")
    alone = po.train(frame, target="ill", group="none")
    assert alone.summary["unit"] == "row" and "patient" in alone.features.names


def test_real_predictors_with_many_values_stay_features():
    rng, n = np.random.default_rng(0), 2000
    town, age, product = rng.integers(0, 150, n), rng.integers(18, 90, n), rng.integers(0, 30, n)
    frame = pd.DataFrame(
        {"town": np.char.add("town ", town.astype(str)), "age": age, "x": rng.normal(size=n)}
    )
    frame = frame.assign(subject=rng.choice(list("abcdef"), n), product=product, patient_age=age + 1)
    for y in rng.random(n) < rng.beta(0.5, 0.5, 150)[town], age > 50, product % 2:
        model = po.train(frame, y, method="naive")
        assert model.features.names == list(frame) and model.summary["unit"] == "row"


def copied(rng, positives, others, copies=10, d=3):
    y = np.repeat([1, 0], [positives, others])
    places = np.repeat(np.arange(len(y)), np.where(y, copies, 1))
    return rng.normal(1.5 * y[:, None], 1, (len(y), d)).round(4)[places], y[places]


@pytest.mark.parametrize("d", [1, 3, 40])
def test_copies_count_once(d):
    X, y = copied(np.random.default_rng(0), 30, 300, d=d)
    with pytest.raises(
        po.InputError, match=r"needs 59 held-out distinct rows of '1', but of the 30 there are"
    ):
        po.train(X, y, positive=1, miss=0.05)
    with pytest.raises(po.InputError, match="of the 30 there are"):
        po.DecisionClassifier(rules=po.NeymanPearson(1, miss=0.05)).fit(X, y)
    model = po.train(X, y, method="pooled")
    assert (
        model.summary["held_out"]["units"]
        == po.assess(X, y, model=model)["units"]
        == len(np.unique(X, axis=0))
    )
    assert "copies" in " ".join(model.summary["notes"])


def test_copies_are_found_in_coarse_columns_and_beside_a_row_number():
    X, y = copied(np.random.default_rng(0), 30, 600)
    for each in (5 * X + 50).round(), np.c_[X, np.arange(len(y))]:
        with pytest.raises(po.InputError, match="needs 59 held-out distinct rows"):
            po.train(each, y, positive=1, miss=0.05, method="pooled")
        assert po.train(each, y, method="pooled").summary["held_out"]["units"] <= 630


def test_rows_of_zeros_are_no_copies():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(1000, 4)) * (rng.random((1000, 1)) < 0.3)
    assert po.train(X, X[:, 0] > 0.5, method="pooled").summary["unit"] == "row"


def test_a_cap_holds_with_copies():
    rng, broken = np.random.default_rng(0), []
    model = po.Model.given(po.Gaussian.given([[0, 0], [1.5, 1.5]], [np.eye(2)] * 2))
    new = rng.normal(1.5, 1, (50_000, 2))
    for _ in range(200):
        capped = po.calibrate(model, *copied(rng, 50, 20, d=2), positive=1, miss=0.1)
        broken.append(np.mean(capped.predict(new) == 0) > 0.1)
    assert np.mean(broken) <= 0.05


def test_rows_that_are_equal_by_chance_count_singly(data):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    for X in (
        rng.binomial(1, 0.3 + 0.4 * y[:, None], (3000, 8)),
        rng.normal(3 * y[:, None], 8, (3000, 2)).round(),
    ):
        assert po.train(X, y, method="naive").summary["held_out"]["units"] == 3000
    held_out = po.train(data / "tables/Titanic.csv", target="Survived").summary["held_out"]
    assert held_out["units"] == 2201 and np.ptp(held_out["interval"]) < 0.04


@given(st.integers(0, 99), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e9]))
def test_only_equal_rows_share_a_number(seed, scale, offset):
    X = offset + scale * np.random.default_rng(seed).integers(-2, 3, (200, 4))
    assert len(np.unique(number_copies(X))) == len(np.unique(X, axis=0))


def test_scribbles_are_said_to_describe_themselves():
    from PIL import Image

    truth = np.indices((60, 60))[1] // 30 + 1
    Image.fromarray(np.random.default_rng(0).normal(80 * truth, 20).clip(1, 255).astype(np.uint8)).save(
        "a.png"
    )
    Image.fromarray(np.uint8(truth * (np.indices((60, 60))[0] % 10 == 0))).save("scribbles.png")
    Image.fromarray(np.uint8(truth)).save("mask.png")
    said = [
        " ".join(po.train("a.png", labels).summary["warnings"]) for labels in ("scribbles.png", "mask.png")
    ]
    assert ["labelled pixels only" in each for each in said] == [True, False]
