"""Prior probabilities, from the ways users state them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from posteriori.errors import InputError, listing, parse_pairs

Priors = str | Mapping[Any, float] | Sequence[float] | np.ndarray
EXAMPLE = "Give 'equal', 'sample', or shares such as 'forest=0.6,water=0.4'."


class ClassNames(Protocol):
    """What decisions need of a model's classes. `find` gives the position of a name or id."""

    @property
    def names(self) -> Sequence[str]: ...
    def find(self, label: object) -> int: ...


def resolve_priors(priors: Priors, classes: ClassNames, totals: np.ndarray) -> np.ndarray:
    """One prior for each class, summing to one. A class without training data always gets zero.

    Parameters
    ----------
    priors : str, mapping or array-like
        "equal", "sample", "a=0.6,b=0.4", a mapping from classes, or numbers in the classes' order.
        Numbers are scaled to sum to one.
    classes : ClassNames
        The model's classes.
    totals : ndarray of shape (n_classes,)
        The training weight of each class.
    """
    given = _parse(priors, totals) if isinstance(priors, str) else priors
    ordered = _in_order(dict(given.items()), classes, totals) if hasattr(given, "items") else given
    try:
        shares = np.array(ordered, float)
    except TypeError, ValueError:
        raise InputError(f"The priors must be numbers. {EXAMPLE}") from None
    if shares.shape != totals.shape:
        raise InputError(f"There are {shares.size} priors for {len(totals)} classes. Give each class one.")
    if not (np.isfinite(shares) & (shares >= 0)).all():
        raise InputError(f"Priors cannot be negative or infinite, but these are {shares.tolist()}.")
    shares *= totals > 0
    if not shares.any():
        raise InputError("At least one class with training data needs a prior above zero.")
    return shares / shares.sum()


def are_to_estimate(priors: object) -> bool:
    return isinstance(priors, str) and priors.lower() == "estimate"


def _parse(text: str, totals: np.ndarray) -> dict[str, str] | np.ndarray:
    if are_to_estimate(text):
        raise InputError(
            "Priors are estimated from the new rows of a table, so only `classify` takes --priors estimate. "
            f"It also takes a fitted estimator. Here the priors must be known. {EXAMPLE}"
        )
    if "=" in text:
        return parse_pairs(text, EXAMPLE)
    if text.lower() not in ("equal", "sample"):
        raise InputError(
            f"Cannot read the priors '{text}'. {EXAMPLE} For a table, `classify` also takes 'estimate'."
        )
    return totals if text.lower() == "sample" else np.ones(len(totals))


def _in_order(priors: Mapping[Any, object], classes: ClassNames, totals: np.ndarray) -> list[object]:
    shares = {classes.find(name): share for name, share in priors.items()}
    if len(shares) < len(priors):
        raise InputError("The priors name one class twice. Give each class once.")
    if absent := [name for k, name in enumerate(classes.names) if totals[k] and k not in shares]:
        raise InputError(f"The priors leave out {listing(absent)}. Give each class a prior; zero is allowed.")
    return [shares.get(k, 0) for k in range(len(totals))]
