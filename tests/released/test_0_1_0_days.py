"""The record of the time before there was one. `make_0_1_0_days.py` says what happened."""

import contextlib
import lzma
import sqlite3

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, select

from fulmen_hub.console.report import report
from fulmen_hub.store.database import alembic_config, open_database, opened
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import outages, zone_records
from fulmen_hub.store.record.moments import moment_at
from fulmen_hub.store.record.storms import storms
from fulmen_hub.store.record.totals import totals
from support.record.site import Place, RecordedSite
from support.released import RELEASED
from support.sites import EPOCH_S, hub_config


def hour(count, minutes=0):
    return EPOCH_S + 3600 * count + 60 * minutes


WHOLE = Period(hour(0), hour(42))


def unpacked(folder):
    path = folder / "fulmen.db"
    path.write_bytes(lzma.decompress((RELEASED / "days.db.xz").read_bytes()))
    return f"sqlite:///{path}"


def copy_at_revision_2(source_url, target_url):
    source, target, tables = create_engine(source_url), open_database(target_url), MetaData()
    with source.connect() as old, target.begin() as new:
        command.upgrade(alembic_config(new), "0002")
        new.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
        tables.reflect(old)
        for table in (one for one in tables.sorted_tables if one.name != "alembic_version"):
            if rows := old.execute(select(table)).mappings().all():
                new.execute(table.insert(), [dict(row) for row in rows])
    source.dispose()
    target.dispose()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def db(request, tmp_path_factory):
    url = unpacked(tmp_path_factory.mktemp("days"))
    if request.param == "postgresql":
        copy_at_revision_2(url, url := request.getfixturevalue("postgres").new_database())
    with opened(url) as connection:
        yield connection


def test_outages_are_unknown_and_nothing_else_is(db):
    found = outages(zone_records(db, "field", WHOLE))
    assert [time_s for one in found for time_s in (one.start_s, one.end_s)] == pytest.approx(
        [
            hour(18, 10),
            hour(34),
            hour(38),
            hour(38, 3),
            hour(39),
            hour(39, 7),
            hour(41),
            hour(41, 5),
        ],
        abs=60,
        rel=0,
    )
    [zone] = moment_at(db, "field", hour(39, 4)).zones
    assert (zone.state.level, zone.silence) == ("unknown", "unrecorded")


def test_thinned_hours_stay_clear_and_claim_no_count_of_strikes(db):
    made = report(db, hub_config(feed=True), Period(hour(1), hour(16)))
    assert [(one.zone.name, one.seconds("clear"), one.strikes_within) for one in made.zones] == [
        ("pitch", 15 * 3600, None),
        ("yard", 15 * 3600, None),
    ]


def test_a_storm_keeps_its_length_its_zones_and_its_radii(db):
    *_, first = storms(db, "field", WHOLE)
    assert (first.start.timestamp(), first.end.timestamp()) == (hour(18), hour(18, 10))
    assert (first.zones, first.cut_off) == (["pitch", "yard"], True)
    pitch, _ = report(db, hub_config(feed=True), Period(hour(17, 30), hour(19))).zones
    assert (pitch.zone.warning_radius_km, pitch.strikes_within, pitch.lead_s) == (10, 1, 0)


def test_totals_follow_the_new_name_and_keep_the_removed_zone(db):
    oval, yard = totals(db, "field", [hour(0), hour(42)])
    assert [(one.names, one.whole.stops) for one in (oval, yard)] == [
        (["pitch", "oval"], 1),
        (["yard"], 1),
    ]
    assert oval.whole.stopped_s == yard.whole.stopped_s == pytest.approx(40 * 60, abs=60)
    assert [sum(one.whole.seconds.values()) for one in (oval, yard)] == [42 * 3600, 38 * 3600 + 180]


@pytest.mark.parametrize("name", ["oval", "renamed-at-the-upgrade"])
def test_todays_hub_carries_the_same_zone_on(tmp_path, mosquitto, name):
    unpacked(tmp_path)
    site = RecordedSite(tmp_path, mosquitto, hour(43))
    site.zones = [Place(0, name)]
    with site:
        site.run(10)
        rows = site.get("totals", hour(0)).json()["zones"]
        assert [(row["zone"], row["stops"]) for row in rows] == [(name, 1), ("yard", 1)]
        assert site.moment(hour(42, 30))["oval"]["level"] == "unknown"


def test_damaged_notes_do_not_stop_the_upgrade(tmp_path):
    url = unpacked(tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "fulmen.db")) as old, old:
        old.execute("UPDATE notes SET payload = '{' WHERE payload NOT LIKE '%\"name\":\"pitch\"%'")
    with opened(url) as db:
        assert [one.names for one in totals(db, "field", [hour(0), hour(18)])] == [["pitch"]]


def test_a_damaged_report_of_strikes_does_not_stop_the_upgrade_and_is_left_as_it_is(tmp_path):
    url = unpacked(tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "fulmen.db")) as old, old:
        old.execute(
            "UPDATE inputs SET payload = '{'"
            " WHERE id = (SELECT min(id) FROM inputs WHERE kind = 'strikes')"
        )
    with opened(url) as db:
        assert storms(db, "field", WHOLE)
        assert db.exec_driver_sql("SELECT count(*) FROM inputs WHERE payload = '{'").scalar() == 1
