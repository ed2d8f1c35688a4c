"""Watching a table for a shift as it passes. Its rows cannot be sampled beforehand, as a scene's windows can."""

import numpy as np

from posteriori.data.shift import LOOKS, Look
from posteriori.engine.loop import Classified


class Watch:
    """Keeps a few rows from batches that are spread evenly over the table, however long it is."""

    def __init__(self) -> None:
        self._kept, self._step, self._count = list[Look](), 1, 0

    def write(self, block: Classified) -> None:
        if block.look is not None and self._count % self._step == 0:
            self._kept.append(block.look)
        if len(self._kept) > LOOKS:
            self._kept, self._step = self._kept[::2], 2 * self._step
        self._count += 1

    @property
    def looks(self) -> list[Look]:
        return [Look(np.vstack([look.X for look in self._kept]))] if self._kept else []
