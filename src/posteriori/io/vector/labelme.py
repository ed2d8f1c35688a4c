"""LabelMe's JSON: the shapes of one image."""

import base64
import io
from typing import Any

import numpy as np
import shapely

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.vector.annotations import (
    Annotations,
    Conventions,
    Role,
    fields_of,
    parsing,
    points_of,
    polygon,
    stated_size,
    traced,
)

SPECIAL = {"_background_": "background", "__ignore__": None}  # labels with a meaning in LabelMe's own exports


def read_labelme(path: PathName, content: Any) -> Annotations:
    with parsing(path, "LabelMe's JSON"):
        shapes = content["shapes"]
        geometries = np.array([_geometry(path, each) for each in shapes], object)
        labels = [each["label"] for each in shapes]
        records = [
            {"label": SPECIAL.get(label, label), "group_id": each.get("group_id")}
            for label, each in zip(labels, shapes, strict=True)
        ]
        size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    roles = np.array([Role.VOID if label == "__ignore__" else Role.LABEL for label in labels], int)
    return Annotations(path, geometries, fields_of(records), roles, Conventions(on_top="later"), size=size)


def _geometry(path: PathName, shape: Any) -> shapely.Geometry:
    points = points_of(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            return polygon(points)
        case "rectangle":
            return shapely.box(*points.min(axis=0), *points.max(axis=0))
        case "circle":
            centre, rim = points
            return shapely.Point(centre).buffer(np.hypot(*(rim - centre)), quad_segs=64)
        case "line" | "linestrip":
            return shapely.LineString(points)
        case "point" | "points":
            return shapely.MultiPoint(points)
        case "mask":
            return traced(_mask(shape["mask"]), *points[0].astype(int))
        case other:
            raise InputError(f"'{path}' has a shape of the unknown type '{other}'. Draw it as a polygon.")


def _mask(encoded: str) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as mask:
            return np.asarray(mask.convert("L")) > 0
    except ValueError, OSError, SyntaxError, Image.DecompressionBombError:
        raise ValueError("a shape's mask is no readable PNG") from None
