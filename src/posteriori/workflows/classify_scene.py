"""Mapping a scene or an image: read a window, score, decide, write."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from posteriori.atomic import Outputs, PathName
from posteriori.errors import warn
from posteriori.io.cog import write_cog
from posteriori.io.formats import suffix
from posteriori.io.maps import MapWriter, RasterWriter
from posteriori.io.prior_rasters import PriorRaster
from posteriori.io.scenes import Scene
from posteriori.model import Model
from posteriori.workflows import units
from posteriori.workflows.cluster import Cluster, spread
from posteriori.workflows.map_forms import TIFF, check_forms, convert
from posteriori.workflows.mapping import Mapping
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import LAYERS, layer_names, tally, with_areas


@dataclass(frozen=True)
class SceneClassifier:
    """A model and the options of `classify` that hold for every scene.

    Attributes:
        sources: Files that no output may replace.
    """

    model: Model
    bands: str | Sequence[Any] | None
    mask: PathName | int | None
    nodata: float | None
    resolution: float | None
    keep_gaps: bool
    prior_raster: Any
    check_units: bool
    window_size: int | None
    overwrite: bool
    sources: Sequence[Any]
    cog: bool = False
    cluster: Cluster | None = None

    def open(self, inputs: Any) -> Scene:
        return Scene(
            inputs,
            bands=self.bands,
            mask=self.mask,
            nodata=self.nodata,
            expected=self.model.expected_bands,
            resolution=self.resolution or self.model.context.resolution,
        )

    def run(
        self, scene: Scene, paths: dict[str, PathName], threads: int | None, *, progress: bool = True
    ) -> dict[str, Any]:
        """`paths` has a "map", and may have an "overlay" and any of the layers."""
        model, classes = self.model, self.model.classes
        outputs = Outputs(paths.values(), overwrite=self.overwrite, inputs=[*self.sources, *scene.paths])
        check_forms(paths, classes, scene, self.cog)
        job = self._mapping(scene, tuple(name for name in paths if name in LAYERS))
        with outputs, TemporaryDirectory(dir=outputs[paths["map"]].parent) as scratch:
            drafts = {name: outputs[path] for name, path in paths.items()}
            copied = ("map", *job.extras) if self.cog else () if suffix(paths["map"]) in TIFF else ("map",)
            tiffs = drafts | {name: Path(scratch, f"{name}.tif") for name in copied}
            counts, tiff = self._write(job, tiffs, threads, progress), tiffs["map"]
            convert(tiff, drafts["map"], scene)
            if "overlay" in drafts:
                from posteriori.report.overlays import write_overlay

                clear = classes.ids[classes.background] if scene.is_picture else None
                write_overlay(scene, tiff, drafts["overlay"], clear, threads)
            for name in copied if self.cog else ():
                write_cog(tiffs[name], drafts[name])
        if not counts[:-1].any():
            warn("Every pixel is nodata or masked. A mask leaves out the pixels where it is not zero.")
        return with_areas(tally(model, paths["map"], "pixel", counts[:-1], int(counts[-1])), scene)

    def _mapping(self, scene: Scene, extras: tuple[str, ...]) -> Mapping:
        model = self.model
        for note in scene.notes:
            warn(note)
        if scene.downsample != 1:
            reason = "as asked" if self.resolution else "the resolution of the model's training"
            warn(f"The image is resampled to {scene.microns:.3g} µm a pixel, {reason}.")
        if self.resolution and not scene.microns:
            warn("--resolution is ignored for an image that does not state the size of its pixels.")
        if self.check_units and not model.context.normalize:  # which cancels the units
            units.check_units(model.bands, scene)
        priors = self.prior_raster and PriorRaster(self.prior_raster, scene.grid, model.classes)
        return Mapping(model, scene, extras, self.keep_gaps, priors)

    def _write(self, job: Mapping, paths: dict[str, Path], threads: int | None, progress: bool) -> np.ndarray:
        """Write the map and the layers as GeoTIFFs, and count the outcomes."""
        classes, grid = self.model.classes, job.scene.grid
        windows, counts = job.windows(self.window_size), np.zeros(len(classes) + 3, np.int64)
        with ExitStack() as stack:
            writers: dict[str, RasterWriter] = {
                "map": stack.enter_context(MapWriter(paths["map"], grid, classes, job.scene.microns))
            }
            for name in job.extras:
                writer = RasterWriter(paths[name], grid, np.float32, np.nan, layer_names(self.model, name))
                writers[name] = stack.enter_context(writer)
            together = 1 if job.extras else 8  # a window of the map alone is small and quick
            results = stack.enter_context(closing(spread(job, windows, threads, self.cluster, together)))
            shown = tracked(results, len(windows), "Classifying") if progress else results
            for window, result in zip(windows, shown, strict=True):
                counts += result["counts"]
                for name, writer in writers.items():
                    writer.write(result[name], window)
        return counts
