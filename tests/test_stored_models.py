"""Models that earlier releases saved must open whole, and decide as they did."""

import json
from pathlib import Path

import numpy as np
import pytest

import posteriori as po
from posteriori.model.file import VERSION, to_json
from posteriori.training.methods import METHODS

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_stored_model_decides_as_it_did(path):
    model, expected = po.load(path), json.loads(path.with_suffix(".expected").read_text())
    X = np.array(expected["rows"], float)
    assert model.predict(X).tolist() == expected["labels"]
    assert model.predict(np.tile(X, (20, 1))).tolist() == expected["labels"] * 20  # enough for the quick path
    if expected["probabilities"] is not None:
        np.testing.assert_allclose(model.predict_proba(X), expected["probabilities"], atol=2e-9)
    if "map" in expected:
        scene = X.reshape(*np.shape(expected["map"]), -1)
        assert (
            po.classify(model, scene).tolist() == expected["map"] != model.predict(X).reshape(24, 24).tolist()
        )


def test_every_method_is_stored_in_this_format_and_opens_whole():
    paths = {path.stem: path for path in (STORED / f"format-{VERSION}").glob("*.json")}
    assert set(METHODS) <= set(paths)
    for path in paths.values():
        assert json.loads(json.dumps(to_json(po.load(path)))) == json.loads(path.read_text())


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


@pytest.mark.parametrize("path", sorted(STORED.glob("format-1/*.json")), ids=lambda path: path.stem)
def test_an_earlier_format_opens_whole(path):
    assert holds(
        json.loads(json.dumps(to_json(po.load(path)))) | {"version": 1}, json.loads(path.read_text())
    )
