"""Choosing the smoothing and the cut-off on held-out images, and validating by whole maps."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from posteriori.data.labelled import Labelled, LabelledBlock, Predicted
from posteriori.decisions import Outputs, Rule
from posteriori.decisions.rules import Cutoff
from posteriori.densities import Linear
from posteriori.model import Model
from posteriori.model.predictor import Predictor
from posteriori.spatial import Block
from posteriori.spatial.cache import Cache, fingerprint
from posteriori.spatial.context import Smoothing, halo_of
from posteriori.spatial.neighbourhood import Neighbourhood
from posteriori.training.criteria import LeastLoss, MostDice
from posteriori.training.fitting import Fitted

SIGMAS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0)
# Scribbles keep away from edges, so they cannot show what wide smoothing does to those.
DRAWN_SIGMAS = SIGMAS[:3]
NEIGHBOURHOODS: tuple[Smoothing, ...] = (
    *(Neighbourhood(4.0, temperature) for temperature in (2.0, 1.0, 1.4, 2.8, 4.0)),
    *(Neighbourhood(2.0, temperature) for temperature in (1.0, 1.4, 2.0)),
    0.0,
)
MANY_PIXELS, EVERY = 50_000, 7  # in a block of a picture, of which one in so many then chooses the smoothing
KEPT_BYTES = 250_000_000  # of scores, between the pass that chooses and the one that measures
MOST_MAPPED, STRIP = 100_000, 32  # pixels of a class in a scene, and the rows that are kept or left together


class Choice(NamedTuple):
    smoothing: Smoothing
    cutoff: Cutoff | None


class HeldOutMaps:
    """Each labelled pixel as mapped by the fit that left its group out, under each of some smoothings.

    Attributes
    ----------
    smoothing, cutoff
        What the criterion chose.
    thinned
        Whether only a sample of a scene's pixels is mapped.
    """

    def __init__(
        self, fitted: Fitted, data: Labelled, smoothings: Sequence[Smoothing], dice: MostDice | None = None
    ) -> None:
        # Unless all fit, with their halos, each would be gone before its second use.
        needed = 1.2 * 4 * len(data.classes) * fitted.model.totals.sum()
        self._scores = Cache[np.ndarray](KEPT_BYTES if needed <= KEPT_BYTES else 0)
        self._data, self._smoothings, self._folds = data, smoothings, fitted.folds
        self._context = fitted.model.context.with_smoothing(max(smoothings, key=halo_of))
        self._models = {k: self._folds.model(fitted.model, fitted.family, k) for k in self._folds.held_out}
        totals = fitted.model.totals.clip(1)
        self._chances = (
            np.minimum(MOST_MAPPED / totals, 1) if self._context.neighbourhood else np.ones(len(totals))
        )
        self.thinned = bool(self._chances.min() < 1)
        # Posteriors are right for a population with the model's priors, so they are judged in one.
        self._class_weights = (
            fitted.model.priors / totals if self._context.neighbourhood else np.ones(len(totals))
        )
        self._criterion = dice or LeastLoss(brier=bool(self._context.neighbourhood))
        self.smoothing, self.cutoff = usual = Choice(smoothings[0], None)
        self._chosen = dict.fromkeys(self._models, usual)
        # Where most of the population could not be held out, the rest would choose for itself alone.
        representative = fitted.model.priors @ (self._folds.validation.totals / totals) >= 0.5
        if (len(smoothings) > 1 or dice) and representative:
            self._choose([*chain.from_iterable(data.map(self._tallies_in, self._context))])

    def _choose(self, cells: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> None:
        if not cells:
            return
        tallies, groups, images = map(np.concatenate, zip(*cells, strict=True))

        def best(kept: np.ndarray) -> Choice:
            if not kept.any():
                return Choice(self._smoothings[0], None)
            place, cutoff = self._criterion.best(tallies[kept], groups[kept], images[kept])
            return Choice(self._smoothings[place], cutoff)

        self.smoothing, self.cutoff = best(np.ones(len(groups), bool))
        # As with the method, a fold has no say in the choice that it is validated with.
        self._chosen = {fold: best(self._folds.fold_of(groups) != fold) for fold in self._models}

    def _by_fold(
        self, labelled: LabelledBlock, models: dict[int, Model]
    ) -> Iterator[tuple[int, Predictor, LabelledBlock]]:
        """Each fold that has some of a block's pixels, with what decides them."""
        bands = labelled.block
        features = cache(lambda: self._context.add_features(bands))
        labelled = (
            self._thin(labelled._replace(block=features())) if self.thinned and len(labelled.y) else labelled
        )
        folds = self._folds.fold_of(labelled.groups)
        for fold in sorted(models.keys() & set(np.unique(folds).tolist())):
            own, predictor = (folds == fold) & self._folds.knows(fold)[labelled.y], models[fold].predictor
            if not own.any():
                continue
            if self._data.images and self._context.makes_features and not predictor.rule.floor:
                predictor, block = self._scored(fold, predictor, bands, features)
            else:
                block = features()
            found = labelled._replace(block=block._replace(chosen=labelled.block.chosen))
            yield fold, predictor, found if own.all() else found.where(own)

    def _scored(
        self, fold: int, predictor: Predictor, bands: Block, features: Callable[[], Block]
    ) -> tuple[Predictor, Block]:
        """An image's scores in place of its features, and what decides by those. A later pass finds them made."""
        key = (
            fold,
            repr((bands.place, bands.inner)),  # windows with wide halos may hold the same pixels
            *(fingerprint(each) for each in (bands.rows.T, bands.valid, bands.medians) if each is not None),
        )
        classes = len(predictor.trained)

        def score() -> np.ndarray:
            block = features()
            scores = np.empty((classes, len(block.rows)), np.float32)
            for chunk in predictor.scorer.chunks(block.rows):
                valid = None if block.valid is None else block.valid[chunk]
                scores[:, chunk] = predictor.scorer.approximate(block.rows[chunk], valid)[
                    :, : chunk.stop - chunk.start
                ].clip(-1e30, 1e30)
            return scores

        same = Linear(np.zeros(classes), np.ones(classes), np.eye(classes), np.zeros(classes))
        block = bands.cropped(halo_of(self._context.smoothing))._replace(rows=self._scores.get(key, score).T)
        return replace(predictor, scorer=same), block

    def _thin(self, labelled: LabelledBlock) -> LabelledBlock:
        """Each fold maps all around its pixels, so common classes keep whole strips rather than scattered pixels."""
        block, chances = labelled.block, self._chances[labelled.y]
        columns = block.around(0)[0][1]
        places = np.arange(len(labelled.y)) if block.chosen is None else np.asarray(block.chosen)
        strips = places // (STRIP * (columns.stop - columns.start))
        seed = zlib.crc32(block.rows[:: len(block.rows) // 50 + 1].tobytes())
        kept = np.random.default_rng(seed).random(strips.max() + 1)[strips] < chances
        return labelled._replace(weights=labelled.weights / chances).where(kept)

    def _tallies_in(self, labelled: LabelledBlock) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each of a block's groups: the criterion's tally under each smoothing, the group, and the image."""
        found, outputs = [], Outputs(probabilities=float if self._criterion.needs_posteriors else None)
        if self._data.pictures and len(labelled.y) > MANY_PIXELS:
            some = np.arange(len(labelled.y)) % EVERY == 0
            labelled = labelled._replace(weights=labelled.weights * EVERY).where(some)
        for _, predictor, (block, y, weights, groups, image, _) in self._by_fold(labelled, self._models):
            keys, cells = np.unique(groups, return_inverse=True)
            weights = weights * self._class_weights[y]
            predictions = predictor.with_smoothings(block, self._smoothings, outputs)
            tallies = [self._criterion.tally(each, y, weights, cells) for each in predictions]
            found.append((np.stack(tallies, axis=1), keys, np.full(len(keys), image)))
        return found

    def _under(self, rule: Rule, fold: int) -> Model:
        """A fold's model with a rule, in which any cut-off is the fold's own."""
        return replace(
            self._models[fold], rule=replace(rule, cutoff=rule.cutoff and self._chosen[fold].cutoff)
        )

    def predicted(self, rule: Rule) -> Iterator[Predicted]:
        models = {fold: self._under(rule, fold) for fold in self._models}

        def predict(labelled: LabelledBlock) -> list[Predicted]:
            found = []
            for fold, predictor, (block, y, weights, groups, image, _) in self._by_fold(labelled, models):
                outputs = Outputs(probabilities=float if models[fold].gives_probabilities else None)
                own = predictor.predict(block, self._chosen[fold].smoothing, outputs, 1)
                found.append(Predicted(y, own.labels, groups, weights, image, own.probabilities))
            return found

        return chain.from_iterable(self._data.map(predict, self._context))

    def by_shape(self) -> np.ndarray:
        """Rows of a shape's number, its class, a class that some of its pixels get, and their count."""
        classes = len(self._data.classes)

        def count(labelled: LabelledBlock) -> list[np.ndarray]:
            found = []
            for _, predictor, (block, y, _, groups, _, shapes) in self._by_fold(labelled, self._models):
                decided = predictor.predict(block, 0, Outputs(), 1).labels
                cells = ((groups if shapes is None else shapes) * classes + y) * classes + decided
                found.append(np.array(np.unique(cells, return_counts=True)))
            return found

        cells, counts = np.hstack(list(chain.from_iterable(self._data.map(count, self._context))))
        cells, inverse = np.unique(cells, return_inverse=True)
        totals = np.bincount(inverse, counts).astype(int)
        return np.array([cells // classes**2, cells // classes % classes, cells % classes, totals])

    def without(self, group: int, like: Model) -> Model | None:
        """The model that mapped a group, if it could be held out."""
        fold = int(self._folds.fold_of(np.array([group]))[0])
        if fold not in self._models:
            return None
        context = like.context.with_smoothing(self._chosen[fold].smoothing)
        return replace(self._under(like.rule, fold), context=context)
