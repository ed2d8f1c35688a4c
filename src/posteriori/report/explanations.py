"""Signatures, separability and the reasons for one decision, as plain text."""

from typing import Any

from posteriori.report.layout import paragraph, table
from posteriori.report.text import describe

MOST_FEATURES, MOST_CLASSES, MOST_PAIRS = 15, 8, 10
SHIFTED = "These are the values that the model sees, after each image's light or stain is taken out."


def describe_fully(record: dict[str, Any]) -> str:
    """All that `inspect` returns or, where it explains a case, just that."""
    shifted = [paragraph(SHIFTED)] if record["context"].keys() & {"centre", "normalize"} else []
    if "case" in record:
        return "\n\n".join([_case(record["case"], record), *shifted])
    if not record.get("separability"):
        return describe(record)
    more = _signatures(record["signatures"]), *shifted, _separability(record["separability"])
    return "\n\n".join([describe(record), *more])


def _signatures(signatures: dict[str, Any]) -> str:
    features, classes = signatures["features"], signatures["classes"]
    columns = {"feature": features[:MOST_FEATURES]}
    for each in classes[:MOST_CLASSES]:
        pairs = zip(each["means"][:MOST_FEATURES], each["deviations"], strict=False)
        columns[f"{each['name']} "] = [f"{mean:.4g} ± {deviation:.2g}" for mean, deviation in pairs]
    whole = len(features) <= MOST_FEATURES and len(classes) <= MOST_CLASSES
    cut = "" if whole else " (the first few; --json gives all)"
    return f"Signatures, as mean ± deviation{cut}:\n\n{table(columns)}"


def _separability(pairs: list[dict[str, Any]]) -> str:
    shown = pairs[:MOST_PAIRS]
    columns = {
        "pair": [" and ".join(pair["classes"]) for pair in shown],
        "Bhattacharyya": [f"{pair['bhattacharyya']:.3g}" for pair in shown],
        "Jeffries-Matusita": [f"{pair['jeffries_matusita']:.2f}" for pair in shown],
        "": ["likely to be confused" if pair["confusable"] else "" for pair in shown],
    }
    lead = (
        "The nearest pairs, as Gaussians of the training data. Jeffries-Matusita runs from 0 to 2. "
        "It flatters classes that are far from Gaussian, so trust held-out accuracy first."
    )
    return f"{paragraph(lead)}\n\n{table(columns)}"


def _case(case: dict[str, Any], record: dict[str, Any]) -> str:
    classes = case["classes"]
    columns = {"class": [each["name"] for each in classes]}
    for key in list(classes[0])[1:]:
        columns[key.replace("_", " ")] = [
            "–" if each[key] is None else f"{each[key]:.4g}" for each in classes
        ]
    scores, temperature = "Scores" if "score" in classes[0] else "Log likelihoods", record["temperature"]
    tempered = f" {scores} are divided by the temperature, {temperature:.3g}." if temperature != 1 else ""
    parts = [paragraph(f"Decision: '{case['decision']}'.{tempered}{_overruled(case)}"), table(columns)]
    return "\n\n".join([*parts, _features(case, record["features"])])


def _overruled(case: dict[str, Any]) -> str:
    key = next(
        (key for key in ("smoothed", "with_neighbours", "posterior") if key in case["classes"][0]), None
    )
    if key is None or (likeliest := max(case["classes"], key=lambda c: c[key])["name"]) == case["decision"]:
        return ""
    return f" The likeliest class is '{likeliest}', but the model's rule had the last word."


def _features(case: dict[str, Any], names: list[str]) -> str:
    values = ["missing" if v is None else v if isinstance(v, str) else f"{v:.6g}" for v in case["values"]]
    if not (shares := case.get("shares")):
        hidden = len(names) - MOST_FEATURES
        more = f"\n  and {hidden:,} more; --json gives all" if hidden > 0 else ""
        return table({"feature": names[:MOST_FEATURES], "value": values[:MOST_FEATURES]}) + more
    rows = sorted(zip(names, values, shares["log_odds"], strict=True), key=lambda row: -abs(row[2]))
    rows, rest = rows[:MOST_FEATURES], [row[2] for row in rows[MOST_FEATURES:]]
    if rest:
        rows.append((f"({len(rest):,} more)", "", sum(rest)))
    rows.append(("(priors and constant)", "", shares["total"] - sum(shares["log_odds"])))
    features, shown, adds = zip(*rows, ("(total)", "", shares["total"]), strict=True)
    margin = "log odds" if "posterior" in case["classes"][0] else "score"
    lead = f"What each feature adds to the {margin} of '{shares['for']}' against '{shares['against']}':"
    columns = {"feature": features, "value": shown, "adds": [f"{each:+z.2f}" for each in adds]}
    return f"{paragraph(lead)}\n\n{table(columns)}"
