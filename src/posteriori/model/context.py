"""Spatial context: what a pixel's neighbours add to its features and to its posteriors."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posteriori import kernels
from posteriori.errors import InputError
from posteriori.model.features import Feature, Features

SCALES, WIDE_SCALES = (2.0, 8.0), (1.0, 4.0, 16.0)
MOST_SIGMA, MOST_SCALES = 64, 8

Crop = tuple[slice, slice]


class View(NamedTuple):
    """A window's features as bands × rows × columns, with the margin that smoothing needs.

    Attributes:
        valid: Which pixels count, if not all.
        inner: Where the window itself lies.
    """

    values: np.ndarray
    valid: np.ndarray | None
    inner: Crop

    @property
    def rows(self) -> np.ndarray:
        return self.values.reshape(len(self.values), -1).T

    @property
    def inner_valid(self) -> np.ndarray | None:
        return None if self.valid is None else self.valid[self.inner].ravel()


@dataclass(frozen=True)
class Context:
    """Attributes:
    scales: For each of these sigmas, in pixels, every band's blur and local deviation are features.
    normalize: Bands are first divided by their medians over the image.
    smooth: The sigma with which the posteriors are blurred.
    resolution: The side of a pixel in training, in micrometres, where it was known.
    """

    scales: tuple[float, ...] = ()
    normalize: bool = False
    smooth: float = 0.0
    resolution: float | None = None

    def __post_init__(self) -> None:
        vars(self).update(scales=tuple(map(float, self.scales)), smooth=float(self.smooth))
        sigmas = [*self.scales, self.smooth or 1]
        if len(self.scales) > MOST_SCALES or not all(0.1 <= sigma <= MOST_SIGMA for sigma in sigmas):
            raise InputError(
                f"A sigma must be from 0.1 to {MOST_SIGMA} pixels, with at most {MOST_SCALES} scales."
            )
        if self.resolution is not None and not 0 < self.resolution < math.inf:
            raise InputError(f"The resolution must be above zero, in micrometres, not {self.resolution}.")

    @property
    def spatial(self) -> bool:
        return bool(self.scales or self.normalize or self.smooth)

    @property
    def margin(self) -> int:
        """How far beyond a window its result reaches."""
        return reach(max(self.scales, default=0)) + reach(self.smooth)

    @property
    def depth(self) -> int:
        """The number of features for each band."""
        return 1 + 2 * len(self.scales)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in (vars(self) | {"scales": list(self.scales)}).items() if value}

    def features(self, bands: Features) -> Features:
        kinds = [f"{kind} {sigma:g}" for sigma in self.scales for kind in ("blur", "deviation")]
        return Features([*bands, *(Feature(f"{band.name} {kind}") for kind in kinds for band in bands)])

    def view(
        self, values: np.ndarray, valid: np.ndarray | None, inner: Crop, median: np.ndarray | None
    ) -> View:
        """The features of a window, from its bands with a margin as wide as the image allows."""
        kept, inner = widen(inner, reach(self.smooth), values.shape[1:])
        if self.normalize:
            assert median is not None
            values = (
                values
                / np.where(median != 0, median, 1).astype(np.result_type(values, np.float32))[:, None, None]
            )
        own, d = values[:, *kept], len(values)
        if self.scales:
            features = np.empty((self.depth * d, *own.shape[1:]), np.result_type(values, np.float32))
            features[:d] = own
            for sigma, planes in zip(self.scales, features[d:].reshape(-1, 2, *own.shape), strict=True):
                _local_moments(values, valid, sigma, kept, planes)
            own = features
        return View(own, None if valid is None else valid[kept], inner)


def reach(sigma: float) -> int:
    return math.ceil(3 * sigma)


def widen(crop: Crop, margin: int, shape: tuple[int, ...]) -> tuple[Crop, Crop]:
    """A crop with a margin, as far as a shape allows, and where the crop lies within that."""
    rows, columns = (
        slice(max(s.start - margin, 0), min(s.stop + margin, n)) for s, n in zip(crop, shape, strict=True)
    )
    top, left = (
        slice(s.start - wide.start, s.stop - wide.start)
        for s, wide in zip(crop, (rows, columns), strict=True)
    )
    return (rows, columns), (top, left)


class Blur:
    """Gaussian means over the valid pixels alone, for a crop of planes of one shape."""

    def __init__(self, sigma: float, shape: tuple[int, ...], valid: np.ndarray | None, crop: Crop) -> None:
        r = reach(sigma)
        self._weights = np.exp(-0.5 * (np.arange(-r, 1) / sigma) ** 2)
        self._source, (rows, columns) = widen(crop, r, shape)
        self._size = height, width = rows.stop - rows.start, columns.stop - columns.start
        self._result = kernels.tile(height, width, np.float64)
        self._half = kernels.tile(height, self._result.shape[1] + 2 * r, np.float64)
        self._padded = kernels.tile(height + 2 * r, self._half.shape[1], np.float64)
        self._padded[:] = 0
        height, width = (each.stop - each.start for each in self._source)
        self._inside = self._padded[r - rows.start :, r - columns.start :][:height, :width]
        self._valid = True if valid is None else valid[self._source]
        np.copyto(self._inside, 1, where=self._valid)
        self._scale = 1 / np.maximum(self._sum(), 1e-300)

    def __call__(self, plane: np.ndarray) -> np.ndarray:
        np.copyto(self._inside, plane[self._source], where=self._valid)
        return self._sum() * self._scale

    def of_squares(self) -> np.ndarray:
        """The same for the squares of the last plane."""
        self._inside *= self._inside
        return self._sum() * self._scale

    def _sum(self) -> np.ndarray:
        kernels.convolve(self._padded, self._weights, 1, self._half)
        kernels.convolve(self._half, self._weights, 0, self._result)
        return self._result[:, : self._size[1]]


def _local_moments(
    values: np.ndarray, valid: np.ndarray | None, sigma: float, crop: Crop, out: np.ndarray
) -> None:
    shared = Blur(sigma, values.shape[1:], valid, crop)
    for band, blurred, deviation in zip(values, *out, strict=True):
        blur = shared
        if band.dtype.kind == "f" and (gaps := np.isnan(band)).any():
            blur = Blur(sigma, band.shape, ~gaps if valid is None else valid & ~gaps, crop)
        blurred[:] = mean = blur(band)
        # Deviations have a long tail. Their square root is nearer to the Gaussians that will model it.
        deviation[:] = np.sqrt(np.sqrt(np.maximum(blur.of_squares() - mean * mean, 0)))
        if blur is not shared:
            blurred[gaps[crop]] = deviation[gaps[crop]] = np.nan
