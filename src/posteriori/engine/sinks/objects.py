"""A row for each region of each image, for a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from posteriori.engine.sinks.regions import measurement_names
from posteriori.io.finished import Regions
from posteriori.io.table.writer import table_writer
from posteriori.kernels import slices
from posteriori.model import Model

BATCH = 200_000  # rows that are written at once


def write_objects(path: Path, model: Model, image: str, regions: Regions, plane: int | None) -> None:
    values = model.classes.codes.outcomes[:-1].tolist()
    names = dict(
        zip(values, [*model.classes.names, *model.classes.decisions, "(rejected)", "(novel)"], strict=True)
    )
    with table_writer(path) as write:
        write(_header(model, plane is not None).to_dict(), None)
        for batch in slices(len(regions.values), BATCH):
            classes = pl.Series(regions.values[batch]).replace_strict(names, return_dtype=pl.String)
            columns = {"image": pl.repeat(image, len(classes), eager=True)}
            if plane is not None:
                columns["plane"] = pl.repeat(plane, len(classes), dtype=pl.Int64, eager=True)
            columns["class"] = classes
            for name, column in regions.measurements.items():
                columns[name] = pl.Series(column[batch], nan_to_null=True)
            write(columns, None)


def join_objects(path: Path, model: Model, parts: Sequence[Path]) -> None:
    """One table from those that `write_objects` has written as Parquet."""
    header = _header(
        model, any("plane" in pl.scan_parquet(part, glob=False).collect_schema() for part in parts)
    )
    with table_writer(path) as write:
        write(header.to_dict(), None)
        for part in parts:
            for batch in pl.read_parquet(part, glob=False).iter_slices(BATCH):
                write(pl.concat([header, batch], how="diagonal").to_dict(), None)


def _header(model: Model, planes: bool) -> pl.DataFrame:
    """So that a table without rows still has its columns."""
    keys = {"image": str, "plane": int, "class": str} if planes else {"image": str, "class": str}
    schema = keys | dict.fromkeys(measurement_names(model), float) | {"pixels": int}
    return pl.DataFrame(schema=schema)
