"""Training from start to end: the context, the fit, its validation and its rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from posteriori.assessment.measures import measures
from posteriori.assessment.signatures import measured_signatures
from posteriori.assessment.tally import Tally
from posteriori.data.labelled import Labelled, Predicted
from posteriori.data.magnitudes import with_magnitudes
from posteriori.decisions import MinimumRisk, NeymanPearson, Novelty, Priors, Rules, resolve_priors
from posteriori.decisions.rules import by_kind
from posteriori.errors import InputError, listing, plural
from posteriori.model import Model
from posteriori.model.summary import Dice, HeldOut, Summary
from posteriori.spatial import Context
from posteriori.spatial.filter_bank import SCALES, WIDE_SCALES
from posteriori.training.calibration import hold_out, with_floor, with_plain_rules, with_threshold
from posteriori.training.fitting import Fitted, fit_model, usual_priors
from posteriori.training.methods import Method
from posteriori.training.spatial import DRAWN_SIGMAS, SIGMAS, HeldOutMaps, choose_context
from posteriori.training.validation import cautions, held_out_rows, suspect_polygons


@dataclass(frozen=True)
class TrainOptions:
    """As `train` takes them. `curves` asks for the held-out posteriors' measures too."""

    method: Method = "auto"
    priors: Priors | None = None
    rules: Rules = ()
    features: bool | None = None
    scales: str | Sequence[float] | None = None
    normalize: bool | None = None
    smooth: float | None = None
    curves: bool = False


class Trained(NamedTuple):
    """A model, and the measures of the held-out cases before its rule, if any could be held out."""

    model: Model
    held_out: dict[str, Any] | None


def fit(data: Labelled, options: TrainOptions) -> Trained:
    rules, rng = by_kind(options.rules), np.random.default_rng(0)
    if MinimumRisk in rules:
        rules[MinimumRisk].matrix(data.classes)  # a mistake in them should not wait for the fit
    # The groups that set a cap's threshold take no part in anything before that.
    cap = rules.get(NeymanPearson)
    data, calibration = (data, data) if cap is None else hold_out(data, cap, rng)
    data, sample = choose_context(data, _contexts(data, options))
    warnings = data.summary["warnings"] + _check_classes(data, sample.totals)
    if data.case == "pixel" and not data.context.normalize:
        data = replace(data, bands=with_magnitudes(data.bands, sample.rows))
    fitted = fit_model(data, sample, options.method, options.priors, validate=True)
    model, folds, held_out = fitted.model, fitted.folds, None
    summary = Summary(fingerprints=data.fingerprints.record)
    if signatures := measured_signatures(folds.rows, model.features):
        summary["signatures"] = signatures
    if len(folds.validation):
        rows = held_out_rows(fitted)
        if data.group == "polygon" and not folds.misleading and rows.outcomes is not None:
            warnings += suspect_polygons(rows.y, folds.groups, rows.outcomes, data.classes)
        stream: Iterable[Predicted] = [rows if options.curves else rows._replace(probabilities=None)]
        notes = []
        if sigmas := _sigmas(fitted, data, options):
            maps = HeldOutMaps(fitted, data, sigmas)
            model = model.with_smoothing(maps.sigma)
            scored = options.curves and model.gives_probabilities
            stream = chain(maps.counted(), maps.scored() if scored else ())
        elif not sample.whole:
            notes.append("The counts are scaled up from a random sample of each class.")
        # A name might identify a patient, so images go by their place.
        images = range(1, len(data.images) + 1) if len(data.images) > 1 else ()
        positive = None if cap is None else data.classes.find(cap.positive)
        tally = Tally.of(stream, len(data.classes))
        held_out = measures(tally, data.classes, positive, images) | {"notes": notes}
        summary |= _summarized(held_out, len(np.unique(folds.groups)))
    summary["warnings"] = [*cautions(data, folds), *warnings]
    model = replace(model, summary=model.summary | summary)
    if Novelty in rules:
        model = with_floor(model, rules[Novelty].rate, folds.validation, _held_out_densities(fitted))
    model = with_plain_rules(model, rules)
    if cap is not None:
        note = (
            f"Some {plural(data.group)} were set aside to calibrate the cap. "
            f"The counts of {plural(data.case)} leave them out."
        )
        model = replace(model, summary=model.summary | {"notes": [*model.summary["notes"], note]})
        model = with_threshold(model, cap, calibration, rng)
    return Trained(model, held_out)


def _contexts(data: Labelled, options: TrainOptions) -> list[Context]:
    """Those to choose from, the plainest first. `auto` tries on pictures what the user leaves open."""
    asked = () if options.scales is None else options.scales
    given: list[Any] = list(asked.split(",") if isinstance(asked, str) else asked)
    if options.features is False and given:
        raise InputError("--scales are those of the features that --no-features turns off. Give just one.")
    if data.case == "row" and (options.features or given or options.normalize or options.smooth):
        raise InputError("Spatial context needs neighbours, which rows lack. Leave those options out.")
    try:
        scales = tuple(map(float, given or SCALES))
    except ValueError:
        raise InputError(
            f"Cannot read the scales '{options.scales}'. Give sigmas in pixels, such as 2,8."
        ) from None
    explores = options.method == "auto" and data.pictures
    banks = [scales] if options.features or given else [()]
    if explores and options.features is None and not given:
        banks += [SCALES, WIDE_SCALES]
    tries_normalizing = explores and options.normalize is None and data.images
    normalized = [False, True] if tries_normalizing else [bool(options.normalize)]
    plain = replace(data.context, smooth=options.smooth or 0)
    return [replace(plain, normalize=each, scales=bank) for each in normalized for bank in banks]


def _sigmas(fitted: Fitted, data: Labelled, options: TrainOptions) -> Sequence[float]:
    """The smoothings that whole held-out maps are to choose from. None, where a sample of the pixels will do."""
    if not (options.method == "auto" and data.pictures and options.smooth is None):
        return [options.smooth or 0.0] if options.smooth or data.images else []
    sigmas = DRAWN_SIGMAS if data.drawn else SIGMAS
    if options.priors is None:
        return sigmas
    # The user's priors have no say in the smoothing.
    usual = resolve_priors(usual_priors(options.method, None, data.drawn), data.classes, fitted.model.totals)
    return [HeldOutMaps(fitted._replace(model=fitted.model.with_priors(usual)), data, sigmas).sigma]


def _check_classes(data: Labelled, totals: np.ndarray) -> list[str]:
    """Refuse labels that cannot make a classifier, and warn of classes that it will never give."""
    names = np.array(data.classes.names)
    if np.count_nonzero(totals) < 2:
        found = f"Only one class, {listing(names[totals > 0])}, has" if totals.any() else "No class has"
        reasons = " ".join(data.summary["notes"]) or "Label at least two classes."
        if totals.any() and data.drawn and data.group != "line":
            reasons += " If all that lies outside the labels is background, give --unlabelled none."
        raise InputError(f"{found} usable training {data.case}s, and a classifier needs two. {reasons}")
    if totals.all():
        return []
    unseen = listing(names[totals == 0])
    return [f"{unseen}: no usable training {data.case}, so its probability is always zero."]


def _summarized(result: dict[str, Any], groups: int) -> Summary:
    """What a model keeps of the held-out measures. Without a spread among the groups, the interval says nothing."""
    held_out = HeldOut(
        accuracy=result["accuracy"]["value"],
        baseline=result["baseline"],
        interval=result["accuracy"]["interval"] or [0.0, 1.0],
        units=result["units"] or groups,
        recalls=[each["producers"]["value"] for each in result["classes"]],
    )
    summary = Summary(held_out=held_out)
    if "dice" in result:
        summary["dice"] = cast(Dice, {key: result["dice"][key] for key in Dice.__annotations__})
    return summary


def _held_out_densities(fitted: Fitted) -> np.ndarray:
    model, family, folds, _ = fitted
    model.density("Novelty")
    densities = np.empty((len(model.classes), len(folds.validation)))
    for fold, places in folds.held_out.items():
        densities[:, places] = folds.scores(family, fold, relative=False)[0]
    return densities
