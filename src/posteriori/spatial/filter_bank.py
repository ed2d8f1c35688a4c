"""Texture and shape: each band's blur, local deviation, edges and Hessian eigenvalues, at a few scales."""

from dataclasses import dataclass

import numpy as np

from posteriori import kernels
from posteriori.spatial.block import Block, Crop
from posteriori.spatial.blur import Blur, reach

MOMENTS = "blur", "deviation"
DERIVATIVES = "edge", "Hessian high", "Hessian low"


@dataclass(frozen=True)
class FilterBank:
    """All features but the blur have long tails, so their square roots are given: those are nearer to Gaussian."""

    scales: tuple[float, ...]
    derivatives: bool

    def __str__(self) -> str:
        kinds = "blurs and local deviations"
        if self.derivatives:
            kinds = "blurs, local deviations, edges and Hessian eigenvalues"
        *first, last = (f"{sigma:g}" for sigma in self.scales)
        return f"{kinds} at sigma " + " and ".join(filter(None, [", ".join(first), last]))

    @property
    def kinds(self) -> tuple[str, ...]:
        return MOMENTS + DERIVATIVES if self.derivatives else MOMENTS

    @property
    def halo(self) -> int:
        return max((reach(sigma) + self._spacing(sigma) for sigma in self.scales), default=0)

    def _spacing(self, sigma: float) -> int:
        """Of the finite differences. Over one pixel, those of a wide blur would mostly show where it is cut off."""
        return max(int(sigma / 2), 1) if self.derivatives else 0

    def added(self, bands: list[str]) -> list[str]:
        return [f"{band} {kind} {sigma:g}" for sigma in self.scales for kind in self.kinds for band in bands]

    def fill(self, block: Block, crop: Crop, features: np.ndarray, dtype: type) -> None:
        """Write the features of a crop of the block, as planes in the order of `added`. Blurs sum in `dtype`."""
        bands = block.planes
        by_scale = features.reshape(len(self.scales), len(self.kinds), len(bands), *features.shape[1:])
        for sigma, by_kind in zip(self.scales, by_scale, strict=True):
            spacing = self._spacing(sigma)
            # A blur goes on a little beyond the image, so that its border has differences too.
            rows, columns = (slice(span.start - spacing, span.stop + spacing) for span in crop)
            shared = Blur(sigma, bands.shape[1:], block.valid, (rows, columns), dtype)
            height, width = shared.size
            means, deviations = np.zeros(
                (2, height, width + kernels.STRIDE), features.dtype
            )  # the kernel reads past a row
            for band, own in zip(bands, by_kind.swapaxes(0, 1), strict=True):
                gaps = np.isnan(band) if band.dtype.kind == "f" else np.False_
                blur = shared
                if gaps.any():
                    blur = Blur(
                        sigma, band.shape, block.without(np.asarray(gaps)).valid, (rows, columns), dtype
                    )
                blur(band, means, deviations)
                kernels.filter_bank(
                    means, deviations, spacing, features.dtype.type(sigma / max(spacing, 1)), own
                )
                if gaps.any():
                    own[:, np.asarray(gaps)[crop]] = np.nan
