"""A folder of images, each paired with its mask or its outlines."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.errors import InputError, counted, listing, near_path, warn
from posteriori.io.formats import GEOJSON, IMAGES, suffix
from posteriori.io.labels import (
    BACKGROUND,
    UNLABELLED,
    Labels,
    ShapeLabels,
    class_values,
    colored,
    fills_background,
    shape_classes,
)
from posteriori.io.mask_pictures import MaskKey, open_mask
from posteriori.io.scenes import Scene
from posteriori.io.vectors import Shapes
from posteriori.model.classes import Classes, fold

MASK_WORDS = r"masks?|seg(mentations?)?|labels?|gt|ground[ _-]?truth|annotations?|anno"


def list_images(folder: Any) -> list[Path]:
    return _files(folder, IMAGES, "images")


class ImageSet:
    """Gives a `Scene` and its `Labels` for each image, opening one at a time.

    Args:
        masks: A folder of masks or of QuPath GeoJSON files, named like the images.
        group: A table with a column of images and one of patients.
        scene_options: As `Scene` takes them.
    """

    def __init__(
        self,
        folder: Any,
        masks: Any,
        *,
        group: Any = None,
        names: Mapping[Any, str] | None = None,
        unlabelled: float | str | None = None,
        class_field: str | None = None,
        **scene_options: Any,
    ) -> None:
        self.images, files = list_images(folder), _files(masks, IMAGES + GEOJSON, "masks")
        if Path(folder).samefile(masks):
            files = [path for path in files if suffix(path) in GEOJSON or _bare(path) != _stem(path)]
            self.images = [path for path in self.images if path not in files] or self.images
        self.masks = _pair(self.images, files, masks)
        self.unit = "image" if group is None else "patient"
        self._units = list(range(len(self))) if group is None else _patients(group, self.images)
        self._options, self._class_field = scene_options, class_field
        first = Scene(self.images[0], **scene_options)
        self._bands = [band.name for band in first.bands]
        self.resolution = self._options["resolution"] = scene_options.get("resolution") or first.microns
        self._notes = [f"{counted(len(self), 'image')} paired with masks by name."]
        if spare := [path.name for path in files if path not in self.masks]:
            # Notes go into the model, and a file's name may be a patient's.
            self._notes.append(f"{counted(len(spare), 'mask')} left out for having no image.")
            warn(f"There is no image for {listing(spare)}.")
        outlines = {suffix(path) in GEOJSON for path in self.masks}
        if len(outlines) > 1:
            raise InputError(f"'{masks}' holds both masks and GeoJSON files. Keep one kind in the folder.")
        self._key: MaskKey | None = None
        self._filled = fills_background(unlabelled)
        if outlines == {True}:
            self._survey_outlines(names)
        elif class_field:
            raise InputError(f"The masks in '{masks}' have no fields. Leave out --class-field.")
        else:
            layers = (open_mask(path, scene.grid, scene.downsample) for scene, path in self._scenes())
            self._key = MaskKey(layers, names, unlabelled)
            self.classes = self._key.classes
            self._notes += self._key.notes

    def _survey_outlines(self, names: Mapping[Any, str] | None) -> None:
        values, colors = list[Any](), dict[str, str]()
        for scene, path in self._scenes():
            shapes = Shapes(path, scene.grid, downsample=scene.downsample)
            values += class_values(shapes, self._class_field) if len(shapes.geometries) else []
            colors |= shapes.colors
        classes, self._positions, notes = shape_classes(values, names, self._filled)
        self.classes = colored(classes, self._positions, colors)
        outside = repr(classes.names[self._positions[BACKGROUND]]) if self._filled else "unlabelled"
        self._notes += [*notes, f"Pixels outside the outlines are {outside}."]
        if blank := sum(value not in self._positions for value in values):
            self._notes.append(f"{counted(blank, 'outline')} left out for having no class.")

    def __len__(self) -> int:
        return len(self.images)

    def _scenes(self) -> Iterator[tuple[Scene, Path]]:
        for image, mask in zip(self.images, self.masks, strict=True):
            scene = Scene(image, **self._options)
            if (bands := [band.name for band in scene.bands]) != self._bands and not self._options.get(
                "expected"
            ):
                raise InputError(
                    f"'{image}' has the bands {listing(bands)}, but '{self.images[0].name}' has "
                    f"{listing(self._bands)}. Give images of one kind."
                )
            yield scene, mask

    def __iter__(self) -> Iterator[tuple[Scene, Labels]]:
        for (scene, path), number in zip(self._scenes(), self._units, strict=True):
            yield scene, ImageLabels(self.classes, self.unit, number, self._reader(scene, path), self._notes)

    def _reader(self, scene: Scene, path: Path) -> Callable[[Window], np.ndarray | None]:
        if self._key is not None:
            return partial(self._key.read, open_mask(path, scene.grid, scene.downsample))
        shapes = Shapes(path, scene.grid, downsample=scene.downsample)
        values = class_values(shapes, self._class_field) if len(shapes.geometries) else []
        if self._filled and not values:
            return lambda window: np.full((window.height, window.width), self._positions[BACKGROUND])
        if not (self._filled or any(value in self._positions for value in values)):
            return lambda window: None
        own = ShapeLabels(
            shapes, scene.grid, self._class_field, None, None, (self.classes, self._positions), self._filled
        )
        return lambda window: found[0] if (found := own.read(window)) else None


@dataclass
class ImageLabels:
    classes: Classes
    unit: str
    number: int
    positions: Callable[[Window], np.ndarray | None]
    shared_notes: list[str]
    drawn: bool = field(default=True, init=False)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        y = self.positions(window)
        return None if y is None or (y == UNLABELLED).all() else (y, np.full(y.shape, self.number))

    def notes(self, used: np.ndarray | None = None) -> list[str]:
        return list(self.shared_notes)


def _files(folder: Any, suffixes: Sequence[str], what: str) -> list[Path]:
    if not Path(folder).is_dir():
        raise InputError(
            f"'{folder}' is not a folder.{near_path(folder)} Give the folder that holds the {what}."
        )
    shown = (path for path in Path(folder).iterdir() if not path.name.startswith("."))
    if files := sorted((p for p in shown if suffix(p) in suffixes and p.is_file()), key=lambda p: p.name):
        return files
    raise InputError(
        f"'{folder}' holds no {what} ({', '.join(suffixes)}). Subfolders are not searched, so give the "
        "folder that holds the files."
    )


def _stem(path: Any) -> str:
    """A file's name without its endings: "x.ome.tif" and "x.svs.geojson" are both "x"."""
    name = fold(re.split(r"[/\\]", str(path))[-1])
    while suffix(name) in (*IMAGES, *GEOJSON, ".ome"):
        name = Path(name).stem
    return name


def _bare(mask: Path) -> str:
    return re.sub(rf"[ _.-]+({MASK_WORDS})$|^({MASK_WORDS})[ _.-]+", "", _stem(mask))


def _pair(images: list[Path], masks: list[Path], folder: Any) -> list[Path]:
    by_stem, by_bare = dict[str, list[Path]](), dict[str, list[Path]]()
    for mask in masks:
        by_stem.setdefault(_stem(mask), []).append(mask)
        by_bare.setdefault(_bare(mask), []).append(mask)
    found = {image: by_stem.get(_stem(image)) or by_bare.get(_stem(image), []) for image in images}
    if alone := [image.name for image, own in found.items() if not own]:
        raise InputError(
            f"'{folder}' has no mask for {listing(alone)}. Name each mask like its image, as "
            f"'{Path(alone[0]).stem}.png' or '{Path(alone[0]).stem}_mask.png', or move those images away."
        )
    owners = dict[Path, Path]()
    for image, own in found.items():
        if len(own) > 1:
            raise InputError(f"'{image.name}' has several masks ({listing(m.name for m in own)}). Keep one.")
        if (other := owners.setdefault(own[0], image)) != image:
            raise InputError(f"'{other.name}' and '{image.name}' would share a mask. Rename or remove one.")
    return list(owners)


def _patients(path: Any, images: list[Path]) -> list[int]:
    """The number of each image's patient. The column of images is the one that holds their names."""
    from posteriori.io.tables import open_table

    if not Path(path).is_file():
        raise InputError(
            f"There is no table '{path}'.{near_path(path)} "
            "For images, --group takes a table of images and patients."
        )
    table, stems = open_table(path), [_stem(image) for image in images]
    batches = list(table.batches())
    columns = {name: [cell for batch in batches for cell in batch.text(name)] for name in table.columns}
    keys = {name: [cell and _stem(cell) for cell in cells] for name, cells in columns.items()}
    named = max(keys, key=lambda name: (len(set(keys[name]) & set(stems)), "patient" not in fold(name)))
    others = [name for name in columns if name != named]
    likely = [name for name in others if re.fullmatch(r"(patient|subject|case|group)([ _]?id)?", fold(name))]
    if len(likely := likely or others) != 1:
        raise InputError(
            f"'{path}' needs a column of images and one named 'patient'. It has {listing(table.columns)}."
        )
    patients = dict[str, str]()
    for stem, patient in zip(keys[named], columns[likely[0]], strict=True):
        if stem and patient and patients.setdefault(stem, fold(patient)) != fold(patient):
            raise InputError(f"'{path}' gives two patients for the image '{stem}'. Keep one row.")
    if missing := [image.name for image, stem in zip(images, stems, strict=True) if stem not in patients]:
        raise InputError(
            f"'{path}' gives no patient for {listing(missing)}. Give each a row, below a header."
        )
    return np.unique([patients[stem] for stem in stems], return_inverse=True)[1].tolist()
