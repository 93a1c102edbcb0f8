import csv
import io

import pytest

from fulmen_core.errors import InputError
from fulmen_models.registry import methods
from support.command import run
from support.in_process import fulmen
from support.planted import files

pytestmark = pytest.mark.methods


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("pakdaman-tree", "time,probability"),
        ("moon", "time,probability"),
        ("azad-svm", "time,count"),
        ("bao", "time,probability,east_km,north_km"),
        ("essa", "time,point,probability,flashes_1h,flashes_3h"),
        ("brodehl", "time,point,probability"),
        ("guastavino", "time,point,probability"),
    ],
)
def test_train_then_predict(name, header, tmp_path):
    inputs, truth = files(methods()[name].source, tmp_path)
    steps = ["--steps", 5] * bool(methods()[name].steps)
    report = fulmen("train", name, *inputs, *truth, *steps, "--out", tmp_path / "model")
    assert methods()[name].plain_rule in report
    assert {path.name for path in (tmp_path / "model").iterdir()} == {"manifest.json", "model.onnx"}
    text = fulmen("predict", name, *inputs, "--model", tmp_path / "model")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert text.startswith(header + "\n")
    assert len(rows) > 250
    assert all(0 <= float(row.get("probability", 0)) <= 1 for row in rows)
    assert {row.get("point") for row in rows} <= {None, "'=site"}


@pytest.mark.parametrize(
    ("name", "extra", "cause"),
    [
        ("moon", [], "give --count"),
        ("moon", ["--count", "bolts"], "one column called 'bolts'"),
        ("moon", ["--count", "flashes", "--input", "flashes"], "besides the count"),
        ("azad", ["--count", "flashes"], "several rows in one month"),
        ("pakdaman", [], "a column called metar"),
        ("lu", [], "give --strikes"),
        ("essa", [], "give --points"),
    ],
)
def test_the_wrong_input_is_named(name, extra, cause, tmp_path):
    inputs, _ = files("indices", tmp_path)
    with pytest.raises(InputError, match=cause):
        fulmen("train", name, *inputs, *extra, "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_model_is_not_run_as_another_method(tmp_path):
    inputs, truth = files("indices", tmp_path)
    fulmen("train", "moon", *inputs, *truth, "--out", tmp_path / "model")
    done = run("predict", "moon-forest", *inputs, "--model", tmp_path / "model", expect=1)
    assert "holds a moon model" in done.stderr


def test_help_lists_every_method():
    assert all(
        name in fulmen(group, "--help") for name in methods() for group in ("train", "predict")
    )
    assert "4 to 6 h ahead" in " ".join(fulmen("predict", "johari", "--help").split())
