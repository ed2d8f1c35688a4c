"""From a user's rows to a tile: band-major, centred, scaled and in the precision of the scores."""

from posteriori.kernels.lanes import ROWS, Array, gather_column, prefetch, put, read_column, read_columns

STREAMS = 16  # columns that a processor follows through memory unaided


def _place(values: Array, j: int, i: int, frame: Array, tile: Array) -> Array:
    framed = (values - frame[j, 0] - frame[j, 1]) * frame[j, 2]
    put(tile, (j, i), framed)
    return framed * framed


def _column(X: Array, i: int, j: int, frame: Array) -> Array:
    return read_column(X, (i, j), frame) if X.strides[0] == X.itemsize else gather_column(X, (i, j), frame)


def _look_ahead(X: Array, i: int, j: int) -> None:
    """Ask for as much of the next tile's rows as one step reads of this one's. Memory cannot guess the jumps."""
    for line in range(X.itemsize):
        prefetch(X, (i, j * ROWS + line * 64 // X.itemsize))


def load(X: Array, frame: Array, tile: Array, norms: Array) -> None:
    """Fill a tile from rows of any dtype and layout, and note each row's squared length.

    The frame has each column's centre, as a sum of two parts, and its scale. Centring comes before any
    narrowing, or an offset would eat float32's digits.
    A missing or infinite value makes that length NaN or infinite. The tile's spare columns get zeros.
    """
    n, d = X.shape
    done = n - n % ROWS if d else 0
    if X.strides[1] == X.itemsize and d >= 4:
        for i in range(0, done, ROWS):
            _look_ahead(X, i + tile.shape[1], d - 4)
            # Columns go by fours. Those left over are read first, as the end of the last four.
            first, second, third, fourth = read_columns(X, (i, d - 4), frame)
            norm = _place(fourth, d - 1, i, frame, tile)
            if d % 4 != 1:
                norm += _place(third, d - 2, i, frame, tile)
            if d % 4 == 3 or d % 4 == 0:
                norm += _place(second, d - 3, i, frame, tile)
            if d % 4 == 0:
                norm += _place(first, d - 4, i, frame, tile)
            for j in range(0, d - 4, 4):
                _look_ahead(X, i + tile.shape[1], j)
                first, second, third, fourth = read_columns(X, (i, j), frame)
                norm += _place(first, j, i, frame, tile)
                norm += _place(second, j + 1, i, frame, tile)
                norm += _place(third, j + 2, i, frame, tile)
                norm += _place(fourth, j + 3, i, frame, tile)
            put(norms, i, norm)
    else:
        for i in range(0, done, ROWS):
            norm = _place(_column(X, i, 0, frame), 0, i, frame, tile)
            for j in range(1, d):
                if d > STREAMS:
                    prefetch(X, (i + 4 * ROWS, j))
                norm += _place(_column(X, i, j, frame), j, i, frame, tile)
            put(norms, i, norm)
    for i in range(done, tile.shape[1]):  # rounded as the lanes are, so that a row's place changes nothing
        length = 0.0
        for j in range(d):
            value = (frame.dtype.type(X[i, j]) - frame[j, 0] - frame[j, 1]) * frame[j, 2] if i < n else 0.0
            tile[j, i] = value
            length += value * value
        norms[i] = length
