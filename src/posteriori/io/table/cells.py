"""What the cells of a table mean: numbers, text, or nothing."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from posteriori.errors import InputError
from posteriori.model import canonical

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
BINARY = {"false": 0.0, "true": 1.0, "0": 0.0, "1": 1.0}
# Also what a person takes for a number and we refuse, such as 1,234.5 or 12%: it must not become a category.
NUMERAL = r"(?i)^[-+−($€£\s]*([.,]?\d[\d.,'’\s]*(e[-+]?\d+)?|inf|infinity)[-%$€£)\s]*$"
FORMULA = r"[=@\t\r]|[-+].*[^\d.]"  # how a cell starts that a spreadsheet would run


def guarded(column: pl.Series) -> pl.Series:
    """Text that a spreadsheet will not run. `text` takes the guard off again."""
    return column.str.replace(f"(?s)^({FORMULA})", "'$1")


def bare(column: pl.Series) -> pl.Series:
    """Cells without the spaces around them or the guard, and with accents in one form."""
    return column.str.strip_chars().str.normalize("NFC").str.replace(f"(?s)^'({FORMULA})", "$1")


def _cleaned(column: pl.Series) -> pl.Series:
    column = bare(column)
    return column.set(column.str.to_lowercase().is_in(MISSING).fill_null(False), None)


@dataclass(frozen=True)
class Batch:
    """Some rows of a table.

    Attributes
    ----------
    frame
        The cells as the file has them: typed from Parquet, and otherwise text.
    lines
        The number of each row in the file, for messages.
    place
        What precedes that number, such as "'a.csv', line".
    """

    frame: pl.DataFrame
    lines: np.ndarray
    place: str
    decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, name: str, problem: str) -> InputError:
        return InputError(f"{self.place} {self.lines[row]}, column '{name.strip()}': {problem}")

    def text(self, name: str) -> pl.Series:
        """The cells without spaces around them, and null where missing."""
        return _cleaned(self._strings(name))

    def numerals(self, name: str) -> tuple[int, int]:
        """How many cells look like numbers, and how many are not missing."""
        column = self.frame[name]
        if column.dtype in (pl.Categorical, pl.Enum):
            return 0, column.count()
        if (plain := self._plain(name)) is not None:
            known = plain.fill_nan(None).count()
            return known, known
        text = self.text(name)
        return text.count() if _is_binary(text) else int(text.str.contains(NUMERAL).sum()), text.count()

    def numbers(self, name: str) -> np.ndarray:
        """Floats, with NaN for what is missing. Anything else is refused."""
        values = self._plain(name)
        if values is None:
            values = self._typed(name)
        if (infinite := values.is_infinite()).any():
            raise self.error(infinite.arg_true()[0], name, "the value is infinite. Correct it, or empty it.")
        return values.to_numpy()

    def positions(self, name: str, known: dict[str, int]) -> np.ndarray:
        """What `known` holds for the canonical form of each cell, or NaN."""
        raw = self._strings(name)
        seen = raw.drop_nulls().unique()  # cleaning each different cell once is far quicker
        places = [None if cell is None else _look_up(known, cell) for cell in _cleaned(seen)]
        found = pl.Series(places, dtype=pl.Float64)
        return raw.replace_strict(seen, found, default=None, return_dtype=pl.Float64).to_numpy()

    def counts(self, name: str) -> Counter[str | None]:
        """How often each cleaned cell occurs, in the order of first occurrence."""
        found = self._strings(name).to_frame("cell").group_by("cell", maintain_order=True).len()
        counts = Counter[str | None]()
        for cell, count in zip(_cleaned(found["cell"]), found["len"], strict=True):
            counts[cell] += count
        return counts

    def _strings(self, name: str) -> pl.Series:
        column = self.frame[name]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            raise self.error(0, name, f"{column.dtype} is neither numbers nor text. Leave the column out.")
        return column.cast(pl.String)

    def _plain(self, name: str) -> pl.Series | None:
        """The column as floats, if it needs no cleaning, as most do not."""
        column = self.frame[name]
        typed = column.dtype.is_numeric() or column.dtype == pl.Boolean
        if not typed and (column.dtype != pl.String or self.decimal_comma):
            return None
        values = column.cast(pl.Float64, strict=False)
        return values if values.null_count() == column.null_count() else None

    def _typed(self, name: str) -> pl.Series:
        """Numbers as people type them."""
        text = self.text(name)
        if _is_binary(text):
            return text.str.to_lowercase().replace_strict(BINARY, default=None, return_dtype=pl.Float64)
        # Beside decimal commas, a point may group thousands, so it is made unreadable.
        marks = {"−": "-", ",": ".", ".": ","} if self.decimal_comma else {"−": "-"}
        values = text.str.replace_many(marks).cast(pl.Float64, strict=False)
        if (stray := values.is_null() & text.is_not_null()).any():
            row, mark = stray.arg_true()[0], "comma" if self.decimal_comma else "point"
            raise self.error(
                row,
                name,
                f"'{text[row]}' is not a plain number, in a column of numbers. Write it with a decimal {mark} "
                "and no unit or thousands separator, or empty the cell if the value is missing. If the values are "
                "categories, give the column a categorical type, in a data frame or in Parquet.",
            )
        return values


def _look_up(known: dict[str, int], cell: str) -> int | None:
    """3 and 3.0 are one category, unless both are known. A gap makes pandas hold the one as the other."""
    key = canonical(cell)
    other = key.removesuffix(".0") if key.endswith(".0") else f"{key}.0"
    return known.get(key, known.get(other))


def _is_binary(text: pl.Series) -> bool:
    return text.str.to_lowercase().is_in(list(BINARY)).all()
