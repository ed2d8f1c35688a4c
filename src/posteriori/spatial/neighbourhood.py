"""Neighbouring pixels as a local prior: a Potts model, solved by a fixed number of mean-field steps."""

from dataclasses import dataclass

import numpy as np

from posteriori import kernels
from posteriori.errors import InputError
from posteriori.kernels.field import REACH
from posteriori.spatial.block import Block

# A model file relies on these.
STEPS, SIGMA = 4, 1.5
PRIOR_WEIGHT = 0.7  # the neighbours bring the priors too, and in full they would wear rare classes away
HALO = STEPS * REACH
MOST_STRENGTH = 50


@dataclass(frozen=True)
class Neighbourhood:
    """Each step multiplies a pixel's own posterior by exp(strength × the mean posterior around it).

    Attributes
    ----------
    strength
        The most that the neighbours can add to a log odds. A pixel whose own evidence is stronger keeps its class.
    temperature
        Divides the final log posteriors. Neighbours often share a mistake, which would pass for certainty.
    """

    strength: float
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.strength <= MOST_STRENGTH and 0.1 <= self.temperature <= 100):
            raise InputError(
                f"A neighbourhood's strength must be above 0 and up to {MOST_STRENGTH}, "
                "and its temperature from 0.1 to 100."
            )

    def __str__(self) -> str:
        return (
            f"neighbours as a local prior, of strength {self.strength:g} and temperature {self.temperature:g}"
        )


def room_for(block: Block, rows: int) -> np.ndarray:
    """Float32 rows that run over a block's pixels, and then as far as the kernel reads past them."""
    room = np.empty((rows, len(block.rows) + kernels.STRIDE), np.float32)
    room[:, len(block.rows) :] = 0
    return room


def mean_field(logs: np.ndarray, block: Block, strength: float) -> np.ndarray:
    """The log posteriors of a block's window, up to a shared term. Each pixel's own, in `logs`, are used up."""
    assert block.shape is not None
    (rows, columns), classes = block.around(0)[0], len(logs)
    height, width = rows.stop - rows.start, columns.stop - columns.start
    valid = room_for(block, 1)[0]
    valid[: len(block.rows)] = 1 if block.valid is None else block.valid
    weights = np.exp(-0.5 * (np.arange(-REACH, REACH + 1) / SIGMA) ** 2)
    # They are applied twice, so each time with the root of the strength.
    weights = (weights[REACH:] / weights.sum() * np.sqrt(strength)).astype(np.float32)
    beliefs = kernels.tile(classes, block.shape[1] + 2 * kernels.STRIDE, np.float32)
    slots, reached = 2 * REACH + 1, max(block.shape[1], columns.start + _whole_strides(width))
    rings = kernels.tile(STEPS * slots * classes, reached, np.float32).reshape(STEPS, slots, classes, -1)
    beliefs[:], rings[:] = 0, 0
    window = np.array([rows.start, columns.start, height, width])
    kernels.mean_field(logs, valid, np.array(block.shape), window, weights, beliefs, rings)
    return logs[:, : height * width]


def _whole_strides(pixels: int) -> int:
    return -(-pixels // kernels.STRIDE) * kernels.STRIDE
