"""Counting outcomes against the truth, a block at a time and in bounded memory."""

import numpy as np

from posteriori.densities import Rows, Sample

BUCKETS = 2003  # more units than this share buckets, which are then resampled in their place
KEPT_PROBABILITIES = 1_000_000
APART = ("rejected", "novel", "nodata")


class Tally:
    """An outcome is the position of a class or, after the classes, of one of `APART`.

    Attributes:
        confusion: The weight of each true class (rows) and outcome (columns).
        margins: For each bucket of units and each class: its hits, its decided cases, and the cases given it.
        scored: The posteriors of all cases that have them or, past a limit, of a sample.
        images: For a folder, each image's hits, decided cases and cases given, by class.
    """

    def __init__(self, classes: int, costs: np.ndarray | None = None) -> None:
        self.classes, self.costs = classes, costs
        self.confusion = np.zeros((classes, classes + len(APART)))
        self.margins, self.spent = np.zeros((3, BUCKETS, classes)), np.zeros(BUCKETS)
        self.scored: Sample | None = None
        self.images: dict[str, np.ndarray] = {}
        self._lowest_units = np.empty(0, np.int64)

    def add(
        self,
        y: np.ndarray,
        outcomes: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray | None = None,
        probabilities: np.ndarray | None = None,
        image: str | None = None,
    ) -> None:
        """Cases, or sets of like cases with their counts as weights. See `score` for probabilities."""
        classes, weights = self.classes, np.ones(len(y)) if weights is None else weights
        y, outcomes = y.astype(np.int64), outcomes.astype(np.int64)
        self.confusion += np.bincount(y * (classes + 3) + outcomes, weights, self.confusion.size).reshape(
            classes, -1
        )
        if probabilities is not None:
            seen = outcomes < classes + 2
            self.score(y[seen], probabilities[:, seen], weights[seen])
        decided = outcomes < classes
        y, outcomes, units, weights = y[decided], outcomes[decided], units[decided], weights[decided]
        if len(self._lowest_units) <= BUCKETS:
            self._lowest_units = np.union1d(self._lowest_units, units[np.diff(units, prepend=-1) != 0])
        buckets, each = units % BUCKETS, [(y, weights * (y == outcomes)), (y, weights), (outcomes, weights)]
        for margin, (which, counts) in zip(self.margins, each, strict=True):
            margin += np.bincount(buckets * classes + which, counts, margin.size).reshape(margin.shape)
        if image is not None:
            own = np.array([np.bincount(which, counts, classes) for which, counts in each])
            self.images[image] = self.images.get(image, 0) + own
        if self.costs is not None:
            self.spent += np.bincount(buckets, weights * self.costs[y, outcomes], BUCKETS)

    def score(self, y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> None:
        """The posteriors of some cases, with a row for each class. Cases with gaps are passed over."""
        known = np.isfinite(probabilities).all(axis=0)
        if known.any():
            weights = np.ones(len(y)) if weights is None else weights
            rows = Rows(probabilities.T, y, weights, self.classes)[known]
            sample = Sample.of(rows, max(KEPT_PROBABILITIES // self.classes**2, 10))
            self.scored = sample if self.scored is None else self.scored + sample

    @property
    def units(self) -> int | None:
        """How many units had a decided case, or None for thousands."""
        return len(self._lowest_units) if len(self._lowest_units) <= BUCKETS else None
