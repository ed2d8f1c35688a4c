"""What the classes look like in the training data, how far apart they are, and which labels look wrong."""

import numpy as np

from posteriori.densities import Gaussian, Rows
from posteriori.densities.moments import Moments, ratio
from posteriori.densities.normal import Normal
from posteriori.errors import counted
from posteriori.model import Classes, Features
from posteriori.model.summary import Signatures

MOST_CLASSES, MOST_FEATURES, MOST_WORK = 100, 1000, 2e10
SUSPICIOUS = 0.75  # of a polygon's pixels, all given to one other class


def measured_signatures(rows: Rows, features: Features) -> Signatures | None:
    """Those of a textbook Gaussian for each class, on the columns of numbers."""
    columns = [j for j, feature in enumerate(features) if feature.levels is None]
    if not 0 < len(columns) <= MOST_FEATURES or rows.n_classes > MOST_CLASSES:
        return None
    diagonal = rows.n_classes**2 * len(columns) ** 3 > MOST_WORK
    family = Gaussian("diagonal" if diagonal else "full", shrinkage=0)
    moments = Moments.of(rows.columns(columns), diagonal)
    found, own = signatures(family.estimate(moments), columns), moments.completed.diagonal
    # The Gaussian may have been repaired, but a class that is constant should show no spread.
    found["deviations"] = np.sqrt(ratio(own.scatter, own.freedom(1))).tolist()
    return found


def signatures(normal: Normal, columns: list[int]) -> Signatures:
    return Signatures(
        columns=columns,
        means=normal.means.tolist(),
        deviations=np.sqrt(normal.variances).tolist(),
        bhattacharyya=bhattacharyya(normal).tolist(),
    )


def bhattacharyya(normal: Normal) -> np.ndarray:
    """B = Δ′ S⁻¹ Δ / 8 + ln(|S| / √(|S₁| |S₂|)) / 2 for each pair, with S the mean of their covariances."""
    classes, varies = normal.shape[0], np.flatnonzero(normal.variances.any(axis=0))
    distances = np.zeros((classes, classes))
    if not len(varies):
        return distances
    normal = normal.marginal(varies)
    peaks, pooled = normal.whitening[2], normal.covariance == "pooled"
    for k in range(1, classes):
        # The average Gaussian's log density, at its own mean and at the other's, holds both terms.
        mixed = normal.covariances if pooled else (normal.covariances[:k] + normal.covariances[k]) / 2
        average = Normal(normal.means[:k], mixed, normal.covariance)
        top, there = average.whitening[2], average.log_density(normal.means[k : k + 1])[0]
        distances[k, :k] = (top - there) / 4 + (peaks[:k] + peaks[k]) / 2 - top
    return np.maximum(distances + distances.T, 0)


def suspects(judged: Rows, predicted: np.ndarray, classes: Classes, most: int = 10) -> list[str]:
    """Warnings of polygons that a model trained on the others puts firmly in another class."""
    assert judged.groups is not None
    count = len(classes)
    keys, sizes = np.unique(judged.groups * count + predicted, return_counts=True)
    polygons, decided = np.divmod(keys, count)
    units, first, totals = np.unique(judged.groups, return_index=True, return_counts=True)
    place = np.searchsorted(units, polygons)
    labelled, shares = judged.y[first][place], sizes / totals[place]
    # With only two polygons of a class, each is as likely to be the odd one.
    firm = (
        (decided != labelled)
        & (shares >= SUSPICIOUS)
        & (sizes >= 3)
        & (np.bincount(judged.y[first])[labelled] > 2)
    )
    found = np.flatnonzero(firm)[np.argsort(-shares[firm], kind="stable")]
    notes = [
        f"Polygon {polygons[i] + 1} in the file is labelled '{classes.names[labelled[i]]}', but {shares[i]:.0%} of it "
        f"looks like '{classes.names[decided[i]]}'. Check its label."
        for i in found[:most]
    ]
    return notes + [f"The same goes for {counted(len(found) - most, 'more polygon')}."] * (len(found) > most)
