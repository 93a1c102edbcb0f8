"""A plain install in a new environment outside the checkout, as a user makes one."""

import subprocess
import sys
import time

import pytest

from support.needs import ROOT, missing, program
from support.sites import EPOCH_S

pytestmark = pytest.mark.timeout(900)


def run(folder, *command, expect=0):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(folder, sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    run(folder, sys.executable, "-m", "venv", "env")
    run(folder, "env/bin/pip", "install", "--no-compile", *folder.glob("*.whl"))
    (folder / "strikes.csv").write_text("time,lat,lon\n2030-06-01T12:00:00Z,40.01,0\n")
    return folder


def test_the_wheel_runs_the_demo(home, monkeypatch):
    # The simulated fair-weather field follows the date, so the demo gets a fixed one.
    monkeypatch.setenv("CLOCK_ERROR_S", str(EPOCH_S + 10 - time.time()))
    launcher = ROOT / "tests" / "support" / "live" / "wrong_clock.py"
    printed = run(home, "env/bin/python", "-P", launcher, "demo", "--once").stdout
    lines = [line.split() for line in printed.splitlines()]
    levels = [level for _, zone, level, *_ in lines if zone == "ramp"]
    assert levels[:4] == ["unknown", "clear", "watch", "warning"] and levels[-1] == "clear"


def test_the_wheel_holds_every_file_of_the_packages(home):
    (installed,) = home.glob("env/lib/*/site-packages")
    for package in ROOT.glob("*/fulmen*"):
        if (package / "__init__.py").exists():
            files = [p for p in package.rglob("*.*") if "__pycache__" not in p.parts]
            assert not [
                p for p in files if not (installed / p.relative_to(package.parent)).exists()
            ]


def test_a_missing_extra_says_what_to_install(home):
    (home / "log.efm").write_text("12:00:00,+0.10,0\n")
    refusal = run(home, "env/bin/fulmen", "train", "anomaly", "log.efm", "--out", "m", expect=1)
    assert ".[train]" in refusal.stderr


def test_an_install_from_git_replays_through_a_broker_into_a_database(home):
    program("git")
    if not (ROOT / ".git").exists():
        missing("not a git checkout")
    run(home, "env/bin/pip", "install", "--no-deps", "--force-reinstall", f"git+{ROOT.as_uri()}")
    flags = ["--strikes", "strikes.csv", "--zone", "pitch=40,0", "--database", "replay.db"]
    assert "warning" in run(home, "env/bin/fulmen", "replay", *flags).stdout
