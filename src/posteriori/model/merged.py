"""A model whose classes are unions of another's."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from posteriori.decisions import Outputs, Prediction, Rule
from posteriori.errors import InputError
from posteriori.model.classes import NO_CLASS, Classes, canonical
from posteriori.model.model import Model
from posteriori.spatial import Block

Merges = str | Sequence[str] | Mapping[Any, Any]
EXAMPLE = "Give --merge a new name and its classes, such as open=grass+hay. A class can go by its id."


@dataclass(frozen=True, eq=False, kw_only=True)
class Merged(Model):
    """Adds up the posteriors that the source gives after its priors and neighbours, and then applies its own rule.

    It serves `classify`, through `predict_block` alone: its scorer is still that of the source's classes.
    `members` are the positions in the source of each class's members.
    """

    source: Model
    members: list[list[int]]

    def __post_init__(self) -> None:
        """The source has been checked."""
        self._share_decisions()

    @classmethod
    def of(cls, model: Model, merges: Merges) -> Self:
        """Any costs are dropped, since they are for the old classes."""
        model.require_probabilities("Merging classes")
        classes, members = _merged(model.classes, _pairs(merges))
        parts = {each.name: getattr(model, each.name) for each in fields(Model)}
        for name in "priors", "totals":
            parts[name] = np.array([parts[name][own].sum() for own in members])
        if cutoff := model.rule.cutoff:
            cutoff = replace(
                cutoff, background=next(k for k, own in enumerate(members) if cutoff.background in own)
            )
        parts |= {"classes": classes, "rule": replace(model.rule.without_costs, cutoff=cutoff)}
        return cls(**parts, source=replace(model, rule=Rule(floor=model.rule.floor)), members=members)

    def predict_block(self, block: Block, outputs: Outputs, threads: int | None = 1) -> Prediction:
        outcomes, posteriors, _ = self.source.predict_block(block, Outputs(probabilities=np.float64), threads)
        assert posteriors is not None
        # In place, since a window's posteriors are most of a thread's memory.
        for first, *others in self.members:
            for k in others:
                posteriors[first] += posteriors[k]
        for k, (first, *_) in enumerate(self.members):  # which are in rising order
            posteriors[k] = posteriors[first]
        novel, nodata = (outcomes == len(posteriors) + NO_CLASS.index(name) for name in ("novel", "nodata"))
        return self.predictor.from_posteriors(posteriors[: len(self.members)], novel, ~nodata, outputs)


def _pairs(merges: Merges) -> list[tuple[str, list[Any]]]:
    """Each new name, with the names or ids of its members."""
    if isinstance(merges, Mapping):
        given = list(merges.items())
    else:
        given = [str(text).partition("=")[::2] for text in ([merges] if isinstance(merges, str) else merges)]
    pairs = []
    for name, members in given:
        several = isinstance(members, Iterable) and not isinstance(members, str)
        listed = list(members) if several else str(members).split("+")
        if not (str(name).strip() and listed and all(str(each).strip() for each in listed)):
            raise InputError(f"The merge '{name}' lacks a name or a class. {EXAMPLE}")
        pairs.append((str(name).strip(), listed))
    return pairs


def _merged(old: Classes, pairs: list[tuple[str, list[Any]]]) -> tuple[Classes, list[list[int]]]:
    """A merged class takes the place, id and colour of the member that is named first."""
    ids, names, members = list(old.ids), list(old.names), {k: [k] for k in range(len(old))}
    merged = set[int]()
    for name, listed in pairs:
        own = [old.find(label) for label in listed]
        for k in own:
            if k in merged:
                raise InputError(f"The class '{old.names[k]}' is merged twice. Name it once in --merge.")
            merged.add(k)
            del members[k]
        members[own[0]], names[own[0]] = own, name
        if not old.text and re.fullmatch(r"-?\d+", name):
            ids[own[0]] = int(name)
    kept = sorted(members)
    if len(kept) < 2:
        raise InputError("Merging every class leaves nothing to decide. Keep one out of --merge.")
    for keys in [canonical(names[k]) for k in kept], [ids[k] for k in kept]:
        if twice := [key for key, count in Counter(keys).items() if count > 1]:
            raise InputError(
                f"Two classes would be called '{twice[0]}'. Choose another name, or join them in one --merge."
            )
    new_ids, new_names, colors = zip(*((ids[k], names[k], old.colors[k]) for k in kept), strict=True)
    return Classes(new_ids, new_names, colors, old.text), [members[k] for k in kept]
