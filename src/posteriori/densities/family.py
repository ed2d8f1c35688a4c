"""A family is a way to estimate densities: summarise rows, merge the summaries, estimate from them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Protocol, Self

from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Scorer
from posteriori.errors import InputError, unknown

Grid = dict[str, Sequence[Any]]  # the values to try for each setting


class Column(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def levels(self) -> tuple[str, ...] | None: ...
    @property
    def word(self) -> str | None: ...


@dataclass
class Settings:
    """Fields that scikit-learn can copy and search over, without importing it."""

    @property
    def nested(self) -> dict[str, Family]:
        """The families inside this one, by the name that leads to their settings."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Family)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name.

        Parameters
        ----------
        deep : bool, default=True
            Include those of the families inside, as `family__setting`.

        Returns
        -------
        dict
            Each setting's value.
        """
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        if deep:
            for name, family in self.nested.items():
                settings |= {f"{name}__{key}": value for key, value in family.get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        """Change some settings in place.

        Parameters
        ----------
        **settings
            New values, under the names that `get_params` gives.

        Returns
        -------
        self
            The same object.
        """
        for name, value in sorted(settings.items()):
            if name not in self.get_params():
                raise unknown("setting", name, self.get_params(), type(self).__name__)
            if outer := next((key for key in self.nested if name.startswith(f"{key}__")), None):
                self.nested[outer].set_params(**{name.removeprefix(f"{outer}__"): value})
            else:
                setattr(self, name, value)
        return self


@dataclass
class Family(Settings, ABC):
    """A way to estimate the densities of all classes: summarise rows, merge the summaries, then estimate.

    This is the abstract base of `Gaussian` and the others. A subclass is a dataclass whose fields are its
    settings, and one that is "auto" is tuned by cross-validation. Unless it sets `takes_categories`, training
    leaves the columns of more than two categories to `Categorical`. Unless it sets `takes_sparse`, it leaves
    counts of words to `Multinomial`.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> X = np.array([[1.0], [3.0], [6.0], [8.0]])
    >>> rows = po.Rows(X, y=np.array([0, 0, 1, 1]), weights=np.ones(4), n_classes=2)
    >>> family = po.Gaussian(shrinkage=0)
    >>> statistics = family.summarize(rows[:3]) + family.summarize(rows[3:])
    >>> family.estimate(statistics).means.tolist()
    [[2.0], [7.0]]
    """

    takes_categories: ClassVar[bool] = False  # whether it models columns of more than two categories
    takes_sparse: ClassVar[bool] = False  # and so the counts of words
    always_calibrated: ClassVar[bool] = False  # even without settings to tune, and in either direction

    @abstractmethod
    def summarize(self, rows: Rows) -> Any:
        """Statistics of some rows. Adding two gives those of all their rows.

        Parameters
        ----------
        rows : Rows
            Some or all of the training data.

        Returns
        -------
        object
            Statistics that merge with `+`, of a type that is the family's own.
        """

    @abstractmethod
    def estimate(self, statistics: Any) -> Scorer:
        """The fitted density. No setting is "auto" by now.

        Parameters
        ----------
        statistics : object
            What `summarize` gave, or a sum of those.

        Returns
        -------
        Scorer
            A `Density`, if the family is generative.
        """

    @abstractmethod
    def __str__(self) -> str:
        """A few words for the training summary."""

    def grid(self) -> Grid:
        """The values to try, in order, for each setting that is tuned. The search starts in the middle."""
        return {}

    def tuned(self, settings: dict[str, Any]) -> Self:
        """A copy with a value for each setting of the grid.

        Parameters
        ----------
        settings : dict
            A value for each key of `grid()`.

        Returns
        -------
        Family
            In it, none of those settings is "auto".
        """
        return replace(self, **settings)

    def suited_to(self, rows: Rows, columns: Sequence[Column]) -> Family:
        """A copy with whatever follows from the data filled in.

        Parameters
        ----------
        rows : Rows
            The training data, or a sample of it.
        columns : sequence of Column
            Each feature's `name` and, if it holds categories, its `levels`.

        Returns
        -------
        Family
            The family itself, if nothing follows from the data.
        """
        return self

    @property
    def statistics(self) -> Hashable:
        """Equal for families that can share their summaries."""
        return repr(self)

    def _within(self, name: str, low: float, high: float) -> float:
        """A numeric setting, checked."""
        value = getattr(self, name)
        if isinstance(value, str) or not low <= value <= high:
            raise InputError(f"{type(self).__name__}'s {name} must be from {low} to {high}, not {value!r}.")
        return value
