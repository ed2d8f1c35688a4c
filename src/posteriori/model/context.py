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
        self._weights[-1] /= 2
        self._source, (rows, columns) = widen(crop, r, shape)
        self.size = rows.stop - rows.start, columns.stop - columns.start
        self._scale = kernels.tile(*self.size, np.float64)
        self._spare = kernels.tile(32, self._scale.shape[1] + 2 * r, np.float64)
        self._padded = kernels.tile(self.size[0] + 2 * r, self._spare.shape[1], np.float64)
        self._padded[:], self._scale[:] = 0, 1
        height, width = (each.stop - each.start for each in self._source)
        self._inside = self._padded[r - rows.start :, r - columns.start :][:height, :width]
        self._valid = True if valid is None else valid[self._source]
        weight = self._scale[:, : self.size[1]]
        self(np.broadcast_to(1.0, shape), weight)
        np.reciprocal(weight, out=weight, where=weight > 0)

    def __call__(self, plane: np.ndarray, means: np.ndarray, deviations: np.ndarray | None = None) -> None:
        """Deviations have a long tail, so their square roots are given: those are nearer to Gaussian."""
        np.copyto(self._inside, plane[self._source], where=self._valid)
        deviations = np.empty((0, 0), means.dtype) if deviations is None else deviations
        kernels.blur(self._padded, self._weights, self._scale, self._spare, means, deviations)


def _local_moments(
    values: np.ndarray, valid: np.ndarray | None, sigma: float, crop: Crop, out: np.ndarray
) -> None:
    shared = Blur(sigma, values.shape[1:], valid, crop)
    for band, means, deviations in zip(values, *out, strict=True):
        if band.dtype.kind == "f" and (gaps := np.isnan(band)).any():
            Blur(sigma, band.shape, ~gaps if valid is None else valid & ~gaps, crop)(band, means, deviations)
            means[gaps[crop]] = deviations[gaps[crop]] = np.nan
        else:
            shared(band, means, deviations)
