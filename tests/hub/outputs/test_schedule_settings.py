"""Which hours a schedule holds, and the advice that follows from a site's settings."""

import tomllib
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from fulmen_core.errors import InputError
from fulmen_hub.settings.schedules import Schedule
from fulmen_hub.status.advice import standing_advice
from support.outputs import site_telling, webhook

DENVER = ZoneInfo("America/Denver")


def spans(first, last, **table):
    period = (
        datetime.fromisoformat(day).replace(tzinfo=DENVER).timestamp() for day in (first, last)
    )
    return [
        " to ".join(f"{datetime.fromtimestamp(s, DENVER):%m-%d %H:%M %Z}" for s in span)
        for span in Schedule.model_validate({"name": "s", **table}).spans(*period, DENVER)
    ]


def test_a_night_shift_belongs_to_the_day_on_which_it_begins():
    night = [{"days": ["Friday"], "from": "22:00", "to": "6:00"}]
    assert spans("2027-06-05", "2027-06-13", hours=night) == [
        "06-05 00:00 MDT to 06-05 06:00 MDT",
        "06-11 22:00 MDT to 06-12 06:00 MDT",
    ]


def test_whole_days_join_and_a_season_may_cross_the_new_year():
    winter = [{"first": "12-30", "last": "01-02"}]
    assert spans("2027-12-01", "2028-02-01", seasons=winter) == [
        "12-30 00:00 MST to 01-03 00:00 MST"
    ]


def test_an_exception_closes_a_day_or_gives_it_other_hours_even_out_of_season():
    table = tomllib.loads("""
        hours = [{from = 07:00:00, to = "18:00"}]
        seasons = [{first = 2027-07-03, last = 2027-07-05}]
        exceptions = [{first = "07-04"}, {first = 2027-07-09, hours = [{from = "20:00"}]}]
    """)
    assert spans("2027-07-01", "2027-07-20", **table) == [
        "07-03 07:00 MDT to 07-03 18:00 MDT",
        "07-05 07:00 MDT to 07-05 18:00 MDT",
        "07-09 20:00 MDT to 07-10 00:00 MDT",
    ]


@pytest.mark.parametrize(
    ("day", "hours", "expected"),
    [
        ("03-14", ("07:00", "18:00"), "03-14 07:00 MDT to 03-14 18:00 MDT"),
        ("03-14", ("02:10", "02:40"), "03-14 01:10 MST to 03-14 03:40 MDT"),
        ("11-07", ("01:10", "01:40"), "11-07 01:10 MDT to 11-07 01:40 MST"),
    ],
)
def test_hours_follow_the_sites_clock_and_are_read_at_their_longest(day, hours, expected):
    table = {"hours": [dict(zip(("from", "to"), hours, strict=True))]}
    assert spans(f"2027-{day}", f"2027-{day}T23:00", **table) == [expected]


def scheduled(**table):
    return {"schedule": [{"name": "s", **table}]}


@pytest.mark.parametrize(
    ("outputs", "complaint"),
    [
        (scheduled(hours=[{"from": "7pm"}]), "24-hour clock"),
        (scheduled(hours=[{"to": "24:01"}]), "24-hour clock"),
        (scheduled(hours=[{"from": "07:00", "to": "7:00"}]), "no length"),
        (scheduled(hours=[{"days": ["mon-fri"]}]), "must be one of mon, tue"),
        (scheduled(hours=[]), "no hours at all"),
        (scheduled(seasons=[{"first": "15-08", "last": "10-06"}]), "15 August"),
        (scheduled(seasons=[{"first": "08-15"}]), "last: Field required"),
        (scheduled(seasons=[{"first": "2027-08-15", "last": "06-10"}]), "both first and last"),
        (scheduled(exceptions=[{"first": "2027-08-15", "last": "2027-06-10"}]), "before first"),
        ({"webhook": [webhook(schedule="days")]}, "'days', which is not a schedule"),
        (scheduled() | {"siren_schedules": {"gate": "s"}}, "'gate', which is not among sirens"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(outputs, complaint):
    with pytest.raises(InputError, match=complaint):
        site_telling(".", outputs)


def advice(outputs):
    monday_s = datetime(2027, 6, 7, 9, tzinfo=DENVER).timestamp()
    config = site_telling(".", outputs, time_zone="America/Denver")
    return {one.name: one.text for one in standing_advice(config, monday_s)}


def test_a_site_is_advised_until_someone_gets_faults_at_all_hours_and_the_hub_is_watched():
    assert list(advice({"webhook": [webhook()]})) == ["faults", "dead_man"]
    shifts = [
        {"name": "day", "hours": [{"from": "06:00", "to": "18:00"}]},
        {"name": "night", "hours": [{"from": "18:00", "to": "06:00"}]},
    ]
    day, night = (webhook(shift["name"], faults=True, schedule=shift["name"]) for shift in shifts)
    watched = {"schedule": shifts, "dead_man_url": "http://127.0.0.1:9/unused"}
    (gap,) = advice(watched | {"webhook": [day]}).values()
    assert "from Mon 7 Jun 18:00 until Tue 8 Jun 06:00" in gap
    assert advice(watched | {"webhook": [day, night]}) == {}


def test_a_number_that_apprise_would_leave_out_is_pointed_at_without_being_quoted(caplog):
    url = "twilio://AC0123:token@15550100000/15550100001/555010"
    found = advice({"notify": [{"name": "crew", "url": url}]})
    assert "is not valid, and is left out" in found["outputs/crew"]
    assert "555010" not in str(found) + caplog.text
