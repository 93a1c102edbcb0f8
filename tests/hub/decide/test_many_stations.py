"""A network of thousands of mills: no step does the work of all, and none of them is left out."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fulmen_core.geometry import Place, great_circle_km
from fulmen_core.messages import Detection
from fulmen_core.rules.inputs import EvidenceKind
from fulmen_hub.decide import checkpoint, station_view
from fulmen_hub.decide.ingest import gain
from fulmen_hub.decide.ingest.field_watch import MILLS_AT_ONCE, FieldWatch
from fulmen_hub.decide.locate import kriging
from fulmen_hub.decide.locate.flashes import GATHER_S, FlashLocator, Sighting
from fulmen_hub.messages.actions import Action
from fulmen_models.field.neighbours import WATCH_PROBABILITY, Neighbours
from support.sites import Bench, Mill, at, away, hub_config


def grid(count, apart_km):
    side = math.isqrt(count)
    return {f"s{n}": away(apart_km * (n % side), apart_km * (n // side)) for n in range(count)}


def test_field_watch_in_turns_raises_what_one_weighing_of_all_the_mills_would():
    mills, rng = grid(400, 8.0), np.random.default_rng(0)
    own, field = rng.uniform(0.01, 0.3, len(mills)), rng.normal(0, 300, len(mills))
    own[::7] = np.nan
    watch = FieldWatch(mills, lambda *_: True)
    assert not list(watch.step(0.0))
    for name, chance, v_per_m in zip(mills, own, field, strict=True):
        if not np.isnan(chance):
            watch.hear_mean(name, v_per_m, 0.0)
            watch.hear_probability(Detection.model_construct(station=name, value=chance), 0.0)
    steps = [list(watch.step(number / 30)) for number in range(1, 50)]
    chances = Neighbours(mills).probability(own[None], field[None])[0]
    expected = {
        f"{name}/mill": chance
        for name, chance in zip(mills, chances, strict=True)
        if chance >= WATCH_PROBABILITY
    }
    raised = {one.source: one.value for step in steps for one in step}
    assert raised == pytest.approx(expected, abs=1e-4) and 100 < len(raised) < 340
    assert max(map(len, steps)) <= MILLS_AT_ONCE


def test_a_mills_neighbours_are_the_nearest_also_across_the_date_line():
    places = {"a": Place(70, 179.9), "b": Place(70.1, -179.9), "far": Place(70, 178)}
    assert Neighbours(places).around("b") == ["b", "a"]


@given(st.lists(st.sampled_from([0.0, 0.5, 1.0, 7.0]), max_size=30))
def test_a_mills_peak_is_that_of_the_window(levels):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gain, "WINDOW_MINUTES", 4)
        network = gain.NetworkGain(1.0)
        for minute, level in enumerate(levels, 1):
            network.hear("a", level)
            network.step(60.0 * minute)
            assert network.peaks == {"a": max(levels[:minute][-4:])}


def test_a_field_too_weak_for_one_zone_still_raises_a_keener_one():
    zones = [{"name": "pitch", **at(0)}, {"name": "keen", **at(1), "watch_field": "150 V/m"}]
    bench = Bench(hub_config(zones=zones))
    assert bench.run(2, Mill(), field=200) == {"unknown"}
    assert bench.site.rules.zones["keen"].level == "warning"


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("rlhsn")), max_size=25))
def test_a_checkpoint_that_was_made_in_parts_is_the_one_that_would_be_made_at_once(happenings):
    bench, mills = Bench(hub_config(stations="ab")), {name: Mill(name) for name in "ab"}
    for name, what in happenings:
        if what in "rl":
            bench.run(2, mills[name], lose=[] if what == "l" else None)
        elif what == "h":
            bench.step(mills[name].agent.health(mills[name].clock(bench.now_s + 1)))
        elif what == "n":
            mills[name] = Mill(name, now_s=bench.now_s)
        else:
            checkpoint.save_stations(bench.site, name)
    in_parts = bench.saved()
    for ledger in bench.site.intake.stations.values():
        ledger.saved = None
    assert in_parts.stations == bench.saved().stations


def test_station_views_are_made_in_turns_but_an_action_shows_at_once(monkeypatch):
    monkeypatch.setattr(station_view, "FEW_STATIONS", 2)
    monkeypatch.setattr(station_view, "STATIONS_PER_S", 2)
    bench = Bench(hub_config(stations="abcdefgh"))
    views = station_view.StationViews(bench.site)
    first = views.at(bench.now)
    bench.run(2, *map(Mill, "abcdefgh"))
    assert [one.covering for one in views.at(bench.now).values()] == [True] * 4 + [False] * 4
    bench.now_s += 2
    assert all(one.covering for one in views.at(bench.now).values())
    assert not any(one.covering for one in first.values())
    bench.step(Action(kind="out_of_service", by="ana", source="h", duration_s=600))
    assert not views.at(bench.now)["h"].covering


@pytest.mark.parametrize(("count", "apart_km"), [(1600, 1.0), (1600, 90.0), (4, 2500.0)])
def test_one_strong_mill_shows_on_the_map_of_any_network(count, apart_km):
    mills = grid(count, apart_km)
    maps = kriging.kriging_for(mills)
    assert len(maps._sites_km) <= kriging.MOST_SITES
    calm = dict.fromkeys(mills, 120.0)
    assert not maps.update(calm, 0.0).threats
    made = maps.update(calm | {"s3": -1200.0}, 1.0)
    [threat], mill = made.threats, mills["s3"]
    miss_km = great_circle_km(threat.centre.lat, threat.centre.lon, mill.lat, mill.lon)
    assert miss_km < 5 + 2 * np.diff(made.axis_km)[0]


def test_flashes_at_one_moment_in_two_storms_each_warn():
    step = Detection.model_construct(kind="step", value=2000.0)
    sightings = [Sighting(f"s{km}", away(km), step, 100.0) for km in (0, 900, 3, 903)]
    locator = FlashLocator()
    locator.step(sightings, 100.0)
    evidence, flashes = locator.step([], 100.0 + GATHER_S)
    assert {one.sources for one in flashes} == {("s0/mill", "s3/mill"), ("s900/mill", "s903/mill")}
    assert [one.kind for one in evidence] == [EvidenceKind.STRIKE] * 2
