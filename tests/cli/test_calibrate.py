import tomllib
from pathlib import Path

import numpy as np
import pytest

from fulmen.emulation.edge_config import load_edge
from fulmen_core.clock import iso
from fulmen_core.quality import Quality
from fulmen_edge.contracts import MillSample
from support.setup import edit, fulmen

START_S = 1_800_000_000
MINUTES = np.arange(180)
# A day's drift and the wind's flutter, as multiples of the median.
FAIR = 1 + 0.2 * np.sin(MINUTES / 9) * np.cos(MINUTES / 2)
SHOWER = np.where((MINUTES > 140) & (MINUTES < 160), -6, FAIR)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(name, v_per_m, start_s=START_S, every_s=60):
    held = np.repeat(v_per_m, 60 // every_s)
    rows = (f"{iso(start_s + (i + 1) * every_s)},{value:.1f}\n" for i, value in enumerate(held))
    Path(name).write_text("time,field_v_per_m\n" + "".join(rows))
    return name


def gain(line):
    found = tomllib.loads(fulmen(f"calibrate {line}"))
    return found["polarity"] * found["site_factor"]


@pytest.mark.parametrize("true", [1, -1, 0.25, -4])
def test_fair_weather_gives_polarity_and_factor(true):
    assert gain(log("mill.csv", 130 * FAIR / true)) == pytest.approx(true, rel=0.02)


def test_a_reference_gives_the_factor_whatever_the_days_level():
    mill = log("mill.csv", 240 * FAIR[20:60] / -0.1, START_S + 1200, every_s=2)
    assert gain(f"{mill} --reference {log('good.csv', 240 * FAIR)}") == -0.1


def test_a_disturbance_is_refused_and_can_be_cut_out():
    log("mill.csv", 260 * SHOWER)
    refusal, calm = fulmen("calibrate mill.csv").split(" use ")
    assert "is disturbed, with -1560 V/m" in refusal
    assert calm == f"--from {iso(START_S)} --to {iso(START_S + 141 * 60)}\n"
    assert gain(f"mill.csv {calm}") == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize(
    ("mill", "reference", "cause"),
    [
        (130 * FAIR[:100], None, "has 100 usable"),
        (np.where(MINUTES % 2, np.nan, 130 * FAIR), None, "has 90 usable"),
        (130 * FAIR * (1 + 2 * (MINUTES % 5 == 0)), None, "Try again"),
        (3 * FAIR, None, "almost no field"),
        (-2000 * FAIR, None, "may be a charged cloud"),
        (130 * SHOWER, 130 * SHOWER, "good.csv: is disturbed"),
        (130 * FAIR, -130 * FAIR, "not fair weather"),
        (130 / FAIR**2, 130 * FAIR, "does not follow"),
        (130 * FAIR, 130 * FAIR[:20], "share 20 min"),
    ],
)
def test_data_that_cannot_be_trusted_is_refused(mill, reference, cause):
    other = "" if reference is None else f"--reference {log('good.csv', reference)}"
    output = fulmen(f"calibrate {log('mill.csv', mill)} {other}")
    assert cause in output
    assert "site_factor" not in output


def test_an_agents_own_day_mends_the_mill_that_it_doubts():
    def doubt():
        config = load_edge(Path("edge.toml"))
        (folder := config.data_dir / config.station).mkdir(parents=True, exist_ok=True)
        raw = [MillSample(60.0 * i, -260 * FAIR[i], Quality.GOOD, 60.0) for i in MINUTES]
        sensor = config.sensors[0].build(folder)
        *_, last = sensor.prepare(raw)
        sensor.disk.flush()
        return last.doubt

    fulmen("init --mill mill")
    edit(Path("edge.toml"), "site_factor = 1.0", "site_factor = 0.8")
    assert "run the agent" in fulmen("calibrate")
    assert "run fulmen calibrate" in doubt()
    assert gain("") == pytest.approx(-0.5, rel=0.02)
    edit(Path("edge.toml"), "polarity = 1\nsite_factor = 0.8\n", fulmen("calibrate"))
    assert doubt() is None
    for history in Path().rglob("*.minutes"):
        history.write_bytes(history.read_bytes()[:-1])
    assert "is damaged" in fulmen("calibrate")


def test_real_mills(data):
    def kennedy(day):
        (window,) = (data / "mills" / "kennedy").glob(f"{day}*")
        return f"{window} --mill 19"

    assert 0.5 < gain(kennedy("20180108")) < 2
    # The network's calibration fault left it reading about a quarter of the field.
    assert 2.5 < gain(kennedy("20220429")) < 6
    assert "is disturbed" in fulmen(f"calibrate {kennedy('20170601')}")
    assert "give --mill, one of" in fulmen(f"calibrate {kennedy('20170601').split()[0]}")
    inaoe = data / "mills" / "inaoe"
    assert "is disturbed" in fulmen(f"calibrate '{inaoe}/INAOE parque-10042016.efm'")
