"""Gaussian blurs that skip nodata."""

import math

import numpy as np

from posteriori import kernels
from posteriori.spatial.block import Block, Crop, widen


def reach(sigma: float) -> int:
    """How many pixels a blur looks to each side."""
    return math.ceil(3 * sigma)


class Blur:
    """Gaussian means over the valid pixels alone, for a crop of planes of one shape."""

    def __init__(
        self,
        sigma: float,
        shape: tuple[int, ...],
        valid: np.ndarray | None,
        crop: Crop,
        dtype: type = np.float64,
    ) -> None:
        r = reach(sigma)
        self._weights: np.ndarray = np.exp(-0.5 * (np.arange(-r, 1) / sigma) ** 2).astype(dtype)
        self._weights[-1] /= 2
        self._source, (rows, columns) = widen(crop, r, shape)
        self.size = rows.stop - rows.start, columns.stop - columns.start
        self._scale = kernels.tile(*self.size, dtype)
        self._spare = kernels.tile(32, self._scale.shape[1] + 2 * r, dtype)
        self._padded = kernels.tile(self.size[0] + 2 * r, self._spare.shape[1], dtype)
        self._padded[:] = 0
        height, width = (each.stop - each.start for each in self._source)
        self._inside = self._padded[r - rows.start :, r - columns.start :][:height, :width]
        self._valid = True if valid is None else valid.reshape(shape)[self._source]
        self._weigh(r)

    def _weigh(self, r: int) -> None:
        """Set each pixel's scale to one over the weight of its valid neighbours."""
        np.copyto(self._inside, 1, where=self._valid)
        height = self.size[0]
        # With no nodata, all rows that are far from the top and the bottom are alike.
        edge = 2 * r + 1 if self._valid is True and height > 4 * r + 2 else 0
        for rows in [slice(0, edge), slice(height - edge, height)] if edge else [slice(0, height)]:
            scale = self._scale[rows]
            scale[:], weight = 1, scale[:, : self.size[1]]
            nothing = np.empty((0, 0), scale.dtype)
            kernels.blur(
                self._padded[rows.start :], self._weights, scale, self._spare, self.size[1], weight, nothing
            )
            np.reciprocal(weight, out=weight, where=weight > 0)
        if edge:
            self._scale[edge:-edge] = self._scale[edge - 1]

    def __call__(self, plane: np.ndarray, means: np.ndarray, deviations: np.ndarray | None = None) -> None:
        """Fill the first columns of `means` and, if given, those of `deviations` with their square roots."""
        np.copyto(self._inside, plane[self._source], where=self._valid)
        deviations = np.empty((0, 0), means.dtype) if deviations is None else deviations
        kernels.blur(self._padded, self._weights, self._scale, self._spare, self.size[1], means, deviations)


def smoothed(posteriors: np.ndarray, block: Block, sigma: float) -> np.ndarray:
    """The posteriors of a block's window, blurred. Blurring log odds would let one sure pixel rule its area."""
    planes, (window, _) = block.as_planes(posteriors), block.around(0)
    blur = Blur(sigma, planes.shape[1:], block.valid, window, planes.dtype.type)
    means = np.empty((len(planes), *blur.size), planes.dtype)
    for plane, mean in zip(planes, means, strict=True):
        blur(plane, mean)
    return means.reshape(len(planes), -1)
