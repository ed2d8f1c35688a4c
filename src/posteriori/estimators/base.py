"""What the estimators share: turning scikit-learn's arguments into rows, and predicting from a model."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from posteriori.densities import Rows
from posteriori.densities.rows import SparseRows
from posteriori.densities.scorer import InfiniteValue
from posteriori.errors import InputError, listing
from posteriori.estimators import frames
from posteriori.model import Classes, Features, Model
from posteriori.model.model import as_numbers


class Classifier(ClassifierMixin, BaseEstimator):
    """Attributes:
    model_: The fitted `Model`, as the command line uses it.
    classes_: The labels, in the order of every result with a column for each class.
    """

    model_: Model
    classes_: np.ndarray
    n_jobs: int | None

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around a model that was loaded or built from given parameters."""
        if not model.rule.plain:
            raise InputError(
                "This model has a rule, which the estimator would ignore. Call the model's own predict."
            )
        estimator = cls()
        estimator.model_, estimator.classes_ = model, model.classes.labels
        estimator._remember(model.features)
        return estimator

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest posterior."""
        labels = self._labels
        if labels.dtype.kind in "iu" and labels.dtype.isnative:
            return self._apply(X, lambda rows: self.model_.decide(rows, labels, threads=self.n_jobs).labels)
        places = np.arange(len(labels))
        return labels[
            self._apply(X, lambda rows: self.model_.decide(rows, places, threads=self.n_jobs).labels)
        ]

    @property
    def _labels(self) -> np.ndarray:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        return self.classes_

    @property
    def coef_(self) -> np.ndarray:
        """The weights of a linear rule: a row for each class or, with two, one for the second against the first."""
        return self._linear()[0]

    @property
    def intercept_(self) -> np.ndarray:
        """The constants that go with `coef_`, priors included."""
        return self._linear()[1]

    def _linear(self) -> tuple[np.ndarray, np.ndarray]:
        if (linear := self.model_.linear) is None:
            raise AttributeError("Only a linear rule has coef_ and intercept_.")
        weights, intercepts = linear
        return (np.diff(weights, axis=0), np.diff(intercepts)) if len(weights) == 2 else linear

    def _apply(self, X: Any, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        d = len(self._labels) and self.n_features_in_
        # scikit-learn's checks take several times as long as classifying a row, so plain arrays skip them.
        plain = (
            type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and X.shape[1] == d and len(X)
        )
        rows = as_numbers(X) if plain else self._encode(X, self.model_.features)[1]
        try:
            return function(rows)
        except InfiniteValue:
            _refuse_infinite(rows, self.model_.features)
            raise

    def _encode(self, X: Any, known: Features | None, *, learn: bool = False) -> tuple[Features, np.ndarray]:
        """Rows of numbers, with the features that they had in training or, the first time, have now."""
        if (frame := frames.as_frame(X)) is not None:
            features = frames.features_of(frame, known) if learn or known is None else known
            rows = frames.encode(frame, features)
            if not rows.size:
                raise InputError(
                    f"Found a frame with {len(rows)} rows and {len(features)} columns. It needs both."
                )
            if known is None:
                self._remember(features)
            return features, rows
        X = as_numbers(X) if isinstance(X, np.ma.MaskedArray) else X
        if hasattr(X, "tocsr") and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError("Sparse input needs BayesClassifier(Bernoulli()). For any other, make it dense.")
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        if known is None:
            self._remember(known := Features.unnamed(X.shape[1]))
        if X.shape[1] != len(known):
            name = type(self).__name__
            raise InputError(
                f"X has {X.shape[1]} features, but {name} is expecting {len(known)} features as input."
            )
        return known, as_numbers(SparseRows.of(X) if hasattr(X, "tocsr") else X)

    def _remember(self, features: Features) -> None:
        self.n_features_in_ = len(features)
        if features.named:
            self.feature_names_in_ = np.array(features.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _training_rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, classes: Any = None, *, reset: bool = True
    ) -> tuple[Features, Classes, Rows]:
        features, X = self._encode(X, None if reset else self.model_.features, learn=True)
        _refuse_infinite(X, features)
        self.classes_, rows = labelled_rows(X, y, sample_weight, groups, classes if reset else self.classes_)
        return features, Classes.of(self.classes_.tolist()), rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        """P(class | x)."""
        return self._apply(X, lambda rows: self.model_.predict_proba(rows, threads=self.n_jobs))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log P(class | x), exact also where the posterior rounds to zero or one."""
        return self._apply(X, lambda rows: self.model_.predict_log_proba(rows))

    def one_vs_rest(self, X: Any) -> np.ndarray:
        """The log odds of each class against the sum of the others."""
        return self._apply(X, lambda rows: self.model_.one_vs_rest(rows))


def _is_gap(label: Any) -> bool:
    """None, NaN, or pandas' NA, which is neither equal nor unequal to itself."""
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def labelled_rows(X: Any, y: Any, sample_weight: Any, groups: Any, classes: Any) -> tuple[np.ndarray, Rows]:
    """The sorted labels, and the rows that have any weight."""
    if y is None:
        raise InputError("The estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if y.dtype.kind in "fO" and any(map(_is_gap, set(y))):
        raise InputError("Input y contains NaN: some rows have no class. Leave those rows out.")
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    weights = np.full(len(y), weights) if weights.ndim == 0 else weights
    check_consistent_length(range(len(X)), y, weights, groups)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight needs one number for each row: none negative, and not all zero.")
    # Counting small whole numbers is several times quicker than sorting them.
    counted = y.dtype.kind in "iu" and len(y) > 1000 and y.min() >= 0 and y.max() < 2**16
    found = (
        np.flatnonzero(np.bincount(y.astype(int, copy=False))).astype(y.dtype) if counted else np.unique(y)
    )
    check_classification_targets(found[:20] if y.dtype.kind in "iuUb" else y)
    labels = found if classes is None else np.unique(classes)
    if len(strangers := np.setdiff1d(found, labels)):
        raise InputError(f"The labels {listing(strangers)} are not among the classes given at first.")
    units = None if groups is None else np.unique(column_or_1d(groups), return_inverse=True)[1]
    places = (
        np.searchsorted(labels, np.arange(int(found[-1]) + 1)).take(y)
        if counted
        else np.searchsorted(labels, y)
    )
    rows = Rows(X, places, weights, len(labels), units)
    return labels, rows if weights.all() else rows[weights > 0]


def _refuse_infinite(X: np.ndarray, features: Features) -> None:
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and (infinite := np.isinf(X)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"Row {row}, column '{features[column].name}' holds infinity. Replace it, or make it NaN for missing."
        )
