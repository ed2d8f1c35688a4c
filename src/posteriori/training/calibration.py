"""Setting a model's threshold and novelty floor on data that took no part in fitting it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

from posteriori.data.labelled import Labelled
from posteriori.decisions import Outputs, Rules, thresholds
from posteriori.decisions.rules import MinimumRisk, NeymanPearson, Novelty, Reject, Threshold, by_kind
from posteriori.decisions.thresholds import MARGIN, Cases, Seed
from posteriori.densities import Rows
from posteriori.densities.normal import Normal
from posteriori.errors import InputError, counted, plural
from posteriori.model import Model
from posteriori.model.summary import Likeness
from posteriori.spatial import Block, Context
from posteriori.training.folds import mainstays
from posteriori.training.novelty import with_floor

CALIBRATION_SHARE = 1 / 3  # of the groups, unless the cap needs more
PRICE_SHARE = 1 / 5  # of the drawn groups that cannot suffer the capped error
ENOUGH_GROUPS = 20_000  # of each kind; more would not move the threshold or its price
CASES_A_GROUP = 4_000  # from each block
FLOAT32_MARGIN = 1e-5
PER_PIXEL = (
    "Each pixel is decided alone. A cap holds with neighbours only if it is set on points or parcels, which reach "
    "the borders between classes."
)


def hold_out(data: Labelled, cap: NeymanPearson | None, rng: Generator) -> tuple[Labelled, Labelled]:
    """Split the groups at random into those to fit on and those to calibrate on."""
    classes = len(data.classes)
    found = data.map(lambda each: np.unique(each.groups * classes + each.y, return_counts=True), Context())
    keys, counts = np.hstack([np.empty((2, 0), np.int64), *found])
    pairs, inverse = np.unique(keys, return_inverse=True)
    order = rng.permutation(len(pairs))
    (groups, y), sizes = np.divmod(pairs[order], classes), np.bincount(inverse, counts)[order]
    at_risk = np.zeros(len(y), bool) if cap is None else _at_risk(cap, y, data.classes.find(cap.positive))
    # Every class keeps a group to be fitted on, and never loses one that is nearly all of it.
    first = np.argsort(~mainstays(sizes, y), kind="stable")
    free = ~np.isin(groups, groups[first][np.unique(y[first], return_index=True)[1]])
    risky = rng.permutation(np.unique(groups[free & at_risk]))
    others = rng.permutation(np.setdiff1d(groups[free], risky))
    count, total = 0, len(np.unique(groups[at_risk]))
    share = min(CALIBRATION_SHARE, ENOUGH_GROUPS / min(filter(None, [total, len(others)]), default=1))
    if cap is not None:
        spare = min(len(risky), total - max(total // 5, 1))
        needed = _check_groups(cap, data, max(spare, 0), total)
        count = min(max(needed, round(total * share)), spare)
        # A fit may take its priors from the classes' shares, so each class must lose the same part.
        share = min(share, PRICE_SHARE) if data.drawn else count / max(total, 1)
    held = np.concatenate([risky[:count], others[: math.ceil(len(others) * share)]])
    return data.part(held, inside=False), data.part(held, inside=True)


def with_threshold(model: Model, cap: NeymanPearson, data: Labelled, rng: Generator) -> Model:
    """The model with a threshold that holds the cap, given its present priors, rejection and novelty."""
    positive, miss = model.classes.find(cap.positive), cap.error == "miss"
    if not 0 < model.priors[positive] < 1:
        raise InputError(f"'{cap.positive}' and some other class need training data and a prior above zero.")
    if model.context.neighbourhood and (data.drawn or cap.control == "model" or data.case == "row"):
        # Drawn labels keep away from borders, where neighbours change the score. The others have none.
        notes = [*model.summary.get("notes", []), PER_PIXEL]
        model = replace(
            model, context=model.context.with_smoothing(0), summary=model.summary | {"notes": notes}
        )
    draft = Threshold(positive, 0.0, cap.error, cap.cap, cap.control, cap.delta, data.group, 0, None, None)
    model = replace(model, rule=replace(model.rule.without_costs, threshold=draft, cutoff=None))
    risky, others = _held_out_ratios(model, cap, data, rng)
    sign = -1 if miss else 1  # so that a high score is an error
    if cap.control == "model":
        value = _implied_threshold(model, cap, positive, rng)
    else:
        _check_groups(cap, data, risky.units)
        turned = risky._replace(scores=sign * risky.scores)
        likeness = model.summary.get("likeness")
        if likeness and cap.control == "probable" and data.group != "row" and not data.copies:
            bet = thresholds.betting_pays(
                likeness["correlation"], likeness["size"], risky.units, cap.cap, cap.delta
            )
            draft = replace(draft, bet=bet)
        value = thresholds.threshold(turned, cap.control, cap.cap, cap.delta, rng, draft.bet)
    if value == math.inf:
        raise InputError(
            f"Rejected and novel cases count as misses, and they alone leave no room for a cap of {cap.cap:.3g}. "
            "Lower --reject or --novelty, or raise --miss."
        )
    value = max(value, -1e300)
    value = sign * (value + (FLOAT32_MARGIN if model.context.neighbourhood else MARGIN) * (1 + abs(value)))
    rate, price = risky.rate((risky.scores > value) != miss), others.rate((others.scores > value) == miss)
    threshold = replace(draft, value=value, units=risky.units, rate=rate, price=price)
    return replace(model, rule=replace(model.rule, threshold=threshold))


def with_likeness(model: Model, rows: Rows) -> Model:
    """The model with a record of how alike the scores are within the groups that it was trained on."""
    if rows.groups is None:
        return model
    from scipy.special import ndtri  # slow to import, and needed only here

    _, cells, sizes = np.unique(
        rows.groups * rows.n_classes + rows.y, return_inverse=True, return_counts=True
    )
    if sizes.max() < 2 or len(sizes) <= rows.n_classes:
        return model
    scores, own = model.scorer.scores(rows.X, relative=True), (rows.y, np.arange(len(rows)))
    margins, scores[own] = scores[own], -np.inf
    margins, normal = margins - scores.max(axis=0), np.empty(len(rows))
    for k in np.unique(rows.y):  # the cap goes by ranks, so these are made normal within each class
        _, ranks, ties = np.unique(margins[rows.y == k], return_inverse=True, return_counts=True)
        normal[rows.y == k] = ndtri((ties.cumsum() - ties / 2) / len(ranks))[ranks]
    spread = np.bincount(cells, (normal - (np.bincount(cells, normal) / sizes)[cells]) ** 2)
    within = np.mean(spread[sizes > 1] / (sizes[sizes > 1] - 1))
    correlation = float(np.clip(1 - within / max(normal.var(), 1e-9), 0, 1))
    likeness = Likeness(correlation=round(correlation, 3), size=float(np.median(sizes)))
    return replace(model, summary=model.summary | {"likeness": likeness})


def _ratios(model: Model, outcomes: np.ndarray | None, ratios: np.ndarray | None) -> np.ndarray:
    """A rejected or novel case is never called positive."""
    assert outcomes is not None and ratios is not None
    return np.where(outcomes < len(model.classes), ratios, -np.inf)


def _at_risk(cap: NeymanPearson, y: np.ndarray, positive: int) -> np.ndarray:
    return (y == positive) == (cap.error == "miss")


def _held_out_ratios(model: Model, cap: NeymanPearson, data: Labelled, rng: Generator) -> tuple[Cases, Cases]:
    """The log likelihood ratios of the cases that can suffer the capped error, and of the others."""
    positive = model.classes.find(cap.positive)

    def thinned() -> Iterator[tuple[np.ndarray, ...]]:
        yield np.empty(0), np.empty(0, int), np.empty(0), np.empty(0, bool)
        for rows in data.predicted(model, Outputs(ratios=True)):
            ratios = _ratios(model, rows.outcomes, rows.ratios)
            at_risk = _at_risk(cap, rows.y, positive)
            _, cell, sizes = np.unique(2 * rows.groups + at_risk, return_inverse=True, return_counts=True)
            chance = np.minimum(CASES_A_GROUP / sizes, 1)[cell]
            kept = rng.random(len(rows.y)) < chance
            yield ratios[kept], rows.groups[kept], (rows.weights / chance)[kept], at_risk[kept]

    ratios, groups, weights, at_risk = map(np.concatenate, zip(*thinned(), strict=True))
    risky, others = (Cases.of(ratios[side], groups[side], weights[side]) for side in (at_risk, ~at_risk))
    return risky, others


def _implied_threshold(model: Model, cap: NeymanPearson, positive: int, rng: Generator) -> float:
    """The threshold if the densities were the truth, turned so that a high score is an error."""
    density = model.density("--control model")
    if model.context.smooth:
        raise InputError(
            "The model's densities say nothing of smoothed scores. Use another --control, or --smooth 0."
        )
    two_plain_classes = len(model.classes) == 2 and not model.rule.abstains
    if two_plain_classes and isinstance(model.scorer, Normal) and np.array_equal(*model.scorer.whitening[0]):
        # With one covariance, the log ratio is normal, about ∓ half the squared Mahalanobis distance.
        distance = float(np.linalg.norm(np.subtract(*model.scorer.whitening[1])))
        return (NormalDist().inv_cdf(1 - cap.cap) * distance - distance**2 / 2) / model.temperature
    shares = model.priors * _at_risk(cap, np.arange(len(model.classes)), positive)
    n = int(np.clip(min(2e7 / len(model.features), 1e11 / model.scorer.cost), 20_000, 1_000_000))
    X = density.sample(rng.choice(len(shares), n, p=shares / shares.sum()), rng)
    outcomes, _, ratios = model.without_context.predict_block(Block(X), Outputs(ratios=True), None)
    ratios = _ratios(model, outcomes, ratios)
    cases = Cases.of(-ratios if cap.error == "miss" else ratios, np.zeros(n), np.ones(n))
    return thresholds.threshold(cases, "empirical", cap.cap, cap.delta, rng)


def _check_groups(cap: NeymanPearson, data: Labelled, available: int, total: int | None = None) -> int:
    """How many groups the cap needs. `total` also counts those that must stay for the fit."""
    needed, unit = thresholds.units_needed(cap.control, cap.cap, cap.delta), data.group
    if available >= needed or cap.control == "model":
        return needed
    which = f"'{cap.positive}'" if cap.error == "miss" else f"classes other than '{cap.positive}'"
    spare = "there are" if total is None else f"of the {total} there are, the fit can spare"
    remedies = [f"label more {plural(unit)}"]
    if available:
        for control in dict.fromkeys([cap.control, "average"]):
            least = math.ceil(1000 * thresholds.least_cap(control, available, cap.delta) - 1e-9) / 1000
            cap_it = f"a cap of {least:g} or more" if least > cap.cap else "this cap"
            remedies.append(f"use --control {control} with {cap_it}")
        if cap.control == "probable" and (risk := (1 - cap.cap) ** available) < 0.5:
            remedies.append(
                f"keep this cap with --delta {math.ceil(100 * risk) / 100:g}, a greater chance of breaking it"
            )
        remedies.append("use --control empirical, which promises nothing")
    raise InputError(
        f"A cap of {cap.cap:g} with --control {cap.control} needs {counted(needed, f'held-out {unit}')} of {which}, "
        f"but {spare} {available}. You can: {'; '.join(remedies)}."
    )


def calibrate(model: Model, data: Labelled, rules: Rules, seed: Seed = 0) -> Model:
    """Set rules on data that the model has not seen."""
    kinds, rng = by_kind(rules), np.random.default_rng(seed)
    if cap := kinds.get(NeymanPearson):
        model = replace(model, rule=replace(model.rule, threshold=None))  # which frees the score to change
    model = with_plain_rules(model, kinds)
    if Novelty in kinds:
        model.check_abstaining("Changing what is novel")
        # A floor set on the threshold's own groups would make those look better than new ones.
        model.density("Novelty")
        data, known = (data, data) if cap is None else hold_out(data, None, rng)
        model = with_floor(model, kinds[Novelty].rate, known.sample().rows)
    return model if cap is None else with_threshold(model, cap, data, rng)


def with_plain_rules(model: Model, kinds: dict[type, Any]) -> Model:
    """The rules that need no data."""
    if MinimumRisk in kinds:
        model = model.with_costs(kinds[MinimumRisk].costs)
    return model.with_reject(kinds[Reject].below) if Reject in kinds else model
