"""The generative classifier."""

from copy import deepcopy
from typing import Any, Self

import numpy as np

from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.densities import Bernoulli, Family, Independent, Ranked, Rows, Sample
from posteriori.densities.independent import adapt_family
from posteriori.errors import InputError
from posteriori.estimators.base import ProbabilisticClassifier
from posteriori.model import Classes, Features
from posteriori.training.fitting import estimate, fit, usual_priors
from posteriori.training.labelled import Labelled
from posteriori.training.linear import LinearFamily
from posteriori.training.methods import METHODS, Method, check_method


class BayesClassifier(ProbabilisticClassifier):
    """Models each class's density p(x | class), and classifies by Bayes' rule.

    Args:
        density: A family such as `Gaussian()`, or the name of a method. "auto" chooses by cross-validation.
        priors: "equal", "sample", a mapping from classes, or a number for each. By default, the training shares.
        n_jobs: Threads for predicting. By default, every core.
    """

    _statistics: Any

    def __init__(
        self, density: Method = "auto", *, priors: Priors | None = None, n_jobs: int | None = None
    ) -> None:
        self.density, self.priors, self.n_jobs = density, priors, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Weights count as repeats. Rows of one group are held out together when settings are tuned."""
        self._seen: Sample | None = None
        if hasattr(X, "dask") and hasattr(X, "chunks") and sample_weight is None and groups is None:
            return self._reduce(X, y)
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
        features, named, rows = self._training_rows(X, y, sample_weight, None, classes, reset=first)
        rows = deepcopy(rows)  # some may be kept, and the caller may fill its arrays with the next batch
        if first:
            self._seen = None
        self._learn(features, named, rows, first)
        # Column types and ranks follow from the data, so a later batch can overturn them.
        pliable = isinstance(self._fixed_family(), Independent | Ranked) or any(f.levels for f in features)
        if self._seen or (first and pliable and self._fixed_family()):
            batch = Labelled(features, named, lambda: [rows]).sample()
            self._seen = self._seen + batch if self._seen else batch
        return self

    def _learn(self, features: Features, classes: Classes, rows: Rows, first: bool) -> Self:
        data = Labelled(features, classes, lambda: [rows])
        if fixed := self._fixed_family():
            if first:
                self._family = adapt_family(fixed, rows, features)
            elif self._seen:
                family = adapt_family(fixed, self._seen.rows + rows, features)
                if family.statistics != self._family.statistics:
                    self._statistics = family.summarize(self._seen.rows)
                self._family = family
            statistics = self._family.summarize(rows)
            self._statistics = statistics if first else self._statistics + statistics
            totals = rows.totals if first else self.model_.totals + rows.totals
            priors = resolve_priors(
                usual_priors(self.density, None, False) if self.priors is None else self.priors,
                classes,
                totals,
            )
            self.model_ = estimate(data, self._family, self._statistics, totals, priors)
        else:
            self._statistics = data.sample() if first else self._statistics + data.sample()
            data.blocks = data.blocks if first else lambda: [self._statistics.rows]
            self.model_ = fit(data, self._statistics, self.density, self.priors, validate=False)
        return self

    def _reduce(self, X: Any, y: Any) -> Self:
        """Fit on a Dask array, which need not fit in memory."""
        from posteriori.workflows.array_data import labelled_array

        data = labelled_array(X, y)
        self.__dict__.pop("_statistics", None)
        self.model_ = fit(data, data.sample(), self.density, self.priors, validate=False)
        self.classes_ = data.classes.labels
        self._remember(data.features)
        return self

    def _fixed_family(self) -> Family | None:
        family = check_method(self.density)
        if isinstance(family, LinearFamily) and family.gives == "discriminant":
            raise InputError(f"'{self.density}' gives no probabilities. Use DiscriminantClassifier for it.")
        return family if isinstance(family, Family) and not family.grid() else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        family = METHODS.get(self.density) if isinstance(self.density, str) else self.density
        tags.input_tags.sparse = isinstance(family, Bernoulli) and not family.grid()
        tags.classifier_tags.poor_score = isinstance(family, Bernoulli)  # on continuous features
        return tags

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
        """Draw rows from the model, with their labels. If any column is text, the rows hold objects."""
        labels = self._labels
        X, y = self.model_.sample(n_samples, random_state)
        if any(feature.levels for feature in self.model_.features):
            X = np.array([each.astype(object) for each in self.model_.features.decode(X).values()]).T
        return X, labels[y]
