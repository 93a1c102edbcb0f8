"""What a command prints is UTF-8 on every system."""

import json
import os

from fulmen_core.geometry import Place
from support.command import run
from support.thunder_answers import nws_answer


def test_a_name_that_the_locale_cannot_write_is_printed(tmp_path):
    (tmp_path / "nws.json").write_text(json.dumps(nws_answer(Place(28.5, -80.6), 1.8e9, {0: 70})))
    (tmp_path / "points.csv").write_text("point,lat,lon\nŁódź,28.5,-80.6\n", "utf-8")
    files = "--points", "points.csv", "--forecast", "nws.json"
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run("predict", "outlook", *files, cwd=tmp_path, env=windows, encoding="utf-8")
    assert ",Łódź,2027-01-15T08:00:00Z,likely," in done.stdout
