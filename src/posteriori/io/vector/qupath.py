"""GeoJSON in pixel coordinates, as QuPath writes it. GDAL would take them for longitude and latitude."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import GEOJSON, suffix
from posteriori.io.raster import Grid

CLASS_FIELD = "classification"


class Annotations(NamedTuple):
    geometries: np.ndarray
    fields: dict[str, np.ndarray]
    colors: dict[str, str]  # by class


def in_pixels(path: PathName, grid: Grid) -> bool:
    if suffix(path) not in GEOJSON or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        head = file.read(2**22)
    return not grid.georeferenced or b'"objectType"' in head or b'"PathAnnotationObject"' in head


def read_annotations(path: PathName) -> Annotations:
    """Names stand for classes only where nothing is classified, since they are often mere captions."""
    try:
        content = json.loads(Path(path).read_bytes())
        features = content if isinstance(content, list) else content.get("features", [content])
        shapes = [each["geometry"] and json.dumps(each["geometry"]) for each in features]
        geometries = shapely.from_geojson(np.array(shapes, object), on_invalid="ignore")
        records = [each.get("properties") or {} for each in features]
        classified = any(record.get(CLASS_FIELD) for record in records)
        classes = [_class(record.get(CLASS_FIELD) if classified else record) for record in records]
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(f"Cannot read '{path}' as GeoJSON features. Export the objects again.") from None
    columns = {
        key: [None if isinstance(value := record.get(key), dict | list) else value for record in records]
        for key in dict.fromkeys(key for record in records for key in record)
    }
    # A plain file may have names beside a field of classes.
    if classified or not columns.keys() - {"name", "objectType", "color", "isLocked", "measurements"}:
        columns[CLASS_FIELD] = [name for name, _ in classes]
    fields = {key: np.array(values, object) for key, values in columns.items()}
    return Annotations(geometries, fields, {name: color for name, color in classes if name and color})


def _class(entry: Any) -> tuple[str | None, str | None]:
    """A class's name and colour, in any of the forms of QuPath's versions."""
    if not isinstance(entry, dict):
        return None if entry is None else str(entry), None
    name = entry.get("name") or ": ".join(entry.get("names", ()))
    color = entry.get("color", entry.get("colorRGB"))
    if isinstance(color, list) and len(color) >= 3:
        color = int.from_bytes(bytes(color[:3]))
    return str(name) or None, f"#{color & 0xFFFFFF:06x}" if isinstance(color, int) else None
