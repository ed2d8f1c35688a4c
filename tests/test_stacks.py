"""Stacks and volumes through every command, and folders of masks."""

import json
import math
import tracemalloc
from pathlib import Path

import nibabel
import numpy as np
import polars as pl
import pyogrio.raw
import pytest
import rasterio
import shapely
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import label

import posteriori as po
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.errors import IncompleteError, InputError, PosterioriWarning
from posteriori.report.results import describe_result

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.errors.PosterioriWarning")

AFFINE = np.array([[0, -0.8, 0, 90], [0.5, 0, 0, -120], [0, 0, 3, -70], [0, 0, 0, 1]])
QUICK = {"method": "pooled"}


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "images", "labels", "masks":
        Path(name).mkdir()


def threshold(bands=1):
    """Class 1 where the first band is over 100."""
    means = np.zeros((2, bands))
    means[:, 0] = 50.5, 150.5
    return po.Model.given(po.Gaussian.given(means=means, covariances=[400 * np.eye(bands)] * 2))


def lesions(planes=6, seed=0):
    """Values and their truth. Each plane has its square elsewhere, and the first has none."""
    truth = np.zeros((planes, 20, 30), np.uint8)
    for k in range(1, planes):
        truth[k, 4:12, 2 * k : 2 * k + 8] = 1
    return np.random.default_rng(seed).normal(50 + 100 * truth, 5).astype(np.uint8), truth


def imagej(path, values, axes="ZYX"):
    tifffile.imwrite(path, values, imagej=True, resolution=(2, 2), metadata={"axes": axes, "unit": "um"})
    return path


def nifti(path, values, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(values.T, affine), path)
    return path


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj).T


def data_set(count=3):
    for k in range(count):
        values, truth = lesions(4 + k, k)
        nifti(f"images/case{k}.nii.gz", values)
        nifti(f"labels/case{k}_seg.nii.gz", truth)


@settings(max_examples=25)
@given(
    st.sampled_from(["imagej", "ome", "plain"]), st.permutations("TZC"), st.tuples(*[st.integers(1, 3)] * 3)
)
def test_a_hyperstack_returns_with_its_axes(form, order, sizes):
    size = dict(zip("TZC", sizes, strict=True)) | {"Z": sizes[1] + 1}
    axes = "TZC" if form == "imagej" else "".join(order)
    values = np.random.default_rng(0).integers(0, 200, [*map(size.get, axes), 7, 9], np.uint8)
    kind = {} if form == "plain" else {form: True}
    tifffile.imwrite("x.tif", values, photometric="minisblack", metadata={"axes": f"{axes}YX"}, **kind)
    po.classify(threshold(size["C"]), "x.tif", "map.tif", probabilities="p.tif", overwrite=True)
    first = values.take(0, axes.index("C")).squeeze()
    kept = "".join(axis for axis in axes if axis != "C" and size[axis] > 1)
    with tifffile.TiffFile("map.tif") as labels, tifffile.TiffFile("p.tif") as posteriors:
        assert (labels.series[0].axes, posteriors.series[0].axes) == (f"{kept}YX", f"{kept}CYX")
        assert (labels.is_imagej, labels.is_ome) == (form == "imagej", form == "ome")
        np.testing.assert_array_equal(labels.asarray(), first > 100)
        expected = 1 / (1 + np.exp(-(first - 100.5) / 4))
        np.testing.assert_allclose(posteriors.asarray()[..., 1, :, :], expected, atol=1e-5)


def test_a_tiff_keeps_its_spacing_and_interval():
    values = np.stack([lesions()[0]] * 2)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3.0, "TimeIncrement": 2.0}
    tifffile.imwrite("x.ome.tif", values, metadata={"axes": "TZYX", **sizes})
    po.classify(threshold(), "x.ome.tif", "map.ome.tif")
    pixels = tifffile.xml2dict(tifffile.tiffcomment("map.ome.tif"))["OME"]["Image"]["Pixels"]
    assert {key: pixels[key] for key in sizes} == sizes

    metadata = {"axes": "TZYX", "unit": "um", "spacing": 3.0, "finterval": 2.0}
    tifffile.imwrite("x.tif", values, imagej=True, resolution=(2, 4), metadata=metadata)
    po.classify(threshold(), "x.tif", "map.tif", confidence="confidence.tif")
    for path in "map.tif", "confidence.tif":
        with tifffile.TiffFile(path) as file:
            assert file.pages[0].resolution == (2, 4) and file.asarray().shape == values.shape
            assert [file.imagej_metadata[key] for key in ("unit", "spacing", "finterval")] == ["um", 3, 2]


@pytest.mark.parametrize("ome", [False, True])
def test_series_are_planes_and_others_are_not_dropped_unsaid(ome):
    values, truth = lesions(3)
    with tifffile.TiffWriter("x.tif", ome=ome) as file:
        for plane in *values, values[0, :10]:
            file.write(plane)
    with pytest.warns(PosterioriWarning, match="1 more image of another size"):
        po.classify(threshold(), "x.tif", "map.tif")
    with tifffile.TiffFile("map.tif") as file:
        np.testing.assert_array_equal([series.asarray() for series in file.series], truth)


def test_further_pages_of_a_geotiff_are_named():
    profile = {"width": 30, "height": 20, "count": 1, "dtype": "uint8", "crs": "EPSG:32633"}
    for k, plane in enumerate(lesions(2)[0]):
        more = {"append_subdataset": "YES"} if k else {}
        with rasterio.open("x.tif", "w", transform=rasterio.Affine.scale(10, -10), **profile, **more) as file:
            file.write(plane, 1)
    with pytest.warns(PosterioriWarning, match="2 pages"):
        po.classify(threshold(), "x.tif", "map.tif")
    assert po.classify(threshold(), "GTIFF_DIR:2:x.tif", "second.tif")["classes"][1]["count"] == 64


@pytest.mark.parametrize("ending", ["nii", "nii.gz"])
@pytest.mark.parametrize("times", [1, 2])
def test_nifti_returns_with_its_geometry(ending, times):
    values, truth = (np.squeeze([each, each[::-1]][:times]) for each in lesions())
    image = nibabel.Nifti1Image(values.T * 1.001, AFFINE, dtype=np.int16)  # which is stored with a slope
    image.set_qform(np.diag([0.5, 0.8, 3, 1]), "scanner")
    image.header.set_xyzt_units("mm", "sec")
    image.header["descrip"] = b"Jane Doe"
    nibabel.save(image, f"x.{ending}")
    result = po.classify(threshold(), f"x.{ending}", f"map.{ending}", probabilities=f"p.{ending}")
    assert result["classes"][1]["area"] == pytest.approx(truth.sum() * 500 * 800)
    np.testing.assert_array_equal(voxels(f"map.{ending}"), truth)
    np.testing.assert_array_equal(voxels(f"p.{ending}").argmax(axis=0), truth)
    for name in "map", "p":
        header = nibabel.load(f"{name}.{ending}").header
        np.testing.assert_equal(header.get_sform(coded=True), image.header.get_sform(coded=True))
        np.testing.assert_equal(header.get_qform(coded=True), image.header.get_qform(coded=True))
        assert header.get_zooms()[:3] == image.header.get_zooms()[:3]
        assert header.get_xyzt_units() == ("mm", "sec") and header["descrip"] == b""


def test_a_resampled_volume_returns_to_its_own_voxels():
    values, truth = lesions()
    po.classify(threshold(), nifti("x.nii", values, np.diag([1, 2, 1, 1])), "map.nii", resolution=2000)
    np.testing.assert_array_equal(voxels("map.nii"), truth)


def test_one_stack_is_validated_on_slabs_and_says_so(run):
    values, truth = lesions(10)
    images, masks = imagej("x.tif", values), imagej("mask.tif", truth)
    outcome = run(
        "train", images, "--labels", masks, "--method", "pooled", "-o", "m.json", "--report", "r.html"
    )
    assert outcome.code == 0 and "another stack" in outcome.err
    summary = po.inspect("m.json")
    assert (len(summary["features"]), summary["unit"]) == (1, "slab")
    alone = po.train(images, labels=masks, group="none", **QUICK)
    assert (alone.summary["unit"], alone.summary["units"]) == ("plane", [10, 9])

    assert po.assess(images, labels=masks, model="m.json")["accuracy"]["value"] == 1
    decisions = [po.inspect("m.json", images, pixel=(19, 5, k))["case"]["decision"] for k in (1, 9)]
    assert decisions == ["0", "1"]
    with pytest.raises(InputError, match="COLUMN,ROW,PLANE"):
        po.inspect("m.json", images, pixel="19,5")


@pytest.mark.parametrize("save", [imagej, nifti])
def test_a_finished_stack_is_assessed_under_its_names_and_without_its_nodata(save):
    (values, truth), ending = lesions(), "tif" if save is imagej else "nii"
    images, masks = save(f"x.{ending}", values), save(f"mask.{ending}", truth)
    model = po.train(images, labels=masks, classes="0=brain,1=tumour", **QUICK)
    hidden = np.zeros_like(truth)
    hidden[2] = 1
    po.classify(model, images, f"map.{ending}", mask=save(f"hidden.{ending}", hidden))
    result = po.assess(f"map.{ending}", labels=masks, report="report.html")
    assert [each["name"] for each in result["classes"]] == ["brain", "tumour"]
    assert result["confusion"] == np.diag(np.bincount(truth[hidden == 0])).tolist()


def test_a_volume_is_one_group_and_has_one_dice(run):
    data_set()
    outcome = run(
        "train", "images", "--labels", "labels", "--method", "pooled", "-o", "m.json", "--report", "r.html"
    )
    assert outcome.code == 0 and "case1.nii.gz" in outcome.out
    summary = po.load("m.json").summary
    assert (summary["unit"], summary["units"]) == ("volume", [3, 3]) and "case" not in json.dumps(
        summary["notes"]
    )
    patients = pl.DataFrame({"image": ["case0", "case1", "case2"], "patient": [1, 1, 2]})
    assert po.train("images", labels="labels", group=patients, **QUICK).summary["units"] == [2, 2]

    shifted = np.roll(lesions(5)[1], 2, axis=1)
    nifti("labels/case1_seg.nii.gz", shifted)
    po.classify("m.json", "images", "maps", confidence="confidence")
    assert sorted(path.name for path in Path("confidence").iterdir()) == [f"case{k}.nii.gz" for k in range(3)]
    for inputs, model in ("images", "m.json"), ("maps", None):
        dice = po.assess(inputs, labels="labels", model=model, report=f"{inputs}.html")["dice"]["each"]
        assert dice == {"case0.nii.gz": 1, "case1.nii.gz": 0.75, "case2.nii.gz": 1}
    assert len(po.cluster("images", k=2).classes) == 2


def test_a_cap_counts_volumes():
    data_set()
    with pytest.raises(InputError, match=r"59 .*volumes"):
        po.calibrate(threshold(), "images", labels="labels", positive=1, miss=0.05)


def test_measurements_have_a_row_for_each_plane():
    values, truth = lesions()
    values[3, 18, 1:3] = 150
    imagej("images/stack.tif", values)
    Image.fromarray(values[1]).save("images/flat.png")
    tables = {"measure": "measure.csv", "objects": "objects.csv"}
    po.classify(threshold(), "images/stack.tif", "map.tif", overlay="overlay.tif", **tables)
    measured, objects = (pl.read_csv(path).filter(pl.col("class") == 1) for path in tables.values())
    assert measured["plane"].to_list() == list(range(6))
    assert measured["area"].to_list() == ((values > 100).sum(axis=(1, 2)) / 4).tolist()
    assert np.bincount(objects["plane"]).tolist() == [label(plane > 100).max() for plane in values]
    assert len(tifffile.imread("overlay.tif")) == 6

    po.classify(threshold(), "images", "maps", min_size=3, overwrite=True, **tables)
    np.testing.assert_array_equal(tifffile.imread("maps/stack.tif"), truth)
    for table in map(pl.read_csv, tables.values()):
        assert table.columns[:3] == ["image", "plane", "class"]
        assert (table["plane"].is_null() == (table["image"] == "flat.png")).all()
    assert len(po.classify(threshold(), "images", "maps", skip_existing=True)["skipped"]) == 2


def test_empty_planes_are_no_shift_but_other_units_are():
    values, truth = lesions(8)
    model = po.train(imagej("x.tif", values), labels=imagej("mask.tif", truth), **QUICK)
    values[0] = 0
    assert po.classify(model, imagej("x.tif", values), "map.tif")["planes"] == 8
    with pytest.raises(InputError, match="unlike"):
        po.classify(model, imagej("x.tif", values * np.uint16(256)), "other.tif")
    assert not Path("other.tif").exists()


def test_pages_and_times_are_bands_where_the_labels_or_the_model_say_so():
    values, truth = lesions()
    channels = np.stack([values, lesions(seed=1)[0] // 2, *(lesions(seed=k)[0][::-1] for k in (2, 3, 4))])
    tifffile.imwrite("pages.tif", channels[:, 1])
    Image.fromarray(truth[1]).save("mask.png")
    model = po.train("pages.tif", labels="mask.png", **QUICK)
    assert len(model.bands) == 5 and any("read as bands" in note for note in model.summary["notes"])
    for path in "pages.tif", imagej("slices.tif", channels[:, 1]):
        po.classify(model, path, "map.png", overwrite=True)
        np.testing.assert_array_equal(Image.open("map.png"), truth[1])
    with pytest.raises(InputError, match="--bands 1-5"):
        po.train("slices.tif", labels="mask.png")
    assert len(po.train("slices.tif", labels="mask.png", bands="1-5", **QUICK).bands) == 5

    sequences = [nifti(f"{name}.nii", each) for name, each in zip(["t1", "t2"], channels, strict=False)]
    for inputs, count in (nifti("all.nii.gz", channels), 5), (sequences, 2):
        model = po.train(inputs, labels=nifti("mask.nii", truth), **QUICK)
        po.classify(model, inputs, "map.nii", overwrite=True)
        assert len(model.bands) == count
        np.testing.assert_array_equal(voxels("map.nii"), truth)


def test_what_does_not_fit_a_stack_is_refused_with_its_cause():
    values, truth = lesions()
    stack = nifti("x.nii", values)
    Path("outlines.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    for labels, cause in (
        (nifti("short.nii", truth[1:]), "number 5, and those of 'x.nii' 6"),
        (nifti("flipped.nii", truth, AFFINE * [-1, 1, 1, 1]), "other directions"),
        ("outlines.geojson", "which plane"),
    ):
        with pytest.raises(InputError, match=cause):
            po.train(stack, labels=labels)
    for name in "map.png", "map.geojson":
        with pytest.raises(InputError, match="is a stack too"):
            po.classify(threshold(), stack, name)
    with pytest.raises(InputError, match="stack of 6 planes"):
        po.assess(nifti("map.nii", truth), labels="outlines.geojson", areas=True)
    Path("cut.nii.gz").write_bytes(Path(nifti("whole.nii.gz", values)).read_bytes()[:1500])
    with pytest.raises(InputError, match=r"cut\.nii\.gz"):
        po.classify(threshold(), "cut.nii.gz", "cut_map.nii")
    assert not list(Path().glob("*cut_map*")) and not list(Path().glob(".posteriori*"))


def test_memory_does_not_grow_with_the_planes():
    peaks, side = [], 256
    for count in 2, 8, 40:
        nifti("x.nii.gz", np.zeros((count, side, side), np.float32))
        tracemalloc.start()
        po.classify(threshold(), "x.nii.gz", "map.nii", probabilities="p.nii", overwrite=True, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 4 * 4 * side**2


def test_a_folder_of_masks_is_paired_by_name_and_combines_with_others():
    values, truth = lesions(4)
    hidden, edge = np.zeros_like(truth), np.zeros_like(truth[0])
    edge[:, -1] = 1
    Image.fromarray(edge).save("edge.png")
    for k in range(4):
        hidden[k, : k + 1] = 255
        for path, each in (
            (f"images/{k}.png", values),
            (f"labels/{k}.png", truth),
            (f"masks/{k}_mask.png", hidden),
        ):
            Image.fromarray(each[k]).save(path)
    masks, kept = ["masks", "edge.png"], (hidden | edge) == 0
    counts = np.bincount(truth[kept]).tolist()
    model = po.train("images", labels="labels", mask=masks, **QUICK)
    assert model.totals.tolist() == counts
    assert (
        po.assess("images", labels="labels", model=model, mask=masks)["confusion"] == np.diag(counts).tolist()
    )
    calibrated = po.calibrate(threshold(), "images", labels="labels", mask=masks, novelty=0.01)
    assert any(f"{np.count_nonzero(~kept)} labelled pixels" in note for note in calibrated.summary["notes"])
    result = po.classify(model, "images", "maps", mask=masks)
    assert [each["nodata"] for each in result["images"]] == (~kept).sum(axis=(1, 2)).tolist()
    assert po.classify(model, "images/1.png", "one.png", mask="masks=0")["nodata"] == 18 * 30

    Path("masks/2_mask.png").unlink()
    with pytest.raises(IncompleteError, match="no mask for"):
        po.classify(model, "images", "more", mask="masks")
    with pytest.raises(InputError, match="folder of their own"):
        po.train("images", labels="labels", mask="images")


def test_volumes_take_a_folder_of_mask_volumes():
    data_set(2)
    result = po.classify(threshold(), "images", "maps", mask="labels=0")
    for k, each in enumerate(result["images"]):
        truth = lesions(4 + k)[1]
        assert (each["classes"][1]["count"], each["nodata"]) == (
            truth.sum(),
            math.prod(truth.shape) - truth.sum(),
        )


def test_a_public_volume_is_mapped_as_its_planes_are(data):
    images, masks = (data / "images" / "lgg_volume" / name for name in ("image.tif", "mask.tif"))
    model = po.train(images, labels=masks, **QUICK)
    assert model.bands.names == ["red", "green", "blue"]
    po.classify(model, images, "map.tif")
    planes = [
        po.classify(model, plane.transpose(2, 0, 1), check_units=False) for plane in tifffile.imread(images)
    ]
    np.testing.assert_array_equal(tifffile.imread("map.tif"), planes)


def test_a_mask_of_depths_serves_every_time():
    values, truth = lesions()
    result = po.classify(
        threshold(), nifti("x.nii", np.stack([values] * 2)), "map.nii", mask=nifti("m.nii", truth)
    )
    assert (result["classes"][1]["count"], result["nodata"]) == (0, 2 * truth.sum())


def test_large_planes_are_written_in_tiles(monkeypatch):
    monkeypatch.setattr("posteriori.io.image.stack_files.LARGE", 0)
    monkeypatch.setattr("posteriori.io.image.stack_files.TILE", 16)
    values, truth = lesions()
    po.classify(threshold(), imagej("x.tif", values), "map.tif", probabilities="p.tif")
    with tifffile.TiffFile("map.tif") as file:
        assert file.is_ome and file.pages[0].is_tiled
        np.testing.assert_array_equal(file.asarray(), truth)
    np.testing.assert_array_equal(tifffile.imread("p.tif").argmax(axis=1), truth)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"bigtiff": True, "compression": "zlib"}])
def test_a_stack_that_is_cut_short_does_not_pass_for_a_smaller_one(options):
    tifffile.imwrite("x.tif", lesions()[0], **options)
    whole = Path("x.tif").read_bytes()
    Path("x.tif").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cut short"):
        po.classify(threshold(), "x.tif", "map.tif")


def organ(planes=4):
    """A thick class 1 around a small class 2."""
    truth = np.zeros((planes, 40, 40), np.uint8)
    truth[:, 10:30, 10:30], truth[:, 18:22, 18:22] = 1, 2
    return np.random.default_rng(0).normal(50 + 60 * truth, 3).astype(np.uint8), truth


def test_a_finished_volume_is_assessed_on_its_background():
    values, truth = organ()
    model = po.train(nifti("x.nii", values), nifti("m.nii", truth), classes="1=liver,2=tumour", **QUICK)
    assert model.classes.ids == (0, 1, 2)
    values[:, :5] = 170
    po.classify(model, nifti("y.nii", values), "map.nii", check_units=False)
    direct = po.assess("y.nii", "m.nii", model=model, check_units=False)
    assert direct["confusion"][0][2] == 800 and "held-out" not in " ".join(direct["warnings"])
    for path in "map.nii", nifti("foreign.nii", voxels("map.nii")):
        result = po.assess(path, "m.nii")
        assert result["confusion"] == direct["confusion"]
        assert "labelled pixels only" not in " ".join(result["warnings"])
    assert "labelled pixels only" in " ".join(po.assess("map.nii", "m.nii", unlabelled=0)["warnings"])


def test_depths_are_not_folded_for_a_model_of_channels():
    values, truth = lesions(3)
    Image.fromarray(truth[1]).save("mask.png")
    model = po.train(imagej("c.tif", values[[1, 0, 2]], "CYX"), "mask.png", bands="1", **QUICK)
    for bands in None, "1":
        po.classify(model, imagej("z.tif", values), "map.tif", bands=bands, overwrite=True)
        np.testing.assert_array_equal(tifffile.imread("map.tif"), truth)
    Image.fromarray(np.dstack(values[[1, 0, 2]])).save("rgb.png")
    colour = po.train("rgb.png", "mask.png", **QUICK)
    del colour.summary["folded"], model.summary["folded"]  # as in older files
    with pytest.raises(InputError, match="band"):
        po.classify(colour, "z.tif", "colour.tif")
    with pytest.warns(PosterioriWarning, match="read as bands"):
        po.classify(model, imagej("z.tif", values[[1, 0, 2]]), "map.png")
    np.testing.assert_array_equal(Image.open("map.png"), truth[1])


def test_a_volume_is_one_mask_when_instances_are_looked_for():
    def classes(count, first_planes, model=None):
        truth = np.zeros((40, 40, 40), np.uint8)
        for k, first in zip(range(count), first_planes, strict=False):
            truth[first:, 8 * (k // 5) :, 8 * (k % 5) :][:, :6, :6] = k + 1
        data = open_data(imagej("x.tif", truth), ReadOptions(), model)
        options = LabelOptions(imagej("m.tif", truth), unlabelled="none")
        return len(data.labelled_parts(options)[0][1].classes)

    assert classes(8, range(0, 40, 2)) == 9
    assert classes(25, [36] * 25) == 2
    organs = po.Model.given(po.Gaussian.given(means=list(range(26)), covariances=[1] * 26))
    assert classes(25, [36] * 25, organs) == 26


def test_depths_and_times_in_another_order_are_refused():
    values, truth = (each.reshape(2, 2, 20, 30) for each in lesions(4))
    tifffile.imwrite("x.ome.tif", values, metadata={"axes": "ZTYX"})
    with pytest.raises(InputError, match=r"order TZ.*order ZT"):
        po.train("x.ome.tif", imagej("m.tif", truth, "TZYX"))
    with pytest.raises(InputError, match="planes of the mask"):
        po.classify(threshold(), "x.ome.tif", "map.tif", mask=imagej("z.tif", truth[0]))


def test_labels_with_a_slope_are_rounded():
    values, truth = lesions()
    model = po.train(nifti("x.nii", values), nifti("m.nii", truth * np.float32(1.00001526)), **QUICK)
    assert model.totals.tolist() == np.bincount(truth.ravel()).tolist()
    assert any("folder of several stacks" in each for each in model.summary["warnings"])
    with pytest.raises(InputError, match="fractions"):
        po.train("x.nii", nifti("m.nii", truth * np.float32(0.9)))


def test_a_stack_is_described_in_plain_figures():
    with pytest.warns(PosterioriWarning, match="to 1,000 µm"):
        result = po.classify(threshold(), nifti("x.nii", lesions()[0]), "map.nii", resolution=1000)
    assert "summed over planes" in describe_result(result)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_coarser_map_is_assessed_against_labels_of_the_full_resolution(ending):
    values, truth = (each[1] for each in lesions())
    po.classify(threshold(), imagej("x.tif", values, "YX"), path := f"map.{ending}", resolution=1)
    Image.fromarray(truth).save("mask.png")
    shape = {"label": "1", "points": [[2, 4], [10, 12]], "shape_type": "rectangle"}
    Path("x.json").write_text(json.dumps({"shapes": [shape], "imageWidth": 30, "imageHeight": 20}))
    for labels in "mask.png", "x.json":
        result = po.assess(path, labels, unlabelled="none")
        assert result["confusion"] == [[134, 0], [0, 16]] and "line up" not in " ".join(result["warnings"])
    assert "labelled pixels only" in " ".join(po.assess(path, "x.json")["warnings"])
    po.survey(path, 20, "points.gpkg")
    x, y = shapely.get_coordinates(shapely.from_wkb(pyogrio.raw.read("points.gpkg")[2])).astype(int).T
    assert (x % 2).all() and (y % 2).all() and truth[y, x].any()
