from pathlib import Path
from typing import Annotated

from typer import Option

import posteriori
from posteriori.cli import options as o
from posteriori.report.results import describe_result


def classify(
    model: o.ModelPath,
    inputs: o.Inputs,
    output: Annotated[
        Path,
        o.text(
            "PATH", "A map (.tif, .png), regions (.geojson, .gpkg), a table or a folder.", "-o", "--output"
        ),
    ],
    probabilities: Annotated[Path | None, o.text("PATH", "Also write each class's posterior.")] = None,
    confidence: Annotated[Path | None, o.text("PATH", "Also write the largest posterior.")] = None,
    risk: Annotated[Path | None, o.text("PATH", "Also write each decision's expected cost.")] = None,
    overlay: Annotated[
        Path | None, o.text("PATH", "Also draw the map over the image, as PNG or JPEG.")
    ] = None,
    measure: Annotated[
        Path | None, o.text("TABLE", "Also write each class's pixels, share and area.")
    ] = None,
    format: Annotated[
        str | None,
        o.text("FORM", "For a folder: png, tif or geojson. [default: png; tif for slides and scenes]"),
    ] = None,
    priors: Annotated[
        str | None,
        o.text("PRIORS", "'equal', 'sample', forest=0.6,water=0.4, or a raster with a band for each class."),
    ] = None,
    costs: o.Costs = None,
    reject: o.Reject = None,
    smooth: o.Smooth = None,
    rejected_label: Annotated[
        str | None, o.text("LABEL", "For rejected rows of a table. [default: rejected or -1]")
    ] = None,
    novel_label: Annotated[
        str | None, o.text("LABEL", "For novel rows of a table. [default: novel or -2]")
    ] = None,
    bands: o.Bands = None,
    mask: o.Mask = None,
    nodata: o.Nodata = None,
    resolution: o.Resolution = None,
    missing: Annotated[
        str, o.text("HOW", "For a pixel that lacks some bands: nodata (the default) or marginalize.")
    ] = "nodata",
    check_units: o.CheckUnits = True,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    window_size: Annotated[int | None, o.text("PIXELS", "The side of the windows that are read.")] = None,
    cog: Annotated[bool, Option("--cog", help="Write cloud-optimised GeoTIFFs, with overviews.")] = False,
    skip_existing: Annotated[
        bool, Option("--skip-existing", help="For a folder: leave out images whose outputs exist.")
    ] = False,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Apply a model to a scene, an image, a folder of images or a table.

    \b
    Example:
      posteriori classify model.json B*.tif -o map.tif --confidence confidence.tif
      posteriori classify model.json images/ -o maps/ --overlay overlays/
    """
    arguments = o.arguments(locals())
    from posteriori.engine.folders import IncompleteError

    try:
        o.show(posteriori.classify(**arguments), describe_result, as_json)
    except IncompleteError as error:
        o.show(error.result, describe_result, as_json)
        raise
