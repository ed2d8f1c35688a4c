"""The rows of a table, as training data."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.atomic import PathName
from posteriori.densities import Rows
from posteriori.errors import InputError, counted, listing
from posteriori.io.cells import Batch
from posteriori.io.class_names import classes_from
from posteriori.io.tables import Table, open_table
from posteriori.model import Classes, Feature, Features
from posteriori.model.classes import fold
from posteriori.model.summary import Summary
from posteriori.model.threads import on_threads
from posteriori.training.labelled import Labelled
from posteriori.workflows.progress import tracked
from posteriori.workflows.table_columns import encode, holds_numbers

READERS = 2  # threads that parse while the next batch is read
MOST_LEVELS = 1000
ENOUGH_ROWS = 20  # to tell an id from values that differ by chance


def labelled_rows(
    path: PathName,
    target: str | None,
    ignore: Sequence[str] = (),
    group: str | None = None,
    names: Mapping[Any, str] | None = None,
    features: Features | None = None,
) -> Labelled:
    """Unless the features are given, every column but the target, the group and the ignored is one, if it can be."""
    table = open_table(path, filter(None, [target, group, *ignore]))
    if target is None:
        raise InputError(f"Say with --target which column holds the class: {listing(table.names.values())}.")
    target, group = table.find(target), group and table.find(group)
    if target == group:
        raise InputError("--group cannot be the target. Name the column of the patient, site or other unit.")
    others = {target, group, *map(table.find, ignore)}
    columns = [column for column in table.columns if column not in others and features is None]
    labels, tallies = Counter[str | None](), np.zeros((len(columns), 2), np.int64)

    def survey(batch: Batch) -> tuple[Counter[str | None], np.ndarray]:
        numerals = [batch.numerals(column) for column in columns]
        return batch.counts(target), np.array(numerals, np.int64).reshape(-1, 2)

    for counts, numerals in tracked(on_threads(survey, table.batches(), READERS), None, "Reading the table"):
        labels.update(counts)
        Classes.check_count(max(len(labels) - 1, 1))
        tallies += numerals

    classes, positions, notes = _classes(labels, names)
    summary = Summary(
        row="row",
        unit="group" if group else "row",
        target=table.names[target],
        notes=table.notes + notes,
        warnings=[],
    )
    features = features or _features(table, dict(zip(columns, tallies.tolist(), strict=True)), summary)
    used = [table.find(name) for name in features.names]

    def parse(batch: Batch) -> tuple[Batch, np.ndarray, np.ndarray]:
        return batch, encode(batch, used, features), batch.positions(target, positions)

    def blocks() -> Iterator[Rows]:
        numbers, members = dict[str, int](), set[int]()
        for batch, X, y in on_threads(parse, table.batches(), READERS):
            labelled = ~np.isnan(y)
            X, y = X if labelled.all() else X[labelled], y[labelled].astype(np.int64)
            units = _units(batch, group, labelled, numbers) if group else None
            if units is not None:
                members.update(np.unique(units * len(classes) + y).tolist())
            if len(y):
                yield Rows(X, y, np.ones(len(y)), len(classes), units)
        if group:
            summary["units"] = np.bincount(
                np.array(list(members)) % len(classes), minlength=len(classes)
            ).tolist()

    return Labelled(features, classes, blocks, drawn=False, summary=summary)


def _classes(
    labels: Counter[str | None], names: Mapping[Any, str] | None
) -> tuple[Classes, dict[str, int], list[str]]:
    """Also the position of each folded label's class, and notes."""
    cells = [cell for cell in labels if cell is not None]
    # 1.0 is the class 1, since gaps make other programs write it so. 007 is a name.
    whole = all(re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.0*)?", cell) for cell in cells)
    values = {cell: int(cell.partition(".")[0]) if whole else cell for cell in cells}
    classes, positions, notes = classes_from(Counter({values[cell]: labels[cell] for cell in cells}), names)
    if labels[None]:
        notes.append(f"{counted(labels[None], 'row')} left out for having no class.")
    return (
        classes,
        {fold(cell): positions[value] for cell, value in values.items() if value in positions},
        notes,
    )


def _features(table: Table, tallies: dict[str, list[int]], summary: Summary) -> Features:
    """`tallies` has each column's count of numerals, and of cells that are not missing."""
    first, features = next(table.batches()), []
    levels = _levels(table, [column for column, tally in tallies.items() if not holds_numbers(*tally)])
    for column, (_, known) in tallies.items():
        name, found = table.names[column], levels.get(column)
        if not known:
            summary["notes"].append(f"'{name}' is not used: it is empty.")
        elif column in table.unnamed:
            summary["warnings"].append(
                f"'{name}' is not used: it has no name. Give it one if it is a feature."
            )
        elif found and (len(found) > MOST_LEVELS or (known >= ENOUGH_ROWS and len(found) > 0.9 * known)):
            why = (
                f"over {MOST_LEVELS:,} different values"
                if len(found) > MOST_LEVELS
                else "a value for each row"
            )
            summary["warnings"].append(f"'{name}' is not used: it is text with {why}, like an id.")
        else:
            features.append(Feature(name, found))
            if found is None and _like_an_id(name, first.numbers(column)):
                summary["warnings"].append(
                    f"'{name}' looks like an id, and is used as a feature. If it is one, add --ignore '{name}'."
                )
    if not features:
        reasons = " ".join(summary["notes"] + summary["warnings"])
        raise InputError(
            f"'{table.path}' has no column left to learn from. {reasons or 'Add one, or ignore fewer.'}"
        )
    return Features(features)


def _levels(table: Table, columns: list[str]) -> dict[str, tuple[str, ...]]:
    """The categories of text columns, each as first spelt. Collecting stops once there are too many."""
    found: dict[str, dict[str, str]] = {column: {} for column in columns}
    for batch in table.batches() if columns else ():
        for column, levels in found.items():
            if len(levels) <= MOST_LEVELS:
                for cell in batch.text(column).drop_nulls().unique(maintain_order=True):
                    levels.setdefault(fold(cell), cell)
    return {column: tuple(levels[key] for key in sorted(levels)) for column, levels in found.items()}


def _like_an_id(name: str, values: np.ndarray) -> bool:
    # Where the name says so, a few repeats are the same case seen twice.
    share = 0.5 if re.search(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$", name) else 1
    return (
        len(values) >= ENOUGH_ROWS
        and not (values % 1).any()
        and len(np.unique(values)) >= share * len(values)
    )


def _units(batch: Batch, group: str, labelled: np.ndarray, numbers: dict[str, int]) -> np.ndarray:
    """The number of each labelled row's group. New groups are added to `numbers`."""
    for cell in batch.text(group).drop_nulls().unique(maintain_order=True):
        numbers.setdefault(fold(cell), len(numbers))
    units = batch.positions(group, numbers)
    if (blank := np.isnan(units) & labelled).any():
        raise batch.error(int(blank.argmax()), group, "the group is missing. Give each row its group.")
    return units[labelled].astype(np.int64)
