"""Decision trees that vote."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriori import kernels
from posteriori.densities.scorer import Scorer
from posteriori.errors import InputError

LEAF = -1
BLOCK = 512  # rows that go down a tree together
CHUNK_VOTES = 100_000


@dataclass(frozen=True, eq=False)
class ForestScorer(Scorer):
    """Scores are ln(votes / shares + floor), with the votes summed over the trees.

    Attributes
    ----------
    center, scale
        Features are framed by them, and then rounded to float32. A missing value counts as the centre.
    trees
        Their number.
    splits
        The feature that each node tests, or −1 for a leaf. The roots come first, and then the two children of
        each split in turn.
    thresholds
        For each split. A greater value goes to the second child.
    leaves
        For each leaf, its row of `votes`.
    shares
        The classes' shares in the fit.
    """

    center: np.ndarray
    scale: np.ndarray
    trees: int
    splits: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    votes: np.ndarray
    shares: np.ndarray
    floor: float = 0.5
    tag = "forest"

    def __post_init__(self) -> None:
        d = len(self._settle("center", None))
        self._settle("scale", d)
        splits, votes = self._settle("splits", None, dtype=int), self._settle("votes", None, None)
        inner = np.flatnonzero(splits != LEAF)
        self._settle("thresholds", len(inner))
        leaves = self._settle("leaves", len(splits) - len(inner), dtype=int)
        shares = self._settle("shares", votes.shape[1])
        vars(self).update(trees=int(self.trees), floor=float(self.floor))
        # The kernel checks no bounds, and ends only because every child comes after its parent.
        children = self.trees + 2 * np.arange(len(inner))
        whole = len(splits) == self.trees + 2 * len(inner) and (inner < children).all()
        within = LEAF <= splits.min() <= splits.max() < d and 0 <= leaves.min() <= leaves.max() < len(votes)
        sound = 0 <= votes.min() <= votes.max() <= 1 and shares.min() > 1e-100 and 0 <= self.floor <= 1
        if not (whole and within and sound):
            raise InputError("The nodes of the forest do not make trees that vote.")

    @classmethod
    def of(cls, forest: Any) -> Self:
        """From a fitted forest of scikit-learn's, with its own votes."""
        trees = [each.tree_ for each in forest.estimators_]
        features = np.concatenate([tree.feature for tree in trees])
        thresholds = np.concatenate([tree.threshold for tree in trees])
        votes = np.vstack([tree.value[tree.feature < 0, 0] for tree in trees])
        order = _breadth_first(trees, features >= 0)
        leaf = features[order] < 0
        as_bytes = votes.view(f"V{votes[0].nbytes}").ravel()  # which sort far faster than rows
        _, first, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
        return cls(
            center=np.zeros(forest.n_features_in_),
            scale=np.ones(forest.n_features_in_),
            trees=len(trees),
            splits=np.maximum(features[order], LEAF),
            thresholds=_float32_below(thresholds[order[~leaf]]),
            leaves=kinds[(features < 0).cumsum()[order[leaf]] - 1],
            votes=votes[first],
            shares=np.ones(votes.shape[1]),
            floor=0,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.shares), len(self.center)

    @property
    def kind(self) -> str:
        return "posterior"

    @property
    def cost(self) -> float:
        return 30 * self.trees * np.log2(len(self.splits) / self.trees + 1)

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        return self.center, self.scale

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, ...]:
        """For the kernel: tree by tree, and with each leaf leading to itself."""
        inner, count = self.splits != LEAF, len(self.splits)
        children = np.where(inner, self.trees + 2 * (inner.cumsum() - 1), np.arange(count))
        tree, start, stop = np.arange(count), 0, self.trees
        while start < stop:
            below = np.repeat(tree[start:stop][inner[start:stop]], 2)
            start, stop = stop, stop + len(below)
            tree[start:stop] = below
        order = np.argsort(tree, kind="stable")
        places = np.argsort(order)
        thresholds, leaves = np.full(count, np.inf, np.float32), np.zeros(count, np.uint32)
        with np.errstate(over="ignore"):
            thresholds[inner], leaves[~inner] = self.thresholds, self.leaves
        links = np.c_[np.maximum(self.splits, 0), places[children]].astype(np.uint32)
        return places[: self.trees].astype(np.uint32), links[order], thresholds[order], leaves[order]

    @cached_property
    def _ballots(self) -> tuple[np.ndarray, ...]:
        """The votes without their zeros, since most leaves have one class."""
        rows, classes = np.nonzero(self.votes)
        starts = np.searchsorted(rows, np.arange(len(self.votes) + 1))
        return starts.astype(np.uint32), classes.astype(np.uint32), self.votes[rows, classes]

    def count_votes(self, x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Rows × classes, for framed rows. With `weights`, counting stops once the weighted lead cannot be lost."""
        self.check_width(x)
        with np.errstate(over="ignore"):
            x = np.ascontiguousarray(x, np.float32)
        totals, space = np.tile(self.floor * self.shares, (len(x), 1)), np.empty((4, BLOCK), np.uint32)
        kernels.vote(
            x, *self._nodes, *self._ballots, np.empty(0) if weights is None else weights, space, totals
        )
        return totals

    def label(self, offsets: np.ndarray, X: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """As `QuickLabels`: fill in the labels, and return which are sure to be those of the scores plus `offsets`."""
        weights, sure = np.exp(offsets) / self.shares, np.empty(len(X), bool)
        for chunk in kernels.slices(len(X), max(CHUNK_VOTES // len(weights), BLOCK)):
            x, norms, _ = self.load(X[chunk])
            count = chunk.stop - chunk.start
            totals = self.count_votes(x[:, :count].T, weights)
            kernels.elect(totals, weights, norms, codes, labels[chunk], sure[chunk])
        return sure

    def score(self, x: np.ndarray, scores: np.ndarray) -> None:
        scores[:] = np.log(np.maximum(self.count_votes(x.T) / self.shares, 1e-300)).T

    def score_gaps(self, X: np.ndarray, relative: bool) -> np.ndarray:
        return self.score_plainly(np.where(np.isnan(X), self.center, X), relative) * ~np.isnan(X).all(axis=1)

    def marginal(self, columns: np.ndarray) -> Self:
        places = np.full(self.shape[1], LEAF)
        places[columns] = np.arange(len(columns))
        inner = self.splits != LEAF
        kept = places[self.splits[inner]] != LEAF
        # A split on another column always goes the way of its centre, which is zero in the frame.
        thresholds = np.where(kept, self.thresholds, np.where(self.thresholds < 0, -1e300, 1e300))
        splits = np.where(inner, np.maximum(places[self.splits], 0), LEAF)
        center, scale = self.center[columns], self.scale[columns]
        return replace(self, center=center, scale=scale, splits=splits, thresholds=thresholds)


def _breadth_first(trees: list[Any], inner: np.ndarray) -> np.ndarray:
    """An order of the nodes of scikit-learn's trees, laid end to end."""
    sizes = np.array([tree.node_count for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
    children += np.repeat(roots, sizes)[:, None]
    levels = [roots]
    while len(parents := levels[-1][inner[levels[-1]]]):
        levels.append(children[parents].ravel())
    return np.concatenate(levels)


def _float32_below(thresholds: np.ndarray) -> np.ndarray:
    """The largest float32 up to each, which divides float32 values just as it does."""
    thresholds = np.minimum(thresholds, np.finfo(np.float32).max)  # infinity sets gaps apart from all numbers
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
