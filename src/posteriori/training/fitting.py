"""The fit: sample the labelled rows, choose on the sample, then estimate from all of them."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.densities import Family, Rows, Sample
from posteriori.errors import InputError, counted, listing, plural
from posteriori.model import Classes, Features, Model
from posteriori.model.summary import Summary, Trial
from posteriori.training.folds import Folds
from posteriori.training.methods import Method, candidates
from posteriori.training.selection import Selection, held_out

_thread_pools = cache(ThreadpoolController)

FEW_UNITS = 3  # for each class, on average


@dataclass
class Labelled:
    """Training data that can be read more than once, a block at a time.

    Attributes:
        drawn: The labels were drawn where it suited, so their shares say nothing about the priors.
        summary: What the reader has to tell. The fit adds to it.
    """

    features: Features
    classes: Classes
    blocks: Callable[[], Iterable[Rows]]
    drawn: bool = False
    summary: Summary = field(default_factory=lambda: Summary(row="row", unit="row", notes=[], warnings=[]))

    def sample(self) -> Sample:
        """As many rows as choosing a method needs, in bounded memory."""
        capacity = int(np.clip(8e6 / len(self.classes) / len(self.features), 1000, 20_000))
        nothing = Rows(
            np.empty((0, len(self.features)), np.uint8), np.empty(0, int), np.empty(0), len(self.classes)
        )
        samples = (Sample.of(block, capacity) for block in self.blocks())
        return reduce(operator.add, samples, next(samples, Sample.of(nothing, capacity)))


def fit(
    data: Labelled, sample: Sample, method: Method, priors: Priors | None, *, validate: bool = True
) -> Model:
    """Fit a model, tuning whatever the method leaves open. `validate` adds held-out results to its summary."""
    usual = usual_priors(method, priors, data.drawn)
    shares = resolve_priors(usual if priors is None else priors, data.classes, sample.totals)
    folds, temperature = Folds(sample.rows, data.summary["row"] == "pixel"), 1.0
    families = [family.suited_to(folds.rows, data.features) for family in candidates(method, folds)]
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
            selection = Selection(
                families, folds, resolve_priors(usual, data.classes, sample.totals), calibrate
            )
            if validate:
                summary["held_out"] = held_out(folds, selection.predictions(shares))
        family, temperature = selection.chosen.family, selection.chosen.temperature
        summary["trials"] = [
            Trial(
                method=str(t.family), accuracy=t.accuracy, brier=t.losses.sum(), chosen=t is selection.chosen
            )
            for t in selection.finalists
        ]
    if validate:
        summary["warnings"] = summary["warnings"] + _doubts(data, folds)
    blocks = [sample.rows] if sample.whole else data.blocks()
    statistics = reduce(operator.add, map(family.summarize, blocks))
    return estimate(replace(data, summary=summary), family, statistics, sample.totals, shares, temperature)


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
    return Model(data.features, data.classes, scorer, priors, totals, temperature, summary)


def check_classes(data: Labelled, totals: np.ndarray) -> None:
    """Refuse labels that cannot make a classifier, and warn of classes that it will never give."""
    row, names = data.summary["row"], np.array(data.classes.names)
    if np.count_nonzero(totals) < 2:
        found = f"Only one class, {listing(names[totals > 0])}, has" if totals.any() else "No class has"
        reasons = " ".join(data.summary["notes"]) or "Label at least two classes."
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
