"""A table that some program has classified, against its column of true classes."""

from collections.abc import Iterator

import numpy as np

from posteriori.assessment.comparison import Comparison, stored_probabilities
from posteriori.data.labelled import Predicted
from posteriori.data.labels.names import class_key, whole_number
from posteriori.data.options import LabelOptions
from posteriori.data.schema import Survey
from posteriori.data.tables import PREDICTED, TableData, TableLabels, label_columns
from posteriori.errors import InputError
from posteriori.model.classes import NO_CLASS, canonical
from posteriori.model.matching import match_classes, named_places

ABSTENTIONS = {"rejected": "rejected", -1: "rejected", "novel": "novel", -2: "novel"}


def compare_table(data: TableData, options: LabelOptions) -> Comparison:
    table, options = data.open(options, [PREDICTED])
    if PREDICTED not in map(canonical, table.names.values()):
        raise InputError(
            f"'{table.path}' has no column '{PREDICTED}'. Add one, or give --model to classify it."
        )
    columns, column = label_columns(table, options), table.find(PREDICTED)
    if column in columns:
        raise InputError(f"--target names the column of true classes, which cannot be '{PREDICTED}'.")
    labels = TableLabels(table, Survey.of(table, [], columns), [], [])
    cells = Survey.of(table, [], [column]).counts[column]
    if cells.pop(None, 0) and not cells:
        raise InputError(
            f"The column '{PREDICTED}' of '{table.path}' is empty. Check that it is the right file."
        )
    # A label that the reference uses is a class, whatever else it might mean.
    taken = set(map(canonical, labels.classes.names))
    meanings = {cell: ABSTENTIONS.get(whole_number(cell) or str(cell)) for cell in cells}
    apart = {
        cell: meaning
        for cell, meaning in meanings.items()
        if meaning and str(whole_number(cell) or cell) not in taken
    }
    if len(apart) == len(cells):
        raise InputError("Every row is rejected or novel, so there is nothing to assess. Loosen the rule.")
    given = class_key({cell: count for cell, count in cells.items() if cell not in apart})
    classes, places, notes, warnings = match_classes(
        given.classes, labels.classes, options.names, "column of predictions"
    )
    outcomes = {canonical(cell): given.classes.ids.index(id_) for cell, id_ in given.ids.items()}
    outcomes |= {
        canonical(str(cell)): len(classes) + NO_CLASS.index(meaning) for cell, meaning in apart.items()
    }
    candidates = [each for each, name in table.names.items() if name.startswith("p_")]
    scored = {
        candidates[j]: k for j, k in named_places([table.names[each] for each in candidates], classes).items()
    }
    if 0 < len(scored) < len(given.classes) and len(classes) > 2:
        warnings.append("The probabilities are not used, since not every class has its p_<class> column.")
        scored = {}

    def cases() -> Iterator[Predicted]:
        done = 0
        for batch in table.batches():
            if (truth := labels.read(batch)) is None:
                continue
            known, y = truth.known, places[np.searchsorted(labels.classes.ids, truth.ids[truth.known])]
            decided = np.nan_to_num(
                batch.positions(column, outcomes)[known], nan=len(classes) + NO_CLASS.index("nodata")
            )
            groups = np.arange(done, done + len(y)) if truth.groups is None else truth.groups[known]
            posteriors = None
            if scored:
                values = np.array([batch.numbers(each)[known] for each in scored])
                posteriors = stored_probabilities(values, list(scored.values()), len(classes), table.path)
            yield Predicted(y, decided.astype(int), groups, np.ones(len(y)), probabilities=posteriors)
            done += len(y)

    return Comparison(
        classes, cases(), "row", labels.group, table.notes + labels.notes(np.empty(0), 0) + notes, warnings
    )
