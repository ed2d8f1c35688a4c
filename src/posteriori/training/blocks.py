"""Larger blocks, for features that look far around a pixel."""

from dataclasses import replace

import numpy as np

from posteriori.data.labelled import Labelled, LabelledBlock
from posteriori.data.labels.rasters import BLOCKS, BlockLabels, about_blocks

LEAST_SIDE = 256  # some times as far as the filter bank sees
ONE_IMAGE = (
    "The figures come from parts of one image, whose features see into each other, so other images will do worse. "
    "To measure those, train on a folder of several."
)


def in_large_blocks(data: Labelled) -> Labelled:
    """Features tell where a pixel lies, so a small block would be classified by the labels of those around it."""
    labels = data.source.parts[0][1] if data.source and data.group == "block" else None
    if not isinstance(labels, BlockLabels):
        return data
    joined = 1
    while joined * labels.side < LEAST_SIDE and 2 * joined < labels.count:
        joined *= 2

    def regroup(labelled: LabelledBlock) -> np.ndarray:
        rows, columns = np.divmod(labelled.groups, BLOCKS)
        return rows // joined * BLOCKS + columns // joined

    summary, old, new = data.summary.copy(), about_blocks(labels.side), about_blocks(joined * labels.side)
    summary["notes"] = [new if note == old else note for note in summary["notes"]]
    summary["warnings"] = [*summary["warnings"], ONE_IMAGE]
    if joined > 1:
        del summary["units"]
    return replace(data, regroup=regroup, summary=summary)
