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
MOST_DECODED = 2**29  # pixels of one mask, for which a few runs can ask
BOXES = "Some objects have a box but no outline, so all of the box is labelled."


class Coco:
    """An image's shapes are built when they are first asked for."""

    def __init__(self, path: PathName, content: Any) -> None:
        self.path = path
        self._images = dict[str, list[Any]]()
        self._built = dict[Any, Annotations]()
        with parsing(path, "COCO's JSON"):
            self.names = [image["file_name"] for image in content["images"]]
            if not (self.names and all(name and isinstance(name, str) for name in self.names)):
                raise ValueError("an image has no file_name" if self.names else "it lists no image")
            self._categories = {each["id"]: each for each in content["categories"]}
            self._objects: dict[Any, list[Any]] = {image["id"]: [] for image in content["images"]}
            for image in content["images"]:
                self._images.setdefault(image_stem(image["file_name"]), []).append(image)
            for each in content["annotations"]:
                if "segments_info" in each:
                    raise InputError(
                        f"'{path}' is panoptic COCO, with no outlines. Give masks of the classes."
                    )
                _listed(self._objects, each, "image_id").append(each)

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
                f"'{self.path}' annotates {listing(self.names, 3)}, and not '{Path(image).name}'. "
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
        categories = [_listed(self._categories, each, "category_id") for each in objects]
        records = [
            {"category": each["name"], "supercategory": each.get("supercategory")} for each in categories
        ]
        return Annotations(
            self.path,
            np.array([_geometry(self.path, each) for each in objects], object),
            fields_of(records),
            np.full(len(objects), Role.LABEL),
            CONVENTIONS,
            notes=[] if all(each.get("segmentation") for each in objects) else [BOXES],
            size=stated_size(entry.get("width"), entry.get("height")),
        )


def _listed(entries: dict[Any, Any], annotation: Any, key: str) -> Any:
    if annotation[key] not in entries:
        raise ValueError(f"an annotation has the {key} {annotation[key]!r}, which the file does not list")
    return entries[annotation[key]]


def _geometry(path: PathName, annotation: Any) -> shapely.Geometry:
    """A crowd is outlined like any object, and its pixels are of its category."""
    segmentation = annotation.get("segmentation")
    if not segmentation:
        corner, size = points_of(annotation["bbox"])
        return shapely.box(*corner, *(corner + size))
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        runs = _unpacked(counts) if isinstance(counts, str) else counts
        return _from_runs(path, runs, *segmentation["size"])
    parts = [polygon(points_of(ring)) for ring in segmentation]
    return shapely.MultiPolygon(parts)


def _from_runs(path: PathName, runs: Sequence[int], height: int, width: int) -> shapely.Geometry:
    """Runs go down the columns, outside and inside by turns. Only the object's own columns are decoded."""
    if sum(runs) != height * width or min(runs) < 0 or min(height, width) < 1:
        raise ValueError(f"an RLE mask does not fill its {width} × {height} pixels")
    left, above = divmod(runs[0], height)
    lengths = [above, *runs[1 : len(runs) // 2 * 2]]
    if sum(lengths) + height > MOST_DECODED:
        raise InputError(
            f"An RLE mask in '{path}' spans over {MOST_DECODED:,} pixels. Export the objects as polygons."
        )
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
        if more not in (0, 1) or bits > 65:
            raise ValueError("the counts of an RLE mask are garbled")
        if more:
            continue
        if digit >= 16:
            number -= 1 << bits
        # From the fourth on, a number is the change since the last run of its kind.
        runs.append(number + runs[-2] if len(runs) >= 3 else number)
        number = bits = 0
    return runs
