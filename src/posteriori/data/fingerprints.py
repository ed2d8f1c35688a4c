"""Recognising labels that a model was trained on, from a few hashes rather than the data."""

import math

import numpy as np

from posteriori.data.groups.copies import row_hashes
from posteriori.densities import Rows
from posteriori.densities.sparse import narrowed

KEPT = 256
SMALL_GROUP = 5  # rows; a smaller group of pixels may recur by chance


class Fingerprints:
    """The lowest hashes of some labelled data. Low hashes are a fair sample of any data, and they merge."""

    def __init__(self, hashes: np.ndarray | None = None) -> None:
        hashes = np.empty(0, np.uint64) if hashes is None else hashes
        self._lowest = np.partition(hashes, 4 * KEPT)[: 4 * KEPT].copy() if len(hashes) > 4 * KEPT else hashes

    @classmethod
    def of(cls, rows: Rows, by_group: bool) -> Fingerprints:
        """Pixels are hashed by group, since single ones recur. Rows of a table are known however they are grouped."""
        return cls(_hashes(rows, by_group))

    def __add__(self, other: Fingerprints) -> Fingerprints:
        return Fingerprints(np.concatenate([self._lowest, other._lowest]))

    @property
    def record(self) -> str:
        """The hashes that occur once. Rows that repeat within the data would also recur in new data."""
        return " ".join(f"{each:x}" for each in self._singles()[:KEPT])

    def overlap(self, record: str) -> bool:
        """Whether many of these groups are among those of a record."""
        known = np.array([int(each, 16) for each in record.split()], np.uint64)
        n = min(int((self._lowest <= known.max(initial=0)).sum()), len(known))
        shared = np.isin(self._singles(), known).sum()
        # Among few possible rows, one that came once comes just once again with a chance of up to 1/e.
        by_chance = n / math.e + 1.5 * n**0.5
        return bool(n and shared >= min(3, len(known)) and shared >= min(n, by_chance))

    def _singles(self) -> np.ndarray:
        hashes, counts = np.unique(self._lowest, return_counts=True)
        return hashes[counts == 1]


def _hashes(rows: Rows, by_group: bool) -> np.ndarray:
    hashes = row_hashes(narrowed(rows.X).astype(np.float32))
    groups = np.unique(rows.groups) if by_group and rows.groups is not None else np.empty(0)
    if rows.groups is not None and 0 < SMALL_GROUP * len(groups) <= len(rows):
        sums = np.zeros(len(groups), np.uint64)
        np.add.at(sums, np.searchsorted(groups, rows.groups), hashes)
        hashes = sums
    return hashes >> 16
