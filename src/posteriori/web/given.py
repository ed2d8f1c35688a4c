"""Labels of any kind that `train` reads, as polygons to paint on."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely
from affine import Affine
from rasterio import features

from posteriori.data.dataset import Labels, image_names
from posteriori.data.options import LabelOptions
from posteriori.errors import InputError
from posteriori.progress import tracked
from posteriori.web.drawing import Drawing, Edit
from posteriori.web.images import Images

MOST_SHAPES = 50_000


def opened(drawing: Drawing, images: Images, options: LabelOptions) -> Edit:
    images.data.check(**vars(options))
    parts = images.data.labelled_parts(options)
    names = image_names(parts)
    if images.data.is_folder and not names:
        raise InputError(
            "The studio keeps each image of a folder with its own labels. Give a folder of labels, or give the "
            "tiles of one scene as files."
        )
    found = list[tuple[str, int, shapely.Geometry]]()
    for name, (scene, labels) in zip(names or images.names, parts, strict=True):
        classes, bounds = labels.classes, shapely.box(0, 0, *scene.grid.shape[::-1])
        plain = labels.polygons()
        for polygon, id_ in _traced(labels) if plain is None else zip(*plain, strict=True):
            if polygon is not None:
                full = shapely.affinity.scale(polygon.intersection(bounds), *scene.downsample, origin=(0, 0))
                found.append((name, classes.ids.index(id_), full))
        _check_count(len(found))
    classes = classes.renamed(options.names)
    return drawing.take(classes.for_pictures() if images.are_pictures else classes, found, "given")


def _traced(labels: Labels) -> Iterator[tuple[shapely.Geometry, int]]:
    """The outlines of the very pixels that training would take, each patch of a group by itself."""
    patches, count = defaultdict[tuple[int, int], list[shapely.Geometry]](list), 0
    for window in tracked(labels.pieces(), "Reading labels"):
        if (truth := labels.read(window)) is None or not truth.known.any():
            continue
        groups = np.broadcast_to(0 if truth.groups is None else truth.groups, truth.known.shape)[truth.known]
        ids, places = np.unique(truth.ids[truth.known], return_inverse=True)
        keys, numbers = np.unique(groups.astype(np.int64) * len(ids) + places, return_inverse=True)
        burnt = np.zeros(truth.known.shape, np.int32)
        burnt[truth.known] = numbers
        corner = Affine.translation(window.col_off, window.row_off)
        for outline, number in features.shapes(burnt, truth.known, transform=corner):
            group, place = divmod(int(keys[int(number)]), len(ids))
            patches[group, int(ids[place])].append(shapely.geometry.shape(outline))
            _check_count(count := count + 1)
    for (_, id_), own in patches.items():
        for polygon in shapely.get_parts(shapely.union_all(shapely.make_valid(own)).simplify(0)):
            yield polygon, id_


def _check_count(count: int) -> None:
    if count > MOST_SHAPES:
        raise InputError(
            f"The labels have over {MOST_SHAPES:,} patches, which is more than the studio opens. "
            "Run `train` on them, and give the studio that --model."
        )
