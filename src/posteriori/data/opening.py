"""Choosing the kind of dataset that an input is."""

from collections.abc import Callable, Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path

from posteriori.data.dataset import Dataset
from posteriori.data.options import ReadOptions, Source, as_list
from posteriori.errors import InputError, warn
from posteriori.io.formats import is_array, is_frame, is_plain_folder, is_table
from posteriori.io.products import is_product, metadata_beside
from posteriori.model import Model


def _is_folder_of_images(inputs: Source) -> bool:
    """Some rasters are folders too."""
    if len(inputs) != 1 or not is_plain_folder(folder := Path(inputs[0])):
        return False
    return not (is_product(folder) or _holds_bands(folder))


def _is_plain_table(path: Source) -> bool:
    """A Landsat product has text files too."""
    return is_table(path) and not (is_product(path) or metadata_beside(path))


def _holds_bands(folder: Path) -> bool:
    from posteriori.io.raster.products import band_files  # which loads GDAL

    return bool(band_files(folder))


# The first kind that fits is taken. Its module is imported only then, so that each loads only its own libraries.
KINDS: list[tuple[Callable[[Source], bool], str]] = [
    (lambda inputs: is_frame(inputs) or getattr(inputs, "ndim", None) == 1, "tables.FrameData"),
    (is_array, "arrays.ArrayData"),
    (lambda inputs: any(map(_is_plain_table, inputs)), "tables.TableData"),
    (_is_folder_of_images, "files.FolderData"),
    (lambda inputs: True, "files.SceneData"),
]


def open_data(inputs: Source, options: ReadOptions, model: Model | None = None) -> Dataset:
    """The input as a dataset, with the bands or columns of a model if one is given."""
    if hasattr(inputs, "tocsr"):
        raise InputError(
            "A sparse matrix goes to an estimator, such as BayesClassifier. Here, give `.toarray()` of it, or a table "
            "with the texts themselves."
        )
    if not (is_frame(inputs) or is_array(inputs)):
        inputs = as_list(inputs) if isinstance(inputs, str | PathLike | Iterable) else []
        if not inputs or not all(isinstance(each, str | PathLike) for each in inputs):
            raise InputError("There is no input to read. Give files, a folder, one array or a data frame.")
    module, _, name = next(kind for fits, kind in KINDS if fits(inputs)).rpartition(".")
    data: Dataset = getattr(import_module(f"posteriori.data.{module}"), name)(inputs, options, model)
    data.check(**vars(options))
    if data.is_table and options.missing == "nodata":
        warn("--missing nodata is for pixels. A row with gaps is used, by the values that it has.")
    return data
