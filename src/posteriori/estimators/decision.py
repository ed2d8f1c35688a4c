"""Decision rules around any classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from posteriori.data.groups.copies import comparable, find_copies
from posteriori.data.labelled import Labelled
from posteriori.decisions import NeymanPearson, Novelty, Rules
from posteriori.decisions.rules import by_kind
from posteriori.densities import Rows, Sample
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.estimators.base import Classifier
from posteriori.estimators.bayes import BayesClassifier
from posteriori.estimators.labels import PerRow, labelled_rows
from posteriori.io.formats import is_frame
from posteriori.model import Classes, Features, Model
from posteriori.model.external import External
from posteriori.training.calibration import (
    calibrate,
    hold_out,
    with_likeness,
    with_plain_rules,
    with_threshold,
)

_gives_probabilities = available_if(lambda self: hasattr(self._inner, "predict_proba"))


class DecisionClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Decides by costs, a cap on an error rate, rejection or novelty, from another classifier's scores.

    Where a rule needs held-out data, `fit` sets some groups aside for it and never refits. Wrap a fitted
    classifier in scikit-learn's `FrozenEstimator` to give the rules all the data.

    Parameters
    ----------
    estimator : classifier, optional
        Any with `predict_proba` or, for a cap, `decision_function`. By default a `BayesClassifier`.
    rules : rule or list of rules, default=()
        `NeymanPearson`, `MinimumRisk`, `Reject` or `Novelty`.
    rejected, novel : int or str, optional
        The labels of those outcomes. By default −1 and −2, or "rejected" and "novel".
    random_state : int or None, default=0
        Seeds the choice of held-out groups.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier.
    model_ : Model
        It and the rules as one. `model_.rule.threshold` has the threshold and its price.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)  # 0 is malignant
    >>> decider = po.DecisionClassifier(GaussianNB(), po.NeymanPearson(positive=0, miss=0.05)).fit(X, y)
    >>> decider.model_.rule.threshold.rate <= 0.05
    True
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012 (scikit-learn's own spelling)

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        rules: Rules = (),
        *,
        rejected: int | str | None = None,
        novel: int | str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator, self.rules, self.random_state = estimator, rules, random_state
        self.rejected, self.novel = rejected, novel

    @property
    def _inner(self) -> BaseEstimator:
        return BayesClassifier() if self.estimator is None else self.estimator

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None) -> Self:
        """Fit the classifier, and set the rules on the rows that it has not seen.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As the classifier takes them.
        groups : array-like of shape (n_samples,), optional
            The rows of one group count as one independent case. They are passed on to a classifier, to the
            steps of a pipeline and to the splitter of a search, where those take them.
        """
        estimator, rng = clone(self._inner), np.random.default_rng(self.random_state)
        frozen = isinstance(estimator, FrozenEstimator)
        (data,) = indexable(X)
        data = data if hasattr(data, "shape") else np.asarray(data)
        # These rows hold just their places, so that data of any kind can be split.
        places = np.arange(data.shape[0])[:, None]
        labels, rows = labelled_rows(places, y, sample_weight, groups, estimator.classes_ if frozen else None)
        found = (
            _with_found_groups(data, rows)
            if rows.groups is None and NeymanPearson in by_kind(self.rules)
            else rows
        )
        if frozen:
            model = self._adopt(estimator.estimator, labels)
            self.model_ = calibrate(model, self._cases(model, data, found), self.rules, rng)
        else:
            self.model_ = self._fit_with_rules(estimator, data, found, labels, sample_weight is not None, rng)
        self._outcomes = self.model_.outcomes(self.rejected, self.novel, self.classes_)
        return self

    def _fit_with_rules(
        self, estimator: Any, X: Any, rows: Rows, labels: np.ndarray, weighted: bool, rng: Generator
    ) -> Model:
        rules = by_kind(self.rules)
        cap, novelty = rules.get(NeymanPearson), rules.get(Novelty)
        rows, for_cap = (rows, rows) if cap is None else _split(rows, labels, cap, rng)
        rows, for_floor = (rows, rows) if novelty is None else _split(rows, labels, None, rng)
        metadata: dict[str, np.ndarray] = {}
        if weighted:  # if nothing takes the weights, the classifier says so
            names = _parameters(estimator, "sample_weight") or ["sample_weight"]
            metadata |= dict.fromkeys(names, rows.weights)
        if rows.groups is not None:
            metadata |= dict.fromkeys(_parameters(estimator, "groups"), rows.groups)
        model = self._adopt(estimator.fit(_select(X, rows), labels[rows.y], **metadata), labels)
        if novelty is not None:
            model = calibrate(model, self._cases(model, X, for_floor), novelty)
        model = with_plain_rules(model, rules)
        if cap is None:
            return model
        if not isinstance(model, External):  # whose scores on its own training rows may be far too sure
            model = with_likeness(model, replace(rows, X=self._rows(_select(X, rows))))
        return with_threshold(model, cap, self._cases(model, X, for_cap), rng)

    def _adopt(self, estimator: Any, labels: np.ndarray) -> Model:
        self.estimator_, self.classes_ = estimator, np.asarray(estimator.classes_)
        if not np.array_equal(self.classes_, labels):
            raise InputError("The classifier's classes must be those of the labels, in sorted order.")
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        return estimator.model_ if isinstance(estimator, Classifier) else External.of(estimator)

    def _cases(self, model: Model, X: Any, rows: Rows) -> Labelled:
        """Some rows with their features in place of their places."""
        if not len(rows):
            return Labelled(bands=model.features, classes=model.classes)
        return Labelled.of(replace(rows, X=self._rows(_select(X, rows))), model.features, model.classes)

    def _rows(self, X: Any) -> Any:
        if isinstance(self.estimator_, Classifier):
            return self.estimator_._rows(X, self.estimator_.model_.features)
        if not hasattr(X, "shape") and not len(X := np.asarray(X)):
            raise InputError("There are no rows to classify.")
        return SparseRows(X.tocsr()) if hasattr(X, "tocsr") else X

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The decision for each row.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as the classifier takes them.
        """
        check_is_fitted(self, "model_")
        return self.model_.label_rows(self._rows(X), self._outcomes, getattr(self.estimator_, "n_jobs", None))

    @_gives_probabilities
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The classifier's posteriors, which no rule changes.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as the classifier takes them.
        """
        check_is_fitted(self, "model_")
        return self.estimator_.predict_proba(X)

    @_gives_probabilities
    def expected_risk(self, X: ArrayLike) -> np.ndarray:
        """The expected cost of each class and then of any other decision. Without costs, each error costs one.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as the classifier takes them.
        """
        return self.predict_proba(X) @ self.model_.costs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._inner).input_tags
        return tags


def _with_found_groups(X: Any, rows: Rows) -> Rows:
    """The rows in the groups that a column of subjects names, or that their copies make."""
    own = _select(X, rows)
    if is_frame(own):
        from posteriori.estimators import frames  # which loads Polars

        if (groups := frames.find_groups(frames.Frame(frames.columns_of(own)), rows.y, None)[0]) is not None:
            return replace(rows, groups=groups)
    if not (is_frame(own) or isinstance(own, np.ndarray)):
        return rows
    numbers = comparable(own if is_frame(own) else own.reshape(len(own), -1))
    number = find_copies(Sample.of(replace(rows, X=numbers, weights=np.ones(len(rows))), 20_000).kept)
    return rows if number is None else replace(rows, groups=number(numbers))


def _split(rows: Rows, labels: np.ndarray, cap: NeymanPearson | None, rng: Generator) -> tuple[Rows, Rows]:
    kept, held = hold_out(Labelled.of(rows, Features.unnamed(1), Classes.of(labels.tolist())), cap, rng)
    return kept.rows(), held.rows()


def _select(X: Any, rows: Rows) -> Any:
    return X if len(rows) == X.shape[0] else _safe_indexing(X, rows.X[:, 0])


def _parameters(estimator: Any, name: str) -> list[str]:
    """The parameters of an estimator's `fit` through which some metadata reach whatever takes them."""
    if has_fit_parameter(estimator, name):
        return [name]
    if get_config()["enable_metadata_routing"]:
        return [name] if get_routing_for_object(estimator).consumes("fit", [name]) else []
    if isinstance(estimator, Pipeline):
        steps = [(key, step) for key, step in estimator.steps if hasattr(step, "fit")]
        return [f"{key}__{each}" for key, step in steps for each in _parameters(step, name)]
    # Without routing, a search keeps the groups for its splitter.
    return [name] if get_routing_for_object(getattr(estimator, "cv", None)).consumes("split", [name]) else []
