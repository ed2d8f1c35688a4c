"""NumPy, Dask and xarray data as a stack of bands, without importing Dask or xarray."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from posteriori.errors import InputError, listing, warn
from posteriori.io.bands import Band, match_bands, pick_bands
from posteriori.io.layers import find_gaps
from posteriori.io.scenes import Block

BAND_DIMS = ("band", "bands", "variable", "channel", "feature", "wavelength", "c")
ROW_DIMS, COLUMN_DIMS = ("y", "lat", "latitude", "row"), ("x", "lon", "longitude", "column", "col")


def is_array(data: Any) -> bool:
    return hasattr(data, "data_vars") or (hasattr(data, "ndim") and hasattr(data, "dtype"))


def is_lazy(array: Any) -> bool:
    return hasattr(array, "dask")


@dataclass(frozen=True)
class Coding:
    """How each band's raw values are read: its nodata value, and then its scale and offset."""

    nodata: tuple[float | None, ...]
    scaling: tuple[tuple[float, float], ...]
    keep_gaps: bool = False

    def block(self, values: np.ndarray) -> Block:
        values = np.ma.filled(values.astype(float), np.nan) if hasattr(values, "recordmask") else values
        gaps = [
            find_gaps(band, mark, values.dtype.name) for band, mark in zip(values, self.nodata, strict=True)
        ]
        scale, offset = np.array(self.scaling).T[:, :, None, None]
        return Block.of(
            values if (scale == 1).all() and not offset.any() else values * scale + offset,
            gaps,
            self.keep_gaps,
        )


@dataclass(frozen=True)
class Cube:
    """Attributes:
    values: Any extra axes, then bands, rows and columns. Cases in a table are one row of pixels.
    dims: The names of those axes but the bands', or of fewer if the row was added.
    template: For xarray data, one band: it has the coordinates that a result keeps.
    """

    values: Any
    names: tuple[str, ...]
    coding: Coding
    shape: tuple[int, ...]
    dims: tuple[Any, ...] = ()
    template: Any = None

    @classmethod
    def of(cls, data: Any, count: int | None, nodata: float | None) -> Self:
        """`count` is the number of bands to look for, where no axis is named as theirs."""
        if hasattr(data, "data_vars"):
            grids = {name: each for name, each in data.data_vars.items() if each.ndim}
            if not grids:
                raise InputError("The Dataset has no variables to take as bands.")
            # A layer without dates, such as elevation, serves for every date. Bounds and the like are no bands.
            dims = set(max(grids.values(), key=lambda each: (each.ndim, each.size)).dims)
            grids = {
                name: each
                for name, each in grids.items()
                if set(each.dims) <= dims and each.ndim >= min(len(dims), 2)
            }
            data, sources = data[list(grids)].to_dataarray("band"), list(grids.values())
            data.attrs = sources[0].attrs
        else:
            sources = None
        named = hasattr(data, "dims")
        if named and all(str(dim).lower() in (*ROW_DIMS, *COLUMN_DIMS, "time") for dim in data.dims):
            data = data.expand_dims("band") if data.ndim > 1 and count in (None, 1) else data
        axis = _band_axis(data, count)
        others = [i for i in range(data.ndim) if i != axis]
        if named:  # rows and columns go last
            others.sort(
                key=lambda i: (
                    (str(data.dims[i]).lower() in ROW_DIMS) + 2 * (str(data.dims[i]).lower() in COLUMN_DIMS)
                )
            )
        values = (data.data if named else data).transpose(*others[:-2], axis, *others[-2:])
        shape, d = tuple(data.shape[i] for i in others), data.shape[axis]
        sources = sources or [data] * d
        tags: list[Any] = [each.attrs if named else {} for each in sources]
        coding = Coding(
            tuple(_nodata(own, each.dtype, nodata) for own, each in zip(tags, sources, strict=True)),
            tuple((each.get("scale_factor", 1), each.get("add_offset", 0)) for each in tags),
        )
        values, names = values[:, None] if data.ndim == 2 else values, _band_names(data, axis)
        if not named:
            return cls(values, names, coding, shape)
        return cls(
            values,
            names,
            coding,
            shape,
            tuple(data.dims[i] for i in others),
            data.isel({data.dims[axis]: 0}, drop=True),
        )

    def select(self, wanted: Any, expected: tuple[Sequence[str], int | None] | None) -> Self:
        """The bands that are listed, or that stand for a model's, as in a `Scene`."""
        bands = [Band(name, None, place) for place, name in enumerate(self.names)]  # type: ignore[arg-type]
        bands = bands if wanted is None else pick_bands(bands, wanted)
        if expected is not None and not (wanted is not None and len(bands) == len(expected[0])):
            bands, doubt = match_bands(bands, expected[0], expected[1] == len(self.names))
            if doubt and self.template is not None:
                warn(doubt)
        places = [band.number for band in bands]
        if places == list(range(len(self.names))):
            return self

        def kept(each: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(each[place] for place in places)

        coding = Coding(kept(self.coding.nodata), kept(self.coding.scaling))
        return replace(self, values=self.values[..., places, :, :], names=kept(self.names), coding=coding)

    def wrap(self, result: Any, name: str, layers: Sequence[str] | None = None, **attrs: Any) -> Any:
        """A result with this cube's axes, in the form that the data came in. Any layers come first."""
        result = result.reshape(self.shape if layers is None else (len(layers), *self.shape))
        if self.template is None:
            return result
        dims, coords = (self.dims, {}) if layers is None else (("class", *self.dims), {"class": list(layers)})
        place = {
            key: self.template.attrs[key]
            for key in ("crs", "transform", "grid_mapping")
            if key in self.template.attrs
        }
        wrapped = type(self.template)(result, {**self.template.coords, **coords}, dims, name, place | attrs)
        wrapped.encoding = {
            key: value for key, value in self.template.encoding.items() if key == "grid_mapping"
        }
        return wrapped.transpose(..., *self.template.dims)


def _nodata(tags: dict[str, Any], dtype: np.dtype, default: float | None) -> float | None:
    """Rounded as the band's own pixels are, since stacking may widen them."""
    mark = next((float(tags[key]) for key in ("_FillValue", "nodata") if tags.get(key) is not None), default)
    if mark is not None and dtype == np.float32 and abs(mark) < 1e15:
        return float(np.float32(mark))
    return mark


def _band_axis(data: Any, count: int | None) -> int:
    dims = [str(dim).lower() for dim in getattr(data, "dims", ())]
    if named := [axis for axis, dim in enumerate(dims) if dim in BAND_DIMS]:
        return named[0]
    if not dims and data.ndim == 2:
        return 1
    free = [
        axis for axis in range(data.ndim) if not dims or dims[axis] not in (*ROW_DIMS, *COLUMN_DIMS, "time")
    ]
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
        labels: Any = (
            data[data.dims[axis]].values.tolist() if data.dims[axis] in data.coords else list(numbers)
        )
        described = data.attrs.get("long_name")
        if all(isinstance(label, str) for label in labels):
            return tuple(labels)
        # Selecting bands leaves the descriptions as they were, so they go by each band's own number.
        if isinstance(described, tuple | list) and all(
            label in range(1, len(described) + 1) for label in labels
        ):
            return tuple(str(described[label - 1] or f"band {label}") for label in labels)
        numbers = labels if sorted(labels) == list(range(1, d + 1)) else numbers
    return tuple(f"band {number}" for number in numbers)
