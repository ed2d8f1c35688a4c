"""Measures of accuracy from a tally, with intervals that resample whole units."""

from typing import Any

import numpy as np

from posteriori.assessment.curves import probability_measures
from posteriori.assessment.tally import APART, Tally
from posteriori.errors import InputError
from posteriori.model import Classes

RESAMPLES = 1000
SHARES = "accuracy", "users", "producers"


def measures(tally: Tally, classes: Classes, positive: int | None = None) -> dict[str, Any]:
    """All of it as plain JSON. A measure is {"value", "interval"}, with None for what cannot be known.

    Rejected, novel and nodata cases are counted apart: the measures are those of the cases that got a class.
    `positive` is the class that a threshold between two is about; by default, the one that is not background.
    """
    count = len(classes)
    matrix, used = tally.confusion[:, :count], tally.margins[1].any(axis=1)
    if not matrix.any():
        raise InputError(
            "No labelled case was given a class, so there is nothing to assess. Check that they overlap."
        )
    n = int(used.sum())
    draws = np.vstack([np.ones(n), np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES)])
    hits, true, given = draws @ tally.margins[:, used]
    total, (_, having, getting) = true.sum(axis=1), np.count_nonzero(tally.margins, axis=1)
    spread = {"users": getting, "producers": having, "f1": np.maximum(having, getting)}

    with np.errstate(divide="ignore", invalid="ignore"):
        accuracy, chance = hits.sum(axis=1) / total, (true * given).sum(axis=1) / total**2
        overall = {"accuracy": accuracy, "kappa": (accuracy - chance) / (1 - chance)}
        by_class = {"users": hits / given, "producers": hits / true, "f1": 2 * hits / (true + given)}
    if tally.costs is not None:
        overall["cost"] = draws @ tally.spent[used] / total
    entries = [
        {
            "id": classes.ids[k],
            "name": classes.names[k],
            "color": classes.colors[k],
            "reference": round(true[0, k]),
            "mapped": round(given[0, k]),
            **{name: _measure(name, values[:, k], spread[name][k]) for name, values in by_class.items()},
        }
        for k in range(count)
    ]
    result = {
        "count": round(total[0]),
        "units": tally.units,
        **{name: _measure(name, values, n) for name, values in overall.items()},
        "baseline": float(true[0].max() / total[0]),
        "classes": entries,
        "confusion": matrix.round().astype(int).tolist(),
        **{name: tally.confusion[:, count + i].round().astype(int).tolist() for i, name in enumerate(APART)},
    }
    if tally.costs is not None:  # the best that one decision for all can do
        result["baseline_cost"] = float((true[0] @ tally.costs).min() / total[0])
    if count == 2 or positive is not None:
        result["positive"] = 1 - classes.background if positive is None else positive
    if tally.images:
        result["dice"] = _dice(tally.images, classes.background)
    if tally.scored is not None:
        overall_scores, each_class = probability_measures(tally.scored.rows)
        result |= overall_scores | {"sampled": not tally.scored.whole}
        for entry, own in zip(entries, each_class, strict=True):
            entry.update(own)
    return result


def _measure(name: str, values: np.ndarray, units: int) -> dict[str, Any]:
    """The first value is the measure itself, and the rest are resampled. One unit shows no spread."""
    value, known, interval = float(values[0]), values[1:][np.isfinite(values[1:])], None
    if np.isnan(value):
        return {"value": None, "interval": None}
    if units > 1 and len(known) and np.ptp(known):
        interval = np.quantile(known, [0.025, 0.975]).tolist()
    elif units > 1 and name in SHARES and value in (0, 1):
        # Resampling finds no error where none was seen, so this is the exact binomial bound on the units.
        bound = 0.025 ** (1 / int(units))
        interval = [bound, 1.0] if value else [0.0, 1 - bound]
    return {"value": value, "interval": interval}


def _dice(images: dict[str, np.ndarray], background: int) -> dict[str, Any]:
    """Each image's mean Dice over the classes that it has or is given, leaving out the background."""
    hits, true, given = np.delete(np.stack(list(images.values()), axis=1), background, axis=2)
    present = np.count_nonzero(true + given, axis=1)
    sums = (2 * hits / np.maximum(true + given, 1)).sum(axis=1)
    scores = np.where(present, sums / np.maximum(present, 1), 1)
    return {
        "mean": float(scores.mean()),
        "worst": float(scores.min()),
        "worst_image": list(images)[scores.argmin()],
        "images": len(images),
        "each": dict(zip(images, scores.tolist(), strict=True)),
    }
