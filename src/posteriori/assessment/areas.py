"""The true areas of a map's classes, estimated from reference points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from posteriori.assessment.stratified import stratified
from posteriori.data.labels.names import class_key, is_blank
from posteriori.data.labels.opening import holds_shapes
from posteriori.data.labels.outlines import shape_classes
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.data.strata import Strata
from posteriori.errors import InputError, counted, listing
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes
from posteriori.model.matching import look_up, match_classes

SURVEY = "Draw points with `posteriori survey`, and label them."
ASSUMPTION = (
    "The estimates hold only if the points are a probability sample: drawn at random within each of this "
    "map's classes, as `posteriori survey` draws them, or over the whole map, and not used in training."
)


def estimate_areas(scene: Scene, options: LabelOptions) -> dict[str, Any]:
    """Areas and accuracies with 95% intervals. The map's classes are the strata of the labels' points."""
    if scene.masks or options.given_group is not None:
        raise InputError("--areas takes single points over the whole map. Leave out --mask and --group.")
    raster = Strata(scene)
    shapes, labels, xy = _points(options, scene)
    strata, under = raster.measure(), raster.at(*xy.T)
    if np.isnan(under).all():
        raise InputError(
            f"None of the points in '{shapes.path}' lies on a mapped pixel. "
            "Check that they are of the same place, and that both files have the right CRS."
        )
    special = [each.value for each in strata if each.value in raster.legend.special.values()]
    ids = sorted({*raster.legend.names, *(each.value for each in strata)} - {*special})
    names, y, remarks = _reference(labels, Classes.of(ids, raster.legend.names), options.names)
    # Each class has a row, also one that the map lacks. The pixels that got no class follow.
    rows = {value: k for k, value in enumerate(ids)} | {v: len(names) + i for i, v in enumerate(special)}
    used = (y >= 0) & ~np.isnan(under)
    counts = np.zeros((len(names) + len(special), len(names)), int)
    np.add.at(counts, (np.array([rows[value] for value in under[used]], int), y[used]), 1)
    mapped, design = np.zeros(len(counts)), list[dict[str, Any]]()
    for each in strata:
        row = rows[each.value]
        mapped[row] = each.area
        name = each.name if each.value in special else names[row]
        design.append(dict(name=name, pixels=each.pixels, area=each.area, counts=counts[row].tolist()))

    left_out = {"unlabelled": int((y < 0).sum()), "off_map": int(((y >= 0) & ~used).sum())}
    _check_sizes(design, left_out["unlabelled"])
    result = stratified(counts, mapped)
    notes = shapes.notes + remarks + _cautions(left_out)
    if special:
        others = f", and those of {listing(raster.legend.decisions)}," if raster.legend.decisions else ""
        notes.append(
            f"Rejected and novel pixels{others} are strata of their own. Their area is shared among the classes, "
            "and counts as wrong in the overall and producer's accuracy."
        )
    if raster.ground.pixel is None:
        notes.append("Areas are measured on the ellipsoid, since the map's CRS distorts them.")
    return {
        "unit": raster.ground.unit,
        "points": int(used.sum()),
        **left_out,
        "accuracy": result["accuracy"],
        "classes": [{"name": name, **each} for name, each in zip(names, result["classes"], strict=True)],
        "strata": design,
        "notes": [ASSUMPTION, *notes],
    }


def _points(options: LabelOptions, scene: Scene) -> tuple[Shapes, list[Any], np.ndarray]:
    """The shapes, the label of each of their points, and its column and row."""
    source = options.labels
    shapes = Shapes(source, scene.grid, options.layer, scene.downsample) if holds_shapes(source) else None
    if shapes is None or (shapely.get_dimensions(shapes.geometries) > 0).any():
        given = "a label raster: its pixels" if shapes is None else "polygons or lines: drawn shapes"
        raise InputError(
            f"--areas needs reference points, not {given} are no probability sample, "
            f"so the areas would be biased and their intervals too narrow. {SURVEY}"
        )
    xy, owners = shapely.get_coordinates(shapes.geometries, return_index=True)
    if not len(xy):
        raise InputError(f"'{shapes.path}' holds no points. {SURVEY}")
    labels = shape_classes(shapes, options.class_field)
    if all(map(is_blank, labels)):
        raise InputError(
            f"No point in '{shapes.path}' has a class yet. Fill in the class of each, and save the file."
        )
    return shapes, [labels[i] for i in owners], xy


def _reference(
    labels: list[Any], mapped: Classes, names: Mapping[str, str]
) -> tuple[list[str], np.ndarray, list[str]]:
    """The map's class names and then any others, the position of each label among them or −1, and notes."""
    key = class_key(labels)
    classes, places, _, _ = match_classes(mapped, key.classes, names, "map")
    (ids, known), notes = key.look_up(labels), key.notes
    if others := classes.names[len(mapped) :]:
        notes.append(f"The points have classes that the map lacks: {listing(others)}. Check their spelling.")
    y = np.full(len(labels), -1)
    y[known] = look_up(places, ids[known])
    return list(classes.names), y, notes


def _check_sizes(design: list[dict[str, Any]], unlabelled: int) -> None:
    # A stratum of one pixel is known in full from one point.
    if thin := [each["name"] for each in design if sum(each["counts"]) < min(2, each["pixels"])]:
        remedy = f"Label the {counted(unlabelled, 'point')} with no class yet." if unlabelled else SURVEY
        raise InputError(
            f"Fewer than two labelled points lie where the map says {listing(thin)}. "
            f"Each of the map's classes needs two, or its errors cannot be estimated. {remedy}"
        )


def _cautions(left_out: Mapping[str, int]) -> list[str]:
    reasons = {
        "unlabelled": "having no class. If the hard ones were skipped, the estimates are biased",
        "off_map": "lying off the map or on nodata",
    }
    return [f"{counted(n, 'point')} left out for {reasons[why]}." for why, n in left_out.items() if n]
