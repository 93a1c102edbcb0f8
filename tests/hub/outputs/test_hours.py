"""Who is told, and when, under a schedule. Each test begins at 08:30:01 on a Friday."""

import pytest

from fulmen_hub.messages.inputs import Fault
from support.office import Office
from support.outputs import WARNING_KM, WATCH_KM

FROM_0845 = {"hours": [{"from": "08:45", "to": "17:00"}]}
UNTIL_0845 = {"hours": [{"from": "07:00", "to": "08:45"}]}


@pytest.mark.parametrize("person", [True, False])
def test_a_storm_outside_the_hours_is_only_recorded_and_the_level_is_as_ever(person):
    office = Office(person=person, hours={"hours": [{"from": "10:00"}]})
    office.wait(1, km=WARNING_KM)
    assert office.bench.level == "warning"
    office.wait(1801)
    office.restart()
    office.wait(7200)
    assert (office.heard, office.outcomes) == ([], [("warning", "outside_hours")])


@pytest.mark.parametrize("restarts", [(), ("before",), ("after",), ("before", "after")])
def test_a_running_warning_is_told_once_as_the_hours_begin(restarts):
    office = Office(person=True, hours=FROM_0845)
    office.wait(1, km=WARNING_KM)
    office.wait(897)
    assert office.heard == []
    if "before" in restarts:
        office.restart()
    office.wait(1)
    assert "Since 08:30 UTC, and still so at 08:45 UTC" in office.heard[0].text
    if "after" in restarts:
        office.restart()
    office.wait(1)
    office.wait(1000)
    assert office.outcomes == [("warning", "outside_hours"), ("warning", "told"), ("clear", "told")]


def test_someone_who_comes_between_a_warning_and_its_all_clear_is_told_to_shelter():
    office = Office(person=True, from_level="warning", hours={"hours": [{"from": "09:05"}]})
    office.wait(1, km=WARNING_KM)
    office.wait(900, km=WATCH_KM)
    office.wait(901)
    office.wait(300)
    assert office.heard[0].text.startswith("This is not an all-clear. Stay in shelter.")
    office.wait(10)
    office.wait(600)
    assert office.kinds == ["watch", "clear"]


@pytest.mark.parametrize("restart", [False, True])
def test_whoever_heard_of_a_danger_hears_it_out_and_is_told_that_no_more_will_come(restart):
    office = Office(person=True, hours=UNTIL_0845)
    office.wait(1, km=WATCH_KM)
    office.wait(1000)
    if restart:
        office.restart()
    office.wait(1, km=WARNING_KM)
    office.wait(1801)
    assert office.kinds == ["watch", "warning", "clear"]
    last_line = office.heard[-1].text.splitlines()[-1]
    assert last_line == "You will not be told of new lightning there until 07:00 UTC on Sat 16 Jan."
    office.wait(1, km=WARNING_KM)
    assert office.outcomes[-1] == ("warning", "outside_hours")


def test_someone_whose_all_clear_failed_is_still_waiting_and_hears_the_next_warning():
    office = Office(person=True, hours=UNTIL_0845)
    office.wait(1, km=WARNING_KM)
    office.answer = "fail"
    office.wait(1801)
    office.answer = "ok"
    office.wait(1, km=WARNING_KM)
    office.wait(1801)
    assert office.kinds == ["warning", "warning", "clear"]


def test_a_warning_that_lasts_the_night_is_told_again_to_the_next_shift():
    office = Office(person=True, hours=UNTIL_0845)
    office.act("hold", duration_s=86_400)
    for _ in range(23):
        office.wait(3600)
    assert office.kinds == ["warning", "warning"]
    assert office.heard[0].text != office.heard[1].text


def test_faults_and_their_repair_keep_strictly_to_the_hours():
    office = Office(person=True, faults=True, zones=[], hours=UNTIL_0845)
    office.wait(60, Fault("one", "is broken"))
    office.wait(120)
    office.wait(900, Fault("two", "is bent"))
    office.wait(120)
    office.wait(60, Fault("one", None), Fault("two", None))
    assert office.kinds == ["faults"]
    office.wait(22 * 3600 + 600)
    assert office.kinds == ["faults", "mended"]


def test_a_drill_begins_only_within_the_hours_and_ends_for_those_who_heard_it():
    office = Office(person=True, hours=UNTIL_0845)
    for _ in range(2):
        office.act("drill", duration_s=1200)
        office.wait(1201)
    assert office.outcomes == [
        ("drill", "told"),
        ("drill_over", "told"),
        ("drill", "outside_hours"),
    ]


def test_a_hub_that_doubts_its_date_keeps_no_schedule():
    office = Office(person=True, hours=FROM_0845)
    office.wait(1, Fault("date", "the hub's clock says 1970-01-01"), km=WARNING_KM)
    assert office.kinds == ["warning"]
