"""Classes from the labels in a field or a column."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from posteriori.errors import listing
from posteriori.model.classes import Classes, fold


def classes_from(
    values: Iterable[Any], names: Mapping[Any, str] | None = None
) -> tuple[Classes, dict[Any, int], list[str]]:
    """Classes for labels as people type them, the position of each label's class, and notes.

    Labels that differ only in case or spaces are one class, under its commonest spelling.
    """
    counts = Counter(values)
    spellings: dict[Any, list[Any]] = {}
    for value, _ in counts.most_common():
        if value is not None and value == value and str(value).strip():
            spellings.setdefault(fold(value) if isinstance(value, str) else value, []).append(value)
    labels = {key: each[0].strip() if isinstance(key, str) else key for key, each in spellings.items()}
    if all(
        isinstance(key, str) and key.isascii() and key.isdecimal() and key == str(int(key)) for key in labels
    ):
        labels = {key: int(key) for key in labels}
    order = sorted(labels, key=labels.__getitem__)
    notes = [
        f"{listing(each)} are taken as one class, '{labels[key]}'."
        for key, each in spellings.items()
        if len(each) > 1
    ]
    positions = {value: k for k, key in enumerate(order) for value in spellings[key]}
    return Classes.of([labels[key] for key in order]).renamed(names or {}), positions, notes
