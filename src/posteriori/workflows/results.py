"""What the commands that write a map or a table return."""

from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.errors import InputError
from posteriori.model import Model

if TYPE_CHECKING:  # tables need no GDAL
    from posteriori.io.scenes import Scene

LAYERS = ("probabilities", "confidence", "risk")


class IncompleteError(InputError):
    """Some images of a folder failed. `result` has those that were finished, and the causes."""

    def __init__(self, message: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.result = result or {}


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


def with_areas(result: dict[str, Any], scene: "Scene") -> dict[str, Any]:
    """Add each class's area, where the size of a pixel is known."""
    crs = scene.grid.crs
    if scene.microns:
        area, unit = scene.microns**2, "µm²"
    elif crs and crs.is_projected and crs.to_dict().get("proj") != "merc":  # Mercator inflates areas
        area, unit = abs(scene.grid.transform.determinant) * crs.linear_units_factor[1] ** 2 / 1e4, "ha"
    else:
        return result
    classes = [each | {"area": each["count"] * area} for each in result["classes"]]
    return result | {"classes": classes, "pixel_area": area, "area_unit": unit}


def layer_names(model: Model, kind: str) -> list[str]:
    """The bands of an extra output: "probabilities", "confidence" or "risk"."""
    return ["confidence"] if kind == "confidence" else list(model.classes.names)


def layers(model: Model, kind: str, posteriors: np.ndarray) -> np.ndarray:
    if kind == "risk":
        return np.einsum("kd,kn->dn", model.costs.astype(posteriors.dtype), posteriors)
    return posteriors.max(axis=0, keepdims=True) if kind == "confidence" else posteriors
