"""Applying a model to files."""

import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import InputError, unknown
from posteriori.io.cubes import is_array
from posteriori.io.formats import is_table, suffix
from posteriori.io.rasters import gdal
from posteriori.io.scenes import as_list
from posteriori.model import Model
from posteriori.model.external import as_model
from posteriori.workflows.classify_array import classify_array
from posteriori.workflows.classify_scene import SceneClassifier
from posteriori.workflows.cluster import absolute, connect
from posteriori.workflows.rule_options import cost_table


def classify(
    model: Any,
    inputs: Any,
    output: PathName | None = None,
    *,
    probabilities: Any = None,
    confidence: Any = None,
    risk: Any = None,
    overlay: PathName | None = None,
    format: str | None = None,
    priors: Priors | PathName | None = None,
    costs: Any = None,
    reject: float | None = None,
    smooth: float | None = None,
    rejected_label: Any = None,
    novel_label: Any = None,
    bands: str | Sequence[Any] | None = None,
    mask: PathName | int | None = None,
    nodata: float | None = None,
    resolution: float | None = None,
    missing: str = "nodata",
    check_units: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    window_size: int | None = None,
    cog: bool = False,
    skip_existing: bool = False,
    overwrite: bool = False,
) -> Any:
    """Classify a scene, an image, a folder of images or a table, and return how much each class got.

    `model` is a `Model`, the path of one, or any fitted scikit-learn classifier. The options are those of
    `posteriori classify`. If some images of a folder fail, the others are finished, and the `InputError` that
    follows has a `result`.

    A NumPy, Dask or xarray input takes no `output`. It gives the map in its own form, lazy if it is; with
    `probabilities=True` or the like, a Dataset or dict of "map" and those.
    """
    source, model, inputs = model, as_model(model), inputs if is_array(inputs) else as_list(inputs)
    prior_raster = priors if _names_a_file(priors) else None
    if prior_raster is not None:
        model.require_probabilities("Changing the priors")
        model.check_unfrozen("Changing the priors")
    model = _adjusted(model, priors if prior_raster is None else None, costs, reject, smooth)
    if resolution is not None and not 0 < resolution < math.inf:
        raise InputError(f"The resolution must be above zero, in micrometres, not {resolution}.")
    if missing not in ("nodata", "marginalize"):
        raise unknown("choice for --missing", missing, ["nodata", "marginalize"])
    extras = {"probabilities": probabilities, "confidence": confidence, "risk": risk}
    paths: dict[str, Any] = {"map": output} | {name: path for name, path in extras.items() if path}
    for name in list(paths)[1:]:
        model.require_probabilities(f"--{name}")
    if is_array(inputs):
        if scheduler is not None or cog or skip_existing:
            raise InputError(
                "`scheduler`, `cog` and `skip_existing` are for files. A lazy array runs where it is computed."
            )
        if any(
            each is not None
            for each in (output, overlay, format, mask, prior_raster, resolution, window_size)
        ):
            raise InputError(
                "An array gives an array. Leave out `output` and the options for files, and save the result."
            )
        options: dict[str, Any] = {
            "keep_gaps": missing == "marginalize",
            "check_units": check_units,
            "threads": threads,
        }
        return classify_array(model, inputs, tuple(paths)[1:], bands=bands, nodata=nodata, **options)
    if output is None:
        raise InputError("Classifying files needs an output. Give its path.")
    paths |= {"overlay": overlay} if overlay else {}
    if scheduler is not None:
        inputs, mask, prior_raster = list(map(absolute, inputs)), absolute(mask), absolute(prior_raster)
    sources = [source, *inputs, costs, prior_raster, mask]
    folder = len(inputs) == 1 and _holds_images(inputs[0])
    if format is not None and not folder:
        raise InputError(
            "--format is for a folder of images. For one file, the output's suffix picks the form."
        )
    if skip_existing and not folder:
        raise InputError("--skip-existing is for a folder of images. Leave it out.")

    if any(map(is_table, inputs)):
        if (
            cog
            or len(inputs) > 1
            or any(
                each is not None
                for each in (bands, mask, nodata, window_size, prior_raster, overlay, resolution)
            )
        ):
            raise InputError(
                "A table must be the only input, and takes no options for bands, masks, windows, rasters or images."
            )
        if model.context.spatial:
            raise InputError(
                "A table's rows have no neighbours. Leave out --smooth, and use a model without spatial context."
            )
        from posteriori.workflows.classify_table import classify_table

        outcomes = model.outcomes(rejected_label, novel_label)
        distinct = {Path(path).resolve(): path for path in paths.values()}.values()
        with Outputs(distinct, overwrite=overwrite, inputs=sources) as outputs, connect(scheduler) as cluster:
            return classify_table(model, inputs[0], paths, outcomes, outputs, threads, cluster)

    classifier = SceneClassifier(
        model,
        bands=bands,
        mask=mask,
        nodata=nodata,
        resolution=resolution,
        keep_gaps=missing == "marginalize",
        prior_raster=prior_raster,
        check_units=check_units,
        window_size=window_size,
        overwrite=overwrite,
        sources=sources,
        cog=cog,
    )
    with gdal(), connect(scheduler) as cluster:
        classifier = replace(classifier, cluster=cluster)
        if folder:
            from posteriori.workflows.classify_folder import classify_folder

            return classify_folder(classifier, Path(inputs[0]), paths, format, threads, skip_existing)
        return classifier.run(classifier.open(inputs), paths, threads)


def _adjusted(model: Model, priors: Any, costs: Any, reject: float | None, smooth: float | None) -> Model:
    if priors is not None:
        model = model.with_priors(priors)
    if costs is not None:
        model = model.with_costs(cost_table(costs, model.classes))
    if reject is not None:
        model = model.with_reject(reject)
    return model if smooth is None else model.with_smoothing(smooth)


def _holds_images(path: Any) -> bool:
    """Some rasters are folders too."""
    return Path(path).is_dir() and Path(path).suffix.lower() not in (".zarr", ".safe", ".gdb")


def _names_a_file(priors: Any) -> bool:
    """Shares end in a number; a raster's name ends in a suffix such as .tif."""
    return isinstance(priors, PathLike) or (isinstance(priors, str) and suffix(priors)[1:2].isalpha())
