"""Counting the rows of a table that some program has classified."""

import re

import numpy as np

from posteriori.errors import InputError
from posteriori.io.class_names import classes_from
from posteriori.io.tables import Table, open_table
from posteriori.model import Classes, Feature, Features
from posteriori.model.classes import fold
from posteriori.workflows.assess_outcomes import Assessed, Question, match_classes, named_places
from posteriori.workflows.sources import Source
from posteriori.workflows.table_data import labelled_rows

PREDICTED = "predicted"
ABSTENTIONS = {"rejected": 0, -1: 0, "novel": 1, -2: 1}  # and their places after the classes


def assess_table(source: Source, question: Question) -> Assessed:
    path = source.inputs[0]
    table = open_table(path, filter(None, [PREDICTED, source.target, source.group]))
    if PREDICTED not in map(fold, table.names.values()):
        raise InputError(f"'{path}' has no column '{PREDICTED}'. Add one, or give --model to classify it.")
    if fold(source.target or "") == PREDICTED:
        raise InputError(f"--target names the column of true classes, which cannot be '{PREDICTED}'.")
    cells = _predictions(table)
    predicted = Feature(PREDICTED, tuple(cells))
    data = labelled_rows(path, source.target, (), source.group, None, Features([predicted]))

    # A label that the reference uses is a class, whatever else it might mean.
    taken = {fold(name) for name in data.classes.names}
    labels = [_label(cell) for cell in cells]
    apart = {label: ABSTENTIONS[label] for label in ABSTENTIONS if str(label) not in taken}
    given, positions = _classes([label for label in labels if label not in apart])
    matched = match_classes(given, data.classes, source.names, "column of predictions")
    count = len(matched.classes)
    outcomes = np.array([*(count + apart[x] if x in apart else positions[x] for x in labels), count + 2])

    found = Assessed.start(matched.classes, question, "row", data.summary["unit"])
    columns = [name for name in table.names.values() if name.startswith("p_")]
    places = named_places(columns, matched.classes)
    if 0 < len(places) < len(given) and count > 2:
        found.warnings.append(
            "The probabilities are not used, since not every class has its p_<class> column."
        )
        places = {}
    if places:
        features = Features([predicted, *(Feature(columns[j]) for j in places)])
        data = labelled_rows(path, source.target, (), source.group, None, features)
    for rows in data.grouped():
        assert rows.groups is not None
        y, levels = matched.places[rows.y], np.nan_to_num(rows.X[:, 0], nan=-1).astype(int)
        found.tally.add(y, outcomes[levels], rows.groups)
        if places:
            found.score(y, rows.X[:, 1:].T, list(places.values()), path)
    found.notes += data.summary["notes"] + matched.notes
    found.warnings += matched.warnings
    return found


def _predictions(table: Table) -> list[str]:
    """The different cells of the column, each as first spelt."""
    cells = dict[str, str]()
    for batch in table.batches():
        for cell in batch.text(table.find(PREDICTED)).drop_nulls().unique(maintain_order=True):
            cells.setdefault(fold(cell), cell)
        Classes.check_count(max(len(cells), 1))
    if not cells:
        raise InputError(
            f"The column '{PREDICTED}' of '{table.path}' is empty. Check that it is the right file."
        )
    return list(cells.values())


def _label(cell: str) -> int | str:
    """1.0 is the class 1, since gaps make other programs write it so."""
    return int(cell.partition(".")[0]) if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.0*)?", cell) else cell


def _classes(labels: list[int | str]) -> tuple[Classes, dict[int | str, int]]:
    if not labels:
        raise InputError("Every row is rejected or novel, so there is nothing to assess. Loosen the rule.")
    values = labels if all(isinstance(label, int) for label in labels) else list(map(str, labels))
    classes, positions, _ = classes_from(values)
    return classes, {label: positions[value] for label, value in zip(labels, values, strict=True)}
