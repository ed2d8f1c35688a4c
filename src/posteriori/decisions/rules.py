"""Decision rules as users state them, and the one record that they all become."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from posteriori.decisions.costs import Costs, cost_matrix
from posteriori.decisions.priors import ClassNames
from posteriori.densities.family import Settings
from posteriori.densities.scorer import checked
from posteriori.errors import InputError, unknown

CONTROLS = ("probable", "average", "empirical", "model")
Rules = Settings | Iterable[Settings]


@dataclass
class NeymanPearson(Settings):
    """Cap one kind of error for a class, by a threshold on its log likelihood ratio against the rest.

    Parameters
    ----------
    positive : str or int
        The name or id of the class to detect.
    false_alarm : float or None, default=None
        The cap on the share of other cases that are called positive. Give this or `miss`.
    miss : float or None, default=None
        The cap on the share of positive cases that are not called positive.
    control : {"probable", "average", "empirical", "model"}, default="probable"
        "probable": the true rate exceeds the cap with probability at most `delta`. "average": its expectation
        is within the cap. "empirical": the held-out rate is. "model": the model's own is.
    delta : float, default=0.05
        With "probable", the allowed probability that the true rate exceeds the cap.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> y = np.repeat([0, 1], 500)
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> rule = po.NeymanPearson(positive=1, false_alarm=0.05)
    >>> decider = po.DecisionClassifier(po.BayesClassifier("maxlik"), rule).fit(X, y)
    >>> decider.predict([[1.3], [3.0]]).tolist()  # the boundary has moved up from 1
    [0, 1]
    """

    positive: object
    false_alarm: float | None = None
    miss: float | None = None
    control: str = "probable"
    delta: float = 0.05

    @property
    def error(self) -> str:
        return "false_alarm" if self.miss is None else "miss"

    @property
    def cap(self) -> float:
        return getattr(self, self.error)

    def check(self) -> None:
        if self.positive is None or (self.false_alarm is None) == (self.miss is None):
            raise InputError("A cap needs --positive CLASS and one of --false-alarm RATE and --miss RATE.")
        if self.control not in CONTROLS:
            raise unknown("control", self.control, CONTROLS)
        check_rate(self.error.replace("_", "-") + " rate", self.cap)
        check_rate("delta", self.delta)


@dataclass
class MinimumRisk(Settings):
    """Take the decision with the least expected cost.

    Parameters
    ----------
    costs : array-like of shape (n_classes, n_decisions), DataFrame or mapping
        True classes as rows and decisions as columns: a matrix in the classes' order, or a data frame or
        nested mapping that names them. Each class needs a column, and further ones are decisions that are no
        class. Those of a plain matrix are called "refer" or, beside classes that are numbers, −3, −4 and so on.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> y = np.repeat([0, 1], 500)
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> rule = po.MinimumRisk([[0, 1], [10, 0]])  # a miss costs as much as ten false alarms
    >>> decider = po.DecisionClassifier(po.BayesClassifier("maxlik"), rule).fit(X, y)
    >>> decider.predict([[-1.0], [0.5]]).tolist()
    [0, 1]
    >>> rule = po.MinimumRisk({0: {0: 0, 1: 1, "refer": 0.2}, 1: {0: 1, 1: 0, "refer": 0.2}})
    >>> decider.set_params(rules=rule).fit(X, y).predict([[-1.0], [1.0], [3.0]]).tolist()
    [0, 'refer', 1]
    """

    costs: Costs

    def matrix(self, classes: ClassNames) -> np.ndarray:
        """The costs, checked and in the classes' order.

        Parameters
        ----------
        classes : ClassNames
            The model's classes.

        Returns
        -------
        ndarray of shape (n_classes, n_decisions)
            True classes as rows, and decisions as columns: the classes, and then any others.
        """
        return cost_matrix(self.costs, classes)


@dataclass
class Reject(Settings):
    """Give no class where the largest posterior is below a level.

    Parameters
    ----------
    below : float
        The level, from 0 to 1.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> y = np.repeat([0, 1], 500)
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> rule = po.Reject(below=0.8)
    >>> decider = po.DecisionClassifier(po.BayesClassifier("maxlik"), rule).fit(X, y)
    >>> decider.predict([[-1.0], [1.0], [3.0]]).tolist()  # -1 is rejected
    [0, -1, 1]
    """

    below: float


@dataclass
class Novelty(Settings):
    """Give no class where p(x) is below a floor, since the row is unlike any class.

    Parameters
    ----------
    rate : float, default=0.01
        The share of held-out cases of the known classes that fall below the floor, between 0 and 1.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> y = np.repeat([0, 1], 500)
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> rule = po.Novelty(rate=0.01)
    >>> decider = po.DecisionClassifier(po.BayesClassifier("maxlik"), rule).fit(X, y)
    >>> decider.predict([[0.0], [2.0], [9.0]]).tolist()  # -2 is novel
    [0, 1, -2]
    """

    rate: float = 0.01


def by_kind(rules: Rules) -> dict[type, Any]:
    """One rule or several, checked."""
    listed = list(rules) if isinstance(rules, Iterable) else [rules]
    kinds: dict[type, Any] = {type(rule): rule for rule in listed}
    if len(kinds) < len(listed) or kinds.keys() - {NeymanPearson, MinimumRisk, Reject, Novelty}:
        raise InputError("Rules are NeymanPearson, MinimumRisk, Reject and Novelty, each at most once.")
    if NeymanPearson in kinds:
        kinds[NeymanPearson].check()
        if MinimumRisk in kinds:
            raise InputError("Costs and a cap on an error rate both set the threshold. Give one of them.")
    if Novelty in kinds:
        check_rate("novelty rate", kinds[Novelty].rate)
    return kinds


@dataclass(frozen=True)
class Threshold:
    """A row is positive when its log likelihood ratio is above `value`.

    Attributes
    ----------
    positive : int
        The position of the class.
    units : int
        How many independent units, called `unit`, the guarantee rests on.
    rate, price : float or None
        The capped error and the other one, as means over the held-out units.
    bet : bool
        Whether training had only a bet on the units' rates, rather than on one case of each.
    """

    positive: int
    value: float
    error: str
    cap: float
    control: str
    delta: float
    unit: str
    units: int
    rate: float | None
    price: float | None
    bet: bool = False

    def __post_init__(self) -> None:
        NeymanPearson(self.positive, **{self.error: self.cap}, control=self.control, delta=self.delta).check()
        checked([self.value, self.units, self.rate or 0, self.price or 0], "threshold's figures", 4)
        if not (type(self.positive) is type(self.units) is int and isinstance(self.unit, str)):
            raise InputError("A threshold needs the position of its class and a count of units.")
        for name in "value", "rate", "price":
            if getattr(self, name) is not None:
                vars(self)[name] = float(getattr(self, name))


@dataclass(frozen=True)
class Cutoff:
    """A pixel is the `background`, a class's position, unless the others together reach a `posterior`."""

    background: int
    posterior: float

    def __post_init__(self) -> None:
        check_rate("cut-off", self.posterior)
        if type(self.background) is not int:
            raise InputError("A cut-off needs the position of the background.")


@dataclass(frozen=True, eq=False)
class Floor:
    """A row is novel when log p(x) is below `value`.

    Attributes
    ----------
    priors : ndarray
        Those that weight p(x). They stay as they were when the floor was set.
    usual : ndarray
        What each feature usually adds to log p(x). It stands in where the feature is missing.
    """

    value: float
    rate: float
    priors: np.ndarray
    usual: np.ndarray

    def __post_init__(self) -> None:
        check_rate("novelty rate", self.rate)
        vars(self).update({name: checked(getattr(self, name), name, None) for name in ("priors", "usual")})
        vars(self)["value"] = float(checked(self.value, "floor"))
        if self.priors.min() < 0 or not self.priors.any():
            raise InputError("The priors of a novelty floor cannot be negative, or all zero.")


@dataclass(frozen=True, eq=False)
class Rule:
    """What to do about the posteriors. Novel comes first, then rejected, then the decision.

    `decisions` names those that are no class. Their columns of `costs` follow the classes'.
    """

    costs: np.ndarray | None = None
    reject: float = 0.0
    floor: Floor | None = None
    threshold: Threshold | None = None
    cutoff: Cutoff | None = None
    decisions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.costs, self.threshold, self.cutoff)) > 1:
            raise InputError("A rule has costs, a threshold or a cut-off, and just one of those.")
        if self.costs is not None:
            vars(self)["costs"] = checked(self.costs, "costs", None, None)
        if isinstance(self.decisions, str) or not all(isinstance(name, str) for name in self.decisions):
            raise InputError("The decisions of a rule must be a list of names.")
        vars(self)["decisions"] = tuple(self.decisions)
        if not (isinstance(self.reject, Real) and 0 <= float(self.reject) <= 1):
            raise InputError(f"The level to reject below is a probability, from 0 to 1, not {self.reject}.")

    @property
    def abstains(self) -> bool:
        return bool(self.reject or self.floor)

    @property
    def plain(self) -> bool:
        """Whether it just takes the largest posterior."""
        return self.costs is None and not (self.abstains or self.threshold or self.cutoff)

    @property
    def without_costs(self) -> Rule:
        return replace(self, costs=None, decisions=())

    def fits(self, classes: int, features: int) -> bool:
        shape = (classes, classes) if self.costs is None else self.costs.shape
        return (
            shape == (classes, classes + len(self.decisions))
            and (not self.floor or (len(self.floor.priors), len(self.floor.usual)) == (classes, features))
            and (not self.threshold or 0 <= self.threshold.positive < classes)
            and (not self.cutoff or 0 <= self.cutoff.background < classes)
        )

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in _plain(self).items() if value}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Rule:
        record = dict(record)
        for name, kind in ("floor", Floor), ("threshold", Threshold), ("cutoff", Cutoff):
            if name in record:
                record[name] = kind(**record[name])
        return cls(**record)


def check_rate(name: str, rate: object) -> None:
    if not (isinstance(rate, int | float | np.floating) and 0 < rate < 1):
        raise InputError(f"The {name} must lie between 0 and 1, such as 0.05 for 5%, not {rate}.")


def _plain(value: Any) -> Any:
    if isinstance(value, Rule | Floor | Threshold | Cutoff):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
