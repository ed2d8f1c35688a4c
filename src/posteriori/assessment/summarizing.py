"""What a model keeps of its held-out measures."""

from typing import Any, cast

from posteriori.assessment.tally import MOST_GROUPS
from posteriori.decisions import Rule
from posteriori.model.summary import Dice, HeldOut, Summary


def summarized(result: dict[str, Any], rule: Rule) -> Summary:
    """With one group there is no spread, and the interval says nothing."""
    held_out = HeldOut(
        accuracy=result["accuracy"]["value"],
        baseline=result["baseline"],
        interval=result["accuracy"]["interval"] or [0.0, 1.0],
        units=result["units"] or MOST_GROUPS,
        recalls=[each["producers"]["value"] for each in result["classes"]],
    )
    summary = Summary(held_out=held_out)
    if "dice" in result:
        summary["dice"] = cast(Dice, {key: result["dice"][key] for key in Dice.__annotations__})
    return summary
