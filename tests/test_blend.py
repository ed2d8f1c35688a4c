"""The default: a generative model averaged with discriminative ones."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import log_loss
from synthetic import slow

import posteriori as po
from posteriori.densities.blend import BlendScorer
from posteriori.densities.moments import Moments
from posteriori.densities.rows import Rows
from posteriori.model.file import to_json

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def checkers(n, seed=0):
    """Classes that no few Gaussians fit, with two columns of noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (n, 4))
    return X, (X[:, :2].astype(int).sum(axis=1) + (rng.random(n) < 0.03)) % 2


@pytest.fixture(scope="module")
def blend():
    return po.BayesClassifier().fit(*checkers(500))


def test_the_blend_beats_its_generative_member_and_is_calibrated(blend):
    X, y = checkers(5000, 1)
    model, posteriors = blend.model_, blend.predict_proba(X)[:, 1]
    alone = po.Model.given(model.scorer.generative, model.priors)
    assert blend.score(X, y) > np.mean(alone.predict(X) == y) + 0.03
    losses = [log_loss(y, special.expit(special.logit(posteriors) * gain)) for gain in (1, 0.5, 2)]
    assert losses[0] < min(losses[1:])
    assert model.summary["chosen"].startswith("a blend of") and "extra trees" in model.summary["chosen"]


def test_posteriors_are_a_weighted_geometric_mean_under_any_priors(blend):
    X, model = checkers(300, 1)[0], blend.model_.with_priors([0.9, 0.1])
    pairs = zip(model.scorer.weights, model.scorer.members, strict=True)
    logs = sum(weight * member.scores(X) for weight, member in pairs) / model.temperature
    np.testing.assert_allclose(
        model.predict_proba(X), special.softmax(logs.T + np.log([0.9, 0.1]), 1), atol=1e-9
    )
    trained = po.BayesClassifier(priors=[0.9, 0.1]).fit(*checkers(500))
    np.testing.assert_allclose(trained.predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_the_generative_member_gives_densities_samples_and_the_answer_for_gaps(blend):
    X, model = checkers(300, 1)[0], blend.model_
    X[::3, 0], X[1] = np.nan, np.nan
    density, gaps = model.scorer.generative, np.isnan(X).any(axis=1)
    joint = density.log_density(X)
    wanted = special.softmax(joint / model.temperature + model.log_priors, axis=1)
    np.testing.assert_allclose(blend.predict_proba(X)[gaps], wanted[gaps], atol=1e-9)
    np.testing.assert_allclose(blend.predict_proba(X)[~gaps], blend.predict_proba(X[~gaps]), atol=1e-12)
    np.testing.assert_allclose(
        blend.score_samples(X), special.logsumexp(joint, b=model.priors, axis=1), atol=1e-9
    )
    np.testing.assert_array_equal(
        model.sample(20, 0)[0], po.Model.given(density, model.priors).sample(20, 0)[0]
    )


def test_novelty_goes_by_the_densities(tmp_path):
    model = po.train(*checkers(800), novelty=0.05)
    X = np.vstack([checkers(3000, 1)[0], [[1, 1, 30, 1]]])
    novel = model.predict(X) == -2
    assert (
        isinstance(model.scorer, BlendScorer) and novel[-1] and novel.mean() == pytest.approx(0.05, abs=0.025)
    )
    assert model.score_samples(X)[novel].max() < model.score_samples(X)[~novel].min()


@pytest.mark.slow
def test_shares_lean_to_equal_with_few_groups_and_follow_many():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = rng.normal(size=(4000, 12)) * np.where(y, 1.3, 1)[:, None]
    many, few = (po.BayesClassifier().fit(X, y, groups=groups) for groups in (None, np.arange(4000) % 12))
    led, even = (
        [int(word[:-1]) for word in each.model_.summary["chosen"].split() if word.endswith("%")] or [100]
        for each in (many, few)
    )
    assert led[0] > 75 and many.means_.shape == (2, 12)
    assert len(even) == 3 and max(even) < 40


def test_the_file_gives_the_same_model_and_holds_no_training_value(blend, tmp_path):
    X = checkers(500)[0]
    blend.model_.save(tmp_path / "m.json")
    np.testing.assert_array_equal(po.load(tmp_path / "m.json").predict_proba(X), blend.predict_proba(X))
    trees = blend.model_.scorer.members[-1]
    columns = trees.splits[trees.splits >= 0]
    thresholds = trees.thresholds / trees.scale[columns] + trees.center[columns]
    assert np.mean(np.abs(X[:, columns] - thresholds).min(axis=0) < 1e-6) < 0.01
    assert len(json.dumps(to_json(blend.model_))) < 500_000


@given(st.integers(0, 99), st.integers(2, 7), st.booleans())
def test_classes_that_differ_in_fishers_subspace_are_ranked_there(seed, classes, subspace):
    rng = np.random.default_rng(seed)
    y = np.arange(60 * classes) % classes
    X = (rng.normal(size=(len(y), 20)) * (1 + y[:, None]) + rng.normal(size=(classes, 20))[y]) @ rng.random(
        (20, 20)
    )
    family = po.Gaussian(shrinkage=0.001, pooling=0.5, subspace=subspace)
    density = family.estimate(Moments.of(Rows(X, y, np.ones(len(y)), classes)))
    pairs = zip(density.means, density.covariances, strict=True)
    wanted = np.array([stats.multivariate_normal(*pair).logpdf(X) for pair in pairs])
    found = density.scores(X, relative=True)
    np.testing.assert_allclose(found - found[0], wanted - wanted[0], atol=1e-6)
    assert (density.cost < classes * 100) == subspace


@pytest.mark.parametrize("missing", [0.95, *slow(0.7, 1)])
def test_a_column_that_one_class_lacked_in_training_does_not_mislead_the_members(missing):
    def rows(n):
        y = np.arange(n) % 2
        return rng.normal(size=(n, 4)) + np.outer(y, [3, 0, 0, 0]), y

    rng, scores = np.random.default_rng(0), []
    for _ in range(3):
        X, y = rows(200)
        X[(y == 1) & (rng.random(200) < missing), 3] = np.nan
        fitted = po.BayesClassifier().fit(X, y)
        # Only the term for the gaps may say so, since the summary names that and `classify` checks it.
        members = replace(fitted.model_.scorer, gap_columns=(), gap_scores=None)
        fitted.model_ = replace(fitted.model_, scorer=members)
        scores.append(fitted.score(*rows(2000)))
    assert np.mean(scores) > 0.88  # the best possible is 0.933


def test_a_group_that_is_nearly_all_of_its_class_is_always_fitted():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 600)
    groups = np.r_[np.arange(600) // 5, np.full(570, 200), 201 + np.arange(30) // 5]
    X = rng.normal(3 * y[:, None], 1, (1200, 2))
    with pytest.warns(po.PosterioriWarning, match="nearly all of '1'"):
        assert po.train(X, y, group=groups, method="gaussian").summary["held_out"]["count"] == 630
    for shift in range(8):
        capped = po.train(
            X, y, group=(groups + 31 * shift) % 211, method="pooled", positive=1, false_alarm=0.1
        )
        assert capped.totals[1] >= 570


def test_members_that_share_a_tile_score_as_they_do_alone():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    X = rng.normal(y[:, None], 1, (600, 5)) * [1, 1e3, 1e-3, 0, 1] + 1e4
    members = [po.train(X, y + 1, method=method).scorer for method in ("pooled", "network")]
    blend = BlendScorer(tuple(members), np.array([0.3, 0.6]))
    X[100, 0], X[101, 0] = 1e9, np.nan
    found, exact = blend.approximate(X)[:, :600], blend.exact(X, relative=True)[:, :600]
    assert found.dtype == np.float32 and blend._in_one_frame
    np.testing.assert_allclose(found - found.max(axis=0), exact - exact.max(axis=0), rtol=1e-4, atol=1e-3)
    # Among many gaps the members load the rows for themselves, which must not change a bit.
    X[300:330, 1] = np.nan
    np.testing.assert_array_equal(blend.approximate(X)[:, :300], found[:, :300])
