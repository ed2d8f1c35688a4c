"""Drawing a synthetic table from a generative model."""

from os import PathLike
from typing import Any

import numpy as np

from posteriori.atomic import Drafts, PathName
from posteriori.errors import InputError, check_seed
from posteriori.io.table.writer import table_writer
from posteriori.model import NO_CLASS, ModelLike, as_model
from posteriori.model.layers import count_record
from posteriori.progress import tracked

BATCH_CELLS = 500_000


def sample(
    model: ModelLike, n: int, output: PathName, *, seed: int | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Write a table of synthetic rows drawn from p(x), each with its class.

    Parameters
    ----------
    model : Model, path-like or estimator
        A generative model, its file, or a fitted `BayesClassifier`.
    n : int
        How many rows to draw.
    output : path-like
        The CSV, TSV or Parquet file to write. `Model.sample` gives rows in memory.
    seed : int, optional
        The same seed draws the same rows.
    overwrite : bool, default=False
        Whether to replace an output that exists.

    Returns
    -------
    dict
        How many rows each class got.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> result = po.sample(model, 100, "synthetic.csv", seed=1)
    >>> sum(each["count"] for each in result["classes"])
    100
    """
    sources = [model] if isinstance(model, str | PathLike) else []
    model = as_model(model)
    if n < 1:
        raise InputError(f"Cannot draw {n} rows. Give -n a number from 1 up.")
    check_seed(seed)
    target = model.summary.get("target", "class")
    while target in model.features.columns:
        target += "_"
    rng, counts = np.random.default_rng(seed), np.zeros(len(model.classes) + len(NO_CLASS), np.int64)
    starts = range(0, n, max(BATCH_CELLS // len(model.features), 100))
    drafts = Drafts([output], overwrite=overwrite, inputs=sources)
    with drafts, table_writer(drafts[output]) as write:
        for start in tracked(starts, "Sampling"):
            X, y = model.sample(min(starts.step, n - start), rng)
            write(model.features.as_table(X) | {target: model.classes.labels[y]}, None)
            counts += np.bincount(y, minlength=len(counts))
    return count_record(model, output, "row", counts)
