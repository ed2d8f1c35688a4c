"""Labels that touch or cluster, found by matching distances (Linnenbrink et al. 2024).

A map's pixels lie at some distance from the nearest label. A held-out label that has one of its own class much
nearer than that is an easier case than they are. So labels of a class are joined, nearest first, until the
held-out ones are no nearer to the rest than the pixels are.
"""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
import shapely
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

TOLERANCE = 0.05  # the share of labels that may stay too near
MUCH_NEARER = 1.5  # so that labels on a regular grid, all at one distance, do not count as clustered
PROBES, CHECKED = 4000, 128  # places that stand for the map, and those of them that are read for nodata
FRINGE, GAP = 3, 1.3  # how much wider a cluster may grow, to reach a jump in width of at least so much
NARROWEST = 0.2  # the width of the ground that the labels stand for, as a part of its length
MOST_CELLS, MOST_QUERIES = 2000, 300  # of a class, which bound its matrices of distances

Size = tuple[int, int]  # the scene's width and height
HasData = Callable[[int, int], bool]  # at a column and a row


def find_clusters(
    xy: np.ndarray, y: np.ndarray, touching: np.ndarray, size: Size, has_data: HasData
) -> np.ndarray:
    """A cluster's number for each label, from its centre, its class, and the pairs that touch."""
    graph = coo_array((np.ones(touching.shape[1]), touching), (len(y), len(y)))
    patches = connected_components(graph, directed=False)[1]
    centres = np.column_stack([np.bincount(patches, each) / np.bincount(patches) for each in xy.T])
    return _match_distances(centres, y[np.unique(patches, return_index=True)[1]], size, has_data)[patches]


def _match_distances(xy: np.ndarray, y: np.ndarray, size: Size, has_data: HasData) -> np.ndarray:
    rng, members = np.random.default_rng(0), [np.flatnonzero(y == k) for k in np.unique(y)]
    probes = _among(xy, size, rng)
    wanted = KDTree(xy).query(probes)[0]
    nearest = MUCH_NEARER * np.concatenate([KDTree(xy[own]).query(xy[own], [2])[0][:, 0] for own in members])
    by_chance = max(2 / np.sqrt(len(y)), TOLERANCE)  # what scattered labels pass once in hundreds of draws
    if len(probes) >= CHECKED and _excess(nearest, np.ones(len(y)), wanted) > by_chance:
        # Labels that are scattered over an island only seem to cluster within its sea.
        checked = np.array([has_data(column, row) for column, row in probes[:CHECKED].tolist()])
        wanted = wanted[checked[KDTree(probes[:CHECKED]).query(probes)[1]]]
    if len(wanted) < CHECKED or _excess(nearest, np.ones(len(y)), wanted) <= by_chance:
        return np.arange(len(y))

    trees = [_Tree(xy[own], rng) for own in members]
    weights = np.concatenate([tree.weights for tree in trees])

    def far_enough(width: float) -> bool:
        return (
            _excess(np.concatenate([tree.distances(width) for tree in trees]), weights, wanted) <= TOLERANCE
        )

    widths = np.unique(np.concatenate([[0], *(tree.merges[:, 2] for tree in trees)]))
    width = _at_a_gap(widths[bisect_left(widths[:-1], True, key=far_enough) :])
    clusters = np.empty(len(y), np.int64)
    for k, (own, tree) in enumerate(zip(members, trees, strict=True)):
        clusters[own] = tree.cut(width)[tree.cells] * len(trees) + k
    return clusters


def _at_a_gap(widths: np.ndarray) -> float:
    """The first of some rising widths, or a somewhat greater one after which nothing joins for long.

    Far enough apart, the fringe of a cluster would pass for clusters of its own, and be counted as independent.
    """
    jumps = widths[1:] / np.maximum(widths[:-1], 1) * (widths[:-1] <= FRINGE * widths[0])
    return float(widths[jumps.argmax() if jumps.max(initial=0) > GAP else 0])


class _Tree:
    """The labels of one class, joined by complete linkage. Unlike single linkage, that makes no long chains."""

    def __init__(self, xy: np.ndarray, rng: np.random.Generator) -> None:
        side = 0.5
        while len(np.unique(xy // side, axis=0)) > MOST_CELLS:
            side *= 2
        _, first, self.cells = np.unique(xy // side, axis=0, return_index=True, return_inverse=True)
        self.merges = linkage(xy[first], "complete") if len(first) > 1 else np.empty((0, 4))
        self._queries = rng.permutation(len(xy))[:MOST_QUERIES]
        self._apart = cdist(xy[self._queries], xy[first])
        self.weights = np.full(len(self._queries), len(xy) / len(self._queries))

    def cut(self, width: float) -> np.ndarray:
        """Each cell's cluster, where none is wider than this."""
        return fcluster(self.merges, width, "distance") if len(self.merges) else np.zeros(1, int)

    def distances(self, width: float) -> np.ndarray:
        """From some labels to the nearest in another cluster."""
        clusters = self.cut(width)
        return np.where(clusters[self.cells[self._queries], None] == clusters, np.inf, self._apart).min(
            axis=1
        )


def _among(xy: np.ndarray, size: Size, rng: np.random.Generator) -> np.ndarray:
    """Random pixels among the labels. Far beyond them, no way of holding out could show how the map does."""
    hull, length = shapely.multipoints(xy).convex_hull, np.hypot(*np.ptp(xy, axis=0)) + 1
    # Labels along a road are meant for the land beside it too.
    hull = hull.buffer(max((NARROWEST * length - hull.area / length) / 2, 1))
    low, high = np.clip(np.reshape(hull.bounds, (2, 2)), 0, np.subtract(size, 1)).astype(int)
    pixels = rng.integers(low, high + 1, (10 * PROBES, 2))
    return pixels[shapely.contains_xy(hull, *pixels.T)][:PROBES]


def _excess(held_out: np.ndarray, weights: np.ndarray, wanted: np.ndarray) -> float:
    """The one-sided Kolmogorov-Smirnov distance: how many more labels than pixels lie within some distance."""
    order = np.argsort(held_out)
    pixels = np.searchsorted(np.sort(wanted), held_out[order], side="right") / len(wanted)
    return float((weights[order].cumsum() / weights.sum() - pixels).max())
