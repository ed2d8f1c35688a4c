"""Why a model decides as it does: how far apart its classes are, and what decided one case."""

from itertools import combinations
from typing import Any

import numpy as np

from posteriori.assessment.records import records
from posteriori.assessment.signatures import MOST_CLASSES, signatures
from posteriori.decisions import Outputs
from posteriori.densities import Scorer
from posteriori.densities.bernoulli import BinaryDensity
from posteriori.densities.categorical import Lookup
from posteriori.densities.independent import Sum
from posteriori.densities.normal import Normal
from posteriori.errors import InputError
from posteriori.model import NO_CLASS, Model
from posteriori.spatial import Block

SEPARATE = 1.7  # a Jeffries-Matusita distance below this is usually read as poor separation


def separability(model: Model) -> dict[str, Any]:
    """The class signatures, and each pair's distances with the nearest first. Empty if they are unknown."""
    found = model.summary.get("signatures")
    if found is None and isinstance(model.scorer, Normal) and len(model.classes) <= MOST_CLASSES:
        found = signatures(model.scorer, list(range(len(model.features))))
    if found is None:
        return {}
    trained, names = np.flatnonzero(model.totals > 0).tolist(), model.classes.names
    columns: dict[str, Any] = {"name": names, "color": model.classes.colors}
    classes = records(columns | {"means": found["means"], "deviations": found["deviations"]})
    features, pairs = [model.features[j].name for j in found["columns"]], []
    for distance, a, b in sorted((found["bhattacharyya"][a][b], a, b) for a, b in combinations(trained, 2)):
        jm = float(2 * (1 - np.exp(-max(distance, 0))))
        pair = {"classes": [names[a], names[b]], "bhattacharyya": distance, "jeffries_matusita": jm}
        pairs.append(pair | {"confusable": jm < SEPARATE})
    shown = {"features": features, "classes": [classes[k] for k in trained]}
    return {"signatures": shown, "separability": pairs}


def model_record(model: Model) -> dict[str, Any]:
    """A model's classes, features, rule and training summary, as plain JSON."""
    summary, classes = dict(model.summary), model.classes
    summary.pop("fingerprints", None)
    columns: dict[str, Any] = {"id": classes.ids, "name": classes.names, "color": classes.colors}
    columns["prior"] = model.priors.tolist()
    columns |= {key: summary.pop(key) for key in ("rows", "units") if key in summary}
    if held_out := model.summary.get("held_out"):
        columns["recall"] = held_out["recalls"]
        summary["held_out"] = {key: value for key, value in held_out.items() if key != "recalls"}
    if (linear := model.linear) is not None and linear[0].any():
        intercepts = [value if np.isfinite(value) else None for value in linear[1].tolist()]
        summary |= {"weights": linear[0].tolist(), "intercepts": intercepts}
    record: dict[str, Any] = {
        "classes": records(columns),
        "features": model.features.names,
        "bands": len(model.bands),
    }
    context = model.context.to_json()
    if encoder := model.context.encoder:  # whose projection is long, and says nothing to a reader
        context["encoder"] = {
            "name": context["encoder"]["name"],
            "digest": encoder.digest,
            "features": len(encoder.names),
        }
    record |= dict(temperature=model.temperature, context=context, rule=model.rule.to_json())
    return record | summary | separability(model)


def explain(model: Model, block: Block) -> dict[str, Any]:
    """The prior, likelihood and posterior of a block's one case."""
    smoothed = bool(model.context.smoothing and block.shape)
    after = "with_neighbours" if model.context.neighbourhood else "smoothed"
    decision = model.predict_block(block, Outputs(probabilities=np.float64 if smoothed else None))
    case, model = model.context.add_features(block).cases(), model.without_context
    if case.valid is not None and not case.valid[0]:
        raise InputError("That pixel is nodata, so it gets no class. Choose another.")
    X, names = np.asarray(case.rows, float), model.classes.names
    columns: dict[str, Any] = {"name": names, "prior": model.priors.tolist()}
    density = model.scorer.generative
    for heading, scorer in (
        ("log_likelihood", density),
        ("score", None if model.scorer is density else model.scorer),
    ):
        if scorer is not None:
            scores = scorer.scores(X)[:, 0]
            # A class without training data has only a stand-in.
            scored = np.isfinite(scores) & (model.totals > 0)
            columns[heading] = [score if scored[k] else None for k, score in enumerate(scores.tolist())]
    if model.gives_probabilities:
        columns["posterior"] = model.predict_proba(X)[0].tolist()
    if decision.probabilities is not None:
        columns[after] = decision.probabilities[:, 0].tolist()
    shown = model.features.decode(np.nan_to_num(X))
    result: dict[str, Any] = dict(decision=[*names, *NO_CLASS][decision.labels[0]], classes=records(columns))
    gaps = np.isnan(X[0])
    result["values"] = [None if gaps[j] else column.item() for j, column in enumerate(shown.values())]
    totals = model.log_joint(X)[0]
    if (shares := _shares(model.scorer, X[0])) is not None and np.isfinite(totals).sum() > 1:
        second, best = np.argsort(totals, kind="stable")[-2:]
        evidence = (shares[best] - shares[second]) / model.temperature
        result["shares"] = {"for": names[best], "against": names[second], "log_odds": evidence.tolist()}
        result["shares"]["total"] = float(totals[best] - totals[second])
    return result


def _shares(scorer: Scorer, x: np.ndarray) -> np.ndarray | None:
    """What each feature adds to each class's score, where scores are sums over features."""
    shares, known = np.zeros(scorer.shape), np.flatnonzero(~np.isnan(x))
    if isinstance(scorer, Sum):
        for part, columns in zip(scorer.parts, scorer.columns, strict=True):
            if (own := _shares(part, x[columns])) is None:
                return None
            shares[:, columns] = own
    elif isinstance(scorer, BinaryDensity | Lookup) or getattr(scorer, "covariance", None) == "diagonal":
        for j in known:
            shares[:, j] = scorer.marginal(np.array([j])).scores(x[None, [j]])[:, 0]
    elif scorer.linear is not None and len(known):
        seen = scorer.marginal(known)
        assert seen.linear is not None
        shares[:, known] = seen.linear[0] * (x[known] - seen.frame[0])  # measured from the average case
    else:
        return None
    return shares
