"""Installed survey methods as a source of `watch`."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import recording_of
from fulmen.evaluation.replay import replay
from fulmen_core.alerts import Level
from fulmen_core.clock import Instant, iso
from fulmen_hub.forecast.methods import records_of
from fulmen_hub.forecast.pipeline import faults_of, forecast
from fulmen_hub.forecast.situation import MillMinutes, Situation, StrikeCoverage
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.records import Strikes
from fulmen_models.registry import methods
from fulmen_models.store import ModelStore
from fulmen_models.survey.prediction import samples_of
from fulmen_models.survey.training.study import Study, examples_of
from support.jobs import as_the_hub_does
from support.planted import START_S, metars, planted, table
from support.servers import wait_for
from support.sites import Bench, Mill, hub_config

pytestmark = pytest.mark.methods


def install(name, config, folder, steps=0):
    method = replace(methods()[name], steps=steps)
    Study(name, examples_of(method, planted(method.source)), {}).run(folder / name)
    ModelStore(config.state_dir / "models").install(folder / name)


def site_with_metars(folder, hours_after, **more):
    """Returns the config, and the time of a report that forecasts thunder."""
    texts = metars()
    hour = next(n for n in range(10, 900) if "TS" in texts[n] and "TS" in texts[n + 3])
    rows = [(iso(START_S + 3600 * n), texts[n]) for n in range(hour + 1 + hours_after)]
    settings = {"metar": str(table(folder / "metar.csv", ["time", "metar"], rows)), "every": "1s"}
    config = hub_config(folder, forecast=settings, **more)
    install("pakdaman-tree", config, folder)
    return config, START_S + 3600 * hour


def test_station_weather_raises_a_watch_in_a_live_hub_until_it_is_stale(tmp_path, mosquitto):
    config, reported_s = site_with_metars(tmp_path, 0, broker={"port": mosquitto.port})
    now_s = reported_s + 300
    with Hub(config, lambda: Instant(now_s, now_s), ["forecast"]) as hub:
        [event] = wait_for(lambda: [e for e in hub.step().events if e.level is Level.WATCH])
    assert "chance of thunder at the station in the next 3 h" in event.reasons[0].text
    assert event.reasons[0].model.startswith("pakdaman-tree@")
    late = as_the_hub_does(Situation(config, now_s + 7200))
    [gridded, fault] = faults_of(config, late)
    assert not late.forecasts and gridded.problem is None
    assert fault.name == "methods" and "stale" in fault.problem


def test_a_replay_runs_the_installed_methods_on_no_later_report(tmp_path):
    config, reported_s = site_with_metars(tmp_path, 6)
    calm = Strikes.merged([])

    def played(config):
        recording = recording_of(config, [], calm, None, reported_s - 8 * 3600, reported_s)
        return recording.config, list(playback(recording))

    site, ticks = played(config)
    said = {now_s: one for now_s, items in ticks for one in items if hasattr(one, "watch")}
    changed_s = [b for a, b in itertools.pairwise(said) if said[a].value != said[b].value]
    assert changed_s and all(now_s % 3600 == 0 for now_s in changed_s)
    *_, last = replay(site, ticks)
    assert last.level is Level.WATCH and last.since.timestamp() in changed_s
    lines = (tmp_path / "metar.csv").read_text().splitlines(keepends=True)
    (tmp_path / "metar.csv").write_text("".join(lines[:-6]))
    assert [said[reported_s]] == as_the_hub_does(Situation(config, reported_s)).forecasts
    (tmp_path / "metar.csv").unlink()
    assert Level.WATCH not in [event.level for event in replay(*played(config))]


def test_a_method_that_is_off_gives_neither_forecast_nor_fault(tmp_path):
    config = hub_config(tmp_path, forecast={"off": ["essa"]})
    (config.state_dir / "models" / "essa" / "000001").mkdir(parents=True)
    assert forecast(Situation(config, START_S)).problems == {}
    assert list(forecast(Situation(hub_config(tmp_path), START_S)).problems) == ["essa"]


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
        outcome = as_the_hub_does(Situation(config, now_s + 60))
        watches += [bool(one.watch) for one in outcome.forecasts if one.source == "lu"]
        assert outcome.problems == {
            "pakdaman-tree": "pakdaman-tree gives no forecast: set metar under [forecast]"
        }
    assert watches == [False, True]


@pytest.mark.parametrize("name", ["schoen", "brodehl", "bao", "essa", "lu", "guastavino"])
def test_a_hub_that_has_heard_nothing_has_no_samples(name, tmp_path):
    records = records_of(methods()[name].source, Situation(hub_config(tmp_path), START_S))
    assert len(samples_of(methods()[name], records)) == 0


def test_mill_blocks_become_minute_means(tmp_path):
    config, minutes = hub_config(tmp_path), MillMinutes()
    bench, mill = Bench(config), Mill()
    for _ in range(95):
        bench.now_s += 2
        minutes.add(bench.step(*mill.read(bench.now_s, 700)).measured, bench.now.wall_s)
    known = Situation(config, bench.now.wall_s, mill_minutes=minutes.recent)
    series = records_of("mills", known).series
    assert series.columns["a"] == pytest.approx([701] * 3, abs=0.1)
    assert series.time_s[-1] == bench.now.wall_s - 10


def test_flash_history_needs_a_covered_past(tmp_path):
    config = hub_config(tmp_path)
    install("essa", config, tmp_path, steps=2)
    strikes, now_s = planted("strikes").strikes, START_S + 86_400
    for covered_s, expected in ((7200, 1), (1800, 0)):
        fed = Situation(config, now_s, strikes, [StrikeCoverage(now_s - covered_s, now_s - 60)])
        assert len(forecast(fed, ["essa"]).forecasts) == expected
