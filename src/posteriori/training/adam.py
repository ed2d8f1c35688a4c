"""Fitting a network of one hidden layer by Adam (Kingma and Ba 2015).

A default training fits up to eleven small networks. scikit-learn's would end at the same weights, but spends most of
each step on bookkeeping, and holds the interpreter lock meanwhile.
"""

from collections.abc import Sequence

import numpy as np

from posteriori import kernels
from posteriori.kernels.learning import MEAN_DECAY, SQUARE_DECAY


def fit_network(
    X: np.ndarray, y: np.ndarray, batches: Sequence[np.ndarray], units: int, rate: float, penalty: float
) -> list[np.ndarray]:
    """The inner weights and biases, then the outer ones. `y` numbers the classes, and each batch picks some rows.

    Of two classes, it scores only the second against the first.
    """
    d, classes, lengths = X.shape[1], int(y.max()) + 1, np.array([len(each) for each in batches])
    inner, outer = _room(4, d + 1, units), _room(4, units + 1, classes)
    layers = inner[0, :, :units], outer[0, :, int(classes == 2) : classes]
    rng = np.random.RandomState(0)
    for layer in layers:
        bound = np.sqrt(6 / (sum(layer.shape) - 1))  # Glorot's
        layer[:] = rng.uniform(-bound, bound, layer.shape)
    steps, most = np.arange(1, len(batches) + 1), lengths.max()
    sizes = rate * np.sqrt(1 - SQUARE_DECAY**steps) / (1 - MEAN_DECAY**steps)
    rows = np.ascontiguousarray(X, np.float32), y.astype(np.intp), np.concatenate(batches).astype(np.intp)
    rooms = _room(most, units + 1), _room(most, classes), _room(most, units), _room(classes, units)
    x = np.ones((most, d + 1), np.float32)
    kernels.adam(*rows, np.r_[0, lengths.cumsum()], sizes, float(penalty), inner, outer, x, *rooms)
    return [part.copy() for layer in layers for part in (layer[:-1], layer[-1])]


def _room(*shape: int) -> np.ndarray:
    """Zeros, with whole lanes along the last axis."""
    room = kernels.tile(int(np.prod(shape[:-1])), shape[-1], np.float32)
    room[:] = 0
    return room.reshape(*shape[:-1], -1)
