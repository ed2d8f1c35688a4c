"""Classifying arrays and data frames into the same form. Lazy data give a lazy result, chunk by chunk."""

from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np
from rasterio.windows import Window

from posteriori.data.arrays import ArrayScene
from posteriori.data.dataset import Part
from posteriori.data.scenes import WindowReader
from posteriori.engine.loop import Job, Layers, run
from posteriori.engine.parts import run_part
from posteriori.engine.sinks.memory import ArraySink, RowSink
from posteriori.engine.sizes import MinSize
from posteriori.errors import warn
from posteriori.model import Model
from posteriori.model.layers import band_names
from posteriori.spatial.sieve import sieved
from posteriori.threads import Workers

LAZY_LOOKS = 4  # at the units; each may cost a whole chunk


def classify_in_memory(
    model: Model, part: Part, layers: tuple[str, ...], min_size: MinSize | None, workers: Workers
) -> dict[str, Any]:
    """The "map" and each of the layers, with their bands first."""
    if isinstance(part, ArrayScene) and part.lazy:
        result = _lazily(model, part, layers)
        if min_size is not None:  # regions cross chunks, so one task takes the whole map
            lazy, codes = result["map"], model.classes.codes.outcomes
            whole = lazy.rechunk(-1).map_blocks(
                sieved, min_size.pixels(part), codes, dtype=lazy.dtype, meta=codes[:0]
            )
            result["map"] = whole.rechunk(lazy.chunks)
        return result
    sink = RowSink() if part.grid is None else ArraySink(Window(0, 0, part.grid.width, part.grid.height))
    run_part(model, part, layers, min_size, [sink], workers, False).warn()
    filled = sink.layers
    return {name: filled[name] for name in ("map", *layers)}


def _lazily(model: Model, scene: ArrayScene, layers: tuple[str, ...]) -> dict[str, Any]:
    import dask
    import dask.array as da

    for note in scene.notes():
        warn(note)
    windows = scene.median_windows()[: None if model.context.needs_medians else LAZY_LOOKS]
    shared = dask.delayed((model, scene.hollow, windows), name=f"posteriori-{uuid4().hex}", traverse=False)
    job = dask.delayed(_prepare)(shared, [scene.values(window) for window in windows], layers)

    values = scene.values(Window(0, 0, scene.grid.width, scene.grid.height))
    halo = scene.halo(model.context)
    depths = {axis: min(halo, values.shape[axis]) for axis in (1, 2)}
    chunks = tuple(da.overlap.ensure_minimum_chunksize(depths[axis], values.chunks[axis]) for axis in (1, 2))
    values = values.rechunk((-1, *chunks))
    values = da.overlap.overlap(values, depths, boundary="none") if halo else values
    # Each chunk gives all the layers, which are then picked out of it.
    objects = np.empty((0, 0), object)
    every = da.map_blocks(_classify_chunk, values, job, chunks, drop_axis=0, chunks=chunks, meta=objects)
    result = {}
    for name in "map", *layers:
        bands = 1 if name == "map" else len(band_names(model, name))
        meta = np.empty((0, 0, 0), model.classes.codes.classes.dtype if name == "map" else scene.precision)
        result[name] = da.map_blocks(_pick, every, name, new_axis=0, chunks=((bands,), *chunks), meta=meta)
    return result


def _prepare(
    shared: tuple[Model, ArrayScene, list[Window]], looks: list[np.ndarray], layers: tuple[str, ...]
) -> Job:
    """From a few windows, check the units and take the medians."""
    model, scene, windows = shared
    blocks = [scene.holding(look, window).read(window) for look, window in zip(looks, windows, strict=True)]
    medians = scene.medians(blocks) if model.context.needs_medians else None
    if model.context.normalize:
        blocks = [block._replace(medians=medians) for block in blocks]
    if scene.options.check_units:
        for message in scene.check_blocks(model, blocks):
            warn(message)
    return Job(model, WindowReader(scene, scene.halo(model.context), medians), layers, scene.precision)


def _classify_chunk(values: np.ndarray, job: Any, chunks: Any, block_id: Any = None) -> tuple[Layers]:
    (heights, widths), (row, column) = chunks, block_id
    area = Window(sum(widths[:column]), sum(heights[:row]), widths[column], heights[row])
    scene, sink = job.reader.scene.holding(values, job.reader.extent(area)[0]), ArraySink(area)
    own = replace(job, reader=replace(job.reader, scene=scene))
    run(own, scene.pieces(job.model.context, area), [sink], Workers(1))
    return (sink.layers,)


def _pick(chunk: tuple[Layers], name: str) -> np.ndarray:
    return chunk[0][name]
