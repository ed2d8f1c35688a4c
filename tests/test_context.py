"""Features, smoothing and the colour table, against SciPy and against one window for the whole image."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from synthetic import read_raster, write_raster

import posteriori as po
from posteriori.spatial.block import Block, as_rows
from posteriori.spatial.context import Context

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def masked_blur(plane, valid, sigma):
    def blur(values):
        return ndimage.gaussian_filter(
            values.astype(float), sigma, mode="constant", radius=int(np.ceil(3 * sigma))
        )

    return blur(np.where(valid, plane, 0)) / np.maximum(blur(valid), 1e-300)


def check_features(seed, height, width, sigma):
    rng = np.random.default_rng(seed)
    values, valid = rng.normal(50, 10, (2, height, width)), rng.random((height, width)) > 0.2
    values[:, ~valid] = -9999
    block = Block(as_rows(values), valid.ravel(), (height, width))
    features = Context(scales=(sigma,)).add_features(block).planes
    for band, blurred, deviation in zip(values, features[2:4], features[4:], strict=True):
        mean = masked_blur(band, valid, sigma)
        np.testing.assert_allclose(blurred[valid], mean[valid], rtol=1e-10)
        np.testing.assert_allclose(
            (deviation**4)[valid], (masked_blur(band**2, valid, sigma) - mean**2)[valid], atol=1e-8
        )


@given(st.integers(0, 99), st.integers(1, 80), st.integers(1, 150), st.sampled_from([0.5, 2, 8]))
def test_features_agree_with_scipy(seed, height, width, sigma):
    check_features(seed, height, width, sigma)


def test_source_of_the_blur(interpreted):
    check_features(0, 9, 40, 1)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Squares of two classes that single pixels hardly tell apart, with a hole of nodata."""
    folder, rng = tmp_path_factory.mktemp("noisy"), np.random.default_rng(0)
    truth = 1 + (np.indices((120, 160)) // 20).sum(axis=0) % 2
    values = rng.normal(100 + 6 * truth, 6, (2, 120, 160)).astype("float32")
    values[0, 50:60, 30:90] = np.nan
    write_raster(folder / "scene.tif", values)
    write_raster(folder / "labels.tif", truth[None].astype("uint8"))
    return folder / "scene.tif", folder / "labels.tif", truth, ~np.isnan(values[0])


def mapped(model, scene, folder, **options):
    po.classify(model, scene, folder / "map.tif", probabilities=folder / "p.tif", overwrite=True, **options)
    return read_raster(folder / "map.tif").squeeze(), read_raster(folder / "p.tif")


def test_smoothing_blurs_the_posteriors_around_nodata(noisy, tmp_path):
    scene, labels, truth, valid = noisy
    model = po.train(scene, labels, method="maxlik")
    (plain, raw), (smooth, blurred) = (mapped(model, scene, tmp_path, smooth=sigma) for sigma in (0, 2))
    np.testing.assert_allclose(blurred[0][valid], masked_blur(raw[0], valid, 2)[valid], atol=1e-6)
    assert np.isnan(blurred[:, ~valid]).all()
    assert (smooth[~valid] == 255).all()
    assert np.mean(smooth[valid] == truth[valid]) > np.mean(plain[valid] == truth[valid]) + 0.15


@pytest.mark.parametrize("missing", ["nodata", "marginalize"])
def test_any_window_gives_the_whole_image(noisy, tmp_path, missing):
    scene, labels, *_ = noisy
    options = {"features": True, "normalize": True, "smooth": 3, "reject": 0.6, "novelty": 0.01}
    po.train(scene, labels, method="maxlik", output=tmp_path / "model.json", **options)
    whole = mapped(tmp_path / "model.json", scene, tmp_path, window_size=1000, missing=missing)
    assert {1, 2, 253, 254} <= set(np.unique(whole[0]))
    for size in 17, 64:
        parts = mapped(tmp_path / "model.json", scene, tmp_path, window_size=size, missing=missing)
        np.testing.assert_array_equal(parts[0], whole[0])
        np.testing.assert_allclose(parts[1], whole[1], atol=0 if missing == "nodata" else 1e-7, rtol=0)


def test_a_cap_is_set_after_smoothing_and_then_freezes_it(noisy, tmp_path):
    scene, labels, truth, valid = noisy
    model = po.train(scene, labels, method="maxlik", smooth=3, positive=2, miss=0.1, control="empirical")
    missed = mapped(model, scene, tmp_path)[0][valid & (truth == 2)] != 2
    assert missed.mean() == pytest.approx(0.1, abs=0.05)
    for change in {"smooth": 0}, {"priors": [0.9, 0.1]}:
        with pytest.raises(po.InputError, match="calibrate"):
            mapped(model, scene, tmp_path, **change)


@pytest.mark.parametrize("density", [po.Gaussian(shrinkage=0), po.Mixture(2, 0.01), po.Histogram(8)], ids=str)
def test_colour_table_changes_no_decision(density):
    rng = np.random.default_rng(0)
    colours = (rng.normal(128, 12, (200_000, 3))).astype(np.uint8)
    y = (colours[:2000].sum(axis=1) + rng.normal(0, 20, 2000)) > 384
    fitted = po.DecisionClassifier(po.BayesClassifier(density), po.Reject(0.7)).fit(colours[:2000], y * 7)
    expected = fitted.predict(colours.astype(float))
    for layout in colours, colours, np.asfortranarray(colours):  # the second time, every colour is known
        np.testing.assert_array_equal(fitted.predict(layout), expected)


def test_priors_have_no_say_in_the_smoothing(tmp_path):
    rng, mask = np.random.default_rng(0), np.zeros((48, 48), np.uint8)
    mask[16:27, 16:27] = 1
    for part in "images", "masks":
        (tmp_path / part).mkdir()
    for i in range(4):
        Image.fromarray(rng.normal(100 + 25 * mask, 20).astype(np.uint8)).save(
            tmp_path / "images" / f"{i}.png"
        )
        Image.fromarray(mask).save(tmp_path / "masks" / f"{i}.png")
    usual, equal = (
        po.train(tmp_path / "images", tmp_path / "masks", priors=priors, features=False, normalize=False)
        for priors in (None, "equal")
    )
    assert usual.context == equal.context
