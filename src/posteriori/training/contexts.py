"""The spatial contexts that a training may use, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.labelled import Labelled, LabelledBlock
from posteriori.decisions import Prediction, resolve_priors
from posteriori.densities import Family, Gaussian, Mixture, Sample
from posteriori.errors import InputError
from posteriori.spatial import Context
from posteriori.spatial.normalize import Centre
from posteriori.training.criteria import MostDice
from posteriori.training.encoding import fit_encoder
from posteriori.training.folds import Folds
from posteriori.training.methods import for_filtered
from posteriori.training.trials import CAUTIOUS, Validation, brier_scores, clear_gain

SCALES, FULL_SCALES, WIDE_SCALES = (2.0, 8.0), (1.0, 2.0, 4.0, 8.0, 16.0), (1.0, 4.0, 16.0)
NEARLY_RIGHT = 0.02  # in Brier score, or short of a Dice of one
WIDE_RANGE = 1.5  # of the images' medians; within less, dividing by them does much what subtracting does
MOST_FILTERED = 250  # features; images of many channels get fewer scales, and then no derivatives


@dataclass(frozen=True)
class ContextOptions:
    """As `train` takes them."""

    features: bool | None = None
    scales: str | Sequence[float] | None = None
    encoder: PathName | None = None
    normalize: bool | None = None
    smooth: float | None = None

    def may_filter(self, auto: bool) -> bool:
        """Whether a picture's features may come from beyond each pixel."""
        return bool(self.encoder or self.sigmas or (auto if self.features is None else self.features))

    @property
    def sigmas(self) -> tuple[float, ...]:
        asked = () if self.scales is None else self.scales
        try:
            return tuple(map(float, asked.split(",") if isinstance(asked, str) else asked))
        except ValueError:
            raise InputError(
                f"Cannot read the scales '{asked}'. Give sigmas in pixels, such as 2,8."
            ) from None


def choose_context(
    data: Labelled, options: ContextOptions, auto: bool, dice: MostDice | None
) -> tuple[Labelled, Sample]:
    """The data under the context that is asked for, and a sample. `auto` settles for pictures what is left open."""
    sigmas, explores = options.sigmas, auto and data.pictures
    if options.features is False and sigmas:
        raise InputError("--scales are those of the features that --no-features turns off. Give just one.")
    if data.case == "row" and any(
        [options.features, sigmas, options.encoder, options.normalize, options.smooth]
    ):
        raise InputError("Spatial context needs neighbours, which rows lack. Leave those options out.")
    context = replace(data.context, normalize=bool(options.normalize), smooth=options.smooth or 0)
    if options.encoder is not None:
        context = replace(context, encoder=fit_encoder(data, options.encoder))
    choices: list[tuple[float, ...]] = [FULL_SCALES, WIDE_SCALES] if explores or options.encoder else [SCALES]
    filtered = _with_bank(context, [sigmas] if sigmas else choices, len(data.bands))
    if options.features or sigmas or (options.encoder and options.features is None):
        context = filtered
    asked = _Candidate(data.under(context), dice)
    if not explores or asked.losses is None:
        return asked.data, asked.sample
    if not context.makes_features and asked.losses.sum() < NEARLY_RIGHT:  # colour alone is many times faster
        return asked.data, asked.sample

    usual = filtered if options.features is None else context
    contexts = [usual]
    if options.normalize is None and len(data.images) > 1:
        centre = _centre(data)
        contexts = [replace(usual, centre=centre)]
        if np.any(np.abs(centre.highs) > WIDE_RANGE * np.abs(centre.lows)):
            contexts.append(replace(usual, normalize=True))
    others = (_Candidate(data.under(each), dice) for each in contexts if each is not context)
    best = next(others, asked)
    # Over a few images most gains are chance, so the first stays unless another is far better.
    for other in chain(others, [asked]):
        if best.losses is not None and other.losses is not None:
            gains = best.losses - other.losses
            best = other if clear_gain(gains, np.arange(len(gains)), CAUTIOUS) else best
    return best.data, best.sample


def _centre(data: Labelled) -> Centre:
    """A median moves with the light or stain, but also with how much there is of each class.

    The slope of the classes' own colours on the medians tells how much is the first.
    """

    def colours(labelled: LabelledBlock) -> list[tuple[int, np.ndarray, Any]]:
        X, y = labelled.block.cases().rows[::7], labelled.y[::7]
        means = {k: np.ma.masked_invalid(X[y == k]).mean(axis=0).filled(np.nan) for k in np.unique(y)}
        return [(k, mean, labelled.block.medians) for k, mean in means.items()]

    found = chain.from_iterable(data.map(colours, Context(normalize=True)))
    y, means, medians = map(np.array, zip(*found, strict=True))
    moves = medians - np.array([medians[y == k].mean(axis=0) for k in y])
    slope = np.nansum(moves * means) / max((moves**2).sum(), 1e-300)
    return Centre(
        medians.min(axis=0).tolist(), medians.max(axis=0).tolist(), round(float(np.clip(slope, 0, 1)), 2)
    )


def _with_bank(plain: Context, choices: Sequence[tuple[float, ...]], bands: int) -> Context:
    for scales in choices:
        context = replace(plain, scales=scales, derivatives=True)
        if bands * len(context.bank.added(["band"])) <= MOST_FILTERED:
            return context
    return replace(context, derivatives=False)


class _Candidate:
    """The data under one context, and how a quick model does on them."""

    def __init__(self, data: Labelled, dice: MostDice | None) -> None:
        self.data, self.sample, self._dice = data, data.sample(), dice if len(data.images) > 1 else None

    @cached_property
    def losses(self) -> np.ndarray | None:
        """Each held-out group's part of the Brier score, or of what the mean Dice lacks at its best cut-off."""
        if np.count_nonzero(self.sample.totals) < 2:
            return None
        folds = Folds(self.sample.rows, pixels=True, images=len(self.data.images))
        if not len(rows := folds.validation):
            return None
        validation = Validation(folds, resolve_priors("sample", self.data.classes, self.sample.totals))
        scores, groups = validation.scores(_probe(self.data.context, folds))[0], np.asarray(rows.groups)
        posteriors = validation.posteriors(scores, validation.temperature(scores, may_sharpen=False))
        if self._dice is None:
            return np.bincount(groups, brier_scores(posteriors, rows.y) * validation.weights)
        tallies = self._dice.tally(Prediction(rows.y, posteriors), rows.y, rows.weights, groups)
        dice = self._dice.scores(tallies[:, None], np.arange(len(tallies)))[:, 0]
        return (1 - dice[:, dice.mean(axis=0).argmax()]) / len(dice)


def _probe(context: Context, folds: Folds) -> Family:
    if context.scales or context.encoder:
        return for_filtered(context)
    return Gaussian(shrinkage=0.03, pooling=0.3) if folds.misleading else Mixture(3, 0.03, max_rows=2000)
