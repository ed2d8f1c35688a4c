"""The methods that users name, and the families that compete under each name."""

from collections.abc import Callable

import numpy as np

from posteriori import densities
from posteriori.densities import Categorical, Family, Gaussian, KernelDensity, Mixture, Ranked
from posteriori.densities.gaussian import oracle_shrinkage
from posteriori.densities.moments import Moments
from posteriori.densities.scorer import MOST_COVARIANCES
from posteriori.errors import unknown
from posteriori.training.folds import Folds
from posteriori.training.linear import Fisher, Logistic, Perceptron, PriorsOnly
from posteriori.training.nonlinear import Forest, Network

MOST_CORRELATED = 500  # features; past this, `auto` does without covariance matrices
FEW_VALUES = 12  # a column of numbers with no more may be codes of categories

Method = str | Family


def gaussian(folds: Folds, covariance: str = "full") -> list[Family]:
    """Tuned, unless the folds would mislead. Then it is a model that needs few rows a class, and no tuning."""
    if not folds.misleading:
        return [Gaussian(covariance)]
    shrinkage = _shrinkage_by_formula(folds)
    if covariance == "pooled":
        return [Gaussian(covariance, shrinkage)]
    return [Gaussian(covariance, shrinkage, pooling=0.5, subspace=True)]


def _shrinkage_by_formula(folds: Folds) -> float:
    return float(f"{oracle_shrinkage(Moments.of(folds.rows).completed):.2g}")


def auto(folds: Folds) -> list[Family]:
    """Every generative family that the data could support, but for kernel densities, which hold the rows."""
    X, counts = folds.rows.X, np.bincount(folds.rows.y)
    few_values = all(len(np.unique(column)) <= FEW_VALUES + 1 for column in X.T)
    families: list[Family] = [Categorical("auto")] if few_values else []
    if X.shape[1] > MOST_CORRELATED or folds.rows.n_classes * X.shape[1] ** 2 > MOST_COVARIANCES:
        return [Gaussian("diagonal"), *families]
    if not len(folds.validation):  # one field shows little of its class's own spread
        return [Gaussian("pooled", _shrinkage_by_formula(folds))]
    if folds.misleading:
        return gaussian(folds)
    families = [Gaussian(), Gaussian("pooled"), Gaussian("diagonal"), *families]
    if not few_values and np.median(counts[counts > 0]) >= 10 * (X.shape[1] + 2):
        families.append(Mixture(max_rows=10_000) if folds.pixels else Mixture())
    if not (folds.pixels or few_values) and _long_tailed(X):  # ranking is too slow for millions of pixels
        families += [Ranked(Gaussian()), *(Ranked(each) for each in families if isinstance(each, Mixture))]
    return families


def _long_tailed(X: np.ndarray) -> bool:
    """Whether a quarter of the columns are clearly skewed."""
    deviations = np.nan_to_num(X - np.nansum(X, axis=0) / (~np.isnan(X)).sum(axis=0).clip(1))
    deviations /= np.abs(deviations).max(axis=0).clip(1e-300)
    skewed = np.abs((deviations**3).mean(axis=0)) > 1.5 * (deviations**2).mean(axis=0) ** 1.5
    return bool(skewed.mean() >= 0.25)


METHODS: dict[str, Family | Callable[[Folds], list[Family]]] = {
    "auto": auto,
    "maxlik": Gaussian(shrinkage=0),
    "gaussian": gaussian,
    "pooled": lambda folds: gaussian(folds, "pooled"),
    "student": densities.StudentT(),
    "naive": densities.Independent(),
    "bernoulli": densities.Bernoulli(),
    "mixture": Mixture(),
    "kernel": KernelDensity(),
    "histogram": densities.Histogram(),
    "logistic": Logistic(),
    "network": Network(),
    "forest": Forest(),
    "fisher": Fisher(),
    "perceptron": Perceptron(),
    "prior": PriorsOnly(),
}


def check_method(method: Method) -> Family | Callable[[Folds], list[Family]]:
    if isinstance(method, Family):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]


def candidates(method: Method, folds: Folds) -> list[Family]:
    found = check_method(method)
    return [found] if isinstance(found, Family) else found(folds)
