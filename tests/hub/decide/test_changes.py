"""What a change of settings does to zones, live or across a restart, and what was foretold."""

import pytest

from fulmen_core.alerts import Level
from fulmen_core.follower import Follower
from fulmen_edge.siren.horn import Horn
from fulmen_hub.decide.changes import evidence_log, reconfiguration
from fulmen_hub.decide.changes.old_topics import CLOSING_S, OLD_NAME_S
from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from fulmen_hub.decide.checkpoint import checkpoint_of, note_state_loss
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import STORE, Fault
from fulmen_hub.messages.strikes import Answer
from support.changes import DWELL, TICK, ChangingSite, cleared, feed, settings, zone
from support.sites import feed_report

MILLS = {"a": 1, "b": -1}
BOTH_WAYS = pytest.mark.parametrize("how", ["change", "restart"])
WIDER = zone(warning_radius="30 km", watch_radius="40 km")


def act(kind, **more):
    return Action(kind=kind, by="Ana", **more)


def apply(site, how, config):
    """After a restart a zone is unknown until its sources have reported again."""
    said = getattr(site, how)(config)
    site.run(TICK * (how == "restart"))
    return said


UNTOUCHING = {
    "title": (settings(mills=MILLS), settings(zone(title="Main pitch"), mills=MILLS, title="X")),
    "name": (settings(mills=MILLS), settings(zone("oval", id="pitch"), mills=MILLS)),
    "name by hand": (settings(mills=MILLS), settings(zone("oval"), mills=MILLS)),
    "a mill more": (settings(mills=MILLS), settings(mills=MILLS | {"new": 2})),
    "the first mill": (settings(), settings(mills={"new": 2})),
    "the first mill, far off": (settings(), settings(mills={"new": 50})),
    "a feed more": (settings(), settings(feeds=[feed(), feed("new")])),
    "the first feed": (settings(mills=MILLS, feeds=[]), settings(mills=MILLS, feeds=[feed("new")])),
    "a mill less": (settings(mills=MILLS), settings(mills={"a": 1})),
    "a feed less": (settings(feeds=[feed(), feed("other")]), settings()),
    "a mill's position corrected": (settings(mills={"a": 1}), settings(mills={"a": 1.1})),
    "a feed's area": (settings(), settings(feeds=[feed(radius_km=200)])),
    "a feed's delay": (settings(), settings(feeds=[feed(delay="30 s")])),
    "another zone": (settings(), settings(zone(), zone("far", 900))),
    "retention": (settings(), settings(retention={"full_rate": "2 d"}, fair_weather="90 V/m")),
}


@pytest.mark.parametrize("what", UNTOUCHING)
@BOTH_WAYS
def test_a_clear_zone_stays_as_it_is_through_a_change_that_does_not_touch_it(what, how):
    before, after = UNTOUCHING[what]
    site, name = cleared(before), after.zones[0].name
    site.step(act("acknowledge"))
    site.silent, was, count = {"new"}, site.view.zones["pitch"], len(site.said)
    said = apply(site, how, after)
    assert site.run(2 * DWELL)[name] == {"clear"}
    assert site.view.zone_ids[name] == "pitch"
    if how == "change":
        assert ("kept", name) in said and name in site.view.acknowledged
        heard = {(one.level, one.since, one.covered) for one in site.heard(name, count)}
        assert heard == {("clear", was.since, True)}


def test_a_new_kind_of_source_is_required_once_it_has_covered_for_a_dwell():
    site = cleared(settings(), stored=True)
    said = site.change(settings(mills={"a": 1}))
    assert "will need mills too" in said["requires", "pitch"].text
    site.run(DWELL / 2)
    assert "not_yet_required" in [reason.rule for reason in site.view.zones["pitch"].reasons]
    apply(site, "restart", site.site.config)
    assert site.run(DWELL)["pitch"] == {"clear"}
    site.silent = {"a"}
    assert "unknown" in site.run(60)["pitch"]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("weather", "after"),
    [
        ({"strikes": [26]}, WIDER),
        ({"strikes": [26]}, zone(east_km=20)),
        ({"fields": {"a": 800}}, zone(watch_field="500 V/m", warning_field="700 V/m")),
    ],
)
def test_a_changed_zone_warns_of_what_was_harmless_before_and_clears_on_time(how, weather, after):
    mills = {"a": 1} if "fields" in weather else {}
    site = cleared(settings(mills=mills), stored=True)
    site.tick(**weather)
    assert site.run(100)["pitch"] == {"clear"}
    count = len(site.said)
    getattr(site, how)(settings(after, mills=mills))
    assert site.levels["pitch"] == "warning"
    assert site.run(DWELL - 100 - TICK)["pitch"] == {"warning"}
    assert "clear" not in {state.level for state in site.heard("pitch", count)}
    assert "clear" in site.run(TICK)["pitch"]


@BOTH_WAYS
def test_a_new_or_changed_zone_is_clear_at_once_where_the_evidence_reaches(how):
    site = cleared(settings(mills=MILLS), stored=True)
    site.tick(strikes=[0], fields={"a": 3000})
    site.run(DWELL + 60)
    events = len(site.events)
    said = apply(site, how, settings(WIDER, zone("new", 2), mills=MILLS))
    assert site.levels == {"pitch": "clear", "new": "clear"}
    assert not [event for event in site.events[events:] if event.level.is_alarm]
    assert how == "restart" or set(said) == {
        ("judged", "pitch"),
        ("judged", "new"),
        ("covered", "new"),
    }


def test_a_storm_that_was_waited_out_does_not_come_back_when_coverage_is_down():
    site = cleared(settings())
    site.tick(strikes=[0])
    site.run(DWELL + 60)
    site.silent = {"net"}
    site.run(DWELL)
    said = site.change(settings(zone(), zone("new", 2)))
    assert site.levels["new"] == "unknown" and not site.view.zones["new"].sheltering
    assert "net is silent" in said["uncovered", "new"].text


@BOTH_WAYS
def test_a_longer_dwell_and_a_new_name_bring_back_an_operators_report(how):
    site = cleared(settings(), stored=True)
    site.tick(act("thunder_heard", zone="pitch"))
    site.run(DWELL + 60)
    apply(site, how, settings(zone("oval", id="pitch", dwell=f"{2 * DWELL} s")))
    assert site.run(DWELL - 80)["oval"] == {"warning"}
    assert "clear" in site.run(30)["oval"]


@BOTH_WAYS
def test_what_a_mill_read_while_it_was_out_of_service_is_not_judged_again(how):
    site = cleared(settings(mills=MILLS), stored=True)
    site.tick(act("out_of_service", source="a", duration_s=30))
    site.tick(fields={"a": 5000})
    site.run(60)
    apply(site, how, settings(WIDER, mills=MILLS))
    assert site.levels["pitch"] == "clear"


OUT_OF_REACH = {
    "outside the box that was asked for": (
        settings(feeds=[feed(radius_km=25)]),
        settings(zone(), zone("new", 30), feeds=[feed(radius_km=60)]),
    ),
    "beyond the strikes that were kept": (
        settings(feeds=[feed(radius_km=900)]),
        settings(zone(), zone("new", 500), feeds=[feed(radius_km=900)]),
    ),
    "a field weaker than is kept": (
        settings(mills=MILLS),
        settings(zone(), zone("new", watch_field="200 V/m"), mills=MILLS),
    ),
    "a mill that was elsewhere": (
        settings(mills={"a": 1, "b": 60}, feeds=[]),
        settings(zone(), zone("new", 30), mills={"a": 1, "b": 31}, feeds=[]),
    ),
}


@BOTH_WAYS
@pytest.mark.parametrize("why", OUT_OF_REACH)
def test_a_zone_waits_where_the_past_does_not_reach_and_the_others_do_not(how, why):
    before, after = OUT_OF_REACH[why]
    site = cleared(before, stored=True)
    said = apply(site, how, after)
    assert site.run(DWELL / 2) == {"pitch": {"clear"}, "new": {"unknown"}}
    apply(site, "restart", after)
    assert site.run(DWELL / 2 - 3 * TICK) == {"pitch": {"clear"}, "new": {"unknown"}}
    assert "clear" in site.run(4 * TICK)["new"]
    assert how == "restart" or DWELL <= said["waits", "new"].wait_s <= DWELL + 60


def test_a_zone_added_after_the_box_grew_still_waits_for_the_time_before():
    site = cleared(settings(feeds=[feed(radius_km=25)]))
    site.change(settings(feeds=[feed(radius_km=60)]))
    site.run(120)
    said = site.change(settings(zone(), zone("new", 30), feeds=[feed(radius_km=60)]))
    assert said["waits", "new"].wait_s == 240 and "net did not cover" in said["waits", "new"].text
    assert site.run(180)["new"] == {"unknown"}
    assert "clear" in site.run(20)["new"]


def test_a_feed_that_is_read_another_way_vouches_for_nothing_before():
    site = cleared(settings())
    said = site.change(settings(feeds=[feed(uncertainty="3 km")]))
    assert ("waits", "pitch") in said and site.run(DWELL)["pitch"] == {"unknown"}


def test_an_answer_about_the_old_box_gives_its_strikes_and_no_coverage():
    site = cleared(before := settings(feeds=[feed(radius_km=25)]))
    site.change(settings(feeds=[feed(radius_km=60)]))
    site.now_s += TICK
    covered, wall_s = site.view.feeds["net"].covered, site.now.wall_s
    strikes = feed_report(0, 0, (wall_s, 2)).strikes
    question = before.strike_feeds[0].question
    site.step(Answer("net", "late", strikes, (wall_s - TICK, wall_s), asked_with=question))
    assert (site.levels["pitch"], site.view.feeds["net"].covered) == ("warning", covered)


@pytest.mark.parametrize(("east_km", "level"), [(50, "clear"), (22, "unknown")])
def test_an_old_strike_from_the_new_part_of_a_box_is_no_doubt_but_a_late_one_is(east_km, level):
    site = cleared(settings(feeds=[feed(radius_km=25)]))
    site.change(settings(feeds=[feed(radius_km=60)]))
    wall_s = site.now.wall_s
    strikes = feed_report(0, 0, (wall_s - 50, east_km)).strikes
    site.step(Answer("net", "again", strikes, (wall_s - 60, wall_s)))
    site.tick()
    assert site.levels["pitch"] == level


def test_a_zone_waits_for_evidence_that_the_hub_had_to_drop(monkeypatch):
    monkeypatch.setattr(evidence_log, "MOST_KEPT", 3)
    site = cleared(settings())
    site.tick(strikes=[26, 28, 30, 32])
    site.run(60)
    site.change(settings(WIDER))
    assert "clear" not in site.run(DWELL - 70)["pitch"]


@pytest.mark.parametrize("trouble", ["a failed write", "a clock step"])
def test_stored_evidence_is_not_trusted_beyond_what_the_database_can_show(trouble):
    site = cleared(settings(mills={"a": 1}, feeds=[]), stored=True)
    batch = site._batch
    if trouble == "a failed write":
        site._batch = None
        site.step(Fault(STORE, "is full"))
    site.tick(fields={"a": 800})
    site._batch, site.skew_s = batch, 3600.0 * (trouble == "a clock step")
    site.tick(Fault(STORE, None))
    keen = zone(watch_field="500 V/m", warning_field="700 V/m")
    site.restart(settings(keen, mills={"a": 1}, feeds=[]))
    assert "clear" not in site.run(DWELL - 2 * TICK)["pitch"]
    assert "clear" in site.run(3 * TICK)["pitch"]


STORMY = settings(zone(), zone("quiet", 70), mills={"a": 1, "q": 70})
WITH_HOLD = {
    "narrower": [zone(warning_radius="1 km", watch_radius="2 km"), zone("quiet", 70)],
    "shorter dwell": [zone(dwell="60 s"), zone("quiet", 70)],
    "moved": [zone(east_km=69), zone("quiet", 70)],
    "renamed": [zone("oval"), zone("quiet", 70)],
    "places swapped": [zone(east_km=70), zone("quiet", 0)],
    "names swapped": [zone("quiet", id="pitch"), zone("pitch", 70, id="quiet")],
    "replaced": [zone("oval", 3), zone("quiet", 70)],
}


@BOTH_WAYS
@pytest.mark.parametrize("what", [*WITH_HOLD, "mill removed", "put back", "put back late"])
@pytest.mark.parametrize("cause", ["field", "hold"])
def test_no_change_ends_a_running_hold_and_no_siren_sounds_the_all_clear(how, what, cause):
    site = cleared(STORMY, stored=True)
    held = [act("hold", zone="pitch", duration_s=DWELL)] * (cause == "hold")
    count = len(site.said)
    site.tick(*held, fields={"a": 3000} if cause == "field" else {})
    ends_s, mills = site.now_s + DWELL, {"q": 70} | ({} if what == "mill removed" else {"a": 1})
    if what.startswith("put back"):
        apply(site, how, settings(zone("quiet", 70), mills=mills))
        site.run(200 if what.endswith("late") else 0)
    said = apply(site, how, settings(*WITH_HOLD.get(what, STORMY.zones), mills=mills))
    site.run(ends_s - site.now_s - TICK)
    on_the_ground = {"renamed": "oval", "replaced": "oval"}.get(what, "pitch")
    for name in {"pitch", on_the_ground, *["quiet"] * ("swapped" in what)}:
        last = site.heard(name, count)[-1]
        assert (last.level, last.sheltering) == ("warning", True)
    assert {state.level for state in site.heard("pitch", count)} == {"warning"}
    assert how == "restart" or ("holds", on_the_ground) in said


def test_a_hold_on_all_zones_passes_to_a_new_one_and_stays_released_after_an_undo():
    both = settings(zone(), zone("new", 50))
    site = cleared(settings())
    site.tick(act("hold", duration_s=3600))
    assert "takes on the warning of pitch" in site.change(both)["holds", "new"].text
    assert site.levels["new"] == "warning"
    site.change(settings())
    site.tick(act("release"))
    site.change(both)
    assert site.levels == {"pitch": "clear", "new": "clear"}


def horn_of(site, name):
    """Each signal that a siren on this topic began, and whether its strobe is on at the end."""
    follower, horn, signals = Follower(), Horn(Level.WARNING, drills=False), []
    for state in site.heard(name):
        now_s = state.issued_at.timestamp()
        follower.hear(state.model_dump_json().encode(), False, now_s)
        strobe = horn.step(follower.state(now_s), now_s)[1]
        if horn.playing and horn.playing not in signals:
            signals.append(horn.playing)
    return [one.signal for one in signals], strobe


@BOTH_WAYS
def test_a_siren_on_a_renamed_zones_old_topic_goes_on_working_for_a_month(how):
    site = cleared(settings())
    said = apply(site, how, settings(zone("oval")))
    apply(site, how, settings(zone("arena")))
    site.tick(act("thunder_heard", zone="pitch"))
    site.run(DWELL + 60)
    for name in ("pitch", "oval", "arena"):
        assert horn_of(site, name) == (["alarm", "all_clear"], False)
    assert site.view.former_names == {"pitch": "arena", "oval": "arena"}
    assert how == "restart" or "zone/pitch/state works for 30 more" in said["topic", "oval"].text
    site.now_s += OLD_NAME_S
    site.tick(strikes=[0])
    assert site.run(DWELL - TICK) and site.heard("pitch")[-1].level == "warning"
    site.run(2 * CLOSING_S)
    assert site.heard("pitch")[-1].level == "unknown" and not site.view.former_names


@BOTH_WAYS
@pytest.mark.parametrize("stormy", [False, True])
def test_a_removed_zones_topic_keeps_its_alarm_then_says_unknown_and_falls_silent(how, stormy):
    site = cleared(settings(zone(), zone("other", 60)))
    site.tick(strikes=[0] * stormy)
    count, removed_s = len(site.said), site.now.wall_s
    said = apply(site, how, settings(zone("other", 60)))
    site.run(DWELL + 2 * CLOSING_S)
    heard = site.heard("pitch", count)
    for state in heard:
        early = stormy and state.issued_at.timestamp() < removed_s + DWELL
        assert state.level == ("warning" if early else "unknown")
    assert heard[-1].level == "unknown" and heard[-1].issued_at.timestamp() < site.now.wall_s - 30
    assert horn_of(site, "pitch") == (["alarm"] * stormy, True)
    assert how == "restart" or ("keeps its alarm" in said["removed", "pitch"].text) == stormy


@pytest.mark.parametrize("stormy", [False, True])
def test_a_standby_with_older_settings_ends_a_topic_that_it_never_knew(stormy):
    site, leader = cleared(settings()), cleared(settings(zone(), zone("new", 60)))
    leader.tick(strikes=[60] * stormy)
    site.tick()
    site.restart(settings(), leader.heard("new")[-1])
    assert site.heard("new")[-1].level == ("warning" if stormy else "unknown")
    site.tick()
    site.change(settings(zone(), zone("new", 60)))
    assert (site.levels["new"] == "warning") == stormy


def test_a_change_that_fails_half_way_leaves_the_old_settings_running(monkeypatch):
    site = cleared(before := settings(mills=MILLS))
    site.tick(strikes=[15])
    monkeypatch.setattr(reconfiguration.OldTopics, "after", lambda *_: 1 / 0)
    site.site.change = change = Reconfiguration(
        settings(zone("oval", 40), feeds=[feed(delay="5 s")])
    )
    site.settle()
    assert "the old ones run on" in change.problem and site.site.config is before
    assert site.run(DWELL - TICK) == {"pitch": {"watch"}}
    assert "clear" in site.run(TICK)["pitch"]


def test_warnings_go_out_while_zones_are_judged_again_and_none_is_lost_to_the_new_rules():
    site = ChangingSite(settings())
    for _ in range(4):
        site.tick(strikes=[60 + index / 100 for index in range(900)])
    after = settings(zone(), *(zone(f"z{index}", -index) for index in range(20)))
    site.site.change = Reconfiguration(after)
    assert site.step().settings is None
    (event,) = site.step(act("thunder_heard", zone="pitch")).events
    assert event.level == "warning" and site.site.config is not after
    site.step(feed_report(site.now.wall_s, site.now.wall_s, (site.now.wall_s, -28)))
    site.settle()
    assert (site.levels["pitch"], site.levels["z19"]) == ("warning", "warning")


@pytest.mark.parametrize(("keys", "level"), [({}, "clear"), ({"watch_radius": "30 km"}, "unknown")])
def test_a_checkpoint_from_before_zones_had_ids_costs_only_a_changed_zone_a_dwell(keys, level):
    here, stations = {"lat": 28.5, "lon": -80.6}, [{"name": "a", "lat": 28.5, "lon": -80.59}]
    site = cleared(settings(zone(**here), station=stations))
    saved = checkpoint_of(site.site, site.now).model_dump(
        exclude={"removed", "old_topics", "sights", "evidence"}
    )
    kept = ("level", "since_wall_s", "holds", "centre")
    saved["zones"] = {
        "pitch": {k: saved["zones"]["pitch"][k] for k in kept} | {"basis": "d8d3fdcd1fc7"}
    }
    site.site = Site(settings(zone(**here, **keys), station=stations), site.now)
    site.step(Checkpoint.model_validate(saved))
    assert site.run(DWELL - TICK)["pitch"] == {level}


def test_a_zone_with_a_new_mill_waits_for_it_and_is_not_warned_of_a_storm_long_past():
    site = cleared(settings(mills={"a": 1}))
    site.tick(strikes=[30])
    site.run(DWELL + 240)
    said = site.change(settings(zone(), zone("new", 30), mills={"a": 1, "b": 31}))
    assert said["uncovered", "new"].text.endswith("5 min of coverage from b/mill.")
    assert site.run(DWELL - TICK) == {"pitch": {"clear"}, "new": {"unknown"}}
    assert "clear" in site.run(TICK)["new"]


def test_an_untouched_warning_keeps_its_start_its_acknowledgement_and_half_a_pair():
    site = cleared(settings(zone(), zone("other", 60), mills={"a": 1, "q": 60}))
    site.tick(site.detection("q", "report"), strikes=[0])
    site.tick(act("acknowledge"))
    was, events = site.view.zones["pitch"], len(site.events)
    site.change(settings(zone("oval"), zone("other", 60, title="X"), mills={"a": 1, "q": 60}))
    site.run(30)
    now = site.view.zones["oval"]
    assert (now.since, now.earliest_clear) == (was.since, was.earliest_clear)
    assert set(site.view.acknowledged) == {"oval", "other"} and len(site.events) == events
    site.tick(site.detection("q", "thunder"))
    assert site.levels["other"] == "warning"


@BOTH_WAYS
def test_no_change_gets_a_zone_out_of_the_wait_for_what_the_hub_has_forgotten(how):
    site = cleared(settings(), stored=True)
    note_state_loss(site.site, "the database was lost", site.now)
    site.run(100)
    apply(site, how, settings(WIDER, zone("new", 5)))
    assert site.run(DWELL - 120) == {"pitch": {"unknown"}, "new": {"unknown"}}
    assert "the database was lost" in site.view.zones["new"].reasons[0].text
