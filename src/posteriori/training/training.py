"""Training from start to end: the context, the fit, its validation and its rules."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from posteriori.assessment.measures import measures
from posteriori.assessment.signatures import measured_signatures
from posteriori.assessment.summarizing import summarized
from posteriori.assessment.tally import Tally
from posteriori.data.labelled import Labelled, Predicted
from posteriori.decisions import (
    MinimumRisk,
    NeymanPearson,
    Novelty,
    Outputs,
    Priors,
    Rule,
    Rules,
    resolve_priors,
)
from posteriori.decisions.rules import by_kind
from posteriori.densities import Sample
from posteriori.errors import InputError, listing, plural
from posteriori.model import Model
from posteriori.model.summary import Summary
from posteriori.spatial.context import Smoothing
from posteriori.training.blocks import in_large_blocks
from posteriori.training.calibration import (
    hold_out,
    with_likeness,
    with_plain_rules,
    with_threshold,
)
from posteriori.training.contexts import ContextOptions, choose_context
from posteriori.training.criteria import MostDice
from posteriori.training.describing import describe_domain
from posteriori.training.fitting import Fitted, fit_model, usual_priors
from posteriori.training.methods import Method
from posteriori.training.novelty import held_out_densities, with_floor
from posteriori.training.spatial import DRAWN_SIGMAS, NEIGHBOURHOODS, SIGMAS, HeldOutMaps
from posteriori.training.validation import about_suspects, cautions, held_out_rows, suspect_polygons


@dataclass(frozen=True)
class TrainOptions:
    """As `train` takes them."""

    method: Method = "auto"
    priors: Priors | None = None
    rules: Rules = ()
    context: ContextOptions = field(default_factory=ContextOptions)


class Trained(NamedTuple):
    """A model, and how it does under its own rule.

    Attributes
    ----------
    held_out
        The measures of the held-out cases, if any could be held out, with the "suspects" among the polygons.
    unseen_by
        For the number of an image's group, a model that was not fitted on it, if there is one.
    scored
        Some of the held-out cases with their posteriors, by which another rule can be judged.
    """

    model: Model
    held_out: dict[str, Any] | None
    unseen_by: Callable[[int], Model | None]
    scored: Sample | None


def fit(data: Labelled, options: TrainOptions) -> Trained:
    rules, rng = by_kind(options.rules), np.random.default_rng(0)
    if MinimumRisk in rules:
        rules[MinimumRisk].matrix(data.classes)  # a mistake in them should not wait for the fit
    if data.pictures and options.context.may_filter(options.method == "auto"):
        data = in_large_blocks(data)
    # The groups that set a cap's threshold take no part in anything before that.
    cap = rules.get(NeymanPearson)
    data, calibration = (data, data) if cap is None else hold_out(data, cap, rng)
    masks = data.pictures and not data.drawn and data.classes.has_background
    dice = MostDice(data.classes.background) if masks and options.method == "auto" else None
    data, sample = choose_context(data, options.context, options.method == "auto", dice)
    warnings = data.summary["warnings"] + _check_classes(data, sample.totals)
    fitted = fit_model(data, sample, options.method, options.priors, validate=True)
    folds, (model, maps) = fitted.folds, _with_smoothing(fitted, data, options, dice)
    if Novelty in rules:
        model = with_floor(model, rules[Novelty].rate, folds.validation, held_out_densities(fitted))
    model = with_plain_rules(with_likeness(model, folds.rows), rules)

    notes, suspects = list(model.summary["notes"]), suspect_polygons(fitted, data)
    cases: Iterable[Predicted] = ()
    sampled = f"The held-out {plural(data.case)} are a sample, weighted to the shares of the classes."
    if cap is not None:
        model = with_threshold(model, cap, calibration, rng)
        outputs = Outputs(probabilities=float if model.gives_probabilities else None)
        cases = calibration.predicted(model, outputs)
        notes.append(
            f"Some {plural(data.group)} were set aside to calibrate the cap. The held-out figures are theirs, and "
            f"the counts of {plural(data.case)} leave them out."
        )
    elif maps is not None:
        cases = maps.predicted(model.rule)
        notes += [sampled] if maps.thinned else []
    elif len(folds.validation):
        rows = held_out_rows(fitted, model.rule)
        if not (sample.whole and folds.whole):
            rows = rows._replace(weights=rows.weights / rows.weights.mean())
            notes.append(sampled)
        cases = [rows]
    tally = Tally.of(cases, len(data.classes), model.rule.costs)
    held_out = _measured(model, data, tally)

    summary = Summary(fingerprints=data.fingerprints.record, notes=notes)
    summary["warnings"] = [*cautions(data, folds), *warnings, *about_suspects(suspects)]
    plain = model.features.plain
    if signatures := measured_signatures(folds.rows.columns(slice(len(plain))).dense(), plain):
        summary["signatures"] = signatures
    if held_out is not None:
        held_out["suspects"] = suspects
        summary |= summarized(held_out, model.rule)
    model = replace(model, summary=model.summary | summary, domain=describe_domain(data, sample.rows))

    def unseen_by(group: int) -> Model | None:
        if cap is not None:
            return model if group in calibration.filters[-1][0] else None
        return None if maps is None else maps.without(group, model)

    return Trained(model, held_out, unseen_by, tally.scored)


def _with_smoothing(
    fitted: Fitted, data: Labelled, options: TrainOptions, dice: MostDice | None
) -> tuple[Model, HeldOutMaps | None]:
    """The model with the smoothing and any cut-off that whole held-out maps choose, and those maps."""
    model, smoothings = fitted.model, _smoothings(fitted, data, options, dice)
    if not smoothings:
        return model, None
    if not len(fitted.folds.validation):
        return replace(model, context=model.context.with_smoothing(smoothings[0])), None
    maps = HeldOutMaps(fitted, data, smoothings, None if options.priors is not None else dice)
    decided = options.priors is not None or by_kind(options.rules).keys() & {NeymanPearson, MinimumRisk}
    rule = model.rule if decided else Rule(cutoff=maps.cutoff)
    return replace(model, rule=rule, context=model.context.with_smoothing(maps.smoothing)), maps


def _measured(model: Model, data: Labelled, tally: Tally) -> dict[str, Any] | None:
    if not tally.margins.any():  # nothing was held out, or the rule gave none a class
        return None
    # A name might identify a patient, so images go by their place.
    images = range(1, len(data.images) + 1) if len(data.images) > 1 else ()
    threshold = model.rule.threshold
    return measures(tally, data.classes, None if threshold is None else threshold.positive, images)


def _smoothings(
    fitted: Fitted, data: Labelled, options: TrainOptions, dice: MostDice | None
) -> Sequence[Smoothing]:
    """What whole held-out maps are to choose from, the usual one first. None, where a sample of the pixels will do."""
    smooth = options.context.smooth
    if not (options.method == "auto" and data.case == "pixel" and smooth is None):
        return [smooth or 0.0] if smooth or data.images or dice else []
    smoothings = (DRAWN_SIGMAS if data.drawn else SIGMAS) if data.pictures else NEIGHBOURHOODS
    if options.priors is None or not len(fitted.folds.validation):
        return smoothings
    # The user's priors have no say in the smoothing.
    usual = resolve_priors(usual_priors(options.method, None, data.drawn), data.classes, fitted.model.totals)
    fitted = fitted._replace(model=fitted.model.with_priors(usual))
    return [HeldOutMaps(fitted, data, smoothings, dice).smoothing]


def _check_classes(data: Labelled, totals: np.ndarray) -> list[str]:
    """Refuse labels that cannot make a classifier, and warn of classes that it will never give."""
    names = np.array(data.classes.names)
    if np.count_nonzero(totals) < 2:
        found = f"Only one class, {listing(names[totals > 0])}, has" if totals.any() else "No class has"
        reasons = " ".join(data.summary["notes"]) or "Label at least two classes."
        if totals.any() and data.drawn and data.shape != "line":
            reasons += " If all that lies outside the labels is background, give --unlabelled none."
        raise InputError(f"{found} usable training {data.case}s, and a classifier needs two. {reasons}")
    if totals.all():
        return []
    unseen = listing(names[totals == 0])
    return [f"{unseen}: no usable training {data.case}, so its probability is always zero."]
