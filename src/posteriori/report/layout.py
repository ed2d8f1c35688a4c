"""Laying out plain text. Names come from users' files, so nothing in them may steer a terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any


def printable(text: object) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def table(columns: Mapping[str, Sequence[Any]], left: int = 1) -> str:
    """Columns under their headings, the first few aligned left and the others right."""
    cells = [[printable(cell) for cell in (heading, *values)] for heading, values in columns.items()]
    padded = [
        [(cell.ljust if i < left else cell.rjust)(max(map(len, column))) for cell in column]
        for i, column in enumerate(cells)
    ]
    return "\n".join(("  " + "   ".join(row)).rstrip() for row in zip(*padded, strict=True))


def paragraph(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(printable(text), 100, initial_indent=bullet, subsequent_indent=indent)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
