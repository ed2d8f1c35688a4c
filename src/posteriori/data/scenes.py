"""A scene: the bands of one or more layers on one grid, with their nodata and masks."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from rasterio.windows import Window

from posteriori.data import magnitudes
from posteriori.data.bands import checked_sensor, for_model, for_training
from posteriori.data.dataset import Dataset, Part
from posteriori.data.fill import Fill, find_fills
from posteriori.data.halos import CELL_BYTES, SharedCells
from posteriori.data.masks import DateMask, mask_bands, open_masks
from posteriori.data.options import Pixel, ReadOptions, as_list
from posteriori.data.priors import PriorRaster
from posteriori.data.shift import Look, ShiftError, check_shift, look_at
from posteriori.errors import InputError, listing
from posteriori.io.formats import file_name
from posteriori.io.image.pictures import COLORS, PictureLayer
from posteriori.io.raster import Layer, either
from posteriori.io.raster.bands import Band, name_bands, pick_bands
from posteriori.io.raster.grid import TILE, Grid, finest, moved
from posteriori.model import Feature, Features, Model
from posteriori.scattering import scattered
from posteriori.spatial import Context
from posteriori.spatial.block import Block, Crop, as_rows, widen

WINDOW_BYTES, WINDOW_PIXELS = 6 * 2**20, 2**19
HALO_SIDE = 512  # of windows with a halo, which would dwarf a strip
MOST_LOOKS = 500  # at windows, of which most may be nodata
CLOSE = 0.05  # sides of pixels that differ by less count as equal
MEDIAN_SIDE, MEDIAN_WINDOWS = 256, 64


class Scene(Part):
    """Layers whose bands are stacked in order. With a model, it has the bands that stand for the model's.

    Attributes
    ----------
    is_picture
        Whether it is a photograph, micrograph or slide.
    among_others
        Whether it is one image of a folder.
    spacing
        The width and height of a pixel as it is read, in µm, if known.
    downsample
        How many pixels of the full resolution lie across and down it.
    source_bands
        How many bands it has, used or not.
    folded
        Whether some of those are the planes of a stack.
    model_classes
        Those of the model that it is read for.
    sensor
        That of the products which it is read from, as reflectance.
    marginalize
        Whether a pixel that lacks some bands keeps the others.
    """

    case = "pixel"
    precision: type = np.float32
    grid: Grid
    among_others = folded = False

    def __init__(
        self,
        layers: Sequence[Layer],
        options: ReadOptions,
        model: Model | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.name, self.options, self._notes = file_name(layers[0].path), options, list(notes)
        _prepare(layers, options.nodata, options.resolution or (model.context.resolution if model else None))
        for layer in layers:
            if options.zoom_out and isinstance(layer, PictureLayer):
                layer.shrink((layer.downsample[0] * options.zoom_out, layer.downsample[1] * options.zoom_out))
        self.model_classes = model.classes if model else None
        self.sensor = checked_sensor(layers, model)
        every, masks = name_bands(layers), as_list(options.mask)
        # Any product may be cloudy, though those of training were not.
        product_series = bool(self.sensor) and len({band.date for band in every} - {""}) > 1
        gaps = product_series or any(layer.lacks_dates for layer in layers)
        if gaps and model is None and options.missing is None:
            self._notes.append(
                "Clouds and absent dates are gaps, and gaps are integrated out, here and in classify. "
                "--missing nodata leaves such pixels out."
            )
        gaps = gaps or (model is not None and model.context.marginalize)
        self.marginalize = gaps if options.missing is None else options.missing == "marginalize"
        masking = [mask_bands(mask, every) for mask in masks]
        others = [band for band in every if not any(band in own for own in masking)]
        self.source_bands = len(others)
        listed = (
            others if options.bands is None else [b for b in pick_bands(every, options.bands) if b in others]
        )
        if not listed:
            raise InputError("The mask is the only band. Give the bands to classify too.")
        found, note = (
            for_training(listed, options)
            if model is None
            else for_model(listed, model, options, gaps=self.marginalize)
        )
        self._notes += [note] if note else []
        self.bands = [band for band in found if band is not None]
        self._absent = [place for place, band in enumerate(found) if band is None]
        self.features = (
            model.bands if model and self._absent else Features(Feature(b.name) for b in self.bands)
        )

        used = list(dict.fromkeys(band.layer for band in self.bands))
        self._notes += [note for layer in used for note in layer.notes(routine=model is None)]
        self.grid = finest([layer.grid for layer in used])
        if resampled := [file_name(layer.path) for layer in used if layer.align(self.grid)]:
            self._notes.append(f"{listing(resampled)}: resampled to the finest grid, by nearest neighbour.")
        self.is_picture = len(layers) == 1 and layers[0].is_picture
        self.spacing, self.downsample = used[0].spacing, used[0].downsample
        opened = open_masks(masks, masking, others, self.grid, self.downsample)
        self.masks = [each for each in opened if not isinstance(each, DateMask)]
        self.date_masks = [each for each in opened if isinstance(each, DateMask)]
        self._fills = list[Fill]()  # since looking for them reads the bands
        self._fills = self._undeclared_fills()
        self.priors = None
        if model is not None and options.priors is not None:
            self.priors = PriorRaster(options.priors, self.grid, model.classes)

    def _undeclared_fills(self) -> list[Fill]:
        bands = [
            band for band in self.bands if band.layer.nodata[band.number - 1] is None and band.layer.at_hand
        ]
        if len(bands) < max(len(self.bands), 2) or not self.grid.georeferenced:
            return []
        fills = find_fills(bands, lambda window: self.read_bands(bands, window)[0], self.grid)
        self._notes += [
            f"Pixels that are {value:g} in every band are taken as nodata, though the scene declares none. "
            "--nodata gives another value."
            for value in {fill.value for fill in fills}
        ]
        return fills

    @property
    def microns(self) -> float | None:
        """The side of a square with the area of a pixel as it is read, if known."""
        return math.sqrt(math.prod(self.spacing)) if self.spacing else None

    @property
    def context(self) -> Context:
        """What a model that is trained on it must remember of how it was read."""
        marginalize = self.marginalize and self.case == "pixel"
        # Oblong pixels have no one resolution to which other images could be brought.
        square = self.spacing is not None and math.isclose(*self.spacing, rel_tol=CLOSE)
        return Context(
            resolution=self.microns if square else None, sensor=self.sensor, marginalize=marginalize
        )

    def move_to(self, grid: Grid) -> bool:
        """Read the bands on another grid from now on. Tells whether it is another."""
        moved = [layer.align(grid) for layer in dict.fromkeys(band.layer for band in self.bands)]
        return any(moved)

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

    def read_bands(self, bands: Sequence[Band], window: Window) -> tuple[np.ndarray, list[np.ndarray | None]]:
        """The values of some bands, and where each has none, if anywhere."""
        parts, gaps = [], list[np.ndarray | None]()
        # Products and time series are large, and need no more precision.
        least = np.float32 if self.sensor or (self.marginalize and self.case == "pixel") else np.float64
        for layer, own in itertools.groupby(bands, lambda band: band.layer):
            values, own_gaps = layer.read_values([band.number for band in own], window, least)
            parts.append(values)
            gaps += own_gaps
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        for mask in self.date_masks:
            gaps = list(map(either, gaps, mask.gaps([band.name for band in bands], window), strict=True))
        for fill in self._fills:
            gaps = list(map(either, gaps, fill.gaps(bands, values), strict=True))
        return values, gaps

    def read(self, window: Window) -> Block:
        """A pixel is valid if it has every band or, where gaps are marginalised, any. Its gaps are then NaN."""
        values, gaps = self.read_bands(self.bands, window)
        invalid = reduce(either, gaps)
        if self.marginalize and invalid is not None:
            values = values.astype(np.result_type(values, np.float32), order="C")
            for band, gap in zip(values, gaps, strict=True):
                if gap is not None:
                    np.copyto(band, np.nan, where=gap)
            some = [gap for gap in gaps if gap is not None]
            invalid = reduce(np.logical_and, some) if len(some) == len(gaps) else None
        if self._absent:
            places = np.subtract(self._absent, np.arange(len(self._absent)))
            values = np.insert(values.astype(np.result_type(values, np.float32)), places, np.nan, axis=0)
        block = Block(as_rows(values), shape=(window.height, window.width))
        return block.without(either(invalid, self.hidden(window)))

    def has_data(self, column: int, row: int) -> bool:
        return self.read(Window(column, row, 1, 1)).valid is None

    def hidden(self, window: Window) -> np.ndarray | None:
        """The pixels that any mask leaves out."""
        return reduce(either, (mask.hides(window) for mask in self.masks), None)

    def reader(self, context: Context) -> WindowReader:
        return WindowReader(self, self.halo(context), self._medians if context.needs_medians else None)

    def reader_of_all(self, context: Context) -> WindowReader:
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
        return replace(reader, read=SharedCells(self.read, whole, cell, windows))

    @cached_property
    def _medians(self) -> np.ndarray:
        return self.medians(map(self.read, self.median_windows()))

    def median_windows(self) -> list[Window]:
        """They depend on nothing but the image's size."""
        return scattered(list(self.grid.windows(MEDIAN_SIDE, MEDIAN_SIDE)))[: 4 * MEDIAN_WINDOWS]

    def medians(self, blocks: Iterable[Block]) -> np.ndarray:
        """Each band's median, over some of the pixels of the first blocks that have any."""
        valid = (block.valid_rows for block in blocks)
        found = [rows[::7].copy() for rows in itertools.islice(filter(len, valid), MEDIAN_WINDOWS)]
        if not found:
            return np.ones(len(self.features))
        rows = np.concatenate(found)
        if np.isnan(rows).any():
            return np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(1)
        return np.median(rows, axis=0)

    def scattered_blocks(self, context: Context) -> Iterator[Block]:
        """Blocks from all over it, without a halo, and with the medians only if they are divided out."""
        reader = self.reader(Context(normalize=context.normalize))
        return map(reader, scattered(self.pieces(Context()))[:MOST_LOOKS])

    def check(self, model: Model, seen: Sequence[Look] = ()) -> list[str]:
        return (
            self.check_blocks(model, self.scattered_blocks(model.context)) if self.options.check_units else []
        )

    def check_blocks(self, model: Model, blocks: Iterable[Block]) -> list[str]:
        if model.domain is None:
            magnitudes.check_units(model.bands, blocks)
        try:
            return check_shift(
                model,
                map(look_at, blocks),
                self.name,
                self.case,
                among_others=self.among_others,
                gaps=bool(self._absent),
            )
        except ShiftError as error:
            if bool(self.sensor) == bool(model.context.sensor):
                raise
            remedy = (
                "For a model of raw values, list the band files."
                if self.sensor
                else "Give the whole product."
            )
            raise ShiftError(
                f"{error} A product is read as reflectance, and other files as they are. {remedy}"
            ) from None

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        if pixel is None:
            raise InputError("A scene has pixels, not rows. Give --pixel COLUMN,ROW.")
        try:
            place = pixel.split(",") if isinstance(pixel, str) else pixel
            column, line = map(int, place)
            x, y = int(column // self.downsample[0]), int(line // self.downsample[1])
        except ValueError:
            raise InputError(f"Cannot read the pixel '{pixel}'. Give its column and row: 120,45.") from None
        if not (0 <= x < self.grid.width and 0 <= y < self.grid.height):
            raise InputError(
                f"The pixel {pixel} is outside the scene, which is {self.grid.full_size(self.downsample)}. "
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
        block = (self.read or scene.read)(outer)
        priors = None if scene.priors is None else scene.priors.read(outer)
        place = outer.row_off, outer.col_off, *scene.grid.shape
        return block._replace(
            inner=inner if self.halo else None, medians=self.medians, priors=priors, place=place
        )


def only_scene(data: Dataset, purpose: str) -> Scene:
    """For what needs one map."""
    scene = None if data.is_table else data.only_part(purpose)
    if not isinstance(scene, Scene):
        raise InputError("A table is not a map. Give the classified raster.")
    return scene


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
        if not (isinstance(layer, PictureLayer) and resolution and layer.spacing):
            continue
        across, down = (resolution / side for side in layer.spacing)
        if (least := min(across, down)) < 1 / 16:
            raise InputError(
                f"'{layer.path}' has pixels of {max(layer.spacing):g} µm, which is {1 / least:,.0f} times too "
                "coarse. Check the resolution, and the pixel size that the file states."
            )
        if max(abs(across - 1), abs(down - 1)) > CLOSE:
            layer.shrink((across, down))
