"""The report as one HTML page that holds all that it shows."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from posteriori.assessment.explanation import model_record
from posteriori.densities import Rows
from posteriori.errors import counted, plural
from posteriori.model import Model
from posteriori.report import plots, verdict
from posteriori.report.assessment import commonest_confusions
from posteriori.report.axes import INK
from posteriori.report.boundaries import view_of
from posteriori.report.layout import area_format, estimate, percent
from posteriori.report.names import Names
from posteriori.report.pictures import address
from posteriori.report.rules import rule_steps
from posteriori.report.slider import slider
from posteriori.report.text import describe_context

STYLE = {
    "svg.fonttype": "none",  # the browser has the letters of every script
    "svg.hashsalt": "posteriori",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
WIDTH, HEIGHT = 4.6, 3.9  # inches, so that text stays legible at the width of a phone
SQUARE = 0.16, 0.14, 0.8, 0.83  # where the axes of two rates lie, so that the page can mark a point on them
WEAKEST, WEAKEST_DRAWN = 10, 4  # classes, where there are too many to show all
MOST_SCORES = 300  # of images


def render(
    result: dict[str, Any],
    findings: verdict.Findings,
    names: Names,
    gallery: dict[str, Any],
    model: Model | None,
    rows: Rows | None,
) -> str:
    """`rows` are a sample of the labelled data."""
    model = model and names.in_model(model)
    loader = jinja2.PackageLoader("posteriori.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {each.__name__: each for each in (percent, plural, counted, estimate, area_format)}
    record, weakest = model_record(model) if model else {}, _weakest(result)
    drawn = _plots(result, record, weakest[:WEAKEST_DRAWN])
    if model and rows:
        drawn["densities"] = _svg(plots.draw_densities, model, rows.X, rows.y)
    own_rule = "by the model's own rule" if model else "as assessed"
    return environment.get_template("report.html").render(
        result=result,
        record=record,
        findings=findings,
        title=names.title,
        verdict=verdict.verdict(findings),
        basis=findings.measures and verdict.basis(findings),
        figures=findings.measures and verdict.figures(findings),
        warnings=names.in_texts(result["warnings"]) + verdict.cautions(findings),
        notes=names.in_texts(result["notes"]),
        gallery=gallery,
        scores=sorted(findings.images.items(), key=lambda each: each[1])[:MOST_SCORES],
        weakest=weakest,
        confusions=weakest and commonest_confusions(result),
        drawn=drawn,
        view=model and view_of(model),
        slider=slider(result, own_rule) if "roc" in drawn and "positive" in result else None,
        axes=SQUARE,
        steps=rule_steps(record) if record else [],
        context=describe_context(record["context"]) if record else [],
    )


def _weakest(result: dict[str, Any]) -> list[int]:
    """The positions of the classes with the lowest F1, or none where a confusion matrix can be read whole."""
    classes = result["classes"]
    if "confusion" not in result or len(classes) <= plots.MOST_WRITTEN:
        return []
    scores = {k: each["f1"]["value"] for k, each in enumerate(classes) if each["f1"]["value"] is not None}
    return sorted(scores, key=scores.__getitem__)[:WEAKEST]


def _plots(result: dict[str, Any], record: dict[str, Any], weakest: list[int]) -> dict[str, str]:
    """Lines for many classes cannot be told apart, so only the weakest then get one."""
    drawn, classes = {}, result["classes"]
    shown = weakest or list(range(len(classes)))
    if "confusion" in result:
        height = WIDTH if weakest else min(1.3 + 0.5 * len(classes), HEIGHT)
        drawn["confusion"] = _svg(plots.draw_confusion, result, height=height)
    if signatures := record.get("signatures"):
        wanted = {classes[k]["name"] for k in shown}
        own = [each for each in signatures["classes"] if not weakest or each["name"] in wanted]
        if own:
            fewer = record | {"signatures": signatures | {"classes": own}}
            drawn["signatures"] = _svg(plots.draw_signatures, fewer)
    if "positive" in result:
        shown = [result["positive"]]
    if any(classes[k].get("curve") for k in shown):
        curves = [each if k in shown else each | {"curve": None} for k, each in enumerate(classes)]
        drawn["roc"] = _svg(plots.draw_roc, result | {"classes": curves}, place=SQUARE)
    if "reliability" in result:
        drawn["reliability"] = _svg(plots.draw_reliability, result, place=SQUARE)
    return drawn


def _svg(draw: Callable[..., Any], *data: Any, place: Any = None, height: float = HEIGHT) -> str:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure((WIDTH, height), layout=None if place else "constrained"), io.BytesIO()
        draw(figure.add_axes(place) if place else figure.subplots(), *data)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return address(file, "svg+xml")
