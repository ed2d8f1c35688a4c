"""A raster of class ids. Each connected patch of one class is a unit, as a polygon would be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rasterio.windows import Window
from scipy import ndimage, sparse

from posteriori.errors import InputError
from posteriori.io.labels import SIDE, UNLABELLED
from posteriori.io.layers import Layer
from posteriori.io.maps import read_legend
from posteriori.io.mask_pictures import MaskKey, blank_values, open_mask
from posteriori.io.pictures import PictureLayer
from posteriori.io.rasters import Grid
from posteriori.io.readers import PlainTiff, open_layer
from posteriori.model.classes import Classes


class RasterLabels:
    """`unlabelled` is the value that marks no class, besides nodata: 0 by default, or "none"."""

    unit, drawn = "patch", True

    def __init__(
        self,
        path: Any,
        grid: Grid,
        names: Mapping[Any, str] | None,
        unlabelled: float | str | None,
        downsample: float = 1.0,
    ) -> None:
        self._layer, self._grid, self._labelled = open_layer(path), grid, set[Window]()
        self._ids = np.empty(0, np.int64)
        self._key: MaskKey | None = None
        # A map that was written here says itself what its values mean.
        if isinstance(self._layer, PictureLayer) and not _is_map(self._layer):
            self._layer = open_mask(path, grid, downsample)
            self._key = MaskKey([self._layer], names, unlabelled, scribbles=True)
            self.classes, self._notes = self._key.classes, self._key.notes
            self._survey()
            return
        self._layer = Layer(path)
        if len(self._layer.indexes) > 1:
            raise InputError(
                f"The labels '{path}' have {len(self._layer.indexes)} bands, but a label raster has one. "
                "Check that the scene and the labels have not changed places."
            )
        self._notes = ["The labels were resampled to the scene's grid."] * self._layer.align(grid)
        legend = read_legend(path)
        named_zero = 0 in legend.names or any(str(key) == "0" for key in names or ())
        blank = blank_values(unlabelled if unlabelled is not None else "none" if named_zero else 0)
        self._blank = [*blank, *legend.special.values()]
        self._survey()
        if blank:
            self._notes.append(
                f"The value {blank[0]:g} means unlabelled; --unlabelled none makes it a class."
            )
        self.classes = Classes.of(self._ids.tolist(), legend.names, legend.colors).renamed(names or {})

    def _values(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        if self._key is not None:
            y = self._key.read(self._layer, window)
            return y, y != UNLABELLED
        values, covered = self._layer.read([1], window)
        (gaps,) = self._layer.gaps(values, [1])
        labelled = ~np.isin(values[0], self._blank)
        labelled &= (True if covered is None else covered) & (True if gaps is None else ~gaps)
        return values[0], labelled

    def _patches(self, window: Window, values: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Numbers for the patches within a window, which no other window uses."""
        patches = np.zeros(values.shape, np.int64)
        first = 1 + window.row_off * self._grid.width + window.col_off * window.height
        for value in np.unique(values[labelled]):
            members = labelled & (values == value)
            numbers, count = ndimage.label(members)
            patches[members] = numbers[members] + (first - 1)
            first += count
        return patches

    def _survey(self) -> None:
        """Find the class ids, and join the patches that meet across the windows' edges."""
        edges: dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]] = {}
        links = [np.empty((2, 0), np.int64)]
        for window in self._grid.windows(SIDE, SIDE):
            values, labelled = self._values(window)
            if not labelled.any():
                continue
            self._add_ids(np.unique(values[labelled]))
            self._labelled.add(window)
            patches, top, left = self._patches(window, values, labelled), window.row_off, window.col_off
            for axis, beyond in (0, (top + SIDE, left)), (1, (top, left + SIDE)):
                if before := edges.pop((axis, top, left), None):
                    pairs = np.array([before[1], patches.take(0, axis)])
                    joined = (before[0] == values.take(0, axis)) & pairs.all(axis=0)
                    links.append(np.unique(pairs[:, joined], axis=1))
                edges[axis, *beyond] = values.take(-1, axis), patches.take(-1, axis)
        self._joined, ends = np.unique(np.append(np.hstack(links), [[0], [0]], axis=1), return_inverse=True)
        graph = sparse.coo_array((np.ones(ends.size // 2), ends.reshape(2, -1)), (len(self._joined),) * 2)
        parts = sparse.csgraph.connected_components(graph, directed=False)[1]
        self._whole = self._joined[np.unique(parts, return_index=True)[1]][parts]

    def _add_ids(self, found: np.ndarray) -> None:
        if (found % 1).any() or np.abs(found).max() > 2**53:
            raise InputError(
                f"The labels '{self._layer.path}' hold values that are not class ids, such as "
                f"{found[np.argmax((found % 1 > 0) | (np.abs(found) > 2**53))]:g}. Give whole numbers, or nodata."
            )
        self._ids = np.union1d(self._ids, found.astype(np.int64))
        Classes.check_count(len(self._ids))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        if window not in self._labelled:
            return None
        values, labelled = self._values(window)
        patches = self._patches(window, values, labelled)
        place = np.searchsorted(self._joined, patches).clip(max=len(self._joined) - 1)
        units = np.where(self._joined[place] == patches, self._whole[place], patches)
        y = values if self._key else np.searchsorted(self._ids, values)
        return np.where(labelled, y, UNLABELLED), units

    def notes(self, used: np.ndarray) -> list[str]:
        return self._notes


def _is_map(layer: PictureLayer) -> bool:
    return isinstance(layer.picture, PlainTiff) and bool(read_legend(layer.path).names)
