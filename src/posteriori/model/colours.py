"""A table of the decision for each 8-bit colour, filled as colours turn up. Real images use few of them."""

from collections.abc import Callable

import numpy as np

from posteriori import kernels

WORTHWHILE = 2**16  # pixels
MOST_OUTCOMES = 255


class ColourTable:
    """Threads may share one: at worst, two of them write the same outcome for a colour."""

    def __init__(self) -> None:
        self._memory = np.zeros((256, 256, 256), np.uint8)  # pages that are never touched cost nothing

    @staticmethod
    def suits(X: np.ndarray, outcomes: int) -> bool:
        large = isinstance(X, np.ndarray) and len(X) >= WORTHWHILE
        return large and X.dtype == np.uint8 and X.shape[1] == 3 and outcomes <= MOST_OUTCOMES

    def label(
        self, X: np.ndarray, codes: np.ndarray, labels: np.ndarray, decide: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`decide` gives the position of the outcome for colours that are new."""
        shifted, unknown = np.insert(codes, 0, 0), np.empty(2 * WORTHWHILE + 1, np.int32)
        for chunk in kernels.slices(len(X), 2 * WORTHWHILE):
            kernels.recall(X[chunk], self._memory, shifted, labels[chunk], unknown)
            if unknown[0]:
                rows = unknown[1 : 1 + unknown[0]]
                red, green, blue = X[chunk].take(rows, axis=0).T.astype(np.int32)
                keys = red << 16 | green << 8 | blue
                new = np.sort(keys)
                new = new[np.diff(new, prepend=-1) > 0]
                self._memory.ravel()[new] = 1 + decide(np.array([new >> 16, new >> 8, new], np.uint8).T)
                labels[chunk][rows] = shifted.take(self._memory.take(keys))
