"""Signatures, separability and the reasons for one decision, as plain text."""

from typing import Any

from posteriori.report.layout import paragraph, table
from posteriori.report.text import describe

MOST_FEATURES, MOST_CLASSES, MOST_PAIRS = 15, 8, 10


def describe_fully(record: dict[str, Any]) -> str:
    """All that `inspect` returns or, where it explains a case, just that."""
    if "case" in record:
        return _case(record["case"], record)
    more = (
        [_signatures(record["signatures"]), _separability(record["separability"])]
        if record.get("separability")
        else []
    )
    return "\n\n".join([describe(record), *more])


def _signatures(signatures: dict[str, Any]) -> str:
    features, classes = signatures["features"], signatures["classes"]
    columns = {
        f"{each['name']} ": [
            f"{m:.4g} ± {s:.2g}" for m, s in zip(each["means"], each["deviations"], strict=True)
        ][:MOST_FEATURES]
        for each in classes[:MOST_CLASSES]
    }
    cut = " (the first few; --json gives all)" * (
        len(features) > MOST_FEATURES or len(classes) > MOST_CLASSES
    )
    return f"Signatures, as mean ± deviation{cut}:\n\n" + table(
        {"feature": features[:MOST_FEATURES], **columns}
    )


def _separability(pairs: list[dict[str, Any]]) -> str:
    shown = pairs[:MOST_PAIRS]
    columns = {
        "pair": [" and ".join(pair["classes"]) for pair in shown],
        "Bhattacharyya": [f"{pair['bhattacharyya']:.3g}" for pair in shown],
        "Jeffries-Matusita": [f"{pair['jeffries_matusita']:.2f}" for pair in shown],
        "": ["likely to be confused" * pair["confusable"] for pair in shown],
    }
    lead = "Separability of the nearest pairs, as Gaussians of the training data. Jeffries-Matusita runs from 0 to 2."
    return f"{paragraph(lead)}\n\n{table(columns)}"


def _case(case: dict[str, Any], record: dict[str, Any]) -> str:
    classes = case["classes"]
    columns = {
        "class" if key == "name" else key.replace("_", " "): [
            each[key] if key == "name" else f"{each[key]:.4g}" for each in classes
        ]
        for key in classes[0]
    }
    tempered = f" Log likelihoods are divided by the temperature, {record['temperature']:.3g}." * (
        record["temperature"] != 1
    )
    ruled = " The model's rule had the last word." * bool(record["rule"])
    parts = [paragraph(f"Decision: '{case['decision']}'.{tempered}{ruled}"), table(columns)]
    values = ["missing" if v is None else v if isinstance(v, str) else f"{v:.6g}" for v in case["values"]]
    order, extra = list(range(len(values))), {}
    if shares := case.get("shares"):
        order.sort(key=lambda j: -abs(shares["log_odds"][j]))
        parts.append(
            paragraph(
                f"What each feature adds to the log odds of '{shares['for']}' against '{shares['against']}':"
            )
        )
        extra = {"adds": [f"{shares['log_odds'][j]:+.3g}" for j in order[:MOST_FEATURES]]}
    shown = order[:MOST_FEATURES]
    parts.append(
        table(
            {"feature": [record["features"][j] for j in shown], "value": [values[j] for j in shown], **extra}
        )
    )
    return "\n\n".join(parts)
