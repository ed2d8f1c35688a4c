"""Choosing the spatial context on held-out images, and judging a model by its whole, smoothed maps."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np

from posteriori.decisions.applying import Decision
from posteriori.decisions.priors import resolve_priors
from posteriori.densities import Family, Gaussian, Mixture, Rows, Sample
from posteriori.model import Model
from posteriori.model.context import Context, View
from posteriori.model.smoothing import smoothed, unsmoothed
from posteriori.model.summary import Dice
from posteriori.training.folds import NEVER, Folds
from posteriori.training.labelled import Labelled, Patch
from posteriori.training.selection import Selection, clear_gain, held_out

SIGMAS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0)
# Scribbles keep away from edges, so they cannot show what wide smoothing does to those.
DRAWN_SIGMAS = SIGMAS[:3]

Observer = Callable[[Rows, Decision], None]


def choose_context(data: Labelled, contexts: Sequence[Context]) -> tuple[Labelled, Sample]:
    """The first context, unless a later one clearly helps a quick model on held-out units."""
    best = None
    for context in contexts:
        sample = (candidate := data.under(context)).sample()
        if len(contexts) == 1 or np.count_nonzero(sample.totals) < 2:
            return candidate, sample
        folds = Folds(sample.rows, pixels=True)
        if not len(folds.judged):
            return candidate, sample
        probe = Gaussian(shrinkage=0.03, pooling=0.3) if folds.misleading else Mixture(3, 0.03, max_rows=6000)
        priors = resolve_priors("sample", data.classes, sample.totals)
        losses = Selection([probe], folds, priors, calibrate=True).chosen.losses
        if best is None or clear_gain(best[0] - losses, folds.judged.groups):
            best = losses, candidate, sample
    assert best is not None
    return best[1:]


def judge_maps(
    model: Model,
    data: Labelled,
    folds: Folds,
    family: Family,
    sigmas: Sequence[float],
    observe: Observer | None,
) -> Model:
    """Map each unit with the fit that left it out. Keep the best sigma, and put the results in the summary."""
    classes = len(model.classes)

    @cache
    def without(fold: int) -> Model:
        priors = model.priors * folds.knows(fold)
        return (
            replace(model, scorer=folds.fit(family, fold), priors=priors / priors.sum())
            if priors.any()
            else model
        )

    def held_out_maps() -> Iterator[tuple[Patch, int, np.ndarray]]:
        """Each window's pixels of each fold, with the posteriors of the whole view."""
        assert data.patches is not None
        for patch in data.patches(replace(model.context, smooth=max(sigmas))):
            fold_of = folds.fold_of(patch.rows.groups)
            for fold in sorted(set(np.unique(fold_of).tolist()) - {NEVER}):
                own = (fold_of == fold) & folds.knows(fold)[patch.rows.y]
                part = patch if own.all() else patch._replace(rows=patch.rows[own], places=patch.places[own])
                yield part, fold, _posteriors(without(fold), patch.view)

    # For each image, unit and true class: how many pixels get each class, under each sigma.
    tables: dict[tuple[int, int, int], np.ndarray] = defaultdict(lambda: np.zeros((len(sigmas), classes)))
    for (rows, places, view, image), _, posteriors in held_out_maps():
        keys, cells = np.unique(cast(np.ndarray, rows.groups) * classes + rows.y, return_inverse=True)
        for s, sigma in enumerate(sigmas):
            decided = smoothed(posteriors, view, sigma).argmax(axis=0)[places]
            counts = np.bincount(cells * classes + decided, minlength=len(keys) * classes).reshape(
                -1, classes
            )
            for key, count in zip(keys.tolist(), counts, strict=True):
                tables[image, key // classes, key % classes][s] += count

    images, units, truth = (np.array(each) for each in zip(*tables, strict=True))
    found = np.array(list(tables.values()))  # cells × sigmas × decided classes
    sizes, hits, cell_folds = (
        found[:, 0].sum(axis=1),
        found[np.arange(len(truth)), :, truth],
        folds.fold_of(units),
    )
    units = np.unique(units, return_inverse=True)[1]

    def best_sigma(cells: np.ndarray) -> int:
        best = int(hits[cells].sum(axis=0).argmax())
        return best if clear_gain((hits[cells, best] - hits[cells, 0]) / sizes.sum(), units[cells]) else 0

    # As with the method, a fold has no say in the sigma that judges it.
    chosen = {
        fold: best_sigma(cell_folds != fold) if (cell_folds != fold).any() else 0 for fold in set(cell_folds)
    }
    found = found[np.arange(len(truth)), [chosen[fold] for fold in cell_folds]]
    summary = model.summary | {
        "held_out": held_out(truth, units, found[np.arange(len(truth)), truth], sizes, classes)
    }
    for (rows, places, view, _), fold, posteriors in held_out_maps() if observe else ():
        shares = smoothed(posteriors, view, sigmas[chosen.get(fold, 0)])[:, places]
        cast(Observer, observe)(rows, Decision(shares.argmax(axis=0), shares))
    if len(set(images)) > 1:
        summary["dice"] = _dice(images, truth, found, model)
    context = replace(model.context, smooth=sigmas[best_sigma(np.ones(len(truth), bool))])
    return replace(model, context=context, summary=summary)  # type: ignore[arg-type]


def _posteriors(model: Model, view: View) -> Any:
    if model.scorer.kind != "discriminant":
        return unsmoothed(model, view).probabilities
    positions, valid = np.arange(len(model.classes)), None if view.valid is None else view.valid.ravel()
    return np.equal.outer(positions, model.decide(view.rows, positions, valid=valid).labels)


def _dice(images: np.ndarray, truth: np.ndarray, found: np.ndarray, model: Model) -> Dice:
    """Each image's mean Dice over the classes that it has or is given, leaving out the background."""
    names, image = np.unique(images, return_inverse=True)
    true, given, both = np.zeros((3, len(names), found.shape[1]))
    np.add.at(true, (image, truth), found.sum(axis=1))
    np.add.at(given, image, found)
    np.add.at(both, (image, truth), found[np.arange(len(truth)), truth])
    wanted = np.arange(found.shape[1]) != model.classes.background

    def mean(both: np.ndarray, given: np.ndarray) -> np.ndarray:
        sizes = (true + given) * wanted
        scores = (2 * both * wanted / np.maximum(sizes, 1)).sum(axis=1) / np.maximum(
            (sizes > 0).sum(axis=1), 1
        )
        return np.where(sizes.any(axis=1), scores, 1)

    scores, everything = mean(both, given), true.sum(axis=1, keepdims=True)
    return Dice(
        mean=float(scores.mean()),
        baseline=float(mean(true, everything * np.ones_like(true)).mean()),
        worst=float(scores.min()),
        worst_image=int(names[scores.argmin()]) + 1,
        images=len(names),
    )
