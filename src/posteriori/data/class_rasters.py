"""Rasters whose values are classes: finished maps, label rasters and masks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.image.masks import MaskKey
from posteriori.io.raster import FULL, FileLayer, Layer, Legend
from posteriori.io.raster.categories import read_categories
from posteriori.model import Classes

NO_VALUE = -(2**31)  # in place of a float that is no class id
NOT_A_MAP = "To classify a scene first, give --model."


@dataclass(frozen=True)
class ClassRaster:
    """A layer of class ids.

    Attributes
    ----------
    remedy
        What to do if it turns out to hold measurements.
    key
        For a picture, what its colours mean.
    blank
        The values that mark no class, besides nodata.
    text
        Whether its ids only number some names.
    """

    layer: Layer
    remedy: str
    key: MaskKey | None = None
    blank: tuple[float, ...] = ()
    text: bool = False

    def __post_init__(self) -> None:
        if self.key is None and len(self.layer.indexes) > 1:
            raise InputError(
                f"'{self.layer.path}' has {len(self.layer.indexes)} bands, not one of classes. {self.remedy}"
            )

    @property
    def legend(self) -> Legend:
        return self.layer.legend if self.key is None else self.key.legend

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's value as a whole number, and whether it has one."""
        if self.key is not None:
            values, known = self.key.read(self.layer, window)
        else:
            (values,), known = self.layer.read_raw(window)
        for blank in self.blank:
            known = known & (values != (blank if blank % 1 else int(blank)))
        if values.dtype.kind == "f":
            values = np.where(known, values, NO_VALUE)
            if (odd := (values != np.rint(values)) | (np.abs(values) > 2**53)).any():
                raise InputError(
                    f"'{self.layer.path}' holds measurements, such as {values[odd][0]:g}, not class ids. {self.remedy}"
                )
        return values if values.dtype.kind in "iu" else values.astype(np.int64), known

    def ids(self) -> np.ndarray:
        """The class ids that occur, in rising order."""
        if self.key is not None:
            return np.setdiff1d(self.key.ids, self.blank)
        ids, grid = np.empty(0, np.int64), self.layer.target or self.layer.grid
        for values, known in map(self.read, grid.label_windows()):
            ids = np.union1d(ids, np.unique(values[known]).astype(np.int64))
            Classes.check_count(max(len(ids), 1))
        return ids

    def classes(self, ids: np.ndarray) -> Classes:
        """The classes with these ids, under the names and colours that the raster gives them."""
        return replace(Classes.of(ids.tolist(), self.legend.names, self.legend.colors), text=self.text)


def categories_of(layers: Iterable[Layer], *, own: bool = False) -> Legend | None:
    """The class names that another program gave some files, if all have them. Each may list only its own values.

    With `own`, the names in maps of ours count too.
    """
    names, colors, special = dict[int, str](), dict[int, str](), dict[str, int]()
    for layer in layers:
        legend = layer.legend if own and layer.legend.names else _categories(layer)
        if legend is None or not legend.names:
            return None
        if any(names.setdefault(value, name) != name for value, name in legend.names.items()):
            raise _other_classes(layer)
        colors |= legend.colors
        special |= legend.special
    return Legend(names, colors, special)


def _categories(layer: Layer) -> Legend | None:
    # GDAL keeps the names of a picture beside it. A picture that is shrunk must stay a picture.
    beside = any(Path(f"{layer.path}{ending}").is_file() for ending in (".aux.xml", ".vat.dbf"))
    readable = isinstance(layer, FileLayer) or (layer.is_picture and beside and layer.downsample == FULL)
    return read_categories(layer.path) if readable and not layer.legend.names else None


def named(layer: Layer, legend: Legend | None) -> Layer:
    """The layer under these names, if there are any. Its values are then ids, and it is no mere picture."""
    if legend is not None:
        layer = FileLayer(layer.path) if layer.is_picture else layer
        layer.legend = legend
    return layer


def open_maps(layers: Callable[[], Iterable[Layer]], remedy: str) -> Iterator[ClassRaster]:
    """Finished maps with the same classes. Pictures from other programs are read as masks are."""
    categories = categories_of(layers())
    first = named(next(iter(layers())), categories)
    key = MaskKey(layers) if first.is_picture else None
    for layer in (named(each, categories) for each in layers()):
        if layer.legend != first.legend:
            raise _other_classes(layer)
        yield ClassRaster(layer, remedy, key)


def map_classes(layers: Callable[[], Iterable[Layer]]) -> tuple[set[int], Legend]:
    """The class ids of finished maps, and their legend. Only maps that do not list them are read."""
    ids = set[int]()
    for raster in open_maps(layers, NOT_A_MAP):
        if raster.key or raster.legend.names:
            return set(raster.key.ids if raster.key else raster.legend.names), raster.legend
        ids.update(raster.ids().tolist())
    return ids, raster.legend


def _other_classes(layer: Layer) -> InputError:
    return InputError(f"'{layer.path}' has other classes than the files before it. Name them alike in all.")
