import csv
import io

import pytest
from typer.testing import CliRunner

from fulmen.main import app
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models.data.cf_output import Layer, write_maps
from fulmen_models.runtime.catalogue import METHODS
from support.command import run
from support.planted import metars, planted

pytestmark = pytest.mark.methods


def fulmen(*arguments):
    """In this process, which has torch loaded already."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def files(source, folder):
    """The arguments that predict needs, and the further ones that train needs."""
    records = planted(source)
    series, flashes = records.series, records.strikes
    times = list(map(iso, series.time_s))
    if source == "reports":
        return [table(folder / "in.csv", ["time", "metar"], zip(times, metars(), strict=True))], []
    if source in ("indices", "months"):
        rows = zip(times, series.counts, *series.columns.values(), strict=True)
        path = table(folder / "in.csv", ["date", "flashes", *series.columns], rows)
        return [path], ["--count", "flashes"]
    rows = [(name.replace("site", "=site"), at.lat, at.lon) for name, at in records.places.items()]
    points = ["--points", table(folder / "points.csv", ["point", "lat", "lon"], rows)]
    rows = zip(map(iso, flashes.time_s), flashes.lat, flashes.lon, strict=True)
    strikes = table(folder / "strikes.csv", ["time", "lat", "lon"], rows)
    if source == "strikes":
        return [strikes, *points], []
    if source == "mills":
        rows = [
            (time, name, value)
            for name, values in series.columns.items()
            for time, value in zip(times, values, strict=True)
        ]
        path = table(folder / "in.csv", ["time", "station", "field_v_per_m"], rows)
    else:
        path, maps = folder / "in.nc", records.maps
        layers = {"dbz": Layer(maps.values[:, 0], "dBZ", "reflectivity")}
        write_maps(path, maps.grid, maps.time_s, layers, "planted")
    return [path, *points], ["--strikes", strikes]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("pakdaman-tree", "time,probability"),
        ("moon", "time,probability"),
        ("azad-svm", "time,count"),
        ("bao", "time,probability,east_km,north_km"),
        ("essa", "time,point,probability,flashes_1h,flashes_3h"),
        ("guastavino", "time,point,probability"),
    ],
)
def test_train_then_predict(name, header, tmp_path):
    inputs, truth = files(METHODS[name].source, tmp_path)
    steps = ["--steps", 5] * bool(METHODS[name].steps)
    report = fulmen("train", name, *inputs, *truth, *steps, "--out", tmp_path / "model")
    assert METHODS[name].plain_rule in report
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
        name in fulmen(group, "--help") for name in METHODS for group in ("train", "predict")
    )
    assert "4 to 6 h ahead" in " ".join(fulmen("predict", "johari", "--help").split())
