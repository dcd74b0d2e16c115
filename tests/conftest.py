import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
pytest.register_assert_rewrite("experiment_checks")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["UPROC_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def public_data():
    folder = os.environ.get("UPROC_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("UPROC_TEST_DATA does not name a folder with the penguins and Covertype data")
    return Path(folder)
