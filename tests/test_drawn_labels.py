"""Labels as QuPath, LabelMe, COCO and painting programs write them."""

import base64
import gzip
import io
import json
import zipfile
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageOps
from rasterio.windows import Window
from skimage import draw
from synthetic import open_scene

import posteriori as po
from posteriori.data.labels.opening import open_labels
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.errors import InputError, PosterioriWarning
from posteriori.io.vector.coco import Coco

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.errors.PosterioriWarning")
SHAPE = 60, 80
ROWS, COLUMNS = np.indices(SHAPE)
TINTS = np.array([[230, 220, 225], [200, 120, 170], [90, 50, 140]])
# What pycocotools 2.0.11 makes of the ring.
RING = (np.hypot(COLUMNS - 55, ROWS - 38) > 4) & (np.hypot(COLUMNS - 55, ROWS - 38) < 9)
RING_RLE = "Vi29b12N2N2NIeN0Z1NjN0V1OlN0T10lN0T1OnN0R11lN0T10lN0T11jN0V12fN0[172N2N2Nol0"


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "images", "masks":
        Path(name).mkdir()
    photograph("images/a.png", np.zeros(SHAPE, int))


def photograph(path, truth, **options):
    noise = np.random.default_rng(list(path.encode())).normal(0, 3, (*truth.shape, 3))
    Image.fromarray((TINTS[truth] + noise).astype("uint8")).save(path, **options)
    return path


def write(path, content):
    Path(path).write_text(json.dumps(content))
    return path


def save(path, array):
    Image.fromarray(array).save(path)
    return path


def labels_of(source, image="images/a.png", **options):
    return open_labels(open_scene(image), LabelOptions(source, **options))


def folder_labels(source="masks", **options):
    parts = open_data("images", ReadOptions()).labelled_parts(LabelOptions(source, **options))
    return [labels for _, labels in parts]


def names_in(labels, shape=SHAPE):
    """Each pixel's class, or "" if it has none."""
    truth = labels.read(Window(0, 0, *shape[::-1]))
    names = dict(zip(labels.classes.ids, labels.classes.names, strict=True))
    return np.where(truth.known, np.vectorize(lambda id_: names.get(id_, ""))(truth.ids), "")


def painted(*boxes, rest=""):
    names = np.full(SHAPE, rest, "U20")
    for name, left, top, right, bottom in boxes:
        names[top:bottom, left:right] = name
    return names


def notes_of(labels):
    return " ".join(labels.notes(np.arange(100), 0))


def feature(name, *bounds, kind="annotation", **properties):
    properties = {"objectType": kind, "classification": name and {"name": name}, **properties}
    geometry = shapely.geometry.mapping(shapely.box(*bounds))
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def qupath(*features, path="a.geojson"):
    return write(path, {"type": "FeatureCollection", "features": features})


STROMA, TUMOR = ("Stroma", 5, 5, 25, 30), ("Tumor", 30, 10, 45, 40)


def test_a_region_is_no_class_but_bounds_the_background():
    ignore, region = ("Ignore*", 5, 40, 20, 50), (2, 2, 50, 55)
    path = qupath(feature(*STROMA), feature("Region*", *region), feature(*TUMOR), feature(*ignore))
    labels = labels_of(path)
    assert (names_in(labels) == painted(STROMA, TUMOR, ignore)).all()
    assert "Region* is not a class" in notes_of(labels) and "no class" not in notes_of(labels)
    filled = painted(("background", *region), STROMA, TUMOR, ignore)
    assert (names_in(labels_of(path, unlabelled="none")) == filled).all()
    with pytest.raises(InputError, match=r"Only Region\*"):
        labels_of(qupath(feature("Region*", *region)))


def test_detections_are_labels_only_where_no_annotation_is():
    box = "Positive", 8, 8, 14, 14
    cell = feature(*box, kind="cell") | {"nucleusGeometry": feature(None, 9, 9, 11, 11)["geometry"]}
    labels = labels_of(
        qupath(feature(*STROMA), cell, feature("Tile", 50, 0, 60, 10, kind="tile")), unlabelled="none"
    )
    assert (names_in(labels) == painted(STROMA, rest="background")).all()
    assert "2 detections left out" in notes_of(labels)
    assert (names_in(labels_of(qupath(feature(None, 0, 0, 50, 50), cell))) == painted(box)).all()
    photograph("images/b.png", np.zeros(SHAPE, int))
    qupath(feature(*STROMA), path="masks/a.geojson"), qupath(cell, path="masks/b.geojson")
    assert folder_labels()[1].classes.names == ("Stroma",)


@pytest.mark.parametrize("order", [1, -1])
def test_the_inner_of_nested_outlines_has_its_pixels(order):
    nested = ("Stroma", 0, 0, 60, 60), ("Tumor", 10, 10, 40, 40), ("Stroma", 20, 20, 30, 30)
    crossing = "Fat", 50, 0, 70, 20
    path = qupath(*[feature(*each) for each in (*nested, crossing)][::order])
    assert (names_in(labels_of(path)) == painted(*nested, crossing, ("", 50, 0, 60, 20))).all()


@pytest.mark.parametrize(
    "derived",
    [
        lambda name: {"names": [name, "Positive"], "color": [1, 2, 3]},
        lambda name: {"name": "Positive", "parentClass": {"name": name, "colorRGB": 0}, "colorRGB": 66051},
        lambda name: f"{name}: Positive",
    ],
)
def test_derived_classes_keep_their_parents(derived):
    path = qupath(*(feature(*each, classification=derived(each[0])) for each in (STROMA, TUMOR)))
    assert labels_of(path).classes.names == ("Stroma: Positive", "Tumor: Positive")


def test_every_form_of_export_gives_the_same_labels():
    stroma = feature(*STROMA, measurements={"Area": float("nan")}, isLocked=True)
    cell = feature("Positive", 8, 8, 14, 14, kind="cell", measurements=[{"name": "Area", "value": "NaN"}])
    plain = [stroma, feature(*TUMOR), cell]

    def older(each, **kind):
        return each | {"properties": {"classification": each["properties"]["classification"], **kind}}

    kinds = zip(plain, ["annotation", "annotation", "cell"], strict=True)
    third, second = zip(
        *(
            (older(each, object_type=kind), older(each) | {"id": f"Path{kind.title()}Object"})
            for each, kind in kinds
        ),
        strict=True,
    )
    parent = feature("Region*", 0, 0, 80, 60, childObjects=plain)
    Path("a.geojson.gz").write_bytes(gzip.compress(json.dumps(plain).encode()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.geojson", json.dumps(plain))
    forms = [write(f"{k}.json", each) for k, each in enumerate([plain, third, second, parent])]
    for path in *forms, "a.geojson.gz", "a.zip":
        assert (names_in(labels_of(path)) == painted(STROMA, TUMOR)).all()
    for path in "a.geojson.gz", "a.zip":
        moved = Path(path).rename(f"masks/{path}")
        assert (names_in(folder_labels()[0]) == painted(STROMA, TUMOR)).all()
        moved.write_bytes(moved.read_bytes()[:90])
        with pytest.raises(InputError, match="whole"):
            labels_of(moved)
        moved.unlink()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_qupath_counts_in_the_stored_orientation(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    names = painted(STROMA, TUMOR)
    truth = (names == "Stroma") + 2 * (names == "Tumor")
    photograph("a.jpg", truth, exif=exif, quality=100, subsampling=0)
    stored = Image.fromarray(truth.astype("uint8"))
    stored.getexif()[274] = orientation
    upright = np.array(["", "Stroma", "Tumor"])[np.array(ImageOps.exif_transpose(stored))]
    path = qupath(feature(*STROMA), feature(*TUMOR))
    assert (names_in(labels_of(path, "a.jpg"), upright.shape) == upright).all()
    if orientation == 6:
        po.classify(po.train("a.jpg", path, method="pooled", unlabelled="none"), "a.jpg", "out.geojson")
        regions = json.loads(Path("out.geojson").read_text())["features"]
        (tumor,) = (each for each in regions if each["properties"]["classification"]["name"] == "Tumor")
        assert shapely.geometry.shape(tumor["geometry"]).bounds == TUMOR[1:]
        # LabelMe shows the image upright. COCO's tools differ, and the stated size tells.
        drawn = labelme(shape("x", "rectangle", [1, 2], [5, 9]), imageWidth=60, imageHeight=80)
        assert (names_in(labels_of(drawn, "a.jpg"), upright.shape)[2:9, 1:5] == "x").all()
        turned = names_in(labels_of(coco({"a.jpg": [(1, ring_of(TUMOR))]}), "a.jpg"), upright.shape)
        assert ((turned == "leaf") == (upright == "Tumor")).all()


def shape(label, kind, *points, **more):
    return {"label": label, "points": points, "shape_type": kind, "group_id": None, "flags": {}, **more}


def labelme(*shapes, path="a.json", **more):
    about = {"imagePath": "a.png", "imageData": None, "imageHeight": 60, "imageWidth": 80}
    return write(path, {"version": "5.5.0", "flags": {}, "shapes": shapes, **about, **more})


def test_each_kind_of_labelme_shape_covers_its_pixels():
    Image.fromarray(RING[29:48, 46:65]).save(png := io.BytesIO(), "PNG")
    corners = np.array([[2.2, 3.1], [20.3, 5.4], [9.1, 21.7]])
    path = labelme(
        shape("polygon", None, *corners.tolist()),
        shape("rectangle", "rectangle", [45, 20], [30, 4]),
        shape("__ignore__", "rectangle", [70, 0], [80, 5]),
        shape("__ignore__", "rectangle", [30, 4], [35, 8]),
        shape("_background_", "rectangle", [40, 15], [50, 25]),
        shape("circle", "circle", [15.5, 40.5], [21.8, 40.5]),
        shape("line", "line", [60.5, 10.5], [70.5, 10.5]),
        shape("strip", "linestrip", [30.5, 50.5], [30.5, 55.5], [40.5, 55.5]),
        shape("point", "point", [75.5, 55.5]),
        shape("mask", "mask", [46, 29], [64, 47], mask=base64.b64encode(png.getvalue()).decode()),
    )
    expected = painted(
        *[("rectangle", 30, 4, 45, 20), ("", 30, 4, 35, 8), ("background", 40, 15, 50, 25)],
        *[
            ("line", 60, 10, 71, 11),
            ("strip", 30, 50, 31, 56),
            ("strip", 30, 55, 41, 56),
            ("point", 75, 55, 76, 56),
        ],
    )
    expected[draw.polygon(*(corners.T[::-1] - 0.5))] = "polygon"
    expected[draw.disk((40, 15), 6.3)] = "circle"
    expected[RING] = "mask"
    assert (names_in(labels_of(path)) == expected).all()
    expected[expected == ""] = "background"
    expected[4:8, 30:35] = expected[:5, 70:] = ""
    assert (names_in(labels_of(path, unlabelled="none")) == expected).all()


def ring_of(box):
    _, left, top, right, bottom = box
    return [[left, top, right, top, right, bottom, left, bottom]]


def runs_of(mask):
    pixels = mask.ravel("F").tolist()
    runs = [len(list(run)) for _, run in groupby(pixels)]
    return {"size": list(mask.shape), "counts": [0, *runs] if pixels[0] else runs}


def coco_content(objects):
    def annotation(image, category, segmentation):
        about = {"iscrowd": int("counts" in segmentation), "bbox": [0, 50, 4, 5]}
        return {"image_id": image, "category_id": category, "segmentation": segmentation, **about}

    return {
        "annotations": [annotation(k, *each) for k, own in enumerate(objects.values()) for each in own],
        "images": [{"id": k, "file_name": name, "height": 60, "width": 80} for k, name in enumerate(objects)],
        "categories": [{"id": k, "name": name} for k, name in enumerate(["unused", "leaf", "soil"])],
    }


def coco(objects):
    return write("coco.json", coco_content(objects))


@pytest.mark.parametrize("rle", [runs_of(RING), {"size": SHAPE, "counts": RING_RLE}])
def test_coco_objects_lie_on_a_background(rle):
    path = coco({"b.png": [], "train\\a.jpg": [(1, ring_of(STROMA) + ring_of(TUMOR)), (2, rle), (2, [])]})
    expected = painted(("leaf", *STROMA[1:]), ("leaf", *TUMOR[1:]), ("soil", 0, 50, 4, 55))
    expected[RING] = "soil"
    assert (names_in(labels_of(path, unlabelled=0)) == expected).all()
    for labels in labels_of(path), *folder_labels(path):
        assert (names_in(labels) == np.where(expected == "", "background", expected)).all()
        assert "a box but no outline" in notes_of(labels)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_any_rle_mask_is_outlined_exactly(mask):
    (outline,) = Coco("coco.json", coco_content({"a.png": [(1, runs_of(mask))]})).of("a.png").geometries
    assert outline.is_valid
    assert (shapely.contains_xy(outline, *(np.indices(mask.shape)[::-1] + 0.5)) == mask).all()


def test_a_coco_file_is_parsed_once_and_chooses_its_images(monkeypatch):
    for name in "bc":
        photograph(f"images/{name}.png", np.zeros(SHAPE, int))
    path = coco({"other/a.png": [], "images/a.png": [(1, ring_of(TUMOR))], "c.png": []})
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))
    with pytest.warns(PosterioriWarning, match="does not annotate 'b.png'"):
        a, c = folder_labels(path)
    assert parsed.count(Path(path).read_bytes()) == 1
    assert (set(names_in(a).flat), set(names_in(c).flat)) == ({"background", "leaf"}, {"background"})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: labelme(shape("x", "point", [1, 1]), imageWidth=160), "160 × 60 pixels"),
        (lambda: labelme(shape("x", "cuboid", [1, 1])), "unknown type 'cuboid'"),
        (lambda: labelme({"label": "x"}), "LabelMe.*'points' is missing"),
        (lambda: labelme(shape("x", "mask", [1, 1], mask="AAAA")), "LabelMe"),
        (lambda: coco({"a.png": [(1, [[np.inf, 0, 5, 0, 5, 5]])]}), "not a number"),
        (lambda: coco({"b.png": [], "c.png": []}), "and not 'a.png'"),
        (lambda: coco({"x/a.png": [], "y/a.png": []}), "could be any of"),
        (lambda: coco({"a.png": [(1, {"size": SHAPE, "counts": [5, 5]})]}), "RLE"),
        (lambda: write("a.json", {"version": 1}), "GeoJSON features, LabelMe or COCO"),
    ],
)
def test_faults_in_annotations_are_named(make, message):
    with pytest.raises(InputError, match=message):
        labels_of(make())


def test_faults_in_folders_are_named():
    Path(coco({"a.png": []})).rename("images/_annotations.coco.json")
    with pytest.raises(InputError, match="Give --labels that file"):
        folder_labels("images")
    with pytest.raises(InputError, match="holds none of them"):
        folder_labels(coco({"z.png": []}))
    photograph("images/b.png", np.zeros(SHAPE, int))
    labelme(path="masks/a.json"), save("masks/b.png", RING)
    with pytest.raises(InputError, match="both masks and files of shapes"):
        folder_labels()


@pytest.mark.parametrize("form", ["coco", "labelme"])
def test_one_category_trains_assesses_and_calibrates(form):
    names = [f"{name}.png" for name in "abcd"]
    for name in names:
        photograph(f"images/{name}", (painted(TUMOR) != "") * 2)
        labelme(shape("leaf", "rectangle", TUMOR[1:3], TUMOR[3:]), path=f"images/{name[0]}.json")
    labels, options = coco({name: [(1, ring_of(TUMOR))] for name in names}), {}
    if form == "labelme":
        labels, options = "images", {"unlabelled": "none"}
        with pytest.raises(InputError, match="--unlabelled none"):
            po.train("images", labels, method="pooled")
    model = po.train("images", labels, method="pooled", **options)
    right = [[4 * 4350, 0], [0, 4 * 450]]
    assert po.assess("images", labels, model=model, **options)["confusion"] == right
    po.classify(model, "images", "maps")
    assert po.assess("maps", labels, **options)["confusion"] == right
    Path("new").mkdir()
    for name in names:
        photograph(f"new/{name}", (painted(TUMOR) != "") * 2)
    po.calibrate(model, "new", labels, positive="leaf", miss=0.3, control="average", **options)


def drawing(colors, zoom, mode="RGB"):
    """Two discs and a thin stroke, on a background."""
    image = Image.new(mode, (80 * zoom, 60 * zoom), colors[0])
    pen = ImageDraw.Draw(image)
    for color, bounds in zip(colors[1:], [(4, 5, 35, 38), (42, 9, 75, 40)], strict=False):
        pen.ellipse([each * zoom for each in bounds], color)
    for color in colors[3:]:
        pen.line([each * zoom for each in (5, 47, 75, 54)], color, 2 * zoom)
    return image


@pytest.mark.parametrize("resampling", [Image.Resampling.BOX, Image.Resampling.LANCZOS])
@pytest.mark.parametrize(
    ("colors", "mode", "names"),
    [
        ((0, 255, 255), "L", ["0", "255", "255"]),
        ((0, 128, 255), "L", ["0", "128", "255"]),
        (("#000000", "#c81e28", "#1eb43c", "#0000ff"), "RGB", ["#000000", "#c81e28", "#1eb43c", "#0000ff"]),
        (("#00000000", "#c81e28", "#1eb43c"), "RGBA", ["background", "#c81e28", "#1eb43c"]),
    ],
)
def test_antialiased_masks_give_the_real_classes(colors, mode, names, resampling):
    drawing(colors, 8, mode).resize((80, 60), resampling).save("masks/a.png")
    truth = np.array(names)[np.array(drawing(range(len(colors)), 8, "L"))[4::8, 4::8]]
    (labels,) = folder_labels(unlabelled="none")
    assert set(labels.classes.names) == set(names)
    found = names_in(labels)
    assert (found == truth).mean() > (0.85 if mode == "RGBA" else 0.98)
    if "128" in names:
        assert "128" not in found[:, 40:]


def test_thin_scribbles_and_borders_stay_classes():
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[5:55:5, 5:75] = np.arange(25, 275, 25)[:, None]
    assert len(labels_of(save("strokes.png", strokes)).classes) == 10
    trimap = np.zeros(SHAPE, np.uint8)
    trimap[9:31, 9:31], trimap[10:30, 10:30], trimap[40:, 40:] = 128, 255, 60
    assert labels_of(save("trimap.png", trimap)).classes.ids == (60, 128, 255)


def cells(count):
    mask = np.zeros(SHAPE, np.uint16)
    for k in range(count):
        mask[draw.disk((5 + k // 8 * 10, 5 + k % 8 * 10), 4)] = k + 1
    return mask


def test_instance_masks_are_objects_on_a_background():
    with pytest.warns(PosterioriWarning, match="instance mask"):
        labels = labels_of(save("cells.png", cells(33)))
    assert (names_in(labels) == np.where(cells(33), "object", "background")).all()
    assert len(labels_of("cells.png", classes="2=two").classes) == 33
    for name, count in zip("abc", (3, 27, 5), strict=True):
        photograph(f"images/{name}.png", np.sign(cells(count))), save(f"masks/{name}.png", cells(count))
    model = po.train("images", "masks", method="pooled", classes="1=cell")
    assert model.classes.names == ("background", "cell")


@pytest.mark.parametrize("color", [(255, 0, 0), (0, 0, 0)])
def test_a_clear_background_becomes_a_class_by_the_remedy_given(color):
    photograph("images/a.png", RING * 2)
    save("masks/a.png", np.uint8([[0, 0, 0, 0], [*color, 255]])[RING * 1])
    for pair in ("images", "masks"), ("images/a.png", "masks/a.png"):
        with pytest.raises(InputError, match="--unlabelled none"):
            po.train(*pair, method="pooled")
        model = po.train(*pair, method="pooled", unlabelled="none")
        assert model.totals[model.classes.find("background")] == (~RING).sum()
        assert model.totals.sum() == RING.size


def test_zero_is_unlabelled_in_a_folder_where_several_other_classes_are_named():
    names = painted(STROMA, TUMOR)
    scribbles = np.uint8((names == "Stroma") + 2 * (names == "Tumor"))
    photograph("images/a.png", scribbles), save("masks/a.png", scribbles)
    model = po.train("images", "masks", method="pooled", classes="1=stroma,2=tumour")
    assert model.classes.names == ("stroma", "tumour")
    assert po.assess("images", "masks", model=model)["confusion"] == [[500, 0], [0, 450]]
    assert folder_labels(classes="0=glass,2=tumour")[0].classes.ids == (0, 1, 2)
    save("masks/a.png", RING)
    assert folder_labels(classes="255=tumour")[0].classes.ids == (0, 255)


def test_a_folder_of_masks_keeps_its_files_class_names():
    names = painted(STROMA, TUMOR)
    scribbles = np.uint8((names == "Stroma") + 2 * (names == "Tumor"))
    photograph("images/a.png", scribbles), save("masks/a.png", scribbles)
    categories = "".join(f"<Category>{name}</Category>" for name in ("Unclassified", "Stroma", "Tumor"))
    band = f'<PAMRasterBand band="1"><CategoryNames>{categories}</CategoryNames></PAMRasterBand>'
    Path("masks/a.png.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert (names_in(folder_labels()[0]) == names).all()
    model = po.train("images", "masks", method="pooled")
    po.classify(model, "images", "maps")
    assert folder_labels("maps")[0].classes.names == ("Stroma", "Tumor")


def test_solid_masks_are_told_from_scribbles():
    def ids(first, second, classes="1=liver,2=tumour", **options):
        mask = np.zeros(SHAPE, np.uint8)
        mask[first], mask[second] = 1, 2
        save("masks/a.png", mask)
        return folder_labels(classes=classes, **options)[0].classes.ids

    assert ids(np.s_[5:8, 5:60], np.s_[20:25, 5:70]) == (1, 2)
    assert ids(np.s_[5:8, 5:60], np.s_[8:11, 5:60]) == (0, 1, 2)
    thick = np.s_[5:30, 5:30], np.s_[35:55, 40:60]
    for names in "1=liver,2=tumour", "1=benign,2=malignant", "1=oedema,2=non-enhancing":
        assert ids(*thick, names) == (0, 1, 2)
    assert ids(*thick, "1=non-tumour,2=tumour") == (1, 2)
    dots = np.s_[5:11, 5:11], np.s_[20:26, 20:26]
    with pytest.raises(InputError, match=r"--unlabelled none.*--unlabelled 0"):
        ids(*dots)
    assert (ids(*dots, unlabelled=0), ids(*dots, unlabelled="none")) == ((1, 2), (0, 1, 2))


def test_a_few_classes_that_differ_between_masks_are_not_merged():
    for name, count in zip("abc", (3, 7, 5), strict=True):
        photograph(f"images/{name}.png", np.sign(cells(count))), save(f"masks/{name}.png", cells(count))
    with pytest.warns(PosterioriWarning, match="taken as a class"):
        assert len(folder_labels()[0].classes) == 8


def test_thin_classes_that_are_named_or_known_are_no_antialiasing():
    mask = np.zeros(SHAPE, np.uint8)
    for left, rim in (5, 64), (30, 128), (55, 192):
        mask[10:40, left : left + 20], mask[11:39, left + 1 : left + 19] = rim, 255
    save("images/a.png", mask), save("masks/a.png", mask)
    assert folder_labels()[0].classes.ids == (0, 255)
    model = po.train("images", "masks", method="pooled", classes="0=glass,64=a,128=b,192=c,255=cell")
    assert len(model.classes) == 5
    assert po.assess("images", "masks", model=model)["accuracy"]["value"] == 1
    assert po.assess("images/a.png", "masks/a.png", model=model)["accuracy"]["value"] == 1


def test_black_on_clear_is_an_object_on_the_background():
    path = save("masks/a.png", np.uint8([[0, 0, 0, 0], [0, 0, 0, 255]])[RING * 1])
    labels = labels_of(path, unlabelled="none")
    assert labels.classes.ids == (0, 1) and (names_in(labels) == np.where(RING, "1", "background")).all()


def test_one_file_of_a_folder_may_have_only_a_point():
    photograph("images/b.png", np.zeros(SHAPE, int))
    for name, kind, points in ("a", "rectangle", [[5, 5], [20, 20]]), ("b", "point", [[9, 9]]):
        write(f"masks/{name}.json", {"shapes": [{"label": "x", "points": points, "shape_type": kind}]})
    assert (names_in(folder_labels(unlabelled="none")[1]) == "x").sum() == 1
    with pytest.raises(InputError, match=r"b\.json"):
        labels_of("masks/b.json", unlabelled="none")
