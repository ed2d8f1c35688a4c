"""Writing the report: gathering what it shows besides the measures, in bounded memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import Drafts, PathName
from posteriori.data.class_rasters import open_maps
from posteriori.data.dataset import Dataset, Labels, Part
from posteriori.data.labelled import Labelled
from posteriori.data.scenes import Scene
from posteriori.data.thumbnails import map_thumbnail, sampled, scene_thumbnail
from posteriori.densities import Rows, Sample
from posteriori.engine.loop import Job
from posteriori.io.formats import file_name
from posteriori.io.raster import Legend
from posteriori.model import Model, canonical
from posteriori.report.boundaries import view_of
from posteriori.report.page import Preview, render
from posteriori.threads import Workers

SIDE, MOST_IMAGES = 800, 3
MOST_ROWS, MOST_VALUES = 2000, 2_000_000  # of each class, and in all, for the densities


def model_page(result: dict[str, Any], data: Dataset, labelled: Labelled, model: Model) -> str:
    """A page on a model's `result`: the measures, with "row", "unit", "notes" and "warnings"."""
    assert labelled.source is not None
    previews = [_mapped(scene, model, data.is_folder) for scene in _shown(labelled.source.parts)]
    rows = _some_rows(labelled, model) if view_of(model) else None
    return render(result, _title(data), previews, model, rows)


def finished_page(result: dict[str, Any], data: Dataset, parts: Sequence[tuple[Part, Labels]]) -> str:
    """A page on finished maps or a classified table. The `result` may also have "areas"."""
    previews = [_finished(scene, result["classes"]) for scene in _shown(parts)]
    return render(result, _title(data), previews, None, None)


def write_page(page: str, path: PathName, overwrite: bool) -> None:
    with Drafts([path], overwrite=overwrite) as drafts:
        drafts[path].write_text(page, "utf-8", errors="replace")


def _title(data: Dataset) -> str:
    if data.in_memory:
        return data.kind
    first, *others = data.inputs
    return f"{file_name(first)} and {len(others)} more" if others else file_name(first)


def _shown(parts: Sequence[tuple[Part, Labels]]) -> list[Scene]:
    """The images of a folder are spread evenly, not picked for their looks."""
    places = np.unique(np.linspace(0, len(parts) - 1, MOST_IMAGES).astype(int)) if parts else ()
    shown = [parts[i][0] for i in places]
    return [part for part in shown if isinstance(part, Scene) and part.case == "pixel"]


def _some_rows(labelled: Labelled, model: Model) -> Rows:
    capacity = int(np.clip(MOST_VALUES / len(model.classes) / len(model.features), 20, MOST_ROWS))
    rows = labelled.under(model.context).total(partial(Sample.of, capacity=capacity)).rows
    return rows[rows.y < len(model.classes)]


def _mapped(scene: Scene, model: Model, one_of_several: bool) -> Preview:
    job = Job(model, scene.reader(model.context), ("confidence",) if model.gives_probabilities else ())
    side = SIDE * 2 // 3 if one_of_several else SIDE

    def read(window: Window) -> np.ndarray:
        return np.vstack(list(job(window).layers.values())).reshape(-1, window.height, window.width)

    labels, *confidence = sampled(read, scene.pieces(model.context), scene.grid, side, Workers())
    kind = "Image" if scene.is_picture else "Scene"
    image = scene_thumbnail(scene, side, Workers())
    name = scene.name if one_of_several else kind
    return Preview(name, labels, Legend.of(model.classes), image, *confidence)


def _finished(scene: Scene, classes: list[dict[str, Any]]) -> Preview:
    """A map in the colours of the page."""
    (raster,) = open_maps(lambda: [scene.bands[0].layer], "")
    own = raster.legend
    names = own.names or {each["id"]: each["name"] for each in classes}
    by_name = {canonical(each["name"]): each["color"] for each in classes}
    by_id = {each["id"]: each["color"] for each in classes} | own.colors
    colors = {value: by_name.get(canonical(name)) or by_id[value] for value, name in names.items()}
    return Preview(scene.name, map_thumbnail(raster, SIDE), Legend(names, colors, own.special))
