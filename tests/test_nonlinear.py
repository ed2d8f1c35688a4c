"""Student's t, the network and the forest give what SciPy and scikit-learn give."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from cases import blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from synthetic import write_raster

import posteriori as po
from posteriori.densities.forest import ForestScorer
from posteriori.model.external import as_model
from posteriori.training.adam import fit_network

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

METHODS = ["network", "forest"]


def mapped(model, scene, folder):
    po.classify(model, scene, folder / "map.tif")
    with rasterio.open(folder / "map.tif") as result:
        return result.read(1)


def rings(n, seed=0, shares=(0.5, 0.5)):
    rng = np.random.default_rng(seed)
    y, angle = rng.choice(2, n, p=shares), rng.uniform(0, 2 * np.pi, n)
    radius = rng.normal(3 + 1.2 * y, 0.5)
    return np.c_[np.cos(angle), np.sin(angle)] * radius[:, None], y


@pytest.mark.parametrize("covariance", ["full", "pooled", "diagonal"])
@pytest.mark.parametrize("df", [2.5, 5, 1000])
def test_student_densities_are_scipys_with_gaps_and_a_constant(covariance, df):
    X, y = blobs(d=4)
    density = po.BayesClassifier(po.StudentT(df, covariance, 0)).fit(np.c_[X, np.ones(300)], y).model_.scorer
    normal = po.BayesClassifier(po.Gaussian(covariance, 0)).fit(X, y)
    full = normal.covariances_[:, None] * np.eye(4) if covariance == "diagonal" else normal.covariances_
    scales = np.broadcast_to(full, (3, 4, 4)) * (df - 2) / df
    for kept, count in ([0, 1, 2, 3], 300), ([0, 2], 300), ([1, 2, 3], 5):
        rows = np.where(np.isin(range(4), kept), X[:count] * 30, np.nan)
        each = (
            stats.multivariate_t(m[kept], s[np.ix_(kept, kept)], df)
            for m, s in zip(normal.means_, scales, strict=True)
        )
        expected = np.transpose([own.logpdf(rows[:, kept]) for own in each])
        np.testing.assert_allclose(density.log_density(np.c_[rows, np.ones(count)]), expected, rtol=1e-8)


@settings(max_examples=15)
@given(
    st.integers(0, 99),
    st.sampled_from([RandomForestClassifier, ExtraTreesClassifier]),
    st.integers(2, 7),
    st.sampled_from([1, 5]),
    st.booleans(),
)
def test_a_users_forest_keeps_its_labels_and_probabilities(seed, kind, classes, leaf, gaps):
    X, y = blobs(400, 3, classes, seed, spread=0.7)
    new = blobs(3000, 3, classes, seed, spread=0.7)[0].round(seed % 3)
    if gaps:
        X[::4, 0] = new[::9, 0] = np.nan
    forest = kind(
        12, min_samples_leaf=leaf, class_weight="balanced" if seed % 2 else None, random_state=0
    ).fit(X.round(1), y)
    model = as_model(forest)
    assert model.scorer.forest is not None
    np.testing.assert_array_equal(model.predict(new), forest.predict(new))
    np.testing.assert_allclose(model.predict_proba(new), forest.predict_proba(new), atol=1e-9)


def test_a_users_forest_maps_a_scene_and_a_frame(tmp_path):
    X, y = blobs(40_000, 3, 4, spread=1)
    X = (X * 100 + 3000).astype(np.uint16)
    frame = pd.DataFrame(X, columns=list("abc"))
    forest = RandomForestClassifier(10, random_state=0).fit(frame[:500], y[:500] + 1)
    expected = forest.predict(frame)
    scene = write_raster(tmp_path / "scene.tif", X.T.reshape(3, 200, 200))
    np.testing.assert_array_equal(mapped(forest, scene, tmp_path).ravel(), expected)
    np.testing.assert_array_equal(po.classify(forest, frame[list("cab")])["predicted"], expected)


def test_a_users_forest_checks_its_columns_and_follows_a_new_fit():
    X, y = blobs(d=4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    decider = po.DecisionClassifier(RandomForestClassifier(5)).fit(frame, y)
    with pytest.raises(ValueError, match="feature names"):
        decider.predict(frame[list("dcba")])
    forest = RandomForestClassifier(5).fit(X, y)
    model = as_model(forest)
    model.predict(X)
    np.testing.assert_array_equal(forest.fit(X, 2 - y).predict(X), model.predict(X))
    with pytest.raises(po.InputError, match="several outputs"):
        po.classify(forest.fit(X, np.c_[y, y]), X)


@pytest.mark.parametrize("method", METHODS)
def test_rows_that_repeat_count_each_time(method):
    X = np.random.default_rng(0).integers(0, 2, (600, 2))
    y = X.sum(axis=1) % 2
    assert po.PosteriorClassifier(method=method).fit(X, y).predict_proba(X)[np.arange(600), y].min() > 0.95


def test_a_stray_value_does_not_blind_the_forest():
    X, new = np.random.default_rng(0).normal(size=(2, 200, 2))
    y = X[:, 0] > 0
    X[0, 0] = -3.4e38
    assert po.PosteriorClassifier(method="forest").fit(X, y).score(new, new[:, 0] > 0) > 0.97


def test_a_subclass_of_a_forest_decides_for_itself():
    class Contrary(RandomForestClassifier):
        def predict(self, X):
            return 1 - super().predict(X)

    X, y = rings(100)
    forest = Contrary(5, random_state=0).fit(X, y)
    np.testing.assert_array_equal(po.classify(forest, X), forest.predict(X))


def test_the_network_is_its_formula_even_on_near_ties():
    X, y = blobs()
    model = po.PosteriorClassifier(method="network").fit(X, y).model_
    scorer, a, b = model.scorer, X[y == 0][:100], X[y == 1][:100]
    for _ in range(30):  # bisect for the boundary
        same = (model.predict((a + b) / 2) == model.predict(a))[:, None]
        a, b = np.where(same, (a + b) / 2, a), np.where(same, b, (a + b) / 2)
    X = np.vstack([X, a, b])
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    first = scorer.hidden
    hidden = np.maximum((X - first.center) * first.scale @ first.weights.T + first.intercepts, 0)
    np.testing.assert_allclose(scorer.scores(X).T, hidden @ scorer.weights.T + scorer.intercepts, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_posteriors_are_near_the_true_ones_under_any_priors(method):
    model = po.train(*rings(1500, shares=(0.75, 0.25)), method=method)
    new, truth = rings(4000, 1)
    radius = np.hypot(*new.T)
    odds = stats.norm(4.2, 0.5).logpdf(radius) - stats.norm(3, 0.5).logpdf(radius)
    for prior in 0.25, 0.5:
        own = model.with_priors([1 - prior, prior])
        found = own.predict_proba(new)
        assert (
            np.abs(found[:, 1] - special.expit(odds + special.logit(prior))).mean()
            < {"network": 0.05, "forest": 0.12}[method]
        )
        np.testing.assert_array_equal(own.predict(new), found.argmax(axis=1))
    assert 0.85 < model.summary["held_out"]["accuracy"] < 0.93 and np.mean(own.predict(new) == truth) > 0.84


@pytest.mark.parametrize("method", METHODS)
def test_categories_gaps_groups_a_cap_and_the_file(method, tmp_path):
    rng, (X, y) = np.random.default_rng(0), rings(400)
    colour = np.where(
        rng.random(400) < 0.8, np.array(["green", "blue"])[y], rng.choice(["red", "amber"], 400)
    )
    frame = pd.DataFrame(
        {"a": X[:, 0] * 1e6 + 1e12, "colour": colour, "b": X[:, 1], "site": np.arange(400) // 2}
    )
    frame.loc[::9, "b"], frame.loc[::11, "colour"] = np.nan, None
    path = tmp_path / "model.json"
    model = po.train(frame, y, group="site", method=method, positive=1, miss=0.2, output=path)
    assert model.summary["held_out"]["accuracy"] > 0.8 and path.stat().st_size < 500_000
    results = [po.classify(each, frame, probabilities=True) for each in (model, path)]
    pd.testing.assert_frame_equal(*results)
    np.testing.assert_allclose(model.predict_proba(np.full((1, 3), np.nan))[0], model.priors)


@pytest.mark.parametrize("method", METHODS)
def test_a_marginal_scores_as_gaps_do(method):
    X, y = blobs(120)
    scorer = po.BayesClassifier(method).fit(X, y).model_.scorer
    gaps = np.where([True, False, True], X, np.nan)
    np.testing.assert_allclose(
        scorer.marginal(np.array([0, 2])).scores(X[:, ::2]), scorer.scores(gaps), atol=1e-9
    )


@pytest.mark.parametrize(
    "change",
    [{"splits": [-1, 0, -1]}, {"splits": [1, -1, -1]}, {"leaves": [0, 2]}, {"trees": 2}, {"shares": [0, 1]}],
)
def test_nodes_that_make_no_tree_are_refused(change):
    record = json.loads(
        '{"type": "forest", "center": [0], "scale": [1], "trees": 1, "splits": [0, -1, -1], "thresholds": [0.5],'
        '"leaves": [0, 1], "votes": [[1, 0], [0, 1]], "shares": [0.5, 0.5]}'
    )
    assert ForestScorer.from_json(record).scores(np.array([[0.5], [0.6]])).argmax(axis=0).tolist() == [0, 1]
    with pytest.raises(po.InputError, match="do not make trees"):
        ForestScorer.from_json(record | change)


def test_one_field_a_class_gets_a_safe_model(data, tmp_path):
    folder = data / "scenes/salinas_a"
    model = po.train(folder / "scene.tif", folder / "train.tif")
    mapped(model, folder / "scene.tif", tmp_path)
    assert "held_out" not in model.summary and model.summary["chosen"].startswith("pooled")
    assert po.assess(tmp_path / "map.tif", folder / "test.tif")["accuracy"]["value"] >= 0.95


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 5])
def test_adam_takes_the_steps_of_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, 1000)
    X = rng.normal(y[:, None] / 3, 1, (1000, 7)).astype(np.float32)
    settings = dict(
        alpha=0.3, batch_size=50, learning_rate_init=0.01, max_iter=1, shuffle=False, random_state=0
    )
    theirs = MLPClassifier((16,), **settings).fit(X, y)
    ours = fit_network(X, y, np.arange(1000).reshape(-1, 50), 16, 0.01, 0.3)
    for found, expected in zip(ours[::2] + ours[1::2], theirs.coefs_ + theirs.intercepts_, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
