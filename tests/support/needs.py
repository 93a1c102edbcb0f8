"""Things that a machine may lack. Their absence skips a test, or fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, *folders):
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def real_data():
    folder = Path(os.environ.get("FULMEN_DATA", ROOT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        missing(f"no real data in {folder}: set FULMEN_DATA")
    return folder
