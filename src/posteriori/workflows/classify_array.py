"""Classifying NumPy, Dask and xarray data. Lazy data give a lazy result, block by block."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import numpy as np

from posteriori.errors import InputError
from posteriori.io.cubes import Coding, Cube, is_lazy
from posteriori.model import Model
from posteriori.model.context import Crop, widen
from posteriori.model.threads import on_threads
from posteriori.workflows import units
from posteriori.workflows.mapping import CONTEXT_SIDE, map_view
from posteriori.workflows.results import layer_names
from posteriori.workflows.views import median_of, scattered

PIXELS = 2**19  # in a window without a margin
LAZY_LOOKS = 4  # at the units; each may cost a whole chunk


def classify_array(
    model: Model,
    data: Any,
    extras: tuple[str, ...],
    *,
    bands: Any,
    nodata: float | None,
    keep_gaps: bool,
    check_units: bool,
    threads: int | None,
) -> Any:
    """The map or, with extras, a Dataset or dict of it and them."""
    expected = model.expected_bands
    cube = Cube.of(data, len(model.bands), nodata).select(bands, expected)
    if len(cube.shape) < 2 and model.context.spatial:
        raise InputError("The model uses spatial context, so it needs images: bands, rows and columns.")
    job = _Job(model, replace(cube.coding, keep_gaps=keep_gaps or len(cube.shape) < 2), extras, check_units)
    if is_lazy(cube.values):
        layers = _lazily(job, cube.values)
    else:
        layers = job.block(cube.values, job.survey(job.looks(cube.values)), threads=threads)

    classes, codes = model.classes, model.classes.codes
    legend: dict[str, Any] = {
        "flag_values": [*classes.ids, codes.rejected, codes.novel],
        "class_names": [*classes.names, "rejected", "novel"],
    }
    results = {"map": cube.wrap(layers[0][0], "map", _FillValue=codes.nodata, nodata=codes.nodata, **legend)}
    for kind, values in zip(extras, layers[1:], strict=True):
        names = None if kind == "confidence" else layer_names(model, kind)
        results[kind] = cube.wrap(values if names else values[0], kind, names, _FillValue=np.nan)
    if not extras:
        return results["map"]
    return results if cube.template is None else results["map"].to_dataset().assign(results)


@dataclass(frozen=True)
class _Job:
    model: Model
    coding: Coding
    extras: tuple[str, ...]
    check_units: bool

    def looks(self, values: Any) -> list[Any]:
        """A few windows, from which to take each image's median or to check the units."""
        if not (self.model.context.normalize or self.check_units):
            return []
        crops = [window.toslices() for window in scattered(*values.shape[-2:])]
        few = None if self.model.context.normalize else LAZY_LOOKS if is_lazy(values) else units.LOOKS
        return [values[..., *crop] for crop in crops[:few]]

    def survey(self, looks: list[np.ndarray]) -> np.ndarray | None:
        """Each image's medians, if the model needs them. Otherwise, refuse other units."""
        images = list(np.ndindex(looks[0].shape[:-3])) if looks else []
        if not self.model.context.normalize:
            units.check_blocks(
                self.model.bands, (self.coding.block(look[i]) for look in looks for i in images)
            )
            return None
        whole = replace(self.coding, keep_gaps=False)
        medians = [median_of((whole.block(look[i]) for look in looks), looks[0].shape[-3]) for i in images]
        return np.reshape(medians, looks[0].shape[:-2])

    def block(
        self,
        values: np.ndarray,
        medians: np.ndarray | None,
        inner: Crop | None = None,
        threads: int | None = 1,
    ) -> list[np.ndarray]:
        """The map and each extra, with their layers first, for the inner part of some images."""
        context, (*stack, _, height, width) = self.model.context, values.shape
        rows, columns = inner or (slice(0, height), slice(0, width))
        shape = *stack, rows.stop - rows.start, columns.stop - columns.start
        layers = [np.empty((1, *shape), self.model.classes.codes.classes.dtype)]
        layers += [np.empty((len(layer_names(self.model, kind)), *shape), np.float32) for kind in self.extras]
        across = CONTEXT_SIDE if context.margin else max(min(shape[-1], PIXELS), 1)
        down = CONTEXT_SIDE if context.margin else PIXELS // across

        def fill(task: tuple[tuple[int, ...], int, int]) -> None:
            image, top, left = task
            own = slice(top, min(top + down, shape[-2])), slice(left, min(left + across, shape[-1]))
            crop: Any = tuple(
                slice(a.start + b.start, a.stop + b.start) for a, b in zip(own, (rows, columns), strict=True)
            )
            outer, within = widen(crop, context.margin, (height, width))
            block = self.coding.block(values[image][:, *outer])
            view = context.view(*block, within, None if medians is None else medians[image])
            result = map_view(self.model, view, self.extras)
            for layer, kind in zip(layers, ("map", *self.extras), strict=True):
                target = np.moveaxis(layer, 0, -3)[image][:, *own]
                target[:] = result[kind].reshape(target.shape)

        corners = [(top, left) for top in range(0, shape[-2], down) for left in range(0, shape[-1], across)]
        list(
            on_threads(
                fill, [(image, *corner) for image in np.ndindex(*stack) for corner in corners], threads
            )
        )
        return layers


def _lazily(job: _Job, values: Any) -> list[Any]:
    import dask
    import dask.array as da

    margin, axes = job.model.context.margin, (values.ndim - 2, values.ndim - 1)
    shared = dask.delayed(
        job, name=f"posteriori-model-{uuid4().hex}", traverse=False
    )  # sent to each worker once
    medians = dask.delayed(_Job.survey)(shared, job.looks(values))
    depths = {axis: min(margin, values.shape[axis]) for axis in axes}
    sizes = {
        axis: da.overlap.ensure_minimum_chunksize(depth, values.chunks[axis])
        for axis, depth in depths.items()
    }
    values = values.rechunk({values.ndim - 3: -1, **sizes})
    wide = da.overlap.overlap(values, depths, boundary="none") if margin else values
    chunks = values.chunks[:-3] + values.chunks[-2:]
    # Each block yields a list of layers, which are then picked out of it.
    both = da.map_blocks(
        _lazy_block, wide, shared, medians, chunks, tuple(depths.values()),
        drop_axis=values.ndim - 3, chunks=chunks, meta=np.empty((0,) * len(chunks), object),
    )  # fmt: skip
    kinds = [(1, job.model.classes.codes.classes.dtype)]
    kinds += [(len(layer_names(job.model, kind)), np.dtype(np.float32)) for kind in job.extras]
    return [
        da.map_blocks(
            _pick,
            both,
            place,
            new_axis=0,
            chunks=((count,), *chunks),
            meta=np.empty((0,) * values.ndim, dtype),
        )
        for place, (count, dtype) in enumerate(kinds)
    ]


def _lazy_block(
    values: np.ndarray, job: _Job, medians: Any, chunks: Any, depths: Any, block_id: Any = None
) -> tuple[np.ndarray, ...]:
    own = tuple(
        slice(sum(sizes[:i]), sum(sizes[: i + 1])) for sizes, i in zip(chunks[:-2], block_id, strict=False)
    )
    last = zip(chunks[-2:], block_id[-2:], depths, strict=True)
    inner: Any = tuple(slice(depth * (i > 0), depth * (i > 0) + sizes[i]) for sizes, i, depth in last)
    return tuple(job.block(values, None if medians is None else medians[own], inner))


def _pick(layers: tuple[np.ndarray, ...], place: int) -> np.ndarray:
    return layers[place]
