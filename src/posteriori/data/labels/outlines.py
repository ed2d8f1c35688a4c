"""The classes that some files of shapes share, and which of their shapes are labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import shapely

from posteriori.data.labels.names import ClassKey, class_key, is_blank
from posteriori.data.options import LabelOptions
from posteriori.errors import InputError, counted, listing
from posteriori.io.image.masks import BACKGROUND
from posteriori.io.vector.annotations import Role
from posteriori.io.vector.qupath import CLASS_FIELD, REGION
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes, canonical

USUAL_FIELDS = ("class", "classname", "class_name", "label", "category", "class_id", "classid", "classvalue")


class ShapeSurvey:
    """One look at all the files, so that each is read by the same rules.

    Attributes
    ----------
    role
        That of the shapes that are labels. Detections are only where no annotation has a class.
    filled
        Whether the pixels outside them are the class `BACKGROUND`.
    has_polygons
        Whether any file has one.
    unclassified
        How many of them have no class.
    """

    def __init__(self, files: Iterable[Shapes], options: LabelOptions) -> None:
        labels = {role: Counter[Any]() for role in Role}
        colors, notes, exhaustive = dict[str, str](), dict[str, None](), True
        self.has_polygons = False
        for shapes in files:
            self.has_polygons |= bool((shapely.get_dimensions(shapes.geometries) == 2).any())
            for role, label in zip(shapes.roles, shape_classes(shapes, options.class_field), strict=True):
                labels[role][None if is_blank(label) else label] += 1
            colors |= shapes.colors
            notes |= dict.fromkeys(shapes.notes)
            exhaustive &= shapes.conventions.exhaustive
        classified = {role for role, counts in labels.items() if counts.keys() - {None}}
        self.role = (
            Role.DETECTION if classified & {Role.LABEL, Role.DETECTION} == {Role.DETECTION} else Role.LABEL
        )
        self.filled = options.all_labelled or (exhaustive and options.unlabelled is None)
        self.unclassified = labels[self.role][None]
        if labels[Role.REGION] and self.role not in classified:
            raise InputError(
                f"Only {REGION} is outlined, which marks no class. Classify annotations inside it."
            )
        self.key = shape_key(labels[self.role], colors, self.filled)
        self.notes = [*notes, *self.key.notes, *self._roles({role: labels[role].total() for role in Role})]
        if self.filled and not options.all_labelled:
            self.notes.append(
                "COCO outlines every object, so the rest is a class; --unlabelled 0 leaves it out."
            )

    def _roles(self, counts: Mapping[Role, int]) -> list[str]:
        """What became of the shapes that are not plain labels."""
        notes = []
        if self.role == Role.DETECTION:
            notes.append("No annotation has a class, so the cells, tiles or other detections are the labels.")
        elif counts[Role.DETECTION]:
            notes.append(
                f"{counted(counts[Role.DETECTION], 'detection')} left out: only annotations are labels."
            )
        if counts[Role.REGION]:
            bound = " In an image that has one, only the pixels inside are background." if self.filled else ""
            notes.append(f"{REGION} is not a class.{bound}")
        if counts[Role.VOID]:
            notes.append("Pixels under __ignore__ are unlabelled.")
        return notes


def shape_classes(shapes: Shapes, class_field: str | None) -> list[Any]:
    """The label of each shape."""
    labels = shapes.field(class_field or _class_field(shapes)).tolist() if len(shapes.geometries) else []
    try:
        "".join(label for label in labels if isinstance(label, str)).encode()
    except UnicodeEncodeError:  # JSON can spell half of a character
        raise InputError(
            f"A class in '{shapes.path}' has a broken character in its name. Rename it."
        ) from None
    return labels


def shape_key(labels: Mapping[Any, int], colors: Mapping[str, str], filled: bool) -> ClassKey:
    """The classes, in the colours that the file gives them. If `filled`, `BACKGROUND` is one too."""
    classes, ids, notes = class_key(labels)
    names = dict(zip(classes.ids, classes.names, strict=True))
    if filled:
        free = min(set(range(len(classes) + 1)) - set(classes.ids))
        ids[BACKGROUND] = next((id_ for id_, name in names.items() if canonical(name) == BACKGROUND), free)
        names.setdefault(ids[BACKGROUND], BACKGROUND)
    chosen = {ids[label]: color for label, color in colors.items() if label in ids}
    return ClassKey(replace(Classes.of(sorted(names), names, chosen), text=classes.text), ids, notes)


def _class_field(shapes: Shapes) -> str:
    likely = [name for name in shapes.fields if name.casefold() in USUAL_FIELDS]
    if not likely and shapes.class_field:
        return shapes.class_field
    likely = likely or ([CLASS_FIELD] if CLASS_FIELD in shapes.fields else list(shapes.fields))
    if len(likely) != 1:
        fields = f"Its fields are {listing(shapes.fields)}" if likely else "It has no fields; add one"
        raise InputError(f"Say with --class-field which field of '{shapes.path}' holds the class. {fields}.")
    return likely[0]
