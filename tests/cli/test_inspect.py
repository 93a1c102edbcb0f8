import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from fulmen.commands.inspect import app
from fulmen_core.clock import iso
from support.command import run


def inspect(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_mills_print_as_csv_that_reads_back_the_same(tmp_path):
    values = ["0.1", "NAN", "25", *["1.2"] * 12]
    rows = "".join(f"{iso(60 * n)};a;{value}\n" for n, value in enumerate(values))
    (tmp_path / "log.csv").write_text("time;mill;Ez\n" + rows)
    flags = ("--field-unit", "kV/m", "--fair-weather", "negative")
    printed = inspect(tmp_path / "log.csv", "--csv", *flags)
    assert printed.splitlines()[:4] == [
        "time,station,field_v_per_m,quality",
        "1970-01-01T00:00:00Z,a,-100,good",
        "1970-01-01T00:01:00Z,a,,fault",
        "1970-01-01T00:02:00Z,a,-25000,saturated",
    ]
    assert printed.endswith(",a,-1200,stuck\n")
    (tmp_path / "again.csv").write_text(printed)
    assert inspect(tmp_path / "again.csv", "--csv") == printed


def test_a_name_is_never_a_formula(tmp_path):
    (tmp_path / "points.csv").write_text("point,lat,lon\n=1+1,1,-2\n")
    assert inspect(tmp_path / "points.csv", "--csv") == "station,lat,lon\n'=1+1,1,-2\n"


def test_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(8000), 16_000)
    assert json.loads(inspect(tmp_path / "a.wav", "--json"))["duration_s"] == 0.5


def test_assumptions_go_to_standard_error_and_bad_input_gives_one_message(tmp_path):
    path = tmp_path / "strikes.csv"
    path.write_text("time,lat,lon\n2024-06-01 12:00,28,-80\n")
    done = run("inspect", path, "--csv")
    assert done.stdout.splitlines()[1].startswith("2024-06-01T12:00:00Z,28,-80,")
    assert "taken for UTC" in done.stderr
    done = run("inspect", path, "--time-zone", "Mars/Olympus", expect=1)
    assert not done.stdout and "America/New_York" in done.stderr


@pytest.mark.parametrize(
    ("pattern", "kind", "start", "count"),
    [
        ("mills/magdeburg/*", "mills", "2024-03-26T10:29:00Z", 19_249),
        ("mills/kennedy/20220717*/FieldMill.csv", "mills", None, 0),
        ("mills/kennedy/stations.csv", "stations", None, 33),
        ("formats/glm_lcfa/*G17*", "strikes", "2020-01-16T06:12:00Z", 0),
        ("strikes/vermont/coverage.csv", "coverage", "2026-07-13T22:06:44Z", 8),
        ("radar/brisbane/*_073000*", "radar", "2020-10-31T07:30:00Z", 1),
        ("wrf/real/wrf_d01*", "wrf", "2005-09-21T00:00:00Z", 4),
        ("wrf/supercell/flashcounts_pr92z.nc", "wrf", "2020-01-01T00:00:00Z", 7),
        ("stations/madison_monthly*", "weather", "1939-10-01T00:00:00Z", 1032),
    ],
)
def test_real_files(data, pattern, kind, start, count):
    [path] = data.glob(pattern)
    summary = json.loads(inspect(path, "--json"))
    assert (summary["kind"], summary["start"], summary["count"]) == (kind, start, count)
