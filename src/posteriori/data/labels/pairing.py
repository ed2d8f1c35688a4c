"""Pairing the images of a folder with their masks and their patients, by name."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from posteriori.atomic import PathName
from posteriori.data.options import Source
from posteriori.errors import InputError, listing, near_path
from posteriori.io.formats import (
    IMAGES,
    NIFTI,
    VECTORS,
    ends_in,
    file_name,
    image_stem,
    is_bare_dicom,
    is_frame,
    output_stem,
    suffix,
)
from posteriori.io.products import is_product
from posteriori.io.vector.json_files import is_coco, is_json
from posteriori.model import canonical

PATIENT_WORDS = r"(patient|subject|case|group)([ _]?id)?"
MASK_WORDS = r"masks?|seg(mentations?)?|labels?|gt|ground[ _-]?truth|annotations?|anno"


def list_images(folder: PathName) -> list[Path]:
    """A product counts as an image, and the files of its bands then do not."""
    inside = sorted(Path(folder).iterdir()) if Path(folder).is_dir() else []
    products = [path for path in filter(is_product, inside) if suffix(path) not in (".xml", ".json")]
    return products or _files(folder, (*IMAGES, ".jp2"), "images")


def annotated_images(
    folder: PathName, names: Sequence[str], source: PathName
) -> tuple[list[Path], list[Path]]:
    """The images that a file of annotations names, and the others."""
    images, stems = list_images(folder), set(map(image_stem, names))
    if not (named := [image for image in images if image_stem(image) in stems]):
        raise InputError(
            f"'{source}' annotates {listing(names, 3) or 'no image'}, and '{folder}' holds none of them. "
            "Give the folder that holds those images, under those names."
        )
    seen = dict[str, Path]()
    for image in named:
        if (other := seen.setdefault(image_stem(image), image)) != image:
            raise InputError(f"'{other.name}' and '{image.name}' would share their shapes. Move one away.")
    return named, [image for image in images if image_stem(image) not in stems]


def images_and_masks(folder: PathName, masks: PathName) -> tuple[list[Path], list[Path], list[Path]]:
    """The images, the mask of each, and the masks that have no image. Both may lie in one folder."""
    images, files = list_images(folder), _mask_files(masks)
    if Path(folder).samefile(masks):
        files = [path for path in files if ends_in(path, VECTORS) or _bare(path) != image_stem(path)]
        images = [path for path in images if path not in files] or images
    else:  # LabelMe saves its files beside the images, which are no masks
        annotated = {image_stem(path) for path in files if suffix(path) == ".json"}
        files = [path for path in files if ends_in(path, VECTORS) or image_stem(path) not in annotated]
    paired = _pair(images, _by_name(files), masks)
    return images, paired, sorted(set(files) - set(paired))


class MaskFolder:
    """The masks that leave out pixels, one for each image."""

    def __init__(self, folder: PathName) -> None:
        self._folder, self._by_name = folder, _by_name(_mask_files(folder))

    def of(self, image: PathName) -> Path:
        (mask,) = _pair([Path(file_name(image))], self._by_name, self._folder)
        if Path(image).exists() and mask.samefile(image):
            raise InputError(f"'{self._folder}' holds the images. Keep the masks in a folder of their own.")
        return mask


def _mask_files(folder: PathName) -> list[Path]:
    files = _files(folder, IMAGES + VECTORS, "masks or outlines")
    return [path for path in files if suffix(path) != ".zip" or is_json(path)]  # not a product or a backup


def _files(folder: PathName, suffixes: tuple[str, ...], what: str) -> list[Path]:
    if not Path(folder).is_dir():
        raise InputError(f"'{folder}' is not a folder.{near_path(folder)} Give the folder of the {what}.")
    shown = (path for path in Path(folder).iterdir() if not path.name.startswith("."))
    wanted = (path for path in shown if (ends_in(path, suffixes) and path.is_file()) or is_bare_dicom(path))
    if files := sorted(wanted, key=lambda path: path.name):
        return files
    raise InputError(
        f"'{folder}' holds no {what} ({', '.join(suffixes)}). Subfolders are not searched, so give the "
        "folder that holds the files."
    )


def _bare(mask: Path) -> str:
    return re.sub(rf"[ _.-]+({MASK_WORDS})$|^({MASK_WORDS})[ _.-]+", "", image_stem(mask))


def _by_name(masks: list[Path]) -> dict[str, list[Path]]:
    """The masks for each stem of an image: those of that name or, failing any, of that name and a word for masks."""
    by_stem, by_bare = dict[str, list[Path]](), dict[str, list[Path]]()
    for mask in masks:
        by_stem.setdefault(image_stem(mask), []).append(mask)
        by_bare.setdefault(_bare(mask), []).append(mask)
    return by_bare | by_stem


def _pair(images: list[Path], by_name: dict[str, list[Path]], folder: PathName) -> list[Path]:
    found = {image: by_name.get(image_stem(image), []) for image in images}
    if alone := [image.name for image, own in found.items() if not own]:
        stem = output_stem(next(image for image, own in found.items() if not own))
        ending = suffix(alone[0]) if suffix(alone[0]) in NIFTI else ".png"
        masks = (mask for own in by_name.values() for mask in own)
        if whole := next((mask for mask in masks if is_coco(mask) and [mask] not in found.values()), None):
            raise InputError(
                f"'{whole}' is a COCO file, which names its own images. Give --labels that file."
            )
        raise InputError(
            f"'{folder}' has no mask for {listing(alone)}. Name each mask like its image, as "
            f"'{stem}{ending}' or '{stem}_mask{ending}', or move those images away."
        )
    owners = dict[Path, Path]()
    for image, own in found.items():
        if len(own) > 1:
            raise InputError(f"'{image.name}' has several masks ({listing(m.name for m in own)}). Keep one.")
        if (other := owners.setdefault(own[0], image)) != image:
            raise InputError(f"'{other.name}' and '{image.name}' would share a mask. Rename or remove one.")
    return list(owners)


def patients_of(source: Source, images: list[Path]) -> list[int]:
    """The number of each image's patient. The column of images is the one that holds their names."""
    from posteriori.io.table.frames import Frame, columns_of
    from posteriori.io.table.readers import open_table

    if not (is_frame(source) or (isinstance(source, str | PathLike) and Path(source).is_file())):
        raise InputError(
            f"There is no table '{source}'.{near_path(source)} "
            "For images, --group takes a table of images and patients."
        )
    table = Frame(columns_of(source)) if is_frame(source) else open_table(source)
    path, stems = table.path, [image_stem(image) for image in images]
    batches = list(table.batches())
    columns = {name: [cell for batch in batches for cell in batch.text(name)] for name in table.columns}
    keys = {name: [cell and image_stem(cell) for cell in cells] for name, cells in columns.items()}
    named = max(keys, key=lambda name: (len(set(keys[name]) & set(stems)), "patient" not in canonical(name)))
    others = [name for name in columns if name != named]
    likely = [name for name in others if re.fullmatch(PATIENT_WORDS, canonical(name))]
    if len(likely := likely or others) != 1:
        raise InputError(
            f"'{path}' needs a column of images and one named 'patient'. It has {listing(table.columns)}."
        )
    patients, wanted = dict[str, str](), set(stems)
    for stem, patient in zip(keys[named], columns[likely[0]], strict=True):
        if stem in wanted and patient and patients.setdefault(stem, canonical(patient)) != canonical(patient):
            raise InputError(f"'{path}' gives two patients for the image '{stem}'. Keep one row.")
    if missing := [image.name for image, stem in zip(images, stems, strict=True) if stem not in patients]:
        raise InputError(f"'{path}' gives no patient for {listing(missing)}. Give each a row below a header.")
    return np.unique([patients[stem] for stem in stems], return_inverse=True)[1].tolist()
