"""Giving a model its rules: while it is trained, or afterwards on separate data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.decisions.rules import MinimumRisk, NeymanPearson, Novelty, Reject, by_kind
from posteriori.errors import plural
from posteriori.model import Model
from posteriori.training.calibration import hold_out, with_floor, with_threshold
from posteriori.training.labelled import Labelled


def fit_with_rules(
    data: Labelled, fit: Callable[[Labelled, float | None], Model], rules: Any, seed: Any = 0
) -> Model:
    """`fit` is given data and a novelty rate. It never sees the units that set the threshold."""
    kinds, rng = by_kind(rules), np.random.default_rng(seed)
    cap, novelty = kinds.get(NeymanPearson), kinds[Novelty].rate if Novelty in kinds else None
    if MinimumRisk in kinds:
        kinds[MinimumRisk].matrix(data.classes)  # a mistake in them should not wait for the fit
    fitted, held = (data, data) if cap is None else hold_out(data, cap, rng)
    model = with_plain_rules(fit(fitted, novelty), kinds)
    if cap is None:
        return model
    model = with_threshold(model, cap, held, rng)
    row, unit = data.summary["row"], data.summary["unit"]
    note = f"Some {plural(unit)} were set aside to calibrate the cap. The counts of {plural(row)} leave them out."
    return replace(model, summary=model.summary | {"notes": [*model.summary.get("notes", []), note]})


def calibrate(model: Model, data: Labelled, rules: Any, seed: Any = 0) -> Model:
    """Set rules on data that the model has not seen."""
    kinds, rng = by_kind(rules), np.random.default_rng(seed)
    if cap := kinds.get(NeymanPearson):
        model = replace(model, rule=replace(model.rule, threshold=None))  # which frees the score to change
    model = with_plain_rules(model, kinds)
    if Novelty in kinds:
        model.check_abstaining("Changing what is novel")
        # A floor set on the threshold's own units would make those look better than new ones.
        model.density("Novelty")
        data, known = (data, data) if cap is None else hold_out(data, None, rng)
        model = with_floor(model, kinds[Novelty].rate, known.sample().rows)
    return model if cap is None else with_threshold(model, cap, data, rng)


def with_plain_rules(model: Model, kinds: dict[type, Any]) -> Model:
    """The rules that need no data."""
    if MinimumRisk in kinds:
        model = model.with_costs(kinds[MinimumRisk].costs)
    return model.with_reject(kinds[Reject].below) if Reject in kinds else model
