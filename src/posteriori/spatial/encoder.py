"""Features from a pretrained vision transformer: a few principal components of its tokens, enlarged to the pixels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from posteriori.densities.scorer import checked
from posteriori.errors import InputError
from posteriori.spatial import transformer
from posteriori.spatial.block import Block, Crop
from posteriori.spatial.cache import Cache, fingerprint
from posteriori.spatial.tiles import Axis, Span

KEPT_BYTES = 500_000_000  # of encoded tiles, which is nearly a gigapixel
MOST_PATCH, MOST_TILE = 64, 128


@dataclass(frozen=True, eq=False)
class Encoder:
    """What a model keeps of an encoder. Its weights stay in their own files.

    Attributes
    ----------
    name, revision
        Its folder, or else its id and commit on Hugging Face.
    digest, probe, patch, tile, mean, deviation
        As `Transformer` has them.
    black, white
        The values of each band that it sees as those.
    centre, components
        What is taken from a token, and the rows on which the rest is projected.
    """

    name: str
    digest: str
    probe: np.ndarray
    patch: int
    tile: int
    mean: np.ndarray
    deviation: np.ndarray
    black: np.ndarray
    white: np.ndarray
    centre: np.ndarray
    components: np.ndarray
    revision: str | None = None

    def __post_init__(self) -> None:
        sound = isinstance(self.name, str) and re.fullmatch("[0-9a-f]{64}", self.digest)
        sound = sound and re.fullmatch("[0-9a-f]*", self.revision or "")
        if not (sound and self.patch in range(1, MOST_PATCH + 1) and self.tile in range(2, MOST_TILE + 1)):
            raise InputError(
                f"An encoder needs a name, a digest, patches of up to {MOST_PATCH} pixels and tiles of up to "
                f"{MOST_TILE} patches."
            )
        black, centre = checked(self.black, "black", None), checked(self.centre, "centre", None)
        white = checked(self.white, "white", len(black))
        mean, deviation = checked(self.mean, "mean", 3), checked(self.deviation, "deviation", 3)
        if (white <= black).any() or deviation.min() <= 0:
            raise InputError("An encoder's white must be above its black, and its deviations above zero.")
        vars(self).update(mean=mean, deviation=deviation, probe=checked(self.probe, "probe", 8))
        components = checked(self.components, "components", None, len(centre))
        vars(self).update(black=black, white=white, centre=centre, components=components)
        vars(self).update(patch=int(self.patch), tile=int(self.tile), _encoded=Cache(KEPT_BYTES))

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, tuple(getattr(self, each.name) for each in fields(self))

    def to_json(self) -> dict[str, Any]:
        record = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.revision is None and (folder := Path(self.name)).is_absolute():  # which may name its user
            inside = folder.is_relative_to(Path.cwd())
            record["name"] = folder.relative_to(Path.cwd()).as_posix() if inside else folder.name
        return {key: np.asarray(value).tolist() for key, value in record.items() if value is not None}

    @property
    def names(self) -> list[str]:
        return [f"encoder {k}" for k in range(1, len(self.components) + 1)]

    @property
    def halo(self) -> int:
        """A pixel lies between two patches, and either may be the last of its tile."""
        return (self.tile + 1) * self.patch

    def found_at(self, name: str) -> Self:
        """The same encoder under another name, downloaded if need be."""
        address, revision = transformer.fetch(name, {self.name: self.revision})
        moved = replace(self, name=address, revision=revision)
        moved.check()
        return moved

    def check(self) -> None:
        """Refuse to go on without the very weights of the training."""
        self._transformer  # noqa: B018

    @cached_property
    def _transformer(self) -> transformer.Transformer:
        if (folder := transformer.locate(self.name, self.revision)) is None:
            remedy = (
                f"Give --encoder {self.name} to download it" if self.revision else "Give --encoder its folder"
            )
            raise InputError(
                f"The model needs the encoder '{self.name}', which is not on this machine. {remedy}."
            )
        found = transformer.load(folder)
        if found.digest != self.digest:
            raise InputError(
                f"The weights of the encoder '{self.name}' are not those that the model was trained with (SHA-256 "
                f"{found.digest[:12]}, not {self.digest[:12]}). Give --encoder the original, or train again."
            )
        if np.abs(found.probe - self.probe).max() > 0.02 * np.abs(self.probe).max():
            raise InputError(
                f"The encoder '{self.name}' has the weights of the training, but gives other features. Give "
                "--encoder a copy with the original config.json, or train again."
            )
        return found

    def tiles(self, block: Block, crop: Crop) -> Iterator[tuple[Span, Span, np.ndarray]]:
        """The tiles that a crop of a block needs, each with its bands, in which nodata is NaN."""
        top, left, *_ = block.place or (0, 0)
        down, across = (
            axis.spans(before[0], after[-1]) for axis, (before, after, _) in self._axes(block, crop)
        )
        for rows, columns in product(down, across):
            area = np.s_[
                rows.start * self.patch - top : rows.stop * self.patch - top,
                columns.start * self.patch - left : columns.stop * self.patch - left,
            ]
            bands = block.planes[:, *area]
            if block.valid is not None and not (valid := block.as_planes(block.valid)[area]).all():
                bands = np.where(valid, bands, np.float32(np.nan))
            yield rows, columns, bands

    def tokens(self, bands: np.ndarray) -> np.ndarray:
        """The transformer's own, for one tile. Three bands are its colours, and any others are averaged to grey."""
        pixels = ((bands.transpose(1, 2, 0) - self.black) / (self.white - self.black)).clip(0, 1)
        pixels = pixels if len(bands) == 3 else pixels.mean(axis=2, keepdims=True)
        pixels = np.nan_to_num(((pixels - self.mean) / self.deviation).astype(np.float32))
        margins = [(0, 0), *((0, -side % self.patch) for side in bands.shape[1:])]
        return self._transformer.tokens(np.pad(pixels.transpose(2, 0, 1), margins, "symmetric"))

    def encoded(self, bands: np.ndarray, tokens: np.ndarray | None = None) -> np.ndarray:
        """The components of a tile, as planes of patches. They are made once, from its `tokens` if given."""

        def encode() -> np.ndarray:
            own = self.tokens(bands) if tokens is None else tokens
            return np.tensordot(self.components, own - self.centre, (1, 2)).astype(np.float16)

        if np.isnan(bands).all():
            patches = (-(-side // self.patch) for side in bands.shape[1:])
            return np.zeros((len(self.components), *patches), np.float16)
        return vars(self)["_encoded"].get(fingerprint(bands), encode)

    def fill(self, block: Block, crop: Crop, features: np.ndarray) -> None:
        """Write the features of a crop of the block. Tiles fade into each other, and then patches do."""
        (_, (above, below, lower)), (_, (left, right, further)) = self._axes(block, crop)
        tiles = list(self.tiles(block, crop))
        # The thread of the window before is busy with the first tiles, and this one has the last to itself.
        encoded = [self.encoded(bands) for *_, bands in reversed(tiles)][::-1]
        (first_row, first_column, _), (last_row, last_column, _) = tiles[0], tiles[-1]
        top, start = first_row.start, first_column.start
        weights = np.zeros((last_row.stop - top, last_column.stop - start), np.float32)
        sums = np.zeros((len(features), *weights.shape), np.float32)
        for (rows, columns, _), own in zip(tiles, encoded, strict=True):
            area = np.s_[rows.start - top : rows.stop - top, columns.start - start : columns.stop - start]
            weight = np.outer(rows.weights, columns.weights)
            sums[:, *area] += weight * own
            weights[area] += weight
        patches = (sums / weights)[:, above[0] - top : below[-1] - top + 1]
        wide = patches[..., left - start] * (1 - further) + patches[..., right - start] * further
        for plane, own in zip(features, wide, strict=True):
            np.multiply(own[above - above[0]], (1 - lower)[:, None], out=plane)
            plane += own[below - above[0]] * lower[:, None]

    def _axes(self, block: Block, crop: Crop) -> list[tuple[Axis, tuple[np.ndarray, np.ndarray, np.ndarray]]]:
        """The image's two axes, each with the patches between which the crop's pixels lie."""
        place = block.place or (0, 0, *block.planes.shape[1:])
        found = []
        for span, offset, pixels in zip(crop, place[:2], place[2:], strict=True):
            axis = Axis(pixels, self.patch, self.tile)
            found.append((axis, axis.between(slice(offset + span.start, offset + span.stop))))
        return found
