"""Rasters and pictures on disk: one scene, or a folder of images."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.dataset import PIXEL_OPTIONS, Dataset, Labels
from posteriori.data.labels.pairing import list_images
from posteriori.data.mosaics import Mosaic, common_names, covering, different_bands, joined, same_ground
from posteriori.data.options import LabelOptions, ReadOptions, Source
from posteriori.data.scenes import Scene
from posteriori.data.shift import ShiftError
from posteriori.errors import InputError
from posteriori.io.formats import is_shapes
from posteriori.io.image.readers import open_layer
from posteriori.io.products import is_product, open_product
from posteriori.io.raster import Layer
from posteriori.io.raster.products import band_files, open_layers
from posteriori.io.vector.json_files import is_coco
from posteriori.model import Model

CHECKED_IMAGES = 8


def open_scene(paths: Sequence[PathName], options: ReadOptions, model: Model | None) -> Scene:
    """Files and products as one scene: side by side if they are tiles, and else stacked."""
    layers, notes = _layers(paths, options, model)
    return Scene(joined(layers, options.nodata), options, model, notes)


def _layers(
    paths: Sequence[PathName], options: ReadOptions, model: Model | None
) -> tuple[list[Layer], list[str]]:
    # A model that was not trained on reflectance from a product knows the files' own values.
    raw = model is not None and model.context.sensor is None
    files = [each for path in paths for each in band_files(path) or [path]]
    layers, notes = open_layers(files, open_layer, keep_clouds=options.keep_clouds, raw=raw)
    if all(layer.sensor for layer in layers):
        layers.sort(key=lambda layer: layer.date)
    return layers, notes


class SceneData(Dataset):
    kind, supports = "a scene", PIXEL_OPTIONS | {"scheduler"}

    def parts(self) -> list[Scene]:
        return [open_scene(self.inputs, self.options, self.model)]

    def sources(self) -> list[Source]:
        products = [open_product(path) for path in self.inputs if is_product(path)]
        bands = [each.path for p in products for each in [*p.files, p.quality] if each]
        return [*super().sources(), *bands]

    def labelled_parts(self, options: LabelOptions) -> list[tuple[Scene, Labels]]:
        from posteriori.data.labels.opening import open_labels  # which loads Shapely

        return [(scene, open_labels(scene, options)) for scene in self.parts()]


class FolderData(Dataset, Sequence[Scene]):
    """Its images are opened one at a time, as they are asked for."""

    kind, supports = "a folder of images", SceneData.supports | {"format", "skip_existing"}
    is_folder = True

    @cached_property
    def images(self) -> list[Path]:
        return list_images(self.inputs[0])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, i: int) -> Scene:  # type: ignore[override]
        return open_scene([self.images[i]], self.options, self.model)

    def parts(self) -> Sequence[Scene]:
        return self

    def check_images(self) -> None:
        """Refuse the folder if all of a few images are unlike the training data. Otherwise each speaks for itself."""
        if self.model is None or self.model.domain is None:
            return
        refusals = []
        for i in np.unique(np.linspace(0, len(self) - 1, CHECKED_IMAGES).astype(int)):
            try:
                self[i].check(self.model)
                return
            except ShiftError as error:
                refusals.append(error)
            except InputError:  # which is reported with that image
                continue
        if refusals:
            raise refusals[0]

    def labelled_parts(self, options: LabelOptions) -> Sequence[tuple[Scene, Labels]]:
        from posteriori.data.labels.folders import LabelledImages

        labels = options.labels
        one_file = isinstance(labels, str | PathLike) and Path(labels).is_file()
        if is_shapes(labels) or (one_file and not is_coco(labels)):
            return self._with_one_file(options)
        if options.layer is not None:
            raise InputError("--layer does not apply to a folder of labels or a COCO file. Leave it out.")
        return LabelledImages(self.inputs[0], self.options, self.model, options, open_scene)

    def _with_one_file(self, options: LabelOptions) -> list[tuple[Scene, Labels]]:
        """On one grid, a shape is the same group in every scene that shows it."""
        from posteriori.data.labels.opening import open_labels

        tiles = [_layers([image], self.options, self.model)[0] for image in self.images]
        if not all(tile[0].grid.rectified for tile in tiles):
            raise InputError(
                f"'{options.labels}' is not a folder. Images without georeferencing each need their own labels: "
                "give the folder of the masks or outlines, or a COCO file."
            )
        if common_names(tiles) is None:
            raise different_bands(tiles)
        dates = list[list[list[Layer]]]()  # of the tiles that can lie side by side
        for tile in tiles:
            free = (own for own in dates if not any(same_ground(each[0].grid, tile[0].grid) for each in own))
            if (own := next(free, None)) is None:
                dates.append(own := [])
            own.append(tile)
        grid = covering([tile[0].grid for tile in tiles])
        scenes = [Scene([Mosaic(own, grid, self.options.nodata)], self.options, self.model) for own in dates]
        labels = open_labels(scenes[0], options)
        return [(scene, labels) for scene in scenes]
