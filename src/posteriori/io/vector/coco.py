"""COCO's JSON: the objects of many images, as polygons or run-length encoded (RLE) masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.atomic import PathName
from posteriori.errors import InputError, listing
from posteriori.io.formats import image_stem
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

CONVENTIONS = Conventions(on_top="inner", exhaustive=True)
BOXES = "Some objects have a box but no outline, so all of the box is labelled."


class Coco:
    """An image's shapes are built when they are first asked for."""

    def __init__(self, path: PathName, content: Any) -> None:
        self.path = path
        self._images = dict[str, list[Any]]()
        self._built = dict[Any, Annotations]()
        with parsing(path, "COCO's JSON"):
            self.names = [image["file_name"] for image in content["images"]]
            self._categories = {each["id"]: each for each in content["categories"]}
            self._objects: dict[Any, list[Any]] = {image["id"]: [] for image in content["images"]}
            for image in content["images"]:
                self._images.setdefault(image_stem(image["file_name"]), []).append(image)
            for each in content["annotations"]:
                if "segments_info" in each:
                    raise InputError(
                        f"'{path}' is panoptic COCO, with no outlines. Give masks of the classes."
                    )
                self._objects[each["image_id"]].append(each)

    def of(self, image: PathName) -> Annotations:
        """The shapes of the image with this name. A file for one image serves under any name."""
        entry = self._entry(self.names[0] if len(self.names) == 1 else image)
        if entry["id"] not in self._built:
            with parsing(self.path, "COCO's JSON"):
                self._built[entry["id"]] = self._build(entry)
        return self._built[entry["id"]]

    def _entry(self, image: PathName) -> Any:
        if not image:
            raise InputError(f"'{self.path}' annotates several images, so it serves only as --labels.")
        if image_stem(image) not in self._images:
            raise InputError(
                f"'{self.path}' annotates {listing(self.names, 3) or 'no image'}, and not '{Path(image).name}'. "
                "Give the image its name in that file."
            )
        entries = self._images[image_stem(image)]
        if len(entries) == 1:
            return entries[0]
        whole = Path(image).absolute().as_posix()
        exact = [each for each in entries if whole.endswith("/" + each["file_name"].replace("\\", "/"))]
        if len(exact) != 1:
            raise InputError(
                f"'{image}' could be any of {listing(each['file_name'] for each in entries)} in '{self.path}'. "
                "Keep it under the one path that the file gives it."
            )
        return exact[0]

    def _build(self, entry: Any) -> Annotations:
        objects = self._objects[entry["id"]]
        categories = [self._categories[each["category_id"]] for each in objects]
        records = [
            {"category": each["name"], "supercategory": each.get("supercategory")} for each in categories
        ]
        return Annotations(
            self.path,
            np.array([_geometry(each) for each in objects], object),
            fields_of(records),
            np.full(len(objects), Role.LABEL),
            CONVENTIONS,
            notes=[] if all(each.get("segmentation") for each in objects) else [BOXES],
            size=stated_size(entry.get("width"), entry.get("height")),
        )


def _geometry(annotation: Any) -> shapely.Geometry:
    """A crowd is outlined like any object, and its pixels are of its category."""
    segmentation = annotation.get("segmentation")
    if not segmentation:
        corner, size = points_of(annotation["bbox"])
        return shapely.box(*corner, *(corner + size))
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        return _from_runs(_unpacked(counts) if isinstance(counts, str) else counts, *segmentation["size"])
    parts = [polygon(points_of(ring)) for ring in segmentation]
    return shapely.MultiPolygon(parts)


def _from_runs(runs: Sequence[int], height: int, width: int) -> shapely.Geometry:
    """Runs go down the columns, outside and inside by turns. Only the object's own columns are decoded."""
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"an RLE mask does not fill its {width} × {height} pixels")
    left, above = divmod(runs[0], height)
    lengths = [above, *runs[1 : len(runs) // 2 * 2]]
    pixels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    columns = np.pad(pixels, (0, -len(pixels) % height)).reshape(-1, height)
    return traced(columns.T, left, 0)


def _unpacked(text: str) -> list[int]:
    """Signed numbers, five bits a character and the lowest first. A sixth bit says that more follow."""
    runs, number, bits = list[int](), 0, 0
    for character in text:
        more, digit = divmod(ord(character) - ord("0"), 32)
        number += digit << bits
        bits += 5
        if more:
            continue
        if digit >= 16:
            number -= 1 << bits
        # From the fourth on, a number is the change since the last run of its kind.
        runs.append(number + runs[-2] if len(runs) >= 3 else number)
        number = bits = 0
    return runs
