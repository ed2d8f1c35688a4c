"""The model: what the data say about each class, and how that becomes a decision."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import fspath
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from posteriori.atomic import PathName
from posteriori.decisions import Costs, Outputs, Prediction, Priors, Seed, resolve_priors
from posteriori.decisions.costs import cost_matrix, other_decisions
from posteriori.densities import Density
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.model import theory
from posteriori.model.classes import Classes, with_abstentions, with_decisions
from posteriori.model.features import Feature, Features
from posteriori.model.file import read, save
from posteriori.model.parts import ModelParts
from posteriori.model.predictor import Predictor, as_numbers
from posteriori.spatial import Block, Context


class Model(ModelParts):
    """A trained classifier. It is immutable; the `with_` methods give changed copies.

    `train`, `load` and `Model.given` make one, and a fitted estimator has one as `model_`.

    Parameters
    ----------
    features : Features
        The columns or bands, followed by any that the context adds. `features.names` lists them.
    classes : Classes
        Their `ids`, `names` and `colors`.
    scorer : Scorer
        The class densities, or a scorer of another kind.
    priors : ndarray
        P(class), in the order of `classes`.
    totals : ndarray
        The training weight of each class.
    temperature : float, default=1.0
        Divides the log densities before Bayes' rule, to calibrate the posteriors.
    summary : dict, optional
        The record of training that `inspect` shows.
    rule : Rule, optional
        What to do about the posteriors. By default, take the largest.
    context : Context, optional
        For images, how a pixel's neighbours take part.
    domain : Domain, optional
        A description of the training data, against which the commands check their input.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.Model.given(po.Gaussian.given(means=[-1, 1], covariances=[1, 1]), classes=["well", "ill"])
    >>> model.predict([[0.3]]).tolist()
    ['ill']
    >>> model.with_priors({"well": 0.9, "ill": 0.1}).predict([[0.3]]).tolist()
    ['well']
    >>> model.with_costs([[0, 1], [20, 0]]).predict([[-1.0]]).tolist()
    ['ill']
    >>> model.with_reject(0.9).predict([[0.3]]).tolist()
    ['rejected']
    >>> model.with_costs([[0, 1, 0.2], [1, 0, 0.2]]).predict([[0.3], [2.0]]).tolist()
    ['refer', 'ill']
    """

    @classmethod
    def given(
        cls,
        density: Density,
        priors: Priors = "equal",
        classes: Iterable[int | str] | None = None,
        features: Iterable[str] | None = None,
    ) -> Self:
        """A model from known parameters, with no data.

        Parameters
        ----------
        density : Density
            The class densities, as from `Gaussian.given`.
        priors : str, mapping or sequence, default="equal"
            As `with_priors` takes them.
        classes : iterable of int or str, optional
            The classes' ids or names. By default 0, 1, and so on.
        features : iterable of str, optional
            The features' names.
        """
        count, d = density.shape
        named = Classes.of(range(count) if classes is None else classes)
        columns = Features.unnamed(d) if features is None else Features(map(Feature, features))
        totals = np.ones(len(named))
        return cls(columns, named, density, resolve_priors(priors, named, totals), totals)

    def with_priors(self, priors: Priors) -> Self:
        """A copy with other priors, which decides as if it had been trained with them.

        Parameters
        ----------
        priors : str, mapping or sequence
            "equal", "sample" (the training shares), "a=0.6,b=0.4", a mapping from the classes, or a number
            for each class in order. Numbers are scaled to sum to one.
        """
        self.require_probabilities("Changing the priors")
        shares = resolve_priors(priors, self.classes, self.totals)
        if threshold := self.rule.threshold:
            # The likelihood ratio weighs the other classes by their priors, but not the positive one.
            old, new = (np.delete(each, threshold.positive) for each in (self.priors, shares))
            same_balance = np.allclose(old * new.sum(), new * old.sum(), atol=1e-9)
            uses_posteriors = self.rule.reject or self.context.smoothing
            if not same_balance or (uses_posteriors and not np.allclose(self.priors, shares, atol=1e-9)):
                self.check_unfrozen("Changing these priors")
        return replace(self.without_cutoff, priors=shares)

    def with_costs(self, costs: Costs) -> Self:
        """A copy that takes the decision with the least expected cost.

        Parameters
        ----------
        costs : array-like, DataFrame or mapping
            True classes as rows and decisions as columns, as `MinimumRisk` takes them. A column that is no
            class, such as "refer", is a decision too.
        """
        self.require_probabilities("Deciding by costs")
        self.check_unfrozen("Deciding by costs")
        matrix, decisions = cost_matrix(costs, self.classes), other_decisions(costs, self.classes)
        return replace(self, rule=replace(self.rule, costs=matrix, decisions=decisions, cutoff=None))

    def with_reject(self, below: float) -> Self:
        """A copy that gives no class where it is unsure.

        Parameters
        ----------
        below : float
            A case is rejected if its largest posterior is below this. 0 rejects none.
        """
        self.require_probabilities("Rejecting")
        if below != self.rule.reject:
            self.check_abstaining("Changing what is rejected")
        return replace(self, rule=replace(self.rule, reject=below))

    def with_smoothing(self, sigma: float) -> Self:
        """A copy that blurs the posteriors of an image before it decides.

        Parameters
        ----------
        sigma : float
            The deviation of the Gaussian blur, in pixels. It takes the place of the default's neighbourhood.
            With 0, each pixel is decided alone.
        """
        if sigma != self.context.smoothing:
            self.check_unfrozen("Changing the smoothing")
        return replace(self, context=self.context.with_smoothing(sigma))

    def with_encoder(self, name: PathName) -> Self:
        """A copy that finds its encoder under another name. The weights must be those of the training.

        Parameters
        ----------
        name : str or path-like
            "dinov2", an id on Hugging Face, which is downloaded if need be, or a folder.
        """
        if self.context.encoder is None:
            raise InputError("The model was trained without an encoder. Leave out --encoder.")
        return replace(
            self, context=replace(self.context, encoder=self.context.encoder.found_at(fspath(name)))
        )

    def save(self, path: PathName, *, overwrite: bool = False) -> None:
        """Write the model as JSON, for `load` and for the commands.

        Parameters
        ----------
        path : path-like
            The file to write.
        overwrite : bool, default=False
            Whether to replace a file that exists.
        """
        save(self, path, overwrite=overwrite)

    @cached_property
    def without_context(self) -> Self:
        """The model for rows that hold all of its `features` already."""
        return replace(self, context=Context(), domain=None) if self.context.spatial else self

    @property
    def without_cutoff(self) -> Self:
        """The model without the cut-off that training chose for Dice. Priors, costs or a cap take its place."""
        return replace(self, rule=replace(self.rule, cutoff=None))

    @cached_property
    def predictor(self) -> Predictor:
        # The full filter bank gives many features, which float32 scores twice as fast.
        float32 = self.context.derivatives
        return Predictor(self.scorer, self.rule, self.temperature, self.log_priors, self.totals > 0, float32)

    def predict_block(self, block: Block, outputs: Outputs, threads: int | None = 1) -> Prediction:
        """Apply the context, the priors and the rule. Every map and table of results comes through here."""
        if outputs.probabilities is not None:
            self.require_probabilities("Giving probabilities")
        if block.priors is not None:
            self.check_unfrozen("Changing the priors")
        if block.shape is None:
            self.require_no_neighbours()
        return self.predictor.predict(
            self.context.add_features(block), self.context.smoothing, outputs, threads
        )

    def decide(
        self,
        X: ArrayLike,
        codes: np.ndarray,
        *,
        valid: np.ndarray | None = None,
        priors: np.ndarray | None = None,
        probabilities: type | None = None,
        ratios: bool = False,
        threads: int | None = 1,
    ) -> Prediction:
        """The `labels` of some rows and, if wanted, their `probabilities` and `ratios`, in one pass.

        Parameters
        ----------
        X : array-like
            Rows of integers or floats, in any layout. NaN is a gap, and is marginalised out.
        codes : ndarray
            The integer to give for each class, for each of `rule.decisions` and, if the rule can abstain, for
            rejected and novel.
        valid : ndarray of bool, optional
            The rows that matter. What the others get is undefined.
        priors : ndarray, optional
            In place of the model's: a row for each class, and a column for each row of X.
        probabilities : dtype, optional
            The dtype of the posteriors, if they are wanted. They have a row for each class.
        ratios : bool, default=False
            Whether the log likelihood ratios of the rule's positive class are wanted.
        threads : int or None, default=1
            How many threads to use. None is every core.
        """
        block = Block(X, valid, priors=priors)
        return self.predict_block(block, Outputs(codes, probabilities, ratios), threads)

    def outcomes(
        self, rejected: Any = None, novel: Any = None, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """What a table shows for each decision and, if the rule can abstain, for rejected and novel rows.

        Parameters
        ----------
        rejected, novel : int or str, optional
            The labels of those outcomes. By default −1 and −2, or "rejected" and "novel" beside names.
        labels : ndarray, optional
            The labels of the classes, in place of their own ids or names.
        """
        labels = with_decisions(self.classes.labels if labels is None else labels, self.rule.decisions)
        if not self.rule.abstains:
            return labels
        return with_abstentions(labels, rejected, novel, (bool(self.rule.reject), bool(self.rule.floor)))

    def predict(self, X: ArrayLike, *, threads: int | None = None) -> np.ndarray:
        """The decision for each row. A model that needs a pixel's neighbours refuses rows of bands: use `classify`.

        Parameters
        ----------
        X : array-like
            Rows of numbers, with NaN for a gap. A data frame's columns are matched by name.
        threads : int, optional
            How many threads to use. By default, every core.
        """
        return self.without_context.label_rows(self._rows(X, deciding=True), self.outcomes(), threads)

    def label_rows(self, rows: np.ndarray, labels: np.ndarray, threads: int | None) -> np.ndarray:
        if labels.dtype.kind in "iu" and labels.dtype.isnative:  # which the kernels write themselves
            return self.predict_block(Block(rows), Outputs(labels), threads).labels
        return labels[self.predict_block(Block(rows), Outputs(), threads).labels]

    def predict_proba(self, X: ArrayLike, *, threads: int | None = None) -> np.ndarray:
        """P(class | x), with a column for each class.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        threads : int, optional
            How many threads to use. By default, every core.
        """
        outputs = Outputs(self.classes.codes.outcomes, probabilities=float)
        posteriors = self.without_context.predict_block(Block(self._rows(X)), outputs, threads).probabilities
        assert posteriors is not None
        return posteriors.T

    def expected_risk(self, X: ArrayLike) -> np.ndarray:
        """The expected cost of each decision, with a column for each class and then for each of `rule.decisions`.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        """
        return self.predict_proba(X) @ self.costs

    def log_joint(self, X: ArrayLike) -> np.ndarray:
        """Each class's tempered score plus its log prior: its log posterior, up to a term for each row.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        """
        scores = self.scorer.scores(self._rows(X), relative=True).T / self.temperature
        # Beside a huge score, a prior would be lost in rounding.
        return scores - scores[:, self.priors > 0].max(axis=1, keepdims=True) + self.log_priors

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """log P(class | x), exact also where the posterior itself rounds to zero or one.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        """
        from scipy.special import log_softmax  # slow to import, and not needed to classify a file

        self.require_probabilities("Giving probabilities")
        return log_softmax(self.log_joint(X), axis=1)

    def one_vs_rest(self, X: ArrayLike) -> np.ndarray:
        """The log odds of each class against the sum of the others.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        """
        logs = self.predict_log_proba(X)
        with np.errstate(divide="ignore"):
            rest = np.log1p(-np.exp(logs))
        # Only the likeliest class can be so near one that the subtraction loses the rest.
        top = np.arange(len(logs)), logs.argmax(axis=1)
        others = logs.copy()
        others[top] = -np.inf
        rest[top] = np.logaddexp.reduce(others, axis=1)
        return logs - rest

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """log p(x): the class densities, weighted by the priors.

        Parameters
        ----------
        X : array-like
            Rows, as `predict` takes them.
        """
        return np.logaddexp.reduce(self.density("p(x)").scores(self._rows(X)) + self.log_priors[:, None])

    def sample(self, n: int, seed: Seed = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw rows from p(x), with the position of the class that each came from.

        Parameters
        ----------
        n : int
            How many rows to draw.
        seed : int or Generator, optional
            The same seed draws the same rows.
        """
        rng = np.random.default_rng(seed)
        y = rng.choice(len(self.classes), n, p=self.priors / self.priors.sum())
        return self.density("Sampling").sample(y, rng), y

    def bayes_error(self) -> float:
        """The least error rate that any rule could have, if the model's densities and priors were the truth.

        It is exact where there is a closed form, and otherwise comes from a seeded sample.

        Examples
        --------
        >>> import posteriori as po
        >>> round(po.Model.given(po.Gaussian.given([-1, 1], [1, 1]), priors=[0.6, 0.4]).bayes_error(), 6)
        0.153783
        """
        return theory.bayes_error(self)

    def error_bounds(self) -> theory.ErrorBounds:
        """Chernoff's and Bhattacharyya's upper bounds on the Bayes error, as a named tuple."""
        return theory.error_bounds(self)

    def _rows(self, X: Any, *, deciding: bool = False) -> np.ndarray:
        """Rows that hold the features which the context adds, as those of `sample` do, need no neighbours."""
        if hasattr(X, "columns") and set(self.features.names) <= set(X.columns):
            X = X[self.features.names]
        rows = as_numbers(SparseRows.of(X) if hasattr(X, "tocsr") else X)
        # Smoothing alone only moves a decision, which matters under a cap.
        needs_neighbours = self.context.makes_features or (deciding and self.rule.threshold)
        if needs_neighbours and not len(self.bands) < len(self.features) == rows.shape[1]:
            self.require_no_neighbours()
        return rows


def load(path: PathName) -> Model:
    """Read a model that `Model.save` or `posteriori train` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path-like
        The model file.

    Returns
    -------
    Model

    Examples
    --------
    >>> import posteriori as po
    >>> po.Model.given(po.Gaussian.given([0, 4], [1, 1]), classes=["water", "land"]).save("shore.json")
    >>> po.load("shore.json").classes.names
    ('water', 'land')
    """
    return read(path, Model)
