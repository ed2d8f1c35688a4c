"""The case that another is compared with, to explain it. It comes from the model alone."""

from typing import Any

import numpy as np

from posteriori.densities import Density, Scorer
from posteriori.densities.forest import LEAF, ForestScorer
from posteriori.densities.independent import Sum
from posteriori.densities.indicators import Indicators
from posteriori.densities.normal import Normal
from posteriori.model import Model
from posteriori.model.external import EstimatorScorer

LEAST_DRAWS, MOST_DRAWS, DRAWN_VALUES = 50, 1000, 1_000_000  # for each class
# Where scikit-learn's imputers, scalers and generative classifiers keep the middle of their training data.
CENTRES = ("statistics_", "mean_", "center_", "means_", "theta_")


def reference_case(model: Model, pair: tuple[int, int], case: np.ndarray) -> tuple[np.ndarray, str]:
    """A row without gaps or words, and what it is in a phrase. `pair` are the classes that are compared."""
    scorer = model.scorer
    if isinstance(scorer, EstimatorScorer):
        return _of_estimator(scorer, model.features.names, case)
    reference = np.zeros(len(case))
    columns = np.flatnonzero([not feature.word for feature in model.features])
    if not len(columns):
        return reference, "a text without words"
    if scorer.generative is None:
        reference[columns], phrase = _centre(scorer)[columns], "the average case"
    else:
        reference[columns] = _between(model, scorer.generative, pair, columns)
        phrase = "a case halfway between the two classes"
    categories = [j for j, feature in enumerate(model.features) if feature.levels]
    for j in categories:  # one of two values may have been modelled as a number
        reference[j] = np.clip(np.round(reference[j]), 0, len(model.features[j].levels or ()) - 1)
    phrase += ", with the commonest categories" if categories else ""
    return reference, phrase + (" and no words" if len(columns) < len(case) else "")


def _between(model: Model, density: Density, pair: tuple[int, int], columns: np.ndarray) -> np.ndarray:
    """Halfway between two classes' means or, where those are not kept, their medians. Or the commonest value."""
    draws = int(np.clip(DRAWN_VALUES / len(columns), LEAST_DRAWS, MOST_DRAWS))
    drawn = density.marginal(columns).sample(np.repeat(pair, draws), np.random.default_rng(0))
    middle = np.zeros(len(model.features))
    middle[columns] = np.median(drawn.reshape(2, draws, -1), axis=1).mean(axis=0)
    if isinstance(density, Normal):
        middle = density.means[list(pair)].mean(axis=0)
    elif found := model.summary.get("signatures"):
        middle[found["columns"]] = np.mean([found["means"][k] for k in pair], axis=0)
    for j, column in zip(columns, drawn.T, strict=True):
        values, counts = np.unique(column, return_counts=True)
        if len(values) <= draws:  # it is discrete, and its density takes a value in between for a gap
            middle[j] = values[counts.argmax()]
    return middle[columns]


def _centre(scorer: Scorer) -> np.ndarray:
    """What a scorer without densities has kept of the middle of its training data."""
    if isinstance(scorer, Sum):
        centres = np.concatenate([_centre(part) for part in scorer.parts])
        return centres[np.argsort(np.concatenate(scorer.columns))]
    if not isinstance(scorer, Indicators):
        return scorer.frame[0]
    columns = np.split(_centre(scorer.inner), np.maximum(scorer.levels, 1).cumsum()[:-1])
    return np.array(
        [own.argmax() if count else own[0] for own, count in zip(columns, scorer.levels, strict=True)]
    )


def _of_estimator(scorer: EstimatorScorer, names: list[str], case: np.ndarray) -> tuple[np.ndarray, str]:
    """Text that the estimator has no category for stays as it is, and so gets no share."""
    if scorer.forest is not None:
        return _median_splits(scorer.forest), "a case at the median of each feature's splits"
    kept = _kept_by(scorer.estimator, names)
    values = [
        kept.get(name, own if isinstance(own, str) else 0) for name, own in zip(names, case, strict=True)
    ]
    if not kept:
        return np.array(values, case.dtype), "a case of zeros, as the estimator keeps no averages"
    return np.array(
        values, case.dtype
    ), "the averages and first categories that the estimator keeps, or else zero"


def _median_splits(forest: ForestScorer) -> np.ndarray:
    features = forest.splits[forest.splits != LEAF]
    # A split that sets gaps apart lies beyond all numbers.
    usable = np.abs(forest.thresholds) < np.finfo(np.float32).max
    splits = [forest.thresholds[usable & (features == j)] for j in range(forest.shape[1])]
    return np.array([np.median(own) if len(own) else 0 for own in splits])


def _kept_by(estimator: Any, names: list[str]) -> dict[str, Any]:
    """Only the first step of a pipeline sees the columns in their own units."""
    if hasattr(estimator, "best_estimator_"):
        return _kept_by(estimator.best_estimator_, names)
    if hasattr(estimator, "steps"):
        return _kept_by(estimator[0], names)
    if hasattr(estimator, "transformers_"):
        parts = [
            _kept_by(each, getattr(each, "feature_names_in_", [])) for _, each, _ in estimator.transformers_
        ]
        return {name: value for part in parts for name, value in part.items()}
    if len(categories := getattr(estimator, "categories_", ())) == len(names):
        return dict(zip(names, (own[0] for own in categories), strict=True))
    for attribute in CENTRES:
        centres = np.atleast_2d(getattr(estimator, attribute, []))  # one row, or one for each class
        if centres.dtype.kind == "f" and centres.shape[1:] == (len(names),) and centres.size:
            return dict(zip(names, centres.mean(axis=0), strict=True))
    return {}
