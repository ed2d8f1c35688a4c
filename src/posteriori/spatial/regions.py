"""The regions of a map, and sums over each, as its rows arrive. A region's pixels join along their sides."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from posteriori import kernels

STRIP = 2**20  # pixels that are taken at once
# From a pixel to a neighbour in each direction of the Crofton formula, as x and y, in the order of their angles.
DIRECTIONS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)])
# The rows of `Sums.table`. PAIRS count the neighbours within a region, in each of the DIRECTIONS.
PIXELS, X, Y, PAIRS, LAYERS = 0, 1, 2, slice(3, 7), slice(7, None)


class Patches(NamedTuple):
    """The regions of one window: the place of each one's first pixel in the whole map, and each layer's sums.

    A minimum size absorbs only whole regions, so each patch lies within one region of the finished map.
    The layers need therefore not wait for that map, nor be read again.
    """

    seeds: np.ndarray
    sums: np.ndarray


class Sums(NamedTuple):
    """Some regions: the place of each one's first pixel in reading order, its value, and its column of sums."""

    seeds: np.ndarray
    values: np.ndarray
    table: np.ndarray

    def of(self, chosen: np.ndarray) -> Sums:
        return Sums(self.seeds[chosen], self.values[chosen], self.table[:, chosen])


class _Runs:
    """The runs of some rows, each with the number of its region. `known` are the parents of the first runs."""

    def __init__(self, labels: np.ndarray, known: np.ndarray | None = None) -> None:
        begins = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
        self.starts = np.flatnonzero(begins)
        self.values = labels.ravel()[self.starts]
        bounds, count = np.append(self.starts, labels.size), len(self.starts)
        self.lengths = np.diff(bounds)
        self.pairs, self.corners = np.zeros((3, count), np.int32), np.full((2, count), -1, np.int32)
        parents = np.arange(count)
        if known is not None:
            parents[: len(known)] = known
        kernels.connect(bounds, self.values, labels.shape[1], parents, self.pairs, self.corners)
        is_first = parents == np.arange(count)
        self.firsts = np.flatnonzero(is_first)
        self.regions = (is_first.cumsum() - 1)[parents]

    def total(self, of_runs: np.ndarray) -> np.ndarray:
        return np.bincount(self.regions, of_runs)


def patches(labels: np.ndarray, layers: Iterable[np.ndarray], top: int, left: int, width: int) -> Patches:
    """Sum some layers over the regions of a window, which lies in a map of that `width`."""
    runs = _Runs(labels)
    rows, columns = np.divmod(runs.starts[runs.firsts], labels.shape[1])
    with np.errstate(all="ignore"):  # nodata may hold anything
        sums = [runs.total(np.add.reduceat(layer.ravel(), runs.starts, dtype=float)) for layer in layers]
    return Patches((rows + top) * width + columns + left, np.array(sums))


class RegionFinder:
    """Holds only the regions that reach the latest row, which are called open."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._height, self._width = shape
        self._top, self._layers, self._waiting = 0, 0, deque[Patches]()
        self._open: _Open | None = None

    def add_patches(self, window: Patches) -> None:
        """They must come before their rows."""
        self._layers = len(window.sums)
        self._waiting.append(window)

    def add_rows(self, rows: np.ndarray) -> Iterator[Sums]:
        """Take the next rows, and give the regions that are now complete."""
        for strip in kernels.slices(len(rows), max(STRIP // self._width, 1)):
            yield self._add_strip(rows[strip])

    def _add_strip(self, rows: np.ndarray) -> Sums:
        earlier, width = self._open, self._width
        labels = rows if earlier is None else np.vstack([earlier.row, rows])
        runs = _Runs(labels, None if earlier is None else earlier.parents)
        self._top += len(rows)
        offset = (self._top - len(labels)) * width
        table = np.vstack([_geometry(runs, offset, width, earlier), self._take_patches(runs, offset)])
        found = Sums(runs.starts[runs.firsts] + offset, runs.values[runs.firsts], table)

        sides, lower = np.nonzero(runs.corners >= 0)
        corners = np.array([2 * sides + 1, runs.corners[sides, lower], lower])
        if earlier is not None:
            continued = runs.regions[earlier.leaders]
            np.add.at(table.T, continued, earlier.sums.table.T)
            np.minimum.at(found.seeds, continued, earlier.sums.seeds)
            corners = np.hstack([earlier.corners, corners])
        # Pixels that touch at a corner are a pair once they prove to be of one region.
        corners[1:] = runs.regions[corners[1:]]
        within = corners[1] == corners[2]
        np.add.at(table[PAIRS], tuple(corners[:2, within]), 1)
        if self._top == self._height:
            return found

        last = runs.regions[np.searchsorted(runs.starts, labels.size - width) :]
        still_open, leaders = np.unique(last, return_index=True)
        leader_of = np.full(len(found.seeds), -1)
        leader_of[still_open] = leaders
        corners[1:] = leader_of[corners[1:]]
        undecided = corners[:, ~within & (corners >= 0).all(axis=0)]
        self._open = _Open(labels[-1].copy(), leader_of[last], leaders, found.of(still_open), undecided)
        return found.of(leader_of < 0)

    def _take_patches(self, runs: _Runs, offset: int) -> np.ndarray:
        """The sums of the patches that start in the rows so far, by region."""
        taken = []
        for _ in range(len(self._waiting)):
            seeds, sums = self._waiting.popleft()
            count = np.searchsorted(seeds, self._top * self._width)
            taken.append(Patches(seeds[:count], sums[:, :count]))
            if count < len(seeds):
                self._waiting.append(Patches(seeds[count:], sums[:, count:]))
        table = np.zeros((self._layers, len(runs.firsts)))
        if taken:
            seeds, sums = map(np.hstack, zip(*taken, strict=True))
            regions = runs.regions[np.searchsorted(runs.starts, seeds - offset, "right") - 1]
            table[:] = [np.bincount(regions, layer, len(runs.firsts)) for layer in sums]
        return table


class _Open(NamedTuple):
    """The regions that reach the latest `row`. Each goes by its first run there, its leader.

    `parents` has the leader of each run. `corners` has a direction and two leaders for each place where two
    regions of one value touch, since they may yet join.
    """

    row: np.ndarray
    parents: np.ndarray
    leaders: np.ndarray
    sums: Sums
    corners: np.ndarray


def _geometry(runs: _Runs, offset: int, width: int, earlier: _Open | None) -> np.ndarray:
    """The rows of `Sums.table` before the layers. A pixel's centre lies half a pixel from its corner."""
    rows, columns = np.divmod(runs.starts + offset, width)
    lengths = runs.lengths.astype(float)
    if earlier is not None:  # whose row has been counted
        lengths[: len(earlier.parents)] = 0
    x, y = lengths * (columns + lengths / 2), lengths * (rows + 0.5)
    return np.array([runs.total(each) for each in (lengths, x, y, np.maximum(lengths - 1, 0), *runs.pairs)])


def crofton_perimeters(table: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """From how often lines in four directions cross each region's outline.

    `steps` are the vectors along a pixel's two sides: one pair for all regions, or a pair for each.
    """
    vectors = DIRECTIONS @ steps
    lengths = np.linalg.norm(vectors, axis=-1)
    cosines = (
        np.sum(vectors * np.roll(vectors, -1, axis=-2), axis=-1) / lengths / np.roll(lengths, -1, axis=-1)
    )
    angles = np.arccos(
        cosines * [1, 1, 1, -1]
    )  # to the next direction; after the last comes the first, reversed
    area = lengths[..., :1] * lengths[..., 2:3] * np.sin(angles[..., :1] + angles[..., 1:2])
    # Each direction stands for the angles that are nearest to it, and its lines lie area / length apart.
    weights = (angles + np.roll(angles, 1, axis=-1)) / 2 * area / lengths
    entries = table[PIXELS] - table[PAIRS]
    return np.sum(entries.T * weights, axis=-1)
