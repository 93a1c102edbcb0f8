import sqlite3

import pytest

from fulmen_edge.uplink.courier import PROBE_WINDOW
from fulmen_edge.uplink.outbox import Outbox
from support.sites import Mill
from support.stations import CourierStation as Station


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.db"


def test_what_is_not_acknowledged_goes_again_triggers_first_then_newest(path):
    station = Station(path)
    station.measure(1, field=2000)
    station.measure(30)
    assert [m["sequence"] for m in station.wait(5)] == [1, *range(32, 33 - PROBE_WINDOW, -1)]
    station.wait(6)
    station.ack((1, 1), (5, 31))
    assert [m["sequence"] for m in station.wait(0)] == [4, 3, 2]
    assert station.courier.backlog == 4


def test_ages_ignore_the_wall_clock_within_a_boot(path):
    station = Station(path)
    station.measure(1)
    station.mill.skew_s = 86_400
    (message,) = station.wait(100)
    assert (message["age_s"], message["earlier_boot"]) == (100, False)


@pytest.mark.parametrize(
    ("first_skew_s", "second_skew_s", "age_s"),
    [(0, 0, 7210), (0, 86_400, 7210), (0, -86_400, 10), (-86_400, 0, 10)],
)
def test_across_a_restart_no_message_is_made_older_than_it_is(
    path, first_skew_s, second_skew_s, age_s
):
    station = Station(path, skew_s=first_skew_s)
    station.ack()
    station.wait(0)
    station.measure(1)
    station = Station(path, 7202, second_skew_s)
    assert station.wait(10) == []
    station.ack()
    (message,) = station.wait(0)
    assert (message["age_s"], message["earlier_boot"]) == (age_s, True)


def test_past_the_bound_the_oldest_go_and_are_counted_for_good(path):
    station = Station(path, limit_bytes=100_000)
    for _ in range(10):
        station.measure(100)
    assert station.courier.dropped > 500
    assert station.courier.dropped + station.courier.backlog == 1000
    assert station.wait(10)[0]["sequence"] == 1000
    assert Station(path).courier.dropped == station.courier.dropped


def test_a_full_disk_is_a_fault_and_loses_nothing_that_memory_holds(path):
    station = Station(path)
    database = station.courier._outbox._db
    database.execute("PRAGMA max_page_count = 1")
    station.measure(100)
    assert "full" in station.courier.problem
    database.execute("PRAGMA max_page_count = 100000")
    station.wait(1)
    assert (station.courier.problem, Outbox(path, 1e9).count) == (None, 100)
    assert not path.with_suffix(".damaged").exists()


def test_an_outbox_from_a_newer_version_is_left_alone(path):
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    before, station = path.read_bytes(), Station(path)
    station.measure(3)
    station.wait(100)
    assert "newer Fulmen" in station.courier.problem
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_the_default_bound_holds_a_week_of_a_20_hz_mill(path):
    (block,) = Mill().read(2)
    block = block.model_copy(
        update={"field_v_per_m": [-1234.5] * 20, "quality": block.quality * 20}
    )
    station = Station(path)
    for sequence in range(2000):
        numbered = block.model_copy(update={"sequence": sequence})
        station.courier.keep(numbered, numbered.model_dump_json(), station.mill.clock(2))
    station.wait(60)
    assert path.stat().st_size / 2000 * 7 * 86_400 < 1e9


def test_a_disk_that_the_backlog_filled_is_emptied_when_the_hub_is_back(path):
    station = Station(path)
    station.measure(100)
    station.courier._outbox._db.execute("PRAGMA max_page_count = 1")
    station.measure(100)
    heard = set()
    for _ in range(20):
        numbers = [message["sequence"] for message in station.wait(1)]
        heard.update(numbers)
        station.ack(*((number, number) for number in numbers))
        station.measure(1)
    assert heard >= set(range(1, 201))
    assert (station.courier.problem, station.courier.dropped) == (None, 0)


def test_with_no_outbox_to_be_had_a_missed_trigger_still_goes_again(path):
    path.mkdir()
    station = Station(path)
    station.measure(1, field=2000)
    station.measure(30)
    first, *_ = station.wait(6)
    assert (first["kind"], first["age_s"]) == ("threshold", 66)
    assert "cannot keep" in station.courier.problem


def test_a_damaged_message_is_counted_and_stops_no_other(path):
    station = Station(path)
    station.measure(3)
    with sqlite3.connect(path) as database:
        database.execute("UPDATE messages SET payload = '{\"sche' WHERE sequence = 2")
    assert [message["sequence"] for message in station.wait(6)] == [3, 1]
    assert (station.courier.backlog, station.courier.dropped) == (2, 1)
