"""The fit: sample the labelled rows, choose on the sample, then estimate from all of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.densities import Family, Sample
from posteriori.densities.independent import adapt_family
from posteriori.errors import InputError, counted, listing, plural
from posteriori.model import Model
from posteriori.model.summary import Summary, Trial
from posteriori.training.calibration import with_floor
from posteriori.training.folds import Folds
from posteriori.training.labelled import Labelled
from posteriori.training.methods import Method, candidates
from posteriori.training.selection import Selection, held_out
from posteriori.training.signatures import measured_signatures, suspects
from posteriori.training.spatial import Observer, judge_maps

_thread_pools = cache(ThreadpoolController)

FEW_UNITS = 3  # for each class, on average


def fit(
    data: Labelled,
    sample: Sample,
    method: Method,
    priors: Priors | None,
    *,
    validate: bool = True,
    novelty: float | None = None,
    sigmas: Sequence[float] = (),
    observe: Observer | None = None,
) -> Model:
    """Fit a model, tuning whatever the method leaves open.

    `validate` adds held-out results to its summary. `novelty` gives it a floor under which that share of them lies.
    For pixels, `sigmas` are the smoothings to choose from, by whole held-out maps.
    `observe` is shown the held-out rows and what was decided of them, before any rule.
    """
    usual = resolve_priors(usual_priors(method, priors, data.drawn), data.classes, sample.totals)
    shares = usual if priors is None else resolve_priors(priors, data.classes, sample.totals)
    folds, temperature = Folds(sample.rows, data.summary["row"] == "pixel"), 1.0
    families = [adapt_family(family, folds.rows, data.features) for family in candidates(method, folds)]
    family = families[0].tuned(
        {name: values[len(values) // 2] for name, values in families[0].grid().items()}
    )
    summary = data.summary | Summary(
        method=method if isinstance(method, str) else type(method).__name__,
        priors=_about_priors(priors, method, data.drawn),
        rows=sample.counts.tolist(),
    )
    calibrate = method == "auto" or bool(families[0].grid())
    if len(folds.judged) and (validate or calibrate):
        # Threads only slow the many small matrices here. The user's priors have no say in the choice,
        # so that changing them later gives the model that training with them would have.
        with _thread_pools().limit(limits=1):
            selection = Selection(families, folds, usual, calibrate)
            if validate:
                judged = folds.judged
                decision = selection.predictions(shares)
                right = judged.weights * (decision.labels == judged.y)
                if observe and not sigmas:
                    observe(judged, decision)
                if data.summary["unit"] == "polygon" and not folds.misleading:
                    odd = suspects(replace(judged, groups=folds.units), decision.labels, data.classes)
                    summary["warnings"] = summary["warnings"] + odd
                summary["held_out"] = held_out(
                    judged.y, judged.groups, right, judged.weights, judged.n_classes
                )
        family, temperature = selection.chosen.family, selection.chosen.temperature
        summary["trials"] = [
            Trial(
                method=str(t.family), accuracy=t.accuracy, brier=t.losses.sum(), chosen=t is selection.chosen
            )
            for t in selection.finalists
        ]
    if validate:
        summary["warnings"] = _doubts(data, folds) + summary["warnings"]
        if found := measured_signatures(folds.rows, data.features):
            summary["signatures"] = found
    statistics = family.summarize(sample.rows) if sample.whole else data.fold(family.summarize)
    model = estimate(replace(data, summary=summary), family, statistics, sample.totals, shares, temperature)
    if sigmas and len(folds.judged):
        if priors is not None and len(sigmas) > 1:  # nor have the priors a say in the smoothing
            plain = replace(model, priors=usual)
            sigmas = [judge_maps(plain, data, folds, family, sigmas, None).context.smooth]
        model = judge_maps(model, data, folds, family, sigmas, observe)
    if novelty is None:
        return model
    model.density("Novelty")
    densities = np.empty((len(data.classes), len(folds.judged)))
    for fold, rows in folds.held_out.items():
        densities[:, rows] = folds.scores(family, fold, relative=False)[0]
    return with_floor(model, novelty, folds.judged, densities)


def usual_priors(method: Method, given: Priors | None, drawn: bool) -> str:
    """The priors of a user who gives none."""
    if method == "perceptron" and given is not None:
        raise InputError("The perceptron learns its boundary from the rows alone, and takes no priors.")
    return "equal" if drawn or method in ("maxlik", "perceptron") else "sample"


def estimate(
    data: Labelled,
    family: Family,
    statistics: Any,
    totals: np.ndarray,
    priors: np.ndarray,
    temperature: float = 1.0,
) -> Model:
    """The model of a family whose settings are fixed, from its statistics."""
    scorer, notes = family.estimate(statistics), list(data.summary["notes"])
    for text, classes, columns in scorer.repairs:
        names = [data.classes.names[k] for k in classes] + [data.features[j].name for j in columns]
        notes.append(text.format(listing(names)))
    summary = data.summary | Summary(chosen=str(family), notes=list(dict.fromkeys(notes)))
    return Model(
        data.features, data.classes, scorer, priors, totals, temperature, summary, context=data.context
    )


def check_classes(data: Labelled, totals: np.ndarray) -> None:
    """Refuse labels that cannot make a classifier, and warn of classes that it will never give."""
    row, names = data.summary["row"], np.array(data.classes.names)
    if np.count_nonzero(totals) < 2:
        found = f"Only one class, {listing(names[totals > 0])}, has" if totals.any() else "No class has"
        reasons = " ".join(data.summary["notes"]) or "Label at least two classes."
        if totals.any() and row == "pixel" and data.drawn and data.summary["unit"] != "line":
            reasons += " If all that lies outside the labels is background, give --unlabelled none."
        raise InputError(f"{found} usable training {row}s, and a classifier needs two. {reasons}")
    if not totals.all():
        data.summary["warnings"].append(
            f"{listing(names[totals == 0])}: no usable training {row}, so its probability is always zero."
        )


def _about_priors(priors: Priors | None, method: Method, drawn: bool) -> str:
    if priors is not None:
        return "as given"
    if method in ("maxlik", "perceptron"):
        return "equal, as in the textbook" if method == "maxlik" else "not used by the perceptron"
    return "equal, since drawn areas say nothing of how common a class is" if drawn else "the training shares"


def _doubts(data: Labelled, folds: Folds) -> list[str]:
    """Why the held-out figures may mislead."""
    row, unit, names = data.summary["row"], data.summary["unit"], np.array(data.classes.names)
    if not len(folds.judged):
        return [f"Accuracy is unknown and nothing was tuned: a class with one {unit} cannot be held out."]
    assert folds.judged.groups is not None
    doubts, judged, units = [], folds.judged.totals > 0, folds.judged.groups.max() + 1
    if (alone := (folds.rows.totals > 0) & ~judged).any():
        doubts.append(f"{listing(names[alone])}: only one {unit}, which cannot be held out. Add another.")
    if folds.starved.any():
        doubts.append(
            f"Validation is weak: holding out one {unit} leaves fewer {row}s than features for "
            f"{listing(names[folds.starved])}. So the held-out accuracy is probably too low"
            f"{', and did not choose the model' * folds.misleading}. Add {plural(unit)}, or use fewer features."
        )
    elif units < FEW_UNITS * judged.sum() or units < 10:
        doubts.append(f"Validation is weak: it rests on {counted(units, unit)}. Add more for each class.")
    return doubts
