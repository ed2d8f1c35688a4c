"""Neighbours as a local prior: against SciPy, on scenes whose right map is known, and with every rule."""

from dataclasses import replace

import dask.array as da
import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window
from scipy import ndimage, special
from synthetic import open_scene, read_raster, write_raster, write_shapes

import posteriori as po
from posteriori.data import halos
from posteriori.decisions import Outputs
from posteriori.spatial import Block, Context
from posteriori.spatial.block import as_rows
from posteriori.spatial.neighbourhood import Neighbourhood
from posteriori.training import spatial

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

FIELD, FIELDS = 24, 8
MEANS = np.array([[1000, 1500, 900], [1060, 1550, 930], [1700, 1100, 1600]])  # two crops, and asphalt


def reference(model, values, valid):
    """The documented formula, in float64."""
    field = model.context.neighbourhood
    logs = model.scorer.scores(as_rows(values)) / model.temperature + 0.7 * model.log_priors[:, None]
    logs = np.where(valid, logs.reshape(-1, *valid.shape), 0)
    joint = logs
    for _ in range(4):
        beliefs = special.softmax(joint, axis=0) * valid
        joint = logs + field.strength * ndimage.gaussian_filter(
            beliefs, 1.5, mode="constant", radius=3, axes=(1, 2)
        )
    return special.softmax(joint / field.temperature, axis=0)


def given_model(classes=3):
    density = po.Gaussian.given(np.arange(classes), np.ones(classes))
    model = po.Model.given(density, priors=np.arange(classes) + 1.0)
    return replace(model, temperature=1.3, context=Context(neighbourhood=Neighbourhood(4, 2)))


def check_field(seed, height, width, classes):
    rng, model = np.random.default_rng(seed), given_model(classes)
    values, valid = rng.normal(1, 2, (1, height, width)), rng.random((height, width)) > 0.15
    values[0, rng.integers(height), rng.integers(width)] = 1e5  # which float32 would score too roughly
    block = Block(as_rows(np.where(valid, values, np.nan)), valid.ravel(), (height, width))
    found = model.predict_block(block, Outputs(probabilities=float)).probabilities.reshape(-1, height, width)
    np.testing.assert_allclose(found[:, valid], reference(model, values, valid)[:, valid], atol=2e-5)
    assert np.isnan(found[:, ~valid]).all()


@given(st.integers(0, 99), st.integers(1, 40), st.integers(1, 150), st.integers(2, 6))
def test_the_field_agrees_with_scipy(seed, height, width, classes):
    check_field(seed, height, width, classes)


def test_source_of_the_field(interpreted):
    check_field(0, 9, 70, 2)


@given(st.integers(0, 99), st.integers(1, 12), st.sampled_from([Neighbourhood(4, 2), 1.0]))
def test_chosen_pixels_get_what_the_whole_map_gives_them(seed, count, smoothing):
    rng, model = np.random.default_rng(seed), given_model()
    model = replace(model, context=Context().with_smoothing(smoothing))
    inner, chosen = np.s_[12:190, 5:208], np.sort(rng.choice(178 * 203, count, replace=False))
    block = Block(rng.normal(1, 2, (200 * 220, 1)), rng.random(200 * 220) > 0.1, (200, 220), inner)
    whole = model.predict_block(block, Outputs(probabilities=float))
    some = model.predict_block(block._replace(chosen=chosen), Outputs(probabilities=float))
    np.testing.assert_array_equal(some.probabilities, whole.probabilities[:, chosen])
    np.testing.assert_array_equal(some.labels, whole.labels[chosen])


def farmland(seed):
    """Fields of two crops that single pixels confuse, some yards, and roads one pixel wide."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(np.arange(FIELDS**2) % 5 % 3).reshape(FIELDS, FIELDS)
    truth = np.kron(kinds, np.ones((FIELD, FIELD), int))
    road = np.zeros(truth.shape, bool)
    road[FIELD * 3], road[:, FIELD * 5] = True, True
    road[np.arange(FIELD), np.arange(FIELD)] = True
    truth[road] = 2
    values = rng.normal(MEANS[truth], 50).astype(np.uint16).transpose(2, 0, 1)
    return values, truth + 1, road, kinds + 1


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder, (values, _, _, kinds) = tmp_path_factory.mktemp("farm"), farmland(0)
    scene = write_raster(folder / "scene.tif", values)
    rows, columns = np.indices(kinds.shape).reshape(2, -1)[:, 1:] * FIELD
    boxes = shapely.box(columns + 8, rows + 8, columns + 16, rows + 16)
    labels = write_shapes(folder / "labels.gpkg", boxes, kinds.ravel()[1:])
    return po.train(scene, labels), scene, labels


def scattered_points(folder, truth, count):
    rows, columns = np.divmod(
        np.random.default_rng(0).choice(truth.size, count, replace=False), truth.shape[1]
    )
    return write_shapes(
        folder / "points.gpkg", shapely.points(columns + 0.5, rows + 0.5), truth[rows, columns]
    )


def mapped(model, scene, folder, **options):
    po.classify(model, scene, folder / "map.tif", probabilities=folder / "p.tif", overwrite=True, **options)
    return read_raster(folder / "map.tif"), read_raster(folder / "p.tif")


def test_a_road_stays_while_speckle_goes_and_the_posteriors_gain(farm, tmp_path):
    values, truth, road, _ = farmland(1)
    scene = write_raster(tmp_path / "new.tif", values)
    (found, after), (alone, before), (blurred, _) = (
        mapped(farm[0], scene, tmp_path, smooth=s) for s in (None, 0, 1.5)
    )
    assert np.mean(found[road] == 3) > 0.98 and np.mean(blurred[road] == 3) < 0.6
    crops = truth < 3
    assert np.mean((found != truth)[crops]) < np.mean((alone != truth)[crops]) / 4
    brier = [
        ((each - (np.arange(1, 4)[:, None, None] == truth)) ** 2).sum(axis=0).mean()
        for each in (after, before)
    ]
    assert brier[0] < brier[1] / 2
    assert farm[0].summary["held_out"]["accuracy"] == pytest.approx(np.mean(found == truth), abs=0.03)


@pytest.mark.parametrize("layout", [{}, {"compress": "deflate"}, {"compress": "lzw", "tiled": True}])
def test_windows_threads_and_layout_change_no_bit(farm, tmp_path, layout):
    values = np.tile(farmland(1)[0], (1, 3, 4))[:, :531, :701].astype(np.float32)
    values[1, 100:140, 500:530] = np.nan
    scene = write_raster(tmp_path / "new.tif", values, **layout)
    for missing in "nodata", "marginalize":
        whole = mapped(farm[0], scene, tmp_path, window_size=1024, threads=1, missing=missing)
        for options in {"window_size": 97, "threads": 3}, {}:
            for found, wanted in zip(
                mapped(farm[0], scene, tmp_path, missing=missing, **options), whole, strict=True
            ):
                np.testing.assert_array_equal(found, wanted)
    po.classify(farm[0], scene, tmp_path / "only.tif", missing="marginalize")
    np.testing.assert_array_equal(read_raster(tmp_path / "only.tif"), whole[0])


@pytest.mark.parametrize(("room", "most"), [(2**30, 1), (0, 2)])
def test_a_compressed_tile_is_decoded_once_or_without_room_twice(tmp_path, monkeypatch, room, most):
    monkeypatch.setattr(halos, "KEPT_BYTES", room)
    values = np.random.default_rng(0).integers(0, 200, (2, 1500, 1400), np.uint8)
    path = write_raster(tmp_path / "a.tif", values, tiled=True, compress="deflate", nodata=7)
    scene, context, read = open_scene(path), Context(neighbourhood=Neighbourhood(4)), []
    plain, own = scene.reader(context), scene.read
    wanted = [plain(piece) for piece in scene.pieces(context)]
    monkeypatch.setattr(
        scene, "read", lambda window, **options: read.append(window) or own(window, **options)
    )
    for found, block in zip(map(scene.reader_of_all(context), scene.pieces(context)), wanted, strict=True):
        assert np.array_equal(found.rows, block.rows) and np.array_equal(found.valid, block.valid)
    assert len(set(read)) == 9 and max(map(read.count, read)) == most and Window(512, 512, 512, 512) in read


def test_named_methods_and_smooth_0_stay_per_pixel(farm):
    model, scene, labels = farm
    assert model.context.neighbourhood and not model.with_smoothing(2).context.neighbourhood
    for options in {"method": "maxlik"}, {"method": "student"}, {"smooth": 0}:
        assert not po.train(scene, labels, **options).context.spatial


def test_neighbours_are_left_out_where_they_tell_nothing():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 3, (300, 300))
    scene = rng.normal(truth[..., None], 1, (300, 300, 2))
    labels = np.where((np.indices(truth.shape) % 10 == 0).all(axis=0), truth, 0)
    assert not po.train(scene, labels).context.spatial


def test_rows_get_each_pixels_own_answer_unless_a_cap_counts_on_neighbours(farm, tmp_path):
    model, scene, labels = farm
    values, truth, *_ = farmland(1)
    table = pl.DataFrame(as_rows(values), model.bands.names)
    table.write_csv(tmp_path / "rows.csv")
    alone = mapped(model, write_raster(tmp_path / "new.tif", values), tmp_path, smooth=0)[0].ravel()
    po.classify(model, tmp_path / "rows.csv", tmp_path / "out.csv")
    rows = as_rows(values)
    for found in (
        model.predict(rows),
        po.classify(model, rows),
        po.classify(model, da.from_array(rows, (9000, 3))),
    ):
        np.testing.assert_array_equal(found, alone)
    assert po.assess(rows, truth.ravel(), model=model)["accuracy"]["value"] == np.mean(alone == truth.ravel())
    assert po.inspect(model, rows, row=5)["case"]["decision"] == str(alone[4])
    np.testing.assert_array_equal(pl.read_csv(tmp_path / "out.csv")["predicted"], alone)

    cap = {"positive": 2, "miss": 0.2, "control": "average"}
    capped = po.train(tmp_path / "new.tif", scattered_points(tmp_path, truth, 700), **cap)
    assert capped.context.neighbourhood and capped.predict_proba(rows).shape == (len(rows), 3)
    for refused in (lambda: capped.predict(as_rows(values)), lambda: po.classify(capped, as_rows(values))):
        with pytest.raises(po.InputError, match="cap was set on pixels with their neighbours"):
            refused()
    with pytest.raises(po.InputError, match="void"):
        capped.with_smoothing(0)

    # A cap that is set on rows, polygons or the densities is one for single pixels, in a scene too.
    table.with_columns(kind=truth.ravel()).sample(3000, seed=0).write_csv(tmp_path / "known.csv")
    on_rows = po.calibrate(model, tmp_path / "known.csv", target="kind", **cap)
    anew = po.calibrate(capped, tmp_path / "known.csv", target="kind", smooth=0, **cap)
    for own in (
        on_rows,
        anew,
        po.train(scene, labels, **cap),
        po.train(scene, labels, **cap | {"control": "model"}),
    ):
        found = mapped(own, tmp_path / "new.tif", tmp_path)[0]
        assert not own.context.spatial and 0.05 < np.mean(found[truth == 2] != 2) < 0.24


def test_priors_novelty_and_rejection_work_with_neighbours(farm, tmp_path):
    model, scene, labels = farm
    shares = [
        np.mean(mapped(model, scene, tmp_path, priors=[a, 1 - a, 0.5])[0] == 1) for a in (0, 0.05, 0.5, 0.95)
    ]
    assert shares == sorted(set(shares)) and shares[0] == 0
    raster = write_raster(tmp_path / "priors.tif", np.ones((3, 192, 192)) * np.c_[[0.1, 0.6, 0.3]][..., None])
    found = [mapped(model, scene, tmp_path, priors=each)[1] for each in (raster, [0.1, 0.6, 0.3])]
    np.testing.assert_allclose(*found, atol=1e-4)

    values = farmland(1)[0].copy()
    values[:, 40, 40] = 5000, 20, 5000
    wary = po.train(scene, labels, novelty=0.001, reject=0.6)
    found, posteriors = mapped(wary, write_raster(tmp_path / "odd.tif", values), tmp_path)
    rejected, novel, _ = wary.classes.codes.outcomes[3:]
    assert found[40, 40] == novel and 0 < np.mean(found == novel) < 0.01
    np.testing.assert_array_equal(
        (found == rejected)[found != novel], (posteriors.max(axis=0) < 0.6)[found != novel]
    )


def test_a_large_scene_is_validated_on_strips_of_it(monkeypatch):
    rng = np.random.default_rng(0)
    truth = np.kron(rng.integers(1, 3, (40, 30)), np.ones((30, 30), int))
    scene = rng.normal(truth[..., None], 3, (*truth.shape, 2)).astype(np.float32)
    truth[(np.indices(truth.shape) % 30 < 2).any(axis=0)] = 0
    sampled = po.train(scene, truth)
    monkeypatch.setattr(spatial, "MOST_MAPPED", np.inf)
    whole = po.train(scene, truth)
    assert ["a sample" in " ".join(each.summary["notes"]) for each in (sampled, whole)] == [True, False]
    assert sampled.summary["held_out"]["accuracy"] == pytest.approx(
        whole.summary["held_out"]["accuracy"], abs=0.015
    )


@pytest.mark.parametrize("drawn", [True, False])
def test_a_cap_holds_on_the_whole_map_with_its_borders(tmp_path, drawn):
    rng = np.random.default_rng(0)
    truth = np.kron(rng.integers(1, 3, (40, 40)), np.ones((10, 10), int))
    scene = write_raster(tmp_path / "a.tif", rng.normal(truth, 1.2, (2, 400, 400)))
    interiors = (np.abs(np.indices(truth.shape) % 10 - 4.5) < 3).all(axis=0)
    labels = truth * interiors if drawn else scattered_points(tmp_path, truth, 3000)
    model = po.train(scene, labels, positive=2, miss=0.05)
    assert bool(model.context.neighbourhood) != drawn
    assert 0.01 < np.mean(mapped(model, scene, tmp_path)[0][truth == 2] != 2) < 0.05
