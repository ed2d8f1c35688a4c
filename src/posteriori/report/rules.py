"""A model's rule in plain words."""

from typing import Any

from posteriori.errors import counted, plural
from posteriori.report.layout import bullets, percent, table

CALIBRATION = "In calibration: "  # starts the notes on the labels that a rule was last set on


def describe_calibration(record: dict[str, Any]) -> str:
    """The rule, and what was left out of the labels that it was set on."""
    own = [note for note in record.get("notes", []) if note.startswith(CALIBRATION)]
    notes = bullets("Notes", [note.removeprefix(CALIBRATION) for note in own])
    return "\n\n".join([describe_rule(record), *notes])


def describe_rule(record: dict[str, Any]) -> str:
    """From what `inspect` returns."""
    lines = bullets("Rule", rule_steps(record))
    if costs := record["rule"].get("costs"):
        names = [each["name"] for each in record["classes"]]
        decisions = enumerate(names + record["rule"].get("decisions", []))
        columns = {f"decide {name}": [f"{each[k]:g}" for each in costs] for k, name in decisions}
        lines += ["", table({"true class": names, **columns})]
    return "\n".join(lines)


def rule_steps(record: dict[str, Any]) -> list[str]:
    """A sentence for each step of the rule, in the order in which they apply."""
    rule, names, row = record["rule"], [each["name"] for each in record["classes"]], record.get("row", "row")
    steps = []
    if floor := rule.get("floor"):
        steps.append(
            f"A {row} is novel if log p(x) is below {floor['value']:.4g}, as {100 * floor['rate']:g}% of held-out "
            f"{plural(row)} of the known classes were."
        )
    if "reject" in rule:
        steps.append(f"A {row} is rejected if no class has a posterior of {rule['reject']:g} or more.")
    if threshold := rule.get("threshold"):
        return steps + _cap(threshold, names, row, abstains=bool(steps))
    each = f"Each other {row}" if steps else f"Each {row}"
    if cutoff := rule.get("cutoff"):
        return [*steps, *_cutoff(cutoff, names, each)]
    if "costs" in rule:
        return [*steps, f"{each} gets the decision with the least expected cost:"]
    return [*steps, f"{each} gets the class with the largest posterior."]


def _cutoff(cutoff: dict[str, Any], names: list[str], each: str) -> list[str]:
    background, level = names[cutoff["background"]], f"{cutoff['posterior']:.3g}"
    step = f"{each} is '{background}' unless the other classes together have a posterior of {level} or more"
    step += ", and then it is the likeliest of those."
    if len(names) == 2:
        other = names[1 - cutoff["background"]]
        step = (
            f"{each} is '{other}' if that has a posterior of {level} or more, and otherwise '{background}'."
        )
    why = "This cut-off was chosen for the best held-out Dice, not accuracy. Priors, costs or a cap take its place."
    return [step, why]


def _cap(threshold: dict[str, Any], names: list[str], row: str, abstains: bool) -> list[str]:
    positive, unit, cap = names[threshold["positive"]], threshold["unit"], f"{100 * threshold['cap']:g}%"
    capped, other = ("miss", "false-alarm") if threshold["error"] == "miss" else ("false-alarm", "miss")
    sure = f"{100 - 100 * threshold['delta']:g}%"
    promise = {
        "probable": f"With probability at least {sure}, the {capped} rate is at most {cap}",
        "average": f"On average over calibrations, the {capped} rate is at most {cap}",
        "empirical": f"The {capped} rate was set to at most {cap} on held-out data. This promises nothing",
        "model": f"The {capped} rate is {cap} if the model's densities are true. This promises nothing else",
    }[threshold["control"]]
    if threshold["control"] in ("probable", "average"):
        promise += f", for new {plural(unit)} like the {counted(threshold['units'], unit)} of the calibration"
    promise += "."
    if unit not in (row, "point"):
        promise += f" It is the mean of the {plural(unit)}' rates: any one {unit} may do worse."
    if abstains:
        promise += " A rejected or novel positive counts as a miss."
    price = f"The price is a {other} rate of {percent(threshold['price'])} on held-out {plural(unit)}."
    if threshold["price"] is None:
        price = f"The price is unknown: no held-out {unit} could show the {other} rate."
    seen = "" if threshold["rate"] is None else f" Their {capped} rate was {percent(threshold['rate'])}."
    if unit not in (row, "point") and threshold["price"] is not None:
        seen += f" Each {unit} counts once in these rates, whatever its size."
    rest = "the likeliest other class" if len(names) > 2 else f"'{names[1 - threshold['positive']]}'"
    test = f"its log likelihood ratio against the rest is above {threshold['value']:.4g}"
    return [f"A {row} is '{positive}' if {test}, and otherwise {rest}.", promise, price + seen]
