"""Instance masks, in which each object has a value of its own."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from posteriori.io.image.mask_values import glances
from posteriori.io.raster import Layer

MANY = 20  # values in one mask: more than there are classes that each occur only once
SEVERAL = 6  # values, which raise a doubt where each mask counts from 1 to another number
SINGLE = 0.8  # the least part of the values that form one patch. Another object may cut one in two
Meaning = Literal["classes", "objects", "either"]


def meaning_of_values(masks: Iterable[Layer]) -> Meaning:
    """Whether they are numbers of objects or classes. The planes of a stack are one mask."""
    from scipy import ndimage

    counts, single, from_one = [0], list[bool](), True
    for planes in glances(masks):
        values, pixels, before = set[int](), 0, len(single)
        for keys in planes:
            if keys.all():  # a map with no background
                return "classes"
            found = np.unique(keys[keys != 0])
            numbers = np.where(keys != 0, np.searchsorted(found, keys) + 1, 0)
            for number, box in enumerate(ndimage.find_objects(numbers), 1):
                single.append(ndimage.label(numbers[box] == number, np.ones((3, 3)))[1] == 1)
            values.update(found.tolist())
            pixels += int(np.count_nonzero(keys))
        if pixels == len(single) - before:  # points
            return "classes"
        counts.append(len(values))
        from_one &= values == set(range(1, len(values) + 1))
    if sum(single) < SINGLE * len(single):
        return "classes"
    if max(counts) >= MANY:
        return "objects"
    counted_anew = from_one and len(set(counts) - {0}) > 2
    return "either" if counted_anew and max(counts) >= SEVERAL else "classes"
