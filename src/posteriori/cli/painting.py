"""The command `studio`."""

from pathlib import Path
from typing import Any

import posteriori
from posteriori.cli import options as o
from posteriori.cli.app import command
from posteriori.cli.options import argument, flag, option


@command(
    inputs=argument(
        "INPUT...", "A raster, one for each band, a product, an image, a slide or a folder of images."
    ),
    labels=option("PATH", "Labels to begin from, as `train` takes them. They are never changed."),
    model=option("MODEL", "A model to show.", Path),
    output=option(
        "FOLDER", "Where the work is kept. [default: the input's name, with -studio]", Path, "-o", "--output"
    ),
    port=option("N", "The port to listen on. [default: any that is free]", int),
    browser=flag("--browser/--no-browser", "Open the page.", True),
    **{name: o.LABELS[name] for name in ("class_field", "layer", "classes", "unlabelled")},
    **o.PIXELS,
    missing=o.MISSING,
    check_units=o.CHECK_UNITS,
    encoder=o.ENCODER,
)
def studio(**options: Any) -> None:
    """Paint labels on a local page, and watch the map.

    \b
    Example:
      posteriori studio B*.tif
      posteriori studio slide.svs --labels outlines.geojson
    """
    posteriori.studio(**options)
