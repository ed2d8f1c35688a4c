"""Columns, or groups of columns, that are independent within each class and have densities of their own."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.densities.bernoulli import Bernoulli
from posteriori.densities.categorical import Categorical
from posteriori.densities.family import Column, Family, Grid
from posteriori.densities.gaussian import Gaussian
from posteriori.densities.multinomial import Multinomial
from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Density, Scorer, checked
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError, counted, unknown


@dataclass(frozen=True, eq=False)
class Sum(Scorer):
    """The sum of scorers, each of its own rising `columns`. The first says what kind of score it is."""

    parts: tuple[Scorer, ...]
    columns: tuple[np.ndarray, ...]
    tag = "sum"

    def __post_init__(self) -> None:
        base = Density if isinstance(self, Density) else Scorer
        parts = tuple(base.from_json(each) for each in self.parts)
        pairs = zip(parts, self.columns, strict=True)
        columns = tuple(checked(each, "columns", part.shape[1], dtype=int) for part, each in pairs)
        every = np.sort(np.concatenate(columns))
        if (every != np.arange(len(every))).any() or len({part.shape[0] for part in parts}) != 1:
            raise InputError("The parts must have the same classes, and cover each column once.")
        vars(self).update(parts=parts, columns=columns)

    @cached_property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.parts[0].shape[0], sum(map(len, self.columns))

    @property
    def kind(self) -> str:
        return self.parts[0].kind

    @property
    def cost(self) -> float:
        return sum(part.cost for part in self.parts)

    def _joined(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """The parts' values, put in the order of the columns."""
        return np.concatenate(pieces, axis=-1)[..., np.argsort(np.concatenate(self.columns))]

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        center, scale = self._joined([np.array(part.frame) for part in self.parts])
        return center.copy(), scale.copy()

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        forms = [part.linear for part in self.parts if part.linear is not None]
        if len(forms) < len(self.parts):
            return None
        weights, intercepts = zip(*forms, strict=True)
        return self._joined(weights), np.sum(intercepts, axis=0)

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        scores[:] = 0
        own = kernels.tile(len(scores), scores.shape[1], np.float64)
        for part, columns in zip(self.parts, self.columns, strict=True):
            part.score(x[columns], own)
            scores += own

    def score_gaps(self, X: Any, relative: bool) -> np.ndarray:
        pairs = zip(self.parts, self.columns, strict=True)
        return np.array([part.scores(X[:, own], relative=relative) for part, own in pairs]).sum(axis=0)

    def score_sparse(self, X: SparseRows, relative: bool) -> np.ndarray:
        return self.score_gaps(X, relative)

    def marginal(self, columns: np.ndarray) -> Self:
        parts, renumbered = [], []
        for part, own in zip(self.parts, self.columns, strict=True):
            places = np.flatnonzero(np.isin(own, columns))
            if len(places):
                parts.append(part.marginal(places))
                renumbered.append(np.searchsorted(columns, own[places]))
        return replace(self, parts=tuple(parts), columns=tuple(renumbered))


@dataclass(frozen=True, eq=False)
class ProductDensity(Sum, Density):
    parts: tuple[Density, ...]
    tag = "independent"

    def sample(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._joined([part.sample(y, rng) for part in self.parts])


@dataclass(frozen=True)
class PartStatistics:
    """The statistics of each part."""

    parts: tuple[Any, ...]

    def __add__(self, other: Self) -> PartStatistics:
        return PartStatistics(tuple(a + b for a, b in zip(self.parts, other.parts, strict=True)))


@dataclass
class Independent(Family):
    """Naive Bayes for mixed columns.

    Parameters
    ----------
    densities : mapping or None, default=None
        A family for some columns, keyed by name, by position from 0, or by a tuple of those to model them
        jointly. The other columns follow their type: `Bernoulli` for two values, `Categorical` for categories,
        `Multinomial` for the words of free text, and a diagonal `Gaussian` for numbers.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[1.0, 0], [1.5, 0], [2.0, 1], [5.0, 2], [5.5, 1], [6.0, 2]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> classifier = po.BayesClassifier(po.Independent({1: po.Categorical()})).fit(X, y)
    >>> classifier.predict([[1.2, 0], [5.8, 2]]).tolist()
    ['a', 'b']
    """

    densities: Mapping[Any, Family] | None = None
    takes_categories = takes_sparse = True

    def __str__(self) -> str:
        parts = [
            str(family) if isinstance(family, Independent) else f"{family} for {counted(len(key), 'column')}"
            for key, family in self._parts.items()
        ]
        return "; ".join(parts) or "independent columns"

    @property
    def _parts(self) -> dict[tuple[Any, ...], Family]:
        given = self.densities or {}
        return {key if isinstance(key, tuple) else (key,): family for key, family in given.items()}

    def grid(self) -> Grid:
        grids = enumerate(family.grid() for family in self._parts.values())
        return {f"{i}__{name}": values for i, grid in grids for name, values in grid.items()}

    def tuned(self, settings: dict[str, Any]) -> Self:
        parts = enumerate(self._parts.items())
        own = {key: each.tuned({n: settings[f"{i}__{n}"] for n in each.grid()}) for i, (key, each) in parts}
        return replace(self, densities=own)

    @property
    def nested(self) -> dict[str, Family]:
        """A part goes by its column's name, or by its columns' names joined with "+"."""
        return {"+".join(map(str, key)): family for key, family in self._parts.items()}

    @property
    def statistics(self) -> Hashable:
        return tuple((key, family.statistics) for key, family in self._parts.items())

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Self:
        names = [column.name for column in columns]
        given = [(tuple(sorted(_place(c, names) for c in key)), each) for key, each in self._parts.items()]
        taken = {j for key, _ in given for j in key}
        if len(taken) < sum(len(key) for key, _ in given):
            raise InputError("A column is given two densities. Name each column once.")
        kinds = {j: _kind(rows, j, column) for j, column in enumerate(columns) if j not in taken}
        usual = {"text": Categorical(), "binary": Bernoulli(nearest=True), "number": Gaussian("diagonal", 0)}
        usual["words"] = Multinomial()
        rest = [(tuple(j for j in kinds if kinds[j] == kind), family) for kind, family in usual.items()]
        parts = {}
        for key, family in given + rest:
            if key:
                parts[key] = adapt_family(family, _part(rows, key, family), [columns[j] for j in key])
        return replace(self, densities=parts)

    def summarize(self, rows: Rows) -> PartStatistics:
        parts = [family.summarize(_part(rows, key, family)) for key, family in self._parts.items()]
        return PartStatistics(tuple(parts))

    def estimate(self, statistics: PartStatistics) -> Scorer:
        pairs = zip(self._parts.values(), statistics.parts, strict=True)
        parts = tuple(family.estimate(each) for family, each in pairs)
        if len(parts) == 1:
            return parts[0]
        repairs = tuple(
            repair._replace(columns=tuple(key[j] for j in repair.columns))
            for key, part in zip(self._parts, parts, strict=True)
            for repair in part.repairs
        )
        kind: type[Sum] = ProductDensity if all(isinstance(part, Density) for part in parts) else Sum
        return kind(parts, tuple(map(np.array, self._parts)), repairs=repairs)


def adapt_family(family: Family, rows: Rows, columns: Sequence[Column]) -> Family:
    """A family, suited to the data. It leaves the columns that it cannot take to `Categorical` and `Multinomial`."""
    if family.takes_sparse and not any(map(attrgetter("levels"), columns)):  # perhaps a million columns
        return family.suited_to(rows, columns)
    own = tuple(
        j
        for j, column in enumerate(columns)
        if (family.takes_categories or len(column.levels or ()) <= 2)
        and (family.takes_sparse or not column.word)
    )
    if len(own) == len(columns):
        return family.suited_to(rows, columns)
    return Independent({own: family}).suited_to(rows, columns)


def _part(rows: Rows, columns: tuple[int, ...], family: Family) -> Rows:
    own = rows.columns(list(columns))
    return own if family.takes_sparse else own.dense()


def _place(column: str | int, names: list[str]) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if not isinstance(column, str) and column in range(len(names)):
        return int(column)
    raise unknown("column", column, names)


def _kind(rows: Rows, j: int, column: Column) -> str:
    if column.word:
        return "words"
    if column.levels is not None:
        return "binary" if len(column.levels) == 2 else "text"
    values = np.asarray(rows.X[:, j : j + 1])
    # Among a few rows, two values may be chance.
    return "binary" if len(values) > 3 and len(np.unique(values[~np.isnan(values)])) == 2 else "number"
