"""Rows that are copies of one another, and rows that are only equal by chance."""

from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from posteriori.densities import Rows
from posteriori.densities.sparse import SparseRows, narrowed

FEW_VALUES = 12
ENOUGH_ROWS = 20  # to tell an id from values that differ by chance
LOOKED_AT = 128  # of the rows that repeat
MOST_REPEATS = 10  # that one row has a say for
UNEXPLAINED = 0.4  # the share of the repeats from which all count as copies
NEAR = 2  # steps of the columns' own resolution; a change of category takes two where it is one-hot

Numbering = Callable[[np.ndarray], np.ndarray]  # a group for each row


def row_hashes(X: np.ndarray) -> np.ndarray:
    """A number for each row of float32 or float64, which is the same for equal rows."""
    mixers = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    bits = (X + 0).view(f"u{X.itemsize}")  # which makes −0 into 0
    if X.itemsize == 8:  # round numbers differ only in their high bits, which a product would lose
        bits = bits ^ (bits >> 32)
    hashes = np.einsum("ij,j->i", bits, mixers)  # which is quick in either order of memory
    return (hashes ^ (hashes >> 29)) * np.uint64(0xBF58476D1CE4E5B9)


def comparable(rows: Any) -> Any:
    """Rows as numbers that are equal where the cells are. Another library's estimator may take a frame with text."""
    if isinstance(rows, np.ndarray | SparseRows) and rows.dtype.kind in "biuf":
        return rows
    columns = [np.asarray(rows[name]) for name in rows.columns] if hasattr(rows, "columns") else list(rows.T)
    digest = np.vectorize(lambda cell: crc32(str(cell).encode()), otypes=[float])
    return np.column_stack([each if each.dtype.kind in "biuf" else digest(each) for each in columns])


def number_copies(X: np.ndarray) -> np.ndarray:
    """A group for each row, which its copies share. It leaves room to be multiplied by a count of classes."""
    return (row_hashes(np.where(np.isnan(X), np.nan, X.astype(float))) >> 12).astype(np.int64)


def find_copies(rows: Rows) -> Numbering | None:
    """What gives rows their groups, if some of these repeat and chance does not explain it."""
    X = narrowed(rows.X)
    known = np.where(np.isnan(X), 0.5, X).T
    counters = np.array([like_an_id(column) for column in known])  # which would hide every copy
    columns = np.arange(len(known)) if counters.all() else np.flatnonzero(~counters)
    if not _has_copies(X[:, columns], rows.weights):
        return None
    return lambda X: number_copies(narrowed(X)[:, columns])


def like_an_id(values: np.ndarray) -> bool:
    whole = not (values % 1).any()
    return len(values) >= ENOUGH_ROWS and whole and len(np.unique(values)) == len(values)


def _has_copies(X: np.ndarray, weights: np.ndarray) -> bool:
    """Chance makes rows equal only where it also makes about as many nearly equal: where the columns are coarse
    and the rows are dense. A copied row has no such neighbours. A weight counts as repeats.
    """
    _, first, inverse = np.unique(number_copies(X), return_index=True, return_inverse=True)
    X, counts = X[first].astype(float), np.bincount(inverse, weights)
    blank = ~np.nan_to_num(X).any(axis=1)  # nothing but zeros and gaps is a common state, and no copy
    repeated = np.flatnonzero((counts >= 2) & ~blank)[:LOOKED_AT]
    if not len(repeated):
        return False
    values = [np.unique(column[~np.isnan(column)]) for column in X.T]
    sizes = np.array([max(len(each), 1) for each in values])
    if sizes.max() <= FEW_VALUES and np.log(sizes).sum() < np.log(10 * weights.sum()):
        return False
    gaps = [np.diff(each) for each in values]
    steps = np.array([each[each > 1e-6 * each.max()].min() if len(each) else 1 for each in gaps])
    lows = np.array([each[0] if len(each) else 0 for each in values])
    X = np.where(np.isnan(X), lows - steps, X) / steps

    def unexplained(row: int) -> bool:
        near = np.abs(X - X[row]).sum(axis=1) < NEAR + 0.01
        near[row] = False
        return not near.any() or counts[row] > 2 * counts[near].max() + 3

    repeats = np.minimum(counts[repeated] - 1, MOST_REPEATS)
    return bool(np.average(list(map(unexplained, repeated)), weights=repeats) > UNEXPLAINED)
