"""A wide site is forecast in tiles, and no zone can tell."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray

import fulmen
from fulmen_core.area import Area
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.geometry import Place, Plane
from fulmen_core.supervisor import JobEnded
from fulmen_hub.console.map_layers import MapBuilder
from fulmen_hub.forecast import service
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import faults_of, forecast, forecast_batch
from fulmen_hub.forecast.situation import Situation, StrikeCoverage
from fulmen_hub.forecast.tiles import SQUARE_CELLS, site_tiles
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import FeedView
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.records import CountedStrikes, Strikes
from support.storms import HERE, NOW_S, travelling_storm

MIDDLE = Place(44, -73)
NONE = Strikes.merged([])
NAMES = ["nowcast", "first-flash"]


def point(name, plane, east_km, north_km):
    lat, lon = plane.to_degrees(east_km, north_km)
    return {"name": name, "lat": float(lat), "lon": float(lon)}


def storm_at(plane, east_km, north_km):
    """It heads east, and is 25 km short of that place."""
    storm = travelling_storm()
    x_km, y_km = Plane(HERE).to_km(storm.lat, storm.lon)
    lat, lon = plane.to_degrees(east_km + x_km, north_km + y_km)
    return replace(storm, lat=lat, lon=lon)


def echo(grid, east_km, north_km, km2=200):
    away_km2 = np.add.outer((grid.north_km - north_km) ** 2, (grid.east_km - east_km) ** 2)
    return 50 * np.exp(-away_km2 / km2).astype("f4")


class WideSite:
    """Zones at the ends of 2,200 km. `corner_km` is where four squares meet, if it is `tall`."""

    def __init__(self, folder, middle=MIDDLE, tall=False):
        self._folder, around = folder, Plane(middle)
        self._feeds = [
            {"name": "net", "area": {"lat": middle.lat, "lon": middle.lon, "radius": "2000 km"}},
            {"name": "radar", "kind": "radar", "folder": folder},
        ]
        # Near a pole the ends' own maps are turned, and 2,200 km would fit on a diagonal.
        east_km, north_km = 1450 if middle.lat > 70 else 1100, 300 if tall else 60
        self.ends = [
            point("west", around, -east_km, -north_km),
            point("east", around, east_km, north_km),
        ]
        self.grid = grid = site_grid(self.config(self.ends).zones)
        row = SQUARE_CELLS if tall else grid.shape[0] // 2
        self.corner_km = grid.east_km[0] + 8 * SQUARE_CELLS, grid.north_km[row]

    def config(self, zones):
        table = {"site": "wide", "data_dir": self._folder, "zone": zones, "feed": self._feeds}
        return HubConfig.model_validate(table)

    def with_zones(self, *zones):
        config = self.config([*self.ends, *zones])
        assert site_grid(config.zones) == self.grid
        return config

    def point(self, name, east_km, north_km=0.0):
        return point(name, self.grid.plane, *np.add(self.corner_km, (east_km, north_km)))

    def polygon(self, name, west_km, east_km, half_height_km=10):
        corners = [(west_km, -1), (east_km, -1), (east_km, 1), (west_km, 1)]
        points = [self.point("", x_km, side * half_height_km) for x_km, side in corners]
        return {"name": name, "polygon": [[one["lat"], one["lon"]] for one in points]}

    def storm(self, east_km, north_km=0.0):
        return storm_at(self.grid.plane, *np.add(self.corner_km, (east_km, north_km)))

    def echo(self, east_km, km2=200):
        return echo(self.grid, self.corner_km[0] + east_km, self.corner_km[1], km2)


def known(config, strikes, frames=None):
    return Situation(config, NOW_S, strikes, [StrikeCoverage(NOW_S - 7200, NOW_S)], frames or {})


def by_zone(forecasts):
    return {one.zone: one for one in forecasts}


def levels(one):
    return bool(one.watch), bool(one.keeps_warning), bool(one.warning)


@pytest.mark.parametrize(
    ("middle", "tall"),
    [(MIDDLE, True), (Place(-17, 180), False), (Place(82, 30), False)],
    ids=["a corner, with radar", "the date line", "the far north"],
)
def test_tiles_give_what_one_whole_grid_gives_and_nearly_what_a_zone_gets_alone(
    tmp_path, middle, tall
):
    site = WideSite(tmp_path, middle, tall)
    around = [site.point(f"z{x}-{y}", x - 3, y - 3) for x in (0, 6, 30) for y in (0, 6)]
    on_edge = site.point("astride", 0) | {"radius": "5 km"}
    config = site.with_zones(*around, on_edge, site.polygon("long", -150, 150))
    # The storms further off steer the near one, and lie in some windows only.
    storms = [site.storm(0), site.storm(-260, 40), site.storm(330, -30), site.storm(520)]
    radar = [
        SiteFrame(NOW_S - s, NOW_S - s, {"dbz": site.echo(-25 - s / 72)}) for s in (1200, 600, 0)
    ]
    situation = known(config, Strikes.merged(storms), {"radar": radar} if tall else {})
    tiled = by_zone(forecast(situation, ["nowcast"]).forecasts)
    whole = by_zone(forecast_batch("nowcast", [situation])[0].forecasts)

    astride = [tile for tile in site_tiles(config.zones) if len(config.zones) - 2 in tile.zones]
    assert len(astride) == (4 if tall else 2)
    assert tiled.keys() == whole.keys() == {zone.name for zone in config.zones}
    assert tiled["astride"].warning and tiled["long"].warning and not tiled["west"].watch
    assert ("radar" in tiled["astride"].inputs) == tall
    for name, one in whole.items():
        assert tiled[name].probability == pytest.approx(one.probability, abs=2e-4)
        assert levels(tiled[name]) == levels(one)
    if not tall:
        # Alone it has cells of its own, which lie a little apart and point another way.
        [alone] = forecast(known(site.config([on_edge]), situation.strikes), ["nowcast"]).forecasts
        assert tiled["astride"].probability == pytest.approx(alone.probability, abs=0.05)


class Running:
    """The service's rounds on a wide site, with the process's work done in this one."""

    def __init__(self, site, config, strikes, monkeypatch):
        self.config, self.now_s, self.log = config, 0.0, []
        recent = RecentStrikes.of([("net", strikes)], NOW_S)
        self.view = SimpleNamespace(
            now=Instant(NOW_S, NOW_S),
            feeds={"net": FeedView([(NOW_S - 7200, NOW_S)], None)},
            strikes=recent,
            strikes_in_service=recent,
        )
        self.frames = FrameFolder(config.state_dir / "frames", site.grid)
        self.tiles = list(site_tiles(config.zones))
        self.during = lambda name, number: None
        self._service = service.SiteForecasts(self, threading.Event(), lambda: self.now_s)
        monkeypatch.setattr(service, "_WORKER", self)

    def run(self, name, situation, stop, alone):
        self.log.append((name, number := self.tiles.index(situation.tile)))
        self.during(name, number)
        return forecast_with_files(name, [situation])[0]

    def submit(self, made):
        self.log.append(made)

    def faults_of_a_round(self):
        self.log.clear()
        outcome = self._service.make_round(self.config, NAMES, ())
        return [one.problem for one in faults_of(self.config, outcome) if one.problem]

    def made(self, zone):
        return [one for one in self.log if getattr(one, "zone", None) == zone]


@pytest.fixture
def site(tmp_path):
    return WideSite(tmp_path)


def test_only_stormy_tiles_run_the_network_and_the_map_gets_one_small_grid(site, monkeypatch):
    config = site.with_zones(site.point("town", -200))
    hub = Running(site, config, site.storm(-200), monkeypatch)
    widths, real = [], Model.run
    monkeypatch.setattr(
        Model, "run", lambda self, **x: widths.append(x["frames"].shape[-1]) or real(self, **x)
    )
    assert hub.faults_of_a_round() == []
    assert len(hub.tiles) == 3 and sum(width > 48 for width in widths) == 1
    [town], [calm] = hub.made("town"), hub.made("east")
    [alone] = forecast(known(site.config(site.ends[1:]), NONE), ["nowcast"]).forecasts
    assert town.warning and calm.probability == alone.probability

    [path] = (config.state_dir / "forecasts").iterdir()
    assert path.stat().st_size < 1.2 * np.prod(site.grid.shape)
    with xarray.open_dataset(path) as grid:
        x_m, y_m = 1000 * np.add(site.corner_km, (-200, 0))
        assert grid.p30.interp(x=x_m, y=y_m).item() == pytest.approx(town.value, abs=0.01)
    bands = MapBuilder(config).build(NOW_S, {}, {}, None, []).layers["forecast"].bands
    assert [len(band.rings) for band in bands] == [2, 2, 1]


def test_a_zone_over_two_tiles_is_warned_at_once_and_called_calm_only_by_both(site, monkeypatch):
    config = site.with_zones(site.polygon("long", -300, 300))
    hub = Running(site, config, site.storm(-250), monkeypatch)
    hub.faults_of_a_round()
    [warned] = hub.made("long")
    assert warned.warning and hub.log.index(warned) < hub.log.index(("nowcast", 2))

    def hang(name, number):
        if (name, number) == ("nowcast", 1):
            raise JobEnded("its process hung for 45 s")

    hub.view.strikes_in_service, hub.during = RecentStrikes(), hang
    hub.faults_of_a_round()
    hub.faults_of_a_round()
    assert hub.faults_of_a_round() == [
        "no forecast could be made: its process hung for 45 s, twice in a row, so it rests for"
        " 10 min (zone long)"
    ]
    assert hub.made("west") and hub.made("east") and not hub.made("long")


def test_a_slow_round_is_a_fault_and_holds_back_no_first_flash_or_new_strike(site, monkeypatch):
    config = site.with_zones(site.point("town", -1), site.point("next", 200))
    hub = Running(site, config, NONE, monkeypatch)

    def slow(name, number):
        hub.now_s += 40 * (name == "nowcast")
        if (name, number) == ("nowcast", 0):
            # Across the edge of the town's square, where nothing has flashed.
            core = SiteFrame(NOW_S, NOW_S, {"minus10c_dbz": site.echo(6, km2=60)})
            hub.frames.add("radar", core, NOW_S, 1200)
            hub.view.strikes_in_service = RecentStrikes.of([("net", site.storm(200))], NOW_S)

    hub.during = slow
    [fault] = hub.faults_of_a_round()
    assert "all the tiles take longer than every = 120 s" in fault
    sign = hub.made("town")[0]
    assert sign.source == "first-flash" and hub.log.index(sign) < hub.log.index(("nowcast", 1))
    assert hub.made("next")[0].warning
    hub.during, hub.view.strikes_in_service = lambda *_: None, RecentStrikes()
    assert hub.faults_of_a_round() == []


def test_every_tile_finds_the_same_lag(site):
    config, storm = site.with_zones(), site.storm(0)
    late = Situation(config, NOW_S + 300, storm, [StrikeCoverage(NOW_S - 7200, NOW_S - 200)])
    lags_s = {late.in_tile(tile).scene().strike_lag_s for tile in site_tiles(config.zones)}
    assert lags_s == {late.scene().strike_lag_s} == {312}


def test_a_prompt_feed_in_the_west_does_not_end_the_storm_of_a_late_one_in_the_east(site):
    config, storm = site.with_zones(site.point("town", 0)), site.storm(0)
    west, middle = (Area(lat=z.lat, lon=z.lon, radius="400 km") for z in config.zones[::2])
    late, now_s = StrikeCoverage(NOW_S - 7200, NOW_S, middle), NOW_S + 600
    alone, beside = (
        by_zone(forecast(Situation(config, now_s, storm, feeds), ["nowcast"]).forecasts)["town"]
        for feeds in ([late], [late, StrikeCoverage(NOW_S - 7200, now_s, west)])
    )
    assert beside.warning and beside.probability == alone.probability


def test_a_replay_of_a_wide_site_warns_before_the_first_strike_is_near(site):
    town, storm = site.point("town", 0), site.storm(0)
    zones = {one["name"]: (one["lat"], one["lon"]) for one in [*site.ends, town]}
    table = pd.DataFrame({"lat": storm.lat, "lon": storm.lon})
    table["time"] = pd.to_datetime(storm.time_s, unit="s", utc=True)
    changes = fulmen.replay(strikes=table[-80:], zones=zones, end=to_datetime(NOW_S + 60))
    warned = changes[changes.level == "warning"]
    assert list(warned.zone) == ["town"] and "may strike soon" in str(warned.reasons.iloc[0])


def test_a_tile_gets_the_outlook_of_its_own_part_of_a_run(site):
    config = site.with_zones(site.point("town", 0))
    run = [SiteFrame(NOW_S + s, NOW_S, {"lpi": site.echo(0)}) for s in (0, 1800, 3600)]
    made = by_zone(forecast(known(config, NONE, {"wrf": run}), ["outlook"]).forecasts)
    assert (made["town"].lpi_j_per_kg[60], made["west"].lpi_j_per_kg[60]) == (50, 0)


def test_a_row_that_stands_for_several_strikes_counts_as_all_of_them(site):
    storm = site.storm(0)
    merged = CountedStrikes(**vars(storm), count=np.full(len(storm), 3.0))
    one, each = (
        Scene(site.grid, NOW_S, strikes).dots(0, 3600).aged(0, 900)
        for strikes in (merged, Strikes.merged([storm] * 3))
    )
    assert np.array_equal(one.counts(site.grid.shape), each.counts(site.grid.shape))
    assert one.fading(300).sum() == pytest.approx(each.fading(300).sum())
