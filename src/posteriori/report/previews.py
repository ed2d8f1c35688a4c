"""Small copies of images, maps and labels for the page, read in bounded memory."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.data.class_rasters import ClassRaster
from posteriori.data.dataset import Labels
from posteriori.data.scenes import Scene
from posteriori.data.thumbnails import map_thumbnail, sampled, scene_thumbnail
from posteriori.engine.loop import Job
from posteriori.io.raster import Legend
from posteriori.io.raster.ground import pixel_metres
from posteriori.model import Classes, Model
from posteriori.model.matching import look_up
from posteriori.threads import Workers

SIDE, SMALL_SIDE = 800, 480
NOTHING = -1


class Extent(NamedTuple):
    """An image's size in pixels, and a pixel's width in metres where that is known."""

    width: int
    height: int
    metres: float | None

    @classmethod
    def of(cls, scene: Scene) -> Extent:
        metres = scene.spacing[0] * 1e-6 if scene.spacing else pixel_metres(scene.grid)
        return cls(scene.grid.width, scene.grid.height, metres)


class Preview(NamedTuple):
    """A map, and what there is to show beside it.

    Attributes
    ----------
    labels, truth
        The position of each pixel's class or other outcome, or else `NOTHING`.
    suspects
        The polygons to mark, as training found them.
    """

    name: str
    extent: Extent
    labels: np.ndarray
    image: np.ndarray | None = None
    confidence: np.ndarray | None = None
    truth: np.ndarray | None = None
    suspects: Sequence[Mapping[str, Any]] = ()


def legend_of(classes: Classes) -> Legend:
    """For the positions that previews hold."""
    return Legend.with_values(classes, range(len(classes.outcomes))).with_special()


def mapped(name: str, scene: Scene, model: Model, classes: Classes, side: int) -> Preview:
    """An image as a model maps it. `classes` start with the model's own."""
    job = Job(model, scene.reader(model.context), ("confidence",) if model.gives_probabilities else ())

    def read(window: Window) -> np.ndarray:
        return np.vstack(list(job(window).layers.values())).reshape(-1, window.height, window.width)

    values, *confidence = sampled(read, scene.pieces(model.context), scene.grid, side, Workers())
    labels = _positions(values, model.classes.ids, Legend.of(model.classes).special, classes)
    return Preview(name, Extent.of(scene), labels, scene_thumbnail(scene, side, Workers()), *confidence)


def finished(name: str, scene: Scene, raster: ClassRaster, classes: Classes, side: int) -> Preview:
    labels = _positions(map_thumbnail(raster, side), classes.ids, raster.legend.special, classes)
    return Preview(name, Extent.of(scene), labels)


def with_truth(preview: Preview, scene: Scene, labels: Labels, places: Mapping[int, int]) -> Preview:
    """`places` are those of the labels' ids among the classes."""

    def read(window: Window) -> np.ndarray:
        positions = np.full((window.height, window.width), NOTHING, np.int32)
        if (truth := labels.read(window)) is not None:
            positions[truth.known] = look_up(places, truth.ids[truth.known])
        if (hidden := scene.hidden(window)) is not None:
            positions[hidden] = NOTHING
        return positions[None]

    side = max(preview.labels.shape)
    truth = sampled(read, scene.grid.label_windows(), scene.grid, side, Workers(1))[0]
    return preview._replace(truth=truth, confidence=None)


def _positions(
    values: np.ndarray, ids: Sequence[int], special: Mapping[str, int], classes: Classes
) -> np.ndarray:
    table = {id_: k for k, id_ in enumerate(ids)}
    table |= {value: legend_of(classes).special[name] for name, value in special.items()}
    seen, places = np.unique(values, return_inverse=True)
    return np.array([table.get(value, NOTHING) for value in seen.tolist()])[places.reshape(values.shape)]
