"""What the estimators share: turning scikit-learn's arguments into rows, and predicting from a model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from posteriori.data.labelled import Labelled
from posteriori.densities.scorer import InfiniteValue
from posteriori.densities.sparse import NARROW, SparseRows
from posteriori.errors import InputError
from posteriori.estimators.labels import PerRow, labelled_rows
from posteriori.io.formats import is_frame
from posteriori.model import Classes, Feature, Features, Model
from posteriori.model.predictor import as_numbers
from posteriori.threads import Workers

Encoded = tuple[Features, Any]


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier around a `Model`."""

    model_: Model
    classes_: np.ndarray
    n_jobs: int | None
    _used: np.ndarray | None = None  # the places of the model's features, if it has left out some columns
    __metadata_request__fit = {"groups": True}  # noqa: RUF012 (scikit-learn's own spelling)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around a model that was loaded or built from given parameters.

        Parameters
        ----------
        model : Model
            One with no rule, and that needs no neighbouring pixels.
        """
        if not model.rule.plain:
            raise InputError("This model has a rule, which the estimator would ignore. Call model.predict.")
        model = model.with_smoothing(0)
        model.require_no_neighbours()
        estimator = cls()
        estimator.model_, estimator.classes_ = model, model.classes.labels
        estimator._remember(Features(map(Feature, model.features.columns)), model.features)
        return estimator

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest posterior.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            NaN is a gap. A data frame's columns are matched by name.
        """
        return self._apply(X, lambda model, rows: model.label_rows(rows, self.classes_, self.n_jobs))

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
        if self._used is not None:
            weights = np.zeros((len(weights), self.n_features_in_))
            weights[:, self._used] = linear[0]
        return (np.diff(weights, axis=0), np.diff(intercepts)) if len(weights) == 2 else (weights, intercepts)

    @property
    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        return self.model_

    def _apply(self, X: ArrayLike, function: Callable[[Model, np.ndarray], np.ndarray]) -> np.ndarray:
        model = self._fitted
        rows = self._rows(X, model.features)
        try:
            return function(model, rows)
        except InfiniteValue:
            _refuse_infinite(rows, model.features)
            raise

    def _rows(self, X: ArrayLike, features: Features) -> np.ndarray:
        """Rows of numbers, with a column for each of the features."""
        if is_frame(X):
            from posteriori.estimators import frames  # which loads Polars

            return frames.encode(frames.as_table(X), features)
        # scikit-learn's checks take several times as long as classifying a row, so plain arrays skip them.
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and X.size
        rows = as_numbers(X) if plain else self._checked(X)
        if rows.shape[1] != self.n_features_in_:
            name, expected = type(self).__name__, self.n_features_in_
            raise InputError(
                f"X has {rows.shape[1]} features, but {name} is expecting {expected} features as input."
            )
        return rows if self._used is None else rows[:, self._used]

    def _checked(self, X: ArrayLike) -> np.ndarray:
        sparse = hasattr(X, "tocsr")
        if sparse and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError(
                "Sparse input needs auto, multinomial, bernoulli or logistic. For any other method, make it dense."
            )
        X = as_numbers(X) if isinstance(X, np.ma.MaskedArray) else X
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        return as_numbers(SparseRows.of(X) if sparse else X)

    def _learn_features(self, X: ArrayLike, known: Features | None) -> Encoded:
        """Every column of one batch of several, in which none can be judged useless. Earlier ones had the `known`."""
        if is_frame(X):
            from posteriori.estimators import frames

            table = frames.as_table(X)
            features = frames.features_so_far(table, known)
            rows = frames.encode(table, features)
        else:
            rows = self._checked(X) if known is None else self._rows(X, known)
            features = known or Features.unnamed(rows.shape[1])
        if known is None:
            self._remember(features, features)
        _refuse_infinite(rows, features)
        return features, rows

    def _remember(self, columns: Features, used: Features) -> None:
        self.n_features_in_ = len(columns)
        every = len(used) == len(columns) or used.words  # an array cannot hold text
        self._used = None if every else np.flatnonzero(np.isin(columns.names, used.names))
        if columns.named:
            self.feature_names_in_ = np.array(columns.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _training_data(self, X: ArrayLike, y: ArrayLike, weights: PerRow, groups: PerRow) -> Labelled:
        if is_frame(X):
            from posteriori.estimators import frames

            table = frames.as_table(X)
            every = labelled_rows(np.empty((len(table.whole), 0)), y, None, groups, None)[1]
            features, groups = frames.features_to_use(table, every.y, every.groups)
            numbers = frames.encode(table, features)
            self._remember(Features(map(Feature, table.names.values())), features)
        else:
            features, numbers = self._learn_features(X, None)
            if isinstance(numbers, SparseRows) and len(features) <= NARROW:
                numbers = np.asarray(numbers)
        self.classes_, rows = labelled_rows(numbers, y, weights, groups, None)
        data = Labelled.of(rows, features, Classes.of(self.classes_.tolist()))
        return replace(data, workers=Workers(self.n_jobs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """P(class | x), with a column for each of `classes_`.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        return self._apply(X, lambda model, rows: model.predict_proba(rows, threads=self.n_jobs))

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """log P(class | x), exact also where the posterior rounds to zero or one.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        return self._apply(X, Model.predict_log_proba)

    def one_vs_rest(self, X: ArrayLike) -> np.ndarray:
        """The log odds of each class against the sum of the others.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        return self._apply(X, Model.one_vs_rest)


def _refuse_infinite(X: np.ndarray, features: Features) -> None:
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and (infinite := np.isinf(X)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"Row {row}, column '{features[column].name}' holds infinity. Replace it, or make it NaN for missing."
        )
