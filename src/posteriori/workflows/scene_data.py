"""The labelled pixels of a scene, or of a set of images, as training data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from posteriori.densities import Rows
from posteriori.errors import InputError, counted
from posteriori.io.labels import SIDE, UNLABELLED
from posteriori.model import Feature, Features
from posteriori.model.context import Context
from posteriori.model.summary import Summary
from posteriori.training.labelled import Labelled, Patch
from posteriori.workflows.progress import tracked
from posteriori.workflows.views import Viewer

MOST_BANDS = 2000  # a window of them in float32 takes 2 GB


def labelled_pixels(scenes: Any) -> Labelled:
    """`scenes` has a length, and gives scenes with the same bands, each with labels of the same classes.

    Reading the blocks to the end fills in the summary, and settles whether the labels were drawn.
    """
    first, labels = next(iter(scenes))
    if len(first.bands) > MOST_BANDS:
        raise InputError(
            f"There are {len(first.bands):,} bands, and the limit is {MOST_BANDS:,}. Choose some with --bands."
        )
    classes, count = len(labels.classes), len(scenes)
    lost = np.zeros(classes, np.int64)

    def patches(context: Context) -> Iterator[Patch]:
        members, lost[:], wall_to_wall, skipped = [np.empty(0, np.int64)], 0, True, []
        for image, (scene, own) in enumerate(
            tracked(scenes, count, "Reading images") if count > 1 else scenes
        ):
            viewer, windows = Viewer(scene, context), list(scene.grid.windows(SIDE, SIDE))
            for window in windows if count > 1 else tracked(windows, len(windows), "Reading labels"):
                if (found := own.read(window)) is None:
                    skipped.append(window)
                    continue
                y, units = (each.ravel() for each in found)
                view, labelled = viewer(window), y != UNLABELLED
                valid = np.ones_like(labelled) if view.valid is None else view.valid[view.inner].ravel()
                usable = np.flatnonzero(labelled & valid)
                lost[:] += np.bincount(y[labelled & ~valid], minlength=classes)
                wall_to_wall &= len(usable) == np.count_nonzero(valid)
                y, units = y[usable], units[usable]
                keys = units * classes + y
                members.append(np.unique(keys[np.diff(keys, prepend=-1) != 0]))
                inner = view.values[:, *view.inner].reshape(len(view.values), -1)
                X = (inner if len(usable) == len(valid) else inner[:, usable]).T
                yield Patch(Rows(X, y, np.ones(len(y)), classes, units), usable, view, image)
            if wall_to_wall:
                wall_to_wall = all(
                    v is not None and not v.any() for v in (scene.read(w).valid for w in skipped)
                )
            skipped.clear()
        used, y = np.divmod(np.unique(np.concatenate(members)), classes)
        outlines = labels.unit in ("polygon", "line", "group") and count == 1
        data.drawn = labels.drawn and (outlines or not wall_to_wall)
        data.summary["units"] = np.bincount(y, minlength=classes).tolist()
        data.summary["notes"] = first.notes + own.notes(used)
        if lost.any():
            data.summary["notes"].append(
                f"{counted(lost.sum(), 'labelled pixel')} left out as nodata or masked."
            )

    summary = Summary(row="pixel", unit=labels.unit, source_bands=first.source_bands, notes=[], warnings=[])
    bands = Features(Feature(band.name) for band in first.bands)
    data = Labelled(bands, labels.classes, list, True, summary, patches, lost=lost.copy).under(
        Context(), anew=True
    )
    return data
