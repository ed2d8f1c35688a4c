"""Labels alone, in one kernel, and in float32 wherever rounding cannot change them."""

import numpy as np

from posteriori import kernels
from posteriori.densities.float32 import ROUNDING, Float32Form

CACHED_BYTES = 28_000  # in a tile that stays in the first-level cache


class QuickLabels:
    """`offsets` are what the priors add to the scores: at most zero."""

    def __init__(self, form: Float32Form, offsets: np.ndarray) -> None:
        # The bound must also cover adding the offsets.
        constant, share, length = form.tolerance + np.array([0, 4 * ROUNDING, 0])
        tolerance = 1.1 * np.array([constant - share * offsets[np.isfinite(offsets)].min(), share, length])
        d = len(form.frame[0])
        scales = form.frame[1][form.frame[1] > 0]
        in_range = ((scales > 1e-30) & (scales < 1e30)).all()
        # Ill-conditioned classes would leave most float32 labels unsure.
        precise = in_range and share < 0.01 and form._replace(tolerance=tolerance).usual_error < 0.5
        self.dtype = np.dtype(np.float32 if precise else np.float64)
        if not precise:
            tolerance = tolerance * 2.0**-29 + 1e-12
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is reported as unsure
            self._frames = {each: kernels.frame(*form.frame, each) for each in (self.dtype, np.dtype(float))}
            arrays = form.factors, form.shifts, form.outer, form.log_normalizers, offsets, tolerance
            converted = [np.ascontiguousarray(each, self.dtype) for each in arrays]
        self._parameters: list[np.ndarray | int] = [
            *converted[:4],
            form.starts,
            int(form.binary),
            *converted[4:],
        ]
        components = len(form.log_normalizers) if len(form.starts) else form.outer.shape[1]
        self._rows = d + 1 + len(offsets) + components

    def __call__(self, X: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Fill in the labels, and return which of them are sure to be those of the exact path."""
        frame = self._frames[np.result_type(X.dtype, self.dtype)]
        size = CACHED_BYTES // self.dtype.itemsize
        space = kernels.tile(self._rows, max(size // self._rows - kernels.STRIDE, 1), self.dtype)
        sure = np.empty(len(X), bool)
        kernels.label(X, frame, *self._parameters, codes, space, labels, sure)
        return sure
