"""Labelled data that can be read more than once, a block at a time."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np

from posteriori.decisions.applying import Decision
from posteriori.densities import Rows, Sample
from posteriori.model import Classes, Features, Model
from posteriori.model.summary import Summary


@dataclass
class Labelled:
    """Attributes:
    drawn: The labels were drawn where it suited, so their shares say nothing about the priors.
    summary: What the reader has to tell, once the blocks have been read to the end.
    """

    features: Features
    classes: Classes
    blocks: Callable[[], Iterable[Rows]]
    drawn: bool = False
    summary: Summary = field(default_factory=lambda: Summary(row="row", unit="row", notes=[], warnings=[]))

    def sample(self) -> Sample:
        """As many rows as choosing a method needs, in bounded memory."""
        classes, d = len(self.classes), len(self.features)
        capacity = int(np.clip(8e6 / classes / d, 1000, 20_000))
        nothing = Rows(np.empty((0, d), np.uint8), np.empty(0, int), np.empty(0), classes)
        samples = (Sample.of(block, capacity) for block in self.blocks())
        return reduce(operator.add, samples, next(samples, Sample.of(nothing, capacity)))

    def grouped(self) -> Iterator[Rows]:
        """The blocks, with each row as a group of its own where it has no other."""
        return (
            rows if rows.groups is not None else replace(rows, groups=units) for rows, units in self._units()
        )

    def part(self, units: np.ndarray, *, inside: bool) -> Self:
        """The rows of some units, or of all the others."""
        return replace(
            self, blocks=lambda: (rows[np.isin(own, units) == inside] for rows, own in self._units())
        )

    def decided(self, model: Model) -> Iterator[tuple[Rows, Decision]]:
        """Each block, in groups, with what a model makes of it. Labels are positions among its outcomes."""
        for rows in filter(len, self.grouped()):
            yield rows, model.decide(rows.X, np.arange(len(model.classes) + 2), ratios=True, threads=None)

    def _units(self) -> Iterator[tuple[Rows, np.ndarray]]:
        done = 0
        for rows in self.blocks():
            yield rows, np.arange(done, done + len(rows)) if rows.groups is None else rows.groups
            done += len(rows)
