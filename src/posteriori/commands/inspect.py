"""What a model holds, and why it gives one row or pixel its class."""

from typing import Any

from posteriori.assessment.explanation import explain, implied, model_record
from posteriori.atomic import PathName
from posteriori.commands.models import ready
from posteriori.commands.rules import cost_table
from posteriori.data.opening import open_data
from posteriori.data.options import Bands, Pixel, ReadOptions, Source
from posteriori.decisions import Costs, Priors
from posteriori.errors import InputError, warn
from posteriori.model import Model, ModelLike, as_model
from posteriori.report.verdict import Findings, in_words


def inspect(
    model: ModelLike,
    inputs: Source = None,
    *,
    row: int | None = None,
    pixel: Pixel = None,
    priors: Priors | None = None,
    costs: Costs | PathName | None = None,
    reject: float | None = None,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    check_units: bool = True,
    encoder: PathName | None = None,
) -> dict[str, Any]:
    """A model's classes, features, rule and training summary; and, for one case, the reasons for its class.

    Parameters
    ----------
    model : Model, path-like or estimator
        A model, its file, or a fitted estimator.
    inputs : path-like, list of path-like, array or data frame, optional
        A table, scene or image with a case to explain.
    row : int, optional
        The row of the table, counted from 1.
    pixel : str or tuple of int, optional
        The column and row of the pixel and, in a stack, its plane, counted from 0.
    priors, costs, reject : optional
        In place of the model's own, as in `classify`.
    bands, mask, nodata, resolution, keep_clouds, missing, check_units : optional
        How the input is read, as in `classify`.
    encoder : str or path-like, optional
        Where the model's encoder is on this machine: its folder, or its id on Hugging Face to download it.

    Returns
    -------
    dict
        What `posteriori inspect --json` prints. The explanation is under "case". Without a case, the Bayes
        error and its bounds are under "implied".

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]), classes=["well", "ill"])
    >>> case = po.inspect(model, np.array([[0.5], [2.0]]), row=2)["case"]
    >>> case["decision"], round(case["classes"][1]["posterior"], 3)
    ('ill', 0.881)
    """
    model = as_model(model) if priors is None else as_model(model).with_priors(priors)
    model = model if costs is None else model.with_costs(cost_table(costs, model.classes))
    model = model if reject is None else model.with_reject(reject)
    record = summarize(model)
    if inputs is None and row is None and pixel is None:
        return record | implied(model)
    if inputs is None or (row is None) == (pixel is None):
        raise InputError("To explain a case, give a table with --row N, or a scene with --pixel COLUMN,ROW.")
    model = ready(model, encoder)
    reading = ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing, check_units=check_units)
    data = open_data(inputs, reading, model)
    block = data.one_case(model.context, row, pixel)
    if pixel is not None:
        for message in data.parts()[0].check(model):
            warn(message)
    return record | {"case": explain(model, block)}


def summarize(model: Model) -> dict[str, Any]:
    """What a command prints of a model that it has just made. It takes no scoring."""
    record = model_record(model)
    if "chosen" in record:  # it was trained, not given
        record |= in_words(Findings.of_model(record))
    return record
