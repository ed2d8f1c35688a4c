"""Columns that say who a row is about, rather than what it is like. They are judged on a table's first batch."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from posteriori.data.words import is_free_text
from posteriori.io.table.cells import Batch
from posteriori.io.table.notation import Notation

PEOPLE = "patient|subject|participant|individual|donor|respondent|subj"
PERHAPS_PEOPLE = "person|animal|customer|client|user|case|pat"  # "user" may also be a share of the processor
NUMBERED = "id|identifier|no|nr|num|number|code|name|key"
SUBJECT = re.compile(rf"({PEOPLE})s?|u?({PEOPLE}|{PERHAPS_PEOPLE}) ?({NUMBERED})|pid|mrn")
PERHAPS_SUBJECT = re.compile(PERHAPS_PEOPLE)
PERSONAL = re.compile(
    r"dob|date of birth|birth ?(date|day)|ssn|e ?mail|phone|(.*(first|last|full|sur) ?)?name"
)
ID = re.compile(r"(.* )?(id|uuid|identifier)")
# With another whole number in every row, these are ids too. Otherwise they may be counts or categories.
RECORDS = "row|record|sample|case|obs|observation|serial|account|order"
SERIAL = re.compile(rf"(.* )?(id|no|nr|key|code)|({RECORDS})( (code )?num(ber)?)?|number|index|idx|unnamed 0")
FEW, SOME, MANY = 4, 10, 20  # values that a column needs; the plainer the other signs, the fewer
FEW_ROWS = 12  # for each value. A category has more
PURE, MOSTLY_PURE = 0.9, 0.6  # how far the rows of one value agree in class, where chance is 0
ALIKE = 0.5  # how far they agree in their measurements
MOST_MEASUREMENTS = 32


class Identifiers(NamedTuple):
    """The column of the repeated subject, if there is one, and all the columns that are no features."""

    subject: str | None
    columns: list[str]


def find_identifiers(
    batch: Batch, columns: Sequence[str], y: np.ndarray, groups: np.ndarray | None, *, whole: bool
) -> Identifiers:
    """`y` numbers the class of each row. With the user's own `groups`, no subject is sought.

    Unless the batch is the `whole` table, a subject's other rows may be yet to come.
    """
    frame = batch.frame[[name for name in columns if not batch.frame[name].dtype.is_nested()]]
    counts = dict(
        zip(frame.columns, frame.select(pl.all().n_unique()).row(0) if frame.width else (), strict=True)
    )
    hints = SUBJECT, PERHAPS_SUBJECT, PERSONAL, ID
    hinted = [name for name in counts if any(each.fullmatch(_words(name)) for each in hints)]
    repeating = [name for name, count in counts.items() if SOME <= count <= 0.75 * len(y)]
    worded = [name for name in counts if name not in hinted and batch.profile(name).kind == "text"]
    texts = [name for name in worded if is_free_text(name, batch.text(name))]
    repeating = [name for name in repeating if name not in texts]
    text = _repeated_text(batch, texts, counts) if groups is None else None
    serials = [name for name, count in counts.items() if count == len(y) >= MANY and _is_serial(batch, name)]
    if not (hinted or repeating or groups is not None):
        return Identifiers(text, serials)
    # In a copied row every value repeats, but for its id. That says nothing of subjects.
    ids = [name for name, count in counts.items() if count == len(y) and not _is_measured(batch, name)]
    compared = frame.drop(ids) if len(ids) < frame.width else frame
    rows = _Rows(batch, list(counts), np.unique(compared.hash_rows().to_numpy(), return_index=True)[1], y)
    found = {name: _Column(rows, name) for name in dict.fromkeys(hinted + repeating)}
    named = [name for name in hinted if found[name].fits_its_name()]
    subjects = [
        name for name in named if found[name].repeats or (not whole and SUBJECT.fullmatch(_words(name)))
    ]
    subjects += [name for name in repeating if found[name].acts_as_a_subject()]
    subject = min(subjects, key=lambda name: found[name].rank) if subjects and groups is None else None
    if subject is not None:
        groups = number_cells(batch, subject)
        named += [name for name in subjects if not found[name].measured or name in hinted]
    if groups is not None:
        size = len(np.unique(groups))
        alike = [name for name, count in counts.items() if max(0.8 * size, MANY) <= count <= size + 1]
        named += [
            name
            for name in alike
            if name not in texts
            and batch.profile(name).kind in ("text", "date")
            and _follows(number_cells(batch, name), groups)
        ]
    return Identifiers(subject or text, [name for name in columns if name in named + serials])


class _Rows:
    """The distinct rows of a batch, at some `places` in it."""

    def __init__(self, batch: Batch, columns: list[str], places: np.ndarray, y: np.ndarray) -> None:
        self.batch, self.places, self.y, self._columns = batch, places, y[places], columns

    @cached_property
    def deviations(self) -> dict[str, np.ndarray]:
        """For some columns of numbers, how far each row's rank lies from the mean of its class."""
        numbers = [
            name for name in sorted(self._columns)[:MOST_MEASUREMENTS] if not _is_text(self.batch, name)
        ]
        ranks = {name: number_cells(self.batch, name)[self.places] for name in numbers}
        return {name: each - _means(each, self.y)[self.y] for name, each in ranks.items()}


class _Column:
    """A column's known values, numbered in rising order."""

    def __init__(self, rows: _Rows, name: str) -> None:
        self._rows, self._name, self.words = rows, name, _words(name)
        values = number_cells(rows.batch, name)[rows.places]
        self._known = values >= 0
        self.values, self.y = np.unique(values[self._known], return_inverse=True)[1], rows.y[self._known]
        self.sizes = np.bincount(self.values)
        self.repeats = len(self.values) - len(self.sizes)
        self.chance = float(
            ((np.bincount(self.y) / max(len(self.y), 1)) ** 2).sum()
        )  # that two classes agree

    @cached_property
    def text(self) -> bool:
        return _is_text(self._rows.batch, self._name)

    @cached_property
    def measured(self) -> bool:
        return _is_measured(self._rows.batch, self._name)

    @property
    def rank(self) -> tuple[bool, ...]:
        """The lowest is the likeliest subject."""
        subject = SUBJECT.fullmatch(self.words) or PERHAPS_SUBJECT.fullmatch(self.words)
        return not subject, self.measured, not ID.fullmatch(self.words), bool(PERSONAL.fullmatch(self.words))

    def fits_its_name(self) -> bool:
        """A "subject" may be taught at school, and a "soil id" is a category with many rows each."""
        count, pure = len(self.sizes), self._purity >= PURE
        if self.measured or count < FEW:
            return False
        if PERHAPS_SUBJECT.fullmatch(self.words) and not self.text and self._class_follows_the_order():
            return False
        if ID.fullmatch(self.words) and not (SUBJECT.fullmatch(self.words) or self.words == "id"):
            return (count >= MANY and len(self.values) <= 5 * count) or (count >= SOME and pure)
        coded = self._rows.batch.text(self._name).drop_nulls().str.contains(r"\d").all()
        return count >= MANY or not self.repeats or (coded and (count >= SOME or pure))

    def acts_as_a_subject(self) -> bool:
        """Whether a value tells the class, beyond chance, and yet nothing carries over to other values."""
        count, rows = len(self.sizes), len(self.values)
        if self.repeats < (count / 3 if self.text else count) or self._purity < MOSTLY_PURE:
            return False
        if self.chance**self.repeats > 1e-6 or self.sizes.max() > rows / 5:
            return False
        rare = count >= MANY and rows <= FEW_ROWS * count
        if rare and self._purity >= PURE and (self.text or not self._class_follows_the_order()):
            return True
        return self._rows_are_alike()

    @cached_property
    def _purity(self) -> float:
        """How often two rows of one value have one class, from 0 for chance to 1."""
        pairs = self.sizes @ (self.sizes - 1)
        if not pairs or self.chance == 1:
            return 0.0
        cells = np.unique(self.values * (self.y.max() + 1) + self.y, return_counts=True)[1]
        return float(cells @ (cells - 1) / pairs - self.chance) / (1 - self.chance)

    def _class_follows_the_order(self) -> bool:
        """Whether neighbouring values have like shares of the commonest class, as with a measurement."""
        return _smoothness(_means(self.y == np.bincount(self.y).argmax(), self.values)) > 0.5

    def _rows_are_alike(self) -> bool:
        """Whether the rows of one value are alike in most measurements, beyond their class, and unlike the next's."""
        signs = []
        for name, deviations in self._rows.deviations.items():
            own = deviations[self._known]
            if name != self._name and own.var() > 0:
                means = _means(own, self.values)
                within = ((own - means[self.values]) ** 2).sum() / self.repeats
                signs.append(1 - within / own.var() > ALIKE and (self.text or _smoothness(means) < 0.5))
        return 2 * sum(signs) > len(signs)


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)


def _smoothness(series: np.ndarray) -> float:
    """The correlation of each value with the next."""
    centred = series - series.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))


def _is_measured(batch: Batch, name: str) -> bool:
    """Whether it holds fractions, or numbers with a unit."""
    profile = batch.profile(name)
    if profile.kind != "number":
        return False
    values = _values(batch, name)
    return bool(profile.units) or (values is not None and bool((values.drop_nulls() % 1 != 0).any()))


def _is_serial(batch: Batch, name: str) -> bool:
    return (
        bool(SERIAL.fullmatch(_words(name)))
        and batch.profile(name).kind == "number"
        and not _is_measured(batch, name)
    )


def _repeated_text(batch: Batch, texts: list[str], counts: dict[str, int]) -> str | None:
    """A model would know a text again by its words, so its rows are one group, as a subject's are."""
    repeated = [name for name in texts if counts[name] < 0.98 * batch.frame[name].count()]
    return repeated[0] if repeated and len(counts) > 1 else None  # alone, they are copies of a row


def _words(name: str) -> str:
    """ "PatientID" and "patient_id" are both "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_text(batch: Batch, name: str) -> bool:
    return batch.profile(name).kind == "text"


def _values(batch: Batch, name: str) -> pl.Series | None:
    """The numbers, dates or times of a column, if all can be read."""
    if _is_text(batch, name):
        return None
    values, stray = Notation.of(batch.profile(name), batch.dialect).read(batch.frame[name])
    return values.fill_nan(None) if stray is None else None


def number_cells(batch: Batch, name: str) -> np.ndarray:
    """The rank of each cell among the column's values, or −1 where it is missing."""
    if (values := _values(batch, name)) is None:
        values = batch.text(name).str.to_lowercase()
    return values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1


def _follows(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether nearly every group has one value."""
    known = values >= 0
    return np.unique([groups[known], values[known]], axis=1).shape[1] <= 1.05 * len(np.unique(groups[known]))
