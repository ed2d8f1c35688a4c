"""The true areas of a map's classes, estimated from reference points."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from posteriori.assessment.areas import stratified
from posteriori.atomic import PathName
from posteriori.errors import InputError, counted, listing, near_path
from posteriori.io.class_names import classes_from
from posteriori.io.formats import IMAGES, suffix
from posteriori.io.labels import class_values
from posteriori.io.rasters import Grid, gdal
from posteriori.io.strata import Strata
from posteriori.io.vectors import Shapes, is_vector
from posteriori.model.classes import Classes, fold
from posteriori.workflows.sources import Source

FEW = 20  # with fewer points in a stratum, a normal interval is rough
SURVEY = "Draw points with `posteriori survey`, and label them."
ASSUMPTION = (
    "The estimates hold only if the points are a probability sample: drawn at random within each of this "
    "map's classes, as `posteriori survey` draws them, or over the whole map, and not used in training."
)


def estimate_areas(map_path: PathName, source: Source) -> dict[str, Any]:
    """Areas and accuracies with 95% intervals. The map's classes are the strata of `source`'s points."""
    _check(source)
    with gdal():
        raster = Strata(map_path, source.nodata)
        labels, xy, notes = _points(source, raster.grid)
        strata, under = raster.measure(), raster.at(*xy.T)
    if np.isnan(under).all():
        raise InputError(
            f"None of the points in '{source.labels}' lies on a mapped pixel. "
            "Check that they are of the same place, and that both files have the right CRS."
        )
    special = [each.value for each in strata if each.value in raster.legend.special.values()]
    ids = sorted({*raster.legend.names, *(each.value for each in strata)} - {*special})
    classes = Classes.of(ids, raster.legend.names).renamed(source.names or {})
    names, y, remarks = _reference(labels, classes, source.labels)

    # Each class has a row, also one that the map lacks. Rejected and novel pixels follow.
    rows = {value: k for k, value in enumerate(ids)} | {v: len(names) + i for i, v in enumerate(special)}
    used = (y >= 0) & ~np.isnan(under)
    counts = np.zeros((len(names) + len(special), len(names)), int)
    np.add.at(counts, (np.array([rows[value] for value in under[used]], int), y[used]), 1)
    mapped, design = np.zeros(len(counts)), list[dict[str, Any]]()
    for each in strata:
        row = rows[each.value]
        mapped[row] = each.area
        name = each.name if each.value in special else names[row]
        design.append(
            {"name": name, "pixels": each.pixels, "area": each.area, "counts": counts[row].tolist()}
        )

    left_out = {"unlabelled": int((y < 0).sum()), "off_map": int(((y >= 0) & ~used).sum())}
    _check_sizes(design, left_out["unlabelled"])
    result = stratified(counts, mapped)
    notes += remarks + _cautions(design, left_out)
    if special:
        notes.append(
            "Rejected and novel pixels are strata of their own. Their area is shared among the classes, "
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


def _check(source: Source) -> None:
    if source.is_table or source.is_folder:
        raise InputError(
            "--areas needs one map and its reference points. Leave it out for a table or folder."
        )
    for name in "group", "mask":
        if getattr(source, name) is not None:
            raise InputError(f"--areas takes single points over the whole map. Leave out --{name}.")
    if not Path(str(source.labels)).exists():
        raise InputError(
            f"There is no label file '{source.labels}'.{near_path(source.labels)} Check the path."
        )
    if suffix(str(source.labels)) in IMAGES or not is_vector(source.labels):
        raise InputError(
            "--areas needs reference points, not a label raster: its pixels are no probability sample, "
            f"so the areas would be biased and their intervals too narrow. {SURVEY}"
        )


def _points(source: Source, grid: Grid) -> tuple[list[Any], np.ndarray, list[str]]:
    """The label of each point, its column and row, and notes."""
    shapes = Shapes(source.labels, grid, source.layer)
    if (shapely.get_dimensions(shapes.geometries) > 0).any():
        raise InputError(
            "--areas needs reference points, not polygons or lines: drawn shapes are no probability sample, "
            f"so the areas would be biased and their intervals too narrow. {SURVEY}"
        )
    xy, owners = shapely.get_coordinates(shapes.geometries, return_index=True)
    if not len(xy):
        raise InputError(f"'{source.labels}' holds no points. {SURVEY}")
    labels = class_values(shapes, source.class_field)
    return [labels[i] for i in owners], xy, shapes.notes


def _reference(labels: list[Any], classes: Classes, path: Any) -> tuple[list[str], np.ndarray, list[str]]:
    """The map's class names and then any others, the position of each label among them or −1, and notes."""
    if not any(label is not None and label == label and str(label).strip() for label in labels):
        raise InputError(
            f"No point in '{path}' has a class yet. Fill in the class of each, and save the file."
        )
    given, positions, notes = classes_from(labels)
    names, places = list(classes.names), []
    known = {str(id_): k for k, id_ in enumerate(classes.ids)} | {fold(n): k for k, n in enumerate(names)}
    for name in given.names:
        places.append(known.get(fold(name), len(names)))
        names += [name] * (fold(name) not in known)
    others = names[len(classes) :]
    if len(others) == len(given):
        raise InputError(
            f"The points have the classes {listing(others)}, but the map has {listing(classes.names)}. "
            "Use the map's names or ids, or name its ids with --classes."
        )
    if others:
        notes.append(f"The points have classes that the map lacks: {listing(others)}. Check their spelling.")
    return names, np.array([places[positions[each]] if each in positions else -1 for each in labels]), notes


def _check_sizes(design: list[dict[str, Any]], unlabelled: int) -> None:
    # A stratum of one pixel is known in full from one point.
    if thin := [each["name"] for each in design if sum(each["counts"]) < min(2, each["pixels"])]:
        remedy = f"Label the {counted(unlabelled, 'point')} with no class yet." if unlabelled else SURVEY
        raise InputError(
            f"Fewer than two labelled points lie where the map says {listing(thin)}. "
            f"Each of the map's classes needs two, or its errors cannot be estimated. {remedy}"
        )


def _cautions(design: list[dict[str, Any]], left_out: Mapping[str, int]) -> list[str]:
    reasons = {
        "unlabelled": "having no class. If the hard ones were skipped, the estimates are biased",
        "off_map": "lying off the map or on nodata",
    }
    notes = [f"{counted(n, 'point')} left out for {reasons[why]}." for why, n in left_out.items() if n]
    if few := [each["name"] for each in design if sum(each["counts"]) < min(FEW, each["pixels"])]:
        notes.append(f"The intervals are rough, with fewer than {FEW} points in {listing(few)}.")
    if pure := [each["name"] for each in design if np.count_nonzero(each["counts"]) == 1]:
        notes.append(
            f"The points within {listing(pure)} all agree, so the intervals allow for no errors there "
            "and may be too narrow."
        )
    return notes
