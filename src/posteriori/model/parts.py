"""What a model is made of, and what its parts must be to fit together."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.decisions import Rule
from posteriori.densities import Density, Scorer
from posteriori.densities.scorer import checked
from posteriori.errors import InputError
from posteriori.model.classes import Classes
from posteriori.model.domain import Domain
from posteriori.model.features import Features
from posteriori.model.summary import Summary
from posteriori.spatial import Context


@dataclass(frozen=True, eq=False)
class ModelParts:
    """The fields of a `Model`, which are all that its file holds."""

    features: Features
    classes: Classes
    scorer: Scorer
    priors: np.ndarray
    totals: np.ndarray
    temperature: float = 1.0
    summary: Summary = field(default_factory=lambda: Summary(), repr=False)
    rule: Rule = field(default_factory=Rule)
    context: Context = field(default_factory=Context)
    domain: Domain | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.scorer.shape != (len(self.classes), len(self.features)):
            raise InputError(
                f"The parameters are for {self.scorer.shape[0]} classes and {self.scorer.shape[1]} features, "
                f"but {len(self.classes)} and {len(self.features)} are named."
            )
        for name in "priors", "totals":
            object.__setattr__(self, name, checked(getattr(self, name), name, len(self.classes)))
        if self.priors.min() < 0 or self.totals.min() < 0 or abs(self.priors.sum() - 1) > 1e-6:
            raise InputError("The priors must sum to one, and no prior or total can be negative.")
        if not 1e-6 <= self.temperature <= 1e6:
            raise InputError(f"The temperature must be from 1e-6 to 1e6, not {self.temperature}.")
        if not self.rule.fits(*self.scorer.shape):
            raise InputError("The rule is for other classes or features than the model has.")
        self._share_decisions()
        if self.rule.threshold and not 0 < self.priors[self.rule.threshold.positive] < 1:
            raise InputError("Under a cap, the positive class and some other need a prior above zero.")
        if self.rule.floor:
            self.density("Novelty")
        if self.context.makes_features and len(self.bands.under(self.context)) != len(self.features):
            raise InputError("The features do not match the spatial context.")
        centre, encoder = self.context.centre, self.context.encoder
        if (centre and len(centre.lows) != len(self.bands)) or (
            encoder and len(encoder.black) != len(self.bands)
        ):
            raise InputError("The spatial context is for other bands than the model has.")
        if self.domain and len(self.domain.lows) != len(self.bands):
            raise InputError("The domain is for other bands than the model has.")
        if self.context.smoothing:
            self.require_probabilities("Smoothing")

    def _share_decisions(self) -> None:
        """The classes give a map its values and legend, so they must know the rule's other decisions."""
        object.__setattr__(self, "classes", self.classes.with_decisions(self.rule.decisions))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def bands(self) -> Features:
        """The features that are read. The context makes the others from them."""
        shared = len(self.context.added([]))
        per_band = 1 + len(self.context.added(["band"])) - shared
        return Features(self.features[: (len(self.features) - shared) // per_band])

    @cached_property
    def log_priors(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    @property
    def costs(self) -> np.ndarray:
        """The cost of each decision, in columns, for each true class. By default an error costs one."""
        return 1 - np.eye(len(self.classes)) if self.rule.costs is None else self.rule.costs

    @property
    def linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each class's weights and intercept, priors included, where the rule is linear."""
        if self.scorer.linear is None:
            return None
        weights, intercepts = self.scorer.linear
        return weights / self.temperature, intercepts / self.temperature + self.log_priors

    def check_unfrozen(self, change: str) -> None:
        """A calibrated threshold holds only for the very score that it was set on."""
        if self.rule.threshold:
            raise InputError(
                f"{change} would void this model's calibrated cap on its error rate. "
                "Give the option to `posteriori calibrate`, which sets the rule anew."
            )

    def check_abstaining(self, change: str) -> None:
        """To abstain more adds misses, and to abstain less adds false alarms."""
        if self.rule.threshold and (self.rule.threshold.error == "miss" or self.rule.abstains):
            self.check_unfrozen(change)

    @property
    def gives_probabilities(self) -> bool:
        return self.scorer.kind != "discriminant"

    def require_probabilities(self, purpose: str) -> None:
        if not self.gives_probabilities:
            raise InputError(
                f"{purpose} needs a model of probabilities, but this one is a discriminant function, which gives "
                "only labels. Train with another method, such as the default or logistic."
            )

    def density(self, purpose: str) -> Density:
        if (density := self.scorer.generative) is None:
            raise InputError(
                f"{purpose} needs class densities, which this model does not have. "
                "Train a generative one, such as the default."
            )
        return density

    def require_no_neighbours(self) -> None:
        """Refuse to classify rows without a grid, where that would not give what the model was trained to."""
        if self.context.neighbourhood and self.rule.threshold and not self.context.makes_features:
            raise InputError(
                "The model's cap was set on pixels with their neighbours, and would not hold for rows without. "
                "Give `classify` a scene, or set the cap anew with `posteriori calibrate --smooth 0`."
            )
        if self.context.makes_features or self.context.smooth:
            remedy = "train without it" if self.context.makes_features else "give --smooth 0"
            raise InputError(
                f"The model uses spatial context, which rows lack. Give `classify` images, or {remedy}."
            )
