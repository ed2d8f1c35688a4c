"""Hard numerical inputs."""

import numpy as np
import pytest
from cases import CONTINUOUS, EXACT, SAMPLED, TUNED, blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import posteriori as po

DISCRIMINANTS = ["fisher", "perceptron"]
every_method = pytest.mark.parametrize(
    "density", [*CONTINUOUS, *TUNED, *SAMPLED, "naive", "logistic", *DISCRIMINANTS], ids=str
)


def fit(density, X, y, **options):
    if density in DISCRIMINANTS:
        return po.DiscriminantClassifier(density).fit(X, y)
    return po.BayesClassifier(density, **options).fit(X, y)


def notes(fitted):
    return " ".join(fitted.model_.summary["notes"])


@every_method
@pytest.mark.parametrize(("scale", "offset"), [([1e-9, 1, 1e9], 0), (1e4, 0), (1, 1e9)])
def test_units_and_offsets_change_no_label(density, scale, offset):
    X, y = blobs(spread=1)
    moved = X * scale + offset
    changed = fit(density, moved, y).predict(moved) != fit(density, X, y).predict(X)
    # The offset rounds the data, and one step that then goes the other way changes the perceptron's path.
    assert changed.mean() <= (0.02 if density == "perceptron" and offset else 0)


def test_mean_of_a_million_float32_rows():
    X = np.random.default_rng(0).normal(3000, 50, (2_000_000, 1)).astype(np.float32)
    y = np.arange(len(X)) % 2
    means = fit(EXACT[0], X, y).model_.scorer.means[:, 0]
    np.testing.assert_allclose(means, [X[y == k].mean(dtype=np.float64) for k in (0, 1)], rtol=1e-12)


@pytest.mark.parametrize(
    ("density", "n", "d"), [(EXACT[0], 1500, 200), ("auto", 300, 200), ("auto", 90, 5000)]
)
def test_many_features(density, n, d):
    rng = np.random.default_rng(0)
    y = np.arange(2 * n) % 3
    X = 1000 * (rng.normal(size=(2 * n, d)) + rng.normal(size=(3, d))[y] * 0.6)
    fitted = fit(density, X[:n], y[:n])
    assert np.isfinite(fitted.predict_joint_log_proba(X[n:])).all()
    assert fitted.score(X[n:], y[n:]) > 0.95


def degenerate(kind):
    X, y = blobs(d=4, spread=4)
    if kind == "duplicate":
        X[:, 3] = X[:, 0]
    if kind == "constant":
        X[:, 3] = 0.1
    if kind == "constant in a class":
        X[y == 0, 3] = 0.1
    if kind == "few rows":
        return blobs(n=12, d=20, spread=4)
    if kind == "one row":
        X[0], y[0] = 20, 3
    return X, y


@every_method
@pytest.mark.parametrize("kind", ["duplicate", "constant", "constant in a class", "few rows", "one row"])
def test_degenerate_data_keep_every_class(density, kind):
    X, y = degenerate(kind)
    if isinstance(density, po.Histogram) and kind == "few rows":
        with pytest.raises(po.InputError, match="fewer features or bins"):
            fit(density, X, y)
        return
    predicted = fit(density, X, y).predict(X)
    assert set(predicted) == set(y)
    assert np.mean(predicted == y) > 0.95


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("duplicate", "repeat or combine"),
        ("constant", "'x3': the same value"),
        ("constant in a class", "'0': too few rows or too little spread"),
        ("few rows", "fewer rows than features"),
        ("one row", "'3': too few rows"),
    ],
)
def test_repairs_are_told(kind, said):
    assert said in notes(fit(EXACT[0], *degenerate(kind)))


@every_method
def test_column_constant_within_classes_separates_them(density):
    X, y = blobs(spread=0)
    X[:, 1] = y * 0.1
    assert fit(density, X, y).score(X, y) == 1


@every_method
@pytest.mark.parametrize("far", [1e9, -1e300])
def test_far_values_still_give_probabilities(density, far):
    X, y = degenerate("constant")
    fitted = fit(density, X, y)
    for column in 3, 0:
        X[:, column] = far
        if density in DISCRIMINANTS:
            assert np.isfinite(fitted.decision_function(X)).all()
            continue
        np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)
        np.testing.assert_allclose(np.exp(fitted.predict_log_proba(X)).sum(axis=1), 1)


@pytest.mark.parametrize("density", EXACT, ids=str)
@given(st.integers(0, 1000), st.integers(1, 12), st.booleans())
def test_batches_and_weights_equal_one_fit(density, seed, batches, by_class):
    X, y = blobs(n=60, seed=seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    expected = fit(density, X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    weighted = po.BayesClassifier(density).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=1e-9)
    stream, order = po.BayesClassifier(density), (np.argsort(y) if by_class else np.arange(60))
    for batch in np.array_split(order.repeat(weights[order]), batches):
        stream.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    np.testing.assert_allclose(stream.predict_proba(X), expected, atol=1e-9)


def test_weights_that_sum_to_one_are_shares():
    X, y = blobs()
    shares = po.BayesClassifier(EXACT[0]).fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
    np.testing.assert_allclose(shares.predict_proba(X), fit(EXACT[0], X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("density", EXACT, ids=str)
def test_gaps_are_marginalised_in_prediction(density):
    X, y = blobs()
    fitted, gappy = fit(density, X, y, priors=[0.2, 0.3, 0.5]), X.copy()
    gappy[:, 1] = gappy[0] = np.nan
    without = fit(density, X[:, ::2], y, priors=[0.2, 0.3, 0.5])
    np.testing.assert_allclose(fitted.predict_proba(gappy)[1:], without.predict_proba(X[1:, ::2]), atol=1e-9)
    np.testing.assert_array_equal(fitted.predict(gappy)[1:], without.predict(X[1:, ::2]))
    np.testing.assert_allclose(fitted.predict_proba(gappy)[0], [0.2, 0.3, 0.5])


def test_gaps_are_marginalised_in_training():
    # The second column goes missing where the first is high, so leaving out or filling in rows is biased.
    covariance = [[1, 0.8], [0.8, 1]]
    X = stats.multivariate_normal([0, 0], covariance).rvs(20_000, random_state=0)
    X[X[:, 0] > 0.5, 1] = np.nan
    scorer = fit(EXACT[0], X, np.arange(len(X)) % 2).model_.scorer
    np.testing.assert_allclose(scorer.means, 0, atol=0.04)
    np.testing.assert_allclose(scorer.covariances, [covariance] * 2, atol=0.06)


@pytest.mark.parametrize(
    "priors", [[-0.1, 0.6, 0.5], [0.5, 0.5], {0: 1, 1: 1, 7: 1}, {0: 1}, [0, 0, 0], "eqal"]
)
def test_bad_priors_are_refused(priors):
    with pytest.raises(po.InputError):
        fit("auto", *blobs(), priors=priors)


def test_zero_prior_is_allowed():
    X, y = blobs()
    fitted = fit("auto", X, y, priors="0=0, 1=0.5, 2=0.5")
    assert not fitted.predict_proba(X)[:, 0].any()
    assert set(fitted.predict(X)) == {1, 2}


def test_infinity_is_refused_with_its_place():
    X, y = blobs()
    fitted = fit(EXACT[0], X, y)
    X[280, 2] = np.inf
    for call in fitted.predict, fitted.predict_proba, lambda X: fit("auto", X, y):
        with pytest.raises(po.InputError, match="Row 280, column 'x2'"):
            call(X)


@pytest.mark.parametrize("density", [*SAMPLED, "logistic"], ids=str)
def test_batches_and_weights_equal_one_fit_for_the_other_families(density):
    X, y = blobs(n=120)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    expected = fit(density, X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    weighted = po.BayesClassifier(density).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=1e-8)
    stream, buffer = po.BayesClassifier(density), np.empty((30, 3))
    for batch in np.split(np.argsort(y), 4):
        buffer[:] = X[batch]  # readers often fill one array again and again
        stream.partial_fit(buffer, y[batch], [0, 1, 2], weights[batch])
    np.testing.assert_allclose(stream.predict_proba(X), expected, atol=1e-8)


def test_a_column_may_look_binary_in_the_first_batch():
    X, y = blobs()
    X[:20, 0] = np.arange(20) % 2
    stream = po.BayesClassifier("naive").partial_fit(X[:20], y[:20], [0, 1, 2]).partial_fit(X[20:], y[20:])
    np.testing.assert_allclose(stream.predict_proba(X), fit("naive", X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("density", [po.Categorical(), po.Bernoulli(), "auto"], ids=str)
@pytest.mark.parametrize(("trained", "used"), [("f4", "f8"), ("f8", "f4")])
def test_a_category_is_the_same_in_either_precision(density, trained, used):
    X, y = blobs(n=600, d=6, classes=2)
    X = np.where(np.median(X, axis=0) < X, 0.7, -0.1)
    fitted = fit(density, X.astype(trained), y)
    expected = fitted.predict_proba(X.astype(trained))
    np.testing.assert_allclose(fitted.predict_proba(X.astype(used)), expected, atol=1e-5)
    np.testing.assert_array_equal(fitted.predict(X.astype(used)), expected.argmax(axis=1))
