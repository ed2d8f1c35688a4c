"""Mapping a scene: read a window, score, decide, write."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError, warn
from posteriori.io.maps import MapWriter, RasterWriter
from posteriori.model.threads import on_threads
from posteriori.workflows.mapping import Mapping
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import layer_names, tally


def classify_scene(
    job: Mapping, paths: dict[str, PathName], outputs: Outputs, threads: int | None, window_size: int | None
) -> dict[str, Any]:
    classes, grid = job.model.classes, job.scene.grid
    for path in paths.values():
        if Path(path).suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"The output '{path}' will be a GeoTIFF. Give it a name that ends in .tif.")
    windows, counts = job.windows(window_size), np.zeros(len(classes) + 3, np.int64)
    with ExitStack() as stack:
        writers: dict[str, RasterWriter] = {}
        for name, path in paths.items():
            writers[name] = stack.enter_context(
                MapWriter(outputs[path], grid, classes)
                if name == "map"
                else RasterWriter(outputs[path], grid, np.float32, np.nan, layer_names(job.model, name))
            )
        results = stack.enter_context(closing(on_threads(job, windows, threads)))
        for window, result in zip(windows, tracked(results, len(windows), "Classifying"), strict=True):
            counts += result["counts"]
            for name, writer in writers.items():
                writer.write(result[name], window)
    if not counts[:-1].any():
        warn("Every pixel is nodata or masked. A mask leaves out the pixels where it is not zero.")
    return tally(job.model, paths["map"], "pixel", counts[:-1], int(counts[-1]))
