"""What the first rows of a table say about its header and its dialect."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.table import numerals
from posteriori.io.table.notation import Dialect
from posteriori.model import canonical

HEAD = 200  # rows in which the header and the decimal mark are sought
MOST_CELLS = 100_000  # that are looked at for the decimal mark


def split_rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Rows, each with the number of its last line. A fault ends them, and is named when the batch is read."""
    reader = csv.reader(trimmed(lines, separator), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ((row, reader.line_num) for row in reader)


def trimmed(lines: Iterable[str], separator: str) -> Iterable[str]:
    """Where spaces separate the cells, those at the end of a line start none."""
    return (f"{line.rstrip()}\n" for line in lines) if separator == " " else lines


def cells_used(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: list[list[str]]) -> int:
    """How many cells most rows have."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def names_held(rows: list[list[str]], wanted: set[str]) -> int:
    """The most of the names that one row holds."""
    most = 0
    for row in rows:
        if most == len(wanted):
            break
        most = max(most, len(wanted.intersection(map(canonical, row))))
    return most


def find_header(path: PathName, rows: list[list[str]], wanted: set[str]) -> int:
    if not (width := usual_width(rows)):
        raise InputError(f"'{path}' is empty. Check that it is the right file.")

    def merit(row: list[str]) -> tuple[bool, int, bool]:
        no_title = cells_used(row) >= min(width, 2)  # a title is one cell
        return no_title, names_held([row], wanted), len(row) >= width

    perfect = merit(rows[0]) == (True, len(wanted), True)
    header = 0 if perfect else max(range(len(rows)), key=lambda i: merit(rows[i]))
    if not names_held([rows[header]], wanted) and _is_a_case(rows[header], rows[header + 1 :]):
        raise InputError(f"'{path}' starts with values, not a header. Add a first row of column names.")
    return header


def _is_a_case(row: list[str], below: list[list[str]]) -> bool:
    """Whether each cell is a number, or occurs again in its column."""
    others = [each for each in below if each != row and len(each) == len(row)]
    return all(
        re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell.strip())
        or (cell.strip() and any(each[j] == cell for each in others))
        for j, cell in enumerate(row)
    )


def find_separator(splits: dict[str, list[list[str]]], wanted: set[str]) -> str:
    """Given the rows under each separator. Spaces are in any text, so they count only if the rows line up."""

    names = {mark: names_held(rows, wanted) for mark, rows in splits.items()}
    parted = {mark: usual_width(rows) > 1 for mark, rows in splits.items()}
    best = max((mark for mark in splits if mark != " "), key=lambda mark: (parted[mark], names[mark]))
    rows = [row for row in splits[" "] if row]
    width = usual_width(rows)
    aligned = width > 1 and sum(len(row) == width for row in rows) >= max(0.9 * len(rows) - 2, 2)
    better = names[" "] > names[best] or not (names[best] or parted[best])
    return " " if aligned and better else best


def find_dialect(rows: list[list[str]], separator: str) -> Dialect:
    cells = pl.Series(list(islice(chain.from_iterable(rows), MOST_CELLS)), dtype=pl.String)
    return Dialect({",": ".", ";": ","}.get(separator), _marks_shown(cells))


def dialect_of(frame: pl.DataFrame) -> Dialect:
    """That of a table without a separator, by its text."""
    texts = [column.head(HEAD) for column in frame if column.dtype == pl.String]
    shown = _marks_shown(pl.concat(texts).head(MOST_CELLS)) if texts else ""
    return Dialect(None, shown) if shown else Dialect()


def _marks_shown(cells: pl.Series) -> str:
    cells = cells.filter(cells.str.contains("[.,][-0-9]")).str.strip_chars()
    dressed = cells.str.contains("[^-+0-9.,]")  # few are, and they take far longer
    if dressed.any():
        numbers = numerals.split(cells.filter(dressed)).filter(~pl.col("wordy"))
        cells = pl.concat([cells.filter(~dressed), numbers["digits"]])
    return "".join(mark for mark, count in numerals.decimal_marks(cells).items() if count)
