"""Mapping every image of a folder. One that fails does not stop the others."""

from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError, counted, unknown
from posteriori.io.image_sets import list_images
from posteriori.model.threads import on_threads, thread_count
from posteriori.workflows.classify_scene import SceneClassifier
from posteriori.workflows.cluster import ClusterError
from posteriori.workflows.map_forms import check_ids
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import IncompleteError

FORMATS = ("png", "tif", "geojson")
SLIDES = (".svs", ".btf", ".ome.tif", ".ome.tiff")
LARGE = 2**22  # pixels, from which an image has windows enough for every thread
HUGE = 2**26  # pixels, from which any image counts as a slide: viewers load a PNG whole


def classify_folder(
    classifier: SceneClassifier,
    folder: Path,
    paths: dict[str, PathName],
    format: str | None,
    threads: int | None,
    skip_existing: bool = False,
) -> dict[str, Any]:
    """`paths` are the folders of the maps and of the other outputs."""
    classes, threads = classifier.model.classes, thread_count(threads)
    if classifier.cog:
        if format not in (None, "tif"):
            raise InputError("--cog writes GeoTIFFs. Leave out --format.")
        format = "tif"
    if format is not None:
        if format not in FORMATS:
            raise unknown("format", format, FORMATS)
        check_ids(f".{format}", classes)
    stems = _stems(list_images(folder))
    _make_folders(folder, [Path(path) for path in paths.values()])

    def targets(image: Path, form: str) -> dict[str, PathName]:
        ends = {"map": form, "overlay": "png"}
        return {name: Path(path, f"{stems[image]}.{ends.get(name, 'tif')}") for name, path in paths.items()}

    def finished(image: Path) -> bool:
        """An output has its name only once it is whole."""
        return any(all(Path(path).is_file() for path in targets(image, form).values()) for form in forms)

    forms = [format] if format else ["png", "tif"]
    skipped = list(filter(finished, stems)) if skip_existing else []
    for image in skipped:
        del stems[image]
    for form in forms:  # so that a refusal comes before any work
        every = [path for image in stems for path in targets(image, form).values()]
        Outputs(every, overwrite=classifier.overwrite)

    def one(image: Path, alone: bool) -> dict[str, Any] | None:
        """None for a large image that should wait until it has the threads to itself."""
        try:
            scene = classifier.open(image)
            pixels = scene.grid.width * scene.grid.height
            if not alone and pixels > LARGE:
                return None
            plain = not (scene.grid.placed or pixels > HUGE or image.name.lower().endswith(SLIDES))
            form = format or ("png" if plain and classes.codes.classes.dtype == np.uint8 else "tif")
            result = classifier.run(scene, targets(image, form), threads if alone else 1, progress=alone)
        except ClusterError:
            raise
        except (InputError, OSError) as error:
            result = {"error": str(error)}
        return {"image": str(image), **result}

    at_once = threads if classifier.cluster is None else max(threads, min(classifier.cluster.slots, 32))
    with closing(on_threads(partial(one, alone=False), stems, at_once)) as running:
        small = list(tracked(running, len(stems), "Classifying"))
    results: list[Any] = [done or one(image, alone=True) for image, done in zip(stems, small, strict=True)]
    failed = [each for each in results if "error" in each]
    result: dict[str, Any] = {
        "output": str(paths["map"]),
        "images": [each for each in results if "error" not in each],
        "failed": failed,
    }
    if skip_existing:
        result["skipped"] = list(map(str, skipped))
    if failed:
        causes = " ".join(f"{Path(each['image']).name}: {each['error']}" for each in failed[:3])
        more = " The result lists the rest." * (len(failed) > 3)
        raise IncompleteError(
            f"{len(failed)} of {counted(len(results), 'image')} failed. {causes}{more}", result
        )
    return result


def _stems(images: list[Path]) -> dict[Path, str]:
    """What each image's outputs are called. Where stems clash, as for a.jpg and a.png, the whole name."""
    uses = Counter(name.casefold() for image in images for name in (image.stem, image.name))
    return {image: image.name if uses[image.stem.casefold()] > 1 else image.stem for image in images}


def _make_folders(source: Path, folders: list[Path]) -> None:
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("Two outputs have the same folder. Give each a folder of its own.")
    for folder in folders:
        if folder.exists() and folder.samefile(source):
            raise InputError(f"'{folder}' holds the images. Choose another folder for the outputs.")
        if not folder.is_dir() and (
            folder.exists() or folder.suffix.lower()[1:] in (*FORMATS, "jpg", "gpkg")
        ):
            raise InputError(
                f"A folder of images gives a folder of outputs. Name one in place of '{folder}'."
            )
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create '{folder}': {error.strerror}. Choose another place.") from None
