"""The priors, the rejection and the threshold that the user has set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posteriori.errors import InputError
from posteriori.model import Model


class Stated(NamedTuple):
    """The same, as the commands take them."""

    priors: dict[str, float] | None = None
    reject: float | None = None
    costs: dict[str, dict[str, float]] | None = None

    def apply(self, model: Model) -> Model:
        model = model if self.priors is None else model.with_priors(self.priors)
        model = model if self.costs is None else model.with_costs(self.costs)
        return model if self.reject is None else model.with_reject(self.reject)


@dataclass(frozen=True)
class Controls:
    """Classes go by their keys. What is not set stays as the model has it.

    Attributes
    ----------
    priors
        A weight for each class. A class that came later gets their mean.
    threshold
        One of two classes, and the posterior above which it is given.
    """

    priors: tuple[tuple[int, float], ...] = ()
    reject: float | None = None
    threshold: tuple[int, float] | None = None

    def __post_init__(self) -> None:
        priors = tuple((int(key), float(weight)) for key, weight in self.priors)
        threshold = self.threshold and (int(self.threshold[0]), float(self.threshold[1]))
        reject = None if self.reject is None else float(self.reject)
        vars(self).update(priors=priors, reject=reject, threshold=threshold or None)
        if not all(1e-6 <= weight <= 1 for _, weight in priors):
            raise InputError("A prior lies above 0, and up to 1.")
        if not (0 <= (reject or 0) < 1 and (not threshold or 0 < threshold[1] < 1)):
            raise InputError("The threshold and the level to reject below lie between 0 and 1.")

    def stated(self, keys: Sequence[int], names: Sequence[str]) -> Stated:
        """For a model's classes."""
        named, priors, costs = dict(zip(keys, names, strict=True)), None, None
        if weights := {key: weight for key, weight in self.priors if key in named}:
            mean = float(f"{sum(weights.values()) / len(weights):.3g}")
            priors = {name: weights.get(key, mean) for key, name in named.items()}
        if self.threshold and len(named) == 2 and self.threshold[0] in named:
            key, level = self.threshold
            positive, (other,) = named.pop(key), named.values()
            # With these costs, the two decisions are equally risky at that very posterior.
            costs = {other: {other: 0, positive: level}, positive: {other: round(1 - level, 12), positive: 0}}
        return Stated(priors, self.reject, costs)
