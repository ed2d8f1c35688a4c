"""How a column writes its numbers, dates or times. It is settled once for a table, and then reads every batch."""

import re
from typing import NamedTuple

import polars as pl

from posteriori.io.table import dates, numerals
from posteriori.io.table.numerals import OTHER_MARK, TRUTH
from posteriori.io.table.profiles import Profile
from posteriori.io.table.signs import Signs
from posteriori.io.table.text import measurements
from posteriori.model import Feature

MARK_NAMES = {".": "point", ",": "comma"}
GAP = "empty the cell if the value is missing"
IF_CATEGORIES = (
    "If they are categories, put a letter before each, or give them a categorical type in a data frame."
)


class Dialect(NamedTuple):
    """What a table says of its decimal mark.

    Attributes
    ----------
    usual
        The mark that goes with its separator, if any does.
    shown
        The marks that its first rows show.
    typed
        The columns of a workbook whose text was made from typed fractions.
    """

    usual: str | None = "."
    shown: str = ""
    typed: frozenset[str] = frozenset()

    @property
    def decimal(self) -> str:
        return self.shown[:1] or self.usual or "."

    @property
    def disagrees(self) -> bool:
        """As it does where codes such as 1.2 stand between semicolons."""
        return len({*self.shown, self.usual or self.decimal}) > 1


class Notation(NamedTuple):
    """What cannot be told is None, and a cell for which it matters is refused.

    Attributes
    ----------
    kind
        "number", "date" or "time".
    unit, bare
        The unit that numbers may have, and whether they may lack it.
    truths
        Whether the numbers are written as true and false.
    two_parts
        Whether a time such as 59:59 surely starts with the hours.
    """

    kind: str = "number"
    decimal: str | None = "."
    unit: str | None = None
    bare: bool = True
    day_first: bool | None = None
    truths: bool = False
    two_parts: bool = True

    @classmethod
    def of(
        cls, profile: Profile, dialect: Dialect, trained: Feature | None = None, ungrouped: bool = False
    ) -> Notation:
        """By the column's own cells where they tell, and else by the table and by how the model was `trained`.

        An `ungrouped` model took each mark for a decimal mark.
        """
        signs, known = profile.signs, trained or Feature("")
        kind = profile.kind if trained is None else (trained.kind or "number").replace("datetime", "date")
        if kind == "time":
            return cls(kind, two_parts=bool(signs.of_day or not signs.seconds))
        if kind == "date":
            shown = signs.day_first or signs.month_first
            return cls(kind, day_first=signs.day_first > signs.month_first if shown else known.day_first)
        unit = known.unit
        if trained is None and profile.kinds["measure"] > profile.kinds["number"]:
            unit = max(sorted(profile.units), key=profile.units.__getitem__)
        elif unit is None and len(profile.units) == 1:
            unit = if_named(next(iter(profile.units)), known.name)
        # A spreadsheet holds 12% as 0.12.
        bare = unit != "%" or bool(signs.large)
        decimal = _decimal_mark(signs, dialect, known.thousands, ungrouped)
        return cls("number", decimal, unit, bare, truths=profile.kinds["truth"] > profile.kinds["number"])

    def read(self, column: pl.Series) -> tuple[pl.Series, int | None]:
        """The values, and the first row that cannot be read, if there is one."""
        if column.dtype.is_temporal():
            values, fitting = dates.from_typed(column), dates.kind_of(column.dtype) == self.kind
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            values, fitting = column.cast(pl.Float64), self.kind == "number" and self.bare
        else:
            return self._read_text(column.cast(pl.String))
        return values, None if fitting else _first(values.is_not_nan())

    def _read_text(self, column: pl.Series) -> tuple[pl.Series, int | None]:
        if self.kind == "number" and self.decimal and self.bare:
            values = numerals.plain(column, self.decimal)
        else:
            values = column.clear(len(column)).cast(pl.Float64)
        if self.truths:
            values = values.set(~values.is_in([0.0, 1.0]).fill_null(True), None)
        if values.null_count() == column.null_count():
            return values, None
        # Each different cell is parsed once.
        seen = column.filter(values.is_null()).drop_nulls().unique()
        cells = measurements(seen)
        found = self._parse(cells)
        if self.kind == "number" and values.drop_nans().is_in([0.0, 1.0]).all():
            truths = cells.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=pl.Float64)
            found = truths if self.truths or truths.count() == cells.count() else found
        strays = seen.filter(found.is_null() & cells.is_not_null())
        if len(strays):
            return values, _first(column.is_in(strays.implode()))
        if found.count():
            values = values.fill_null(
                column.replace_strict(seen, found, default=None, return_dtype=pl.Float64)
            )
        return values, None

    def _parse(self, cells: pl.Series) -> pl.Series:
        """Null for what cannot be read, or could be read in two ways."""
        if self.kind == "time":
            return dates.hours(cells if self.two_parts else cells.str.replace(dates.TWO_PARTS, ""))
        if self.kind == "date":
            orders = (True, False) if self.day_first is None else (self.day_first,)
            return _agreed([dates.days(cells, order) for order in orders])
        digits, units, _ = numerals.split(cells)
        values = _agreed([numerals.parse(digits, mark) for mark in self.decimal or ".,"])
        fitting = (units == self.unit if self.unit else units.is_null()).fill_null(self.bare | (values == 0))
        return values.set(~fitting.fill_null(False), None)

    def problem(self, cell: str) -> str:
        """Why a cell cannot be read, and the remedy."""
        if self.kind == "number":
            return self._problem_of_number(cell)
        cells = pl.Series([cell])
        if self.kind == "time" and dates.are_times(cells)[0]:
            return (
                f"'{cell}' may be hours and minutes, or minutes and seconds, beside times of three parts. "
                "Write them all with hours, minutes and seconds, as 0:59:30."
            )
        if self.kind == "date" and any(dates.days(cells, order).count() for order in (True, False)):
            cause = "has its day and month in another order than the column's other dates"
            if self.day_first is None:
                cause = "may have the day first or the month, and no date in the column tells which"
            return f"'{cell}' {cause}. Write the dates as 2024-01-31."
        example = "14:30" if self.kind == "time" else "2024-01-31"
        return (
            f"'{cell}' is not a {self.kind}, in a column of {self.kind}s. Write it as {example}, or {GAP}. "
            f"{IF_CATEGORIES}"
        )

    def _problem_of_number(self, cell: str) -> str:
        cells = pl.Series([cell])
        digits, unit, _ = numerals.split(cells).row(0)
        if self.truths:
            return f"'{cell}' is neither true nor false, as the column's others are. Correct it, or {GAP}."
        if cells.str.contains(numerals.GRADE)[0]:
            return f"'{cell}' may be a grade or a negative number. If a number, put its sign first. {IF_CATEGORIES}"
        if cells.str.contains(numerals.BOUND)[0]:
            return (
                f"'{cell}' is a bound, in a column of numbers. Put a number in its place, such as half of a limit "
                "of detection, or empty the cell."
            )
        if dates.are_dates(cells)[0] or dates.are_times(cells)[0]:
            return f"'{cell}' is a date or time, in a column of numbers. Correct it, or {GAP}."
        if digits is None:
            return f"'{cell}' is not a number, in a column of numbers. Correct it, or {GAP}. {IF_CATEGORIES}"
        if unit is None and not self.bare:
            return (
                f"'{cell}' may be a share or a percentage, in a column of percentages. Write it with a % sign. "
                "If a workbook shows one, save the sheet as CSV, which keeps it."
            )
        if unit == "%" and self.unit is None:
            return (
                f"'{cell}' is in '%', in a column of numbers without a unit, which may be shares or percentages. "
                "Write it as those are written: 70% as 0.7, which is how a workbook holds it, or as 70."
            )
        if unit is not None and unit != self.unit:
            own = f"in '{self.unit}'" if self.unit else "without a unit"
            return f"'{cell}' is in '{unit}', in a column of numbers {own}. Write all values {own}. {IF_CATEGORIES}"
        if self.decimal is None:
            return (
                f"'{cell}' may have a thousands mark or a decimal mark, and no number in the column tells which. "
                "Write the column without thousands marks, or with other than three decimals."
            )
        return (
            f"'{cell}' is not a number with a decimal {MARK_NAMES[self.decimal]}, as the column's others are. "
            f"Write them all in one way. {IF_CATEGORIES}"
        )

    def is_final(self, profile: Profile, dialect: Dialect) -> bool:
        """Whether the rows so far settle it. A later cell that contradicts it is then refused."""
        signs = profile.signs
        if self.kind == "date":
            return bool(profile.known and (signs.day_first or signs.month_first or not signs.slashed))
        if self.kind == "time":
            return bool(signs.seconds or signs.of_day)
        guessed = dialect.disagrees or (dialect.decimal == "," and not dialect.shown)
        return bool(signs.point or signs.comma or (self.decimal and not guessed))

    def feature(self, name: str, profile: Profile) -> Feature:
        """What a model must remember of the column to read it in another table."""
        signs = profile.signs
        if self.kind == "date":
            order = self.day_first if signs.slashed else None
            return Feature(name, kind="datetime" if signs.clock else "date", day_first=order)
        if self.kind == "time":
            return Feature(name, kind="time")
        mark = self.decimal and OTHER_MARK[self.decimal]
        return Feature(
            name, unit=self.unit, thousands=mark if signs.grouped or mark in signs.doubtful else None
        )


def is_plain(profile: Profile, dialect: Dialect) -> bool:
    """Whether a column has nothing but bare numbers with decimal points."""
    notation = Notation.of(profile, dialect)
    return (
        0 < profile.known == profile.kinds["number"]
        and notation.decimal == "."
        and notation.is_final(profile, dialect)
    )


def if_named(unit: str, name: str) -> str | None:
    """The unit, if a column's name ends in it, as "weight (kg)" does. Under "%" there may be shares."""
    return unit if unit != "%" and re.search(rf"[\W_]{re.escape(unit)}s?[)\]]?$", name) else None


def _decimal_mark(
    signs: Signs, dialect: Dialect, trained_thousands: str | None, ungrouped: bool
) -> str | None:
    if signs.typed or signs.point or signs.comma:
        return "." if signs.typed or signs.point >= signs.comma else ","
    if len(signs.doubtful) != 1:
        return None if signs.doubtful else dialect.decimal
    (mark,) = signs.doubtful
    if ungrouped:
        may_be_decimal = dialect.shown != "," if mark == "." else "," in (dialect.usual, dialect.shown)
        may_group = False
    elif dialect.disagrees:
        may_be_decimal, may_group = False, mark == trained_thousands
    elif mark == dialect.decimal:
        # Whoever writes 1.300 for 1.3 would write 787.000.
        may_be_decimal, may_group = (
            True,
            bool(signs.last_zero and signs.hundreds) or mark == trained_thousands,
        )
    else:
        may_be_decimal = False
        may_group = bool(signs.hundreds or mark == trained_thousands or dialect.shown or dialect.usual == ".")
    readings = {(True, False): mark, (False, True): OTHER_MARK[mark]}
    return readings.get((may_be_decimal, may_group))


def _agreed(readings: list[pl.Series]) -> pl.Series:
    first, last = readings[0], readings[-1]
    return first.set(first.ne_missing(last), None)


def _first(flags: pl.Series) -> int | None:
    return flags.arg_true()[0] if flags.any() else None
