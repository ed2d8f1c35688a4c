"""The public names show themselves, describe their parameters, and have examples that run."""

import doctest
import inspect
import pydoc
import re

import numpy as np
import pytest
from cases import blobs
from typer.main import get_command

import posteriori as po
from posteriori.cli import app

PUBLIC = {name: getattr(po, name) for name in po.__all__ if name != "plots"}
PUBLIC |= {f"plots.{name}": getattr(po.plots, name) for name in po.plots.__all__}


def described(thing):
    section = re.search(r"^Parameters\n-+\n(.*?)(^\w+\n-+$|\Z)", inspect.getdoc(thing) or "", re.M | re.S)
    entries = re.findall(r"^(\w[\w, ]*) :", section[1], re.M) if section else []
    return {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_shown_and_described(name):
    thing = PUBLIC[name]
    if inspect.isclass(thing) and (issubclass(thing, Exception) or inspect.isabstract(thing)):
        assert inspect.getdoc(thing)
        return
    parameters = inspect.signature(thing).parameters
    assert all(each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters.values())
    assert described(thing) == set(parameters)


@pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(test)
    assert runner.tries and not runner.failures


def test_a_command_and_its_function_have_the_same_options():
    for name, command in get_command(app).commands.items():
        options = {each.name for each in command.params} - {"as_json"}
        assert options == set(inspect.signature(PUBLIC[name]).parameters) - {"echo"}


def test_help_dir_and_star_show_the_public_names():
    exec("from posteriori import *", names := {})
    assert set(names) - {"__builtins__"} == set(dir(po)) >= {"train", "Gaussian", "BayesClassifier", "plots"}
    text = pydoc.render_doc(po, renderer=pydoc.plaintext)
    assert all(re.search(rf"^    (class )?{name}\b", text, re.M) for name in PUBLIC if "." not in name)


def test_means_and_covariances_are_the_textbook_ones():
    X, y = blobs()
    fitted = po.BayesClassifier("maxlik").fit(X, y)
    np.testing.assert_allclose(fitted.means_, [X[y == k].mean(axis=0) for k in fitted.classes_])
    np.testing.assert_allclose(fitted.covariances_, [np.cov(X[y == k].T) for k in fitted.classes_])
    assert not hasattr(po.BayesClassifier("kernel").fit(X, y), "means_")
