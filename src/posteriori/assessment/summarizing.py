"""The leading figures of a record of measures: what a model keeps, and what every verdict is made from."""

from typing import Any, cast

from posteriori.assessment.measures import with_names
from posteriori.assessment.tally import MOST_GROUPS
from posteriori.decisions import Rule
from posteriori.model import NO_CLASS
from posteriori.model.summary import Dice, Errors, HeldOut, Summary

AS_THEY_ARE = ("count", "kappa", "cost", "baseline_cost", "brier", "log_loss", "sampled")


def summarized(result: dict[str, Any], rule: Rule) -> Summary:
    """What a model keeps of the held-out measures that were taken under a rule. Images go by their number."""
    held_out = headline(with_names(result, rule.decisions))
    held_out["rule"] = rule.to_json()
    summary = Summary(held_out=held_out)
    if dice := result.get("dice"):
        each = [dice["each"].get(number) for number in range(1, max(dice["each"]) + 1)]
        summary["dice"] = cast(Dice, {key: dice[key] for key in dice if key != "numbers"} | {"each": each})
    elif rule.cutoff:
        others = [
            each["f1"]["value"] for k, each in enumerate(result["classes"]) if k != rule.cutoff.background
        ]
        if known := [value for value in others if value is not None]:
            held_out["dice"] = sum(known) / len(known)
    return summary


def headline(result: dict[str, Any]) -> HeldOut:
    """With one group there is no spread, and the interval says nothing."""
    figures = {
        "accuracy": result["accuracy"]["value"],
        "baseline": result["baseline"],
        "interval": result["accuracy"]["interval"] or [0.0, 1.0],
        "units": result["units"] or MOST_GROUPS,
        "recalls": [each["producers"]["value"] for each in result["classes"]],
    }
    figures |= {key: result[key] for key in AS_THEY_ARE if key in result}
    figures |= {key: sum(result[key]) for key in NO_CLASS if any(result[key])}
    if decisions := result.get("decisions"):
        figures["decisions"] = [{"name": each["name"], "count": sum(each["counts"])} for each in decisions]
    if result["units"] is None:
        figures["more_units"] = True
    if "positive" in result:
        figures["errors"] = errors_of(result, result["positive"])
    return cast(HeldOut, figures)


def errors_of(result: dict[str, Any], k: int) -> Errors:
    """The misses and false alarms of one class, among all the cases that have data, as a cap and a ROC count them."""
    own = result["classes"][k]
    apart = [result["rejected"], result["novel"], *(each["counts"] for each in result.get("decisions", ()))]
    positives = own["reference"] + sum(counts[k] for counts in apart)
    others = result["count"] + sum(map(sum, apart)) - positives
    # A weighted sample has fractions of cases, which the confusion matrix has lost.
    misses = round(positives - own["reference"] * (own["producers"]["value"] or 0), 6)
    alarms = round(own["mapped"] * (1 - (own["users"]["value"] or 0)), 6)
    errors = Errors(
        positive=own["name"],
        positives=positives,
        misses=round(misses),
        miss_rate=misses / positives if positives else None,
        others=others,
        false_alarms=round(alarms),
        false_alarm_rate=alarms / others if others else None,
    )
    if decisions := result.get("decisions"):
        errors["decided_otherwise"] = sum(each["counts"][k] for each in decisions)
    return errors
