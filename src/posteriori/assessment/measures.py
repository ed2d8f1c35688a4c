"""Measures of accuracy from a tally, with intervals that count whole groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.assessment.curves import probability_measures
from posteriori.assessment.intervals import Measure, scaled, share_of_groups
from posteriori.assessment.records import records
from posteriori.assessment.tally import Tally
from posteriori.errors import InputError
from posteriori.model import NO_CLASS, Classes


def measures(
    tally: Tally, classes: Classes, positive: int | None = None, images: Sequence[str | int] = ()
) -> dict[str, Any]:
    """All of it as plain JSON. A measure is {"value", "interval"}, with None for what cannot be known.

    Rejected, novel and nodata cases are counted apart: the measures are those of the cases that got a class.
    So are the other decisions, except that they have a cost. `with_names` says which they are.
    `positive` is the class that a threshold between two is about; by default, the one that costs more to
    miss, or else the one that is not background.
    `images` are the names of a folder's images, which then each get a Dice score.
    """
    count = len(classes)
    matrix, used = tally.confusion[:, :count], tally.margins[1].any(axis=1)
    if not matrix.any():
        remedy = "Make the other decisions cost more." if tally.taken.any() else "Check that they overlap."
        raise InputError(f"No labelled case got a class, so nothing can be assessed. {remedy}")
    hits, true, given = tally.margins[:, used]  # each has a row for each group, and a column for each class
    sizes, totals = true.sum(axis=1), true.sum(axis=0)
    accuracy, chance = share_of_groups(hits.sum(axis=1), sizes), totals @ given.sum(axis=0) / sizes.sum() ** 2
    kappa = (
        scaled(accuracy, 1 / (1 - chance), -chance / (1 - chance))
        if chance < 1
        else Measure(value=None, interval=None)
    )
    if kappa["interval"]:
        kappa["interval"][0] = max(kappa["interval"][0], -1.0)
    columns: dict[str, Any] = {"id": classes.ids, "name": classes.names, "color": classes.colors}
    columns |= {"reference": map(round, totals), "mapped": map(round, given.sum(axis=0))}
    by_class = {"users": (hits, given), "producers": (hits, true), "f1": (2 * hits, true + given)}
    columns |= {
        key: map(share_of_groups, parts.T, whole.T, strict=True) for key, (parts, whole) in by_class.items()
    }
    entries, counts = records(columns), tally.confusion.round().astype(int)
    result: dict[str, Any] = {
        "count": round(sizes.sum()),
        "units": tally.groups,
        "accuracy": accuracy,
        "kappa": kappa,
        "baseline": float(totals.max() / sizes.sum()),
        "classes": entries,
        "confusion": counts[:, :count].tolist(),
        **dict(zip(NO_CLASS, counts[:, -len(NO_CLASS) :].T.tolist(), strict=True)),
    }
    if tally.decisions:
        others = counts[:, count : -len(NO_CLASS)].T.tolist()
        result["decisions"] = [{"counts": own, "share": sum(own) / int(counts.sum())} for own in others]
    if tally.costs is not None:
        result |= _costs(tally, tally.costs)
    if count == 2 or positive is not None:
        result["positive"] = _positive(classes, tally.costs) if positive is None else positive
    if images:
        result["dice"] = _dice(tally, images, classes.background)
    if tally.scored is not None:
        overall_scores, each_class = probability_measures(tally.scored.rows)
        result |= overall_scores | {"sampled": not tally.scored.whole}
        for entry, own in zip(entries, each_class, strict=True):
            entry.update(own)
    return result


def with_names(result: dict[str, Any], decisions: Sequence[str]) -> dict[str, Any]:
    """Some `measures`, with the names of the decisions that are no class."""
    if "decisions" not in result:
        return result
    named = zip(decisions, result["decisions"], strict=True)
    return result | {"decisions": [{"name": name, **each} for name, each in named]}


def _costs(tally: Tally, costs: np.ndarray) -> dict[str, Any]:
    """The mean cost of the cases that got a decision, and that of the best single decision for them all."""
    sizes = tally.margins[1].sum(axis=1) + tally.taken.sum(axis=1)
    used, totals = sizes > 0, tally.confusion[:, : -len(NO_CLASS)].sum(axis=1)
    least, span = costs.min(), np.ptp(costs) or 1
    mean = share_of_groups((tally.spent - least * sizes)[used] / span, sizes[used])
    return {"cost": scaled(mean, span, least), "baseline_cost": float((totals @ costs).min() / totals.sum())}


def _positive(classes: Classes, costs: np.ndarray | None) -> int:
    if costs is not None and costs[0, 1] != costs[1, 0]:
        return int(costs[1, 0] > costs[0, 1])
    return 1 - classes.background


def mean_dice(hits: np.ndarray, true: np.ndarray, given: np.ndarray, background: int) -> np.ndarray:
    """From an image's pixels by class, along the last axis: the mean over those that it has or is given."""
    hits, sizes = (np.delete(each, background, axis=-1) for each in (hits, true + given))
    present = np.count_nonzero(sizes, axis=-1)
    return np.where(present, (2 * hits / np.maximum(sizes, 1)).sum(axis=-1) / np.maximum(present, 1), 1)


def _dice(tally: Tally, names: Sequence[str | int], background: int) -> dict[str, Any]:
    hits, true, given = np.stack(list(tally.images.values()), axis=1)
    scores, images = mean_dice(hits, true, given, background), [names[image] for image in tally.images]
    all_positive = mean_dice(true, true, true.sum(axis=1, keepdims=True), background)
    result: dict[str, Any] = {
        "mean": float(scores.mean()),
        "baseline": float(all_positive.mean()),
        "worst": float(scores.min()),
        "worst_image": images[scores.argmin()],
        "images": len(images),
        "numbers": [image + 1 for image in tally.images],
        "each": dict(zip(images, scores.tolist(), strict=True)),
    }
    outlined = np.delete(true, background, axis=1).any(axis=1)
    if outlined.any() and not outlined.all():  # an empty image scores 1 for a model that finds nothing
        means = {"mean": float(scores[outlined].mean()), "baseline": float(all_positive[outlined].mean())}
        result["outlined"] = means | {"images": int(outlined.sum())}
    return result
