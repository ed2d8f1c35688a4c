"""What the commands that write a map or a table return."""

from typing import Any

import numpy as np

from posteriori.model import Model


def tally(model: Model, output: Any, row: str, counts: np.ndarray, nodata: int = 0) -> dict[str, Any]:
    """`counts` are those of the classes, then of rejected and novel rows if the rule can abstain."""
    classes, rule, numbers = model.classes, model.rule, counts.tolist()
    each_class = zip(classes.ids, classes.names, numbers, strict=False)
    kinds = zip(("rejected", "novel"), (rule.reject, rule.floor), numbers[len(classes) :], strict=False)
    return {
        "output": str(output),
        "row": row,
        "classes": [{"id": id_, "name": name, "count": count} for id_, name, count in each_class],
        **{name: count for name, used, count in kinds if used},
        "nodata": nodata,
    }


def layer_names(model: Model, kind: str) -> list[str]:
    """The bands of an extra output: "probabilities", "confidence" or "risk"."""
    return ["confidence"] if kind == "confidence" else list(model.classes.names)


def layers(model: Model, kind: str, posteriors: np.ndarray) -> np.ndarray:
    if kind == "risk":
        return np.einsum("kd,kn->dn", model.costs.astype(posteriors.dtype), posteriors)
    return posteriors.max(axis=0, keepdims=True) if kind == "confidence" else posteriors
