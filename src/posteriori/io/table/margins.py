"""Rows at the edges of a table that are no cases: units under the header, and totals at the foot."""

import math
import re
from collections.abc import Callable
from itertools import compress

import numpy as np
import polars as pl

from posteriori.io.table import numerals
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Notation
from posteriori.io.table.text import measurements
from posteriori.model import canonical

GLANCE = 100  # rows that show what a column holds
ENOUGH_ROWS = 20  # for a word that none of them has to be no category
MOST_TOTALS = 8
LONGEST_UNIT = 24
SYMBOL = r"[pnµμumcdhkMGT]?(m|g|s|[lL]|mol|M|Hz|Pa|bar|N|J|Wh?|V|Ah?|Ω|S|B|Gy|Sv|Bq|cal|I?U|Eq|Hg)|mmHg|[hdtKCF]|fL"
UNIT_WORD = (
    r"(?i:(sec|second|min|minute|hr|hour|day|week|month|yr|year|lb|oz|ft|mile|inch|meter|metre|gram|deg|degree"
    r"|unit|point|count|cell|pc)s?|in|ha|ppm|ppb|bpm|rpm|mph|psi|px|db|percent|score|jahre|tage|std|stück)"
)
UNIT_PART = re.compile(rf"{SYMBOL}|{UNIT_WORD}|T?(EUR|USD|GBP|CHF|JPY)|Mio|Tsd|[kMT]")
SUMS = "(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt"
PERIOD = r"( ?\(.*\)| [-0-9/]+)?:?"
TOTAL = re.compile(rf"({SUMS}|mean|median|mittelwert){PERIOD}")
# What the numbers of such a row must be, where its name is not enough. "Total knee replacement" may be a category.
SUMMARIES: dict[str, Callable[[np.ndarray], float]] = {
    rf"({SUMS})\b.*": np.sum,
    rf"(mean|average|mittelwert|durchschnitt){PERIOD}": np.mean,
    rf"median{PERIOD}": np.median,
    r"min(imum)?[.:]?": np.min,
    r"max(imum)?[.:]?": np.max,
    r"(n|count|anzahl):?": len,
}
# These count only beside a total or a mean: Max may be a person, and SD a state.
STATISTIC = re.compile(
    r"(sd|sem?|st(an)?d.{0,12}|stabw|variance|min(imum)?|max(imum)?|range|n|count|anzahl)[.:]?"
)
NAMED = rf"(?i)^\s*({'|'.join(SUMMARIES)}|{STATISTIC.pattern})\s*$"


def units_in(first: Batch) -> dict[str, str]:
    """The unit of each column that has one. There are none if the first row may be a case."""
    row = first.frame.head(1)
    if len(first) < 2 or any(column.dtype != pl.String and column.count() for column in row):
        return {}
    texts = measurements(pl.Series(row.row(0), dtype=pl.String))
    cells = {column: cell for column, cell in zip(row.columns, texts, strict=True) if cell}
    below = first[1:GLANCE]
    if not any(map(_is_unit, cells.values())) or any(_is_value(first, column) for column in cells):
        return {}
    numeric = [column for column in cells if _holds_numbers(below, column)]
    units = {column: numerals.unit_named(cells[column]) for column in numeric if cells[column] != "[-]"}
    words = [
        column for column in cells if below.profile(column).kind == "text" and cells[column][0] not in "(["
    ]
    # Beside a category, one word in place of a number is more likely a mistake.
    return (
        units if any(_is_unit(cells[column]) for column in units) and len(units) > min(len(words), 1) else {}
    )


def _is_unit(cell: str) -> bool:
    """Whether it is surely one, unlike "pending" or "n.d."."""
    if cell[0] == "[" and cell[-1] == "]":
        return True
    parts = re.findall(r"[^\W\d_²³]+", cell.removeprefix("x10"))
    symbolic = bool(parts or re.search("[%‰°$€£¥]", cell))
    return symbolic and len(cell) <= LONGEST_UNIT and all(map(UNIT_PART.fullmatch, parts))


def _is_value(first: Batch, column: str) -> bool:
    """Whether the first cell is a number, a bound, a date or a time, or occurs again."""
    cells = first.frame[column]
    if (cells[1:GLANCE] == cells[0]).any():
        return True
    return not (first[:1].profile(column).kinds["word"] or cells[0].startswith("1/"))  # 1/s is a unit


def _holds_numbers(batch: Batch, column: str) -> bool:
    profile = batch.profile(column)
    return profile.kind == "number" and profile.kinds["number"] + profile.kinds["measure"] > 0


def totals_in(last: Batch, whole: bool, is_known: Callable[[str, str], bool]) -> int:
    """How many rows at the end of the last batch, which may be the `whole` table, are totals or other statistics.

    `is_known` tells whether a column's word is a category for some reason outside this batch.
    """
    found, words = 0, list[str]()
    for count in range(1, min(len(last) - whole, MOST_TOTALS) + 1):
        rows = last[: len(last) - count + 1]
        if (column := _named_as_totals(rows, is_known)) is None:
            break
        words.append(word := canonical(rows[-1:].text(column)[0]))
        statistics = sum(bool(STATISTIC.fullmatch(each)) for each in words)
        if STATISTIC.fullmatch(word):
            sure = 1 < statistics < count and _sums_up(rows, word)
        else:
            # In a short table, even "total" may be a category that has not come up before.
            above = rows[:-1].profile(column)
            rare = not whole or (len(rows) > ENOUGH_ROWS and bool(TOTAL.fullmatch(word)))
            sure = rare or (above.known > 0 and above.kind != "text") or _sums_up(rows, word)
        found = count if sure else found
    return found


def _named_as_totals(batch: Batch, is_known: Callable[[str, str], bool]) -> str | None:
    """The column in which the last row has such a name, if no other row has it, and the row has no other words."""
    row = batch[-1:]
    texts = [column.name for column in row.frame if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    cells = pl.Series([row.frame[name][0] for name in texts], dtype=pl.String)
    named = list(compress(texts, cells.str.contains(NAMED)))
    if not named or any(row.profile(name).kinds["word"] for name in texts if name not in named):
        return None
    # A table of costs has its classes in the header too.
    others = {*map(canonical, batch.frame.columns)}
    for name in named:
        word = canonical(row.text(name)[0])
        earlier = map(canonical, filter(None, batch[:-1].counts(name)))
        if word in others or word in earlier or is_known(name, word):
            return None
    return named[0]


def _sums_up(batch: Batch, word: str) -> bool:
    """Whether at least half of the last row's numbers are what its name says of those above them."""
    fits, statistics = [], [each for name, each in SUMMARIES.items() if re.fullmatch(name, word)]
    for column in batch.frame:
        if column.dtype.is_nested() or batch.profile(column.name).kind != "number":
            continue
        values = Notation.of(batch.profile(column.name), batch.dialect).read(column)[0]
        if values[-1] and len(above := values[:-1].drop_nulls().to_numpy()) > 1:
            fits.append(any(math.isclose(each(above), values[-1], rel_tol=0.005) for each in statistics))
    return 2 * sum(fits) >= len(fits) > 0
