"""Laying labels on a dataset. One pass counts them, so that all that is known of them is known from the start."""

import os
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from posteriori.data.dataset import Dataset, Labels, Part, image_names
from posteriori.data.fingerprints import Fingerprints
from posteriori.data.groups.copies import comparable
from posteriori.data.labelled import Labelled, LabelledBlock, LabelledParts, Task
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.densities import Rows, Sample
from posteriori.errors import InputError, counted, plural
from posteriori.model import Summary
from posteriori.model.matching import Matched, look_up, match_classes
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

MOST_BANDS = 2000  # a window of them in float32 takes 2 GB
REMEMBERED_BYTES = 220_000_000
SAMPLED_VALUES = 300_000  # in the rows that are looked through for copies and for a shift
PLACES = ("polygon", "line", "point", "patch")
SCRIBBLES = (
    "The figures describe the labelled pixels only. Scribbles and outlines keep to easy places, so whole images "
    "will do worse. To measure those, use masks that cover them."
)


class _Count(NamedTuple):
    """What one block shows.

    Attributes
    ----------
    members
        A number for each pair of group and class.
    places
        For each of those, if the labels may cluster, the sums of its pixels' columns and rows, and their count.
    """

    members: np.ndarray
    places: np.ndarray
    lost: np.ndarray
    contested: int
    wholly_labelled: bool
    fingerprints: Fingerprints
    sample: Sample
    cases: LabelledBlock | None


def label(data: Dataset, options: LabelOptions, workers: Workers, *, remember: bool = False) -> Labelled:
    """The labelled cases of a dataset. With a model, their classes are its own, followed by any others.

    With `remember`, cases that fit in a little memory are not read again.
    """
    parts = data.labelled_parts(options)
    part, labels = parts[0]
    _check(part, data, options)
    if data.model is None:
        places = {id_: k for k, id_ in enumerate(labels.classes.ids)}
        matched = Matched(labels.classes.renamed(options.names), places, [], [])
    else:
        matched = match_classes(data.model.classes, labels.classes, options.names, "model")
    source, classes = LabelledParts(parts, matched.places), len(matched.classes)
    own_workers = data.workers(workers)
    remember = remember and own_workers is workers  # lazy chunks stay where they lie

    members, positions = [np.empty(0, np.int64)], [np.empty((3, 0))]
    lost, contested, sample = np.zeros(classes, np.int64), 0, None
    wholly_labelled, fingerprints, memory, size = True, Fingerprints(), [], 0
    may_cluster = labels.group in PLACES and options.group is None
    count = partial(_count, classes, part.case, may_cluster, remember)
    for each in own_workers.map(count, source.tasks(Context())):
        members.append(each.members)
        positions.append(each.places)
        sample = each.sample if sample is None else sample + each.sample
        lost += each.lost
        contested += each.contested
        wholly_labelled &= each.wholly_labelled
        fingerprints += each.fingerprints
        if each.cases is not None:
            size += getattr(each.cases.block.rows, "nbytes", REMEMBERED_BYTES) + 24 * len(each.cases.y)
            memory.append(each.cases)
        if size > REMEMBERED_BYTES:
            memory.clear()
    keys, inverse = np.unique(np.concatenate(members), return_inverse=True)
    groups, y = np.divmod(keys, classes)

    notes = part.notes() + labels.notes(groups, contested) + matched.notes
    if lost.any():
        notes.append(f"{counted(lost.sum(), f'labelled {part.case}')} left out as nodata or masked.")
    summary = Summary(notes=notes, warnings=[*labels.warnings, *matched.warnings])
    if labels.group != "row":
        summary["units"] = np.bincount(y, minlength=classes).tolist()
    if labels.target is not None:
        summary["target"] = labels.target
    if labels.subject is not None:
        summary["group"] = labels.subject
    if isinstance(part, Scene):
        summary["source_bands"] = part.source_bands
    # Masks that cover all of their images show how common each class is. Outlines never do.
    outlines = labels.group in ("polygon", "line", "group")
    drawn = labels.drawn and (outlines or not wholly_labelled or any(_skips_pixels(*pair) for pair in parts))
    pictures = data.is_folder or (isinstance(part, Scene) and part.is_picture)
    if pictures and drawn:
        summary["warnings"].append(SCRIBBLES)
    labelled = Labelled(
        bands=part.features,
        classes=matched.classes,
        context=Context(resolution=part.microns if isinstance(part, Scene) else None),
        case=part.case,
        group=labels.group,
        shape=labels.group,
        drawn=drawn,
        pictures=pictures,
        images=image_names(parts),
        summary=summary,
        fingerprints=fingerprints,
        lost=lost,
        source=source,
        memory=memory if remember and size <= REMEMBERED_BYTES else None,
        workers=own_workers,
    )
    if sample is None or options.group is not None:
        return labelled
    if may_cluster and isinstance(part, Scene):
        columns, rows, pixels = (np.bincount(inverse, each) for each in np.hstack(positions))
        return _with_clusters(
            labelled, part, labels, groups, y, np.array([columns, rows]).T / pixels[:, None]
        )
    return labelled.with_copies_joined(sample.kept)


def _with_clusters(
    data: Labelled, scene: Scene, labels: Labels, groups: np.ndarray, y: np.ndarray, xy: np.ndarray
) -> Labelled:
    """The labels that touch or cluster as one group, under the lowest number among them."""
    from posteriori.data.groups.clusters import find_clusters  # which loads SciPy

    pairs = labels.touching()
    pairs = np.searchsorted(groups, pairs[:, np.isin(pairs, groups).all(axis=0)])
    clusters = find_clusters(xy, y, pairs, scene.has_data)
    _, first, inverse = np.unique(clusters, return_index=True, return_inverse=True)
    data = replace(data, centres=dict(zip(groups.tolist(), xy.tolist(), strict=True)))
    if len(first) == len(groups):
        return data
    note = (
        f"Some {plural(data.group)} of a class touch or lie close together, so the {len(groups):,} are held out as "
        f"{counted(len(first), 'cluster')}. --group names other groups, and --group none takes each alone."
    )
    units = np.bincount(y[first], minlength=len(data.classes)).tolist()
    summary = data.summary | Summary(units=units, notes=[*data.summary["notes"], note])
    joined = groups[first][inverse]
    return replace(
        data,
        group="cluster",
        summary=summary,
        regroup=lambda each: joined[np.searchsorted(groups, each.groups)],
    )


def _check(part: Part, data: Dataset, options: LabelOptions) -> None:
    if data.model is not None:
        part.check(data.model)
    if not isinstance(part, Scene) or part.case == "row":
        return
    if len(part.bands) > MOST_BANDS:
        raise InputError(
            f"There are {len(part.bands):,} bands, and the limit is {MOST_BANDS:,}. Choose some with --bands."
        )
    # A wildcard easily catches the label raster, and a model that sees the answer looks perfect.
    files = {os.path.realpath(band.layer.path) for band in part.bands}
    if isinstance(options.labels, str | os.PathLike) and os.path.realpath(options.labels) in files:
        raise InputError(f"The labels '{options.labels}' are also among the bands. Take them out of those.")


def _count(classes: int, case: str, may_cluster: bool, remember: bool, task: Task) -> _Count:
    labelled, truth = task.read(), task.truth
    block, y, weights, groups, _ = labelled
    keys = np.empty(0, np.int64) if truth.groups is None else groups * classes + y
    valid = np.ones(truth.known.size, bool) if block.valid is None else block.valid
    lost = look_up(task.places, truth.ids.ravel()[truth.known.ravel() & ~valid])
    cases = Block(block.cases().rows)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))  # of runs, which are far fewer to sort
    members, places = np.unique(keys[starts]), np.empty((3, 0))
    if may_cluster:
        rows, columns = np.divmod(np.flatnonzero(truth.known.ravel() & valid), task.piece.width)
        sums = columns + task.piece.col_off, rows + task.piece.row_off, np.ones(len(keys))
        places = np.array([np.bincount(np.searchsorted(members, keys), each, len(members)) for each in sums])
    numbers = comparable(cases.rows)
    labelled_rows = Rows(numbers, y, weights, classes, groups)
    return _Count(
        members=members,
        places=places,
        lost=np.bincount(lost, minlength=classes),
        contested=truth.contested,
        wholly_labelled=len(y) == np.count_nonzero(valid),
        fingerprints=Fingerprints.of(labelled_rows, by_group=case == "pixel"),
        sample=Sample.of(labelled_rows, max(SAMPLED_VALUES // classes // cases.rows.shape[1], 200)),
        cases=labelled._replace(block=cases) if remember else None,
    )


def _skips_pixels(part: Part, labels: Labels) -> bool:
    """Whether any window has pixels but no labels at all."""
    reader = part.reader(Context())
    blocks = (reader(piece) for piece in labels.pieces() if labels.read(piece) is None)
    return any(block.valid is None or block.valid.any() for block in blocks)
