"""What held-out maps are judged by, when a context, a smoothing or a cut-off is chosen."""

from dataclasses import dataclass

import numpy as np

from posteriori.assessment.measures import mean_dice
from posteriori.decisions import Prediction
from posteriori.decisions.rules import Cutoff
from posteriori.training.trials import CAUTIOUS, EAGER, brier_scores, clear_gain

STEP, LEVELS = 0.125, 97
LOG_ODDS = (np.arange(LEVELS) - LEVELS // 2) * STEP  # of the cut-offs that are tried
PULL = 0.3  # in Dice of one image, for a cut-off that is one in log odds from what theory gives


@dataclass(frozen=True)
class LeastLoss:
    """The first candidate, unless another is clearly better in its errors or, with `brier`, its Brier score."""

    brier: bool

    @property
    def needs_posteriors(self) -> bool:
        return self.brier

    def tally(self, found: Prediction, y: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The weight and the loss of each cell."""
        losses = found.labels != y if found.probabilities is None else brier_scores(found.probabilities, y)
        return np.transpose([np.bincount(cells, weights), np.bincount(cells, weights * losses)])

    def best(self, tallies: np.ndarray, groups: np.ndarray, images: np.ndarray) -> tuple[int, Cutoff | None]:
        """`tallies` have a row for each cell, a part of one group and image, and a column for each candidate."""
        losses = tallies[..., 1] / tallies[:, 0, 0].sum()
        best, margin = int(losses.sum(axis=0).argmin()), CAUTIOUS if self.brier else EAGER
        numbers = np.unique(groups, return_inverse=True)[1]
        return best if clear_gain(losses[:, 0] - losses[:, best], numbers, margin) else 0, None


@dataclass(frozen=True)
class MostDice:
    """The candidate and the cut-off with the best mean Dice over the images."""

    background: int
    needs_posteriors = True

    def tally(self, found: Prediction, y: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """For each cell: its hits, true pixels and given pixels, for each cut-off and class."""
        assert found.probabilities is not None
        classes, count = len(found.probabilities), cells.max() + 1
        others = np.delete(np.arange(classes), self.background)
        given = others[found.probabilities[others].argmax(axis=0)] if classes > 2 else others
        rest = found.probabilities[self.background].clip(1e-6, 1 - 1e-6)
        passed = ((np.log((1 - rest) / rest) - LOG_ODDS[0]) / STEP + 1).clip(0, LEVELS).astype(int)
        axes = (
            count,
            LEVELS + 1,
            classes,
            2,
        )  # the cell, the cut-offs passed, the class given, and whether it is right
        keys = np.ravel_multi_index((cells, passed, given, given == y), axes)
        counts = np.bincount(keys, weights, np.prod(axes)).reshape(axes)
        above = np.flip(np.flip(counts[:, 1:], 1).cumsum(axis=1), 1)  # what passes each cut-off
        true = np.bincount(cells * classes + y, weights, count * classes).reshape(count, 1, classes)
        return np.stack(np.broadcast_arrays(above[..., 1], true, above.sum(axis=3)), axis=1, dtype=np.float32)

    def scores(self, tallies: np.ndarray, images: np.ndarray) -> np.ndarray:
        """The Dice of each image that has an outline, under each candidate and cut-off.

        They share the false alarms of the others. To score those as perfect would reward finding nothing.
        """
        numbers, places = np.unique(images, return_inverse=True)
        sums = np.zeros((len(numbers), *tallies.shape[1:]), tallies.dtype)
        for place, own in zip(places, tallies, strict=True):
            sums[place] += own
        hits, true, given = np.moveaxis(sums, 2, 0)
        if (outlined := np.delete(true[:, 0, 0], self.background, axis=1).any(axis=1)).any():
            alarms = given[~outlined].sum(axis=0) / outlined.sum()
            hits, true, given = hits[outlined], true[outlined], given[outlined] + alarms
        return mean_dice(hits, true, given, self.background)

    def best(self, tallies: np.ndarray, groups: np.ndarray, images: np.ndarray) -> tuple[int, Cutoff | None]:
        dice = self.scores(tallies, images).mean(axis=0)
        # For calibrated posteriors the best cut-off is half the best Dice (Lipton et al. 2014). Over a few
        # groups the curve is flat and noisy, so it is drawn towards that.
        half = max(dice.max() / 2, 0.01)
        dice = dice - PULL / len(np.unique(groups)) * (LOG_ODDS - np.log(half / (1 - half))) ** 2
        best, level = np.unravel_index(dice.argmax(), dice.shape)
        return int(best), Cutoff(self.background, float(f"{1 / (1 + np.exp(-LOG_ODDS[level])):.4g}"))
