"""Mapping a scene: read a window, score, decide, write."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError, warn
from posteriori.io.maps import MapWriter, RasterWriter
from posteriori.io.prior_rasters import PriorRaster
from posteriori.io.scenes import Scene
from posteriori.model import Model
from posteriori.model.threads import on_threads
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import layer_names, layers, tally


@dataclass(frozen=True)
class Mapping:
    """What is done to each window.

    Attributes:
        paths: Where the "map" goes and, if they are wanted, the "probabilities", "confidence" and "risk".
    """

    model: Model
    scene: Scene
    paths: dict[str, PathName]
    keep_gaps: bool = False
    priors: PriorRaster | None = None

    def __call__(self, window: Window) -> dict[str, np.ndarray]:
        block, codes = self.scene.read(window, keep_gaps=self.keep_gaps), self.model.classes.codes
        valid, priors = None if block.valid is None else block.valid.ravel(), None
        if self.priors is not None:
            priors = self.priors.read(window)
            valid = (priors[self.model.totals > 0].sum(axis=0) > 0) & (True if valid is None else valid)
        dtype = np.float32 if len(self.paths) > 1 else None
        labels, posteriors, _ = self.model.decide(
            block.rows, codes.outcomes, valid=valid, priors=priors, probabilities=dtype
        )
        if valid is not None:
            labels[~valid] = codes.nodata
        values = [*codes.outcomes, codes.nodata]
        result = {"map": labels, "counts": np.array([np.count_nonzero(labels == value) for value in values])}
        if posteriors is not None:
            if valid is not None:
                posteriors[:, ~valid] = np.nan
            result |= {kind: layers(self.model, kind, posteriors) for kind in self.paths if kind != "map"}
        return result


def classify_scene(
    job: Mapping, outputs: Outputs, threads: int | None, window_size: int | None
) -> dict[str, Any]:
    classes, grid = job.model.classes, job.scene.grid
    for path in job.paths.values():
        if Path(path).suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"The output '{path}' will be a GeoTIFF. Give it a name that ends in .tif.")
    windows, counts = job.scene.windows(window_size), np.zeros(len(classes) + 3, np.int64)
    with ExitStack() as stack:
        writers: dict[str, RasterWriter] = {}
        for name, path in job.paths.items():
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
    return tally(job.model, job.paths["map"], "pixel", counts[:-1], int(counts[-1]))
