"""Reading tables in batches. No row is dropped uncounted, and no cell is changed."""

import csv
import gzip
import io
import lzma
import re
import zlib
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError, counted, listing, near_path, unknown
from posteriori.io.formats import OTHER_TABLES, PARQUET, WORKBOOKS, ends_in, suffix
from posteriori.io.table import headers, margins, quoting
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Dialect
from posteriori.io.table.profiles import Profile
from posteriori.io.table.text import bare, measurements
from posteriori.model import canonical

HEAD = 200  # lines in which the header is sought
BATCH_CELLS = 300_000
MOST_COLUMNS = 100_000
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
DAMAGED = EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError
KEPT_BYTES = 300_000_000  # of parsed batches
PARSED_TOGETHER = 5  # batches, where numbers take the place of text


def open_table(path: PathName, names: Iterable[str] = ()) -> Table:
    """The header is the row that holds the most `names`, or else the first that is as wide as the table."""
    if not Path(path).is_file():
        raise InputError(f"There is no table '{path}'.{near_path(path)} Check the path.")
    if ends_in(path, OTHER_TABLES):
        raise InputError(
            f"'{path}' is a table of a kind that cannot be read. Unpack or export it as CSV or Parquet."
        )
    return READERS.get(suffix(path), Delimited)(path, {canonical(name) for name in names})


class Table(ABC):
    """A table that can be read more than once.

    Attributes
    ----------
    columns
        The header's cells. A blank one is called "column 1" and so on, and is listed in `unnamed`.
    names
        Each column's name without stray spaces.
    units
        Those in a row under the header, once the first batch has been read.
    is_long
        Whether more batches follow the first, once that has been read.
    profiles
        Of the columns that have been surveyed to the end.
    """

    dialect, is_long = Dialect(), False

    def __init__(self, path: PathName, header: Sequence[str], above: int = 0) -> None:
        _check_width(path, len(header))
        self.path, self._above, self._skipped = path, above, Counter[str]()
        self.units, self.profiles = dict[str, str](), dict[str, Profile]()
        self.columns = [cell if cell.strip() else f"column {j + 1}" for j, cell in enumerate(header)]
        self.unnamed = [name for name, cell in zip(self.columns, header, strict=True) if not cell.strip()]
        self.names = dict(zip(self.columns, bare(pl.Series(self.columns, dtype=pl.String)), strict=True))
        self._exact = {name: column for column, name in self.names.items()}
        if len(self._exact) < len(header):
            twice = Counter(self.names[column] for column in self.columns).most_common(1)[0][0]
            raise InputError(f"'{path}' has two columns named '{twice}'. Rename one.")

    def find(self, name: str) -> str:
        """The column of this name. Case and spaces matter only where they tell two columns apart."""
        if name in self._exact:
            return self._exact[name]
        alike = [column for column, each in self.names.items() if canonical(each) == canonical(name)]
        if len(alike) != 1:
            raise unknown("column", name, self.names.values(), f"'{self.path}'")
        return alike[0]

    def batches(self) -> Iterator[Batch]:
        """The cases. A row of units and any last rows of totals are none."""
        if "head" in vars(self) and not self.is_long:
            yield self.head
            return
        self._skipped, batches = Counter(), filter(len, self._read())
        if (batch := next(batches, None)) is None:
            raise InputError(f"'{self.path}' has a header but no rows. Check that it is the right file.")
        if (units := margins.units_in(batch)) is not None:
            self.units, batch = units, batch[1:]
            self._skipped["under the header for holding units"] = 1
        before = None
        for following in batches:
            self.is_long = True
            yield batch
            before, batch = batch, following
        totals = self._skipped["at the end for holding totals"] = margins.totals_in(batch, before)
        if totals < len(batch):
            yield batch[: len(batch) - totals]

    @cached_property
    def head(self) -> Batch:
        """The first batch."""
        return next(self.batches())

    def expect_numbers(self, columns: Iterable[str]) -> None:  # noqa: B027
        """A hint that these columns will not be wanted as text, and that the table will be read again."""

    def last_batches(self) -> Iterator[Batch]:
        """As `batches`, but whatever was kept of them is let go."""
        return self.batches()

    @property
    def notes(self) -> list[str]:
        """What was skipped, once the batches have been read."""
        counts = {"above the header": self._above} | self._skipped
        return [f"{counted(count, 'row')} skipped {why}." for why, count in counts.items() if count]

    @abstractmethod
    def _read(self) -> Iterator[Batch]: ...

    def _filled(self, frame: pl.DataFrame, lines: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        blank = np.ones(len(frame), bool)
        for column in frame:
            empty = (
                column.str.strip_chars().fill_null("") == ""
                if column.dtype == pl.String
                else column.is_null()
            )
            blank &= empty.to_numpy()
            if not blank.any():
                return frame, lines
        self._skipped["for being blank"] += int(blank.sum())
        return frame.filter(~blank), lines[~blank]


class Delimited(Table):
    """Text, with commas, semicolons, tabs, bars or spaces between the cells."""

    def __init__(self, path: PathName, wanted: set[str]) -> None:
        with _opened(path) as file:
            head = []
            for line in islice(file, HEAD):
                if len(line) >= MOST_COLUMNS:  # before so many cells are split in five ways
                    _check_width(path, 1 + max(map(re.sub('"[^"]*"', "", line).count, "\t;,|")))
                head.append(line)
            splits = {mark: list(headers.split_rows(head, mark)) for mark in "\t;,| "}
        cells = {mark: [row for row, _ in split] for mark, split in splits.items()}
        self._separator = headers.find_separator(cells, wanted)
        rows = cells[self._separator]
        header = headers.find_header(path, rows, wanted)
        self._start = splits[self._separator][header][1]
        self.dialect = headers.find_dialect(rows[header + 1 :], self._separator)
        self._gaps = dict[str, str]()  # how each column that is parsed as numbers writes a gap
        self._keeping, self._kept = False, deque[Batch]()
        super().__init__(path, rows[header], header)

    def expect_numbers(self, columns: Iterable[str]) -> None:
        """Polars then parses them as it splits the rows, and the next pass is kept if it is small enough."""
        self._gaps, self._keeping = {}, True
        self._kept.clear()
        for column in columns:
            cells = self.head.frame[column].drop_nulls()
            words = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).unique()
            if len(words) <= 1 and not measurements(words).count():
                self._gaps[column] = words[0] if len(words) else ""

    def batches(self) -> Iterator[Batch]:
        if self._kept:
            yield from self._kept
            return
        kept, room = deque[Batch](), KEPT_BYTES if self._keeping else 0
        for batch in super().batches():
            room -= int(batch.frame.estimated_size())
            kept.append(batch)
            if room < 0:
                kept.clear()
            yield batch
        self._kept = kept

    def last_batches(self) -> Iterator[Batch]:
        kept, self._kept, self._keeping = self._kept, deque(), False
        if not kept:
            yield from self.batches()
        while kept:
            yield kept.popleft()

    def _read(self) -> Iterator[Batch]:
        with _opened(self.path) as file:
            done = len(list(islice(file, self._start)))
            size = max(8 * BATCH_CELLS * (PARSED_TOGETHER if self._gaps else 1), 4000 * len(self.columns))
            while text := file.read(size) + file.readline():
                frame, lines, count = self._regular(text) or self._irregular(text, file, done)
                yield Batch(*self._filled(frame, done + lines), f"'{self.path}', line", self.dialect)
                done += count

    def _regular(self, text: str) -> tuple[pl.DataFrame, np.ndarray, int] | None:
        """Polars is many times quicker, but pads short rows in silence. It gets only what is beyond doubt."""
        content = text.encode()
        if (layout := quoting.Layout.of(content, self._separator)) is None:
            return None
        frame = self._parsed(content, self._gaps) if self._gaps else None
        if frame is None:
            frame = self._parsed(content, {})
        if frame is None or len(starts := layout.starts(len(frame))) != len(frame):
            return None
        if frame[self.columns[-1]].has_nulls() and layout.separators != len(frame) * (frame.width - 1):
            return None
        return frame, starts, layout.lines

    def _parsed(self, content: bytes, gaps: dict[str, str]) -> pl.DataFrame | None:
        schema = {column: pl.Float64 if column in gaps else pl.String for column in self.columns}
        words = {column: gap for column, gap in gaps.items() if gap}
        try:
            return pl.read_csv(
                content, has_header=False, separator=self._separator, schema=schema, null_values=words or None
            )
        except pl.exceptions.PolarsError:
            return None

    def _irregular(self, text: str, file: TextIO, done: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """Row by row, reading on in the file if the text ends within quotes."""
        lines, mark, width = io.StringIO(text, newline="").readlines(), self._separator, len(self.columns)
        spaced = mark == " " or f'{mark} "' in text
        reader = csv.reader(
            headers.trimmed(chain(lines, file), mark), delimiter=mark, skipinitialspace=spaced, strict=True
        )
        rows, starts = [], []
        while (start := reader.line_num + 1) <= len(lines):
            place = f"'{self.path}', line {done + start}"
            try:
                row = next(reader)
            except csv.Error:
                raise InputError(
                    f"{place}: a quote is not closed at the end of its cell. Close it, and double any quote within."
                ) from None
            if (len(row) < width and headers.cells_used(row)) or headers.cells_used(row[width:]):
                raise InputError(
                    f"{place} has {counted(len(row), 'cell')}, but the header has {width}. Give the row a cell "
                    f"for each column, with quotes around any that holds {mark!r}, or delete it."
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            starts.append(start)
        columns = zip(self.columns, zip(*rows, strict=True), strict=True)
        frame = pl.DataFrame({name: [cell or None for cell in cells] for name, cells in columns})
        return frame.cast(pl.String), np.array(starts), reader.line_num


class Parquet(Table):
    def __init__(self, path: PathName, wanted: set[str]) -> None:
        self._scan = pl.scan_parquet(Path(path).resolve(), glob=False)
        with _readable(path, pl.exceptions.PolarsError):
            super().__init__(path, self._scan.collect_schema().names())

    def _read(self) -> Iterator[Batch]:
        done = 0
        with _readable(self.path, pl.exceptions.PolarsError):
            for frame in self._scan.collect_batches(chunk_size=max(BATCH_CELLS // len(self.columns), 500)):
                frame.columns = self.columns
                yield Batch(frame, done + 1 + np.arange(len(frame)), f"'{self.path}', row")
                done += len(frame)


class Workbook(Table):
    """The first sheet that holds the most names. The format cannot be streamed, but is limited in size."""

    dialect = Dialect(typed=True)

    def __init__(self, path: PathName, wanted: set[str]) -> None:
        import fastexcel

        with _readable(path, fastexcel.FastExcelError):
            book = fastexcel.read_excel(Path(path))
            load = partial(book.load_sheet, header_row=None, skip_rows=0)
            sheets = {name: load(name, dtypes="string").to_polars() for name in book.sheet_names}
            heads = {
                name: list(map(list, each.head(HEAD).fill_null("").rows())) for name, each in sheets.items()
            }
            self._sheet = max(
                heads, key=lambda name: (headers.names_held(heads[name], wanted), bool(heads[name]))
            )
            header = headers.find_header(path, heads[self._sheet], wanted)
            exact = load(self._sheet, dtypes="float").to_polars()
        super().__init__(path, heads[self._sheet][header], header)
        # As text, numbers come rounded to a few decimals.
        columns = [
            number.cast(pl.String).zip_with((text.cast(float, strict=False) != number).fill_null(False), text)
            for text, number in zip(sheets[self._sheet], exact, strict=True)
        ]
        frame = pl.DataFrame(dict(zip(self.columns, columns, strict=True)))[header + 1 :]
        # A time of day comes on the eve of the calendar's first day.
        self._frame = frame.select(pl.all().str.strip_prefix("1899-12-31 "))
        self._unread = [name for name, head in heads.items() if head and name != self._sheet]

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


def _check_width(path: PathName, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"'{path}' has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that each case is a row, or keep fewer columns."
        )


@contextmanager
def _opened(path: PathName) -> Iterator[TextIO]:
    opener = DECOMPRESSORS.get(suffix(path), open)
    try:
        with _readable(path, DAMAGED), opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None


@contextmanager
def _readable(path: PathName, failure: type[Exception] | tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except failure as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read '{path}' as {suffix(path)} ({cause}). Export it again.") from None
