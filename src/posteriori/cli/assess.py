from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import posteriori
from posteriori.cli import options as o


def assess(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...",
            help="A map, a folder of maps, or a table with a column 'predicted'. With --model, what to classify.",
        ),
    ],
    labels: o.Labels = None,
    model: Annotated[Path | None, o.text("PATH", "Classify INPUT with this model first.")] = None,
    probabilities: Annotated[
        str | None, o.text("PATH", "The map's probabilities, with a band for each class.")
    ] = None,
    areas: Annotated[
        bool, Option("--areas", help="Estimate the classes' areas from a stratified sample of points.")
    ] = False,
    report: Annotated[Path | None, o.text("PATH", "Write a self-contained HTML report.")] = None,
    positive: Annotated[str | None, o.text("CLASS", "The class to give misses and false alarms for.")] = None,
    costs: o.Costs = None,
    target: o.Target = None,
    ignore: o.Ignore = None,
    class_field: o.ClassField = None,
    layer: o.Layer = None,
    group: o.Group = None,
    classes: o.Classes = None,
    unlabelled: o.Unlabelled = None,
    resolution: o.Resolution = None,
    bands: o.Bands = None,
    mask: o.Mask = None,
    nodata: o.Nodata = None,
    check_units: o.CheckUnits = True,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Measure a map, a classified table or a model against reference labels.

    \b
    Examples:
      posteriori assess map.tif --labels points.gpkg --areas --report report.html
      posteriori assess new.csv --target diagnosis --model model.json
    """
    result = posteriori.assess(**o.arguments(locals()))
    from posteriori.report.assessment import describe_assessment

    o.show(result, describe_assessment, as_json)
