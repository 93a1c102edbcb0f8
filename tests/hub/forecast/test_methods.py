"""Installed survey methods as a source of `watch`."""

from dataclasses import replace

import numpy as np
import pytest

from fulmen_core.alerts import Level
from fulmen_core.clock import Instant, iso
from fulmen_hub.forecast.methods import MethodJob, MillMinutes
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.records import Strikes
from fulmen_models.registry import methods
from fulmen_models.store import ModelStore
from fulmen_models.survey.prediction import samples_of
from fulmen_models.survey.training.study import Study, examples_of
from support.planted import START_S, metars, planted, table
from support.servers import wait_for
from support.sites import Bench, Mill, hub_config

pytestmark = pytest.mark.methods


def install(name, config, folder, steps=0):
    method = replace(methods()[name], steps=steps)
    Study(name, examples_of(method, planted(method.source)), {}).run(folder / name)
    ModelStore(config.state_dir / "models").install(folder / name)


def job(config, now_s, *names, **inputs):
    return replace(MethodJob(config, now_s, names, Strikes.merged([]), [], {}), **inputs)


def test_station_weather_raises_a_watch_in_a_live_hub_until_it_is_stale(tmp_path, mosquitto):
    texts = metars()
    hour = next(n for n in range(10, 900) if "TS" in texts[n] and "TS" in texts[n + 3])
    rows = [(iso(START_S + 3600 * n), texts[n]) for n in range(hour + 1)]
    forecast = {"metar": str(table(tmp_path / "metar.csv", ["time", "metar"], rows)), "every": "1s"}
    config = hub_config(tmp_path, broker={"port": mosquitto.port}, forecast=forecast)
    install("pakdaman-tree", config, tmp_path)
    now_s = START_S + 3600 * hour + 300
    with Hub(config, lambda: Instant(now_s, now_s), ["methods"]) as hub:
        [event] = wait_for(lambda: [e for e in hub.step().events if e.level is Level.WATCH])
    assert "chance of thunder at the station in the next 3 h" in event.reasons[0].text
    assert event.reasons[0].model.startswith("pakdaman-tree@")
    late = job(config, now_s + 7200, "pakdaman-tree").outcome()
    assert not late.forecasts and "stale" in late.problem


def test_an_echo_raises_a_watch_and_a_starved_method_stops_no_other(
    tmp_path,
):
    config = hub_config(tmp_path)
    install("lu", config, tmp_path, steps=40)
    install("pakdaman-tree", config, tmp_path)
    grid = site_grid(config.zones)
    folder = FrameFolder(config.state_dir / "frames", grid)
    cloud = np.exp(-(grid.east_km**2 + grid.north_km[:, None] ** 2) / 200)
    watches = []
    for now_s, peak_dbz in ((START_S, 0), (START_S + 600, 48)):
        layers = {f"dbz_{n}": 8 + peak_dbz * cloud for n in range(1, 10)}
        folder.add("radar", SiteFrame(now_s, now_s, layers), now_s, 900)
        outcome = job(config, now_s + 60, "pakdaman-tree", "lu").outcome()
        watches += [bool(one.watch) for one in outcome.forecasts]
        assert outcome.problem == "pakdaman-tree gives no forecast: set metar under [forecast]"
    assert watches == [False, True]


@pytest.mark.parametrize("name", ["schoen", "brodehl", "bao", "essa", "lu", "guastavino"])
def test_a_hub_that_has_heard_nothing_has_no_samples(name, tmp_path):
    records = job(hub_config(tmp_path), START_S).records(methods()[name].source)
    assert len(samples_of(methods()[name], records)) == 0


def test_mill_blocks_become_minute_means(tmp_path):
    config, minutes = hub_config(tmp_path), MillMinutes()
    bench, mill = Bench(config), Mill()
    for _ in range(95):
        bench.now_s += 2
        minutes.hear(bench.step(*mill.read(bench.now_s, 700)))
    series = job(config, bench.now.wall_s, minutes=minutes.recent).records("mills").series
    assert series.columns["a"] == pytest.approx([701] * 3, abs=0.1)
    assert series.time_s[-1] == bench.now.wall_s - 10


def test_flash_history_needs_a_covered_past(tmp_path):
    config = hub_config(tmp_path)
    install("essa", config, tmp_path, steps=2)
    strikes, now_s = planted("strikes").strikes, START_S + 86_400
    for covered_s, expected in ((7200, 1), (1800, 0)):
        fed = job(config, now_s, "essa", strikes=strikes, covered=[(now_s - covered_s, now_s - 60)])
        assert len(fed.outcome().forecasts) == expected
