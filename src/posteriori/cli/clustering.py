"""The command `cluster`."""

from typing import Any

import posteriori
from posteriori.cli import options as o
from posteriori.cli.app import command, show, summary_to_show, tell_written
from posteriori.cli.options import option, output
from posteriori.cli.streams import warnings_last
from posteriori.report.text import describe


@command(
    inputs=o.INPUTS,
    k=option("N", "How many clusters to find. [default: chosen by BIC]", int, "-k"),
    output=output("PATH", "The model file to write."),
    ignore=o.LABELS["ignore"],
    seed=option("S", "Another seed starts the search elsewhere. [default: 0]", int, default=0),
    **o.PIXELS,
    missing=option(
        "HOW", "For a pixel that lacks some bands: nodata or marginalize. [default: what most pixels need]"
    ),
    overwrite=o.OVERWRITE,
    as_json=o.JSON,
)
def cluster(as_json: bool, **options: Any) -> None:
    """Find clusters without labels, as a model for `classify`.

    \b
    Example:
      posteriori cluster B*.tif -o clusters.json
      posteriori classify clusters.json B*.tif -o map.tif
    """
    with warnings_last():
        show(summary_to_show(posteriori.cluster(**options), as_json), describe, as_json)
        tell_written(options, "output", as_json, "\nWrote")
