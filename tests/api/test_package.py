"""What `import fulmen` gives, costs and leaves alone."""

import subprocess
import sys
from importlib.metadata import version

import pytest

from support.weather_files import write_image

QUIET = """
import logging, warnings, fulmen, pandas as pd
strikes = pd.DataFrame({"time": ["2024-06-01 12:00"], "lat": 28.5, "lon": -80.6})
with warnings.catch_warnings(record=True, action="always") as caught:
    fulmen.replay(strikes=strikes, zones={"a": (28.5, -80.6), "b": (-30, 100)}, end="2024-06-02")
said = [str(one.message) for one in caught if one.category is fulmen.InputWarning]
assert "strikes: times have no zone and are taken for UTC; time_zone= says otherwise" in said
assert any("faults during the replay" in one and "4,000 km" in one for one in said), said
loggers = [logging.getLogger(name) for name in ("", "fulmen", "fulmen_edge", "fulmen_hub")]
assert not any(logger.handlers for logger in loggers)
"""


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_importing_loads_no_numerical_library():
    heavy = "{'numpy', 'pandas', 'pydantic', 'xarray'}"
    assert python(f"import sys, fulmen; print({heavy} & set(sys.modules))") == "set()\n"


def test_the_names_stay_functions_whatever_is_imported():
    import fulmen.commands.replay
    import fulmen.commands.score
    import fulmen.evaluation.replay

    assert fulmen.__version__ == version("fulmen")
    assert set(fulmen.__all__) < set(dir(fulmen))
    for name in fulmen.__all__:
        assert getattr(fulmen, name).__name__ == name and getattr(fulmen, name).__doc__
    assert not hasattr(fulmen, "forecast")


def test_assumptions_and_faults_come_as_warnings_and_nothing_is_printed():
    assert python(QUIET) == ""


@pytest.mark.parametrize("missing", ["xarray", "netCDF4"])
def test_a_missing_extra_is_named_and_tables_need_none(tmp_path, missing):
    radar = write_image(tmp_path / "radar.nc", 0, [1, 2], [3, 4], [[1, 2], [3, 4]])
    (tmp_path / "places.csv").write_text("station,lat,lon\na,1,2\n")
    said = python(f"""
import sys, fulmen
sys.modules[{missing!r}] = None
print(len(fulmen.read({str(tmp_path / "places.csv")!r})))
for function in (fulmen.read, fulmen.indices):
    try:
        function({str(radar)!r})
    except fulmen.InputError as error:
        print(isinstance(error, ImportError), error)
""")
    advice = "True this needs the weather extra: run pip install '.[weather]' in Fulmen's folder"
    assert said.splitlines() == ["1", advice, advice]
