"""What a model holds."""

import math
from typing import Any

from posteriori.atomic import PathName
from posteriori.model import Model
from posteriori.model.external import as_model


def inspect(model: Model | PathName) -> dict[str, Any]:
    """A model's classes, features and training summary, as `posteriori inspect --json` prints them."""
    model = as_model(model)
    summary, classes = dict(model.summary), model.classes
    columns: dict[str, Any] = {"id": classes.ids, "name": classes.names, "color": classes.colors}
    columns["prior"] = model.priors.tolist()
    columns |= {key: summary.pop(key) for key in ("rows", "units") if key in summary}
    if held_out := model.summary.get("held_out"):
        columns["recall"] = held_out["recalls"]
        summary["held_out"] = {key: value for key, value in held_out.items() if key != "recalls"}
    if (linear := model.linear) is not None and any(each.any() for each in linear[0]):
        intercepts = [value if math.isfinite(value) else None for value in linear[1].tolist()]
        summary |= {"weights": linear[0].tolist(), "intercepts": intercepts}
    summary.pop("fingerprints", None)
    return {
        "classes": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "features": model.features.names,
        "bands": len(model.bands),
        "temperature": model.temperature,
        "context": model.context.to_json(),
        "rule": model.rule.to_json(),
        **summary,
    }
