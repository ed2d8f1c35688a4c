"""Class densities with the decision boundary, along a line or on a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from posteriori.decisions import Outputs
from posteriori.errors import InputError
from posteriori.model import Model
from posteriori.report.axes import DASHES, INK, MOST_ENTRIES, framed, legend, line_key, plain, stroke
from posteriori.report.maps import painted
from posteriori.report.true_densities import draw_true_densities
from posteriori.spatial import Block

CELLS = 160


def draw_densities(ax: Axes, model: Model, X: np.ndarray | None = None, y: np.ndarray | None = None) -> Axes:
    """Where the rows of each class lie, and where the decision changes.

    One or two features are shown as they are. More are shown along the log odds if there are two classes,
    and otherwise on the two directions that best separate them. Without rows, the model's own densities are
    drawn, for one or two features that are numbers.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    model : Model
        Whose decisions are drawn.
    X, y : ndarray, optional
        Rows with all of the model's features, and the position of each one's class.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> ax = po.plots.draw_densities(Figure().subplots(), model, *model.sample(200, seed=0))
    >>> po.plots.draw_densities(Figure().subplots(), model).get_ylabel()
    'Density'
    """
    if X is None and y is None:
        return draw_true_densities(ax, model.without_context)
    if X is None or y is None:
        raise InputError(
            "Give both the rows and their classes, or neither to draw the model's own densities."
        )
    X, y, view = np.asarray(X, float), np.asarray(y), view_of(model)
    model = model.without_context
    if view is None:
        raise InputError(f"Densities are drawn for up to {MOST_ENTRIES} classes, with numbers as features.")
    names, numbers = [plain(name) for name in model.classes.names], _numbers(model)
    if view == "odds":
        positive = model.rule.threshold.positive if model.rule.threshold else 1 - model.classes.background
        logs = model.predict_log_proba(X)
        # Log odds have tails so long that a linear scale would leave the boundary no room.
        odds = np.arcsinh(np.nan_to_num(logs[:, positive] - logs[:, 1 - positive]).clip(-1e4, 1e4))
        boundaries = np.arcsinh(_turning_odds(model, positive))
        _along_line(ax, model, odds, y, np.linspace(*_span(odds), CELLS), boundaries)
        ticks = [t for t in (-1000, -100, -10, -2, 0, 2, 10, 100, 1000) if _within(np.arcsinh(t), ax)]
        ax.set_xticks(np.arcsinh(ticks), [f"{t:g}".replace("-", "−") for t in ticks])
        labels = [f"Log odds of {names[positive]}", "Density"]
    else:
        exact = view == "features"
        Z = X if exact else _separating(X[:, numbers], y)
        labels = list(map(plain, model.features.names)) if exact else ["First direction", "Second direction"]
        known = np.isfinite(Z).all(axis=1)
        X, Z, y = X[known], Z[known], y[known]
        axes = [np.linspace(*_span(z), CELLS) for z in Z.T]
        if exact:
            grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
            regions = _decided(model, grid.reshape(-1, len(axes))).reshape(grid.shape[:-1])
        else:
            decided = _decided(model, X)
            votes = np.array([_density(Z[decided == k], axes, 7) for k in range(decided.max() + 1)])
            near = votes.sum(axis=0) > 1e-4 * votes.max()  # far from all rows, nothing is known
            regions = np.where(near, votes.argmax(axis=0), -1)
        if len(axes) == 1:
            changes = (np.diff(regions) != 0) & (regions[1:] >= 0) & (regions[:-1] >= 0)
            _along_line(ax, model, Z[:, 0], y, axes[0], (axes[0][1:] + axes[0][:-1])[changes] / 2)
            labels = [labels[0], "Density"]
        else:
            _on_plane(ax, model, Z, y, axes, regions)
    seen = np.unique(y)
    keys: list[Any] = [Patch(color=stroke(model.classes.colors[k])) for k in seen]
    legend(ax, [*keys, line_key(INK)][:MOST_ENTRIES], [*(names[k] for k in seen), "boundary"][:MOST_ENTRIES])
    return framed(ax, *labels)


def view_of(model: Model) -> str | None:
    """How its densities are shown: on the "features", along the "odds", on "directions", or not at all."""
    numbers = _numbers(model)
    if len(model.classes) > MOST_ENTRIES:
        return None
    if len(numbers) == len(model.features) <= 2:
        return "features"
    if len(model.classes) == 2 and model.gives_probabilities:
        return "odds"
    return "directions" if numbers else None


def _numbers(model: Model) -> list[int]:
    return [j for j, feature in enumerate(model.features) if feature.levels is None]


def _decided(model: Model, X: np.ndarray) -> np.ndarray:
    return model.predict_block(Block(X), Outputs()).labels


def _turning_odds(model: Model, positive: int) -> list[float]:
    """The log odds of one of two classes at which the rule turns from one decision to another."""
    other, costs = 1 - positive, model.costs
    if model.rule.threshold:
        return [model.rule.threshold.value + model.log_priors[positive] - model.log_priors[other]]
    if cutoff := model.rule.cutoff:
        return [np.log(cutoff.posterior / (1 - cutoff.posterior)) * (1 if other == cutoff.background else -1)]
    # Two decisions' risks cross at some odds. The rule turns there if no third decision is cheaper.
    a, b = np.triu_indices(costs.shape[1], 1)
    with np.errstate(all="ignore"):
        odds = (costs[other, a] - costs[other, b]) / (costs[positive, b] - costs[positive, a])
        risks = costs[other] + odds[:, None] * costs[positive]
    least = np.isclose(risks[np.arange(len(a)), a], risks.min(axis=1), atol=0)
    return np.log(np.unique(odds[least & (odds > 0)])).tolist()


def _separating(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows on Fisher's first two discriminant directions, or on one if there are only two classes."""
    X = np.ma.masked_invalid(X)
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).filled(0)
    seen, places = np.unique(y, return_inverse=True)
    means = np.array([X[y == k].mean(axis=0) for k in seen])
    _, spreads, turn = np.linalg.svd(X - means[places], full_matrices=False)
    whiten = turn.T / np.sqrt(spreads**2 / len(X) + 1e-4)
    directions = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2]
    return X @ (whiten @ directions[: 2 if len(seen) > 2 else 1].T)


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [0.2, 99.8]) if len(values) else (0, 0)
    margin = 0.1 * (high - low) or 1
    return low - margin, high + margin


def _within(x: float, ax: Axes) -> bool:
    return ax.get_xlim()[0] <= x <= ax.get_xlim()[1]


def _density(Z: np.ndarray, axes: list[np.ndarray], blur: float) -> np.ndarray:
    counts = np.histogramdd(Z, CELLS, [(axis[0], axis[-1]) for axis in axes])[0]
    return gaussian_filter(counts, blur, mode="constant", truncate=6)


def _along_line(
    ax: Axes, model: Model, z: np.ndarray, y: np.ndarray, axis: np.ndarray, boundaries: np.ndarray
) -> None:
    for place, k in enumerate(np.unique(y)):
        density = _density(z[y == k, None], [axis], 3) / np.sum(y == k)
        color = stroke(model.classes.colors[k])
        ax.fill_between(axis, density, color=color, alpha=0.3, linewidth=0)
        ax.plot(axis, density, DASHES[place % len(DASHES)], color=color, linewidth=2)
    for boundary in boundaries[np.isfinite(boundaries)]:
        ax.axvline(boundary, color=INK, linewidth=1.2)
    ax.set(yticks=[], ylim=(0, None))


def _on_plane(
    ax: Axes, model: Model, Z: np.ndarray, y: np.ndarray, axes: list[np.ndarray], regions: np.ndarray
) -> None:
    colors, extent = model.classes.colors, (axes[0][0], axes[0][-1], axes[1][0], axes[1][-1])
    tints = painted(regions.T, dict(enumerate(colors)))
    ax.imshow(tints, origin="lower", extent=extent, aspect="auto", alpha=0.13)
    for k in np.unique(regions[regions >= 0]):
        inside = gaussian_filter((regions == k).astype(float), 1)
        if inside.min() < 0.5 < inside.max():
            ax.contour(*axes, np.ma.masked_where(regions < 0, inside).T, [0.5], colors=INK, linewidths=0.8)
    for k in np.unique(y):
        own = Z[y == k]
        some = own[:: -(-len(own) // 250)]
        ax.plot(*some.T, "os^Dv"[k % 5], color=stroke(colors[k]), ms=2.5, mew=0, alpha=0.8)
        # Contours that hold nine tenths and half of the class.
        density = _density(own, axes, 4)
        heights = np.sort(density, axis=None)
        levels = np.unique(heights[np.searchsorted(heights.cumsum(), np.array([0.1, 0.5]) * heights.sum())])
        if density.any():
            ax.contour(*axes, density.T, levels, colors=stroke(colors[k]), linewidths=1.3)
    ax.set(xlim=extent[:2], ylim=extent[2:])
