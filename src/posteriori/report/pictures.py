"""Previews as the page holds them: encoded pictures, with their keys, scale bars and marks."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from PIL import Image

from posteriori.model import Classes
from posteriori.report.maps import CONFIDENCE, painted
from posteriori.report.previews import NOTHING, Extent, Preview, legend_of

# What a labelled pixel can come to, in colours that are no class's by default.
ERRORS = {
    "right": "#eceef1",
    "missed": "#2b35af",
    "false alarm": "#e4003a",
    "another class": "#7a4a00",
    "given no class": "#8a8f98",
}
LENGTHS = {"km": 1e3, "m": 1, "mm": 1e-3, "µm": 1e-6}
LONGEST_BAR = 0.3  # of the map's width
MOST_MARKS = 30


def gallery(previews: Sequence[Preview], classes: Classes) -> dict[str, Any]:
    """A row of pictures for each preview, and the keys that they share."""
    names, colors, special = legend_of(classes)
    unused = {k for k in special.values() if not any((each.labels == k).any() for each in previews)}
    errors = [_errors(each, classes) for each in previews]
    seen = {kind for each in errors if each is not None for kind in np.unique(each).tolist()}
    return {
        "rows": [_row(each, own, classes) for each, own in zip(previews, errors, strict=True)],
        "key": [(names[k], colors[k]) for k in names if k not in unused],
        "errors": [entry for kind, entry in enumerate(ERRORS.items()) if kind in seen],
        "lowest": 1 / len(classes),
        "confidence": [to_hex(CONFIDENCE(x)) for x in np.linspace(0, 1, 9)],
    }


def address(file: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def scale_bar(extent: Extent) -> dict[str, Any]:
    """A round length, and its share of the map's width."""
    across = extent.width * (extent.metres or 1)
    power = 10.0 ** math.floor(math.log10(LONGEST_BAR * across))
    length = power * max(step for step in (1, 2, 5) if step == 1 or step * power <= LONGEST_BAR * across)
    unit, size = "px", 1.0
    if extent.metres:
        unit, size = next((each for each in LENGTHS.items() if length >= 0.99 * each[1]), ("µm", 1e-6))
    return {"text": f"{length / size:,g} {unit}", "share": length / across}


def _row(preview: Preview, errors: np.ndarray | None, classes: Classes) -> dict[str, Any]:
    colors, pictures = legend_of(classes).colors, {}
    if preview.image is not None:
        pictures["image"] = _photo(preview.image)
    if preview.truth is not None:
        pictures["truth"] = _flat(preview.truth, colors)
    pictures["map"] = _flat(preview.labels, colors)
    if errors is not None:
        pictures["errors"] = _flat(errors, dict(enumerate(ERRORS.values())))
    if preview.confidence is not None:
        lowest = 1 / len(classes)
        shades = CONFIDENCE((preview.confidence - lowest) / (1 - lowest), bytes=True)[..., :3]
        shades[np.isnan(preview.confidence)] = 255
        pictures["confidence"] = _photo(shades)
    width, height, _ = preview.extent
    marks = [
        {
            "number": each["number"],
            "x": (each["centre"][0] + 0.5) / width,
            "y": (each["centre"][1] + 0.5) / height,
        }
        for each in preview.suspects[:MOST_MARKS]
        if each["centre"]
    ]
    bar = scale_bar(preview.extent)
    return {"name": preview.name, "pictures": pictures, "aspect": width / height, "bar": bar, "marks": marks}


def _errors(preview: Preview, classes: Classes) -> np.ndarray | None:
    """Each pixel's place among `ERRORS`."""
    truth, given, background = preview.truth, preview.labels, classes.background
    if truth is None:
        return None
    kinds = {
        "right": given == truth,
        "given no class": given >= len(classes),
        "missed": given == background,
        "false alarm": truth == background,
    }
    order = list(ERRORS)
    errors = np.select(list(kinds.values()), list(map(order.index, kinds)), order.index("another class"))
    return np.where((truth == NOTHING) | (given == NOTHING), NOTHING, errors)


def _flat(values: np.ndarray, colors: dict[int, str]) -> str:
    Image.fromarray(painted(values, colors)).save(file := io.BytesIO(), "webp", lossless=True, method=1)
    return address(file, "webp")


def _photo(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "jpeg", quality=85)
    return address(file, "jpeg")
