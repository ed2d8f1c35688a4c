"""Labelled data that can be read more than once, a block at a time, under any context."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori.data.dataset import Labels, Part, Piece, Reader, Truth, image_numbers
from posteriori.data.fingerprints import Fingerprints
from posteriori.data.groups.copies import Numbering, comparable, find_copies
from posteriori.decisions import Outputs
from posteriori.densities import Rows, Sample
from posteriori.densities.sparse import NARROW, SparseRows
from posteriori.model import Classes, Features, Model, Summary
from posteriori.model.matching import look_up
from posteriori.progress import tracked
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

KEPT_PICTURES, KEPT_VALUES = 100, 100_000_000
COPIES = "distinct row"  # the group of a row and its copies


class LabelledBlock(NamedTuple):
    """A block whose chosen cases have labels.

    `y` are positions among the classes. `shapes` are the groups that the labels came with, if some were joined.
    """

    block: Block
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    image: int = 0
    shapes: np.ndarray | None = None

    def where(self, kept: np.ndarray) -> LabelledBlock:
        places = np.flatnonzero(kept)
        chosen = places if self.block.chosen is None else np.asarray(self.block.chosen)[places]
        block = self.block._replace(chosen=chosen)
        shapes = None if self.shapes is None else self.shapes[kept]
        return LabelledBlock(block, self.y[kept], self.weights[kept], self.groups[kept], self.image, shapes)


class Predicted(NamedTuple):
    """Some cases with their true classes and what was made of them: what calibration and assessment read.

    Attributes
    ----------
    outcomes
        The position of each case's class or, after the classes, of one of `NO_CLASS`. None for cases
        that were counted before, and now bring their probabilities.
    weights
        Like cases may come as one, with their count.
    probabilities
        The posteriors, with a row for each class.
    """

    y: np.ndarray
    outcomes: np.ndarray | None
    groups: np.ndarray
    weights: np.ndarray
    image: int = 0
    probabilities: np.ndarray | None = None
    ratios: np.ndarray | None = None


class Task(NamedTuple):
    """A labelled block that is yet to be read. `first` numbers its cases, where they have no groups."""

    reader: Reader
    piece: Piece
    truth: Truth
    places: dict[int, int]
    image: int
    first: int

    def read(self) -> LabelledBlock:
        return self.within(self.reader(self.piece))

    def within(self, block: Block) -> LabelledBlock:
        """The block, with the labelled cases that are not nodata as its chosen ones."""
        truth = self.truth
        usable = truth.known.ravel()
        if block.valid is not None:
            usable = usable & block.in_window(block.valid)
        chosen = slice(None) if usable.all() else np.flatnonzero(usable)
        y = look_up(self.places, truth.ids.ravel()[chosen])
        if truth.groups is None:
            groups = np.arange(self.first, self.first + len(y))
        else:
            groups = np.broadcast_to(truth.groups, truth.known.shape).ravel()[chosen]
        block = block._replace(chosen=None if isinstance(chosen, slice) else chosen)
        return LabelledBlock(block, y, np.ones(len(y)), groups, self.image)


@dataclass(frozen=True)
class LabelledParts:
    """Parts with their labels. `places` are those of the labels' ids among the classes."""

    parts: Sequence[tuple[Part, Labels]]
    places: dict[int, int]
    _kept: list[tuple[Part, Labels]] = field(default_factory=list, repr=False)

    def _opened(self) -> Iterator[tuple[Part, Labels]]:
        """The first few pictures stay open, and so are decoded once for all passes."""
        values = 0
        for i in range(len(self.parts)):
            part, labels = self._kept[i] if i < len(self._kept) else self.parts[i]
            values += len(part.features) * math.prod(part.grid.shape) if part.grid else 0
            if (
                i == len(self._kept) < KEPT_PICTURES
                and values <= KEPT_VALUES
                and getattr(part, "is_picture", False)
            ):
                self._kept.append((part, labels))
            yield part, labels

    def tasks(self, context: Context) -> Iterator[Task]:
        several, done = len(self.parts) > 1, 0
        parts = tracked(self._opened(), "Reading images", len(self.parts), several)
        for (part, labels), image in zip(parts, image_numbers(self.parts), strict=True):
            reader = part.reader(context)
            for piece in tracked(labels.pieces(), "Reading labels", shown=not several):
                if (truth := labels.read(piece)) is not None:
                    # A halo around the whole window would reach into eight more of a file's blocks.
                    own = _around_labels(piece, truth) if part.halo(context) else (piece, truth)
                    yield Task(reader, *own, self.places, image, done)
                    done += int(np.count_nonzero(truth.known))


def _around_labels(window: Any, truth: Truth) -> tuple[Piece, Truth]:
    """The smallest part of a window that holds its labels."""
    rows, columns = (np.flatnonzero(truth.known.any(axis=axis)).tolist() for axis in (1, 0))
    if not rows:
        return window, truth
    crop = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    groups = None if truth.groups is None else np.broadcast_to(truth.groups, truth.known.shape)[crop]
    truth = truth._replace(ids=truth.ids[crop], known=truth.known[crop], groups=groups)
    return type(window)(
        window.col_off + columns[0], window.row_off + rows[0], *truth.known.shape[::-1]
    ), truth


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """Cases with classes, and what is known of them.

    Attributes
    ----------
    context
        That under which `features` and `total` see the cases.
    case, group
        What a case is, "pixel" or "row", and what is held out whole: "polygon", "image" and so on.
    shape
        What the groups were before any were joined.
    drawn
        The labels were drawn where it suited, so their shares say nothing about the priors.
    pictures, images
        Whether the cases are from photographs or slides, and the names of a folder's images.
    summary
        What the training summary is to say of the data.
    lost
        How many labelled cases of each class were nodata or masked.
    memory
        The cases without their neighbours, if they were kept.
    regroup
        Gives the cases of a block the groups that were found, in place of those that the labels came with.
    copies
        Gives rows their groups, where those are a row and its copies.
    filters
        Each holds some groups, and says whether those or all the others are wanted.
    """

    bands: Features
    classes: Classes
    context: Context = field(default_factory=Context)
    case: str = "row"
    group: str = "row"
    shape: str = ""
    drawn: bool = False
    pictures: bool = False
    images: Sequence[str] = ()
    summary: Summary = field(default_factory=lambda: Summary(notes=[], warnings=[]))
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    lost: np.ndarray | None = None
    source: LabelledParts | None = None
    memory: Sequence[LabelledBlock] | None = None
    workers: Workers = field(default_factory=lambda: Workers(1))
    regroup: Callable[[LabelledBlock], np.ndarray] | None = None
    copies: Numbering | None = None
    filters: tuple[tuple[np.ndarray, bool], ...] = ()

    @classmethod
    def of(cls, rows: Rows, features: Features, classes: Classes) -> Self:
        """Rows that are in memory."""
        groups = np.arange(len(rows)) if rows.groups is None else rows.groups
        block = LabelledBlock(Block(rows.X), rows.y, rows.weights, groups)
        group = "row" if rows.groups is None else "group"
        return cls(bands=features, classes=classes, group=group, memory=[block])

    @property
    def features(self) -> Features:
        return self.bands.under(self.context) if self.context.makes_features else self.bands

    def with_copies_joined(self, sample: Rows) -> Self:
        """The rows with their copies as one group, unless chance explains those in a sample of them."""
        if self.group != "row":
            return self
        if (number := find_copies(sample)) is None:
            return self
        note = "Some rows are copies of others. Each counts once when rows are held out, and in intervals and caps."
        summary = self.summary | Summary(notes=[*self.summary["notes"], note])
        return replace(
            self,
            group=COPIES,
            copies=number,
            regroup=lambda each: number(comparable(each.block.cases().rows)),
            summary=summary,
        )

    def under(self, context: Context) -> Self:
        return replace(self, context=context)

    def part(self, groups: np.ndarray, *, inside: bool) -> Self:
        """The cases of some groups, or of all the others."""
        return replace(self, filters=(*self.filters, (groups, inside)))

    def map[Result](self, work: Callable[[LabelledBlock], Result], context: Context) -> Iterator[Result]:
        """Work on each block, in order. The blocks hold bands, with the halo that the context needs."""
        # The work may travel, and should do so without the data.
        filters, regroup, source = self.filters, self.regroup, self.source

        def filtered(labelled: LabelledBlock) -> Result:
            if regroup is not None:
                labelled = labelled._replace(groups=regroup(labelled), shapes=labelled.groups)
            for groups, inside in filters:
                labelled = labelled.where(np.isin(labelled.groups, groups) == inside)
            return work(labelled)

        if source is None or (self.memory is not None and not context.spatial):
            return self.workers.map(filtered, self.memory or ())
        return self.workers.map(lambda task: filtered(task.read()), source.tasks(context))

    def total[Statistics](self, summarize: Callable[[Rows], Statistics]) -> Statistics:
        """The sum of the blocks' statistics."""
        context, classes, grouped = (
            self.context.with_smoothing(0),
            len(self.classes),
            self.group not in ("row", COPIES),
        )

        def work(labelled: LabelledBlock) -> Statistics:
            block, y, weights, groups, *_ = labelled
            X = context.add_features(block).cases().rows
            return summarize(Rows(X, y, weights, classes, groups if grouped else None))

        parts = self.map(work, context)
        if (first := next(parts, None)) is None:
            nothing = np.empty((0, len(self.features)), np.uint8)
            return summarize(Rows(nothing, np.empty(0, int), np.empty(0), classes))
        return reduce(operator.add, parts, first)

    def rows(self) -> Rows:
        return self.total(lambda rows: rows)

    def sample(self) -> Sample:
        """As many rows as choosing a method needs, in bounded memory. The context has no say in which."""
        classes, bands, most = len(self.classes), len(self.bands), 10_000 if self.pictures else 20_000

        def sample(rows: Rows) -> Sample:
            width = NARROW if isinstance(rows.X, SparseRows) else bands
            return Sample.of(rows, int(np.clip(8e6 / classes / width, 1000, most)))

        return self.total(sample)

    def predicted(self, model: Model, outputs: Outputs) -> Iterator[Predicted]:
        """What a model makes of each block, exactly as in `classify`."""

        def work(labelled: LabelledBlock) -> Predicted:
            block, y, weights, groups, image, _ = labelled
            outcomes, probabilities, ratios = model.predict_block(block, outputs)
            return Predicted(y, outcomes, groups, weights, image, probabilities, ratios)

        return self.map(work, model.context)
