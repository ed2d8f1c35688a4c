"""Reading tables in batches. No row is dropped uncounted, and no cell is changed."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError, counted, near_path, unknown
from posteriori.io.formats import PARQUET, WORKBOOKS, suffix
from posteriori.io.table import headers
from posteriori.io.table.cells import Batch, bare
from posteriori.model import canonical

HEAD = 200  # lines in which the header is sought
BATCH_CELLS = 300_000
MOST_COLUMNS = 100_000


def open_table(path: PathName, names: Iterable[str] = ()) -> Table:
    """The header is the row that holds the most `names`, or else the first that is as wide as the table."""
    if not Path(path).is_file():
        raise InputError(f"There is no table '{path}'.{near_path(path)} Check the path.")
    return READERS.get(suffix(path), Delimited)(path, {canonical(name) for name in names})


class Table(ABC):
    """A table that can be read more than once.

    Attributes
    ----------
    columns
        The header's cells. A blank one is called "column 1" and so on, and is listed in `unnamed`.
    names
        Each column's name without stray spaces.
    """

    def __init__(self, path: PathName, header: Sequence[str], above: int = 0) -> None:
        _check_width(path, len(header))
        self.path, self._above, self._blank = path, above, 0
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
        self._blank, rows = 0, 0
        for batch in self._read():
            rows += len(batch)
            if len(batch):
                yield batch
        if not rows:
            raise InputError(f"'{self.path}' has a header but no rows. Check that it is the right file.")

    @property
    def notes(self) -> list[str]:
        """What was skipped, once the batches have been read."""
        counts = {"above the header": self._above, "for being blank": self._blank}
        return [f"{counted(count, 'row')} skipped {why}." for why, count in counts.items() if count]

    @abstractmethod
    def _read(self) -> Iterator[Batch]: ...

    def _filled(self, frame: pl.DataFrame, lines: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        blank = np.ones(len(frame), bool)
        for column in frame:
            blank &= (column.str.strip_chars().fill_null("") == "").to_numpy()
            if not blank.any():
                return frame, lines
        self._blank += int(blank.sum())
        return frame.filter(~blank), lines[~blank]


class Delimited(Table):
    """Text, with commas, semicolons, tabs or bars between the cells."""

    def __init__(self, path: PathName, wanted: set[str]) -> None:
        with _opened(path) as file:
            head = []
            for line in islice(file, HEAD):
                if len(line) >= MOST_COLUMNS:  # before so many cells are split in four ways
                    _check_width(path, 1 + max(map(re.sub('"[^"]*"', "", line).count, "\t;,|")))
                head.append(line)
            splits = {mark: list(headers.split_rows(head, mark)) for mark in "\t;,|"}
        cells = {mark: [row for row, _ in split] for mark, split in splits.items()}

        def fit(mark: str) -> tuple[bool, int]:
            return headers.usual_width(cells[mark]) > 1, headers.names_held(cells[mark], wanted)

        self._separator = max(cells, key=fit)
        rows = cells[self._separator]
        header = headers.find_header(path, rows, wanted)
        self._start = splits[self._separator][header][1]
        self._decimal_comma = headers.has_decimal_commas(rows[header + 1 :], self._separator)
        super().__init__(path, rows[header], header)

    def _read(self) -> Iterator[Batch]:
        with _opened(self.path) as file:
            done = len(list(islice(file, self._start)))
            while text := file.read(max(8 * BATCH_CELLS, 4000 * len(self.columns))) + file.readline():
                frame, lines, count = self._regular(text) or self._irregular(text, file, done)
                yield Batch(*self._filled(frame, done + lines), f"'{self.path}', line", self._decimal_comma)
                done += count

    def _regular(self, text: str) -> tuple[pl.DataFrame, np.ndarray, int] | None:
        """Polars is many times quicker, but pads short rows in silence. It gets only what is beyond doubt."""
        mark, content = self._separator, text.encode()
        cell = f'("[^"{mark}\r\n]*"|[^"{mark}\r\n]*)'
        odd = '"' in text or "\r" in text
        if odd and not pl.Series([text]).str.contains(f"^({cell}([{mark}]|\r?\n))*{cell}$")[0]:
            return None
        try:
            schema = dict.fromkeys(self.columns, pl.String)
            frame = pl.read_csv(content, has_header=False, separator=mark, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        codes = np.frombuffer(content, np.uint8)
        count = int(np.count_nonzero(codes[:-1] == ord("\n"))) + 1
        whole = len(frame) == count and np.count_nonzero(codes == ord(mark)) == count * (frame.width - 1)
        return (frame, np.arange(1, count + 1), count) if whole else None

    def _irregular(self, text: str, file: TextIO, done: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """Row by row, reading on in the file if the text ends within quotes."""
        lines, mark, width = io.StringIO(text, newline="").readlines(), self._separator, len(self.columns)
        spaced = f'{mark} "' in text
        reader = csv.reader(chain(lines, file), delimiter=mark, skipinitialspace=spaced, strict=True)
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
        self._frame = pl.DataFrame(dict(zip(self.columns, columns, strict=True)))[header + 1 :]

    def _read(self) -> Iterator[Batch]:
        lines = self._above + 2 + np.arange(len(self._frame))
        yield Batch(*self._filled(self._frame, lines), f"'{self.path}', sheet '{self._sheet}', row")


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
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None


@contextmanager
def _readable(path: PathName, failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except failure as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read '{path}' as {suffix(path)} ({cause}). Export it again.") from None
