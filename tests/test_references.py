"""Values from textbooks and other programs."""

import numpy as np
import pytest
from cases import blobs
from scipy import optimize, special, stats
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import posteriori as po


@pytest.mark.parametrize(
    ("covariance", "ddof", "expected"),
    [
        ("full", 1, 0.335944183),
        ("full", 0, 0.328451334),
        ("pooled", 1, 0.253228225),
        ("pooled", 0, 0.249077334),
    ],
)
def test_iris_agrees_with_r(covariance, ddof, expected):
    X, y = load_iris(return_X_y=True)
    fitted = po.BayesClassifier(po.Gaussian(covariance, shrinkage=0, ddof=ddof)).fit(X, y)
    assert fitted.predict_proba(X)[70, 1] == pytest.approx(expected, abs=1e-9)


def test_boundary_and_error_of_two_normals():
    model = po.Model.given(po.Gaussian.given([-1, 1], [1, 1]), priors=[0.6, 0.4])
    boundary = optimize.brentq(lambda x: model.predict_proba([[x]])[0, 0] - 0.5, -3, 3)
    assert boundary == pytest.approx(0.202733, abs=1e-6)
    x = np.linspace(-9, 9, 100_001)[:, None]
    error = np.trapezoid(model.predict_proba(x).min(axis=1) * np.exp(model.score_samples(x)), x[:, 0])
    assert error == pytest.approx(0.153783, abs=1e-6)


def test_every_prediction_method_agrees_with_scipy():
    X, y = blobs(d=7)
    priors = [0.5, 0.2, 0.3]
    fitted = po.BayesClassifier(po.Gaussian(shrinkage=0), priors=priors).fit(X, y)
    normals = [stats.multivariate_normal(X[y == k].mean(axis=0), np.cov(X[y == k].T)) for k in range(3)]
    joint = np.transpose([normal.logpdf(X) for normal in normals]) + np.log(priors)
    rest = np.transpose([special.logsumexp(np.delete(joint, k, 1), axis=1) for k in range(3)])
    np.testing.assert_allclose(fitted.predict_joint_log_proba(X), joint, atol=1e-9)
    np.testing.assert_allclose(fitted.score_samples(X), special.logsumexp(joint, axis=1), atol=1e-9)
    np.testing.assert_allclose(fitted.predict_proba(X), special.softmax(joint, axis=1), atol=1e-12)
    np.testing.assert_allclose(fitted.one_vs_rest(X), joint - rest, atol=1e-9)
    np.testing.assert_array_equal(fitted.predict(X), joint.argmax(axis=1))


def test_diagonal_agrees_with_gaussian_nb():
    X, y = blobs(d=6)
    ours = po.BayesClassifier(po.Gaussian("diagonal", shrinkage=0, ddof=0)).fit(X, y)
    theirs = GaussianNB(var_smoothing=0).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


def test_pooled_rule_is_linear():
    X, y = blobs(classes=2)
    fitted = po.BayesClassifier(po.Gaussian("pooled"), priors=[0.3, 0.7]).fit(X, y)
    np.testing.assert_allclose(
        X @ fitted.coef_[0] + fitted.intercept_, fitted.one_vs_rest(X)[:, 1], atol=1e-9
    )
    assert not hasattr(po.BayesClassifier(po.Gaussian()).fit(X, y), "coef_")
