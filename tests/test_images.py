"""Reading pictures, slides, masks and outlines."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from affine import Affine
from PIL import Image, ImageOps
from rasterio.windows import Window
from synthetic import open_scene

from posteriori.data.labels.opening import open_labels
from posteriori.data.labels.pairing import list_images
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.errors import InputError

RGB = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
Y = np.zeros((60, 80), np.uint8)
Y[5:27, 7:38], Y[33:57, 43:75] = 1, 2
GREYS, COLORS = np.uint8([0, 128, 255]), np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])
WHOLE = Window(0, 0, 80, 60)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "images", "masks":
        (tmp_path / name).mkdir()


def save(path, array, palette=None, **options):
    image = Image.fromarray(array)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path, **options)
    return path


def pixels(scene):
    return scene.read(Window(0, 0, scene.grid.width, scene.grid.height)).planes.transpose(1, 2, 0)


def names(scene):
    return [band.name for band in scene.bands]


def pairs(**options):
    return list(open_data("images", ReadOptions()).labelled_parts(LabelOptions("masks", **options)))


def labels_on(scene, labels, **options):
    return open_labels(scene, LabelOptions(labels, **options))


def classes_in(labels):
    """The position of each pixel's class, or -1."""
    truth = labels.read(WHOLE)
    return np.where(truth.known, np.searchsorted(labels.classes.ids, truth.ids), -1)


def last_note(labels):
    return labels.notes(np.empty(0), 0)[-1]


def one_pair(mask, array, palette=None, **options):
    save("images/x.jpg", RGB)
    save(f"masks/{mask}", array, palette)
    ((_, labels),) = pairs(**options)
    return labels


@pytest.mark.parametrize("ending", ["png", "bmp", "tif"])
def test_colours_greys_and_palettes_are_read_as_shown(ending):
    for array, palette, shown in (
        (RGB, None, RGB),
        (Y, COLORS, COLORS[Y]),
        (Y, None, Y[..., None]),
        (Y, np.repeat(GREYS, 3), GREYS[Y, None]),
    ):
        scene = pickle.loads(pickle.dumps(open_scene(save(f"x.{ending}", array, palette))))
        np.testing.assert_array_equal(pixels(scene), shown)
        assert names(scene) == (["red", "green", "blue"] if shown.shape[2] == 3 else ["band 1"])
        assert (scene.is_picture, scene.microns, scene.downsample) == (True, None, (1, 1))


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_alpha_is_the_mask(ending):
    block = open_scene(save(f"x.{ending}", np.dstack([RGB, (Y > 0) * np.uint8(255)]))).read(WHOLE)
    assert len(block.planes) == 3
    np.testing.assert_array_equal(block.as_planes(block.valid), Y > 0)


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("count", [1, 3])
def test_all_sixteen_bits_are_kept(ending, count):
    deep = RGB[..., :count] * np.uint16(251)
    profile = {"width": 80, "height": 60, "count": count, "dtype": "uint16"}
    options = {"photometric": "RGB"} if (ending, count) == ("tif", 3) else {}
    with rasterio.open(f"x.{ending}", "w", **profile, **options) as file:
        file.write(deep.transpose(2, 0, 1))
    scene = open_scene(f"x.{ending}")
    np.testing.assert_array_equal(pixels(scene), deep)
    assert scene.is_picture


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(ending, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.open(save(f"plain.{ending}", RGB)).convert("RGB")
    stored.getexif()[274] = orientation
    scene = pickle.loads(pickle.dumps(open_scene(save(f"x.{ending}", RGB, exif=exif))))
    np.testing.assert_array_equal(pixels(scene), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("ending", ["png", "jpg", "tif"])
def test_a_default_dpi_is_not_a_pixel_size(ending):
    found = [open_scene(save(f"x.{ending}", RGB, dpi=(dpi, dpi))).microns for dpi in (72, 96, 300, 50800)]
    assert found == [None, None, None, pytest.approx(0.5)]


def test_every_channel_is_read():
    stack = np.random.default_rng(0).integers(0, 60000, (5, 60, 80), np.uint16)
    ome = {"axes": "CYX", "PhysicalSizeX": 0.25, "Channel": {"Name": list("vwxyz")}}
    tifffile.imwrite("x.ome.tif", stack, metadata=ome, tile=(32, 32), compression="zlib")
    imagej = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite("x.tif", stack, imagej=True, metadata=imagej, resolution=(4, 4), byteorder=">")
    tifffile.imwrite("pages.tif", stack)
    for path, microns in ("x.ome.tif", 0.25), ("x.tif", 0.25), ("pages.tif", None):
        scene = open_scene(path, bands=None if microns else "1-5")
        np.testing.assert_array_equal(pixels(scene), stack.transpose(1, 2, 0))
        assert scene.is_picture and scene.microns == microns
    np.testing.assert_array_equal(pixels(open_scene("x.ome.tif", bands="y,v"))[..., 0], stack[3])


def test_dicom_gives_its_pixels_and_nothing_of_the_patient():
    file = pydicom.Dataset()
    file.SOPClassUID, file.PatientName = pydicom.uid.SecondaryCaptureImageStorage, "Doe^Jane"
    file.PixelSpacing = [0.002, 0.002]
    file.set_pixel_data(RGB, "RGB", 8)
    file.save_as("x.dcm", enforce_file_format=True)
    scene = open_scene("x.dcm")
    np.testing.assert_array_equal(pixels(scene), RGB)
    assert scene.microns == 2 and names(scene)[0] == "red" and b"Jane" not in pickle.dumps(scene)


@pytest.fixture(params=["slide.ome.tif", "slide.tif"])
def slide(request):
    """Of 0.5 µm, with a level of 2 µm that is marked by being all 7."""
    full, ome = np.tile(RGB, (4, 4, 1)), "ome" in request.param
    metadata = {"PhysicalSizeX": 0.5} if ome else None
    with tifffile.TiffWriter(request.param, ome=ome) as file:
        size = {"resolution": (20000, 20000), "resolutionunit": "CENTIMETER"}
        file.write(full, tile=(64, 64), subifds=int(ome), metadata=metadata, **size)
        file.write(np.full_like(RGB, 7), tile=(64, 64), subfiletype=1, metadata=None)
    return request.param


def test_slides_are_averaged_from_the_best_level(slide):
    assert open_scene(slide, resolution=0.52).downsample == (1, 1)
    half = open_scene(slide, resolution=1)
    assert (half.microns, *half.downsample) == pytest.approx((1, 2, 2))
    mean = np.tile(RGB, (4, 4, 1)).reshape(120, 2, 160, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(pixels(half), mean, atol=0.5)
    assert all((pixels(open_scene(slide, resolution=each)) == 7).all() for each in (2, 3))


@pytest.mark.parametrize("resolution", [None, 0.37, 0.83])
def test_any_window_on_any_thread_gives_the_same_pixels(slide, resolution):
    scene = pickle.loads(pickle.dumps(open_scene(slide, resolution=resolution)))
    whole, windows = pixels(scene).transpose(2, 0, 1), list(scene.grid.windows(47, 47))
    with ThreadPoolExecutor(4) as pool:
        for window, block in zip(windows, pool.map(scene.read, windows), strict=True):
            np.testing.assert_array_equal(block.planes, whole[:, *window.toslices()])


def test_a_missing_extra_is_named(monkeypatch):
    tifffile.imwrite("x.ome.tif", RGB)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(InputError, match=r"posteriori\[slides\]"):
        open_scene("x.ome.tif")


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.tif", "x.ome.tif"])
def test_a_damaged_image_is_named(name, tmp_path):
    tifffile.imwrite(name, RGB) if "tif" in name else save(name, RGB)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:2000])
    with pytest.raises(InputError, match=name):
        pixels(open_scene(name))


def test_photographs_are_not_stacked():
    with pytest.raises(InputError, match="folder"):
        open_scene([save("a.png", RGB), save("b.jpg", RGB)])


def test_scenes_load_no_library_for_pictures():
    with rasterio.open("x.tif", "w", "GTiff", 80, 60, 3, "EPSG:32617", Affine.scale(30), "uint8") as file:
        file.write(RGB.transpose(2, 0, 1))
    code = (
        "import sys; from posteriori.commands.classify import ReadOptions, open_data;"
        "assert not open_data('x.tif', ReadOptions()).parts()[0].is_picture;"
        "assert not {'PIL', 'tifffile', 'pydicom', 'pyogrio', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "array", "palette", "ids"),
    [
        ("x.png", GREYS[Y], None, (0, 128, 255)),
        ("x_mask.png", np.dstack([GREYS[Y]] * 3), None, (0, 128, 255)),
        ("x_Segmentation.png", Y, COLORS, (0, 1, 2)),
        ("mask_x.bmp", COLORS[Y], None, (0, 1, 2)),
        ("x.tif", Y * np.int32(1000), None, (0, 1000, 2000)),
    ],
)
def test_each_value_or_colour_of_a_mask_is_a_class(name, array, palette, ids):
    labels = one_pair(name, array, palette)
    assert labels.classes.ids == ids and labels.group == "image" and labels.drawn
    np.testing.assert_array_equal(classes_in(labels), Y)
    assert (labels.classes.colors[2] == "#ff0000") == (ids == (0, 1, 2))


def test_colours_outlast_new_names():
    classes = one_pair(
        "x.png",
        COLORS[Y],
    ).classes.renamed({"#ff0000": "tumour"})
    assert (classes.names[2], classes.colors[2]) == ("tumour", "#ff0000")


@pytest.mark.parametrize("values", [GREYS, COLORS])
def test_jpeg_masks_snap_to_the_real_classes(values):
    labels = one_pair("x.jpg", values[Y])
    assert len(np.unique(Image.open("masks/x.jpg"))) > 20
    assert labels.classes.ids == ((0, 128, 255) if values is GREYS else (0, 1, 2))
    assert np.mean(classes_in(labels) == Y) > 0.98 and "snapped" in last_note(labels)


def test_zero_is_a_class_in_a_folder_and_unlabelled_among_scribbles():
    assert "0 is a class" in last_note(one_pair("x.png", Y))
    scene = open_scene("images/x.jpg")
    for labels in one_pair("x.png", Y, unlabelled=0), labels_on(scene, "masks/x.png"):
        assert labels.classes.ids == (1, 2) and "0 means unlabelled" in last_note(labels)
        np.testing.assert_array_equal(classes_in(labels), Y.astype(int) - 1)
    assert labels_on(scene, "masks/x.png", unlabelled="none").classes.ids == (0, 1, 2)
    assert labels_on(scene, save("two.png", Y > 0)).classes.ids == (0, 255)
    clear = labels_on(scene, save("clear.png", np.dstack([COLORS[Y], GREYS[Y]])))
    assert clear.classes.colors == ("#0000ff", "#ff0000")


def test_images_that_do_not_fit_are_named():
    with pytest.raises(InputError, match="no images"):
        list_images("images")
    one_pair("x.png", Y)
    save("images/.hidden.png", RGB)
    save("images/y.png", RGB)
    assert [path.name for path in list_images("images")] == ["x.jpg", "y.png"]
    with pytest.raises(InputError, match=r"no mask for 'y\.png'"):
        pairs()
    save("masks/y.png", Y[1:])
    with pytest.raises(InputError, match=r"y\.png' is 80 × 59"):
        pairs()
    save("images/y.png", Y[1:])
    with pytest.raises(InputError, match=r"y\.png' has the bands"):
        pairs()


def test_a_table_groups_images_by_patient(tmp_path):
    for name in "abc":
        save(f"images/{name}.png", RGB), save(f"masks/{name}.png", Y)
    (table := tmp_path / "patients.csv").write_text(
        "age,patient,file\n5,P2,a.png\n6,P1,b\n5,p2,images/c.png\n"
    )
    found = [(each.group, each.read(WHOLE).groups.max()) for _, each in pairs(group=table)]
    assert found == [("patient", 1), ("patient", 0), ("patient", 1)]
    table.write_text("image,patient\na,1\nb,2\n")
    with pytest.raises(InputError, match=r"no patient for 'c\.png'"):
        pairs(group=table)


def test_a_set_is_read_at_the_first_resolution():
    for name, zoom in ("a", 1), ("b", 2):
        save(f"images/{name}.tif", RGB.repeat(zoom, 0).repeat(zoom, 1), dpi=(25400 * zoom,) * 2)
        save(f"masks/{name}.png", Y.repeat(zoom, 0).repeat(zoom, 1))
    for scene, labels in pairs():
        np.testing.assert_array_equal(pixels(scene), RGB)
        np.testing.assert_array_equal(classes_in(labels), Y)


def outline(properties, *boxes):
    rings = [[[a, a], [b, a], [b, b], [a, b], [a, a]] for a, b in boxes]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": rings},
        "properties": properties,
    }


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("downsample", [1, 2])
@pytest.mark.parametrize(
    "properties",
    [
        {"classification": {"name": "Tumor", "color": [200, 0, 0]}, "name": "first"},
        {"classification": {"name": "Tumor", "colorRGB": -3670016}},
        {"name": "Tumor", "color": [200, 0, 0], "objectType": "annotation"},
    ],
)
def test_qupath_outlines_stay_in_pixels_with_their_holes(tmp_path, properties, bare, downsample):
    features = [outline(properties, (10, 50), (20, 30))]
    content = features if bare else {"type": "FeatureCollection", "features": features}
    (tmp_path / "x.geojson").write_text(json.dumps(content))
    scene = open_scene(save("x.png", RGB))
    scene.downsample = downsample, downsample
    labels = labels_on(scene, "x.geojson")
    assert (labels.classes.names, labels.classes.colors) == (("Tumor",), ("#c80000",))
    assert (classes_in(labels) == 0).sum() == 1500 / downsample**2


def test_a_folder_of_outlines_shares_its_classes(tmp_path):
    for name, classes in {"a": ["Tumor"], "b": ["Stroma"], "c": []}.items():
        save(f"images/{name}.png", RGB)
        features = [outline({"classification": {"name": each}}, (0, 9)) for each in classes]
        (tmp_path / f"masks/{name}.geojson").write_text(json.dumps(features))
    a, b, c = (labels for _, labels in pairs())
    assert a.classes.names == c.classes.names == ("Stroma", "Tumor")
    assert (classes_in(a)[0, 0], classes_in(b)[0, 0], c.read(WHOLE)) == (1, 0, None)


def test_the_public_slide_and_outlines(data):
    scene = open_scene(path := data / "slides/CMU-1-Small-Region.svs")
    assert scene.microns == 0.499 and names(scene) == ["red", "green", "blue"]
    np.testing.assert_array_equal(pixels(scene), tifffile.imread(path))
    classified = labels_on(scene, data / "slides/TD_01_verysmall_mIF.geojson").classes
    assert (classified.names[0], classified.colors[0]) == ("class_1", "#038011")
    assert "region2" in labels_on(scene, data / "slides/annotated_regions_Qupath.geojson").classes.names
