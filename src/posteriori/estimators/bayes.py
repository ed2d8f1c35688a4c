"""The generative classifier."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from posteriori.data.labelled import Labelled
from posteriori.decisions import Priors, Seed, resolve_priors
from posteriori.densities import Bernoulli, Family, Independent, Multinomial, Ranked, Sample
from posteriori.densities.independent import adapt_family
from posteriori.densities.normal import Normal
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.estimators.base import ProbabilisticClassifier
from posteriori.estimators.labels import PerRow, labelled_rows
from posteriori.io.formats import is_array, is_lazy
from posteriori.model import Classes, Model
from posteriori.training.fitting import estimate, fit_model, usual_priors
from posteriori.training.linear import LinearFamily, Logistic
from posteriori.training.methods import METHODS, Method, check_method


class BayesClassifier(ProbabilisticClassifier):
    """Models each class's density p(x | class), and classifies by Bayes' rule.

    Parameters
    ----------
    density : str or Family, default="auto"
        A family such as `Gaussian()`, or the name of a method. "auto" chooses one by cross-validation,
        and blends it with a neural network and extra trees.
    priors : str, mapping or sequence, optional
        "equal", "sample", a mapping from the classes, or a number for each. By default, the training shares.
    n_jobs : int, optional
        Threads for fitting and predicting. By default, every core.

    Attributes
    ----------
    model_ : Model
        The fitted model, as the commands use it.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of every result with a column for each class.
    priors_ : ndarray of shape (n_classes,)
        P(class).
    means_ : ndarray of shape (n_classes, n_features)
        Where each class's density is one Gaussian, its mean in each of `model_.features`.
    covariances_ : ndarray
        Those Gaussians' covariances: a matrix for each class if they are full, one matrix if pooled, or a row
        of variances for each class if diagonal.
    coef_, intercept_ : ndarray
        The weights and constants, where the rule is linear.

    Examples
    --------
    >>> import posteriori as po
    >>> classifier = po.BayesClassifier("maxlik").fit([[1.0], [3.0], [6.0], [8.0]], ["low", "low", "high", "high"])
    >>> classifier.predict([[4.0]]).tolist()
    ['low']
    >>> classifier.means_.ravel().tolist(), classifier.covariances_.ravel().tolist()
    ([7.0, 2.0], [2.0, 2.0])
    """

    _statistics: Any  # of a fixed family, or else a sample
    _seen: Sample | None

    def __init__(
        self, density: Method = "auto", *, priors: Priors | None = None, n_jobs: int | None = None
    ) -> None:
        self.density, self.priors, self.n_jobs = density, priors, n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: PerRow = None, groups: PerRow = None) -> Self:
        """Fit the densities, and tune whatever they leave open.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            NaN is a gap. A data frame's columns are read as a table's are. A Dask array need not fit in memory.
        y : array-like of shape (n_samples,)
            The classes.
        sample_weight : array-like of shape (n_samples,), optional
            Weights count as repeats.
        groups : array-like of shape (n_samples,), optional
            The rows of one group are held out together when settings are tuned.
        """
        self._seen = None
        if is_array(X) and is_lazy(X) and sample_weight is None and groups is None:
            return self._fit_lazily(X, y)
        return self._learn(self._training_data(X, y, sample_weight, groups), first=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: PerRow = None
    ) -> Self:
        """Learn from one more batch.

        With fixed settings this equals `fit` on all the batches. Otherwise the model is tuned and fitted
        anew on a bounded sample of them.

        Parameters
        ----------
        X, y, sample_weight : array-like
            The batch, as `fit` takes it.
        classes : array-like, optional
            Every label that will come. The first call needs them.
        """
        first = not hasattr(self, "_statistics")
        if first and classes is None:
            raise InputError("The first call of partial_fit needs `classes`: every label that will come.")
        if not first and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"`classes={classes!s}` is not the same as on last call to partial_fit.")
        if first:
            self._seen, known = None, None
        else:
            classes, known = self.classes_, self.model_.features
        features, numbers = self._learn_features(X, known)
        if not first and isinstance(self._statistics, Sample):  # whose rows the batch will join
            sparse = isinstance(self._statistics.kept.X, SparseRows)
            numbers = (
                SparseRows.side_by_side([getattr(numbers, "matrix", numbers)])
                if sparse
                else np.asarray(numbers)
            )
        self.classes_, rows = labelled_rows(numbers, y, sample_weight, None, classes)
        # Some rows may be kept, and the caller may fill its arrays with the next batch.
        data = Labelled.of(deepcopy(rows), features, Classes.of(self.classes_.tolist()))
        self._learn(data, first)
        # Column types and ranks follow from the data, so a later batch can overturn them.
        family = self._fixed_family()
        may_change = isinstance(family, Independent | Ranked) or any(each.levels for each in data.features)
        if self._seen:
            self._seen += data.sample()
        elif first and family and may_change:
            self._seen = data.sample()
        return self

    def _learn(self, data: Labelled, first: bool) -> Self:
        fixed = self._fixed_family()
        if fixed is None:
            self._statistics = data.sample() if first else self._statistics + data.sample()
            every = data if first else Labelled.of(self._statistics.rows, data.features, data.classes)
            every = every.with_copies_joined(self._statistics.kept)
            self.model_ = fit_model(every, self._statistics, self.density, self.priors).model
            return self
        rows = data.rows()
        if first:
            self._family = adapt_family(fixed, rows, data.features)
        elif self._seen:
            family = adapt_family(fixed, self._seen.rows + rows, data.features)
            if family.statistics != self._family.statistics:
                self._statistics = family.summarize(self._seen.rows)
            self._family = family
        statistics = self._family.summarize(rows)
        self._statistics = statistics if first else self._statistics + statistics
        totals = rows.totals if first else self.model_.totals + rows.totals
        priors = usual_priors(self.density, None, drawn=False) if self.priors is None else self.priors
        shares = resolve_priors(priors, data.classes, totals)
        self.model_ = estimate(data, self._family, self._statistics, totals, shares)
        return self

    def _fit_lazily(self, X: ArrayLike, y: ArrayLike) -> Self:
        from posteriori.data.labelling import label  # which loads GDAL
        from posteriori.data.opening import open_data
        from posteriori.data.options import LabelOptions, ReadOptions
        from posteriori.threads import Workers

        data = label(open_data(X, ReadOptions()), LabelOptions(y), Workers(1))
        self.__dict__.pop("_statistics", None)
        self.model_ = fit_model(data, data.sample(), self.density, self.priors).model
        self.classes_ = data.classes.labels
        self._remember(data.features, data.features)
        return self

    def _fixed_family(self) -> Family | None:
        family = check_method(self.density)
        if isinstance(family, LinearFamily) and family.gives == "discriminant":
            raise InputError(f"'{self.density}' gives no probabilities. Use DiscriminantClassifier for it.")
        return (
            family if isinstance(family, Family) and not (family.grid() or family.always_calibrated) else None
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        family = METHODS.get(self.density) if isinstance(self.density, str) else self.density
        tags.input_tags.sparse = self.density == "auto" or isinstance(
            family, Bernoulli | Multinomial | Logistic
        )
        tags.input_tags.positive_only = isinstance(family, Multinomial)
        tags.classifier_tags.poor_score = isinstance(
            family, Bernoulli | Multinomial
        )  # on continuous features
        return tags

    @property
    def priors_(self) -> np.ndarray:
        return self.model_.priors

    @property
    def means_(self) -> np.ndarray:
        return self._normal().means

    @property
    def covariances_(self) -> np.ndarray:
        return self._normal().covariances

    def _normal(self) -> Normal:
        if not isinstance(density := self.model_.scorer.generative, Normal):
            raise AttributeError("Only a model with one Gaussian for each class has means_ and covariances_.")
        return density

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """log p(x). It is low for rows unlike any class.

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        return self._apply(X, Model.score_samples)

    def predict_joint_log_proba(self, X: ArrayLike) -> np.ndarray:
        """log p(x, class), which is log P(class | x) + log p(x).

        Parameters
        ----------
        X : array-like or data frame
            Rows, as `predict` takes them.
        """
        return self.predict_log_proba(X) + self.score_samples(X)[:, None]

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw rows from the model, with their labels. If any column is text, the rows hold objects.

        Parameters
        ----------
        n_samples : int, default=1
            How many rows to draw.
        random_state : int or Generator, optional
            The same seed draws the same rows.
        """
        model = self._fitted
        X, y = model.sample(n_samples, random_state)
        if model.features.words or any(feature.levels or feature.kind for feature in model.features):
            X = np.array([column.astype(object) for column in model.features.as_table(X).values()]).T
        return X, self.classes_[y]
