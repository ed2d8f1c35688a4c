"""A model that the studio can show, and how it does on held-out labels under the user's rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from posteriori.assessment.measures import measures
from posteriori.assessment.summarizing import errors_of
from posteriori.assessment.tally import Tally
from posteriori.data.labelled import Predicted
from posteriori.decisions import Outputs
from posteriori.densities import Rows
from posteriori.model import Model, canonical
from posteriori.web.controls import Controls, Stated
from posteriori.web.drawing import Class, Drawing

Kind = Literal["quick", "full", "opened"]


class Evidence(NamedTuple):
    """What validation showed.

    Attributes
    ----------
    scored
        Held-out pixels, with their posteriors as features. None if nothing could be held out.
    model, measured
        The model with the priors and rule that gave those, and the measures of all its pixels if `scored` has
        only some.
    """

    cautions: list[str]
    model: Model
    scored: Rows | None = None
    measured: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, and what it was made from.

    Attributes
    ----------
    keys
        Those of its classes.
    labels
        The numbers of the shapes that it was fitted on.
    stated
        The controls that it was trained with.
    """

    kind: Kind
    model: Model
    keys: tuple[int, ...]
    labels: frozenset[int] | None
    evidence: Callable[[], Evidence]
    stated: Stated = field(default_factory=Stated)

    def serves(self, drawing: Drawing, controls: Controls) -> bool:
        """A control can replace one that it was trained with, but only training knows what applies without any."""
        pairs = zip(self.stated, controls.stated(self.keys, self.model.classes.names), strict=True)
        return self.labels == drawing.numbers and all(then is None or now is not None for then, now in pairs)

    def under(self, classes: Sequence[Class], controls: Controls) -> Model:
        """With the names and colours that its classes now have, and the user's rule."""
        own = self.model.classes
        looks = dict(zip(self.keys, zip(own.names, own.colors, strict=True), strict=True))
        looks |= {each.key: (each.name, each.colour) for each in classes if each.key in looks}
        names, colours = zip(*looks.values(), strict=True)
        if len(set(map(canonical, names))) < len(own):  # an opened model keeps a class that the list has lost
            names, colours = own.names, own.colors
        model = replace(self.model, classes=replace(own, names=names, colors=colours))
        return model if is_fixed(model) else controls.stated(self.keys, names).apply(model)


def is_fixed(model: Model) -> bool:
    """A calibrated cap holds only under its own rule, and plain discriminants have none."""
    return bool(model.rule.threshold) or not model.gives_probabilities


def figures(evidence: Evidence, model: Model) -> dict[str, Any] | None:
    """The held-out measures under a model's rule. They are `rough` where new priors act on neighbours too."""
    if evidence.scored is None:
        return None
    same_priors = np.allclose(model.priors, evidence.model.priors)
    if evidence.measured and same_priors and model.rule.to_json() == evidence.model.rule.to_json():
        result = evidence.measured
    elif (tally := _decided(evidence.scored, evidence.model.priors, model)).margins.any():
        result = measures(tally, model.classes)
    else:
        return {"rejected": 1.0}
    rejected = sum(result["rejected"])
    return {
        "accuracy": result["accuracy"],
        "recalls": [each["producers"] for each in result["classes"]],
        "precisions": [each["users"] for each in result["classes"]],
        "groups": result["units"],
        "rejected": rejected / max(rejected + result["count"], 1),
        "errors": errors_of(result, positive_of(model)) if len(model.classes) == 2 else None,
        "rough": bool(model.context.smoothing) and not same_priors,
    }


def positive_of(model: Model) -> int:
    """Which of two classes a threshold is about."""
    return 1 - model.classes.background


def _decided(scored: Rows, priors: np.ndarray, model: Model) -> Tally:
    posteriors = np.ascontiguousarray(scored.X.T * (model.priors / priors.clip(1e-300))[:, None])
    every = np.ones(len(scored), bool)
    decided = model.predictor.from_posteriors(posteriors / posteriors.sum(axis=0), ~every, every, Outputs())
    assert scored.groups is not None
    return Tally.of([Predicted(scored.y, decided.labels, scored.groups, scored.weights)], scored.n_classes)
