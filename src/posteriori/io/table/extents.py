"""How far the sheets of a workbook reach. Their reader keeps every empty cell, and aborts if memory runs out."""

import re
import zipfile
from functools import reduce

from posteriori.atomic import PathName
from posteriori.errors import InputError

MOST_CELLS = 2**26  # of a sheet that is nearly empty, at 32 bytes each
STATED = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)><(?!/)')


def check_extents(path: PathName) -> None:
    """The stated extent includes cells that are only formatted, so it tells only which sheets to search."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                stated = STATED.search(head := sheet.read(4096))
                if stated and _column(stated[1]) * int(stated[2]) > MOST_CELLS:
                    _check_filled(path, FILLED.findall(head + sheet.read()))


def _check_filled(path: PathName, cells: list[tuple[bytes, bytes]]) -> None:
    column = max({letters for letters, _ in cells}, key=_column, default=b"A")
    row = max((int(digits) for _, digits in cells), default=1)
    if _column(column) * row > max(MOST_CELLS, 100 * len(cells)):
        raise InputError(
            f"A sheet of '{path}' is nearly empty, but has cells as far as column {column.decode()} and row {row}. "
            "Delete the stray ones, or save the table as CSV."
        )


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)
