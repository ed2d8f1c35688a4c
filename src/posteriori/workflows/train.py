"""Training a model from files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from posteriori.assessment.measures import measures
from posteriori.assessment.tally import Tally
from posteriori.atomic import Outputs, PathName
from posteriori.decisions.applying import Decision
from posteriori.decisions.priors import Priors
from posteriori.densities import Rows
from posteriori.errors import InputError, warn
from posteriori.io.rasters import gdal
from posteriori.model import Model
from posteriori.model.context import SCALES, WIDE_SCALES, Context
from posteriori.training.fingerprints import Fingerprints
from posteriori.training.fitting import check_classes, fit
from posteriori.training.labelled import Labelled
from posteriori.training.methods import Method, check_method
from posteriori.training.ruled import fit_with_rules
from posteriori.training.spatial import DRAWN_SIGMAS, SIGMAS, choose_context
from posteriori.workflows.rule_options import stated_rules
from posteriori.workflows.sources import Source
from posteriori.workflows.units import with_magnitudes


def train(
    inputs: Any,
    labels: Any = None,
    *,
    output: PathName | None = None,
    report: PathName | None = None,
    method: Method = "auto",
    priors: Priors | None = None,
    positive: Any = None,
    false_alarm: float | None = None,
    miss: float | None = None,
    control: str | None = None,
    delta: float | None = None,
    novelty: float | None = None,
    reject: float | None = None,
    costs: Any = None,
    features: bool | None = None,
    scales: str | Sequence[float] | None = None,
    normalize: bool | None = None,
    smooth: float | None = None,
    overwrite: bool = False,
    **where: Any,
) -> Model:
    """Train a model on a scene or images and their labels, or on a table.

    The options are those of `posteriori train`. `where` takes those that say where the labels and features
    are, such as `class_field`, `target`, `group` and `bands`. NumPy, Dask and xarray data take an array of labels.
    """
    check_method(method)
    source = Source(inputs, labels, **where)
    Outputs([output, report], overwrite=overwrite, inputs=[*source.paths, costs])

    def observe(rows: Rows, decision: Decision) -> None:
        assert rows.groups is not None
        tally.add(
            rows.y, decision.labels, rows.groups, weights=rows.weights, probabilities=decision.probabilities
        )

    def fit_part(data: Labelled, rate: float | None) -> Model:
        data = data if source.array is not None else data.remembered()
        data.summary["fingerprints"] = Fingerprints(data).record
        data, sample = choose_context(data, contexts)
        check_classes(data, sample.totals)
        if data.summary["row"] == "pixel" and not data.context.normalize:
            bands = len(data.features) // data.context.depth
            data = replace(data, features=with_magnitudes(data.features, bands, sample.rows))
        if explores and smooth is None:
            sigmas: Sequence[float] = DRAWN_SIGMAS if whole.drawn else SIGMAS
        else:
            sigmas = (smooth or 0.0,) if smooth or source.is_folder else ()
        if not (sample.whole or sigmas):
            notes.append("The counts are scaled up from a random sample of each class.")
        data, observer = replace(data, drawn=whole.drawn), None if report is None else observe
        return fit(data, sample, method, priors, novelty=rate, sigmas=sigmas, observe=observer)

    with gdal():
        whole = source.open(blocks=True)
        tally, notes = Tally(len(whole.classes)), list[str]()
        explores = method == "auto" and bool(source.is_folder or (source.first and source.first.is_picture))
        contexts = _contexts(source, explores, features, scales, normalize, smooth)
        rules = stated_rules(
            whole.classes, positive, false_alarm, miss, control, delta, novelty, reject, costs
        )
        model = fit_with_rules(whole, fit_part, rules)
    for message in model.summary["warnings"]:
        warn(message)
    if output is not None:
        model.save(output, overwrite=overwrite)
    if report is not None:
        from posteriori.workflows.reporting import write_report

        write_report(report, _held_out(model, tally, notes), source=source, model=model, overwrite=overwrite)
    return model


def _held_out(model: Model, tally: Tally, notes: list[str]) -> dict[str, Any]:
    """What the report says of the units that were held out, if any were."""
    summary, threshold = model.summary, model.rule.threshold
    about = {key: value for key, value in summary.items() if key in ("row", "unit", "notes", "warnings")}
    if not tally.confusion.any():
        return about | {"classes": [{"name": name} for name in model.classes.names]}
    if model.scorer.kind == "discriminant":  # its scores are no probabilities
        tally.scored = None
    result = measures(tally, model.classes, threshold.positive if threshold else None)
    result["accuracy"]["interval"] = summary["held_out"]["interval"]  # as printed, not resampled anew
    return result | about | {"held_out": True, "notes": summary["notes"] + notes}


def _contexts(
    source: Source,
    explores: bool,
    features: bool | None,
    scales: str | Sequence[float] | None,
    normalize: bool | None,
    smooth: float | None,
) -> list[Context]:
    """Those to choose from, the plainest first. What the user leaves open is tried only if `auto` explores."""
    scales = scales if scales is None or isinstance(scales, str) else tuple(scales)
    if features is False and scales:
        raise InputError(
            "--scales are those of the features that --no-features turns off. Give one of the two."
        )
    if source.first is None and (features or scales or normalize or smooth):
        raise InputError("Spatial context needs the files of images or of a scene. Leave those options out.")
    try:
        sigmas = tuple(map(float, scales.split(",") if isinstance(scales, str) else scales or SCALES))
    except ValueError:
        raise InputError(f"Cannot read the scales '{scales}'. Give sigmas in pixels, such as 2,8.") from None
    choices = [sigmas] if features or scales else [()]
    if explores and features is None and not scales:
        choices += [SCALES, WIDE_SCALES]
    normalized = [False, True] if explores and normalize is None and source.is_folder else [bool(normalize)]
    resolution = source.first.microns if source.first else None
    return [Context(own, each, smooth or 0, resolution) for each in normalized for own in choices]
