"""Counts and sparse rows, against scikit-learn, SciPy and the same rows made dense."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

import posteriori as po
from posteriori.densities.sparse import SparseRows

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def counts(seed=0, n=300, d=150, classes=3):
    rng = np.random.default_rng(seed)
    y, rates = np.arange(n) % classes, 0.15 * rng.gamma(2, 0.5, (classes, d))
    return rng.poisson(rates[y]), y


@given(
    st.integers(0, 99),
    st.integers(2, 11),
    st.sampled_from([0.01, 1.0]),
    st.sampled_from(["csr", "coo", None]),
)
def test_multinomial_equals_scikit_learns(seed, classes, smoothing, form):
    X, y = counts(seed, 60, classes=classes)
    X, weights = (
        sparse.csr_array(X).asformat(form) if form else X,
        np.random.default_rng(seed).uniform(1, 3, 60),
    )
    ours = po.BayesClassifier(po.Multinomial(smoothing)).fit(X, y, weights)
    theirs = MultinomialNB(alpha=smoothing).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9, rtol=0)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_source_of_the_sparse_kernels(interpreted):
    X, y = counts(n=9, d=12)
    rows, weights = SparseRows(sparse.csr_array(X)), np.random.default_rng(0).normal(size=(3, 12))
    np.testing.assert_allclose(rows[2:8].times(weights), weights @ X[2:8].T)
    np.testing.assert_allclose(rows.sums_by_class(y, np.ones(9), 3), np.eye(3)[:, y] @ X)


@pytest.mark.parametrize(
    "form", [np.asarray, lambda X: SparseRows(sparse.csr_array(X))], ids=["dense", "sparse"]
)
def test_the_density_is_a_multinomial_of_a_poisson_total_and_gaps_are_summed_out(form):
    shares = np.array([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]])
    density, every = (
        po.Multinomial.given(shares, total=4),
        np.c_[np.arange(60.0), np.full(60, 2), np.zeros(60)],
    )
    totals = every.sum(axis=1)
    expected = [
        stats.multinomial.logpmf(every, totals, own) + stats.poisson.logpmf(totals, 4) for own in shares
    ]
    np.testing.assert_allclose(density.scores(form(every)), expected)
    gap = density.scores(form(np.array([[np.nan, 2, 0]])))[:, 0]
    np.testing.assert_allclose(gap, np.logaddexp.reduce(expected, axis=1))
    np.testing.assert_allclose(density.marginal(np.array([1, 2])).scores(np.array([[2.0, 0]]))[:, 0], gap)
    drawn = density.sample(np.ones(4000, int), np.random.default_rng(0))
    np.testing.assert_allclose(drawn.mean(axis=0), 4 * shares[1], rtol=0.1)


def test_batches_equal_one_fit():
    X, y = counts()
    X, parts = sparse.csr_array(X), po.BayesClassifier("multinomial")
    for start in range(0, 300, 70):
        parts.partial_fit(X[start : start + 70], y[start : start + 70], classes=[0, 1, 2])
    np.testing.assert_allclose(parts.coef_, po.BayesClassifier("multinomial").fit(X, y).coef_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_negative_count_is_refused(form):
    X, y = counts()
    fitted = po.BayesClassifier("multinomial").fit(form(X), y)
    X[5, 7] = -1
    for call in fitted.predict, lambda rows: fitted.fit(rows, y):
        with pytest.raises(po.InputError, match="Negative values"):
            call(form(X))


def test_sparse_bernoulli_is_tuned():
    X, y = counts()
    ours = po.BayesClassifier(po.Bernoulli("auto", threshold=0)).fit(sparse.csr_array(X), y)
    smoothing = float(ours.model_.summary["chosen"].split()[-1])
    np.testing.assert_array_equal(
        ours.predict(sparse.csr_array(X)), BernoulliNB(alpha=smoothing).fit(X, y).predict(X)
    )


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_sparse_logistic_regression_equals_dense(gaps):
    X, y = counts()
    X = np.where(np.random.default_rng(0).random(X.shape) < gaps, np.nan, X)
    dense, ours = (po.PosteriorClassifier(0.1).fit(each, y) for each in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(ours.predict_proba(sparse.csr_array(X)), dense.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("signs", [False, True], ids=["counts", "signed"])
@pytest.mark.slow
def test_the_default_takes_a_matrix_too_wide_to_be_dense(tmp_path, signs):
    X, y = counts(n=600)
    X = sparse.hstack(
        [sparse.csr_array(X * np.resize([1, -1 if signs else 1], 150)), sparse.csr_array((600, 30_000))]
    )
    X = X.tocsr()
    fitted = po.BayesClassifier().fit(X[:400], y[:400])
    assert fitted.score(X[400:], y[400:]) > 0.9
    fitted.model_.save(tmp_path / "model.json")
    np.testing.assert_allclose(
        po.load(tmp_path / "model.json").predict_proba(X[:5]), fitted.predict_proba(X[:5])
    )


def test_a_cap_on_sparse_rows_holds():
    X, y = counts(n=4000, d=120, classes=2)
    X = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < 0.2))
    capped = po.DecisionClassifier(po.BayesClassifier("multinomial"), po.NeymanPearson(1, false_alarm=0.05))
    assert 0.005 < capped.fit(X[:2000], y[:2000]).predict(X[2000:])[y[2000:] == 0].mean() <= 0.05


@given(st.integers(0, 99))
def test_only_equal_rows_share_a_digest(seed):
    rng = np.random.default_rng(seed)
    X = rng.choice([0, 0, 1, np.nan, 1e15], (80, 3))
    digests = SparseRows(sparse.csr_array(X)).digests
    rows = np.nan_to_num(X, nan=-1)
    np.testing.assert_array_equal(digests[:, None] == digests, (rows[:, None] == rows).all(axis=2))


@pytest.mark.parametrize(("method", "most"), [("auto", 10), ("auto", 1), ("naive", 1)])
def test_an_unseen_count_is_still_a_number(method, most):
    rng = np.random.default_rng(0)
    X = rng.integers(0, most + 1, (400, 1))
    fitted = po.BayesClassifier(method).fit(X, (X[:, 0] == most) & (rng.random(400) < 0.9))
    assert fitted.predict([[most], [most + 1], [-1]]).tolist() == [True, True, False]


def test_naive_takes_a_third_value_that_its_sample_missed():
    rng, y = np.random.default_rng(0), np.arange(400_000) % 2
    X = (rng.random((400_000, 1)) < 0.2 + 0.6 * y[:, None]).astype(int)
    X[-1] = 2
    assert po.train(X, y, method="naive", group="none").predict([[0], [1], [2]]).tolist() == [0, 1, 1]


def test_batches_may_be_sparse_or_dense_and_commands_say_what_they_take():
    X, y = counts(n=90)
    fitted = po.BayesClassifier(po.Multinomial("auto")).partial_fit(
        sparse.csr_array(X[:45]), y[:45], [0, 1, 2]
    )
    assert fitted.partial_fit(X[45:], y[45:]).score(X, y) > 0.9
    with pytest.raises(po.InputError, match="goes to an estimator"):
        po.train(sparse.csr_array(X), y)
