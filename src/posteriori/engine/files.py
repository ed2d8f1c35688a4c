"""Classifying one scene, image or table into files."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from posteriori.atomic import Drafts
from posteriori.data.dataset import Part
from posteriori.data.options import Source
from posteriori.data.scenes import Scene
from posteriori.data.volumes import Plane
from posteriori.engine.loop import Sink
from posteriori.engine.parts import run_part
from posteriori.engine.sinks import WriteOptions
from posteriori.engine.sinks.counts import Counts, Measurements
from posteriori.engine.sinks.maps import POLYGONS, MapSink, map_sink
from posteriori.engine.sinks.regions import RegionSink
from posteriori.errors import InputError, warn
from posteriori.io.formats import suffix
from posteriori.io.raster import FULL, files_of
from posteriori.model import Model
from posteriori.threads import Workers

if TYPE_CHECKING:
    from posteriori.engine.sinks.tables import TableSink


def classify_part(
    model: Model, part: Part, options: WriteOptions, sources: Source, workers: Workers, progress: bool = True
) -> tuple[dict[str, Any], Measurements]:
    """Write the outputs, none of which may replace any of the `sources`.

    Return how much each class got: as the command's result, and in each zone if there are any.
    """
    if isinstance(part, Scene):
        warn_of_resolution(part)
    counts, measured = write_part(model, part, options, sources, workers, progress)
    counts.warn()
    return counts.result(options.paths["map"]), measured


def write_part(
    model: Model, part: Part, options: WriteOptions, sources: Source, workers: Workers, progress: bool
) -> tuple[Counts, Measurements]:
    scene = part if isinstance(part, Scene) and part.case == "pixel" else None
    # The layers of a table may share a file.
    distinct = {Path(path).resolve(): path for path in options.paths.values()}
    paths = options.paths.values() if scene else distinct.values()
    regions = _region_sink(model, scene, options)
    with Drafts(
        [*paths, *options.tables.values()], overwrite=options.overwrite, inputs=files_of(sources)
    ) as drafts:
        zones = []
        if options.zones is not None:
            from posteriori.engine.sinks.zones import ZoneCounts  # which loads Shapely

            zones.append(ZoneCounts(model, part, options.zones))
        sink: AbstractContextManager[MapSink | TableSink]
        if scene:
            sink = map_sink(model, scene, options, drafts, workers, regions)
        elif "overlay" in options.paths or options.cog:
            raise InputError("Rows give a table, not a picture or a GeoTIFF. Leave out --overlay and --cog.")
        else:
            from posteriori.engine.sinks.tables import table_sink  # which loads Polars

            sink = table_sink(model, part, options, drafts)
        with sink as files:
            sinks: list[Sink] = [files, *zones, *([regions] if regions else [])]
            summing = regions.summing if regions else None
            counts = run_part(model, part, files.layers, options.min_size, sinks, workers, progress, summing)
        measured = zones[0].measurements() if zones else counts.measurements()
        if options.measure is not None:
            from posteriori.engine.sinks.measurements import write_measurements

            key = "zone" if zones else "image"
            write_measurements(drafts[options.measure], model, {part.name: measured}, [key])
        if regions and options.objects is not None:
            from posteriori.engine.sinks.objects import write_objects  # which loads Polars

            plane = part.number if isinstance(part, Plane) else None
            write_objects(drafts[options.objects], model, part.name, regions.regions, plane)
    return counts, measured


def _region_sink(model: Model, scene: Scene | None, options: WriteOptions) -> RegionSink | None:
    """Regions are measured only for the outputs that show them."""
    if scene and (options.objects is not None or suffix(options.paths["map"]) in POLYGONS):
        return RegionSink(model, scene)
    if options.objects is not None:
        raise InputError("Rows have no neighbours, and so no regions. Leave out --objects.")
    return None


def warn_of_resolution(scene: Scene) -> None:
    if scene.downsample != FULL:
        reason = "as asked" if scene.options.resolution else "the resolution of the model's training"
        rounded = float(f"{scene.microns:.3g}")
        warn(f"The image is resampled to {rounded:,g} µm a pixel, {reason}.")
    if scene.options.resolution and not scene.microns:
        warn("--resolution is ignored for an image that does not state the size of its pixels.")
