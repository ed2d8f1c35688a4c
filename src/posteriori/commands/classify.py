"""Applying a model."""

from dataclasses import replace
from os import PathLike
from typing import Any

from posteriori.atomic import PathName
from posteriori.commands.models import ready
from posteriori.commands.rules import cost_table
from posteriori.data.dataset import Dataset
from posteriori.data.files import FolderData, SceneData
from posteriori.data.opening import open_data
from posteriori.data.options import Bands, ReadOptions, Source
from posteriori.decisions import Costs, Priors
from posteriori.decisions.priors import are_to_estimate
from posteriori.engine.files import classify_part
from posteriori.engine.folders import FolderJob
from posteriori.engine.memory import classify_in_memory
from posteriori.engine.priors import estimate_priors
from posteriori.engine.sinks import WriteOptions
from posteriori.engine.sizes import MinSize
from posteriori.engine.volumes import classify_volume
from posteriori.engine.workers import start_workers
from posteriori.errors import InputError, warn
from posteriori.io.formats import is_array, suffix
from posteriori.model import Model, ModelLike
from posteriori.model.classes import ByLabel
from posteriori.model.merged import Merged, Merges
from posteriori.report.results import priors_in_words
from posteriori.threads import Workers


def classify(
    model: ModelLike,
    inputs: Source,
    output: PathName | None = None,
    *,
    probabilities: PathName | bool | None = None,
    confidence: PathName | bool | None = None,
    risk: PathName | bool | None = None,
    overlay: PathName | None = None,
    measure: PathName | None = None,
    zones: Source = None,
    objects: PathName | None = None,
    format: str | None = None,
    priors: Priors | Source = None,
    costs: Costs | PathName | None = None,
    reject: float | None = None,
    smooth: float | None = None,
    merge: Merges | None = None,
    min_size: int | str | None = None,
    colours: str | ByLabel | None = None,
    rejected_label: str | int | None = None,
    novel_label: str | int | None = None,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    check_units: bool = True,
    encoder: PathName | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    window_size: int | None = None,
    cog: bool = False,
    skip_existing: bool = False,
    overwrite: bool = False,
) -> Any:
    """Apply a model to a scene, an image, a folder of images, a table, an array or a data frame.

    Parameters
    ----------
    model : Model, path-like or estimator
        A model, its file, or any fitted scikit-learn classifier.
    inputs : path-like, list of path-like, array or data frame
        As `train` takes them.
    output : path-like, optional
        A map (.tif, .png), regions (.geojson, .gpkg), a table, or a folder for a folder of images. Arrays and
        data frames need none.
    probabilities, confidence, risk : path-like or bool, optional
        Where to write each class's posterior, the largest one, and each decision's expected cost. Without an
        `output`, True adds them to the result.
    overlay : path-like, optional
        Where to draw the map over the image, as PNG or JPEG.
    measure : path-like, optional
        A table to write, with the pixels, share and area of each class in each image.
    zones : path-like or GeoDataFrame, optional
        Polygons, each of which gets its own rows in `measure`.
    objects : path-like, optional
        A table to write, with a row for each connected region: its class, size, perimeter, centroid, confidence
        and the mean of each band.
    format : {"png", "tif", "geojson"}, optional
        The form of a folder's maps. By default png, and tif for slides and scenes.
    priors : str, mapping, sequence, path-like or array, optional
        As `Model.with_priors` takes them, or a raster or array with a band for each class. With "estimate",
        they are the class shares of the rows, found by EM. Pixels are refused.
    costs : path-like, array-like, DataFrame or mapping, optional
        True classes as rows, and decisions as columns. A column that is no class, such as "refer", is a decision too.
    reject : float, optional
        Give no class where the largest posterior is below this.
    smooth : float, optional
        The sigma with which to blur the posteriors, in pixels, in place of the model's use of neighbours.
        0 decides each pixel alone.
    merge : mapping, str or list of str, optional
        Classes whose posteriors are added before the decision: {"open": ["grass", "hay"]} or "open=grass+hay".
        Priors are for the model's own classes, and costs and colours for the merged ones.
    min_size : int or str, optional
        Absorb smaller regions into their neighbours: a number of pixels, or an area such as "0.5ha".
    colours : str or mapping, optional
        The colours of some classes or other decisions in the legend, as in "water=#0072b2,forest=darkgreen".
    rejected_label, novel_label : str or int, optional
        What a table shows for those rows. By default −1 and −2, or "rejected" and "novel" beside names.
    bands, mask, nodata, resolution, keep_clouds : optional
        How the pixels are read, as in `train`.
    missing : {"nodata", "marginalize"}, optional
        Whether a pixel that lacks some bands gets no class, or is classified by the others. By default, as in
        training.
    check_units : bool, default=True
        Whether to refuse input that lies mostly outside the training data, and warn of a smaller shift.
    encoder : str or path-like, optional
        Where the model's encoder is on this machine: its folder, or its id on Hugging Face to download it.
    threads : int, optional
        How many threads to use. By default, every core.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster.
    window_size : int, optional
        The side of the windows that are read, in pixels.
    cog : bool, default=False
        Whether to write cloud-optimised GeoTIFFs.
    skip_existing : bool, default=False
        Whether to leave out the images of a folder whose outputs exist.
    overwrite : bool, default=False
        Whether to replace outputs that exist.

    Returns
    -------
    dict, array or data frame
        With an `output`, how much each class got. Otherwise a data frame gains a column "predicted", and an
        array gives the map in its own form, lazy if it is; with more layers, a Dataset or dict of "map" and those.
        Estimated priors are under "priors" or, without an `output`, in a `PosterioriWarning`.

    Raises
    ------
    InputError
        If some images of a folder fail, the others are finished first, and the error has a `result`.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> model = po.Model.given(po.Gaussian.given(means=[[0, 0], [4, 4]], covariances=[np.eye(2)] * 2))
    >>> scene = np.array([[[0, 1, 5]], [[1, 0, 3]]])  # two bands of 1 × 3 pixels
    >>> po.classify(model, scene).tolist()
    [[0, 0, 1]]
    >>> [each["count"] for each in po.classify(model, scene, "map.tif")["classes"]]
    [2, 1]
    """
    sources, prior_raster = [model, costs, zones], priors if _is_raster(priors) else None
    if zones is not None and measure is None:
        raise InputError("--zones divides the table of --measure. Give that too.")
    least = None if min_size is None else MinSize.of(min_size)
    scoring = _scoring(ready(model, encoder), priors, smooth)
    _check_finishing(scoring, merge, least, costs)
    model = _deciding(scoring, merge, costs, reject, colours)
    reading = ReadOptions(
        bands, mask, nodata, resolution, keep_clouds, missing, window_size, prior_raster, check_units
    )
    data = open_data(inputs, reading, scoring)
    data.check(
        smooth=smooth or None, overlay=overlay, measure=measure, objects=objects, format=format, cog=cog
    )
    data.check(skip_existing=skip_existing, scheduler=scheduler, min_size=min_size, colours=colours)
    data.check(rejected_label=rejected_label, novel_label=novel_label)
    wanted = {"probabilities": probabilities, "confidence": confidence, "risk": risk}
    layers = {name: path for name, path in wanted.items() if path}
    for name in layers:
        model.require_probabilities(f"--{name}")
    writes = overlay or measure or objects or cog or any(path is not True for path in layers.values())
    if output is None and (writes or not data.in_memory):
        raise InputError("Classifying files, or writing any, needs an output. Give its path.")
    given = {"map": output, **layers, "overlay": overlay}
    if output is not None and True in given.values():
        raise InputError("With an output, every layer is written. Give each a path in place of True.")
    writing = WriteOptions(
        paths={name: path for name, path in given.items() if isinstance(path, str | PathLike)},
        rejected_label=rejected_label,
        novel_label=novel_label,
        measure=measure,
        format=format,
        cog=cog,
        skip_existing=skip_existing,
        overwrite=overwrite,
        min_size=least,
        zones=zones,
        objects=objects,
    )
    with start_workers(threads, scheduler) as workers:
        estimated = {}
        if are_to_estimate(priors):
            scoring, estimated["priors"] = estimate_priors(scoring, data, workers)
            model = _deciding(scoring, merge, costs, reject, colours)
        if output is not None:
            return _to_files(model, data, writing, sources + data.sources(), workers) | estimated
        if estimated:  # an array has no room for them
            warn(priors_in_words(estimated["priors"]))
        results = [classify_in_memory(model, part, tuple(layers), least, workers) for part in data.parts()]
    return data.with_model(model).wrap(results, rejected_label, novel_label)


def _to_files(
    model: Model, data: Dataset, writing: WriteOptions, sources: Source, workers: Workers
) -> dict[str, Any]:
    if isinstance(data, FolderData):
        return FolderJob(model, data, writing, sources).run(workers)
    if isinstance(data, SceneData):
        return classify_volume(model, data.parts(), writing, sources, workers)[0]
    return classify_part(model, data.only_part("An output"), writing, sources, workers)[0]


def _scoring(model: Model, priors: Any, smooth: float | None) -> Model:
    """The model with the options that change its posteriors."""
    if _is_raster(priors):
        model.require_probabilities("Changing the priors")
        model.check_unfrozen("Changing the priors")
        model = model.without_cutoff
    elif priors is not None and not are_to_estimate(priors):
        model = model.with_priors(priors)
    return model if smooth is None else model.with_smoothing(smooth)


def _check_finishing(model: Model, merge: Merges | None, least: MinSize | None, costs: Costs) -> None:
    for flag, given in ("--merge", merge), ("--min-size", least):
        if given and model.rule.threshold:
            raise InputError(
                f"{flag} changes the decisions, which would void this model's calibrated cap on its error rate. "
                "Leave it out, or train a model without a cap."
            )
    if merge and model.rule.costs is not None and costs is None:
        raise InputError(
            "The model's costs are for its classes before --merge. Give --costs for the merged ones."
        )


def _deciding(
    model: Model, merge: Merges | None, costs: Costs, reject: float | None, colours: str | ByLabel | None
) -> Model:
    """The model with the options that say what becomes of its posteriors."""
    if merge:
        model = Merged.of(model, merge)
    if costs is not None:
        model = model.with_costs(cost_table(costs, model.classes))
    if reject is not None:
        model = model.with_reject(reject)
    return replace(model, classes=model.classes.recolored(colours)) if colours else model


def _is_raster(priors: Priors | Source) -> bool:
    """Shares end in a pair such as a=0.4; a raster's name ends in a suffix such as .tif."""
    if is_array(priors):
        return getattr(priors, "ndim", None) != 1
    if not isinstance(priors, str):
        return isinstance(priors, PathLike)
    return suffix(priors)[1:2].isalpha() and "=" not in suffix(priors)
