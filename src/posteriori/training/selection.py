"""Choosing a family, its settings and a temperature by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posteriori import kernels
from posteriori.decisions import Rule
from posteriori.decisions.applying import Prediction, apply_rule
from posteriori.densities import Family
from posteriori.model import summary
from posteriori.training.folds import Folds

# Densities err towards overconfidence. Sharpening them, on what may be a few easy rows, is not worth the risk.
TEMPERATURES = 2 ** np.arange(0, 10.1, 0.5)
COOLER = 2 ** -np.arange(0.25, 1.3, 0.25)  # a forest's votes err the other way
NEGLIGIBLE = 1e-4  # in Brier score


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
        return summary.Trial(method=str(self.family), accuracy=self.accuracy, brier=brier, chosen=chosen)


class Selection:
    """Searches each family's settings, then picks the cheapest of those that are as good as the best.

    Attributes
    ----------
    finalists
        The best trial of each family.
    chosen
        The winner among them.
    """

    def __init__(self, families: Sequence[Family], folds: Folds, priors: np.ndarray, calibrate: bool) -> None:
        self._folds, self._validation = folds, folds.validation
        self._calibrate = calibrate
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(priors)
        rows = self._validation
        weights = rows.weights * priors[rows.y] / rows.totals[rows.y]
        self._weights = weights / weights.sum()
        self._trials: list[dict[tuple[int, ...], Trial]] = [{} for _ in families]
        self._families = families
        self.finalists = self._search(np.ones(len(weights), bool))
        self.chosen = self._choose(self.finalists, np.ones(len(weights), bool))

    def _search(self, rows: np.ndarray, *, explore: bool = True) -> list[Trial]:
        pairs = zip(self._families, self._trials, strict=True)
        return [self._coordinate_search(family, trials, rows, explore) for family, trials in pairs]

    def _coordinate_search(
        self, family: Family, trials: dict[tuple[int, ...], Trial], rows: np.ndarray, explore: bool
    ) -> Trial:
        """Coordinate search on a family's grid. It starts in the middle, and stays there unless the gain is clear."""
        grid = family.grid()

        def trial(place: tuple[int, ...]) -> Trial:
            if place not in trials:
                settings = {name: values[i] for (name, values), i in zip(grid.items(), place, strict=True)}
                trials[place] = self._try(family.tuned(settings))
            return trials[place]

        place = start = tuple(len(values) // 2 for values in grid.values())
        while True:
            before = place
            for axis, values in enumerate(grid.values()):
                for step in 1, -1:
                    while 0 <= place[axis] + step < len(values):
                        near = (*place[:axis], place[axis] + step, *place[axis + 1 :])
                        if not (explore or near in trials):
                            break
                        if (trial(place).losses - trial(near).losses)[rows].sum() < NEGLIGIBLE:
                            break
                        place = near
            if place == before:
                return trial(place) if self._beats(trial(place), trial(start), rows) else trial(start)

    def _choose(self, trials: list[Trial], rows: np.ndarray) -> Trial:
        best = min(trials, key=lambda trial: trial.losses[rows].sum())
        equals = [trial for trial in trials if not self._beats(best, trial, rows)]
        # Costs within a factor of two make no difference that anyone would trade accuracy for.
        cheapest = min(trial.cost for trial in equals)
        return min((t for t in equals if t.cost <= 2 * cheapest), key=lambda trial: trial.losses[rows].sum())

    def _beats(self, first: Trial, second: Trial, rows: np.ndarray) -> bool:
        assert self._validation.groups is not None
        return clear_gain((second.losses - first.losses)[rows], self._validation.groups[rows])

    def _try(self, family: Family) -> Trial:
        y, n, cost = self._validation.y, len(self._validation), 0.0
        scores = kernels.tile(self._validation.n_classes, n, np.float64)
        scores[:, n:] = 0
        for fold, rows in self._folds.held_out.items():
            scores[:, rows], cost = self._folds.scores(family, fold)

        def posteriors(temperature: float) -> np.ndarray:
            shares = np.empty((len(scores), n))
            out = Prediction(np.empty(n, int), shares)
            apply_rule(Rule(), scores.copy(), temperature, self._log_priors, np.arange(len(scores)), out)
            return shares

        def log_loss(temperature: float) -> float:
            # The floor keeps one mislabelled row from flattening every posterior.
            return float(-self._weights @ np.log(posteriors(temperature)[y, np.arange(n)] + 1e-9))

        temperature, least = 1.0, log_loss(1.0)
        for other in (
            [*(COOLER if family.always_calibrated else ()), *TEMPERATURES[1:]] if self._calibrate else ()
        ):
            loss = log_loss(other)
            if other > 1 and loss > least + 0.05:
                break
            if loss < least - NEGLIGIBLE:
                temperature, least = float(other), loss
        shares = posteriors(temperature)
        brier = (shares**2).sum(axis=0) - 2 * shares[y, np.arange(n)] + 1
        accuracy = np.average(shares.argmax(axis=0) == y, weights=self._validation.weights)
        return Trial(family, temperature, brier * self._weights, float(accuracy), cost)

    def without(self, fold: int) -> Trial:
        """The trial that the other folds choose, which is the one to judge this fold by."""
        others = self._folds.fold != fold
        return self._choose(self._search(others, explore=False), others) if others.any() else self.chosen


def clear_gain(gains: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a sum of gains is over half its standard error, with groups as the independent draws."""
    gains = np.bincount(groups, gains)
    return bool(gains.sum() > NEGLIGIBLE + 0.5 * gains.std() * np.sqrt(len(gains)))
