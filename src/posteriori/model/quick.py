"""Labels alone, in one kernel, and in float32 wherever rounding cannot change them."""

import numpy as np

from posteriori import kernels
from posteriori.densities.scorer import ROUNDING, Narrow

CACHED_BYTES = 28_000  # in a tile that stays in the first-level cache


class QuickLabels:
    """`offsets` are what the priors add to the scores: at most zero."""

    def __init__(self, narrow: Narrow, offsets: np.ndarray) -> None:
        # The bound must also cover adding the offsets.
        constant, share, length = narrow.tolerance + np.array([0, 4 * ROUNDING, 0])
        tolerance = 1.1 * np.array([constant - share * offsets[np.isfinite(offsets)].min(), share, length])
        d, scales = len(narrow.frame[0]), narrow.frame[1][narrow.frame[1] > 0]
        # Ill-conditioned classes would leave most float32 labels in doubt.
        steady = (
            share < 0.01 and tolerance @ [1, d / 2, d] < 0.5 and ((scales > 1e-30) & (scales < 1e30)).all()
        )
        self.dtype = np.dtype(np.float32 if steady else np.float64)
        tolerance = tolerance if steady else tolerance * 2.0**-29 + 1e-12
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is doubted
            self._frames = {
                dtype: kernels.frame(*narrow.frame, dtype) for dtype in (self.dtype, np.dtype(float))
            }
            own = narrow.factors, narrow.shifts, narrow.peaks, offsets, tolerance
            factors, shifts, peaks, offsets, tolerance = (
                np.ascontiguousarray(each, self.dtype) for each in own
            )
        self._parameters = factors, shifts, peaks, narrow.starts, int(narrow.binary), offsets, tolerance
        self._rows = d + 1 + len(offsets) + len(peaks) * bool(len(narrow.starts))

    def __call__(self, X: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Fill in the labels, and return which of them are sure to be those of the exact path."""
        frame, size = self._frames[np.result_type(X.dtype, self.dtype)], CACHED_BYTES // self.dtype.itemsize
        space = kernels.tile(self._rows, max(size // self._rows - kernels.STRIDE, 1), self.dtype)
        sure = np.empty(len(X), bool)
        kernels.label(X, frame, *self._parameters, codes, space, labels, sure)
        return sure
