"""What the commands that write a map or a table return."""

from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.errors import InputError
from posteriori.io.formats import suffix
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
    """Add each class's area on the ground, where the size of a pixel is known."""
    from posteriori.io.ground import Ground

    ground = Ground(scene.grid)
    area, unit = (scene.microns**2, "µm²") if scene.microns else (ground.pixel, ground.unit)
    if unit == "pixels":
        return result
    if area is None:
        return _with_measured_areas(result)
    classes = [each | {"area": each["count"] * area} for each in result["classes"]]
    apart = {f"{key}_area": result[key] * area for key in ("rejected", "novel") if key in result}
    return result | apart | {"classes": classes, "pixel_area": area, "area_unit": unit}


def _with_measured_areas(result: dict[str, Any]) -> dict[str, Any]:
    """Where pixels differ in size, their counts do not tell, and the map is read again."""
    from posteriori.io.strata import Strata

    if suffix(result["output"]) == ".gpkg":  # its regions are no longer pixels
        return result
    raster = Strata(result["output"])
    areas = {each.value: each.area for each in raster.measure()}
    classes = [each | {"area": areas.get(each["id"], 0.0)} for each in result["classes"]]
    special = raster.legend.special.items()
    apart = {f"{key}_area": areas.get(value, 0.0) for key, value in special if key in result}
    return result | apart | {"classes": classes, "area_unit": raster.ground.unit}


def layer_names(model: Model, kind: str) -> list[str]:
    """The bands of an extra output: "probabilities", "confidence" or "risk"."""
    return ["confidence"] if kind == "confidence" else list(model.classes.names)


def layers(model: Model, kind: str, posteriors: np.ndarray) -> np.ndarray:
    if kind == "risk":
        return np.einsum("kd,kn->dn", model.costs.astype(posteriors.dtype), posteriors)
    return posteriors.max(axis=0, keepdims=True) if kind == "confidence" else posteriors
