"""Choosing a family and its settings by cross-validation."""

from collections.abc import Sequence

import numpy as np

from posteriori.densities import Family
from posteriori.training.trials import EAGER, NEGLIGIBLE, Trial, Validation, clear_gain


class Selection:
    """Searches each family's settings, then picks the cheapest of those that are as good as the best.

    Attributes
    ----------
    finalists
        The best trial of each family.
    chosen
        The winner among them.
    """

    def __init__(
        self,
        families: Sequence[Family],
        validation: Validation,
        *,
        calibrate: bool = True,
        margin: float = EAGER,
    ) -> None:
        """A gain is clear if it is over `margin` standard errors."""
        self._validation, self._margin = validation, margin
        self._temperature = None if calibrate else 1.0
        self._trials: list[dict[tuple[int, ...], Trial]] = [{} for _ in families]
        self._families = families
        self.finalists = self._search(np.ones(len(validation.rows), bool))
        self.chosen = self._choose(self.finalists, np.ones(len(validation.rows), bool))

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
                trials[place] = self._validation.trial(family.tuned(settings), self._temperature)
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
        groups = np.asarray(self._validation.rows.groups)
        return clear_gain((second.losses - first.losses)[rows], groups[rows], self._margin)

    def without(self, fold: int) -> Trial:
        """The trial that the other folds choose, which is the one to judge this fold by."""
        others = self._validation.folds.fold != fold
        return self._choose(self._search(others, explore=False), others) if others.any() else self.chosen
