"""Edges, Hessians and the taking out of an image's light, against SciPy, scikit-image and known surfaces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.feature import hessian_matrix_eigvals
from synthetic import read_raster, write_raster

import posteriori as po
from posteriori.spatial.block import Block, as_rows
from posteriori.spatial.context import Context

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def derivatives(plane, sigma):
    """The gradient's length and the Hessian's eigenvalues, with the bank's roots and scaling undone."""
    block = Block(as_rows(plane[None]), None, plane.shape)
    *_, edge, high, low = Context(scales=(sigma,), derivatives=True).add_features(block).planes
    return edge**2 / sigma, high * np.abs(high) / sigma**2, low * np.abs(low) / sigma**2


def check_quadratic(coefficients, sigma):
    """A blur only adds a constant to a quadratic surface, and finite differences are exact on one."""
    xx, xy, yy, along, down = coefficients
    y, x = np.indices((70, 75)) - 35.0
    surface = xx * x**2 / 2 + xy * x * y + yy * y**2 / 2 + along * x + down * y
    inside = np.s_[30:40, 30:45]
    edge, high, low = (each[inside] for each in derivatives(surface, sigma))
    slope = np.hypot(xx * x + xy * y + along, xy * x + yy * y + down)[inside]
    np.testing.assert_allclose(edge, slope, atol=1e-8)
    for found, expected in zip([low, high], np.linalg.eigvalsh([[xx, xy], [xy, yy]]), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)


@given(st.tuples(*[st.integers(-5, 5)] * 5), st.sampled_from([1, 2, 4, 8]))
def test_derivatives_of_a_quadratic_surface_are_exact(coefficients, sigma):
    check_quadratic(coefficients, sigma)


def test_source_of_the_derivatives(interpreted):
    check_quadratic((2, -1, -3, 1, 4), 1)


@pytest.mark.parametrize("sigma", [2, 4, 8])
def test_derivatives_agree_with_those_of_a_gaussian(sigma):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 1.5 * sigma)
    hessian = [ndimage.gaussian_filter(plane, sigma, order) for order in [(2, 0), (1, 1), (0, 2)]]
    expected = ndimage.gaussian_gradient_magnitude(plane, sigma), *hessian_matrix_eigvals(hessian)
    for found, reference in zip(derivatives(plane, sigma), expected, strict=True):
        error = (found - reference)[40:-40, 40:-40]
        assert np.abs(error).mean() < 0.08 * np.abs(reference).mean()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_any_window_gives_the_whole_image(tmp_path, dtype):
    rng = np.random.default_rng(0)
    truth = 1 + (np.indices((130, 170)) // 30).sum(axis=0) % 2
    values = rng.normal(100, 8 * truth, (2, 130, 170)).astype(dtype)
    values[:, 50:60, 30:90] = 0
    write_raster(tmp_path / "scene.tif", values, nodata=0)
    write_raster(tmp_path / "labels.tif", truth[None].astype("uint8"))
    model = po.train(tmp_path / "scene.tif", tmp_path / "labels.tif", method="pooled", scales="1,4", smooth=2)
    assert model.context.derivatives
    for size in 1000, 37:
        shares = tmp_path / f"p{size}.tif"
        po.classify(
            model, tmp_path / "scene.tif", tmp_path / f"{size}.tif", probabilities=shares, window_size=size
        )
    np.testing.assert_array_equal(read_raster(tmp_path / "p37.tif"), read_raster(tmp_path / "p1000.tif"))
    assert np.mean(read_raster(tmp_path / "37.tif") == truth) > 0.85


def write_lit(folder, count, light, size):
    """Grey images of a square a little brighter than its ground. `light` and `size` say how much they vary."""
    rng = np.random.default_rng(0)
    for part in "images", "masks":
        (folder / part).mkdir()
    for i in range(count):
        mask, side = np.zeros((64, 64), np.uint8), 36 + round(size * rng.uniform(-1, 1))
        mask[2 : 2 + side, 2 : 2 + side] = 1
        values = rng.normal(120 + light * rng.uniform(-1, 1) + 14 * mask, 10)
        Image.fromarray(values.astype(np.uint8)).save(folder / f"images/{i}.png")
        Image.fromarray(mask).save(folder / f"masks/{i}.png")
    return folder / "images", folder / "masks"


def test_the_default_takes_out_a_light_that_varies(tmp_path):
    model = po.train(*write_lit(tmp_path, 12, light=20, size=0))
    assert model.context.centre.share > 0.9
    assert model.summary["dice"]["mean"] > 0.9


def test_the_default_leaves_a_median_that_moves_with_the_classes(tmp_path):
    model = po.train(*write_lit(tmp_path, 12, light=0, size=22))
    assert model.context.centre.share < 0.1
