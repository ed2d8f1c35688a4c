"""Reading scenes, labels and masks, on generated files whose right map is known."""

import itertools

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio import warp
from rasterio.enums import ColorInterp
from rasterio.windows import Window
from shapely import box
from synthetic import (
    GRID,
    LEFT,
    TOP,
    UTM,
    grid,
    open_scene,
    read_raster,
    separable_scene,
    training_boxes,
    write_raster,
    write_shapes,
)

from posteriori import InputError, PosterioriWarning, classify, train

pytestmark = pytest.mark.filterwarnings("ignore:Validation is weak", "ignore:Accuracy is unknown")

VALUES, TRUTH = separable_scene()
BOXES, CLASSES = training_boxes()
NAMES = ["B02", "B03", "B04", "B8A"]
NODATA = 255
WHOLE = Window(0, 0, 60, 60)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", VALUES, names=NAMES)
    write_shapes("labels.gpkg", BOXES, CLASSES)


def fit(scene="scene.tif", labels="labels.gpkg", **options):
    return train(scene, labels, method="maxlik", **options)


def mapped(model, scene="scene.tif", **options):
    classify(model, scene, "map.tif", overwrite=True, **options)
    return read_raster("map.tif")


def notes(model):
    return " ".join(model.summary["notes"])


def without(hidden):
    return np.where(hidden, NODATA, TRUTH)


def region(rows, columns):
    inside = np.zeros(TRUTH.shape, bool)
    inside[slice(*rows), slice(*columns)] = True
    return inside


def doubled(values):
    return values.repeat(2, -1).repeat(2, -2)


def test_map_is_right_and_georeferenced():
    assert (mapped(fit()) == TRUTH).all()
    with rasterio.open("map.tif") as result:
        assert (result.crs, result.transform, result.nodata) == (UTM, GRID, NODATA)


def test_pixel_missing_in_any_band_is_nodata_in_every_output():
    kinds = [("f4", np.nan, None), ("f4", -9.223372e18, -9.2e18), ("u2", 0, 0), ("f8", np.inf, None)]
    paths = []
    for k, (dtype, gap, declared) in enumerate(kinds):
        band = VALUES[k].astype(dtype)
        band[5 + k] = gap
        paths.append(write_raster(f"{NAMES[k]}.tif", band, nodata=declared))
    model, hidden = fit(paths), region((5, 9), (0, 60))
    assert model.summary["rows"] == [260] * 3
    assert "120 labelled pixels left out" in notes(model)
    assert (mapped(model, paths, probabilities="p.tif", confidence="c.tif") == without(hidden)).all()
    assert (np.isnan(read_raster("p.tif")) == hidden).all()
    assert (np.isnan(read_raster("c.tif")) == hidden).all()


def test_undeclared_nodata_can_be_given():
    hidden = region((0, 9), (0, 9))
    assert (
        mapped(fit(), write_raster("a.tif", VALUES * ~hidden, names=NAMES), nodata=0) == without(hidden)
    ).all()


def test_bands_are_matched_by_description_or_file_name():
    model = fit()
    assert (mapped(model, write_raster("a.tif", VALUES[::-1], names=NAMES[::-1])) == TRUTH).all()
    paths = [
        write_raster(f"T33_{name}_10m.tif", VALUES[k]) for k, name in enumerate(["b2", "B3", "B04", "B8A"])
    ]
    assert (mapped(model, paths[::-1]) == TRUTH).all()


@pytest.mark.parametrize(
    "names", [["B02", "B03", "B04", "B08"], ["B02", "B03", "B04"], ["B03", "x", "y", "z"]]
)
def test_other_bands_are_refused(names):
    with pytest.raises(InputError, match="trained on 4 bands"):
        mapped(fit(), write_raster("a.tif", VALUES[: len(names)], names=names))


def test_unnamed_bands_are_taken_in_order_with_a_warning():
    with pytest.warns(PosterioriWarning, match="taken in order"):
        assert (mapped(fit(), write_raster("a.tif", VALUES)) == TRUTH).all()


@pytest.mark.parametrize(("bands", "places"), [("B8A,b2", [3, 0]), ("1-2,4", [0, 1, 3]), ([3, 1], [2, 0])])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_picking_bands(bands, places, interleave):
    path = write_raster("a.tif", VALUES, names=NAMES, interleave=interleave)
    assert (open_scene(path, bands=bands).read(WHOLE).planes == VALUES[places]).all()
    assert (mapped(fit(path, bands=bands), path) == TRUTH).all()


def test_picked_unnamed_bands_are_found_again():
    model = fit(write_raster("a.tif", VALUES), bands="4,2")
    assert (mapped(model, "a.tif") == TRUTH).all()
    assert (mapped(model, write_raster("b.tif", VALUES[::-1]), bands="1,3") == TRUTH).all()


@pytest.mark.parametrize("bands", ["5", "B09", "1,1", "3-1", "1,4-2", ""])
def test_bad_band_lists_are_refused(bands):
    with pytest.raises(InputError, match="band"):
        open_scene("scene.tif", bands=bands)


def test_coarse_bands_are_resampled_to_the_finest_grid():
    coarse = VALUES[0, ::2, ::2]
    paths = [write_raster("B05.tif", coarse, transform=grid(20)), write_raster("B02.tif", VALUES[1])]
    assert (open_scene(paths).read(WHOLE).planes == [doubled(coarse), VALUES[1]]).all()
    model = fit(paths)
    assert "'B05.tif': resampled" in notes(model)
    with pytest.warns(PosterioriWarning, match="resampled"):
        assert (mapped(model, paths) == TRUTH).all()


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("u2", 0), ("i2", -9999), ("f4", -9999), ("f4", np.nan), ("i1", 0)]
)
def test_resampling_keeps_each_bands_gaps_and_marks_what_it_does_not_cover(dtype, nodata):
    coarse = (VALUES[:2, :40:2, ::2] // 30).astype(dtype)
    coarse[0, 3], coarse[1, 4] = nodata, nodata
    path = write_raster("a.tif", coarse, transform=grid(20), nodata=nodata)
    block = open_scene([path, "scene.tif"]).read(WHOLE)
    assert (~block.as_planes(block.valid) == region((6, 10), (0, 60)) | region((40, 60), (0, 60))).all()
    assert (block.planes[:2, 10:40] == doubled(coarse)[:, 10:]).all()


def test_grids_that_do_not_overlap_are_refused():
    with pytest.raises(InputError, match="does not overlap"):
        fit(["scene.tif", write_raster("far.tif", VALUES[0], transform=grid(left=LEFT + 600))])


def test_other_units_are_refused_both_ways():
    small = write_raster("a.tif", VALUES / 1e4, names=NAMES)
    for trained, other in itertools.permutations([small, "scene.tif"]):
        with pytest.raises(InputError, match="other units"):
            mapped(fit(trained), other)
    assert mapped(fit(), small, check_units=False).shape == TRUTH.shape


def test_undeclared_fill_does_not_hide_other_units():
    small = np.where(region((0, 5), (0, 60)), -9999, VALUES / 1e4)
    with pytest.raises(InputError, match="other units"):
        mapped(fit(), write_raster("a.tif", small, names=NAMES))


def test_scale_and_offset_apply_after_nodata():
    hidden = region((0, 2), (0, 60))
    path = write_raster("a.tif", (VALUES + 1000) * ~hidden, names=NAMES, nodata=0, scaling=(1e-4, -0.1))
    assert np.allclose(open_scene(path).read(WHOLE).planes[:, 2:], VALUES[:, 2:] / 1e4)
    assert (mapped(fit(write_raster("b.tif", VALUES / 1e4, names=NAMES)), path) == without(hidden)).all()


def test_near_infrared_tagged_as_alpha_is_a_band():
    values = (VALUES // 12).astype(np.uint8)
    values[3, :2] = 0
    with rasterio.open(write_raster("a.tif", values)) as dataset:
        assert dataset.colorinterp[3] == ColorInterp.alpha
    block = open_scene("a.tif").read(WHOLE)
    assert block.valid is None and (block.planes == values).all()
    block = open_scene([write_raster("b.tif", values, transform=grid(20)), "scene.tif"]).read(WHOLE)
    assert block.valid is None and (block.planes[:4] == doubled(values)[:, :60, :60]).all()


@pytest.mark.parametrize("size", [10, 20])
@pytest.mark.parametrize("kind", ["alpha", "mask"])
def test_transparency_hides_pixels(size, kind):
    values, hidden = (VALUES // 12).astype(np.uint8), region((0, 4), (0, 60))
    values[3] = 255 * ~hidden
    write_raster("a.tif", values if kind == "alpha" else values[:3], transform=grid(size))
    if kind == "mask":
        with rasterio.open("a.tif", "r+") as dataset:
            dataset.write_mask(values[3])
    block = open_scene(["scene.tif", "a.tif"]).read(WHOLE)
    assert len(block.planes) == 7
    assert (~block.as_planes(block.valid) == region((0, 4 * size // 10), (0, 60))).all()


@pytest.mark.parametrize("crs", ["EPSG:4326", "+proj=laea +lat_0=45 +lon_0=14 +datum=WGS84"])
def test_labels_are_reprojected(crs):
    moved = shapely.transform(BOXES, lambda xy: np.transpose(warp.transform(UTM, crs, *(GRID * tuple(xy.T)))))
    model = fit(labels=write_shapes("a.gpkg", moved, CLASSES, crs=crs, transform=Affine.identity()))
    assert model.summary["rows"] == [300] * 3 and "reprojected" in notes(model)
    assert (mapped(model) == TRUTH).all()


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson"])
def test_labels_without_a_crs(name):
    model = fit(labels=write_shapes(name, BOXES, CLASSES, crs=None))
    assert model.summary["rows"] == [300] * 3 and "no CRS" in notes(model)
    scene = write_raster("a.tif", VALUES, crs=None, transform=None)
    labels = write_shapes(f"pixels_{name}", BOXES, CLASSES, crs=None, transform=Affine.identity())
    assert (mapped(fit(scene, labels), scene) == TRUTH).all()


def test_class_ids_are_kept():
    model = fit(labels=write_shapes("a.gpkg", *training_boxes([1000, 3, 40])))
    assert (mapped(model) == np.array([0, 1000, 3, 40])[TRUTH]).all()


def test_class_names_are_kept_and_spellings_joined():
    names = ["water"] * 3 + ["Forest", "forest ", "Forest"] + ["Prés"] * 3
    model = fit(labels=write_shapes("a.gpkg", BOXES, names))
    assert model.classes.names == ("Forest", "Prés", "water") and "one class, 'Forest'" in notes(model)
    assert (mapped(model) == np.array([0, 3, 1, 2])[TRUTH]).all()


def test_awkward_polygons():
    extra = [
        (box(0, 15, 8, 23) - box(2, 17, 6, 21), 1),  # 64 − 16 pixels
        (box(20, 0, 22, 2) | box(30, 0, 33, 2), 2),  # 4 + 6
        (shapely.Polygon([(40, 15), (48, 19), (48, 15), (40, 19)]), 3),  # two triangles of 8
        (box(100, 100, 110, 110), 1),
        (box(44, 4, 46, 7), 2),  # takes 6 from class 3
        (box(0, 56, 4, 60), np.nan),
        (None, 1),
    ]
    shapes, classes = zip(*extra, strict=True)
    model = fit(labels=write_shapes("a.gpkg", [*BOXES, *shapes], [*CLASSES, *classes]))
    assert model.classes.ids == (1, 2, 3)
    assert (model.summary["rows"], model.summary["units"]) == ([348, 310, 310], [2, 4, 3])  # some touch
    for note in (
        "1 polygon left out for having no class",
        "1 polygon left out for lying outside",
        "2 polygons left out for covering no usable pixel",
        "1 polygon invalid",
        "6 pixels left out where different classes overlap",
    ):
        assert note in notes(model)


def test_points():
    x, y = np.mgrid[1:60:4, 1:60:10].reshape(2, -1)
    model = fit(labels=write_shapes("a.gpkg", shapely.points(x + 0.9, y + 0.1), TRUTH[y, x]))
    assert (model.summary["unit"], model.summary["rows"]) == ("point", [30] * 3)
    assert (mapped(model) == TRUTH).all()


def test_label_raster_on_another_grid():
    labels = np.zeros((20, 30), np.uint8)
    labels[:5], labels[10:15] = TRUTH[0, ::2], TRUTH[0, ::2]
    model = fit(labels=write_raster("a.tif", labels, transform=grid(20, top=TOP - 100)))
    assert (model.summary["rows"], model.summary["units"]) == ([400] * 3, [2] * 3)
    assert "resampled" in notes(model) and (mapped(model) == TRUTH).all()


def test_zero_in_a_label_raster():
    path = write_raster("a.tif", TRUTH - 1)
    assert train("scene.tif", path).classes.ids == (1, 2)
    assert (mapped(train("scene.tif", path, unlabelled="none")) == TRUTH - 1).all()


def test_patches_are_joined_across_windows():
    labels = np.zeros((530, 530), np.uint8)
    labels[500:520, 500:520] = 1  # in four windows
    labels[10:20, 500:512], labels[10:20, 512:520] = 1, 2  # two classes that meet at the edge
    labels[500:520, 10:40], labels[500:515, 20:30] = 2, 0  # a U, whose arms join in the next window
    scene = write_raster("a.tif", separable_scene(530, 530)[0])
    summary = fit(scene, write_raster("b.tif", labels)).summary
    assert (summary["rows"], summary["units"]) == ([520, 530], [2, 2])


def test_labels_among_the_bands_are_refused():
    with pytest.raises(InputError, match="also among the bands"):
        fit(["scene.tif", write_raster("a.tif", TRUTH)], "a.tif")


@pytest.mark.parametrize(
    ("scene", "mask"),
    [
        ("scene.tif", "cloud.tif"),
        ("scene.tif", "coarse.tif"),
        ("scene.tif", "cloud.gpkg"),
        ("scene.tif", "SCL.tif=8,9"),
        (["cloud.tif", "scene.tif"], "cloud.tif"),
        (["scene.tif", "SCL.tif"], "SCL = 8, 9"),
        ("stack.tif", "cloud"),
        ("stack.tif", 5),
    ],
)
def test_masks(scene, mask):
    cloud = region((0, 10), (0, 60))
    write_raster("cloud.tif", cloud.astype(np.uint8))
    # Where a mask does not reach, it hides nothing, whatever its nodata value.
    write_raster("coarse.tif", cloud[:30:2, ::2].astype(np.uint8), transform=grid(20), nodata=255)
    write_raster("SCL.tif", np.where(cloud, 8 + TRUTH % 2, 4).astype(np.uint8))
    write_raster("stack.tif", np.concatenate([VALUES, [cloud]]), names=[*NAMES, "cloud"])
    write_shapes("cloud.gpkg", [box(0, 0, 60, 10)], [1])
    model = fit(scene, mask=mask)
    assert (list(model.features.names), model.summary["rows"]) == (NAMES, [240] * 3)
    assert (mapped(model, scene, mask=mask) == without(cloud)).all()


@pytest.mark.parametrize("mask", ["missing.tif", "scene.tif", "labels.gpkg=1"])
def test_bad_masks_are_refused(mask):
    with pytest.raises(InputError, match="The mask"):
        open_scene("scene.tif", mask=mask)


@pytest.mark.filterwarnings("ignore:.*resampled")
@pytest.mark.parametrize("coarse_grid", [grid(20), grid(30, LEFT - 5, TOP + 5)])
def test_map_is_the_same_for_any_threads_windows_and_layout(coarse_grid):
    # Overlapping classes put many pixels near a boundary.
    values, _ = separable_scene(270, 300, noise=900)
    values[1, 100:110] = 0
    coarse = write_raster("B8A.tif", values[3, ::2, ::2], transform=coarse_grid)
    labels = write_shapes("a.gpkg", BOXES, CLASSES, transform=grid(45))
    tiles = {"tiled": True, "blockxsize": 64, "blockysize": 64}
    runs = [(tiles, "pixel", 1, None), (tiles, "band", 2, 37), ({}, "pixel", 3, 256), ({}, "band", 2, None)]
    results = []
    for layout, interleave, threads, size in runs:
        fine = write_raster("a.tif", values[:3], names=NAMES[:3], nodata=0, interleave=interleave, **layout)
        model = fit([fine, coarse], labels)
        result = mapped(model, [fine, coarse], threads=threads, window_size=size, probabilities="p.tif")
        results.append((result, read_raster("p.tif")))
    assert set(np.unique(results[0][0])) == {1, 2, 3, NODATA}
    for result in results[1:]:
        np.testing.assert_equal(result, results[0])


@pytest.mark.parametrize(("height", "priors"), [(40, [0.75, 0.25]), (8, [0.75, 0.25]), (3, [0.5, 0.5])])
def test_parcels_that_tile_the_scene_give_their_shares_as_priors(height, priors):
    values = np.random.default_rng(0).normal(size=(2, 40, 80)) + (np.arange(80) // 10 % 4 == 3)
    parcels = [shapely.box(x, 0, x + 10, height) for x in range(0, 80, 10)]
    scene, labels = write_raster("a.tif", values), write_shapes("a.gpkg", parcels, [1, 1, 1, 2] * 2)
    assert train(scene, labels).priors.tolist() == pytest.approx(priors)
    assert train(scene, labels, method="maxlik").priors.tolist() == [0.5, 0.5]
