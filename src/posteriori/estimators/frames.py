"""Data frames in the estimators. They go by the rules for any table."""

import numpy as np
import polars as pl

from posteriori.data.groups.subjects import find_identifiers, number_cells
from posteriori.data.labels.codes import case_matters
from posteriori.data.levels import find_spellings, levels_of
from posteriori.data.schema import OVERRIDE, Schema, Survey, columns_for, measured_feature, usable_features
from posteriori.data.words import is_free_text
from posteriori.errors import InputError, warn
from posteriori.io.table.cells import Batch
from posteriori.io.table.frames import Frame, columns_of
from posteriori.model import Feature, Features, canonical


def as_table(frame: object) -> Frame:
    table = Frame(columns_of(frame))
    if not (len(table.whole) and table.columns):
        raise InputError(
            f"Found a frame with {len(table.whole)} rows and {len(table.columns)} columns. It needs both."
        )
    return table


def features_to_use(
    table: Frame, y: np.ndarray, groups: np.ndarray | None
) -> tuple[Features, np.ndarray | None]:
    """The features, and the groups: those that are given, or else any subjects that a column names."""
    groups, dropped = find_groups(table, y, groups)
    survey = Survey.of(table, [column for column in table.columns if column not in dropped])

    def groups_in(batch: Batch) -> pl.Series | None:
        return None if groups is None else pl.Series(groups[batch.lines])

    features, notes, warnings = usable_features(table, survey, dropped, y[: len(table.head)], groups_in)
    for message in [note for note in notes if "is not used" in note] + warnings:
        warn(message.replace(OVERRIDE, "If it is a feature, give it another name."))
    return features, groups


def find_groups(
    table: Frame, y: np.ndarray, groups: np.ndarray | None
) -> tuple[np.ndarray | None, list[str]]:
    """The groups, and the columns that are identifiers."""
    first = table.head
    given = None if groups is None else groups[: len(first)]
    subject, dropped = find_identifiers(
        first, table.columns, y[: len(first)], given, whole=len(first) == len(y)
    )
    if subject is not None:
        warn(f"'{table.names[subject]}' names repeated subjects, so the rows of each are held out together.")
        numbers = number_cells(table.whole, subject)
        groups = np.where(numbers < 0, len(y) + np.arange(len(y)), numbers)
    return groups, dropped


def features_so_far(table: Frame, known: Features | None) -> Features:
    """The features after one more batch. New categories go after the `known` ones, whose positions hold."""
    if known is None:
        text = Survey.of(table, table.columns).text
        for column in text:
            if is_free_text(table.names[column], table.head.text(column)):
                raise InputError(
                    f"'{table.names[column]}' is free text, and partial_fit cannot know the words of batches to come. "
                    "Call fit, or give it the counts of scikit-learn's HashingVectorizer(alternate_sign=False)."
                )
        known = Features(
            Feature(name, ()) if key in text else measured_feature(table, key)
            for key, name in table.names.items()
        )
    features = []
    for feature, column in zip(known, columns_for(table, known), strict=True):
        if feature.levels is not None:
            cells = find_spellings(table, [column])[column]
            by_case = case_matters([*feature.levels, *cells])
            key = str if by_case else canonical
            seen = set(map(key, feature.levels))
            new = [level for level in levels_of(cells, by_case) if key(level) not in seen]
            feature = Feature(feature.name, (*feature.levels, *new))
        features.append(feature)
    return Features(features)


def encode(table: Frame, features: Features) -> np.ndarray:
    return Schema.of(table, features).read(table.whole).rows
