"""From a user's rows to a tile: band-major, centred, scaled and in the precision of the scores."""

import numpy as np

from posteriori.kernels.compiler import Array, inline
from posteriori.kernels.lanes import ROWS, put, read_column, read_columns


@inline
def _place(values: Array, j: int, i: int, center: Array, scale: Array, tile: Array) -> Array:
    # Centre in float64 and narrow afterwards, or an offset would eat float32's digits.
    framed = (values - center[j]) * scale[j]
    put(tile, (j, i), framed)
    return framed * framed


def load(X: Array, center: Array, scale: Array, tile: Array, norms: Array) -> None:
    """Fill a tile from rows of any dtype and layout, and note each row's squared length.

    A missing or infinite value makes that length NaN or infinite. The tile's spare columns get zeros.
    """
    n, d = X.shape
    done = n - n % ROWS if d else 0
    if X.strides[0] == X.itemsize:
        for i in range(0, done, ROWS):
            norm = _place(read_column(X, (i, 0)), 0, i, center, scale, tile)
            for j in range(1, d):
                norm += _place(read_column(X, (i, j)), j, i, center, scale, tile)
            put(norms, i, norm)
    elif X.strides[1] == X.itemsize and d >= 4:
        for i in range(0, done, ROWS):
            # Columns go by fours. Those left over are read first, as the end of the last four.
            first, second, third, fourth = read_columns(X, (i, d - 4))
            norm = _place(fourth, d - 1, i, center, scale, tile)
            if d % 4 != 1:
                norm += _place(third, d - 2, i, center, scale, tile)
            if d % 4 == 3 or d % 4 == 0:
                norm += _place(second, d - 3, i, center, scale, tile)
            if d % 4 == 0:
                norm += _place(first, d - 4, i, center, scale, tile)
            for j in range(0, d - 4, 4):
                first, second, third, fourth = read_columns(X, (i, j))
                norm += _place(first, j, i, center, scale, tile)
                norm += _place(second, j + 1, i, center, scale, tile)
                norm += _place(third, j + 2, i, center, scale, tile)
                norm += _place(fourth, j + 3, i, center, scale, tile)
            put(norms, i, norm)
    else:
        done = 0
    for i in range(done, tile.shape[1]):
        length = 0.0
        for j in range(d):
            value = (np.float64(X[i, j]) - center[j]) * scale[j] if i < n else 0.0
            tile[j, i] = value
            length += value * value
        norms[i] = length
