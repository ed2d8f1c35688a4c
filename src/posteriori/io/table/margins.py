"""Rows at the edges of a table that are no cases: units under the header, and totals at the foot."""

import math
from itertools import compress

import polars as pl

from posteriori.io.table import numerals
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Notation
from posteriori.io.table.text import measurements

GLANCE = 100  # rows that show what a column holds
ENOUGH_ROWS = 20  # for a word that none of them has to be no category
MOST_TOTALS = 5
UNIT = r"^[(\[].*[)\]]$|^[^<>≤≥]{1,16}$"
TOTAL = (
    r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|mean|average|median|mittelwert)"
    r"( ?\(.*\))?:?\s*$"
)


def units_in(first: Batch) -> dict[str, str] | None:
    """The unit of each column that has one, if the first row holds units rather than a case."""
    row = first.frame.head(1)
    if len(first) < 2 or any(column.dtype != pl.String and column.count() for column in row):
        return None
    cells = measurements(pl.Series(row.row(0), dtype=pl.String))
    if numerals.split(cells)["digits"].filter(~cells.str.contains("^1/")).count():  # but 1/s is a unit
        return None
    below, units, words = first[1:GLANCE], {}, []
    for column, cell, short in zip(row.columns, cells, cells.str.contains(UNIT), strict=True):
        if cell is None:
            continue
        if not short or (below.frame[column] == row[column][0]).any():
            return None
        profile = below.profile(column)
        if profile.kinds["number"] and profile.kind == "number":
            units[column] = numerals.unit_named(cell)
        elif first[:1].profile(column).kind != "text":
            return None
        elif profile.kind == "text" and cell[0] not in "([":
            words.append(cell)
    # Beside a category, one word in place of a number is more likely a mistake.
    return units if len(units) > min(len(words), 1) else None


def totals_in(last: Batch, whole: bool) -> int:
    """How many rows at the end are totals or means. Unless the batch is the `whole` table, many came before it."""
    found = 0
    for count in range(1, min(len(last), MOST_TOTALS + 1)):
        rows = last[: len(last) - count + 1]
        if (column := _named_as_totals(rows)) is None:
            break
        # In a short table, "total" may be a category that has not come up before.
        short = whole and len(rows) <= ENOUGH_ROWS and rows[:-1].profile(column).kind == "text"
        if not short or any(_adds_up(rows, name) for name in rows.frame.columns):
            found = count
    return found


def _named_as_totals(batch: Batch) -> str | None:
    """The column in which the last row has such a name, if no other row has it, and the row has no other words."""
    above, row = batch[:-1], batch[-1:]
    texts = [column.name for column in row.frame if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    cells = pl.Series([row.frame[name][0] for name in texts], dtype=pl.String)
    named = list(compress(texts, cells.str.contains(TOTAL)))
    if not named or (above.text(named[0]) == row.text(named[0])[0]).any():
        return None
    return None if any(row.profile(name).kinds["word"] for name in texts if name not in named) else named[0]


def _adds_up(batch: Batch, name: str) -> bool:
    if batch.frame[name].dtype.is_nested():
        return False
    values, stray = Notation.of(batch.profile(name), batch.dialect).read(batch.frame[name])
    if stray is not None or not values[-1]:
        return False
    above = values[:-1].drop_nulls().to_numpy()
    return len(above) > 1 and any(
        math.isclose(each, values[-1], rel_tol=0.005) for each in (above.sum(), above.mean())
    )
