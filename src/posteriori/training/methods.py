"""The methods that users name, and the families that compete under each name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posteriori import densities
from posteriori.densities import (
    Bernoulli,
    Categorical,
    Family,
    Gaussian,
    Independent,
    KernelDensity,
    Mixture,
    Multinomial,
    Ranked,
    StudentT,
)
from posteriori.densities.gaussian import oracle_shrinkage
from posteriori.densities.moments import Moments
from posteriori.densities.scorer import MOST_COVARIANCES
from posteriori.densities.sparse import SparseRows, gaps_in
from posteriori.errors import unknown
from posteriori.model import Features
from posteriori.spatial import Context
from posteriori.training.folds import Folds
from posteriori.training.linear import MOST_LEVELS, Fisher, Logistic, Perceptron, PriorsOnly, count_levels
from posteriori.training.nonlinear import ExtraTrees, Forest, Network

MOST_CORRELATED = 500  # features; past this, `auto` does without covariance matrices
MANY_BANDS = 50  # past this, a covariance for each class is too slow for millions of pixels
MANY_GROUPS = 50
FEW_VALUES = 12  # a column of numbers with no more may be codes of categories
MOSTLY_GAPS = 0.9  # of the rows; only the generative model scores those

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


def _mostly_gaps(folds: Folds) -> bool:
    return bool(gaps_in(folds.validation.X).mean() > MOSTLY_GAPS)


def auto(folds: Folds, columns: Features) -> list[Family]:
    """The generative families that the data could support, but for kernel densities, which hold the rows."""
    X, counts = folds.rows.X, np.bincount(folds.rows.y)
    few_values = all(len(np.unique(column)) <= FEW_VALUES + 1 for column in X.T)
    numbers = tuple(j for j, column in enumerate(columns) if column.levels is None)
    families: list[Family] = [Categorical("auto", numbers)] if few_values else []
    if X.shape[1] > MOST_CORRELATED or folds.rows.n_classes * X.shape[1] ** 2 > MOST_COVARIANCES:
        return [Gaussian("diagonal"), *families]
    if not len(folds.validation):  # one field shows little of its class's own spread
        return [Gaussian("pooled", _shrinkage_by_formula(folds))]
    if folds.pixels:
        return _for_pixels(folds)
    if folds.misleading:
        return gaussian(folds)
    families = [Gaussian(), Gaussian("pooled"), Gaussian("diagonal"), *families]
    if not few_values and np.median(counts[counts > 0]) >= 10 * (X.shape[1] + 2):
        families.append(Mixture())
    if not few_values and _long_tailed(X):
        families += [Ranked(Gaussian()), *(Ranked(each) for each in families if isinstance(each, Mixture))]
    return families


def _for_pixels(folds: Folds) -> list[Family]:
    """Only what is fast on millions of pixels. Few groups would choose by chance, so they get no choice."""
    choose = len(np.unique(folds.groups)) >= MANY_GROUPS and not folds.misleading
    if _mostly_gaps(folds):  # correlations between dates, learnt on a few fields, seldom hold on others
        return [Gaussian("pooled", "auto" if choose else 0.7)]
    if folds.rows.X.shape[1] <= MANY_BANDS:
        return [StudentT(df=5.0) if choose else StudentT(df=5.0, shrinkage=0.01, pooling=0.3)]
    shrinkage = _shrinkage_by_formula(folds)
    subspace = [Gaussian("full", shrinkage, pooling=0.5, subspace=True)] if choose else []
    return [Gaussian("pooled", shrinkage), *subspace]


def for_filtered(context: Context) -> Family:
    """With so many features, a covariance for each class learns the training images. An encoder's do so sooner."""
    return Gaussian("pooled", 0.3 if context.encoder else 0.01)


def discriminative(folds: Folds, columns: Features, context: Context) -> list[Family]:
    """What `auto` blends with its generative model. Trees are too slow for millions of pixels."""
    inputs = sum(max(len(column.levels or ()), 1) for column in columns.plain)
    if isinstance(folds.rows.X, SparseRows) and (inputs <= MOST_LEVELS or not columns.words):
        return [each.suited_to(folds.rows, columns) for each in _sparse_members(columns)]
    if inputs > MOST_LEVELS or _mostly_gaps(folds):
        return []
    units = 32 if folds.pixels and inputs > MANY_BANDS else 64
    # The pixels of an encoder's patch all say the same, so they need a firmer penalty.
    network = Network(0.01 if context.encoder else 1.0, units=units, steps=800, batch=128, draws_gaps=True)
    if folds.pixels:  # whose bands keep their order
        return [replace(network, levels=count_levels(columns))]
    return [member.suited_to(folds.rows, columns) for member in (network, ExtraTrees(draws_gaps=True))]


def _sparse_members(columns: Features) -> list[Family]:
    """Among thousands of counts, a linear rule does as well as any. Columns beside text get their trees."""
    members: list[Family] = [Logistic(counts=True)]
    if columns.words and columns.plain:
        plain, words = _places(columns)
        members.append(Independent({plain: ExtraTrees(draws_gaps=True), words: Logistic()}))
    return members


def _for_sparse(folds: Folds, columns: Features) -> list[Family]:
    """Counts, or else the words of a text beside each family that the other columns would have alone."""
    if not columns.words:
        presence: list[Family] = [Bernoulli("auto", threshold=0)]
        return presence if folds.rows.X.span[0] < 0 else [Multinomial("auto"), *presence]
    if not columns.plain:  # by the words that it lacks, Bernoulli would be sure of a text that it cannot read
        return [Multinomial("auto")]
    plain, words = _places(columns)
    counts = Multinomial(0.3, pooling="auto")
    return [
        Independent({plain: each, words: counts}) for each in auto(folds.of_first(len(plain)), columns.plain)
    ]


def _places(columns: Features) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those of the features that are no words, and of the words."""
    return tuple(range(len(columns.plain))), tuple(range(len(columns.plain), len(columns)))


def _long_tailed(X: np.ndarray) -> bool:
    """Whether a quarter of the columns are clearly skewed."""
    deviations = np.nan_to_num(X - np.nansum(X, axis=0) / (~np.isnan(X)).sum(axis=0).clip(1))
    deviations /= np.abs(deviations).max(axis=0).clip(1e-300)
    skewed = np.abs((deviations**3).mean(axis=0)) > 1.5 * (deviations**2).mean(axis=0) ** 1.5
    return bool(skewed.mean() >= 0.25)


METHODS: dict[str, Family | Callable[[Folds, Features], list[Family]]] = {
    "auto": auto,
    "maxlik": Gaussian(shrinkage=0),
    "gaussian": lambda folds, _: gaussian(folds),
    "pooled": lambda folds, _: gaussian(folds, "pooled"),
    "student": StudentT(),
    "naive": densities.Independent(),
    "bernoulli": densities.Bernoulli(),
    "multinomial": Multinomial(),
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


def check_method(method: Method) -> Family | Callable[[Folds, Features], list[Family]]:
    if isinstance(method, Family):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]


def candidates(method: Method, folds: Folds, columns: Features, context: Context) -> list[Family]:
    found = check_method(method)
    sparse = isinstance(folds.rows.X, SparseRows)
    if isinstance(found, Family):
        return [found]
    if found is not auto:  # a Gaussian of the columns beside any text
        return found(folds.of_first(len(columns.plain)) if sparse else folds, columns.plain)
    if (context.scales or context.encoder) and len(columns) <= MOST_CORRELATED:
        return [for_filtered(context)]
    return _for_sparse(folds, columns) if sparse else auto(folds, columns)
