"""The options that state a decision rule."""

from dataclasses import dataclass
from os import PathLike

from posteriori.atomic import PathName
from posteriori.decisions import Costs, MinimumRisk, NeymanPearson, Novelty, Reject
from posteriori.decisions.rules import by_kind
from posteriori.densities.family import Settings
from posteriori.errors import InputError
from posteriori.model import Classes


@dataclass(frozen=True)
class RuleOptions:
    positive: str | int | None = None
    false_alarm: float | None = None
    miss: float | None = None
    control: str | None = None
    delta: float | None = None
    novelty: float | None = None
    reject: float | None = None
    costs: Costs | PathName | None = None

    def rules(self, classes: Classes) -> list[Settings]:
        rules: list[Settings] = []
        if self.delta is not None and self.control not in (None, "probable"):
            raise InputError("--delta belongs to --control probable. Leave it out.")
        cap = self.positive, self.false_alarm, self.miss
        if any(each is not None for each in (*cap, self.control, self.delta)):
            delta = 0.05 if self.delta is None else self.delta
            rules.append(NeymanPearson(*cap, self.control or "probable", delta))
        if self.novelty is not None:
            rules.append(Novelty(self.novelty))
        if self.reject is not None:
            rules.append(Reject(self.reject))
        if self.costs is not None:
            rules.append(MinimumRisk(cost_table(self.costs, classes)))
        by_kind(rules)  # which checks that they go together
        return rules


def cost_table(costs: Costs | PathName, classes: Classes) -> Costs:
    """Costs as `MinimumRisk` takes them, read from a file if they are a path."""
    if not isinstance(costs, str | PathLike):
        return costs
    from posteriori.io.table.costs import read_costs  # which loads Polars

    return read_costs(costs, classes)
