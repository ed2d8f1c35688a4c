"""Sentinel-2 and Landsat products, built here from ground whose reflectance is known."""

import json
import os
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
from synthetic import grid, read_raster, separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions
from posteriori.spatial import Context

pytestmark = [
    pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning"),
    pytest.mark.usefixtures("here"),
]

VALUES, TRUTH = separable_scene(noise=150)
LOSSLESS = {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
NODATA = 255


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shapes("fields.gpkg", *training_boxes())


def sentinel2(date="20210701", offset=0, cloud=np.s_[:0], level="2A", left=500_000, template=None):
    """B02, B03 and B04 of 10 m, B11 of 20 m and B01 of 60 m."""
    root = Path(
        f"S2A_MSIL{level}_{date}T100031_N0{500 if offset else 300}_R122_T33S{left}_{date}T130000.SAFE"
    )
    scl = np.full((30, 30), 4, np.uint8)
    scl[cloud] = 9
    bands = {
        "B02": VALUES[0],
        "B03": VALUES[1],
        "B04": VALUES[2],
        "B11": VALUES[3, ::2, ::2],
        "B01": VALUES[0, ::6, ::6],
    }
    for name, values in ({name: each + offset for name, each in bands.items()} | {"SCL": scl}).items():
        size = 600 // len(values)
        inner = (
            f"R{size}m/T33SWV_{date}T100031_{name}_{size}m"
            if level == "2A"
            else f"T33SWV_{date}T100031_{name}"
        )
        path = root / f"GRANULE/L{level}_T33SWV/IMG_DATA/{inner}.jp2"
        path.parent.mkdir(parents=True, exist_ok=True)
        if level == "2A" or name != "SCL":
            write_raster(path, values, transform=grid(size, left), **LOSSLESS)
    quantification, tag = (
        ("BOA_QUANTIFICATION_VALUE", "BOA") if level == "2A" else ("QUANTIFICATION_VALUE", "RADIO")
    )
    offsets = "".join(
        f'<{tag}_ADD_OFFSET band_id="{k}">{-offset}</{tag}_ADD_OFFSET>' for k in range(13 * bool(offset))
    )
    metadata = (
        template.read_text() if template else f"<a><{quantification}>10000</{quantification}>{offsets}</a>"
    )
    (root / f"MTD_MSIL{level}.xml").write_text(metadata)
    return root


def landsat(name="LC08_L2SP_190035_20200701_20200913_02_T1"):
    (root := Path(name)).mkdir()
    contents, factors = {"FILE_NAME_QUALITY_L1_PIXEL": f"{name}_QA_PIXEL.TIF"}, {}
    for k, band in enumerate(VALUES, 2):
        write_raster(root / f"{name}_SR_B{k}.TIF", ((band / 1e4 + 0.2) / 2.75e-5).round().astype(np.uint16))
        contents[f"FILE_NAME_BAND_{k}"] = f"{name}_SR_B{k}.TIF"
        factors |= {f"REFLECTANCE_MULT_BAND_{k}": 2.75e-5, f"REFLECTANCE_ADD_BAND_{k}": -0.2}
    marks = np.full(TRUTH.shape, 21824, np.uint16)  # clear
    marks[0], marks[1], marks[2], marks[3] = 22280, 23888, 1, 21952  # cloud, shadow, fill and water
    write_raster(root / f"{name}_QA_PIXEL.TIF", marks)
    groups = {"PRODUCT_CONTENTS": contents, "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": factors}
    groups["LEVEL1_RADIOMETRIC_RESCALING"] = dict.fromkeys(factors, 0.1)
    lines = [[f"GROUP = {key}", *(f'  {a} = "{b}"' for a, b in own.items())] for key, own in groups.items()]
    (root / f"{name}_MTL.txt").write_text("\n".join(line for own in lines for line in own))
    (root / f"{name}_MTL.json").write_text(json.dumps({"LANDSAT_METADATA_FILE": groups}))
    return root


def train(inputs, **options):
    return po.train(inputs, options.pop("labels", "fields.gpkg"), **{"method": "pooled"} | options)


def mapped(model, inputs, **options):
    po.classify(model, inputs, "map.tif", overwrite=True, **options)
    return read_raster("map.tif")


def pixels(inputs, **options):
    scene = open_data(inputs, ReadOptions(**options)).only_part("A test")
    return scene.features.names, scene.read(next(scene.grid.windows(10**5, 10**5)))


@pytest.mark.parametrize("level", ["2A", "1C"])
def test_sentinel2_in_every_form_gives_one_map_before_and_after_the_offset(level):
    old, new = sentinel2(level=level), sentinel2("20230701", 1000, level=level)
    names, block = pixels(new)
    assert names == ["B02", "B03", "B04", "B11"]
    np.testing.assert_allclose(block.planes[:3], VALUES[:3] / 1e4, atol=1e-7)
    np.testing.assert_allclose(
        block.planes[3], np.kron(VALUES[3, ::2, ::2], np.ones((2, 2))) / 1e4, atol=1e-7
    )
    zipped, files = shutil.make_archive("download", "zip", ".", new), sorted(new.rglob("*.jp2"), reverse=True)
    model = train(old, method="auto")
    wanted = mapped(model, old)
    assert np.mean(wanted == TRUTH) > 0.99
    for form in new, zipped, new / f"MTD_MSIL{level}.xml", files:
        np.testing.assert_array_equal(mapped(model, form), wanted)
    assert pixels(new, bands="B01,b4")[0] == ["B01", "B04"]


def test_clouds_are_masked_unless_they_are_kept():
    product = sentinel2(cloud=np.s_[:3])
    model = train(product)
    assert "10% of it is masked as cloud" in " ".join(model.summary["notes"])
    for inputs, options in (product, {}), (product, {"keep_clouds": True, "mask": "SCL=3,9"}):
        np.testing.assert_array_equal(
            mapped(model, inputs, **options) == NODATA, np.indices(TRUTH.shape)[0] < 6
        )
    assert NODATA not in mapped(model, product, keep_clouds=True)


def test_landsat_in_every_form():
    root = landsat()
    with tarfile.open("scene.tar", "w") as tar:
        for path in root.iterdir():
            tar.add(path, f"./{path.name}")
    for form in root, "scene.tar", *root.glob("*MTL*"), sorted(root.glob("*.TIF")):
        names, block = pixels(form)
        assert names == ["B2", "B3", "B4", "B5"] and np.flatnonzero(~block.valid).tolist() == list(range(180))
        np.testing.assert_allclose(block.planes, VALUES / 1e4, atol=2e-5)
    model = train(root)
    with pytest.raises(po.InputError, match=r"trained on Landsat 8-9.* Landsat 4-7"):
        mapped(model, landsat("LE07_L2SP_190035_20000701_20200913_02_T1"))
    with pytest.raises(po.InputError, match="input"):
        po.classify(model, next(root.glob("*MTL.txt")), next(root.glob("*B2.TIF")), overwrite=True)


def test_a_model_of_raw_values_reads_band_files_raw():
    files = sorted(sentinel2("20230701", 1000, cloud=np.s_[:3]).rglob("*_10m.jp2"))
    copies = [shutil.copy(path, path.name) for path in files]
    model = train(copies)
    assert model.scorer.means.min() > 1000 and model.context == Context()
    with pytest.warns(po.PosterioriWarning, match="offset of 1,000"):
        np.testing.assert_array_equal(mapped(model, files), mapped(model, copies))
    with pytest.raises(po.InputError, match="other units"):
        mapped(train(files), copies)


def test_products_of_one_place_are_dates_whose_clouds_are_gaps():
    clouds = np.s_[:12], np.s_[10:22], np.s_[20:]
    dates = [sentinel2(f"20210{month}01", cloud=cloud) for month, cloud in enumerate(clouds, 5)]
    model = train(dates, method="auto", bands="B02,B11")
    assert model.bands.names[:4] == ["B02 2021-05-01", "B02 2021-06-01", "B02 2021-07-01", "B11 2021-05-01"]
    assert "gaps are integrated out" in " ".join(model.summary["notes"])
    model.save("model.json")
    wanted = mapped("model.json", dates)
    assert np.mean(wanted == TRUTH) > 0.99
    np.testing.assert_array_equal(mapped(model, dates[::-1]), wanted)
    next_year = [sentinel2(f"20220{month}09", 1000, cloud=cloud) for month, cloud in enumerate(clouds, 5)]
    np.testing.assert_array_equal(mapped(model, next_year), wanted)
    # One date alone leaves its clouds unseen.
    for some, unseen in (dates[1:], np.s_[40:44]), (dates[:1], np.s_[:24]), (next_year[2:], np.s_[40:]):
        found = mapped(replace(model, domain=None), some)
        assert (found[unseen] == NODATA).all() and np.sum(found == NODATA) == found[unseen].size
        assert np.mean((found == TRUTH)[found != NODATA]) > 0.98


def test_neighbouring_products_are_one_scene_and_a_folder_pools_them():
    west, east = sentinel2(cloud=np.s_[:, 27:]), sentinel2("20220704", 1000, left=500_540)
    names, block = pixels([west, east])
    assert names == ["B02", "B03", "B04", "B11"] and block.valid is None
    np.testing.assert_allclose(block.planes[0], np.c_[VALUES[0, :, :54], VALUES[0]] / 1e4, atol=1e-6)
    Path("all").mkdir()
    for product in west, east, sentinel2("20210801"):
        product.rename(Path("all", product.name))
    model = train("all")
    assert model.summary["rows"] == [600] * 3 and model.summary["units"] == [3] * 3
    assert len(po.classify(model, "all", "maps")["images"]) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: (root / "MTD_MSIL2A.xml").write_text("<a>"), "MTD_MSIL2A.xml.* damaged"),
        (lambda root: shutil.rmtree(root / "GRANULE"), "has no bands in GRANULE"),
    ],
)
def test_a_damaged_product_says_what_is_wrong(damage, message):
    damage(product := sentinel2())
    with pytest.raises(po.InputError, match=message):
        train(product)


def test_a_cut_download_is_named():
    path = Path(shutil.make_archive((product := sentinel2()).name, "zip", ".", product))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(po.InputError, match="download it again"):
        train(path)


def test_real_metadata_of_sentinel2(data):
    for day, (pattern, offset) in enumerate({"*L1C*": 0, "*N0212*": 0, "*N0400*": 1000}.items(), 1):
        (template,) = (data / "products").glob(f"{pattern}/MTD_MSIL*.xml")
        product = sentinel2(f"2021070{day}", offset, level=template.stem[-2:], template=template)
        np.testing.assert_allclose(pixels(product)[1].planes[:3], VALUES[:3] / 1e4, atol=1e-7)


def test_real_landsat(data):
    (root,) = (data / "products").glob("LC08*")
    with rasterio.open(next(root.glob("*QA_PIXEL.TIF"))) as source:
        marks, place = source.read(1), {"crs": source.crs, "transform": source.transform}
    clear, infrared = marks & 0b11111 == 0, read_raster(next(root.glob("*B5.TIF"))) * 2.75e-5 - 0.2
    for form in root, *root.glob("*MTL*"):
        names, block = pixels(form)
        assert names == [f"B{k}" for k in range(1, 8)] and 0.999 < block.valid.sum() / clear.sum() <= 1
        np.testing.assert_allclose(block.planes[4], infrared, atol=1e-6)
    truth = (1 + (infrared > np.median(infrared[clear]))).astype(np.uint8)
    found = mapped(train(root, labels=write_raster("truth.tif", truth, **place), method="auto"), root)
    assert (found[~clear] == NODATA).all() and np.mean((found == truth)[clear]) > 0.95


def test_a_pass_that_was_split_is_one_scene():
    first = sentinel2(cloud=np.s_[15:]).rename("first.SAFE")
    names, block = pixels([first, sentinel2(cloud=np.s_[:15])])
    assert len(names) == 4 and block.valid is None


@pytest.mark.skipif(os.name == "nt", reason="Windows lets few users make links")
def test_wildcards_and_links_still_give_the_products_bands(monkeypatch):
    root = sentinel2(offset=1000).absolute()
    assert pixels(sorted(landsat().iterdir()))[0] == ["B2", "B3", "B4", "B5"]
    Path("red.jp2").symlink_to(next(root.rglob("*B04*")))
    link = Path("red.jp2").absolute()
    monkeypatch.chdir(next(root.rglob("R10m")))
    shutil.copy(link, "T33SWV_20210701T100031_AOT_10m.jp2")
    names, block = pixels(
        [*Path().glob("*B02*"), *Path().glob("*AOT*"), link, *Path("../R20m").glob("*B11*")]
    )
    assert names == ["B02", "B04", "B11"] and block.rows.max() < 1


def test_sensors_are_never_mixed_under_one_name():
    Path("all").mkdir()
    for name in "LC08_L2SP_190035_20200701_20200913_02_T1", "LE07_L2SP_190035_20000701_20200913_02_T1":
        landsat(name).rename(f"all/{name}")
        Path("labels").mkdir(exist_ok=True)
        shutil.copy("fields.gpkg", f"labels/{name}.gpkg")
    for labels, message in ("fields.gpkg", "the same bands"), ("labels", "another sensor"):
        with pytest.raises(po.InputError, match=message):
            train("all", labels=labels)


def test_clusters_of_a_cloudy_series_map_it():
    dates = [sentinel2(f"20210{month}01", cloud=cloud) for month, cloud in ((5, np.s_[:14]), (6, np.s_[14:]))]
    assert NODATA not in mapped(po.cluster(dates, k=3), dates, overlay="look.png")


def test_landsat_level_1_is_reflectance_at_the_top_of_the_atmosphere():
    name, groups = "LC09_L1TP_190035_20230701_20230702_02_T1", {"IMAGE_ATTRIBUTES": {"SUN_ELEVATION": "30"}}
    for band, quantity, size in (4, "REFLECTANCE", 30), (8, "REFLECTANCE", 15), (10, "RADIANCE", 30):
        write_raster(
            f"{name}_B{band}.TIF", np.full((60 // size,) * 2, 10_000, np.uint16), transform=grid(size)
        )
        groups.setdefault("PRODUCT_CONTENTS", {})[f"FILE_NAME_BAND_{band}"] = f"{name}_B{band}.TIF"
        factors = {f"{quantity}_MULT_BAND_{band}": "2e-5", f"{quantity}_ADD_BAND_{band}": "-0.1"}
        groups.setdefault("LEVEL1_RADIOMETRIC_RESCALING", {}).update(factors)
    Path(f"{name}_MTL.json").write_text(json.dumps({"LANDSAT_METADATA_FILE": groups}))
    names, block = pixels(f"{name}_MTL.json")
    assert names == ["B4"] and block.shape == (2, 2)
    np.testing.assert_allclose(block.rows, (10_000 * 2e-5 - 0.1) / 0.5, rtol=1e-6)


def test_a_model_of_clear_dates_takes_a_wholly_cloudy_one_as_a_gap():
    model = train([sentinel2("20210501"), sentinel2("20210601")], method="auto")
    assert (
        np.mean(mapped(model, [sentinel2("20220501", cloud=np.s_[:]), sentinel2("20220601")]) == TRUTH) > 0.99
    )
