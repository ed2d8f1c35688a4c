"""Loops over the entries of a CSR matrix: its `values`, their `columns`, and where each row `starts`."""

import numpy as np

from posteriori.kernels.lanes import Array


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


def sum_sparse(values: Array, columns: Array, starts: Array, y: Array, weights: Array, sums: Array) -> None:
    for i in range(len(y)):
        k, weight = np.uintp(y[i]), weights[i]
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            if values[entry] == values[entry]:
                sums[k, np.uintp(columns[entry])] += weight * values[entry]
