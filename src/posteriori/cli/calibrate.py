from pathlib import Path
from typing import Annotated

import posteriori
from posteriori.cli import options as o
from posteriori.report.rules import describe_calibration


def calibrate(
    model: o.ModelPath,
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
    positive: o.Positive = None,
    false_alarm: o.FalseAlarm = None,
    miss: o.Miss = None,
    control: o.Control = None,
    delta: o.Delta = None,
    novelty: o.Novelty = None,
    reject: o.Reject = None,
    costs: o.Costs = None,
    priors: o.Priors = None,
    smooth: o.Smooth = None,
    resolution: o.Resolution = None,
    bands: o.Bands = None,
    mask: o.Mask = None,
    nodata: o.Nodata = None,
    check_units: o.CheckUnits = True,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Set a cap or a novelty floor on labels that the model has not seen.

    \b
    Example:
      posteriori calibrate model.json new.csv --positive tumour --miss 0.05 -o capped.json
    """
    calibrated = posteriori.calibrate(**o.arguments(locals()))
    o.show(posteriori.inspect(calibrated), describe_calibration, as_json)
