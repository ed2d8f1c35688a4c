"""An assessment, as plain text."""

from typing import Any

from posteriori.assessment.summarizing import headline
from posteriori.errors import plural
from posteriori.model import NO_CLASS
from posteriori.report.areas import describe_areas
from posteriori.report.layout import bullets, estimate, paragraph, percent, table, with_interval
from posteriori.report.verdict import Findings, describe_verdict, image_label

WIDEST_MATRIX = 16  # classes
MOST_CONFUSIONS = 10


def describe_assessment(result: dict[str, Any]) -> str:
    """Warnings lead, since they say how far to trust the rest. The verdict is last, where a terminal stops."""
    parts = [paragraph(warning, "Warning: ") for warning in result["warnings"]]
    if "areas" in result:  # its accuracies are the ones to quote, so they come first
        parts += [describe_areas(result["areas"]), "The sample itself, without weights:"]
    parts += [_classes(result), *_confusion(result), *_images(result), *bullets("Notes", result["notes"])]
    return "\n\n".join(parts + describe_verdict(findings_of(result)))


def findings_of(result: dict[str, Any]) -> Findings:
    """From what `assess` returns."""
    dice = result.get("dice")
    numbered = zip(dice["numbers"], dice["each"].items(), strict=True) if dice else ()
    scores = {image_label(number, name): score for number, (name, score) in numbered}
    return Findings(headline(result), result["row"], result["unit"], dice, scores, result.get("areas"))


def commonest_confusions(result: dict[str, Any]) -> list[dict[str, Any]]:
    """The largest counts off the diagonal, each with its share of the true class."""
    classes = result["classes"]
    cells = [
        {"true": true, "decided": decided, "count": count, "share": count / sum(counts)}
        for true, counts in zip(classes, result["confusion"], strict=True)
        for decided, count in zip(classes, counts, strict=True)
        if count and true is not decided
    ]
    return sorted(cells, key=lambda cell: -cell["count"])[:MOST_CONFUSIONS]


def _classes(result: dict[str, Any]) -> str:
    classes = result["classes"]
    columns = {
        "class": [each["name"] for each in classes],
        plural(result["row"]): [f"{each['reference']:,}" for each in classes],
        "producer's (recall)": [with_interval(each["producers"]) for each in classes],
        "user's (precision)": [with_interval(each["users"]) for each in classes],
        "F1 (Dice)": [estimate(each["f1"], ".3f")[0] for each in classes],
    }
    if "log_loss" in result:
        columns["ROC area"] = ["–" if each["auc"] is None else f"{each['auc']:.3f}" for each in classes]
    return table(columns)


def _images(result: dict[str, Any]) -> list[str]:
    if "dice" not in result:
        return []
    scores = result["dice"]["each"]
    return [table({"image": list(scores), "Dice": [f"{score:.3f}" for score in scores.values()]})]


def _confusion(result: dict[str, Any]) -> list[str]:
    names = [each["name"] for each in result["classes"]]
    if len(names) > WIDEST_MATRIX:
        return _confusions(result)
    columns = dict(zip(names, zip(*result["confusion"], strict=True), strict=True))
    columns |= {each["name"]: each["counts"] for each in result.get("decisions", ())}
    columns |= {f"({name})": result[name] for name in NO_CLASS if any(result[name])}
    cells = {heading: [f"{count:,}" for count in counts] for heading, counts in columns.items()}
    return [table({"reference \\ given": names} | cells)]


def _confusions(result: dict[str, Any]) -> list[str]:
    if not (cells := commonest_confusions(result)):
        return []
    columns = {
        "reference": [cell["true"]["name"] for cell in cells],
        "given": [cell["decided"]["name"] for cell in cells],
        plural(result["row"]): [f"{cell['count']:,}" for cell in cells],
        "of the class": [percent(cell["share"]) for cell in cells],
    }
    return ["The commonest confusions; --json gives the whole matrix:", table(columns, left=2)]
