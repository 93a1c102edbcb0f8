"""Totals, reports, replay and exports agree with what a subscriber heard, whatever happened."""

import csv
import io
import itertools
import os
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import lxml.html
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fulmen_hub.console import journal, zone_strikes
from fulmen_hub.runtime import recorder
from fulmen_hub.store import retention
from fulmen_hub.store.record import storms, writing
from support.record.site import TICK_S, Place, RecordedSite
from support.record.subscriber import Subscriber, seconds
from support.servers import Mosquitto

TIME_ZONE = ZoneInfo("America/New_York")
# Three minutes before the midnight that begins a month, and a day of 25 hours.
START_S = datetime(2026, 10, 31, 23, 57, tzinfo=TIME_ZONE).timestamp()
LEVELS = ("clear", "unknown", "watch", "warning")
FIGURES = ("stops", "stopped_s", "blind_s", "silent_s")
_sites = itertools.count()

which = st.integers(0, 2)
short = st.sampled_from([5, 12.5, 20, 40])
long = st.sampled_from([2.5, 10, 180, 420, 16 * 3600])
edits = st.tuples(st.sampled_from(["rename", "widen", "add", "remove"]), which)
happenings = st.one_of(
    st.tuples(st.just("calm"), st.sampled_from([10, 70])),
    st.tuples(st.just("strike"), which, st.sampled_from([3, 12, 20])),
    st.tuples(st.just("no feed"), st.just(80)),
    st.tuples(
        st.just("fault"),
        st.sampled_from(["lead", "no link", "dead link", "disk"]),
        short,
        st.booleans(),
    ),
    st.tuples(st.just("stall"), long),
    st.tuples(st.sampled_from(["stop", "kill", "thunder and kill"]), long, st.none() | edits),
    st.tuples(st.just("change"), edits),
    st.tuples(st.just("thin")),
)
shares = st.integers(0, 99)

EVERYTHING = [
    ("stop", 16 * 3600, ("add", 0)),
    ("calm", 70),
    ("strike", 0, 12),
    ("change", ("widen", 0)),
    ("strike", 1, 3),
    ("change", ("rename", 1)),
    ("kill", 420, ("rename", 0)),
    ("calm", 70),
    ("fault", "dead link", 40, True),
    ("calm", 70),
    ("thunder and kill", 180, ("remove", 1)),
    ("thin",),
]


@pytest.fixture(scope="module")
def new_site(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield lambda: RecordedSite(
            tmp_path_factory.mktemp("site"),
            broker,
            START_S,
            f"s{next(_sites)}",
            time_zone=TIME_ZONE.key,
        )


def edited(site, kind, index):
    """No name or place is used twice."""
    index, number = index % len(site.zones), len(site.settings)
    if kind == "add":
        return [*site.zones, Place(60 * number, f"new{number}")]
    if kind == "remove":
        return site.zones[:index] + site.zones[index + 1 :] or site.zones
    change = {"name": f"named{number}"} if kind == "rename" else {"warning_km": 16}
    return site.changed(index, **change)


def live_through(site, kind, *details):
    match kind, *details:
        case "calm", length_s:
            site.run(length_s)
        case "strike", index, km:
            site.run(5, strikes_km=[site.zones[index % len(site.zones)].east_km + km])
        case "no feed", length_s:
            site.run(length_s, feed=False)
        case "fault", fault, length_s, lightning:
            with site.suffering(fault):
                site.run(length_s, strikes_km=[site.zones[0].east_km] * lightning)
        case "stall", length_s:
            site.now_s += length_s
            site.step()
        case "change", edit:
            site.run(TICK_S)
            site.change(edited(site, *edit))
            site.run(TICK_S)
        case ("thin",):
            site.thin()
        case _, length_s, edit:
            if kind != "stop":
                site.before_a_kill()
            if kind == "thunder and kill":
                site.thunder()
            site.stop(killed=kind != "stop")
            site.now_s += length_s
            site.zones = edited(site, *edit) if edit else site.zones
            site.start()


def table(answer):
    return list(csv.DictReader(io.StringIO(answer.text)))


def check_totals(site, subscriber, start_s, end_s):
    def expected(key, start_s, end_s):
        heard = subscriber.totals(key, start_s, end_s)
        return pytest.approx([heard[name] for name in (*LEVELS, *FIGURES)], abs=0.4)

    def given(row):
        return [*(row["seconds"][level] for level in LEVELS), *(row[name] for name in FIGURES)]

    def day(label):
        midnight = datetime.fromisoformat(label).replace(tzinfo=TIME_ZONE)
        return max(start_s, midnight.timestamp()), min(end_s, (midnight + timedelta(1)).timestamp())

    keys = {zone.name: key for key, zone in subscriber.zones_in(start_s, end_s).items()}
    rows = site.get("totals", start_s, end_s, by="day").json()["zones"]
    assert sorted(row["zone"] for row in rows) == sorted(keys)
    for row in rows:
        assert given(row) == expected(keys[row["zone"]], start_s, end_s)
        for part in row["parts"]:
            assert given(part) == expected(keys[row["zone"]], *day(part["label"]))
    exported = table(site.get("totals.csv", start_s, end_s))
    assert len(exported) == sum(len(row["parts"]) for row in rows)
    for row in exported:
        hours = [
            3600 * float(row[f"hours_{name}"]) for name in (*LEVELS, "stopped", "blind", "silent")
        ]
        figures = [*hours[:4], int(row["stops"]), *hours[4:]]
        assert figures == expected(keys[row["zone"]], *day(row["day"]))


def check_storms(site, subscriber, start_s, end_s):
    heard = [
        (first_s, last_s)
        for first_s, last_s in subscriber.storms(longest_break_s=300)
        if first_s < end_s and (last_s is None or last_s > start_s)
    ]
    listed = site.get("storms", start_s, end_s).json()[::-1]
    assert [(seconds(one["start"]), one["end"] and seconds(one["end"])) for one in listed] == heard


def check_replay(site, subscriber, time_s):
    shown, zones = site.moment(time_s), subscriber.zones_at(time_s)
    assert {name: zone["title"] for name, zone in shown.items()} == {
        zone.name: zone.name.title() for zone in zones.values()
    }
    for key, zone in zones.items():
        card, heard = shown[zone.name], subscriber.state(key, time_s)
        assert (card["silence"] is None) == (heard is not None)
        assert card["level"] == (heard["level"] if heard else "unknown")
        if heard:
            assert (card["covered"], card["sheltering"]) == (heard["covered"], heard["sheltering"])
            assert {one["rule"] for one in card["reasons"]} == {
                one["rule"] for one in heard["reasons"]
            }


def check_log(site, subscriber, start_s, end_s):
    logged = {
        (subscriber.key_of(row["zone"], time_s := seconds(row["time"])), time_s, row["what"])
        for row in table(site.get("log.csv", start_s, end_s))
        if row["kind"] == "level"
    }
    for key, time_s, level in logged:
        assert (subscriber.state(key, time_s) or {}).get("level") == level
    for key in subscriber.zones_in(start_s, end_s):
        changes = subscriber.changes(key)
        assert logged >= {(key, at_s, level) for at_s, level in changes if start_s <= at_s < end_s}


def length_s(text):
    units = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
    return sum(int(count) * units[unit] for count, unit in re.findall(r"(\d+)\s(\w+)", text))


def check_report_and_strikes(site, subscriber, start_s, end_s):
    fell = [(time_s, km) for time_s, km in site.strikes if start_s <= time_s < end_s]
    export = site.get("strikes.csv", start_s, end_s)
    kept = [seconds(row["time"]) for row in table(export)]
    assert set(kept) <= {time_s for time_s, _ in fell}
    assert len(kept) == len(fell) or export.headers["Fulmen-Thinned"] == "true"
    page = lxml.html.fromstring(site.get("/report", start_s, end_s).text)
    head, *rows = (
        [" ".join(cell.text_content().split()) for cell in row]
        for row in page.xpath("//table[@id='summary']//tr")
    )
    rows = {row[0]: dict(zip(head, row, strict=True)) for row in rows}
    zones = subscriber.zones_in(start_s, end_s)
    assert rows.keys() == {zone.name.title() for zone in zones.values()}
    for key, zone in zones.items():
        row, heard = rows[zone.name.title()], subscriber.totals(key, start_s, end_s)
        for column, name in (("Stopped", "stopped_s"), *((one.title(), one) for one in LEVELS[1:])):
            assert length_s(row[column]) == pytest.approx(
                heard[name], abs=30 if heard[name] > 59 else 1
            )
        within = sum(
            key in (then := subscriber.zones_at(time_s)) and abs(km - key) < then[key].warning_km
            for time_s, km in fell
        )
        said = row["Strikes in warning radius"]
        if exact := re.match(r"(\d+) within", said):
            assert int(exact[1]) == within
        else:
            assert export.headers["Fulmen-Thinned"] == "true"


def check(new_site, story, cuts):
    with new_site() as site:
        site.run(70, strikes_km=[-40])
        times_s = [site.now_s]
        for happening in story:
            live_through(site, *happening)
            times_s += [site.now_s - 7, site.now_s]
        site.run(20)
        subscriber = Subscriber(site)
        # Between two ticks, where nothing changes, and so mostly in the middle of a happening.
        times_s = sorted({time_s + 1 for time_s in times_s} - {site.now_s})
        first, last = sorted(times_s[share * len(times_s) // 100] for share in cuts)
        for period in ((START_S, site.now_s), (first, last + 10)):
            for agrees in (check_totals, check_storms, check_log, check_report_and_strikes):
                agrees(site, subscriber, *period)
        for time_s in times_s:
            check_replay(site, subscriber, time_s)


@settings(max_examples=int(os.environ.get("FULMEN_RECORD_STORIES", "8")))
@given(story=st.lists(happenings, min_size=4, max_size=9), cuts=st.tuples(shares, shares))
@example(story=EVERYTHING, cuts=(25, 60))
@example(story=[("no feed", 80), ("thunder and kill", 2.5, None)], cuts=(0, 99))
def test_history_agrees_with_a_subscriber(new_site, story, cuts):
    check(new_site, story, cuts)


def by_the_last_settings(strikes, pieces, judged=zone_strikes._judged):
    return judged(strikes, [one._replace(value=pieces[-1].value) for one in pieces])


def nothing(*_):
    return ()


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "story", "noticed_by"),
    [
        (recorder.Recorder, "_expire", nothing, [("stall", 180)], check_totals),
        (writing, "_recalled", nothing, [("thunder and kill", 180, None)], check_totals),
        (recorder, "_worth_noting", nothing, [("strike", 0, 3), ("strike", 0, 20)], check_replay),
        (retention, "note_thinned", nothing, [("thin",)], check_report_and_strikes),
        (
            storms,
            "_resumed_after",
            lambda *_: None,
            [("strike", 0, 3), ("stop", 180, None)],
            check_storms,
        ),
        (journal, "_heard_from_s", lambda *_: 0, [("fault", "no link", 40, True)], check_log),
        (
            zone_strikes,
            "_judged",
            by_the_last_settings,
            [("strike", 0, 12), ("stop", 10, ("widen", 0))],
            check_report_and_strikes,
        ),
    ],
)
def test_the_check_notices_a_record_that_is_wrong(
    new_site, monkeypatch, owner, name, wrong, story, noticed_by
):
    monkeypatch.setattr(owner, name, wrong)
    with pytest.raises(AssertionError) as caught:
        check(new_site, story, (0, 99))
    assert caught.traceback[-1].name == noticed_by.__name__
