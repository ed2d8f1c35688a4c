"""Predictions as the columns of tables."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from posteriori.atomic import Drafts
from posteriori.data.dataset import Part
from posteriori.data.tables import refuse_taken, result_columns
from posteriori.engine.loop import Classified
from posteriori.engine.sinks import WriteOptions
from posteriori.io.table.cells import Batch
from posteriori.io.table.writer import Write, table_writer
from posteriori.model import Model


class TableSink:
    """The map's table also has the input's own columns. A layer with the same path joins it."""

    def __init__(self, model: Model, part: Part, options: WriteOptions, writers: dict[str, Write]) -> None:
        self._model, self._name, self._writers = model, part.name, writers
        self.layers = options.layers
        self._outcomes = model.outcomes(options.rejected_label, options.novel_label)

    def write(self, block: Classified) -> None:
        tables: dict[Write, dict[str, pl.Series]] = {}
        for name, write in self._writers.items():
            columns = result_columns(self._model, name, block.layers[name], self._outcomes)
            tables.setdefault(write, {}).update(columns)
        for write, columns in tables.items():
            passes = write is self._writers["map"] and isinstance(block.piece, Batch)
            passed = block.piece.frame if passes else None
            refuse_taken(columns, [] if passed is None else passed.columns, self._name)
            write(columns, passed)


@contextmanager
def table_sink(model: Model, part: Part, options: WriteOptions, drafts: Drafts) -> Iterator[TableSink]:
    paths: dict[str, Path] = {name: drafts[path] for name, path in options.paths.items()}
    with ExitStack() as files:
        writers = {path: files.enter_context(table_writer(path)) for path in dict.fromkeys(paths.values())}
        yield TableSink(model, part, options, {name: writers[path] for name, path in paths.items()})
