"""Where some rows have their gaps."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori import kernels
from posteriori.densities.sparse import SparseRows, gaps_in
from posteriori.kernels.conditioning import KEY_BITS, MODULUS

# A category that training never saw. It is a NaN, and so is integrated out, but one of its own: the cell had a value.
UNSEEN = np.uint64(0x7FF8_0000_0000_0001).view(np.float64)
EXPONENTS = np.zeros(MODULUS, np.intp)
EXPONENTS[2 ** np.arange(KEY_BITS) % MODULUS] = np.arange(KEY_BITS)


class Gaps(NamedTuple):
    """Those of row i are in `columns[starts[i] : starts[i + 1]]`."""

    starts: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, missing: np.ndarray) -> Self:
        """From flags, with a row for each row."""
        places, d = np.flatnonzero(missing), missing.shape[1]
        return cls(np.searchsorted(places, d * np.arange(len(missing) + 1)), places % d)

    @classmethod
    def taken_from(cls, x: np.ndarray, norms: np.ndarray, n: int, most: int) -> Self:
        """Those of a tile, in which they become zeros. Of n rows, those with more than `most` keep a norm of NaN."""
        starts, columns = np.empty(n + 1, np.intp), np.empty(n * most + len(x), np.intp)
        keys = kernels.tile(-(-len(x) // KEY_BITS), x.shape[1], np.float64)
        kernels.find_gaps(x, most, EXPONENTS, keys, norms, starts, columns)
        return cls(starts, columns[: starts[-1]])

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def by_count(self) -> np.ndarray:
        """The rows that have gaps, the fewest first. In that order, the processor can predict a kernel's loops."""
        counts = self.counts.clip(max=255).astype(np.uint8)
        return np.argsort(counts, kind="stable")[len(counts) - np.count_nonzero(counts) :]

    @property
    def most(self) -> int:
        return int(self.counts.max(initial=0))


def flag_gaps(X: Any, columns: Iterable[int]) -> np.ndarray:
    """A row for each of the columns, which says where it had no value."""
    values = np.ascontiguousarray(np.asarray(X[:, list(columns)], float).T)
    return np.isnan(values) & (values.view(np.uint64) != UNSEEN.view(np.uint64))


def glance_at_gaps(X: Any, valid: np.ndarray | None) -> np.ndarray:
    """Where a few of the valid rows have gaps. It is for choosing the quickest way, and never the result."""
    if not isinstance(X, np.ndarray) or X.dtype.kind != "f":
        return np.zeros((0, 0), bool)
    some = np.s_[:: len(X) // 16 + 1]
    return np.isnan(X[some] if valid is None else X[some][valid[some]])


def summed_at_gaps(X: Any, terms: np.ndarray) -> np.ndarray:
    """For each row, dense or sparse, the sum of the terms of the columns in which it has a gap."""
    if isinstance(X, SparseRows):
        return X.where(np.isnan(X.values)) @ terms
    return np.isnan(X) @ terms if gaps_in(X).any() else np.zeros(len(X))


def without_column(X: Any, j: int) -> Any:
    """The rows, dense or sparse, with a gap all down one column."""
    if not isinstance(X, SparseRows):
        return np.where(np.arange(X.shape[1]) == j, np.nan, X)
    return SparseRows.side_by_side([X.matrix[:, :j], np.full((len(X), 1), np.nan), X.matrix[:, j + 1 :]])
