"""Storms and reports when zones change, data is thinned, and periods or outages cut a storm."""

import pytest
from sqlalchemy import func, select

from fulmen_core.clock import to_datetime
from fulmen_core.strikes import Strike
from fulmen_hub.console.report import report
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store import schema
from fulmen_hub.store.history import Period
from fulmen_models.readers.records import Strikes
from support.console import ConsoleHub
from support.record.site import Place, RecordedSite
from support.record.subscriber import seconds
from support.sites import at, feed_report


@pytest.fixture
def site(tmp_path, mosquitto):
    with RecordedSite(tmp_path, mosquitto) as site:
        site.run(90)
        yield site


def made(site, start_s=None, end_s=None):
    site.store()
    with site.hub.engine.connect() as db:
        return report(db, site.config, Period(start_s or site.start_s, end_s or site.now_s))


def rows(site, table):
    site.store()
    with site.hub.engine.connect() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_a_period_that_cuts_a_storm_gives_its_real_end_and_no_false_lead(site):
    began_s = site.now_s + 2.5
    for _ in range(3):
        site.run(40, strikes_km=[2])
    site.run(90)
    [storm] = site.get("storms", began_s + 20, began_s + 50).json()
    assert (seconds(storm["start"]), seconds(storm["end"])) == (began_s, began_s + 140)
    [zone] = made(site, began_s + 20).zones
    assert (zone.strikes_within, zone.first_strike_s, zone.lead_s) == (2, began_s - 0.5, 0)


def test_a_real_lead_is_the_same_wherever_the_period_starts(site):
    site.thunder()
    began_s = site.now_s
    site.run(30)
    site.outage(20)
    site.run(30, strikes_km=[2])
    site.run(30, strikes_km=[2])
    assert [made(site, began_s + s).zones[0].lead_s for s in (-10, 40, 70)] == [52, 52, 52]


def test_an_outage_inside_a_warning_stretches_neither_the_storm_nor_the_stop(site):
    site.run(32.5, strikes_km=[2])
    site.outage(16 * 3600, killed=True)
    site.run(90)
    later, first = site.get("storms").json()
    assert (seconds(first["end"]) - seconds(first["start"]), first["cut_off"]) == (45, True)
    assert seconds(later["end"]) - seconds(later["start"]) < 90 and not later["cut_off"]
    [zone] = site.get("totals").json()["zones"]
    assert zone["stops"] == 1 and zone["stopped_s"] < 150
    assert site.get("totals", site.now_s - 3600).json()["zones"][0]["stops"] == 0


def test_a_hold_of_days_is_listed_whole_and_has_no_end_while_it_lasts(site, monkeypatch):
    monkeypatch.setattr("fulmen_hub.store.record.storms._MARGIN_S", 310)
    site.step(Action(kind="hold", by="ana", duration_s=3600))
    began_s = site.now_s
    site.run(400)
    [storm] = site.get("storms", site.now_s - 5).json()
    assert (seconds(storm["start"]), storm["end"]) == (began_s, None)


def test_the_past_keeps_its_zones_and_their_radii(site):
    site.run(90, strikes_km=[12])
    site.run(90, strikes_km=[2])
    changed_s = site.now_s
    site.outage(10, zones=[*site.changed(0, name="oval", warning_km=16), Place(60, "yard")])
    site.run(10)
    [then] = made(site, end_s=changed_s).zones
    assert (then.zone.name, then.zone.warning_radius_km, then.strikes_within) == ("pitch", 10, 1)
    assert list(site.moment(changed_s - 60)) == ["pitch"]
    assert [storm["zones"] for storm in site.get("storms").json()] == [["pitch"]] * 2
    totals = site.get("totals").json()["zones"]
    assert [(row["zone"], row["former_names"], row["stops"]) for row in totals] == [
        ("oval", ["pitch"], 1),
        ("yard", [], 0),
    ]


def test_replay_follows_the_reasons_without_a_row_for_every_state(site):
    began_s, before = site.now_s, rows(site, schema.states)
    for km in range(60):
        site.run(2.5, strikes_km=[9 - km / 10])
    site.thunder()
    site.run(10)
    first, later, last = (site.moment(began_s + s)["pitch"] for s in (3, 140, 160))
    assert first["reasons"][0]["value"] == pytest.approx(9, abs=0.05)
    assert later["reasons"][0]["value"] < 9 - (140 - 35) / 25
    assert last["reasons"][0]["rule"] == "thunder_heard"
    assert rows(site, schema.states) - before <= 7


def test_calm_adds_no_rows(site):
    tables = schema.runs, schema.levels, schema.states, schema.coverage, schema.setups
    before = [rows(site, table) for table in tables]
    site.run(200)
    assert [rows(site, table) for table in tables] == before


def test_thinning_keeps_the_record_and_says_what_it_took(site):
    site.run(120, strikes_km=[40])
    calm_s = site.now_s
    site.run(80, feed=False)
    whole, times_s = made(site).zones[0], (calm_s - 30, calm_s + 75)
    assert whole.strikes_within == 0
    site.thin()
    after = made(site)
    assert (after.zones[0].spans, after.zones[0].strikes_within) == (whole.spans, None)
    assert after.thinned and not len(after.strikes)
    assert [site.moment(time_s)["pitch"]["covered_by"] for time_s in times_s] == [["net"], []]


def test_a_strike_that_came_hours_late_is_found_and_its_deletion_noted(site):
    fell_s = site.now_s + 600
    site.outage(3 * 3600)
    site.step(feed_report(site.now_s - 1, site.now_s, (fell_s, 2)))
    assert made(site, fell_s - 60, fell_s + 60).zones[0].strikes_within == 1
    site.thin()
    assert made(site, fell_s - 60, fell_s + 60).zones[0].strikes_within is None


def test_a_flash_in_cloud_is_no_missed_warning_for_a_zone_that_ignores_them(tmp_path, mosquitto):
    site = RecordedSite(tmp_path, mosquitto)
    site.zones = site.changed(0, in_cloud=False)
    with site:
        site.run(90)
        flash = Strike(time=to_datetime(site.now_s), in_cloud=True, **at(2))
        site.step(CheckedReport(feed="net", strikes=Strikes.of([flash])))
        site.run(5)
        [zone] = made(site).zones
        assert (zone.strikes_within, zone.lead_s, zone.seconds("warning")) == (0, None, 0)


def test_data_is_kept_through_a_long_alarm_under_a_new_name(site, monkeypatch):
    monkeypatch.setattr("fulmen_hub.store.kept_places.UNENDED_ALARM_S", 0)
    monkeypatch.setattr("fulmen_hub.store.kept_places.AROUND_ALARM_S", 0)
    site.step(Action(kind="hold", by="ana", duration_s=3600))
    site.change(site.changed(0, name="oval"))
    site.run(120)
    site.run(60, strikes_km=[2])
    site.thin()
    assert made(site).zones[0].strikes_within == 1


def test_data_is_thinned_once_an_alarm_has_ended_under_a_new_name(site, monkeypatch):
    monkeypatch.setattr("fulmen_hub.store.kept_places.AROUND_ALARM_S", 0)
    site.run(5, strikes_km=[2])
    site.change(site.changed(0, name="oval"))
    site.run(205)
    site.run(90, strikes_km=[40])
    site.thin()
    assert made(site).strikes[:, 5].tolist() == pytest.approx([2], abs=0.1)


def test_charts_reports_and_exports_say_when_no_feed_covered(site):
    lost_s = site.now_s
    site.run(120, feed=False)
    site.run(60)
    stalled_s = site.now_s
    site.now_s += 100
    site.run(60)
    killed_s = site.now_s
    site.outage(200, killed=True)
    site.run(60)
    lost, stalled, killed = site.get("strike-gaps", lost_s - 30).json()
    assert lost_s < lost[0] < lost_s + 70 and lost[1] == pytest.approx(lost_s + 120, abs=6)
    assert stalled == pytest.approx([stalled_s + 5, stalled_s + 100], abs=6)
    assert killed == pytest.approx([killed_s, killed_s + 200], abs=6)
    only_the_feed = lost_s, lost_s + 150
    assert "strikes may be missing" in site.get("/report", *only_the_feed).text
    assert "No strike feed covered" in site.get("strikes.csv", *only_the_feed, spreadsheet=1).text
    assert "strikes may be missing" not in site.get("/report", lost_s - 30, lost_s).text


def test_a_sped_up_hub_shows_no_outage_between_two_commits(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto) as site:
        site.minutes(60, strikes_km=[2])
        site.minutes(5)
        with site.hub.engine.connect() as db:
            shown = report(db, site.config, Period(site.now_s - 600, site.now_s + 40))
        assert (shown.outages, [storm.end for storm in shown.storms]) == ([], [None])
