"""Taking out an image's lighting or stain, by its medians."""

from dataclasses import dataclass

import numpy as np

from posteriori.densities.scorer import checked
from posteriori.spatial.block import Block


def normalized(block: Block) -> Block:
    assert block.medians is not None
    divisors = np.where(block.medians != 0, block.medians, 1)
    return block._replace(rows=block.rows / divisors.astype(np.result_type(block.rows, np.float32)))


@dataclass(frozen=True)
class Centre:
    """Measures each band from a `share` of the image's median, held within the range of the medians in training.

    Unlike a division, this is safe where the median lies in a black surround. The range keeps it from going far
    astray where an image is mostly something else than those of training were, as a slide is mostly glass.
    """

    lows: list[float]
    highs: list[float]
    share: float

    def __post_init__(self) -> None:
        checked(self.share, "share of the medians")
        checked(self.highs, "highest medians", len(checked(self.lows, "lowest medians", None)))

    def apply(self, block: Block) -> Block:
        assert block.medians is not None
        medians = self.share * block.medians.clip(self.lows, self.highs)
        shifts = medians.astype(np.result_type(block.rows, np.float32))[:, None]
        return block._replace(rows=np.subtract(block.rows.T, shifts, order="C").T)
