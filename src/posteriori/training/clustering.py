"""Clusters: a Gaussian mixture fitted without labels, as a model with a class for each component."""

from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.mixture import GaussianMixture

from posteriori.data.labelled import Labelled
from posteriori.data.scenes import Scene
from posteriori.data.unlabelled import Unlabelled
from posteriori.densities import Gaussian, Rows
from posteriori.errors import InputError, counted, plural
from posteriori.model import Classes, Model, Summary
from posteriori.model.domain import Domain
from posteriori.spatial import Context
from posteriori.training.fitting import estimate, thread_pools
from posteriori.training.methods import MOST_CORRELATED

COMPONENTS = 6  # the principal components among which the mixture is sought
MOST_CLUSTERS, PATIENCE = 20, 4  # of the search, which ends after so many sizes that are no better
# No real cluster is quite Gaussian, and with enough cases BIC buys components to mend that, without end.
COUNTED_CASES = 1000
SEARCH_CASES, DONORS = 4000, 1000
LEAST_LEVELS = 8  # of a feature whose steps are those of rounding
POOLING = 0.001  # gives a cluster of saturated pixels some spread


def fit_clusters(sample: Unlabelled, k: int | None, seed: int) -> Model:
    """EM finds the clusters among the principal components. A last step estimates them in all the features."""
    X, part, summary = sample
    _check_variety(X, k, part.case)
    notes = list(summary["notes"])
    with thread_pools().limit(limits=1):  # threads only slow these small matrices, and sway their sums
        scores = _principal_scores(X, np.random.default_rng(seed))
        if k is None:
            k = _choose_size(scores[:SEARCH_CASES], seed)
            notes.append(_about_choice(k, part.case))
        responsibilities = _mixture(scores, k, seed).predict_proba(scores)
    responsibilities = responsibilities[:, np.argsort(-responsibilities.sum(axis=0), kind="stable")]
    # A case counts towards each cluster by its responsibility, as in any step of EM.
    cases, clusters = np.nonzero(responsibilities > 1e-3)
    rows = Rows(X[cases], clusters, responsibilities[cases, clusters], k)
    covariance = "full" if X.shape[1] <= MOST_CORRELATED else "diagonal"
    # With many features, a cluster has too few cases for a whole covariance of its own.
    family = Gaussian(covariance, shrinkage=0, ddof=0, pooling=POOLING, subspace=X.shape[1] > 4 * COMPONENTS)
    data = Labelled(
        bands=part.features,
        classes=Classes.of(range(1, k + 1)),
        context=part.context if isinstance(part, Scene) else Context(),
        case=part.case,
        group=part.case,
        summary=summary | Summary(notes=notes),
    )
    model = estimate(data, family, family.summarize(rows), rows.totals, rows.totals / rows.totals.sum())
    about = Summary(
        method="cluster",
        chosen=f"a mixture of {counted(k, 'Gaussian')}",
        priors="the clusters' shares",
        rows=np.bincount(responsibilities.argmax(axis=1), minlength=k).tolist(),
    )
    return replace(model, summary=model.summary | about, domain=_domain(X, responsibilities, part.case))


def _check_variety(X: np.ndarray, k: int | None, case: str) -> None:
    if not (np.fmax.reduce(X) > np.fmin.reduce(X)).any():
        raise InputError(
            f"The usable {plural(case)} are all alike, so there are no clusters. Check the input."
        )
    if k is not None and k > (distinct := len(np.unique(np.nan_to_num(X), axis=0))):
        raise InputError(
            f"There are only {distinct:,} different {plural(case)} for {k:,} clusters. Ask for fewer."
        )


def _principal_scores(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The leading principal components of the standardized features, with a mean variance of one."""
    X = X[:, np.fmax.reduce(X) > np.fmin.reduce(X)]
    # A component could collapse on one value of a coarse band. Noise of one step undoes the rounding.
    X = X + rng.uniform(-0.5, 0.5, X.shape) * [_step(column) for column in X.T]
    X = (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)
    if np.isnan(X).any():  # a mean in each gap would make clusters of the gaps themselves
        X = KNNImputer(n_neighbors=1).fit(X[:DONORS]).transform(X)
    scores = PCA(min(COMPONENTS, *X.shape), random_state=0).fit_transform(X)
    return scores / scores.std()


def _step(column: np.ndarray) -> float:
    levels = np.unique(column[~np.isnan(column)])
    repeats = LEAST_LEVELS <= len(levels) <= len(column) / 10
    return np.diff(levels).min() if repeats else 0.0


def _mixture(scores: np.ndarray, k: int, seed: int) -> GaussianMixture:
    return GaussianMixture(k, reg_covar=1e-3, n_init=2, max_iter=500, random_state=seed).fit(scores)


def _choose_size(scores: np.ndarray, seed: int) -> int:
    """The number of clusters with the lowest BIC, for a sample of at most `COUNTED_CASES`."""
    n, d = min(len(scores), COUNTED_CASES), scores.shape[1]
    parameters = (d + 1) * (d + 2) // 2  # of one component: its weight, mean and covariance
    most = min(MOST_CLUSTERS, len(np.unique(scores, axis=0)), max(len(scores) // (d + 2), 1))
    criteria = []
    for k in range(1, most + 1):
        criteria.append(k * parameters * np.log(n) - 2 * n * _mixture(scores, k, seed).score(scores))
        if k - 1 - np.argmin(criteria) == PATIENCE:
            break
    return int(np.argmin(criteria)) + 1


def _about_choice(k: int, case: str) -> str:
    if k == MOST_CLUSTERS:
        return f"The search for the number of clusters ended at its limit, {k}. -k gives more."
    return f"BIC chose the number of clusters, counting at most {counted(COUNTED_CASES, case)}. -k gives another."


def _domain(X: np.ndarray, responsibilities: np.ndarray, case: str) -> Domain:
    """The sample is of the whole scene already, so nothing more is read."""
    weights = responsibilities.T @ ~np.isnan(X)
    means = responsibilities.T @ np.nan_to_num(X) / np.maximum(weights, 1e-12)
    return Domain.of(X, np.ones(X.shape[1], bool), means if case == "pixel" else None)
