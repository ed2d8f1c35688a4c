"""Each feature's share of one case's log odds."""

import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.svm import SVC

import posteriori as po
from posteriori.assessment.shapley import shapley
from posteriori.densities.blend import BlendScorer
from posteriori.report.explanations import describe_fully
from posteriori.spatial.neighbourhood import Neighbourhood

STORED = Path(__file__).parent / "stored" / "format-2"


def by_every_order(function, start, end):
    """Shapley's definition, word for word."""
    orders, values = list(permutations(range(len(start)))), np.zeros(len(start))
    for order in orders:
        rows = [np.where(np.argsort(order) < size, end, start) for size in range(len(start) + 1)]
        values[list(order)] += np.diff(function(np.array(rows)))
    return values / len(orders)


def log_odds_of(model, shares):
    best, second = (model.classes.names.index(shares[key]) for key in ("for", "against"))
    return lambda X: np.subtract(*model.log_joint(X).T[[best, second]])


def shares_of(model, x):
    return po.inspect(model, np.array([x], float), row=1)["case"]["shares"]


def tangled(X):
    return np.tanh(X @ np.linspace(-1, 2, X.shape[1])) * X[:, 0] + X.max(axis=1)


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=1, max_size=5))
def test_few_features_get_their_exact_values(pairs):
    start, end = np.transpose(pairs).astype(float)
    values, errors = shapley(tangled, start, end, 256)
    np.testing.assert_allclose(values, by_every_order(tangled, start, end), atol=1e-12)
    assert not errors.any()


def test_sampled_values_add_up_and_know_their_error():
    start, end = np.random.default_rng(0).normal(size=(2, 12))
    exact, (values, errors) = shapley(tangled, start, end, 2**12).values, shapley(tangled, start, end, 2000)
    assert values.sum() == pytest.approx(np.diff(tangled(np.array([start, end])))[0])
    assert errors.any() and (np.abs(values - exact) <= 4 * errors + 1e-12).all()
    np.testing.assert_array_equal(values, shapley(tangled, start, end, 2000).values)


@pytest.mark.parametrize("d", [3, 126])
def test_a_quadratic_rule_has_its_gradient_halfway(d):
    rng = np.random.default_rng(d)
    means, roots, x = rng.normal(size=(2, d)), np.eye(d) + rng.normal(size=(2, d, d)) / d, rng.normal(size=d)
    covariances = roots @ roots.swapaxes(1, 2)
    shares = shares_of(po.Model.given(po.Gaussian.given(means, covariances), [0.3, 0.7]), x)
    reference = means.mean(axis=0)
    slopes = [np.linalg.solve(covariances[k], means[k] - (x + reference) / 2) for k in (0, 1)]
    expected = (slopes[int(shares["for"])] - slopes[int(shares["against"])]) * (x - reference)
    np.testing.assert_allclose(shares["reference"], reference)
    np.testing.assert_allclose(shares["log_odds"], expected, atol=1e-9)


@pytest.mark.parametrize(
    "name", ["auto", "forest", "histogram", "kernel", "mixture", "network", "ranked", "student"]
)
def test_every_kind_of_model_agrees_with_the_definition(name):
    model = po.load(STORED / f"{name}.json")
    X = np.array([[2 if feature.levels else 0.7 - j for j, feature in enumerate(model.features)]])
    shares = po.inspect(model, pd.DataFrame(model.features.decode(X)), row=1)["case"]["shares"]
    pairs, log_odds = zip(model.features, shares["reference"], strict=True), log_odds_of(model, shares)
    reference = np.array(
        [feature.levels.index(value) if feature.levels else value for feature, value in pairs]
    )
    np.testing.assert_allclose(shares["log_odds"], by_every_order(log_odds, reference, X[0]), atol=1e-9)
    assert shares["constant"] == pytest.approx(log_odds(reference[None])[0])
    assert shares["total"] == pytest.approx(log_odds(X)[0]) and shares["total"] >= 0


def test_sums_over_features_keep_their_own_terms():
    shares = shares_of(
        po.Model.given(po.Bernoulli.given([[0.8, 0.2, 0.5], [0.2, 0.5, 0.9]]), [0.6, 0.4]), [0, 1, 1]
    )
    np.testing.assert_allclose(shares["log_odds"], np.log([0.8 / 0.2, 0.5 / 0.2, 0.9 / 0.5]))
    assert (shares["constant"], shares["total"]) == pytest.approx((np.log(0.4 / 0.6), 2.484907))
    X, y = blobs(classes=2)
    fitted = po.PosteriorClassifier().fit(X, y)
    shares = shares_of(fitted, X[y == 1][0])
    np.testing.assert_allclose(shares["log_odds"], fitted.coef_[0] * (X[y == 1][0] - X.mean(axis=0)))
    assert (shares["method"], shares["measured_from"]) == ("terms", "the average case")


def test_a_gap_is_integrated_out_and_in_a_blend_may_have_a_share():
    X, y = blobs(classes=2, spread=1)
    model, x = po.BayesClassifier(po.Gaussian(shrinkage=0)).fit(X, y).model_, np.array([0.5, np.nan, -1])
    alone = shares_of(model, x)
    without = shares_of(po.Model.given(model.scorer.marginal(np.array([0, 2]))), x[[0, 2]])
    np.testing.assert_allclose(
        np.multiply(alone["log_odds"], model.temperature), np.insert(without["log_odds"], 1, 0)
    )
    linear = po.PosteriorClassifier().fit(X, y).model_.scorer
    blend = replace(model, scorer=BlendScorer((model.scorer, linear), [0.5, 0.5]))
    shares = shares_of(blend, x)
    np.testing.assert_allclose(shares["log_odds"][::2], alone["log_odds"][::2])
    assert shares["constant"] == pytest.approx(log_odds_of(blend, shares)(np.array([shares["reference"]]))[0])
    telling = replace(
        blend.scorer, gap_columns=(1,), gap_scores=np.outer(np.arange(2) == int(shares["for"]), [3, 0])
    )
    more = np.subtract(shares_of(replace(blend, scorer=telling), x)["log_odds"], shares["log_odds"])
    np.testing.assert_allclose(more, [0, 3 / model.temperature, 0], atol=1e-9)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    ill = rng.random(200) < 0.5
    town = np.where(rng.random(200) < 0.6, "York", np.where(ill, "Bath", "Hull"))
    columns = {"age": rng.normal(50 + 10 * ill, 8), "weight": rng.normal(70, 5 + 5 * ill), "town": town}
    smokes = np.where(rng.random(200) < 0.1 + 0.4 * ill, "yes", "no")
    return pd.DataFrame(columns | {"smokes": smokes, "state": np.where(ill, "ill", "well")})


@pytest.mark.parametrize("method", ["maxlik", "forest"])
def test_a_category_is_measured_from_the_commonest(method, people, run, tmp_path):
    people.to_csv(tmp_path / "t.csv", index=False)
    po.train(tmp_path / "t.csv", target="state", method=method, output=tmp_path / "m.json")
    command = (
        "inspect",
        tmp_path / "m.json",
        tmp_path / "t.csv",
        "--row",
        (people.town == "Bath").argmax() + 1,
    )
    shares = json.loads(run(*command, "--json").out)["case"]["shares"]
    assert shares["reference"][2:] == ["York", "no"] and 50 < shares["reference"][0] < 60
    assert shares["for"] == "ill" and shares["log_odds"][2] > 1
    assert "commonest categories" in " ".join(run(*command).out.split())


@pytest.mark.parametrize("method", ["multinomial", "logistic", "maxlik"])
def test_only_the_words_present_are_listed_and_have_shares(method, people):
    rng, common = np.random.default_rng(0), [a + b for a in "bcdfg" for b in ("at", "en", "ip", "od")]
    notes = [
        " ".join([*rng.choice(common, 6), "cough" if state == "ill" else "fine"]) for state in people.state
    ]
    table = people[["age", "weight", "state"]].assign(note=notes)
    model = po.train(table, target="state", method=method)
    record = po.inspect(model, table.assign(note="cough cough bat"), row=1)
    shares, names = record["case"]["shares"], record["features"]
    present = {"age", "weight", "note: cough", "note: bat"}
    assert {name for name, share in zip(names, shares["log_odds"], strict=True) if share} == present
    assert {name for name in names if name in describe_fully(record)} == present
    x = np.array([record["case"]["values"]] * 2)
    x[0, names.index("note: cough")] = 0
    assert shares["log_odds"][names.index("note: cough")] == pytest.approx(
        np.diff(log_odds_of(model, shares)(x))[0]
    )


def test_a_pipeline_that_takes_text(people):
    X, y = people.drop(columns="state"), people.state
    columns = make_column_transformer(
        (StandardScaler(), ["age", "weight"]), (OneHotEncoder(), ["town", "smokes"])
    )
    fitted = make_pipeline(columns, LogisticRegression()).fit(X, y)
    case = po.inspect(fitted, X, row=3)["case"]
    shares, margin = case["shares"], fitted.decision_function(X[2:3])[0]
    assert case["values"] == X.iloc[2].tolist()
    assert shares["reference"] == pytest.approx([X.age.mean(), X.weight.mean(), "Bath", "no"])
    weight = fitted[-1].coef_[0, 0] * np.sign(margin)
    assert shares["log_odds"][0] == pytest.approx(weight * stats.zscore(X.age)[2])
    assert shares["total"] == pytest.approx(abs(margin))


def test_other_estimators():
    X, y = blobs(classes=2, spread=3)
    machine = SVC().fit(X, y)
    shares = shares_of(machine, X[y == 1][0])
    expected = by_every_order(machine.decision_function, np.zeros(3), X[y == 1][0])
    np.testing.assert_allclose(shares["log_odds"], expected)
    assert "zeros" in shares["measured_from"]
    forest = RandomForestClassifier(10, random_state=0).fit(X + 100, y)
    shares = shares_of(forest, X[forest.predict_proba(X + 100)[:, 0].argmax()] + 100)
    assert shares["total"] == pytest.approx(np.log(1000))
    assert np.abs(np.subtract(shares["reference"], 100)).max() < 10


def test_an_estimator_that_refuses_the_reference_still_gives_its_decision():
    X, y = blobs(classes=2)
    fitted = make_pipeline(PowerTransformer("box-cox"), LogisticRegression()).fit(np.exp(X), y)
    record = po.inspect(fitted, np.exp(X), row=1)
    assert record["case"]["decision"] == str(fitted.predict(np.exp(X[:1]))[0])
    assert "There are no shares" in describe_fully(record)


@pytest.mark.parametrize("smoothing", [2.0, Neighbourhood(8), Neighbourhood(8, 2)], ids=str)
def test_the_neighbours_have_a_line_of_their_own(smoothing):
    alone = po.Model.given(
        po.Gaussian.given([[0, 0], [2, 2]], [np.eye(2), 2 * np.eye(2)]), classes=["sea", "land"]
    )
    model, scene = replace(alone, context=alone.context.with_smoothing(smoothing)), np.zeros((2, 15, 15))
    scene[:, 7, 7] = 1.5
    own, record = (po.inspect(each, scene, pixel=(7, 7)) for each in (alone, model))
    shares, (sea, land) = (
        record["case"]["shares"],
        po.classify(model, scene, probabilities=True)["probabilities"],
    )
    assert (own["case"]["decision"], record["case"]["decision"], shares["for"]) == ("land", "sea", "sea")
    assert shares["log_odds"] == pytest.approx(np.negative(own["case"]["shares"]["log_odds"]))
    assert shares["total"] == pytest.approx(np.log(sea[7, 7] / land[7, 7]), abs=1e-4)
    lines = [*shares["log_odds"], shares["constant"], shares["neighbours"], shares.get("tempering", 0)]
    assert sum(lines) == pytest.approx(shares["total"]) and shares["neighbours"] > 0
    assert "(neighbours)" in describe_fully(record)
