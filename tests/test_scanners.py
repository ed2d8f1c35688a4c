"""DICOM and slides, read as viewers show them, and pixels that are not square."""

import json
import pickle
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from rasterio.windows import Window
from synthetic import open_scene

import posteriori as po
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions
from posteriori.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.errors.PosterioriWarning")

GREY = np.random.default_rng(0).integers(0, 4096, (24, 32), np.uint16)
RGB = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
HALVES = np.repeat(np.uint8([[200, 80, 150], [60, 120, 220]]), 8, axis=0)[None].repeat(16, axis=0)
# HALVES in YCbCr 4:2:2, from OpenJPEG's opj_compress, since imagecodecs cannot write that.
SUBSAMPLED = bytes.fromhex(
    "ff4fff51002f000000000010000000100000000000000000000000100000001000000000000000000003070101070201"
    "070201ff52000c00000001000104040001ff5c00074040484850ff640005000178ff90000a00000000006c0001ff93c1"
    "f21226890d2745f922e80608b102ee0013d4f407c7d4261cf30bf34a636134a65e243b313a1f8571687fcfb46017d86e"
    "df057050859380613484e4444b875205e991d867dfc07c2200221a0ecfc1f38400172cc2cfc3ea040017d8c4cfffd9"
)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def item(**elements):
    dataset = pydicom.Dataset()
    dataset.update(elements)
    return dataset


def dicom(values, photometric="MONOCHROME2", syntax=uid.ExplicitVRLittleEndian, encode=None, **elements):
    file = item(SOPClassUID=uid.SecondaryCaptureImageStorage)
    file.set_pixel_data(values, photometric, 8 if values.itemsize == 1 else 12)
    file.update(elements)
    if encode:
        file.PixelData = pydicom.encaps.encapsulate(list(map(encode, values)))
        file["PixelData"].VR, file["PixelData"].is_undefined_length = "OB", True
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as("x.dcm", enforce_file_format=True)
    return "x.dcm"


def read(scene):
    """As rows × columns × bands, with NaN for nodata."""
    block = pickle.loads(pickle.dumps(scene)).read(Window(0, 0, scene.grid.width, scene.grid.height))
    valid = True if block.valid is None else block.as_planes(block.valid)
    return np.where(valid, block.planes, np.nan).transpose(1, 2, 0)


def planes(path):
    return np.squeeze([read(scene) for scene in open_data(path, ReadOptions()).parts()])


@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -1000}])
@pytest.mark.parametrize("signed", [False, True])
def test_monochrome1_is_the_same_picture_as_monochrome2(rescale, signed):
    usual = GREY.astype(np.int16) - 2048 if signed else GREY
    expected = usual * float(rescale.get("RescaleSlope", 1)) + rescale.get("RescaleIntercept", 0)
    np.testing.assert_array_equal(planes(dicom(usual, **rescale)), expected)
    inverse = -1 - usual if signed else 4095 - usual
    np.testing.assert_array_equal(planes(dicom(inverse, "MONOCHROME1", **rescale)), expected)


def test_padding_is_nodata_and_is_stated_in_stored_values():
    stored, rescale = GREY.astype(np.int16) - 2048, {"RescaleSlope": 1, "RescaleIntercept": -1024}
    stored[:3] = -2000
    one = planes(dicom(stored, PixelPaddingValue=-2000, **rescale))
    np.testing.assert_array_equal(one, np.where(stored == -2000, np.nan, stored - 1024))
    ranged = planes(dicom(GREY, "MONOCHROME1", PixelPaddingValue=4095, PixelPaddingRangeLimit=4000))
    np.testing.assert_array_equal(np.isnan(ranged), GREY >= 4000)


def lossless_jpeg(frame):
    if frame.ndim == 3:
        return imagecodecs.jpeg8_encode(frame, lossless=True, colorspace="RGB", outcolorspace="RGB")
    return imagecodecs.jpeg8_encode(frame.view(np.uint16) & 4095, lossless=True, bitspersample=12)


def jpeg_ls(frame):
    return imagecodecs.jpegls_encode(frame if frame.ndim == 3 else frame.view(np.uint16))


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lossless_jpeg),
        (uid.JPEGLSLossless, jpeg_ls),
        (uid.ImplicitVRLittleEndian, None),
        (uid.DeflatedExplicitVRLittleEndian, None),
    ],
)
@pytest.mark.parametrize("frame", [GREY, GREY.astype(np.int16) - 2048, RGB])
def test_every_frame_is_decoded_exactly(syntax, encode, frame):
    frames = np.stack([frame, frame[::-1]])
    path = dicom(frames, "RGB" if frame.ndim == 3 else "MONOCHROME2", syntax, encode)
    np.testing.assert_array_equal(planes(path), frames)


def test_an_enhanced_file_has_its_rescale_and_spacing_in_groups():
    shared = item(PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.25], SliceThickness=1)])
    own = [
        item(
            PixelValueTransformationSequence=[item(RescaleSlope=k + 1, RescaleIntercept=-k)],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 3 * k])],
        )
        for k in range(3)
    ]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    path = dicom(np.stack([GREY] * 3), PatientName="Doe^Jane", **groups)
    values = np.array([GREY * (k + 1.0) - k for k in range(3)])
    np.testing.assert_array_equal(planes(path), values)
    po.classify(po.Model.given(po.Gaussian.given(means=[0, 6001], covariances=[1e6, 1e6])), path, "map.tif")
    with tifffile.TiffFile("map.tif") as file:
        np.testing.assert_array_equal(file.asarray(), values > 3000.5)
        assert file.series[0].axes == "ZYX" and file.imagej_metadata["spacing"] == 3000
        assert file.pages[0].resolution == pytest.approx((1 / 250, 1 / 500))
    assert b"Jane" not in Path("map.tif").read_bytes()


def test_dicom_that_is_no_stack_of_images_is_refused_for_that():
    with pytest.raises(InputError, match="tiles of a slide"):
        planes(dicom(np.stack([GREY] * 2), TotalPixelMatrixRows=48))
    file = pydicom.dcmread("x.dcm")
    del file.PixelData
    file.save_as("x.dcm")
    with pytest.raises(InputError, match="without pixels"):
        planes("x.dcm")


def aperio(tiles, compression):
    options = {"shape": (16, 16 * len(tiles), 3), "dtype": "uint8", "tile": (16, 16), "metadata": None}
    description = "Aperio Image Library\n|AppMag = 20|MPP = 0,5"
    tifffile.imwrite("x.svs", iter(tiles), compression=compression, description=description, **options)
    return "x.svs"


@pytest.mark.parametrize("form", ["subsampled", "j2k", "jp2"])
def test_aperio_ycbcr_is_read_as_rgb(form):
    ycbcr = np.asarray(Image.fromarray(HALVES).convert("YCbCr"))
    options = {"codecformat": form, "colorspace": "SYCC", "mct": False, "reversible": True}
    tile = SUBSAMPLED if form == "subsampled" else imagecodecs.jpeg2k_encode(ycbcr, **options)
    np.testing.assert_allclose(planes(aperio([tile], 33003)), HALVES, atol=3)


def test_absent_tiles_are_nodata_and_a_comma_is_a_decimal_point():
    scene = open_scene(aperio([HALVES, None, HALVES], "zlib"))
    np.testing.assert_array_equal(read(scene), np.hstack([HALVES, HALVES * np.nan, HALVES]))
    assert scene.spacing == (0.5, 0.5)
    assert np.isnan(read(open_scene("x.svs", resolution=1))[:, 8:16]).all()


def oblong(form, values):
    """With pixels 0.5 µm wide and 2 µm high."""
    if form == "dicom":
        return dicom(values, PixelSpacing=[0.002, 0.0005])
    if form == "nifti":
        nibabel.save(nibabel.Nifti1Image(values.T, np.diag([0.0005, 0.002, 1, 1])), "x.nii")
        return "x.nii"
    options = {
        "ome": {
            "ome": True,
            "metadata": {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 2},
        },
        "imagej": {"imagej": True, "resolution": (2, 0.5), "metadata": {"unit": "um"}},
        "plain": {"resolution": (20000, 5000), "resolutionunit": "CENTIMETER"},
    }
    tifffile.imwrite("x.tif", values, **options[form])
    return "x.tif"


@pytest.mark.parametrize("form", ["ome", "imagej", "plain", "dicom", "nifti"])
def test_pixels_that_are_not_square_keep_their_sizes_and_areas(form):
    truth = np.zeros(GREY.shape, np.uint8)
    truth[4:12, 8:24] = 1
    values = GREY // 100 + 1000 * truth.astype(np.uint16)
    path = oblong(form, values)
    Image.fromarray(truth).save("mask.png")
    assert open_scene(path).spacing == pytest.approx((0.5, 2))
    square = open_scene(path, resolution=2)
    assert square.spacing == pytest.approx((2, 2))
    np.testing.assert_allclose(read(square)[..., 0], values.reshape(24, 8, 4).mean(axis=2), atol=0.51)

    for resolution, shape in (None, (24, 32)), (2, (24, 8)):
        model = po.train(path, labels="mask.png", method="pooled", resolution=resolution)
        result = po.classify(model, path, "map.tif", overwrite=True)
        assert result["classes"][1]["area"] == pytest.approx(8 * 2 * 16 * 0.5)
        assert open_scene("map.tif").grid.shape == shape
        assert open_scene("map.tif").spacing == pytest.approx((resolution or 0.5, 2))
    po.classify(model, path, "regions.geojson")
    features = json.loads(Path("regions.geojson").read_text())["features"]
    ring = np.array(min((each["geometry"]["coordinates"] for each in features), key=len)[0])
    assert [*ring.min(axis=0), *ring.max(axis=0)] == pytest.approx([8, 4, 24, 12])
    assert po.inspect(model, path, pixel="23,11")["case"]["decision"] == "1"


def test_dicom_files_in_a_folder_are_known_by_their_content():
    Path("series").mkdir()
    for name in "IM0001", "b.IMA", "1.2.840.5", "DICOMDIR":
        Path(dicom(np.ones((8, 8), np.uint16))).rename(f"series/{name}")
    Path("series/README").write_text("A series.")
    po.classify(po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1])), "series", "maps")
    assert {path.name for path in Path("maps").iterdir()} == {"IM0001.png", "b.png", "1.2.840.5.png"}


def test_an_empty_rescale_is_none_and_a_detector_has_a_spacing():
    values = np.ones((8, 8), np.uint16)
    path = dicom(values, RescaleSlope="", RescaleIntercept="", ImagerPixelSpacing=[0.2, 0.1])
    np.testing.assert_array_equal(planes(path), values)
    assert open_data(path, ReadOptions()).parts()[0].spacing == (100, 200)
