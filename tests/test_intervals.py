"""Intervals cover, and the bet that sets a cap keeps its promise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import posteriori as po
from posteriori.assessment.intervals import share_of_groups
from posteriori.assessment.stratified import stratified
from posteriori.decisions import thresholds

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

RATES = {
    "skewed": (lambda rng, n: rng.beta(2, 0.5, n), 0.8),
    "rarely bad": (lambda rng, n: np.where(rng.random(n) < 0.1, 0.1, 0.98), 0.892),
    "all or nothing": (lambda rng, n: rng.random(n) < 0.75, 0.75),
}


def covers(measure, truth):
    return measure["interval"][0] <= truth <= measure["interval"][1]


@given(st.integers(2, 5000), st.floats(0, 1))
def test_single_rows_get_the_exact_binomial_interval(n, share):
    right = round(share * n)
    found = share_of_groups(1.0 * (np.arange(n) < right), np.ones(n))
    assert found["interval"] == pytest.approx(stats.binomtest(right, n).proportion_ci(), abs=1e-4)


@pytest.mark.parametrize("groups", [12, 20, 40])
@pytest.mark.parametrize("spread", [0, 1.5])
@pytest.mark.parametrize("rates", RATES)
def test_intervals_of_groups_cover(rates, spread, groups):
    rng, (draw, truth) = np.random.default_rng(0), RATES[rates]
    sizes = np.exp(rng.normal(0, spread, (500, groups)))
    assert np.mean([covers(share_of_groups(draw(rng, groups) * each, each), truth) for each in sizes]) >= 0.92


def grouped(rng, groups, size=15, correlation=0.7, apart=1.6):
    site = np.arange(groups * size) // size
    own = correlation**0.5 * rng.normal(size=(groups, 2))[site] + (1 - correlation) ** 0.5 * rng.normal(
        size=(len(site), 2)
    )
    return own + apart * (site[:, None] % 2), site % 2, site


@pytest.mark.parametrize("groups", [12, 20, 40])
@pytest.mark.slow
def test_the_intervals_of_train_and_assess_cover_the_true_accuracy(groups):
    rng, found = np.random.default_rng(groups), []
    new, truth, _ = grouped(rng, 20_000, size=1)
    for _ in range(100):
        X, y, site = grouped(rng, groups)
        model = po.train(X, y, group=site, method="maxlik")
        accuracy = np.mean(model.predict(new) == truth)
        X, y, site = grouped(rng, groups)
        assessed = po.assess(X, y, group=site, model=model, check_units=False)["accuracy"]
        found.append([covers(model.summary["held_out"], accuracy), covers(assessed, accuracy)])
    assert np.mean(found, axis=0).min() >= 0.92


@pytest.mark.parametrize("points", [6, 10, 20, 100])
@pytest.mark.slow
def test_the_intervals_of_areas_cover(points):
    rng, mapped, rates = (
        np.random.default_rng(0),
        np.array([100.0, 900]),
        np.array([[0.9, 0.1], [0.03, 0.97]]),
    )
    found, areas = [], mapped @ rates
    for _ in range(400):
        result = stratified(rng.multinomial(points, rates), mapped)
        rare, right = result["classes"][0], mapped * rates.diagonal()
        pairs = [(result["accuracy"], right.sum() / 1000), (rare["area"], areas[0]), (rare["users"], 0.9)]
        found.append([covers(*pair) for pair in [*pairs, (rare["producers"], right[0] / areas[0])]])
    assert np.mean(found, axis=0).min() >= 0.92


@pytest.mark.parametrize("points", [50, 100, 300])
def test_the_area_of_a_rare_class_allows_for_omissions_that_no_point_shows(points):
    rng, mapped, rates = np.random.default_rng(0), np.array([5.0, 95]), np.array([[0.7, 0.3], [0.005, 0.995]])
    areas = [stratified(rng.multinomial(points, rates), mapped)["classes"][0]["area"] for _ in range(400)]
    assert np.mean([covers(area, (mapped @ rates)[0]) for area in areas]) >= 0.92


def test_no_interval_has_zero_width():
    result = stratified(np.array([[1, 0], [0, 4]]), np.array([1.0, 99]))
    measures = [
        result["accuracy"],
        *(each[key] for each in result["classes"] for key in ("area", "users", "producers")),
    ]
    X, y, site = grouped(np.random.default_rng(0), 4, apart=50)
    measures.append(po.train(X, y, group=site, method="maxlik").summary["held_out"])
    table = pd.DataFrame({"predicted": y, "truth": y, "site": site})
    result = po.assess(table, target="truth", group="site", costs=[[0, 1], [5, 0]])
    measures += [result[key] for key in ("accuracy", "kappa", "cost")] + [result["classes"][0]["f1"]]
    assert all(each["interval"][1] - each["interval"][0] > 0.1 for each in measures)


def scores_of(rng, groups, correlation, size=40):
    X, _, site = grouped(rng, groups, size, correlation, apart=0)
    return thresholds.Cases.of(X[:, 0], site, np.ones(len(site)))


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9, 1])
@pytest.mark.parametrize(("groups", "cap"), [(29, 0.1), (53, 0.1), (80, 0.05)])
def test_a_bet_breaks_the_cap_in_at_most_delta_of_runs(groups, cap, correlation):
    rng = np.random.default_rng(0)
    found = [
        thresholds.threshold(scores_of(rng, groups, correlation), "probable", cap, 0.05, rng, True)
        for _ in range(600)
    ]
    assert np.mean(stats.norm.sf(found) > cap) <= 0.05 + 2 * (0.05 * 0.95 / 600) ** 0.5 * (correlation > 0.5)


def test_a_bet_is_the_lowest_threshold_that_the_product_allows():
    cases = scores_of(np.random.default_rng(0), 53, 0.3, size=10)

    def product(threshold):
        rates = (cases.scores > threshold).reshape(53, 10).mean(axis=1)
        return np.prod((1 - rates) / 0.9)

    expected = min(score for score in cases.scores if product(score) >= 20)
    assert thresholds.threshold(cases, "probable", 0.1, 0.05, None, True) == expected


@pytest.mark.parametrize(("correlation", "bet"), [(0.2, True), (0.99, False)])
def test_the_training_groups_choose_the_bound(correlation, bet):
    rng = np.random.default_rng(0)
    X, y, site = grouped(rng, 320, 30, correlation)
    cap = {"positive": 1, "false_alarm": 0.1}
    assert po.train(X, y, group=site, method="maxlik", **cap).rule.threshold.bet is bet
    decider = po.DecisionClassifier(po.BayesClassifier("maxlik"), po.NeymanPearson(**cap))
    assert decider.fit(X, y, groups=site).model_.rule.threshold.bet is bet
    model = po.train(X, y, group=site, method="maxlik")
    for other in 0.2, 0.99:  # the calibration groups have no say
        X, y, site = grouped(rng, 106, 30, other)
        assert po.calibrate(model, X, y, group=site, **cap).rule.threshold.bet is bet
