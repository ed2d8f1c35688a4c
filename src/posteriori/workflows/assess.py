"""Measuring a model, or a finished map or table from any program, against reference labels."""

from collections.abc import Sequence
from typing import Any

from posteriori.assessment.measures import measures
from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError
from posteriori.io.rasters import gdal
from posteriori.model.external import as_model
from posteriori.workflows.assess_outcomes import Assessed, Question
from posteriori.workflows.cluster import absolute, connect
from posteriori.workflows.sources import Source


def assess(
    inputs: PathName | Sequence[PathName],
    labels: PathName | None = None,
    *,
    model: Any = None,
    probabilities: PathName | None = None,
    positive: Any = None,
    costs: Any = None,
    areas: bool = False,
    report: PathName | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **where: Any,
) -> dict[str, Any]:
    """Accuracy and its kin, with intervals that resample whole polygons, images or groups.

    With a `model`, the inputs are classified first. Without one, they are a map, a folder of maps, or a
    table with a column `predicted`. The options are those of `posteriori assess`; `where` is as in `train`.
    """
    source = Source(inputs, labels, **where)
    if scheduler is not None:
        source.inputs = list(map(absolute, source.inputs))
        source.labels, source.mask = absolute(source.labels), absolute(source.mask)
    Outputs([report], overwrite=overwrite, inputs=[model, *source.paths, probabilities, costs])
    one_map = model is None and not (source.is_table or source.is_folder)
    if areas and not one_map:
        raise InputError(
            "--areas needs one finished map. Run `classify`, and assess its map without --model."
        )
    if probabilities is not None and not one_map:
        raise InputError(
            "--probabilities goes with one finished map. Leave it out: a model gives its own, "
            "and a table has them in columns named p_<class>."
        )
    model, extras = None if model is None else as_model(model), {}
    with gdal(), connect(scheduler) as cluster:
        if model is not None and source.names:
            from posteriori.workflows.assess_model import name_ids

            model = name_ids(source, model)
        if areas:
            from posteriori.workflows.areas import estimate_areas

            extras["areas"] = estimate_areas(source.inputs[0], source)
        found = _count(source, model, probabilities, Question(positive, costs, threads, cluster))
    if areas:
        found.notes.append("Only the area estimates weight the points by stratum. Quote their accuracies.")
    told = {name: getattr(found, name) for name in ("row", "unit", "notes", "warnings")}
    result = measures(found.tally, found.classes, found.positive) | told | extras
    if report is not None:
        from posteriori.workflows.reporting import write_report

        write_report(report, result, source=source, model=model, overwrite=overwrite)
    return result


def _count(source: Source, model: Any, probabilities: PathName | None, question: Question) -> Assessed:
    """Each kind of input loads only its own libraries."""
    if model is not None:
        from posteriori.workflows.assess_model import assess_model

        return assess_model(source, model, question)
    if source.is_table:
        from posteriori.workflows.assess_table import assess_table

        return assess_table(source, question)
    from posteriori.workflows.assess_map import assess_map

    return assess_map(source, probabilities, question)
