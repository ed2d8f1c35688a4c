"""Files that may hold several planes, at depths or times. Each plane is a picture, and its channels are its bands."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.io.formats import absolute
from posteriori.io.image.pictures import Picture, PictureLayer
from posteriori.io.raster import Layer, Legend, Pixels, Spacing


class Stack(Sequence[Layer]):
    """Its planes are opened as they are asked for.

    Attributes
    ----------
    form
        That of its file: "ome", "imagej", "tiff", "dicom" or "nifti".
    axes, shape
        Those along which its planes lie, the slowest first: "Z" for depth, "T" for time, "R" for a TIFF's series,
        and "Q" where the file does not say.
    steps
        From one plane to the next, where known: in µm along "Z", and in seconds along "T".
    affine
        From a voxel's column, row and plane to its place in space, where known.
    may_be_bands, often_bands
        Whether the first axis can be read as bands, and whether files of this kind often mean that.
    legend, nodata
        Those of a stack of maps.
    notes
        What of the file is left out.
    """

    form: str
    axes = ""
    shape: tuple[int, ...] = ()
    steps: Mapping[str, float] = {}
    affine: np.ndarray | None = None
    may_be_bands = often_bands = False
    legend = Legend({}, {}, {})
    nodata: float | None = None
    notes: Sequence[str] = ()

    def __init__(self, path: PathName) -> None:
        self.path = path

    @abstractmethod
    def picture(self, plane: int) -> Picture: ...

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, plane: int) -> PictureLayer:  # type: ignore[override]
        layer = PictureLayer(self.picture(range(len(self))[plane]))
        layer.legend, layer.is_picture = self.legend, not self.legend.names
        layer.nodata = [self.nodata] * len(layer.indexes)
        return layer

    @property
    def spacing(self) -> Spacing | None:
        return self.picture(0).spacing

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (absolute(self.path),)


class AsBands(Stack):
    """A stack whose first axis is read as bands."""

    def __init__(self, whole: Stack) -> None:
        super().__init__(whole.path)
        self.whole, self.axes, self.shape = whole, whole.axes[1:], whole.shape[1:]
        self.form, self.steps, self.affine, self.notes = whole.form, whole.steps, whole.affine, whole.notes

    def picture(self, plane: int) -> Picture:
        return _Joined([self.whole.picture(each) for each in range(plane, len(self.whole), len(self))])

    def __reduce__(self) -> tuple[Any, ...]:
        return AsBands, (self.whole,)


class _Joined(Picture):
    def __init__(self, parts: list[Picture]) -> None:
        first = parts[0]
        super().__init__(first.path)
        self._parts, self.channels = parts, (None,) * (len(parts) * len(first.channels))
        self.levels, self.dtype, self.block, self.spacing = (
            first.levels,
            first.dtype,
            first.block,
            first.spacing,
        )

    def read(self, level: int, window: Window) -> Pixels:
        return joined([part.read(level, window) for part in self._parts])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Joined, (self._parts,)


def joined(parts: Sequence[Pixels]) -> Pixels:
    """The channels of all, and the pixels that each of them covers."""
    if len(parts) == 1:
        return parts[0]
    covers = [covered for _, covered in parts if covered is not None]
    return np.concatenate([values for values, _ in parts]), np.all(covers, axis=0) if covers else None
