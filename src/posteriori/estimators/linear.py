"""The classifiers that do without class densities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from posteriori.decisions import Priors
from posteriori.errors import unknown
from posteriori.estimators.base import Classifier, ProbabilisticClassifier
from posteriori.estimators.labels import PerRow
from posteriori.training.fitting import fit_model
from posteriori.training.linear import Logistic
from posteriori.training.nonlinear import Forest, Network


class PosteriorClassifier(ProbabilisticClassifier):
    """Models P(class | x) directly, on standardised features.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty on the weights. A forest has none.
    method : {"logistic", "network", "forest"}, default="logistic"
        Logistic regression, a small neural network or a random forest. The last two are calibrated by
        cross-validation.
    priors : str, mapping or sequence, optional
        As in `BayesClassifier`. The posteriors are moved from the training shares to these.
    n_jobs : int, optional
        Threads for fitting and predicting. By default, every core.

    Attributes
    ----------
    model_, classes_, coef_, intercept_
        As in `BayesClassifier`.

    Examples
    --------
    >>> import posteriori as po
    >>> classifier = po.PosteriorClassifier().fit([[1.0], [3.0], [6.0], [8.0]], [0, 0, 1, 1])
    >>> classifier.predict_proba([[4.5]]).round(3).tolist()
    [[0.5, 0.5]]
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        method: str = "logistic",
        priors: Priors | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C, self.method, self.priors, self.n_jobs = C, method, priors, n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None) -> Self:
        """Fit the weights.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As `BayesClassifier.fit` takes them.
        """
        families = {"logistic": Logistic(self.C), "network": Network(self.C), "forest": Forest()}
        if self.method not in list(families):
            raise unknown("method", self.method, families)
        data = self._training_data(X, y, sample_weight, groups)
        self.model_ = fit_model(data, data.sample(), families[self.method], self.priors).model
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.method == "logistic"
        return tags


class DiscriminantClassifier(Classifier):
    """Maps x straight to a label by a linear function. It offers no probabilities.

    Parameters
    ----------
    method : {"fisher", "perceptron"}, default="fisher"
        How the function is found.
    n_jobs : int, optional
        Threads for fitting and predicting. By default, every core.

    Attributes
    ----------
    model_, classes_, coef_, intercept_
        As in `BayesClassifier`.

    Examples
    --------
    >>> import posteriori as po
    >>> classifier = po.DiscriminantClassifier().fit([[1.0], [3.0], [6.0], [8.0]], [0, 0, 1, 1])
    >>> classifier.predict([[4.0], [5.0]]).tolist()
    [0, 1]
    """

    def __init__(self, method: str = "fisher", *, n_jobs: int | None = None) -> None:
        self.method, self.n_jobs = method, n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None) -> Self:
        """Fit the weights.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As `BayesClassifier.fit` takes them.
        """
        if self.method not in ("fisher", "perceptron"):
            raise unknown("discriminant", self.method, ["fisher", "perceptron"])
        data = self._training_data(X, y, sample_weight, groups)
        self.model_ = fit_model(data, data.sample(), self.method, None).model
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's discriminant or, with two classes, the second's less the first's.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        scores = self._apply(X, lambda model, rows: model.scorer.scores(rows).T + model.log_priors)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
