"""Prior probabilities, from the ways users state them."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from posteriori.errors import InputError, listing, parse_pairs

Priors = str | Mapping[Any, float] | Sequence[float] | np.ndarray
EXAMPLE = "Give 'equal', 'sample', or shares such as 'forest=0.6,water=0.4'."


def resolve_priors(priors: Priors, classes: Any, totals: np.ndarray) -> np.ndarray:
    """One prior for each class, summing to one. A class without training data always gets zero.

    Args:
        priors: "equal", "sample", "a=0.6,b=0.4", a mapping from classes, or numbers in the classes' order.
            Numbers are scaled to sum to one.
        classes: The model's `Classes`.
        totals: The training weight of each class.
    """
    if isinstance(priors, str):
        named: dict[str, Any] = {"equal": np.ones(len(totals)), "sample": totals}
        if "=" not in priors and priors.lower() not in named:
            raise InputError(f"Cannot read the priors '{priors}'. {EXAMPLE}")
        priors = cast(Any, parse_pairs(priors, EXAMPLE) if "=" in priors else named[priors.lower()])
    if hasattr(priors, "items"):
        priors = _in_order(dict(priors.items()), classes, totals)
    try:
        shares = np.array(priors, float)
    except (TypeError, ValueError):
        raise InputError(f"The priors must be numbers. {EXAMPLE}") from None
    if shares.shape != totals.shape:
        raise InputError(
            f"There are {shares.size} priors for {len(totals)} classes. Give one for each class."
        )
    if not (np.isfinite(shares) & (shares >= 0)).all():
        raise InputError(f"Priors cannot be negative or infinite, but these are {shares.tolist()}.")
    shares *= totals > 0
    if not shares.any():
        raise InputError("At least one class with training data needs a prior above zero.")
    return shares / shares.sum()


def _in_order(priors: dict[Any, Any], classes: Any, totals: np.ndarray) -> list[Any]:
    shares = {classes.find(name): share for name, share in priors.items()}
    if len(shares) < len(priors):
        raise InputError("The priors name one class twice. Give each class once.")
    if absent := [name for k, name in enumerate(classes.names) if totals[k] and k not in shares]:
        raise InputError(f"The priors leave out {listing(absent)}. Give each class a prior; zero is allowed.")
    return [shares.get(k, 0) for k in range(len(totals))]
