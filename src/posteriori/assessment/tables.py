"""A table that some program has classified, against its column of true classes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from posteriori.assessment.comparison import Comparison, stored_probabilities
from posteriori.data.labelled import Predicted
from posteriori.data.labels.names import class_key, whole_number
from posteriori.data.options import LabelOptions
from posteriori.data.schema import Survey
from posteriori.data.tables import PREDICTED, TableData, label_columns, reference_labels
from posteriori.errors import InputError
from posteriori.model import Classes, canonical
from posteriori.model.matching import look_up, match_classes, named_places

ABSTENTIONS = {"rejected": "rejected", -1: "rejected", "novel": "novel", -2: "novel"}


def compare_table(
    data: TableData, options: LabelOptions, decisions_beside: Callable[[Classes], Sequence[str]]
) -> Comparison:
    """A table does not say which of its labels are no class, so `decisions_beside` the true classes names them."""
    table, options = data.open(options, [PREDICTED])
    if PREDICTED not in map(canonical, table.names.values()):
        raise InputError(f"'{table.path}' has no column '{PREDICTED}'. Add one, or give --model.")
    columns, column = label_columns(table, options), table.find(PREDICTED)
    if column in columns:
        raise InputError(f"--target names the column of true classes, which cannot be '{PREDICTED}'.")
    candidates = [each for each, name in table.names.items() if name.startswith("p_")]
    added = [each for each, name in table.names.items() if name.startswith("risk_") or name == "confidence"]
    labels = reference_labels(table, options, [column, *candidates, *added], None)
    cells = Survey.of(table, [], [column]).counts[column]
    if cells.pop(None, 0) and not cells:
        raise InputError(f"The column '{PREDICTED}' of '{table.path}' is empty. Is it the right file?")
    # A label that the reference uses is a class, whatever else it might mean.
    taken = set(map(canonical, labels.classes.names))
    decisions = decisions_beside(labels.classes)
    meanings = ABSTENTIONS | {_key(name): name for name in decisions}
    keys = {cell: _key(str(cell)) for cell in cells}
    free = {key: why for key, why in meanings.items() if str(key) not in taken}
    apart = {cell: free[key] for cell, key in keys.items() if key in free}
    if len(apart) == len(cells):
        raise InputError("No row got a class, so there is nothing to assess. Loosen the rule.")
    given = class_key({cell: count for cell, count in cells.items() if cell not in apart})
    matched = match_classes(given.classes, labels.classes, options.names, "column of predictions")
    classes, places, notes, warnings = matched
    classes = classes.with_decisions(decisions)
    if not decisions and len(classes) > len(labels.classes):
        warnings.append("If a prediction is a decision that is no class, give --costs with a column for it.")
    outcomes = {cell: given.classes.ids.index(id_) for cell, id_ in given.ids.items()}
    outcomes |= {cell: classes.outcomes.index(why, len(classes)) for cell, why in apart.items()}
    named = named_places([table.names[each] for each in candidates], classes)
    scored = {candidates[j]: k for j, k in named.items()}
    if 0 < len(scored) < len(given.classes) and len(classes) > 2:
        warnings.append("The probabilities are not used, since not every class has its p_<class> column.")
        scored = {}

    def cases() -> Iterator[Predicted]:
        done = 0
        for batch in table.batches():
            if (truth := labels.read(batch)) is None:
                continue
            known, y = truth.known, look_up(places, truth.ids[truth.known])
            nodata = classes.outcomes.index("nodata", len(classes))
            decided = np.nan_to_num(batch.positions(column, outcomes)[known], nan=nodata)
            groups = np.arange(done, done + len(y)) if truth.groups is None else truth.groups[known]
            posteriors = None
            if scored:
                values = np.array([batch.numbers(each)[known] for each in scored])
                posteriors = stored_probabilities(values, list(scored.values()), len(classes), table.path)
            yield Predicted(y, decided.astype(int), groups, np.ones(len(y)), probabilities=posteriors)
            done += len(y)

    notes = table.notes + labels.notes(np.empty(0), 0) + notes
    return Comparison(classes, cases(), "row", labels.group, notes, warnings)


def _key(label: str) -> int | str:
    number = whole_number(label)
    return canonical(label) if number is None else number
