"""Why a model decides as it does: how far apart its classes are, and what decided one case."""

from typing import Any

import numpy as np

from posteriori.decisions.applying import Decision
from posteriori.densities import Density, Scorer
from posteriori.densities.bernoulli import BinaryDensity
from posteriori.densities.categorical import Lookup
from posteriori.densities.independent import Sum
from posteriori.densities.normal import Normal
from posteriori.model import Model
from posteriori.training.signatures import MOST_CLASSES, signatures

SEPARATE = 1.7  # a Jeffries-Matusita distance below this is usually read as poor separation


def separability(model: Model) -> dict[str, Any]:
    """The class signatures, and each pair's distances with the nearest first. Empty if they are unknown."""
    found = model.summary.get("signatures")
    if found is None and isinstance(model.scorer, Normal) and len(model.classes) <= MOST_CLASSES:
        found = signatures(model.scorer, list(range(len(model.features))))
    if found is None:
        return {}
    trained, names = np.flatnonzero(model.totals > 0).tolist(), model.classes.names
    distances = sorted((found["bhattacharyya"][a][b], a, b) for a in trained for b in trained if a < b)
    return {
        "signatures": {
            "features": [model.features[j].name for j in found["columns"]],
            "classes": [
                {
                    "name": names[k],
                    "color": model.classes.colors[k],
                    "means": found["means"][k],
                    "deviations": found["deviations"][k],
                }
                for k in trained
            ],
        },
        "separability": [
            {
                "classes": [names[a], names[b]],
                "bhattacharyya": distance,
                "jeffries_matusita": (jm := float(2 * (1 - np.exp(-max(distance, 0))))),
                "confusable": jm < SEPARATE,
            }
            for distance, a, b in distances
        ],
    }


def explain(model: Model, x: np.ndarray, decision: Decision) -> dict[str, Any]:
    """One row's prior, likelihood and posterior. `decision` is its own, with positions for labels."""
    X, names = x[None].astype(float), model.classes.names
    scores = model.scorer.scores(X)[:, 0]
    scored = np.isfinite(scores) & (model.totals > 0)  # a class without training data has only a stand-in
    columns: dict[str, Any] = {"name": names, "prior": model.priors.tolist()}
    columns["log_likelihood" if isinstance(model.scorer, Density) else "score"] = [
        score if known else None for score, known in zip(scores.tolist(), scored, strict=True)
    ]
    if model.scorer.kind != "discriminant":
        columns["posterior"] = model.predict_proba(X)[0].tolist()
    if model.context.smooth and decision.probabilities is not None:
        columns["smoothed"] = decision.probabilities[:, 0].tolist()
    shown = model.features.decode(np.nan_to_num(X))
    result = {
        "decision": [*names, "rejected", "novel"][decision.labels[0]],
        "classes": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "values": [
            None if gap else column[0].item() for gap, column in zip(np.isnan(x), shown.values(), strict=True)
        ],
    }
    totals = scores / model.temperature + model.log_priors
    if (shares := _shares(model.scorer, X[0])) is not None and np.isfinite(totals).sum() > 1:
        second, best = np.argsort(totals, kind="stable")[-2:]
        evidence = (shares[best] - shares[second]) / model.temperature
        result["shares"] = {
            "for": names[best],
            "against": names[second],
            "log_odds": evidence.tolist(),
            "total": float(totals[best] - totals[second]),
        }
    return result


def _shares(scorer: Scorer, x: np.ndarray) -> np.ndarray | None:
    """What each feature adds to each class's score, where scores are sums over features."""
    shares, known = np.zeros(scorer.shape), np.flatnonzero(~np.isnan(x))
    if isinstance(scorer, Sum):
        for part, columns in zip(scorer.parts, scorer.columns, strict=True):
            if (own := _shares(part, x[columns])) is None:
                return None
            shares[:, columns] = own
    elif isinstance(scorer, BinaryDensity | Lookup) or (
        isinstance(scorer, Normal) and scorer.covariance == "diagonal"
    ):
        for j in known:
            shares[:, j] = scorer.marginal(np.array([j])).scores(x[None, [j]])[:, 0]
    elif scorer.linear is not None and len(known):
        seen = scorer.marginal(known)
        assert seen.linear is not None
        shares[:, known] = seen.linear[0] * (x[known] - seen.frame[0])  # measured from the average case
    else:
        return None
    return shares
