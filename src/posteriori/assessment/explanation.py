"""Why a model decides as it does: how far apart its classes are, and what decided one case."""

from itertools import combinations
from typing import Any

import numpy as np

from posteriori.assessment.records import records
from posteriori.assessment.shares import RefusedReference, plain_values, shares_of
from posteriori.assessment.signatures import MOST_CLASSES, signatures
from posteriori.decisions import Outputs
from posteriori.densities.normal import Normal
from posteriori.errors import InputError
from posteriori.model import Model
from posteriori.model.theory import Theory
from posteriori.spatial import Block

SEPARATE = 1.7  # a Jeffries-Matusita distance below this is usually read as poor separation
SAMPLING_WORK, CLOSED_FORM_WORK = 6e8, 4e9  # multiply-adds that `inspect` spends on the Bayes error
LEAST_POSTERIOR = 1e-290  # below this, too little is left of a posterior to take its log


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


def implied(model: Model) -> dict[str, Any]:
    """The Bayes error and its bounds, for a model with densities. They are None where they would take long."""
    if model.scorer.generative is None:
        return {}
    theory = Theory.of(model, SAMPLING_WORK)
    if len(theory.classes) > MOST_CLASSES or theory.closed_form_work > CLOSED_FORM_WORK:
        return {"implied": None}
    measures = {
        "bayes_error": theory.error,
        "standard_error": theory.standard_error,
        **theory.bounds._asdict(),
    }
    exact = {"exact_error": theory.exact_error is not None, "exact_bounds": theory.exact_bounds is not None}
    blend = {
        "member": model.scorer.generative is not model.scorer,
        "gaps": bool(getattr(model.scorer, "gap_columns", ())),
    }
    return {"implied": measures | exact | blend}


def explain(model: Model, block: Block) -> dict[str, Any]:
    """The prior, likelihood and posterior of a block's one case, and each feature's share of its log odds."""
    smoothed = bool(model.context.smoothing and block.shape)
    decision = model.predict_block(block, Outputs(probabilities=np.float64 if smoothed else None))
    case, names = model.context.add_features(block).cases(), model.classes.names
    if case.valid is not None and not case.valid[0]:
        raise InputError("That pixel is nodata, so it gets no class. Choose another.")
    X = np.asarray(case.rows)
    X = X if X.dtype == object else X.astype(float)  # another library's estimator may take text
    columns: dict[str, Any] = {"name": names, "prior": model.priors.tolist(), **_scores(model, X)}
    totals = model.scorer.scores(X, relative=True)[:, 0] / model.temperature
    # Beside a huge score, a prior would be lost in rounding.
    totals = totals - totals[model.priors > 0].max() + model.log_priors
    if model.gives_probabilities:
        columns["posterior"] = np.exp(totals - np.logaddexp.reduce(totals)).tolist()
    final = None if decision.probabilities is None else decision.probabilities[:, 0]
    if final is not None:
        columns["with_neighbours" if model.context.neighbourhood else "smoothed"] = final.tolist()
    result: dict[str, Any] = dict(
        decision=model.classes.outcomes[decision.labels[0]], classes=records(columns)
    )
    result["values"] = plain_values(model, X[0])
    result["listed"] = [j for j, feature in enumerate(model.features) if not feature.word or X[0, j] > 0]
    if np.isfinite(totals).sum() < 2:
        return result
    second, best = np.lexsort([totals] if final is None else [totals, final])[-2:]
    try:
        shares = {"for": names[best], "against": names[second]} | shares_of(model, X[0], (best, second))
    except RefusedReference as refusal:
        return result | {"no_shares": str(refusal)}
    if final is not None and final[second] > LEAST_POSTERIOR:
        shares |= _with_neighbours(model, shares["total"], float(np.log(final[best] / final[second])))
    return result | {"shares": shares}


def _scores(model: Model, X: np.ndarray) -> dict[str, list[float | None]]:
    """Each class's log likelihood, if the model has densities, and its score, if that is something else."""
    density, columns = model.scorer.generative, {}
    scorers = {"log_likelihood": density, "score": None if model.scorer is density else model.scorer}
    for heading, scorer in scorers.items():
        if scorer is not None:
            scores = scorer.scores(X)[:, 0]
            # A class without training data has only a stand-in.
            scored = np.isfinite(scores) & (model.totals > 0)
            columns[heading] = [score if scored[k] else None for k, score in enumerate(scores.tolist())]
    return columns


def _with_neighbours(model: Model, own: float, total: float) -> dict[str, float]:
    """What leads from a pixel's own log odds to the total that decided."""
    neighbourhood = model.context.neighbourhood
    if neighbourhood is None or neighbourhood.temperature == 1:
        return {"neighbours": total - own, "total": total}
    untempered = total * neighbourhood.temperature
    return {"neighbours": untempered - own, "tempering": total - untempered, "total": total}
