"""Writing the report: gathering what it shows besides the measures, in bounded memory."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import Outputs, PathName
from posteriori.densities import Rows, Sample
from posteriori.errors import PosterioriWarning
from posteriori.io.formats import file_name
from posteriori.io.image_sets import list_images
from posteriori.io.maps import Legend, read_legend
from posteriori.io.rasters import gdal, open_raster
from posteriori.io.scenes import Scene
from posteriori.io.thumbnails import map_thumbnail, sampled, scene_thumbnail
from posteriori.model import Model
from posteriori.model.classes import fold
from posteriori.report.boundaries import view_of
from posteriori.report.maps import legend_of
from posteriori.report.page import Preview, render
from posteriori.workflows.inspect import inspect
from posteriori.workflows.mapping import Mapping
from posteriori.workflows.sources import Source

SIDE, MOST_IMAGES = 800, 3
MOST_ROWS, MOST_VALUES = 2000, 2_000_000  # of each class, and in all, for the densities


def write_report(
    path: PathName,
    result: dict[str, Any],
    *,
    source: Source,
    model: Model | None = None,
    overwrite: bool = False,
) -> None:
    """One page on `result`: the measures, with "row", "unit", "notes", "warnings" and maybe "areas".

    Without a model, the source's inputs are a finished map, a folder of maps, or a table.
    """
    outputs, names = Outputs([path], overwrite=overwrite, inputs=source.paths), source.inputs or ["array"]
    title = file_name(names[0]) + f" and {len(names) - 1} more" * (len(names) > 1)
    with gdal(), warnings.catch_warnings():
        warnings.simplefilter("ignore", PosterioriWarning)  # the first reading gave them
        if model is None:
            found = (_finished(inputs[0], result["classes"]) for inputs in _shown(source))
            page = render(result, title, [each for each in found if each])
        else:
            rows = _some_rows(source, model) if view_of(model) else None
            previews = [_mapped(inputs, source, model) for inputs in _shown(source)]
            page = render(result, title, previews, model, inspect(model), rows)
    with outputs:
        outputs[path].write_text(page, "utf-8", errors="replace")


def _shown(source: Source) -> list[list[Any]]:
    """The inputs of each picture. Those of a folder are spread evenly, not picked for their looks."""
    if not source.is_folder:
        return [source.inputs] if source.inputs and not source.is_table else []
    images = list_images(source.inputs[0])
    if source.labels and Path(source.labels).samefile(source.inputs[0]):
        from posteriori.io.image_sets import ImageSet

        options = {name: getattr(source, name) for name in ("names", "unlabelled", "class_field")}
        images = ImageSet(source.inputs[0], source.labels, **options).images
    return [[images[i]] for i in np.unique(np.linspace(0, len(images) - 1, MOST_IMAGES).astype(int))]


def _some_rows(source: Source, model: Model) -> Rows:
    capacity = int(np.clip(MOST_VALUES / len(model.classes) / len(model.features), 20, MOST_ROWS))
    data = source.open(model if source.array is None else None)  # an array is only ever the training data
    return data.fold(partial(Sample.of, capacity=capacity)).rows


def _mapped(inputs: list[Any], source: Source, model: Model) -> Preview:
    scene = Scene(
        inputs,
        bands=source.bands,
        mask=source.mask,
        nodata=source.nodata,
        expected=model.expected_bands,
        resolution=source.resolution or model.context.resolution,
    )
    extras = () if model.scorer.kind == "discriminant" else ("confidence",)
    mapping, side = Mapping(model, scene, extras), SIDE * 2 // 3 if source.is_folder else SIDE

    def read(window: Window) -> np.ndarray:
        layers = mapping(window)
        return np.stack([layers[name].reshape(window.height, window.width) for name in ("map", *extras)])

    labels, *confidence = sampled(read, mapping.windows(), scene.grid, side, None)
    name = Path(inputs[0]).name if source.is_folder else "Image" if scene.is_picture else "Scene"
    return Preview(name, labels, legend_of(model.classes), scene_thumbnail(scene, side), *confidence)


def _finished(path: Any, classes: list[dict[str, Any]]) -> Preview | None:
    """A map in the colours of the page. One whose values are not class ids is left out."""
    with open_raster(path) as dataset:
        if dataset.count > 1:
            return None
    own, labels = read_legend(path), map_thumbnail(path, SIDE)
    names = own.names or {each["id"]: each["name"] for each in classes}
    by_name = {fold(each["name"]): each["color"] for each in classes}
    colors = {value: by_name.get(fold(name)) or own.colors[value] for value, name in names.items()}
    if not np.isin(labels, list(names)).any():
        return None
    return Preview(file_name(path), labels, Legend(names, colors, own.special))
