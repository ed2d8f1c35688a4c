"""Texture: each band's blur and local deviation, at a few scales."""

import numpy as np

from posteriori.spatial.block import Block, Crop, as_rows
from posteriori.spatial.blur import Blur, reach
from posteriori.spatial.step import Step

SCALES, WIDE_SCALES = (2.0, 8.0), (1.0, 4.0, 16.0)


class FilterBank(Step):
    def __init__(self, scales: tuple[float, ...]) -> None:
        self.scales = scales
        self.halo = reach(max(scales))

    def __str__(self) -> str:
        return "blurs and local deviations at sigma " + " and ".join(f"{sigma:g}" for sigma in self.scales)

    def added(self, names: list[str]) -> list[str]:
        kinds = [f"{kind} {sigma:g}" for sigma in self.scales for kind in ("blur", "deviation")]
        return [f"{name} {kind}" for kind in kinds for name in names]

    def apply(self, block: Block, halo: int) -> Block:
        kept, (crop, _) = block.cropped(halo), block.around(halo)
        dtype = np.result_type(block.rows, np.float32)
        features = np.empty((1 + 2 * len(self.scales), *kept.planes.shape), dtype)
        features[0] = kept.planes
        for sigma, means, deviations in zip(self.scales, features[1::2], features[2::2], strict=True):
            _local_moments(block, sigma, crop, means, deviations)
        return kept._replace(rows=as_rows(features.reshape(-1, *features.shape[2:])))


def _local_moments(block: Block, sigma: float, crop: Crop, means: np.ndarray, deviations: np.ndarray) -> None:
    shared = Blur(sigma, block.planes.shape[1:], block.valid, crop)
    for band, mean, deviation in zip(block.planes, means, deviations, strict=True):
        if band.dtype.kind == "f" and (gaps := np.isnan(band)).any():
            Blur(sigma, band.shape, block.without(gaps).valid, crop)(band, mean, deviation)
            mean[gaps[crop]] = deviation[gaps[crop]] = np.nan
        else:
            shared(band, mean, deviation)
