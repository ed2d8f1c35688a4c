"""A finished map, or a folder of them, against reference labels. The classes are known only once it is read."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial, reduce
from itertools import chain

import numpy as np
from rasterio.windows import Window

from posteriori.assessment.comparison import Comparison, stored_probabilities
from posteriori.data.class_rasters import NO_VALUE, NOT_A_MAP, ClassRaster, open_maps
from posteriori.data.dataset import Labels, image_names, image_numbers
from posteriori.data.groups.joining import join_labels
from posteriori.data.labelled import Predicted
from posteriori.data.labelling import SCRIBBLES
from posteriori.data.options import LabelOptions, Source
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, counted, listing
from posteriori.io.raster import Layer, as_layer, either
from posteriori.model import Classes
from posteriori.model.matching import look_up, match_classes, named_places
from posteriori.progress import tracked
from posteriori.threads import Workers

Maps = Sequence[tuple[Scene, Labels]]
MOST_BINS = 2**21


def compare_maps(
    parts: Maps, options: LabelOptions, probabilities: Source, positive: object, workers: Workers
) -> Comparison:
    first, labels = parts[0]
    if len({band.layer for band in first.bands}) > 1 or first.options.bands or first.options.resolution:
        raise InputError(f"A finished map is one raster, and takes no --bands or --resolution. {NOT_A_MAP}")
    several = len(parts) > 1
    rasters, counts = open_maps(lambda: (scene.bands[0].layer for scene, _ in parts), NOT_A_MAP), []
    drawn, partly = labels.drawn and not first.grid.georeferenced, False
    for (scene, own), raster in zip(tracked(parts, "Reading maps", shown=several), rasters, strict=True):
        windows = scene.grid.label_windows()
        with closing(workers.map(partial(_count, scene, raster, own), windows, together=8)) as counting:
            found, contested = zip(*tracked(counting, "Assessing", len(windows), not several), strict=True)
        counts.append(np.hstack(found))
        if drawn and not partly and counts[-1][3].sum() < math.prod(scene.grid.shape):
            partly = any(_leaves_pixels_out(scene, raster, own, window) for window in windows)
    true_ids, seen, groups, _ = map(np.unique, np.hstack(counts))
    if (joined := join_labels(first, labels, options, groups)) is not None:
        for own_counts in counts:
            own_counts[2] = joined.of(own_counts[2])
    special = raster.legend.special | {"nodata": NO_VALUE}
    named = raster.ids() if raster.key else list(raster.legend.names)
    ids = np.setdiff1d(np.union1d(seen, named), list(special.values()))
    if not len(ids):
        raise InputError("The map has no class where there are labels. Check that they overlap.")
    given, true = raster.classes(ids.astype(np.int64)), labels.classes_among(true_ids)
    classes, places, notes, warnings = match_classes(given, true, options.names, "map")
    outcomes_of = {id_: k for k, id_ in enumerate(given.ids)}
    classes = classes.with_decisions(raster.legend.decisions)
    outcomes_of |= {value: classes.outcomes.index(name, len(classes)) for name, value in special.items()}
    cases: Iterator[Predicted] = (
        Predicted(look_up(places, y), look_up(outcomes_of, mapped), own_groups, weights, image)
        for image, (y, mapped, own_groups, weights) in zip(image_numbers(parts), counts, strict=True)
    )
    notes = labels.notes(groups, sum(contested)) + notes + ([] if joined is None else [joined.note])
    if probabilities is not None:
        layer = as_layer(probabilities)
        layer.align(first.grid)
        bands, note = _classes_of(layer, classes, len(given), positive)
        notes += note
        cases = chain(cases, _scored(layer, bands, len(classes), first, labels, places))
    if partly:
        warnings.append(SCRIBBLES)
    if first.microns and labels.in_pixels and not first.bands[0].layer.states_downsample:
        warnings.append(
            "The outlines are read in the map's pixels. If the map is coarser than its slide, they do not "
            "line up: assess the slide with --model instead."
        )
    group = labels.group if joined is None else "cluster"
    return Comparison(classes, cases, "pixel", group, notes, warnings, image_names(parts))


def _count(scene: Scene, raster: ClassRaster, labels: Labels, window: Window) -> tuple[np.ndarray, int]:
    """Rows of true ids, mapped values, groups and counts; and how many pixels are contested."""
    if (truth := labels.read(window)) is None:
        return np.empty((4, 0), np.int64), 0
    assert truth.groups is not None
    mapped, valid = raster.read(window)
    if (hidden := scene.hidden(window)) is not None:
        valid = valid & ~hidden
    pairs = count_together([truth.ids, mapped, truth.groups], truth.known & valid)
    for ids in pairs[:2]:  # so that a scene given by mistake cannot fill the memory
        Classes.check_count(max(len(np.unique(ids)) - 2, 1))
    unmapped = count_together([truth.ids, np.array(NO_VALUE), truth.groups], truth.known & ~valid)
    return np.hstack([pairs, unmapped]), truth.contested


def _leaves_pixels_out(scene: Scene, raster: ClassRaster, labels: Labels, window: Window) -> bool:
    """Whether some pixels that are mapped have no label."""
    truth = labels.read(window)
    ignored = either(None if truth is None else truth.known, scene.hidden(window))
    mapped = raster.read(window)[1]
    return bool((mapped if ignored is None else mapped & ~ignored).any())


def count_together(columns: Sequence[np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """The combinations of whole numbers among the wanted pixels: a row for each column, then their counts.

    A column may be one number for all.
    """
    if not wanted.any():
        return np.empty((len(columns) + 1, 0), np.int64)
    every = wanted.all()
    columns = [each.ravel() if every or not each.ndim else each[wanted] for each in columns]
    lows = [int(each.min()) for each in columns]
    spans = [int(each.max()) - low + 1 for each, low in zip(columns, lows, strict=True)]
    if math.prod(spans) > MOST_BINS:  # values far apart, so they are numbered first
        levels, places = zip(*(np.unique(each, return_inverse=True) for each in columns), strict=True)
        spans = [len(each) for each in levels]
        keys, counts = np.unique(np.ravel_multi_index(places, spans), return_counts=True)
        found = [each[at] for each, at in zip(levels, np.unravel_index(keys, spans), strict=True)]
        return np.array([*found, counts], np.int64)
    keys = np.zeros(np.count_nonzero(wanted), np.int64)
    for each, low, span in zip(columns, lows, spans, strict=True):
        if span > 1:
            keys *= span
            np.add(keys, each, out=keys, dtype=np.int64, casting="unsafe")
            keys -= low
    counts = np.bincount(keys)
    keys = np.flatnonzero(counts)
    return np.vstack([np.array(np.unravel_index(keys, spans)) + np.array(lows)[:, None], counts[keys]])


def _scored(
    layer: Layer, bands: list[int], classes: int, scene: Scene, labels: Labels, places: dict[int, int]
) -> Iterator[Predicted]:
    for window in labels.pieces():
        if (truth := labels.read(window)) is not None:
            values, gaps = layer.read_values(layer.indexes, window)
            missing = reduce(either, gaps, scene.hidden(window))
            usable = truth.known if missing is None else truth.known & ~missing
            y = look_up(places, truth.ids[usable])
            posteriors = stored_probabilities(values[:, usable], bands, classes, layer.path)
            yield Predicted(y, None, y, np.ones(len(y)), probabilities=posteriors)


def _classes_of(layer: Layer, classes: Classes, given: int, positive: object) -> tuple[list[int], list[str]]:
    """The class of each band, by its name or else in order of id, and a note. A single band is the positive class's."""
    count, named = len(layer.indexes), list(named_places(layer.descriptions, classes).values())
    if count == 1 and len(classes) == 2:
        return named or [1 - classes.background if positive is None else classes.find(positive)], []
    if len(set(named)) == count >= given:
        return named, []
    if count in (len(classes), given):
        order = sorted(range(count), key=classes.ids.__getitem__)
        return order, [f"The bands of probabilities are taken as {listing(classes.names[k] for k in order)}."]
    raise InputError(
        f"'{layer.path}' has {counted(count, 'band')}, but the classes are {listing(classes.names)}. "
        "Give probabilities with a band for each."
    )
