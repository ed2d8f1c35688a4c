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
    from scipy.special import betaincinv  # slow to import, and not needed to classify a file

    if np.isnan(value):
        return Measure(value=None, interval=None)
    value, ends = float(np.clip(value, 0, 1)), []
    if normal:
        return Measure(
            value=value, interval=np.clip(value + Z * np.sqrt(variance) * np.array([-1, 1]), 0, 1).tolist()
        )
    for extreme, quantile in (0, TAIL), (1, 1 - TAIL):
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
        ends.append(float(betaincinv(mean * size, (1 - mean) * size, quantile)))
    return Measure(value=value, interval=[min(ends[0], value), max(ends[1], value)])


def share_of_groups(parts: np.ndarray, sizes: np.ndarray) -> Measure:
    """The sum of the groups' parts over the sum of their sizes. One group shows no spread, and gets no interval."""
    total = sizes.sum()
    if np.count_nonzero(sizes) < 2:
        return Measure(value=float(parts.sum() / total) if total else None, interval=None)
    value = parts.sum() / total
    # The extra group is as large as that of a random case.
    return share(value, ((parts - value * sizes) ** 2).sum() / total**2, (sizes**2).sum() / total**2)


def scaled(measure: Measure, factor: float, offset: float = 0.0) -> Measure:
    """A share in other units."""
    if measure["value"] is None:
        return measure
    interval = measure["interval"] and [float(offset + factor * end) for end in measure["interval"]]
    return Measure(value=float(offset + factor * measure["value"]), interval=interval)
