"""What the page shows in a tile: the image, the map, the confidence and what is unlike any class."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posteriori.data.thumbnails import between
from posteriori.decisions import Outputs
from posteriori.model import NO_CLASS, Model
from posteriori.spatial import Context
from posteriori.web.images import Images
from posteriori.web.pyramid import SIDE, Place, level_grid

FILTERED_PIXELS, FILTERED_LEVELS = 2**25, 2  # past both, a view would wait too long for its texture
REJECTED, NOVEL, UNSURE = "#8a8f98", "#ff2bd6", "#ff7a00"


class Drawn(NamedTuple):
    """Rows × columns × RGBA. A `preview` leaves out some of what the model does at full size."""

    pixels: np.ndarray
    partial: bool
    preview: bool = False


class Mapped(NamedTuple):
    """The position of each pixel's outcome and, if wanted, the posteriors as classes × rows × columns."""

    outcomes: np.ndarray
    posteriors: np.ndarray
    partial: bool
    preview: bool


def draw_image(images: Images, image: int, place: Place, bands: list[int]) -> Drawn:
    tile, stretch = images.tile(image, place, Context()), images.stretch(image)
    colours = [between(tile.planes[band].astype(np.float32), *stretch[band]) for band in bands]
    return Drawn(np.stack([*colours, tile.valid * np.uint8(255)], axis=-1), tile.partial)


@dataclass(frozen=True, eq=False)
class Mapper:
    """A model's layers. At full size they are what `classify` gives."""

    model: Model
    images: Images

    def draw_map(self, image: int, place: Place) -> Drawn:
        classes, mapped = self.model.classes, self.mapped(image, place)
        palette = [*map(_rgba, (*classes.colors, *classes.decision_colors, REJECTED, NOVEL)), 0]
        return self._drawn(np.array(palette, "<u4")[mapped.outcomes], mapped)

    def draw_confidence(self, image: int, place: Place) -> Drawn:
        """Clear where the model is sure, and opaque where it cannot tell the classes apart."""
        mapped = self.mapped(image, place, posteriors=True)
        uncertainty = np.nan_to_num(1 - mapped.posteriors.max(axis=0))
        alpha = between(uncertainty, 0, 0.5).astype("<u4")
        return self._drawn(alpha << 24 | _rgba(UNSURE) & 0xFFFFFF, mapped)

    def draw_novelty(self, image: int, place: Place) -> Drawn:
        mapped = self.mapped(image, place)
        return self._drawn(self.is_novel(mapped) * np.uint32(_rgba(NOVEL)), mapped)

    def is_novel(self, mapped: Mapped) -> np.ndarray:
        return mapped.outcomes == len(self.model.classes.outcomes) - len(NO_CLASS) + NO_CLASS.index("novel")

    def _drawn(self, packed: np.ndarray, mapped: Mapped) -> Drawn:
        return Drawn(
            packed.astype("<u4", copy=False)[..., None].view(np.uint8), mapped.partial, mapped.preview
        )

    def mapped(self, image: int, place: Place, *, posteriors: bool = False) -> Mapped:
        model, scene = self.model, self.images.scene(image, self.model)
        if posteriors:
            model.require_probabilities("Confidence")
        outputs = Outputs(probabilities=np.float32 if posteriors else None)
        if model.context.smoothing and not place.level:
            window = place.window(scene.grid)
            prediction = model.predict_block(scene.reader(model.context)(window), outputs)
            shape, partial, preview = (window.height, window.width), False, False
        else:
            small = math.prod(scene.grid.shape) <= FILTERED_PIXELS or place.level <= FILTERED_LEVELS
            own = model if not place.level or (small and not model.context.encoder) else self._by_bands
            tile = self.images.tile(image, place, own.context.with_smoothing(0), model)
            prediction = own.without_context.predict_block(tile.block, outputs)
            shape, partial = tile.valid.shape, tile.partial
            preview = bool(model.context.smoothing) or own is not model
        shares = np.empty((0, *shape)) if prediction.probabilities is None else prediction.probabilities
        return Mapped(prediction.labels.reshape(shape), shares.reshape(len(shares), *shape), partial, preview)

    @cached_property
    def _by_bands(self) -> Model:
        """The model with its texture and its encoder's features integrated out."""
        model = self.model
        if len(model.bands) == len(model.features):
            return model
        floor = model.rule.floor
        if floor is not None:  # as for any gap, what those features usually add to log p(x) stands in
            kept, rest = np.split(floor.usual, [len(model.bands)])
            floor = replace(floor, value=floor.value - rest.sum(), usual=kept)
        return replace(
            model,
            features=model.bands,
            scorer=model.scorer.marginal(np.arange(len(model.bands))),
            rule=replace(model.rule, floor=floor),
            context=replace(model.context, scales=(), derivatives=False, encoder=None),
        )

    def overlook(self, image: int, *, posteriors: bool = False) -> Mapped:
        """The whole image, at the first level that fits in a few tiles."""
        grid = self.images.scene(image, self.model).grid
        level = max(math.ceil(math.log2(max(grid.shape) / (2 * SIDE))), 0)
        whole = level_grid(grid, level)
        outcomes = np.full(whole.shape, len(self.model.classes.outcomes) - 1)
        shares = np.full((len(self.model.classes) * posteriors, *whole.shape), np.nan, np.float32)
        for window in whole.windows(SIDE, SIDE):
            place = Place(level, window.col_off // SIDE, window.row_off // SIDE)
            while (own := self.mapped(image, place, posteriors=posteriors)).partial:
                pass
            height, width = own.outcomes.shape
            outcomes[window.toslices()][:height, :width] = own.outcomes
            shares[:, *window.toslices()][:, :height, :width] = own.posteriors
        return Mapped(outcomes, shares, partial=False, preview=own.preview)


def _rgba(colour: str) -> int:
    return int.from_bytes(bytes.fromhex(f"{colour[1:]}ff"), "little")
