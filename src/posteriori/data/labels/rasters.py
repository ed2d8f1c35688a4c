"""A raster of class ids. Its groups are connected patches, as polygons would be, or else square blocks."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from rasterio.windows import Window

from posteriori.data.class_rasters import NO_VALUE, ClassRaster, categories_of, named
from posteriori.data.dataset import Centres, Labels, Truth
from posteriori.data.labels.masks import is_zero_settled, known_keys, mask_key, zero_is_blank
from posteriori.data.labels.names import class_key
from posteriori.data.options import LabelOptions, Source
from posteriori.data.scenes import Scene
from posteriori.errors import InputError
from posteriori.io.formats import is_lazy
from posteriori.io.image.masks import align_mask
from posteriori.io.raster import FULL, Grid, Layer, Legend, as_layer
from posteriori.model import Classes

BLOCKS, LEAST_BLOCK = 16, 16  # at most so many along the longer side, of at least so many pixels
GLANCES = 24  # windows that tell whether most of a raster is labelled
MOST_PATCHES = 500_000  # each is remembered, so more would let memory grow with the scene
REMEDY = "Give whole numbers in one band, and check that the scene and the labels have not changed places."
NO_CLASS = re.compile(
    "(?i)unclassified|unlabell?ed|undefined|background|no ?data|none"
)  # as other programs call 0
WithNotes = tuple[ClassRaster, list[str]]


def label_raster(layer: Layer, scene: Scene, options: LabelOptions) -> WithNotes:
    """A layer as the labels of one scene or image, with notes on how it is read."""
    grid, downsample = scene.grid, scene.downsample
    categories = categories_of([layer]) if downsample == FULL else None  # only a picture can be shrunk
    layer = named(layer, categories)
    if layer.is_picture:
        mask = align_mask(layer, grid, downsample)
        known = known_keys(lambda: [scene])
        raster = ClassRaster(layer, REMEDY, mask_key(lambda: [mask], options, known))
        return with_blanks(raster, options, zero_is_blank(raster, lambda: [mask], options, known, "mask"))
    zero = layer.legend.names.get(0)
    unnamed = zero is None or bool(categories and NO_CLASS.fullmatch(zero))
    raster, notes = with_blanks(ClassRaster(layer, REMEDY), options, unnamed)
    return raster, ["The labels were resampled to the scene's grid.", *notes] if layer.align(grid) else notes


def with_blanks(raster: ClassRaster, options: LabelOptions, blank_zero: bool) -> WithNotes:
    """The raster with the value that marks no class. Unless the user says otherwise, that is 0 or none."""
    key, notes = raster.key, list[str]()
    if options.unlabelled is None:
        blank = [0.0] if blank_zero and not is_zero_settled(options) else []
    else:
        try:
            blank = [] if options.all_labelled else [float(options.unlabelled)]
        except ValueError:
            raise InputError(f"--unlabelled takes a number or 'none', not '{options.unlabelled}'.") from None
    if key and key.transparent:
        notes.append("Transparent or nodata pixels of a mask are unlabelled.")
    if blank:
        notes.append(f"The value {blank[0]:g} means unlabelled; --unlabelled none makes it a class.")
    elif key and 0 in key.ids and not options.all_labelled:
        notes.append("The value 0 is a class; --unlabelled 0 makes it mean unlabelled.")
    notes += key.notes if key else []
    return replace(raster, blank=(*blank, *raster.legend.special.values())), notes


def label_arrays(labels: Source, options: LabelOptions, pixels: bool) -> tuple[list[ClassRaster], list[str]]:
    """An array of numbers or names as a raster for each image that it holds, with notes."""
    labels = labels if hasattr(labels, "dims") or is_lazy(labels) else np.asanyarray(labels)
    stack = list(np.ndindex(labels.shape[:-2]))
    if labels.dtype.kind in "iuf":
        layers = [as_layer(labels[image]) for image in stack]
        rasters = [ClassRaster(layer, REMEDY) for layer in layers]
        found = [with_blanks(each, options, pixels and 0 not in each.legend.names) for each in rasters]
        return [raster for raster, _ in found], found[0][1]
    values = labels if isinstance(labels, np.ndarray) else np.asarray(labels)
    cells = values.ravel().tolist()
    unlabelled = None if options.unlabelled is None or options.all_labelled else str(options.unlabelled)
    key = class_key(cell for cell in cells if str(cell) != unlabelled)
    ids, known = key.look_up(cells)
    ids = np.where(known, ids, NO_VALUE).reshape(labels.shape)
    layers = [as_layer(ids[image]) for image in stack]
    for layer in layers:
        layer.nodata, layer.legend = [NO_VALUE], Legend.of(key.classes)._replace(special={})
    return [ClassRaster(layer, REMEDY, text=key.classes.text) for layer in layers], key.notes


def raster_labels(raster: ClassRaster, grid: Grid, notes: list[str]) -> RasterLabels:
    return (BlockLabels if suits_blocks(raster, grid) else PatchLabels)(raster, grid, notes)


def suits_blocks(raster: ClassRaster, grid: Grid) -> bool:
    """Whether most of it is labelled, or its patches are too many to be groups."""
    windows = grid.label_windows()
    chosen = np.random.default_rng(0).permutation(len(windows))[:GLANCES]
    pixels = covered = corners = 0
    for values, labelled in (raster.read(windows[i]) for i in sorted(chosen)):
        # Each patch has a pixel that it continues neither above nor to the left.
        own = values[1:, 1:]
        corner = labelled[1:, 1:] & (own != values[:-1, 1:]) & (own != values[1:, :-1])
        pixels, covered = pixels + labelled.size, covered + int(np.count_nonzero(labelled))
        corners += int(np.count_nonzero(corner))
    return 2 * covered > pixels or corners * len(windows) > MOST_PATCHES * len(chosen)


class RasterLabels(Labels):
    """Along a single row of cases, `groups` may number the group of each. Otherwise each stands alone."""

    def __init__(
        self, raster: ClassRaster, grid: Grid, notes: list[str], groups: np.ndarray | None = None
    ) -> None:
        self._raster, self._grid, self._notes, self._groups = raster, grid, notes, groups

    @property
    def group(self) -> str:  # type: ignore[override]
        return "row" if self._groups is None else "group"

    @cached_property
    def classes(self) -> Classes:  # type: ignore[override]
        return self._raster.classes(self._raster.ids())

    def classes_among(self, ids: np.ndarray) -> Classes:
        return self.classes if self._raster.key else self._raster.classes(ids)

    def pieces(self) -> list[Window]:
        return self._grid.label_windows()

    def read(self, piece: Window) -> Truth | None:
        ids, known = self._raster.read(piece)
        return Truth(ids, known, self._groups_in(piece, ids, known)) if known.any() else None

    def _groups_in(self, window: Window, ids: np.ndarray, known: np.ndarray) -> np.ndarray | None:
        return None if self._groups is None else self._groups[None, window.toslices()[1]]

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        return self._notes


class BlockLabels(RasterLabels):
    """Square blocks as groups. Where labels cover all, patches touch, and one may span the scene."""

    group = "block"

    def __init__(self, raster: ClassRaster, grid: Grid, notes: list[str]) -> None:
        # A power of two, so that blocks and windows share their edges.
        self.side = max(1 << ((max(grid.shape) - 1) // BLOCKS).bit_length(), LEAST_BLOCK)
        self.count = -(-max(grid.shape) // self.side)  # along the longer side
        super().__init__(raster, grid, [*notes, about_blocks(self.side)])

    def _groups_in(self, window: Window, ids: np.ndarray, known: np.ndarray) -> np.ndarray:
        rows, columns = (np.arange(*span) // self.side for span in window.toranges())
        if rows[0] == rows[-1] and columns[0] == columns[-1]:
            return np.array(rows[0] * BLOCKS + columns[0])
        return rows[:, None] * BLOCKS + columns


def about_blocks(side: int) -> str:
    return f"The labels cover most of the scene or are scattered, so the units are blocks of {side:,} pixels a side."


class PatchLabels(RasterLabels):
    """Each connected patch of one class as a group."""

    group, drawn = "patch", True

    def __init__(self, raster: ClassRaster, grid: Grid, notes: list[str]) -> None:
        super().__init__(raster, grid, notes)
        self._labelled = set[Window]()
        self._sums = [np.empty((5, 0))]  # for each window's patches: the number, and sums for the centre
        self.classes = self.classes_among(self._survey())

    def _patches(self, window: Window, values: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Numbers for the patches within a window, which no other window uses."""
        from scipy import ndimage

        patches = np.zeros(values.shape, np.int64)
        first = 1 + window.row_off * self._grid.width + window.col_off * window.height
        for value in np.unique(values[labelled]):
            members = labelled & (values == value)
            # Without the empty rows and columns, but for one after each patch, there is far less to search.
            rows, columns = (
                np.flatnonzero(np.convolve(members.any(axis=axis), [1, 1])[:-1]) for axis in (1, 0)
            )
            numbers, count = ndimage.label(packed := members[rows].take(columns, axis=1))
            patches[members] = numbers[packed].astype(np.int64) + (first - 1)
            first += count
        return patches

    def _survey(self) -> np.ndarray:
        """Find the class ids, and join the patches that meet across the windows' edges."""
        from scipy import sparse

        ids = np.empty(0, np.int64)
        edges: dict[tuple[int, int, int], tuple[np.ndarray, np.ndarray]] = {}
        links = [np.empty((2, 0), np.int64)]
        for window in self.pieces():
            values, labelled = self._raster.read(window)
            if not labelled.any():
                continue
            ids = np.union1d(ids, np.unique(values[labelled]).astype(np.int64))
            Classes.check_count(len(ids))
            self._labelled.add(window)
            patches, top, left = self._patches(window, values, labelled), window.row_off, window.col_off
            rows, columns = np.divmod(np.flatnonzero(labelled), window.width)
            cells = values[labelled], columns + left, rows + top, np.ones(len(rows))
            self._sums.append(_sums_by(patches[labelled], cells))
            for axis, beyond in (0, (top + window.height, left)), (1, (top, left + window.width)):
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

    @cached_property
    def centres(self) -> Centres:
        patches, *sums = np.hstack(self._sums)
        numbers, ids, columns, rows, pixels = _sums_by(self._across_windows(patches.astype(np.int64)), sums)
        return Centres(
            numbers.astype(np.int64), (ids / pixels).round(), np.array([columns, rows]).T / pixels[:, None]
        )

    def read(self, piece: Window) -> Truth | None:
        return super().read(piece) if piece in self._labelled else None

    def _groups_in(self, window: Window, ids: np.ndarray, known: np.ndarray) -> np.ndarray:
        patches = self._patches(window, ids, known)
        patches[known] = self._across_windows(patches[known])
        return patches

    def _across_windows(self, patches: np.ndarray) -> np.ndarray:
        place = np.searchsorted(self._joined, patches).clip(max=len(self._joined) - 1)
        return np.where(self._joined[place] == patches, self._whole[place], patches)


def _sums_by(groups: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """A row of the different groups, and then a row of sums for each column."""
    numbers, inverse = np.unique(groups, return_inverse=True)
    return np.array([numbers, *(np.bincount(inverse, column, len(numbers)) for column in columns)])
