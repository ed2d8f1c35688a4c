"""Classifying a table: read a batch, score, decide, write."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError, counted, listing, warn
from posteriori.io.cells import Batch
from posteriori.io.table_writer import table_writer
from posteriori.io.tables import Table, open_table
from posteriori.model.threads import on_threads
from posteriori.workflows.progress import tracked
from posteriori.workflows.table_columns import encode, holds_numbers, match


def classify_table(
    model: Any,
    path: PathName,
    output: PathName,
    *,
    probabilities: PathName | None = None,
    confidence: PathName | None = None,
    threads: int | None = None,
    outputs: Outputs,
) -> dict[str, Any]:
    """Write the table's rows with a `predicted` column, and return how many rows each class got."""
    table = open_table(path, model.features.names)
    columns, main = match(table, model.features), outputs[output]
    shares = [f"p_{name}" for name in model.classes.names]
    layout: dict[Path, list[str]] = {main: ["predicted"]}
    for extra, names in (probabilities, shares), (confidence, ["confidence"]):
        if extra is not None:
            layout.setdefault(outputs[extra], []).extend(names)
    if taken := [name for name in layout[main] if name in table.columns]:
        raise InputError(f"'{path}' already has a column {listing(taken)}. Rename or remove it.")
    rows_of = _reader(model, table, columns)
    categorical = [(j, column) for j, column in enumerate(columns) if model.features[j].levels]

    def job(batch: Batch) -> tuple[Batch, dict[str, Any], np.ndarray, dict[str, int]]:
        X = rows_of(batch)
        predicted, counts, posteriors = _decide(model, X, probabilities is not None or confidence is not None)
        own: dict[str, Any] = {"predicted": predicted}
        if posteriors is not None:
            own |= dict(zip(shares, posteriors, strict=True), confidence=posteriors.max(axis=0))
        new = {name: int(np.isnan(X[:, j]).sum()) - batch.text(name).null_count() for j, name in categorical}
        return batch, own, counts, new

    totals, unseen = np.zeros(len(model.classes), np.int64), Counter[str]()
    with ExitStack() as stack:
        writers = {draft: stack.enter_context(table_writer(draft)) for draft in layout}
        results = stack.enter_context(closing(on_threads(job, table.batches(), threads)))
        for batch, own, counts, new in tracked(results, None, "Classifying"):
            totals += counts
            unseen.update(new)
            for draft, write in writers.items():
                write({name: own[name] for name in layout[draft]}, batch.frame if draft == main else None)
    for note in table.notes:
        warn(note)
    for name, count in (+unseen).items():
        warn(f"'{name}' has a category not seen in training in {counted(count, 'row')}, taken as missing.")
    classes = zip(model.classes.ids, model.classes.names, totals.tolist(), strict=True)
    return {
        "output": str(output),
        "row": "row",
        "classes": [{"id": id_, "name": name, "count": count} for id_, name, count in classes],
        "nodata": 0,
    }


def _decide(model: Any, X: Any, with_posteriors: bool) -> tuple[pl.Series, np.ndarray, np.ndarray | None]:
    """The `predicted` column, the count of each class and, on request, the posteriors."""
    codes = np.arange(len(model.classes))
    positions, posteriors = model.decide(X, codes, probabilities=np.float64 if with_posteriors else None)
    predicted = pl.Series(model.classes.labels.tolist()).gather(positions)
    return predicted, np.bincount(positions, minlength=len(codes)), posteriors


def _reader(model: Any, table: Table, columns: list[str]) -> Callable[[Batch], Any]:
    """How a batch becomes what the model takes: an array, or a frame for an estimator fitted on one."""
    if not hasattr(getattr(model, "estimator", None), "feature_names_in_"):
        return lambda batch: encode(batch, columns, model.features)
    import pandas

    # Settled over the whole table, so that a column has one type in every batch.
    tallies = np.sum([[batch.numerals(column) for column in columns] for batch in table.batches()], axis=0)

    def cells(batch: Batch, j: int) -> np.ndarray:
        if holds_numbers(*tallies[j]):
            return batch.numbers(columns[j])
        return np.array([np.nan if cell is None else cell for cell in batch.text(columns[j])], object)

    return lambda batch: pandas.DataFrame(
        {name: cells(batch, j) for j, name in enumerate(model.features.names)}
    )
