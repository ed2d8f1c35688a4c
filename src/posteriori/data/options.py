"""How an input is read, and where its labels are. The commands' docstrings describe each option."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from posteriori.errors import InputError, parse_pairs, unknown
from posteriori.io.formats import is_url
from posteriori.spatial.context import check_resolution

Source = Any  # a path or an address, a list of those, or an array or data frame of any library
Pixel = str | tuple[int, ...] | None  # its column and row, and in a stack its plane
Bands = str | Sequence[int | str]
ClassNames = str | Mapping[Any, str]


@dataclass(frozen=True)
class ReadOptions:
    bands: Bands | None = None
    mask: Source = None
    nodata: float | None = None
    resolution: float | None = None
    keep_clouds: bool = False
    missing: str | None = None
    window_size: int | None = None
    priors: Source = None  # a raster of them
    check_units: bool = True
    empty_bands: tuple[str, ...] = ()  # which training has found
    zoom_out: int | None = None  # for a view of a picture: how many times coarser to read it
    finished: bool = False  # whether the images are maps, whose values must not be resampled

    def __post_init__(self) -> None:
        check_resolution(self.resolution)
        if self.missing not in (None, "nodata", "marginalize"):
            raise unknown("choice for --missing", self.missing, ["nodata", "marginalize"])
        if self.window_size is not None and self.window_size < 1:
            raise InputError(f"The window size must be at least one pixel, not {self.window_size}.")


@dataclass(frozen=True)
class LabelOptions:
    labels: Source = None
    target: str | None = None
    ignore: str | Sequence[str] | None = None
    class_field: str | None = None
    layer: str | None = None
    group: Source = None
    classes: ClassNames | None = None
    unlabelled: float | str | None = None

    @property
    def names(self) -> dict[str, str]:
        """The user's name for each label."""
        if isinstance(self.classes, str):
            return parse_pairs(self.classes, "Give pairs such as '1=water,2=forest'.")
        return {str(label): name for label, name in (self.classes or {}).items()}

    @property
    def each_alone(self) -> bool:
        """Whether the user said that every shape or row is independent."""
        return isinstance(self.group, str) and self.group.lower() == "none"

    @property
    def given_group(self) -> Source:
        return None if self.each_alone else self.group

    @property
    def all_labelled(self) -> bool:
        """Whether the user said that no value means unlabelled."""
        return isinstance(self.unlabelled, str) and self.unlabelled.lower() == "none"


def as_list(given: Source) -> list[Any]:
    """None, one thing or several, as a list."""
    if given is None:
        return []
    one = isinstance(given, str) or hasattr(given, "shape") or hasattr(given, "dims")
    return [given] if one or not isinstance(given, Iterable) else list(given)


class SplitMask(NamedTuple):
    """A mask's source, and any values that follow it, as in "SCL=3,8,9"."""

    source: Source
    values: list[int] | None


def split_mask(mask: Source) -> SplitMask:
    if isinstance(mask, SplitMask):
        return mask
    listed = re.fullmatch(r"(.+?) *=( *-?\d+ *(?:, *-?\d+ *)*)", mask) if isinstance(mask, str) else None
    # The number may belong to an address's query.
    if listed is None or (is_url(mask) and re.search(r"\?(.*&)?[^=&]*$", listed[1])):
        return SplitMask(mask, None)
    return SplitMask(listed[1], [int(value) for value in listed[2].split(",")])
