import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import posteriori
from posteriori.cli import options as o
from posteriori.report.text import describe

METHODS = (
    "auto (the default) chooses by cross-validation. Generative: maxlik, gaussian, pooled, naive, bernoulli, "
    "mixture, kernel, histogram. Discriminative: logistic. Labels only: fisher, perceptron. Baseline: prior."
)


def train(
    inputs: o.Inputs,
    output: Annotated[Path, o.text("PATH", "The model file to write.", "-o", "--output")],
    labels: o.Labels = None,
    target: o.Target = None,
    ignore: o.Ignore = None,
    class_field: o.ClassField = None,
    layer: o.Layer = None,
    group: o.Group = None,
    classes: o.Classes = None,
    unlabelled: o.Unlabelled = None,
    report: Annotated[Path | None, o.text("PATH", "Also write a report, as one HTML page.")] = None,
    method: Annotated[str, o.text("NAME", METHODS)] = "auto",
    priors: o.Priors = None,
    positive: o.Positive = None,
    false_alarm: o.FalseAlarm = None,
    miss: o.Miss = None,
    control: o.Control = None,
    delta: o.Delta = None,
    novelty: o.Novelty = None,
    reject: o.Reject = None,
    costs: o.Costs = None,
    features: Annotated[
        bool | None,
        Option(
            "--features/--no-features",
            help="Add blurs and local deviations. [default: tried for images]",
            show_default=False,
        ),
    ] = None,
    scales: Annotated[
        str | None, o.text("SIGMAS", "The sigmas of those features, in pixels. [default: 2,8]")
    ] = None,
    normalize: Annotated[
        bool | None,
        Option(
            "--normalize/--no-normalize",
            help="Divide by each image's median colour. [default: tried for a folder]",
            show_default=False,
        ),
    ] = None,
    smooth: o.Smooth = None,
    resolution: o.Resolution = None,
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
      posteriori train images/ --labels masks/ --classes 0=normal,255=tumour -o model.json
      posteriori train biopsies.csv --target Class --ignore Id -o model.json --report report.html
    """
    model = posteriori.train(**o.arguments(locals()))
    record = posteriori.inspect(model)
    if sys.stdout.isatty() and not as_json:  # they are on the screen already; a saved summary keeps them
        record["warnings"] = []
    o.show(record, describe, as_json)
