"""Matching the classes of a reference to those of a model, a map or a column of predictions."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posteriori.errors import InputError, listing
from posteriori.model.classes import Classes, canonical


class Matched(NamedTuple):
    """The given classes, followed by those that only the reference has, and the place of each of its ids."""

    classes: Classes
    places: dict[int, int]
    notes: list[str]
    warnings: list[str]


class _Class(NamedTuple):
    id: int | None  # None for a name, whose place in the alphabet means nothing to the other side
    name: str
    color: str | None

    @property
    def named(self) -> bool:
        return self.name != str(self.id)


def match_classes(given: Classes, true: Classes, names: Mapping[str, str], what: str) -> Matched:
    """Match by name or, where one side has no name, by id.

    `names` are the user's, for the ids of either side that have none. `what` gave the classes, such as "map".
    """
    found = [own._replace(id=id_) for own, id_ in zip(_listed(given, names), given.ids, strict=True)]
    # AA, Aa and aa are three classes where either side has them as that.
    by_case = any(len(set(map(canonical, side.names))) < len(set(side.names)) for side in (given, true))
    key = str if by_case else canonical
    by_name = {key(own.name): k for k, own in enumerate(found)}
    places, by_id = [], []
    for own in _listed(true, names):
        place = by_name.get(key(own.name))
        if place is None and own.id in given.ids:
            twin = given.ids.index(own.id)
            if not (own.named and found[twin].named):
                place = twin
                found[place] = own if own.named else found[place]
                by_id.append(f"{own.id}={found[place].name}")
        if place is None:
            place = by_name[key(own.name)] = len(found)
            taken = [each.id or 0 for each in found]
            id_ = max(*taken, *true.ids) + 1 if own.id is None or own.id in taken else own.id
            found.append(_Class(id_, own.name, None if own.color in given.colors else own.color))
        places.append(place)
    # The ids of names are only their places in the alphabet, so they are trusted only if all of one side match.
    partly = max(places) >= len(given) and not set(range(len(given))) <= set(places)
    if min(places) >= len(given) or (given.text and by_id and partly):
        raise InputError(
            f"The {what} has the classes {listing(given.names)} and the reference has {listing(true.names)}, "
            "so none match by name. Check the files, or name the ids with --classes 1=water,2=forest."
        )
    warnings = []
    if extra := [own.name for k, own in enumerate(found) if k not in places]:
        warnings.append(f"The reference has no {listing(extra)}, so it is an error where the {what} has it.")
    if missing := [own.name for own in found[len(given) :]]:
        warnings.append(f"The {what} has no {listing(missing)}, so it is missed where the reference has it.")
    ids, shown, colors = zip(*found, strict=True)
    classes = Classes.of(ids, dict(zip(ids, shown, strict=True)), dict(zip(ids, colors, strict=True)))
    notes = [f"Classes matched by id: {listing(by_id)}."] if by_id else []
    places_of = dict(zip(true.ids, places, strict=True))
    return Matched(replace(classes, text=given.text), places_of, notes, warnings)


def _listed(classes: Classes, names: Mapping[str, str]) -> list[_Class]:
    """Each class under the user's name for it. A name of its own is never taken away through its id."""
    wanted = {canonical(label): name for label, name in names.items()}
    listed = []
    for id_, name, color in zip(classes.ids, classes.names, classes.colors, strict=True):
        own = _Class(id_, name, color)
        if classes.text:
            own = own._replace(id=int(name) if re.fullmatch(r"-?[0-9]{1,18}", name) else None)
        # A mask's colour is no name.
        keys = [canonical(name), str(id_)] if name == color else [canonical(name)]
        if new := next(filter(None, map(wanted.get, keys)), None):
            own = _Class(own.id, new, None)
        listed.append(own)
    return listed


def look_up(table: Mapping[int, int], wanted: np.ndarray) -> np.ndarray:
    """The table's value for each of an array of its keys."""
    keys, values = np.array(sorted(table.items())).T
    return values[np.searchsorted(keys, wanted)]


def named_places(names: Sequence[str | None], classes: Classes) -> dict[int, int]:
    """For each band or column that is named after a class, with or without "p_", that class's position."""
    places = {}
    for j, name in enumerate(names):
        for label in (name.removeprefix("p_"), name) if name else ():
            with suppress(InputError):
                places[j] = classes.find(label)
    return places
