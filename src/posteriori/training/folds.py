"""Splitting labelled rows for cross-validation, with each independent group kept whole."""

import math
import operator
import time
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from posteriori.data.groups.copies import Numbering
from posteriori.densities import Density, Family, Rows, Sample, Scorer
from posteriori.densities.blend import Blend
from posteriori.densities.moments import Moments, ratio
from posteriori.densities.rows import repeated
from posteriori.densities.sparse import SparseRows
from posteriori.model import Model
from posteriori.progress import tracked
from posteriori.threads import Workers

ROW_FOLDS, GROUP_FOLDS = 5, 10  # groups are often few, so a fold should lose few of them
MANY_IMAGES = 20  # from which five folds lose little, and save half the fits
VALIDATION_ROWS, VALIDATION_PIXELS = 5_000, 20_000
MOST_REPEATS = 20_000  # rows, up to which those that are equal by chance are all dealt out
LOPSIDED = 0.9  # of a class, in one group
SLOW_FOLD = 0.02  # seconds
WORTH_THREADS = 100_000  # values; a fit to fewer mostly holds the interpreter lock
NEVER = -1  # the fold of rows that always stay in training


class Folds:
    """Some rows, dealt into folds.

    Attributes
    ----------
    validation
        The held-out rows on which fits are scored. Their `groups` are numbered from zero.
    fold, groups
        The fold of each of those rows, and its group as it was given.
    whole
        Whether they are all of the rows that can be held out.
    pixels
        Whether the rows are pixels.
    threads
        How many folds may be fitted at once.
    """

    def __init__(
        self,
        rows: Rows,
        pixels: bool = False,
        copies: Numbering | None = None,
        images: int = 0,
        threads: int = 1,
    ) -> None:
        self.pixels, self.threads, grouped = pixels, threads, rows.groups is not None
        self.rows, numbers, fold = (
            _by_group(rows, ROW_FOLDS if images >= MANY_IMAGES else GROUP_FOLDS)
            if grouped
            else _by_row(rows, copies)
        )
        self._fold, self._summaries = fold, dict[Hashable, dict[int, Any]]()
        self._folds, self._fits = np.unique(fold), dict[tuple[str, int], Scorer]()
        # A row can be held out only if its class is still known once its fold is gone.
        counts = np.zeros((fold.max() + 2, rows.n_classes), int)
        np.add.at(counts, (fold, self.rows.y), 1)
        self._left = counts.sum(axis=0) - counts
        fair = np.flatnonzero((fold != NEVER) & (self._left[fold, self.rows.y] > 0))
        most = (VALIDATION_PIXELS if pixels else VALIDATION_ROWS) // int(np.count_nonzero(rows.totals)) + 1
        sample = Sample.of(replace(self.rows[fair], groups=fair), most)
        drawn, self.whole = sample.rows, sample.whole
        self.validation = replace(drawn, groups=np.unique(numbers[drawn.groups], return_inverse=True)[1])
        self.fold = fold[drawn.groups]
        self.groups = (numbers if self.rows.groups is None else self.rows.groups)[drawn.groups]

    @cached_property
    def held_out(self) -> dict[int, np.ndarray]:
        """The positions among the validation rows of each fold's rows."""
        return {int(fold): np.flatnonzero(self.fold == fold) for fold in np.unique(self.fold)}

    @cached_property
    def undersampled(self) -> np.ndarray:
        """The classes that some fold leaves with fewer rows than features, and under half of their own.

        A covariance fitted there is far worse than the final one, so the fold misjudges it.
        """
        left = self._left[list(self.held_out)]
        counts = np.bincount(self.rows.y, minlength=self.rows.n_classes)
        return ((left > 0) & (left <= self.rows.X.shape[1]) & (left < counts / 2)).any(axis=0)

    @property
    def misleading(self) -> bool:
        """Whether so many classes are undersampled that the folds should not choose the model."""
        return bool(self.undersampled.sum() > np.count_nonzero(self.rows.totals) / 4)

    def of_first(self, count: int) -> Folds:
        """The same folds with their first few columns, dense."""
        own = copy(self)
        own.rows, own.validation = (
            rows.columns(slice(count)).dense() for rows in (self.rows, self.validation)
        )
        own._summaries, own._fits = {}, {}
        return own

    def knows(self, fold: int) -> np.ndarray:
        """Which classes keep some rows without a fold."""
        return self._left[fold] > 0

    def fold_of(self, groups: np.ndarray) -> np.ndarray:
        """The folds of some groups. One that the sample missed is in no fit, so any fold will do."""
        known, folds = self._group_folds
        places = np.searchsorted(known, groups).clip(max=len(known) - 1)
        return np.where(known[places] == groups, folds[places], self.fold[0])

    @cached_property
    def _group_folds(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.rows.groups is not None
        known, first = np.unique(self.rows.groups, return_index=True)
        return known, self._fold[first]

    def fit(self, family: Family, fold: int) -> Scorer:
        """A family fitted without one fold. Each fold is summarised once; the rest is addition."""
        if isinstance(family, Blend):
            return family.of([self.fit(member, fold) for member in family.members])
        if (repr(family), fold) in self._fits:
            return self._fits[repr(family), fold]
        if family.statistics not in self._summaries:
            parts = {number: family.summarize(self.rows[self._fold == number]) for number in self._folds}
            self._summaries[family.statistics] = {
                out: reduce(operator.add, (part for number, part in parts.items() if number != out))
                for out in self.held_out
            }
        scorer = family.estimate(self._summaries[family.statistics][fold])
        if not isinstance(scorer, Density):  # densities are tried by the hundred, and too large to keep
            self._fits[repr(family), fold] = scorer
        return scorer

    def each[Result](self, work: Callable[[int], Result], doing: str) -> list[Result]:
        """Some work on each held-out fold. The first shows whether the rest are worth threads and a progress bar.

        It also leaves the summaries that the others share.
        """
        (first, *others), start = self.held_out, time.perf_counter()
        results, seconds = [work(first)], time.perf_counter() - start
        slow = seconds > SLOW_FOLD
        workers = Workers(self.threads if slow and math.prod(self.rows.X.shape) >= WORTH_THREADS else 1)
        return results + list(tracked(workers.map(work, others), doing, len(others), slow))

    def model(self, like: Model, family: Family, fold: int) -> Model:
        """A model of features, with the priors of another, that has not seen one fold."""
        priors = like.priors * self.knows(fold)
        if not priors.any():
            return like.without_context
        return replace(like.without_context, scorer=self.fit(family, fold), priors=priors / priors.sum())

    def scores(self, family: Family, fold: int, relative: bool = True) -> tuple[np.ndarray, float]:
        """Scores of a fold's validation rows, with a row for each class, and the scorer's cost."""
        scorer = self.fit(family, fold)
        scores = scorer.scores(self.validation.X[self.held_out[fold]], relative=relative)
        scores[~self.knows(fold)] = -1e300
        return scores, scorer.cost


def column_order(rows: Rows) -> list[int]:
    """The columns by the share of their variance that the classes explain. Sparse ones get no order.

    Random draws go by place. In this order, neither the table's own nor its names and units have a say in them.
    """
    if isinstance(rows.X, SparseRows):
        return []
    with np.errstate(all="ignore"):
        _, within, between = Moments.of(rows, diagonal=True).overall
        return np.argsort(ratio(between, within + between).round(5), kind="stable").tolist()


def mainstays(sizes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which groups are nearly all of a class, given a size and a class for each group's part of one."""
    return sizes > LOPSIDED * np.bincount(y, sizes)[y]


def _by_group(rows: Rows, count: int) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Deal the groups out class by class, large ones first, so that every fold gets its share of each."""
    assert rows.groups is not None
    numbers = np.unique(rows.groups, return_inverse=True)[1]
    pairs, sizes = np.unique(numbers * rows.n_classes + rows.y, return_counts=True)
    group, y = np.divmod(pairs, rows.n_classes)
    spread = np.bincount(y)[y]  # over how many groups the class lies
    rarest = np.lexsort((spread, group))[np.flatnonzero(np.diff(group, prepend=-1))]
    order = np.lexsort((-sizes[rarest], y[rarest]))
    # A polygon that is nearly all of its class stays in: without it, the others would have one rival fewer.
    order = order[~(mainstays(sizes, y)[rarest] & (np.bincount(group) == 1))[order]]
    fold = np.full(len(rarest), NEVER)
    fold[order] = np.arange(len(order)) % count
    return rows, numbers, fold[numbers]


def _by_row(rows: Rows, copied: Numbering | None) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Copied rows stay together, or a fit would be scored on rows that it has seen. Others are dealt out singly."""
    order = column_order(rows)
    rows = rows.columns(order).distinct().columns(np.argsort(order)) if order else rows.distinct()
    rows = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), rows.y))]
    if not copied:
        rows = repeated(rows, MOST_REPEATS)
    numbers = np.arange(len(rows))
    if copied:  # copies may still differ in their class, or in a column that counts the rows
        _, first, inverse = np.unique(copied(rows.X), return_index=True, return_inverse=True)
        numbers = first.argsort().argsort()[inverse]
    return rows, numbers, np.where(np.bincount(rows.y)[rows.y] > 1, numbers % ROW_FOLDS, NEVER)
