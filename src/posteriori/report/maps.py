"""Pictures of scenes and maps. No pyplot, so they need no display and leave no global state."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from posteriori.model import Classes


def draw_scene(ax: Axes, bands: np.ndarray) -> Axes:
    """Show three bands, shaped (3, rows, columns), as red, green and blue."""
    # Stretch between percentiles, or a few bright roofs would darken everything else.
    low, high = np.nanpercentile(bands, [2, 98], axis=(1, 2), keepdims=True)
    stretched = np.clip((bands - low) / np.where(high > low, high - low, 1), 0, 1)
    ax.imshow(stretched.transpose(1, 2, 0), interpolation="nearest")
    ax.set_axis_off()
    return ax


def draw_map(ax: Axes, labels: np.ndarray, classes: Classes) -> Axes:
    """Show class ids in their colours, with a legend. Pixels of no class stay clear."""
    image = np.zeros((*labels.shape, 4))
    patches = []
    for class_id, name, color in zip(classes.ids, classes.names, classes.colors, strict=True):
        image[labels == class_id] = to_rgba(color)
        patches.append(Patch(facecolor=color, label=name))
    ax.imshow(image, interpolation="nearest")
    ax.legend(handles=patches, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_axis_off()
    return ax


def scene_beside_map(bands: np.ndarray, labels: np.ndarray, classes: Classes, *, caption: str) -> Figure:
    """A figure with a false-colour scene on the left and its map on the right."""
    figure = Figure(figsize=(10, 5.1), dpi=150, layout="compressed")
    left, right = figure.subplots(1, 2)
    draw_scene(left, bands).set_title("Scene, in false colour")
    draw_map(right, labels, classes).set_title("Map")
    figure.supxlabel(caption, fontsize="small", color="dimgray")
    return figure
