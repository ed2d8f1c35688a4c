"""An assessment, as plain text."""

from typing import Any

from posteriori.errors import counted, plural
from posteriori.model import NO_CLASS
from posteriori.report.areas import describe_areas
from posteriori.report.layout import bullets, paragraph, percent, table

WIDEST_MATRIX = 16  # classes


def describe_assessment(result: dict[str, Any]) -> str:
    """Warnings lead, since they say how far to trust the rest."""
    parts = [paragraph(warning, "Warning: ") for warning in result["warnings"]]
    if "areas" in result:  # its accuracies are the ones to quote, so they come first
        parts += [describe_areas(result["areas"]), "The sample itself, without weights:"]
    parts += [_verdict(result), _classes(result), *_confusion(result)]
    parts += [paragraph(text) for text in (_apart(result), _errors(result), *_extras(result)) if text]
    return "\n\n".join(parts + bullets("Notes", result["notes"]))


def _shown(measure: dict[str, Any], form: str = ".1%") -> str:
    if measure["value"] is None:
        return "–"
    interval = measure["interval"]
    around = f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{measure['value']:{form}}{around}"


def _verdict(result: dict[str, Any]) -> str:
    units, unit, accuracy = result["units"], result["unit"], result["accuracy"]
    among = f"thousands of {plural(unit)}" if units is None else counted(units, unit)
    beaten = (accuracy["interval"] or [accuracy["value"]])[0] > result["baseline"]
    within = f" in {among}" if unit != result["row"] else ""
    gain = "" if beaten else " The accuracy shows no clear gain over it."
    spread = f"One {unit} gives no intervals" if units == 1 else f"The 95% intervals resample {plural(unit)}"
    return paragraph(
        f"Accuracy {_shown(accuracy)} on {counted(result['count'], result['row'])}{within}. "
        f"Kappa {_shown(result['kappa'], '.3f')}. Baseline from priors only, always naming the commonest class: "
        f"{percent(result['baseline'])}.{gain} {spread}."
    )


def _classes(result: dict[str, Any]) -> str:
    classes = result["classes"]
    columns = {
        "class": [each["name"] for each in classes],
        plural(result["row"]): [f"{each['reference']:,}" for each in classes],
        "producer's (recall)": [_shown(each["producers"]) for each in classes],
        "user's (precision)": [_shown(each["users"]) for each in classes],
        "F1 (Dice)": [_shown(each["f1"] | {"interval": None}, ".3f") for each in classes],
    }
    if "log_loss" in result:
        columns["ROC area"] = ["–" if each["auc"] is None else f"{each['auc']:.3f}" for each in classes]
    return table(columns)


def _confusion(result: dict[str, Any]) -> list[str]:
    names = [each["name"] for each in result["classes"]]
    if len(names) > WIDEST_MATRIX:
        return ["The confusion matrix is too wide to show; --json gives it."]
    columns = dict(zip(names, zip(*result["confusion"], strict=True), strict=True))
    columns |= {f"({name})": result[name] for name in NO_CLASS if any(result[name])}
    cells = {heading: [f"{count:,}" for count in counts] for heading, counts in columns.items()}
    return [table({"reference \\ given": names} | cells)]


def _apart(result: dict[str, Any]) -> str:
    counts = {name: sum(result[name]) for name in NO_CLASS if any(result[name])}
    total = result["count"] + sum(counts.values())
    listed = ", ".join(f"{count:,} {name} ({percent(count / total)})" for name, count in counts.items())
    return f"Given no class, and counted apart from these measures: {listed}." if listed else ""


def _errors(result: dict[str, Any]) -> str:
    if "positive" not in result:
        return ""
    k = result["positive"]
    own, hits = result["classes"][k], result["confusion"][k][k]
    others = result["count"] - own["reference"]
    misses, alarms = own["reference"] - hits, own["mapped"] - hits
    return (
        f"For '{own['name']}': {misses:,} of {own['reference']:,} missed "
        f"({percent(misses / own['reference'] if own['reference'] else None)}), and "
        f"{counted(alarms, 'false alarm')} among {others:,} others ({percent(alarms / others if others else None)})."
    )


def _extras(result: dict[str, Any]) -> list[str]:
    lines = []
    if "cost" in result:
        lines.append(
            f"Mean cost a {result['row']}: {_shown(result['cost'], '.3g')}. "
            f"The best single decision for all costs {result['baseline_cost']:.3g}."
        )
    if "log_loss" in result:
        lines.append(f"Log loss {result['log_loss']:.4f}, Brier score {result['brier']:.4f}.")
        if result["sampled"]:
            lines[-1] += f" These and the ROC areas come from a sample of the {plural(result['row'])}."
    if dice := result.get("dice"):
        lines.append(
            f"Mean Dice on {counted(dice['images'], 'image')}: {dice['mean']:.3f}. "
            f"The worst, '{dice['worst_image']}', has {dice['worst']:.3f}."
        )
    return lines
