"""The columns of a table as the features of a model."""

from collections.abc import Sequence

import numpy as np

from posteriori.errors import InputError, counted, listing
from posteriori.io.cells import Batch
from posteriori.io.tables import Table
from posteriori.model import Features
from posteriori.model.classes import fold


def holds_numbers(numerals: int, known: int) -> bool:
    """Where half the cells are numbers, the words among them are mistakes, not categories."""
    return 2 * numerals >= known


def match(table: Table, features: Features) -> list[str]:
    """The column of each feature: by name, or by place if the model knows no names."""
    if features.named or set(features.names) <= set(table.names.values()):
        if len(features) > 1 and not {*map(fold, features.names)} & {*map(fold, table.names.values())}:
            raise InputError(
                f"The model was trained on {listing(features.names, 6)}, but '{table.path}' has no column of those "
                f"names. It has {listing(table.names.values(), 6)}. Check that the model is the right one."
            )
        return [table.find(name) for name in features.names]
    if len(table.columns) != len(features):
        raise InputError(
            f"The model has no column names, so it needs exactly {counted(len(features), 'column')} in the order "
            f"of training, but '{table.path}' has {len(table.columns)}: {listing(table.columns)}."
        )
    return table.columns


def encode(batch: Batch, columns: Sequence[str], features: Features) -> np.ndarray:
    """Rows of floats. A category is its position; one that is missing or unseen is NaN."""
    X = np.empty((len(batch), len(features)), order="F")
    for values, column, feature in zip(X.T, columns, features, strict=True):
        if feature.levels is None:
            values[:] = batch.numbers(column)
        else:
            values[:] = batch.positions(column, {fold(level): k for k, level in enumerate(feature.levels)})
    return X
