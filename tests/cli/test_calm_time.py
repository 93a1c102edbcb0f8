"""A replay skips calm time, and must give the levels that stepping through it gives."""

import zlib
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fulmen.evaluation import card as cards
from fulmen.evaluation.card import Card
from fulmen.evaluation.playback import _RecordedMill, playback, strike_reports
from fulmen.evaluation.recording import FEED, recording_of
from fulmen.evaluation.replay import replay
from fulmen.evaluation.trace import trace_of
from fulmen.evaluation.truth import Truth
from fulmen_core.clock import Instant, to_datetime
from fulmen_hub.decide.site import Site
from fulmen_hub.forecast.jobs import NOWCAST, Outcome
from fulmen_hub.forecast.pipeline import forecast
from fulmen_hub.forecast.recorded import RecordedFrames
from fulmen_hub.forecast.situation import Situation, StrikeCoverage
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.readers.archive_files import FrameFile
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.records import MillSeries, Strikes
from fulmen_models.registry import FIRST_FLASH
from support.storms import HERE, NOW_S, east_of_here, travelling_storm

DAY_S = 86_400
START_S = NOW_S // 300 * 300
LENGTH_S = 1500
END_S = START_S + LENGTH_S
SECONDS = st.integers(0, LENGTH_S)
GAPS = st.lists(st.tuples(SECONDS, st.sampled_from([3, 40, 200])), max_size=2)
ZONES = st.fixed_dictionaries(
    {"dwell": st.sampled_from(["60 s", "200 s", "700 s"])},
    optional={
        "field_dwell": st.just("90 s"),
        "requires": st.sampled_from([["strikes"], ["mills"]]),
    },
)
SPELLS = st.fixed_dictionaries(
    {
        "zones": st.lists(ZONES, min_size=1, max_size=2),
        "delay_s": st.sampled_from([0, 17, 90]),
        # Seconds and km east. A strike 60 km off raises nothing, but has the nowcast run.
        "strikes": st.lists(st.tuples(SECONDS, st.sampled_from([2, 20, 60])), max_size=6),
        "gaps": GAPS,
        # Seconds between readings, the times of a strong field, and silences.
        "mills": st.lists(
            st.tuples(st.sampled_from([20, 60]), st.lists(SECONDS, max_size=2), GAPS), max_size=2
        ),
        "forecasts": st.lists(
            st.sampled_from([None, "watch", "warning", "keeps_warning"]), min_size=5, max_size=5
        ),
    }
)
ACTIONS = [
    {"kind": "hold", "duration_s": 130},
    {"kind": "release"},
    {"kind": "thunder_heard"},
    {"kind": "out_of_service", "source": FEED, "duration_s": 70},
]
CALM = {
    "zones": [{"dwell": "700 s"}],
    "delay_s": 17,
    "strikes": [],
    "gaps": [],
    "mills": [],
    "forecasts": [None] * 5,
}


def site_of(zones, mills=0):
    places = [east_of_here(3 * number) for number in range(len(zones))]
    return HubConfig.model_validate(
        {
            "site": "s",
            "forecast": {"warning_hold": "10 min"},
            "zone": [
                {"name": f"z{number}", "lat": at.lat, "lon": at.lon, **keys}
                for number, (at, keys) in enumerate(zip(places, zones, strict=True))
            ],
            "station": [{"name": f"m{k}", "lat": HERE.lat, "lon": HERE.lon} for k in range(mills)],
        }
    )


def strikes_of(rows):
    rows = [(START_S + second, east_of_here(km)) for second, km in sorted(rows)]
    time_s, lat, lon = np.reshape([(at_s, at.lat, at.lon) for at_s, at in rows], (-1, 3)).T
    return Strikes(time_s, lat, lon, np.zeros(len(rows), bool), np.zeros(len(rows)))


def mill_of(number, cadence_s, strong_s, silences):
    seconds = np.arange(7 * number + 1, LENGTH_S, cadence_s)
    for first, length in silences:
        seconds = seconds[(seconds < first) | (seconds > first + length)]
    field = 120.0 + np.arange(len(seconds)) % 7
    field[np.searchsorted(seconds, strong_s).clip(max=len(seconds) - 1)] += 2500
    return MillSeries(
        f"m{number}", START_S + seconds, field, np.full(len(field), "good"), cadence_s
    )


def recording_for(spell):
    covered, from_s = [], START_S
    for first, length in sorted(spell["gaps"]):
        covered += [(from_s, START_S + first)] * (from_s < START_S + first)
        from_s = max(from_s, START_S + first + length)
    covered += [(from_s, END_S)] * (from_s < END_S)
    mills = [mill_of(number, *mill) for number, mill in enumerate(spell["mills"])]
    site, strikes = site_of(spell["zones"], len(mills)), strikes_of(spell["strikes"])
    return recording_of(site, mills, strikes, covered, START_S, END_S, spell["delay_s"])


def forecasts_for(spell, now_s):
    reason = spell["forecasts"][int(now_s - START_S) // 300 - 1]
    said = {"site": "s", "zone": "z0", "model": "m", "probability": {}, "hold_s": 600.0}
    return [
        ZoneForecast(**said, issued_at=to_datetime(now_s), **{reason: "Storm"} if reason else {})
    ]


def every_second(recording, spell):
    """The plain form: a tick each second, with all that has come in it."""
    mills = [_RecordedMill(series, recording, models=True) for series in recording.mills]
    strikes = recording.strikes
    for now_s in np.arange(START_S, END_S + 1).tolist():
        inputs = [message for mill in mills for message in mill.step(now_s)]
        seen_s = now_s - recording.delay_s
        spans = [(max(a, seen_s - 1), seen_s) for a, b in recording.coverage if a <= seen_s <= b]
        inputs += strike_reports(FEED, strikes[strikes.time_s == seen_s], spans)
        covered = any(a < seen_s <= b for a, b in recording.coverage)
        if now_s % 300 == 0 and covered and (strikes.time_s < seen_s).any():
            inputs += forecasts_for(spell, now_s)
        yield now_s, inputs


def stepped(config, ticks):
    site = Site(config, Instant(START_S, START_S))
    still = Instant(0.0, 0.0)
    steps = (site.step(inputs, Instant(now_s, now_s), still) for now_s, inputs in ticks)
    return changes(event for step in steps for event in step.events)


def changes(events):
    return sorted((e.since.timestamp() - START_S, e.zone, e.level.value) for e in events)


@settings(max_examples=15)
@given(SPELLS)
# A gap that is over before the feed is overdue.
@example(CALM | {"gaps": [(800, 3)]})
# A forecast's warning that has to be waited out again after a gap.
@example(CALM | {"strikes": [(5, 60)], "gaps": [(400, 40)], "forecasts": ["warning", *[None] * 4]})
# A mill's hold, whose end the late feed reaches between two readings.
@example(CALM | {"mills": [(60, [100], [])], "zones": [{"dwell": "60 s"}]})
def test_skipping_calm_time_gives_the_levels_of_stepping_through_it(spell):
    recording = recording_for(spell)

    def nowcast(situation, _):
        return Outcome(forecasts_for(spell, situation.now_s))

    with patch("fulmen.evaluation.forecasts.forecast", nowcast):
        skipping = changes(replay(recording.config, playback(recording)))
    assert skipping == stepped(recording.config, every_second(recording, spell))


@settings(max_examples=15)
@given(SPELLS, st.lists(st.tuples(SECONDS, st.sampled_from(ACTIONS)), max_size=4))
def test_skipping_a_databases_idle_seconds_changes_no_level(spell, actions):
    """Its inputs are far apart, so its sources go overdue between them, and operators act."""
    recording = recording_for(spell)
    ticks = {START_S + second: [] for second in range(LENGTH_S + 1)}
    ticks |= dict(playback(recording, models=False))
    for second, keys in actions:
        ticks[START_S + second].append(Action(by="pat", **keys))
    skipping = changes(replay(recording.config, ticks.items()))
    assert skipping == stepped(recording.config, ticks.items())


def test_a_databases_idle_seconds_are_not_stepped_through():
    site = recording_for(CALM).config
    ticks = {START_S + second: [] for second in range(DAY_S)}
    ticks[START_S] = strike_reports(FEED, strikes_of([]), [(START_S - 3600, START_S)])
    with patch.object(Site, "step", autospec=True, side_effect=Site.step) as step:
        levels = changes(replay(site, ticks.items()))
    assert levels == [(0, "z0", "clear"), (site.strike_feeds[0].grace_s + 1, "z0", "unknown")]
    assert step.call_count == 4


def radar_for(site, seconds, cores):
    """A frame at each of `seconds`. `cores` has the dBZ over the zone in some of them."""
    grid = site_grid(site.zones)
    file, middle = FrameFile(grid), grid.cell_of([HERE.lat], [HERE.lon])[:2]
    for second in seconds:
        dbz = np.full(grid.shape, 25.0, np.float32)
        dbz[middle] = cores.get(second, 25.0)
        at_s = START_S + second
        file.add(str(second), [SiteFrame(at_s, at_s + 130, {"minus10c_dbz": dbz})])
    return RecordedFrames({"radar": [file]})


@pytest.mark.parametrize(
    ("seconds", "cores"),
    [
        (range(0, 6000, 120), {1200: 40.0, 1320: 45.0, 4800: 39.9}),
        # A core shows through the hole in the next frame, which is then the last for a while.
        ([0, 600, 840, 5000], {600: 45.0, 840: np.nan}),
    ],
)
def test_skipping_calm_radar_loses_no_sign_of_a_first_flash(seconds, cores):
    site = site_of([{}])
    frames = radar_for(site, seconds, cores)
    recording = recording_of(site, [], strikes_of([]), None, START_S, START_S + 6000, 0, frames)
    looks_s = {START_S + second + 130 for second in seconds if second + 130 <= 6000}
    looks_s |= {START_S + second for second in range(300, 6001, 300)}
    situations = (Situation(site, at_s, frames=frames.at(at_s)) for at_s in sorted(looks_s))
    plain = [one for each in situations for one in forecast(each, [FIRST_FLASH]).forecasts]
    played = [x for _, inputs in playback(recording) for x in inputs if isinstance(x, ZoneForecast)]
    assert played == plain != []


@pytest.mark.parametrize("radius_km", [0, 5, 9])
def test_scoring_runs_the_network_only_near_the_zones_and_gets_the_same_chances(radius_km):
    site, storm = site_of([{"radius": f"{radius_km} km"}, {}]), travelling_storm()
    now_s = float(storm.time_s[len(storm) // 2])
    seen = Situation(site, now_s, storm.between(0, now_s), [StrikeCoverage(0, now_s)])
    whole, part = (forecast(replace(seen, levels_only=only), [NOWCAST]) for only in (False, True))
    assert [one.probability for one in part.forecasts] == [x.probability for x in whole.forecasts]
    made = np.isfinite(part.grids[0].values)
    assert 0 < made.mean() < 0.05 and max(whole.forecasts[0].probability.values()) > 0.05
    np.testing.assert_allclose(part.grids[0].values[made], whole.grids[0].values[made], atol=1e-6)


def test_calm_days_cost_no_tick_no_radar_frame_and_no_tally_for_each_zone():
    def work(days):
        site, strikes = site_of([{}] * 3), strikes_of([(4000, 2), (4100, 20)])
        frames = radar_for(
            site, [*range(0, 9000, 600), *range(9000, days * DAY_S, 7200)], {3600: 45}
        )
        recording = recording_of(
            site, [], strikes, None, START_S, START_S + days * DAY_S, 60, frames
        )
        with (
            patch("zlib.decompress", wraps=zlib.decompress) as unpacked,
            patch("fulmen.evaluation.forecasts._THREADS", 1),
            patch.object(cards, "_tally", wraps=cards._tally) as tallied,
        ):
            ticks = list(playback(recording))
            Card(recording.config, Truth(strikes, None, 8.0)).add(trace_of(recording.config, ticks))
        return len(ticks), unpacked.call_count, tallied.call_count - days

    assert work(2) == work(20)


def test_calm_days_score_as_if_each_were_worked_out():
    """Strikes lie on either side of a day's edge, since its last samples see into the next."""
    site, rng = site_of([{}, {"dwell": "10 min"}]), np.random.default_rng(0)
    site = site.model_copy(update={"forecast": site.forecast.model_copy(update={"enabled": False})})
    whole = recording_of(site, [], strikes_of([]), None, START_S, START_S + 30 * DAY_S)
    trace = trace_of(whole.config, playback(whole))
    edges_s = [day.part[1] - START_S for day in Truth(whole.strikes, None, 8).days(trace, HERE.lon)]
    offsets_s = [-1900, -1800, -1, 0, 1, 1500, 1800, 1801]
    rows = [(edges_s[3 * k] + s, rng.choice([2, 12])) for k, s in enumerate(offsets_s)]
    recording = replace(whole, strikes=strikes_of(rows))
    trace = trace_of(recording.config, playback(recording))

    def scored():
        card = Card(recording.config, Truth(recording.strikes, None, 8.0))
        card.add(trace)
        return card.tallies

    quick = scored()
    with patch.object(cards, "calm", lambda parts, *_: [False] * len(parts)):
        assert scored() == quick
