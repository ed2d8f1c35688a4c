"""What a step that makes features from a pixel's neighbours offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from posteriori.spatial.block import Block


@dataclass
class Step(ABC):
    """`setting` is the value of the step's field in the context, as the model file holds it."""

    setting: Any
    halo = 0  # how many pixels it looks to each side

    @abstractmethod
    def __str__(self) -> str:
        """A few words for the training summary."""

    @abstractmethod
    def apply(self, block: Block, halo: int) -> Block:
        """The block with this step's features, and with the halo that later steps still need."""

    def added(self, names: list[str]) -> list[str]:
        """The names of the features that it appends to those that it is given."""
        return []
