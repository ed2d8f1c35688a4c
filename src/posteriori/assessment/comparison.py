"""Predictions beside the truth, as one stream, whether they come from a model, a map or a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.data.labelled import Labelled, Predicted
from posteriori.decisions import Outputs
from posteriori.errors import InputError
from posteriori.model import NO_CLASS, Classes, Model

ROUNDING = 1e-3  # by which a stored probability may pass 0 or 1
TRAINED_ON = (
    "The model was trained on these labels, or on many of them, so these figures flatter it. "
    "Assess it on labels that it has not seen."
)


class Comparison(NamedTuple):
    """The `classes` are those of both sides, with any other decisions.

    `case` and `group` say what is counted and what is independent.
    """

    classes: Classes
    cases: Iterable[Predicted]
    case: str
    group: str
    notes: list[str]
    warnings: list[str]
    images: Sequence[str] = ()


def lacks_groups(model: Model, data: Labelled) -> bool:
    """Whether training had a column, field or table of groups, and these labels have none."""
    return model.summary.get("unit") in ("group", "patient") and data.group not in ("group", "patient")


def compare_model(model: Model, data: Labelled) -> Comparison:
    warnings = []
    if data.fingerprints.overlap(model.summary.get("fingerprints", "")):
        warnings.append(TRAINED_ON)
    if lacks_groups(model, data):
        warnings.append("The model was trained on groups. Without --group, the intervals may be too narrow.")
    notes, cases = data.summary["notes"], _model_cases(model, data)
    warnings += data.summary["warnings"]
    classes = data.classes.with_decisions(model.rule.decisions)
    return Comparison(classes, cases, data.case, data.group, notes, warnings, data.images)


def _model_cases(model: Model, data: Labelled) -> Iterator[Predicted]:
    """The classes that only the reference has come after the model's own, with a probability of zero."""
    own, count = len(model.classes), len(data.classes)
    codes = np.r_[:own, count : count + len(model.rule.decisions) + len(NO_CLASS)]
    for cases in data.predicted(model, Outputs(codes, np.float64 if model.gives_probabilities else None)):
        if cases.probabilities is not None and count > own:
            cases = cases._replace(probabilities=np.pad(cases.probabilities, [(0, count - own), (0, 0)]))
        yield cases
    if data.lost is not None and data.lost.any():
        yield Predicted(np.arange(count), np.full(count, codes[-1]), np.zeros(count, int), data.lost)


def stored_probabilities(
    values: np.ndarray, places: Sequence[int], classes: int, origin: object
) -> np.ndarray:
    """A row for each class, from those of the classes at some places. Of two classes, one is enough."""
    if (odd := (values < -ROUNDING) | (values > 1 + ROUNDING)).any():
        raise InputError(f"'{origin}' holds {values[odd][0]:g} as a probability. Scale them from 0 to 1.")
    every = np.zeros((classes, values.shape[1]))
    every[places] = values.clip(0, 1)
    if len(places) == 1 and classes == 2:
        every[1 - places[0]] = 1 - every[places[0]]
    return every
