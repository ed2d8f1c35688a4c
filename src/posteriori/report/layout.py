"""Laying out plain text."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from posteriori.errors import printable

MORE_DIGITS = 3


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


def bullets(heading: str, items: Sequence[str]) -> list[str]:
    """A list under its heading, as one part of a text, or as none if it is empty."""
    return ["\n".join([f"{heading}:", *(paragraph(item, "  - ") for item in items)])] if items else []


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def estimate(measure: Mapping[str, Any], form: str = ".1%") -> tuple[str, str]:
    """A value and its interval, with as many more digits as it takes to tell the value from the ends."""
    if measure["value"] is None:
        return "–", ""
    if not measure["interval"]:
        return format(measure["value"], form), ""
    numbers, (flags, _, rest) = [measure["value"], *measure["interval"]], form.partition(".")
    for more in range(MORE_DIGITS + 1):
        value, low, high = (format(each, f"{flags}.{int(rest[:-1]) + more}{rest[-1]}") for each in numbers)
        if len({value, low, high}) == len(set(numbers)):
            break
    dash = " to " if low.startswith("-") else "–"
    return value, f"{low.removesuffix('%')}{dash}{high}"


def with_interval(measure: Mapping[str, Any], form: str = ".1%") -> str:
    value, interval = estimate(measure, form)
    return f"{value} ({interval})" if interval else value


def area_format(areas: Sequence[float]) -> str:
    """Small areas get more decimals."""
    if sum(areas) >= 1e4:
        return ",.0f"
    return ",.2f" if sum(areas) >= 10 else ",.4f"
