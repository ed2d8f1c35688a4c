"""The contract that every family of densities keeps."""

import pickle
from functools import cache

import numpy as np
import pytest
from cases import blobs

import posteriori as po
from posteriori.densities.independent import adapt_family
from posteriori.model import Features
from posteriori.model.features import Feature

CONTINUOUS = {
    "full": po.Gaussian(shrinkage=0),
    "pooled": po.Gaussian("pooled", 0.1),
    "diagonal": po.Gaussian("diagonal", 0),
    "subspace": po.Gaussian(shrinkage=0.2, pooling=0.3, subspace=True),
    "histogram": po.Histogram(5),
    "student": po.StudentT(12, shrinkage=0.1),
    "kernel": po.KernelDensity(0.5, "blend"),
    "mixture": po.Mixture(3, 0.1),
    "ranked": po.Ranked(po.Gaussian(shrinkage=0)),
    "ranked kernel": po.Ranked(po.KernelDensity(0.5)),
}
# Each family, with how many values each of its two columns takes. None stands for any number.
CASES = {name: (family, (None, None)) for name, family in CONTINUOUS.items()} | {
    "bernoulli": (po.Bernoulli(), (2, 2)),
    "categorical": (po.Categorical(), (3, 4)),
    "naive": (po.Independent(), (None, 2)),
    "independent": (po.Independent({1: po.Mixture(2, 0.1), 0: po.Categorical()}), (3, None)),
}
pytestmark = pytest.mark.parametrize("name", CASES)


@cache
def fitted(name):
    """A family, its training rows and its density."""
    family, counts = CASES[name]
    X, y = blobs(n=150, d=2, spread=1)
    for column, count in zip(X.T, counts, strict=True):
        if count:
            column[:] = column.argsort().argsort() * count // len(y)
    rows = po.Rows(X, y, np.random.default_rng(0).integers(1, 4, len(y)).astype(float), 3)
    family = family.suited_to(rows, Features.unnamed(2))
    return family, rows, family.estimate(family.summarize(rows))


def axis(name, j):
    """Points along a column, and the length that each stands for. No piece straddles a jump."""
    density, count = fitted(name)[2], CASES[name][1][j]
    if count:
        return np.arange(count, dtype=float), np.ones(count)
    edges = np.linspace(-14, 14, 281)
    if name == "histogram":
        edges = density.lows[j] + density.widths[j] * np.arange(0, 5.01, 0.25)
    if name.startswith("ranked"):
        edges = np.union1d(edges, density.knots[j][0])
    middles, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
    return np.r_[middles - halves / 3**0.5, middles + halves / 3**0.5], np.r_[halves, halves]


@cache
def masses(name):
    """A grid over the plane, and each class's probability at each of its points."""
    (a, da), (b, db) = axis(name, 0), axis(name, 1)
    grid = np.stack(np.meshgrid(a, b, indexing="ij"), axis=2)
    logs = fitted(name)[2].log_density(grid.reshape(-1, 2)).reshape(len(a), len(b), 3)
    return grid, np.exp(logs) * np.outer(da, db)[..., None]


def with_gaps(X):
    X = X.copy()
    X[::7, 0] = X[::5, 1] = np.nan
    return X


def test_integrates_to_one(name):
    np.testing.assert_allclose(masses(name)[1].sum(axis=(0, 1)), 1, atol=1e-3)


def test_samples_have_its_moments(name):
    (grid, mass), y = masses(name), np.arange(90_000) % 3
    drawn = fitted(name)[2].sample(y, np.random.default_rng(0))
    for k in range(3):
        points, weights = grid.reshape(-1, 2), mass[..., k].ravel()
        np.testing.assert_allclose(drawn[y == k].mean(axis=0), weights @ points, atol=0.03)
        expected = np.cov(points.T, aweights=weights, ddof=0)
        np.testing.assert_allclose(np.cov(drawn[y == k].T), expected, atol=0.03, rtol=0.04)


@pytest.mark.parametrize("j", [0, 1])
def test_a_marginal_is_the_integral(name, j):
    density, (points, lengths) = fitted(name)[2], axis(name, j)
    logs = density.marginal(np.array([j])).log_density(points[:, None])
    np.testing.assert_allclose(np.exp(logs), masses(name)[1].sum(axis=1 - j) / lengths[:, None], atol=2e-3)
    # Rare and common patterns of gaps are scored in different ways.
    for n in 5, 500:
        chosen, X = np.random.default_rng(0).integers(len(points), size=n), np.full((n + 1, 2), np.nan)
        X[:n, j] = points[chosen]
        np.testing.assert_allclose(density.log_density(X), [*logs[chosen], [0, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
def test_merged_statistics_equal_one_pass(name, gaps):
    family, rows, _ = fitted(name)
    X = rows.X
    rows = po.Rows(with_gaps(X) if gaps else X, rows.y, rows.weights, 3)
    a, b, c, d = (family.summarize(rows[part]) for part in np.split(np.argsort(rows.y), [1, 1, 70]))
    merged, whole = family.estimate((d + b) + (a + c)), family.estimate(family.summarize(rows))
    np.testing.assert_allclose(merged.log_density(X), whole.log_density(X), atol=1e-8)


def test_survives_saving_and_pickling(name, tmp_path):
    _, rows, density = fitted(name)
    model, X = po.Model.given(density), with_gaps(rows.X)
    model.save(tmp_path / "model.json")
    for copy in po.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(copy.score_samples(X), model.score_samples(X))


def test_a_class_without_rows_has_probability_zero(name):
    rows = fitted(name)[1]
    X, y = rows.X[rows.y != 1], rows.y[rows.y != 1]
    posteriors = po.BayesClassifier(CASES[name][0]).partial_fit(X, y, [0, 1, 2]).predict_proba(X)
    assert not posteriors[:, 1].any()
    expected = po.BayesClassifier(CASES[name][0]).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(posteriors[:, ::2], expected, atol=1e-9)


def test_categories_are_left_to_a_family_that_takes_them(name):
    rows = fitted(name)[1]
    rows = po.Rows(np.c_[rows.X, np.arange(len(rows)) % 3], rows.y, rows.weights, 3)
    columns = [*Features.unnamed(2), Feature("soil", ("clay", "loam", "sand"))]
    if name == "bernoulli":
        with pytest.raises(po.InputError, match="soil"):
            adapt_family(CASES[name][0], rows, columns)
        return
    family = adapt_family(CASES[name][0], rows, columns)
    density = family.estimate(family.summarize(rows))
    shares = np.exp(density.marginal(np.array([2])).log_density([[0], [1], [2]]))
    np.testing.assert_allclose(shares.sum(axis=0), 1)
    np.testing.assert_allclose(
        density.marginal(np.array([0, 1])).log_density(rows.X[:, :2]),
        fitted(name)[2].log_density(rows.X[:, :2]),
    )


def test_source_gives_the_compiled_result(name, request):
    _, rows, density = fitted(name)
    X = with_gaps(rows.X[:12])
    compiled = density.log_density(X)
    request.getfixturevalue("interpreted")
    np.testing.assert_allclose(density.log_density(X), compiled, atol=1e-9)
