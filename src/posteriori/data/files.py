"""Rasters and pictures on disk: one scene or stack, or a folder of images."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.dataset import PIXEL_OPTIONS, Dataset, Labels
from posteriori.data.labels.pairing import MaskFolder, list_images
from posteriori.data.mosaics import Mosaic, common_names, covering, different_bands, same_ground
from posteriori.data.options import LabelOptions, Pixel, ReadOptions, Source, as_list, split_mask
from posteriori.data.scenes import Scene
from posteriori.data.shift import ShiftError
from posteriori.data.volumes import Volume, scene_layers
from posteriori.errors import InputError
from posteriori.io.formats import is_plain_folder, is_shapes
from posteriori.io.image.readers import open_stack
from posteriori.io.products import is_product, open_product
from posteriori.io.raster import Layer
from posteriori.io.vector.json_files import is_coco
from posteriori.spatial import Block, Context

CHECKED_IMAGES = 8


class FileData(Dataset):
    """What the kinds share: a folder among the masks has one for each image."""

    @cached_property
    def _mask_folders(self) -> dict[int, MaskFolder]:
        sources = (split_mask(mask).source for mask in as_list(self.options.mask))
        return {k: MaskFolder(source) for k, source in enumerate(sources) if is_plain_folder(source)}

    def _open(self, paths: Sequence[PathName], options: ReadOptions, labelled: int | None = None) -> Volume:
        masks = list(map(split_mask, as_list(options.mask)))
        for k, folder in self._mask_folders.items():
            masks[k] = masks[k]._replace(source=folder.of(paths[0]))
        return Volume(paths, replace(options, mask=masks), self.model, labelled)


class SceneData(FileData):
    """One scene, image or stack."""

    kind, supports = "a scene", PIXEL_OPTIONS - {"rejected_label", "novel_label"} | {"scheduler"}

    def parts(self) -> Volume:
        return self._open(self.inputs, self.options)

    def only_part(self, purpose: str) -> Scene:
        if len(volume := self.parts()) > 1:
            raise InputError(
                f"{purpose} takes one image, but '{volume.name}' is a stack of {len(volume)} planes. Give one."
            )
        return volume[0]

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        return self.parts()[0].one_case(context, row, pixel)

    def sources(self) -> list[Source]:
        products = [open_product(path) for path in self.inputs if is_product(path)]
        bands = [each.path for p in products for each in [*p.files, p.quality] if each]
        return [*super().sources(), *bands]

    def labelled_parts(self, options: LabelOptions) -> Sequence[tuple[Scene, Labels]]:
        from posteriori.data.labels.folders import NO_OUTLINES, LabelledImages, Pairs  # which loads Shapely
        from posteriori.data.labels.opening import holds_shapes, open_labels

        labels = options.labels
        masks = open_stack(labels) if isinstance(labels, str | PathLike) else None
        volume = self._open(self.inputs, self.options, len(masks or [labels]))
        if len(volume) == 1:
            return [(volume[0], open_labels(volume[0], options))]
        if holds_shapes(labels) or not isinstance(labels, str | PathLike):
            raise InputError(NO_OUTLINES.format(volume.name))
        if options.given_group is not None or options.layer is not None:
            raise InputError("One stack takes no --layer, and no --group but 'none'. Leave those out.")
        if Path(labels).is_dir():
            raise InputError(
                f"'{labels}' is a folder, and '{volume.name}' one stack. Give its stack of masks."
            )
        pairs = Pairs([Path(self.inputs[0])], [Path(labels)], [f"A stack of {len(volume)} planes."], [])
        return LabelledImages(
            pairs, self.options, self.model, options, lambda _, *how: self._open(self.inputs, *how)
        )


class FolderData(FileData, Sequence[Scene]):
    """The planes of its images, which are opened one at a time as they are asked for."""

    kind, supports = "a folder of images", SceneData.supports | {"format", "skip_existing"}
    is_folder = True

    @cached_property
    def images(self) -> list[Path]:
        return list_images(self.inputs[0])

    def volume(self, image: int) -> Volume:
        return self._open([self.images[image]], self.options)

    @cached_property
    def _planes(self) -> list[tuple[int, int]]:
        return [
            (image, plane) for image in range(len(self.images)) for plane in range(len(self.volume(image)))
        ]

    @cached_property
    def _last_volume(self) -> Callable[[int], Volume]:
        return lru_cache(1)(self.volume)

    def __len__(self) -> int:
        return len(self._planes)

    def __getitem__(self, i: int) -> Scene:  # type: ignore[override]
        image, plane = self._planes[i]
        return self._last_volume(image)[plane]

    def parts(self) -> Sequence[Scene]:
        return self

    def check_images(self) -> None:
        """Refuse the folder if all of a few images are unlike the training data, or fail for one and the same cause.

        Otherwise each speaks for itself.
        """
        assert self.model is not None
        errors = list[InputError]()
        for i in np.unique(np.linspace(0, len(self.images) - 1, CHECKED_IMAGES).astype(int)):
            try:
                scene = self.volume(i)[0]
                if self.model.domain is not None:
                    scene.check(self.model)
                return
            except InputError as error:
                errors.append(error)
        if shifts := [error for error in errors if isinstance(error, ShiftError)]:
            raise shifts[0]
        if len(errors) > 1 and len(set(map(str, errors))) == 1:
            raise errors[0]

    def labelled_parts(self, options: LabelOptions) -> Sequence[tuple[Scene, Labels]]:
        from posteriori.data.labels.folders import LabelledImages, pair_labels

        labels = options.labels
        one_file = isinstance(labels, str | PathLike) and Path(labels).is_file()
        if is_shapes(labels) or (one_file and not is_coco(labels)):
            return self._with_one_file(options)
        if options.layer is not None:
            raise InputError("--layer does not apply to a folder of labels or a COCO file. Leave it out.")
        if not isinstance(labels, str | PathLike):
            raise InputError(
                "The images need labels. Give --labels a folder of masks or outlines, or a COCO file."
            )
        pairs = pair_labels(self.inputs[0], labels)
        return LabelledImages(
            pairs, self.options, self.model, options, lambda image, *how: self._open([image], *how)
        )

    def _with_one_file(self, options: LabelOptions) -> list[tuple[Scene, Labels]]:
        """On one grid, a shape is the same group in every scene that shows it."""
        from posteriori.data.labels.opening import open_labels

        stacks = any(map(open_stack, self.images))
        tiles = (
            [] if stacks else [scene_layers([image], self.options, self.model)[0] for image in self.images]
        )
        if stacks or not all(tile[0].grid.rectified for tile in tiles):
            raise InputError(
                f"'{options.labels}' is not a folder. Images without georeferencing each need their own labels: "
                "give the folder of the masks or outlines, or a COCO file."
            )
        if self._mask_folders:
            raise InputError(
                "With one file of labels the images are one mosaic. Give --mask one file for it."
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
