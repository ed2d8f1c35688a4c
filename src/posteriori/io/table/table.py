"""A table in batches. No row is dropped uncounted, and no cell is changed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice

import numpy as np
import polars as pl

from posteriori.atomic import PathName
from posteriori.errors import InputError, counted, unknown
from posteriori.io.formats import suffix
from posteriori.io.table import margins
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Dialect
from posteriori.io.table.profiles import Profile
from posteriori.io.table.text import bare
from posteriori.model import canonical

BATCH_CELLS = 300_000
MOST_COLUMNS = 100_000


class Table(ABC):
    """A table that can be read more than once.

    Attributes
    ----------
    columns
        The header's cells. A blank one is called "column 1" and so on, and is listed in `unnamed`.
    names
        Each column's name without stray spaces.
    units
        Those in a row under the header, once the first batch has been read.
    is_long
        Whether more batches follow the first, once that has been read.
    profiles
        Of the columns that have been surveyed to the end.
    known
        The canonical names of a model's categories and classes. A row that bears one is a case.
    """

    dialect, is_long = Dialect(), False

    def __init__(self, path: PathName, header: Sequence[str], above: int = 0) -> None:
        check_width(path, len(header))
        self.path, self._above, self._skipped = path, above, Counter[str]()
        self.known = set[str]()
        self._totals: int | None = None
        self.units, self.profiles = dict[str, str](), dict[str, Profile]()
        self.columns = [cell if cell.strip() else f"column {j + 1}" for j, cell in enumerate(header)]
        self.unnamed = [name for name, cell in zip(self.columns, header, strict=True) if not cell.strip()]
        self.names = dict(zip(self.columns, bare(pl.Series(self.columns, dtype=pl.String)), strict=True))
        self._exact = {name: column for column, name in self.names.items()}
        if len(self._exact) < len(header):
            twice = Counter(self.names[column] for column in self.columns).most_common(1)[0][0]
            raise InputError(f"'{path}' has two columns named '{twice}'. Rename one.")

    def find(self, name: str) -> str:
        """The column of this name. Case and spaces matter only where they tell two columns apart."""
        if name in self._exact:
            return self._exact[name]
        alike = [column for column, each in self.names.items() if canonical(each) == canonical(name)]
        if len(alike) != 1:
            raise unknown("column", name, self.names.values(), f"'{self.path}'")
        return alike[0]

    def batches(self) -> Iterator[Batch]:
        """The cases. A row of units and any last rows of totals are none."""
        if "head" in vars(self) and not self.is_long:
            yield self.head
            return
        self._skipped, batches = Counter(), filter(len, self._read())
        if (batch := next(batches, None)) is None:
            raise InputError(f"'{self.path}' has a header but no rows. Check that it is the right file.")
        if units := margins.units_in(batch):
            self.units, batch = units, batch[1:]
            self._skipped["under the header for holding units"] = 1
        earlier = 0
        for following in batches:
            self.is_long = True
            yield batch
            batch, earlier = following, earlier + 1
        if self._totals is None:
            self._totals = margins.totals_in(batch, not earlier, partial(self._has, earlier))
        totals = self._skipped["at the end for holding totals"] = self._totals
        if totals < len(batch):
            yield batch[: len(batch) - totals]

    @cached_property
    def head(self) -> Batch:
        """The first batch."""
        return next(self.batches())

    def expect_numbers(self, columns: Iterable[str]) -> None:  # noqa: B027
        """A hint that these columns will not be wanted as text, and that the table will be read again."""

    def last_batches(self) -> Iterator[Batch]:
        """As `batches`, but whatever was kept of them is let go."""
        return self.batches()

    @property
    def notes(self) -> list[str]:
        """What was skipped, once the batches have been read."""
        counts = {"above the header": self._above} | self._skipped
        return [f"{counted(count, 'row')} skipped {why}." for why, count in counts.items() if count]

    @abstractmethod
    def _read(self) -> Iterator[Batch]: ...

    def _has(self, batches: int, column: str, word: str) -> bool:
        """Whether a canonical word is known, or in a column of so many first batches, which are read again."""
        skipped, self._skipped = self._skipped, Counter()
        cells = (
            cell for batch in islice(filter(len, self._read()), batches) for cell in batch.counts(column)
        )
        found = word in self.known or word in map(canonical, filter(None, cells))
        self._skipped = skipped
        return found

    def _filled(self, frame: pl.DataFrame, lines: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        blank = np.ones(len(frame), bool)
        for column in frame:
            empty = (
                column.str.strip_chars().fill_null("") == ""
                if column.dtype == pl.String
                else column.is_null()
            )
            blank &= empty.to_numpy()
            if not blank.any():
                return frame, lines
        self._skipped["for being blank"] += int(blank.sum())
        return frame.filter(~blank), lines[~blank]


def check_width(path: PathName, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"'{path}' has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that each case is a row, or keep fewer columns."
        )


@contextmanager
def readable(
    path: PathName, failure: type[BaseException] | tuple[type[BaseException], ...]
) -> Iterator[None]:
    try:
        yield
    except failure as error:
        panic = isinstance(error, pl.exceptions.PanicException)  # whose words are about Polars' own code
        cause = "it is damaged, or of an unusual kind" if panic else str(error).partition("\n")[0]
        raise InputError(f"Cannot read '{path}' as {suffix(path)} ({cause}). Export it again.") from None
