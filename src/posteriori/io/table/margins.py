"""Rows at the edges of a table that are no cases: units under the header, and totals at the foot."""

import math
from itertools import compress

import polars as pl

from posteriori.io.table import numerals
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Notation
from posteriori.io.table.text import measurements
from posteriori.model import canonical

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
    if not cells.count():  # dashes, for numbers without a unit
        dashes = [column for column in row.columns if row[column][0] == "-"]
        are_gaps = len(dashes) == row.width or any((below.frame[column] == "-").any() for column in dashes)
        return {} if dashes and not are_gaps else None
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


def totals_in(last: Batch, before: Batch | None) -> int:
    """How many rows at the end of the last batch are totals or means, given any batch `before` it."""
    found = 0
    for count in range(1, min(len(last) - (before is None), MOST_TOTALS) + 1):
        rows = last[: len(last) - count + 1]
        if (column := _named_as_totals(rows, before)) is None:
            break
        # In a short table, "total" may be a category that has not come up before.
        short = before is None and len(rows) <= ENOUGH_ROWS and rows[:-1].profile(column).kind == "text"
        if not short or _adds_up(rows):
            found = count
    return found


def _named_as_totals(batch: Batch, before: Batch | None) -> str | None:
    """The column in which the last row has such a name, if no other row has it, and the row has no other words."""
    row = batch[-1:]
    texts = [column.name for column in row.frame if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    cells = pl.Series([row.frame[name][0] for name in texts], dtype=pl.String)
    if not (named := list(compress(texts, cells.str.contains(TOTAL)))):
        return None
    word = canonical(row.text(named[0])[0])
    earlier = [cell for rows in (batch[:-1], before) if rows for cell in rows.counts(named[0]) if cell]
    if word in map(
        canonical, [*earlier, *batch.frame.columns]
    ):  # a table of costs has its classes in the header too
        return None
    return None if any(row.profile(name).kinds["word"] for name in texts if name not in named) else named[0]


def _adds_up(batch: Batch) -> bool:
    """Whether at least half of the last row's numbers are the sum or the mean of those above them."""
    fits = []
    for column in batch.frame:
        if column.dtype.is_nested() or batch.profile(column.name).kind != "number":
            continue
        values = Notation.of(batch.profile(column.name), batch.dialect).read(column)[0]
        if values[-1] and len(above := values[:-1].drop_nulls().to_numpy()) > 1:
            fits.append(
                any(math.isclose(each, values[-1], rel_tol=0.005) for each in (above.sum(), above.mean()))
            )
    return 2 * sum(fits) >= len(fits) > 0
