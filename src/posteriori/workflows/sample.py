"""Drawing a synthetic table from a generative model."""

from typing import Any

import numpy as np

from posteriori.atomic import Outputs, PathName
from posteriori.errors import InputError
from posteriori.io.table_writer import table_writer
from posteriori.model import Model, load
from posteriori.workflows.progress import tracked
from posteriori.workflows.results import tally

BATCH_CELLS = 500_000


def sample(
    model: Model | PathName, n: int, output: PathName, *, seed: int | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Write `n` rows drawn from p(x), each with its class. The options are those of `posteriori sample`."""
    source, model = model, model if isinstance(model, Model) else load(model)
    if n < 1:
        raise InputError(f"Cannot draw {n} rows. Give -n a number from 1 up.")
    if seed is not None and seed < 0:
        raise InputError(f"The seed cannot be {seed}. Give a whole number from 0 up.")
    target = model.summary.get("target", "class")
    while target in model.features.names:
        target += "_"
    rng, counts = np.random.default_rng(seed), np.zeros(len(model.classes), np.int64)
    starts = range(0, n, max(BATCH_CELLS // len(model.features), 100))
    with (
        Outputs([output], overwrite=overwrite, inputs=[source]) as outputs,
        table_writer(outputs[output]) as write,
    ):
        for start in tracked(starts, len(starts), "Sampling"):
            X, y = model.sample(min(starts.step, n - start), rng)
            write(model.features.decode(X) | {target: model.classes.labels[y]}, None)
            counts += np.bincount(y, minlength=len(counts))
    return tally(model, output, "row", counts)
