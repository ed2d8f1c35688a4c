"""Classes from the labels in a field, a column or an array."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from posteriori.data.labels.codes import case_matters
from posteriori.errors import listing
from posteriori.model import Classes, canonical

WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0*)?")


class ClassKey(NamedTuple):
    """Classes, the id of each label that has one, and notes on how they were told apart."""

    classes: Classes
    ids: dict[Any, int]
    notes: list[str]

    def look_up(self, labels: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The id of each label, and whether it has one."""
        found = [self.ids.get(label) for label in labels]
        known = np.array([id_ is not None for id_ in found], bool)
        return np.array([id_ or 0 for id_ in found], np.int64), known


def class_key(labels: Iterable[Hashable] | Mapping[Any, int]) -> ClassKey:
    """For labels as people type them, or their counts.

    Labels that differ only in case or spaces are one class, under its commonest spelling, unless they are codes.
    """
    found = [label for label, _ in Counter(labels).most_common() if not is_blank(label)]
    numbers = [whole_number(label) for label in found]
    text = None in numbers and any(isinstance(label, str) for label in found)
    by_case = text and case_matters(map(str, found))
    spellings: dict[Any, list[Any]] = {}
    for label, number in zip(found, numbers, strict=True):
        key = label if number is None else number
        if text:
            key = " ".join(str(label).split()) if by_case else canonical(str(label))
        spellings.setdefault(key, []).append(label)
    shown = {key: str(each[0]).strip() if text else key for key, each in spellings.items()}
    order = sorted(shown, key=shown.__getitem__)
    classes = Classes.of([shown[key] for key in order])
    ids = {label: id_ for id_, key in zip(classes.ids, order, strict=True) for label in spellings[key]}
    merged = [key for key, each in spellings.items() if text and len(each) > 1]
    notes = [f"{listing(spellings[key])} are taken as one class, '{shown[key]}'." for key in merged]
    return ClassKey(classes, ids, notes)


def whole_number(label: Hashable) -> int | None:
    """1.0 is the class 1, since gaps make other programs write it so. 007 is a name."""
    text = str(label).strip()
    return int(text.partition(".")[0]) if WHOLE_NUMBER.fullmatch(text) else None


def is_gap(label: object) -> bool:
    """None, NaN, or pandas' NA, which is neither equal nor unequal to itself."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def is_blank(label: object) -> bool:
    return is_gap(label) or not str(label).strip()
