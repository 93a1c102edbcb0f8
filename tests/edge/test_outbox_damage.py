import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from fulmen_edge.disk.writer import DAMAGE_SHOWN_S
from fulmen_edge.uplink import salvage
from fulmen_edge.uplink.courier import SALVAGE_EVERY_S
from fulmen_edge.uplink.outbox import PAGE_BYTES, Outbox
from support.damage import flipped
from support.stations import CourierStation as Station

HOLDS = '[{"rule":"only_mill","level":"warning","at_s":-5,"dwell_s":1800,"source":"a","text":""}]'
COUNT = 20


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.db"


def fill(path, count=COUNT):
    """What an agent left, by sequence."""
    station = Station(path)
    station.courier.holds = HOLDS
    station.measure(count - 2)
    station.measure(1, field=2000)
    station.wait(20)
    station.courier.close()
    with contextlib.closing(Outbox(path, 1e9)) as outbox:
        return {kept.sequence: json.loads(kept.payload) for kept in outbox.most_needed(count)}


def drain(station):
    """All that the station sends a hub that acknowledges everything."""
    heard, ranges = {}, {}
    for _ in range(100):
        station.ack(ranges=ranges)
        sent = list(station.wait(1))
        heard |= {message["sequence"]: message for message in sent}
        ranges = {}
        for message in sent:
            ranges.setdefault(message["boot"], []).append((message["sequence"],) * 2)
        if not station.courier.backlog:
            break
    return heard


def measured(message):
    return {k: v for k, v in message.items() if k not in ("sent_at", "age_s", "earlier_boot")}


def restart_with(path, content):
    shutil.rmtree(path.parent)
    path.parent.mkdir()
    path.write_bytes(content)
    return Station(path, 1000)


def check_restart(path, content, written):
    """The messages that were lost. None is changed or aged, and new ones are kept."""
    station = restart_with(path, content)
    courier, heard = station.courier, drain(station)
    assert all(measured(m) == measured(written[number]) for number, m in heard.items())
    # Measuring takes 2 s a message, and the waits under 160 s. Time switched off adds nothing.
    assert all(message["age_s"] < 2 * len(written) + 160 for message in heard.values())
    assert courier.saved_holds.result() in (HOLDS, None)
    lost = len(written) - len(heard)
    assert (courier.backlog, courier.dropped) == (0, lost)
    assert not lost or "was damaged" in courier.problem
    station.measure(1)
    courier.close()
    with contextlib.closing(Outbox(path, 1e9)) as outbox:
        assert (outbox.count, outbox.dropped) == (1, lost)
    return lost


@pytest.mark.parametrize("mask", [0xFF, 0x01])
def test_whichever_byte_is_damaged_the_rest_is_sent_and_the_loss_counted(path, mask):
    written = fill(path)
    content = path.read_bytes()
    page_headers = (page + at for page in range(0, len(content), PAGE_BYTES) for at in range(8))
    spread = {*range(100), *page_headers, *range(0, len(content), 211)}
    losses = []
    for index in sorted(spread):
        try:
            losses.append(check_restart(path, flipped(content, index, mask), written))
        except AssertionError as error:
            raise AssertionError(f"byte {index}") from error
    assert losses[:100] == [0] * 100
    assert 1 in losses


def test_of_a_file_cut_short_the_start_is_carried_over(path):
    written = fill(path, 200)
    content = path.read_bytes()
    assert 80 < check_restart(path, content[: len(content) // 2], written) < 130


@pytest.mark.parametrize("content", [b"", b"S", b"not a database" * 1000])
def test_with_nothing_left_to_read_the_holds_are_forgotten_for_good(path, content):
    station = restart_with(path, content)
    station.measure(3)
    assert station.courier.problem.startswith(("was damaged", "was an empty file"))
    assert station.courier.saved_holds.result() is None
    station.courier.close()
    courier = Station(path).courier
    assert (courier.backlog, courier.problem, courier.saved_holds.result()) == (3, None, None)


def test_only_the_very_first_agent_has_no_holds_to_forget(path):
    assert Station(path).courier.saved_holds.result() == "[]"


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ("UPDATE messages SET running_s = 1e9 WHERE id = 3", 1),
        ("UPDATE messages SET running_s = 'x', sequence = NULL WHERE id = 3", 1),
        ("UPDATE messages SET payload = x'ff00' WHERE id = 3", 1),
        ("UPDATE messages SET payload = CAST(x'ff' AS TEXT) WHERE id = 3", 1),
        ("UPDATE messages SET payload = '[]' WHERE id = 3", 1),
        ("UPDATE messages SET payload = replace(payload, 'crc32', 'crc33') WHERE id = 3", 1),
        ("UPDATE notes SET value = 7 WHERE name = 'holds'", 0),
        ("UPDATE notes SET value = '[]' WHERE name = 'holds'", 0),
        ("INSERT INTO notes VALUES ('dropped', 'many')", 0),
        ("DROP INDEX by_urgency", 0),
        ("DROP TABLE notes", 0),
    ],
)
def test_wrong_types_and_values_are_damage(path, change, lost):
    written = fill(path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(change)
    assert check_restart(path, path.read_bytes(), written) == lost
    assert path.with_suffix(".damaged").exists()


def test_the_first_releases_outbox_opens_whole(path):
    written = fill(path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM notes WHERE name != 'holds'")
        for number, message in written.items():
            change = "UPDATE messages SET payload = ? WHERE sequence = ?"
            database.execute(change, [json.dumps(message), number])
    station = Station(path)
    assert drain(station).keys() == written.keys()
    assert (station.courier.problem, station.courier.saved_holds.result()) == (None, HOLDS)


def ruin_while_running(station, path):
    station.wait(10)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "UPDATE messages SET payload = '{' WHERE id = (SELECT max(id) FROM messages)"
        )
        database.execute("DELETE FROM notes")


def test_damage_found_while_running_costs_neither_the_holds_nor_the_ages(path):
    station = Station(path)
    station.courier.holds = HOLDS
    station.measure(5)
    ruin_while_running(station, path)
    sent = station.wait(100)
    assert [(m["sequence"], m["age_s"]) for m in sent] == [(4, 112), (3, 114), (2, 116), (1, 118)]
    assert "1 messages are known to be lost" in station.courier.problem
    station.wait(DAMAGE_SHOWN_S)
    assert station.courier.problem is None
    assert Station(path).courier.saved_holds.result() == HOLDS


def test_repeated_damage_keeps_one_copy_and_the_whole_count(path):
    station = Station(path)
    for _ in range(3):
        station.measure(5)
        ruin_while_running(station, path)
        station.wait(1)
        station.measure(1)
        station.wait(SALVAGE_EVERY_S)
    assert (station.courier.backlog, station.courier.dropped) == (15, 3)
    assert [file.name for file in path.parent.iterdir() if file.suffix[-4:] not in ("-wal", "-shm")
            and file != path] == ["outbox.damaged"]  # fmt: skip


def test_a_salvage_that_the_disk_refuses_leaves_the_file_and_is_tried_again(path, monkeypatch):
    written = fill(path)
    content = flipped(path.read_bytes(), 0)

    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(shutil, "copyfile", full)
        station = restart_with(path, content)
    assert "No space" in station.courier.problem
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], content)
    station.wait(SALVAGE_EVERY_S)
    assert drain(station).keys() == written.keys()
    assert path.with_suffix(".damaged").read_bytes() == content


@pytest.mark.parametrize("moment", ["before", "between"])
def test_a_kill_around_the_renames_loses_nothing(path, monkeypatch, moment):
    written = fill(path)

    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as process, pytest.raises(KeyboardInterrupt):
        process.setattr(
            *(Path, "replace") if moment == "before" else (salvage, "finish_salvage"), kill
        )
        restart_with(path, flipped(path.read_bytes(), 0))
    station = Station(path)
    assert drain(station).keys() == written.keys()
    assert station.courier.saved_holds.result() == HOLDS
