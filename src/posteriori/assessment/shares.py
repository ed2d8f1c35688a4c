"""Each feature's share of the log odds of one class against another."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from posteriori.assessment.reference_case import reference_case
from posteriori.assessment.shapley import shapley
from posteriori.densities import Scorer
from posteriori.densities.bernoulli import BinaryDensity
from posteriori.densities.categorical import Lookup
from posteriori.densities.independent import Sum
from posteriori.densities.normal import Normal
from posteriori.model import Feature, Model
from posteriori.model.external import LOG_ZERO, EstimatorScorer

WORK = 5e8  # multiply-adds for one case
LEAST_ROWS, MOST_ROWS = 2**8, 2**14
SLOW_ROWS = 2**11  # where the cost is unknown: of another library's estimator, or of rows with gaps
LEAST_PROBABILITY = 0.001  # stands in for an estimator's zero, as a forest gives when all its trees agree


class RefusedReference(Exception):
    """Another library's estimator cannot score the rows between its reference and the case."""


def shares_of(model: Model, case: np.ndarray, pair: tuple[int, int]) -> dict[str, Any]:
    """The features' shares, under "log_odds", and the "constant" add up to the "total"."""
    prior_odds = model.log_priors[pair[0]] - model.log_priors[pair[1]]
    total = _evidence(model, pair, case[None])[0] + prior_odds
    parts = list(_parts(model.scorer, np.arange(len(case))))
    if all(_is_independent(part) or part.linear is not None for part, _ in parts):
        shares, about = _terms(model, parts, case, pair)
    else:
        shares, about = _shapley_values(model, case, pair)
    return about | {
        "log_odds": shares.tolist(),
        "constant": float(total - shares.sum()),
        "total": float(total),
    }


def _evidence(model: Model, pair: tuple[int, int], X: np.ndarray) -> np.ndarray:
    """The log odds of some rows, before the priors."""
    first, second = model.scorer.scores(X, relative=True)[list(pair)]
    if isinstance(model.scorer, EstimatorScorer):
        first, second = (np.where(own == LOG_ZERO, np.log(LEAST_PROBABILITY), own) for own in (first, second))
    return (first - second) / model.temperature


def _parts(scorer: Scorer, columns: np.ndarray) -> Iterator[tuple[Scorer, np.ndarray]]:
    """The scorers of which one is the sum, each with its columns."""
    if isinstance(scorer, Sum):
        for part, own in zip(scorer.parts, scorer.columns, strict=True):
            yield from _parts(part, columns[own])
    else:
        yield scorer, columns


def _is_independent(scorer: Scorer) -> bool:
    diagonal = isinstance(scorer, Normal) and scorer.covariance == "diagonal"
    return diagonal or isinstance(scorer, BinaryDensity | Lookup)


def _terms(
    model: Model, parts: list[tuple[Scorer, np.ndarray]], case: np.ndarray, pair: tuple[int, int]
) -> tuple[np.ndarray, dict[str, Any]]:
    """Where scores are sums over features, a share is the feature's own term."""
    words = np.array([bool(feature.word) for feature in model.features])
    terms, origins = np.zeros(model.scorer.shape), []
    for part, columns in parts:
        own = _independent_terms if _is_independent(part) else _linear_terms
        terms[:, columns] = own(part, case[columns], words[columns])
        if not words[columns].all():
            origins.append(_origin(part))
    origins += ["a text without words"] if words.any() else []
    about = {"method": "terms", "measured_from": ", or ".join(dict.fromkeys(origins))}
    return (terms[pair[0]] - terms[pair[1]]) / model.temperature, about


def _origin(scorer: Scorer) -> str:
    """What a scorer's terms are measured from. A log likelihood ratio is zero for a feature that is unknown."""
    if _is_independent(scorer):
        return "not knowing the feature" if scorer.kind == "density" else "the average case"
    return "the average case" if scorer.frame[0].any() else "a case of zeros"


def _independent_terms(scorer: Scorer, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    terms = np.zeros(scorer.shape)
    for j in np.flatnonzero(~np.isnan(x) & ~(words & (x == 0))):
        own, absent = scorer.marginal(np.array([j])).scores(np.array([[x[j]], [0]])).T
        terms[:, j] = own - absent if words[j] else own
    return terms


def _linear_terms(scorer: Scorer, x: np.ndarray, words: np.ndarray) -> np.ndarray:
    terms, known = np.zeros(scorer.shape), np.flatnonzero(~np.isnan(x))
    if len(known):
        seen = scorer.marginal(known)
        assert seen.linear is not None
        terms[:, known] = seen.linear[0] * (x[known] - np.where(words[known], 0, seen.frame[0]))
    return terms


def _shapley_values(
    model: Model, case: np.ndarray, pair: tuple[int, int]
) -> tuple[np.ndarray, dict[str, Any]]:
    """The gaps are opened first, so that the known features are shared out as the case itself is scored."""
    scorer, gaps = model.scorer, case != case
    reference, phrase = reference_case(model, pair, case)
    gapped = np.where(gaps, case, reference)
    if scorer.kind == "density":  # it integrates a gap out, which is no evidence
        reference = gapped
    rows = int(np.clip(WORK / (scorer.cost + 30 * len(case)), LEAST_ROWS, MOST_ROWS))
    if gaps.any() or isinstance(scorer, EstimatorScorer):
        rows = min(rows, SLOW_ROWS)

    def evidence(X: np.ndarray) -> np.ndarray:
        try:
            return _evidence(model, pair, X)
        except ValueError as error:
            if isinstance(scorer, EstimatorScorer):
                raise RefusedReference(f"The reference is {phrase}, and it was refused: {error}") from error
            raise

    # Among the gaps, each row may need a marginal of its own.
    stages = shapley(evidence, reference, gapped, rows // 4), shapley(evidence, gapped, case, rows)
    shares, errors = np.sum(stages, axis=0)
    about = {"method": "shapley", "measured_from": phrase, "reference": plain_values(model, reference)}
    return shares, about | {"standard_error": float(errors.max())}


def plain_values(model: Model, row: np.ndarray) -> list[Any]:
    """A row as plain JSON, with categories as text and None for a gap."""
    return list(map(_plain_value, model.features, row.tolist(), strict=True))


def _plain_value(feature: Feature, value: Any) -> Any:
    if value != value:
        return None
    if feature.levels or feature.kind:
        return feature.decode(np.array([value], float)).item()
    return value if isinstance(value, str) else float(value)
