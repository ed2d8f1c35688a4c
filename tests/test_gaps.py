"""Gaps that say something of the class, and gaps that are integrated out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def with_gaps(n, seed, chances):
    """Two Gaussian classes. The first column lacks a value with each class's own chance, and the others at random."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, n)
    X = rng.normal(0.6 * y[:, None], 1, (n, 4))
    X[rng.random((n, 4)) < np.c_[np.take(chances, y), np.full((n, 3), 0.1)]] = np.nan
    return X, y


def test_a_telling_gap_gives_the_true_posterior(tmp_path):
    X, y = with_gaps(2500, 0, [0.05, 0.4])
    model = po.train(pd.DataFrame(X, columns=list("abcd")), y, output=tmp_path / "model.json")
    assert [note[:4] for note in model.summary["notes"] if "being missing predicts" in note] == ["'a':"]
    new, truth = with_gaps(5000, 1, [0.05, 0.4])
    odds = np.nansum(0.6 * (new - 0.3), axis=1) + np.log(
        np.where(np.isnan(new[:, 0]), 0.4 / 0.05, 0.6 / 0.95)
    )
    found = po.load(tmp_path / "model.json").predict_proba(new)[:, 1]
    assert np.abs(found - special.expit(odds)).mean() < 0.035
    assert abs(model.summary["held_out"]["accuracy"] - np.mean((found > 0.5) == truth)) < 0.025
    moved = model.with_priors([0.9, 0.1]).predict_proba(new)[:, 1]
    expected = special.logit(found) - special.logit(model.priors[1]) + special.logit(0.1)
    np.testing.assert_allclose(special.logit(moved), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_gaps_at_random_are_integrated_out(seed):
    fitted = po.BayesClassifier().fit(*with_gaps(400, seed, [0.2, 0.2]))
    np.testing.assert_allclose(fitted.predict_proba(np.full((1, 4), np.nan))[0], fitted.priors_)


def test_gaps_that_belong_to_a_few_groups_do_not_count():
    rng, sites = np.random.default_rng(0), np.arange(600) // 50
    X, y = rng.normal(size=(600, 3)), sites % 2
    X[np.isin(sites, [1, 3]), 0] = np.nan
    assert not any(
        "being missing" in note for note in po.train(pd.DataFrame(X), y, group=sites).summary["notes"]
    )


def test_applicants_without_an_income_get_their_rate(data):
    table = pd.read_csv(data / "tables/Credit.csv")
    new = table[1::2][lambda rows: rows["Income"].isna()]
    found = po.classify(po.train(table[::2], target="Status"), new, probabilities=True)
    assert abs(found["p_bad"].mean() - np.mean(table["Status"][table["Income"].isna()] == "bad")) < 0.05


def check_marginals(seed, d, share, family):
    """Against the density of each row's known columns alone."""
    rng, y = np.random.default_rng(seed), np.arange(90) % 3
    X = (rng.normal(y[:, None], 1, (90, d)) @ rng.normal(size=(d, d))) * 10.0 ** rng.integers(-3, 4, d)
    density = po.BayesClassifier(family).fit(X, y).model_.scorer
    new = np.where(rng.random((20, d)) < share, np.nan, X[:20])
    for row, found, ranks in zip(
        new, density.scores(new).T, density.scores(new, relative=True).T, strict=True
    ):
        known = np.flatnonzero(~np.isnan(row))
        expected = density.marginal(known).log_density(row[None, known])[0] if len(known) else np.zeros(3)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7)
        np.testing.assert_allclose(np.diff(ranks), np.diff(expected), rtol=1e-7, atol=1e-6)


FAMILIES = [
    *(po.Gaussian(each, 0.01) for each in ("full", "pooled", "diagonal")),
    *(po.StudentT(4, each, 0.01) for each in ("full", "pooled", "diagonal")),
    po.Mixture(2, 0.1),
    po.Ranked(po.Gaussian(shrinkage=0.1)),
]


@given(st.integers(0, 99), st.integers(1, 14), st.sampled_from([0.05, 0.3, 0.8]), st.sampled_from(FAMILIES))
def test_a_row_with_gaps_gets_its_marginal_density(seed, d, share, family):
    check_marginals(seed, d, share, family)


def test_source_of_the_kernels_for_gaps(interpreted):
    rng = np.random.default_rng(0)
    means, root, row = rng.normal(size=(11, 5)), rng.normal(size=(5, 5)), np.r_[np.nan, 1, np.nan, np.nan, 2]
    covariance = root @ root.T
    expected = stats.multivariate_normal([0, 0], covariance[1::3, 1::3]).logpdf(row[1::3] - means[:, 1::3])
    np.testing.assert_allclose(po.Gaussian.given(means, covariance, "pooled").log_density([row])[0], expected)
    check_marginals(0, 6, 0.3, FAMILIES[2])
    po.BayesClassifier("maxlik").fit(*with_gaps(60, 0, [0.2, 0.2]))


def test_hundreds_of_gaps_in_a_row():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(300, 300)) * 0.01 + rng.normal(size=(300, 1))
    covariance, row = root @ root.T + 1e-4 * np.eye(300), np.r_[0.5, -0.2, np.full(298, np.nan)]
    found = po.Gaussian.given(np.zeros((1, 300)), covariance[None]).log_density([row])[0, 0]
    assert found == pytest.approx(stats.multivariate_normal([0, 0], covariance[:2, :2]).logpdf(row[:2]))


def test_training_with_gaps_reaches_the_maximum_of_the_likelihood():
    """With one column always known, that has a closed form (Anderson 1957)."""
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([5, -3], [[1, 1.6], [1.6, 4]], 8000)
    X[X[:, 0] > 5.8, 1] = np.nan
    own, fitted = X[::2], po.BayesClassifier("maxlik").fit(X, np.arange(8000) % 2)
    line = stats.linregress(*own[~np.isnan(own[:, 1])].T)
    assert fitted.means_[0, 1] == pytest.approx(line.intercept + line.slope * own[:, 0].mean(), abs=0.01)
    assert fitted.covariances_[0, 0, 1] == pytest.approx(line.slope * own[:, 0].var(), abs=0.015)


def test_a_telling_gap_is_told_from_a_new_category_and_from_lost_values():
    X, y = with_gaps(1200, 0, [0.02, 0.6])
    table = pd.DataFrame({"x": X[:, 1], "region": np.resize(["north", "south", "east"], 1200)})
    model = po.train(table.assign(region=table["region"].where(~np.isnan(X[:, 0]))), y)
    three = pd.DataFrame({"x": 0.3, "region": ["north", "west", None]})
    known, new, missing = po.classify(model, three, probabilities=True)["p_1"]
    assert abs(new - known) < 0.1 and missing > 0.9
    with pytest.warns(po.PosterioriWarning, match="'region' is missing in 0% of the rows"):
        po.classify(model, table)
    with pytest.warns(po.PosterioriWarning, match="missing in 100%"):
        po.classify(model, table.assign(region=None))
