"""The columns of a table as the features of a model. Files and data frames go by the same rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from posteriori.data.groups.copies import ENOUGH_ROWS
from posteriori.data.labels.codes import with_gaps_joined
from posteriori.data.levels import (
    MOST_LEVELS,
    case_tells_the_class,
    doubts_on_levels,
    find_spellings,
    levels_of,
    notes_on_levels,
)
from posteriori.data.words import AS_TEXT, count_words, is_free_text, vocabulary
from posteriori.densities.gaps import UNSEEN
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, counted, listing
from posteriori.io.table.cells import Batch
from posteriori.io.table.frames import Frame
from posteriori.io.table.notation import Notation, if_named, is_plain
from posteriori.io.table.profiles import Profile
from posteriori.io.table.table import Table
from posteriori.model import Classes, Feature, Features, canonical
from posteriori.progress import tracked
from posteriori.spatial import Block
from posteriori.threads import Workers

OVERRIDE = "If it is a feature, add --group none."


class Schema(NamedTuple):
    """Some features, the column of a table that holds each, and how those of numbers, dates and times are written.

    All the words of a text have just one column.
    """

    features: Features
    columns: list[str]
    notations: dict[str, Notation]

    @classmethod
    def of(cls, table: Table, features: Features, ungrouped: bool = False) -> Schema:
        columns = columns_for(table, features)
        pairs = zip(columns, features.plain, strict=False)
        measured = {column: own for column, own in pairs if own.levels is None}
        return cls(features, columns, _settle(table, measured, ungrouped))

    def read(self, batch: Batch) -> Block:
        """Rows of floats, sparse if they count words. A category is its position, or NaN if missing or unseen."""
        plain = self.features.plain
        X, unseen = np.empty((len(batch), len(plain)), order="F"), {}
        for values, column, feature in zip(X.T, self.columns[: len(plain)], plain, strict=True):
            if feature.levels is None:
                values[:] = batch.numbers(column, self.notations[column])
                continue
            values[:] = batch.positions(column, {level: k for k, level in enumerate(feature.levels)})
            if gaps := int(np.isnan(values).sum()):
                unseen[column] = max(gaps - batch.gaps(column, but=feature.levels), 0)
                values[np.isnan(values) & batch.text(column).is_not_null().to_numpy()] = UNSEEN
        texts = zip(self.columns[len(plain) :], self.features.words.values(), strict=True)
        counts = [count_words(batch.text(column), pl.Series(words)) for column, words in texts]
        return Block(SparseRows.side_by_side([X, *counts]) if counts else X, unseen=unseen)


class FrameSchema(Schema):
    """For another library's estimator that was fitted on a frame, and so does its own encoding."""

    def read(self, batch: Batch) -> Block:
        import pandas

        def cells(column: str, feature: Feature) -> np.ndarray:
            if feature.levels is None:
                return batch.numbers(column, self.notations[column])
            return np.array([np.nan if cell is None else cell for cell in batch.text(column)], object)

        pairs = zip(self.columns, self.features, strict=True)
        return Block(pandas.DataFrame({feature.name: cells(column, feature) for column, feature in pairs}))


def columns_for(table: Table, features: Features) -> list[str]:
    """Columns are matched by name, or by place if the model knows no names."""
    names = table.names.values()
    if not (features.named or set(features.names) <= set(names)):
        if len(names) != len(features):
            raise InputError(
                f"The model has no column names, so it needs exactly {counted(len(features), 'column')} in the "
                f"order of training, but '{table.path}' has {len(names)}: {listing(names)}."
            )
        return table.columns
    if len(features.columns) > 1 and not {*map(canonical, features.columns)} & {*map(canonical, names)}:
        raise InputError(
            f"The model was trained on {listing(features.columns, 6)}, but '{table.path}' has no column of those "
            f"names. It has {listing(names, 6)}. Check that the model is the right one."
        )
    return [table.find(name) for name in features.columns]


def _settle(table: Table, features: Mapping[str, Feature], ungrouped: bool) -> dict[str, Notation]:
    """The notation of each feature's column. A table that is not surveyed is read only as far as that takes."""
    notations, unsettled, types = {}, {}, table.head.frame.schema
    for column, feature in features.items():
        if (unit := table.units.get(column)) and unit != (feature.unit or if_named(unit, feature.name)):
            own = f"in '{feature.unit}'" if feature.unit else "without a unit"
            raise InputError(
                f"'{table.path}' gives '{feature.name}' in '{unit}', but the model has it {own}. "
                "Convert the column to the unit of training, if it differs, and delete the row of units."
            )
        if column in table.profiles:
            notations[column] = Notation.of(table.profiles[column], table.dialect, feature, ungrouped)
        elif types[column].is_numeric() and not (feature.kind or feature.unit):
            notations[column] = Notation()
        else:
            unsettled[column] = Profile()
    for batch in chain([table.head], islice(table.batches(), 1, None)):
        for column in list(unsettled):
            unsettled[column] += batch.profile(column)
            notations[column] = Notation.of(unsettled[column], table.dialect, features[column], ungrouped)
            if notations[column].is_final(unsettled[column], table.dialect):
                del unsettled[column]
        if not unsettled:
            break
    return notations | {
        column: notations[column]._replace(bare=True) for column in features if column in table.units
    }


class Survey(NamedTuple):
    """What one pass over a table shows.

    Attributes
    ----------
    known
        For each column that may be a feature, how many cells are not missing.
    text
        Those of the columns that hold categories. The table keeps the `profiles` of all.
    counts
        For each column of labels, how often each cell occurs.
    """

    known: dict[str, int]
    text: list[str]
    counts: dict[str, Counter[str | None]]

    @classmethod
    def of(cls, table: Table, columns: Sequence[str], labels: Sequence[str] = ()) -> Survey:
        def survey(batch: Batch) -> tuple[dict[str, Profile], list[Counter[str | None]]]:
            return {column: batch.profile(column) for column in columns}, list(map(batch.counts, labels))

        profiles, counts = defaultdict[str, Profile](Profile), [Counter[str | None]() for _ in labels]
        surveys = Workers(2 if table.is_long else 1).map(survey, table.batches())
        for seen, found in tracked(surveys, "Reading the table", shown=not isinstance(table, Frame)):
            for column in columns:
                profiles[column] += seen[column]
            for total, own in zip(counts, found, strict=True):
                total.update(own)
            Classes.check_count(max(len(counts[0]) - 1, 1) if counts else 1)
        table.profiles |= profiles
        text = [column for column in columns if profiles[column].kind == "text"]
        known = {column: profiles[column].known for column in columns}
        return cls(known, text, dict(zip(labels, map(with_gaps_joined, counts), strict=True)))

    @classmethod
    def for_training(cls, table: Table, columns: Sequence[str], labels: Sequence[str]) -> Survey:
        """Columns that start with plain numbers are parsed as numbers from here on, which is many times quicker."""
        profiles = {column: table.head.profile(column) for column in columns if table.is_long}
        plain = {column for column, profile in profiles.items() if is_plain(profile, table.dialect)}
        table.expect_numbers(plain)
        survey = cls.of(table, columns, labels)
        if plain.isdisjoint(survey.text):
            return survey
        table.expect_numbers(plain.difference(survey.text))  # 007 is not 7 after all
        return cls.of(table, columns, labels)


def measured_feature(table: Table, column: str) -> Feature:
    """A surveyed column of numbers, dates or times."""
    profile = table.profiles[column]
    notation = Notation.of(profile, table.dialect)
    return notation._replace(unit=notation.unit or table.units.get(column)).feature(
        table.names[column], profile
    )


def usable_features(
    table: Table,
    survey: Survey,
    identifiers: list[str],
    y: np.ndarray | None = None,
    groups_in: Callable[[Batch], pl.Series | None] = lambda _: None,
) -> tuple[Features, list[str], list[str]]:
    """The surveyed columns that can be learnt from, with notes and warnings on the others.

    `y` numbers the classes of the first batch. `groups_in` gives a batch's groups, if there are any.
    """
    spellings, features, notes, warnings = find_spellings(table, survey.text), [], [], []
    words, first, levels = list[Feature](), table.head, {}
    for column, cells in spellings.items():
        levels[column] = levels_of(cells, y is not None and case_tells_the_class(first, column, cells, y))
    for column in identifiers:
        warnings.append(f"'{table.names[column]}' is not used: it says who a row is about. {OVERRIDE}")
    for column, known in survey.known.items():
        name, count = table.names[column], len(levels.get(column, ()))
        varied = known >= ENOUGH_ROWS and count > known / 2
        if not known:
            notes.append(f"'{name}' is not used: it is empty.")
        elif column in table.unnamed:
            warnings.append(f"'{name}' is not used: it has no name. Give it one if it is a feature.")
        elif column in levels and is_free_text(name, first.text(column)):
            found = vocabulary((batch.text(column), groups_in(batch)) for batch in table.batches())
            words += [Feature.counting(word, name) for word in found]
            if found:
                notes.append(f"'{name}' is free text, read as the counts of {counted(len(found), 'word')}.")
            else:
                warnings.append(
                    f"'{name}' is not used: it is free text, and its rows have no words in common."
                )
        elif count > MOST_LEVELS:
            warnings.append(
                f"'{name}' is not used: it is text with over {MOST_LEVELS:,} values, like an id. {AS_TEXT}"
            )
        elif varied:
            warnings.append(
                f"'{name}' is not used: it is text with a value for most rows, like an id. {AS_TEXT}"
            )
        elif column in levels:
            features.append(Feature(name, levels[column]))
            notes += notes_on_levels(name, levels[column], spellings[column])
            warnings += doubts_on_levels(name, levels[column], table.profiles[column])
        else:
            features.append(measured_feature(table, column))
            notes += _notes_on(features[-1], table.profiles[column])
    if not (features or words):
        reasons = " ".join(notes + warnings) or "Add one, or ignore fewer."
        raise InputError(f"'{table.path}' has no column left to learn from. {reasons}")
    return Features(features + words), notes, warnings


def _notes_on(feature: Feature, profile: Profile) -> list[str]:
    if feature.kind is None:
        return [f"'{feature.name}' is read as numbers in '{feature.unit}'."] if feature.unit else []
    if feature.kind == "time":
        return [f"'{feature.name}' holds times, which are read as hours."]
    order = {True: " The day comes first.", False: " The month comes first.", None: ""}[feature.day_first]
    years = " A year of two digits is taken to be from 1950 to 2049." if profile.signs.short_year else ""
    return [f"'{feature.name}' holds dates, which are read as days since 1970.{order}{years}"]
