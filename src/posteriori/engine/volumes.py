"""Classifying a stack plane by plane. The planes' outputs wait on disk, and are then joined."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from posteriori.atomic import Drafts
from posteriori.data.options import Source
from posteriori.data.volumes import Volume
from posteriori.engine.files import classify_part, warn_of_resolution, write_part
from posteriori.engine.sinks import WriteOptions
from posteriori.engine.sinks.counts import Counts, Measurements
from posteriori.engine.sinks.maps import TIFF
from posteriori.errors import InputError
from posteriori.io.finished import FinishedMap
from posteriori.io.formats import NIFTI, suffix
from posteriori.io.image.stacks import Stack
from posteriori.io.raster import files_of
from posteriori.model import Model
from posteriori.progress import tracked
from posteriori.threads import Workers

LARGE = 2**22  # pixels, from which an image has windows enough for every thread


def classify_volume(
    model: Model,
    volume: Volume,
    options: WriteOptions,
    sources: Source,
    workers: Workers,
    progress: bool = True,
) -> tuple[dict[str, Any], Measurements]:
    """As `classify_part`, with one stack for each output if it has several planes or NIfTI is asked for."""
    stack = volume.stack
    if stack is None or (len(stack) == 1 and not (stack.form == "nifti" and _wants_nifti(options))):
        return classify_part(model, volume[0], options, sources, workers, progress)
    _check_outputs(stack, options)
    outputs = [*options.paths.values(), *options.tables.values()]
    with (
        Drafts(outputs, overwrite=options.overwrite, inputs=files_of(sources)) as drafts,
        TemporaryDirectory(dir=drafts[options.paths["map"]].parent) as scratch,
    ):
        warn_of_resolution(first := volume[0])
        large = first.grid.width * first.grid.height > LARGE
        own = [_for_plane(options, Path(scratch), number) for number in range(len(volume))]
        work = partial(_classify_plane, model, volume, own, workers if large else workers.share())
        total, measured, maps = Counts(model, first), [], []
        with closing(Workers(1 if large else workers.count).map(work, range(len(volume)))) as running:
            for counts, measurements, finished in tracked(running, "Classifying", len(volume), progress):
                total.add(counts)
                measured.append(measurements)
                maps.append(finished)
        total.warn()
        whole = Measurements.of_planes(measured)
        _join_rasters(stack, options, own, maps, drafts)
        if options.measure is not None:
            from posteriori.engine.sinks.measurements import write_measurements  # which loads Polars

            keys = ["image"] if options.zones is None else ["image", "zone"]
            write_measurements(drafts[options.measure], model, {volume.name: whole}, keys)
        if options.objects is not None:
            from posteriori.engine.sinks.objects import join_objects

            join_objects(drafts[options.objects], model, [Path(each.tables["--objects"]) for each in own])
    return total.result(options.paths["map"]) | {"planes": len(volume)}, whole


def _wants_nifti(options: WriteOptions) -> bool:
    return any(suffix(path) in NIFTI for path in options.paths.values())


def _check_outputs(stack: Stack, options: WriteOptions) -> None:
    if options.cog:
        raise InputError("--cog writes one GeoTIFF, which has no planes. Leave it out for a stack.")
    for name, path in options.paths.items():
        allowed = (*NIFTI, *TIFF) if stack.form == "nifti" and name != "overlay" else TIFF
        if suffix(path) not in allowed:
            raise InputError(
                f"The {name} of a stack is a stack too, and cannot be written as '{path}'. Give a name that ends "
                f"in {' or '.join(allowed)}."
            )


def _for_plane(options: WriteOptions, scratch: Path, number: int) -> WriteOptions:
    paths = {
        name: scratch / f"{name} {number}.{'png' if name == 'overlay' else 'tif'}" for name in options.paths
    }
    objects = None if options.objects is None else scratch / f"objects {number}.parquet"
    return replace(options, paths=dict(paths), measure=None, objects=objects)


def _classify_plane(
    model: Model, volume: Volume, options: list[WriteOptions], workers: Workers, number: int
) -> tuple[Counts, Measurements, FinishedMap]:
    plane, own = volume[number], options[number]
    counts, measured = write_part(model, plane, own, [], workers, progress=False)
    return counts, measured, FinishedMap(Path(own.paths["map"]), plane.grid, plane.downsample, None)


def _join_rasters(
    stack: Stack, options: WriteOptions, own: list[WriteOptions], maps: list[FinishedMap], drafts: Drafts
) -> None:
    from posteriori.io.image.stack_files import write_pictures, write_stack  # which loads tifffile

    for name, path in options.paths.items():
        files = [Path(each.paths[name]) for each in own]
        if name == "overlay":
            write_pictures(drafts[path], files)
        else:
            write_stack(
                drafts[path],
                stack,
                [each._replace(path=file) for each, file in zip(maps, files, strict=True)],
            )
