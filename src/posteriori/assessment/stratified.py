"""Stratified sampling of a map: how many points each stratum gets, and what their labels say.

The estimators are those of Olofsson et al. 2014, "Good practices for estimating area and assessing accuracy
of land change".
"""

from functools import partial
from typing import Any

import numpy as np

from posteriori.assessment.records import records

Z = 1.96
RARE_POINTS = 50  # what a rare class gets, if the sample is large enough


def allocate(n: int, areas: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Points in proportion to area, with a floor that takes at most half of them, and at most one a pixel."""
    floor = np.minimum(np.clip(n // (2 * len(areas)), 2, RARE_POINTS), pixels)
    low, high = 0.0, float((pixels / areas).max())
    for _ in range(100):  # bisect for the points per unit of area
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * areas, floor, pixels).sum() <= n else (low, middle)
    whole, parts = np.divmod(np.clip(low * areas, floor, pixels), 1)
    whole[np.argsort(-parts, kind="stable")[: n - int(whole.sum())]] += 1
    return whole.astype(int)


def stratified(counts: np.ndarray, mapped: np.ndarray) -> dict[str, Any]:
    """Areas and accuracies, each as {"value", "interval"}, with None for what cannot be known.

    Parameters
    ----------
    counts
        Points as strata × reference classes. The first strata are the classes, in the same order.
        Any further ones are parts of the map that got no class, and so are never right.
    mapped
        The area of each stratum, which is 0 for a class that the map lacks.
    """
    points, total = counts.sum(axis=1, keepdims=True), mapped.sum()
    shares = counts / np.maximum(points, 1)
    spreads = shares * (1 - shares) / np.maximum(points - 1, 1)
    cells, variances = mapped[:, None] * shares, mapped[:, None] ** 2 * spreads
    areas, right, own = cells.sum(axis=0), cells.diagonal(), variances.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        users = np.where(points[: len(areas), 0] > 0, shares.diagonal(), np.nan)
        producers = right / areas
        omitted = variances.sum(axis=0) - own
        producers_variances = ((1 - producers) ** 2 * own + producers**2 * omitted) / areas**2
    columns = {
        "mapped_area": mapped[: len(areas)].tolist(),
        "area": map(partial(_estimate, most=total), areas, variances.sum(axis=0)),
        "users": map(_estimate, users, spreads.diagonal()),
        "producers": map(_estimate, producers, producers_variances),
    }
    return {"accuracy": _estimate(right.sum() / total, own.sum() / total**2), "classes": records(columns)}


def _estimate(value: float, variance: float, most: float = 1.0) -> dict[str, Any]:
    if np.isnan(value):
        return {"value": None, "interval": None}
    margin = Z * np.sqrt(variance)
    return {"value": float(value), "interval": np.clip([value - margin, value + margin], 0, most).tolist()}
