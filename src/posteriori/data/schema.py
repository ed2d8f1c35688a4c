"""The columns of a table as the features of a model. Files and data frames go by the same rules."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from posteriori.data.groups.copies import ENOUGH_ROWS
from posteriori.data.words import count_words, is_wordy, vocabulary
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, counted, listing
from posteriori.io.table.cells import Batch
from posteriori.io.table.frames import Frame
from posteriori.io.table.readers import Table
from posteriori.model import Classes, Feature, Features, canonical
from posteriori.progress import tracked
from posteriori.spatial import Block
from posteriori.threads import Workers

MOST_LEVELS = 1000
MOST_PHRASES = 50  # different ones in a column, past which they are free text rather than categories
OVERRIDE = "If it is a feature, add --group none."


class Schema(NamedTuple):
    """Some features, and the column of a table that holds each. All the words of a text have just one."""

    features: Features
    columns: list[str]

    @classmethod
    def of(cls, table: Table, features: Features) -> Schema:
        """Columns are matched by name, or by place if the model knows no names."""
        names = table.names.values()
        if not (features.named or set(features.names) <= set(names)):
            if len(names) != len(features):
                raise InputError(
                    f"The model has no column names, so it needs exactly {counted(len(features), 'column')} in the "
                    f"order of training, but '{table.path}' has {len(names)}: {listing(names)}."
                )
            return cls(features, table.columns)
        if len(features.columns) > 1 and not {*map(canonical, features.columns)} & {*map(canonical, names)}:
            raise InputError(
                f"The model was trained on {listing(features.columns, 6)}, but '{table.path}' has no column of those "
                f"names. It has {listing(names, 6)}. Check that the model is the right one."
            )
        return cls(features, [table.find(name) for name in features.columns])

    def read(self, batch: Batch) -> Block:
        """Rows of floats, sparse if they count words. A category is its position, or NaN if missing or unseen."""
        plain = self.features.plain
        X, unseen = np.empty((len(batch), len(plain)), order="F"), {}
        for values, column, feature in zip(X.T, self.columns[: len(plain)], plain, strict=True):
            if feature.levels is None:
                values[:] = batch.numbers(column)
                continue
            places = {canonical(level): k for k, level in enumerate(feature.levels)}
            values[:] = batch.positions(column, places)
            if gaps := int(np.isnan(values).sum()):
                unseen[column] = gaps - batch.counts(column)[None]
        texts = zip(self.columns[len(plain) :], self.features.words.values(), strict=True)
        counts = [count_words(batch.text(column), pl.Series(words)) for column, words in texts]
        return Block(SparseRows.side_by_side([X, *counts]) if counts else X, unseen=unseen)


class FrameSchema(Schema):
    """For another library's estimator that was fitted on a frame, and so does its own encoding."""

    def read(self, batch: Batch) -> Block:
        import pandas

        def cells(column: str, feature: Feature) -> np.ndarray:
            if feature.levels is None:
                return batch.numbers(column)
            return np.array([np.nan if cell is None else cell for cell in batch.text(column)], object)

        pairs = zip(self.columns, self.features, strict=True)
        return Block(pandas.DataFrame({feature.name: cells(column, feature) for column, feature in pairs}))


class Survey(NamedTuple):
    """What one pass over a table shows.

    Attributes
    ----------
    known
        For each column that may be a feature, how many cells are not missing.
    text
        Those of the columns that hold categories. Where half the cells are numbers, the words are mistakes.
    counts
        For each column of labels, how often each cell occurs.
    """

    known: dict[str, int]
    text: list[str]
    counts: dict[str, Counter[str | None]]

    @classmethod
    def of(cls, table: Table, columns: Sequence[str], labels: Sequence[str] = ()) -> Survey:
        def survey(batch: Batch) -> tuple[np.ndarray, list[Counter[str | None]]]:
            numerals = np.array([batch.numerals(column) for column in columns], np.int64).reshape(-1, 2)
            return numerals, [batch.counts(column) for column in labels]

        totals, counts = np.zeros((len(columns), 2), np.int64), [Counter[str | None]() for _ in labels]
        surveys = Workers(2).map(survey, table.batches())
        for numerals, found in tracked(surveys, "Reading the table", shown=not isinstance(table, Frame)):
            totals += numerals
            for total, own in zip(counts, found, strict=True):
                total.update(own)
            Classes.check_count(max(len(counts[0]) - 1, 1) if counts else 1)
        text = list(compress(columns, 2 * totals[:, 0] < totals[:, 1]))
        known = dict(zip(columns, totals[:, 1].tolist(), strict=True))
        return cls(known, text, dict(zip(labels, counts, strict=True)))


def find_levels(table: Table, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The categories of text columns, each as first spelt. Collecting stops once there are too many."""
    found: dict[str, dict[str, str]] = {column: {} for column in columns}
    for batch in table.batches() if columns else ():
        for column, levels in found.items():
            if len(levels) <= MOST_LEVELS:
                for cell in filter(None, batch.counts(column)):
                    levels.setdefault(canonical(cell), cell)
    return {column: tuple(levels[key] for key in sorted(levels)) for column, levels in found.items()}


def usable_features(
    table: Table, survey: Survey, identifiers: list[str]
) -> tuple[Features, list[str], list[str]]:
    """The surveyed columns that can be learnt from, with notes and warnings on the others."""
    levels, features, notes, warnings = find_levels(table, survey.text), [], [], []
    words, first = list[Feature](), next(table.batches())
    for column in identifiers:
        warnings.append(f"'{table.names[column]}' is not used: it says who a row is about. {OVERRIDE}")
    for column, known in survey.known.items():
        name, count = table.names[column], len(levels.get(column, ()))
        varied = known >= ENOUGH_ROWS and count > known / 2
        if not known:
            notes.append(f"'{name}' is not used: it is empty.")
        elif column in table.unnamed:
            warnings.append(f"'{name}' is not used: it has no name. Give it one if it is a feature.")
        elif (varied or count > MOST_PHRASES) and is_wordy(first.text(column)):
            found = vocabulary(batch.text(column) for batch in table.batches())
            words += [Feature.counting(word, name) for word in found]
            if found:
                notes.append(f"'{name}' is free text, read as the counts of {counted(len(found), 'word')}.")
            else:
                warnings.append(
                    f"'{name}' is not used: it is free text, and its rows have no words in common."
                )
        elif count > MOST_LEVELS:
            warnings.append(f"'{name}' is not used: it is text with over {MOST_LEVELS:,} values, like an id.")
        elif varied:
            warnings.append(f"'{name}' is not used: it is text with a value for most rows, like an id.")
        else:
            features.append(Feature(name, levels.get(column)))
    if not (features or words):
        reasons = " ".join(notes + warnings) or "Add one, or ignore fewer."
        raise InputError(f"'{table.path}' has no column left to learn from. {reasons}")
    return Features(features + words), notes, warnings
