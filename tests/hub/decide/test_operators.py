"""Holds, reports and drills through a second operator, a restart, a new name and lost memory."""

import json

import pytest

from fulmen_core.clock import Instant
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import RivalState
from support.sites import EPOCH_S, Bench, Mill, at, feed_report, hub_config

DWELL = 300
SHORT = {"dwell": f"{DWELL} s"}


def cleared():
    bench = Bench(hub_config(stations=(), feed=True, zone=SHORT))
    vouch(bench)
    assert bench.level == "clear"
    return bench


def vouch(bench, after_s=0):
    """The level once the feed has vouched for all of the last day."""
    bench.now_s += after_s
    bench.step(feed_report(EPOCH_S - 86_400, bench.now.wall_s))
    return bench.level


def act(bench, kind, by="ana", **details):
    [taken] = bench.step(Action(kind=kind, by=by, **details)).recorded
    return taken


def test_each_hold_has_its_own_owner_and_line():
    bench = cleared()
    long, short = act(bench, "hold", duration_s=14_400), act(bench, "hold", "ben", duration_s=600)
    assert {(r.hold, r.source, (r.until - r.observed_at).seconds) for r in bench.state.reasons} == {
        (long.id, "operator ana", 14_400),
        (short.id, "operator ben", 600),
    }
    assert act(bench, "release", "ben").ended == {short.id: "ben"}
    assert act(bench, "release", "ben").ended == {}
    assert vouch(bench, 1000) == "warning"
    assert act(bench, "release", "ben", hold=long.id).ended == {long.id: "ana"}
    assert bench.level == "clear"


def test_a_short_hold_outlives_the_release_of_a_long_one():
    bench = cleared()
    act(bench, "hold", duration_s=14_400)
    act(bench, "hold", "ben", duration_s=600)
    bench.restart(bench.saved())
    act(bench, "release")
    assert (vouch(bench, 599), vouch(bench, 1)) == ("warning", "clear")


def test_a_hold_that_was_stored_with_no_id_is_its_owners_to_release():
    bench = cleared()
    act(bench, "hold", duration_s=14_400)
    saved = json.loads(bench.saved().model_dump_json(include={"wall_s", "seq", "zones"}))
    del saved["zones"]["pitch"]["centre"]
    for key in ("hold", "all_zones", "wall_s"):
        del saved["zones"]["pitch"]["holds"][0][key]
    bench.restart(Checkpoint.model_validate(saved))
    assert not act(bench, "release", "ben").ended and vouch(bench, 1) == "warning"
    assert act(bench, "release").ended and bench.level == "clear"


@pytest.mark.parametrize(
    ("zone", "after", "held"),
    [
        ("a", {"new": 0, "b": 100}, {"new"}),
        ("a", {"a": 100, "b": 0}, {"a", "b"}),
        ("a", {"new": 0, "b": 100, "far": 300}, {"new"}),
        ("a", {"new": 300, "b": 100}, {"new"}),
        ("a", {"b": 100}, set()),
        (None, {"a": 0, "far": 300}, {"a", "far"}),
    ],
)
def test_a_hold_stays_with_the_ground_that_it_was_placed_on(zone, after, held):
    def config(zones):
        return hub_config().model_copy(
            update={
                "zones": [
                    hub_config(zone={"name": k, **at(km)}).zones[0] for k, km in zones.items()
                ]
            }
        )

    bench = Bench(config({"a": 0, "b": 100}))
    act(bench, "hold", zone=zone, duration_s=14_400)
    saved, bench.config = bench.saved(), config(after)
    states = bench.restart(saved).states
    assert {state.zone for state in states if state.level == "warning"} == held


def test_a_drill_and_the_times_shown_outlive_restarts():
    bench = cleared()
    act(bench, "drill", duration_s=600)
    drill, saved = bench.state.drill, bench.saved()
    bench.now_s += 50
    bench.restart(saved)
    assert bench.state.drill == drill
    vouch(bench, 550)
    assert bench.state.drill is None
    act(bench, "thunder_heard")
    heard = bench.state.reasons[0].observed_at
    for _ in range(2):
        saved = bench.saved()
        bench.now_s += 50
        bench.restart(saved)
        assert bench.state.reasons[0].observed_at == heard


@pytest.mark.parametrize("told_by", ["store", "broker"])
def test_what_the_hub_has_forgotten_it_waits_out_whatever_a_feed_says_of_the_past(told_by):
    bench = cleared()
    saved = bench.saved()
    vouch(bench, 30)
    if told_by == "store":
        bench.restart(saved.model_copy(update={"forgotten": "the database was lost"}))
    else:
        bench.restart(bench.state, saved)
    assert vouch(bench, 100) == "unknown" and "database" in bench.state.reasons[0].text
    bench.restart(bench.saved())
    assert (vouch(bench, DWELL - 101), vouch(bench, 1)) == ("unknown", "clear")


def test_a_warning_that_was_restored_begins_anew():
    bench = cleared()
    act(bench, "thunder_heard")
    saved, since = bench.saved(), bench.state.since
    bench.now_s += 3600
    [event] = bench.restart(saved.model_copy(update={"forgotten": "restored"})).events
    assert event.level == "warning" and event.since > since and bench.saved().memory


@pytest.mark.parametrize("where", ["retained", "stored"])
def test_a_seq_at_the_limit_is_not_followed(where):
    bench = cleared()
    before = bench.state
    poisoned = before if where == "retained" else bench.saved()
    bench.now_s += 2
    [state] = bench.restart(poisoned.model_copy(update={"seq": 2**53 - 1})).states
    assert before.seq < state.seq < 2**52


def test_seq_rises_across_a_start_with_no_memory_after_many_restarts():
    bench = cleared()
    for _ in range(50):
        bench.now_s += 2
        bench.restart(bench.saved())
    before = bench.state.seq
    bench.now_s += 2
    assert bench.restart().states[0].seq > before


def test_two_hubs_come_to_the_worse_level_and_neither_is_clear():
    first, second = cleared(), cleared()
    second.site.announcer.follow(first.state.seq + 10**9)
    first.step(RivalState(second.state))
    assert first.level == "unknown" and "rival" in first.site.faults
    act(first, "thunder_heard")
    [state] = first.step(RivalState(second.state)).states
    assert state.level == "warning" and state.seq > second.state.seq
    second.step(RivalState(state))
    assert second.level == "warning"


def test_the_state_names_a_mill_that_others_stand_in_for():
    bench, mills = Bench(hub_config(stations="ab", zone=SHORT)), [Mill("a"), Mill("b")]
    bench.run(DWELL, *mills)
    assert [reason.rule for reason in bench.state.reasons] == ["all_clear"]
    assert bench.run(20, mills[1]) == {"clear"}
    assert bench.state.reasons[1].text.startswith(
        "Other mills stand in for a/mill, which is silent"
    )


@pytest.mark.parametrize("value", [1e300, -5.0])
def test_a_retained_state_with_wild_numbers_upsets_nothing(value):
    bench = cleared()
    act(bench, "hold", duration_s=600)
    state = bench.state
    wild = state.reasons[0].model_copy(
        update={"value": value, "observed_at": state.since.replace(year=2)}
    )
    site = Site(bench.config, now := Instant(EPOCH_S, 5.0))
    [said] = site.step([state.model_copy(update={"reasons": [wild]})], now).states
    assert said.level == "warning"
