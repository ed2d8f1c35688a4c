"""What a scorer tells the float32 paths: its parameters, and how far rounding can move its scores."""

from typing import NamedTuple

import numpy as np

ROUNDING = 2.0**-24  # float32's relative error
TOLERABLE = 0.1  # as a bound on a score's error, which is seldom a hundredth of its bound


class Float32Form(NamedTuple):
    """A scorer in the form that the quick kernel takes. Scores may leave out a term that all classes share.

    Attributes
    ----------
    frame : tuple of ndarray
        Each column's centre and scale.
    factors, shifts, log_normalizers : ndarray
        Those of Gaussians, with a matrix or a diagonal each. A linear scorer has weights, no shifts, and
        intercepts.
    tolerance : ndarray
        A bound on a score's error in float32: a constant, and shares of the score and of |x|².
    starts : ndarray
        For a mixture, where each class's components start.
    binary : bool
        Whether every framed value must be −1 or 1.
    outer : ndarray
        For a network, the weights on its hidden units. Those have `factors` and `shifts`.
    """

    frame: tuple[np.ndarray, np.ndarray]
    factors: np.ndarray
    shifts: np.ndarray
    log_normalizers: np.ndarray
    tolerance: np.ndarray
    starts: np.ndarray = np.empty(0, int)
    binary: bool = False
    outer: np.ndarray = np.empty((0, 0))

    @property
    def usual_error(self) -> float:
        """The bound for a row near its class."""
        d = len(self.frame[0])
        return float(self.tolerance @ [1, d / 2, d])


def rounding(d: int) -> float:
    """The relative error of a float32 dot product of d framed features, with room for framing them."""
    return (d + 8) * ROUNDING
