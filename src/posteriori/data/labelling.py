"""Laying labels on a dataset. One pass counts them, so that all that is known of them is known from the start."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap

import numpy as np

from posteriori.data.dataset import Dataset, Labels, Part, Truth, image_names, image_numbers
from posteriori.data.files import FolderData
from posteriori.data.fingerprints import Fingerprints
from posteriori.data.groups.copies import comparable
from posteriori.data.groups.joining import join_labels
from posteriori.data.labelled import Labelled, LabelledBlock, LabelledParts, Task
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.data.shift import Look, look_at
from posteriori.densities import Rows, Sample
from posteriori.densities.sparse import SparseRows, narrowed
from posteriori.errors import InputError, counted
from posteriori.model import Model, Summary
from posteriori.model.matching import Matched, look_up, match_classes
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

MOST_BANDS = 2000  # a window of them in float32 takes 2 GB
REMEMBERED_BYTES = 220_000_000
REMEMBERED_ROW_BYTES = 330_000_000  # text takes far longer to read again
MOST, MUCH = 0.6, 0.1  # of a scene
ABUTTING = 0.05  # of the labels' borders
SAMPLED_VALUES = 300_000  # in the rows that are looked through for copies and for a shift
SCRIBBLES = (
    "The figures describe the labelled pixels only. Scribbles and outlines keep to easy places, so whole images "
    "will do worse. To measure those, use masks that cover them."
)


@dataclass
class _Count:
    """What some blocks show.

    Attributes
    ----------
    known
        Which bands have a value in some case.
    members
        For each block, a number for each pair of group and class.
    borders
        How often a labelled pixel lies beside one of another class, and beside one without a label.
    sample
        Of a table's rows.
    memory
        The blocks without their neighbours, unless they are not wanted or have outgrown their `size` in bytes.
    """

    lost: np.ndarray
    known: np.ndarray
    members: list[np.ndarray] = field(default_factory=list)
    cases: int = 0
    borders: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))
    contested: int = 0
    wholly_labelled: bool = True
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    sample: Sample | None = None
    memory: list[LabelledBlock] | None = None
    size: int = 0

    def add(self, other: _Count) -> None:
        self.lost += other.lost
        self.known |= other.known
        self.members += other.members
        self.cases += other.cases
        self.borders += other.borders
        self.contested += other.contested
        self.wholly_labelled &= other.wholly_labelled
        self.fingerprints += other.fingerprints
        self.sample = self.sample + other.sample if self.sample and other.sample else other.sample
        self.size += other.size
        room = REMEMBERED_BYTES if other.sample is None else REMEMBERED_ROW_BYTES
        if self.memory is None or other.memory is None or self.size > room:
            self.memory = None
        else:
            self.memory += other.memory

    def tiles(self, pixels: int) -> bool:
        """Whether the labels are parcels, not examples: they cover most of a scene, or much of it side by side."""
        abutting = self.borders[0] > ABUTTING * self.borders.sum()
        return self.cases >= (MUCH if abutting else MOST) * pixels


def label(data: Dataset, options: LabelOptions, workers: Workers, *, remember: bool = False) -> Labelled:
    """The labelled cases of a dataset. With a model, their classes are its own, followed by any others.

    With `remember`, cases that fit in a little memory are not read again. Without a model, if most labelled pixels
    lack some band, empty bands are left out, and any other gaps are marginalised.
    """
    labelled, count = _label(data, options, workers, remember)
    missing, kept = data.options.missing, count.cases
    if data.model is not None or labelled.case == "row":
        return labelled
    if count.lost.sum() > kept and missing != "marginalize":
        count = _label(data.with_options(missing="marginalize"), options, workers, False)[1]
    usable = count.cases
    empty = tuple(name for name, known in zip(labelled.bands.names, count.known, strict=True) if not known)
    if empty and usable:
        data = data.with_options(empty_bands=empty)
        labelled, count = _label(data, options, workers, remember)
        kept = count.cases
    if missing is None and is_mostly_gaps(usable, kept):
        labelled = _label(data.with_options(missing="marginalize"), options, workers, remember)[0]
        labelled.summary["notes"].append(
            f"{1 - kept / usable:.0%} of the labelled pixels lack some band, so gaps are integrated out, here and in "
            "classify. --missing nodata leaves such pixels out."
        )
    return labelled


def is_mostly_gaps(usable: float, whole: float) -> bool:
    """Whether so few of the labelled pixels have every band that the gaps are to be integrated out."""
    return usable > 2 * whole


def _label(data: Dataset, options: LabelOptions, workers: Workers, remember: bool) -> tuple[Labelled, _Count]:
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

    count = _Count(np.zeros(classes, np.int64), np.zeros(len(part.features), bool), memory=[])
    for each in own_workers.map(partial(_count, classes, part.case, remember), source.tasks(Context())):
        count.add(each)
    groups, y = np.divmod(np.unique(np.concatenate([np.empty(0, np.int64), *count.members])), classes)
    joined = join_labels(part, labels, options, groups) if isinstance(part, Scene) else None

    notes = part.notes() + labels.notes(groups, count.contested) + matched.notes
    if len(parts) > 1 and not image_names(parts) and data.is_folder:
        notes.append(
            f"The labels are read in {len(parts)} scenes of the same ground, and their pixels are pooled."
        )
    if count.lost.any():
        notes.append(f"{counted(count.lost.sum(), f'labelled {part.case}')} left out as nodata or masked.")
    summary = Summary(notes=notes, warnings=[*labels.warnings, *matched.warnings])
    if data.model is not None:
        seen = [] if count.sample is None else [_look_at_rows(count.sample.rows.X)]
        summary["warnings"] += _shifts(data, data.model, parts, seen)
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
        summary["source_bands"], summary["folded"] = part.source_bands, part.folded
    drawn, pictures = _kind_of_labels(data, parts, count)
    if pictures and drawn:
        summary["warnings"].append(SCRIBBLES)
    labelled = Labelled(
        bands=part.features,
        classes=matched.classes,
        context=part.context if isinstance(part, Scene) else Context(),
        case=part.case,
        group=labels.group if joined is None else "cluster",
        regroup=None if joined is None else lambda each: joined.of(each.groups),
        shape=labels.group,
        drawn=drawn,
        pictures=pictures,
        images=image_names(parts),
        summary=summary,
        fingerprints=count.fingerprints,
        lost=count.lost,
        source=source,
        memory=count.memory,
        workers=own_workers,
    )
    if count.sample is None or options.group is not None:
        return labelled, count
    return labelled.with_copies_joined(count.sample.kept), count


def _kind_of_labels(data: Dataset, parts: Sequence[tuple[Part, Labels]], count: _Count) -> tuple[bool, bool]:
    """Whether they were drawn where it suited, and whether they are on pictures.

    Masks that cover all of their images show how common each class is. Outlines do only as a scene's parcels.
    """
    part, labels = parts[0]
    outlines = labels.group in ("polygon", "line", "group")
    drawn = labels.drawn and (outlines or not count.wholly_labelled or any(starmap(_skips_pixels, parts)))
    on_the_ground = part.grid is not None and part.grid.georeferenced and getattr(parts, "outlines", True)
    pictures = (data.is_folder and not on_the_ground) or _is_picture(data, part)
    if isinstance(part, Scene) and not (pictures or data.is_folder):
        drawn = drawn and not count.tiles(math.prod(part.grid.shape) * len(parts))
    return drawn, pictures


def _is_picture(data: Dataset, part: Part) -> bool:
    """An array has no format to tell by, so it is one if it could have come from a PNG."""
    if not isinstance(part, Scene) or part.case == "row":
        return False
    in_8_bits = all(band.layer.dtypes[0] == "uint8" for band in part.bands) and len(part.bands) in (1, 3)
    return part.is_picture or (data.in_memory and in_8_bits and not part.grid.georeferenced)


def _look_at_rows(X: np.ndarray) -> Look:
    return look_at(Block(X)) if isinstance(X, SparseRows) else Look(X)


def _shifts(data: Dataset, model: Model, parts: Sequence[tuple[Part, Labels]], seen: list[Look]) -> list[str]:
    """Refuse labelled data that are unlike the model's training data, or warn of them, as `classify` would."""
    if isinstance(data, FolderData):
        data.check_images()
    warnings = []
    for part, _ in parts:
        if isinstance(part, Scene):
            part.among_others = image_numbers(parts)[-1] > 0
        warnings += part.check(model, seen)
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
    rows = Rows(comparable(cases.rows), y, weights, classes, groups)
    capacity = max(SAMPLED_VALUES // classes // narrowed(rows.X).shape[1], 200)
    masked = case == "pixel" and block.valid is not None
    return _Count(
        lost=np.bincount(lost, minlength=classes),
        known=~np.isnan(rows.X).all(axis=0) if case == "pixel" else np.ones(rows.X.shape[1], bool),
        members=[np.unique(keys[np.diff(keys, prepend=-1) != 0])],
        cases=len(y),
        borders=_borders(truth),
        contested=truth.contested,
        wholly_labelled=len(y) == np.count_nonzero(valid),
        fingerprints=Fingerprints.of(
            _before_masks(task, block) if masked else rows, by_group=case == "pixel"
        ),
        sample=Sample.of(rows, capacity) if case == "row" else None,
        memory=[labelled._replace(block=cases)] if remember else None,
        size=rows.X.nbytes + 24 * len(y),
    )


def _before_masks(task: Task, block: Block) -> Rows:
    """All the labelled pixels, so that a model knows its own labels under any mask."""
    _, y, weights, groups, *_ = every = task.within(block._replace(valid=None, chosen=None))
    return Rows(comparable(every.block.cases().rows), y, weights, max(task.places.values()) + 1, groups)


def _borders(truth: Truth) -> np.ndarray:
    if truth.known.ndim < 2:
        return np.zeros(2, np.int64)
    ids, known = truth.ids, truth.known
    pairs = (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[1:], np.s_[:-1])
    shared = sum(np.count_nonzero(known[a] & known[b] & (ids[a] != ids[b])) for a, b in pairs)
    return np.array([shared, sum(np.count_nonzero(known[a] != known[b]) for a, b in pairs)])


def _skips_pixels(part: Part, labels: Labels) -> bool:
    """Whether any window has pixels but no labels at all."""
    reader = part.reader(Context())
    blocks = (reader(piece) for piece in labels.pieces() if labels.read(piece) is None)
    return any(block.valid is None or block.valid.any() for block in blocks)
