"""Instance masks, in which each object has a value of its own."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from rasterio.windows import Window

from posteriori.io.image.mask_values import grid_of, keys_of, read_mask
from posteriori.io.raster import Layer

MANY = 20  # values in one mask: more than there are classes that each occur only once
SEVERAL = 6  # values, which are enough where each mask counts from 1 to another number
SINGLE = 0.8  # the least part of the values that form one patch. Another object may cut one in two
MASKS, SIDE = 32, 2048  # how many masks are looked at, and how much of each


def numbers_objects(masks: Iterable[Layer]) -> bool:
    """Whether the values are numbers of objects, rather than classes."""
    from scipy import ndimage

    counts, single, from_one = [], 0, True
    for mask in islice(masks, MASKS):
        grid = grid_of(mask)
        width, height = min(grid.width, SIDE), min(grid.height, SIDE)
        middle = Window((grid.width - width) // 2, (grid.height - height) // 2, width, height)
        keys = keys_of(read_mask(mask, middle)[0])
        found = np.unique(keys[keys != 0])
        if len(found) == np.count_nonzero(keys) > 0 or keys.all():  # points, or a map with no background
            return False
        numbers = np.where(keys != 0, np.searchsorted(found, keys) + 1, 0)
        for number, box in enumerate(ndimage.find_objects(numbers), 1):
            single += ndimage.label(numbers[box] == number, np.ones((3, 3)))[1] == 1
        counts.append(len(found))
        from_one &= np.array_equal(found, np.arange(1, len(found) + 1))
    counted_anew = from_one and len(set(counts) - {0}) > 2
    return max(counts) >= (SEVERAL if counted_anew else MANY) and single >= SINGLE * sum(counts)
