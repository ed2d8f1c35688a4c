"""A table of costs: true classes down the first column, decisions along the header."""

import re
from itertools import chain

import numpy as np

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.table.readers import open_table
from posteriori.model import Classes, canonical


def read_costs(path: PathName, classes: Classes) -> dict[str, dict[str, float]]:
    """For each true class, the cost of each decision, under the names that the file gives them."""
    table = open_table(path, classes.names)
    batches, known = table.batches(), set(map(canonical, classes.names))
    first = next(batches)
    unknown = [column for column in table.columns if canonical(table.names[column]) not in known]
    others = {
        column: [canonical(cell) for cell in first.text(column, but=classes.names) if cell]
        for column in unknown
    }
    found = {column: len(known.intersection(cells)) for column, cells in others.items()}
    # The most, since a cost may happen to be a class too where those are numbers.
    corner = max(found, key=found.__getitem__) if any(found.values()) else table.columns[0]
    # A column of numbers under an unknown name is kept: it is another decision, or a misspelt class.
    remarks = [key for key, cells in others.items() if not any(re.match(r"\W{0,3}\d", c) for c in cells)]
    decisions = [column for column in table.columns if column not in (corner, *remarks, *table.unnamed)]
    costs: dict[str, dict[str, float]] = {}
    for batch in chain([first], batches):
        cells = np.reshape([batch.numbers(column) for column in decisions], (len(decisions), len(batch))).T
        for row, (name, values) in enumerate(zip(batch.text(corner, but=classes.names), cells, strict=True)):
            if name is None and np.isnan(values).all():  # dashes under the header, for no units
                continue
            if name is None or name in costs:
                raise batch.error(
                    row, corner, "each row must start with a true class, and each class only one."
                )
            if np.isnan(values).any():
                column = decisions[np.isnan(values).argmax()]
                raise batch.error(row, column, "the cost is missing. Write 0 for none.")
            costs[name] = dict(zip(map(table.names.__getitem__, decisions), values.tolist(), strict=True))
        Classes.check_count(max(len(costs), 1))
    if len(decisions) < len(classes) and len(costs) >= len(classes):
        raise InputError(
            f"'{path}' needs a first column that names the true classes, then a column for each decision: "
            f"{', '.join(classes.names)}."
        )
    return costs
