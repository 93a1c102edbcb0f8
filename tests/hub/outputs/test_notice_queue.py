"""Routing and retries, on the site's real step and with no threads."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.errors import InputError
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.outputs.notice_queue import HUNG_S
from support.office import Office
from support.outputs import WARNING_KM, WATCH_KM, site_telling, webhook
from support.sites import at

FAR = Zone(name="far", **at(60))


def test_each_change_of_a_storm_is_told_once():
    office = Office()
    office.storm()
    assert office.kinds == ["watch", "warning", "watch", "clear"]
    warning = office.heard[1]
    assert warning.title == "LIGHTNING WARNING: pitch, field"
    assert "Take shelter now" in warning.text and "3.0 km" in warning.text
    assert "at 09:02 UTC at the earliest" in warning.text
    assert [n.replaces and n.replaces.id for n in office.heard[1:]] == [
        n.id for n in office.heard[:-1]
    ]


def test_a_target_for_warnings_hears_nothing_until_the_true_all_clear():
    office = Office(from_level="warning")
    office.storm()
    assert office.kinds == ["warning", "clear"]
    assert office.heard[-1].state.level == "clear"


def test_a_target_hears_only_its_zones():
    office = Office(FAR, zones=["far"])
    office.wait(1, km=WARNING_KM)
    office.wait(1, km=60)
    assert [notice.zone for notice in office.heard] == ["far"]


def test_unknown_is_told_once_it_lasts_and_ended_by_an_earned_clear():
    office = Office()
    office.wait(200, covered=False)
    office.wait(100, covered=False)
    assert (office.bench.level, office.kinds) == ("unknown", [])
    office.wait(30, covered=False)
    assert office.kinds == ["unknown"]
    assert "not an all-clear" in office.heard[0].text
    office.wait(1700)
    assert office.kinds == ["unknown"]
    office.wait(101)
    assert office.kinds == ["unknown", "clear"]


@pytest.mark.parametrize(
    ("from_level", "kinds"), [("watch", ["watch", "watch"]), ("warning", ["unknown"])]
)
def test_a_watch_that_loses_coverage_is_unsafe_for_everyone(from_level, kinds):
    office = Office(from_level=from_level)
    office.wait(1, km=WATCH_KM)
    office.wait(200, covered=False)
    office.wait(120, covered=False)
    assert (office.bench.level, office.kinds) == ("watch", kinds)
    assert "treat the zone as unsafe" in office.heard[-1].text


def test_retries_back_off_and_keep_the_notices_id():
    office = Office()
    office.answer = "fail"
    office.wait(1, km=WARNING_KM)
    for _ in range(200):
        office.wait(1)
    (pending,) = (d for d in office.stored.values() if d.target == "hook")
    # At 0, 1, 3, 7, 15, 31, 63, 123 and 183 s.
    assert (pending.attempts, office.outbox.problems) == (9, {"hook": "answered HTTP 500"})
    office.answer = "ok"
    office.wait(60)
    assert [notice.id for notice in office.heard] == [pending.notice.id]
    assert office.heard[0].state.seq > pending.notice.state.seq
    assert office.outbox.problems == {}


def failed_all_clear():
    office = Office()
    office.wait(1, km=WARNING_KM)
    office.answer = "fail"
    office.wait(1801)
    office.answer = "ok"
    return office


def test_a_failed_all_clear_is_dropped_for_a_newer_alarm():
    office = failed_all_clear()
    office.wait(5, km=WARNING_KM)
    office.wait(100)
    assert office.kinds == ["warning", "warning"]
    assert office.results[1] == ("clear", "superseded")


@pytest.mark.parametrize("loss", ["coverage", "rules"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_failed_all_clear_is_not_retried_unless_it_is_still_true(loss, restart):
    office = failed_all_clear()
    if restart:
        office.restart()
    office.live = loss != "rules"
    office.wait(200, covered=loss != "coverage")
    assert office.kinds == ["warning"]


def test_an_all_clear_that_gets_through_after_being_given_up_is_not_the_last_word():
    office = Office()
    office.wait(1, km=WARNING_KM)
    office.answer = "hang"
    office.wait(1801)
    office.answer = "ok"
    office.wait(HUNG_S + 1, km=WARNING_KM)
    office.finish(office.hanging.pop())
    office.wait(1)
    assert office.kinds == ["warning", "warning", "clear", "warning"]


def test_a_warning_goes_ahead_of_another_zones_all_clear():
    office = Office(FAR)
    office.wait(1, km=WARNING_KM)
    office.wait(1801, km=60)
    assert [(n.zone, n.kind) for n in office.heard[1:]] == [("far", "warning"), ("pitch", "clear")]


def test_a_restart_resumes_a_pending_warning_and_repeats_no_delivered_one():
    office = Office(from_level="warning")
    office.answer = "fail"
    office.wait(1, km=WARNING_KM)
    office.answer = "ok"
    for _ in range(2):
        office.restart()
        office.wait(1)
    assert office.results == [("warning", "delivered")]
    office.restart()
    office.wait(1801)
    assert office.kinds == ["warning", "clear"]


def test_what_was_pending_for_a_removed_target_is_closed():
    office = Office()
    office.answer = "fail"
    office.wait(1, km=WARNING_KM)
    office.stored = {
        key: replace(d, target="gone", address="its own") for key, d in office.stored.items()
    }
    office.restart()
    assert {d.status for d in office.stored.values()} == {"delivered", "superseded"}


def test_an_escalation_is_sent_when_nobody_acknowledges_even_across_a_restart():
    office = Office(unacknowledged_for="5 min")
    office.wait(1, km=WARNING_KM)
    office.wait(290)
    office.restart()
    office.wait(5)
    assert office.kinds == []
    office.wait(6)
    assert "Nobody has acknowledged" in office.heard[0].text
    office.act("acknowledge")
    office.wait(1801)
    assert office.kinds == ["warning", "clear"]


@pytest.mark.parametrize("escalated_before", [0, 1])
def test_lightning_during_an_acknowledged_hold_is_escalated_afresh_and_once(escalated_before):
    office = Office(unacknowledged_for="5 min")
    office.act("hold", duration_s=7200)
    office.wait(301 * escalated_before + 1)
    office.act("acknowledge")
    office.wait(600)
    office.wait(1, km=WARNING_KM)
    office.wait(299)
    assert office.kinds == ["warning"] * escalated_before
    office.wait(2)
    office.restart()
    office.wait(600)
    assert office.kinds == ["warning"] * (escalated_before + 1)
    assert "Lightning" in office.heard[-1].text


def test_an_acknowledgement_stops_escalation_until_the_level_rises():
    office = Office(unacknowledged_for="5 min")
    office.wait(1, km=WATCH_KM)
    office.act("acknowledge")
    office.wait(600)
    office.wait(1, km=WARNING_KM)
    office.wait(299)
    assert office.kinds == []
    office.wait(2)
    assert office.kinds == ["warning"]


def test_a_drill_is_marked_and_gives_way_to_a_real_warning():
    office = Office(drills=True)
    office.act("drill", duration_s=600)
    office.wait(10, km=WARNING_KM)
    assert office.kinds == ["drill", "warning", "drill_over"]
    drill, _, over = office.heard
    assert drill.title.startswith("DRILL") and drill.state.level == "clear"
    assert "real level at 08:30 UTC is WARNING" in over.text


def test_a_drill_reaches_a_webhook_only_by_opt_in():
    office = Office()
    office.act("drill", duration_s=600)
    office.wait(601)
    assert office.kinds == []
    assert [d.notice.kind for d in office.stored.values()] == ["drill", "drill_over"]


def test_lasting_faults_are_told_together_and_a_restart_does_not_mend_them():
    office = Office(faults=True)
    office.wait(60, Fault("brief", "comes and goes"))
    office.wait(60, Fault("brief", None), Fault("one", "is broken"), Fault("two", "is bent"))
    office.wait(60)
    assert office.kinds == []
    office.wait(60)
    assert office.heard[0].text == "one: is broken\ntwo: is bent\nAs of 08:34 UTC on Fri 15 Jan."
    office.restart()
    for _ in range(4):
        office.wait(60)
    assert office.kinds == ["faults"]
    office.wait(60, Fault("one", None), Fault("two", None))
    assert office.kinds == ["faults", "mended"]


@pytest.mark.parametrize("in_service", [True, False])
def test_a_silent_source_is_a_fault_unless_it_is_out_of_service(in_service):
    office = Office(faults=True, zones=[])
    if not in_service:
        office.act("out_of_service", source="net", duration_s=3600)
    for _ in range(6):
        office.wait(60, covered=False)
    assert [notice.text[:4] for notice in office.heard] == ["net:"] * in_service


def test_stalled_rules_are_told():
    office = Office(faults=True)
    office.live = False
    office.wait(60)
    office.wait(120)
    assert office.kinds == ["unknown", "faults"]
    assert "stopped deciding" in office.heard[0].text


HAPPENINGS = ["watch", "warning", "calm", "blind", "tick", "ok", "fail", "hang", "restart", "stall"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(HAPPENINGS), max_size=25))
def test_whatever_happens_an_all_clear_is_true_and_the_target_ends_up_knowing(happenings):
    office = Office()
    for what in happenings:
        before = len(office.heard)
        if what in ("ok", "fail", "hang"):
            office.answer = what
        elif what == "restart":
            office.restart()
        office.live = what != "stall"
        km = {"watch": WATCH_KM, "warning": WARNING_KM}.get(what)
        office.wait({"calm": 1801, "blind": 200}.get(what, 3), km=km, covered=what != "blind")
        if "clear" in office.kinds[before:]:
            assert office.bench.level == "clear" and office.live
    office.answer, office.live = "ok", True
    for _ in range(4):
        office.wait(61)
    assert office.kinds[-1:] in (
        [office.bench.level],
        [] if office.bench.level == "clear" else None,
    )


@pytest.mark.parametrize(
    ("outputs", "complaint"),
    [
        ({"webhook": [webhook(zones=["pich"])]}, "'pich', which is not a zone"),
        ({"modbus": {"zones": ["pich"], "allow": ["127.0.0.1"]}}, "'pich', which is not a zone"),
        ({"modbus": {"zones": ["pitch"]}}, "modbus.allow"),
        ({"webhook": [webhook(), webhook()]}, "'hook' is given 2 times"),
        ({"webhook": [webhook(zones=[])]}, "told nothing"),
        ({"webhook": [webhook("a/#")]}, "cannot be a name"),
        ({"webhook": [webhook(key="hidden")]}, "webhook.0.key"),
        ({"webhook": [webhook(url="ftp://hidden")]}, "webhook.0.url: must be a URL"),
        ({"notify": [{"name": "crew", "url": "nosuch://hidden"}]}, "one complete Apprise URL"),
        ({"home_assistant": {"prefix": "a/#"}}, "home_assistant.prefix"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(outputs, complaint, caplog):
    with pytest.raises(InputError, match=complaint) as refusal:
        site_telling(".", outputs)
    assert "hidden" not in str(refusal.value) + caplog.text
