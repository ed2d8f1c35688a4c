"""Tables, as files or as data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from posteriori.data.dataset import ROW_OPTIONS, Dataset, Labels, Part, Reader, Truth
from posteriori.data.groups.copies import like_an_id
from posteriori.data.groups.subjects import find_identifiers, number_cells
from posteriori.data.labels.names import class_key
from posteriori.data.levels import notes_on_levels
from posteriori.data.options import LabelOptions, Pixel, ReadOptions, as_list
from posteriori.data.schema import FrameSchema, Schema, Survey, columns_for, usable_features
from posteriori.data.shift import Look, check_shift
from posteriori.data.words import is_free_text
from posteriori.errors import InputError, counted, listing
from posteriori.io.formats import file_name, is_frame, is_shapes
from posteriori.io.table.cells import Batch
from posteriori.io.table.frames import Frame, columns_of, with_columns
from posteriori.io.table.readers import open_table
from posteriori.io.table.table import Table
from posteriori.model import Feature, Features, Model, canonical
from posteriori.model.external import External
from posteriori.model.layers import band_names
from posteriori.spatial import Block, Context

PREDICTED = "predicted"
PREFIXES = {"probabilities": "p_", "risk": "risk_", "confidence": ""}


class TablePart(Part):
    case, grid, precision = "row", None, np.float64

    def __init__(self, table: Table, schema: Schema, options: ReadOptions) -> None:
        self.table, self._schema, self._options = table, schema, options
        self.name, self.features = file_name(table.path), schema.features

    def pieces(self, context: Context) -> Iterator[Batch]:
        return self.table.batches()

    def reader(self, context: Context) -> Reader:
        return self._schema.read

    def notes(self) -> list[str]:
        return self.table.notes

    def check(self, model: Model, seen: Sequence[Look] = ()) -> list[str]:
        return check_shift(model, seen, self.name, self.case) if self._options.check_units else []

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        if row is None:
            raise InputError("A table has rows, not pixels. Give --row N.")
        done = 0
        for batch in self.table.batches():
            if 0 <= row - 1 - done < len(batch):
                return self._schema.read(batch)._replace(chosen=np.array([row - 1 - done]))
            done += len(batch)
        raise InputError(
            f"There is no row {row}: the table has {counted(done, 'row')} under its header, counted from 1."
        )


class TableLabels(Labels):
    """`survey` has counted the cells of the target and of any column of groups, which the user may have `given`."""

    def __init__(self, table: Table, survey: Survey, given: bool) -> None:
        self._table, self._given, self.warnings = table, given, []
        self._target, *self._grouping = survey.counts
        counts = survey.counts[self._target]
        self.classes, ids, self._notes = class_key(counts)
        self.target, self.group = table.names[self._target], "group" if self._grouping else "row"
        self._places = {cell: self.classes.ids.index(id_) for cell, id_ in ids.items()}
        self._notes += notes_on_levels(self.target, list(ids), [])
        keys = {cell: canonical(cell) for column in self._grouping for cell in survey.counts[column] if cell}
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys.values()))}
        self._numbers = {cell: numbers[key] for cell, key in keys.items()}
        for column in self._grouping:
            self.subject = table.names[column]
            if not given:
                repeats = f"names {counted(len(numbers), 'subject')}"
                if is_free_text(self.subject, table.head.text(column)):
                    repeats = "repeats some texts"
                self._notes.append(
                    f"'{self.subject}' {repeats}, and the rows of each are held "
                    "out together. --group names another column, and --group none takes each row alone."
                )
        if counts[None]:
            self._notes.append(f"{counted(counts[None], 'row')} left out for having no class.")

    def remark(self, notes: list[str], warnings: list[str]) -> None:
        self._notes += notes
        self.warnings = [*self.warnings, *warnings]

    def pieces(self) -> Iterator[Batch]:
        return self._table.last_batches()

    def places(self, piece: Batch) -> np.ndarray:
        """The position of each row's class, or NaN."""
        return piece.positions(self._target, self._places)

    def groups_in(self, piece: Batch) -> pl.Series | None:
        return next(map(piece.text, self._grouping), None)

    def read(self, piece: Batch) -> Truth | None:
        places, groups = self.places(piece), None
        known = ~np.isnan(places)
        for column in self._grouping:
            numbers = piece.positions(column, self._numbers)
            if (blank := np.isnan(numbers) & known).any() and self._given:
                raise piece.error(int(blank.argmax()), column, "the group is missing. Give each row one.")
            groups = np.where(np.isnan(numbers), len(self._numbers) + piece.lines, numbers).astype(np.int64)
        ids = np.array(self.classes.ids)[np.where(known, places, 0).astype(np.intp)]
        return Truth(ids, known, groups) if known.any() else None

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        return self._notes


class TableData(Dataset):
    kind, supports = "a table", ROW_OPTIONS | {"target", "ignore", "scheduler"}
    is_table = True

    def open(self, options: LabelOptions, names: Iterable[str] = ()) -> tuple[Table, LabelOptions]:
        """The table, and options that name its columns. Its header is the row that holds those, and the `names`."""
        if len(self.inputs) > 1:
            raise InputError("A table must be the only input. Join the tables into one file first.")
        if not isinstance(options.group, str | None):
            raise InputError("For a file, --group takes the name of a column.")
        wanted = [*names, options.target, options.given_group, *as_list(options.ignore)]
        return open_table(self.inputs[0], filter(None, wanted)), options

    def parts(self) -> list[TablePart]:
        assert self.model is not None
        table, _ = self.open(LabelOptions(), self.model.bands.columns)
        return [TablePart(table, _schema(table, self.model), self.options)]

    def labelled_parts(self, options: LabelOptions) -> list[tuple[TablePart, Labels]]:
        """Without a model, every column but the target, the group and the ignored is a feature, if it can be."""
        if self.model is not None and options.target is None and options.labels is None:
            options = replace(options, target=self.model.summary.get("target"))
        table, options = self.open(options)
        if self.model is not None:
            schema = _schema(table, self.model)
            return [
                (
                    TablePart(table, schema, self.options),
                    reference_labels(table, options, schema.columns, self.model),
                )
            ]
        named, columns, dropped = sort_columns(table, options, ())
        survey = Survey.for_training(table, columns, named)
        labels = TableLabels(table, survey, options.group is not None)
        features, notes, warnings = usable_features(
            table, survey, dropped, labels.places(table.head), labels.groups_in
        )
        schema = Schema.of(table, features)
        for column, notation in schema.notations.items():
            name = table.names[column]
            if (
                notation.kind == "number"
                and not notation.unit
                and like_an_id(table.head.numbers(column, notation))
            ):
                warnings.append(
                    f"'{name}' looks like an id, and is used as a feature. If it is one, add --ignore '{name}'."
                )
        labels.remark(notes, warnings)
        return [(TablePart(table, schema, self.options), labels)]


class FrameData(TableData):
    """A data frame, or one column of predictions. Its labels and groups may also come as arrays."""

    kind, supports, in_memory = "a data frame", TableData.supports | {"labels"}, True

    def open(self, options: LabelOptions, names: Iterable[str] = ()) -> tuple[Table, LabelOptions]:
        columns = columns_of(self.inputs) if is_frame(self.inputs) else {PREDICTED: self.inputs}

        def added(name: str, values: Any) -> str:
            if np.ndim(values) != 1:
                raise InputError("Give a data frame's classes as --target, or as an array of --labels.")
            own = getattr(values, "name", None)
            if own and own != PREDICTED and (own not in columns or columns[own].equals(values)):
                name = str(own)
            columns[name] = values if hasattr(values, "dtype") else np.array(values, object)
            return name

        def named(column: Any) -> Any:
            return f"x{column}" if f"x{column}" in columns and str(column) not in columns else str(column)

        ignored = [*map(named, as_list(options.ignore)), *(key for key in columns if is_shapes(columns[key]))]
        target = None if options.target is None else named(options.target)
        options = replace(options, ignore=ignored, target=target)
        if options.labels is not None:
            options = replace(options, target=added("(class)", options.labels))
        if not isinstance(options.group, str | None):
            options = replace(options, group=added("(group)", options.group))
        return Frame(columns, margins=options.target is not None), options

    def wrap(self, results: list[dict[str, Any]], rejected: str | int | None, novel: str | int | None) -> Any:
        assert self.model is not None
        if not is_frame(self.inputs):
            raise InputError("The data must have a row for each case, in two dimensions, not 1.")
        columns: dict[str, pl.Series] = {}
        outcomes = self.model.outcomes(rejected, novel)
        for name, values in results[0].items():
            columns |= result_columns(self.model, name, values, outcomes)
        refuse_taken(columns, columns_of(self.inputs), "the data frame")
        return with_columns(self.inputs, columns)


def label_columns(table: Table, options: LabelOptions) -> list[str]:
    """The column of the classes, and that of the groups if there is one."""
    if options.target is None:
        raise InputError(f"Say with --target which column holds the class: {listing(table.names.values())}.")
    columns = [table.find(name) for name in (options.target, options.given_group) if name]
    if len(set(columns)) < len(columns):
        raise InputError("--group cannot be the target. Name the column of the patient, site or other unit.")
    return columns


def sort_columns(
    table: Table, options: LabelOptions, taken: Sequence[str]
) -> tuple[list[str], list[str], list[str]]:
    """The columns of the labels and their groups, those that may be features, and those that are identifiers."""
    labels, ignored = label_columns(table, options), set(map(table.find, as_list(options.ignore)))
    others = {*labels, *taken}
    columns = [column for column in table.columns if column not in others]
    if options.each_alone:
        return labels, [column for column in columns if column not in ignored], []
    first = table.head
    y, *groups = (number_cells(first, column) + 1 for column in labels)
    subject, dropped = find_identifiers(
        first, columns, y, groups[0] if groups else None, whole=not table.is_long
    )
    kept = [column for column in columns if column not in ignored]
    labels += [] if subject is None else [subject]
    return labels, [each for each in kept if each not in dropped], [each for each in kept if each in dropped]


def reference_labels(
    table: Table, options: LabelOptions, taken: Sequence[str], model: Model | None
) -> TableLabels:
    """The true classes beside some `taken` columns. The groups are in the model's own column, if that is here."""
    own = None if model is None else model.summary.get("group")
    if options.group is None and own and canonical(own) in map(canonical, table.names.values()):
        labels = label_columns(table, replace(options, group=own))
    else:
        labels = sort_columns(table, options, taken)[0]
    return TableLabels(table, Survey.of(table, [], labels), options.group is not None)


def _schema(table: Table, model: Model) -> Schema:
    model.require_no_neighbours()
    if not (isinstance(model, External) and model.takes_frames):
        levels = [level for feature in model.features.plain for level in feature.levels or ()]
        table.known |= {*map(canonical, [*levels, *model.classes.names])}
        return Schema.of(table, model.features, _is_ungrouped(model))
    # Settled over the whole table, so that a column has one type in every batch. Dates and units stay as they are.
    columns = columns_for(table, model.features)
    text, features = Survey.of(table, columns).text, []
    for name, column in zip(model.features.names, columns, strict=True):
        own = table.profiles[column]
        numbers = column not in text and own.kind == "number" and own.kinds["number"] >= own.kinds["measure"]
        features.append(Feature(name, None if numbers else ()))
    return FrameSchema(*Schema.of(table, Features(features)))


def _is_ungrouped(model: Model) -> bool:
    """Whether it was trained on a table in format 1, which has no domain and took 1.693 for less than two."""
    learnt = any(feature.thousands for feature in model.features)
    return model.domain is None and "target" in model.summary and not learnt


def result_columns(
    model: Model, layer: str, values: np.ndarray, outcomes: np.ndarray
) -> dict[str, pl.Series]:
    """The "map" or another layer as columns. `outcomes` are what a table shows for the classes."""
    if layer != "map":
        names = [PREFIXES[layer] + name for name in band_names(model, layer)]
        return dict(zip(names, map(pl.Series, values), strict=True))
    shown = (outcomes if outcomes.dtype.kind == "i" else outcomes.astype(str)).tolist()
    codes = model.classes.codes.outcomes[: len(shown)]
    labels = pl.Series(values.ravel()).replace_strict(pl.Series(codes), pl.Series(shown), default=None)
    return {PREDICTED: labels}


def refuse_taken(added: Iterable[str], present: Sequence[str] | Mapping[str, Any], where: object) -> None:
    if taken := [name for name in added if name in present]:
        raise InputError(f"'{where}' already has a column {listing(taken)}. Rename or remove it.")
