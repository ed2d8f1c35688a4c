"""The model: what the data say about each class, and how that becomes a decision."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self, cast

import numpy as np

from posteriori import kernels
from posteriori.decisions.applying import Decision, apply_rule, novel_rows
from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.decisions.rules import MinimumRisk, Rule
from posteriori.densities import Density, Scorer
from posteriori.densities.rows import SparseRows
from posteriori.densities.scorer import checked
from posteriori.errors import InputError
from posteriori.model.classes import Classes, with_abstentions
from posteriori.model.colours import ColourTable
from posteriori.model.context import Context
from posteriori.model.features import Feature, Features
from posteriori.model.quick import QuickLabels
from posteriori.model.summary import Summary
from posteriori.model.threads import on_threads, thread_count

FEW_ROWS = 256  # below this, float32 saves less than its second look costs
THREAD_WORK = 2e7  # multiply-adds that make it worth starting a thread


@dataclass(frozen=True, eq=False)
class Model:
    """A trained classifier. It is immutable; the `with_` methods give changed copies.

    Attributes:
        scorer: The class densities, or a scorer of another kind.
        priors: P(class), in the order of `classes`.
        totals: The training weight of each class.
        temperature: Divides the log densities before Bayes' rule, to calibrate the posteriors.
        summary: The record of training that `inspect` shows.
        rule: What to do about the posteriors.
        context: For images, how neighbours take part. `features` are the bands, then those that it adds.
    """

    features: Features
    classes: Classes
    scorer: Scorer
    priors: np.ndarray
    totals: np.ndarray
    temperature: float = 1.0
    summary: Summary = field(default_factory=lambda: Summary(), repr=False)
    rule: Rule = field(default_factory=Rule)
    context: Context = field(default_factory=Context)

    def __post_init__(self) -> None:
        if self.scorer.shape != (len(self.classes), len(self.features)):
            raise InputError(
                f"The parameters are for {self.scorer.shape[0]} classes and {self.scorer.shape[1]} features, "
                f"but {len(self.classes)} and {len(self.features)} are named."
            )
        for name in "priors", "totals":
            object.__setattr__(self, name, checked(getattr(self, name), name, len(self.classes)))
        if self.priors.min() < 0 or self.totals.min() < 0 or abs(self.priors.sum() - 1) > 1e-6:
            raise InputError("The priors must sum to one, and no prior or total can be negative.")
        if not 1e-6 <= self.temperature <= 1e6:
            raise InputError(f"The temperature must be from 1e-6 to 1e6, not {self.temperature}.")
        if not self.rule.fits(*self.scorer.shape):
            raise InputError("The rule is for other classes or features than the model has.")
        if self.rule.threshold and not 0 < self.priors[self.rule.threshold.positive] < 1:
            raise InputError("Under a cap, the positive class and some other need a prior above zero.")
        if self.rule.floor:
            self.density("Novelty")
        if len(self.features) % self.context.depth:
            raise InputError("The features do not match the spatial context.")
        if self.context.smooth:
            self.require_probabilities("Smoothing")

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def bands(self) -> Features:
        """The features that are read, rather than derived."""
        return Features(self.features[: len(self.features) // self.context.depth])

    @property
    def expected_bands(self) -> tuple[list[str], int | None]:
        """What a scene's bands are matched against: their names, and how many the training scene had."""
        return self.bands.names, self.summary.get("source_bands")

    @classmethod
    def given(
        cls,
        density: Density,
        priors: Priors = "equal",
        classes: Iterable[Any] | None = None,
        features: Iterable[str] | None = None,
    ) -> Self:
        """A model from known parameters, with no data. Classes default to 0, 1, and so on."""
        count, d = density.shape
        named = Classes.of(range(count) if classes is None else classes)
        columns = Features.unnamed(d) if features is None else Features(map(Feature, features))
        totals = np.ones(len(named))
        return cls(columns, named, density, resolve_priors(priors, named, totals), totals)

    def with_priors(self, priors: Priors) -> Self:
        self.require_probabilities("Changing the priors")
        shares = resolve_priors(priors, self.classes, self.totals)
        if threshold := self.rule.threshold:
            # The likelihood ratio weighs the other classes by their priors, but not the positive one.
            old, new = (np.delete(each, threshold.positive) for each in (self.priors, shares))
            if not np.allclose(old * new.sum(), new * old.sum(), atol=1e-9) or (
                (self.rule.reject or self.context.smooth) and not np.allclose(self.priors, shares, atol=1e-9)
            ):
                self.check_unfrozen("Changing these priors")
        return replace(self, priors=shares)

    def with_costs(self, costs: Any) -> Self:
        """Decide by least expected cost. `costs` are as `MinimumRisk` takes them."""
        self.require_probabilities("Deciding by costs")
        self.check_unfrozen("Deciding by costs")
        return replace(self, rule=replace(self.rule, costs=MinimumRisk(costs).matrix(self.classes)))

    def with_reject(self, below: float) -> Self:
        """Reject rows whose largest posterior is below a level."""
        self.require_probabilities("Rejecting")
        if below != self.rule.reject:
            self.check_abstaining("Changing what is rejected")
        return replace(self, rule=replace(self.rule, reject=below))

    def with_smoothing(self, sigma: float) -> Self:
        """Blur the posteriors of an image by so many pixels before deciding."""
        if sigma != self.context.smooth:
            self.check_unfrozen("Changing the smoothing")
        return replace(self, context=replace(self.context, smooth=sigma))

    def check_unfrozen(self, change: str) -> None:
        """A calibrated threshold holds only for the very score that it was set on."""
        if self.rule.threshold:
            raise InputError(
                f"{change} would void this model's calibrated cap on its error rate. "
                "Give the option to `posteriori calibrate`, which sets the rule anew."
            )

    def check_abstaining(self, change: str) -> None:
        """To abstain more adds misses, and to abstain less adds false alarms."""
        if self.rule.threshold and (self.rule.threshold.error == "miss" or self.rule.abstains):
            self.check_unfrozen(change)

    @property
    def costs(self) -> np.ndarray:
        """The cost of each decision, in columns, for each true class. By default an error costs one."""
        return 1 - np.eye(len(self.classes)) if self.rule.costs is None else self.rule.costs

    def outcomes(
        self, rejected: Any = None, novel: Any = None, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """What a table shows for each class and, if the rule can abstain, for rejected and novel rows."""
        labels = self.classes.labels if labels is None else labels
        if not self.rule.abstains:
            return labels
        return with_abstentions(labels, rejected, novel, (bool(self.rule.reject), bool(self.rule.floor)))

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as JSON."""
        from posteriori.model.file import save

        save(self, path, overwrite=overwrite)

    @cached_property
    def log_priors(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    @cached_property
    def _offsets(self) -> np.ndarray:
        """What the priors add to the scores, when only their order matters."""
        return (self.log_priors - self.log_priors.max()) * self.temperature

    @cached_property
    def _quick(self) -> QuickLabels | None:
        form = self.scorer.float32_form
        return None if form is None else QuickLabels(form, self._offsets)

    def decide(
        self,
        X: np.ndarray,
        codes: np.ndarray,
        *,
        valid: np.ndarray | None = None,
        priors: np.ndarray | None = None,
        probabilities: type | None = None,
        ratios: bool = False,
        threads: int | None = 1,
    ) -> Decision:
        """Classify rows. Arrays, tables and the windows of rasters all come through here.

        Args:
            X: Rows of integers or floats, in any layout. NaN is a gap, and is marginalised out.
            codes: The integer to give for each class and, if the rule can abstain, for rejected and novel.
            valid: Rows that matter. What the others get is undefined.
            priors: In place of the model's: a row for each class, and a column for each row of X.
            probabilities: The dtype of the posteriors, if they are wanted.
            ratios: Whether the log likelihood ratios of the rule's positive class are wanted.
        """
        n, classes, X = len(X), len(self.classes), self._rows(X)
        count = classes + 2 * self.rule.abstains
        codes = np.ascontiguousarray(codes[:count]).reshape(count)
        if probabilities is not None:
            self.require_probabilities("Giving probabilities")
        if priors is not None:
            self.check_unfrozen("Changing the priors")
        shares: Any = None if probabilities is None else np.empty((classes, n), probabilities)
        decision = Decision(np.empty(n, codes.dtype), shares, np.zeros(n) if ratios else None)
        labels_only = self.rule.plain and shares is None and priors is None
        by_colour = shares is None and priors is None and not ratios and ColourTable.suits(X, count)

        def decide_part(part: slice) -> None:
            mask, out = None if valid is None else valid[part], decision.part(part)
            if by_colour:
                self._colours.label(X[part], codes, out.labels, self._decide_colours)
            elif labels_only and n >= FEW_ROWS and isinstance(X, np.ndarray) and self._quick:
                self._decide_quickly(X[part], mask, codes, out.labels)
            else:
                self._decide_exactly(X[part], mask, None if priors is None else priors[:, part], codes, out)

        worthwhile = int(n * (self.scorer.cost + 200) / THREAD_WORK)
        if labels_only and not self.scorer.cost:  # the priors alone: one answer for all
            decision.labels[:] = codes[
                np.argmax(self.scorer.scores(np.zeros((1, X.shape[1])))[:, 0] + self._offsets)
            ]
        elif worthwhile < 2 or threads == 1:
            decide_part(slice(n))
        else:
            size = -(-n // min(worthwhile, 4 * thread_count(threads)))
            list(on_threads(decide_part, kernels.slices(n, size), threads))
        return decision

    @cached_property
    def _colours(self) -> ColourTable:
        return ColourTable()

    def _decide_colours(self, colours: np.ndarray) -> np.ndarray:
        return self.decide(
            colours.astype(np.float32), np.arange(len(self.classes) + 2, dtype=np.uint8)
        ).labels

    def _rows(self, X: Any) -> np.ndarray:
        return as_numbers(X)

    def _decide_quickly(
        self, X: np.ndarray, valid: np.ndarray | None, codes: np.ndarray, labels: np.ndarray
    ) -> None:
        """Label in float32, then again in float64 wherever rounding could have changed the outcome."""
        assert self._quick is not None
        self.scorer.check_width(X)
        found, size = [], int(2e10 / (self.scorer.cost + 8e4))  # short, for the cache and for Ctrl-C
        for piece in kernels.slices(len(X), size):
            sure = self._quick(X[piece], codes, labels[piece])
            found.append(piece.start + np.flatnonzero(~sure if valid is None else valid[piece] & ~sure))
        doubtful = np.concatenate(found)
        for chunk in self.scorer.chunks(doubtful):
            rows = doubtful[chunk]
            settled = np.empty(len(rows), codes.dtype)
            self._decide_exactly(X[rows], None, None, codes, Decision(settled))
            labels[rows] = settled

    def _decide_exactly(
        self,
        X: np.ndarray,
        valid: np.ndarray | None,
        priors: np.ndarray | None,
        codes: np.ndarray,
        out: Decision,
    ) -> None:
        rule, log_priors = self.rule, self.log_priors
        for chunk in self.scorer.chunks(X):
            rows, part = X[chunk], out.part(chunk)
            scores = self.scorer.exact(
                rows, relative=not rule.floor, valid=None if valid is None else valid[chunk]
            )
            novel = novel_rows(rule, rows, scores) if rule.floor else None
            if priors is not None:
                log_priors = np.where(self.totals > 0, 0, -np.inf)
                with np.errstate(divide="ignore"):
                    scores[:, : len(rows)] += self.temperature * np.log(priors[:, chunk])
            apply_rule(rule, scores, self.temperature, log_priors, codes, part)
            if novel is not None:
                part.labels[novel] = codes[-1]

    def predict(self, X: Any, *, threads: int | None = None) -> np.ndarray:
        """The decision for each row of an array."""
        outcomes = self.outcomes()
        if outcomes.dtype.kind == "i":
            return self.decide(as_numbers(X), outcomes, threads=threads).labels
        return outcomes[self.decide(as_numbers(X), np.arange(len(outcomes)), threads=threads).labels]

    def expected_risk(self, X: Any) -> np.ndarray:
        """The expected cost of each decision, with a column for each."""
        return self.predict_proba(X) @ self.costs

    def predict_proba(self, X: Any, *, threads: int | None = None) -> np.ndarray:
        """P(class | x), with a column for each class."""
        decision = self.decide(
            as_numbers(X), self.classes.codes.outcomes, probabilities=float, threads=threads
        )
        assert decision.probabilities is not None
        return decision.probabilities.T

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """log P(class | x), exact also where the posterior itself rounds to zero or one."""
        self.require_probabilities("Giving probabilities")
        scores = self.scorer.scores(as_numbers(X), relative=True).T / self.temperature
        joint = scores - scores[:, self.priors > 0].max(axis=1, keepdims=True) + self.log_priors
        return joint - log_sum_exp(joint)[:, None]

    def one_vs_rest(self, X: Any) -> np.ndarray:
        """The log odds of each class against the sum of the others."""
        logs = self.predict_log_proba(X)
        with np.errstate(divide="ignore"):
            rest = np.log1p(-np.exp(logs))
        # Only the likeliest class can be so near one that the subtraction loses the rest.
        top, others = (np.arange(len(logs)), logs.argmax(axis=1)), logs.copy()
        others[top] = -np.inf
        rest[top] = np.logaddexp.reduce(others, axis=1)
        return logs - rest

    @property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each class's weights and intercept, priors included, where the rule is linear."""
        if self.scorer.linear is None:
            return None
        weights, intercepts = self.scorer.linear
        return weights / self.temperature, intercepts / self.temperature + self.log_priors

    def score_samples(self, X: Any) -> np.ndarray:
        """log p(x): the class densities, weighted by the priors."""
        return log_sum_exp(self.density("p(x)").scores(as_numbers(X)).T + self.log_priors)

    def sample(self, n: int, seed: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw rows from p(x), with the position of the class that each came from."""
        rng = np.random.default_rng(seed)
        y = rng.choice(len(self.classes), n, p=self.priors / self.priors.sum())
        return self.density("Sampling").sample(y, rng), y

    def require_probabilities(self, purpose: str) -> None:
        if self.scorer.kind == "discriminant":
            raise InputError(
                f"{purpose} needs a model of probabilities, but this one is a discriminant function, which gives "
                "only labels. Train with another method, such as the default or logistic."
            )

    def density(self, purpose: str) -> Density:
        if not isinstance(self.scorer, Density):
            raise InputError(
                f"{purpose} needs class densities, which this model does not have. "
                "Train a generative one, such as the default."
            )
        return self.scorer


def as_numbers(X: Any) -> np.ndarray:
    """Rows in a dtype that the kernels read, copied only if they must be."""
    if isinstance(X, SparseRows):
        return cast(np.ndarray, X)
    X = np.ma.filled(X.astype(float), np.nan) if hasattr(X, "recordmask") else np.asarray(X)
    if X.ndim != 2:
        raise InputError(f"The data must have a row for each case, in two dimensions, not {X.ndim}.")
    if X.dtype.kind == "b":
        return X.view(np.uint8)
    return X if X.dtype.char in "bBhHiIlLqQfd" and X.dtype.isnative and X.flags.aligned else X.astype(float)


def log_sum_exp(logs: np.ndarray) -> np.ndarray:
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))
