"""Rows that are copies of one another, and rows that are only equal by chance."""

from typing import Any
from zlib import crc32

import numpy as np

from posteriori.densities import Rows

FEW_VALUES = 12
LOOKED_AT = 64  # of the rows that repeat
NEAR = 2  # steps of the columns' own resolution; a change of category takes two where it is one-hot


def row_hashes(X: np.ndarray) -> np.ndarray:
    """A number for each row of float32 or float64, which is the same for equal rows."""
    mixers = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    bits = np.ascontiguousarray(X + 0).view(f"u{X.itemsize}")  # which makes −0 into 0
    if X.itemsize == 8:  # round numbers differ only in their high bits, which a product would lose
        bits = bits ^ (bits >> 32)
    with np.errstate(over="ignore"):
        hashes = bits @ mixers
    return (hashes ^ (hashes >> 29)) * np.uint64(0xBF58476D1CE4E5B9)


def comparable(rows: Any) -> np.ndarray:
    """Rows as numbers that are equal where the cells are. Another library's estimator may take a frame with text."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
        return rows
    columns = [np.asarray(rows[name]) for name in rows.columns] if hasattr(rows, "columns") else list(rows.T)
    digest = np.vectorize(lambda cell: crc32(str(cell).encode()), otypes=[float])
    return np.column_stack([each if each.dtype.kind in "biuf" else digest(each) for each in columns])


def number_copies(X: np.ndarray) -> np.ndarray:
    """A group for each row, which its copies share. It leaves room to be multiplied by a count of classes."""
    return (row_hashes(np.where(np.isnan(X), np.nan, X.astype(float))) >> 12).astype(np.int64)


def has_copies(rows: Rows) -> bool:
    """Whether some rows repeat, and chance does not explain it. A weight counts as repeats.

    Chance makes rows equal only where it also makes many nearly equal: where the columns are coarse and the
    rows are dense. A copied row has no such neighbours.
    """
    _, first, inverse = np.unique(number_copies(rows.X), return_index=True, return_inverse=True)
    repeated = np.flatnonzero(np.bincount(inverse, rows.weights) >= 2)
    if not len(repeated):
        return False
    X = rows.X[first].astype(float)
    values = [np.unique(column[~np.isnan(column)]) for column in X.T]
    counts = np.array([max(len(each), 1) for each in values])
    if counts.max() <= FEW_VALUES and np.log(counts).sum() < np.log(10 * rows.weights.sum()):
        return False
    gaps = [np.diff(each) for each in values]
    steps = np.array([each[each > 1e-6 * each.max()].min() if len(each) else 1 for each in gaps])
    X = (
        np.where(np.isnan(X), [each.min(initial=np.inf if len(each) else 0) for each in values] - steps, X)
        / steps
    )
    neighbours = [
        np.count_nonzero(np.abs(X - row).sum(axis=1) < NEAR + 0.01) - 1 for row in X[repeated[:LOOKED_AT]]
    ]
    return bool(np.mean(np.array(neighbours) > 0) < 0.5)
