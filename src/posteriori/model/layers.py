"""What comes with a map: its "probabilities", "confidence" and "risk", and the counts of its outcomes."""

from typing import Any

import numpy as np

from posteriori.atomic import PathName
from posteriori.model.model import Model

LAYERS = ("probabilities", "confidence", "risk")


def band_names(model: Model, layer: str) -> list[str]:
    if layer == "confidence":
        return ["confidence"]
    return [*model.classes.names, *(model.classes.decisions if layer == "risk" else ())]


def layer_values(model: Model, layer: str, posteriors: np.ndarray) -> np.ndarray:
    """A row for each of the layer's bands, and a column for each case."""
    if layer == "risk":
        return np.einsum("kd,kn->dn", model.costs.astype(posteriors.dtype), posteriors)
    return posteriors.max(axis=0, keepdims=True) if layer == "confidence" else posteriors


def count_record(model: Model, output: PathName, case: str, counts: np.ndarray) -> dict[str, Any]:
    """What a command that writes a map or a table returns.

    `counts` are of the classes, of the other decisions if a rule was applied, and then of `NO_CLASS`.
    """
    classes, (*own, rejected, novel, nodata) = model.classes, counts.tolist()
    outcomes = zip(classes.codes.outcomes.tolist(), classes.outcomes, own, strict=False)
    counted = [{"id": id_, "name": name, "count": count} for id_, name, count in outcomes]
    record: dict[str, Any] = {"output": str(output), "row": case, "classes": counted[: len(classes)]}
    if decisions := counted[len(classes) :]:
        record["decisions"] = decisions
    if model.rule.reject:
        record["rejected"] = rejected
    if model.rule.floor:
        record["novel"] = novel
    return record | {"nodata": nodata}
