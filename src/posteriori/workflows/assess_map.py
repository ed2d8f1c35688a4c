"""Counting a finished map, or a folder of them, against reference labels in one pass."""

from contextlib import closing
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.assessment.tally import APART
from posteriori.atomic import PathName
from posteriori.errors import InputError, counted, listing
from posteriori.io.formats import GEOJSON, IMAGES, is_url, suffix
from posteriori.io.image_sets import ImageSet
from posteriori.io.label_rasters import BlockLabels
from posteriori.io.labels import SIDE, Labels, open_labels
from posteriori.io.layers import Layer
from posteriori.io.scenes import Scene
from posteriori.io.vectors import is_vector
from posteriori.model.classes import Classes
from posteriori.workflows.assess_outcomes import Assessed, Question, match_classes, named_places
from posteriori.workflows.assess_pairs import NODATA, MapValues, count_together, read_truth
from posteriori.workflows.cluster import spread
from posteriori.workflows.progress import tracked
from posteriori.workflows.sources import Source


def assess_map(source: Source, probabilities: PathName | None, question: Question) -> Assessed:
    scenes = _open(source)
    source.first, labels = next(iter(scenes))
    maps = MapValues(scenes, source.nodata)
    posteriors = None if probabilities is None else Layer(probabilities)
    if posteriors is not None:
        posteriors.align(source.first.grid)
    images = tracked(scenes, len(scenes), "Reading maps") if source.is_folder else scenes
    counts = [_count(maps, scene, own, question) for scene, own in images]
    true_ids, seen, units = (np.unique(np.concatenate([each[row] for each in counts])) for row in range(3))

    true = labels.raster.classes(true_ids) if isinstance(labels, BlockLabels) else labels.classes
    given = maps.classes(seen)
    matched = match_classes(given, true, source.names, "map")
    found = Assessed.start(matched.classes, question, "pixel", labels.unit)
    places = dict(zip(true.ids, matched.places.tolist(), strict=True))
    special = maps.legend.special | {"nodata": NODATA}
    outcomes = {id_: k for k, id_ in enumerate(given.ids)}
    outcomes |= {value: len(found.classes) + APART.index(name) for name, value in special.items()}
    for image, (y, mapped, own_units, weights) in enumerate(counts):
        name = source.images[image].name if source.images and len(y) else None
        found.tally.add(_look_up(places, y), _look_up(outcomes, mapped), own_units, weights, image=name)
    if posteriors is not None:
        _score(found, posteriors, source.first, labels, places, given)
    found.notes += labels.notes(units) + matched.notes
    found.warnings += matched.warnings
    drawn: Any = scenes.masks[0] if source.is_folder else source.labels
    if source.first.microns and suffix(drawn) in GEOJSON:
        found.warnings.append(
            "The outlines are read in the map's pixels. If the map is coarser than its slide, they do not "
            "line up: assess the slide with --model instead."
        )
    return found


def _open(source: Source) -> Any:
    """Each map as a scene, with its labels. Classes get the user's names later, when both sides are known."""
    if len(source.inputs) > 1 or source.bands is not None or source.resolution is not None:
        raise InputError(
            "Without --model, the input is one finished map, with no --bands or --resolution. "
            "Give --model to classify a scene first."
        )
    reading: dict[str, Any] = {"mask": source.mask, "nodata": source.nodata}
    labelling = {name: getattr(source, name) for name in ("class_field", "group", "unlabelled")}
    if source.is_folder:
        scenes = ImageSet(source.inputs[0], source.labels, **labelling, **reading)
        source.images = scenes.images
        return scenes
    scene, path = Scene(source.inputs, **reading), source.labels
    assert path is not None
    named_zero = source.unlabelled is None and any(str(key) in ("0", "#000000") for key in source.names or ())
    if named_zero and (suffix(path) in IMAGES or is_url(path) or not is_vector(path)):
        labelling["unlabelled"] = "none"
    return [(scene, open_labels(path, scene.grid, layer=source.layer, blocks=True, **labelling))]


def _count(maps: MapValues, scene: Scene, labels: Labels, question: Question) -> np.ndarray:
    """Rows of true ids, mapped values, units and counts."""
    layer, windows = maps.layer(scene), list(scene.grid.windows(SIDE, SIDE))

    def count(window: Window) -> np.ndarray:
        if (found := read_truth(labels, window)) is None:
            return np.empty((4, 0), np.int64)
        (true, labelled, units), (mapped, valid) = found, maps.read(layer, window)
        if scene.mask is not None and (hidden := scene.mask.hides(window)) is not None:
            valid &= ~hidden
        pairs = count_together([true, mapped, units], labelled & valid)
        for ids in pairs[:2]:  # so that a scene given by mistake cannot fill the memory
            Classes.check_count(max(len(np.unique(ids)) - 2, 1))
        return np.hstack([pairs, count_together([true, np.array(NODATA), units], labelled & ~valid)])

    whole = isinstance(labels, BlockLabels)
    # Other labels keep a record of what they have read, so they stay in one thread.
    threads, cluster = (question.threads, question.cluster) if whole else (1, None)
    with closing(spread(count, windows, threads, cluster, together=8)) as counting:
        return np.hstack(list(tracked(counting, len(windows), "Assessing") if whole else counting))


def _score(
    found: Assessed, layer: Layer, scene: Scene, labels: Labels, places: dict[int, int], given: Classes
) -> None:
    bands = _band_classes(layer, found, given)
    scale, offset = np.array([layer.scaling[index - 1] for index in layer.indexes]).T[:, :, None]
    for window in scene.grid.windows(SIDE, SIDE):
        if (truth := read_truth(labels, window)) is None:
            continue
        (true, usable, _), (values, covered) = truth, layer.read(layer.indexes, window)
        hidden = None if scene.mask is None else scene.mask.hides(window)
        for gap in *layer.gaps(values, layer.indexes), hidden, None if covered is None else ~covered:
            usable = usable if gap is None else usable & ~gap
        found.score(_look_up(places, true[usable]), values[:, usable] * scale + offset, bands, layer.path)


def _band_classes(layer: Layer, found: Assessed, given: Classes) -> list[int]:
    """The class of each band: by its name, or else in order of id. A single band is the positive class's."""
    classes, count = found.classes, len(layer.indexes)
    named = list(named_places(layer.descriptions, classes).values())
    if count == 1 and len(classes) == 2:
        return named or [1 - classes.background if found.positive is None else found.positive]
    if len(set(named)) == count >= len(given):
        return named
    if count in (len(classes), len(given)):
        order = sorted(range(count), key=classes.ids.__getitem__)
        found.notes.append(
            f"The bands of probabilities are taken as {listing(classes.names[k] for k in order)}."
        )
        return order
    raise InputError(
        f"'{layer.path}' has {counted(count, 'band')}, but the classes are {listing(classes.names)}. "
        "Give probabilities with a band for each."
    )


def _look_up(table: dict[int, int], values: np.ndarray) -> np.ndarray:
    keys, results = np.array(sorted(table.items())).T
    return results[np.searchsorted(keys, values)]
