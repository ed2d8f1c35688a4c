"""Generated data and the tables of cases that several suites share."""

import numpy as np

import posteriori as po

EXACT = [po.Gaussian(covariance, shrinkage=0) for covariance in ("full", "pooled", "diagonal")]
CONTINUOUS = [
    *EXACT,
    po.StudentT(5, shrinkage=0),
    po.Gaussian(shrinkage=0.2, pooling=0.3),
    po.Gaussian(shrinkage=0, subspace=True),
]
SAMPLED = [po.Mixture(2, 0.03), po.KernelDensity(0.5), po.Histogram(8), po.Ranked(po.Gaussian(shrinkage=0))]
TUNED = ["auto", po.Gaussian(), po.Gaussian("pooled")]


def blobs(n=300, d=3, classes=3, seed=0, spread=2.0):
    """Overlapping Gaussian classes, each with its own correlations."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    mixing = np.eye(d) + rng.normal(size=(classes, d, d)) * 0.5 / np.sqrt(d)
    X = rng.normal(size=(n, d))
    for k in range(classes):
        X[y == k] = X[y == k] @ mixing[k] + rng.normal(size=d) * spread
    return X, y
