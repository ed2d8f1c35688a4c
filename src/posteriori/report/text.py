"""The training summary, as plain text."""

from collections.abc import Sequence
from typing import Any

from posteriori.errors import counted, plural
from posteriori.report.clusters import describe_clusters
from posteriori.report.layout import bullets, paragraph, percent, table
from posteriori.report.rules import describe_rule
from posteriori.report.verdict import Findings, describe_verdict

TRIALS = (
    "A lower selection loss is better. A small lead may be chance, so it need not win. These figures only compare the "
    "candidates."
)


def describe(record: dict[str, Any], images: Sequence[str] = ()) -> str:
    """The training summary, from what `inspect` returns. `images` are the names, which a model never holds."""
    row = record.get("row", "row")
    features = record["features"][: record["bands"]]
    shown = ", ".join(features[:14]) + (", …" if len(features) > 14 else "")
    clustered = record.get("method") == "cluster"
    parts = [
        paragraph(f"{counted(len(features), 'band' if row == 'pixel' else 'feature')}: {shown}"),
        *(describe_clusters(record) if clustered else [*_classes(record), *_method(record)]),
        *map(paragraph, describe_context(record["context"])),
    ]
    if "weights" in record and not clustered:
        parts += _weights(record)
    if record["rule"]:
        parts.append(describe_rule(record))
    parts += bullets("Notes", record.get("notes", []))
    if "verdict" in record and not clustered:
        parts += describe_verdict(Findings.of_model(record, images))
    return "\n\n".join(parts + bullets("Warnings", record.get("warnings", [])))


def _classes(record: dict[str, Any]) -> list[str]:
    row, unit, classes = record.get("row", "row"), record.get("unit", "row"), record["classes"]
    headings = {"rows": plural(row), "units": plural(unit), "prior": "prior", "recall": "held out: right"}
    if record.get("held_out", {}).keys() & {"rejected", "novel", "decisions"}:
        headings["recall"] += ", if decided"
    formats: dict[str, Any] = {"prior": "{:.3f}".format, "recall": percent}
    columns = {"id": [each["id"] for each in classes], "class": [each["name"] for each in classes]}
    for key in filter(classes[0].__contains__, headings):
        columns[headings[key]] = [formats.get(key, "{:,}".format)(each[key]) for each in classes]
    return [table(columns, left=2), paragraph(f"Priors: {record.get('priors', 'as given')}.")]


def _method(record: dict[str, Any]) -> list[str]:
    if "chosen" not in record:
        return ["Built from given parameters."]
    trials, temperature = record.get("trials", []), record["temperature"]
    calibrated = f" Posteriors are calibrated with a temperature of {temperature:.3g}."
    softened = calibrated if temperature != 1 else ""
    verb = " chose" if len(trials) > 1 else ":"
    parts = [paragraph(f"Method {record.get('method', '')}{verb} {record['chosen']}.{softened}")]
    if len(trials) > 1:
        columns = {
            "cross-validated": [("* " if trial["chosen"] else "  ") + trial["method"] for trial in trials],
            "accuracy": [percent(trial["accuracy"]) for trial in trials],
            "selection loss": [f"{trial['brier']:.4f}" for trial in trials],
        }
        parts += [table(columns), paragraph(TRIALS)]
    return parts


def describe_context(context: dict[str, Any]) -> list[str]:
    from posteriori.spatial.filter_bank import FilterBank  # which loads NumPy, and --help does without
    from posteriori.spatial.neighbourhood import Neighbourhood

    used = [f"pixels of {context['resolution']:.3g} µm"] if "resolution" in context else []
    if "normalize" in context:
        used.append("bands divided by each image's median")
    if "centre" in context:
        used.append("bands measured from each image's median")
    if "scales" in context:
        used.append(str(FilterBank(context["scales"], "derivatives" in context)))
    if encoder := context.get("encoder"):
        used.append(f"{counted(encoder['features'], 'feature')} from the encoder {encoder['name']}")
    if "marginalize" in context:
        used.append("gaps integrated out")
    if "smooth" in context:
        used.append(f"posteriors smoothed with sigma {context['smooth']:g}")
    if "neighbourhood" in context:
        used.append(f"{Neighbourhood(**context['neighbourhood'])} (--smooth 0 decides each pixel alone)")
    return [f"Context: {'; '.join(used)}."] if used else []


def _weights(record: dict[str, Any], most: int = 40) -> list[str]:
    """The linear rule, with the heaviest features first."""
    names, weights = [each["name"] for each in record["classes"]], [*record["weights"]]
    rows = [[*own, intercept] for own, intercept in zip(weights, record["intercepts"], strict=True)]
    lead = "Linear rule: a class's score is its constant plus each feature times its weight."
    if len(rows) == 2 and None not in record["intercepts"]:
        lead = f"Linear rule: choose '{names[1]}' over '{names[0]}' when the weighted sum is above zero."
        names, rows = ["weight"], [[b - a for a, b in zip(*rows, strict=True)]]
    labels = [*record["features"], "(constant)"]
    order = sorted(range(len(labels) - 1), key=lambda j: -max(abs(row[j]) for row in rows))
    shown = [*(range(len(order)) if len(order) <= most else order[:most]), -1]
    cells = {
        f"{name} ": ["–" if row[j] is None else f"{row[j]:+.6g}" for j in shown]
        for name, row in zip(names, rows, strict=True)
    }
    more = [f"These are the {most} largest weights; --json gives all."] if len(order) > most else []
    return [paragraph(lead), table({"feature": [labels[j] for j in shown], **cells}), *more]
