import json

import pytest
import xarray

from fulmen.evaluation.playback import strike_reports
from fulmen.evaluation.replay import Lockstep
from fulmen_core.alerts import Level
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.link import Link
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.viewer import Viewer
from fulmen_hub.forecast.job import ForecastJob, run_jobs
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.queries import recorded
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


def job_at(config, now_s):
    """The feed reports through NOW_S, and then no more."""
    then, now = Instant(NOW_S, NOW_S), Instant(now_s, now_s)
    hub = Site(config, then)
    viewer = Viewer(hub)
    viewer.note(hub.step(strike_reports("network", STORM, [(NOW_S - 3600, NOW_S)]), then))
    hub.step([], now)
    return ForecastJob.of(config, viewer.view(now, now))


def by_zone(outcome):
    return {forecast.zone: forecast for forecast in outcome.forecasts}


def test_only_the_zone_in_the_storms_path_gets_a_watch(tmp_path):
    [outcome] = run_jobs([job_at(site(tmp_path), NOW_S)])
    ahead, aside = by_zone(outcome).values()
    assert ahead.watch.endswith("chance of lightning within 8 km in 30 min, going by strikes")
    assert list(ahead.probability) == [10, 20, 30, 40, 50, 60]
    assert (aside.watch, outcome.problem) == (None, None)
    [path] = tmp_path.glob("sites/farm/forecasts/*-nowcast.nc")
    with xarray.open_dataset(path) as grid:
        assert grid.time.item() == NOW_S * 1e9
        assert grid.p30.interp(x=0, y=0).item() == pytest.approx(ahead.value, abs=1e-3)


def test_a_wide_zone_takes_the_worst_of_its_ground(tmp_path):
    config = site(tmp_path, zone=[{"name": "wide", **circle(east_of_here(0, 50), "90 km")}])
    assert by_zone(run_jobs([job_at(config, NOW_S)])[0])["wide"].value > 0.9


def test_a_lagging_feed_does_not_end_the_storm_and_a_stale_one_is_left_out(tmp_path):
    config = site(tmp_path)
    prompt, lagging, stale = run_jobs([job_at(config, NOW_S + late_s) for late_s in (0, 540, 900)])
    assert by_zone(lagging)["ahead"].value == pytest.approx(
        by_zone(prompt)["ahead"].value, abs=0.01
    )
    assert not stale.forecasts
    assert "no feed has fresh data" in stale.problem


def test_a_zone_outside_the_feeds_area_gets_no_forecast(tmp_path):
    config = site(tmp_path, feed=[{"name": "network", "area": circle(HERE, "40 km")}])
    assert list(by_zone(run_jobs([job_at(config, NOW_S)])[0])) == ["ahead"]


def test_a_broken_model_or_disk_stops_only_itself(tmp_path):
    jobs = [job_at(site(tmp_path, name), NOW_S) for name in ("model", "disk", "well")]
    (tmp_path / "sites/model/models/nowcast/000001").mkdir(parents=True)
    (tmp_path / "sites/disk").mkdir()
    (tmp_path / "sites/disk/forecasts").touch()
    model, disk, well = run_jobs(jobs)
    assert (model.forecasts, well.problem) == ((), None)
    assert "manifest.json" in model.problem
    assert "could not be saved" in disk.problem
    assert by_zone(disk)["ahead"].watch == by_zone(well)["ahead"].watch is not None


def test_grids_are_kept_for_as_long_as_the_config_says(tmp_path):
    job = job_at(site(tmp_path, forecast={"keep": "1 h"}), NOW_S)
    (folder := tmp_path / "sites/farm/forecasts").mkdir(parents=True)
    for ago_s in range(100, 7200, 100):
        (folder / f"{to_datetime(NOW_S - ago_s):%Y%m%dT%H%M%SZ}-nowcast.nc").touch()
    run_jobs([job])
    assert len(list(folder.iterdir())) == 37


def test_a_running_hub_stores_publishes_and_heeds_its_forecast_process(tmp_path, mosquitto):
    config = site(tmp_path, broker={"port": mosquitto.port}, forecast={"every": "1 s"})
    heard = []
    with (
        Link(config.broker, ["fulmen/v1/farm/zone/ahead/forecast"], heard.append),
        Lockstep(config, NOW_S, ["forecast"]) as rig,
    ):
        far = travelling_storm(east_km=-28)
        rig.step(NOW_S, strike_reports("network", far, [(NOW_S - 3600, NOW_S)]))

        def stored():
            rig.step(NOW_S, [])
            with rig.hub.engine.connect() as connection:
                return heard and list(recorded(connection, "farm", kinds=["forecast"]))

        (_, first), *_ = wait_for(stored)
        state = rig.hub.view.zones["ahead"]
    assert json.loads(heard[0].payload)["watch"] == first.watch
    assert state.level is Level.WATCH
    assert (state.reasons[0].rule, state.reasons[0].model) == ("forecast", first.model)
