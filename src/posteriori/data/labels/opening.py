"""Labels of any kind, on a scene's grid."""

import os

from posteriori.data.dataset import Labels
from posteriori.data.labels.rasters import label_arrays, label_raster, raster_labels
from posteriori.data.labels.shapes import ShapeLabels
from posteriori.data.options import LabelOptions, Source
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, near_path
from posteriori.io.formats import is_url
from posteriori.io.image.readers import open_layer
from posteriori.io.vector.shapes import Shapes, is_vector


def open_labels(scene: Scene, options: LabelOptions) -> Labels:
    source = options.labels
    if holds_shapes(source):
        shapes = Shapes(source, scene.grid, options.layer, scene.downsample, scene.bands[0].layer.path)
        return ShapeLabels(shapes, scene.grid, options)
    if any(each is not None for each in (options.class_field, options.given_group, options.layer)):
        raise InputError("Only shapes take --class-field, --layer and, for pixels, --group. Leave those out.")
    if isinstance(source, str | os.PathLike):
        raster, notes = label_raster(open_layer(source), scene, options)
    else:
        (raster, *others), notes = label_arrays(source, options, pixels=True)
        if others:
            raise InputError(f"The labels have {len(others) + 1} layers, and the scene takes one. Select it.")
        raster.layer.align(scene.grid)
    return raster_labels(raster, scene.grid, notes)


def holds_shapes(labels: Source) -> bool:
    """Whether some labels are shapes, rather than a raster or an array. They must exist."""
    if labels is None:
        raise InputError("This needs labels. Give --labels, with polygons, points or a label raster.")
    if isinstance(labels, str | os.PathLike) and not (is_url(labels) or os.path.exists(labels)):  # noqa: PTH110
        raise InputError(f"There is no label file '{labels}'.{near_path(labels)} Check the path.")
    return is_vector(labels)
