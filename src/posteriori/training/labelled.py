"""Labelled data that can be read more than once, a block at a time."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori.decisions.applying import Decision
from posteriori.densities import Rows, Sample
from posteriori.model import Classes, Features, Model
from posteriori.model.context import Context, View
from posteriori.model.smoothing import decide_view
from posteriori.model.summary import Summary

REMEMBERED_BYTES = 220e6


class Patch(NamedTuple):
    """The labelled pixels of one window: their rows, and their places among the view's inner pixels."""

    rows: Rows
    places: np.ndarray
    view: View
    image: int


@dataclass
class Labelled:
    """Attributes:
    drawn: The labels were drawn where it suited, so their shares say nothing about the priors.
    summary: What the reader has to tell, once the blocks have been read to the end.
    patches: For pixels, the same data with their surroundings, under any context.
    context: The one under which the blocks are read.
    lost: For pixels, how many of each class were nodata or masked, once the blocks have been read.
    """

    features: Features
    classes: Classes
    blocks: Callable[[], Iterable[Rows]]
    drawn: bool = False
    summary: Summary = field(default_factory=lambda: Summary(row="row", unit="row", notes=[], warnings=[]))
    patches: Callable[[Context], Iterable[Patch]] | None = None
    context: Context = field(default_factory=Context)
    lost: Callable[[], np.ndarray] | None = None

    def sample(self) -> Sample:
        """As many rows as choosing a method needs, in bounded memory. The context has no say in which."""
        classes, d = len(self.classes), len(self.features)
        capacity = int(np.clip(8e6 / classes / (d // self.context.depth), 1000, 20_000))
        nothing = Rows(np.empty((0, d), np.uint8), np.empty(0, int), np.empty(0), classes)
        return self.fold(partial(Sample.of, capacity=capacity)) or Sample.of(nothing, capacity)

    def fold(self, summarize: Callable[[Rows], Any]) -> Any:
        """The sum of the blocks' statistics, or None if there are no blocks."""
        parts = map(summarize, self.blocks())
        return reduce(operator.add, parts, next(parts, None))

    def remembered(self) -> Self:
        """The same data, read only once if they fit in a little memory."""
        memory: list[list[Rows]] = []

        def blocks() -> Iterator[Rows]:
            kept, size = list[Rows](), 0
            for rows in self.blocks():
                size += rows.X.nbytes + 24 * len(rows)
                kept = [*kept, rows] if size <= REMEMBERED_BYTES else []
                yield rows
            memory.extend([kept] * (size <= REMEMBERED_BYTES))

        return replace(self, blocks=lambda: memory[0] if memory else blocks())

    def grouped(self) -> Iterator[Rows]:
        """The blocks, with each row as a group of its own where it has no other."""
        return (
            rows if rows.groups is not None else replace(rows, groups=units) for rows, units in self._units()
        )

    def under(self, context: Context, *, anew: bool = False) -> Self:
        """The same pixels with the features of another context. `anew` says that the patches have changed."""
        patches, bands = self.patches, Features(self.features[: len(self.features) // self.context.depth])
        if patches is None:
            return self
        if (context.scales, context.normalize) == (self.context.scales, self.context.normalize) and not anew:
            return replace(self, context=context)

        def blocks() -> Iterator[Rows]:
            return (patch.rows for patch in patches(replace(context, smooth=0)))

        return replace(self, features=context.features(bands), blocks=blocks, context=context)

    def part(self, units: np.ndarray, *, inside: bool) -> Self:
        """The rows of some units, or of all the others."""
        if self.patches is None:
            return replace(
                self, blocks=lambda: (rows[np.isin(own, units) == inside] for rows, own in self._units())
            )

        def keep(patch: Patch) -> Patch:
            kept = np.isin(patch.rows.groups, units) == inside  # type: ignore[arg-type]
            return patch._replace(rows=patch.rows[kept], places=patch.places[kept])

        return self._with_patches(keep)

    def relabelled(self, classes: Classes) -> Self:
        """The same data, with each class matched to one of some others."""
        places = np.array(classes.match(self.classes))

        def relabel(rows: Rows) -> Rows:
            return replace(rows, y=places[rows.y], n_classes=len(classes))

        if self.patches is None:
            return replace(self, classes=classes, blocks=lambda: map(relabel, self.blocks()))
        data, lost = self._with_patches(lambda patch: patch._replace(rows=relabel(patch.rows))), self.lost
        return replace(
            data, classes=classes, lost=lost and (lambda: np.bincount(places, lost(), len(classes)))
        )

    def decided(self, model: Model, probabilities: type | None = None) -> Iterator[tuple[Rows, Decision]]:
        """Each block, in groups, with what a model makes of it. Labels are positions among its outcomes."""
        return ((rows, decision) for _, rows, decision in self.decided_by_image(model, probabilities))

    def decided_by_image(
        self, model: Model, probabilities: type | None = None, threads: int | None = None
    ) -> Iterator[tuple[int, Rows, Decision]]:
        """As `decided`, with the number of each block's image first. A table or a scene is image 0."""
        outcomes = np.arange(len(model.classes) + 2)
        options: dict[str, Any] = {"probabilities": probabilities, "ratios": True}
        if self.patches is None:
            for rows in filter(len, self.grouped()):
                yield 0, rows, model.decide(rows.X, outcomes, threads=threads, **options)
            return
        smooth = model.context.smooth
        for rows, places, view, image in self.patches(model.context):
            if len(rows) and smooth:
                yield image, rows, decide_view(model, view, outcomes, **options).part(places)
            elif len(rows):
                yield image, rows, model.decide(rows.X, outcomes, threads=threads, **options)

    def _with_patches(self, change: Callable[[Patch], Patch]) -> Self:
        patches = self.patches
        assert patches is not None
        return replace(self, patches=lambda context: map(change, patches(context))).under(
            self.context, anew=True
        )

    def _units(self) -> Iterator[tuple[Rows, np.ndarray]]:
        done = 0
        for rows in self.blocks():
            yield rows, np.arange(done, done + len(rows)) if rows.groups is None else rows.groups
            done += len(rows)
