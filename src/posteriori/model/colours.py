"""A table of the decision for each 8-bit colour, filled as colours turn up. Real images use few of them."""

from collections.abc import Callable

import numpy as np

from posteriori import kernels

WORTHWHILE = 2**16  # pixels
CHUNK = 2**17
MOST_OUTCOMES = 255


class ColourTable:
    """Threads may share one: at worst, two of them write the same outcome for a colour."""

    def __init__(self) -> None:
        self._memory = np.zeros(2**24, np.uint8)  # pages that are never touched cost nothing

    @staticmethod
    def suits(X: np.ndarray, outcomes: int) -> bool:
        large = isinstance(X, np.ndarray) and len(X) >= WORTHWHILE
        return large and X.dtype == np.uint8 and X.shape[1] == 3 and outcomes <= MOST_OUTCOMES

    def label(
        self, X: np.ndarray, codes: np.ndarray, labels: np.ndarray, decide: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`decide` gives the position of the outcome for colours that are new."""
        shifted = np.insert(codes, 0, 0)  # the table counts outcomes from 1
        new = np.empty(CHUNK + 1, np.int32)
        recent = np.full(65_521, -1, np.int32)
        for chunk in kernels.slices(len(X), CHUNK):
            # Look again even with nothing new: another thread may just have filled a colour in.
            for _ in range(2):
                kernels.recall(X[chunk], self._memory, shifted, labels[chunk], recent, new)
                if new[0] < 0:
                    break
                colours = new[1 : 1 + new[0]]
                rgb = np.array([colours >> 16, colours >> 8, colours], np.uint8).T
                self._memory[colours] = 1 + decide(rgb)
