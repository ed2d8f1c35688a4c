"""Labels in the files that field workers and other programs make, and scenes that are not rectified."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pyogrio.raw
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from synthetic import GRID, UTM, read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.io.raster import FileLayer, Grid
from posteriori.io.raster.control import Control
from posteriori.io.vector.shapes import Shapes

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")  # the labels are few

NAMES = ["forêt", "Straße", "água"]
VALUES, TRUTH = separable_scene()
BOXES, CLASSES = training_boxes(NAMES)
PIXELS = shapely.get_coordinates(shapely.centroid(BOXES)) + 0.5
X, Y = GRID * tuple(PIXELS.T)
LON, LAT = warp.transform(UTM, "EPSG:4326", X, Y)


@pytest.fixture(autouse=True)
def _beside_a_scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", VALUES)


def learnt(labels, scene="scene.tif", **options):
    """The names that a model gives the scene's thirds."""
    model = po.train(scene, labels, method="pooled", **options)
    found = model.predict_proba(VALUES[:, 0, [0, 30, 59]].T).argmax(axis=1)
    return [model.classes.names[k] for k in found]


def write_table(header, *columns, mark=","):
    rows = [mark.join(map(str, row)) for row in zip(*columns, strict=True)]
    Path("points.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return "points.csv"


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("longitude,latitude,cover", (LON, LAT, CLASSES)),
        ("Class,Lat (°),LON (°),plot", (CLASSES, LAT, LON, range(9))),
        ("decimalLongitude,decimalLatitude,label", (LON, LAT, CLASSES)),
        ("X,Y,class", (X, Y, CLASSES)),
        ("Northing,Easting,class", (Y, X, CLASSES)),
        ("x,y,lon,lat,cover", (Y, X, LON, LAT, CLASSES)),
        ("WKT,class", (shapely.points(X, Y), CLASSES)),
    ],
)
def test_points_in_a_table_fall_on_their_pixels(header, columns):
    shapes = Shapes(write_table(header, *columns), FileLayer("scene.tif").grid)
    np.testing.assert_allclose(shapely.get_coordinates(shapes.geometries), PIXELS, atol=1e-4)
    assert learnt("points.csv") == NAMES


def test_points_come_in_any_table_and_serve_assessment_too():
    frame = pl.DataFrame({"lon": LON, "lat": LAT, "class": CLASSES, "farm": list("abc") * 3})
    frame.write_parquet("points.parquet")
    frame.write_csv("points.txt", separator="\t")
    frame.write_csv("points.csv", separator=";", decimal_comma=True, include_bom=True, line_terminator="\r\n")
    for name in "points.parquet", "points.txt", "points.csv":
        assert learnt(name, group="farm") == NAMES
    po.classify(po.train("scene.tif", "points.csv", method="pooled"), "scene.tif", output="map.tif")
    assert po.assess("map.tif", "points.txt", areas=True)["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("a,b,class", (X, Y, CLASSES), "no columns of coordinates"),
        ("lon,lat,class", (X, Y, CLASSES), "line 2.*beyond 360 degrees"),
        ("x,y,class", (LON, LAT, CLASSES), "look like degrees"),
        ("lon,lat,class", (LAT, LON, CLASSES), "None of the points"),
        ("lon,lat,class", (LON, [*LAT[:8], ""], CLASSES), "line 10.*missing"),
        ("lon,lat,class", (LON, ["45°9'N"] * 9, CLASSES), "signed decimal"),
        ("lon,longitude,lat", (LON, LON, LAT), "for one coordinate"),
    ],
)
def test_mistakes_in_a_table_of_points_are_named(header, columns, message):
    with pytest.raises(po.InputError, match=message):
        learnt(write_table(header, *columns))


def test_a_raster_named_like_a_table_is_still_a_raster():
    assert learnt(write_raster("labels.txt", TRUTH, driver="AAIGrid")) == ["1", "2", "3"]


def write_zip(*folders, pattern="fields.*"):
    with zipfile.ZipFile("labels.zip", "w") as archive:
        for file in Path().glob(pattern):
            archive.writestr(f"__MACOSX/{folders[0]}._{file}", b"\0\5\26\7")
            for folder in folders:
                archive.write(file, f"{folder}{file}")
    return "labels.zip"


@pytest.mark.parametrize("folder", ["", "field work/été/"])
@pytest.mark.parametrize("ending", ["shp", "gpkg", "geojson"])
def test_shapes_are_found_anywhere_in_a_zip(folder, ending):
    write_shapes(f"fields.{ending}", BOXES, CLASSES)
    Path("fields.cpg").unlink(missing_ok=True)
    assert learnt(write_zip(folder)) == NAMES


def test_several_files_in_a_zip_are_its_layers():
    write_shapes("fields.shp", BOXES, CLASSES)
    with pytest.raises(po.InputError, match=r"'new/fields\.shp:fields'.*--layer"):
        learnt(write_zip("old/", "new/"))
    assert learnt("labels.zip", layer="new/fields.shp:fields") == NAMES
    Path("labels.zip").write_bytes(Path("labels.zip").read_bytes()[:200])
    with pytest.raises(po.InputError, match="Cannot read the shapes"):
        learnt("labels.zip")


def test_an_undeclared_encoding_is_utf8_or_asked_for():
    wkb, fields = shapely.to_wkb(shapely.points(X, Y)), [np.array(CLASSES, object)]
    for encoding in "utf-8", "cp1252":
        pyogrio.raw.write(
            f"{encoding}.shp", wkb, fields, ["clé"], crs=UTM, geometry_type="Point", encoding=encoding
        )
        Path(f"{encoding}.cpg").unlink()
    assert learnt("utf-8.shp", class_field="clé") == NAMES
    with pytest.raises(po.InputError, match=r"such as 1252.*'cp1252\.cpg'"):
        learnt("cp1252.shp")
    Path("cp1252.cpg").write_text("1252")
    assert learnt("cp1252.shp") == NAMES
    # The table's own header may declare it too.
    Path("cp1252.cpg").unlink()
    table = Path("cp1252.dbf").read_bytes()
    Path("cp1252.dbf").write_bytes(table[:29] + b"\x57" + table[30:])
    assert learnt("cp1252.shp") == NAMES


def test_the_folders_of_a_kml_are_classes():
    def folder(name, *content):
        return f"<Folder><name>{name}</name>{''.join(content)}</Folder>"

    marks = [
        f"<Placemark><name>{'abc'[i // 3]}</name><Point><coordinates>{x},{y},0</coordinates></Point></Placemark>"
        for i, (x, y) in enumerate(zip(LON, LAT, strict=True))
    ]
    first = folder(
        "May", folder(NAMES[0], *marks[:3]), folder(NAMES[1], *marks[3:6]), folder(NAMES[2], marks[6])
    )
    text = f"<kml><Document>{first}{folder('June', folder(NAMES[2], *marks[7:]))}</Document></kml>"
    Path("fields.kml").write_text(text, encoding="utf-8")
    with zipfile.ZipFile("fields.kmz", "w") as archive:
        archive.writestr("doc.kml", text)
    assert learnt("fields.kml") == learnt("fields.kmz") == learnt(write_zip("a/", pattern="*.kml")) == NAMES
    assert learnt("fields.kml", class_field="Name") == ["a", "b", "c"]
    assert len(Shapes("fields.kml", FileLayer("scene.tif").grid, NAMES[0]).geometries) == 3


def beside(path, content):
    text = f'<PAMDataset><PAMRasterBand band="1">{content}</PAMRasterBand></PAMDataset>'
    Path(f"{path}.aux.xml").write_text(text, encoding="utf-8")
    return path


def categories(names):
    return f"<CategoryNames>{''.join(f'<Category>{name}</Category>' for name in names)}</CategoryNames>"


def attribute_table(rows):
    fields = [("Count", 1, 1), ("Value", 0, 5), ("Remark", 2, 0), ("Legend", 2, 2)]
    head = "".join(
        f'<FieldDefn index="{j}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for j, (name, kind, usage) in enumerate(fields)
    )
    body = "".join(
        f'<Row index="{i}"><F>9</F><F>{value}</F><F>-</F><F>{name}</F></Row>'
        for i, (value, name) in enumerate(rows)
    )
    return f"<GDALRasterAttributeTable>{head}{body}</GDALRasterAttributeTable>"


def write_named(kind, ids):
    listed = ["Unclassified", *NAMES]
    if kind == "envi":
        write_raster("named.img", ids, driver="ENVI")
        with Path("named.hdr").open("a", encoding="utf-8") as header:
            header.write(f"classes = 4\nclass names = {{{', '.join(listed)}}}\n")
        return "named.img"
    if kind == "picture":
        return beside(
            write_raster("named.png", ids, driver="PNG", crs=None, transform=None), categories(listed)
        )
    write_raster("named.tif", ids)
    if kind == "esri":
        columns = [np.array([3, 1, 2]), np.array([NAMES[2], *NAMES[:2]], object)]
        pyogrio.raw.write(
            "named.tif.vat.dbf", None, columns, ["Value", "Class_name"], driver="ESRI Shapefile"
        )
        return "named.tif"
    return beside(
        "named.tif", categories(listed) if kind == "gdal" else attribute_table([*enumerate(listed)][::-1])
    )


@pytest.mark.parametrize("kind", ["gdal", "table", "esri", "envi", "picture"])
def test_the_names_that_a_raster_carries_are_used(kind):
    ids = TRUTH.copy()
    ids[:2] = 0
    path = write_named(kind, ids)
    assert learnt(path) == NAMES
    assert sorted(po.train("scene.tif", path, method="pooled").classes.ids) == [1, 2, 3]
    assert learnt(path, classes="2=road")[1] == "road"
    assert [each["name"] for each in po.survey(path, 20, "points.gpkg")["strata"]][1:] == NAMES
    if kind != "picture":
        assert po.assess(path, write_shapes("fields.gpkg", BOXES, CLASSES))["accuracy"]["value"] == 1


def test_placeholders_are_no_names_and_a_named_zero_is_a_class():
    path = write_raster("named.tif", TRUTH - 1)
    assert learnt(beside(path, categories(["water", "Class 1", ""]))) == ["water", "1", "2"]
    assert learnt(beside(path, categories(["water", "crop", "crop"]))) == ["water", "crop (1)", "crop (2)"]


def test_the_maps_of_a_folder_may_each_name_only_their_own_values():
    for folder in "maps", "truth":
        Path(folder).mkdir()
        for value in 1, 2:
            path = write_raster(f"{folder}/{value}.tif", np.full((9, 9), value, "u1"))
            beside(path, attribute_table([(value, NAMES[value])]))
    assert [each["name"] for each in po.assess("maps", "truth")["classes"]] == NAMES[1:]


def bent(columns, rows):
    """The ground under a swath that is sheared and curved."""
    return 500_000 + 10 * columns + 4 * rows + 0.05 * rows**2, 5_000_000 - 10 * rows + 3 * columns


def control_points(ground=bent):
    return [
        GroundControlPoint(row, column, *ground(column, row))
        for row in range(0, 61, 15)
        for column in range(0, 61, 15)
    ]


ONE = [1.0] + [0.0] * 19
# The column rises with longitude and height, and the row falls with latitude.
RPCS = RPC(
    400,
    500,
    45,
    0.01,
    ONE,
    [0, 0, -1.0] + [0] * 17,
    29.5,
    30,
    15,
    0.01,
    ONE,
    [0, 1.0, 0, 1.0] + [0] * 16,
    29.5,
    30,
)


def write_unrectified(kind, values=VALUES):
    placing = {"gcps": control_points()} if kind == "gcps" else {"rpcs": RPCS, "crs": None}
    return write_raster("swath.tif", values, transform=None, **placing)


def control_of(path):
    with rasterio.open(path) as dataset:
        points, crs = dataset.gcps
        return [(p.row, p.col, p.x, p.y) for p in points], crs, dataset.rpcs and dataset.rpcs.samp_num_coeff


@pytest.mark.parametrize("kind", ["gcps", "rpcs"])
@pytest.mark.parametrize("values", [VALUES, (VALUES[:3] // 12).astype("u1")], ids=["scene", "colour"])
def test_every_raster_output_keeps_control_points_and_rpcs(kind, values):
    scene = write_unrectified(kind, values)
    model = po.train(scene, TRUTH, method="pooled")
    po.classify(model, scene, output="map.tif", probabilities="p.tif")
    po.classify(model, scene, output="cog.tif", confidence="sure.tif", cog=True)
    po.classify(model, scene, output="map.png")
    for path in "map.tif", "p.tif", "cog.tif", "sure.tif", "map.png":
        assert control_of(path) == control_of(scene) != ([], None, None)
    assert pickle.loads(pickle.dumps(FileLayer(scene))).grid.control


def test_rpcs_beside_a_transform_are_kept_and_the_transform_places_labels():
    write_raster("scene.tif", VALUES, rpcs=RPCS)
    po.classify(
        po.train("scene.tif", write_shapes("f.gpkg", BOXES, [1, 1, 1, 2, 2, 2, 3, 3, 3]), method="pooled"),
        "scene.tif",
        output="map.tif",
    )
    assert control_of("map.tif") == control_of("scene.tif") and FileLayer("map.tif").grid.transform == GRID
    assert (read_raster("map.tif") == TRUTH).all()


@pytest.mark.parametrize("kind", ["gcps", "rpcs"])
def test_shapes_are_placed_by_control_points_and_rpcs(kind):
    lon, lat = 15 + (PIXELS[:, 0] - 30) / 3000, 45 - (PIXELS[:, 1] - 30) / 3000
    if kind == "gcps":
        lon, lat = warp.transform(UTM, "EPSG:4326", *bent(*PIXELS.T))
    scene, points = write_unrectified(kind), write_table("lon,lat,class", lon, lat, CLASSES)
    placed = Shapes(points, FileLayer(scene).grid).geometries
    np.testing.assert_allclose(shapely.get_coordinates(placed), PIXELS, atol=0.2)
    assert learnt(points, scene) == NAMES
    po.classify(po.train(scene, points, method="pooled"), scene, output="map.tif")
    assert po.assess("map.tif", points)["accuracy"]["value"] == 1
    in_pixels = write_shapes("drawn.gpkg", BOXES, CLASSES, crs=None, transform=rasterio.Affine.identity())
    assert learnt(in_pixels, scene) == NAMES
    with pytest.raises(po.InputError, match="Rectify"):
        learnt(write_raster("labels.tif", TRUTH[:30]), scene)


@given(st.floats(0, 2 * np.pi), st.floats(3, 8))
def test_no_distant_point_is_placed_on_the_scene(angle, digits):
    xy = np.add(bent(30, 30), 10**digits * np.array([[np.cos(angle), np.sin(angle)]]))
    pixel = Control(control_points(), None, None).to_pixels(xy, 60, 60)
    assert not ((pixel >= 0) & (pixel <= 60)).all()


def test_too_few_control_points_place_nothing():
    grid = Grid(60, 60, control=Control(control_points()[:3], None, rasterio.CRS.from_string(UTM)))
    with pytest.raises(po.InputError, match="too few, or in a line"):
        Shapes(write_table("x,y,class", X, Y, CLASSES), grid)
