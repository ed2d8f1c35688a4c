"""The class names that other programs keep with a raster: category names, or an attribute table."""

import re
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio.shutil
from rasterio.io import MemoryFile

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.ogr import VectorLayer, read_layer
from posteriori.io.raster.files import open_raster
from posteriori.io.raster.legend import Legend
from posteriori.model import canonical
from posteriori.model.classes import MOST_CLASSES

USAGES = {"2": "class name", "3": "value", "5": "value"}  # GDAL's codes for Name, Min and MinMax columns
NAME_COLUMNS = ("class[ _]?names?", "class|name|label|category", ".*(class|name|label|cover).*")
NO_NAME = re.compile(r"(class)?[ _#]*\d*")


def read_categories(path: PathName) -> Legend:
    """The names of the first band's values, and the colours of those. It is empty if they have none."""
    try:
        return _categories(path)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, ElementTree.ParseError) as error:
        cause = (
            "they are not UTF-8 text" if isinstance(error, ElementTree.ParseError) else "a row has no value"
        )
        raise InputError(
            f"Cannot read the class names of '{path}' ({cause}). Save them again, or remove the .aux.xml or "
            ".vat.dbf file beside it."
        ) from None


def _categories(path: PathName) -> Legend:
    # Rasterio has no call for either kind, but GDAL writes both into a VRT, whatever the format.
    with open_raster(path) as dataset, MemoryFile(ext=".vrt") as file:
        rasterio.shutil.copy(dataset, file.name, driver="VRT")
        band, nodata = ElementTree.fromstring(file.read()).findall("VRTRasterBand")[0], dataset.nodata
    listed = {value: each.text for value, each in enumerate(band.iterfind("CategoryNames/Category"))}
    found = listed or _table_names(_attribute_table(band)) or _table_names(_esri_table(path))
    names = {
        value: name.strip()
        for value, name in found.items()
        if name and value != nodata and not NO_NAME.fullmatch(canonical(name))
    }
    if len(names) > MOST_CLASSES:  # a table of parcels or segments
        return Legend({}, {}, {})
    counts = Counter(map(canonical, names.values()))
    names = {
        value: name if counts[canonical(name)] == 1 else f"{name} ({value})" for value, name in names.items()
    }
    colors = {
        value: "#" + bytes(int(entry.attrib[part]) for part in ("c1", "c2", "c3")).hex()
        for value, entry in enumerate(band.iterfind("ColorTable/Entry"))
        if value in names
    }
    return Legend(names, colors, {})


def _attribute_table(band: ElementTree.Element) -> dict[str, list[Any]]:
    """The columns of values and of text, by name. Without the first, a row's place gives its value."""
    if (table := band.find("GDALRasterAttributeTable")) is None:
        return {}
    rows = [[cell.text for cell in row] for row in table.iterfind("Row")]
    first, step = float(table.get("Row0Min", 0)), float(table.get("BinSize", 1))
    columns: dict[str, list[Any]] = {"value": [first + step * place for place in range(len(rows))]}
    for j, field in enumerate(table.iterfind("FieldDefn")):
        name = USAGES.get(field.findtext("Usage", "")) or field.findtext("Name", "").casefold()
        if name == "value" or field.findtext("Type") == "2":
            columns[name] = [row[j] for row in rows]
    return columns


def _esri_table(path: PathName) -> dict[str, list[Any]]:
    """ArcGIS keeps the table in a file beside the raster."""
    if not (table := Path(f"{path}.vat.dbf")).is_file():
        return {}
    fields = read_layer(table, VectorLayer(table, table.stem)).fields
    columns = {name.casefold(): each for name, each in fields.items()}
    return {name: each.tolist() for name, each in columns.items() if name == "value" or each.dtype == object}


def _table_names(columns: dict[str, list[Any]]) -> dict[int, str | None]:
    text = [name for name in columns if name != "value"]
    likely = [name for pattern in NAME_COLUMNS for name in text if re.fullmatch(pattern, name)]
    if "value" not in columns or not (likely or len(text) == 1):
        return {}
    pairs = zip(columns["value"], columns[(likely or text)[0]], strict=True)
    return {int(float(value)): name for value, name in pairs}
