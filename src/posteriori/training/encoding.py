"""Fitting an encoder to some images: the range of their values, and the principal components of their tokens."""

from dataclasses import replace
from os import PathLike, fspath

import numpy as np

from posteriori.data.labelled import Labelled, LabelledBlock
from posteriori.errors import InputError
from posteriori.progress import tracked
from posteriori.spatial import transformer
from posteriori.spatial.cache import fingerprint
from posteriori.spatial.encoder import Encoder

COMPONENTS = 48  # more let a model tell a few training images apart, rather than their classes
PATCHES_A_COMPONENT = 10
MOST_PATCHES = 40_000  # in the tiles that are sampled
CLIPPED = 0.5  # percent of the values at each end, in images of more than 8 bits


def fit_encoder(data: Labelled, name: str | PathLike[str]) -> Encoder:
    address, revision = transformer.fetch(fspath(name))
    if (folder := transformer.locate(address, revision)) is None:
        raise InputError(f"The encoder '{address}' has no config.json. {transformer.SUITABLE}")
    network, bands = transformer.load(folder), len(data.bands)
    known = {
        name: getattr(network, name) for name in ("digest", "probe", "patch", "tile", "mean", "deviation")
    }
    # Until its range and components are known, it serves to cut the tiles.
    known |= dict(
        black=np.zeros(bands), white=np.ones(bands), centre=np.zeros(1), components=np.zeros((1, 1))
    )
    draft = Encoder(name=address, revision=revision, **known)
    tiles = _sampled_tiles(data, draft)
    black, white = _range(tiles)
    draft = replace(draft, black=black, white=white)
    tokens = list(tracked(data.workers.map(draft.tokens, tiles), "Encoding", len(tiles)))
    centre, components = _principal_components(
        np.vstack([each.reshape(-1, each.shape[2]) for each in tokens])
    )
    encoder = replace(draft, centre=centre, components=components)
    for tile, found in zip(tiles, tokens, strict=True):
        encoder.encoded(tile, found)
    return encoder


def _sampled_tiles(data: Labelled, draft: Encoder) -> list[np.ndarray]:
    """Tiles that hold labels. Those with the lowest fingerprints are a random sample, and always the same one."""

    def tiles_of(labelled: LabelledBlock) -> dict[bytes, np.ndarray]:
        found = draft.tiles(labelled.block, labelled.block.around(0)[0]) if len(labelled.y) else ()
        return {fingerprint(bands): bands.copy() for *_, bands in found if not np.isnan(bands).all()}

    kept: dict[bytes, np.ndarray] = {}
    for found in data.map(tiles_of, replace(data.context, encoder=draft)):
        kept = dict(sorted((kept | found).items()))
        while len(kept) > 1 and sum(tile[0].size for tile in kept.values()) > MOST_PATCHES * draft.patch**2:
            kept.popitem()
    if not kept:
        raise InputError(
            "No labelled pixel has data, so there is nothing to encode. Check the labels and masks."
        )
    return list(kept.values())


def _range(tiles: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each band's black and white. One range serves all images, since a CT's values have a meaning."""
    values = np.hstack([tile.reshape(len(tile), -1)[:, ::7] for tile in tiles])
    known = values[~np.isnan(values)]
    if known.min() >= 0 and 1 < known.max() <= 255 and not (known % 1).any():
        return np.zeros(len(values)), np.full(len(values), 255.0)
    black, white = np.nanpercentile(values, [CLIPPED, 100 - CLIPPED], axis=1)
    return black, np.where(white > black, white, black + np.abs(black) + 1)


def _principal_components(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the leading directions, rounded for a small file. The tokens are used up."""
    centre = tokens.mean(axis=0)
    tokens -= centre
    count = np.clip(len(tokens) // PATCHES_A_COMPONENT, 1, min(COMPONENTS, len(centre)))
    directions = np.linalg.eigh((tokens.T @ tokens).astype(float))[1][:, ::-1][:, :count]
    return centre.astype(float).round(5), directions.T.round(5)
