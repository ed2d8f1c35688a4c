"""A model's own densities and decision boundaries, on one or two features, with no data."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from posteriori.decisions import Outputs
from posteriori.densities import Density
from posteriori.errors import InputError
from posteriori.model import Model
from posteriori.report.axes import DASHES, GREY, INK, MOST_ENTRIES, framed, legend, line_key, plain, stroke
from posteriori.report.maps import painted
from posteriori.spatial import Block

DRAWS = 4000  # from each class, only to learn where to look
LINE_POINTS, PLANE_POINTS, CONTOUR_POINTS, RING_POINTS = 2000, 500, 250, 30
MASSES = (0.9, 0.5)  # of a class, inside its contours
TINT = 0.13
ABSTAINED = (INK, "#8a6d3b")  # the colours of rejected and novel


class Extent(NamedTuple):
    """Where a feature lies. A discrete one has `values`."""

    low: float
    high: float
    values: np.ndarray | None

    @classmethod
    def of(cls, drawn: np.ndarray) -> Self:
        """From a row of draws for each class."""
        values = np.unique(drawn)
        if len(values) < drawn.size / 4:
            margin = np.diff(values).min(initial=np.ptp(values) or 1) / 2
            return cls(values[0] - margin, values[-1] + margin, values)
        lows, highs = np.percentile(drawn, [1, 99], axis=1)
        margins = (highs - lows) / 4
        low, high = (lows - margins).min(), (highs + margins).max()
        edge = (high - low) / 50  # so that a narrow class does not hide behind an axis
        return cls(low - edge, high + edge, None)

    def grid(self, count: int) -> np.ndarray:
        return np.linspace(self.low, self.high, count)

    def support(self, count: int) -> np.ndarray:
        """Points at which there is a density."""
        return self.grid(count) if self.values is None else self.values

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The values that points stand for."""
        if self.values is None:
            return points
        return self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, points)]


def draw_true_densities(ax: Axes, model: Model) -> Axes:
    density = model.density("A plot without rows")
    numbers = all(feature.levels is None for feature in model.features)
    if not numbers or len(model.features) > 2 or len(model.classes) > MOST_ENTRIES:
        raise InputError(
            f"Without rows, densities are drawn for one or two features that are numbers, and up to {MOST_ENTRIES} "
            "classes. Give rows too, such as those of `model.sample`."
        )
    classes = np.flatnonzero(model.totals > 0)
    drawn = density.sample(np.repeat(classes, DRAWS), np.random.default_rng(0)).reshape(
        len(classes), DRAWS, -1
    )
    whole = [Extent.of(each) for each in np.moveaxis(drawn, 2, 0)]
    own = {
        int(k): [Extent.of(column[None]) for column in rows.T] for k, rows in zip(classes, drawn, strict=True)
    }
    labels = [plain(name) for name in model.features.names]
    if len(whole) == 1:
        outcomes = _regions_on_line(ax, model, whole[0])
        _curves(ax, model, density, whole[0], own)
        labels.append("Density" if whole[0].values is None else "Probability")
    else:
        outcomes = _regions_on_plane(ax, model, whole)
        if all(extent.values is None for extent in whole):
            _contours(ax, model, density, own)
        else:
            _rings(ax, model, density, whole, classes)
        ax.set_ylim(whole[1].low, whole[1].high)
    ax.set_xlim(whole[0].low, whole[0].high)
    for axis, extent in zip((ax.xaxis, ax.yaxis), whole, strict=False):
        if extent.values is not None and len(extent.values) <= MOST_ENTRIES:
            axis.set_ticks(extent.values)
    _legend(ax, model, classes, outcomes)
    return framed(ax, *labels)


def _rows(*axes: np.ndarray) -> np.ndarray:
    """The points of a grid, with the last axis running fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _decided(model: Model, *axes: np.ndarray) -> np.ndarray:
    return model.predict_block(Block(_rows(*axes)), Outputs()).labels.reshape(*map(len, axes))


def _colors(model: Model) -> dict[int, str]:
    """Of each outcome, by its position."""
    return dict(enumerate([*model.classes.colors, *model.classes.decision_colors, *ABSTAINED]))


def _regions_on_line(ax: Axes, model: Model, extent: Extent) -> np.ndarray:
    """Tint each decision's intervals, rule the boundaries, and return the outcomes that occur."""
    points = extent.grid(LINE_POINTS)
    decided = _decided(model, extent.nearest(points))
    changes = np.flatnonzero(np.diff(decided))
    low, high = points[changes], points[changes + 1]
    for _ in range(30 if len(changes) else 0):  # bisection
        middle = (low + high) / 2
        before = _decided(model, extent.nearest(middle)) == decided[changes]
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    edges, colors = [extent.low, *high, extent.high], _colors(model)
    for start, stop, k in zip(edges, edges[1:], decided[[0, *(changes + 1)]], strict=False):
        ax.axvspan(start, stop, color=colors[k], alpha=TINT, linewidth=0)
    for boundary in high:
        ax.axvline(boundary, color=INK, linewidth=1.2)
    return np.unique(decided)


def _regions_on_plane(ax: Axes, model: Model, extents: list[Extent]) -> np.ndarray:
    """Tint each decision's region, trace the boundaries, and return the outcomes that occur."""
    x, y = (extent.grid(PLANE_POINTS) for extent in extents)
    decided = _decided(model, extents[0].nearest(x), extents[1].nearest(y)).T
    outcomes = np.unique(decided)
    tints = painted(decided, _colors(model))
    ax.imshow(tints, origin="lower", extent=(x[0], x[-1], y[0], y[-1]), aspect="auto", alpha=TINT)
    for k in outcomes:
        inside = gaussian_filter((decided == k).astype(float), 1)  # which takes out the grid's steps
        if inside.min() < 0.5 < inside.max():
            ax.contour(x, y, inside, [0.5], colors=INK, linewidths=1)
    return outcomes


def _curves(ax: Axes, model: Model, density: Density, whole: Extent, own: dict[int, list[Extent]]) -> None:
    for place, (k, (extent,)) in enumerate(own.items()):
        # A narrow class beside a wide one needs points of its own.
        x = np.union1d(whole.support(LINE_POINTS), extent.support(CONTOUR_POINTS))
        heights, color = np.exp(density.log_density(x[:, None])[:, k]), stroke(model.classes.colors[k])
        if whole.values is None:
            ax.plot(x, heights, DASHES[place % len(DASHES)], color=color, linewidth=2)
        else:
            width = (x[0] - whole.low) / len(own)
            ax.bar(x + (place - (len(own) - 1) / 2) * width, heights, width, color=color)
    ax.set_ylim(0, None)


def _contours(ax: Axes, model: Model, density: Density, own: dict[int, list[Extent]]) -> None:
    for place, (k, extents) in enumerate(own.items()):
        x, y = (extent.grid(CONTOUR_POINTS) for extent in extents)
        heights = np.exp(density.log_density(_rows(x, y))[:, k]).reshape(len(x), len(y))
        falling = np.sort(heights, axis=None)[::-1]
        masses = falling.cumsum() * (x[1] - x[0]) * (y[1] - y[0])
        levels = np.unique(falling[np.searchsorted(masses[:-1], MASSES)])
        color, dashes = stroke(model.classes.colors[k]), DASHES[place % len(DASHES)]
        ax.contour(x, y, heights.T, levels, colors=color, linewidths=2, linestyles=dashes)


def _rings(ax: Axes, model: Model, density: Density, extents: list[Extent], classes: np.ndarray) -> None:
    """A discrete feature has no contours. Each point gets a ring, whose area is in proportion to the density."""
    axes = [extent.support(RING_POINTS) for extent in extents]
    points = _rows(*axes)
    heights = np.exp(density.log_density(points)[:, classes])
    areas = heights / heights.max() * min(300 / max(map(len, axes)), 60) ** 2
    for place, k in enumerate(classes):
        color, dashes = stroke(model.classes.colors[k]), DASHES[place % len(DASHES)]
        shown = areas[:, place] > 0.5  # Matplotlib draws a smaller ring as a full dot
        x, y = points[shown].T
        ax.scatter(x, y, areas[shown, place], facecolors="none", edgecolors=color, linestyles=dashes)


def _legend(ax: Axes, model: Model, classes: np.ndarray, outcomes: np.ndarray) -> None:
    names, colors = model.classes.outcomes, _colors(model)
    others = outcomes[outcomes >= len(model.classes)]
    keys: list[Any] = [line_key(stroke(colors[k]), place) for place, k in enumerate(classes)]
    keys += [Patch(facecolor=(colors[k], TINT), edgecolor=GREY) for k in others]
    labels = [plain(names[k]) for k in [*classes, *others]]
    if len(outcomes) > 1:
        keys, labels = [*keys, line_key(INK)], [*labels, "boundary"]
    legend(ax, keys[:MOST_ENTRIES], labels[:MOST_ENTRIES])
