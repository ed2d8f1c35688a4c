"""Landsat Collection 2, levels 1 and 2, from the MTL file in any of its three forms."""

import datetime
import json
import math
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from posteriori.errors import InputError
from posteriori.io.products.product import BandFile, Product, Store, factor, parsing

METADATA = re.compile(r"(.+)_MTL\.(txt|xml|json)", re.IGNORECASE)
# Landsat 8 put a band before the others, so its B4 is red where that of Landsat 7 is near infrared.
SENSORS = {"C": "Landsat 8-9", "O": "Landsat 8-9", "E": "Landsat 4-7", "T": "Landsat 4-7", "M": "Landsat MSS"}
PANCHROMATIC_AND_CIRRUS = ("8", "9")

Groups = dict[str, dict[str, str]]


def product_of(name: str) -> str | None:
    """For a file of metadata, what tells its product from others in the folder."""
    found = METADATA.fullmatch(name)
    return found[1] if found and not name.startswith("._") else None


def metadata_beside(band: Path) -> Path | None:
    if not (found := re.match(r"L[COTEM]0\d_L[12]\w\w_\d{6}_\d{8}_\d{8}_02_\w\w", band.name)):
        return None
    forms = (band.with_name(f"{found[0]}_MTL.{form}") for form in ("txt", "xml", "json"))
    return next(filter(Path.is_file, forms), None)


def read(store: Store, metadata: str) -> Product:
    with parsing(store, metadata):
        groups, name = _groups(store.read(metadata), metadata), product_of(Path(metadata).name) or ""
        if "PRODUCT_METADATA" in groups:  # as PRODUCT_CONTENTS was called before
            raise InputError(
                f"'{name}' is not of Landsat's Collection 2. List its band files in place of it."
            )
        folder, present = PurePosixPath(metadata).parent, {str(PurePosixPath(each)) for each in store.names}
        paths = {key: str(folder / file) for key, file in groups["PRODUCT_CONTENTS"].items()}
        paths = {key: store.for_gdal(path) for key, path in paths.items() if path in present}
        bands = {
            key.removeprefix("FILE_NAME_BAND_"): path for key, path in paths.items() if "_NAME_BAND_" in key
        }
        files = [_band(band, path, groups) for band, path in bands.items()]
        if not any("_NAME_BAND_" in key for key in groups["PRODUCT_CONTENTS"]):
            raise ValueError("they list no band")
        date = groups.get("IMAGE_ATTRIBUTES", {}).get("DATE_ACQUIRED", "")
        date = "" if date == "" else datetime.date.fromisoformat(date).isoformat()
    if not files:
        raise InputError(
            f"None of the bands of '{name}' lies beside its MTL file. Download them into that folder."
        )
    quality = paths.get("FILE_NAME_QUALITY_L1_PIXEL")
    sensor = SENSORS.get(name[1:2], "Landsat")
    return Product(name, sensor, date, files, BandFile("QA_PIXEL", quality, spare=True) if quality else None)


def _band(band: str, path: str, groups: Groups) -> BandFile:
    """A level 2 product also carries the factors of the level 1 product that it was made from."""
    name = band if band.startswith("ST_") else f"B{band}"
    is_level_2 = any(group.startswith("LEVEL2_") for group in groups)
    level_1 = {} if is_level_2 else groups.get("LEVEL1_RADIOMETRIC_RESCALING", {})
    sun = float(groups.get("IMAGE_ATTRIBUTES", {}).get("SUN_ELEVATION", 90))
    for factors, quantity, divisor in (
        (groups.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", {}), "REFLECTANCE", 1.0),
        (groups.get("LEVEL2_SURFACE_TEMPERATURE_PARAMETERS", {}), "TEMPERATURE", 1.0),
        (level_1, "REFLECTANCE", math.sin(math.radians(sun)) if sun > 0 else 1.0),
        (level_1, "RADIANCE", 1.0),
    ):
        if f"{quantity}_MULT_BAND_{band}" in factors:
            scale, offset = (
                factor(float(factors[f"{quantity}_{part}_BAND_{band}"]) / divisor) for part in ("MULT", "ADD")
            )
            return BandFile(
                name, path, scale, offset, quantity != "REFLECTANCE" or band in PANCHROMATIC_AND_CIRRUS
            )
    raise ValueError(f"they give no scale for the band {name}")


def _groups(content: bytes, name: str) -> Groups:
    if name.lower().endswith(".json"):
        return dict(*json.loads(content).values())
    if name.lower().endswith(".xml"):
        return {
            group.tag: {each.tag: each.text or "" for each in group}
            for group in ElementTree.fromstring(content)
        }
    groups, group = defaultdict[str, dict[str, str]](dict), ""
    for key, value in re.findall(r'^\s*(\w+) = "?(.*?)"?\s*$', content.decode("utf-8-sig"), re.MULTILINE):
        if key == "GROUP":
            group = value
        else:
            groups[group][key] = value
    return dict(groups)
