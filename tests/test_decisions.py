"""Decision rules: reference values, the kernel, calibration, and the estimator around them."""

import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import posteriori as po
from posteriori.data.labelled import Labelled
from posteriori.decisions import thresholds
from posteriori.decisions.rules import Floor, Rule, Threshold
from posteriori.densities import Rows
from posteriori.training.calibration import calibrate

GUARANTEES = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "guarantees.py"))
MISS, FALSE_ALARM = po.NeymanPearson(1, miss=0.05), po.NeymanPearson(1, false_alarm=0.05)


def clouds(n=900, classes=2, seed=0, gap=2.0):
    y = np.arange(n) % classes
    return np.random.default_rng(seed).normal(size=(n, 3)) + gap * np.eye(classes, 3)[y], y


def gaussian(**options):
    return po.BayesClassifier(po.Gaussian(shrinkage=0), **options)


def labelled(model, X, y):
    return Labelled.of(Rows(X, y, np.ones(len(y)), len(model.classes)), model.features, model.classes)


def textbook():
    """N(−1, 1) against N(1, 1), with priors 0.6 and 0.4."""
    X, y = np.array([[-2.0], [-1], [0], [0], [1], [2]]), np.repeat([0, 1], 3)
    model = po.BayesClassifier("maxlik", priors=[0.6, 0.4]).fit(X, y).model_
    return model, labelled(model, X, y)


def assert_boundary(model, x):
    assert model.predict([[x - 1e-6], [x + 1e-6]]).tolist() == [0, 1]


@pytest.mark.parametrize("rule", [{"positive": 0, "false_alarm": 0.05}, {"positive": 1, "miss": 0.05}])
def test_neyman_pearson_reference(rule):
    model = calibrate(*textbook(), po.NeymanPearson(**rule, control="model"))
    assert_boundary(model, -0.644854)
    detection = stats.norm.cdf(-abs(model.rule.threshold.value) / 2, -1)
    assert (detection, 0.6 * (1 - detection) + 0.4 * 0.05) == pytest.approx((0.638760, 0.236744), abs=1e-6)


def test_cost_reference():
    model = textbook()[0]
    assert_boundary(model, 0.202733)
    assert_boundary(model.with_costs([[0, 1], [5, 0]]), -0.601986)
    assert_boundary(model.with_costs(pd.DataFrame([[0, 5], [1, 0]], [1, 0], [1, 0])), -0.601986)


def test_order_statistic_reference():
    found = [thresholds.order_statistic(n, 0.05, 0.05) for n in (58, 59, 100, 200, 1000)]
    assert found == [None, 59, 99, 196, 962]
    assert [thresholds.units_needed(each, 0.05, 0.05) for each in ("probable", "average")] == [59, 19]


@pytest.mark.parametrize(("control", "errors"), [("probable", 4), ("average", 9), ("empirical", 10)])
@pytest.mark.parametrize("rule", [MISS, FALSE_ALARM], ids=["miss", "false alarm"])
def test_threshold_sits_at_the_right_rank(rule, control, errors):
    model, (X, y) = gaussian().fit(*clouds()).model_, clouds(400, seed=1)
    model = calibrate(model, labelled(model, X, y), replace(rule, control=control))
    wrong, risky, threshold = model.predict(X) != y, y == (rule is MISS), model.rule.threshold
    assert wrong[risky].sum() == errors
    assert (threshold.rate, threshold.price) == pytest.approx((wrong[risky].mean(), wrong[~risky].mean()))


@pytest.mark.parametrize("rule", [MISS, FALSE_ALARM], ids=["miss", "false alarm"])
def test_the_model_holds_its_implied_threshold(rule):
    model = gaussian().fit(*clouds(classes=3)).model_
    model = calibrate(model, labelled(model, *clouds(classes=3)), replace(rule, control="model"))
    X, y = model.sample(60_000, 1)
    wrong = (model.predict(X) == 1) != (y == 1)
    assert wrong[(y == 1) == (rule is MISS)].mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
@pytest.mark.parametrize("choice", ["largest", "costs", "threshold"])
@pytest.mark.parametrize(("reject", "novelty", "gaps"), [(0, 0, 0), (0.6, 0, 1), (0, 1, 0), (0.6, 1, 1)])
def test_kernel_equals_numpy(request, mode, choice, reject, novelty, gaps):
    rng, priors = np.random.default_rng(0), np.array([0.1, 0.2, 0.3, 0.15, 0.25])
    model = replace(gaussian(priors=priors).fit(*clouds(classes=5)).model_, temperature=1.3)
    X = 2 * rng.normal(size=(203, 3))
    X[:5] *= 30  # posteriors that round to one
    X[rng.random(X.shape) < 0.15 * gaps] = np.nan
    densities = model.scorer.scores(X).T
    joint = densities / 1.3 + np.log(priors)
    posteriors, rule = special.softmax(joint, axis=1), Rule(reject=reject)
    expected = joint.argmax(axis=1)
    if choice == "costs":
        rule = replace(rule, costs=rng.uniform(1, 5, (5, 5)) * (1 - np.eye(5)))
        expected = (posteriors @ rule.costs).argmin(axis=1)
    if choice == "threshold":
        rule = replace(rule, threshold=Threshold(2, -0.7, "miss", 0.05, "probable", 0.05, "row", 59, 0, 0))
        rest = np.where(np.arange(5) == 2, -np.inf, joint)
        ratios = joint[:, 2] - special.logsumexp(rest, axis=1) - np.log(0.3 / 0.7)
        expected = np.where(ratios > -0.7, 2, rest.argmax(axis=1))
    doubtful = posteriors.max(axis=1) < reject
    expected[doubtful] = 5
    if novelty:
        rule = replace(rule, floor=Floor(-7, 0.01, priors[::-1], [-1.0, -1.5, -2]))
        novel = special.logsumexp(densities, b=priors[::-1], axis=1) + np.isnan(X) @ rule.floor.usual < -7
        assert novel.any() and (not reject or ((novel & doubtful).any() and (doubtful & ~novel).any()))
        expected[novel] = 6
    if mode == "interpreted":
        request.getfixturevalue(mode)
    model = replace(model, rule=rule)
    decision = model.decide(X, np.arange(7), probabilities=float, ratios=choice == "threshold")
    assert decision.labels.tolist() == expected.tolist() == model.decide(X, np.arange(7)).labels.tolist()
    np.testing.assert_allclose(decision.probabilities.T, posteriors, atol=1e-9)
    if choice == "threshold":
        np.testing.assert_allclose(decision.ratios, ratios, rtol=1e-9, atol=1e-9)


def test_equal_costs_give_the_least_error():
    model, X = gaussian().fit(*clouds(classes=4)).model_, clouds(20_000, seed=1)[0]
    assert (model.with_costs(3 - 3 * np.eye(4)).predict(X) == model.predict(X)).all()


@pytest.mark.parametrize("method", ["maxlik", "auto", "logistic"])
def test_changed_priors_equal_trained_priors(method):
    (X, y), priors = clouds(300, classes=3), [0.7, 0.2, 0.1]
    changed = po.BayesClassifier(method).fit(X, y).model_.with_priors(priors)
    expected = po.BayesClassifier(method, priors=priors).fit(X, y).predict(X)
    assert (changed.predict(X) == expected).all()
    by_row = np.repeat(np.array(priors)[:, None], len(X), axis=1)
    assert (changed.with_priors("equal").decide(X, np.arange(3), priors=by_row).labels == expected).all()


def test_a_threshold_freezes_its_score(tmp_path):
    X, y = clouds(classes=3)
    po.DecisionClassifier(gaussian(priors="equal"), MISS).fit(X, y).model_.save(tmp_path / "model.json")
    model = po.load(tmp_path / "model.json")
    for change in (
        lambda: model.with_priors([0.6, 0.2, 0.2]),
        lambda: model.with_costs(1 - np.eye(3)),
        lambda: model.with_reject(0.7),
        lambda: calibrate(model, labelled(model, X, y), po.Novelty()),
    ):
        with pytest.raises(po.InputError, match="posteriori calibrate"):
            change()
    assert (model.with_priors([0.1, 0.8, 0.1]).predict(X) == model.predict(X)).all()


def test_a_new_cap_replaces_the_old_one():
    old = po.DecisionClassifier(gaussian(), MISS).fit(*clouds()).model_
    new = calibrate(old, labelled(old, *clouds(seed=1)), [FALSE_ALARM, po.Reject(0.6), po.Novelty()]).rule
    assert (new.threshold.error, new.reject, new.floor.rate) == ("false_alarm", 0.6, 0.01)


def test_rejected_and_novel_positives_are_misses():
    frozen, (X, y) = FrozenEstimator(gaussian().fit(*clouds())), clouds(4000, seed=1)
    cap = po.NeymanPearson(1, miss=0.1, control="empirical")
    decider = po.DecisionClassifier(frozen, [cap, po.Reject(0.6)]).fit(X, y)
    called = decider.predict(X[y == 1])
    assert (called == -1).any() and np.mean(called != 1) == pytest.approx(0.1)
    for abstention in po.Reject(0.95), po.Novelty(0.3):
        with pytest.raises(po.InputError, match="count as misses"):
            po.DecisionClassifier(frozen, [cap, abstention]).fit(X, y)


def test_too_few_groups_are_refused_with_the_numbers():
    (X, y), groups = clouds(6000), np.arange(6000) % 60
    frozen = FrozenEstimator(gaussian().fit(*clouds(seed=1)))
    with pytest.raises(
        po.InputError, match=r"59 held-out groups.*there are 30.*0\.096.*average with this cap"
    ):
        po.DecisionClassifier(frozen, MISS).fit(X, y, groups=groups)
    with pytest.raises(po.InputError, match=r"59 held-out groups.*of the 30.*spare 24"):
        po.DecisionClassifier(gaussian(), MISS).fit(X, y, groups=groups)
    average = po.DecisionClassifier(gaussian(), replace(MISS, control="average"))
    assert average.fit(X, y, groups=groups).model_.rule.threshold.units == 19
    with pytest.raises(po.InputError, match="needs 19"):
        average.fit(X, y, groups=groups % 40)


class Witness(GaussianNB):
    """Remembers the groups, given in the last column, that it was fitted on and asked about."""

    def fit(self, X, y):
        self.fitted_, self.asked_ = set(X[:, -1]), set()
        return super().fit(X[:, :-1], y)

    def predict_log_proba(self, X):
        self.asked_ |= set(X[:, -1])
        return super().predict_log_proba(X[:, :-1])


@pytest.mark.parametrize("count", [200, 201], ids=["one class a group", "both classes"])
def test_calibration_groups_never_reach_the_fit(count):
    (X, y), groups = clouds(2000), np.arange(2000) % count
    witness = po.DecisionClassifier(Witness(), MISS).fit(np.c_[X, groups], y, groups=groups).estimator_
    assert len(witness.asked_) >= 59
    assert witness.fitted_ == set(groups) - witness.asked_


@pytest.mark.parametrize("rule", [MISS, FALSE_ALARM], ids=["miss", "false alarm"])
def test_holding_out_keeps_the_training_shares(rule):
    X, y = clouds(1000, classes=10)
    decider = po.DecisionClassifier(gaussian(), rule).fit(X, (y == 1).astype(int))
    assert decider.model_.priors == pytest.approx([0.9, 0.1], abs=0.005)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_novelty_flags_its_share_of_known_rows(gaps):
    decider = po.DecisionClassifier(gaussian(), po.Novelty(0.05)).fit(*clouds(9000))
    X = clouds(9000, seed=1)[0]
    X[np.random.default_rng(2).random(len(X)) < gaps, 0] = np.nan
    assert np.mean(decider.predict(X) == -2) == pytest.approx(0.05, abs=0.015)
    assert (decider.predict(X + 20) == -2).all()


@pytest.mark.parametrize(
    ("labels", "rule", "option"),
    [([-1, 1], po.Reject(0.9), {"rejected": 0}), (["Novel", "old"], po.Novelty(0.1), {"novel": "odd"})],
)
def test_label_clashes(labels, rule, option):
    X, y = clouds()
    with pytest.raises(po.InputError, match="is taken"):
        po.DecisionClassifier(gaussian(), rule).fit(X, np.take(labels, y))
    decider = po.DecisionClassifier(gaussian(), rule, **option).fit(X, np.take(labels, y))
    assert set(decider.predict(X)) == {*labels, *option.values()}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "decider",
    [
        po.DecisionClassifier(gaussian()),
        po.DecisionClassifier(LogisticRegression(), po.Reject(0.01), rejected=-9),
    ],
    ids=["ours", "another"],
)
def test_scikit_learn_conformance(decider):
    results = check_estimator(decider, on_fail=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def as_frame(X):
    return pd.DataFrame(X, np.arange(len(X))[::-1], list("abc")).assign(d=np.where(X[:, 1] > 1, "u", "v"))


def as_texts(X):
    return [" ".join(f"w{j}x{int(2 * value + 20)}" for j, value in enumerate(row)) for row in X]


ENCODER = make_column_transformer((OneHotEncoder(), ["d"]), remainder="passthrough")
WRAPPED = {
    "default": (None, np.asarray),
    "forest": (RandomForestClassifier(20, min_samples_leaf=5, random_state=0), np.asarray),
    "svc": (SVC(), np.asarray),
    "fisher": (po.DiscriminantClassifier(), np.asarray),
    "pipeline": (make_pipeline(StandardScaler(), gaussian()), np.ndarray.tolist),
    "frame": (po.BayesClassifier("naive"), as_frame),
    "frame pipeline": (make_pipeline(ENCODER, LogisticRegression()), as_frame),
    "sparse": (LogisticRegression(), sparse.coo_array),
    "sparse binary": (po.BayesClassifier(po.Bernoulli()), lambda X: sparse.csc_matrix(X > 1)),
    "texts": (make_pipeline(CountVectorizer(), MultinomialNB()), as_texts),
}


@pytest.mark.parametrize("name", WRAPPED)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_cap_around_any_classifier(name, classes):
    (estimator, convert), (X, y), (new, truth) = (
        WRAPPED[name],
        clouds(classes=classes),
        clouds(3000, classes, 1),
    )
    decider = po.DecisionClassifier(estimator, po.NeymanPearson("b", false_alarm=0.1))
    called = decider.fit(convert(X), np.take(list("abc"), y)).predict(convert(new))
    assert np.mean(called[truth != 1] == "b") <= 0.12
    assert np.mean(called[truth == 1] == "b") > 0.5
    assert (pickle.loads(pickle.dumps(decider)).predict(convert(new)) == called).all()


def test_saturated_probabilities_keep_their_power():
    (X, y), (new, truth) = clouds(), clouds(3000, seed=1)
    sure = GaussianNB().fit(X, y)
    sure.var_ /= 1e4
    called = po.DecisionClassifier(FrozenEstimator(sure), MISS).fit(*clouds(seed=2, gap=1.5)).predict(new)
    assert np.mean(called[truth == 0] == 1) < 0.6


def test_margins_order_saturated_probabilities():
    plain, steep = (LogisticRegression().fit(*clouds()) for _ in range(2))
    steep.coef_, steep.intercept_ = 1e3 * plain.coef_, 1e3 * plain.intercept_
    X, y = clouds(seed=1, gap=1)
    first, second = (
        po.DecisionClassifier(FrozenEstimator(each), FALSE_ALARM).fit(X, y) for each in (plain, steep)
    )
    assert first.predict(X).any() and (first.predict(X) == second.predict(X)).all()


def test_a_frozen_estimator_gives_the_rule_every_row():
    forest = RandomForestClassifier(10, random_state=0).fit(*clouds())
    X, y = clouds(200, seed=1)
    decider = po.DecisionClassifier(FrozenEstimator(forest), MISS).fit(X, y)
    assert decider.estimator_ is forest and decider.model_.rule.threshold.units == 100
    costs = np.array([[0, 1], [5.5, 0]])
    decider.set_params(rules=po.MinimumRisk(costs)).fit(X, y)
    np.testing.assert_allclose(decider.expected_risk(X), forest.predict_proba(X) @ costs)
    assert (decider.predict(X) == decider.expected_risk(X).argmin(axis=1)).all()


def test_search_over_the_settings_of_a_rule():
    decider = po.DecisionClassifier(gaussian(), MISS)
    search = GridSearchCV(decider, {"rules__miss": [0.05, 0.3]}, scoring="recall", cv=3, error_score="raise")
    assert search.fit(*clouds()).best_params_ == {"rules__miss": 0.05}
    assert np.diff(search.cv_results_["mean_test_score"]) < -0.1


@pytest.mark.parametrize(
    ("estimator", "rules", "message"),
    [
        (SVC(), po.Reject(0.5), "probabilities"),
        (SVC(decision_function_shape="ovo"), MISS, "pair"),
        (LogisticRegression(), po.Novelty(), "densities"),
        (gaussian(), [MISS, po.MinimumRisk(1 - np.eye(3))], "one of them"),
        (gaussian(), po.NeymanPearson(1, miss=5), "between 0 and 1"),
        (gaussian(), po.Reject("high"), "from 0 to 1"),
    ],
)
def test_rules_that_cannot_work_are_refused(estimator, rules, message):
    with pytest.raises(po.InputError, match=message):
        po.DecisionClassifier(estimator, rules).fit(*clouds(classes=3))


@pytest.mark.parametrize("error", GUARANTEES["ERRORS"])
@pytest.mark.parametrize("scenario", GUARANTEES["SCENARIOS"])
def test_guarantees(scenario, error):
    runs = 100
    result = GUARANTEES["simulate"](scenario, error, runs)
    assert result.exceeded <= stats.binom.ppf(0.99, runs, 0.05) / runs
    assert result.average_rate <= 0.05 + 3 * result.average_error
    assert result.power >= result.reference_power - 0.03
