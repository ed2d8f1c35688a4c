"""What all kinds of assessment share: the classes of both sides, and the tally that they fill."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posteriori.assessment.tally import Tally
from posteriori.decisions.rules import MinimumRisk
from posteriori.errors import InputError, listing
from posteriori.model.classes import Classes, fold
from posteriori.workflows.cluster import Cluster
from posteriori.workflows.rule_options import cost_table

ROUNDING = 1e-3  # by which a stored probability may pass 0 or 1


class Question(NamedTuple):
    positive: Any
    costs: Any
    threads: int | None
    cluster: Cluster | None = None


@dataclass
class Assessed:
    classes: Classes
    tally: Tally
    positive: int | None
    row: str
    unit: str
    notes: list[str]
    warnings: list[str]

    @classmethod
    def start(cls, classes: Classes, question: Question, row: str, unit: str) -> "Assessed":
        positive, costs, *_ = question
        costs = None if costs is None else MinimumRisk(cost_table(costs, classes)).matrix(classes)
        positive = None if positive is None else classes.find(positive)
        return cls(classes, Tally(len(classes), costs), positive, row, unit, [], [])

    def score(self, y: np.ndarray, given: np.ndarray, places: Sequence[int], origin: Any) -> None:
        """Take the probabilities of the classes at some places. Of two classes, one is enough."""
        if (odd := (given < -ROUNDING) | (given > 1 + ROUNDING)).any():
            raise InputError(f"'{origin}' holds {given[odd][0]:g} as a probability. Scale them from 0 to 1.")
        every = np.zeros((len(self.classes), len(y)))
        every[places] = given.clip(0, 1)
        if len(places) == 1 and len(every) == 2:
            every[1 - places[0]] = 1 - every[places[0]]
        self.tally.score(y, every)


class Matched(NamedTuple):
    """The classes of a result, in their order, followed by those that only the reference has."""

    classes: Classes
    places: np.ndarray  # of the reference's classes
    notes: list[str]
    warnings: list[str]


def match_classes(given: Classes, true: Classes, names: Mapping[Any, str] | None, what: str) -> Matched:
    """`what` gave the classes, such as "map". `names` are for the ids of either side."""
    given = _named(given, names or {})
    ids, shown, places, by_id = list(given.ids), list(given.names), [], []
    colors: list[Any] = list(given.colors)
    for id_, label, drawn in zip(true.ids, true.names, true.colors, strict=True):
        # One by one, since a reference may have the same class both as a name and as an id.
        own = _named(Classes((id_,), (label,), (drawn,), true.text), names or {})
        color, name = drawn if own.names[0] == label else None, own.names[0]
        try:
            (k,) = given.match(own)
        except InputError:
            if name in shown[len(given) :]:
                places.append(shown.index(name))
                continue
            k = len(ids)
            ids.append(max(*ids, *true.ids) + 1 if id_ in ids or true.text else id_)
            shown.append(name)
            colors.append(None if color in colors else color)
        if fold(shown[k]) != fold(name):
            by_id.append(f"{id_}={name if shown[k] == str(id_) else shown[k]}")
            if shown[k] == str(id_):
                shown[k], colors[k] = name, color
        places.append(k)
    if min(places) >= len(given):
        raise InputError(
            f"The {what} has the classes {listing(given.names)} and the reference has {listing(true.names)}, "
            "so none match. Check the files, or name the ids with --classes 1=water,2=forest."
        )
    warnings = []
    if extra := [name for k, name in enumerate(given.names) if k not in places]:
        warnings.append(
            f"The reference has no {listing(extra)}, so it is an error wherever the {what} has it."
        )
    if missing := shown[len(given) :]:
        warnings.append(
            f"The {what} has no {listing(missing)}, so it is missed wherever the reference has it."
        )
    classes = Classes.of(ids, dict(zip(ids, shown, strict=True)), dict(zip(ids, colors, strict=True)))
    notes = [f"Classes matched by id: {listing(by_id)}."] if by_id else []
    return Matched(replace(classes, text=given.text), np.array(places), notes, warnings)


def named_places(names: Sequence[str | None], classes: Classes) -> dict[int, int]:
    """For each band or column that is named after a class, with or without "p_", that class's position."""
    places = {}
    for j, name in enumerate(names):
        for label in (name.removeprefix("p_"), name) if name else ():
            with suppress(InputError):
                places[j] = classes.find(label)
    return places


def _named(classes: Classes, names: Mapping[Any, str]) -> Classes:
    """Text classes have ids of our own making, which the user's ids must not rename."""
    known = {*map(fold, classes.names), *(() if classes.text else map(str, classes.ids))}
    return classes.renamed({label: name for label, name in names.items() if fold(str(label)) in known})
