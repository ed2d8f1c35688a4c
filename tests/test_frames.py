"""pandas and Polars frames in the estimators."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import blobs

import posteriori as po

both = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
METHODS = ["auto", "naive", "gaussian", "kernel", "mixture", "histogram", "logistic", "fisher", "perceptron"]


def estimator(method):
    if method == "logistic":
        return po.PosteriorClassifier()
    return (
        po.DiscriminantClassifier(method)
        if method in ("fisher", "perceptron")
        else po.BayesClassifier(method)
    )


def mixed():
    X, y = blobs(n=150, d=4, spread=3)
    columns = {
        "size": X[:, 0].tolist(),
        "colour": np.array(["red", "green", "blue"])[np.where(np.arange(150) % 6, y, 0)].tolist(),
        "count": (X[:, 1] * 10).astype(int).tolist(),
        "flag": (X[:, 2] > np.median(X[:, 2])).tolist(),
        "answer": np.where(X[:, 3] > np.median(X[:, 3]), "y", "n").tolist(),
    }
    for j, column in enumerate(columns.values()):
        column[j] = column[20 + j] = None
    return columns, y


@pytest.mark.parametrize("method", METHODS)
def test_mixed_columns_with_gaps_are_matched_by_name(method, tmp_path):
    columns, y = mixed()
    fitted = estimator(method).fit(pd.DataFrame(columns), y)
    expected = fitted.predict(pd.DataFrame(columns))
    assert np.mean(expected == y) > 0.9
    assert list(fitted.feature_names_in_) == list(columns)
    fitted.model_.save(tmp_path / "model.json")
    loaded = type(fitted).from_model(po.load(tmp_path / "model.json"))
    shuffled = {"extra": ["a"] * len(y)} | dict(reversed(columns.items()))
    for frame in pd.DataFrame(shuffled), pl.DataFrame(shuffled):
        np.testing.assert_array_equal(loaded.predict(frame), expected)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"colour": pl.Categorical, "answer": pl.Enum(["y", "n"])}),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns, dtype=object),
        lambda columns: pd.DataFrame(columns).convert_dtypes().astype(object),
        lambda columns: pd.DataFrame(columns).astype({"colour": "category", "flag": "category"}),
    ],
    ids=["polars", "polars categories", "nullable", "objects", "objects with NA", "categories"],
)
def test_dtypes_change_nothing(frame):
    columns, y = mixed()
    plain, other = pd.DataFrame(columns), frame(columns)
    expected = po.BayesClassifier("naive").fit(plain, y).predict_proba(plain)
    for train, test in (other, other), (plain, other), (other, plain):
        np.testing.assert_allclose(po.BayesClassifier("naive").fit(train, y).predict_proba(test), expected)


@both
@pytest.mark.parametrize("method", ["auto", "naive", "bernoulli", "logistic"])
def test_codings_of_a_binary_column_agree(frame, method):
    X, y = blobs(n=120)
    bits, results = (np.median(X, axis=0) < X).astype(int), []
    for coding in [0, 1], [1, 2], ["n", "y"], [False, True], ["false", "true"]:
        table = frame(dict(zip("abc", np.array(coding)[bits.T].tolist(), strict=True)))
        results.append(estimator(method).fit(table, y).predict_proba(table))
        np.testing.assert_allclose(results[-1], results[0], atol=1e-7)


@both
@pytest.mark.parametrize("method", ["auto", "naive", "logistic"])
def test_an_unseen_category_is_a_gap(frame, method):
    columns, y = mixed()
    for names in list(columns), ["colour"]:
        known = {name: columns[name] for name in names}
        fitted = estimator(method).fit(frame(known), y)
        unseen, gap = (fitted.predict_proba(frame(known | {"colour": [v] * 150})) for v in ("pink", None))
        np.testing.assert_array_equal(unseen, gap)
    np.testing.assert_allclose(gap, 1 / 3, atol=0.2 if method == "logistic" else 1e-12)


@both
@pytest.mark.parametrize("density", ["naive", po.Gaussian(shrinkage=0)], ids=str)
def test_later_batches_may_bring_new_categories(frame, density):
    columns, y = mixed()
    stream = po.BayesClassifier(density)
    for batch in np.array_split(np.argsort(-y), 4):
        part = {name: [values[i] for i in batch] for name, values in columns.items()}
        stream.partial_fit(frame(part), y[batch], [0, 1, 2])
    expected = po.BayesClassifier(density).fit(frame(columns), y).predict_proba(frame(columns))
    np.testing.assert_allclose(stream.predict_proba(frame(columns)), expected, atol=1e-9)


@both
def test_mistakes_name_the_column(frame):
    columns, y = mixed()
    fitted = po.BayesClassifier("naive").fit(frame(columns), y)
    with pytest.raises(po.InputError, match="size"):
        fitted.predict(frame({name: columns[name] for name in list(columns)[1:]}))
    with pytest.raises(po.InputError, match=r"column 'size'.*is a date or time"):
        fitted.predict(frame(columns | {"size": [datetime(2020, 1, 1)] * 150}))
    stray = frame(columns | {"size": [*map(str, range(149)), "oops"]})
    with pytest.raises(po.InputError, match="size"):
        fitted.predict(stray)
    with pytest.raises(po.InputError, match="Row 149, column 'size'"):
        fitted.fit(stray, y)


@pytest.mark.parametrize("dtype", ["string", "Int64", "category", object])
def test_rows_without_a_class_are_refused(dtype):
    X, y = blobs()
    with pytest.raises(po.InputError, match="no class"):
        po.BayesClassifier().fit(X, pd.Series([None, *y[1:]], dtype=dtype))


def test_samples_hold_the_categories():
    columns, y = mixed()
    X, _ = po.BayesClassifier("naive").fit(pl.DataFrame(columns), y).sample(200, random_state=0)
    assert set(X[:, 1]) == {"red", "green", "blue"}
