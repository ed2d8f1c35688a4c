"""NumPy, Dask and xarray data. Each image is a scene, so that all that works on files works on them."""

import copy
import itertools
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from rasterio.windows import Window

from posteriori.data.dataset import PIXEL_OPTIONS, Dataset, Labels
from posteriori.data.labels.names import is_blank
from posteriori.data.labels.rasters import BlockLabels, RasterLabels, label_arrays
from posteriori.data.masks import BandMask
from posteriori.data.options import LabelOptions, Pixel, ReadOptions, Source
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, counted, listing
from posteriori.io.formats import is_array, is_lazy
from posteriori.io.raster import Legend
from posteriori.io.raster.arrays import ArrayLayer, Cube, legend_attrs
from posteriori.io.raster.bands import Band
from posteriori.model import Features, Model
from posteriori.model.layers import band_names
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

LAZY_BLOCKS = 32  # that Dask computes at once


class ArrayScene(Scene):
    def __init__(self, layer: ArrayLayer, options: ReadOptions, model: Model | None, named: bool) -> None:
        super().__init__([layer], options, model)
        self.layer, self.lazy = layer, is_lazy(layer.values)
        self._notes = self._notes if named else []  # a plain array can only go by the order of its bands
        masking = [mask.band for mask in self.masks if isinstance(mask, BandMask)]
        used = {band.number for band in self.bands + masking if band.layer is layer}
        self._used = sorted(
            used.union(*(each.numbers.values() for each in self.date_masks if each.layer is layer))
        )

    def values(self, window: Window) -> Any:
        """All that reading a window takes of the array, still lazy if that is."""
        return self.layer.part(self._used, window)

    def holding(self, values: np.ndarray, window: Window) -> Self:
        """The scene for a task in which Dask has computed the `values` of one window."""
        scene = copy.copy(self)
        scene.layer = self.layer.holding(values, self._used, window)

        def held(band: Band) -> Band:
            return band._replace(layer=scene.layer) if band.layer is self.layer else band

        scene.bands = list(map(held, self.bands))
        scene.masks = [m._replace(band=held(m.band)) if isinstance(m, BandMask) else m for m in self.masks]
        scene.date_masks = [
            m._replace(layer=scene.layer) if m.layer is self.layer else m for m in self.date_masks
        ]
        return scene

    @cached_property
    def hollow(self) -> Self:
        """The scene without its array, to send to Dask's workers."""
        return self.holding(np.empty(0), Window(0, 0, 0, 0))


class RowScene(ArrayScene):
    """An array with a row for each case, as one row of pixels that have no neighbours."""

    case, precision = "row", np.float64

    def __init__(self, layer: ArrayLayer, options: ReadOptions, model: Model | None, named: bool) -> None:
        super().__init__(layer, replace(options, missing="marginalize"), model, named)
        if model is not None:
            model.require_no_neighbours()
        self.features = self.features if named else Features.unnamed(len(self.bands))

    def read(self, window: Window) -> Block:
        return super().read(window)._replace(shape=None)

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        if row is None or not 0 < row <= self.grid.width:
            raise InputError(f"The array has {counted(self.grid.width, 'row')}. Give --row, counted from 1.")
        return self.reader(context)(Window(row - 1, 0, 1, 1))


class ArrayData(Dataset):
    kind, supports, in_memory = "an array", PIXEL_OPTIONS, True

    def __init__(self, inputs: Source, options: ReadOptions, model: Model | None) -> None:
        super().__init__(inputs, options, model)
        self._count = len(model.bands) if model else None

    @cached_property
    def cube(self) -> Cube:
        """In a plain array, the bands are the axis that is as long as expected, or else the shortest."""
        data, count = self.inputs, self._count
        if not hasattr(data, "dims"):
            if data.ndim == 2 and count in (None, 1) and data.shape[1] > 1:
                data, count = data[None], 1
            count = count if count in data.shape or data.ndim != 3 else min(data.shape)
        cube = Cube(data, count)
        if not cube.values.size or cube.values.dtype.kind not in "biuf":
            raise InputError("The array holds no numbers. Fill it with some, or give text in a data frame.")
        return cube

    def parts(self) -> list[ArrayScene]:
        cube = self.cube
        kind = RowScene if len(cube.shape) == 1 else ArrayScene
        images = np.ndindex(cube.values.shape[:-3])
        named = cube.template is not None
        return [kind(cube.layer(image), self.options, self.model, named) for image in images]

    def labelled_parts(self, options: LabelOptions) -> list[tuple[Scene, Labels]]:
        labels = np.asarray(options.labels) if isinstance(options.labels, list | tuple) else options.labels
        if is_array(labels) and not hasattr(self.inputs, "dims") and self.model is None:
            self._count = self.inputs.size // max(int(np.prod(labels.shape)), 1)
            self._count = self.inputs.shape[-1] if len(labels.shape) == 1 else self._count
        cube, scenes = self.cube, self.parts()
        if hasattr(labels, "data_vars"):
            raise InputError("The labels are a Dataset. Give the one variable that holds them.")
        if hasattr(labels, "dims") and cube.template is not None:
            labels = _aligned(labels, cube)
        if len(cube.shape) > 1 and not (is_array(labels) and len(labels.shape) > 2 and len(scenes) > 1):
            from posteriori.data.labels.opening import open_labels  # which loads Shapely

            own = open_labels(scenes[0], replace(options, labels=labels))
            return [(scene, own) for scene in scenes]
        if getattr(labels, "shape", None) != cube.shape:
            raise InputError(f"The labels need the data's shape without its bands, {cube.shape}.")
        rasters, notes = label_arrays(labels, options, pixels=len(cube.shape) > 1)
        if len(cube.shape) == 1:
            groups = _numbered(options.given_group, cube.shape)
            return [(scenes[0], RasterLabels(rasters[0], cube.grid, notes, groups))]
        # Dates of the same ground are not independent, so a block is one group through the whole stack.
        stack = [BlockLabels(raster, cube.grid, notes) for raster in rasters]
        classes = rasters[0].classes(np.unique(np.concatenate([raster.ids() for raster in rasters])))
        for own in stack:
            own.classes = classes
        return list(zip(scenes, stack, strict=True))

    def workers(self, usual: Workers) -> Workers:
        return LazyWorkers() if is_lazy(self.cube.values) else usual

    def wrap(self, results: list[dict[str, Any]], rejected: str | int | None, novel: str | int | None) -> Any:
        assert self.model is not None
        cube, nodata, wrapped = self.cube, self.model.classes.codes.nodata, {}
        for name, first in results[0].items():
            values = first if len(results) == 1 else np.stack([each[name] for each in results], axis=1)
            attrs = {"_FillValue": np.nan}
            if name == "map":
                attrs = {"_FillValue": nodata, "nodata": nodata} | legend_attrs(Legend.of(self.model.classes))
            layers = None if name in ("map", "confidence") else band_names(self.model, name)
            wrapped[name] = cube.wrap(values, name, layers, attrs)
        if len(wrapped) == 1:
            return wrapped["map"]
        return wrapped if cube.template is None else wrapped["map"].to_dataset().assign(wrapped)


class LazyWorkers(Workers):
    """Works on each labelled block where its chunks lie, so that only the summaries travel."""

    def map(self, work: Callable[[Any], Any], tasks: Iterable[Any], together: int = 1) -> Generator[Any]:
        import dask

        def pinned(task: Any) -> Any:
            scene, (extent, _) = task.reader.scene, task.reader.extent(task.piece)
            hollow = task._replace(reader=replace(task.reader, scene=scene.hollow))
            return dask.delayed(partial(_work_on, work, hollow, extent))(scene.values(extent))

        rest = iter(tasks)
        while batch := list(itertools.islice(rest, LAZY_BLOCKS)):
            yield from dask.compute(*map(pinned, batch))


def _work_on(work: Callable[[Any], Any], task: Any, extent: Window, values: np.ndarray) -> Any:
    return work(task._replace(reader=replace(task.reader, scene=task.reader.scene.holding(values, extent))))


def _numbered(groups: Source, shape: tuple[int, ...]) -> np.ndarray | None:
    if groups is not None and (np.shape(groups) != shape or any(map(is_blank, groups))):
        raise InputError("For an array, --group takes an array with the group of each row, and no gaps.")
    return None if groups is None else np.unique(np.asarray(groups, str), return_inverse=True)[1]


def _aligned(labels: Any, cube: Cube) -> Any:
    """The labels on the data's coordinates, which rounding may have moved a little."""
    extra = [dim for dim in labels.dims if dim not in cube.dims]
    if any(labels.sizes[dim] > 1 for dim in extra):
        raise InputError(f"The labels have dimensions that the data lack: {listing(extra)}. Select a layer.")
    labels = labels.squeeze(extra, drop=True)
    for dim in labels.dims:
        ours, theirs = cube.template.indexes.get(dim), labels.indexes.get(dim)
        if ours is None or theirs is None or len(ours) < 2 or ours.dtype.kind != "f":
            continue
        if theirs.is_monotonic_increasing or theirs.is_monotonic_decreasing:
            tolerance = np.abs(np.diff(ours)).min() / 100
            labels = labels.reindex({dim: ours}, method="nearest", tolerance=tolerance)
    labels = labels.reindex_like(cube.template)
    if labels.ndim > 2:
        labels = labels.broadcast_like(cube.template)
    return labels.transpose(*(dim for dim in cube.dims if dim in labels.dims))
