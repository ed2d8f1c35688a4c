"""Which band is which, what is nodata, and series and tiles of plain files."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
import rioxarray
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.enums import ColorInterp
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from scipy import stats
from synthetic import GRID, UTM, grid, read_raster, training_boxes, write_raster, write_shapes
from test_products import NODATA, TRUTH, VALUES, here, mapped, pixels, train  # noqa: F401

import posteriori as po
from posteriori.io.raster import FileLayer, Grid, decoded

pytestmark = [
    pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning"),
    pytest.mark.usefixtures("here"),
]

NAMES = ["B2", "B3", "B4", "B8"]
DATES = ["2021-04-01", "2021-05-01", "2021-06-01", "2021-07-01"]


def right(model, inputs, **options):
    return np.mean(mapped(model, inputs, **options) == TRUTH)


@pytest.mark.parametrize("spelling", ["Band {} (560 Nanometers)", "band_{}", "Band {}"])
def test_a_place_is_not_a_sensors_name(spelling):
    model = train(write_raster("a.tif", VALUES, names=NAMES))
    other = write_raster("b.tif", np.r_[VALUES, VALUES], names=[spelling.format(k) for k in range(1, 9)])
    for scene in other, rioxarray.open_rasterio(other):
        with pytest.raises(po.InputError, match="--bands"):
            mapped(model, scene)
    assert right(model, other, bands="1-4") > 0.99


@pytest.mark.parametrize(
    ("stems", "names"),
    [
        (["s_20210401", "s_20210501", "s_20210601", "s_20210701"], ["NDVI"]),
        (["x_B5", "x_B6_VCID_1", "x_B6_VCID_2", "x_B7"], None),
        (["spring_B4", "spring_B8", "autumn_B4", "autumn_B8"], None),
        (["spring", "autumn"], ["red", "nir"]),
        (["spring", "autumn"], None),
        (["2021-04-01", "2021-07-01"], ["B04", "B08"]),
    ],
)
def test_files_whose_bands_have_the_same_names_may_come_in_any_order(stems, names):
    parts = np.split(VALUES, len(stems))
    files = [write_raster(f"{stem}.tif", part, names=names) for stem, part in zip(stems, parts, strict=True)]
    assert right(train(files), files[::-1]) > 0.99


def test_names_that_repeat_in_one_file_keep_the_others():
    model = train(write_raster("a.tif", VALUES, names=["red", "nir", "red", "swir"]))
    assert (
        right(model, write_raster("b.tif", VALUES[[3, 0, 1, 2]], names=["swir", "red", "nir", "red"])) > 0.99
    )


@pytest.mark.parametrize(("fill", "dtype"), [(0, "uint16"), (-9999, "float32")])
def test_an_undeclared_border_is_nodata(fill, dtype):
    values = VALUES.astype(dtype)
    values[:, :, :6], values[0, 30, 30] = fill, 0
    model = train(scene := write_raster("a.tif", values))
    assert f"{fill} in every band" in " ".join(model.summary["notes"])
    np.testing.assert_array_equal(mapped(model, scene) == NODATA, np.indices(TRUTH.shape)[1] < 6)
    assert NODATA not in mapped(model, scene, nodata=1e9, check_units=False)
    assert pixels(write_raster("flags.tif", (values > 1500).astype(np.uint8)))[1].valid is None


def test_nodata_values_hide_a_pixel_only_if_every_band_has_its_own():
    values = VALUES.copy()
    values[:, 5, 5], values[0, 9, 9] = (7, 8, 9, 10), 7
    with rasterio.open(write_raster("a.tif", values), "r+") as dataset:
        dataset.update_tags(NODATA_VALUES="7 8 9 10")
    assert np.flatnonzero(~pixels("a.tif")[1].valid).tolist() == [305]


@pytest.mark.parametrize(
    ("dtype", "opaque"), [("float32", 255), ("float32", 1), ("int16", 32767), ("uint16", None)]
)
@pytest.mark.parametrize("driver", ["GTiff", "VRT"])
def test_a_band_that_is_tagged_as_alpha_goes_by_its_values(dtype, opaque, driver):
    values = VALUES.astype(dtype)
    if opaque:
        values[3], values[3, :2] = opaque, 0
    with rasterio.open(write_raster("a.tif", values), "r+") as dataset:
        dataset.colorinterp = [*dataset.colorinterp[:3], ColorInterp.alpha]
    rasterio.shutil.copy("a.tif", "copy", driver=driver)
    names, block = pixels("copy")
    assert (len(names), 0 if block.valid is None else np.sum(~block.valid)) == (
        (3, 120) if opaque else (4, 0)
    )


def test_bad_and_empty_bands_are_left_out_and_named():
    values = np.insert(VALUES.astype(np.int16), [1, 3], [TRUTH * 500.0, np.full(TRUTH.shape, -1)], axis=0)
    write_raster("a.img", values, driver="ENVI", nodata=-1)
    Path("a.hdr").write_text(Path("a.hdr").read_text() + "bbl = {1, 0, 1, 1, 1, 1}\n")
    Path("a.img.aux.xml").unlink(missing_ok=True)
    model = train("a.img")
    notes = " ".join(model.summary["notes"])
    assert (
        "'band 2': left out as marked as bad" in notes and "'band 5': left out for having no value" in notes
    )
    assert len(model.bands) == 4 and not model.context.marginalize and right(model, "a.img") > 0.99


def test_xarray_is_scaled_as_its_file_is_and_only_once():
    for scales in (1e-4, 1e-3, 1e-4, 1e-2), (1e-4,) * 4:
        with rasterio.open(write_raster("a.tif", VALUES, names=NAMES), "r+") as dataset:
            dataset.scales, dataset.offsets = scales, (0.5,) * 4
        raw, wanted = rioxarray.open_rasterio("a.tif"), pixels("a.tif")[1].rows
        by_hand = (raw * np.reshape(scales, (4, 1, 1)) + 0.5).assign_attrs(raw.attrs)
        for array in raw, raw.astype(float), by_hand, rioxarray.open_rasterio("a.tif", masked=True):
            np.testing.assert_allclose(pixels(array)[1].rows, wanted)
        np.testing.assert_allclose(pixels(raw.sel(band=[4, 2]))[1].rows, wanted[:, [3, 1]])


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.hdf", "HDF4"), ("a.bil", "needs its header, 'a.hdr'"), ("a.vrt", "one is missing")],
)
def test_a_sound_file_that_cannot_be_read_gets_its_true_cause(name, message):
    rasterio.shutil.copy(write_raster("source.tif", VALUES), "a.vrt", driver="VRT")
    Path("source.tif").unlink()
    for other in "a.hdf", "a.bil":
        Path(other).write_bytes(VALUES.tobytes())
    with pytest.raises(po.InputError, match=message):
        train(name)


def test_a_band_of_quality_as_a_mask_hides_its_clouds():
    model, marks = train(scene := write_raster("a.tif", VALUES)), np.arange(3600).reshape(60, 60)
    for name, hidden in ("T33_SCL_20m", np.isin(marks, [0, 1, 3, 8, 9, 10])), ("L8_QA_PIXEL", marks % 32 > 0):
        mask = write_raster(f"{name}.tif", marks.astype(np.uint16))
        np.testing.assert_array_equal(mapped(model, scene, mask=mask) == NODATA, hidden)
    files = [write_raster(f"T33_{name}_10m.tif", band) for name, band in zip(NAMES, VALUES, strict=True)]
    assert np.sum(~pixels([*files, "T33_SCL_20m.tif"], mask="SCL=3,8")[1].valid) == 2


def cloudy_series():
    clouds = np.arange(4)[:, None, None] == np.indices(TRUTH.shape)[0] // 5 % 4
    return np.where(clouds, 9000, VALUES).astype(np.uint16), clouds.astype(np.uint8)


def test_a_mask_for_each_date_is_the_same_as_gaps():
    (values, clouds), names = cloudy_series(), [f"NDVI_{date}" for date in DATES]
    gaps, raw = (
        write_raster("gaps.tif", values, names=names, nodata=9000),
        write_raster("raw.tif", values, names=names),
    )
    by_date = write_raster("turned.tif", clouds[::-1], names=[f"CLM_{date}" for date in DATES[::-1]])
    apart = [write_raster(f"cloud_{date}.tif", each) for date, each in zip(DATES, clouds, strict=True)]
    model = train(gaps, method="auto")
    assert model.context.marginalize and right(model, gaps) > 0.99
    for mask in write_raster("clouds.tif", clouds), by_date, apart, clouds:
        np.testing.assert_array_equal(train(raw, mask=mask, method="auto").scorer.means, model.scorer.means)
        np.testing.assert_array_equal(mapped(model, raw, mask=mask), mapped(model, gaps))
    lazy = rioxarray.open_rasterio(raw, chunks={"x": 25})
    np.testing.assert_array_equal(po.classify(model, lazy, mask=by_date), mapped(model, gaps))
    with pytest.raises(po.InputError, match="usable"):
        train(gaps, missing="nodata")


def test_a_date_that_is_absent_is_a_gap_and_lowers_the_confidence():
    values = np.random.default_rng(0).normal(TRUTH, 1.5, (6, 60, 60))
    names = [f"{kind}_{step}" for kind in ("ndvi", "evi") for step in (1, 2, 3)]
    model = train(write_raster("a.tif", values, names=names))
    kept = [0, 2, 3, 5]
    with pytest.warns(po.PosterioriWarning, match="lacks 2 bands"):
        mapped(
            model, write_raster("b.tif", values[kept], names=[names[j] for j in kept]), confidence="less.tif"
        )
    rows = np.where(np.isin(range(6), kept), values.reshape(6, -1).T, np.nan)
    np.testing.assert_allclose(
        read_raster("less.tif").ravel(), model.predict_proba(rows).max(axis=1), atol=1e-6
    )
    mapped(model, "a.tif", confidence="all.tif")
    assert read_raster("less.tif").mean() < read_raster("all.tif").mean() - 0.03
    with pytest.raises(po.InputError, match="trained on 6 bands"):
        mapped(model, write_raster("c.tif", values[:5], names=names[:5]))


def check_gaps(seed, d, n):
    rng = np.random.default_rng(seed)
    means, root = rng.normal(size=(3, d)), rng.normal(size=(d, 2 * d))
    X = rng.normal(size=(n, d))
    X[np.repeat(rng.random((n, d)) < 0.4, rng.integers(1, 30, n), axis=0)[:n]] = np.nan
    X[0, 0] = np.nan
    found = po.Gaussian.given(means, root @ root.T, "pooled").scores(X, relative=True)
    for x, scores in list(zip(X, found.T, strict=True))[:: n // 12 + 1]:
        known = ~np.isnan(x)
        covariance = (root @ root.T)[np.ix_(known, known)]
        wanted = np.zeros(3)
        if known.any():
            wanted = stats.multivariate_normal(x[known], covariance).logpdf(means[:, known])
        np.testing.assert_allclose(scores - scores[0], wanted - wanted[0], atol=1e-8)


@given(st.integers(0, 99), st.sampled_from([1, 5, 64, 70]), st.integers(1, 300))
def test_pooled_scores_with_gaps_agree_with_scipy(seed, d, n):
    check_gaps(seed, d, n)


def test_source_of_the_pooled_scores(interpreted):
    check_gaps(0, 4, 70)


@given(st.integers(1, 4), st.integers(-9, 9), st.integers(-9, 9), st.integers(0, 20))
def test_a_coarser_or_moved_grid_is_read_as_gdals_warper_reads_it(factor, down, across, start):
    write_raster(
        "a.tif", VALUES[:, :12, :15], transform=GRID * Affine.translation(across, down) * Affine.scale(factor)
    )
    layer, window = FileLayer("a.tif"), Window(start, 3, 20, 30)
    layer.align(Grid(40, 40, GRID, layer.grid.crs))
    values, covered = layer.read([1, 2, 3, 4], window)
    with rasterio.open("a.tif") as source, WarpedVRT(source, transform=GRID, width=40, height=40) as warped:
        np.testing.assert_array_equal(values * covered, warped.read(window=window))


def test_tiles_give_the_map_of_the_whole():
    model = train(write_raster("whole.tif", VALUES, names=NAMES), method="auto")
    east = VALUES[::-1, :, 25:].copy()
    east[:, :, :4] = 0  # a border over the other tile
    tiles = (
        write_raster("e.tif", east, names=NAMES[::-1], transform=grid(left=500_250)),
        write_raster("w.tif", VALUES[:, :, :33], names=NAMES),
    )
    np.testing.assert_array_equal(mapped(model, tiles), mapped(model, "whole.tif"))
    assert train(tiles).summary["rows"] == [300] * 3


def test_a_folder_of_scenes_with_a_file_of_labels_for_each():
    for folder in "scenes", "labels":
        Path(folder).mkdir()
    for k, crs in enumerate([UTM, "EPSG:32610", "EPSG:32750"]):
        write_raster(f"scenes/{k}.tif", VALUES + k, crs=crs)
        write_shapes(f"labels/{k}.gpkg", *training_boxes(("a", "b", "c")), crs=crs)
    model = train("scenes", labels="labels", method="auto")
    assert (
        model.summary["rows"] == [900] * 3
        and model.context.neighbourhood
        and right(model, "scenes/1.tif") > 0.99
    )


def series(dates, pattern="ndvi_{}.tif", values=VALUES, **place):
    files = [Path(pattern.format(date)) for date in dates]
    for path, band in zip(files, values, strict=False):
        path.parent.mkdir(exist_ok=True)
        write_raster(path, band, **place)
    return files


def test_a_series_goes_to_another_year_by_its_days_beside_an_undated_layer():
    elevation = write_raster("dem.tif", VALUES[3])
    model = train([*series(["20220601", "20221201", "20230605"]), elevation])
    for dates in ["20240605", "20241201", "20250601"], ["20230605", "20231203", "20240601"]:
        assert right(model, [elevation, *series(dates, f"{dates[0]}x/ndvi_{{}}.tif")[::-1]]) > 0.99
    with pytest.raises(po.InputError, match="trained on 4 bands"):
        mapped(
            model, [*series(["20220601", "20221201", "20230605"], "evi_{}.tif"), elevation], check_units=False
        )


def test_bands_for_every_date_do_not_override_the_dates():
    pairs = [VALUES[:2], VALUES[2:], VALUES[1:3], VALUES[::3]]
    files = series(DATES, "s_{}.tif", pairs, names=["B04", "B08"])
    model = train(files[:3], bands="B04,B08", missing="marginalize")
    with pytest.warns(po.PosterioriWarning, match="lacks 2 bands"):
        assert right(model, files[1:], bands="B04,B08", check_units=False) > 0.99


@pytest.mark.parametrize("folders", [DATES[:2], ["spring", "autumn"]])
@pytest.mark.parametrize("names", [("B04", "B08"), ("red", "nir")])
def test_folders_tell_files_of_one_name_apart(folders, names):
    files = [
        path for k, name in enumerate(names) for path in series(folders, f"{{}}/{name}.tif", VALUES[2 * k :])
    ]
    model = train(files)
    assert right(model, files) > 0.99 and right(model, files[::-1]) > 0.99


def test_repeated_and_derived_names_of_a_sensors_bands():
    scene = write_raster("a.tif", VALUES, names=["B4", "B8", "B4", "B8"])
    assert right(train(scene), scene) > 0.99
    with pytest.raises(po.InputError, match="--bands"):
        other = write_raster("c.tif", VALUES, names=["B2", "B3", "B4_stdDev", "B8"])
        mapped(train(write_raster("b.tif", VALUES, names=NAMES)), other)


def test_masks_stay_with_their_dates_in_any_order_and_with_one_absent():
    (values, clouds), files = cloudy_series(), series(DATES, values=cloudy_series()[0])
    masks = series(DATES, "cloud_{}.tif", clouds)
    model = train(files, mask=masks)
    assert values.max() == 9000 and right(model, files[1:], mask=masks) > 0.99
    assert right(model, files[::-1], mask=write_raster("undated.tif", clouds)) > 0.99


def test_fill_is_found_under_a_scale_and_on_one_date():
    values = VALUES.copy()
    values[:2, :, :6] = 0
    files = series(DATES[:2], "s_{}.tif", np.split(values, 2), scaling=(1e-4, -0.1))
    np.testing.assert_array_equal(np.isnan(pixels(files, missing="marginalize")[1].planes), values == 0)


def test_tiles_of_other_days_are_joined_under_a_layer_that_spans_them():
    elevation = write_raster("dem.tif", VALUES[3])
    model = train([*series(DATES[:3]), elevation])
    west = series(DATES[:3], "w/ndvi_{}.tif", VALUES[:, :, :33])
    east = series(
        ["2021-04-04", "2021-06-04"], "e/ndvi_{}.tif", VALUES[::2, :, 27:], transform=grid(left=500_270)
    )
    assert right(model, [elevation, *west, *east]) > 0.99
    tiles = (
        write_raster("w.tif", VALUES[:, :, :33], names=NAMES),
        write_raster("e.tif", VALUES[:, :, 27:], transform=grid(left=500_270)),
    )
    with pytest.raises(po.InputError, match="only if they have the same bands"):
        train(tiles)


def test_dates_as_the_bands_of_an_xarray():
    cube = rioxarray.open_rasterio(write_raster("a.tif", VALUES)).assign_coords(
        band=np.array(DATES, "M8[ns]")
    )
    assert np.mean(po.classify(train(series(DATES)), cube.rename("ndvi")[::-1]) == TRUTH) > 0.99


@given(st.integers(0, 59), st.integers(0, 59), st.integers(1, 60), st.sampled_from([3000, 2**30]))
def test_jpeg_2000_is_read_alike_from_its_kept_blocks(monkeypatch, top, left, side, room):
    monkeypatch.setattr(decoded, "MOST_BYTES", room)
    write_raster(
        "a.jp2", VALUES[:2], driver="JP2OpenJPEG", reversible="YES", quality=100, blockxsize=32, blockysize=32
    )
    layer, window = FileLayer("a.jp2"), Window(left, top, side, side).crop(60, 60)
    for own in window, Window(0, 0, 60, 60), window:
        np.testing.assert_array_equal(layer.read([2, 1], own)[0], VALUES[1::-1, *own.toslices()])
    assert pickle.loads(pickle.dumps(layer)).read([1], window)[0].shape == (1, window.height, window.width)
