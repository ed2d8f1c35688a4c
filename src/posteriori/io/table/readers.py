"""Opening a table's file, and the readers of Parquet and of workbooks."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError, listing, near_path
from posteriori.io.formats import BAD_ARCHIVE, OTHER_TABLES, PARQUET, WORKBOOKS, ends_in, suffix
from posteriori.io.table import dates, headers
from posteriori.io.table.cells import Batch
from posteriori.io.table.delimited import Delimited
from posteriori.io.table.extents import check_extents
from posteriori.io.table.table import BATCH_CELLS, Table, readable
from posteriori.model import canonical

BAD_PARQUET = pl.exceptions.PolarsError, pl.exceptions.PanicException  # Polars asserts some lengths
EARLY = r"^190[0-9]-[0-9-]{5} [0-9:.]+$"  # a date, or a duration of a day or more


def open_table(path: PathName, names: Iterable[str] = ()) -> Table:
    """The header is the row that holds the most `names`, or else the first that is as wide as the table."""
    if not Path(path).is_file():
        raise InputError(f"There is no table '{path}'.{near_path(path)} Check the path.")
    if ends_in(path, OTHER_TABLES):
        raise InputError(
            f"'{path}' is a table of a kind that cannot be read. Unpack or export it as CSV or Parquet."
        )
    return READERS.get(suffix(path), Delimited)(path, {canonical(name) for name in names})


class Parquet(Table):
    def __init__(self, path: PathName, wanted: set[str]) -> None:
        self._scan = pl.scan_parquet(Path(path).resolve(), glob=False)
        with readable(path, BAD_PARQUET):
            super().__init__(path, self._scan.collect_schema().names())
            self.dialect = headers.dialect_of(
                self._scan.select(pl.col(pl.String)).head(headers.HEAD).collect()
            )

    def _read(self) -> Iterator[Batch]:
        done = 0
        with readable(self.path, BAD_PARQUET):
            for frame in self._scan.collect_batches(chunk_size=max(BATCH_CELLS // len(self.columns), 500)):
                frame.columns = self.columns
                yield Batch(frame, done + 1 + np.arange(len(frame)), f"'{self.path}', row", self.dialect)
                done += len(frame)


class Workbook(Table):
    """The first sheet that holds the most names. The format cannot be streamed, but is limited in size."""

    def __init__(self, path: PathName, wanted: set[str]) -> None:
        import fastexcel

        with readable(path, BAD_ARCHIVE):
            check_extents(path)
        with readable(path, fastexcel.FastExcelError):
            book = fastexcel.read_excel(Path(path))
            load = partial(book.load_sheet, header_row=None, skip_rows=0)
            sheets = {name: load(name, dtypes="string").to_polars() for name in book.sheet_names}
            heads = {
                name: list(map(list, each.head(headers.HEAD).fill_null("").rows()))
                for name, each in sheets.items()
            }
            self._sheet = max(
                heads, key=lambda name: (headers.names_held(heads[name], wanted), bool(heads[name]))
            )
            header = headers.find_header(path, heads[self._sheet], wanted)
            super().__init__(path, heads[self._sheet][header], header)
            self._fill(sheets[self._sheet], partial(load, self._sheet))
        self._unread = [name for name, head in heads.items() if head and name != self._sheet]

    def _fill(self, texts: pl.DataFrame, load: Callable[..., Any]) -> None:
        """As text, numbers come rounded to a few decimals, and times and durations as dates around 1900."""
        start, frame, written, typed = self._above + 1, {}, {}, set()
        # Any text may pass for a float, but only a typed number for a truth.
        numbers, truths = (load(dtypes=dtype).to_polars() for dtype in ("float", "boolean"))
        for place, (name, text) in enumerate(zip(self.columns, texts, strict=True)):
            number, is_typed = numbers[:, place], truths[:, place].is_not_null()
            rounded = (text.cast(float, strict=False) != number).fill_null(False)
            cells = number.cast(pl.String).zip_with(rounded, text).str.strip_prefix("1899-12-31 ")
            for row in cells.str.contains(EARLY).arg_true()[:1]:
                if load(skip_rows=row, n_rows=1).to_polars().dtypes[place] == pl.Duration:
                    cells = dates.as_clock(load(dtypes="duration").to_polars()[:, place]).fill_null(cells)
            frame[name], written[name] = cells[start:], text.set(is_typed, None)[start:]
            if (number.filter(is_typed) % 1 != 0).any():
                typed.add(name)
        self._frame = pl.DataFrame(frame)
        self.dialect = headers.dialect_of(pl.DataFrame(written))._replace(typed=frozenset(typed))

    @property
    def notes(self) -> list[str]:
        unread = f"Only the sheet '{self._sheet}' is read, and not {listing(self._unread)}."
        return ([unread] if self._unread else []) + super().notes

    def _read(self) -> Iterator[Batch]:
        lines = self._above + 2 + np.arange(len(self._frame))
        yield Batch(
            *self._filled(self._frame, lines), f"'{self.path}', sheet '{self._sheet}', row", self.dialect
        )


READERS: dict[str, Callable[[PathName, set[str]], Table]]
READERS = dict.fromkeys(PARQUET, Parquet) | dict.fromkeys(WORKBOOKS, Workbook)
