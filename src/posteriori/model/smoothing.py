"""Deciding on a window of an image, where the posteriors may be smoothed before the rule sees them."""

from dataclasses import replace
from typing import Any

import numpy as np

from posteriori import kernels
from posteriori.decisions.applying import Decision, apply_rule
from posteriori.decisions.rules import Rule
from posteriori.model.context import Blur, View
from posteriori.model.model import Model


def decide_view(model: Model, view: View, codes: np.ndarray, **options: Any) -> Decision:
    """`Model.decide` for the inner pixels of a view. Any `priors` cover its margin too."""
    if not model.context.smooth:
        return model.decide(view.rows, codes, valid=view.inner_valid, **options)
    priors, dtype, classes = options.get("priors"), options.get("probabilities"), len(model.classes)
    first = unsmoothed(model, view, priors)
    assert first.probabilities is not None
    posteriors = smoothed(first.probabilities, view, model.context.smooth)

    n = posteriors.shape[1]
    shares: Any = None if dtype is None else np.empty((classes, n), dtype)
    decision = Decision(np.empty(n, codes.dtype), shares, np.zeros(n) if options.get("ratios") else None)
    possible = model.priors > 0 if priors is None else model.totals > 0
    log_priors = model.log_priors if priors is None else np.where(possible, 0, -np.inf)
    codes = np.ascontiguousarray(codes[: classes + 2 * model.rule.abstains])
    for chunk in kernels.slices(n, 2**14 + kernels.STRIDE):
        scores, own = kernels.tile(classes, chunk.stop - chunk.start, np.float64), posteriors[:, chunk]
        scores[:, own.shape[1] :] = 0
        scores[:, : own.shape[1]] = (
            np.log(np.maximum(own, 1e-300)) - np.where(possible, log_priors, 0)[:, None]
        )
        apply_rule(model.rule, scores, 1.0, log_priors, codes, decision.part(chunk))
    if model.rule.floor:  # novelty belongs to the pixel itself
        decision.labels[first.labels.reshape(view.values.shape[1:])[view.inner].ravel() > classes] = codes[-1]
    return decision


def unsmoothed(model: Model, view: View, priors: np.ndarray | None = None) -> Decision:
    """The posteriors of all the view's pixels, and which are novel."""
    plain = replace(model, rule=Rule(floor=model.rule.floor))
    valid, outcomes = None if view.valid is None else view.valid.ravel(), np.arange(len(model.classes) + 2)
    return plain.decide(view.rows, outcomes, valid=valid, priors=priors, probabilities=np.float64)


def smoothed(posteriors: np.ndarray, view: View, sigma: float) -> np.ndarray:
    """The inner pixels' posteriors, blurred over valid pixels. Log odds would let one sure pixel rule its area."""
    planes = posteriors.reshape(-1, *view.values.shape[1:])
    if not sigma:
        return planes[:, *view.inner].reshape(len(planes), -1)
    blur = Blur(sigma, planes.shape[1:], view.valid, view.inner)
    means = np.empty((len(planes), *blur.size))
    for plane, own in zip(planes, means, strict=True):
        blur(plane, own)
    return means.reshape(len(planes), -1)
