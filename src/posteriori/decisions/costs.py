"""Cost matrices, from the ways users state them. Columns beyond the classes' are decisions that are no class."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.decisions.priors import ClassNames
from posteriori.densities.scorer import checked
from posteriori.errors import InputError, counted, listing

Costs = Any  # a matrix, a data frame or a nested mapping
NamedCosts = Mapping[Any, Mapping[Any, Any]]
FIRST_NUMBER = -3  # of decisions without a name, since −1 and −2 mark rejected and novel rows


def other_decisions(costs: Costs, classes: ClassNames) -> tuple[str, ...]:
    """The names of the columns that are neither among the classes nor among the rows."""
    named = _named(costs, classes)
    if named is None:
        rows, columns = _numbers(costs).shape
        return _default_names(columns - rows, classes)
    true = {_name(row).casefold() for row in named}
    others = (_name(column) for row in named.values() for column in row if _place(column, classes) is None)
    return tuple(name for name in dict.fromkeys(others) if name.casefold() not in true)


def cost_matrix(costs: Costs, classes: ClassNames) -> np.ndarray:
    """A row for each class, and a column for each class and then for each of the `other_decisions`."""
    if (named := _named(costs, classes)) is not None:
        for name in named:
            classes.find(name)  # which refuses a row that is no class
        rows, others = _by_class(named, classes, "row"), other_decisions(named, classes)
        costs = [_by_class(row, classes, "column") + _by_name(row, others) for row in rows]
    matrix, count = _numbers(costs), len(classes.names)
    if len(matrix) != count or matrix.shape[1] < count:
        raise InputError(
            f"The costs have {counted(len(matrix), 'row')} and {counted(matrix.shape[1], 'column')}, but each of "
            f"the {count} classes needs a row and a column. Any further columns are other decisions."
        )
    return matrix


def _numbers(costs: Costs) -> np.ndarray:
    try:
        matrix = np.array(costs, float)
    except TypeError, ValueError:
        raise InputError("The costs must be numbers, with as many in each row.") from None
    return checked(matrix, "costs", None, None)


def _named(costs: Costs, classes: ClassNames) -> NamedCosts | None:
    """The costs by true class and decision, or None for a plain matrix."""
    if hasattr(costs, "columns"):
        return _from_frame(costs, classes)
    if not hasattr(costs, "items"):
        return None
    if not all(hasattr(row, "items") for _, row in costs.items()):
        raise InputError("Give each true class a mapping from the decisions to their costs.")
    return {name: dict(row.items()) for name, row in costs.items()}


def _from_frame(frame: Any, classes: ClassNames) -> NamedCosts | None:
    """The true classes are in the index or, as in a file, in the first column."""
    columns, cells = list(frame.columns), frame.to_numpy().tolist()
    index = list(getattr(frame, "index", []))  # Polars has none
    if not index and len(columns) <= len(cells):
        return None
    only_counts = index == list(range(len(index)))
    first = {_name(row[0]).casefold() for row in cells}
    names_classes = _place(columns[0], classes) is None and first >= set(map(str.casefold, classes.names))
    if not index or (only_counts and names_classes):
        index, columns, cells = [row[0] for row in cells], columns[1:], [row[1:] for row in cells]
    if len(set(index)) < len(index) or len(set(columns)) < len(columns):
        raise InputError("The costs have two rows or two columns of the same name. Keep one.")
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(index, cells, strict=True)}


def _by_class(named: Mapping[Any, Any], classes: ClassNames, line: str) -> list[Any]:
    places = {name: _place(name, classes) for name in named}
    found = {k: named[name] for name, k in places.items() if k is not None}
    unknown = [str(name) for name, k in places.items() if k is None]
    if len(found) + len(unknown) < len(named):
        raise InputError(f"The costs have two {line}s for one class. Keep one.")
    if absent := [name for k, name in enumerate(classes.names) if k not in found]:
        near = difflib.get_close_matches(absent[0], unknown, n=1)
        guess = f" Is '{near[0]}' a misspelling?" if near else ""
        raise InputError(
            f"The costs have no {line} for {listing(absent)}.{guess} Each class needs a row and a column."
        )
    return [found[k] for k in range(len(classes.names))]


def _by_name(row: Mapping[Any, Any], decisions: tuple[str, ...]) -> list[Any]:
    found = {_name(name): cost for name, cost in row.items()}
    if absent := [name for name in decisions if name not in found]:
        raise InputError(
            f"The decision {listing(absent)} lacks a cost for some true class. Give it one for each."
        )
    return [found[name] for name in decisions]


def _place(label: object, classes: ClassNames) -> int | None:
    try:
        return classes.find(label)
    except InputError:
        return None


def _name(label: object) -> str:
    """A frame of numbers turns the label 1 into 1.0."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label).strip()


def _default_names(count: int, classes: ClassNames) -> tuple[str, ...]:
    """Beside classes that are only numbers they are numbers too, so that labels keep their type."""
    if all(name.removeprefix("-").isdecimal() for name in classes.names):
        first = min(FIRST_NUMBER, min(map(int, classes.names)) - 1)
        return tuple(str(first - j) for j in range(count))
    return ("refer",) if count == 1 else tuple(f"refer {j + 1}" for j in range(count))
