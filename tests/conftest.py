import contextlib
import importlib
import os
import random
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.feeds import Provider
from support.needs import ROOT, real_data
from support.servers import Mosquitto, Postgres

# Tests run side by side, so each keeps to one core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Workers and other child processes then all walk a set in the same order.
os.environ.setdefault("PYTHONHASHSEED", "0")

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(items):
    """Starts with the longest files, so that none of them is left to run alone at the end."""
    longest = ("tests/test_faults.py", "tests/test_simulation.py", "tests/test_install.py")
    items.sort(key=lambda item: not item.nodeid.startswith((*longest, "tests/live/")))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Seeds the global generators, so that no test depends on the tests that ran before it."""
    random.seed(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session")
def data():
    return real_data()


@pytest.fixture
def script(monkeypatch):
    """Imports a module of benchmarks/ by name."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="session")
def chromium():
    from support.browser import Chromium  # Most test processes need neither it nor a hub.

    with contextlib.closing(Chromium()) as browser:
        yield browser


@pytest.fixture
def new_page(chromium):
    """Opens a page with cookies of its own. It takes the options of Playwright's `new_context`."""
    with chromium.pages() as opener:
        yield opener


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'fulmen.db'}"
    return request.getfixturevalue("postgres").new_database()
