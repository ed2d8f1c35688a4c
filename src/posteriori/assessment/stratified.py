"""Stratified sampling of a map: how many points each stratum gets, and what their labels say.

The estimators are those of Olofsson et al. 2014, "Good practices for estimating area and assessing accuracy
of land change".
"""

from typing import Any

import numpy as np

from posteriori.assessment.intervals import scaled, share
from posteriori.assessment.records import records

RARE_POINTS = 50  # what a rare class gets, if the sample is large enough
LARGE_SURVEY, MANY_ERRORS = 500, 10  # points in all, and errors about a class, for the published interval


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
        # One more point could lie in any stratum, and weighs most in the one that is sampled most thinly.
        step = (mapped / np.maximum(points[:, 0], 1)).max()
        errors = counts.sum(axis=0) + points[: len(areas), 0] - 2 * counts.diagonal()
        # Below one point's weight, the standard error knows nothing of omissions in the thin strata.
        large = (errors >= MANY_ERRORS) & (variances.sum(axis=0) >= step**2) & (points.sum() >= LARGE_SURVEY)
        extents = zip(areas / total, variances.sum(axis=0) / total**2, large, strict=True)
        columns = {
            "mapped_area": mapped[: len(areas)].tolist(),
            "area": [scaled(share(each, var, step / total, normal=big), total) for each, var, big in extents],
            "users": list(map(share, users, spreads.diagonal(), 1 / points[: len(areas), 0], strict=True)),
            "producers": list(map(share, producers, producers_variances, step / areas, strict=True)),
        }
    return {
        "accuracy": share(right.sum() / total, own.sum() / total**2, step / total),
        "classes": records(columns),
    }
