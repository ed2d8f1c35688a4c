"""Telling scribbles, which leave most pixels unlabelled, from masks that fill their objects."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Literal

import numpy as np
from rasterio.windows import Window

from posteriori.io.image.mask_values import glances
from posteriori.io.raster import Layer

PEN = 2  # half the width of a patch that is a stroke whatever its length
LONG = 6  # times its width, from which a wider patch is a stroke
BRUSH, BRUSH_SHARE = 4, 0.02  # the radius of what may be one dab: in pixels, or as a part of the mask's side
ABUTTING = 0.05  # of the labels' borders
MOST = 0.7  # of the labelled pixels


def style_of(
    masks: Iterable[Layer], read: Callable[[Layer, Window], np.ndarray]
) -> Literal["strokes", "solid", "either"]:
    """Strokes are thin and keep clear of other classes. `read` gives the class ids."""
    from scipy import ndimage

    shared = borders = pixels = thin = thick = 0
    for ids in chain.from_iterable(glances(masks, read)):
        for one, other in (ids[1:], ids[:-1]), (ids[:, 1:], ids[:, :-1]):
            borders += int(np.count_nonzero(one != other))
            shared += int(np.count_nonzero((one != other) & (one != 0) & (other != 0)))
        drawn = np.pad(ids != 0, 1)
        patches, count = ndimage.label(drawn, np.ones((3, 3)))
        areas, radii = np.bincount(patches[drawn])[1:], np.zeros(count)
        np.maximum.at(radii, patches[drawn] - 1, ndimage.distance_transform_edt(drawn)[drawn])
        stroke = (radii <= PEN) | (areas >= LONG * (2 * radii) ** 2)
        pixels, thin = pixels + int(areas.sum()), thin + int(areas[stroke].sum())
        thick += areas[~stroke & (radii > max(BRUSH, BRUSH_SHARE * max(ids.shape)))].sum()
    if shared > ABUTTING * borders or thick > MOST * pixels:
        return "solid"
    return "strokes" if thin >= MOST * pixels else "either"
