"""Dividing out an image's lighting."""

import numpy as np

from posteriori.spatial.block import Block
from posteriori.spatial.step import Step


class Normalize(Step):
    def __str__(self) -> str:
        return "bands divided by each image's median"

    def apply(self, block: Block, halo: int) -> Block:
        assert block.medians is not None
        divisors = np.where(block.medians != 0, block.medians, 1)
        return block._replace(rows=block.rows / divisors.astype(np.result_type(block.rows, np.float32)))
