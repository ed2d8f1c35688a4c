"""Elementary functions on lanes, good to 3e-13 in float64."""

import math

import numpy as np

from posteriori.kernels.lanes import Array, exponent, nearest, power_of_two, where

LN2 = math.log(2)
LN2_HIGH = 0.693359375  # so few bits that its multiples are exact
LN2_LOW = -2.1219444005469058e-4
EXP_SERIES = np.array([1 / math.factorial(power) for power in range(11)])
LOG_SERIES = np.array([2 / (2 * power + 1) for power in range(10)])


def larger(a: Array, b: Array) -> Array:
    return where(a > b, a, b)


def smaller(a: Array, b: Array) -> Array:
    return where(a < b, a, b)


def exp(x: Array, tile: Array) -> Array:
    """e to a power of at most zero, in the precision of a tile. What would underflow gives zero."""
    floor, degree = (-708.0, 10) if tile.itemsize == 8 else (-87.0, 6)
    held = larger(x, floor)
    halvings = nearest(held * (1 / LN2))
    rest = held - halvings * LN2_HIGH - halvings * LN2_LOW
    series = rest * EXP_SERIES[degree] + EXP_SERIES[degree - 1]
    for power in range(degree - 2, -1, -1):
        series = series * rest + EXP_SERIES[power]
    return where(x > floor, series * power_of_two(halvings), 0.0)


def log(x: Array) -> Array:
    """The logarithm of a positive number, by the series of 2 artanh((m − 1) / (m + 1))."""
    doublings = exponent(x * math.sqrt(2))
    mantissa = x * power_of_two(0.0 - doublings)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = square * LOG_SERIES[9] + LOG_SERIES[8]
    for power in range(7, -1, -1):
        series = series * square + LOG_SERIES[power]
    return doublings * LN2 + series * ratio
