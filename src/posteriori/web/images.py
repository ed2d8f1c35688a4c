"""The images that the studio shows: one scene, picture or slide, or those of a folder."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from os import PathLike

import numpy as np
from rasterio.windows import Window

from posteriori.data.files import FolderData, SceneData
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions, Source, as_list
from posteriori.data.scenes import Scene
from posteriori.data.thumbnails import limits
from posteriori.errors import InputError, listing
from posteriori.io.formats import file_name, image_stem
from posteriori.io.image.pictures import PictureLayer
from posteriori.io.raster import Downsample, Grid
from posteriori.model import Features, Model
from posteriori.scattering import scattered
from posteriori.spatial import Context
from posteriori.spatial.cache import Cache
from posteriori.web.pyramid import SIDE, Place, Pyramid, Tile

TILE_BYTES = 200 * 2**20
OPEN_SCENES, OPEN_PYRAMIDS, OPEN_LEVELS = 4, 3, 2
GLANCE, GLANCES, MOST_GLANCES = 64, 24, 400  # the side of a window, and how many with data and in all


@dataclass(frozen=True)
class _Like[Thing]:
    """A thing as the key of a cache, in which all with the same `traits` are one."""

    traits: Hashable
    thing: Thing = field(compare=False)


def _reading(bands: Features, context: Context) -> Hashable:
    return tuple(bands.names), context.resolution, context.sensor, context.marginalize


class Images:
    """An image goes by its place among the `names`. Each is opened when it is asked for."""

    def __init__(self, inputs: Source, options: ReadOptions) -> None:
        data = open_data(inputs, options)
        if not isinstance(data, SceneData | FolderData):
            raise InputError(
                f"The studio shows scenes, images, slides and folders of them, and this is {data.kind}. "
                "Give their files, or use `train`."
            )
        if not all(isinstance(mask, str | PathLike) for mask in as_list(options.mask)):
            raise InputError("The studio takes a mask as a file or a band. Save it, and give its path.")
        self.data = data
        self.paths = data.images if isinstance(data, FolderData) else data.inputs[:1]
        self.names = [file_name(path) for path in self.paths]
        stems = Counter(map(image_stem, self.names))
        if twins := [name for name in self.names if stems[image_stem(name)] > 1]:
            raise InputError(
                f"{listing(twins, 4)} would share their files of labels. Rename one, or move it away."
            )
        first = self._open(0, options)
        self.are_pictures = first.is_picture or (data.is_folder and not first.grid.georeferenced)
        self.bands, self.context = first.features, first.context
        self._resolution = options.resolution or first.context.resolution  # as in training, the first's
        self._tiles = Cache[Tile](TILE_BYTES)
        self._scenes = lru_cache(OPEN_SCENES)(self._open_for)
        self._levels = lru_cache(OPEN_LEVELS)(self._open_for)  # each keeps tiles of its own
        self._pyramids = lru_cache(OPEN_PYRAMIDS)(lambda scene, like: Pyramid(scene, like.thing, self._tiles))
        self.with_gaps: Callable[[int], Scene] = lru_cache(1)(self._open_with_gaps)
        self.stretch: Callable[[int], list[tuple[float, float]]] = lru_cache(100)(self._stretch)
        self.frame: Callable[[int], tuple[Grid, Downsample]] = cache(self._frame)

    def _open(self, image: int, options: ReadOptions, model: Model | None = None) -> Scene:
        data = self.data.with_model(model).with_options(**vars(options))
        volume = data.volume(image) if isinstance(data, FolderData) else data.parts()
        if len(volume) > 1:
            raise InputError(
                f"'{volume.name}' is a stack of {len(volume)} planes, and the studio paints on single images. "
                "Save some planes as files in a folder, and give that."
            )
        return volume[0]

    @cached_property
    def _options(self) -> ReadOptions:
        """Where most pixels lack some band, they are shown by those that they have."""
        options = replace(self.data.options, resolution=self._resolution)
        if options.missing is not None:
            return options
        gapped = replace(options, missing="marginalize")
        incomplete = [np.isnan(X).any(axis=1).mean() for X in _glances(self._open(0, gapped))]
        return gapped if incomplete and np.mean(incomplete) > 0.5 else options

    def _open_for(self, image: int, like: _Like[Model] | None, zoom_out: int | None = None) -> Scene:
        options = self._options if like is None else self.data.options
        return self._open(image, replace(options, zoom_out=zoom_out), like.thing if like else None)

    def _open_with_gaps(self, image: int) -> Scene:
        """With every pixel that training might use."""
        return self._open(image, replace(self._options, missing=self.data.options.missing or "marginalize"))

    def _like(self, image: int, model: Model | None) -> _Like[Model] | None:
        """None where the model reads the image as it is shown."""
        plain, traits = self._scenes(image, None), model and _reading(model.bands, model.context)
        return (
            None
            if model is None or traits == _reading(plain.features, plain.context)
            else _Like(traits, model)
        )

    def scene(self, image: int, model: Model | None = None) -> Scene:
        """As it is shown, or as `classify` would read it for a model."""
        return self._scenes(image, self._like(image, model))

    def _frame(self, image: int) -> tuple[Grid, Downsample]:
        scene = self.scene(image)
        return scene.grid, scene.downsample

    def tile(self, image: int, place: Place, context: Context, model: Model | None = None) -> Tile:
        """With the features of a context. A slide's bands come from its own coarser levels."""
        scene = self.scene(image, model)
        layer = scene.bands[0].layer
        is_slide = isinstance(layer, PictureLayer) and len(layer.picture.levels) > 1
        if is_slide and place.level and not context.makes_features:
            coarse = self._levels(image, self._like(image, model), 2**place.level)
            return _read(coarse, place.window(coarse.grid))
        traits = repr(context.to_json() if context.makes_features else None)
        return self._pyramids(scene, _Like(traits, context)).tile(place)

    @cached_property
    def _coverage(self) -> tuple[int, np.ndarray]:
        level = max(math.ceil(math.log2(max(self.scene(0).grid.shape) / SIDE)), 0)
        tile = self.tile(0, Place(level, 0, 0), Context())
        return level, tile.valid | tile.partial

    def has_data(self, column: int, row: int) -> bool:
        """Roughly, in the first image."""
        level, valid = self._coverage
        return bool(valid[min(row >> level, len(valid) - 1), min(column >> level, valid.shape[1] - 1)])

    def _stretch(self, image: int) -> list[tuple[float, float]]:
        """The values of each band that are shown as black and as white."""
        scene = self.scene(image)
        X = np.concatenate(list(_glances(scene)) or [np.empty((0, len(scene.features)))])
        return [(0, 255) if scene.is_picture and X.dtype == np.uint8 else limits(band) for band in X.T]


def _read(scene: Scene, window: Window) -> Tile:
    """A level's size is rounded, so its last tile may hold nothing."""
    if window.width and window.height:
        return Tile.of(scene.read(window))
    return Tile(np.zeros((len(scene.features), 1, 1), np.uint8), np.zeros((1, 1), bool))


def _glances(scene: Scene) -> Iterator[np.ndarray]:
    """The pixels with data of a few small windows from all over a scene."""
    step = GLANCE * max(round(math.sqrt(math.prod(scene.grid.shape) / MOST_GLANCES) / GLANCE), 1)
    corners = scattered(list(scene.grid.windows(step, step)))
    blocks = (
        scene.read(each.intersection(Window(each.col_off, each.row_off, GLANCE, GLANCE))) for each in corners
    )
    rows = (block.valid_rows for block in blocks)
    return islice(filter(len, rows), GLANCES)
