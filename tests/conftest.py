import os
import shutil
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from synthetic import write_transformer

from posteriori import PosterioriWarning
from posteriori.cli import main
from posteriori.kernels.native import Kernel

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public scenes, images and tables."""
    if "POSTERIORI_DATA" not in os.environ:
        pytest.skip("POSTERIORI_DATA is not set")
    return Path(os.environ["POSTERIORI_DATA"])


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a small vision transformer with random weights."""
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    return write_transformer(tmp_path_factory.mktemp("encoder"), seed=0)


@pytest.fixture(scope="session")
def dinov2():
    if not os.environ.get("POSTERIORI_DOWNLOAD"):
        pytest.skip("POSTERIORI_DOWNLOAD is not set")
    return "dinov2"


@pytest.fixture
def interpreted(monkeypatch):
    """Run the kernels' Python source, in which NumPy checks every index."""
    monkeypatch.setattr(Kernel, "__call__", lambda kernel, *arguments: kernel.source(*arguments))
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the `posteriori` command in this process. What would be a traceback fails the test."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would set it for every later test

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["posteriori", *map(str, words)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            for hidden in DeprecationWarning, PendingDeprecationWarning:  # as they are outside pytest
                warnings.simplefilter("ignore", hidden)
            warnings.simplefilter("always", PosterioriWarning)
            main()
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        # The interpreter would print a message that is given to `sys.exit`.
        return Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code, out, err)

    return run
