"""The labelled pixels of a scene, as training data."""

from collections.abc import Iterator

import numpy as np

from posteriori.densities import Rows
from posteriori.errors import counted
from posteriori.io.labels import SIDE, UNLABELLED, Labels
from posteriori.io.scenes import Scene
from posteriori.model import Feature, Features
from posteriori.model.summary import Summary
from posteriori.training.labelled import Labelled
from posteriori.workflows.progress import tracked


def labelled_pixels(scene: Scene, labels: Labels) -> Labelled:
    """Reading the blocks to the end fills in the summary, and settles whether the labels were drawn."""
    classes = len(labels.classes)
    windows = list(scene.grid.windows(SIDE, SIDE))

    def blocks() -> Iterator[Rows]:
        members, lost, wall_to_wall, skipped = [np.empty(0, np.int64)], 0, True, []
        for window in tracked(windows, len(windows), "Reading labels"):
            if (found := labels.read(window)) is None:
                skipped.append(window)
                continue
            y, units = (each.ravel() for each in found)
            block, labelled = scene.read(window), y != UNLABELLED
            valid = np.ones_like(labelled) if block.valid is None else block.valid.ravel()
            usable = np.flatnonzero(labelled & valid)
            lost += int(labelled.sum()) - len(usable)
            wall_to_wall &= len(usable) == np.count_nonzero(valid)
            members.append(np.unique(units[usable] * classes + y[usable]))
            yield Rows(block.rows[usable], y[usable], np.ones(len(usable)), classes, units[usable])
        used, y = np.divmod(np.unique(np.concatenate(members)), classes)
        empty = (valid is not None and not valid.any() for valid in (scene.read(w).valid for w in skipped))
        data.drawn = labels.drawn and not (labels.unit == "patch" and wall_to_wall and all(empty))
        data.summary["units"] = np.bincount(y, minlength=classes).tolist()
        data.summary["notes"] = scene.notes + labels.notes(used)
        if lost:
            data.summary["notes"].append(f"{counted(lost, 'labelled pixel')} left out as nodata or masked.")

    summary = Summary(row="pixel", unit=labels.unit, source_bands=scene.source_bands, notes=[], warnings=[])
    data = Labelled(
        Features(Feature(band.name) for band in scene.bands), labels.classes, blocks, True, summary
    )
    return data
