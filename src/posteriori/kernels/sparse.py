"""Loops over the entries of a CSR matrix: its `values`, their `columns`, and where each row `starts`."""

import numpy as np

from posteriori.kernels.lanes import Array, fetch, full, put, width


def weigh_sparse(values: Array, columns: Array, starts: Array, weights: Array, sums: Array) -> None:
    """Two classes share each pass over a row; the last may be done twice."""
    last = len(weights) - 1
    for i in range(len(starts) - 1):
        for k in range(0, last + 1, 2):
            other, first, second = min(k + 1, last), 0.0, 0.0
            for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                value, column = values[entry], np.uintp(columns[entry])
                if value == value:
                    first += value * weights[k, column]
                    second += value * weights[other, column]
            sums[k, i], sums[other, i] = first, second


def weigh_sparse_widely(
    values: Array, columns: Array, starts: Array, table: Array, totals: Array, sums: Array
) -> None:
    """The same for many classes. The flat `table` has a row for each column, and the lanes run over the classes."""
    for i in range(len(starts) - 1):
        for k in range(0, len(sums), width(table)):
            total = full(table, 0.0)
            for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                if values[entry] == values[entry]:
                    column: Array = np.intp(columns[entry])
                    total += np.float64(values[entry]) * fetch(table, column * len(sums) + k)
            put(totals, k, total)
        for k in range(len(sums)):
            sums[k, i] = totals[k]


def sum_sparse(values: Array, columns: Array, starts: Array, y: Array, weights: Array, sums: Array) -> None:
    for i in range(len(y)):
        k, weight = np.uintp(y[i]), weights[i]
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            if values[entry] == values[entry]:
                sums[k, np.uintp(columns[entry])] += weight * values[entry]
