"""Where some rows have their gaps, in the form that the kernels take."""

from typing import NamedTuple, Self

import numpy as np

from posteriori import kernels


class Gaps(NamedTuple):
    """Those of row i are in `columns[starts[i] : starts[i + 1]]`."""

    starts: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, missing: np.ndarray) -> Self:
        """From flags, with a row for each row."""
        places, d = np.flatnonzero(missing), missing.shape[1]
        return cls(np.searchsorted(places, d * np.arange(len(missing) + 1)), places % d)

    @classmethod
    def taken_from(cls, x: np.ndarray, norms: np.ndarray, most: int) -> Self:
        """Those of a tile, in which they become zeros. Rows with more than `most` stay as they are."""
        starts, columns = np.empty(len(norms) + 1, np.intp), np.empty(len(norms) * most + len(x) + 1, np.intp)
        kernels.find_gaps(x, most, norms, starts, columns)
        return cls(starts, columns[: starts[-1]])

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def room(self, d: int) -> tuple[np.ndarray, np.ndarray]:
        """For the kernels that condition on the other columns of d."""
        most = int(self.counts.max(initial=0))
        return np.empty((4 + most, d)), np.empty(most, np.uintp)
