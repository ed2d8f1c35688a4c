"""Looking at a few things from all over, in an order that needs no seed."""

from collections.abc import Sequence

import numpy as np

GOLDEN = 0.618034  # whose multiples fill the unit interval more evenly than any other number's


def scattered[Thing](things: Sequence[Thing]) -> list[Thing]:
    """In an order in which any first few lie far apart."""
    return [things[place] for place in np.argsort(np.arange(len(things)) * GOLDEN % 1)]
