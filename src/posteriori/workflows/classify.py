"""Classifying files: read a window, score, decide, write."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import InputError, warn
from posteriori.io.maps import MapWriter, RasterWriter
from posteriori.io.rasters import gdal
from posteriori.io.scenes import Scene
from posteriori.model import Model, load
from posteriori.model.threads import on_threads
from posteriori.workflows import units
from posteriori.workflows.progress import tracked


def classify(
    model: Model | PathName,
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    probabilities: PathName | None = None,
    confidence: PathName | None = None,
    priors: Priors | None = None,
    bands: str | Sequence[Any] | None = None,
    mask: PathName | int | None = None,
    nodata: float | None = None,
    check_units: bool = True,
    threads: int | None = None,
    window_size: int | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Map a scene, and return how many pixels each class got. The options are those of `posteriori classify`."""
    source, model = model, model if isinstance(model, Model) else load(model)
    if priors is not None:
        model = model.with_priors(priors)
    paths = {"map": output, "probabilities": probabilities, "confidence": confidence}
    for path in filter(None, paths.values()):
        if Path(path).suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"The output '{path}' will be a GeoTIFF. Give it a name that ends in .tif.")
    with gdal(), ExitStack() as stack:
        expected = model.features.names, model.summary.get("source_bands")
        scene = Scene(inputs, bands=bands, mask=mask, nodata=nodata, expected=expected)
        outputs = stack.enter_context(
            Outputs(paths.values(), overwrite=overwrite, inputs=[source, *scene.paths])
        )
        for note in scene.notes:
            warn(note)
        if check_units:
            units.check_units(model.features, scene)
        writers = {"map": stack.enter_context(MapWriter(outputs[output], scene.grid, model.classes))}
        for name, layers in {"probabilities": model.classes.names, "confidence": ["confidence"]}.items():
            if extra := paths[name]:
                writer: Any = RasterWriter(outputs[extra], scene.grid, np.float32, np.nan, layers)
                writers[name] = stack.enter_context(writer)

        windows, counts = scene.windows(window_size), np.zeros(len(model.classes) + 1, np.int64)
        job = Mapping(model, scene, tuple(writers))
        results = stack.enter_context(closing(on_threads(job, windows, threads)))
        for window, result in zip(windows, tracked(results, len(windows), "Classifying"), strict=True):
            counts += result["counts"]
            for name, each in writers.items():
                each.write(result[name], window)
    if not counts[:-1].any():
        warn("Every pixel is nodata or masked. A mask leaves out the pixels where it is not zero.")
    classes = zip(model.classes.ids, model.classes.names, counts[:-1].tolist(), strict=True)
    return {
        "output": str(output),
        "classes": [{"id": id_, "name": name, "count": count} for id_, name, count in classes],
        "nodata": int(counts[-1]),
    }


@dataclass(frozen=True)
class Mapping:
    """What is done to each window."""

    model: Model
    scene: Scene
    wanted: tuple[str, ...]

    def __call__(self, window: Window) -> dict[str, np.ndarray]:
        block, codes = self.scene.read(window), self.model.classes.codes
        valid = None if block.valid is None else block.valid.ravel()
        dtype = np.float32 if len(self.wanted) > 1 else None
        labels, posteriors = self.model.decide(block.rows, codes.classes, valid=valid, probabilities=dtype)
        if valid is not None:
            labels[~valid] = codes.nodata
        values = [*codes.classes, codes.nodata]
        result = {"map": labels, "counts": np.array([np.count_nonzero(labels == value) for value in values])}
        if posteriors is not None:
            if valid is not None:
                posteriors[:, ~valid] = np.nan
            result |= {"probabilities": posteriors, "confidence": posteriors.max(axis=0)}
        return {name: result[name] for name in ("counts", *self.wanted)}
