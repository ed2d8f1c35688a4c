"""Measures of accuracy from a tally, with intervals that resample whole groups."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from posteriori.assessment.curves import probability_measures
from posteriori.assessment.records import records
from posteriori.assessment.tally import Tally
from posteriori.errors import InputError
from posteriori.model import NO_CLASS, Classes

RESAMPLES = 1000
SHARES = "accuracy", "users", "producers"


def measures(
    tally: Tally, classes: Classes, positive: int | None = None, images: Sequence[str | int] = ()
) -> dict[str, Any]:
    """All of it as plain JSON. A measure is {"value", "interval"}, with None for what cannot be known.

    Rejected, novel and nodata cases are counted apart: the measures are those of the cases that got a class.
    `positive` is the class that a threshold between two is about; by default, the one that is not background.
    `images` are the names of a folder's images, which then each get a Dice score.
    """
    count = len(classes)
    matrix, used = tally.confusion[:, :count], tally.margins[1].any(axis=1)
    if not matrix.any():
        raise InputError("No labelled case got a class, so nothing can be assessed. Check that they overlap.")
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
    columns: dict[str, Any] = {"id": classes.ids, "name": classes.names, "color": classes.colors}
    columns |= {"reference": map(round, true[0]), "mapped": map(round, given[0])}
    columns |= {key: map(partial(_measure, key), values.T, spread[key]) for key, values in by_class.items()}
    entries, counts = records(columns), tally.confusion.round().astype(int)
    result = {
        "count": round(total[0]),
        "units": tally.groups,
        **{name: _measure(name, values, n) for name, values in overall.items()},
        "baseline": float(true[0].max() / total[0]),
        "classes": entries,
        "confusion": counts[:, :count].tolist(),
        **dict(zip(NO_CLASS, counts[:, count:].T.tolist(), strict=True)),
    }
    if tally.costs is not None:  # the best that one decision for all can do
        result["baseline_cost"] = float((true[0] @ tally.costs).min() / total[0])
    if count == 2 or positive is not None:
        result["positive"] = 1 - classes.background if positive is None else positive
    if images:
        result["dice"] = _dice(tally, images, classes.background)
    if tally.scored is not None:
        overall_scores, each_class = probability_measures(tally.scored.rows)
        result |= overall_scores | {"sampled": not tally.scored.whole}
        for entry, own in zip(entries, each_class, strict=True):
            entry.update(own)
    return result


def _measure(name: str, values: np.ndarray, groups: int) -> dict[str, Any]:
    """The first value is the measure itself, and the rest are resampled. One group shows no spread."""
    value, known, interval = float(values[0]), values[1:][np.isfinite(values[1:])], None
    if np.isnan(value):
        return {"value": None, "interval": None}
    if groups > 1 and len(known) and np.ptp(known):
        interval = np.quantile(known, [0.025, 0.975]).tolist()
    elif groups > 1 and name in SHARES and value in (0, 1):
        # Resampling finds no error where none was seen, so this is the exact binomial bound on the groups.
        bound = 0.025 ** (1 / int(groups))
        interval = [bound, 1.0] if value else [0.0, 1 - bound]
    return {"value": value, "interval": interval}


def _dice(tally: Tally, names: Sequence[str | int], background: int) -> dict[str, Any]:
    """Each image's mean Dice over the classes that it has or is given, leaving out the background."""
    hits, true, given = np.stack(list(tally.images.values()), axis=1)

    def mean_dice(hits: np.ndarray, given: np.ndarray) -> np.ndarray:
        hits, sizes = (np.delete(each, background, axis=1) for each in (hits, true + given))
        present = np.count_nonzero(sizes, axis=1)
        return np.where(present, (2 * hits / np.maximum(sizes, 1)).sum(axis=1) / np.maximum(present, 1), 1)

    scores, images = mean_dice(hits, given), [names[image] for image in tally.images]
    return {
        "mean": float(scores.mean()),
        "baseline": float(mean_dice(true, true.sum(axis=1, keepdims=True)).mean()),  # every pixel positive
        "worst": float(scores.min()),
        "worst_image": images[scores.argmin()],
        "images": len(images),
        "each": dict(zip(images, scores.tolist(), strict=True)),
    }
