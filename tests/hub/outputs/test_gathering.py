"""What a person reads when several zones change together."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.rules.policy import Zone
from fulmen_hub.outputs.gathering import GATHER_S
from fulmen_hub.outputs.notice_queue import HUNG_S
from support.office import Office
from support.outputs import WARNING_KM, WATCH_KM
from support.sites import EPOCH_S, at

FAR = Zone(name="far", title="Far Field", **at(60))


def in_a_row(count, apart_km):
    """With the pitch, they make `count` zones from east to west."""
    return [Zone(name=f"z{n}", **at(-apart_km * n)) for n in range(1, count)]


def crossed(office):
    """For 80 s a strike falls every 10 s, from 24 km east of the pitch to 10 km."""
    for second in range(81):
        office.wait(1, km=24 - 14 * second / 80 if second % 10 == 0 else None)
    for _ in range(40):
        office.wait(50)


@pytest.mark.parametrize(
    ("apart_km", "person", "messages"), [(0.3, True, 4), (1.5, True, 6), (0.3, False, 12)]
)
def test_a_storm_over_four_zones_takes_few_messages_and_no_warning_waits(
    apart_km, person, messages
):
    office = Office(*in_a_row(4, apart_km), person=person)
    crossed(office)
    assert len(office.heard) == messages
    assert len({(notice.title, notice.text) for notice in office.heard}) == messages
    raised = {e.zone: e.since.timestamp() for e in office.bench.events if e.level == "warning"}
    told = {
        d.notice.zone: d.finished_s
        for d in office.stored.values()
        if (d.target, d.notice.kind, d.status) == ("hook", "warning", "delivered")
    }
    assert told == raised and len(told) == 4


def test_one_message_gives_each_zones_level_and_the_nearest_strike():
    office = Office(*in_a_row(4, 3), person=True, site={"distance_unit": "mi"})
    office.wait(1, km=12)
    office.wait(1801)
    warning, clear = office.heard
    assert (warning.title, warning.text.splitlines()) == (
        "LIGHTNING WARNING: pitch and z1, field",
        [
            "Take shelter now.",
            "Lightning watch: z2 and z3. Be ready to take shelter.",
            "pitch: Lightning 7.5 mi to the east.",
            "Since 08:30 UTC.",
            "Wait for the all-clear, at 09:01 UTC at the earliest.",
        ],
    )
    assert clear.title == "All clear: all 4 zones, field"


def test_an_all_clear_for_some_zones_says_which_are_not_clear_and_waits_a_minute_at_most():
    office = Office(FAR, person=True)
    office.wait(1, km=WARNING_KM)
    office.wait(900, km=60)
    office.wait(901)
    office.wait(GATHER_S - 1)
    assert office.kinds == ["warning", "warning"]
    office.wait(1)
    assert office.titles[-1] == "PARTIAL all-clear: pitch only, field"
    assert "NOT clear: Far Field." in office.heard[-1].text
    office.wait(900)
    assert office.titles[-1] == "All clear: Far Field, field"


def test_an_all_clear_says_only_even_to_someone_who_follows_no_other_zone():
    office = Office(FAR, person=True, zones=["pitch"])
    office.wait(1, km=WARNING_KM)
    office.wait(1801, km=60)
    assert office.titles[-1] == "All clear: pitch only, field"


def test_an_all_clear_that_waits_is_dropped_when_it_ceases_to_be_true():
    office = Office(FAR, person=True)
    office.wait(1, km=WARNING_KM)
    office.wait(1801, km=60)
    office.wait(10, km=WARNING_KM)
    office.wait(100)
    assert office.kinds == ["warning"] * 3
    assert ("clear", "not_sent") in office.outcomes


def test_a_warning_overtakes_a_hung_message_unless_that_could_read_as_its_end():
    office = Office(FAR, person=True)
    office.answer = "hang"
    office.wait(1, km=WATCH_KM)
    office.answer = "ok"
    office.wait(1, km=60)
    assert office.titles == ["LIGHTNING WARNING: Far Field, field"]
    office.wait(1, km=WARNING_KM)
    (watch,) = office.hanging
    assert len(office.heard) == 1 and watch.progress.called_off
    office.finish(watch)
    office.wait(0)
    assert office.titles[-1] == "LIGHTNING WARNING: pitch, field"


@pytest.mark.parametrize(("others", "counts"), [([], ["all 30"]), ([FAR], ["12", "11", "7"])])
def test_every_zone_is_named_in_messages_that_fit_unless_one_thing_holds_for_all(others, counts):
    zones = [z.model_copy(update={"title": f"{z.name:-<40}"}) for z in in_a_row(30, 0.01)]
    office = Office(*zones, *others, person=True)
    office.wait(1, km=WARNING_KM)
    assert office.titles == [f"LIGHTNING WARNING: {count} zones, field" for count in counts]
    assert all(len(notice.title + notice.text) < 1600 for notice in office.heard)
    listed = " ".join(notice.text for notice in office.heard)
    assert all(zone.title in listed for zone in zones) == bool(others)


def test_a_drill_of_all_zones_is_one_message_and_so_is_its_end():
    office = Office(*in_a_row(4, 1), person=True)
    office.act("drill", duration_s=600)
    office.wait(601)
    assert office.titles == [
        "DRILL (warning): all 4 zones, field",
        "DRILL over: all 4 zones, field",
    ]


def test_a_watch_that_regains_its_coverage_is_not_told_in_the_same_words():
    office = Office(person=True, site={"zone": {"dwell": "4 min"}})
    office.wait(1, km=WATCH_KM)
    office.wait(200, covered=False)
    office.wait(120, covered=False)
    for _ in range(5):
        office.wait(60, km=WATCH_KM)
    assert office.kinds == ["watch"] * 3
    assert len({notice.text for notice in office.heard}) == 3


def test_times_are_the_sites_and_give_the_day_unless_it_is_today():
    office = Office(person=True, site={"time_zone": "America/Denver"})
    office.act("hold", duration_s=86_400)
    assert office.heard[0].text.splitlines()[-2:] == [
        "Since 01:30 MST.",
        "Wait for the all-clear, at 01:31 MST on Sat 16 Jan at the earliest.",
    ]
    assert office.heard[0].state.earliest_clear.timestamp() == EPOCH_S + 1802 + 86_400


def test_a_long_list_of_numbers_is_not_taken_for_hung_and_begun_again():
    office = Office(person=True)
    office.answer = "hang"
    office.wait(1, km=WARNING_KM)
    (attempt,) = office.hanging
    for number in "abc":
        attempt.progress.reached |= {number}
        attempt.progress.tried += 1
        office.wait(HUNG_S - 1)
    assert len(office.hanging) == 1
    office.wait(HUNG_S + 1)
    office.wait(1)
    assert attempt.progress.called_off and office.hanging[1].progress.reached == set("abc")


def test_notices_that_were_pending_one_by_one_go_out_together_after_a_restart():
    office = Office(FAR, person=True)
    office.answer = "fail"
    office.wait(1, km=WARNING_KM)
    office.wait(1, km=60)
    office.answer = "ok"
    office.restart()
    office.wait(1)
    assert office.titles == ["LIGHTNING WARNING: pitch and Far Field, field"]


STRIKES_KM = {"watch": WATCH_KM, "warning": WARNING_KM, "far watch": 40, "far warning": 60}
HAPPENINGS = [
    *STRIKES_KM,
    "calm",
    "lull",
    "blind",
    "ok",
    "fail",
    "hang",
    "late",
    "restart",
    "stall",
]
BY_TURNS = {"hours": [{"from": f"{hour}:00", "to": f"{hour}:40"} for hour in range(24)]}


@settings(max_examples=60)
@given(st.lists(st.sampled_from(HAPPENINGS), max_size=25), st.sampled_from([None, BY_TURNS]))
def test_whatever_happens_a_person_is_never_wrongly_cleared_nor_left_waiting(happenings, hours):
    office, last = Office(FAR, person=True, hours=hours), {}

    def wait(seconds, **more):
        before = len(office.heard)
        office.wait(seconds, **more)
        levels = {name: rules.level for name, rules in office.bench.site.rules.zones.items()}
        for notice in office.heard[before:]:
            last.update(dict.fromkeys(named(notice), notice.kind))
            if notice.kind == "clear":
                assert office.live and all(levels[name] == "clear" for name in named(notice))
                assert ("only" in notice.title) == (set(levels.values()) != {"clear"})

    def named(notice):
        words = notice.title + notice.text * (notice.kind != "clear")
        return [name for name in ("pitch", "far") if name in words.lower()]

    for what in happenings:
        if what in ("ok", "fail", "hang"):
            office.answer = what
        elif what == "restart":
            office.hanging.clear()
            office.restart()
        elif what == "late" and office.hanging:
            office.finish(office.hanging.pop(0))
            last.update(dict.fromkeys(named(office.heard[-1]), office.heard[-1].kind))
        office.live = what != "stall"
        seconds = {"calm": 1801, "lull": 900, "blind": 200}.get(what, 3)
        wait(seconds, km=STRIKES_KM.get(what), covered=what != "blind")
    office.answer, office.live = "ok", True
    for seconds in (61, 61, 1801, 61, 61):
        wait(seconds)
    assert set(last.values()) <= {"clear"}
