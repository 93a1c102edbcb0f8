"""Real agents and the hub's step, through lost links, wrong clocks, restarts and operators."""

import pytest

from fulmen_edge.agent import Found
from fulmen_edge.contracts import Detected
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import Fault
from support.sites import EPOCH_S, Bench, Mill, feed_report, hub_config

DWELL = 300
SHORT = {"dwell": f"{DWELL} s"}


def cleared(feed=False):
    bench = Bench(hub_config(stations=() if feed else ("a",), feed=feed, zone=SHORT))
    mills = () if feed else (Mill(),)
    assert bench.run(DWELL - 2, *mills, feed=feed) == {"unknown"}
    assert bench.run(2, *mills, feed=feed) == {"clear"}
    return (bench, *mills)


def warned():
    bench, mill = cleared()
    assert bench.run(2, mill, field=2000) == {"warning"}
    return bench, mill


def problems(bench):
    return ViewBuilder(bench.site).view(bench.now, bench.now).stations["a"].problems


def act(bench, kind, **details):
    bench.step(Action(kind=kind, by="duty officer", **details))


def test_silence_is_unknown_and_a_whole_backlog_mends_it():
    bench, mill = cleared()
    bench.run(60, mill, lose=(lost := []))
    assert bench.level == "unknown"
    assert bench.run(10, mill) == {"unknown"}
    bench.step(*mill.resent(lost[:0:-1], bench.now_s))
    assert bench.run(2, mill) == {"unknown"}
    bench.step(*mill.resent(lost, bench.now_s))
    assert bench.run(2, mill) == {"clear"}


def test_a_trigger_in_the_backlog_counts_from_when_it_happened():
    bench, mill = cleared()
    bench.run(2, mill, field=2000, lose=(lost := []))
    bench.run(100, mill, lose=lost)
    bench.step(*mill.resent(lost, bench.now_s))
    assert bench.run(DWELL - 102, mill) == {"warning"}
    assert bench.run(2, mill) == {"clear"}


def test_a_missing_detection_is_a_gap_though_every_reading_came():
    bench, mill = warned()
    bench.run(100, mill)
    bench.now_s += 2
    detection, block = mill.read(bench.now_s, 2000)
    bench.step(block.model_copy(update={"peak_v_per_m": 100.0}))
    assert bench.run(DWELL - 2, mill) == {"warning"}
    assert detection.kind == "threshold"


def test_repeats_do_not_start_the_dwell_again():
    bench, mill = cleared()
    bench.now_s += 2
    messages = mill.read(bench.now_s, 2000)
    bench.step(*messages)
    bench.run(DWELL - 2, mill)
    assert bench.step(*messages).measured == messages
    assert bench.run(2, mill) == {"clear"}


@pytest.mark.parametrize("step_s", [-86_400, -200, 200, 86_400])
@pytest.mark.parametrize("whose", ["hub", "station"])
def test_a_clock_step_is_named_and_changes_no_wait(whose, step_s):
    bench, mill = warned()
    (bench if whose == "hub" else mill).skew_s = step_s
    assert bench.run(DWELL - 2, mill) == {"warning"}
    assert "clock" in problems(bench)
    assert bench.run(2, mill) == {"clear"}


def test_a_station_that_boots_with_the_wrong_date_warns_but_does_not_cover():
    bench, mill = Bench(hub_config(zone=SHORT)), Mill(skew_s=-EPOCH_S + 100)
    assert bench.run(DWELL + 20, mill) == {"unknown"}
    assert "clock" in bench.state.reasons[0].text
    assert bench.run(2, mill, field=2000) == {"warning"}
    assert bench.run(DWELL + 20, mill) == {"warning"}
    mill.skew_s = 0
    assert bench.run(2, mill) == {"clear"}


def test_delayed_messages_do_not_cover_the_present():
    bench, mill = cleared()
    bench.run(30, mill, lose=(pipe := []))
    for _ in range(DWELL):
        bench.run(2, mill, lose=pipe)
        bench.step(pipe.pop(0))
        assert bench.level == "unknown"


def test_cloned_agents_are_named_and_give_no_coverage():
    bench, mill = cleared()
    clone = Mill(now_s=bench.now_s)
    bench.run(4, mill, clone)
    assert bench.run(2 * DWELL, mill, clone) == {"unknown"}
    assert "shares its name" in problems(bench)["clone"]


def test_an_agents_restart_is_a_gap_and_no_clone():
    bench, _ = cleared()
    bench.run(4)
    mill = Mill(now_s=bench.now_s)
    bench.run(12, mill)
    assert bench.run(DWELL - 14, mill) == {"unknown"}
    assert (bench.run(2, mill), problems(bench)) == ({"clear"}, {})


def test_a_restarted_agents_detection_may_pass_its_earlier_readings():
    bench, mill = cleared()
    bench.run(4, mill, lose=(queued := []))
    restarted = Mill(now_s=bench.now_s)
    bench.run(2, restarted, field=2000, lose=queued)
    passing = [one for one in queued if one.kind == "threshold"]
    bench.step(*passing, *(one for one in queued if one not in passing))
    assert passing and (bench.level, problems(bench)) == ("warning", {})


@pytest.mark.parametrize("skew_s", [0, 5])
def test_a_restart_keeps_the_hold_and_does_not_count_the_time_away(skew_s):
    bench, mill = warned()
    bench.run(100, mill)
    saved, before = bench.saved(), bench.state
    bench.run(60, mill, lose=(lost := []))
    bench.skew_s = skew_s
    outputs = bench.restart(saved)
    assert outputs.events == []
    assert bench.state.since == before.since and bench.state.seq > before.seq
    bench.step(*mill.resent(lost, bench.now_s))
    assert bench.run(DWELL - 102, mill) == {"warning"}
    assert bench.run(2, mill) == {"clear"}


def test_after_a_restart_only_the_backlog_brings_the_clear_back():
    bench, mill = cleared()
    saved = bench.saved()
    bench.run(20, mill, lose=(lost := []))
    bench.restart(saved)
    assert bench.run(20, mill) == {"unknown"}
    bench.step(*mill.resent(lost, bench.now_s))
    assert bench.run(2, mill) == {"clear"}


def test_an_alarm_that_was_published_but_never_stored_is_inherited():
    bench, mill = cleared()
    saved = bench.saved()
    act(bench, "thunder_heard")
    published = bench.state
    bench.skew_s = -5
    bench.restart(saved, published)
    assert bench.state.seq > published.seq
    assert bench.run(DWELL - 2, mill) == {"warning"}
    assert bench.state.reasons[0].text == "duty officer heard thunder"


def test_a_start_with_no_history_waits_a_dwell():
    bench, mill = cleared()
    bench.restart(Checkpoint())
    assert bench.run(DWELL - 2, mill) == {"unknown"}


def test_no_level_falls_while_the_store_is_down():
    bench, mill = warned()
    bench.step(Fault("store", "is full"))
    assert bench.run(2 * DWELL, mill) == {"warning"}
    bench.step(Fault("store", None))
    assert bench.run(2, mill) == {"clear"}


def test_out_of_service_stops_triggers_and_coverage_but_no_hold():
    bench, mill = cleared()
    act(bench, "out_of_service", source="a/mill", duration_s=100)
    assert bench.run(98, mill, field=5000) == {"unknown"}
    assert bench.state.reasons[0].text == "a/mill is out of service"
    assert bench.run(DWELL, mill) == {"unknown"}
    bench, mill = warned()
    act(bench, "out_of_service", source="a", duration_s=3600)
    assert bench.run(2 * DWELL, mill) == {"warning"}


def test_a_drill_never_changes_the_level_and_gives_way():
    bench, mill = cleared()
    act(bench, "drill", duration_s=600)
    assert (bench.level, bench.state.drill.level) == ("clear", "warning")
    bench.run(2, mill, field=2000)
    assert (bench.level, bench.state.drill) == ("warning", None)


def test_a_rise_needs_acknowledging_again():
    bench, mill = cleared()
    act(bench, "acknowledge")
    assert "pitch" in bench.site.overrides.acknowledged
    bench.run(2, mill, field=2000)
    assert "pitch" not in bench.site.overrides.acknowledged


def test_state_is_repeated_with_a_rising_seq():
    bench, _ = cleared()
    states = []
    for _ in range(20):
        bench.now_s += 1
        states += bench.step().states
    assert len(states) in (4, 5)
    assert [state.seq for state in states] == sorted({state.seq for state in states})
    assert {(state.valid_until - state.issued_at).total_seconds() for state in states} == {15}


def test_a_frozen_feed_stops_covering_whatever_the_hubs_clock_does():
    (bench,) = cleared(feed=True)
    frozen = feed_report(EPOCH_S, EPOCH_S + bench.now_s)
    for count in range(3 * DWELL):
        bench.now_s += 1
        bench.skew_s = -DWELL if count > 200 else 0
        bench.step(frozen)
        assert bench.level == ("clear" if count < 120 else "unknown")


def test_a_feeds_gap_survives_a_step_of_the_hubs_clock():
    (bench,) = cleared(feed=True)
    bench.run(20)
    bench.skew_s = 30
    assert bench.run(DWELL - 2, feed=True) == {"unknown"}


def test_a_new_strike_is_not_taken_for_an_old_one_after_the_hubs_clock_jumps():
    (bench,) = cleared(feed=True)
    bench.skew_s, now_s = 86_400, EPOCH_S + bench.now_s
    bench.step(feed_report(now_s, now_s, (now_s, 3)))
    assert bench.level == "warning"


def test_a_feed_resumes_across_a_restart_only_if_it_missed_nothing():
    (bench,) = cleared(feed=True)
    saved = bench.saved()
    bench.restart(saved)
    assert bench.run(2, feed=True) == {"clear"}
    bench.restart(saved)
    assert bench.run(2, feed=True) == {"unknown"}


def test_an_unlisted_station_is_named_and_left_unacknowledged():
    bench, _ = cleared()
    assert bench.step(*Mill("stranger").read(2)).measured == []
    assert "stranger" in bench.site.faults.current(bench.now.mono_s)["unlisted"]


def test_a_backlog_of_many_detections_leaves_no_pile_of_blocks_to_search():
    bench, mill = cleared()
    lost = []
    for _ in range(1000):
        bench.now_s += 2
        lost += mill.agent.step(
            [Found("mill", [Detected("probability", mill.clock(bench.now_s).mono_s, 0.01)])],
            mill.clock(bench.now_s),
        )
        lost += mill.read(bench.now_s)
    bench.step(*mill.resent([*lost[-2::-2], *lost[::-2]], bench.now_s))
    assert bench.run(2, mill) == {"clear"}
    assert not bench.site.intake.stations["a"]._boots[mill.agent.boot].waiting


def test_lightning_that_may_be_overhead_is_given_no_distance():
    (bench,) = cleared(feed=True)
    now_s = EPOCH_S + bench.now_s
    bench.step(feed_report(now_s, now_s, (now_s, 0.01)))
    assert bench.state.reasons[0].text == "Lightning over the zone"


@pytest.mark.parametrize(("before", "level"), [(130, "clear"), (40, "unknown")])
def test_the_mills_gain_is_judged_across_a_restart(before, level):
    bench, mills = Bench(hub_config(stations="abc", zone=SHORT)), [Mill(name) for name in "abc"]
    bench.run(1500, *mills, field=before)
    bench.restart(bench.saved())
    bench.run(1500, *mills, field=40)
    assert bench.level == level
