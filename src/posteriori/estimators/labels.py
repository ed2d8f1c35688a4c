"""scikit-learn's labels, weights and groups, checked and numbered."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from posteriori.data.labels.names import is_gap
from posteriori.densities import Rows
from posteriori.errors import InputError, listing

PerRow = ArrayLike | None


def labelled_rows(
    X: np.ndarray, labels: ArrayLike, sample_weight: PerRow, groups: PerRow, classes: ArrayLike | None
) -> tuple[np.ndarray, Rows]:
    """The sorted classes, and the rows that have any weight."""
    if labels is None:
        raise InputError("The estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(labels, warn=True)
    if y.dtype.kind in "fO" and any(map(is_gap, set(y))):
        raise InputError("Input y contains NaN: some rows have no class. Leave those rows out.")
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    weights = np.full(len(y), weights) if weights.ndim == 0 else weights
    check_consistent_length(range(len(X)), y, weights, groups)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight needs one number for each row: none negative, and not all zero.")
    # Counting small whole numbers is several times quicker than sorting them.
    small = y.dtype.kind in "iu" and len(y) > 1000 and y.min() >= 0 and y.max() < 2**16
    found = np.flatnonzero(np.bincount(y.astype(int, copy=False))).astype(y.dtype) if small else np.unique(y)
    check_classification_targets(found[:20] if y.dtype.kind in "iuUb" else y)
    known = found if classes is None else np.unique(classes)
    if len(others := np.setdiff1d(found, known)):
        raise InputError(f"The labels {listing(others)} are not among the classes given at first.")
    numbers = None if groups is None else np.unique(column_or_1d(groups), return_inverse=True)[1]
    places = np.searchsorted(known, np.arange(int(found[-1]) + 1) if small else y)
    rows = Rows(X, places.take(y) if small else places, weights, len(known), numbers)
    return known, rows if weights.all() else rows[weights > 0]
