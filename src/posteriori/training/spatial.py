"""Choosing the spatial context and the smoothing on held-out images, and validating by whole maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from posteriori.data.labelled import Labelled, LabelledBlock, Predicted
from posteriori.decisions import Outputs, Rule, resolve_priors
from posteriori.densities import Gaussian, Mixture, Sample
from posteriori.model import Model
from posteriori.spatial import Context
from posteriori.training.fitting import Fitted
from posteriori.training.folds import Folds
from posteriori.training.selection import Selection, clear_gain

SIGMAS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0)
# Scribbles keep away from edges, so they cannot show what wide smoothing does to those.
DRAWN_SIGMAS = SIGMAS[:3]


def choose_context(data: Labelled, contexts: Sequence[Context]) -> tuple[Labelled, Sample]:
    """The first context, unless a later one clearly helps a quick model on held-out groups."""
    best = None
    for context in contexts:
        sample = (candidate := data.under(context)).sample()
        if len(contexts) == 1 or np.count_nonzero(sample.totals) < 2:
            return candidate, sample
        folds = Folds(sample.rows, pixels=True)
        if not len(folds.validation):
            return candidate, sample
        probe = Gaussian(shrinkage=0.03, pooling=0.3) if folds.misleading else Mixture(3, 0.03, max_rows=6000)
        priors = resolve_priors("sample", data.classes, sample.totals)
        losses = Selection([probe], folds, priors, calibrate=True).chosen.losses
        if best is None or clear_gain(best[0] - losses, np.asarray(folds.validation.groups)):
            best = losses, candidate, sample
    assert best is not None
    return best[1:]


class HeldOutMaps:
    """Each labelled pixel as mapped by the fit that left its group out, under each of some sigmas.

    Pixels are counted in cells: those of one block, group and true class.
    """

    def __init__(self, fitted: Fitted, data: Labelled, sigmas: Sequence[float]) -> None:
        self._data, self._sigmas, self._folds = data, sigmas, fitted.folds
        self._context = replace(fitted.model.context, smooth=max(sigmas))
        self._models = {k: self._folds.model(fitted.model, fitted.family, k) for k in self._folds.held_out}
        self.sigma, self._chosen = sigmas[0], dict.fromkeys(self._models, 0)
        if len(sigmas) == 1:
            return
        cells, counts = zip(*chain.from_iterable(data.map(self._count, self._context)), strict=True)
        groups, self._y = np.hstack(cells)
        self._counts = np.concatenate(counts)  # cells × sigmas × decided classes
        self._groups = np.unique(groups, return_inverse=True)[1]
        self.sigma = sigmas[self._best(np.ones(len(groups), bool))]
        # As with the method, a fold has no say in the sigma that it is validated with.
        self._chosen = {fold: self._best(self._folds.fold_of(groups) != fold) for fold in self._models}

    def _best(self, cells: np.ndarray) -> int:
        hits = self._counts[cells, :, self._y[cells]] / self._counts[:, 0].sum()
        best = int(hits.sum(axis=0).argmax())
        return best if cells.any() and clear_gain(hits[:, best] - hits[:, 0], self._groups[cells]) else 0

    def _by_fold(self, labelled: LabelledBlock) -> Iterator[tuple[int, LabelledBlock]]:
        labelled = labelled._replace(block=self._context.add_features(labelled.block))
        folds = self._folds.fold_of(labelled.groups)
        for fold in sorted(self._models.keys() & set(np.unique(folds).tolist())):
            own = (folds == fold) & self._folds.knows(fold)[labelled.y]
            yield fold, labelled if own.all() else labelled.where(own)

    def _count(self, labelled: LabelledBlock) -> list[tuple[np.ndarray, np.ndarray]]:
        classes, found = len(self._data.classes), []
        for fold, (block, y, _, groups, *_) in self._by_fold(labelled):
            keys, cells = np.unique(groups * classes + y, return_inverse=True)
            predictions = self._models[fold].predictor.with_smoothings(block, self._sigmas, Outputs())
            size = len(keys) * classes
            counts = [np.bincount(cells * classes + each.labels, minlength=size) for each in predictions]
            table = np.reshape(counts, (len(self._sigmas), len(keys), classes)).swapaxes(0, 1)
            found.append((np.array(np.divmod(keys, classes)), table))
        return found

    def predicted(self, rule: Rule) -> Iterator[Predicted]:
        models = {fold: replace(model, rule=rule) for fold, model in self._models.items()}

        def predict(labelled: LabelledBlock) -> list[Predicted]:
            found = []
            for fold, (block, y, weights, groups, image, _) in self._by_fold(labelled):
                outputs = Outputs(probabilities=float if models[fold].gives_probabilities else None)
                own = models[fold].predictor.predict(block, self._sigmas[self._chosen[fold]], outputs, 1)
                found.append(Predicted(y, own.labels, groups, weights, image, own.probabilities))
            return found

        return chain.from_iterable(self._data.map(predict, self._context))

    def by_shape(self) -> np.ndarray:
        """Rows of a shape's number, its class, a class that some of its pixels get, and their count."""
        classes = len(self._data.classes)

        def count(labelled: LabelledBlock) -> list[np.ndarray]:
            found = []
            for fold, (block, y, _, groups, _, shapes) in self._by_fold(labelled):
                decided = self._models[fold].predictor.predict(block, 0, Outputs(), 1).labels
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
        context = replace(like.context, smooth=self._sigmas[self._chosen[fold]])
        return replace(self._models[fold], context=context, rule=like.rule)
