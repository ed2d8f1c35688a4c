"""Decision rules around any classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from posteriori.decisions.applying import Decision
from posteriori.decisions.rules import Novelty
from posteriori.densities import Rows, Sample
from posteriori.densities.rows import SparseRows
from posteriori.errors import InputError
from posteriori.estimators.base import Classifier, labelled_rows
from posteriori.estimators.bayes import BayesClassifier
from posteriori.model import Classes, Features, Model
from posteriori.model.external import External
from posteriori.training.calibration import hold_out
from posteriori.training.labelled import Labelled
from posteriori.training.ruled import calibrate, fit_with_rules


def _inner(decider: Any) -> Any:
    return BayesClassifier() if decider.estimator is None else decider.estimator


_gives_probabilities = available_if(lambda self: hasattr(_inner(self), "predict_proba"))


@dataclass
class _Numbered(Labelled):
    """Rows that hold just their numbers, so that data of any kind can be split. `fetch` gives their features."""

    fetch: Any = None

    def sample(self) -> Sample:
        sample = super().sample()
        return replace(sample, kept=self.fetch(sample.kept)) if len(sample.kept) else sample

    def decided(self, model: Model, probabilities: type | None = None) -> Iterator[tuple[Rows, Decision]]:
        fetched = (self.fetch(rows) for rows in self.grouped() if len(rows))
        return Labelled(model.features, model.classes, lambda: fetched).decided(model, probabilities)


class DecisionClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Decides by costs, a cap on an error rate, rejection or novelty, from another classifier's scores.

    Where a rule needs held-out data, `fit` sets some groups aside for it and never refits. Wrap a fitted
    classifier in scikit-learn's `FrozenEstimator` to give the rules all the data.

    Args:
        estimator: Any classifier with `predict_proba` or, for a cap, `decision_function`.
        rules: `NeymanPearson`, `MinimumRisk`, `Reject` or `Novelty`, or a list of them.
        rejected, novel: The labels of those outcomes. By default −1 and −2, or "rejected" and "novel".
        random_state: Seeds the choice of held-out groups.

    Attributes:
        estimator_: The fitted classifier.
        model_: It and the rules as one `Model`. `model_.rule.threshold` has the threshold and its price.
    """

    def __init__(
        self,
        estimator: Any = None,
        rules: Any = (),
        *,
        rejected: Any = None,
        novel: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator, self.rules, self.random_state = estimator, rules, random_state
        self.rejected, self.novel = rejected, novel

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """The rows of one group count as one independent unit. Without groups, each row is one."""
        estimator, rng, X = clone(_inner(self)), np.random.default_rng(self.random_state), indexable(X)[0]
        frozen = isinstance(estimator, FrozenEstimator)
        places = np.arange(X.shape[0] if hasattr(X, "shape") else len(X := np.asarray(X)))[:, None]
        labels, rows = labelled_rows(places, y, sample_weight, groups, estimator.classes_ if frozen else None)

        def fetch(rows: Rows) -> Rows:
            return replace(rows, X=self._apply(_safe_indexing(X, rows.X[:, 0].astype(int)), lambda X: X))

        def fit_part(data: Labelled, novelty: float | None) -> Model:
            fitted, known = (data, data) if novelty is None else hold_out(data, None, rng)
            (own,) = fitted.blocks()
            extras: dict[str, Any] = {} if sample_weight is None else {"sample_weight": own.weights}
            extras |= {"groups": own.groups} if has_fit_parameter(estimator, "groups") else {}
            part = X if len(own) == len(places) else _safe_indexing(X, own.X[:, 0])
            model = self._adopt(estimator.fit(part, labels[own.y], **extras), labels)
            return model if novelty is None else calibrate(model, known, Novelty(novelty))

        data = _Numbered(Features.unnamed(1), Classes.of(labels.tolist()), lambda: [rows], fetch=fetch)
        data.summary["unit"] = "row" if groups is None else "group"
        self.model_: Model = (
            calibrate(self._adopt(estimator.estimator, labels), data, self.rules, rng)
            if frozen
            else fit_with_rules(data, fit_part, self.rules, rng)
        )
        self._outcomes = self.model_.outcomes(self.rejected, self.novel, self.classes_)
        return self

    def _adopt(self, estimator: Any, labels: np.ndarray) -> Model:
        self.estimator_, self.classes_ = estimator, np.asarray(estimator.classes_)
        if not np.array_equal(self.classes_, labels):
            raise InputError("The classifier's classes must be those of the labels, in sorted order.")
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(estimator, name):
                setattr(self, name, getattr(estimator, name))
        return estimator.model_ if isinstance(estimator, Classifier) else External.of(estimator)

    def predict(self, X: Any) -> np.ndarray:
        """The decision for each row."""
        check_is_fitted(self, "model_")
        places = np.arange(len(self.classes_) + 2)
        threads = getattr(self.estimator_, "n_jobs", None)
        return self._outcomes[
            self._apply(X, lambda rows: self.model_.decide(rows, places, threads=threads).labels)
        ]

    @_gives_probabilities
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's posteriors, which no rule changes."""
        check_is_fitted(self, "model_")
        return self.estimator_.predict_proba(X)

    @_gives_probabilities
    def expected_risk(self, X: Any) -> np.ndarray:
        """The expected cost of each decision. Without costs, each error costs one."""
        return self.predict_proba(X) @ self.model_.costs

    def _apply(self, X: Any, function: Any) -> Any:
        if isinstance(self.estimator_, Classifier):
            return self.estimator_._apply(X, function)
        if not hasattr(X, "shape") and not len(X := np.asarray(X)):
            raise InputError("There are no rows to classify.")
        return function(SparseRows(X.tocsr()) if hasattr(X, "tocsr") else X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(_inner(self)).input_tags
        return tags
