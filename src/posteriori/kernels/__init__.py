"""The compiled loops. Each is written in the module named here, and compiled when it is first called.

Scoring kernels work on *tiles*: arrays with a row for each feature or class and a column for each pixel,
made by `tile`. Kernels check no bounds; their callers vouch for the shapes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from posteriori.kernels.native import Kernel

load = Kernel("loading", "load", strided=0)
quadratic = Kernel("scoring", "quadratic")
diagonal = Kernel("scoring", "diagonal")
linear = Kernel("scoring", "linear")
find_gaps = Kernel("conditioning", "find_gaps")
add_by_gap = Kernel("conditioning", "add_by_gap")
integrate_gaps = Kernel("conditioning", "integrate_gaps")
expect_gaps = Kernel("expectation", "expect_gaps")
discriminants = Kernel("gaps", "discriminants")
heavy_tails = Kernel("scoring", "heavy_tails")
network = Kernel("scoring", "network")
adam = Kernel("learning", "adam")
vote = Kernel("trees", "vote")
elect = Kernel("trees", "elect")
log_sum = Kernel("mixing", "log_sum")
parzen = Kernel("mixing", "parzen")
binary = Kernel("tables", "binary")
categories = Kernel("tables", "categories")
histogram = Kernel("tables", "histogram")
weigh_sparse = Kernel("sparse", "weigh_sparse")
weigh_sparse_widely = Kernel("sparse", "weigh_sparse_widely")
sum_sparse = Kernel("sparse", "sum_sparse")
warp = Kernel("tables", "warp")
blur = Kernel("spatial", "blur", strided=5)
filter_bank = Kernel("spatial", "filter_bank", strided=4)
log_odds = Kernel("field", "log_odds")
mean_field = Kernel("field", "mean_field")
recall = Kernel("spatial", "recall")
sieve = Kernel("sieving", "sieve")
connect = Kernel("regions", "connect")
label = Kernel("labelling", "label", strided=0)
decide = Kernel("deciding", "decide", strided=10)
flag_novel = Kernel("deciding", "flag_novel")

STRIDE = 64  # a multiple of the lanes on every processor


def tile(rows: int, pixels: int, dtype: DTypeLike) -> np.ndarray:
    """Room for at least so many pixels, laid out for the cache.

    Rows start on a cache line, and an odd number of strides apart, so that they do not evict each other.
    """
    columns = (-(-pixels // STRIDE) | 1) * STRIDE
    memory = np.empty(rows * columns + STRIDE, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + rows * columns].reshape(rows, columns)


def for_lanes(table: np.ndarray) -> np.ndarray:
    """A flat copy, for lanes that run along the last axis. They read on past each row's end, and past the last."""
    return np.r_[table.ravel(), np.zeros(STRIDE)]


def like(tile: np.ndarray, *parameters: np.ndarray) -> list[np.ndarray]:
    """Parameters in a tile's precision, so that the kernel need not convert each as it is used."""
    return [each.astype(tile.dtype, copy=False) for each in parameters]


def slices(n: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def frame(center: np.ndarray, scale: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """What `load` takes. In float32 the centre has two parts, so that it loses nothing."""
    high = center.astype(dtype)
    return np.stack([high, center - high, scale], axis=1).astype(dtype)
