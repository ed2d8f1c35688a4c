"""The classifiers that do without class densities."""

from typing import Any, Self

import numpy as np

from posteriori.decisions.priors import Priors
from posteriori.errors import unknown
from posteriori.estimators.base import Classifier, ProbabilisticClassifier
from posteriori.model import Model
from posteriori.training.fitting import fit
from posteriori.training.labelled import Labelled
from posteriori.training.linear import Logistic
from posteriori.training.methods import Method


def _fit(estimator: Classifier, method: Method, priors: Priors | None, *arguments: Any) -> Model:
    features, classes, rows = estimator._training_rows(*arguments)
    data = Labelled(features, classes, lambda: [rows])
    return fit(data, data.sample(), method, priors, validate=False)


class PosteriorClassifier(ProbabilisticClassifier):
    """Models P(class | x) directly, by logistic regression on standardised features.

    Args:
        C: The inverse strength of the penalty on the weights.
        priors: As in `BayesClassifier`. The posteriors are moved from the training shares to these.
        n_jobs: Threads for predicting. By default, every core.
    """

    def __init__(self, C: float = 1.0, *, priors: Priors | None = None, n_jobs: int | None = None) -> None:
        self.C, self.priors, self.n_jobs = C, priors, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self.model_ = _fit(self, Logistic(self.C), self.priors, X, y, sample_weight, groups)
        return self


class DiscriminantClassifier(Classifier):
    """Maps x straight to a label by a linear function. It offers no probabilities.

    Args:
        method: "fisher" or "perceptron".
        n_jobs: Threads for predicting. By default, every core.
    """

    def __init__(self, method: str = "fisher", *, n_jobs: int | None = None) -> None:
        self.method, self.n_jobs = method, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.method not in ("fisher", "perceptron"):
            raise unknown("discriminant", self.method, ["fisher", "perceptron"])
        self.model_ = _fit(self, self.method, None, X, y, sample_weight, groups)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's discriminant or, with two classes, the second's less the first's."""
        scores = self._apply(X, lambda rows: self.model_.scorer.scores(rows).T + self.model_.log_priors)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
