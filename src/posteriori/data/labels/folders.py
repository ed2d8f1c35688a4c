"""The images of a folder, each with its mask or its outlines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.data.class_rasters import ClassRaster
from posteriori.data.dataset import Labels, Truth
from posteriori.data.labels.pairing import SHAPES, images_and_masks, patients_of
from posteriori.data.labels.rasters import REMEDY, RasterLabels, with_blanks
from posteriori.data.labels.shapes import ShapeLabels, shape_classes, shape_key
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, counted, listing, warn
from posteriori.io.formats import suffix
from posteriori.io.image.masks import MaskKey, align_mask
from posteriori.io.image.readers import open_layer
from posteriori.io.raster import Layer
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes, Model

Opener = Callable[[Sequence[PathName], ReadOptions, Model | None], Scene]


class LabelledImages(Sequence[tuple[Scene, Labels]]):
    """Each pair is opened when it is asked for. An image is a group, unless a table gives its patient."""

    def __init__(
        self,
        folder: PathName,
        reading: ReadOptions,
        model: Model | None,
        options: LabelOptions,
        open_scene: Opener,
    ) -> None:
        self._open = open_scene
        masks = options.labels
        if not isinstance(masks, str | PathLike):
            raise InputError("A folder of images needs labels. Give --labels a folder of masks or outlines.")
        self._images, self._masks, spare = images_and_masks(folder, masks)
        self.names = [image.name for image in self._images]
        self.group = "image" if options.given_group is None else "patient"
        self._groups = (
            range(len(self)) if options.given_group is None else patients_of(options.group, self._images)
        )
        first = open_scene([self._images[0]], reading, model)
        self._features, self._model, self._options = first.features, model, replace(options, group=None)
        self._sensor = first.sensor
        self._reading = replace(reading, resolution=reading.resolution or first.microns)
        self.notes = [f"{counted(len(self), 'image')} paired with masks by name."]
        if spare:
            # Notes go into the model, and a file's name may be a patient's.
            self.notes.append(f"{counted(len(spare), 'mask')} left out for having no image.")
            warn(f"There is no image for {listing(path.name for path in spare)}.")
        outlines = {suffix(path) in SHAPES for path in self._masks}
        if len(outlines) > 1:
            raise InputError(f"'{masks}' holds both masks and GeoJSON files. Keep one kind in the folder.")
        self.outlines = outlines.pop()
        if options.class_field and not self.outlines:
            raise InputError(f"The masks in '{masks}' have no fields. Leave out --class-field.")
        self.classes = self._survey_outlines() if self.outlines else self._survey_masks()

    def _survey_masks(self) -> Classes:
        key = MaskKey(self._mask(self._scene(i), i) for i in range(len(self)))
        raster = ClassRaster(self._mask(self._scene(0), 0), REMEDY, key)
        self._raster, notes = with_blanks(raster, self._options, zero_is_blank=False)
        self.notes += notes
        return raster.classes(self._raster.ids())

    def _survey_outlines(self) -> Classes:
        labels, colors, filled = list[Any](), dict[str, str](), self._options.all_labelled
        for i in range(len(self)):
            shapes = self._shapes(self._scene(i), i)
            labels += shape_classes(shapes, self._options.class_field)
            colors |= shapes.colors
        self._key = shape_key(labels, colors, filled)
        self.notes += self._key.notes
        self.notes.append(f"Pixels outside the outlines are {'the background' if filled else 'unlabelled'}.")
        if blank := sum(label not in self._key.ids for label in labels):
            self.notes.append(f"{counted(blank, 'outline')} left out for having no class.")
        return self._key.classes

    def _scene(self, i: int) -> Scene:
        scene = self._open([self._images[i]], self._reading, self._model)
        if self._model is None and scene.features != self._features:
            raise InputError(
                f"'{self._images[i]}' has the bands {listing(scene.features.names)}, but '{self._images[0].name}' "
                f"has {listing(self._features.names)}. Give images of one kind."
            )
        if self._model is None and scene.sensor != self._sensor:
            raise InputError(
                f"'{self._images[i]}' is of another sensor than '{self._images[0].name}'. Give one kind."
            )
        return scene

    def _mask(self, scene: Scene, i: int) -> Layer:
        return align_mask(open_layer(self._masks[i]), scene.grid, scene.downsample)

    def _shapes(self, scene: Scene, i: int) -> Shapes:
        return Shapes(self._masks[i], scene.grid, downsample=scene.downsample)

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, i: int) -> tuple[Scene, Labels]:  # type: ignore[override]
        scene = self._scene(i)
        own: Labels
        if self.outlines:
            own = ShapeLabels(self._shapes(scene, i), scene.grid, self._options, self._key)
        else:
            own = RasterLabels(replace(self._raster, layer=self._mask(scene, i)), scene.grid, [])
        return scene, _ImageLabels(own, self._groups[i], self)


class _ImageLabels(Labels):
    """The labels of one image, as one group."""

    drawn = True

    def __init__(self, own: Labels, number: int, folder: LabelledImages) -> None:
        self._own, self._number, self.in_pixels = own, number, own.in_pixels
        self.classes, self.group, self._notes = folder.classes, folder.group, folder.notes

    def pieces(self) -> Iterable[Window]:
        return self._own.pieces()

    def read(self, piece: Window) -> Truth | None:
        truth = self._own.read(piece)
        return truth._replace(groups=np.array(self._number)) if truth and truth.known.any() else None

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        return self._notes
