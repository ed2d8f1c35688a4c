"""A batch of a table's rows, and what its cells mean: numbers, categories, or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from posteriori.errors import InputError
from posteriori.io.table.notation import Dialect, Notation
from posteriori.io.table.profiles import Profile
from posteriori.io.table.text import NA, bare, cleaned
from posteriori.model import canonical

IF_UNITS = "If the row holds units, put each in square brackets."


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
    dialect: Dialect = field(default_factory=Dialect)
    _profiles: dict[str, Profile] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Batch:
        return Batch(self.frame[rows], self.lines[rows], self.place, self.dialect)

    def error(self, row: int, name: str, problem: str) -> InputError:
        return InputError(f"{self.place} {self.lines[row]}, column '{name.strip()}': {problem}")

    def text(self, name: str, but: Sequence[str] = ()) -> pl.Series:
        """The cells without spaces around them, and null where missing, `but` for some codes such as NA."""
        cells = self._strings(name)
        return (
            bare(cells).zip_with(bare(cells).is_in(but).fill_null(False), cleaned(cells))
            if but
            else cleaned(cells)
        )

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = Profile.of(self._column(name))
            self._profiles[name].signs.typed = int(name in self.dialect.typed)
        return self._profiles[name]

    def numbers(self, name: str, notation: Notation | None = None) -> np.ndarray:
        """Floats, with NaN for what is missing. Anything else is refused. By default this batch shows the notation."""
        column, notation = self._column(name), notation or Notation.of(self.profile(name), self.dialect)
        values, stray = notation.read(column)
        if stray is not None:
            problem = notation.problem(str(column[stray]).strip())
            may_be_unit = stray == 0 and notation.kind == "number" and self[:1].profile(name).kinds["word"]
            raise self.error(stray, name, f"{problem} {IF_UNITS}" if may_be_unit else problem)
        numbers = values.to_numpy()
        if (infinite := np.isinf(numbers)).any():
            raise self.error(int(infinite.argmax()), name, "the value is infinite. Correct it, or empty it.")
        return numbers

    def positions(self, name: str, known: Mapping[str, int]) -> np.ndarray:
        """What `known` holds for each cell, or NaN. Case matters only if it tells two of its keys apart."""
        raw = self._strings(name)
        seen = raw.unique().drop_nulls()  # looking each different cell up once is far quicker
        found = [known.get(cell) for cell in seen.to_list()]
        if None in found:
            found = list(map(_Places(known).of, bare(seen), cleaned(seen), strict=True))
        return raw.replace_strict(
            seen, pl.Series(found, dtype=pl.Float64), default=None, return_dtype=pl.Float64
        ).to_numpy()

    def counts(self, name: str) -> Counter[str | None]:
        """How often each cleaned cell occurs, in the order of first occurrence. NA is kept: it may be a code."""
        found = self._strings(name).to_frame("cell").group_by("cell", maintain_order=True).len()
        counts = Counter[str | None]()
        for cell, kept, count in zip(bare(found["cell"]), cleaned(found["cell"]), found["len"], strict=True):
            counts[cell if cell in NA else kept] += count
        return counts

    def gaps(self, name: str, but: Sequence[str]) -> int:
        """How many cells are missing, given some categories."""
        counts = self.counts(name)
        return counts[None] + sum(counts[code] for code in NA if code not in but)

    def _column(self, name: str) -> pl.Series:
        column = self.frame[name]
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise self.error(0, name, f"{column.dtype} is neither numbers nor text. Leave the column out.")
        return column

    def _strings(self, name: str) -> pl.Series:
        column = self._column(name)
        return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)


@dataclass
class _Places:
    known: Mapping[str, int]

    def of(self, cell: str, kept: str | None) -> int | None:
        """3 and 3.0 are one category, unless both are known. A gap makes pandas hold the one as the other."""
        if cell in self.known or kept is None:
            return self.known.get(cell)
        key = canonical(cell)
        other = key.removesuffix(".0") if key.endswith(".0") else f"{key}.0"
        return self._caseless.get(key, self._caseless.get(other))

    @cached_property
    def _caseless(self) -> dict[str, int]:
        folded = {canonical(key): place for key, place in self.known.items()}
        return folded if all(folded[canonical(key)] == place for key, place in self.known.items()) else {}
