"""NumPy, Dask and xarray data as training data. On Dask, every pass is a reduction of mergeable statistics."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from posteriori.densities import Rows
from posteriori.errors import InputError, listing
from posteriori.io.cubes import Coding, Cube, is_lazy
from posteriori.model import Classes, Feature, Features
from posteriori.model.summary import Summary
from posteriori.training.labelled import Labelled

SQUARES = 12  # along the longer side; each is held out whole
FAN = 8  # summaries that one task merges


@dataclass
class Distributed(Labelled):
    """`lazy` has a delayed block of rows for each chunk, and serves until the blocks are changed."""

    lazy: tuple[Any, list[Any]] = (None, [])

    def fold(self, summarize: Callable[[Rows], Any]) -> Any:
        import dask

        if self.lazy[0] is not self.blocks:
            return super().fold(summarize)
        parts = [dask.delayed(summarize)(rows) for rows in self.lazy[1]]
        while len(parts) > 1:
            parts = [
                dask.delayed(reduce)(operator.add, parts[i : i + FAN]) for i in range(0, len(parts), FAN)
            ]
        return parts[0].compute()


def labelled_array(
    data: Any,
    labels: Any,
    *,
    bands: Any = None,
    nodata: float | None = None,
    unlabelled: Any = None,
    names: Any = None,
) -> Labelled:
    """`labels` has a class for each row or pixel. Gaps, and among pixels by default 0, mean unlabelled."""
    whole = Cube.of(data, _band_count(data, labels), nodata)
    cube, pixels = whole.select(bands, None), len(whole.shape) > 1
    if hasattr(labels, "dims") and cube.template is not None:
        labels = _aligned(labels, cube)
    fill = getattr(labels, "attrs", {}).get("_FillValue")
    y = labels.data if hasattr(labels, "dims") else labels if is_lazy(labels) else np.asanyarray(labels)
    if y.shape != cube.shape:
        raise InputError(
            f"The labels have the shape {y.shape}, but must have the data's without its bands, {cube.shape}."
        )
    unlabelled = (0 if pixels else "none") if unlabelled is None else unlabelled
    # Lazy objects are read whole, since no single chunk tells whether they are text.
    y = (
        y.map_blocks(_filled)
        if is_lazy(y) and y.dtype.kind != "O"
        else _filled(y.compute() if is_lazy(y) else y)
    )
    y = y if pixels else y[None]
    found = np.asarray(np.unique(y))
    text = found.dtype.kind == "U"
    blank: list[Any] = [each for each in (fill, unlabelled) if str(each).lower() != "none"]
    try:
        blank = [str(each) if text else float(each) for each in blank]
    except ValueError:
        raise InputError(f"The labels are numbers, so '{unlabelled}' cannot mark the unlabelled.") from None
    found = found[(found == found) & ~np.isin(found, [*blank, ""] if text else blank)]
    Classes.check_count(len(found))
    classes = Classes.of(found.tolist()).renamed(names or {})

    read = partial(
        _rows,
        coding=Coding(cube.coding.nodata, cube.coding.scaling, not pixels),
        found=found,
        side=-(-max(y.shape[-2:]) // SQUARES) if pixels else 0,
    )
    features = (
        Features(map(Feature, cube.names))
        if pixels or cube.template is not None
        else Features.unnamed(len(cube.names))
    )
    notes = [f"The value {blank[-1]:{'' if text else 'g'}} means unlabelled."] if blank else []
    row, unit = ("pixel", "square") if pixels else ("row", "row")
    summary = Summary(row=row, unit=unit, source_bands=len(whole.names), notes=notes, warnings=[])
    drawn = pixels and not bool(np.isin(y, found).all())
    if not is_lazy(cube.values):
        tops = range(0, y.shape[-2], step := max(2**19 // y.shape[-1], 1))

        def strips() -> Iterator[Rows]:
            for top in tops:
                yield read(
                    cube.values[..., top : top + step, :], np.asarray(y[..., top : top + step, :]), (top, 0)
                )

        return Labelled(features, classes, strips, drawn, summary)

    import dask
    import dask.array as da

    values = cube.values.rechunk({cube.values.ndim - 3: -1})
    y = da.asarray(y).rechunk(values.chunks[:-3] + values.chunks[-2:])
    starts = [np.cumsum([0, *sizes]) for sizes in y.chunks[-2:]]
    chunks = zip(np.ndindex(y.numblocks), values.to_delayed().ravel(), y.to_delayed().ravel(), strict=True)
    lazy = [dask.delayed(read)(x, own, (starts[0][at[-2]], starts[1][at[-1]])) for at, x, own in chunks]

    def blocks() -> Iterator[Rows]:
        return (rows.compute() for rows in lazy)

    return Distributed(features, classes, blocks, drawn, summary, lazy=(blocks, lazy))


def _aligned(labels: Any, cube: Cube) -> Any:
    """The labels on the data's coordinates, which rounding may have moved a little."""
    extra = [dim for dim in labels.dims if dim not in cube.dims]
    if any(labels.sizes[dim] > 1 for dim in extra):
        raise InputError(
            f"The labels have dimensions that the data lack: {listing(extra)}. Select one layer."
        )
    labels = labels.squeeze(extra, drop=True)
    for dim in labels.dims:
        ours, theirs = cube.template.indexes.get(dim), labels.indexes.get(dim)
        if ours is None or theirs is None or len(ours) < 2 or ours.dtype.kind != "f":
            continue
        if theirs.is_monotonic_increasing or theirs.is_monotonic_decreasing:
            labels = labels.reindex(
                {dim: ours}, method="nearest", tolerance=np.abs(np.diff(ours)).min() / 100
            )
    return labels.reindex_like(cube.template).broadcast_like(cube.template).transpose(*cube.dims)


def _filled(labels: np.ndarray) -> np.ndarray:
    """Numbers with NaN for each gap, or text with an empty string."""
    gaps, labels = np.ma.getmaskarray(labels), np.ma.getdata(labels)
    if labels.dtype.kind == "O":
        gaps = gaps | np.vectorize(_is_gap, [bool])(labels)
        known = np.array(labels[~gaps].tolist())
        labels = np.zeros(labels.shape, known.dtype)
        labels[~gaps] = known
    return np.where(gaps, "" if labels.dtype.kind == "U" else np.nan, labels) if gaps.any() else labels


def _is_gap(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA
        return True


def _band_count(data: Any, labels: Any) -> int | None:
    """In a plain array, the bands are the axis that the labels lack."""
    if hasattr(data, "dims") or not labels.size:
        return None
    return int(data.size // labels.size)


def _rows(
    values: np.ndarray,
    labels: np.ndarray,
    corner: tuple[int, int],
    coding: Coding,
    found: np.ndarray,
    side: int,
) -> Rows:
    parts = []
    for image in np.ndindex(labels.shape[:-2]):
        block, own = coding.block(values[image]), labels[image]
        down, across = np.nonzero(np.isin(own, found) & (True if block.valid is None else block.valid))
        units = (down + corner[0]) // side * SQUARES + (across + corner[1]) // side if side else None
        X, y = block.values[:, down, across].T, np.searchsorted(found, own[down, across])
        parts.append(Rows(X, y, np.ones(len(y)), len(found), units))
    return reduce(operator.add, parts)
