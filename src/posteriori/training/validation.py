"""What a model makes of cases that its fit left out, and why that may mislead."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.data.labelled import COPIES, Labelled, Predicted
from posteriori.decisions import Outputs, Rule
from posteriori.errors import counted, listing, plural
from posteriori.spatial import Block
from posteriori.training.fitting import Fitted, thread_pools
from posteriori.training.folds import LOPSIDED, Folds
from posteriori.training.spatial import HeldOutMaps

FEW_GROUPS = 3  # for each class, on average
MOST_LISTED = 10
SUSPICIOUS = 0.75  # of a polygon's pixels, all given to one other class


def held_out_rows(fitted: Fitted, rule: Rule) -> Predicted:
    """The validation rows, each by a fit without its fold. The fold has no say in that fit's settings either."""
    model, _, folds, selection = fitted
    rows, scored = folds.validation, model.gives_probabilities
    assert selection is not None and rows.groups is not None
    outcomes, posteriors = np.empty(len(rows), int), np.empty((rows.n_classes, len(rows)))
    outputs = Outputs(probabilities=float if scored else None)
    with thread_pools().limit(limits=1):
        for fold, places in folds.held_out.items():
            trial = selection.without(fold)
            own = replace(folds.model(model, trial.family, fold), temperature=trial.temperature, rule=rule)
            prediction = own.predict_block(Block(rows.X[places]), outputs)
            outcomes[places], posteriors[:, places] = prediction.labels, prediction.probabilities
    return Predicted(rows.y, outcomes, rows.groups, rows.weights, 0, posteriors if scored else None)


def cautions(data: Labelled, folds: Folds) -> Iterator[str]:
    """Why the held-out figures may mislead."""
    case, group, names = data.case, data.group, np.array(data.classes.names)
    if not len(folds.validation):
        yield f"Accuracy is unknown and nothing was tuned: a class with one {group} cannot be held out."
        return
    validated, groups = folds.validation.totals > 0, len(np.unique(folds.groups))
    if (alone := (folds.rows.totals > 0) & ~validated).any():
        held = " and whose values the model holds" if group in ("row", COPIES) else ""
        yield f"{listing(names[alone])}: only one {group}, which cannot be held out{held}. Add another."
    if (lopsided := validated & (folds.validation.totals < (1 - LOPSIDED) * folds.rows.totals)).any():
        yield (
            f"Validation is weak: one {group} holds nearly all of {listing(names[lopsided])}, and cannot be held "
            "out. The held-out figures describe only the other labels, and may be far from those of the whole. "
            "Add labels elsewhere."
        )
    elif folds.undersampled.any():
        unused = ", and did not choose the model" if folds.misleading else ""
        yield (
            f"Validation is weak: holding out one {group} leaves fewer {case}s than features for "
            f"{listing(names[folds.undersampled])}. So the held-out accuracy is probably too low{unused}. "
            f"Add {plural(group)}, or use fewer features."
        )
    elif groups < FEW_GROUPS * validated.sum() or groups < 10:
        remedy = "Train on a folder of several stacks" if group == "slab" else "Add more for each class"
        yield f"Validation is weak: training had only {counted(groups, group)}. {remedy}."


def suspect_polygons(fitted: Fitted, data: Labelled) -> list[dict[str, Any]]:
    """The polygons that a model trained on the others puts firmly in another class, the firmest first."""
    if data.shape != "polygon" or fitted.folds.misleading or not len(fitted.folds.validation):
        return []
    polygons, labelled, decided, sizes = HeldOutMaps(fitted, data, [0]).by_shape()
    _, first, place = np.unique(polygons, return_index=True, return_inverse=True)
    shares, classes = sizes / np.bincount(place, sizes)[place], data.classes
    # With only two polygons of a class, each is as likely to be the odd one.
    enough = (sizes >= 3) & (np.bincount(labelled[first])[labelled] > 2)
    firm = (decided != labelled) & (shares >= SUSPICIOUS) & enough
    found = np.flatnonzero(firm)[np.argsort(-shares[firm], kind="stable")]
    places = None if data.source is None else data.source.parts[0][1].centres
    centres = {} if places is None else dict(zip(places.numbers.tolist(), places.xy.tolist(), strict=True))
    return [
        {
            "number": int(polygons[i]) + 1,
            "labelled": classes.names[labelled[i]],
            "looks_like": classes.names[decided[i]],
            "share": float(shares[i]),
            "centre": centres.get(int(polygons[i])),
        }
        for i in found
    ]


def about_suspects(suspects: list[dict[str, Any]]) -> list[str]:
    notes = [
        f"Polygon {each['number']} in the file is labelled '{each['labelled']}', but {each['share']:.0%} of it "
        f"looks like '{each['looks_like']}'. Check its label."
        for each in suspects[:MOST_LISTED]
    ]
    if len(suspects) > MOST_LISTED:
        notes.append(f"The same goes for {counted(len(suspects) - MOST_LISTED, 'more polygon')}.")
    return notes
