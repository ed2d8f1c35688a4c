"""Recognising labels that a model was trained on, from a few hashes rather than the data."""

from collections.abc import Iterable, Iterator

import numpy as np

from posteriori.densities import Rows

KEPT = 256
SMALL_GROUP = 5  # rows; a smaller group of pixels may recur by chance


class Fingerprints:
    """The lowest hashes of the units that pass through `watch`. Low hashes are a fair sample of any data."""

    def __init__(self) -> None:
        self._lowest = np.empty(0, np.uint64)

    def watch(self, blocks: Iterable[Rows]) -> Iterator[Rows]:
        self._lowest = np.empty(0, np.uint64)
        for rows in blocks:
            merged = np.concatenate([self._lowest, _hashes(rows)])
            self._lowest = np.partition(merged, 4 * KEPT)[: 4 * KEPT] if len(merged) > 4 * KEPT else merged
            yield rows

    @property
    def record(self) -> str:
        """The hashes that occur once. Rows that repeat within the data would also recur in new data."""
        hashes, counts = np.unique(self._lowest, return_counts=True)
        return " ".join(f"{each:x}" for each in hashes[counts == 1][:KEPT])

    def overlap(self, record: str) -> bool:
        """Whether many of these units are among those of a record."""
        known = np.array([int(each, 16) for each in record.split()], np.uint64)
        comparable = self._lowest[self._lowest <= known.max(initial=0)]
        shared = np.isin(comparable, known).sum()
        return bool(shared >= min(3, len(known)) and shared > 0.3 * min(len(comparable), len(known)) > 0)


def _hashes(rows: Rows) -> np.ndarray:
    mixers = np.random.default_rng(0).integers(2**63, size=rows.X.shape[1], dtype=np.uint64) * 2 + 1
    with np.errstate(over="ignore"):
        hashes = (rows.X.astype(np.float32) + 0).view(np.uint32) @ mixers
    hashes = (hashes ^ (hashes >> 29)) * np.uint64(0xBF58476D1CE4E5B9)
    if rows.groups is not None and len(rows) >= SMALL_GROUP * len(groups := np.unique(rows.groups)):
        sums = np.zeros(len(groups), np.uint64)
        np.add.at(sums, np.searchsorted(groups, rows.groups), hashes)
        hashes = sums
    return hashes >> 16
