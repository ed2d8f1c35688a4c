"""The images of a folder, or the planes of stacks, each with its mask or its outlines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.data.class_rasters import ClassRaster, categories_of, named
from posteriori.data.dataset import Labels, Truth
from posteriori.data.labels.masks import known_keys, mask_key, zero_is_blank
from posteriori.data.labels.outlines import ShapeSurvey
from posteriori.data.labels.pairing import annotated_images, images_and_masks, patients_of
from posteriori.data.labels.rasters import NO_CLASS, REMEDY, RasterLabels, with_blanks
from posteriori.data.labels.shapes import ShapeLabels
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.data.scenes import Scene
from posteriori.data.volumes import Volume
from posteriori.errors import InputError, counted, listing, warn
from posteriori.io.formats import VECTORS, ends_in
from posteriori.io.image.masks import align_mask
from posteriori.io.image.readers import open_layer, open_stack
from posteriori.io.image.stacks import Stack
from posteriori.io.raster import Layer, Legend
from posteriori.io.vector.coco import Coco
from posteriori.io.vector.json_files import load_json
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes, Model

Opener = Callable[[PathName, ReadOptions, int], Volume]  # given the number of planes that the labels have
SLABS = 5
ONE_STACK = (
    "All planes are of one stack, so the held-out groups are slabs of adjacent planes. They resemble each other "
    "more than another stack will, so the figures say little about one. A folder of volumes measures that."
)
ONE_REFERENCE = "All planes are of one stack, so the figures and their intervals say little about another."
NO_OUTLINES = (
    "'{}' is a stack, and shapes do not say which plane they are in. Give a file with a stack of masks."
)


class Pairs(NamedTuple):
    """Images with the labels of each: a file, or the COCO file of them all."""

    images: list[Path]
    labels: list[Path] | Coco
    notes: list[str]
    warnings: list[str]  # a file's name may be a patient's, and notes go into the model


def pair_labels(folder: PathName, source: PathName) -> Pairs:
    if Path(source).is_file():
        coco = Coco(source, load_json(source))
        images, others = annotated_images(folder, coco.names, source)
        pairs = Pairs(images, coco, [f"{counted(len(images), 'image')} found in the COCO file by name."], [])
        if others:
            pairs.notes.append(f"{counted(len(others), 'image')} left out for not being in it.")
            pairs.warnings.append(f"'{source}' does not annotate {listing(path.name for path in others)}.")
        if (absent := len(coco.names) - len(images)) > 0:
            pairs.notes.append(f"The folder lacks {counted(absent, 'image')} of the COCO file.")
        return pairs
    images, masks, spare = images_and_masks(folder, source)
    pairs = Pairs(images, masks, [f"{counted(len(images), 'image')} paired with masks by name."], [])
    if spare:
        pairs.notes.append(f"{counted(len(spare), 'mask')} left out for having no image.")
        pairs.warnings.append(f"There is no image for {listing(path.name for path in spare)}.")
    if len({ends_in(path, VECTORS) for path in masks}) > 1:
        raise InputError(f"'{source}' holds both masks and files of shapes. Keep one kind in the folder.")
    return pairs


class LabelledImages(Sequence[tuple[Scene, Labels]]):
    """The planes of some images, each opened when it is asked for. An image or a volume is a group, or its patient is.

    Attributes
    ----------
    names, numbers
        The name of each image, and the place among those of each plane's image.
    """

    def __init__(
        self,
        pairs: Pairs,
        reading: ReadOptions,
        model: Model | None,
        options: LabelOptions,
        open_volume: Opener,
    ) -> None:
        self._images, self._labels, self.notes, warnings = pairs
        for warning in warnings:
            warn(warning)
        self.names, self.warnings = [image.name for image in self._images], list[str]()
        self.outlines = isinstance(self._labels, Coco) or ends_in(self._labels[0], VECTORS)
        self._planes = [len(self._stack(i) or [image]) for i, image in enumerate(self._images)]
        self.numbers = np.repeat(np.arange(len(self._images)), self._planes).tolist()
        self._starts = np.cumsum([0, *self._planes]).tolist()
        self._training = model is None and not reading.finished
        self.group, self._groups = self._grouped(options)
        self._open, self._opened = open_volume, lru_cache(1)(self._open_pair)
        first = open_volume(self._images[0], reading, self._planes[0])[0]
        self._features, self._model, self._options = first.features, model, replace(options, group=None)
        self._sensor, self._said = first.sensor, first.notes()
        # A new model takes the first image's resolution, and the others are brought to it.
        shared = first.context.resolution if self._training else None
        self._reading = replace(reading, resolution=reading.resolution or shared)
        if options.class_field and not self.outlines:
            raise InputError(f"The masks in '{options.labels}' have no fields. Leave out --class-field.")
        self.classes = self._survey_outlines() if self.outlines else self._survey_masks()

    def _grouped(self, options: LabelOptions) -> tuple[str, list[int]]:
        """What a group is, and that of each plane. Only a stack that is alone is ever split."""
        if options.given_group is not None:
            patients = patients_of(options.group, self._images)
            return "patient", [patients[number] for number in self.numbers]
        if len(self._images) > 1 or len(self) == 1:
            return "volume" if max(self._planes) > 1 else "image", self.numbers
        if options.each_alone:
            return "plane", list(range(len(self)))
        self.warnings.append(ONE_STACK if self._training else ONE_REFERENCE)
        return "slab", [plane * min(SLABS, len(self)) // len(self) for plane in range(len(self))]

    def _stack(self, image: int) -> Stack | None:
        return None if self.outlines or isinstance(self._labels, Coco) else open_stack(self._labels[image])

    def _open_pair(self, image: int) -> tuple[Volume, Stack | None]:
        volume, masks = (
            self._open(self._images[image], self._reading, self._planes[image]),
            self._stack(image),
        )
        if self.outlines or isinstance(self._labels, Coco):
            if len(volume) > 1:
                raise InputError(NO_OUTLINES.format(volume.name))
        else:
            volume.check_planes(self._labels[image], masks, "labels")
        notes = [*volume.notes, *(masks.notes if masks else ())]
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes + self._said]
        return volume, masks

    def _survey_masks(self) -> Classes:
        self._legend: Legend | None = None
        self._legend = categories_of(self._masks(), own=True)
        options, first = self._options, next(self._masks())
        if self._legend is None:
            known = known_keys(lambda: map(self._scene, range(len(self))))
            raster = ClassRaster(first, REMEDY, mask_key(self._masks, options, known))
            one_stack = len(self._images) == 1 < len(self)
            blank = zero_is_blank(raster, self._masks, options, known, "stack" if one_stack else "folder")
        else:
            raster, blank = ClassRaster(first, REMEDY), _lacks_zero(self._legend)
        self._raster, notes = with_blanks(raster, options, blank)
        self.notes += notes
        if raster.key is not None:
            return raster.classes(self._raster.ids())
        ids = [replace(self._raster, layer=mask).ids() for mask in self._masks()]
        return raster.classes(np.unique(np.concatenate(ids)))

    def _survey_outlines(self) -> Classes:
        every = (self._shapes(self._scene(i), i) for i in range(len(self)))
        self._survey = ShapeSurvey(every, self._options)
        self.notes += self._survey.notes
        filled = self._survey.filled
        self.notes.append(f"Pixels outside the outlines are {'the background' if filled else 'unlabelled'}.")
        if self._survey.unclassified:
            self.notes.append(
                f"{counted(self._survey.unclassified, 'outline')} left out for having no class."
            )
        return self._survey.key.classes

    def _scene(self, i: int) -> Scene:
        image = self.numbers[i]
        scene = self._opened(image)[0][i - self._starts[image]]
        if self._model is None and scene.features != self._features:
            raise InputError(
                f"'{self._images[image]}' has the bands {listing(scene.features.names)}, but '{self._images[0].name}' "
                f"has {listing(self._features.names)}. Give images of one kind."
            )
        if self._model is None and scene.sensor != self._sensor:
            raise InputError(
                f"'{self._images[image]}' is of another sensor than '{self._images[0].name}'. Give one kind."
            )
        return scene

    def _masks(self) -> Iterator[Layer]:
        return (self._mask(self._scene(i), i) for i in range(len(self)))

    def _mask(self, scene: Scene, i: int) -> Layer:
        assert not isinstance(self._labels, Coco)
        image = self.numbers[i]
        stack = self._opened(image)[1]
        layer = stack[i - self._starts[image]] if stack else open_layer(self._labels[image])
        return align_mask(named(layer, self._legend), scene.grid, scene.downsample)

    def _shapes(self, scene: Scene, i: int) -> Shapes:
        image = self._images[i]
        source = self._labels.of(image) if isinstance(self._labels, Coco) else self._labels[i]
        return Shapes(source, scene.grid, downsample=scene.downsample, image=image)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, i: int) -> tuple[Scene, Labels]:  # type: ignore[override]
        scene = self._scene(i)
        own: Labels
        if self.outlines:
            own = ShapeLabels(self._shapes(scene, i), scene.grid, self._options, self._survey)
        else:
            own = RasterLabels(replace(self._raster, layer=self._mask(scene, i)), scene.grid, [])
        return scene, _ImageLabels(own, self._groups[i], self)


def _lacks_zero(legend: Legend) -> bool:
    """Whether it names several classes, and 0 is none of them."""
    zero = legend.names.get(0, "none")
    unnamed = bool(NO_CLASS.fullmatch(zero)) and zero.casefold() != "background"
    return unnamed and len(legend.names.keys() - {0}) > 1


class _ImageLabels(Labels):
    """The labels of one image or plane, all in one group."""

    drawn = True

    def __init__(self, own: Labels, number: int, folder: LabelledImages) -> None:
        self._own, self._number, self.in_pixels = own, number, own.in_pixels
        self.classes, self.group, self._notes = folder.classes, folder.group, folder.notes
        self.warnings = folder.warnings

    def pieces(self) -> Iterable[Window]:
        return self._own.pieces()

    def read(self, piece: Window) -> Truth | None:
        truth = self._own.read(piece)
        return truth._replace(groups=np.array(self._number)) if truth and truth.known.any() else None

    def polygons(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self._own.polygons()

    def notes(self, used: np.ndarray, contested: int) -> list[str]:
        return self._notes
