import pickle

import numpy as np
import pytest
from cases import blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import posteriori as po

ESTIMATORS = [
    po.BayesClassifier(),
    po.BayesClassifier(po.Gaussian(shrinkage=0)),
    po.BayesClassifier(po.Bernoulli(threshold=0.5)),
    po.BayesClassifier(po.StudentT(5, shrinkage=0)),
    po.PosteriorClassifier(),
    po.PosteriorClassifier(method="network"),
    po.DiscriminantClassifier("fisher"),
    po.DiscriminantClassifier("perceptron"),
    po.BayesClassifier("multinomial"),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_scikit_learn_conformance(estimator, monkeypatch):
    few_trees = lambda self, features: ExtraTreesClassifier(5, min_samples_leaf=2)  # noqa: E731
    monkeypatch.setattr("posteriori.training.nonlinear.ExtraTrees.ensemble", few_trees)
    monkeypatch.setattr(
        "posteriori.training.folds.ROW_FOLDS", 2
    )  # the checks fit the default a hundred times
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def test_search_over_nested_settings_in_a_pipeline():
    X, y = blobs(spread=0.3, n=900)
    pipeline = make_pipeline(StandardScaler(), po.BayesClassifier(po.Gaussian(shrinkage=0)))
    search = GridSearchCV(pipeline, {"bayesclassifier__density__covariance": ["pooled", "full"]}).fit(X, y)
    assert search.best_params_ == {"bayesclassifier__density__covariance": "full"}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_samples_follow_the_model():
    X, y = blobs()
    fitted = po.BayesClassifier(po.Gaussian(shrinkage=0), priors=[0.7, 0.2, 0.1]).fit(
        X, np.array(list("abc"))[y]
    )
    drawn, labels = fitted.sample(50_000, random_state=1)
    assert np.mean(labels == "a") == pytest.approx(0.7, abs=0.01)
    np.testing.assert_allclose(np.cov(drawn[labels == "a"].T), np.cov(X[y == 0].T), atol=0.06)


@pytest.mark.slow
def test_groups_expose_a_model_that_only_knows_its_groups():
    # Each group has its own place, unrelated to its class. Only whole-group validation can see that.
    rng = np.random.default_rng(0)
    groups = np.arange(1200) // 50
    X, y = rng.normal(size=(24, 20))[groups] + rng.normal(size=(1200, 20)) * 0.2, groups % 2
    by_row, by_group = (po.BayesClassifier().fit(X, y, groups=each).model_ for each in (None, groups))
    assert max(trial["accuracy"] for trial in by_row.summary["trials"]) > 0.95
    assert max(trial["accuracy"] for trial in by_group.summary["trials"]) < 0.8


@pytest.mark.parametrize(
    ("density", "setting"),
    [
        (po.Ranked(po.KernelDensity(1.0)), "density__density__bandwidth"),
        (po.Independent({(0, 1): po.KernelDensity(1.0)}), "density__0+1__bandwidth"),
    ],
    ids=["ranked", "independent"],
)
def test_search_reaches_families_within_families(density, setting):
    estimator = po.BayesClassifier(density)
    search = GridSearchCV(estimator, {setting: [100.0, 0.5]}, scoring="neg_log_loss", error_score="raise")
    assert search.fit(*blobs()).best_params_ == {setting: 0.5}
    assert estimator.get_params()[setting] == 1


@pytest.mark.parametrize("method", ["fisher", "perceptron"])
def test_discriminants_offer_no_probabilities(method):
    X, y = blobs()
    fitted = po.DiscriminantClassifier(method).fit(X, y)
    assert not any(hasattr(fitted, name) for name in ("predict_proba", "predict_log_proba", "score_samples"))
    for call in fitted.model_.predict_proba, lambda X: po.BayesClassifier(method).fit(X, y):
        with pytest.raises(po.InputError, match="probabilities"):
            call(X)
