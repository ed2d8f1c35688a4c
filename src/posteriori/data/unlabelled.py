"""A bounded, seeded sample of a dataset that has no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from posteriori.data.arrays import ArrayData
from posteriori.data.dataset import Dataset, Part
from posteriori.data.groups.copies import like_an_id
from posteriori.data.groups.subjects import find_identifiers
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions, Source, as_list
from posteriori.data.scenes import Scene
from posteriori.data.schema import Schema, Survey, usable_features
from posteriori.data.tables import TableData, TablePart
from posteriori.densities import Rows, Sample
from posteriori.errors import InputError, counted, listing
from posteriori.model import Summary
from posteriori.progress import tracked
from posteriori.scattering import scattered
from posteriori.spatial import Context

MOST_CASES, LEAST_CASES, MOST_VALUES = 10_000, 1000, 8_000_000
MOST_WINDOWS, GLANCES = 256, 8  # that hold data: for the sample, and to see how common gaps are


class Unlabelled(NamedTuple):
    """A sample with a row for each case, the first part that it is from, and what a summary is to say of it."""

    X: np.ndarray
    part: Part
    summary: Summary


class RowArray(ArrayData):
    """With no labels or model to tell, a plain array of two dimensions has a row for each case."""

    def __init__(self, inputs: Source, options: ReadOptions) -> None:
        super().__init__(inputs, options, None)
        self._count = inputs.shape[1]


def open_unlabelled(inputs: Source, options: ReadOptions) -> Dataset:
    data = open_data(inputs, options)
    if isinstance(data, ArrayData) and not hasattr(inputs, "dims") and inputs.ndim == 2:
        return RowArray(inputs, options)
    return data


def draw(data: Dataset, ignore: str | Sequence[str] | None) -> Unlabelled:
    """Unless the options say otherwise, pixels with gaps count where they are the majority."""
    summary = Summary(notes=[], warnings=[])
    parts: Sequence[Part]
    if isinstance(data, TableData):
        table, summary = _numbers_of(data, ignore)
        parts = [table]
    else:
        if data.options.missing is None:
            gapped = open_unlabelled(data.inputs, replace(data.options, missing="marginalize"))
            if _mostly_incomplete(gapped.parts()):
                data = gapped
                summary["notes"].append("Most cases lack some bands, so the gaps are integrated out.")
        parts = data.parts()
    first = parts[0]
    capacity = int(np.clip(MOST_VALUES // len(first.features), LEAST_CASES, MOST_CASES))
    sample = None
    for X in tracked(_cases(parts, MOST_WINDOWS), "Sampling"):
        own = Sample.of(Rows(X, np.zeros(len(X), int), np.ones(len(X)), 1), capacity)
        sample = own if sample is None else sample + own
    if sample is None:
        raise InputError(
            f"'{first.name}' has no usable {first.case}. Check its nodata value and any mask, or give "
            "--missing marginalize to use those that lack only some bands."
        )
    summary["notes"] = first.notes() + summary["notes"]
    if not sample.whole:
        summary["notes"].append(f"The clusters are fitted on a sample of {counted(capacity, first.case)}.")
    if isinstance(first, Scene):
        summary["source_bands"], summary["folded"] = first.source_bands, first.folded
    return Unlabelled(np.random.default_rng(0).permutation(sample.rows.X), first, summary)


def _mostly_incomplete(parts: Sequence[Part]) -> bool:
    incomplete = [np.isnan(X).any(axis=1) for X in _cases(parts, GLANCES)]
    return 2 * sum(map(np.count_nonzero, incomplete)) > sum(map(len, incomplete))


def _cases(parts: Sequence[Part], windows: int) -> Iterator[np.ndarray]:
    """The usable cases of each batch of a table, or of about so many windows from all over the images."""
    first = parts[0]
    places = np.unique(np.linspace(0, len(parts) - 1, windows).round().astype(int)).tolist()
    for part in (parts[i] if i else first for i in places):
        if part.features.names != first.features.names:
            raise InputError(
                f"'{part.name}' has the bands {listing(part.features.names)}, and '{first.name}' has "
                f"{listing(first.features.names)}. Cluster images of one kind together."
            )
        pieces, most = part.pieces(Context()), None
        if part.grid is not None:
            pieces, most = scattered(list(pieces)), windows // len(places)
        blocks = map(part.reader(Context()), pieces)
        valid = (block.valid_rows for block in blocks)
        usable = (X[~np.isnan(X).all(axis=1)] if X.dtype.kind == "f" else X for X in valid)
        yield from islice(filter(len, usable), most)


def _numbers_of(data: TableData, ignore: str | Sequence[str] | None) -> tuple[TablePart, Summary]:
    """A table's columns of measurements, and what is to be said of the others."""
    table, options = data.open(LabelOptions(ignore=ignore))
    ignored = set(map(table.find, as_list(options.ignore)))
    columns = [column for column in table.columns if column not in ignored]
    survey, batch = Survey.of(table, columns), next(table.batches())
    numbers = [column for column in columns if column not in survey.text]
    ids = find_identifiers(batch, numbers, np.zeros(len(batch), int), None, whole=False).columns
    known = {column: survey.known[column] for column in numbers if column not in ids}
    if not known:
        raise InputError(
            f"'{table.path}' has no column of measurements, and clusters are found among numbers. "
            "Add one, or ignore fewer."
        )
    features, notes, warnings = usable_features(table, Survey(known, [], {}), [])
    if survey.text:
        notes.append(f"{listing(map(table.names.get, survey.text))}: not used, since clusters take numbers.")
    if ids:
        warnings.append(f"{listing(map(table.names.get, ids))}: taken for an id, and not used.")
    schema = Schema.of(table, features)
    for name, column in zip(features.names, schema.columns, strict=True):
        if like_an_id(batch.numbers(column)):
            warnings.append(f"'{name}' looks like an id, and is used. If it is one, add --ignore '{name}'.")
    return TablePart(table, schema, data.options), Summary(notes=notes, warnings=warnings)
