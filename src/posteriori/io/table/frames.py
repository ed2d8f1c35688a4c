"""Data frames as tables, so that their cells mean what they would in a file."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from posteriori.errors import InputError
from posteriori.io.table.cells import Batch
from posteriori.io.table.headers import dialect_of
from posteriori.io.table.table import BATCH_CELLS, Table


class Frame(Table):
    """Columns of pandas, Polars or NumPy. Rows are counted from 0, as Python does.

    Where each row needs a result, all are cases. Otherwise it may have `margins`, as a file may.
    """

    def __init__(self, columns: Mapping[str, Any], margins: bool = False) -> None:
        super().__init__("the data frame", list(columns))
        if len(lengths := {len(column) for column in columns.values()}) > 1:
            raise InputError(
                f"There are {min(lengths):,} and {max(lengths):,} rows. Give each row one label."
            )
        frame = pl.DataFrame(dict(zip(self.columns, map(_series, columns.values()), strict=True)))
        self.dialect = dialect_of(frame)
        self.whole = Batch(frame, np.arange(len(frame)), "Row", self.dialect)
        self._margins, self._size = margins, max(BATCH_CELLS // max(len(self.columns), 1), 500)
        self.is_long = len(frame) > self._size

    def batches(self) -> Iterator[Batch]:
        return super().batches() if self._margins or not len(self.whole) else self._read()

    def _read(self) -> Iterator[Batch]:
        return (self.whole[start : start + self._size] for start in range(0, len(self.whole), self._size))


def columns_of(frame: Any) -> dict[str, Any]:
    """A frame's columns. Where pandas only numbers them from 0, they are called x0, x1, and so on."""
    if not hasattr(frame, "iloc"):
        return (frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)).to_dict()
    named = list(frame.columns) != list(range(frame.shape[1]))
    columns = {str(name) if named else f"x{j}": column for j, (name, column) in enumerate(frame.items())}
    if len(columns) < frame.shape[1]:
        raise InputError("The data frame has two columns of the same name. Rename one.")
    return columns


def with_columns(frame: Any, columns: Mapping[str, pl.Series]) -> Any:
    """A copy of a frame, of its own library, with more columns."""
    if hasattr(frame, "iloc"):
        return frame.assign(**{name: column.to_numpy() for name, column in columns.items()})
    return pl.DataFrame({**columns_of(frame), **columns})


def _series(column: Any) -> pl.Series:
    """Polars' own conversion from pandas needs PyArrow, and refuses columns of mixed types."""
    if isinstance(column, pl.Series):
        return column
    plain = isinstance(column.dtype, np.dtype) and not hasattr(column, "recordmask")
    if plain and column.dtype.kind in "biufU":
        return pl.Series(np.asarray(column), nan_to_null=True)
    import pandas

    column = pandas.Series(column)
    if isinstance(column.dtype, pandas.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind == "m" or pandas.api.types.infer_dtype(column) == "timedelta":
        column = column.astype("timedelta64[us]")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm":
        return pl.Series(column.dt.as_unit("us").to_numpy())
    if column.dtype.kind in "biuf":  # with pandas' own gaps
        values = pl.Series(column.fillna(column.dtype.type(0)).to_numpy(column.dtype.type))
        return values.scatter(np.flatnonzero(column.isna()), None)
    places, seen = pandas.factorize(column)
    cells = pl.Series([*map(str, seen), None], dtype=pl.String).gather(places)
    return cells.cast(pl.Categorical) if column.dtype == "category" else cells
