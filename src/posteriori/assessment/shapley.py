"""Shapley values: how a function's change between two cases is shared among the features that differ."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LEAST_PAIRS = 2  # of orders, from which their spread can be told
CHUNK_VALUES = 1_000_000


class Shapley(NamedTuple):
    """The standard errors are zero where every order of the features was counted."""

    values: np.ndarray
    standard_errors: np.ndarray


def shapley(
    function: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray, most_rows: int
) -> Shapley:
    """Each feature's mean effect on a function of rows, when they go from `start` to `end` in a random order.

    The values add up to the whole change, also where there are too many orders and some are drawn.
    """
    both_missing = (start != start) & (end != end)
    players = np.flatnonzero((start != end) & ~both_missing)

    def worth(coalitions: np.ndarray) -> np.ndarray:
        results = []
        for chunk in np.array_split(coalitions, math.ceil(len(coalitions) * len(start) / CHUNK_VALUES)):
            rows = np.tile(start, (len(chunk), 1))
            rows[:, players] = np.where(chunk, end[players], start[players])
            results.append(function(rows))
        return np.concatenate(results)

    count, (values, errors) = len(players), np.zeros((2, len(start)))
    pairs = max(most_rows // (2 * (count + 1)), LEAST_PAIRS)
    if 2**count > max(most_rows, 2 * pairs * (count + 1)):
        values[players], errors[players] = _from_orders(worth, count, pairs)
    elif count:
        values[players] = _from_coalitions(worth, count)
    return Shapley(values, errors)


def _from_coalitions(worth: Callable[[np.ndarray], np.ndarray], count: int) -> list[float]:
    """A coalition's number has a bit for each of its members."""
    numbers, bits = np.arange(2**count), 1 << np.arange(count)
    coalitions = numbers[:, None] & bits > 0
    worths, sizes = worth(coalitions), coalitions.sum(axis=1)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    others = [numbers[numbers & bit == 0] for bit in bits]
    return [
        weights[sizes[own]] @ (worths[own | bit] - worths[own]) for own, bit in zip(others, bits, strict=True)
    ]


def _from_orders(worth: Callable[[np.ndarray], np.ndarray], count: int, pairs: int) -> Shapley:
    """Each order is also taken backwards. Such a pair is exact where features interact only two at a time."""
    drawn = np.random.default_rng(0).permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    turns = np.vstack([drawn, count - 1 - drawn])
    coalitions = turns[:, None, :] < np.arange(count + 1)[:, None]
    steps = np.diff(worth(coalitions.reshape(-1, count)).reshape(len(turns), -1))
    effects = np.take_along_axis(steps, turns, axis=1).reshape(2, pairs, count).mean(axis=0)
    return Shapley(effects.mean(axis=0), effects.std(axis=0, ddof=1) / math.sqrt(pairs))
