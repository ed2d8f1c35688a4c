"""The options of the commands that state a decision rule."""

from os import PathLike
from typing import Any

from posteriori.decisions.rules import MinimumRisk, NeymanPearson, Novelty, Reject, by_kind
from posteriori.errors import InputError
from posteriori.model import Classes


def cost_table(costs: Any, classes: Classes) -> Any:
    """Costs as `MinimumRisk` takes them, read from a file if they are a path."""
    if not isinstance(costs, str | PathLike):
        return costs
    from posteriori.io.costs import read_costs

    return read_costs(costs, classes)


def stated_rules(
    classes: Classes,
    positive: Any,
    false_alarm: float | None,
    miss: float | None,
    control: str | None,
    delta: float | None,
    novelty: float | None,
    reject: float | None,
    costs: Any,
) -> list[Any]:
    rules: list[Any] = []
    if any(each is not None for each in (positive, false_alarm, miss, control, delta)):
        if delta is not None and control not in (None, "probable"):
            raise InputError("--delta belongs to --control probable. Leave it out.")
        rules.append(
            NeymanPearson(
                positive, false_alarm, miss, control or "probable", 0.05 if delta is None else delta
            )
        )
    rules += [kind(value) for kind, value in {Novelty: novelty, Reject: reject}.items() if value is not None]
    rules += [] if costs is None else [MinimumRisk(cost_table(costs, classes))]
    by_kind(rules)
    return rules
