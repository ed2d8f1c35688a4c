"""What every kind of input offers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from posteriori.data.options import LabelOptions, Pixel, ReadOptions, Source, as_list, split_mask
from posteriori.data.shift import Look
from posteriori.errors import InputError
from posteriori.model import Classes, Features, Model
from posteriori.spatial import Block, Context
from posteriori.threads import Workers

if TYPE_CHECKING:  # the estimators do without GDAL
    from posteriori.io.raster import Grid

Piece = Any  # where a block lies: a window of an image, or a batch of a table's rows
Reader = Callable[[Piece], Block]

ROW_OPTIONS = frozenset({"classes", "group", "missing", "check_units", "rejected_label", "novel_label"})
PIXEL_OPTIONS = ROW_OPTIONS | {
    *("bands", "keep_clouds", "mask", "nodata", "resolution", "window_size", "priors", "zoom_out"),
    *("overlay", "cog", "measure", "objects", "min_size", "zones", "colours"),
    *("labels", "class_field", "layer", "unlabelled", "features", "scales", "encoder", "normalize", "smooth"),
}


class Part(ABC):
    """A scene, an image, an array or a table.

    Attributes
    ----------
    case
        What it holds: "pixel" or "row".
    grid
        None for a table.
    features
        Its bands or columns, in the order of a block's.
    precision
        The dtype in which its probabilities are given.
    """

    name: str
    case: str
    grid: Grid | None
    features: Features
    precision: type

    @abstractmethod
    def pieces(self, context: Context) -> Iterable[Piece]:
        """Where its blocks lie, in order."""

    @abstractmethod
    def reader(self, context: Context) -> Reader:
        """What reads a block, with all that a context needs. It can be called from any thread, and pickled."""

    def halo(self, context: Context) -> int:
        """How far beyond a piece its block must reach. Rows have no neighbours."""
        return context.halo if self.case == "pixel" else 0

    def reader_of_all(self, context: Context) -> Reader:
        """A reader that may count on being given each of the `pieces` once, and roughly in order."""
        return self.reader(context)

    @abstractmethod
    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        """The block of a row, counted from 1, or of a pixel."""

    @abstractmethod
    def notes(self) -> list[str]:
        """What was resampled, skipped or assumed, once it has been read."""

    @abstractmethod
    def check(self, model: Model, seen: Sequence[Look] = ()) -> list[str]:
        """Refuse it if it is unlike what the model was trained on, or else give any warnings.

        A part that cannot look at itself at random places goes by what has been `seen` of it.
        """


class Truth(NamedTuple):
    """The labels of a block.

    Attributes
    ----------
    ids, known
        Each case's class id, and whether it has one.
    groups
        The number of each case's group, or one number for all. None if each case stands alone.
    contested
        How many pixels have no class because different classes overlap there.
    """

    ids: np.ndarray
    known: np.ndarray
    groups: np.ndarray | None
    contested: int = 0


class Centres(NamedTuple):
    """The numbers of some groups in rising order, their class ids, and a column and a row for each."""

    numbers: np.ndarray
    ids: np.ndarray
    xy: np.ndarray


class Labels(ABC):
    """The labels of a part.

    Attributes
    ----------
    group
        What an independent group is: "polygon", "image" and so on.
    drawn
        Whether they were drawn as areas, rather than sampled.
    in_pixels
        Whether they are outlines in the pixels of an image, as QuPath writes them.
    target, subject
        The columns of a table that hold them, and their groups.
    """

    classes: Classes
    group: str
    drawn = False
    in_pixels = False
    target: str | None = None
    subject: str | None = None
    warnings: Sequence[str] = ()

    @abstractmethod
    def pieces(self) -> Iterable[Piece]:
        """Where the blocks lie in which they are read."""

    @abstractmethod
    def read(self, piece: Piece) -> Truth | None:
        """None if no case there has a label."""

    @abstractmethod
    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        """What was left out or repaired, given the groups that had usable cases and the contested pixels."""

    @cached_property
    def centres(self) -> Centres | None:
        """Where its groups lie, if they are shapes or patches."""
        return None

    def touching(self) -> np.ndarray:
        """The pairs of groups of one class that touch, as two rows."""
        return np.empty((2, 0), np.int64)

    def polygons(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Its shapes in columns and rows, and their class ids, if those alone say all that `read` does."""
        return None

    def classes_among(self, ids: np.ndarray) -> Classes:
        """The classes, for one who has already read all the ids."""
        return self.classes


class Dataset(ABC):
    """An input, as one part or several. Nothing is opened until its parts are asked for.

    Attributes
    ----------
    kind
        What messages call it.
    supports
        The options that apply to it.
    model
        If given, the parts have its bands or columns.
    is_folder
        Whether its parts are named images, which each get outputs of their own.
    is_table
        Whether it has named columns, and no grid.
    in_memory
        Whether `wrap` can give a result in the form of the input.
    """

    kind: ClassVar[str]
    supports: frozenset[str]
    is_folder = False
    is_table = False
    in_memory = False

    def __init__(self, inputs: Source, options: ReadOptions, model: Model | None) -> None:
        self.inputs, self.options, self.model = inputs, options, model

    @abstractmethod
    def parts(self) -> Sequence[Part]: ...

    @abstractmethod
    def labelled_parts(self, options: LabelOptions) -> Sequence[tuple[Part, Labels]]:
        """Each part with its labels. All have the same features and classes."""

    def wrap(self, results: list[dict[str, Any]], rejected: str | int | None, novel: str | int | None) -> Any:
        """The layers of each part, in the form that the data came in. A frame labels abstentions as given."""
        raise NotImplementedError

    def with_model(self, model: Model | None) -> Self:
        """A copy for another model, such as its own with some classes merged."""
        other = copy.copy(self)
        other.model = model
        return other

    def with_options(self, **changes: Any) -> Self:
        """A copy that is read in another way."""
        other = copy.copy(self)
        other.options = replace(self.options, **changes)
        return other

    def workers(self, usual: Workers) -> Workers:
        """What reads its labelled blocks."""
        return usual

    def sources(self) -> list[Source]:
        """All that is read, which no output may replace."""
        masks = [split_mask(mask)[0] for mask in as_list(self.options.mask)]
        return [*as_list(self.inputs), self.options.priors, *masks]

    def only_part(self, purpose: str) -> Part:
        if self.is_folder or len(parts := self.parts()) > 1:
            raise InputError(f"{purpose} takes one scene, image or table, not several. Give just one.")
        return parts[0]

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        return self.only_part("Explaining a case").one_case(context, row, pixel)

    def check(self, **options: Any) -> None:
        """Refuse any of these options that is given and does not apply."""
        for name, value in options.items():
            given = not (value is None or value is False or (isinstance(value, list | tuple) and not value))
            if given and name not in self.supports:
                what = "A raster of --priors" if name == "priors" else f"--{name.replace('_', '-')}"
                raise InputError(f"{what} does not apply to {self.kind}. Leave it out.{_HINTS.get(name, '')}")


_HINTS = {
    "labels": " A table takes its classes from --target.",
    "target": " Pixels take their classes from --labels.",
    "format": " It is for a folder of images. For one file, the output's suffix picks the form.",
    "colours": " A table has no legend.",
    **dict.fromkeys(
        ("rejected_label", "novel_label"), " A map has a value for those, which its legend names."
    ),
    "scheduler": " A lazy array runs where it is computed.",
    **dict.fromkeys(
        ("features", "scales", "encoder", "normalize", "smooth"),
        " Spatial context needs pixels with neighbours.",
    ),
}


def image_names(parts: Sequence[tuple[Part, Labels]]) -> list[str]:
    """The names of some labelled parts, if they are the images of a folder."""
    return getattr(parts, "names", [])


def image_numbers(parts: Sequence[tuple[Part, Labels]]) -> Sequence[int]:
    """The image that each part belongs to, counted from 0. The planes of a volume are one image."""
    return getattr(parts, "numbers", range(len(parts)))


def part_to_show(parts: Sequence[tuple[Part, Labels]], image: int) -> int:
    """The place of an image's part. Of a volume's planes, that with the most labels other than the background."""

    def labelled(place: int) -> tuple[int, int]:
        labels = parts[place][1]
        background = labels.classes.ids[labels.classes.background]
        ids = (truth.ids[truth.known] for truth in map(labels.read, labels.pieces()) if truth is not None)
        counts = [(int(np.count_nonzero(each != background)), len(each)) for each in ids]
        return sum(other for other, _ in counts), sum(every for _, every in counts)

    places = [place for place, number in enumerate(image_numbers(parts)) if number == image]
    return max(places, key=labelled) if len(places) > 1 else places[0]
