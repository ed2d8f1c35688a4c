"""The one loop: read a block, predict, and hand the result to each sink."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from posteriori.data.dataset import Piece, Reader
from posteriori.data.shift import Look, look_at
from posteriori.decisions import Outputs
from posteriori.model import Model
from posteriori.model.layers import layer_values
from posteriori.progress import tracked
from posteriori.spatial import Block
from posteriori.spatial.regions import Patches
from posteriori.threads import Workers

Layers = dict[str, np.ndarray]
# Takes a block, its window, its labels and any confidence.
Summing = Callable[[Block, Piece, np.ndarray, np.ndarray | None], Patches]


class Classified(NamedTuple):
    """A block's "map" and other layers, each with a row for each band and a column for each case."""

    piece: Piece
    layers: Layers
    unseen: dict[str, int]
    look: Look | None = None
    patches: Patches | None = None


class Sink(Protocol):
    def write(self, block: Classified) -> None:
        """Blocks come in order, and from one thread."""


@dataclass(frozen=True)
class Job:
    """What a worker does to each block. `layers` are those that are wanted beside the map, in a `precision`.

    `summing` is for a map whose regions are measured.
    """

    model: Model
    reader: Reader
    layers: tuple[str, ...] = ()
    precision: type = np.float32
    summing: Summing | None = None

    def __call__(self, piece: Piece) -> Classified:
        block = self.reader(piece)
        wants_posteriors = self.layers or (self.summing and self.model.gives_probabilities)
        outputs = Outputs(self.model.classes.codes.outcomes, self.precision if wants_posteriors else None)
        labels, posteriors, _ = self.model.predict_block(block, outputs)
        layers = {"map": labels[None]}
        if posteriors is not None:
            layers |= {name: layer_values(self.model, name, posteriors) for name in self.layers}
        patches = None
        if self.summing:
            confidence = None if posteriors is None else layer_values(self.model, "confidence", posteriors)
            patches = self.summing(block, piece, labels, confidence)
        watched = block.unseen is not None and self.model.domain is not None  # a batch of a table
        return Classified(piece, layers, block.unseen or {}, look_at(block) if watched else None, patches)


def run(job: Job, pieces: Iterable[Piece], sinks: list[Sink], workers: Workers, shown: bool = False) -> None:
    windows = len(pieces) if isinstance(pieces, list) else None
    # A window of the map alone is small and quick.
    together = 8 if windows and not (job.layers or job.summing) else 1
    with closing(workers.map(job, pieces, together)) as blocks:
        for block in tracked(blocks, "Classifying", windows, shown):
            for sink in sinks:
                sink.write(block)
