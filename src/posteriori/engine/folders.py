"""Mapping every image of a folder. One that fails does not stop the others."""

from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from posteriori.atomic import Drafts, PathName
from posteriori.data.files import FolderData
from posteriori.data.options import Source
from posteriori.engine.sinks import WriteOptions
from posteriori.engine.sinks.counts import Measurements
from posteriori.engine.sinks.maps import SUFFIXES
from posteriori.engine.volumes import LARGE, classify_volume
from posteriori.engine.workers import ClusterError
from posteriori.errors import IncompleteError, InputError, counted, unknown, warn
from posteriori.io.formats import NIFTI, is_table, output_stem, suffix
from posteriori.io.raster import files_of
from posteriori.model import Model
from posteriori.progress import tracked
from posteriori.threads import Workers

FORMATS = ("png", "tif", "geojson")
STACK = "stack"  # in place of a format, for an image that has several planes
SLIDES = (".svs", ".btf", ".ome.tif", ".ome.tiff")
HUGE = 2**26  # pixels, from which any image counts as a slide: viewers load a PNG whole


class FolderJob:
    """The `paths` of its options are folders."""

    def __init__(self, model: Model, data: FolderData, options: WriteOptions, sources: list[Source]) -> None:
        if options.cog and options.format not in (None, "tif"):
            raise InputError("--cog writes GeoTIFFs. Leave out --format.")
        if options.format not in (None, *FORMATS):
            raise unknown("format", options.format, FORMATS)
        if options.tables and options.skip_existing:
            flag = next(iter(options.tables))
            raise InputError(f"{flag} would lack the images that --skip-existing leaves out. Give just one.")
        self._model, self._data, self._options, self._sources = model, data, options, sources
        self._format = "tif" if options.cog else options.format
        self._stems = _stems(data.images)
        self._measured: dict[int, Measurements] = {}

    def run(self, workers: Workers) -> dict[str, Any]:
        options, images = self._options, self._data.images
        forms = [self._format] if self._format else ["png", "tif"]
        forms += [STACK] if "tif" in forms else []
        self._data.check_images()
        if options.zones is not None:
            from posteriori.io.vector.zones import check_zones  # which loads Shapely

            check_zones(options.zones)
        _make_folders(Path(self._data.inputs[0]), [Path(path) for path in options.paths.values()])
        skipped = {image for image in images if options.skip_existing and self._is_finished(image, forms)}
        todo = [i for i, image in enumerate(images) if image not in skipped]
        for form in forms:  # so that a refusal comes before any work
            every = [path for i in todo for path in self._paths(images[i], form).values()]
            sources = files_of(self._sources)
            drafts = Drafts([*every, *options.tables.values()], overwrite=options.overwrite, inputs=sources)

        with drafts, ExitStack() as cleanup:
            scratch = None
            if options.objects is not None:  # each image's wait on disk, beside the draft of their table
                scratch = Path(cleanup.enter_context(TemporaryDirectory(dir=drafts[options.objects].parent)))
            results = self._classify(todo, scratch, workers)
            self._write_tables(drafts, scratch)
        failed = [each for each in results if "error" in each]
        finished = [each for each in results if "error" not in each]
        result: dict[str, Any] = {"output": str(options.paths["map"]), "images": finished, "failed": failed}
        if options.skip_existing:
            result["skipped"] = [str(image) for image in images if image in skipped]
        if options.tables and len({each.get("area_unit") for each in finished}) > 1:
            warn(
                "The images are not all measured in the same units. Where an image does not state the size of its "
                "pixels, its areas are empty and its lengths are in pixels."
            )
        if failed:
            causes = " ".join(f"{Path(each['image']).name}: {each['error']}" for each in failed[:3])
            more = " The result lists the rest." if len(failed) > 3 else ""
            count = f"{len(failed)} of {counted(len(results), 'image')}"
            raise IncompleteError(f"{count} failed. {causes}{more}", result)
        return result

    def _classify(self, todo: list[int], scratch: Path | None, workers: Workers) -> list[dict[str, Any]]:
        """Small images side by side, and then each large one."""
        among_others = partial(self._one, scratch, workers.share(), False)
        with closing(Workers(workers.count).map(among_others, todo)) as running:
            small = list(tracked(running, "Classifying", len(todo)))
        return [done or self._one(scratch, workers, True, i) for i, done in zip(todo, small, strict=True)]

    def _write_tables(self, drafts: Drafts, scratch: Path | None) -> None:
        """Of the images that were finished."""
        options, finished = self._options, sorted(self._measured)
        if options.measure is not None:
            from posteriori.engine.sinks.measurements import write_measurements  # which loads Polars

            measured = {self._data.images[i].name: self._measured[i] for i in finished}
            keys = ["image"] if options.zones is None else ["image", "zone"]
            write_measurements(drafts[options.measure], self._model, measured, keys)
        if scratch and options.objects is not None:
            from posteriori.engine.sinks.objects import join_objects

            join_objects(drafts[options.objects], self._model, [scratch / f"{i}.parquet" for i in finished])

    def _paths(self, image: Path, form: str) -> dict[str, PathName]:
        stem, folders = self._stems[image], self._options.paths.items()
        usual = suffix(image)[1:] if form == STACK and suffix(image) in NIFTI and not self._format else "tif"
        endings = {"overlay": "tif"} if form == STACK else {"map": form, "overlay": "png"}
        return {name: Path(folder, f"{stem}.{endings.get(name, usual)}") for name, folder in folders}

    def _is_finished(self, image: Path, forms: list[str]) -> bool:
        """An output has its name only once it is whole."""
        return any(all(Path(path).is_file() for path in self._paths(image, form).values()) for form in forms)

    def _one(self, scratch: Path | None, workers: Workers, alone: bool, i: int) -> dict[str, Any]:
        """Empty for a large image or a stack, which should wait until it has the workers to itself."""
        image, in_bytes = self._data.images[i], self._model.classes.codes.classes.dtype == np.uint8
        try:
            volume = self._data.volume(i)
            volume.among_others = len(self._data.images) > 1
            scene = volume[0]
            pixels = scene.grid.width * scene.grid.height
            if not alone and (pixels > LARGE or len(volume) > 1):
                return {}
            plain = not (scene.grid.georeferenced or pixels > HUGE or image.name.lower().endswith(SLIDES))
            form = self._format or ("png" if plain and in_bytes else "tif")
            if (len(volume) > 1 or suffix(image) in NIFTI) and self._format in (None, "tif"):
                form = STACK
            elif len(volume) > 1:
                raise InputError(f"A stack cannot be written as {form}. Leave out --format, or give tif.")
            paths = self._paths(image, form)
            objects = scratch / f"{i}.parquet" if scratch else None
            options = replace(self._options, paths=paths, measure=None, objects=objects)
            result, self._measured[i] = classify_volume(
                self._model, volume, options, [], workers, progress=alone
            )
        except ClusterError:
            raise
        except (InputError, OSError) as error:
            result = {"error": str(error)}
        return {"image": str(image), **result}


def _stems(images: list[Path]) -> dict[Path, str]:
    """What each image's outputs are called. Where stems clash, as for a.jpg and a.png, the whole name."""
    stems = {image: output_stem(image) for image in images}
    uses = Counter(name.casefold() for image, stem in stems.items() for name in (stem, image.name))
    return {image: image.name if uses[stem.casefold()] > 1 else stem for image, stem in stems.items()}


def _make_folders(source: Path, folders: list[Path]) -> None:
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("Two outputs have the same folder. Give each a folder of its own.")
    for folder in folders:
        if folder.exists() and folder.samefile(source):
            raise InputError(f"'{folder}' holds the images. Choose another folder for the outputs.")
        if not folder.is_dir() and is_table(folder):
            raise InputError(
                f"A folder of images gives a folder of maps. Name one, and give '{folder}' to --measure for a "
                "table of each image's areas."
            )
        names_a_file = folder.exists() or suffix(folder) in SUFFIXES["map"] + SUFFIXES["overlay"] + NIFTI
        if names_a_file and not folder.is_dir():
            raise InputError(f"A folder of images gives a folder of outputs. Name one, not '{folder}'.")
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create '{folder}': {error.strerror}. Choose another place.") from None
