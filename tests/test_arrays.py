"""NumPy, Dask and xarray data give what the file gives."""

import dask
import dask.array as da
import numpy as np
import pytest
import rioxarray
import xarray as xr
from cases import blobs
from synthetic import read_raster, separable_scene, write_raster

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
NAMES = ["B02", "B03", "B04", "B08"]
CONTEXTS = [{}, {"features": True, "smooth": 2, "normalize": True}]


@pytest.fixture
def files(tmp_path):
    values, truth = separable_scene(90, 120, noise=300)
    values = values.clip(1)
    values[1, 10:20, 30:70] = 0
    write_raster(tmp_path / "scene.tif", values, names=NAMES, nodata=0)
    write_raster(tmp_path / "labels.tif", truth.astype("uint8"))
    return tmp_path / "scene.tif", tmp_path / "labels.tif"


def never(*_, **__):
    raise AssertionError("Something was computed")


@pytest.mark.parametrize("context", CONTEXTS, ids=["plain", "context"])
@pytest.mark.parametrize("chunks", [None, {"band": 1, "y": 40, "x": 17}])
def test_cube_equals_the_file(files, tmp_path, context, chunks):
    model = po.train(*files, method="maxlik", **context)
    po.classify(model, files[0], tmp_path / "map.tif", probabilities=tmp_path / "p.tif")
    cube = rioxarray.open_rasterio(files[0], chunks=chunks)
    with dask.config.set(scheduler=never):
        result = po.classify(model, cube.isel(band=[3, 1, 0, 2]), probabilities=True, confidence=True)
        labels = po.classify(model, cube)
    assert (labels.chunks is None) == (chunks is None)
    np.testing.assert_array_equal(labels, read_raster(tmp_path / "map.tif"))
    np.testing.assert_array_equal(result["map"], labels)
    np.testing.assert_array_equal(result["probabilities"], read_raster(tmp_path / "p.tif"))
    assert (labels.rio.crs, labels.rio.transform(), labels.rio.nodata) == (
        cube.rio.crs,
        cube.rio.transform(),
        255,
    )


@pytest.mark.parametrize("context", CONTEXTS, ids=["plain", "context"])
def test_dataset_with_time(files, context):
    model, cube = po.train(*files, method="maxlik", **context), rioxarray.open_rasterio(files[0], masked=True)
    dates = [cube, cube.copy(data=cube.values[:, :, ::-1] * 1.1)]
    stack = (
        xr.concat(dates, "time")
        .assign_coords(band=NAMES, time=[2020, 2021])
        .transpose("x", "time", "y", "band")
    )
    dataset = (
        stack.to_dataset("band")[NAMES[::-1]]
        .assign(other=lambda each: each["B02"])
        .chunk({"time": 1, "x": 50})
    )
    result = po.classify(model, dataset)
    assert result.dims == ("x", "time", "y")
    for year, date in zip([2020, 2021], dates, strict=True):
        np.testing.assert_array_equal(result.sel(time=year).T, po.classify(model, date))


def test_plain_arrays(files):
    model, values = po.train(*files, method="maxlik"), read_raster(files[0])
    expected = po.classify(model, rioxarray.open_rasterio(files[0]))
    for layout in (
        values,
        values.transpose(1, 2, 0),
        da.from_array(values, chunks=30),
        values.reshape(4, -1).T,
    ):
        found = np.reshape(po.classify(model, layout, nodata=0), expected.shape)
        np.testing.assert_array_equal(found[20:], expected[20:])


def test_wrong_bands_and_units_are_refused(files):
    model, cube = po.train(*files, method="maxlik"), rioxarray.open_rasterio(files[0], chunks=True)
    with pytest.raises(po.InputError, match="B08"):
        po.classify(model, cube.assign_coords(band=["B02", "B03", "B04", "B11"]))
    with pytest.raises(po.InputError, match="other units"):
        po.classify(model, cube / 10_000).compute()


@pytest.mark.parametrize("chunks", [None, 32])
def test_training_on_a_cube_equals_the_file(files, chunks):
    cube, labels = (rioxarray.open_rasterio(path, chunks=chunks) for path in files)
    ours, theirs = (
        po.train(cube, labels.squeeze("band", drop=True), method="maxlik"),
        po.train(*files, method="maxlik"),
    )
    assert ours.features.names == NAMES
    np.testing.assert_allclose(ours.scorer.covariances, theirs.scorer.covariances, rtol=1e-10)


def test_training_on_dask_rows_reduces_all_of_them():
    X, y = blobs(n=90_000)
    lazy = da.from_array(X, chunks=(7000, 2)), da.from_array(y, chunks=9000)
    expected = po.BayesClassifier(po.Gaussian(shrinkage=0)).fit(X, y).model_.scorer.covariances
    for model in (
        po.train(*lazy, method="maxlik"),
        po.BayesClassifier(po.Gaussian(shrinkage=0)).fit(*lazy).model_,
    ):
        np.testing.assert_allclose(model.scorer.covariances, expected, rtol=1e-10)


def test_variables_keep_their_own_nodata_and_need_no_dates(files):
    model, cube = po.train(*files, method="maxlik"), rioxarray.open_rasterio(files[0], masked=True)
    dataset = cube.assign_coords(band=NAMES).to_dataset("band")
    dataset["B02"] = dataset["B02"].astype("float64").expand_dims(time=2)
    dataset["B03"] = dataset["B03"].fillna(-9999.9).astype("float32").assign_attrs(_FillValue=-9999.9)
    dataset["time_bounds"] = ("time", "ends"), np.zeros((2, 2))
    np.testing.assert_array_equal(po.classify(model, dataset).isel(time=1), po.classify(model, cube))


def test_one_band_needs_no_dimension(files):
    cube, labels = (rioxarray.open_rasterio(path) for path in files)
    model = po.train(cube[0], labels, method="maxlik")
    np.testing.assert_array_equal(po.classify(model, cube[0]), po.classify(model, cube[:1]))


def test_gaps_in_labels_are_no_class(files):
    values, truth = read_raster(files[0]), read_raster(files[1]).reshape(90, 120).copy()
    truth[:5] = 4
    masked = np.ma.masked_equal(truth, 4)
    for labels in masked, da.from_array(masked, chunks=40):
        assert po.train(values, labels, method="maxlik").classes.names == ("1", "2", "3")
    for gap, unlabelled in ("", None), (None, None), (np.nan, None), ("x", "x"):
        labels = np.array(["", "a", "b", "c", gap], object)[truth]
        assert po.train(values, labels, method="maxlik", unlabelled=unlabelled).classes.names == tuple("abc")


def test_labels_are_aligned_despite_rounding(files):
    cube, labels = (rioxarray.open_rasterio(path) for path in files)
    moved = labels.assign_coords(x=labels.x + 1e-7 * (np.arange(120) % 2))
    ours, theirs = (po.train(cube, each, method="maxlik") for each in (moved, labels))
    np.testing.assert_array_equal(ours.scorer.covariances, theirs.scorer.covariances)


def test_training_on_an_array_writes_a_report(tmp_path):
    po.train(*blobs(), method="maxlik", report=tmp_path / "report.html")
    assert "held-out rows" in (tmp_path / "report.html").read_text()
