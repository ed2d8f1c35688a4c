"""Applying a rule to a tile of scores."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from posteriori import kernels
from posteriori.decisions.rules import Rule
from posteriori.densities.gaps import summed_at_gaps

NOTHING = np.empty((0, 0))


class Outputs(NamedTuple):
    """What a prediction is to hold.

    Attributes
    ----------
    codes
        The label to give for each class, for the rule's other decisions, and for rejected, novel and nodata.
        By default, their positions.
    probabilities
        The dtype of the posteriors, if they are wanted.
    ratios
        Whether the log likelihood ratios of the rule's positive class are wanted.
    """

    codes: ndarray | None = None
    probabilities: type | None = None
    ratios: bool = False


class Prediction(NamedTuple):
    """What a model makes of some cases.

    Attributes
    ----------
    labels
        The code of each case's outcome.
    probabilities
        If wanted, the posteriors, with a row for each class.
    ratios
        If wanted, the log likelihood ratios of a rule's positive class against the rest.
    """

    labels: ndarray
    probabilities: ndarray | None = None
    ratios: ndarray | None = None

    def part(self, rows: slice | ndarray) -> Prediction:
        """Some of the rows. A slice gives a view, through which results can be written."""
        return Prediction(*(None if each is None else each[..., rows] for each in self))  # type: ignore[arg-type]


def apply_rule(
    rule: Rule, scores: ndarray, temperature: float, log_priors: ndarray, codes: ndarray, out: Prediction
) -> None:
    """Everything but novelty, which needs the densities as they were before priors and smoothing."""
    positive, threshold, prior_odds = -1, 0.0, 0.0
    if rule.threshold:
        positive, threshold = rule.threshold.positive, rule.threshold.value
        prior_odds = log_priors[positive] - np.logaddexp.reduce(np.delete(log_priors, positive))
    elif rule.cutoff:
        positive, threshold = rule.cutoff.background, np.log(1 / rule.cutoff.posterior - 1)
    # Measured from each class's worst cost, equal costs pick the largest posterior to the last bit.
    savings = NOTHING if rule.costs is None else np.ascontiguousarray(rule.costs.max(axis=1) - rule.costs.T)
    ratios = np.empty(0) if out.ratios is None else out.ratios
    posteriors = NOTHING if out.probabilities is None else out.probabilities
    levels = positive, float(threshold + prior_odds), float(rule.reject)
    gain = 1 / temperature
    kernels.decide(scores, gain, log_priors, savings, *levels, codes, out.labels, ratios, posteriors)
    ratios -= prior_odds


def novel_rows(rule: Rule, X: ndarray, scores: ndarray) -> ndarray:
    """Which rows fall below the rule's floor, given their log densities."""
    assert rule.floor is not None
    floors, novel = np.full(scores.shape[1], rule.floor.value), np.empty(len(X), bool)
    floors[: len(X)] -= summed_at_gaps(X, rule.floor.usual)
    with np.errstate(divide="ignore"):
        kernels.flag_novel(scores, np.log(rule.floor.priors), floors, novel)
    return novel
