"""Averaging the generative model that was chosen with discriminative ones, by weights from held-out rows."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from posteriori.densities import Family
from posteriori.densities.blend import Blend
from posteriori.densities.sparse import gaps_in
from posteriori.training.selection import Selection
from posteriori.training.trials import Trial, Validation

STEPS = 5  # the shares that are tried are multiples of one over this
LEAN = 200  # groups, with which the held-out shares and equal ones count the same
LEAST_SHARE = 0.1  # that is worth a discriminative member's time


class Blending:
    """Has the `finalists`, the `chosen` trial and the choice `without` a fold, as a selection does."""

    def __init__(self, selection: Selection, families: Sequence[Family], validation: Validation) -> None:
        self._selection, self._validation = selection, validation
        trials = [selection.chosen, *map(validation.trial, families)]
        scores = np.array([validation.scores(each.family)[0] / each.temperature for each in trials])
        # The generative member alone will score the rows with gaps.
        gaps = np.flatnonzero(gaps_in(validation.rows.X))
        scores[:, :, gaps] = scores[:1, :, gaps]
        shares = self._shares(scores)
        self._others = [trial for trial, share in zip(trials[1:], shares[1:], strict=True) if share]
        self._kept = shares[shares > 0]
        blended = np.tensordot(shares, scores, 1)
        blended[:, gaps] = 0  # so that they have no say in the temperature
        self._temperature = validation.temperature(blended, may_sharpen=True)
        self.chosen = self._with(selection.chosen)
        self.finalists = [*selection.finalists, *trials[1:], *([self.chosen] if self._others else [])]

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """Those with the least log loss, moved towards equal ones. A few groups would choose by chance."""
        count, groups = len(scores), len(np.unique(self._validation.folds.groups))
        grid = [
            np.array(each) / STEPS for each in product(range(STEPS + 1), repeat=count) if sum(each) == STEPS
        ]
        best = min(
            reversed(grid), key=lambda shares: self._validation.log_loss(np.tensordot(shares, scores, 1))
        )
        shares = (groups * best + LEAN / count) / (groups + LEAN)
        shares[1:] *= shares[1:] >= LEAST_SHARE
        return shares / shares.sum()

    def _with(self, generative: Trial) -> Trial:
        """The blend keeps the generative member's temperature, for the rows with gaps. Its own is in its weights."""
        if not self._others:
            return generative
        members = [generative, *self._others]
        temperatures = np.array([each.temperature for each in members]) * self._temperature
        weights = self._kept * generative.temperature / temperatures
        blend = Blend([each.family for each in members], self._kept.tolist(), weights.tolist())
        return self._validation.trial(blend, generative.temperature)

    def without(self, fold: int) -> Trial:
        generative = self._selection.without(fold)
        return self.chosen if generative is self._selection.chosen else self._with(generative)
