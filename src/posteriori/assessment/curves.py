"""What posteriors add: ROC and precision-recall curves, proper scores and reliability."""

from typing import Any

import numpy as np

from posteriori.densities import Rows

POINTS, BINS = 200, 10


def probability_measures(rows: Rows) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The overall measures, and those of each class against the rest. `rows.X` are the posteriors."""
    p, y, shares = rows.X, rows.y, rows.weights / rows.weights.sum()
    own, eps = p[np.arange(len(y)), y], np.finfo(float).eps
    brier = shares @ ((p**2).sum(axis=1) - 2 * own + 1)
    confidence, right = p.max(axis=1), p.argmax(axis=1) == y
    bins = (confidence * BINS).astype(int).clip(max=BINS - 1)
    mass, stated, seen = (np.bincount(bins, shares * each, BINS) for each in (1, confidence, right))
    filled = mass > 0
    overall: dict[str, Any] = {"log_loss": float(-shares @ np.log(own.clip(eps, 1 - eps)))}
    overall["brier"] = float(brier / 2 if rows.n_classes == 2 else brier)  # two classes have the 0 to 1 form
    confidence, accuracy = (np.array([stated, seen])[:, filled] / mass[filled]).tolist()
    overall["reliability"] = {"confidence": confidence, "accuracy": accuracy, "share": mass[filled].tolist()}
    return overall, [_against_rest(p[:, k], y == k, shares) for k in range(rows.n_classes)]


def _against_rest(scores: np.ndarray, positive: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
    if positive.all() or not positive.any():
        return {"auc": None, "average_precision": None, "curve": None}
    thresholds, places = np.unique(-scores, return_inverse=True)
    found, alarms = (np.bincount(places, shares * side).cumsum() for side in (positive, ~positive))
    detection, false_alarm, precision = found / found[-1], alarms / alarms[-1], found / (found + alarms)
    # Points at even steps along the curve, so that neither error jumps from one to the next.
    walked = detection + false_alarm
    kept = np.unique(np.searchsorted(walked, np.linspace(0, 2, POINTS)).clip(max=len(walked) - 1))
    curve = dict(threshold=-thresholds, false_alarm=false_alarm, detection=detection, precision=precision)
    return {
        "auc": float(np.trapezoid(np.r_[0, detection], np.r_[0, false_alarm])),
        "average_precision": float(np.diff(detection, prepend=0) @ precision),
        "curve": {name: values[kept].tolist() for name, values in curve.items()},  # positive from threshold
    }
