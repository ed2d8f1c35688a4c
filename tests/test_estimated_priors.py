"""Estimating the class shares of new rows."""

import json
import re
from itertools import product

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression
from synthetic import write_raster

import posteriori as po
from posteriori.decisions.shares import estimate_shares
from posteriori.engine import priors as engine

NAMES = ["healthy", "ill", "injured"]
MEANS = np.array([[0, 0], [1.8, 1.2], [-2, 2]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def known(classes=2, scale=1.0):
    density = po.Gaussian.given(scale * MEANS[:classes], [np.eye(2)] * classes)
    return po.Model.given(density, classes=NAMES[:classes], features=["a", "b"])


def table(counts, seed=0, scale=1.0):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(seed).normal(scale * MEANS[y])
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.take(NAMES, y)})


def estimated(model, rows, **options):
    return po.classify(model, rows, "out.csv", priors="estimate", overwrite=True, **options)["priors"]


def shares(model, rows, **options):
    return [each["value"] for each in estimated(model, rows, **options)["classes"]]


@pytest.mark.parametrize(("method", "seed"), [*product(["auto"], range(2)), *product(["maxlik"], range(5))])
def test_a_fall_from_half_to_a_tenth_is_found(method, seed):
    """At these sizes, the estimate has a standard error of half a point."""
    model = po.train(table([3000, 3000], seed), target="kind", method=method)
    new = table([18_000, 2000], seed + 100)
    assert shares(model, new)[1] == pytest.approx(0.1, abs=0.02)
    before = np.mean(model.predict(new) == new["kind"])
    assert np.mean(pd.read_csv("out.csv")["predicted"] == new["kind"]) > before + 0.05


@given(
    st.integers(0, 2**32), st.integers(2, 5), st.sampled_from([0.05, 0.5, 5]), st.sampled_from([1, 30, 500])
)
def test_no_other_shares_are_likelier(seed, classes, spread, rows):
    rng = np.random.default_rng(seed)
    likelihoods = special.softmax(spread * rng.normal(size=(classes, rows)), axis=0)
    priors = rng.dirichlet([2] * classes)

    def loss(each):
        return -np.log(each @ likelihoods).sum() - priors @ np.log(each)

    found = estimate_shares(likelihoods, priors)
    best = optimize.minimize(lambda logs: loss(special.softmax(logs)), np.log(priors))
    assert found.sum() == pytest.approx(1) and loss(found) <= best.fun + 1e-6


def test_the_intervals_cover_the_share():
    model, rng, covered, widths = known(), np.random.default_rng(0), [], []
    for seed in range(40):
        low, high = estimated(model, table(rng.multinomial(1000, [0.8, 0.2]), seed))["classes"][1]["interval"]
        covered.append(low < 0.2 < high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.85 and np.mean(widths) < 0.08


def test_the_command_prints_them_and_decides_by_them(run):
    known(3).save("model.json")
    (new := table([1400, 200, 400])).to_csv("new.csv", index=False)
    words = ["classify", "model.json", "new.csv", "--priors", "estimate", "-o", "out.csv", "--overwrite"]
    found = [each["value"] for each in json.loads(run(*words, "--json").out)["priors"]["classes"]]
    assert found == pytest.approx([0.7, 0.1, 0.2], abs=0.02)
    assert re.search(rf"estimated from 2,000 rows.*ill +33.3% +{found[1]:.1%} \(", run(*words).out, re.S)
    np.testing.assert_array_equal(
        pd.read_csv("out.csv")["predicted"], known(3).with_priors(found).predict(new)
    )


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda rows: pl.DataFrame(rows.to_dict("list")),
        np.array,
        lambda rows: da.array(rows.to_numpy()),
    ],
)
def test_a_result_in_memory_states_them(form):
    rows = table([1800, 200])[["a", "b"]]
    share = shares(known(), rows)[1]
    with pytest.warns(po.PosterioriWarning, match=f"2,000 rows as .* 'ill' {share:.1%}"):
        result = po.classify(known(), form(rows), priors="estimate", probabilities=True)
    ill = result["probabilities"][1] if isinstance(result, dict) else result["p_ill"]
    assert np.asarray(ill).mean() == pytest.approx(share, abs=1e-3)


def test_a_long_sorted_table_is_sampled_evenly(monkeypatch):
    monkeypatch.setattr(engine, "MOST_VALUES", 20_000)
    monkeypatch.setattr("posteriori.io.table.frames.BATCH_CELLS", 9000)
    found = estimated(known(), table([54_000, 6000]))
    assert 4000 < found["rows"] <= 10_000
    assert found["classes"][1]["value"] == pytest.approx(0.1, abs=0.02)


def test_other_rules_come_after_the_estimate():
    rows, costs = table([1400, 200, 400]), [[0, 1, 0.2], [3, 0, 0.2]]
    options = {"merge": "unwell=ill+injured", "costs": costs, "reject": 0.55}
    found = shares(known(3), rows)
    assert shares(known(3), rows, **options) == found
    expected = po.classify(known(3), rows, priors=found, **options)["predicted"]
    assert pd.read_csv("out.csv")["predicted"].tolist() == expected.tolist()
    assert set(expected) == {"healthy", "unwell", "refer", "rejected"}


def test_novel_rows_take_no_part():
    wary = po.calibrate(known(), table([500, 500], seed=1), target="kind", novelty=0.005)
    rows = pd.concat([table([1800, 200]), pd.DataFrame({"a": [9.0] * 500, "b": 9.0})])
    assert shares(wary, rows)[1] == pytest.approx(0.1, abs=0.02)
    with pytest.raises(po.InputError, match="only novel ones"):
        shares(wary, rows[2000:])


def test_absent_and_ruled_out_classes():
    assert 0 < shares(known(3, scale=4), table([900, 100], scale=4))[2] < 0.001
    with pytest.warns(po.PosterioriWarning, match="'injured' a prior of zero"):
        found = shares(known(3).with_priors([1, 1, 0]), table([1800, 200]))
    assert found == [pytest.approx(0.9, abs=0.02), pytest.approx(0.1, abs=0.02), 0]


@pytest.mark.parametrize(
    ("counts", "scale", "cause"),
    [
        ([1, 0], 4, "only 1 row"),
        ([10, 2], 1, "only 12 rows"),
        ([1800, 200], 0.05, "overlap"),
        ([1800, 200], 0, "overlap"),
    ],
)
def test_an_uncertain_estimate_says_so(counts, scale, cause):
    with pytest.warns(po.PosterioriWarning, match=f"uncertain.*{cause}"):
        found = shares(known(scale=scale), table(counts, scale=scale))
    assert min(found) > 0
    assert scale or found == pytest.approx([0.5, 0.5])


def test_many_new_rows_do_not_make_up_for_a_weak_model():
    model = po.train(table([100, 100], scale=0.2), target="kind", method="pooled")
    with pytest.warns(po.PosterioriWarning, match="uncertain.*overlap"):
        shares(model, table([45_000, 5000], seed=1, scale=0.2))


def test_a_cap_is_never_voided():
    def capped(classes):
        return po.calibrate(known(classes), table([300] * classes), target="kind", positive="ill", miss=0.1)

    rows = table([1800, 200], seed=1)
    with pytest.warns(po.PosterioriWarning, match="no decision"):
        shares(capped(2), rows)
    np.testing.assert_array_equal(pd.read_csv("out.csv")["predicted"], capped(2).predict(rows))
    with pytest.raises(po.InputError, match="void this model's calibrated cap"):
        shares(capped(3), rows)


def test_where_it_cannot_work():
    rows = table([50, 50])
    X, y = rows[["a", "b"]], rows["kind"]
    write_raster("scene.tif", scene := np.zeros((2, 5, 5), np.float32))
    for attempt, cause in [
        (lambda: shares(known(), "scene.tif"), "not for pixels.*looks as it did"),
        (lambda: shares(known(), scene), "not for pixels"),
        (lambda: shares(po.train(X, y, method="fisher"), X), "discriminant"),
        (lambda: shares(LogisticRegression().fit(X, y), X), "another library"),
        (lambda: po.train(X, y, method="pooled", priors="estimate"), "only `classify`"),
        (lambda: known().with_priors("estimate"), "only `classify`"),
        (lambda: po.BayesClassifier("pooled", priors="estimate").fit(X, y), "only `classify`"),
        (lambda: po.PosteriorClassifier(priors="estimate").fit(X, y), "only `classify`"),
    ]:
        with pytest.raises(po.InputError, match=cause):
            attempt()
