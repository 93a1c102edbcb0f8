"""A step of a site with many zones does work only where something has changed."""

from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.rules.triggers import Triggers
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.decide.announcer import FEW_STATES
from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from fulmen_hub.decide.checkpoint import checkpoint_of, saved_zones
from fulmen_hub.decide.saved_zones import ZoneSaver
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.strikes import Answer
from fulmen_models.readers.records import Strikes
from support.changes import cleared, feed, settings, zone
from support.continent import Continent

COUNT, START_S = 400, 1.8e9
LAND = Continent(COUNT)
CONFIG = LAND.config()


class Running:
    def __init__(self):
        self.now = Instant(START_S, 0.0)
        self.site = Site(CONFIG, self.now)
        first = self.step(Checkpoint(), after_s=0, covered_s=3600)
        assert [state.level for state in first.events] == ["clear"] * COUNT

    def step(self, *inputs, after_s=0.125, on=(), covered_s=10):
        """`on` has the numbers of the zones that are struck."""
        self.now = now = Instant(self.now.wall_s + after_s, self.now.mono_s + after_s)
        on, none = list(on), np.zeros(len(on))
        strikes = Strikes(none + now.wall_s, LAND.lat[on], LAND.lon[on], none > 0, none)
        answer = Answer("net", "report", strikes, (now.wall_s - covered_s, now.wall_s), now.wall_s)
        return self.site.step([*inputs, answer], now)


@pytest.fixture
def calls():
    """Counts the calls of the methods that cost something for each zone."""
    counted = Counter()

    def counting(kind, name):
        real = getattr(kind, name)

        def call(*arguments):
            counted[name] += 1
            return real(*arguments)

        return patch.object(kind, name, call)

    with (
        counting(ZoneRules, "take"),
        counting(ZoneRules, "current_run"),
        counting(ZoneRules, "review_level"),
        counting(Triggers, "strike"),
    ):
        yield counted


def test_a_calm_second_works_out_coverage_once_and_a_strike_visits_only_its_town(calls):
    run = Running()
    calls.clear()
    run.step(after_s=1)
    assert calls == {"current_run": 1}
    warned = run.step(on=[0]).events
    assert {LAND.town_of[int(state.zone[1:])] for state in warned} == {0}
    assert calls["take"] == len(warned)


def test_strikes_that_only_prolong_holds_are_not_put_into_words(calls):
    run, still = Running(), Instant(0.0, 0.0)
    with patch.object(run.site, "step", lambda *given: Site.step(run.site, *given, still)):
        run.step(on=[0])
        run.step(after_s=1)
        calls.clear()
        for _ in range(20):
            run.step(on=[0], after_s=1)
    assert calls == {"current_run": 20}
    assert run.site.rules.zones["z0"].holds["strike"].at_s == run.now.mono_s


@pytest.mark.parametrize("step_s", [0.03125, 0.125, 1.0])
def test_repeats_are_spread_and_none_is_late(step_s):
    run, said_s = Running(), defaultdict(lambda: [0.0])
    while run.now.mono_s < 11:
        states = run.step(after_s=step_s).states
        assert len(states) <= COUNT * step_s / 5 + 1
        for state in states:
            said_s[state.zone].append(run.now.mono_s)
    assert len(said_s) == COUNT
    assert max(np.diff([*times_s, run.now.mono_s]).max() for times_s in said_s.values()) <= 5


def test_a_warning_is_first_among_the_states_of_its_step():
    run = Running()
    for name in run.site.rules.zones:
        run.site.announcer.repeat(name)
    result = run.step(on=[COUNT - 1])
    levels = [state.level.rank for state in result.states]
    assert levels == sorted(levels, reverse=True) and result.states[0].level == "warning"
    assert [state.seq for state in result.states] == sorted(state.seq for state in result.states)
    assert len(levels) <= FEW_STATES + len(result.events)
    later = [state for _ in range(COUNT // FEW_STATES) for state in run.step().states]
    assert len({state.zone for state in [*result.states, *later]}) == COUNT


def test_alarms_that_could_not_be_sent_are_tried_again_first():
    run = Running()
    alarms = {state.zone for state in run.step(on=[COUNT - 1]).events}
    for name in run.site.rules.zones:
        run.site.announcer.retry(name)
    assert alarms <= {state.zone for state in run.step(after_s=0.25).states}


def test_a_drill_begins_and_ends_in_the_step_that_it_should():
    run = Running()
    drill = Action(kind="drill", by="pat", zone="z399", level="warning", duration_s=1)
    said = [run.step(drill).states, *(run.step().states for _ in range(8))]
    own = [[bool(state.drill) for state in states if state.zone == "z399"] for states in said]
    assert own == [[True], *[[]] * 7, [False]]


def test_a_checkpoint_reuses_unchanged_zones_and_equals_a_fresh_one():
    run = Running()
    before = saved_zones(run.site, run.now.mono_s).zones
    for struck in ([0], [0], [7], []):
        run.step(on=struck, after_s=1)
        run.site.rules.zones["z1"].wait_a_dwell(run.now.mono_s, f"of {struck}")
        kept = checkpoint_of(run.site, run.now).zones
        with patch.object(run.site, "saver", ZoneSaver()):
            assert kept == checkpoint_of(run.site, run.now).zones
    assert kept["z2"] is before["z2"] and before["z0"].holds == [] != kept["z0"].holds


def test_a_storm_does_not_put_a_whole_change_into_one_step():
    run = Running()
    run.site.change = Reconfiguration(
        LAND.config(zone=[{**z, "dwell": "20 min"} for z in LAND.zones])
    )
    run.step(on=[0])
    steps = 0
    while run.site.change:
        run.step(on=[0] * 200)
        steps += 1
    assert 5 < steps < 50 and run.site.rules.zones["z0"].level == "warning"


def test_a_huge_zone_does_not_vouch_for_strikes_far_from_a_small_one():
    """Strikes 500 km from the small zone were not kept, so a zone that is put there must wait."""
    feeds = [feed(radius_km=5000)]
    zones = [zone("small"), zone("huge", -2000, radius="600 km")]
    site = cleared(settings(*zones, feeds=feeds))
    site.change(settings(*zones, zone("near", 100), zone("far", 500), feeds=feeds))
    assert site.levels == {"small": "clear", "huge": "clear", "near": "clear", "far": "unknown"}
