"""From scores to labels and posteriors. Of classes that tie exactly, the first wins."""

import math

from posteriori.kernels.elementary import exp, larger, log, smaller
from posteriori.kernels.lanes import Array, fetch, full, put, repeat, some, store, where, width


def decide(
    scores: Array,
    gain: float,
    offsets: Array,
    savings: Array,
    positive: int,
    threshold: float,
    reject: float,
    codes: Array,
    labels: Array,
    ratios: Array,
    posteriors: Array,
) -> None:
    """Bayes' rule and the decision, from log densities times a gain, plus log priors. Scores are used up.

    Parameters
    ----------
    savings : ndarray
        For each decision and true class, how much less it costs than the worst. May have no rows.
    positive : int
        The class that wins if its log odds are above the threshold, and only then; or −1.
    codes : ndarray
        The label of each class and of any further decision, then that of a row whose largest posterior is
        below `reject`.
    ratios, posteriors : ndarray
        Filled if they are not empty. The first takes the positive class's log odds.
    """
    classes, n = len(scores), len(labels)
    decisions = len(savings) if len(savings) else classes
    labels_only = positive < 0 and reject <= 0 and not len(savings) and not len(posteriors)
    for i in range(0, n, width(scores)):
        top, total = full(scores, -math.inf), full(scores, 0.0)
        label = repeat(scores, codes[0])
        for k in range(classes):
            joint = gain * fetch(scores, (k, i)) + offsets[k]
            put(scores, (k, i), joint)
            if k != positive:
                label = where(joint > top, codes[k], label)
                top = larger(joint, top)
        if labels_only:
            store(labels, i, label, n - i)
            continue
        for k in range(classes):
            if k != positive:
                share = exp(fetch(scores, (k, i)) - top, scores)
                put(scores, (k, i), share)
                total += share
        scale = highest = 1.0 / total
        if positive >= 0:
            # Measured from the best of the rest, the odds stay exact long after the posterior rounds to one.
            lead = fetch(scores, (positive, i)) - top
            odds = lead - log(total)
            label = where(odds > threshold, codes[positive], label)
            store(ratios, i, odds, len(ratios) - i)
            lesser = exp(smaller(lead, 0.0 - lead), scores)
            own, rest = where(lead > 0.0, 1.0, lesser), where(lead > 0.0, lesser, 1.0)
            inverse = 1.0 / (own + rest * total)
            scale, highest = rest * inverse, inverse
            put(scores, (positive, i), own * inverse)
        top = full(scores, -1.0)
        for decision in range(len(savings)):
            saved = full(scores, 0.0)
            for k in range(classes):
                saved += savings[decision, k] * fetch(scores, (k, i))
            label = where(saved > top, codes[decision], label)
            top = larger(saved, top)
        if reject > 0:
            label = where(highest < reject, codes[decisions], label)
        store(labels, i, label, n - i)
        for k in range(len(posteriors)):
            share = fetch(scores, (k, i))
            store(posteriors, (k, i), share if k == positive else share * scale, n - i)


def flag_novel(scores: Array, offsets: Array, floors: Array, novel: Array) -> None:
    """Mark the rows whose log Σ exp(score + offset) is below their floor."""
    n = len(novel)
    for i in range(0, n, width(scores)):
        top, total, floor = full(scores, -math.inf), full(scores, 0.0), fetch(floors, i)
        for k in range(len(scores)):
            top = larger(fetch(scores, (k, i)) + offsets[k], top)
        if some(top < floor):  # the sum is at least its largest term, which settles most rows
            for k in range(len(scores)):
                total += exp(fetch(scores, (k, i)) + offsets[k] - top, scores)
            top += log(total)
        store(novel, i, top < floor, n - i)
