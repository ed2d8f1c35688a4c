"""The report as one HTML page that holds all that it shows."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

from posteriori.assessment.explanation import model_record
from posteriori.densities import Rows
from posteriori.errors import counted, plural
from posteriori.io.raster import Legend
from posteriori.model import Model
from posteriori.report import plots
from posteriori.report.axes import INK
from posteriori.report.boundaries import view_of
from posteriori.report.layout import percent
from posteriori.report.maps import CONFIDENCE, painted
from posteriori.report.rules import rule_steps

STYLE = {
    "svg.fonttype": "none",  # the browser has the letters of every script
    "svg.hashsalt": "posteriori",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
WIDTH, HEIGHT = 4.6, 3.9  # inches, so that text stays legible at the width of a phone
SQUARE = 0.16, 0.14, 0.8, 0.83  # where the axes of two rates lie, so that the page can mark a point on them
LITTLE_GAIN = 0.02
MOST_CURVES = 50


class Preview(NamedTuple):
    """A small copy of a map, with its image and confidence where there are such."""

    name: str
    labels: np.ndarray
    legend: Legend
    image: np.ndarray | None = None
    confidence: np.ndarray | None = None


def render(
    result: dict[str, Any], title: str, previews: list[Preview], model: Model | None, rows: Rows | None
) -> str:
    """`rows` are a sample of the labelled data."""
    loader = jinja2.PackageLoader("posteriori.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": percent, "plural": plural, "counted": counted}
    figures, record, count = {}, model_record(model) if model else {}, len(result["classes"])
    if "confusion" in result:
        figures["confusion"] = _svg(plots.draw_confusion, result, height=min(1.3 + 0.5 * count, HEIGHT))
    if "signatures" in record:
        figures["signatures"] = _svg(plots.draw_signatures, record)
    if model and rows and view_of(model):
        figures["densities"] = _svg(plots.draw_densities, model, rows.X, rows.y)
    curves = [each.get("curve") for each in result["classes"]]
    if "positive" in result:
        curves = [curves[result["positive"]]]
    if any(curves) and len(curves) <= MOST_CURVES:
        figures["roc"] = _svg(plots.draw_roc, result, place=SQUARE)
    if "reliability" in result:
        figures["reliability"] = _svg(plots.draw_reliability, result, place=SQUARE)
    return environment.get_template("report.html").render(
        result=result,
        record=record,
        title=title,
        verdict=verdict(result),
        figures=figures,
        view=model and view_of(model),
        pictures=[_pictures(each, 1 / count) for each in previews],
        key=_key(previews),
        scale={"lowest": 1 / count, "colors": [to_hex(CONFIDENCE(x)) for x in np.linspace(0, 1, 9)]},
        slider=_slider(result) if "roc" in figures and count == 2 else None,
        steps=rule_steps(record) if record else [],
    )


def verdict(result: dict[str, Any]) -> str:
    if "accuracy" not in result:
        return "Nothing could be held out, so the accuracy is unknown."
    if areas := result.get("areas"):  # a stratified sample's own accuracy is not the map's
        return f"The map is right on an estimated {percent(areas['accuracy']['value'])} of its area."
    accuracy, baseline = result["accuracy"]["value"], result["baseline"]
    decided = any(result["rejected"]) or any(result["novel"])
    cases = f"held-out {plural(result['row'])}" if result.get("held_out") else plural(result["row"])
    if decided:
        cases += " given a class"
    gain = accuracy - baseline
    against = "against"
    if gain < LITTLE_GAIN:
        against = "little better than" if gain > 0 else "no better than"
    return (
        f"Right on {percent(accuracy)} of {cases}, {against} {percent(baseline)} "
        "for always naming the commonest class."
    )


def _slider(result: dict[str, Any]) -> dict[str, Any]:
    """Thresholds from low to high with their two rates. It starts at the decisions that were assessed."""
    k = result["positive"]
    positive, other = result["classes"][k], result["classes"][1 - k]
    own = None, *plots.operating_point(result, k)
    curve = positive["curve"]
    points = list(zip(curve["threshold"], curve["false_alarm"], curve["detection"], strict=True))
    points = sorted([own, *points], key=lambda point: -point[1] - point[2])
    sizes = {"positives": positive["reference"], "negatives": other["reference"]}
    return {"points": points, "start": points.index(own), "name": positive["name"], **sizes, "axes": SQUARE}


def _key(previews: Sequence[Preview]) -> list[tuple[str, str]]:
    entries = []
    for preview in previews:
        names, colors, special = preview.legend.with_special()
        unused = {value for value in special.values() if not (preview.labels == value).any()}
        entries += [(names[value], colors[value]) for value in names if value not in unused]
    return list(dict.fromkeys(entries))


def _pictures(preview: Preview, lowest: float) -> dict[str, str]:
    labels = Image.fromarray(painted(preview.labels, preview.legend.with_special().colors))
    pictures = {"name": preview.name, "map": _encoded(labels, "webp", lossless=True, method=1)}
    if preview.image is not None:
        pictures["image"] = _encoded(Image.fromarray(preview.image), "jpeg", quality=85)
    if preview.confidence is not None:
        colors = CONFIDENCE((preview.confidence - lowest) / (1 - lowest), bytes=True)[..., :3]
        colors[np.isnan(preview.confidence)] = 255
        pictures["confidence"] = _encoded(Image.fromarray(colors), "jpeg", quality=85)
    return pictures


def _svg(draw: Callable[..., Any], *data: Any, place: Any = None, height: float = HEIGHT) -> str:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure((WIDTH, height), layout=None if place else "constrained"), io.BytesIO()
        draw(figure.add_axes(place) if place else figure.subplots(), *data)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return _address(file, "svg+xml")


def _encoded(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return _address(file, kind)


def _address(file: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
