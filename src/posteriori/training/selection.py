"""Choosing a family, its settings and a temperature by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori import kernels
from posteriori.decisions.applying import Decision, apply_rule
from posteriori.decisions.rules import Rule
from posteriori.densities import Family
from posteriori.model.summary import HeldOut
from posteriori.training.folds import Folds

# Densities err towards overconfidence. Sharpening them, on what may be a few easy rows, is not worth the risk.
TEMPERATURES = 2 ** np.arange(0, 10.1, 0.5)
NEGLIGIBLE = 1e-4  # in Brier score


@dataclass(frozen=True, eq=False)
class Trial:
    """One family with fixed settings. `losses` are each judged row's part of the Brier score."""

    family: Family
    temperature: float
    losses: np.ndarray
    accuracy: float
    cost: float


class Selection:
    """Searches each family's settings, then picks the cheapest of those that are as good as the best.

    Attributes:
        finalists: The best trial of each family.
        chosen: The winner among them.
    """

    def __init__(self, families: Sequence[Family], folds: Folds, priors: np.ndarray, calibrate: bool) -> None:
        self._folds, self._judged = folds, folds.judged
        self._calibrate = calibrate
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(priors)
        weights = self._judged.weights * priors[self._judged.y] / self._judged.totals[self._judged.y]
        self._weights = weights / weights.sum()
        self._trials: list[dict[tuple[int, ...], Trial]] = [{} for _ in families]
        self._families = families
        self.finalists = self._search(np.ones(len(weights), bool))
        self.chosen = self._choose(self.finalists, np.ones(len(weights), bool))

    def _search(self, rows: np.ndarray, *, explore: bool = True) -> list[Trial]:
        pairs = zip(self._families, self._trials, strict=True)
        return [self._climb(family, trials, rows, explore) for family, trials in pairs]

    def _climb(
        self, family: Family, trials: dict[tuple[int, ...], Trial], rows: np.ndarray, explore: bool
    ) -> Trial:
        """Walk downhill on a family's grid from its middle, and stay there unless the gain is clear."""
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
        assert self._judged.groups is not None
        return clear_gain((second.losses - first.losses)[rows], self._judged.groups[rows])

    def _try(self, family: Family) -> Trial:
        y, n, cost = self._judged.y, len(self._judged), 0.0
        scores = kernels.tile(self._judged.n_classes, n, np.float64)
        scores[:, n:] = 0
        for fold, rows in self._folds.held_out.items():
            scores[:, rows], cost = self._folds.scores(family, fold)

        def posteriors(temperature: float) -> np.ndarray:
            shares = np.empty((len(scores), n))
            out = Decision(np.empty(n, int), shares)
            apply_rule(Rule(), scores.copy(), temperature, self._log_priors, np.arange(len(scores)), out)
            return shares

        def log_loss(temperature: float) -> float:
            # The floor keeps one mislabelled row from flattening every posterior.
            return float(-self._weights @ np.log(posteriors(temperature)[y, np.arange(n)] + 1e-9))

        temperature, least = 1.0, log_loss(1.0)
        for warmer in TEMPERATURES[1:] if self._calibrate else ():
            loss = log_loss(warmer)
            if loss > least + 0.05:
                break
            if loss < least - NEGLIGIBLE:
                temperature, least = float(warmer), loss
        shares = posteriors(temperature)
        brier = (shares**2).sum(axis=0) - 2 * shares[y, np.arange(n)] + 1
        accuracy = np.average(shares.argmax(axis=0) == y, weights=self._judged.weights)
        return Trial(family, temperature, brier * self._weights, float(accuracy), cost)

    def predictions(self, priors: np.ndarray) -> Decision:
        """What is made of each judged row. Its fold has no say in which trial decides it."""
        joint = np.empty((len(priors), len(self._judged)))
        for fold, rows in self._folds.held_out.items():
            others = self._folds.fold != fold
            trial = self._choose(self._search(others, explore=False), others) if others.any() else self.chosen
            joint[:, rows] = self._folds.scores(trial.family, fold)[0] / trial.temperature
        with np.errstate(divide="ignore"):
            joint += np.log(priors)[:, None]
        shares = np.exp(joint - joint.max(axis=0))
        return Decision(joint.argmax(axis=0), shares / shares.sum(axis=0))


def clear_gain(gains: np.ndarray, units: Any) -> bool:
    """Whether a sum of gains is over half its standard error, with units as the independent draws."""
    gains = np.bincount(units, gains)
    return bool(gains.sum() > NEGLIGIBLE + 0.5 * gains.std() * np.sqrt(len(gains)))


def held_out(y: np.ndarray, units: Any, right: np.ndarray, weights: np.ndarray, classes: int) -> HeldOut:
    """From held-out cases, or sets of them: their class, unit, weight, and the weight that was right."""
    hits, sizes = np.bincount(units, right), np.bincount(units, weights)
    draws = np.random.default_rng(0).poisson(1, (400, len(sizes)))
    draws = draws[draws.any(axis=1)]
    recalled, totals = np.bincount(y, right, classes), np.bincount(y, weights, classes)
    return HeldOut(
        accuracy=float(hits.sum() / sizes.sum()),
        baseline=float(totals.max() / sizes.sum()),
        interval=np.quantile((draws @ hits) / (draws @ sizes), [0.025, 0.975]).tolist(),
        units=len(sizes),
        recalls=[float(hit / total) if total else None for hit, total in zip(recalled, totals, strict=True)],
    )
