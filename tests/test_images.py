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

from posteriori.errors import InputError
from posteriori.io.image_sets import ImageSet, list_images
from posteriori.io.labels import open_labels
from posteriori.io.scenes import Scene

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
    return scene.read(Window(0, 0, scene.grid.width, scene.grid.height)).values.transpose(1, 2, 0)


def names(scene):
    return [band.name for band in scene.bands]


def one_pair(mask, array, palette=None, **options):
    save("images/x.jpg", RGB)
    save(f"masks/{mask}", array, palette)
    ((_, labels),) = ImageSet("images", "masks", **options)
    return labels


@pytest.mark.parametrize("ending", ["png", "bmp", "tif"])
def test_colours_greys_and_palettes_are_read_as_shown(ending):
    for array, palette, shown in (
        (RGB, None, RGB),
        (Y, COLORS, COLORS[Y]),
        (Y, None, Y[..., None]),
        (Y, np.repeat(GREYS, 3), GREYS[Y, None]),
    ):
        scene = pickle.loads(pickle.dumps(Scene(save(f"x.{ending}", array, palette))))
        np.testing.assert_array_equal(pixels(scene), shown)
        assert names(scene) == (["red", "green", "blue"] if shown.shape[2] == 3 else ["band 1"])
        assert (scene.is_picture, scene.microns, scene.downsample) == (True, None, 1)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_alpha_is_the_mask(ending):
    block = Scene(save(f"x.{ending}", np.dstack([RGB, (Y > 0) * np.uint8(255)]))).read(WHOLE)
    assert len(block.values) == 3
    np.testing.assert_array_equal(block.valid, Y > 0)


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("count", [1, 3])
def test_all_sixteen_bits_are_kept(ending, count):
    deep = RGB[..., :count] * np.uint16(251)
    profile = {"width": 80, "height": 60, "count": count, "dtype": "uint16"}
    options = {"photometric": "RGB"} if (ending, count) == ("tif", 3) else {}
    with rasterio.open(f"x.{ending}", "w", **profile, **options) as file:
        file.write(deep.transpose(2, 0, 1))
    scene = Scene(f"x.{ending}")
    np.testing.assert_array_equal(pixels(scene), deep)
    assert scene.is_picture


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(ending, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.open(save(f"plain.{ending}", RGB)).convert("RGB")
    stored.getexif()[274] = orientation
    scene = pickle.loads(pickle.dumps(Scene(save(f"x.{ending}", RGB, exif=exif))))
    np.testing.assert_array_equal(pixels(scene), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("ending", ["png", "jpg", "tif"])
def test_a_default_dpi_is_not_a_pixel_size(ending):
    found = [Scene(save(f"x.{ending}", RGB, dpi=(dpi, dpi))).microns for dpi in (72, 96, 300, 50800)]
    assert found == [None, None, None, pytest.approx(0.5)]


def test_every_channel_is_read():
    stack = np.random.default_rng(0).integers(0, 60000, (5, 60, 80), np.uint16)
    ome = {"axes": "CYX", "PhysicalSizeX": 0.25, "Channel": {"Name": list("vwxyz")}}
    tifffile.imwrite("x.ome.tif", stack, metadata=ome, tile=(32, 32), compression="zlib")
    imagej = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite("x.tif", stack, imagej=True, metadata=imagej, resolution=(4, 4), byteorder=">")
    tifffile.imwrite("pages.tif", stack)
    for path, microns in ("x.ome.tif", 0.25), ("x.tif", 0.25), ("pages.tif", None):
        scene = Scene(path)
        np.testing.assert_array_equal(pixels(scene), stack.transpose(1, 2, 0))
        assert scene.is_picture and scene.microns == microns
    np.testing.assert_array_equal(pixels(Scene("x.ome.tif", bands="y,v"))[..., 0], stack[3])
    tifffile.imwrite("deep.tif", np.stack([stack, stack]), imagej=True, metadata={"axes": "ZCYX"})
    with pytest.raises(InputError, match="projection"):
        Scene("deep.tif")


def test_dicom_gives_its_pixels_and_nothing_of_the_patient():
    file = pydicom.Dataset()
    file.SOPClassUID, file.PatientName = pydicom.uid.SecondaryCaptureImageStorage, "Doe^Jane"
    file.PixelSpacing = [0.002, 0.002]
    file.set_pixel_data(RGB, "RGB", 8)
    file.save_as("x.dcm", enforce_file_format=True)
    scene = Scene("x.dcm")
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
    assert Scene(slide, resolution=0.52).downsample == 1
    half = Scene(slide, resolution=1)
    assert (half.microns, half.downsample) == pytest.approx((1, 2))
    mean = np.tile(RGB, (4, 4, 1)).reshape(120, 2, 160, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(pixels(half), mean, atol=0.5)
    assert all((pixels(Scene(slide, resolution=each)) == 7).all() for each in (2, 3))


@pytest.mark.parametrize("resolution", [None, 0.37, 0.83])
def test_any_window_on_any_thread_gives_the_same_pixels(slide, resolution):
    scene = pickle.loads(pickle.dumps(Scene(slide, resolution=resolution)))
    whole, windows = pixels(scene).transpose(2, 0, 1), scene.windows(47)
    with ThreadPoolExecutor(4) as pool:
        for window, block in zip(windows, pool.map(scene.read, windows), strict=True):
            np.testing.assert_array_equal(block.values, whole[:, *window.toslices()])


def test_a_missing_extra_is_named(monkeypatch):
    tifffile.imwrite("x.ome.tif", RGB)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(InputError, match=r"posteriori\[slides\]"):
        Scene("x.ome.tif")


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.tif", "x.ome.tif"])
def test_a_damaged_image_is_named(name, tmp_path):
    tifffile.imwrite(name, RGB) if "tif" in name else save(name, RGB)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:2000])
    with pytest.raises(InputError, match=name):
        pixels(Scene(name))


def test_photographs_are_not_stacked():
    with pytest.raises(InputError, match="folder"):
        Scene([save("a.png", RGB), save("b.jpg", RGB)])


def test_scenes_load_no_library_for_pictures():
    with rasterio.open("x.tif", "w", "GTiff", 80, 60, 3, "EPSG:32617", Affine.scale(30), "uint8") as file:
        file.write(RGB.transpose(2, 0, 1))
    code = (
        "import sys; from posteriori.io.image_sets import Scene; assert not Scene('x.tif').is_picture;"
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
    assert labels.classes.ids == ids and labels.unit == "image" and labels.drawn
    np.testing.assert_array_equal(labels.read(WHOLE)[0], Y)
    assert (labels.classes.colors[2] == "#ff0000") == (ids == (0, 1, 2))


def test_colours_outlast_new_names():
    classes = one_pair("x.png", COLORS[Y], names={"#ff0000": "tumour"}).classes
    assert (classes.names[2], classes.colors[2]) == ("tumour", "#ff0000")


@pytest.mark.parametrize("values", [GREYS, COLORS])
def test_jpeg_masks_snap_to_the_real_classes(values):
    labels = one_pair("x.jpg", values[Y])
    assert len(np.unique(Image.open("masks/x.jpg"))) > 20
    assert labels.classes.ids == ((0, 128, 255) if values is GREYS else (0, 1, 2))
    assert np.mean(labels.read(WHOLE)[0] == Y) > 0.98 and "snapped" in labels.notes()[-1]


def test_zero_is_a_class_in_a_folder_and_unlabelled_among_scribbles():
    assert "0 is a class" in one_pair("x.png", Y).notes()[-1]
    grid = Scene("images/x.jpg").grid
    for labels in one_pair("x.png", Y, unlabelled=0), open_labels("masks/x.png", grid):
        assert labels.classes.ids == (1, 2) and "0 means unlabelled" in labels.notes(None)[-1]
        np.testing.assert_array_equal(labels.read(WHOLE)[0], Y.astype(int) - 1)
    assert open_labels("masks/x.png", grid, unlabelled="none").classes.ids == (0, 1, 2)
    assert open_labels(save("two.png", Y > 0), grid).classes.ids == (0, 255)
    clear = open_labels(save("clear.png", np.dstack([COLORS[Y], GREYS[Y]])), grid)
    assert clear.classes.colors == ("#0000ff", "#ff0000")


def test_images_that_do_not_fit_are_named():
    with pytest.raises(InputError, match="no images"):
        list_images("images")
    one_pair("x.png", Y)
    save("images/.hidden.png", RGB)
    save("images/y.png", RGB)
    assert [path.name for path in list_images("images")] == ["x.jpg", "y.png"]
    with pytest.raises(InputError, match=r"no mask for 'y\.png'"):
        ImageSet("images", "masks")
    save("masks/y.png", Y[1:])
    with pytest.raises(InputError, match=r"y\.png' is 80 × 59"):
        ImageSet("images", "masks")
    save("images/y.png", Y[1:])
    with pytest.raises(InputError, match=r"y\.png' has the bands"):
        ImageSet("images", "masks")


def test_a_table_groups_images_by_patient(tmp_path):
    for name in "abc":
        save(f"images/{name}.png", RGB), save(f"masks/{name}.png", Y)
    (table := tmp_path / "patients.csv").write_text(
        "age,patient,file\n5,P2,a.png\n6,P1,b\n5,p2,images/c.png\n"
    )
    found = [(each.unit, each.read(WHOLE)[1].max()) for _, each in ImageSet("images", "masks", group=table)]
    assert found == [("patient", 1), ("patient", 0), ("patient", 1)]
    table.write_text("image,patient\na,1\nb,2\n")
    with pytest.raises(InputError, match=r"no patient for 'c\.png'"):
        ImageSet("images", "masks", group=table)


def test_a_set_is_read_at_the_first_resolution():
    for name, zoom in ("a", 1), ("b", 2):
        save(f"images/{name}.tif", RGB.repeat(zoom, 0).repeat(zoom, 1), dpi=(25400 * zoom,) * 2)
        save(f"masks/{name}.png", Y.repeat(zoom, 0).repeat(zoom, 1))
    for scene, labels in ImageSet("images", "masks"):
        np.testing.assert_array_equal(pixels(scene), RGB)
        np.testing.assert_array_equal(labels.read(WHOLE)[0], Y)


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
    labels = open_labels("x.geojson", Scene(save("x.png", RGB)).grid, downsample=downsample)
    assert (labels.classes.names, labels.classes.colors) == (("Tumor",), ("#c80000",))
    assert (labels.read(WHOLE)[0] == 0).sum() == 1500 / downsample**2


def test_a_folder_of_outlines_shares_its_classes(tmp_path):
    for name, classes in {"a": ["Tumor"], "b": ["Stroma"], "c": []}.items():
        save(f"images/{name}.png", RGB)
        features = [outline({"classification": {"name": each}}, (0, 9)) for each in classes]
        (tmp_path / f"masks/{name}.geojson").write_text(json.dumps(features))
    a, b, c = (labels for _, labels in ImageSet("images", "masks"))
    assert a.classes.names == c.classes.names == ("Stroma", "Tumor")
    assert (a.read(WHOLE)[0][0, 0], b.read(WHOLE)[0][0, 0], c.read(WHOLE)) == (1, 0, None)


def test_the_public_slide_and_outlines(data):
    scene = Scene(path := data / "slides/CMU-1-Small-Region.svs")
    assert scene.microns == 0.499 and names(scene) == ["red", "green", "blue"]
    np.testing.assert_array_equal(pixels(scene), tifffile.imread(path))
    classified = open_labels(data / "slides/TD_01_verysmall_mIF.geojson", scene.grid).classes
    assert (classified.names[0], classified.colors[0]) == ("class_1", "#038011")
    assert (
        "region2" in open_labels(data / "slides/annotated_regions_Qupath.geojson", scene.grid).classes.names
    )
