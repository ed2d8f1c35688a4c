"""Fitting a network of one hidden layer by Adam (Kingma and Ba 2015).

A default training fits up to eleven small networks. scikit-learn's would end at the same weights, but spends most of
each step on bookkeeping.
"""

from collections.abc import Iterable

import numpy as np

DECAYS, EPSILON = (0.9, 0.999), 1e-8


def fit_network(
    X: np.ndarray, y: np.ndarray, batches: Iterable[np.ndarray], units: int, rate: float, penalty: float
) -> list[np.ndarray]:
    """The inner weights and biases, then the outer ones. `y` numbers the classes, and each batch picks some rows.

    Of two classes, it scores only the second against the first.
    """
    targets = np.eye(y.max() + 1, dtype=np.float32)[y]
    targets = targets[:, 1:] if targets.shape[1] == 2 else targets
    shapes = [(X.shape[1], units), (units,), (units, targets.shape[1]), (targets.shape[1],)]
    # All parameters are views of one vector, so that a step moves them together.
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    values, gradient, penalties, mean, square = np.zeros((5, ends[-1]), np.float32)

    def parts(vector: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), shapes, strict=True)]

    inner, biases, outer, intercepts = parameters = parts(values)
    rng = np.random.RandomState(0)
    for weights, constants in (inner, biases), (outer, intercepts):
        bound = np.sqrt(6 / sum(weights.shape))  # Glorot's
        weights[:], constants[:] = (rng.uniform(-bound, bound, each.shape) for each in (weights, constants))
    for part in parts(penalties)[::2]:
        part[:] = penalty
    to_inner, to_biases, to_outer, to_intercepts = parts(gradient)
    for step, rows in enumerate(batches, 1):
        x, ones = X[rows], np.ones(len(rows), np.float32)
        hidden = np.maximum(x @ inner + biases, 0)
        errors = _posteriors(hidden @ outer + intercepts) - targets[rows]
        to_outer[:], to_intercepts[:] = hidden.T @ errors, ones @ errors
        errors = np.dot(errors, outer.T) * (hidden > 0)
        to_inner[:], to_biases[:] = x.T @ errors, ones @ errors
        gradient += penalties * values
        gradient /= len(rows)
        mean += (1 - DECAYS[0]) * (gradient - mean)
        square += (1 - DECAYS[1]) * (gradient * gradient - square)
        size = rate * (1 - DECAYS[1] ** step) ** 0.5 / (1 - DECAYS[0] ** step)
        values -= size * mean / (np.sqrt(square) + EPSILON)
    return parameters


def _posteriors(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * scores)
    shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return shares / shares.sum(axis=1, keepdims=True)
