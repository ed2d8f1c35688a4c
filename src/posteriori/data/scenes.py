"""A scene: the bands of one or more layers on one grid, with their nodata and masks."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from rasterio.windows import Window

from posteriori.data import magnitudes
from posteriori.data.dataset import Dataset, Part
from posteriori.data.halos import CELL_BYTES, SharedCells
from posteriori.data.masks import mask_band, open_mask
from posteriori.data.options import Pixel, ReadOptions, as_list
from posteriori.data.priors import PriorRaster
from posteriori.data.shift import Look, check_shift, look_at
from posteriori.errors import InputError, listing
from posteriori.io.formats import file_name
from posteriori.io.image.pictures import COLORS, PictureLayer
from posteriori.io.raster import Layer, either
from posteriori.io.raster.bands import Band, match_bands, name_bands, pick_bands
from posteriori.io.raster.grid import TILE, Grid, moved
from posteriori.model import Feature, Features, Model
from posteriori.spatial import Context
from posteriori.spatial.block import Block, Crop, as_rows, widen

WINDOW_BYTES, WINDOW_PIXELS = 6 * 2**20, 2**19
HALO_SIDE = 512  # of windows with a halo, which would dwarf a strip
MOST_LOOKS = 500  # at windows, of which most may be nodata
MEDIAN_SIDE, MEDIAN_WINDOWS = 256, 64


class Scene(Part):
    """Layers whose bands are stacked in order. With a model, it has the bands that stand for the model's.

    Attributes
    ----------
    is_picture
        Whether it is a photograph, micrograph or slide.
    among_others
        Whether it is one image of a folder.
    microns
        The side of a pixel as it is read, if known.
    downsample
        How many pixels of the full resolution lie along that side.
    source_bands
        How many bands it has, used or not.
    """

    case = "pixel"
    precision: type = np.float32
    grid: Grid
    among_others = False

    def __init__(self, layers: Sequence[Layer], options: ReadOptions, model: Model | None = None) -> None:
        self.name, self.options, self._notes = file_name(layers[0].path), options, list[str]()
        _prepare(layers, options.nodata, options.resolution or (model.context.resolution if model else None))
        every, masks = name_bands(layers), as_list(options.mask)
        mask_bands = [mask_band(mask, every) for mask in masks]
        self.source_bands = sum(band not in mask_bands for band in every)
        listed = every if options.bands is None else pick_bands(every, options.bands)
        self.bands = [band for band in listed if band not in mask_bands]
        if not self.bands:
            raise InputError("The mask is the only band. Give the bands to classify too.")
        if model is not None:
            self.bands = self._matched(model)
        self.features = Features(Feature(band.name) for band in self.bands)

        used = list(dict.fromkeys(band.layer for band in self.bands))
        areas = [layer.grid.pixel_area_in(used[0].grid.crs) for layer in used]
        self.grid = used[int(np.argmax(np.array(areas) <= 1.05 * min(areas)))].grid  # the first of the finest
        if resampled := [file_name(layer.path) for layer in used if layer.align(self.grid)]:
            self._notes.append(f"{listing(resampled)}: resampled to the finest grid, by nearest neighbour.")
        self.is_picture = len(layers) == 1 and layers[0].is_picture
        self.microns, self.downsample = used[0].microns, used[0].downsample
        pairs = zip(masks, mask_bands, strict=True)
        self.masks = [open_mask(mask, band, self.grid, self.downsample) for mask, band in pairs]
        self.priors = None
        if model is not None and options.priors is not None:
            self.priors = PriorRaster(options.priors, self.grid, model.classes)

    def _matched(self, model: Model) -> list[Band]:
        wanted, by_hand = model.bands.names, self.options.bands is not None
        same_stack = not by_hand and model.summary.get("source_bands") == self.source_bands
        try:
            bands, warning = match_bands(self.bands, wanted, same_stack)
        except InputError:
            if by_hand and len(self.bands) == len(wanted):
                return self.bands
            raise
        if warning and not by_hand:
            self._notes.append(warning)
        return bands

    def notes(self) -> list[str]:
        return self._notes

    @property
    def _depth(self) -> int:
        """The bytes of a pixel, as it is stored."""
        return sum(np.dtype(band.layer.dtypes[band.number - 1]).itemsize for band in self.bands)

    def pieces(self, context: Context, within: Window | None = None) -> list[Window]:
        """Windows that follow the file's blocks, so that each is decoded once, and the output's tiles."""
        height, width = self.bands[0].layer.block
        pixels = max(min(WINDOW_BYTES // self._depth, WINDOW_PIXELS), 1)
        area = within or Window(0, 0, self.grid.width, self.grid.height)
        if self.options.window_size or self.halo(context):
            width = height = self.options.window_size or HALO_SIDE
        elif width >= area.width:  # strips
            width = min(area.width, WINDOW_PIXELS)
            height = 2 ** int(np.log2(max(pixels // width, 1)))
        else:
            width, height = (min(-(-side // TILE) * TILE, 4 * TILE) for side in (width, height))
            width *= max(pixels // (width * height), 1)
        windows = Grid(area.width, area.height).windows(width, height)
        return [moved(window, area.row_off, area.col_off) for window in windows]

    def read(self, window: Window, *, keep_gaps: bool = False) -> Block:
        """A pixel is valid if it has every band or, with `keep_gaps`, any; its gaps are then NaN."""
        parts, gaps = [], list[np.ndarray | None]()
        for layer, bands in itertools.groupby(self.bands, lambda band: band.layer):
            values, own_gaps = layer.read_values([band.number for band in bands], window)
            parts.append(values)
            gaps += own_gaps
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        invalid = reduce(either, gaps)
        if keep_gaps and invalid is not None:
            values = values.astype(np.result_type(values, np.float32))
            for band, gap in zip(values, gaps, strict=True):
                if gap is not None:
                    band[gap] = np.nan
            invalid = np.isnan(values).all(axis=0)
        block = Block(as_rows(values), shape=(window.height, window.width))
        return block.without(either(invalid, self.hidden(window)))

    def read_as_asked(self, window: Window) -> Block:
        return self.read(window, keep_gaps=self.options.missing == "marginalize")

    def has_data(self, column: int, row: int) -> bool:
        return self.read(Window(column, row, 1, 1)).valid is None

    def hidden(self, window: Window) -> np.ndarray | None:
        """The pixels that any mask leaves out."""
        return reduce(either, (mask.hides(window) for mask in self.masks), None)

    def reader(self, context: Context) -> "WindowReader":
        return WindowReader(self, self.halo(context), self._medians if context.normalize else None)

    def reader_of_all(self, context: Context) -> "WindowReader":
        reader, (height, width) = self.reader(context), self.bands[0].layer.block
        # Whole blocks, and enough of them to be worth a call.
        cell = (
            height * -(-(64 if width >= self.grid.width else HALO_SIDE) // height),
            width * -(-HALO_SIDE // width),
        )
        costly = any(band.layer.costly for band in self.bands)
        if not (reader.halo and costly and cell[0] * cell[1] * self._depth <= CELL_BYTES):
            return reader
        whole = Window(0, 0, self.grid.width, self.grid.height)
        windows = [reader.extent(piece)[0] for piece in self.pieces(context)]
        return replace(reader, read=SharedCells(self.read_as_asked, whole, cell, windows))

    @cached_property
    def _medians(self) -> np.ndarray:
        return self.medians(map(self.read, self.median_windows()))

    def median_windows(self) -> list[Window]:
        """They depend on nothing but the image's size."""
        return scattered(list(self.grid.windows(MEDIAN_SIDE, MEDIAN_SIDE)))[: 4 * MEDIAN_WINDOWS]

    def medians(self, blocks: Iterable[Block]) -> np.ndarray:
        """Each band's median, over some of the pixels of the first blocks that have any."""
        valid = (block.rows if block.valid is None else block.rows[block.valid] for block in blocks)
        found = [rows[::7].copy() for rows in itertools.islice(filter(len, valid), MEDIAN_WINDOWS)]
        return np.median(np.concatenate(found), axis=0) if found else np.ones(len(self.bands))

    def scattered_blocks(self, context: Context) -> Iterator[Block]:
        """Blocks from all over it, without a halo."""
        reader = replace(self.reader(context), halo=0)
        return map(reader, scattered(self.pieces(Context()))[:MOST_LOOKS])

    def check(self, model: Model, seen: Sequence[Look] = ()) -> list[str]:
        return (
            self.check_blocks(model, self.scattered_blocks(model.context)) if self.options.check_units else []
        )

    def check_blocks(self, model: Model, blocks: Iterable[Block]) -> list[str]:
        if model.domain is None:
            magnitudes.check_units(model.bands, blocks)
        return check_shift(model, map(look_at, blocks), self.name, self.case, among_others=self.among_others)

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        if pixel is None:
            raise InputError("A scene has pixels, not rows. Give --pixel COLUMN,ROW.")
        try:
            place = pixel.split(",") if isinstance(pixel, str) else pixel
            x, y = (int(int(each) // self.downsample) for each in place)
        except ValueError:
            raise InputError(f"Cannot read the pixel '{pixel}'. Give its column and row: 120,45.") from None
        if not (0 <= x < self.grid.width and 0 <= y < self.grid.height):
            height, width = (round(side * self.downsample) for side in self.grid.shape)
            raise InputError(
                f"The pixel {pixel} is outside the scene, which is {width} × {height}. "
                "Give its column and row, counted from 0 at the top left."
            )
        return self.reader(context)(Window(x, y, 1, 1))


@dataclass(frozen=True)
class WindowReader:
    scene: Scene
    halo: int
    medians: np.ndarray | None
    read: Callable[[Window], Block] | None = None  # in place of the scene's own way

    def extent(self, window: Window) -> tuple[Window, Crop]:
        """A window with its halo, and where it lies within that."""
        outer, inner = widen(window.toslices(), self.halo, self.scene.grid.shape)
        return Window.from_slices(*outer), inner

    def __call__(self, window: Window) -> Block:
        scene, (outer, inner) = self.scene, self.extent(window)
        block = (self.read or scene.read_as_asked)(outer)
        priors = None if scene.priors is None else scene.priors.read(outer)
        return block._replace(inner=inner if self.halo else None, medians=self.medians, priors=priors)


def only_scene(data: Dataset, purpose: str) -> Scene:
    """For what needs one map."""
    scene = None if data.is_table else data.only_part(purpose)
    if not isinstance(scene, Scene):
        raise InputError("A table is not a map. Give the classified raster.")
    return scene


def scattered(windows: list[Window]) -> list[Window]:
    """In an order in which any first few lie far apart."""
    return [windows[place] for place in np.argsort(np.arange(len(windows)) * 0.618034 % 1)]


def _prepare(layers: Sequence[Layer], nodata: float | None, resolution: float | None) -> None:
    """Give the layers the user's nodata, and read pictures at the resolution that is wanted."""
    photos = [layer.path for layer in layers if layer.is_picture and layer.descriptions == COLORS]
    if len(photos) > 1:
        raise InputError(
            f"{listing(photos, 3)} are colour pictures, not bands of one scene. Put them in a folder, "
            "and give the folder."
        )
    for layer in layers:
        layer.nodata = [nodata if value is None else value for value in layer.nodata]
        if not (isinstance(layer, PictureLayer) and resolution and layer.microns):
            continue
        downsample = resolution / layer.microns
        if downsample < 1 / 16:
            raise InputError(
                f"'{layer.path}' has pixels of {layer.microns:g} µm, which is {1 / downsample:,.0f} times too "
                "coarse. Check the resolution, and the pixel size that the file states."
            )
        if abs(downsample - 1) > 0.05:
            layer.shrink(downsample)
