"""A family is a way to estimate densities: summarise rows, merge the summaries, estimate from them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from posteriori.densities.rows import Rows
from posteriori.densities.scorer import Scorer
from posteriori.errors import InputError, unknown


@dataclass
class Family(ABC):
    """Its fields are its settings. One that is "auto" is tuned by cross-validation."""

    @abstractmethod
    def summarize(self, rows: Rows) -> Any:
        """Statistics of some rows. Adding two gives those of all their rows."""

    @abstractmethod
    def estimate(self, statistics: Any) -> Scorer:
        """The fitted density. No setting is "auto" by now."""

    @abstractmethod
    def __str__(self) -> str:
        """A few words for the training summary."""

    def grid(self) -> dict[str, Sequence[Any]]:
        """The values to try, in order, for each setting that is tuned. The search starts in the middle."""
        return {}

    def tuned(self, settings: dict[str, Any]) -> Self:
        """A copy with a value for each setting of the grid."""
        return replace(self, **settings)

    def suited_to(self, rows: Rows, levels: Sequence[int]) -> "Family":
        """A copy with whatever follows from the data filled in. `levels` is zero for a column of numbers."""
        return self

    @property
    def statistics(self) -> Hashable:
        """Equal for families that can share their summaries."""
        return repr(self)

    # scikit-learn reaches nested settings through these two.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        for name, value in settings.items():
            if name not in self.get_params():
                raise unknown("setting", name, self.get_params(), type(self).__name__)
            setattr(self, name, value)
        return self

    def _within(self, name: str, low: float, high: float) -> Any:
        """A numeric setting, checked."""
        value = getattr(self, name)
        if isinstance(value, str) or not low <= value <= high:
            raise InputError(f"{type(self).__name__}'s {name} must be from {low} to {high}, not {value!r}.")
        return value
