"""What the classes look like in the training data and how far apart they are."""

import numpy as np

from posteriori.densities import Gaussian, Rows
from posteriori.densities.moments import Moments, ratio
from posteriori.densities.normal import Normal
from posteriori.model import Features
from posteriori.model.summary import Signatures

MOST_CLASSES, MOST_FEATURES, MOST_WORK = 100, 1000, 2e10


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
    deviations = np.sqrt(normal.variances).tolist()
    means, distances = normal.means.tolist(), bhattacharyya(normal).tolist()
    return Signatures(columns=columns, means=means, deviations=deviations, bhattacharyya=distances)


def bhattacharyya(normal: Normal) -> np.ndarray:
    """B = Δ′ S⁻¹ Δ / 8 + ln(|S| / √(|S₁| |S₂|)) / 2 for each pair, with S the mean of their covariances."""
    classes, varies = normal.shape[0], np.flatnonzero(normal.variances.any(axis=0))
    distances = np.zeros((classes, classes))
    if not len(varies):
        return distances
    normal = normal.marginal(varies)
    log_normalizers, pooled = normal.whitening[2], normal.covariance == "pooled"
    for k in range(1, classes):
        # The average Gaussian's log density, at its own mean and at the other's, holds both terms.
        mixed = normal.covariances if pooled else (normal.covariances[:k] + normal.covariances[k]) / 2
        average = Normal(normal.means[:k], mixed, normal.covariance)
        top, there = average.whitening[2], average.log_density(normal.means[k : k + 1])[0]
        distances[k, :k] = (top - there) / 4 + (log_normalizers[:k] + log_normalizers[k]) / 2 - top
    return np.maximum(distances + distances.T, 0)
