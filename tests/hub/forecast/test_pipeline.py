import json
import logging
from dataclasses import replace

import numpy as np
import pytest
import xarray
from pydantic import ValidationError

from fulmen.evaluation.playback import strike_reports
from fulmen.evaluation.replay import Lockstep
from fulmen_core.alerts import Level
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.link import Link
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.forecast import devices, service
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import faults_of, forecast, forecast_batch
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.forecast.worker import ForecastWorker
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import ViewUpdate
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.queries import recorded
from fulmen_models.model import Model
from fulmen_models.nowcast import prediction
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.store import ModelStore
from support.jobs import as_the_hub_does, die_on_essa, die_on_the_gpu
from support.onset import trained_onset
from support.servers import wait_for
from support.storms import HERE, NOW_S, east_of_here, travelling_storm

STORM = travelling_storm(east_km=-25)


def circle(place, radius="0 km"):
    return {"lat": place.lat, "lon": place.lon, "radius": radius}


def site(tmp_path, name="farm", **more):
    table = {
        "site": name,
        "data_dir": tmp_path,
        "zone": [
            {"name": "ahead", **circle(HERE)},
            {"name": "aside", **circle(east_of_here(0, 60))},
        ],
        "feed": [{"name": "network", "area": circle(HERE, "200 km"), "delay": "10 min"}],
    }
    return HubConfig.model_validate(table | more)


def known_at(config, now_s):
    """The feed reports through NOW_S, and then no more."""
    then, now = Instant(NOW_S, NOW_S), Instant(now_s, now_s)
    hub = Site(config, then)
    views = ViewBuilder(hub)
    views.note(hub.step(strike_reports("network", STORM, [(NOW_S - 3600, NOW_S)]), then))
    hub.step([], now)
    return situation_of(config, views.view(now, now), MillMinutes())


def test_strikes_that_are_yet_to_be_read_back_do_not_pass_for_a_calm_past(tmp_path):
    config, now = site(tmp_path), Instant(NOW_S, NOW_S)
    hub = Site(config, now)
    saved = Checkpoint(wall_s=NOW_S - 20, feeds_covered={"network": [(NOW_S - 7200, NOW_S - 20)]})
    hub.step([saved, *strike_reports("network", STORM[:0], [(NOW_S - 20, NOW_S)])], now)
    views = ViewBuilder(hub)

    def covered_from_s():
        [feed] = situation_of(config, views.view(now, now), MillMinutes()).coverage
        return feed.start_s

    assert covered_from_s() == NOW_S - 20
    views.show(ViewUpdate(stored_strikes=RecentStrikes(whole_since_s=NOW_S - 7200)))
    assert covered_from_s() == NOW_S - 7200


def by_zone(outcome):
    return {one.zone: one for one in outcome.forecasts}


def faults(config, outcome):
    return {fault.name: fault.problem for fault in faults_of(config, outcome) if fault.problem}


def with_frames(situation):
    """Adds the storm's echo and a WRF run, so that every model has an input."""
    grid = site_grid(situation.config.zones)

    def echo(ago_s):
        km2 = np.add.outer(grid.north_km**2, (grid.east_km + 25 + 50 * ago_s / 3600) ** 2)
        return {"dbz": 45 * np.exp(-km2 / 200).astype("f4")}

    radar = [SiteFrame(NOW_S - s, NOW_S - s, echo(s)) for s in (1800, 1200, 600, 0)]
    wrf = [SiteFrame(NOW_S + s, NOW_S, {"lpi": np.ones(grid.shape, "f4")}) for s in (0, 1800, 3600)]
    return replace(situation, frames={"radar": radar, "wrf": wrf})


def made_from(outcome):
    """The inputs and the models of the nowcast."""
    first = outcome.grids[0]
    return list(first.inputs), [version.partition("@")[0] for version in first.models]


def test_only_the_zone_in_the_storms_path_gets_a_watch(tmp_path):
    outcome = as_the_hub_does(known_at(site(tmp_path), NOW_S))
    ahead, aside = by_zone(outcome).values()
    assert "chance of lightning within 8 km in 30 min, going by strikes" in ahead.watch
    assert list(ahead.probability) == [10, 20, 30, 40, 50, 60]
    assert (aside.watch, outcome.problems) == (None, {})
    [path] = tmp_path.glob("sites/farm/forecasts/*-nowcast.nc")
    with xarray.open_dataset(path) as grid:
        assert grid.time.item() == NOW_S * 1e9
        assert grid.p30.interp(x=0, y=0).item() == pytest.approx(ahead.value, abs=1e-3)


def test_a_wide_zone_takes_the_worst_of_its_ground(tmp_path):
    config = site(tmp_path, zone=[{"name": "wide", **circle(east_of_here(0, 50), "90 km")}])
    assert by_zone(forecast(known_at(config, NOW_S)))["wide"].value > 0.9


def test_a_lagging_feed_does_not_end_the_storm_and_a_stale_one_is_left_out(tmp_path):
    config = site(tmp_path)
    prompt, lagging, stale = forecast_batch(
        "nowcast", [known_at(config, NOW_S + late_s) for late_s in (0, 540, 900)]
    )
    assert by_zone(lagging)["ahead"].value == pytest.approx(
        by_zone(prompt)["ahead"].value, abs=0.01
    )
    assert not stale.forecasts
    assert "no feed has fresh data" in faults(config, stale)["forecast"]


def test_a_zone_outside_the_feeds_area_gets_no_forecast(tmp_path):
    config = site(tmp_path, feed=[{"name": "network", "area": circle(HERE, "40 km")}])
    assert list(by_zone(forecast(known_at(config, NOW_S)))) == ["ahead"]


def test_a_broken_model_or_disk_stops_only_itself(tmp_path):
    jobs = [known_at(site(tmp_path, name), NOW_S) for name in ("model", "disk", "well")]
    (tmp_path / "sites/model/models/nowcast/000001").mkdir(parents=True)
    (tmp_path / "sites/disk").mkdir()
    (tmp_path / "sites/disk/forecasts").touch()
    model, disk, well = forecast_with_files("nowcast", jobs)
    assert (model.forecasts, well.problems) == ((), {})
    assert "manifest.json" in model.problems["nowcast"]
    assert "could not be saved" in disk.problems["nowcast"]
    assert by_zone(disk)["ahead"].watch == by_zone(well)["ahead"].watch is not None


@pytest.fixture(scope="module")
def onset(tmp_path_factory):
    return trained_onset(tmp_path_factory.mktemp("onset"))


def with_onset_and_a_broken_model(config, onset, name):
    ModelStore(config.state_dir / "models").install(onset)
    (config.state_dir / "models" / name / "000002").mkdir(parents=True)
    return forecast(with_frames(known_at(config, NOW_S)))


WITHOUT = [
    ("echo", ["strikes", "wrf"], ["nowcast", "onset"]),
    ("onset", ["strikes", "radar"], ["nowcast", "echo", "carrying"]),
    ("nowcast", ["radar", "wrf"], ["echo", "onset"]),
]


@pytest.mark.parametrize(("name", "inputs", "models"), WITHOUT)
def test_a_model_that_is_off_is_not_even_loaded(tmp_path, onset, name, inputs, models):
    config = site(tmp_path, forecast={"off": [name]})
    outcome = with_onset_and_a_broken_model(config, onset, name)
    assert (made_from(outcome), faults(config, outcome)) == ((inputs, models), {})


@pytest.mark.parametrize(("name", "inputs", "models"), WITHOUT)
def test_a_broken_network_leaves_the_rest_of_the_nowcast(tmp_path, onset, name, inputs, models):
    config = site(tmp_path)
    outcome = with_onset_and_a_broken_model(config, onset, name)
    assert made_from(outcome) == (inputs, models)
    assert outcome.forecasts[-1].source == "outlook"
    assert f"leaves out the {name} model" in faults(config, outcome)["forecast"]


def test_radar_that_lowers_a_chance_delays_no_level(tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "with_radar", lambda chance, *_: chance / 100)
    known = known_at(site(tmp_path), NOW_S)
    plain, lowered = by_zone(forecast(known)), by_zone(forecast(with_frames(known), ["nowcast"]))
    assert lowered["ahead"] == plain["ahead"] and plain["ahead"].warning
    assert lowered["aside"].inputs == ["strikes", "radar"]


def test_a_failed_gpu_is_a_fault_and_costs_no_forecast(tmp_path, monkeypatch):
    def broken(*_):
        raise RuntimeError("CUDA out of memory")

    monkeypatch.setattr(devices, "_on_gpu", broken)
    devices._load.cache_clear()
    sites = [site(tmp_path, name, forecast={"device": "cuda"}) for name in ("farm", "other")]
    expected = forecast(known_at(site(tmp_path, forecast={"device": "cpu"}), NOW_S))
    for count in (1, 2):
        [outcome, *_] = forecast_batch("nowcast", [known_at(one, NOW_S) for one in sites[:count]])
        assert outcome.forecasts == expected.forecasts
        assert faults(sites[0], outcome)["forecast"] == (
            "forecasts run on the CPU, as the GPU failed: RuntimeError: CUDA out of memory"
        )
    devices._load.cache_clear()


def test_a_gpu_that_kills_the_process_is_left_for_the_cpu(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(service, "_WORKER", ForecastWorker(die_on_the_gpu))
    settings = {"every": "1 s", "device": "cuda"}
    config = site(tmp_path, broker={"port": mosquitto.port}, forecast=settings)
    with Lockstep(config, NOW_S, ["forecast"]) as lockstep:
        lockstep.step(NOW_S, strike_reports("network", STORM, [(NOW_S - 3600, NOW_S)]))
        assert wait_for(lambda: lockstep.step(NOW_S, []).recorded)[0].source == "nowcast"
        assert "forecasts run on the CPU" in lockstep.hub.view.faults["forecast"]


def test_switching_off_the_only_model_for_the_feeds_is_no_fault(tmp_path):
    config = site(tmp_path, forecast={"off": ["nowcast"]})
    outcome = forecast(known_at(config, NOW_S))
    assert (outcome.forecasts, faults(config, outcome)) == ([], {})


@pytest.mark.parametrize("name", ["onsett", "thunder", "azad"])
def test_off_takes_only_the_models_that_a_hub_runs(tmp_path, name):
    with pytest.raises(ValidationError, match=f"{name} is not .* onset, first-flash, lightnet"):
        site(tmp_path, forecast={"off": ["hstn", "essa", name]})


def test_a_bug_in_a_model_logs_its_traceback_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Model, "run", lambda *_, **__: 1 / 0)
    config = site(tmp_path, "buggy", forecast={"device": "cpu"})
    for _ in range(2):
        assert "ZeroDivisionError" in faults(config, forecast(known_at(config, NOW_S)))["forecast"]
    [record] = [record for record in caplog.records if record.levelno == logging.ERROR]
    assert (record.message, record.exc_info[0]) == ("buggy: nowcast failed", ZeroDivisionError)


def test_zones_too_far_apart_get_one_fault_that_says_what_to_do(tmp_path):
    zones = [{"name": "here", **circle(HERE)}, {"name": "far", **circle(east_of_here(8200))}]
    config = site(tmp_path, zone=zones)
    (config.state_dir / "models" / "lu" / "000001").mkdir(parents=True)
    assert faults(config, as_the_hub_does(known_at(config, NOW_S))) == {
        "forecast": "the zones reach over 4,000 km from their middle, too far for a forecast:"
        " put them in separate sites, or set enabled = false under [forecast]"
    }


def test_grids_are_kept_for_as_long_as_the_config_says(tmp_path):
    job = known_at(site(tmp_path, forecast={"keep": "1 h"}), NOW_S)
    (folder := tmp_path / "sites/farm/forecasts").mkdir(parents=True)
    for ago_s in range(100, 7200, 100):
        (folder / f"{to_datetime(NOW_S - ago_s):%Y%m%dT%H%M%SZ}-nowcast.nc").touch()
    as_the_hub_does(job)
    assert len(list(folder.iterdir())) == 37


def test_a_method_that_kills_the_process_does_not_silence_the_nowcast(
    tmp_path, mosquitto, monkeypatch
):
    monkeypatch.setattr(service, "_WORKER", ForecastWorker(die_on_essa))
    config = site(tmp_path, broker={"port": mosquitto.port}, forecast={"every": "1 s"})
    (config.state_dir / "models" / "essa" / "000001").mkdir(parents=True)
    with Lockstep(config, NOW_S, ["forecast"]) as lockstep:
        lockstep.step(NOW_S, strike_reports("network", STORM, [(NOW_S - 3600, NOW_S)]))
        wait_for(
            lambda: (
                lockstep.step(NOW_S, []) and "rests" in lockstep.hub.view.faults.get("methods", "")
            )
        )
        made = wait_for(lambda: lockstep.step(NOW_S, []).recorded)
        assert made[0].source == "nowcast"
        assert list(lockstep.hub.view.faults) == ["methods"]


def test_a_running_hub_stores_publishes_and_heeds_its_forecast_process(tmp_path, mosquitto):
    config = site(tmp_path, broker={"port": mosquitto.port}, forecast={"every": "1 s"})
    heard = []
    with (
        Link(config.brokers[0], ["fulmen/v1/farm/zone/ahead/forecast"], heard.append),
        Lockstep(config, NOW_S, ["forecast"]) as lockstep,
    ):
        far = travelling_storm(east_km=-28)
        lockstep.step(NOW_S, strike_reports("network", far, [(NOW_S - 3600, NOW_S)]))

        def stored():
            lockstep.step(NOW_S, [])
            with lockstep.hub.engine.connect() as connection:
                return heard and list(recorded(connection, "farm", kinds=["forecast"]))

        (_, first), *_ = wait_for(stored)
        state = lockstep.hub.view.zones["ahead"]
    assert json.loads(heard[0].payload)["watch"] == first.watch
    assert state.level is Level.WARNING
    assert [reason.rule for reason in state.reasons] == ["nowcast_forecast_warning", "forecast"]
    assert (state.reasons[0].text, state.reasons[0].model) == (first.warning, first.model)
