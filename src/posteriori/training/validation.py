"""What a model makes of cases that its fit left out, and why that may mislead."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.data.labelled import Labelled, Predicted
from posteriori.decisions import Outputs, Rule
from posteriori.errors import counted, listing, plural
from posteriori.spatial import Block
from posteriori.training.fitting import Fitted, thread_pools
from posteriori.training.folds import Folds

FEW_GROUPS = 3  # for each class, on average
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
        yield f"{listing(names[alone])}: only one {group}, which cannot be held out. Add another."
    if folds.undersampled.any():
        unused = ", and did not choose the model" if folds.misleading else ""
        yield (
            f"Validation is weak: holding out one {group} leaves fewer {case}s than features for "
            f"{listing(names[folds.undersampled])}. So the held-out accuracy is probably too low{unused}. "
            f"Add {plural(group)}, or use fewer features."
        )
    elif groups < FEW_GROUPS * validated.sum() or groups < 10:
        yield f"Validation is weak: it rests on {counted(groups, group)}. Add more for each class."


def suspect_polygons(fitted: Fitted, data: Labelled) -> list[dict[str, Any]]:
    """The polygons that a model trained on the others puts firmly in another class, the firmest first."""
    if data.shape != "polygon" or fitted.folds.misleading or not len(fitted.folds.validation):
        return []
    y, predicted, *_ = held_out_rows(fitted, Rule())
    groups, classes = fitted.folds.groups, data.classes
    count = len(classes)
    keys, sizes = np.unique(groups * count + predicted, return_counts=True)
    polygons, decided = np.divmod(keys, count)
    numbers, first, totals = np.unique(groups, return_index=True, return_counts=True)
    place = np.searchsorted(numbers, polygons)
    labelled, shares = y[first][place], sizes / totals[place]
    # With only two polygons of a class, each is as likely to be the odd one.
    enough = (sizes >= 3) & (np.bincount(y[first])[labelled] > 2)
    firm = (decided != labelled) & (shares >= SUSPICIOUS) & enough
    found = np.flatnonzero(firm)[np.argsort(-shares[firm], kind="stable")]
    return [
        {
            "number": int(polygons[i]) + 1,
            "labelled": classes.names[labelled[i]],
            "looks_like": classes.names[decided[i]],
            "share": float(shares[i]),
            "centre": data.centres.get(int(polygons[i])),
        }
        for i in found
    ]


def about_suspects(suspects: list[dict[str, Any]], most: int = 10) -> list[str]:
    notes = [
        f"Polygon {each['number']} in the file is labelled '{each['labelled']}', but {each['share']:.0%} of it "
        f"looks like '{each['looks_like']}'. Check its label."
        for each in suspects[:most]
    ]
    if len(suspects) > most:
        notes.append(f"The same goes for {counted(len(suspects) - most, 'more polygon')}.")
    return notes
