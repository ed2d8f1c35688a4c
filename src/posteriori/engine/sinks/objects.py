"""A row for each region of each image, for a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from posteriori.engine.sinks.regions import measurement_names
from posteriori.io.finished import Regions
from posteriori.io.table.writer import table_writer
from posteriori.kernels import slices
from posteriori.model import Model

BATCH = 200_000  # rows that are written at once


def write_objects(path: Path, model: Model, image: str, regions: Regions) -> None:
    values = model.classes.codes.outcomes[:-1].tolist()
    names = dict(zip(values, [*model.classes.names, "(rejected)", "(novel)"], strict=True))
    with table_writer(path) as write:
        write(_header(model), None)
        for batch in slices(len(regions.values), BATCH):
            classes = pl.Series(regions.values[batch]).replace_strict(names, return_dtype=pl.String)
            columns = {"image": pl.repeat(image, len(classes), eager=True), "class": classes}
            for name, column in regions.measurements.items():
                columns[name] = pl.Series(column[batch], nan_to_null=True)
            write(columns, None)


def join_objects(path: Path, model: Model, parts: Iterable[Path]) -> None:
    """One table from those that `write_objects` has written as Parquet."""
    with table_writer(path) as write:
        write(_header(model), None)
        for part in parts:
            for batch in pl.read_parquet(part, glob=False).iter_slices(BATCH):
                write(batch.to_dict(), None)


def _header(model: Model) -> dict[str, pl.Series]:
    """So that a table without rows still has its columns."""
    schema = {"image": str, "class": str} | dict.fromkeys(measurement_names(model), float) | {"pixels": int}
    return pl.DataFrame(schema=schema).to_dict()
