"""Rows that are mostly zeros, as counts of words are."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.errors import InputError

Index = slice | np.ndarray | list[int]
FEW_CLASSES = 4
NARROW = 100  # columns, up to which sparse rows are as well treated as dense ones


class SparseRows:
    """A SciPy CSR matrix, with what rows need: a length, slices, and its stored entries. NaN is a gap."""

    ndim, dtype = 2, np.dtype(float)

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self.values, self.indices, self.starts = matrix.data, matrix.indices, matrix.indptr

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """A user's matrix, checked. It is copied only if it must be."""
        matrix = matrix.tocsr()
        rows = cls(matrix if matrix.dtype.char in "bBhHiIlLqQfd" else matrix.astype(float))
        if np.isinf(rows.span).any():
            raise InputError("The sparse matrix holds infinity. Replace it, or make it NaN for missing.")
        return rows

    @classmethod
    def side_by_side(cls, parts: list[Any]) -> Self:
        """From arrays and matrices of the same rows."""
        from scipy import sparse

        return cls(sparse.hstack([sparse.csr_array(part) for part in parts], "csr", float))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index | tuple[slice, Index]) -> SparseRows:
        if not (isinstance(index, slice) and index.step is None):
            return SparseRows(self.matrix[index])
        # SciPy would copy a run of rows.
        start, stop, _ = index.indices(len(self))
        first, last = self.starts[start], self.starts[stop]
        run = type(self.matrix)((stop - start, self.shape[1]))
        run.data, run.indices = self.values[first:last], self.indices[first:last]
        run.indptr = self.starts[start : stop + 1] - first
        return SparseRows(run)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.matrix.toarray().astype(dtype or float, copy=False)

    def astype(self, dtype: type, copy: bool = True) -> SparseRows:
        return SparseRows(self.matrix.astype(dtype, copy=copy))

    def above(self, other: Self) -> SparseRows:
        from scipy import sparse

        return SparseRows(sparse.vstack([self.matrix, other.matrix], "csr"))

    def where(self, values: np.ndarray) -> Any:
        """A matrix with other values for the stored entries."""
        return type(self.matrix)((values.astype(float), self.indices, self.starts), self.shape)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.indices.nbytes + self.starts.nbytes

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest known value, or zero if that lies beyond them."""
        return np.fmin.reduce(self.values, initial=0), np.fmax.reduce(self.values, initial=0)

    @property
    def has_gaps(self) -> bool:
        return self.values.dtype.kind == "f" and bool(np.isnan(self.values.min(initial=0)))

    @cached_property
    def canonical(self) -> SparseRows:
        """A copy in which each stored entry stands alone and in order, and is not zero."""
        matrix = self.matrix.astype(float)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return SparseRows(matrix)

    @cached_property
    def digests(self) -> np.ndarray:
        """A float for each row, which only equal rows share. It is 0 for a row of zeros."""
        own = self.canonical
        bits = np.where(np.isnan(own.values), np.nan, own.values).view(np.uint64)
        mixed = (bits ^ (bits >> 32)) + own.indices.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> 29)) * np.uint64(0xBF58476D1CE4E5B9)
        return (np.diff(np.r_[np.uint64(0), mixed.cumsum()][own.starts]) >> 12) / 2.0**52

    def times(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sums of each row, with a row for each row of `weights`. A gap adds nothing."""
        sums = np.empty((len(weights), len(self)))
        entries = self.values, self.indices, self.starts
        if len(weights) <= FEW_CLASSES:
            kernels.weigh_sparse(*entries, np.ascontiguousarray(weights), sums)
            return sums
        table = kernels.for_lanes(weights.T)
        kernels.weigh_sparse_widely(*entries, table, np.empty(len(weights) + kernels.STRIDE), sums)
        return sums

    def sums_by_class(self, y: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
        """Each column's weighted sum, with a row for each class. A gap adds nothing."""
        sums = np.zeros((classes, self.shape[1]))
        kernels.sum_sparse(
            self.values, self.indices, self.starts, y.astype(np.intp, copy=False), weights, sums
        )
        return sums


def gaps_in(X: Any) -> np.ndarray:
    """Which rows have a gap, whether they are dense or sparse."""
    if isinstance(X, SparseRows):
        return np.diff(np.r_[0, np.isnan(X.values).cumsum()][X.starts]) > 0
    return (
        np.isnan(X).any(axis=1)
        if X.dtype.kind == "f" and np.isnan(X.min(initial=0))
        else np.zeros(len(X), bool)
    )


def narrowed(X: Any) -> np.ndarray:
    """Dense rows that are equal just where the given ones are."""
    if not isinstance(X, SparseRows):
        return X
    return np.asarray(X) if X.shape[1] <= NARROW else X.digests[:, None]
