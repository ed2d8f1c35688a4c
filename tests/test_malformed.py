"""Damaged input of the kinds that scripts/fuzz.py has found. Each gives one error, with its true cause."""

import base64
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
import rasterio
import shapely
from painter import Painter, Refused
from PIL import Image
from synthetic import write_raster

import posteriori as po
from posteriori.data.labels.pairing import patients_of
from posteriori.io.products import open_product
from posteriori.io.table.readers import open_table
from posteriori.web.drawing import stroke

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

STORED = Path(__file__).parent / "stored" / "format-2" / "gaussian.json"
SQUARE = [[1, 1], [6, 1], [6, 6], [1, 6]]
LANDSAT = "LC08_L2SP_190035_20200701_20200913_02_T1"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (20, 20, 3), np.uint8)).save("image.png")


def refused(message):
    return pytest.raises(po.InputError, match=message)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": NaN', "damaged .its version"),
        ('"version": 2', '"version": -1', "damaged .its version"),
        ('"name": "a"', r'"name": "\ud800"', "damaged .a name has a broken character"),
    ],
)
def test_a_model(old, new, message):
    Path("model.json").write_text(STORED.read_text().replace(old, new))
    with refused(message):
        po.load("model.json")


def test_a_model_may_spell_a_character_in_two_halves():
    Path("model.json").write_text(STORED.read_text().replace('"name": "a"', r'"name": "\ud83c\udf32"'))
    assert po.load("model.json").classes.names[0] == "🌲"


def test_a_quote_that_is_left_open_in_the_header():
    Path("t.csv").write_text('size,"weight,class\n1,2,a\n3,4,b\n')
    with refused("line 1: a quote is not closed"):
        po.train("t.csv", target="class")
    Path("t.csv").write_text('size,"weight\nin kg",class\n1,2,a\n3,4,b\n')
    assert len(open_table("t.csv").head) == 2


def test_a_table_of_patients_that_names_none_of_the_images():
    Path("t.csv").write_text("person,file\nP1,x.png\nP1,y.png\n")
    with refused("gives no patient for 'a.png'"):
        patients_of("t.csv", [Path("a.png")])


def test_a_parquet_page_with_more_rows_than_its_values():
    pl.DataFrame({"size": [1.0, 2, 3], "class": list("aba")}).write_parquet(
        "t.parquet", compression="uncompressed"
    )
    content = Path("t.parquet").read_bytes()
    Path("t.parquet").write_bytes(content.replace(b",\x15\x06\x15\x10", b",\x15\x08\x15\x10"))
    with refused("Cannot read 't.parquet'"):
        po.train("t.parquet", target="class")


def test_a_stray_cell_in_the_far_corner_of_a_workbook():
    book = openpyxl.Workbook()
    for row in ["size", "class"], [1, "a"]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.0"
    book.save("formatted.xlsx")
    assert open_table("formatted.xlsx").columns == ["size", "class"]
    book.active["XFD1048576"] = "stray"
    book.save("stray.xlsx")
    with refused("as far as column XFD and row 1048576"):
        open_table("stray.xlsx")


def labelme(size=20, **shape):
    return {"shapes": [{"label": "a", "points": SQUARE} | shape], "imageWidth": size, "imageHeight": size}


def coco(name="image.png", **annotation):
    return {
        "images": [{"id": 1, "file_name": name}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]} | annotation],
    }


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (labelme(size=float("inf")), "width or height is no count"),
        (labelme(size=-20), "width or height is no count"),
        (labelme(size=10**400), "as LabelMe's JSON"),
        (labelme(points=[[10**400, 1]]), "as LabelMe's JSON"),
        (labelme(label="\ud800"), "broken character"),
        (labelme(shape_type="mask", mask=base64.b64encode(b"GIF89a").decode()), "no readable PNG"),
        (coco(category_id=7), "the category_id 7, which the file does not list"),
        (coco(image_id=7), "the image_id 7, which the file does not list"),
        (coco(name=""), "an image has no file_name"),
        (coco(segmentation={"size": [0, 0], "counts": [0]}), "does not fill"),
        (coco(segmentation={"size": [10**6, 10**6], "counts": [0, 10**12]}), "spans over .* as polygons"),
        (coco(segmentation={"size": [20, 20], "counts": "o" * 10**6}), "garbled"),
    ],
)
def test_shapes(record, message):
    Path("shapes.json").write_text(json.dumps(record))
    with refused(message):
        po.train("image.png", "shapes.json")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # rasterio logs in UTF-8 alone
@pytest.mark.parametrize("inputs", [("image.png", "a.kml"), ("a.kml", "image.png")])
def test_a_complaint_of_gdal_that_quotes_garbled_bytes(inputs):
    Path("a.kml").write_bytes(b"<kml><Document><Folder><name>a</name\xa3></Folder></Document></kml>")
    with refused("Cannot read .*'a.kml'"):
        po.train(*inputs, output="model.json")


def test_shapes_that_are_nested_without_end():
    Path("shapes.json").write_text("[" * 10**6)
    with refused("as JSON"):
        po.train("image.png", "shapes.json")


@pytest.mark.parametrize(
    "legend",
    [
        "{",
        "[]",
        '{"names": {"1": 2}}',
        '{"colors": {"1": "red"}}',
        '{"special": null}',
        '{"special": {"a": "b"}}',
    ],
)
def test_a_legend(legend):
    write_raster("map.tif", np.ones((20, 20), np.uint8))
    with rasterio.open("map.tif", "r+") as file:
        file.update_tags(POSTERIORI_LEGEND=legend)
    with refused("The legend in 'map.tif' is damaged"):
        po.train("map.tif", "map.tif")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<CategoryNames><Category>For\xeat</Category></CategoryNames>", "not UTF-8"),
        (
            b'<GDALRasterAttributeTable><FieldDefn index="0"><Name>Value</Name><Type>2</Type></FieldDefn>'
            b'<FieldDefn index="1"><Name>Class</Name><Type>2</Type></FieldDefn>'
            b'<Row index="0"><F>x</F><F>a</F></Row></GDALRasterAttributeTable>',
            "a row has no value",
        ),
    ],
    ids=["Latin-1", "no value"],
)
def test_class_names_beside_a_raster(content, message):
    for name in "scene.tif", "labels.tif":
        write_raster(name, np.ones((20, 20), np.uint8))
    sidecar = b'<PAMDataset><PAMRasterBand band="1">%s</PAMRasterBand></PAMDataset>' % content
    Path("labels.tif.aux.xml").write_bytes(sidecar)
    with refused(rf"'labels.tif'.*{message}.*\.aux\.xml"):
        po.train("scene.tif", "labels.tif")


LEVEL_2 = "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"IMAGE_ATTRIBUTES": {"DATE_ACQUIRED": {}}}, "damaged"),
        ({"PRODUCT_CONTENTS": {}}, "damaged .they list no band"),
        ({LEVEL_2: {}}, "damaged .they give no scale for the band B2"),
        ({LEVEL_2: {"REFLECTANCE_MULT_BAND_2": 1}}, "'REFLECTANCE_ADD_BAND_2' is missing"),
        ({LEVEL_2: {"REFLECTANCE_MULT_BAND_2": "1e200"}}, "scale or offset comes to 1e"),
        ({"PRODUCT_METADATA": {}}, "not of Landsat's Collection 2"),
    ],
)
def test_landsat_metadata(groups, message):
    factors = {"REFLECTANCE_MULT_BAND_2": 1, "REFLECTANCE_ADD_BAND_2": 0}
    whole = {"PRODUCT_CONTENTS": {"FILE_NAME_BAND_2": "image.png"}, LEVEL_2: factors}
    whole["LEVEL1_RADIOMETRIC_RESCALING"] = factors
    (path := Path(f"{LANDSAT}_MTL.json")).write_text(json.dumps({"FILE": whole | groups}))
    with refused(message):
        open_product(path)


def test_empty_landsat_metadata_are_not_taken_for_an_older_collection():
    (path := Path(f"{LANDSAT}_MTL.txt")).touch()
    with refused("damaged .'PRODUCT_CONTENTS' is missing"):
        open_product(path)


def sentinel2(quantification=10_000, band=1, offset=-1000):
    with zipfile.ZipFile(path := Path("S2A_MSIL2A.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "MTD_MSIL2A.xml",
            f"<a><BOA_QUANTIFICATION_VALUE>{quantification}</BOA_QUANTIFICATION_VALUE>"
            f'<BOA_ADD_OFFSET band_id="{band}">{offset}</BOA_ADD_OFFSET></a>',
        )
        archive.writestr("GRANULE/a/IMG_DATA/T33SWV_20210701T100031_B02.jp2", "")
    return path


@pytest.mark.parametrize(
    "change",
    [{"quantification": "inf"}, {"quantification": 1e-320}, {"offset": "nan"}, {"band": -1}],
    ids=str,
)
def test_sentinel2_metadata(change):
    with refused("MTD_MSIL2A.xml.* damaged"):
        open_product(sentinel2(**change))


def test_a_product_whose_zip_is_garbled():
    content = bytearray((path := sentinel2()).read_bytes())
    content[44] = 0xFF  # the first byte that is compressed
    path.write_bytes(content)
    with refused("Cannot read 'S2A_MSIL2A.zip'"):
        open_product(path)


@pytest.mark.parametrize("radius", [None, 1])
def test_a_stroke_that_crosses_itself_without_end(radius):
    painter, points = Painter("image.png"), np.random.default_rng(0).uniform(0, 20, (10_000, 2))
    with pytest.raises(Refused, match="runs over itself too often"):
        painter.post("paint", image=0, key=painter.key("a"), points=points.tolist(), radius=radius)


def test_a_request_that_is_no_json():
    answer = Painter("image.png").client.post("undo", data="{", content_type="application/json")
    assert "no usable 'body'" in answer.json["error"]


def test_a_long_scribble_by_hand_is_painted():
    steps = np.arange(3000)
    points = 200 * np.c_[np.sin(steps / 5), np.sin(steps / 137)]
    assert shapely.contains_xy(stroke(points, 10), *points.T).all()


def edited(**edit):
    return json.dumps({"edit": {"classes": [[1, "a", "#0072b2", None]], "added": [], "removed": []} | edit})


@pytest.mark.parametrize(
    ("number", "step"),
    [
        (9, edited()),
        (2, b"\xff"),
        (2, "[" * 10**6),
        (2, edited(classes=[[1, 5, "#0072b2", None]])),
        (2, edited(classes=[[1, "a", "blue", None]])),
        (2, edited(classes=[[1, "a", "#0072b2", None]] * 2)),
        (2, edited(added=[[2, "image.png", 7, shapely.box(0, 0, 5, 5).wkb_hex, "drawn"]])),
        (2, edited(added=[[2, "image.png", 1, shapely.box(0, 0, 5, 1e300).wkb_hex, "drawn"]])),
        (2, edited(added=[[2, "image.png", 1, None, "drawn"]])),
        (2, json.dumps({"sources": {}} | json.loads(edited(classes=None)))),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_step_in_the_journal(number, step):
    Painter("image.png")
    with closing(sqlite3.connect("work/studio.sqlite")) as connection, connection:
        connection.execute("INSERT INTO steps VALUES (?, CAST(? AS TEXT))", (number, step))
    with refused("studio.sqlite' is damaged"):
        Painter("image.png")


def test_a_journal_that_is_cut_short_is_not_blamed_on_the_disk():
    Painter("image.png")
    (path := Path("work/studio.sqlite")).write_bytes(path.read_bytes()[:1000])
    with refused("studio.sqlite' is damaged"):
        Painter("image.png")
