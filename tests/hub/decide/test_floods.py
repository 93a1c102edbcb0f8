"""A site under more strikes than it can keep one by one."""

import gc
import pickle
from dataclasses import replace

import numpy as np
import pytest

from fulmen_core.rules.inputs import Evidence
from fulmen_hub.decide import site as site_module
from fulmen_hub.decide.announcer import Announcer
from fulmen_hub.decide.changes import recall
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.ingest import feed_strikes, strike_queue
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages import recent_strikes
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.strikes import Answer, CheckedReport
from fulmen_hub.outputs.nearby import Storms
from fulmen_hub.status.zones import SiteLevels
from fulmen_hub.store.checkpoint_text import from_text, to_text
from fulmen_hub.upkeep import recall as read_back
from fulmen_models.readers.records import Strikes
from support.changes import DWELL, TICK, ChangingSite, cleared, feed, settings, zone
from support.continent import Continent
from support.sites import EPOCH_S, at, feed_report

WIDE_FEED = [feed(radius_km=400)]


def burst(count, east_km, end_s, spread_deg=0.01):
    """Strikes of the last second."""
    rng = np.random.default_rng(count)
    lat, lon = rng.normal(list(at(east_km).values()), spread_deg, (count, 2)).T
    time_s = np.sort(rng.uniform(end_s - 1, end_s, count))
    return Strikes(time_s, lat, lon, np.zeros(count, bool), np.zeros(count))


def answer(site, strikes):
    return Answer("net", "burst", strikes, (site.now.wall_s - TICK, site.now.wall_s))


@pytest.mark.parametrize("spread_deg", [0.05, 20])
def test_a_flood_is_bounded_and_still_counted(monkeypatch, spread_deg):
    monkeypatch.setattr(recent_strikes, "MOST_PER_MINUTE", 200)
    recent = RecentStrikes()
    for second in range(1, 121):
        strikes = burst(100 + second, 0, EPOCH_S + second, spread_deg)
        recent = recent.followed_by(RecentStrikes.of([("net", strikes)], EPOCH_S + second))
    kept = recent.since()
    assert 200 < len(recent) == len(kept) <= 400
    assert kept.count.sum() == sum(range(101, 221)) and kept.time_s[-1] == strikes.time_s[-1]


def test_a_flood_pushes_out_no_lightning_elsewhere(monkeypatch):
    monkeypatch.setattr(recent_strikes, "MOST_PER_MINUTE", 200)
    lone, flood = burst(3, 0, EPOCH_S + 1), burst(5000, 200, EPOCH_S + 30)
    kept = RecentStrikes.of([("net", lone), ("net", flood)], EPOCH_S + 30).since()
    assert kept[:3].listed() == lone.listed() and kept.count[:3].tolist() == [1, 1, 1]


def test_strikes_from_the_future_are_forgotten_like_any_other():
    recent = RecentStrikes.of([("net", burst(3, 0, EPOCH_S + 80_000))], EPOCH_S)
    assert (len(recent.kept(EPOCH_S)), len(recent.kept(EPOCH_S + 60))) == (3, 0)


def test_strikes_reach_another_process_with_their_extents_and_counts():
    counted = RecentStrikes.of([("net", burst(3, 0, EPOCH_S))], EPOCH_S).since()
    for extent in ((), ((1.0, 2.0),)):
        counted.extent[1] = extent
        copy = pickle.loads(pickle.dumps(counted))
        assert copy.listed() == counted.listed() and copy.count.tolist() == [1, 1, 1]


def test_distant_strikes_become_no_objects_and_still_judge_a_new_zone(monkeypatch):
    site, made = cleared(settings(feeds=WIDE_FEED)), []
    with monkeypatch.context() as patch:
        patch.setattr(feed_strikes, "Evidence", lambda *given, **_: made.append(given))
        site.step(answer(site, burst(500, 150, site.now.wall_s)))
    assert not made
    site.change(settings(zone(), zone("far", 150), feeds=WIDE_FEED))
    assert site.levels == {"pitch": "clear", "far": "warning"}


def test_a_storm_over_a_zone_leaves_no_object_for_each_strike():
    def objects():
        return sum(type(one) is Evidence for one in gc.get_objects())

    site, before = cleared(settings()), objects()
    site.step(answer(site, burst(900, 0, site.now.wall_s)))
    assert site.levels["pitch"] == "warning" and objects() - before < 5


def test_the_strikes_of_a_feed_that_is_out_of_service_raise_nothing():
    site = cleared(settings())
    site.site.overrides.out_of_service_until_s["net"] = site.now.mono_s + 60
    site.step(answer(site, burst(50, 0, site.now.wall_s)))
    assert site.levels["pitch"] != "warning"


@pytest.mark.parametrize("east_km", [15, 150])
def test_a_hub_that_must_drop_strikes_says_so_and_clears_nothing(monkeypatch, east_km):
    monkeypatch.setattr(strike_queue, "MOST_WAITING", 100)
    monkeypatch.setattr(site_module, "MOST_STRIKES_PER_STEP", 10)
    site = cleared(settings(zone(), zone("quiet", -100), feeds=WIDE_FEED))
    for count in range(60, 70):
        site.step(answer(site, burst(count, east_km, site.now.wall_s)))
    assert len(site.site.intake.checks["net"]._queue) <= 100
    assert "cannot keep up" in site.view.faults["feed net input"]
    site.settle()
    site.run(DWELL - TICK)
    assert site.levels["quiet"] == "unknown"
    site.run(3 * TICK)
    assert site.levels["quiet"] == "clear"


def test_a_strike_on_a_calm_zone_passes_the_newer_strikes_of_a_storm(monkeypatch):
    monkeypatch.setattr(site_module, "MOST_STRIKES_PER_STEP", 10)
    site = cleared(settings(zone(), zone("quiet", -100), feeds=WIDE_FEED))
    lots = [burst(count, km, site.now.wall_s) for count, km in ((1, -100), (500, 0), (501, 0))]
    site.step(*(answer(site, strikes) for strikes in lots))
    assert site.levels == {"pitch": "warning", "quiet": "warning"}


def test_a_restart_reads_only_the_end_of_a_flood_and_only_a_new_zone_waits(monkeypatch):
    monkeypatch.setattr(read_back, "MOST_KEPT", 100)
    site, read, real = cleared(settings(feeds=WIDE_FEED), stored=True), [], recall.strike_evidence
    monkeypatch.setattr(
        recall, "strike_evidence", lambda one, *more: read.append(one.strikes) or real(one, *more)
    )
    for count in range(80, 80 + DWELL // TICK):
        site.tick()
        site.step(answer(site, burst(count, 150, site.now.wall_s)))
    # A row begins where its first strike was known, so at least the last minute is read.
    site.restart(settings(zone(), zone("new", 60), feeds=WIDE_FEED))
    site.tick()
    assert 0 < sum(map(len, read)) <= 2 * 60 / TICK * count
    assert site.levels == {"pitch": "clear", "new": "unknown"}


@pytest.fixture(scope="module")
def stormy():
    """A site of 150 zones, and the builder of its views, after three seconds of storms."""
    land = Continent(150)
    site = ChangingSite(land.config())
    views = ViewBuilder(site.site)
    strikes = land.strikes(EPOCH_S - 3, EPOCH_S, 300)
    for item in (feed_report(EPOCH_S - 3600, EPOCH_S), CheckedReport(feed="net", strikes=strikes)):
        site.now_s += 1
        views.note(site.step(item))
    return site, views, strikes


def test_a_large_sites_view_describes_no_zone_again(stormy, monkeypatch):
    site, views, _ = stormy
    views.note_saved(saved := checkpoint_of(site.site, site.now))
    monkeypatch.delattr(Announcer, "describe")
    view = views.view(site.now, site.now)
    assert {name: state.level for name, state in view.zones.items()} == site.levels
    assert view.past.saved is saved and {"clear", "warning"} <= set(site.levels.values())


def test_a_large_checkpoint_is_stored_small_and_its_damage_is_noticed(stormy, monkeypatch):
    monkeypatch.setattr("fulmen_hub.store.checkpoint_text._LONGEST_PLAIN", 1000)
    saved = checkpoint_of(stormy[0].site, stormy[0].now)
    text, plain = to_text(saved), saved.model_dump_json()
    assert len(text) < len(plain) / 3 and from_text(text) == from_text(plain)
    assert from_text(text[:-40]).forgotten and not from_text(text).forgotten


def test_the_figures_for_machines_are_those_of_measuring_every_strike(stormy):
    site, views, strikes = stormy
    view, storms, struck = views.view(site.now, site.now), Storms(), 0
    for one in view.config.zones:
        away_km = one.distances_km(strikes.lat, strikes.lon, np.inf)
        within_km = away_km[away_km - strikes.uncertainty_km <= one.watch_radius_km]
        found = storms.near(SiteLevels(view, view.zones, live=True), one.name)
        assert found.count == len(within_km)
        assert found.distance_km == pytest.approx(min(within_km, default=None))
        struck += bool(one.polygon and found.count)
    assert struck > 3


def test_there_are_no_figures_until_the_stored_strikes_have_been_read_back(stormy):
    site, views, _ = stormy
    view = views.view(site.now, site.now)
    view = replace(view, strikes=replace(view.strikes, whole_since_s=EPOCH_S - 60))
    assert Storms().near(SiteLevels(view, view.zones, live=True), "z7") is None
