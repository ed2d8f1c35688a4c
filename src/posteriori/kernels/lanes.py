"""Lanes: one number for each of several pixels, held in vector registers.

A kernel written with lanes reads like the formula for one pixel and runs on many. Each primitive here says in
NumPy what it means, and runs when Python runs a kernel's source. `compiler.py` gives each its instructions, in
LLVM's portable vectors, so no instruction set is assumed. Compiled, nothing here checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import binding

Array = Any  # an array, lanes, or a number that stands for lanes
Index = int | tuple[int, ...]


def _bytes_a_step() -> int:
    """As wide as lets five lanes of sums and their operands stay in this processor's registers."""
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 256
    return 32 if features.get("sse2") and not features.get("avx") else 64


STEP = _bytes_a_step()
ROWS = 16  # read at a time from a user's array, whatever its dtype and layout


def width(tile: Array) -> int:
    """How many pixels of this tile one step covers."""
    return STEP // tile.itemsize


def fetch(tile: Array, index: Index) -> Array:
    """The lanes that start at an index and run along the last axis."""
    *outer, start = np.atleast_1d(index)
    return tile[(*outer, slice(start, start + width(tile)))].copy()


def full(tile: Array, value: float) -> Array:
    """One value in every lane, in the tile's precision."""
    return np.full(width(tile), value, tile.dtype)


def repeat(tile: Array, code: int) -> Array:
    """One value in every lane, in the value's own type."""
    return np.full(width(tile), code)


def store(array: Array, index: Index, lanes: Array, room: int) -> None:
    """Write at most `room` lanes, as the array's dtype."""
    *outer, start = np.atleast_1d(index)
    lanes = lanes[: max(room, 0)]
    array[(*outer, slice(start, start + len(lanes)))] = lanes


def put(tile: Array, index: Index, lanes: Array) -> None:
    """Write all the lanes, as the tile's dtype."""
    store(tile, index, lanes, len(lanes))


def where(condition: Array, yes: Array, no: Array) -> Array:
    return np.asarray(np.where(condition, yes, no), np.result_type(yes if np.ndim(yes) else no))


def some(condition: Array) -> bool:
    return bool(condition.any())


def sqrt(value: Array) -> Array:
    return np.sqrt(value)


def power_of_two(whole: Array) -> Array:
    """2 to a whole power within the range of normal floats."""
    return np.exp2(whole)


def exponent(positive: Array) -> Array:
    """The floor of the logarithm to base 2."""
    return (np.frexp(positive)[1] - 1).astype(positive.dtype)


def nearest(value: Array) -> Array:
    """The nearest whole number, for values of up to a million."""
    return np.rint(value)


def read_column(X: Array, index: tuple[int, int], frame: Array) -> Array:
    """Some rows of one column, which lie side by side in memory, in the frame's dtype."""
    return X[index[0] : index[0] + ROWS, index[1]].astype(frame.dtype)


def gather_column(X: Array, index: tuple[int, int], frame: Array) -> Array:
    """Some rows of one column, wherever they lie."""
    return read_column(X, index, frame)


def read_columns(X: Array, index: tuple[int, int], frame: Array) -> tuple[Array, ...]:
    """Some rows of four columns that lie side by side in memory, transposed in registers."""
    return tuple(read_column(X, (index[0], index[1] + offset), frame) for offset in range(4))


def prefetch(X: Array, index: Index) -> None:
    """Start to bring an element into the cache. One beyond the array does no harm."""
