"""The check of units for models of format 1, which have only the magnitudes of their bands."""

from collections.abc import Iterable

import numpy as np

from posteriori.errors import InputError
from posteriori.model import Features
from posteriori.spatial import Block

FACTOR = 6  # no change of season or sun moves most bands this far past every class
LOOKS = 24  # windows, at most


def check_units(features: Features, blocks: Iterable[Block]) -> None:
    """Refuse a scene unless some part of it has values of about the size that training saw."""
    if any(feature.magnitudes is None for feature in features):
        return
    low, high = np.transpose([feature.magnitudes for feature in features])
    sizes, looks = None, 0
    for block in blocks:
        pixels = np.arange(0, len(block.rows), len(block.rows) // 1009 | 1)
        rows = block.rows[pixels if block.valid is None else pixels[block.valid[pixels]]]
        rows = np.abs(rows[~_fill(rows) & np.isfinite(rows).all(axis=1)].astype(float))
        if len(rows):
            least, sizes, most = np.sort(rows, axis=0)[np.array([0.05, 0.5, 0.99]).dot(len(rows)).astype(int)]
            if max(np.mean(most * FACTOR < low), np.mean(least > high * FACTOR)) < 0.75:
                return
            if (looks := looks + 1) == LOOKS:
                break
    if sizes is not None:
        raise InputError(
            f"The scene seems to be in other units than the training data: its values are around "
            f"{np.median(sizes):.3g}, and training saw {np.median(low):.3g} to {np.median(high):.3g}. "
            "Reflectance comes both as 0-1 and as 0-10,000. Rescale the scene or train on one in its units; "
            "if the values are right, add --no-check-units."
        )


def _fill(rows: np.ndarray) -> np.ndarray:
    """Pixels that look like undeclared nodata, such as 0 or −9999 in every band. They say nothing of units."""
    uniform = (rows == rows[:, :1]).all(axis=1)
    return uniform if rows.shape[1] > 2 else uniform & (rows[:, 0] <= 0)
