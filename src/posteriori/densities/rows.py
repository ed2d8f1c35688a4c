"""Labelled rows, and a bounded sample of them that merges."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from posteriori.densities.sparse import Index, SparseRows, narrowed

LEADING_KEYS = 6


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled, weighted rows of training data. They can be indexed, and joined with `+`.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The features. NaN is a missing value. A family that `takes_sparse` may get sparse rows.
    y : ndarray of shape (n_rows,)
        Each row's class, counted from zero.
    weights : ndarray of shape (n_rows,)
        Frequencies: a weight of two counts as two copies of the row.
    n_classes : int
        The number of classes, including any without rows.
    groups : ndarray of shape (n_rows,) or None, default=None
        Each row's group. Validation holds the rows of a group out together.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> X = np.array([[1.0], [3.0], [6.0], [8.0]])
    >>> rows = po.Rows(X, y=np.array([0, 0, 1, 1]), weights=np.ones(4), n_classes=2)
    >>> rows[1:].totals.tolist()
    [1.0, 2.0]
    """

    X: Any
    y: np.ndarray
    weights: np.ndarray
    n_classes: int
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Index) -> Self:
        groups = None if self.groups is None else self.groups[index]
        return replace(
            self, X=take_rows(self.X, index), y=self.y[index], weights=self.weights[index], groups=groups
        )

    def __add__(self, other: Self) -> Rows:
        grouped = self.groups is not None and other.groups is not None
        X = self.X.above(other.X) if isinstance(self.X, SparseRows) else np.concatenate([self.X, other.X])
        y = np.concatenate([self.y, other.y])
        groups = np.concatenate([self.groups, other.groups]) if grouped else None
        return Rows(X, y, np.concatenate([self.weights, other.weights]), self.n_classes, groups)

    def columns(self, columns: Index) -> Self:
        """The same rows with some of their features.

        Parameters
        ----------
        columns : slice or array-like of int
            The positions of the features to keep.

        Returns
        -------
        Rows
            With the same labels, weights and groups.
        """
        return replace(self, X=self.X[:, columns])

    def dense(self) -> Self:
        """The same rows, in an array.

        Returns
        -------
        Rows
            These very rows, unless they are sparse.
        """
        return replace(self, X=np.asarray(self.X)) if isinstance(self.X, SparseRows) else self

    @property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return np.bincount(self.y, self.weights, self.n_classes)

    def distinct(self) -> Rows:
        """Each different row once, with the weight of its copies, in an order that ignores the given one."""
        classes = [self.y] if self.groups is None else [self.groups, self.y]
        rows = self[_sorted([*narrowed(self.X).T[::-1], *classes])]
        X = narrowed(rows.X)
        before, after = X[:-1], X[1:]
        new = ((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=1) | (np.diff(rows.y) != 0)
        if rows.groups is not None:
            new |= np.diff(rows.groups) != 0
        starts = np.flatnonzero(np.r_[True, new][: len(rows)])
        return replace(rows[starts], weights=np.add.reduceat(rows.weights, starts))


@dataclass(frozen=True, eq=False)
class Sample:
    """A seeded, uniform sample of at most `capacity` rows of each class.

    `Sample.of` draws one, and `+` merges two into a sample of all their rows.

    Parameters
    ----------
    kept : Rows
        The rows that were drawn, with their own weights.
    counts : ndarray of shape (n_classes,)
        How many rows of each class were seen.
    totals : ndarray of shape (n_classes,)
        The weight of those rows.
    capacity : int
        The most rows to keep of each class.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> X = np.array([[1.0], [3.0], [6.0], [8.0]])
    >>> rows = po.Rows(X, y=np.array([0, 0, 1, 1]), weights=np.ones(4), n_classes=2)
    >>> sample = po.Sample.of(rows, capacity=1)
    >>> sample.rows.weights.tolist()
    [2.0, 2.0]
    """

    kept: Rows
    counts: np.ndarray
    totals: np.ndarray
    capacity: int

    @classmethod
    def of(cls, rows: Rows, capacity: int) -> Self:
        """Draw a sample. The same rows always give the same one.

        Parameters
        ----------
        rows : Rows
            The rows to draw from.
        capacity : int
            The most rows to keep of each class.

        Returns
        -------
        Sample
            Its rows are in their given order.
        """
        counts = np.bincount(rows.y, minlength=rows.n_classes)
        kept = _thin(rows, np.minimum(counts, capacity), np.random.default_rng(counts))
        return cls(kept, counts, rows.totals, capacity)

    def __add__(self, other: Self) -> Sample:
        counts = self.counts + other.counts
        rng = np.random.default_rng(counts)
        size = np.minimum(counts, self.capacity)
        drawn = rng.binomial(size, self.counts / np.maximum(counts, 1))
        own = np.clip(drawn, size - other.counts, self.counts)
        kept = _thin(self.kept, own, rng) + _thin(other.kept, size - own, rng)
        return Sample(kept, counts, self.totals + other.totals, self.capacity)

    @property
    def whole(self) -> bool:
        return bool(self.counts.sum() == len(self.kept))

    @property
    def rows(self) -> Rows:
        """The kept rows in float64, weighted to stand for all that were seen."""
        kept = self.kept
        weights = kept.weights if self.whole else kept.weights * (self.totals[kept.y] / kept.totals[kept.y])
        return replace(kept, X=kept.X.astype(np.float64, copy=False), weights=weights)


def take_rows(X: Any, index: Index) -> Any:
    """Pixels and a table's columns lie band by band in memory, and are much quicker to gather in that order."""
    if not (isinstance(X, np.ndarray) and isinstance(index, np.ndarray) and index.dtype != bool):
        return X[index]
    if X.flags.c_contiguous:
        return X.take(index, axis=0)
    if X.strides[0] > X.strides[1] or len(index) < 100:
        return X[index]
    taken = np.empty((X.shape[1], len(index)), X.dtype)
    for band, own in zip(X.T, taken, strict=True):
        own[:] = band[index]
    return taken.T


def _sorted(keys: list[np.ndarray]) -> np.ndarray:
    """As `np.lexsort`. Of many keys, all but the leading ones are looked at only where those tie."""
    order = np.lexsort(keys[-LEADING_KEYS:])
    if len(keys) <= LEADING_KEYS:
        return order
    ordered = np.array([key[order] for key in keys[-LEADING_KEYS:]], float)
    ties = ((ordered[:, 1:] == ordered[:, :-1]) | np.isnan(ordered[:, 1:])).all(axis=0)
    tied = np.flatnonzero(np.r_[ties, False] | np.r_[False, ties]) if len(order) else order
    order[tied] = order[tied][np.lexsort([key[order[tied]] for key in keys])]
    return order


def repeated(rows: Rows, most: int) -> Rows:
    """Each row as often as its weight says, or less often where that would make many more than `most` rows."""
    copies = np.maximum(rows.weights * min(most / rows.weights.sum(), 1) + 1e-9, 1).astype(int)
    return replace(rows, weights=rows.weights / copies)[np.repeat(np.arange(len(rows)), copies)]


def _thin(rows: Rows, quotas: np.ndarray, rng: np.random.Generator) -> Rows:
    """So many rows of each class, drawn at random and left in their order."""
    over = np.flatnonzero(np.bincount(rows.y, minlength=rows.n_classes) > quotas)
    if not len(over):
        return rows
    keep = ~np.isin(rows.y, over)
    for k in over:
        keep[rng.choice(np.flatnonzero(rows.y == k), quotas[k], replace=False)] = True
    return rows[np.flatnonzero(keep)]
