"""Tables in text files."""

import csv
import gzip
import io
import lzma
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError, counted
from posteriori.io.formats import suffix
from posteriori.io.table import headers, quoting
from posteriori.io.table.cells import Batch
from posteriori.io.table.table import BATCH_CELLS, MOST_COLUMNS, Table, check_width, readable
from posteriori.io.table.text import measurements

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
DAMAGED = EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError
KEPT_BYTES = 300_000_000  # of parsed batches
PARSED_TOGETHER = 5  # batches, where numbers take the place of text


class Delimited(Table):
    """Text, with commas, semicolons, tabs, bars or spaces between the cells."""

    def __init__(self, path: PathName, wanted: set[str]) -> None:
        with _opened(path) as file:
            head = []
            for line in islice(file, headers.HEAD):
                if len(line) >= MOST_COLUMNS:  # before so many cells are split in five ways
                    check_width(path, 1 + max(map(re.sub('"[^"]*"', "", line).count, "\t;,|")))
                head.append(line)
            splits = {mark: list(headers.split_rows(head, mark)) for mark in "\t;,| "}
        cells = {mark: [row for row, _ in split] for mark, split in splits.items()}
        self._separator = headers.find_separator(cells, wanted)
        rows = cells[self._separator]
        header = headers.find_header(path, rows, wanted)
        self._start = splits[self._separator][header][1]
        above = splits[self._separator][header - 1][1] if header else 0
        if self._start > above + 1:  # a name may have several lines, but an open quote swallows the rows
            _next_row(self._reader(head[above:], spaced=True), f"'{path}', line {above + 1}")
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
        reader = self._reader(chain(lines, file), spaced=mark == " " or f'{mark} "' in text)
        rows, starts = [], []
        while (start := reader.line_num + 1) <= len(lines):
            place = f"'{self.path}', line {done + start}"
            row = _next_row(reader, place)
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

    def _reader(self, lines: Iterable[str], *, spaced: bool) -> Any:
        mark = self._separator
        return csv.reader(headers.trimmed(lines, mark), delimiter=mark, skipinitialspace=spaced, strict=True)


def _next_row(reader: Iterator[list[str]], place: str) -> list[str]:
    try:
        return next(reader)
    except csv.Error:
        raise InputError(
            f"{place}: a quote is not closed at the end of its cell. Close it, and double any quote within."
        ) from None


@contextmanager
def _opened(path: PathName) -> Iterator[TextIO]:
    opener = DECOMPRESSORS.get(suffix(path), open)
    try:
        with readable(path, DAMAGED), opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
