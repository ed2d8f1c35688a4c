import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
