"""Measuring a model, or a finished map or table from any program, against reference labels."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from posteriori.assessment.comparison import Comparison, compare_model
from posteriori.assessment.maps import Maps, compare_maps
from posteriori.assessment.measures import measures, with_names
from posteriori.assessment.summarizing import errors_of
from posteriori.assessment.tally import Tally
from posteriori.atomic import PathName, check_outputs
from posteriori.commands.models import ready
from posteriori.commands.rules import cost_table
from posteriori.data.labelling import label
from posteriori.data.opening import open_data
from posteriori.data.options import Bands, ClassNames, LabelOptions, ReadOptions, Source
from posteriori.data.scenes import only_scene
from posteriori.decisions import Costs, Rule
from posteriori.decisions.costs import cost_matrix, other_decisions
from posteriori.engine.workers import start_workers
from posteriori.errors import InputError, listing
from posteriori.io.raster import files_of
from posteriori.model import Classes, ModelLike, canonical
from posteriori.report.assessment import findings_of
from posteriori.report.verdict import in_words

UNWEIGHTED = "Only the area estimates weight the points by stratum. Quote their accuracies."


def assess(
    inputs: Source,
    labels: Source = None,
    *,
    model: ModelLike | None = None,
    probabilities: Source = None,
    positive: str | int | None = None,
    costs: Costs | PathName | None = None,
    areas: bool = False,
    report: PathName | None = None,
    report_names: bool = False,
    target: str | None = None,
    ignore: str | Sequence[str] | None = None,
    class_field: str | None = None,
    layer: str | None = None,
    group: Source = None,
    classes: ClassNames | None = None,
    unlabelled: float | str | None = None,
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
    overwrite: bool = False,
) -> dict[str, Any]:
    """Accuracy and its kin, with intervals that count whole polygons, images or groups.

    Parameters
    ----------
    inputs : path-like, list of path-like, array or data frame
        A map, a folder of maps, a table with a column "predicted", or an array of predictions. With a `model`,
        the data to classify first.
    labels : path-like, array or GeoDataFrame, optional
        The true classes, as `train` takes them.
    model : Model, path-like or estimator, optional
        A model, its file, or any fitted scikit-learn classifier.
    probabilities : path-like or array, optional
        A finished map's probabilities, with a band for each class.
    positive : str or int, optional
        The class to give misses and false alarms for.
    costs : path-like, array-like, DataFrame or mapping, optional
        True classes as rows, and decisions as columns. By default the model's. For a classified table, they
        also say which of its labels are decisions that are no class.
    areas : bool, default=False
        Whether to estimate the classes' areas, from labels that are a stratified sample of points.
    report : path-like, optional
        The HTML report to write.
    report_names : bool, default=False
        Whether the report may name files and folders of images. Otherwise images go by their number.
    target, ignore, class_field, layer, group, classes, unlabelled : optional
        How the labels are read, as in `train`.
    bands, mask, nodata, resolution, keep_clouds : optional
        How the pixels are read, as in `train`.
    missing : {"nodata", "marginalize"}, optional
        As in `classify`.
    check_units : bool, default=True
        Whether to refuse input that lies mostly outside the training data, and warn of a smaller shift.
    encoder : str or path-like, optional
        Where the model's encoder is on this machine: its folder, or its id on Hugging Face to download it.
    threads : int, optional
        How many threads to use. By default, every core.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster.
    overwrite : bool, default=False
        Whether to replace a report that exists.

    Returns
    -------
    dict
        What `posteriori assess --json` prints. Each measure has a "value" and an "interval".

    Examples
    --------
    >>> import pandas as pd
    >>> import posteriori as po
    >>> table = pd.DataFrame({"truth": ["oak", "oak", "ash", "ash"], "predicted": ["oak", "ash", "ash", "ash"]})
    >>> result = po.assess(table, target="truth")
    >>> result["accuracy"]["value"], result["confusion"]
    (0.75, [[2, 0], [1, 1]])
    """
    if model is None and (encoder or missing):
        raise InputError(
            "--encoder and --missing say how a model is applied. Give --model, or leave them out."
        )
    source, model = model, None if model is None else ready(model, encoder)
    data = open_data(
        inputs,
        ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing, check_units=check_units),
        model,
    )
    labelling = LabelOptions(labels, target, ignore, class_field, layer, group, classes, unlabelled)
    data.check(**vars(labelling), scheduler=scheduler)
    sources = [source, *data.sources(), labels, group, probabilities, costs]
    check_outputs([report], overwrite, files_of(sources))
    one_map = model is None and not (data.is_table or data.is_folder)
    if areas and not one_map:
        raise InputError("--areas needs one finished map. Run `classify`, and assess that without --model.")
    if probabilities is not None and not (one_map and len(data.parts()) == 1):
        raise InputError(
            "--probabilities goes with one finished map of one plane. Leave it out: a model gives its own, "
            "and a table has them in columns named p_<class>."
        )
    with start_workers(threads, scheduler) as workers:
        estimates: dict[str, Any] = {}
        if areas:
            from posteriori.assessment.areas import estimate_areas  # which loads Shapely

            estimates["areas"] = estimate_areas(only_scene(data, "--areas"), labelling)
        maps: Maps = ()
        if model is not None:
            labelled = label(data, labelling, workers, remember=not model.context.spatial)
            comparison = compare_model(model, labelled)
        elif data.is_table:
            from posteriori.assessment.tables import TableData, compare_table  # which loads Polars

            comparison = compare_table(cast(TableData, data), labelling, partial(_decisions, costs))
        else:
            data = data.with_options(finished=True)
            maps = cast(Maps, data.labelled_parts(labelling))
            comparison = compare_maps(maps, labelling, probabilities, positive, workers)
        result = _measured(comparison, Rule() if model is None else model.rule, positive, costs) | estimates
        if areas:
            result["notes"].append(UNWEIGHTED)
        result |= in_words(findings_of(result))
        if report is not None:
            from posteriori.report import writing  # which loads Matplotlib

            if model is None:
                page = writing.finished_page(result, data, maps, labelling.names, report_names=report_names)
            else:
                page = writing.model_page(result, data, labelled, model, report_names=report_names)
            writing.write_page(page, report, overwrite)
    return result


def _measured(
    comparison: Comparison, rule: Rule, positive: str | int | None, costs: Costs | PathName | None
) -> dict[str, Any]:
    """The positive class and the costs are the rule's, unless they are given."""
    classes, cases, case, group, notes, warnings, images = comparison
    place = rule.threshold.positive if rule.threshold else None
    if positive is not None:
        place = classes.find(positive)
    matrix = rule.costs if rule.costs is not None and len(rule.costs) == len(classes) else None
    if costs is None and matrix is not rule.costs:
        notes.append("The model's costs lack some of these classes, so there is no mean cost. Give --costs.")
    if costs is not None:
        matrix = _matrix(cost_table(costs, classes), classes)
    tally = Tally.of(cases, len(classes), matrix, len(classes.decisions))
    result = with_names(measures(tally, classes, place, images), classes.decisions)
    if "positive" in result:
        result["errors"] = errors_of(result, result["positive"])
    return result | {"row": case, "unit": group, "notes": notes, "warnings": warnings}


def _decisions(costs: Costs | PathName | None, classes: Classes) -> tuple[str, ...]:
    return () if costs is None else other_decisions(cost_table(costs, classes), classes)


def _matrix(costs: Costs, classes: Classes) -> np.ndarray:
    """The columns are in the order of the outcomes. Any decisions that nothing assessed can take come last."""
    matrix = cost_matrix(costs, classes)
    columns = {canonical(name): j for j, name in enumerate(other_decisions(costs, classes), len(classes))}
    if absent := [name for name in classes.decisions if canonical(name) not in columns]:
        raise InputError(
            f"The costs have no column for the decision {listing(absent)}. Add one of that name."
        )
    own = [columns.pop(canonical(name)) for name in classes.decisions]
    return matrix[:, [*range(len(classes)), *own, *columns.values()]]
