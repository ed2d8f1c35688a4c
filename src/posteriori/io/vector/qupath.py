"""GeoJSON in pixel coordinates, as QuPath writes it. GDAL would take them for longitude and latitude."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from posteriori.atomic import PathName
from posteriori.io.vector.annotations import Annotations, Conventions, Role, fields_of, parsing

CLASS_FIELD = "classification"
REGION = "Region*"  # the one class that QuPath does not train on. It learns Ignore* and other starred ones
ANNOTATIONS = ("annotation", "PathAnnotationObject")
DETECTIONS = (
    *("detection", "cell", "tile", "tmaCore", "tma_core", "root"),
    *("PathDetectionObject", "PathCellObject", "PathTileObject", "TMACoreObject", "PathRootObject"),
)
BROKEN = "Some features have no geometry that can be read, and label nothing."
OWN_KEYS = {"name", "objectType", "object_type", "color", "isLocked", "isMissing", "measurements", "metadata"}


def read_qupath(path: PathName, content: Any) -> Annotations:
    """Names stand for classes only where nothing is classified, since they are often mere captions."""
    with parsing(path, "GeoJSON features, LabelMe or COCO"):
        top = (
            content if isinstance(content, list) else content.get("features", [content.get("root", content)])
        )
        features = list(_with_children(top))
        shapes = [each["geometry"] and json.dumps(each["geometry"]) for each in features]
        geometries = shapely.from_geojson(np.array(shapes, object), on_invalid="ignore")
        records = [each.get("properties") or {} for each in features]
        kinds = [_kind(each) for each in features]
        classes = [_class(record.get(CLASS_FIELD)) for record in records]
        roles = [_role(kind, name) for kind, (name, _) in zip(kinds, classes, strict=True)]
        classified = any(name not in (None, REGION) for name, _ in classes)
        if not classified:
            classes = [
                own if own[0] else _class(record) for own, record in zip(classes, records, strict=True)
            ]
    fields = fields_of(records)
    from_qupath = classified or any(kinds)
    # A plain file may have names beside a field of classes.
    if CLASS_FIELD in fields or fields.keys() <= OWN_KEYS:
        fields[CLASS_FIELD] = np.array([name for name, _ in classes], object)
    colors = {name: color for name, color in classes if name and color}
    conventions = Conventions(on_top="inner" if from_qupath else None)
    notes = [BROKEN] if shapely.is_missing(geometries).any() else []
    return Annotations(
        path, geometries, fields, np.array(roles, int), conventions, colors, notes, as_stored=from_qupath
    )


def _with_children(features: list[Any]) -> Iterator[Any]:
    """An export of the hierarchy holds each object inside its parent."""
    for feature in features:
        children = (feature.get("properties") or {}).pop("childObjects", [])
        if _kind(feature) != "root":
            yield feature
        yield from _with_children(children)


def _kind(feature: Any) -> str | None:
    """The type of an object, which QuPath's versions keep in three places."""
    record = feature.get("properties") or {}
    stated = record.get("objectType"), record.get("object_type"), feature.get("id")
    return next((each for each in stated if each in ANNOTATIONS + DETECTIONS), None)


def _role(kind: str | None, name: str | None) -> Role:
    if kind in DETECTIONS:
        return Role.DETECTION
    return Role.REGION if name == REGION else Role.LABEL


def _class(entry: Any) -> tuple[str | None, str | None]:
    """A class's full name and its colour, in any of the forms of QuPath's versions."""
    if not isinstance(entry, dict):
        return None if entry is None else str(entry), None
    parent, _ = _class(entry.get("parentClass"))
    names = [parent, entry.get("name"), *entry.get("names", ())]
    color = entry.get("color", entry.get("colorRGB"))
    if isinstance(color, list) and len(color) >= 3:
        color = int.from_bytes(bytes(map(int, color[:3])))
    name = ": ".join(str(each) for each in names if each)
    return name or None, f"#{color & 0xFFFFFF:06x}" if isinstance(color, int) else None
