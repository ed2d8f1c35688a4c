"""The methods that users name, and the families that compete under each name."""

from collections.abc import Callable

from posteriori.densities import Family, Gaussian
from posteriori.densities.gaussian import oracle_shrinkage
from posteriori.densities.moments import Moments
from posteriori.errors import unknown
from posteriori.training.folds import Folds

MOST_CORRELATED = 500  # features; past this, `auto` does without covariance matrices

Method = str | Family


def gaussian(folds: Folds, covariance: str = "full") -> list[Family]:
    """Tuned, unless the folds would mislead. Then it is a model that needs few rows a class, and no tuning."""
    if not folds.misleading:
        return [Gaussian(covariance)]
    shrinkage = float(f"{oracle_shrinkage(Moments.of(folds.rows).completed):.2g}")
    if covariance == "pooled":
        return [Gaussian(covariance, shrinkage)]
    return [Gaussian(covariance, shrinkage, pooling=0.5, subspace=True)]


def auto(folds: Folds) -> list[Family]:
    if folds.rows.X.shape[1] > MOST_CORRELATED:
        return [Gaussian("diagonal")]
    return gaussian(folds) if folds.misleading else [Gaussian(), Gaussian("pooled"), Gaussian("diagonal")]


METHODS: dict[str, Callable[[Folds], list[Family]]] = {
    "auto": auto,
    "maxlik": lambda folds: [Gaussian(shrinkage=0)],
    "gaussian": gaussian,
    "pooled": lambda folds: gaussian(folds, "pooled"),
}


def check_method(method: Method) -> None:
    if not isinstance(method, Family) and method not in METHODS:
        raise unknown("method", method, METHODS)


def candidates(method: Method, folds: Folds) -> list[Family]:
    return [method] if isinstance(method, Family) else METHODS[method](folds)
