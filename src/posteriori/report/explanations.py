"""Signatures, separability, the Bayes error and the reasons for one decision, as plain text."""

from typing import Any

from posteriori.report.layout import paragraph, table
from posteriori.report.text import describe

MOST_FEATURES, MOST_CLASSES, MOST_PAIRS = 15, 8, 10
SHIFTED = "These are the values that the model sees, after each image's light or stain is taken out."
TOO_LARGE = "The Bayes error of so large a model takes a while. In Python, `model.bayes_error()` gives it."
SUMS = {
    "constant": "(priors and constant)",
    "neighbours": "(neighbours)",
    "tempering": "(the neighbourhood's temperature)",
    "total": "(total)",
}


def describe_fully(record: dict[str, Any]) -> str:
    """All that `inspect` returns or, where it explains a case, just that."""
    shifted = [paragraph(SHIFTED)] if record["context"].keys() & {"centre", "normalize"} else []
    if "case" in record:
        return "\n\n".join([_case(record["case"], record), *shifted])
    parts = [describe(record)]
    if record.get("separability"):
        parts += [_signatures(record["signatures"]), *shifted, _separability(record["separability"])]
    if "implied" in record:
        parts.append(_implied(record["implied"]))
    return "\n\n".join(parts)


def _implied(implied: dict[str, Any] | None) -> str:
    if implied is None:
        return paragraph(TOO_LARGE)
    whose = "the densities of the blend's generative member" if implied["member"] else "its densities"
    lead = (
        f"What the model implies, if {whose} and its priors are true and each case is decided alone. "
        "This is not measured on any data, and the error on new cases is often higher."
    )
    if implied["gaps"]:
        lead += " It is for whole rows, and leaves out what the gaps tell the model, which can make the error lower."
    sampled = f"sampled, with a standard error of {_share(implied['standard_error'], '.1g')}"
    bounds = "exact" if implied["exact_bounds"] else "sampled"
    columns = {
        "": ["Bayes error", "Chernoff bound", "Bhattacharyya bound"],
        " ": [_share(implied[key], "#.3g") for key in ("bayes_error", "chernoff", "bhattacharyya")],
        "  ": ["exact" if implied["exact_error"] else sampled, bounds, bounds],
    }
    return f"{paragraph(lead)}\n{table(columns, left=3)}"


def _share(share: float, form: str) -> str:
    if share >= 0.9995:
        return "100% or more" if share >= 1 else "nearly 100%"
    return "under 0.01%" if share < 1e-4 else f"{100 * share:{form}}%"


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
    why_not = [paragraph(f"There are no shares. {case['no_shares']}")] if "no_shares" in case else []
    return "\n\n".join([*parts, _features(case, record["features"]), *why_not])


def _overruled(case: dict[str, Any]) -> str:
    key = next(
        (key for key in ("smoothed", "with_neighbours", "posterior") if key in case["classes"][0]), None
    )
    if key is None or (likeliest := max(case["classes"], key=lambda c: c[key])["name"]) == case["decision"]:
        return ""
    return f" The likeliest class is '{likeliest}', but the model's rule had the last word."


def _features(case: dict[str, Any], names: list[str]) -> str:
    if "shares" in case:
        return _shares(case, names)
    shown, hidden = case["listed"][:MOST_FEATURES], len(case["listed"]) - MOST_FEATURES
    more = f"\n  and {hidden:,} more; --json gives all" if hidden > 0 else ""
    return table({"feature": [names[j] for j in shown], "value": _cells(case["values"], shown)}) + more


def _shares(case: dict[str, Any], names: list[str]) -> str:
    shares = case["shares"]
    listed = sorted(case["listed"], key=lambda j: -abs(shares["log_odds"][j]))
    shown = listed[:MOST_FEATURES]
    lines = [(names[j], shares["log_odds"][j]) for j in shown]
    if rest := listed[MOST_FEATURES:]:
        lines.append((f"({len(rest):,} more)", sum(shares["log_odds"][j] for j in rest)))
    lines += [(label, shares[key]) for key, label in SUMS.items() if key in shares]
    blank = [""] * (len(lines) - len(shown))
    columns = {"feature": [label for label, _ in lines], "value": _cells(case["values"], shown) + blank}
    if "reference" in shares:
        columns["reference"] = _cells(shares["reference"], shown) + blank
    columns["adds"] = [f"{share:+z.2f}" for _, share in lines]
    margin = "log odds" if "posterior" in case["classes"][0] else "score"
    lead = (
        f"What each feature adds to the {margin} of '{shares['for']}' against '{shares['against']}', "
        f"measured from {shares['measured_from']}:"
    )
    return "\n\n".join([paragraph(lead), table(columns), *map(paragraph, _how_shared(shares))])


def _how_shared(shares: dict[str, Any]) -> list[str]:
    if shares["method"] == "terms":
        return []
    error = shares["standard_error"]
    sampled = f" They are sampled, with standard errors of up to {error:.2f}." if error >= 0.005 else ""
    return [f"These are Shapley values, and the constant is what the reference itself gets.{sampled}"]


def _cells(values: list[Any], shown: list[int]) -> list[str]:
    values = [values[j] for j in shown]
    return ["missing" if v is None else v if isinstance(v, str) else f"{v:.6g}" for v in values]
