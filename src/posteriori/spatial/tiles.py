"""The fixed grid of overlapping tiles in which an encoder sees an image. It depends on nothing but the image's size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

OVERLAP = 12  # neighbours share one part in so many of a full tile


class Span(NamedTuple):
    """The patches of a tile along one axis. Their weights fall where a neighbour takes over."""

    start: int
    stop: int
    weights: np.ndarray


class Axis:
    """The rows or the columns of an image, cut into patches of some pixels and tiles of at most some patches."""

    def __init__(self, pixels: int, patch: int, tile: int) -> None:
        self._patch, self._patches = patch, -(-pixels // patch)
        self._overlap = max(tile // OVERLAP, 1)
        self._tiles = max(-(-(self._patches - self._overlap) // (tile - self._overlap)), 1)

    def between(self, pixels: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pixel, the patches whose centres lie before and after it, and the share of the second."""
        places = ((np.arange(pixels.start, pixels.stop) + 0.5) / self._patch - 0.5).clip(0, self._patches - 1)
        before = places.astype(int)
        return before, np.minimum(before + 1, self._patches - 1), (places - before).astype(np.float32)

    def spans(self, first: int, last: int) -> Iterator[Span]:
        """The tiles that hold any of the patches from one to another. All are of about one size."""
        steps = (self._patches - self._overlap) * np.arange(self._tiles + 1) // self._tiles
        starts, stops = steps[:-1], steps[1:] + self._overlap
        for k in np.flatnonzero((starts <= last) & (stops > first)):
            places = np.arange(1, stops[k] - starts[k] + 1, dtype=np.float32)
            yield Span(
                int(starts[k]), int(stops[k]), np.minimum(places, places[::-1]).clip(max=self._overlap + 1)
            )
