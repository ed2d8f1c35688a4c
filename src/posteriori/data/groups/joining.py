"""Joining the shapes or patches of a scene into clusters, for training and assessment alike."""

from typing import NamedTuple

import numpy as np

from posteriori.data.dataset import Labels
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.errors import counted, plural


class Joined(NamedTuple):
    """Some groups in rising order and, for each, the lowest number in its cluster."""

    groups: np.ndarray
    clusters: np.ndarray
    note: str

    def of(self, groups: np.ndarray) -> np.ndarray:
        return self.clusters[np.searchsorted(self.groups, groups)]


def join_labels(scene: Scene, labels: Labels, options: LabelOptions, used: np.ndarray) -> Joined | None:
    """The clusters among the groups that were `used`, unless there are none, or the user has named the groups."""
    if options.group is not None or (centres := labels.centres) is None:
        return None
    from posteriori.data.groups.clusters import find_clusters  # which loads SciPy

    groups, (numbers, ids, xy) = np.unique(used), (each[np.isin(centres.numbers, used)] for each in centres)
    if not len(numbers):
        return None
    pairs = labels.touching()
    pairs = np.searchsorted(numbers, pairs[:, np.isin(pairs, numbers).all(axis=0)])
    _, first, inverse = np.unique(
        find_clusters(xy, ids, pairs, scene.grid.shape[::-1], scene.has_data),
        return_index=True,
        return_inverse=True,
    )
    if len(first) == len(numbers):
        return None
    clusters = groups.copy()
    clusters[np.searchsorted(groups, numbers)] = numbers[first][inverse]
    note = (
        f"Some {plural(labels.group)} of a class touch or lie close together, so the {len(numbers):,} count as "
        f"{counted(len(first), 'cluster')}. --group names other groups, and --group none takes each alone."
    )
    return Joined(groups, clusters, note)
