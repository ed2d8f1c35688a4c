"""What the first rows of a table say about its header and its dialect."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.model import canonical


def split_rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Rows, each with the number of its last line. A fault ends them, and is named when the batch is read."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ((row, reader.line_num) for row in reader)


def cells_used(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: list[list[str]]) -> int:
    """How many cells most rows have."""
    widths = Counter(len(row) for row in rows if cells_used(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def names_held(rows: list[list[str]], wanted: set[str]) -> int:
    return max((len(wanted.intersection(map(canonical, row))) for row in rows), default=0)


def find_header(path: PathName, rows: list[list[str]], wanted: set[str]) -> int:
    if not (width := usual_width(rows)):
        raise InputError(f"'{path}' is empty. Check that it is the right file.")

    def merit(row: list[str]) -> tuple[bool, int, bool]:
        no_title = cells_used(row) >= min(width, 2)  # a title is one cell
        return no_title, names_held([row], wanted), len(row) >= width

    header = max(range(len(rows)), key=lambda i: merit(rows[i]))
    cells = [cell.strip() for cell in rows[header]]
    numbers = all(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell) for cell in cells)
    if numbers and not names_held([cells], wanted):
        raise InputError(f"'{path}' starts with numbers, not a header. Add a first row of column names.")
    return header


def has_decimal_commas(rows: list[list[str]], separator: str) -> bool:
    """1,234 could be a thousand or about one, so it is evidence only between semicolons."""
    cells = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String).str.strip_chars()
    commas = cells.str.contains(r"^[-+−]?\d*,\d+([eE][-+]?\d+)?$")
    if separator != ";":
        commas &= ~cells.str.contains(r"^[-+−]?[1-9]\d{0,2},\d{3}$")
    return int(commas.sum()) > int(cells.str.contains(r"^[-+−]?\d*\.\d+([eE][-+]?\d+)?$").sum())
