"""The Bayes error and its bounds, and the plot of a model with no data."""

import json
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from cases import blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import optimize, stats

import posteriori as po
from posteriori.densities.blend import BlendScorer
from posteriori.densities.independent import ProductDensity
from posteriori.densities.student import StudentDensity
from posteriori.model.theory import PRECISION, Theory, bayes_error, error_bounds
from posteriori.report.axes import INK

TWO_NORMALS = po.Model.given(po.Gaussian.given([-1, 1], [1, 1]), priors=[0.6, 0.4])
MEANS = [[0, 0], [1.5, 1], [-1, 2]]
COVARIANCES = [[[1, 0.5], [0.5, 2]], [[0.6, -0.2], [-0.2, 0.5]], [[2, 0], [0, 0.7]]]
PLANE, CELL = np.mgrid[-10:10:301j, -10:10:301j].reshape(2, -1).T, (20 / 300) ** 2


def by_summing(joint):
    """The error and both bounds, from each class's joint probability of each cell."""
    chernoff = bhattacharyya = 0
    for a, b in combinations(joint, 2):
        found = optimize.minimize_scalar(lambda s, a=a, b=b: a**s @ b ** (1 - s), bounds=(0, 1))
        chernoff += min(found.fun, a.sum(), b.sum())
        bhattacharyya += np.sqrt(a * b).sum()
    return joint.sum() - joint.max(axis=0).sum(), chernoff, bhattacharyya


def measures(model):
    error, (chernoff, bhattacharyya) = bayes_error(model), error_bounds(model)
    assert 0 <= error <= chernoff <= bhattacharyya
    return error, chernoff, bhattacharyya


def test_the_errors_of_the_textbooks():
    binary = po.Model.given(po.Bernoulli.given([[0.8] * 3, [0.5] * 3]))
    assert measures(binary)[0] == pytest.approx(0.302, abs=1e-12)
    assert measures(TWO_NORMALS)[0] == pytest.approx(0.153783, abs=1e-6)
    assert error_bounds(TWO_NORMALS).bhattacharyya == pytest.approx(np.sqrt(0.24) * np.exp(-0.5))


@given(
    st.lists(
        st.tuples(st.integers(-6, 6), st.sampled_from([0.3, 1, 2]), st.integers(1, 9)), min_size=2, max_size=5
    )
)
@settings(max_examples=15)
def test_gaussians_on_a_line_agree_with_integration(classes):
    means, deviations, weights = np.transpose(classes)
    model = po.Model.given(po.Gaussian.given(means / 2, deviations**2), priors=weights)
    x, step = np.linspace(-20, 20, 20_001, retstep=True)
    joint = stats.norm(means / 2, deviations).pdf(x[:, None]) * model.priors * step
    np.testing.assert_allclose(measures(model), by_summing(joint.T), atol=1e-5)


@pytest.mark.parametrize("covariance", ["full", "pooled", "diagonal"])
def test_two_gaussians_with_one_covariance_are_exact(covariance):
    shared = np.diag([1.0, 3]) if covariance == "diagonal" else np.array(COVARIANCES[0])
    stored = {"full": [shared] * 3, "pooled": shared, "diagonal": [np.diag(shared)] * 3}[covariance]
    density = replace(po.Gaussian.given(MEANS, COVARIANCES), covariances=stored, covariance=covariance)
    model = po.Model.given(density, priors=[0.3, 0, 0.7])
    distance = np.sqrt(MEANS[2] @ np.linalg.solve(shared, MEANS[2]))
    shift = np.log(0.7 / 0.3) / distance
    expected = 0.3 * stats.norm.cdf(shift - distance / 2) + 0.7 * stats.norm.cdf(-shift - distance / 2)
    assert measures(model)[0] == pytest.approx(expected, rel=1e-12)
    joint = [model.priors[k] * stats.multivariate_normal(MEANS[k], shared).pdf(PLANE) * CELL for k in (0, 2)]
    np.testing.assert_allclose(measures(model), by_summing(np.array(joint)), atol=1e-4)


def test_a_tiny_error_keeps_its_digits():
    far = po.Model.given(po.Gaussian.given([1e9, 1e9 + 30], [1, 1]))
    assert measures(far)[0] == pytest.approx(stats.norm.sf(15), rel=1e-6, abs=0)


def test_full_gaussians_have_exact_bounds_and_a_sampled_error():
    model = po.Model.given(po.Gaussian.given(MEANS, COVARIANCES), priors=[0.6, 0.39, 0.01])
    normals = map(stats.multivariate_normal, MEANS, COVARIANCES, strict=True)
    error, *bounds = by_summing(
        np.array([each.pdf(PLANE) for each in normals]) * model.priors[:, None] * CELL
    )
    assert measures(model)[0] == pytest.approx(error, abs=3 * PRECISION)
    np.testing.assert_allclose(error_bounds(model), bounds, atol=1e-7)
    assert bayes_error(model) == bayes_error(model)
    assert 0 < Theory.of(model).standard_error <= PRECISION


def test_heavy_tails_are_sampled():
    model = po.Model.given(StudentDensity(po.Gaussian.given([0, 2], [1, 4]), 4), priors=[0.7, 0.3])
    first, second = (lambda x: 0.7 * stats.t.pdf(x, 4)), (lambda x: 0.3 * stats.t.pdf(x, 4, 2, 2))
    x, step = np.linspace(-200, 200, 40_001, retstep=True)
    error, *bounds = by_summing(np.array([first(x), second(x)]) * step)
    assert measures(model)[0] == pytest.approx(error, abs=3 * PRECISION)
    np.testing.assert_allclose(error_bounds(model), bounds, atol=0.004)


@given(st.integers(0, 1000))
def test_discrete_features_agree_with_a_list_of_all_cases(seed):
    rng = np.random.default_rng(seed)
    ones, table, priors = (
        rng.choice([0.1, 0.5, 0.8], (3, 2)),
        rng.dirichlet([1] * 4, 3),
        rng.dirichlet([2] * 3),
    )
    density = ProductDensity((po.Bernoulli.given(ones), po.Categorical.given([table])), ([0, 2], [1]))
    cases = product((0, 1), range(4), (0, 1))
    joint = [priors * table[:, c] * stats.bernoulli.pmf([a, b], ones).prod(axis=1) for a, c, b in cases]
    np.testing.assert_allclose(
        measures(po.Model.given(density, priors)), by_summing(np.transpose(joint)), atol=1e-5
    )


def test_counts_agree_with_a_list_of_the_likely_cases():
    shares = np.array([[0.5, 0.5], [0.2, 0.8]])
    model = po.Model.given(po.Multinomial.given(shares, total=4), [0.3, 0.7])
    joint = [model.priors * stats.poisson.pmf(case, 4 * shares).prod(axis=1) for case in np.ndindex(20, 20)]
    error, *bounds = by_summing(np.transpose(joint))
    assert measures(model)[0] == pytest.approx(error, abs=3 * PRECISION)
    np.testing.assert_allclose(error_bounds(model), bounds, atol=1e-6)


def test_many_binary_features_are_sampled():
    model = po.Model.given(po.Bernoulli.given([[0.6] * 41, [0.4] * 41]))
    assert measures(model)[0] == pytest.approx(stats.binom.cdf(20, 41, 0.6), abs=3 * PRECISION)
    assert error_bounds(model).chernoff == pytest.approx(0.5 * (2 * np.sqrt(0.24)) ** 41)


@pytest.mark.parametrize("family", [po.Mixture(2, 0.03), po.Histogram(4), po.Gaussian()], ids=str)
@pytest.mark.parametrize("spread", [0.5, 30])
def test_the_error_is_that_of_the_model_on_its_own_sample(family, spread):
    model = replace(po.BayesClassifier(family).fit(*blobs(spread=spread)).model_, temperature=1)
    X, y = model.sample(20_000, seed=1)
    assert measures(model)[0] == pytest.approx(np.mean(model.predict(X) != y), abs=0.012)


def test_edge_cases():
    assert measures(TWO_NORMALS.with_priors([1, 0])) == (0, 0, 0)
    alike = po.Model.given(po.Gaussian.given([0, 0], [1, 1]), priors=[0.2, 0.8])
    np.testing.assert_allclose(measures(alike), [0.2, 0.2, 0.4], atol=1e-6)
    constant = po.Gaussian.given([[-1, 5], [1, 5]], [np.diag([1, 0])] * 2)
    assert measures(po.Model.given(constant, [0.6, 0.4])) == pytest.approx(measures(TWO_NORMALS))


def test_only_the_densities_and_priors_count():
    linear = po.Linear([0], [1], [[3], [0]], [0, 0])
    blend = replace(TWO_NORMALS, scorer=BlendScorer((TWO_NORMALS.scorer, linear), [0.5, 0.5]), temperature=3)
    assert measures(blend.with_costs([[0, 1], [9, 0]])) == measures(TWO_NORMALS)
    for function in bayes_error, error_bounds:
        with pytest.raises(po.InputError, match="needs class densities"):
            function(replace(TWO_NORMALS, scorer=linear))
    assert "implied" not in po.inspect(replace(TWO_NORMALS, scorer=linear))


def test_inspect_shows_what_the_model_implies(run, tmp_path):
    TWO_NORMALS.save(tmp_path / "m.json")
    implied = json.loads(run("inspect", tmp_path / "m.json", "--json").out)["implied"]
    assert (implied["bayes_error"], implied["chernoff"], implied["bhattacharyya"]) == measures(TWO_NORMALS)
    shown = " ".join(run("inspect", tmp_path / "m.json").out.split())
    assert "not measured" in shown and "Bayes error 15.4% exact" in shown
    po.Model.given(po.Gaussian.given(np.arange(101), np.ones(101))).save(tmp_path / "large.json")
    assert "so large a model" in run("inspect", tmp_path / "large.json").out


def drawn(model):
    return po.plots.draw_densities(Figure().subplots(), model)


def boundaries(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.get_color() == INK]


def test_a_line_shows_the_true_densities_and_boundaries():
    ax = drawn(TWO_NORMALS)
    for line, mean in zip(ax.lines[1:], (-1, 1), strict=True):
        np.testing.assert_allclose(line.get_ydata(), stats.norm.pdf(line.get_xdata(), mean))
    assert boundaries(ax) == pytest.approx([0.202733], abs=1e-6)
    assert boundaries(drawn(TWO_NORMALS.with_costs([[0, 1], [5, 0]]))) == pytest.approx([-0.601986], abs=1e-6)
    ax = drawn(TWO_NORMALS.with_reject(0.9))
    assert boundaries(ax) == pytest.approx(0.202733 + np.log([1 / 9, 9]) / 2, abs=1e-6)
    assert "rejected" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_decision_that_is_no_class_has_its_region():
    named = po.Model.given(TWO_NORMALS.scorer, TWO_NORMALS.priors, ["well", "ill"])
    model = named.with_costs([[0, 1, 0.1], [1, 0, 0.1]])
    ax = drawn(model)
    assert boundaries(ax) == pytest.approx(0.202733 + np.log([1 / 9, 9]) / 2, abs=1e-6)
    assert "refer" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert po.inspect(model, np.zeros((1, 1)), row=1)["case"]["decision"] == "refer"
    wide = po.Model.given(po.Bernoulli.given([[0.8] * 3, [0.3] * 3])).with_costs(model.costs)
    ax = po.plots.draw_densities(Figure().subplots(), wide, *wide.sample(200, seed=0))
    assert np.sinh(boundaries(ax)) == pytest.approx(np.log([1 / 9, 9]))


def test_a_plane_shows_the_true_contours_and_boundaries():
    model = po.Model.given(po.Gaussian.given(MEANS[:2], COVARIANCES[:2]), priors=[0.7, 0.3])
    contours = drawn(model).collections
    edge = np.vstack(
        [each.get_paths()[0].vertices for each in contours if to_hex(each.get_edgecolor()[0]) == INK]
    )
    assert np.abs(model.predict_proba(edge)[:, 0] - 0.5).max() < 0.03
    for k, contour in enumerate(contours[-2:]):
        for path, mass in zip(contour.get_paths(), (0.9, 0.5), strict=True):
            steps = path.vertices - MEANS[k]
            distances = (steps @ np.linalg.inv(COVARIANCES[k]) * steps).sum(axis=1)
            np.testing.assert_allclose(stats.chi2.cdf(distances, 2), mass, atol=0.005)


def test_binary_features_are_drawn_at_their_values():
    ax = drawn(po.Model.given(po.Bernoulli.given([[0.8], [0.3]])))
    assert [bar.get_height() for bars in ax.containers for bar in bars] == pytest.approx([0.2, 0.8, 0.7, 0.3])
    areas = drawn(po.Model.given(po.Bernoulli.given([[0.8, 0.5], [0.3, 0.1]]))).collections[-1].get_sizes()
    np.testing.assert_allclose(areas / areas.sum(), [0.63, 0.07, 0.27, 0.03])


def test_what_cannot_be_drawn_without_rows_is_refused():
    with pytest.raises(po.InputError, match="one or two features"):
        drawn(po.Model.given(po.Bernoulli.given([[0.8] * 3, [0.5] * 3])))
    with pytest.raises(po.InputError, match="needs class densities"):
        drawn(replace(TWO_NORMALS, scorer=po.Linear([0], [1], [[3], [0]], [0, 0])))
    with pytest.raises(po.InputError, match="both the rows and their classes"):
        po.plots.draw_densities(Figure().subplots(), TWO_NORMALS, np.zeros((3, 1)))
