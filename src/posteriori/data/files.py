"""Rasters and pictures on disk: one scene, or a folder of images."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from posteriori.data.dataset import PIXEL_OPTIONS, Dataset, Labels
from posteriori.data.labels.pairing import list_images
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.data.shift import ShiftError
from posteriori.errors import InputError
from posteriori.io.image.readers import open_layer

CHECKED_IMAGES = 8


class SceneData(Dataset):
    kind, supports = "a scene", PIXEL_OPTIONS | {"scheduler"}

    def parts(self) -> list[Scene]:
        return [Scene([open_layer(path) for path in self.inputs], self.options, self.model)]

    def labelled_parts(self, options: LabelOptions) -> list[tuple[Scene, Labels]]:
        from posteriori.data.labels.opening import open_labels  # which loads Shapely

        return [(scene, open_labels(scene, options)) for scene in self.parts()]


class FolderData(Dataset, Sequence[Scene]):
    """Its images are opened one at a time, as they are asked for."""

    kind, supports = "a folder of images", SceneData.supports - {"layer"} | {"format", "skip_existing"}
    is_folder = True

    @cached_property
    def images(self) -> list[Path]:
        return list_images(self.inputs[0])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, i: int) -> Scene:  # type: ignore[override]
        return Scene([open_layer(self.images[i])], self.options, self.model)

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

        return LabelledImages(self.inputs[0], self.options, self.model, options)
