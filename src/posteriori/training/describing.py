"""Describing what a model is trained on, so that new input can be checked against it."""

from dataclasses import replace
from itertools import islice

import numpy as np

from posteriori.data.labelled import Labelled
from posteriori.data.scenes import Scene
from posteriori.data.shift import LOOKS, Look, look_at, tint
from posteriori.densities import Rows
from posteriori.model.domain import Domain
from posteriori.spatial import Context

MOST_IMAGES = 64
CLASS_PIXELS, SCENE_PIXELS = 3000, 8000  # in all


def describe_domain(data: Labelled, rows: Rows) -> Domain:
    """`rows` are a sample of the labelled cases. For pixels, the scenes around them are sampled too."""
    if data.context.centre:  # the values themselves say more of what an image is
        rows = data.under(Context()).sample().rows
    if data.bands.words:
        return _without_words(data, rows)
    X, rng = rows.X[:, : len(data.bands)], np.random.default_rng(0)
    numbers = np.array([band.levels is None for band in data.bands])
    if data.case == "row" or data.source is None:
        return Domain.of(X, numbers, None)
    parts, looks = data.source.parts, list[Look]()
    places = np.unique(np.linspace(0, len(parts) - 1, MOST_IMAGES).astype(int))
    for scene, _ in (parts[i] for i in places):
        assert isinstance(scene, Scene)
        looks += map(look_at, islice(scene.scattered_blocks(data.context), max(LOOKS // len(places), 2)))
    classes = [X[rows.y == k] for k in np.unique(rows.y)]
    labelled = [rng.permutation(own)[: max(CLASS_PIXELS // len(classes), 50)] for own in classes]
    around = rng.permutation(np.vstack([look.X for look in looks]))[:SCENE_PIXELS]
    tints = None
    if (
        isinstance(scene, Scene)
        and scene.is_picture
        and data.context.normalize
        and X.shape[1] > 1
        and X.min() >= 0
    ):
        every = [tint(look.medians) for look in looks if look.medians is not None]
        tints = np.round([np.min(every, axis=0), np.max(every, axis=0)], 2)
    return Domain.of(
        np.vstack([*labelled, around]), numbers, np.array([own.mean(axis=0) for own in classes]), tints
    )


def _without_words(data: Labelled, rows: Rows) -> Domain:
    """A word gets no range, and so is never judged. It counts as missing where its text has no known word."""
    plain = data.bands.plain
    fields = np.zeros((4, len(data.bands)))
    if plain:
        own = describe_domain(replace(data, bands=plain), rows.columns(slice(len(plain))).dense())
        fields[:, : len(plain)] = own.lows, own.medians, own.highs, own.missing
    start = len(plain)
    for words in data.bands.words.values():
        own_words = slice(start, start + len(words))
        fields[3, own_words] = np.mean(np.diff(rows.X[:, own_words].starts) == 0).round(3)
        start += len(words)
    return Domain(*fields)
