"""Volumes: the planes of a stack, each as a scene. Any other image or scene is a volume of one plane."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.mosaics import joined
from posteriori.data.options import Pixel, ReadOptions, Source, SplitMask, as_list, split_mask
from posteriori.data.scenes import Scene
from posteriori.data.shift import LOOKS, Look
from posteriori.errors import InputError, warn
from posteriori.io.formats import file_name
from posteriori.io.image.readers import open_layer, open_stack
from posteriori.io.image.stacks import AsBands, Stack
from posteriori.io.raster import Layer
from posteriori.io.raster.bands import listed_names
from posteriori.io.raster.products import band_files, open_layers
from posteriori.model import Model
from posteriori.scattering import GOLDEN
from posteriori.spatial import Block, Context


class Volume(Sequence[Scene]):
    """Files whose bands are stacked in order. A plane is opened when it is asked for.

    `labelled` is the number of planes that its labels have, if it is opened with some.

    Attributes
    ----------
    stack
        That of the first file, if it is of a format that may have several planes.
    among_others
        Whether it is one of a folder.
    folded
        Whether the first axis of its stacks is read as bands.
    """

    def __init__(
        self,
        paths: Sequence[PathName],
        options: ReadOptions,
        model: Model | None,
        labelled: int | None = None,
    ) -> None:
        self.name, self.model, self.among_others = file_name(paths[0]), model, False
        self._paths, self.options = paths, options
        self._stacks = {path: stack for path in self._paths if (stack := open_stack(path))}
        self.notes = [note for stack in self._stacks.values() for note in stack.notes]
        reason = self._reason_for_bands(labelled)
        self.folded = reason is not None
        if self.folded:
            self._stacks |= {
                path: AsBands(stack) for path, stack in self._stacks.items() if stack.may_be_bands
            }
            if reason:
                self.notes.append(
                    f"The first axis of the stack is read as bands, not as planes, since {reason}."
                )
        self.stack = self._stacks.get(self._paths[0])
        for path in self._paths[1:]:
            self.check_planes(path, self._stacks.get(path), "bands")
        self._masks = [self._with_stack(split_mask(mask)) for mask in as_list(options.mask)]
        if _is_path(options.priors) and len(open_stack(options.priors) or ()) > 1:
            raise InputError(
                f"The priors '{options.priors}' are a stack. Give one raster, which serves every plane."
            )

    @property
    def _takes_bands(self) -> bool:
        """Whether --bands would choose along the first axis, since its planes have no channels to choose from."""
        stack = self._stacks.get(self._paths[0]) if len(self._paths) == 1 else None
        return stack is not None and stack.may_be_bands and len(stack[0].indexes) == 1

    def _reason_for_bands(self, labelled: int | None) -> str | None:
        """Why the first axis of its stacks holds bands, if it does: many files do not say, or say wrongly."""
        if not (stacks := [stack for stack in self._stacks.values() if stack.may_be_bands]):
            return None
        channels = [len(stack[0].indexes) for stack in stacks]
        as_trained = self.model is not None and self.model.summary.get("folded", False)
        if self.model is not None:
            others = [path for path in self._paths if self._stacks.get(path) not in stacks]
            more = sum(len(open_layer(path).indexes) for path in others)
            folded = sum(count * stack.shape[0] for count, stack in zip(channels, stacks, strict=True))
            if self.model.summary.get("source_bands", len(self.model.bands)) == folded + more:
                if as_trained:
                    return ""  # it was said in training
                if all(stack.axes[0] not in "ZT" for stack in stacks) or _may_have_folded(self.model):
                    return "the model was trained on as many bands"
        unlabelled = all(len(AsBands(stack)) == labelled for stack in stacks)
        if self.options.bands is not None and self._takes_bands:
            # Each plane has a band 1 of its own, so that choice alone says nothing of the axis.
            chosen = list(map(str, listed_names(self.options.bands)))
            if chosen != ["1"] or unlabelled or as_trained:
                return "--bands chooses among them"
        fits = unlabelled and all(stack.often_bands for stack in stacks)
        return "the labels lack that axis" if fits and self.model is None else None

    def _with_stack(self, mask: SplitMask) -> SplitMask:
        """A mask of one plane serves all, and one of depths every time. One among the files is found by its band."""
        if not _is_path(mask.source) or str(mask.source) in map(str, self._paths):
            return mask
        if (stack := open_stack(mask.source)) is None:
            return mask
        repeats = (
            self.stack is not None
            and stack.shape == self.stack.shape[1:]
            and stack.axes != self.stack.axes[0]
        )
        if len(stack) > 1 and not repeats:
            self.check_planes(mask.source, stack, "mask")
        return mask._replace(source=stack)

    def check_planes(self, path: PathName, other: Stack | None, role: str) -> None:
        """Refuse a file whose planes cannot be paired with its own, in order."""
        if self.stack and other:
            _check_order(self.stack, other)
        own, theirs = (each.shape if each and len(each) > 1 else (1,) for each in (self.stack, other))
        if len(other or [path]) != len(self) or (len(own) == len(theirs) and own != theirs):
            remedy = "Give a stack with one plane for each."
            if self.stack and self._takes_bands and len(AsBands(self.stack)) == len(other or [path]):
                remedy += f" If the {own[0]} are channels, give --bands 1-{own[0]}."
            theirs_shown, own_shown = (" × ".join(map(str, each)) for each in (theirs, own))
            raise InputError(
                f"The planes of the {role} '{path}' number {theirs_shown}, and those of '{self.name}' {own_shown}. "
                f"{remedy}"
            )
        if self.stack and other:
            _check_place(self.stack, other)

    def __len__(self) -> int:
        return len(self.stack or self._paths[:1])

    def __getitem__(self, plane: int) -> Scene:  # type: ignore[override]
        plane = range(len(self))[plane]
        return self._open(plane) if len(self) > 1 else self._only

    @cached_property
    def _only(self) -> Scene:
        return self._open(0)

    def _open(self, plane: int) -> Scene:
        def open_file(path: PathName) -> Layer:
            return self._stacks[path][plane] if path in self._stacks else open_layer(path)

        masks = [
            mask._replace(source=mask.source[plane % len(mask.source)])
            if isinstance(mask.source, Stack)
            else mask
            for mask in self._masks
        ]
        layers, notes = scene_layers(self._paths, self.options, self.model, open_file)
        options, layers = replace(self.options, mask=masks), joined(layers, self.options.nodata)
        if len(self) > 1:
            return Plane(self, plane, layers, options, self.notes + notes)
        scene = Scene(layers, options, self.model, self.notes + notes)
        scene.among_others, scene.folded = self.among_others, self.folded
        return scene


class Plane(Scene):
    """One of several."""

    def __init__(
        self, volume: Volume, number: int, layers: list[Layer], options: ReadOptions, notes: list[str]
    ) -> None:
        super().__init__(layers, options, volume.model, notes)
        self.volume, self.number, self.among_others = volume, number, volume.among_others
        self.folded = volume.folded
        self.is_picture = all(layer.is_picture for layer in layers)

    def check(self, model: Model, seen: Sequence[Look] = ()) -> list[str]:
        """The first speaks for the volume. By itself, an empty plane is unlike any training data."""
        if self.number or not self.options.check_units:
            return []
        return self.check_blocks(model, self._blocks_of_volume(model))

    def one_case(self, context: Context, row: int | None, pixel: Pixel) -> Block:
        """A pixel of any plane of the volume, whose number follows the column and the row."""
        place = pixel.split(",") if isinstance(pixel, str) else list(map(str, pixel or ()))
        if len(place) != 3 or not place[2].strip().isdecimal() or int(place[2]) >= len(self.volume):
            raise InputError(
                f"'{self.name}' is a stack of {len(self.volume)} planes. Give --pixel COLUMN,ROW,PLANE, each "
                "counted from 0."
            )
        return Scene.one_case(self.volume[int(place[2])], context, row, ",".join(place[:2]))

    def _blocks_of_volume(self, model: Model) -> Iterator[Block]:
        count = len(self.volume)
        # From the middle, and in an order in which any first few lie far apart.
        places = ((0.5 + GOLDEN * np.arange(LOOKS)) % 1 * count).astype(int).tolist()
        for number in dict.fromkeys(places):
            yield from itertools.islice(
                self.volume[number].scattered_blocks(model.context), LOOKS // count + 1
            )


def scene_layers(
    paths: Sequence[PathName],
    options: ReadOptions,
    model: Model | None,
    open_file: Callable[[PathName], Layer] = open_layer,
) -> tuple[list[Layer], list[str]]:
    """The layers of some files and products, and any notes."""
    # A model that was not trained on reflectance from a product knows the files' own values.
    raw = model is not None and model.context.sensor is None
    files = [each for path in paths for each in band_files(path) or [path]]
    layers, notes = open_layers(files, open_file, keep_clouds=options.keep_clouds, raw=raw)
    if all(layer.sensor for layer in layers):
        layers.sort(key=lambda layer: layer.date)
    return layers, notes


def _is_path(source: Source) -> bool:
    return isinstance(source, str | PathLike)


def _may_have_folded(model: Model) -> bool:
    """Older models do not say. Planes have no names, so they gave bands that are only numbered."""
    numbered = all(re.search(r"^band \d+$|#\d", name) for name in model.bands.names)
    return "folded" not in model.summary and numbered


def _check_order(first: Stack, second: Stack) -> None:
    """Planes are paired in the order of the files."""
    if first.axes != second.axes and sorted(first.axes) == sorted(second.axes):
        raise InputError(
            f"The planes of '{second.path}' are in the order {second.axes}, and those of '{first.path}' in the "
            f"order {first.axes}. Save both with their axes in one order."
        )


def _check_place(first: Stack, second: Stack) -> None:
    """Voxels are paired by their indexes. An identity is what programs write for want of a place."""
    affines = [each.affine for each in (first, second) if each.affine is not None]
    if len(affines) < 2 or any(np.array_equal(each, np.eye(4)) for each in affines):
        return
    own, theirs = affines
    directions = [each[:3, :3] / np.linalg.norm(each[:3, :3], axis=0) for each in affines]
    if (np.sum(directions[0] * directions[1], axis=0) < 0.5).any():
        raise InputError(
            f"The axes of '{second.path}' point in other directions than those of '{first.path}'. Resample it to "
            "that volume, as nibabel.processing.resample_from_to does with order=0."
        )
    if not np.allclose(own, theirs, rtol=1e-3, atol=0.01):
        warn(
            f"'{second.path}' states another place in space than '{first.path}'. They are paired voxel by voxel."
        )
