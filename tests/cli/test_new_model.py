"""A new model is one folder and one line in the registry."""

import csv
import io
import os
import subprocess
import sys

import pytest

from fulmen_models.model import read_model
from support.planted import files

pytestmark = pytest.mark.methods

FOLDER = {
    "__init__.py": "",
    "features.py": """
from fulmen_models.survey.features.samples import whole_rows

def scaled(records):
    columns = records.series.columns
    cape = (columns["cape"] - 900) / 300
    inputs = {"cape": cape, "shear": columns["shear"]}
    return whole_rows(records.series.time_s, inputs, cape[:, None])
""",
    "training.py": """
from sklearn.linear_model import LogisticRegression
from fulmen_models.survey.training.estimators import fitted, mean_graph

def fit(examples):
    return mean_graph([fitted(LogisticRegression(), examples)])
""",
}
FULMEN_WITH_THE_LINE = """
from fulmen_models.registry import MODELS, Method

MODELS["sheared"] = Method(
    summary="A line through CAPE and shear.", source="indices", features="sheared.features:scaled",
    fit="sheared.training:fit", truth="fulmen_models.survey.training.truth:any_counted",
    event="lightning today", plain_rule="CAPE alone", cadence_s=86_400, window_s=(0, 86_400),
)

from fulmen.main import main
main()
"""


def test_it_is_trained_installed_listed_and_run_by_the_commands(tmp_path):
    (tmp_path / "sheared").mkdir()
    for name, code in FOLDER.items():
        (tmp_path / "sheared" / name).write_text(code)
    (tmp_path / "hub.toml").write_text('site = "s"\n[[zone]]\nname = "a"\nlat = 0\nlon = 0\n')
    path = os.pathsep.join([str(tmp_path), *sys.path])

    def fulmen(*arguments):
        command = [sys.executable, "-c", FULMEN_WITH_THE_LINE, *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": path}
        return subprocess.check_output(command, text=True, cwd=tmp_path, env=environment)

    [table], count = files("indices", tmp_path)
    assert "A line through CAPE and shear" in fulmen("train", "--help")
    assert "CAPE alone" in fulmen("train", "sheared", table, *count, "--out", "model")
    version = read_model(tmp_path / "model")[0].version
    assert f"installed {version}" in fulmen("models", "install", "model", table)
    assert f"sheared  {version}  in use" in fulmen("models", "list")
    rows = csv.DictReader(io.StringIO(fulmen("predict", "sheared", table, "--model", "model")))
    days = csv.DictReader(io.StringIO(table.read_text()))
    right = [
        (float(row["probability"]) > 0.5) == (float(day["flashes"]) > 0)
        for row, day in zip(rows, days, strict=True)
    ]
    assert sum(right) > 0.9 * len(right)
