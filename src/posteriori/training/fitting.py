"""The fit: choose a family and its settings on a sample, then estimate it from all the cases."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from posteriori.data.labelled import Labelled
from posteriori.decisions import Priors, resolve_priors
from posteriori.densities import Family, Sample
from posteriori.densities.independent import adapt_family
from posteriori.errors import InputError, listing
from posteriori.model import Model
from posteriori.model.summary import Summary
from posteriori.training.blending import Blending
from posteriori.training.folds import Folds
from posteriori.training.gaps import GapEvidence, weigh_gaps
from posteriori.training.methods import Method, candidates, discriminative
from posteriori.training.selection import Selection
from posteriori.training.trials import CAUTIOUS, EAGER, Validation

thread_pools = cache(ThreadpoolController)


class Fitted(NamedTuple):
    """A model, and how it was chosen. There is no selection if nothing could be held out, or needed to be."""

    model: Model
    family: Family
    folds: Folds
    selection: Selection | Blending | GapEvidence | None


def fit_model(
    data: Labelled, sample: Sample, method: Method, priors: Priors | None, *, validate: bool = False
) -> Fitted:
    """Fit a model, tuning whatever the method leaves open. To `validate` it, even fixed settings get a selection."""
    usual = resolve_priors(usual_priors(method, priors, data.drawn), data.classes, sample.totals)
    shares = usual if priors is None else resolve_priors(priors, data.classes, sample.totals)
    folds = Folds(sample.rows, data.case == "pixel", data.copies, len(data.images), data.workers.count)
    families = [
        adapt_family(each, folds.rows, data.features)
        for each in candidates(method, folds, data.features, data.context)
    ]
    name = method if isinstance(method, str) else type(method).__name__
    about = _about_priors(priors, method, data.drawn)
    summary = Summary(method=name, priors=about, rows=sample.counts.tolist())
    tuned = method == "auto" or bool(families[0].grid()) or families[0].always_calibrated
    selection: Selection | Blending | GapEvidence | None = None
    temperature = 1.0
    if len(folds.validation) and (validate or tuned):
        # Threads only slow the many small matrices here. The user's priors have no say in the choice,
        # so that changing them later gives the model that training with them would have.
        with thread_pools().limit(limits=1):
            validation = Validation(folds, usual)
            # Pixels come in few groups, among which most gains are chance.
            margin = CAUTIOUS if method == "auto" and folds.pixels else EAGER
            selection = Selection(families, validation, calibrate=tuned, margin=margin)
            if method == "auto" and (members := discriminative(folds, data.features, data.context)):
                selection = Blending(selection, members, validation)
            if method == "auto" and not folds.pixels:  # clouds mark a field, and not its class
                selection = weigh_gaps(selection, validation)
        chosen = selection.chosen
        family, temperature = chosen.family, chosen.temperature
        summary["trials"] = [each.record(each is chosen) for each in selection.finalists]
    else:
        family = _untuned(families[0])
    # A cut-off is chosen for fits to the sample, and filtering every image again would add little to those.
    enough = sample.whole or (method == "auto" and data.pictures and data.context.makes_features)
    statistics = family.summarize(sample.rows) if enough else data.total(family.summarize)
    model = estimate(data, family, statistics, sample.totals, shares)
    model = replace(model, temperature=temperature, summary=model.summary | summary)
    return Fitted(model, family, folds, selection)


def fit_quickly(data: Labelled, sample: Sample) -> Fitted:
    """The first family that `auto` would try, calibrated but neither tuned nor blended. It takes milliseconds."""
    priors = resolve_priors(usual_priors("auto", None, data.drawn), data.classes, sample.totals)
    folds = Folds(sample.rows, data.case == "pixel", data.copies, len(data.images))
    family = _untuned(candidates("auto", folds, data.features, data.context)[0])
    model = estimate(data, family, family.summarize(sample.rows), sample.totals, priors)
    if not len(folds.validation):
        return Fitted(model, family, folds, None)
    selection = Selection([family], Validation(folds, priors))
    return Fitted(replace(model, temperature=selection.chosen.temperature), family, folds, selection)


def _untuned(family: Family) -> Family:
    return family.tuned({name: values[len(values) // 2] for name, values in family.grid().items()})


def usual_priors(method: Method, given: Priors | None, drawn: bool) -> str:
    """The priors of a user who gives none."""
    if method == "perceptron" and given is not None:
        raise InputError("The perceptron learns its boundary from the rows alone, and takes no priors.")
    return "equal" if drawn or method in ("maxlik", "perceptron") else "sample"


def estimate(
    data: Labelled, family: Family, statistics: Any, totals: np.ndarray, priors: np.ndarray
) -> Model:
    """The model of a family whose settings are fixed, from its statistics."""
    scorer, notes, features = family.estimate(statistics), list(data.summary["notes"]), data.features
    for text, classes, columns in scorer.repairs:
        names = [data.classes.names[k] for k in classes] + [features[j].name for j in columns]
        notes.append(text.format(listing(names)))
    notes = list(dict.fromkeys(notes))
    summary = data.summary | Summary(row=data.case, unit=data.group, chosen=str(family), notes=notes)
    return Model(features, data.classes, scorer, priors, totals, summary=summary, context=data.context)


def _about_priors(priors: Priors | None, method: Method, drawn: bool) -> str:
    if priors is not None:
        return "as given"
    if method in ("maxlik", "perceptron"):
        return "equal, as in the textbook" if method == "maxlik" else "not used by the perceptron"
    return "equal, since drawn areas say nothing of how common a class is" if drawn else "the training shares"
