"""Counting outcomes against the truth, a block at a time and in bounded memory."""

from collections.abc import Iterable

import numpy as np

from posteriori.data.labelled import Predicted
from posteriori.densities import Rows, Sample
from posteriori.model import NO_CLASS

BUCKETS = 2003  # more groups than this share buckets, which then count as the groups
MOST_GROUPS = 50_000  # that are counted
KEPT_PROBABILITIES = 1_000_000


class Tally:
    """An outcome is the position of a class or, after those, of one of some other `decisions` or of `NO_CLASS`.

    By default there is such a decision for each column of the costs beyond the classes'.

    Attributes
    ----------
    confusion
        The weight of each true class (rows) and outcome (columns).
    margins
        For each bucket of groups and each class: its hits, its cases that got a class, and the cases given it.
    taken, spent
        For each bucket: the cases that got each of the other decisions, and the cost of all its decisions.
    scored
        The posteriors of all cases that have them or, past a limit, of a sample.
    images
        Each image's hits, cases with data and cases given, by class. What gets no class is missed.
    """

    def __init__(self, classes: int, costs: np.ndarray | None = None, decisions: int | None = None) -> None:
        if decisions is None:
            decisions = 0 if costs is None else costs.shape[1] - classes
        self.classes, self.costs, self.decisions = classes, costs, decisions
        self.confusion = np.zeros((classes, classes + decisions + len(NO_CLASS)))
        self.taken = np.zeros((BUCKETS, decisions))
        self.margins, self.spent = np.zeros((3, BUCKETS, classes)), np.zeros(BUCKETS)
        self.scored: Sample | None = None
        self.images: dict[int, np.ndarray] = {}
        self._groups = np.empty(0, np.int64)

    @classmethod
    def of(
        cls,
        stream: Iterable[Predicted],
        classes: int,
        costs: np.ndarray | None = None,
        decisions: int | None = None,
    ) -> Tally:
        tally = cls(classes, costs, decisions)
        for cases in stream:
            tally.add(cases)
        return tally

    def add(self, cases: Predicted) -> None:
        if cases.outcomes is not None:
            self._count(cases)
        if cases.probabilities is not None:
            self._score(Rows(cases.probabilities.T, cases.y, cases.weights, self.classes, cases.groups))

    def _count(self, cases: Predicted) -> None:
        classes, (y, outcomes, groups, weights) = self.classes, (np.asarray(each) for each in cases[:4])
        cells = y.astype(np.int64) * self.confusion.shape[1] + outcomes
        confusion = np.bincount(cells, weights, self.confusion.size).reshape(classes, -1)
        self.confusion += confusion
        true = confusion[:, :-1].sum(axis=1)  # all but nodata
        if true.any():
            own = np.array([confusion.diagonal(), true, confusion.sum(axis=0)[:classes]])
            self.images[cases.image] = self.images.get(cases.image, 0) + own
        decided = outcomes < classes + self.decisions
        y, outcomes, groups, weights = y[decided], outcomes[decided], groups[decided], weights[decided]
        if len(self._groups) <= MOST_GROUPS:
            self._groups = np.union1d(self._groups, groups[np.diff(groups, prepend=-1) != 0])
        buckets = groups % BUCKETS
        if self.costs is not None:
            self.spent += np.bincount(buckets, weights * self.costs[y, outcomes], BUCKETS)
        if (other := outcomes >= classes).any():
            np.add.at(self.taken, (buckets[other], outcomes[other] - classes), weights[other])
            y, outcomes, buckets, weights = y[~other], outcomes[~other], buckets[~other], weights[~other]
        counted = [(y, weights * (y == outcomes)), (y, weights), (outcomes, weights)]
        sums = [np.bincount(buckets * classes + k, counts, BUCKETS * classes) for k, counts in counted]
        self.margins += np.reshape(sums, self.margins.shape)

    def _score(self, rows: Rows) -> None:
        """Cases with gaps in their posteriors are passed over."""
        if (known := np.isfinite(rows.X).all(axis=1)).any():
            sample = Sample.of(
                rows if known.all() else rows[known], max(KEPT_PROBABILITIES // self.classes**2, 10)
            )
            self.scored = sample if self.scored is None else self.scored + sample

    @property
    def groups(self) -> int | None:
        """How many groups had a decided case, or None for tens of thousands."""
        return len(self._groups) if len(self._groups) <= MOST_GROUPS else None
