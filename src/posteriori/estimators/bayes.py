"""The generative classifier."""

from typing import Any, Self

import numpy as np

from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.densities import Family, Rows
from posteriori.errors import InputError
from posteriori.estimators.base import ProbabilisticClassifier
from posteriori.model import Classes, Features
from posteriori.training.fitting import Labelled, estimate, fit
from posteriori.training.methods import Method


class BayesClassifier(ProbabilisticClassifier):
    """Models each class's density p(x | class), and classifies by Bayes' rule.

    Args:
        density: A family such as `Gaussian()`, or the name of a method. "auto" chooses by cross-validation.
        priors: "equal", "sample", a mapping from classes, or a number for each. By default, the training shares.
        n_jobs: Threads for predicting. By default, every core.
    """

    def __init__(
        self, density: Method = "auto", *, priors: Priors | None = None, n_jobs: int | None = None
    ) -> None:
        self.density, self.priors, self.n_jobs = density, priors, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights count as repeats. Rows of one group are held out together when settings are tuned."""
        return self._learn(*self._training_rows(X, y, sample_weight, groups), first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. The first call needs all the `classes`.

        With fixed settings this equals `fit` on all the batches. Otherwise the model is tuned and fitted
        anew on a bounded sample of them.
        """
        first = not hasattr(self, "_statistics")
        if first and classes is None:
            raise InputError("The first call of partial_fit needs `classes`: every label that will come.")
        if not first and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"`classes={classes}` is not the same as on last call to partial_fit.")
        return self._learn(*self._training_rows(X, y, sample_weight, None, classes, reset=first), first=first)

    def _learn(self, features: Features, classes: Classes, rows: Rows, first: bool) -> Self:
        data = Labelled(features, classes, lambda: [rows])
        if isinstance(self.density, Family) and not self.density.grid():
            if first:
                self._family = self.density.suited_to(rows, features.levels)
            statistics = self._family.summarize(rows)
            self._statistics: Any = statistics if first else self._statistics + statistics
            totals = rows.totals if first else self.model_.totals + rows.totals
            priors = resolve_priors("sample" if self.priors is None else self.priors, classes, totals)
            self.model_ = estimate(data, self._family, self._statistics, totals, priors)
        else:
            self._statistics = data.sample() if first else self._statistics + data.sample()
            data.blocks = data.blocks if first else lambda: [self._statistics.rows]
            self.model_ = fit(data, self._statistics, self.density, self.priors, validate=False)
        return self

    @property
    def priors_(self) -> np.ndarray:
        return self.model_.priors

    def score_samples(self, X: Any) -> np.ndarray:
        """log p(x). It is low for rows unlike any class."""
        return self._apply(X, lambda rows: self.model_.score_samples(rows))

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log p(x, class), which is log P(class | x) + log p(x)."""
        return self.predict_log_proba(X) + self.score_samples(X)[:, None]

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Any, np.ndarray]:
        """Draw rows from the model, with their labels."""
        labels = self._labels
        X, y = self.model_.sample(n_samples, random_state)
        return X, labels[y]
