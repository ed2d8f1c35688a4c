"""95% intervals for a share, such as an accuracy, that rests on independent groups or points.

A few groups easily miss the rare one that goes badly, and their spread cannot show that. So the lower end allows
for one more group that is wholly wrong, and the upper end for one that is wholly right (Gaffke 2005). Each end is
a quantile of the beta distribution with the moments that the Bayesian bootstrap then gives. For single rows, that is
exactly the interval of Clopper and Pearson.
"""

from typing import TypedDict

import numpy as np

TAIL, Z = 0.025, 1.96


class Measure(TypedDict):
    """None stands for what cannot be known."""

    value: float | None
    interval: list[float] | None


def share(value: float, variance: float, step: float, *, normal: bool = False) -> Measure:
    """`step` is what one more group would add to the denominator, as a part of it.

    With `normal`, the interval is ±1.96 standard errors, as it is published for large surveys.
    """
    if np.isnan(value):
        return Measure(value=None, interval=None)
    value, ends = float(np.clip(value, 0, 1)), []
    if normal:
        return Measure(
            value=value, interval=np.clip(value + Z * np.sqrt(variance) * np.array([-1, 1]), 0, 1).tolist()
        )
    for extreme, quantile in (0, TAIL), (1, 1 - TAIL):
        # The moments of a mean whose weights are Dirichlet, once it has the extra group at the extreme.
        mean = (value + step * extreme) / (1 + step)
        spread = (
            (variance + step * (value - mean) ** 2 + (step * (extreme - mean)) ** 2)
            / (1 + step)
            / (1 + 2 * step)
        )
        if abs(value - extreme) < 1e-12:
            ends.append(float(extreme))
            continue
        size = max(mean * (1 - mean) / spread - 1, 0.1)
        ends.append(beta_quantile(mean * size, (1 - mean) * size, quantile))
    return Measure(value=value, interval=[min(ends[0], value), max(ends[1], value)])


def share_of_groups(parts: np.ndarray, sizes: np.ndarray) -> Measure:
    """The sum of the groups' parts over the sum of their sizes. One group shows no spread, and gets no interval."""
    total = sizes.sum()
    if np.count_nonzero(sizes) < 2:
        return Measure(value=float(parts.sum() / total) if total else None, interval=None)
    value = parts.sum() / total
    weights = sizes / total
    # A large group pulls the whole towards itself, so its deviation is taken from the others, as in the jackknife.
    deviations = (parts - value * sizes) / total / (1 - weights) * (1 - 1 / np.count_nonzero(sizes))
    typical = np.sqrt(
        (weights**2).sum() / np.count_nonzero(sizes)
    )  # the root mean square, for the extra group
    return share(value, (deviations**2).sum(), typical)


def scaled(measure: Measure, factor: float, offset: float = 0.0) -> Measure:
    """A share in other units."""
    if measure["value"] is None:
        return measure
    interval = measure["interval"] and [float(offset + factor * end) for end in measure["interval"]]
    return Measure(value=float(offset + factor * measure["value"]), interval=interval)


def beta_quantile(a: float, b: float, quantile: float) -> float:
    """By summing the density of the log odds. Importing SciPy for it would add a fifth to assessing a large map."""
    deviation = np.sqrt(1 / a + 1 / b + 1 / a**2 + 1 / b**2)
    odds = np.log(a / b) + deviation * np.linspace(-12, 12, 4001)
    logs = a * odds - (a + b) * np.logaddexp(0, odds)
    density = np.exp(logs - logs.max())
    found = np.interp(quantile, (density.cumsum() - density / 2) / density.sum(), odds)
    return float(np.exp(-np.logaddexp(0, -found)))
