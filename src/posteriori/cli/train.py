from pathlib import Path
from typing import Annotated

import posteriori
from posteriori.cli import options as o
from posteriori.report.text import describe


def train(
    inputs: o.Inputs,
    output: Annotated[Path, o.text("PATH", "The model file to write.", "-o", "--output")],
    labels: o.Labels = None,
    class_field: o.ClassField = None,
    layer: o.Layer = None,
    group: o.Group = None,
    classes: o.Classes = None,
    unlabelled: o.Unlabelled = None,
    method: Annotated[str, o.text("NAME", "auto (the default), maxlik, gaussian or pooled.")] = "auto",
    priors: o.Priors = None,
    bands: o.Bands = None,
    mask: o.Mask = None,
    nodata: o.Nodata = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Train a model, and say how well it does on held-out labels.

    \b
    Example:
      posteriori train B*.tif --labels fields.gpkg --class-field crop -o model.json
    """
    model = posteriori.train(**o.arguments(locals()))
    o.show(posteriori.inspect(model), describe, as_json)
