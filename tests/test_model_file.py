"""A damaged model file gives a working model or a clear error."""

import functools
import json
import operator
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import posteriori
from posteriori import InputError
from posteriori.densities import Categorical, Gaussian, Ranked
from posteriori.model.file import to_json
from posteriori.report.explanations import describe_fully
from posteriori.spatial.context import Context
from posteriori.training.methods import METHODS

FAMILIES = {name: name for name in METHODS} | {"ranked": Ranked(Gaussian()), "categorical": Categorical()}
RULES = {
    "gaussian": {"positive": "b", "false_alarm": 0.3, "control": "empirical", "novelty": 0.05},
    "pooled": {"costs": 1 - np.eye(3), "reject": 0.6},
}
ODD = [
    None,
    True,
    "",
    "x",
    "1",
    "\ud800",
    [],
    {},
    [[]],
    [1],
    {"a": 1},
    0,
    -1,
    1,
    2,
    3,
    0.5,
    2**31,
    2**63,
    10**400,
]
ODD += [1e-320, 1e-200, 1e30, 1e130, 1e200, 1e299, 1.7e308, -1.7e308, float("nan"), float("inf")]


def trained(folder, name):
    rng, y = np.random.default_rng(0), np.arange(45) % 3
    X = rng.normal(y[:, None], 1, (45, 3)).round(2)
    X = (X > 1).astype(int) if name in ("bernoulli", "categorical", "multinomial") else X
    last = rng.choice(list("pqr"), 45) if name in ("naive", "logistic") else X[:, 2]
    rows = [f"{u},{v},{w},{'abc'[k]}" for (u, v, _), w, k in zip(X, last, y, strict=True)]
    (table := folder / "rows.csv").write_text("\n".join(["u,v,w,class", *rows]))
    model = posteriori.train(table, target="class", method=FAMILIES[name], **RULES.get(name, {}))
    return (
        replace(model, context=Context(scales=(2,), normalize=True, smooth=1, resolution=0.5), domain=None)
        if name == "maxlik"
        else model
    )


def places(value, place=()):
    """The path to every member of a record, but for the middle of long lists."""
    keys = (
        value if isinstance(value, dict) else {0, len(value) - 1} if isinstance(value, list) and value else ()
    )
    for key in keys:
        yield (*place, key)
        yield from places(value[key], (*place, key))


def scaled(value, factor):
    if isinstance(value, list):
        return [scaled(each, factor) for each in value]
    return value * factor if isinstance(value, float) else value


def mutate(record, place, how, odd):
    parent, key = functools.reduce(operator.getitem, place[:-1], record), place[-1]
    if how == "drop":
        del parent[key]
    elif how == "grow":
        parent[key] = parent[key] + parent[key][-1:] if isinstance(parent[key], list) else [parent[key]]
    else:
        parent[key] = odd if how == "set" else scaled(parent[key], how)


def use(path):
    try:
        model = posteriori.load(path).without_context
    except InputError as error:
        assert path.name in str(error)
        return
    X = np.random.default_rng(0).normal(1, 1, (4, len(model.features))).round()
    X[0, 0] = np.nan
    assert np.isin(model.predict(X), model.outcomes()).all()
    if model.scorer.kind != "discriminant":
        assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
    if model.scorer.kind == "density":
        model.features.decode(drawn := model.sample(5, 0)[0])
        assert np.isfinite(drawn).all()
    try:
        facts = posteriori.inspect(model)
    except InputError as error:  # the Bayes error needs draws from the far tails, which may overflow
        assert "too extreme" in str(error)
        return
    describe_fully(facts).encode()
    json.dumps(facts, allow_nan=False)


@pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
@pytest.mark.parametrize("name", FAMILIES)
def test_a_mutated_model_works_or_is_refused(name, tmp_path, request, monkeypatch):
    monkeypatch.setattr("posteriori.assessment.explanation.SAMPLING_WORK", 0)  # interpreted kernels are slow
    text, path = json.dumps(to_json(trained(tmp_path, name))), tmp_path / "model.json"
    request.getfixturevalue("interpreted")
    every = list(places(json.loads(text)))
    parameters = [place for place in every if place[0] in ("scorer", "rule", "context")]

    @settings(max_examples=30 if name in ("auto", "forest", "kernel") else 60)
    @given(
        st.sampled_from(parameters) | st.sampled_from(every),
        st.just("set") | st.sampled_from(["drop", "grow", -1, 0, 1e-300, 1e150, 1e307]),
        st.sampled_from(ODD),
    )
    def check(place, how, odd):
        mutate(record := json.loads(text), place, how, odd)
        path.write_text(json.dumps(record))
        use(path)

    check()


@pytest.mark.parametrize("content", [b"", b"{", b'["{"]', b'{"a":' * 100_000, b"{\xff\xfe"], ids=len)
def test_a_file_that_is_no_model_is_refused(content, tmp_path):
    (path := tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json"):
        posteriori.load(path)
