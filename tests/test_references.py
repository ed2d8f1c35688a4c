"""Values from textbooks and other programs."""

import numpy as np
import pytest
from cases import blobs
from scipy import optimize, sparse, special, stats
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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


def binary_classifier(first, second, priors):
    # `coef_` is for the second class against the first, so the book's ω₁ goes second.
    model = po.Model.given(po.Bernoulli.given([second, first]), priors[::-1])
    return po.BayesClassifier.from_model(model)


def test_three_equal_binary_features():
    fitted, X = binary_classifier([0.8] * 3, [0.5] * 3, [0.5, 0.5]), list(np.ndindex(2, 2, 2))
    np.testing.assert_allclose(fitted.coef_, [[1.386294] * 3], atol=1e-6)
    np.testing.assert_allclose(fitted.intercept_, [-2.748872], atol=1e-6)
    assert np.exp(fitted.predict_joint_log_proba(X)).min(axis=1).sum() == pytest.approx(0.302)


def test_three_unequal_binary_features():
    fitted = binary_classifier([0.8, 0.2, 0.5], [0.2, 0.5, 0.9], [0.6, 0.4])
    np.testing.assert_allclose(fitted.coef_, [[2.772589, -1.386294, -2.197225]], atol=1e-6)
    np.testing.assert_allclose(fitted.intercept_, [1.098612], atol=1e-6)
    assert fitted.one_vs_rest([[0, 1, 1]])[0, 1] == pytest.approx(-2.484907, abs=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("threshold", [None, 0, 1.5])
def test_agrees_with_bernoulli_nb(form, threshold):
    X, y = blobs(d=9)
    X[:, 0], X[:, 1] = 0, 5
    X = form(X > 0 if threshold is None else X.clip(0))
    ours = po.BayesClassifier(po.Bernoulli(0.5, threshold)).fit(X, y)
    theirs = BernoulliNB(alpha=0.5, binarize=threshold).fit(X.astype(float), y)
    np.testing.assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("coding", [[0, 1], [1, 2], [-1, 0], [-1, 1]])
def test_sparse_binary_features_equal_dense_ones(coding):
    X, y = blobs()
    X = np.array(coding, float)[(X > 0).astype(int)]
    X[::7, 1] = np.nan
    dense, thin = (
        po.BayesClassifier("bernoulli").fit(x, y).predict_proba(x) for x in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(thin, dense, atol=1e-9)


def test_agrees_with_categorical_nb():
    X, y = blobs(d=5)
    X = X.argsort(axis=0).argsort(axis=0) // 50
    ours, theirs = po.BayesClassifier(po.Categorical(0.5)).fit(X, y), CategoricalNB(alpha=0.5).fit(X, y)
    np.testing.assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), atol=1e-9)


def test_agrees_with_kernel_density():
    X, y = blobs(n=301)
    ours = po.BayesClassifier(po.KernelDensity(0.7, "euclidean")).fit(X, y).model_.scorer
    theirs = [KernelDensity(bandwidth=0.7, leaf_size=500).fit(X[y == k]).score_samples(X) for k in range(3)]
    np.testing.assert_allclose(ours.log_density(X).T, theirs, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_agrees_with_logistic_regression(classes):
    X, y = blobs(classes=6, spread=1)
    y %= classes
    theirs = make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / 0.3, tol=1e-9)).fit(X, y)
    ours = po.PosteriorClassifier(C=0.3).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_fisher_agrees_with_linear_discriminant_analysis(classes):
    X, y = blobs(classes=classes, spread=1)
    ours, theirs = po.DiscriminantClassifier().fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    # The two may differ in what divides the scatter, which only scales the weights.
    np.testing.assert_allclose(*(e.coef_ / np.linalg.norm(e.coef_) for e in (ours, theirs)), atol=1e-9)
