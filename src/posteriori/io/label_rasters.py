"""A raster of class ids. Its units are connected patches, as polygons would be, or else square blocks."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError
from posteriori.io.labels import SIDE, UNLABELLED
from posteriori.io.layers import Layer
from posteriori.io.maps import read_legend
from posteriori.io.mask_pictures import MaskKey, blank_values, open_mask
from posteriori.io.pictures import PictureLayer
from posteriori.io.rasters import Grid
from posteriori.io.readers import PlainTiff, open_layer
from posteriori.model.classes import Classes

BLOCKS, LEAST_BLOCK = 16, 16  # at most so many along the longer side, of at least so many pixels
GLANCES = 24  # windows that tell whether most of a raster is labelled
MOST_PATCHES = 500_000  # each is remembered, so more would let memory grow with the scene


class LabelRaster:
    """`unlabelled` is the value that marks no class, besides nodata: 0 by default, or "none"."""

    def __init__(
        self,
        path: Any,
        grid: Grid,
        names: Mapping[Any, str] | None,
        unlabelled: float | str | None,
        downsample: float = 1.0,
    ) -> None:
        self._layer, self.grid, self._names = open_layer(path), grid, names or {}
        self._key: MaskKey | None = None
        # A map that was written here says itself what its values mean.
        if isinstance(self._layer, PictureLayer) and not _is_map(self._layer):
            self._layer = open_mask(path, grid, downsample)
            self._key = MaskKey([self._layer], names, unlabelled, scribbles=True)
            self.notes = self._key.notes
            return
        self._layer = Layer(path)
        if len(self._layer.indexes) > 1:
            raise InputError(
                f"The labels '{path}' have {len(self._layer.indexes)} bands, but a label raster has one. "
                "Check that the scene and the labels have not changed places."
            )
        self.notes = ["The labels were resampled to the scene's grid."] * self._layer.align(grid)
        self._legend = legend = read_legend(path)
        named_zero = 0 in legend.names or any(str(key) == "0" for key in names or ())
        blank = blank_values(unlabelled if unlabelled is not None else "none" if named_zero else 0)
        self._blank = [*blank, *legend.special.values()]
        if blank:
            self.notes.append(f"The value {blank[0]:g} means unlabelled; --unlabelled none makes it a class.")

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class id, and whether it has one."""
        if self._key is not None:
            y = self._key.read(self._layer, window)
            return np.array(self._key.classes.ids)[y], y != UNLABELLED
        values, covered = self._layer.read([1], window)
        (gaps,) = self._layer.gaps(values, [1])
        labelled = np.ones(values.shape[1:], bool) if covered is None else covered
        for blank in self._blank:
            labelled &= values[0] != (blank if blank % 1 else int(blank))
        return values[0], labelled if gaps is None else labelled & ~gaps

    def ids_in(self, values: np.ndarray) -> np.ndarray:
        found = np.unique(values)
        if (odd := (found % 1 > 0) | (np.abs(found) > 2**53)).any():
            raise InputError(
                f"The labels '{self._layer.path}' hold values that are not class ids, such as "
                f"{found[odd.argmax()]:g}. Give whole numbers, or nodata."
            )
        return found.astype(np.int64)

    def classes(self, ids: np.ndarray) -> Classes:
        """The classes, in order of id, given the ids that were found."""
        if self._key is not None:
            return self._key.classes
        return Classes.of(ids.tolist(), self._legend.names, self._legend.colors).renamed(self._names)

    def suits_blocks(self) -> bool:
        """Whether most of it is labelled, or its patches are too many to be units."""
        windows = list(self.grid.windows(SIDE, SIDE))
        chosen = np.random.default_rng(0).permutation(len(windows))[:GLANCES]
        pixels = covered = corners = 0
        for values, labelled in (self.read(windows[i]) for i in sorted(chosen)):
            # Each patch has a pixel that it continues neither above nor to the left.
            own = values[1:, 1:]
            corner = labelled[1:, 1:] & (own != values[:-1, 1:]) & (own != values[1:, :-1])
            pixels, covered = pixels + labelled.size, covered + int(np.count_nonzero(labelled))
            corners += int(np.count_nonzero(corner))
        return 2 * covered > pixels or corners * len(windows) > MOST_PATCHES * len(chosen)


class BlockLabels:
    """Square blocks as units. Where labels cover all, patches touch, and one may span the scene."""

    unit, drawn = "block", False

    def __init__(self, raster: LabelRaster) -> None:
        self.raster, grid = raster, raster.grid
        # A power of two, so that blocks and windows share their edges.
        self._side = max(1 << ((max(grid.width, grid.height) - 1) // BLOCKS).bit_length(), LEAST_BLOCK)

    @cached_property
    def classes(self) -> Classes:
        ids = np.empty(0, np.int64)
        for values, labelled in map(self.raster.read, self.raster.grid.windows(SIDE, SIDE)):
            ids = np.union1d(ids, self.raster.ids_in(values[labelled]))
            Classes.check_count(max(len(ids), 1))
        return self.raster.classes(ids)

    def units(self, window: Window) -> np.ndarray:
        """The block of each pixel, or one number if they all share it."""
        rows, columns = (np.arange(*span) // self._side for span in window.toranges())
        if self._side >= SIDE:
            return np.array(rows[0] * BLOCKS + columns[0])
        return rows[:, None] * BLOCKS + columns

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        values, labelled = self.raster.read(window)
        y = np.where(labelled, np.searchsorted(self.classes.ids, values), UNLABELLED)
        return (y, np.broadcast_to(self.units(window), y.shape)) if labelled.any() else None

    def notes(self, used: np.ndarray) -> list[str]:
        blocks = (
            "The labels cover most of the scene or are scattered, "
            f"so the units are blocks of {self._side:,} pixels a side."
        )
        return [*self.raster.notes, blocks]


class PatchLabels:
    """Each connected patch of one class as a unit."""

    unit, drawn = "patch", True

    def __init__(self, raster: LabelRaster) -> None:
        self._raster, self._grid, self._labelled = raster, raster.grid, set[Window]()
        self.classes = raster.classes(self._survey())

    def _patches(self, window: Window, values: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Numbers for the patches within a window, which no other window uses."""
        from scipy import ndimage

        patches = np.zeros(values.shape, np.int64)
        first = 1 + window.row_off * self._grid.width + window.col_off * window.height
        for value in np.unique(values[labelled]):
            members = labelled & (values == value)
            numbers, count = ndimage.label(members)
            patches[members] = numbers[members] + (first - 1)
            first += count
        return patches

    def _survey(self) -> np.ndarray:
        """Find the class ids, and join the patches that meet across the windows' edges."""
        from scipy import sparse

        ids = np.empty(0, np.int64)
        edges: dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]] = {}
        links = [np.empty((2, 0), np.int64)]
        for window in self._grid.windows(SIDE, SIDE):
            values, labelled = self._raster.read(window)
            if not labelled.any():
                continue
            ids = np.union1d(ids, self._raster.ids_in(values[labelled]))
            Classes.check_count(len(ids))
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
        return ids

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        if window not in self._labelled:
            return None
        values, labelled = self._raster.read(window)
        patches = self._patches(window, values, labelled)
        place = np.searchsorted(self._joined, patches).clip(max=len(self._joined) - 1)
        units = np.where(self._joined[place] == patches, self._whole[place], patches)
        return np.where(labelled, np.searchsorted(self.classes.ids, values), UNLABELLED), units

    def notes(self, used: np.ndarray) -> list[str]:
        return self._raster.notes


def _is_map(layer: PictureLayer) -> bool:
    return isinstance(layer.picture, PlainTiff) and bool(read_legend(layer.path).names)
