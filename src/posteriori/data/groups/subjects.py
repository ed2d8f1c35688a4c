"""Columns that say who a row is about, rather than what it is like. They are judged on a table's first batch."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from posteriori.io.table.cells import Batch

SUBJECTS = (
    "patient|subject|participant|person|individual|donor|animal|respondent|customer|client|user|case|pat|subj"
)
SUBJECT = re.compile(rf"({SUBJECTS}) ?(id|no|nr|num|number|code|name|key)?|pid|mrn")
PERSONAL = re.compile(r"dob|date of birth|birth ?date|ssn|e ?mail|phone|(first|last|full|sur) ?name")
ID = re.compile(r"(.* )?(id|uuid|name)")
MANY = (
    20  # values. With fewer, a column is taken for categories unless its name and values both say otherwise
)
PURE = 0.9  # how far the rows of one value agree in class, where chance is 0


class Identifiers(NamedTuple):
    """The column of the repeated subject, if there is one, and all the columns that are no features."""

    subject: str | None
    columns: list[str]


def find_identifiers(
    batch: Batch, columns: Sequence[str], y: np.ndarray, groups: np.ndarray | None
) -> Identifiers:
    """`y` numbers the class of each row. With the user's own `groups`, no subject is sought."""
    frame = batch.frame[[name for name in columns if not batch.frame[name].dtype.is_nested()]]
    counts = dict(
        zip(frame.columns, frame.select(pl.all().n_unique()).row(0) if frame.width else (), strict=True)
    )
    hinted = [
        name for name in counts if any(each.fullmatch(_words(name)) for each in (SUBJECT, PERSONAL, ID))
    ]
    repeating = [name for name, count in counts.items() if MANY <= count <= len(y) / 2 and count**2 >= len(y)]
    if not (hinted or repeating or groups is not None):
        return Identifiers(None, [])
    # In a copied row every value repeats, which says nothing of subjects.
    distinct = np.unique(frame.hash_rows().to_numpy(), return_index=True)[1]
    found = {name: _Column(batch, name, distinct, y) for name in dict.fromkeys(hinted + repeating)}
    named = [name for name in hinted if found[name].fits_its_name()]
    subjects = [name for name in named if found[name].repeats]
    subjects += [name for name in repeating if found[name].gives_the_class_away()]
    subject = min(subjects, key=lambda name: found[name].rank) if subjects and groups is None else None
    if subject is not None:
        groups = number_cells(batch, subject)
        named += [name for name in subjects if not found[name].measured]
    if groups is not None:
        size = len(np.unique(groups))
        alike = [name for name, count in counts.items() if max(0.8 * size, MANY) <= count <= size + 1]
        named += [
            name for name in alike if _is_text(batch, name) and _follows(number_cells(batch, name), groups)
        ]
    return Identifiers(subject, [name for name in columns if name in named])


class _Column:
    """A column's values in some distinct rows, numbered in rising order."""

    def __init__(self, batch: Batch, name: str, rows: np.ndarray, y: np.ndarray) -> None:
        self.words, self.text = _words(name), _is_text(batch, name)
        cells = batch.text(name).drop_nulls()
        self.measured = not self.text and bool(cells.str.contains(r"[.,]\d*[1-9]").any())
        self.coded = not self.text or bool(cells.str.contains(r"\d").all())
        values = number_cells(batch, name)
        rows = rows[values[rows] >= 0]
        self.values, self.y = np.unique(values[rows], return_inverse=True)[1], y[rows]
        self.sizes = np.bincount(self.values)
        self.repeats = len(self.sizes) < len(rows)
        self.chance = float(((np.bincount(self.y) / max(len(rows), 1)) ** 2).sum())

    @property
    def rank(self) -> tuple[bool, ...]:
        """The lowest is the likeliest subject."""
        named = bool(ID.fullmatch(self.words))
        return (
            not SUBJECT.fullmatch(self.words),
            self.measured,
            not named,
            bool(PERSONAL.fullmatch(self.words)),
        )

    def fits_its_name(self) -> bool:
        """A "subject" may be taught at school, and a "soil id" is a category with many rows each."""
        count, rows = len(self.sizes), len(self.values)
        if self.measured or count < 4:
            return False
        if SUBJECT.fullmatch(self.words) or PERSONAL.fullmatch(self.words) or self.words == "id":
            return count >= MANY or (self.coded and count >= 10) or self._purity() >= PURE or not self.repeats
        return count >= MANY and (rows <= 5 * count or self.gives_the_class_away())

    def gives_the_class_away(self) -> bool:
        """Whether each value has one class, beyond chance, and yet nothing carries over to other values."""
        repeats = len(self.values) - len(self.sizes)
        if (
            repeats < len(self.sizes)
            or self.sizes.max() > len(self.values) / 5
            or self.chance**repeats > 1e-6
        ):
            return False
        if len(self.sizes) ** 2 < len(self.values) or self._purity() < PURE:
            return False
        classes = self.y[np.unique(self.values, return_index=True)[1]]
        smooth = np.mean(classes[1:] == classes[:-1]) > (1 + self.chance) / 2
        return self.text or not smooth

    def _purity(self) -> float:
        """How often two rows of one value have one class, from 0 for chance to 1."""
        cells = np.unique(self.values * (self.y.max() + 1) + self.y, return_counts=True)[1]
        pairs = self.sizes @ (self.sizes - 1)
        if not pairs or self.chance == 1:
            return 0.0
        return float(cells @ (cells - 1) / pairs - self.chance) / (1 - self.chance)


def _words(name: str) -> str:
    """ "PatientID" and "patient_id" are both "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _is_text(batch: Batch, name: str) -> bool:
    numerals, known = batch.numerals(name)
    return 2 * numerals < known


def number_cells(batch: Batch, name: str) -> np.ndarray:
    """The rank of each cell among the column's values, or −1 where it is missing."""
    cells = batch.text(name)
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    values = numbers if numbers.null_count() == cells.null_count() else cells.str.to_lowercase()
    return values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1


def _follows(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether nearly every group has one value."""
    known = values >= 0
    return np.unique([groups[known], values[known]], axis=1).shape[1] <= 1.05 * len(np.unique(groups[known]))
