"""Gaps that say something of the class, and gaps that do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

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
