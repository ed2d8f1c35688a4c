"""Laying labels on a dataset. One pass counts them, so that all that is known of them is known from the start."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from posteriori.data.dataset import Dataset, Labels, Part, image_names
from posteriori.data.files import FolderData
from posteriori.data.fingerprints import Fingerprints
from posteriori.data.groups.copies import comparable
from posteriori.data.groups.joining import join_labels
from posteriori.data.labelled import Labelled, LabelledBlock, LabelledParts, Task
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.data.shift import Look
from posteriori.densities import Rows, Sample
from posteriori.errors import InputError, counted
from posteriori.model import Summary
from posteriori.model.matching import Matched, look_up, match_classes
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

MOST_BANDS = 2000  # a window of them in float32 takes 2 GB
REMEMBERED_BYTES = 220_000_000
SAMPLED_VALUES = 300_000  # in the rows that are looked through for copies and for a shift
SCRIBBLES = (
    "The figures describe the labelled pixels only. Scribbles and outlines keep to easy places, so whole images "
    "will do worse. To measure those, use masks that cover them."
)


class _Count(NamedTuple):
    """What one block shows. `members` has a number for each pair of group and class."""

    members: np.ndarray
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
    _check(part, options)
    if data.model is None:
        places = {id_: k for k, id_ in enumerate(labels.classes.ids)}
        matched = Matched(labels.classes.renamed(options.names), places, [], [])
    else:
        matched = match_classes(data.model.classes, labels.classes, options.names, "model")
    source, classes = LabelledParts(parts, matched.places), len(matched.classes)
    own_workers = data.workers(workers)
    remember = remember and own_workers is workers  # lazy chunks stay where they lie

    members, lost, contested, sample = [np.empty(0, np.int64)], np.zeros(classes, np.int64), 0, None
    wholly_labelled, fingerprints, memory, size = True, Fingerprints(), [], 0
    count = partial(_count, classes, part.case, remember)
    for each in own_workers.map(count, source.tasks(Context())):
        members.append(each.members)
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
    groups, y = np.divmod(np.unique(np.concatenate(members)), classes)
    joined = join_labels(part, labels, options, groups) if isinstance(part, Scene) else None

    notes = part.notes() + labels.notes(groups, contested) + matched.notes
    if lost.any():
        notes.append(f"{counted(lost.sum(), f'labelled {part.case}')} left out as nodata or masked.")
    summary = Summary(notes=notes, warnings=[*labels.warnings, *matched.warnings])
    if data.model is not None and sample is not None:
        summary["warnings"] += _shifts(data, parts, [Look(sample.kept.X.astype(float))])
    if joined is not None:
        notes.append(joined.note)
        y = np.unique(joined.of(groups) * classes + y) % classes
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
        group=labels.group if joined is None else "cluster",
        regroup=None if joined is None else lambda each: joined.of(each.groups),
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
    return labelled.with_copies_joined(sample.kept)


def _shifts(data: Dataset, parts: Sequence[tuple[Part, Labels]], seen: list[Look]) -> list[str]:
    """Refuse labelled data that are unlike the model's training data, or warn of them, as `classify` would."""
    assert data.model is not None
    if isinstance(data, FolderData):
        data.check_images()
    warnings = []
    for part, _ in parts:
        if isinstance(part, Scene):
            part.among_others = len(parts) > 1
        warnings += part.check(data.model, seen)
    return warnings


def _check(part: Part, options: LabelOptions) -> None:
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


def _count(classes: int, case: str, remember: bool, task: Task) -> _Count:
    labelled, truth = task.read(), task.truth
    block, y, weights, groups, *_ = labelled
    keys = np.empty(0, np.int64) if truth.groups is None else groups * classes + y
    valid = np.ones(truth.known.size, bool) if block.valid is None else block.valid
    lost = look_up(task.places, truth.ids.ravel()[truth.known.ravel() & ~valid])
    cases = Block(block.cases().rows)
    numbers = comparable(cases.rows)
    labelled_rows = Rows(numbers, y, weights, classes, groups)
    return _Count(
        members=np.unique(keys[np.diff(keys, prepend=-1) != 0]),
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
