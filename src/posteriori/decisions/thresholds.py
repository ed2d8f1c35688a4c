"""Thresholds that hold an error rate to a cap, from held-out scores.

The scores are those of the cases that can suffer the error, turned so that a high score is an error. Cases of one
group are not independent, so every method counts groups, and the rate is the mean of the groups' rates.
"""

import math
from bisect import bisect_left
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

MARGIN = 1e-9  # keeps tied scores on their side when another processor rounds them differently
Seed = int | np.random.Generator | None


class Cases(NamedTuple):
    scores: np.ndarray
    groups: np.ndarray  # counted from zero
    shares: np.ndarray  # of their group: each group's sum to one

    @classmethod
    def of(cls, scores: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> Self:
        groups = np.unique(groups, return_inverse=True)[1]
        return cls(scores, groups, weights / np.bincount(groups, weights)[groups])

    @property
    def units(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    def rate(self, errors: np.ndarray) -> float | None:
        return float(self.shares @ errors / self.units) if self.units else None


def order_statistic(n: int, cap: float, delta: float) -> int | None:
    """The least k for which a threshold at the k-th smallest of n scores breaks the cap with probability ≤ δ.

    That probability is P(Binomial(n, 1 − cap) ≥ k) (Tong, Feng and Li 2018).
    """
    from scipy import special  # slow to import, and most training sets no cap

    holds = special.bdtrc(np.arange(n), n, 1 - cap) <= delta
    return int(holds.argmax()) + 1 if holds.any() else None


def units_needed(control: str, cap: float, delta: float) -> int:
    least = {"probable": math.log(delta) / math.log1p(-cap), "average": 1 / cap - 1}.get(control, 1)
    return max(math.ceil(least - 1e-9), 1)


def least_cap(control: str, units: int, delta: float) -> float:
    """The lowest cap that so many units can support."""
    return 1 - delta ** (1 / units) if control == "probable" else 1 / (units + 1)


def threshold(
    cases: Cases, control: str, cap: float, delta: float, rng: Generator, bet: bool = False
) -> float:
    """The score above which lie few enough cases. There must be as many groups as `units_needed` says.

    Whether to `bet` must be settled without a look at these cases.
    """
    n = cases.units
    if control == "average":  # conformal risk control: leave room for one more group that is wholly wrong
        return _quantile(cases, cap * (n + 1) - 1)
    empirical = _quantile(cases, cap * n)
    if control != "probable":
        return empirical
    if bet:
        return _by_betting(cases, cap, delta)
    # One random case from each group is a set of independent draws that err at just the mean rate.
    # An unlucky draw is within δ, but should still never give a threshold that the other cases contradict.
    order = np.lexsort((rng.exponential(size=len(cases.shares)) / cases.shares, cases.groups))
    drawn = cases.scores[order[np.flatnonzero(np.diff(cases.groups[order], prepend=-1))]]
    return max(float(np.sort(drawn)[(order_statistic(n, cap, delta) or n) - 1]), empirical)


def _by_betting(cases: Cases, cap: float, delta: float) -> float:
    """The lowest score at which Π (1 − rate) / (1 − cap) over the groups is still at least 1 / δ.

    Where the true rate is the cap, that product has a mean of one, so by Markov's inequality it gets so high with
    a probability of at most δ. It only falls with the threshold, so that one test covers all.
    """
    order, n = np.argsort(cases.scores)[::-1], cases.units
    groups, shares = cases.groups[order], cases.shares[order]

    def fails(errors: int) -> bool:
        rates = np.bincount(groups[:errors], shares[:errors], n)
        return bool(
            rates.max() > 1 - 1e-9 or np.log1p(-rates).sum() - n * math.log1p(-cap) < -math.log(delta)
        )

    return float(cases.scores[order[bisect_left(range(1, len(order)), True, key=fails)]])


def betting_pays(correlation: float, size: float, n: int, cap: float, delta: float) -> bool:
    """Whether a bet gives a lower threshold than one case of each group, on n simulated groups of such a size.

    `correlation` is that of two scores of one group. A bet gains from the many cases of a group, but is lost
    if they all err together.
    """
    rng, n, size = (
        np.random.default_rng(0),
        min(n, max(2000, units_needed("probable", cap, delta))),
        round(min(size, 100)),
    )
    groups, gain = np.repeat(np.arange(n), size), 0.0
    for _ in range(int(np.clip(1e6 / len(groups), 3, 60))):
        scores = correlation**0.5 * rng.normal(size=n)[groups] + (1 - correlation) ** 0.5 * rng.normal(
            size=len(groups)
        )
        cases = Cases.of(scores, groups, np.ones(len(groups)))
        gain += threshold(cases, "probable", cap, delta, rng) - _by_betting(cases, cap, delta)
    return gain > 0


def _quantile(cases: Cases, allowed: float) -> float:
    """The lowest score that leaves at most so many groups' worth of cases above it."""
    order = np.argsort(cases.scores)[::-1]
    above = np.searchsorted(cases.shares[order].cumsum(), allowed + 1e-9, side="right")
    return float(cases.scores[order[min(int(above), len(order) - 1)]])
