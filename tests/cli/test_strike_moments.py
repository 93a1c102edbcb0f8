"""A replay leaves out the ticks of strikes that change no level, and must give the same events."""

from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import recording_of
from fulmen.evaluation.replay import replay
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.readers.records import Strikes
from support.globe import ORIGINS, moved, on_the_edge, shapes

START_S, LENGTH_S = 1.8e9, 900


def site_of(zones):
    named = [{"name": f"z{number}", **zone} for number, zone in enumerate(zones)]
    return HubConfig.model_validate({"site": "s", "forecast": {"enabled": False}, "zone": named})


def strikes_of(rng, site, count, km):
    """In bursts, so that several fall within a second. Some lie on a ring, and some are wide."""
    origin = site.zones[0].centre
    bursts_s = rng.uniform(-100, LENGTH_S, count // 3)
    time_s = np.sort(START_S + rng.choice(bursts_s, count) + rng.uniform(0, 2, count)).round(1)
    places = [moved(origin, *rng.uniform(-km, km, 2)) for _ in range(count)]
    extent = np.empty(count, object)
    extent.fill(())
    for number in range(0, count, 10):
        zone = site.zones[number % len(site.zones)]
        extent[number] = ((places[number].lat, places[number].lon),)
        places[number] = on_the_edge(zone, zone.warning_radius_km, number, 0.0)
    lat, lon = np.transpose([(at.lat, at.lon) for at in places])
    return Strikes(
        time_s, lat, lon, rng.random(count) < 0.5, rng.choice([0, 0, 3.0], count), extent
    )


def events(recording, **options):
    return [
        event.model_dump(exclude={"seq"})
        for event in replay(recording.config, playback(recording, **options))
    ]


@settings(max_examples=20)
@given(st.data(), st.sampled_from(ORIGINS), st.integers(0, 2**32), st.sampled_from([0, 17]))
def test_the_events_are_those_of_a_tick_for_each_strike(data, origin, seed, delay_s):
    rng = np.random.default_rng(seed)
    site = site_of(
        shape | {"dwell": f"{rng.choice([60, 100])} s", "in_cloud": bool(rng.integers(2))}
        for shape in data.draw(st.lists(shapes(origin, 20, [2, 8]), min_size=2, max_size=5))
    )
    gap_s = START_S + rng.uniform(0, 600)
    covered = [(START_S, gap_s), (gap_s + rng.choice([3.5, 150]), START_S + LENGTH_S)]
    strikes = strikes_of(rng, site, 150, 45)
    recording = recording_of(site, [], strikes, covered, START_S, START_S + LENGTH_S, delay_s)
    with patch("fulmen.evaluation.strike_moments._AT_ONCE", 100):
        assert events(recording) == events(recording, each_strike=True)


def test_a_storm_that_stays_overhead_costs_a_few_ticks():
    site = site_of([{"lat": 10, "lon": 10}])
    ones, time_s = np.ones(2000), START_S + np.linspace(1, 800, 2000)
    strikes = Strikes(time_s, 10 * ones, 10 * ones, ones < 0, 0 * ones)
    recording = recording_of(site, [], strikes, None, START_S, START_S + 3600)
    assert len(list(playback(recording))) < 15
    assert [one["level"] for one in events(recording)] == ["unknown", "warning", "clear"]
