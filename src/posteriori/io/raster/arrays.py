"""NumPy, Dask and xarray data as layers, without importing Dask or xarray."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from posteriori.errors import InputError, listing
from posteriori.io.formats import is_array, is_lazy
from posteriori.io.raster.grid import Grid
from posteriori.io.raster.layers import FileLayer, Layer, Pixels
from posteriori.io.raster.legend import SPECIAL_COLORS, Legend

BAND_DIMS = ("band", "bands", "variable", "channel", "feature", "wavelength", "c")
ROW_DIMS, COLUMN_DIMS = ("y", "lat", "latitude", "row"), ("x", "lon", "longitude", "column", "col")
PLACING = ("crs", "transform", "grid_mapping")  # attributes that a result keeps
NOT_BANDS = (*ROW_DIMS, *COLUMN_DIMS, "time")


class ArrayLayer(Layer):
    """`values` are bands × rows × columns, and may be lazy."""

    names_places = True

    def __init__(self, values: Any, grid: Grid, names: Sequence[str]) -> None:
        super().__init__("the array", grid, [values.dtype.name] * len(values), names)
        self.values, self._held, self._corner = values, self.indexes, (0, 0)
        if is_lazy(values):
            self.block, self.at_hand = values.chunksize[1:], False

    def holding(self, values: np.ndarray, indexes: list[int], window: Window) -> Self:
        """The layer with only some bands of one window, which Dask has brought into memory."""
        layer = copy.copy(self)
        layer.values, layer._held, layer._corner = values, indexes, (window.row_off, window.col_off)
        return layer

    def part(self, indexes: list[int], window: Window) -> Any:
        top, left = window.row_off - self._corner[0], window.col_off - self._corner[1]
        values = self.values[:, top : top + window.height, left : left + window.width]
        return values if indexes == self._held else values[[self._held.index(index) for index in indexes]]

    def read(self, indexes: list[int], window: Window) -> Pixels:
        values = self.part(indexes, window)
        values = values.compute() if is_lazy(values) else values
        return np.ma.filled(values.astype(float), np.nan) if hasattr(values, "recordmask") else values, None

    def align(self, grid: Grid) -> bool:
        flipped = replace(self.grid, transform=self.grid.transform * Affine(1, 0, 0, 0, -1, self.grid.height))
        if not grid.matches(self.grid) and grid.matches(flipped):
            self.values, self.grid = self.values[:, ::-1], flipped
        if not grid.matches(self.grid):
            raise InputError(
                f"An array of {self.grid.width} × {self.grid.height} pixels must have the scene's size, {grid.width} × "
                f"{grid.height}, and its coordinates and CRS. Use `rio.reproject_match`, or give a file."
            )
        return False


class Cube:
    """An array of any layout as a stack of images. Cases in a table are one row of pixels.

    `count` is the number of bands to look for, where no axis is named as theirs.

    Attributes
    ----------
    values
        Any axes of the stack, then bands, rows and columns.
    shape, dims
        Those of the data without the bands, with rows and columns last.
    template
        For xarray data, one band: it has the coordinates that a result keeps.
    """

    def __init__(self, data: Any, count: int | None) -> None:
        data, variables = _stacked(data)
        named = hasattr(data, "dims")
        dims = [str(dim).lower() for dim in getattr(data, "dims", ())]
        if named and data.ndim > 1 and count in (None, 1) and set(dims) <= set(NOT_BANDS):
            data, dims = data.expand_dims("band"), ["band", *dims]
        axis = _band_axis(data, dims, count)
        others = [i for i in range(data.ndim) if i != axis]
        if named:
            others.sort(key=lambda i: (dims[i] in COLUMN_DIMS, dims[i] in ROW_DIMS))
        values = (data.data if named else data).transpose(*others[:-2], axis, *others[-2:])
        self.values = values[:, None] if data.ndim == 2 else values
        self.shape = tuple(data.shape[i] for i in others)
        self.dims = tuple(data.dims[i] for i in others) if named else ()
        self.template: Any = data.isel({data.dims[axis]: 0}, drop=True) if named else None
        self._names = _band_names(data, axis)
        self._bands = variables or [data] * data.shape[axis]
        self._numbers = _band_numbers(data, axis)
        self.grid = _grid(self.template, self.dims, *self.values.shape[-2:])

    def layer(self, image: tuple[int, ...]) -> ArrayLayer:
        """The image at a place in the stack."""
        layer = ArrayLayer(self.values[image], self.grid, self._names)
        tags = [getattr(band, "attrs", {}) for band in self._bands]
        layer.nodata = [_nodata(own, band.dtype) for own, band in zip(tags, self._bands, strict=True)]
        layer.scaling = [
            _scaling(band, number) for band, number in zip(self._bands, self._numbers, strict=True)
        ]
        if self._is_decoded(layer):
            layer.scaling = [(1, 0)] * len(tags)
        layer.legend = _legend(tags[0])
        return layer

    def _is_decoded(self, layer: ArrayLayer) -> bool:
        """Arithmetic keeps the attributes that scale a file's whole numbers, but leaves fractions and no encoding."""
        as_read = all(
            getattr(band, "encoding", {}).keys() & {"rasterio_dtype", "dtype"} for band in self._bands
        )
        if as_read or layer.values.dtype.kind != "f" or set(layer.scaling) == {(1, 0)}:
            return False
        _, height, width = layer.values.shape
        some = np.asarray(layer.values[:, :: height // 16 + 1, :: width // 16 + 1])
        return bool((some[np.isfinite(some)] % 1).any())

    def wrap(self, result: Any, name: str, layers: Sequence[str] | None, attrs: dict[str, Any]) -> Any:
        """A result with this cube's axes, in the form that the data came in. Any layers come first."""
        result = result.reshape(self.shape if layers is None else (len(layers), *self.shape))
        if self.template is None:
            return result
        # Along one dimension with the probabilities, a Dataset would drop the decisions that are no class.
        along = "decision" if name == "risk" else "class"
        dims, coords = (self.dims, {}) if layers is None else ((along, *self.dims), {along: list(layers)})
        place = {key: value for key, value in self.template.attrs.items() if key in PLACING}
        wrapped = type(self.template)(result, {**self.template.coords, **coords}, dims, name, place | attrs)
        wrapped.encoding = {key: each for key, each in self.template.encoding.items() if key in PLACING}
        return wrapped.transpose(..., *self.template.dims)


def as_layer(data: Any, grid: Grid | None = None) -> Layer:
    """A mask, a label raster or the like: a file, or an array of one image. Bands come first, or follow the `grid`."""
    if isinstance(data, str | PathLike):
        return FileLayer(data)
    if hasattr(data, "data_vars") or (hasattr(data, "dims") and data.ndim > 1):
        if (cube := Cube(data, None)).values.ndim == 3:
            return cube.layer(())
    elif is_array(data) and data.ndim <= 3:
        values = data.data if hasattr(data, "dims") else data
        if grid and values.shape[-2:] != grid.shape and values.shape[:-1] in (grid.shape, (grid.width,)):
            values = values.reshape(-1, grid.width, values.shape[-1]).transpose(2, 0, 1)
        values = values.reshape((1,) * (3 - values.ndim) + values.shape)
        return ArrayLayer(values, Grid(values.shape[2], values.shape[1]), [""] * len(values))
    raise InputError(f"This {type(data).__name__} is not one image. Give a file, or one layer of an array.")


def legend_attrs(legend: Legend) -> dict[str, Any]:
    """A legend as the attributes of an xarray map."""
    names = legend.with_special().names
    attrs = {"flag_values": list(names), "class_names": list(names.values())}
    return attrs | ({"decisions": legend.decisions} if legend.decisions else {})


def _legend(attrs: dict[str, Any]) -> Legend:
    values, names = (np.atleast_1d(attrs.get(key, [])).tolist() for key in ("flag_values", "class_names"))
    if len(values) != len(names) or names[-2:] != list(SPECIAL_COLORS):
        return Layer.legend
    count = len(names) - len(SPECIAL_COLORS) - np.size(attrs.get("decisions", []))
    special = dict(zip(names[count:], values[count:], strict=True))
    return Legend(dict(zip(values[:count], names[:count], strict=True)), {}, special)


def _stacked(data: Any) -> tuple[Any, list[Any]]:
    """An xarray Dataset as a DataArray, with the variables that became its bands."""
    if not hasattr(data, "data_vars"):
        return data, []
    grids = {name: each for name, each in data.data_vars.items() if each.ndim}
    if not grids:
        raise InputError("The Dataset has no variables to take as bands.")
    # A layer without dates, such as elevation, serves for every date. Bounds and the like are no bands.
    dims = set(max(grids.values(), key=lambda each: (each.ndim, each.size)).dims)
    least = min(len(dims), 2)
    bands = {name: each for name, each in grids.items() if set(each.dims) <= dims and each.ndim >= least}
    stack = data[list(bands)].to_dataarray("band")
    stack.attrs = next(iter(bands.values())).attrs
    return stack, list(bands.values())


def _grid(template: Any, dims: tuple[str, ...], height: int, width: int) -> Grid:
    """Evenly spaced coordinates place the pixels. The CRS is where rioxarray and CF put it."""
    if len(dims) < 2 or min(height, width) < 2 or not all(dim in template.coords for dim in dims[-2:]):
        return Grid(width, height)
    y, x = (template[dim].values for dim in dims[-2:])
    if not all(
        each.dtype.kind in "iuf" and np.allclose(np.diff(each), each[1] - each[0], 1e-2, 0) for each in (x, y)
    ):
        return Grid(width, height)
    across, down = (float(each[-1] - each[0]) / (len(each) - 1) for each in (x, y))
    stated = [each.attrs.get("crs_wkt") for each in template.coords.values()]
    crs = next(filter(None, [*stated, template.attrs.get("crs")]), None)
    if crs is None and across == down == 1:  # the coordinates only count the pixels
        return Grid(width, height)
    transform = Affine(across, 0, float(x[0]) - across / 2, 0, down, float(y[0]) - down / 2)
    return Grid(width, height, transform, None if crs is None else CRS.from_user_input(crs))


def _nodata(tags: dict[str, Any], dtype: np.dtype) -> float | None:
    """Rounded as the band's own pixels are, since stacking may widen them."""
    mark = next((float(tags[key]) for key in ("_FillValue", "nodata") if tags.get(key) is not None), None)
    if mark is not None and dtype == np.float32 and abs(mark) < 1e15:
        return float(np.float32(mark))
    return mark


def _scaling(band: Any, number: int) -> tuple[float, float]:
    """rioxarray gives one scale and offset for all bands or, where they differ, a list by each band's number."""
    tags = getattr(band, "attrs", {})
    scales, offsets = (np.atleast_1d(tags.get(key, [])).tolist() for key in ("scales", "offsets"))
    scale = scales[number - 1] if 0 < number <= len(scales) else tags.get("scale_factor", 1)
    return scale, offsets[number - 1] if 0 < number <= len(offsets) else tags.get("add_offset", 0)


def _band_numbers(data: Any, axis: int) -> list[int]:
    """Each band's number in its file, which selecting bands leaves in the coordinate."""
    labels = (
        data[data.dims[axis]].values.tolist()
        if hasattr(data, "dims") and data.dims[axis] in data.coords
        else []
    )
    whole = labels and all(isinstance(label, int) for label in labels)
    if whole:
        return labels
    described = np.atleast_1d(getattr(data, "attrs", {}).get("long_name", [])).tolist()
    if labels and set(labels) <= set(described):
        return [described.index(label) + 1 for label in labels]
    if labels and any(len(set(np.atleast_1d(data.attrs.get(key, [])))) > 1 for key in ("scales", "offsets")):
        raise InputError(
            "The array has a scale or an offset for each band, but its bands have lost their numbers. Open it with "
            "mask_and_scale=True, which applies those, or keep the coordinate 'band' as it was."
        )
    return list(range(1, data.shape[axis] + 1))


def _band_axis(data: Any, dims: list[str], count: int | None) -> int:
    if named := [axis for axis, dim in enumerate(dims) if dim in BAND_DIMS]:
        return named[0]
    if not dims and data.ndim == 2:
        return 1
    free = [axis for axis in range(data.ndim) if not dims or dims[axis] not in NOT_BANDS]
    fitting = [axis for axis in free if count in (None, data.shape[axis])]
    if len(fitting) != 1 or data.ndim < 2:
        shape = listing(f"{dim}: {n}" for dim, n in zip(dims or range(data.ndim), data.shape, strict=True))
        wanted = "the bands" if count is None else f"the model's {count} bands"
        raise InputError(
            f"Cannot tell which axis ({shape}) holds {wanted}. Give a DataArray with a dimension 'band'."
        )
    return fitting[0]


def _band_names(data: Any, axis: int) -> tuple[str, ...]:
    """From a coordinate of text or, as rioxarray reads them, from the descriptions."""
    numbers, d = range(1, data.shape[axis] + 1), data.shape[axis]
    if hasattr(data, "dims"):
        dim = data.dims[axis]
        labels: Any = data[dim].values.tolist() if dim in data.coords else list(numbers)
        described = data.attrs.get("long_name")
        if dim in data.coords and data[dim].dtype.kind == "M":
            days = np.datetime_as_string(data[dim].values, "D")
            return tuple(f"{data.name or ''} {day}".strip() for day in days)
        if all(isinstance(label, str) for label in labels):
            return tuple(labels)
        # Selecting bands leaves the descriptions as they were, so they go by each band's own number.
        if isinstance(described, tuple | list) and set(labels) <= set(range(1, len(described) + 1)):
            return tuple(str(described[label - 1] or f"band {label}") for label in labels)
        numbers = labels if sorted(labels) == list(range(1, d + 1)) else numbers
    return tuple(f"band {number}" for number in numbers)
