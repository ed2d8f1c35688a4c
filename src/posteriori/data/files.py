"""Rasters and pictures on disk: one scene, or a folder of images."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from posteriori.data.dataset import PIXEL_OPTIONS, Dataset, Labels
from posteriori.data.labels.pairing import list_images
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.io.image.readers import open_layer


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

    def labelled_parts(self, options: LabelOptions) -> Sequence[tuple[Scene, Labels]]:
        from posteriori.data.labels.folders import LabelledImages

        return LabelledImages(self.inputs[0], self.options, self.model, options)
