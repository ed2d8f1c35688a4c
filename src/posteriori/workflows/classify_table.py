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
from posteriori.workflows.cluster import Cluster, spread
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import layer_names, layers, tally
from posteriori.workflows.table_columns import encode, holds_numbers, match

PREFIXES = {"probabilities": "p_", "risk": "risk_", "confidence": ""}


def classify_table(
    model: Any,
    path: PathName,
    paths: dict[str, PathName],
    outcomes: np.ndarray,
    outputs: Outputs,
    threads: int | None,
    cluster: Cluster | None = None,
) -> dict[str, Any]:
    """Write the table's rows with a `predicted` column, and return how many rows each class got.

    `paths` has the output under "map", and any extra ones. An extra one may be the output itself.
    """
    table = open_table(path, model.features.names)
    columns, main = match(table, model.features), outputs[paths["map"]]
    extras = {
        kind: [PREFIXES[kind] + name for name in layer_names(model, kind)] for kind in paths if kind != "map"
    }
    layout: dict[Path, list[str]] = {main: ["predicted"]}
    for kind, names in extras.items():
        layout.setdefault(outputs[paths[kind]], []).extend(names)
    shown = pl.Series((outcomes if outcomes.dtype.kind == "i" else outcomes.astype(str)).tolist())
    if taken := [name for name in layout[main] if name in table.columns]:
        raise InputError(f"'{path}' already has a column {listing(taken)}. Rename or remove it.")
    rows_of = _reader(model, table, columns)
    categorical = [(j, column) for j, column in enumerate(columns) if model.features[j].levels]

    def job(batch: Batch) -> tuple[Batch, dict[str, Any], np.ndarray, dict[str, int]]:
        X = rows_of(batch)
        decision = model.decide(X, np.arange(len(shown)), probabilities=np.float64 if extras else None)
        own, counts = (
            {"predicted": shown.gather(decision.labels)},
            np.bincount(decision.labels, minlength=len(shown)),
        )
        for kind, names in extras.items():
            own |= dict(zip(names, layers(model, kind, decision.probabilities), strict=True))
        new = {name: int(np.isnan(X[:, j]).sum()) - batch.text(name).null_count() for j, name in categorical}
        return batch, own, counts, new

    totals, unseen = np.zeros(len(shown), np.int64), Counter[str]()
    with ExitStack() as stack:
        writers = {draft: stack.enter_context(table_writer(draft)) for draft in layout}
        results = stack.enter_context(closing(spread(job, table.batches(), threads, cluster)))
        for batch, own, counts, new in tracked(results, None, "Classifying"):
            totals += counts
            unseen.update(new)
            for draft, write in writers.items():
                write({name: own[name] for name in layout[draft]}, batch.frame if draft == main else None)
    for note in table.notes:
        warn(note)
    for name, count in (+unseen).items():
        warn(f"'{name}' has a category not seen in training in {counted(count, 'row')}, taken as missing.")
    return tally(model, paths["map"], "row", totals)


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
