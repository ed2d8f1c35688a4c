"""Trying one family on held-out rows, and fitting its temperature."""

import textwrap
from dataclasses import dataclass
from functools import partial

import numpy as np

from posteriori import kernels
from posteriori.decisions import Rule
from posteriori.decisions.applying import Prediction, apply_rule
from posteriori.densities import Family
from posteriori.densities.blend import Blend
from posteriori.model import summary
from posteriori.training.folds import Folds

# Densities err towards overconfidence. Sharpening them, on what may be a few easy rows, is not worth the risk.
TEMPERATURES = 2 ** np.arange(0, 10.1, 0.5)
COOLER = 2 ** -np.arange(0.25, 1.3, 0.25)  # a forest's votes err the other way, and so does an average
NEGLIGIBLE = 1e-4  # in Brier score
# Standard errors that a gain must pass, to move away from a guess or a sound default.
EAGER, CAUTIOUS = 0.5, 2.0
NAME_WIDTH = 68  # in the table of trials
FLOOR = 1e-9  # under a posterior, so that one mislabelled row does not flatten them all


@dataclass(frozen=True, eq=False)
class Trial:
    """One family with fixed settings. `losses` are each validation row's part of the Brier score."""

    family: Family
    temperature: float
    losses: np.ndarray
    accuracy: float
    cost: float

    def record(self, chosen: bool) -> summary.Trial:
        brier = self.losses.sum()
        name = str(self.family)
        if isinstance(self.family, Blend):
            name = "the best, with gaps as evidence" if self.family.gap_columns else "the blend"
        name = textwrap.shorten(name, NAME_WIDTH, placeholder="…")
        return summary.Trial(method=name, accuracy=self.accuracy, brier=brier, chosen=chosen)


class Validation:
    """The held-out `rows` of some folds, with `weights` that give each class its prior."""

    def __init__(self, folds: Folds, priors: np.ndarray) -> None:
        self.folds, self.rows = folds, folds.validation
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(priors)
        # The scraps of a class that mostly stays in training count for no more than they are.
        weights = self.rows.weights * priors[self.rows.y] / folds.rows.totals[self.rows.y]
        self.weights = weights / weights.sum()

    def scores(self, family: Family) -> tuple[np.ndarray, float]:
        """A tile of each row's scores by the fit without its fold, and such a scorer's cost."""
        scores = kernels.tile(self.rows.n_classes, len(self.rows), np.float64)
        scores[:, len(self.rows) :] = 0
        found = self.folds.each(partial(self.folds.scores, family), "Cross-validating")
        for rows, (own, _) in zip(self.folds.held_out.values(), found, strict=True):
            scores[:, rows] = own
        return scores, found[-1][1]

    def posteriors(self, scores: np.ndarray, temperature: float = 1.0) -> np.ndarray:
        shares = np.empty((len(scores), len(self.rows)))
        out = Prediction(np.empty(len(self.rows), int), shares)
        apply_rule(Rule(), scores.copy(), temperature, self._log_priors, np.arange(len(scores)), out)
        return shares

    def log_loss(self, scores: np.ndarray, temperature: float = 1.0) -> float:
        own = self.posteriors(scores, temperature)[self.rows.y, np.arange(len(self.rows))]
        return float(-self.weights @ np.log(own + FLOOR))

    def temperature(self, scores: np.ndarray, *, may_sharpen: bool) -> float:
        temperature, least = 1.0, self.log_loss(scores)
        for other in [*(COOLER if may_sharpen else ()), *TEMPERATURES[1:]]:
            loss = self.log_loss(scores, other)
            if other > 1 and loss > least + 0.05:
                break
            if loss < least - NEGLIGIBLE:
                temperature, least = float(other), loss
        return temperature

    def trial(self, family: Family, temperature: float | None = None) -> Trial:
        """How a family does, at a temperature that is fitted unless it is given."""
        (scores, cost), y = self.scores(family), self.rows.y
        temperature = temperature or self.temperature(scores, may_sharpen=family.always_calibrated)
        shares = self.posteriors(scores, temperature)
        accuracy = np.average(shares.argmax(axis=0) == y, weights=self.rows.weights)
        return Trial(family, temperature, brier_scores(shares, y) * self.weights, float(accuracy), cost)


def brier_scores(posteriors: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (posteriors**2).sum(axis=0) - 2 * posteriors[y, np.arange(len(y))] + 1


def clear_gain(gains: np.ndarray, groups: np.ndarray, margin: float = EAGER) -> bool:
    """Whether a sum of gains is over some standard errors, with groups as the independent draws."""
    gains = np.bincount(groups, gains)
    return bool(gains.sum() > NEGLIGIBLE + margin * gains.std() * np.sqrt(len(gains)))
