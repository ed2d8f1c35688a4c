"""The features of a model: their names, and what is needed to recognise them in new data."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from posteriori.errors import InputError
from posteriori.spatial import Context

MOST_FEATURES = 1_000_000
KINDS = None, "date", "datetime", "time"
CALENDAR = -719_162, 2_932_896  # the years 1 to 9999, in days since 1970


@dataclass(frozen=True)
class Feature:
    """A column or a band.

    Attributes
    ----------
    name
        Its name, or its place ("band 3", "x2") where the data gave none.
    levels
        For a column of text, its categories. A row holds the position of its category.
    magnitudes
        For a band of a model of format 1, the size of its values in the darkest class and in the brightest pixels.
    word
        For free text, the word that it counts. Its name is then the column's and the word, as in "message: free".
    kind
        For a "date" or a "datetime", a row holds the days since 1970. For a "time", it holds hours.
    day_first
        Whether dates between slashes or dashes had the day before the month.
    unit, thousands
        The unit or currency of its numbers, and their thousands mark, if they were written with one.
    """

    name: str
    levels: tuple[str, ...] | None = None
    magnitudes: tuple[float, float] | None = None
    word: str | None = None
    kind: str | None = None
    day_first: bool | None = None
    unit: str | None = None
    thousands: str | None = None

    def __post_init__(self) -> None:
        for field, kind in {"levels": str, "magnitudes": float}.items():
            if (values := getattr(self, field)) is not None:
                object.__setattr__(self, field, tuple(map(kind, values)))
        if not isinstance(self.name, str) or (self.magnitudes is not None and len(self.magnitudes) != 2):
            raise InputError("A feature needs a name, and two magnitudes or none.")
        if self.word is not None and not (self.word and self.name.endswith(f": {self.word}")):
            raise InputError("The name of a word's feature must end in the word.")
        notation = (
            self.kind in KINDS
            and self.day_first in (None, True, False)
            and self.thousands in (None, ".", ",")
        )
        if not (notation and isinstance(self.unit, str | None)):
            raise InputError(
                f"The feature '{self.name}' has an unknown kind, order of dates, unit or thousands mark."
            )

    @classmethod
    def counting(cls, word: str, column: str) -> Self:
        return cls(f"{column}: {word}", word=word)

    @property
    def column(self) -> str:
        """The name of the column that it is read from."""
        return self.name.removesuffix(f": {self.word}") if self.word else self.name

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Categories, dates and times as text, each rounded to the nearest. Numbers stay as they are."""
        if self.levels:
            return np.array(self.levels)[values.round().clip(0, len(self.levels) - 1).astype(int)]
        if self.kind is None:
            return values
        if self.kind == "time":
            seconds = (values * 3600).round().clip(0).astype(int).tolist()
            return np.array([f"{each // 3600:02}:{each // 60 % 60:02}:{each % 60:02}" for each in seconds])
        steps, unit = (1, "D") if self.kind == "date" else (86_400, "s")
        return (values.clip(*CALENDAR) * steps).round().astype(f"datetime64[{unit}]").astype(str)


class Features(tuple[Feature, ...]):
    @classmethod
    @lru_cache(4)  # naming a wide matrix takes longer than fitting it
    def unnamed(cls, count: int) -> Self:
        if count > MOST_FEATURES:
            raise InputError(f"There are {count:,} features, and the limit is {MOST_FEATURES:,}.")
        return cls(Feature(f"x{j}") for j in range(count))

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self]

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns that they are read from."""
        return list(dict.fromkeys(feature.column for feature in self))

    @cached_property
    def words(self) -> dict[str, list[str]]:
        """Those of each column of free text. They come after all other features."""
        words: dict[str, list[str]] = {}
        for feature in self:
            if feature.word:
                words.setdefault(feature.column, []).append(feature.word)
        return words

    @cached_property
    def plain(self) -> Features:
        """Those that are no words."""
        return Features(feature for feature in self if not feature.word)

    @cached_property
    def named(self) -> bool:
        return any(feature.name != f"x{j}" for j, feature in enumerate(self))

    def under(self, context: Context) -> Features:
        """These bands, followed by the features that a context makes from them."""
        return Features([*self, *map(Feature, context.added(self.names))])

    def decode(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of some rows, with categories, dates and times as text."""
        return {feature.name: feature.decode(column) for feature, column in zip(self, X.T, strict=True)}

    def as_table(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """As `decode`, but percentages have their sign, and counts of words are texts with the words in any order."""
        done = len(self.plain)
        columns = self.plain.decode(X[:, :done])
        for feature in self.plain:
            if feature.unit == "%":  # without it they could be taken for shares
                columns[feature.name] = np.strings.add(columns[feature.name].astype(str), "%")
        for name, words in self.words.items():
            counts = X[:, done : done + len(words)].round().clip(0).astype(int)
            columns[name] = np.array([" ".join(np.repeat(words, row)).replace("#", "0") for row in counts])
            done += len(words)
        return columns
