"""Pictures of scenes and maps. No pyplot, so they need no display and leave no global state."""

from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from posteriori.data.thumbnails import stretch
from posteriori.io.raster import Legend
from posteriori.model import Classes
from posteriori.report.axes import legend, plain

CONFIDENCE = matplotlib.colormaps["cividis"]


def draw_scene(ax: Axes, bands: np.ndarray) -> Axes:
    """Show three bands as red, green and blue.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    bands : ndarray of shape (3, rows, columns)
        In any units.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> import numpy as np
    >>> ax = po.plots.draw_scene(Figure().subplots(), np.arange(48).reshape(3, 4, 4))
    """
    ax.imshow(np.dstack([stretch(band, np.isfinite(band)) for band in bands]), interpolation="nearest")
    ax.set_axis_off()
    return ax


def draw_map(ax: Axes, labels: np.ndarray, classes: Classes) -> Axes:
    """Show class ids in their colours, with a legend. Nodata stays clear.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    labels : ndarray of shape (rows, columns)
        A map, as `classify` gives it.
    classes : Classes
        The model's `classes`.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> import numpy as np
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> ax = po.plots.draw_map(Figure().subplots(), po.classify(model, 2 * np.eye(4)), model.classes)
    """
    names, colors, _ = Legend.of(classes).with_special()
    shown = [value for value in names if value in classes.ids or (labels == value).any()]
    ax.imshow(painted(labels, colors), interpolation="nearest")
    patches = [Patch(facecolor=colors[value]) for value in shown]
    legend(ax, patches, [plain(names[value]) for value in shown], loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_axis_off()
    return ax


def draw_confidence(ax: Axes, confidence: np.ndarray, lowest: float = 0) -> Axes:
    """Show each pixel's largest posterior.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    confidence : ndarray of shape (rows, columns)
        As `classify` gives it.
    lowest : float, default=0
        Where the scale starts. It ends at one.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> import numpy as np
    >>> ax = po.plots.draw_confidence(Figure().subplots(), np.full((4, 4), 0.8), lowest=0.5)
    """
    image = ax.imshow(confidence, CONFIDENCE, vmin=lowest, vmax=1, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Largest posterior")
    ax.set_axis_off()
    return ax


def painted(labels: np.ndarray, colors: Mapping[int, str]) -> np.ndarray:
    """Rows × columns × RGBA, clear where a value has no colour."""
    values, places = np.unique(labels, return_inverse=True)
    table = [[*bytes.fromhex(colors[v][1:]), 255] if v in colors else [0] * 4 for v in values.tolist()]
    return np.array(table, np.uint8)[places.reshape(labels.shape)]


def scene_beside_map(bands: np.ndarray, labels: np.ndarray, classes: Classes, *, caption: str) -> Figure:
    """A figure with a false-colour scene on the left and its map on the right."""
    figure = Figure(figsize=(10, 5.1), dpi=150, layout="compressed")
    left, right = figure.subplots(1, 2)
    draw_scene(left, bands).set_title("Scene, in false colour")
    draw_map(right, labels, classes).set_title("Map")
    figure.supxlabel(caption, fontsize="small", color="dimgray")
    return figure
