"""Setting a model's rule on separate data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.decisions.rules import NeymanPearson
from posteriori.errors import InputError, warn
from posteriori.io.rasters import gdal
from posteriori.model import Model
from posteriori.model.external import as_model
from posteriori.report.rules import CALIBRATION
from posteriori.training import ruled
from posteriori.training.fingerprints import Fingerprints
from posteriori.workflows.rule_options import stated_rules
from posteriori.workflows.sources import Source


def calibrate(
    model: Any,
    inputs: PathName | Sequence[PathName],
    labels: PathName | None = None,
    *,
    output: PathName | None = None,
    priors: Priors | None = None,
    positive: Any = None,
    false_alarm: float | None = None,
    miss: float | None = None,
    control: str | None = None,
    delta: float | None = None,
    novelty: float | None = None,
    reject: float | None = None,
    costs: Any = None,
    smooth: float | None = None,
    overwrite: bool = False,
    **where: Any,
) -> Model:
    """Give a model a new rule, set on labels that it was not trained on. Nothing is refitted.

    A new cap, or costs, replace the model's cap and costs. Its other rules stay unless they are given anew,
    and a cap that stays gets a new threshold.
    The options are those of `posteriori calibrate`; `where` is as in `train`.
    """
    source = Source(inputs, labels, **where)
    Outputs([output], overwrite=overwrite, inputs=[model, *source.paths, costs])
    model = as_model(model)
    rules = stated_rules(model.classes, positive, false_alarm, miss, control, delta, novelty, reject, costs)
    if (old := model.rule.threshold) and positive is None and costs is None:
        # The cap stays, but its threshold must be set anew on the changed score.
        positive = model.classes.names[old.positive]
        false_alarm, miss = (None, old.cap) if old.error == "miss" else (old.cap, None)
        rules.append(NeymanPearson(positive, false_alarm, miss, old.control, old.delta))
    if not rules:
        raise InputError(
            "There is no rule to set. Give --positive with --miss or --false-alarm, or --novelty."
        )
    if positive is not None and model.summary.get("unit") in ("group", "patient") and source.group is None:
        raise InputError(
            "The model was trained on groups, and a cap holds only if it counts them too. Give --group."
        )
    if positive is not None or costs is not None:
        model = replace(model, rule=replace(model.rule, threshold=None, costs=None))
    if priors is not None:
        model = model.with_priors(priors)
    if smooth is not None:
        model = model.with_smoothing(smooth)
    with gdal():
        data = source.open(model, blocks=True)
        if Fingerprints(data).overlap(model.summary.get("fingerprints", "")):
            raise InputError(
                "The model was trained on these labels, or on many of them, so a rule set on them would not hold. "
                "Give separate labels, or give the rule to `train`, which holds some out itself."
            )
        model = ruled.calibrate(model, data, rules)
    for message in data.summary["warnings"]:
        warn(message)
    notes = [note for note in model.summary.get("notes", []) if not note.startswith(CALIBRATION)]
    notes += [CALIBRATION + note for note in data.summary["notes"]]
    model = replace(model, summary=model.summary | {"notes": notes})
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
