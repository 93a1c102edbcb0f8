"""A live agent whose threads die, or wait for a disk."""

import contextlib
import json
import logging
import sqlite3
import threading

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fulmen_core import supervisor
from fulmen_edge.disk import writer as disk
from fulmen_edge.runtime import relays, service
from fulmen_edge.uplink.outbox import Outbox
from support.servers import wait_for
from support.stations import SerialMill, edge_config, live_agent, running, subscribed

TOPICS = "fulmen/v1/field/station/a/#"
RELAY = [{"name": "strobe", "pin": 17, "zone": "pitch"}]


@pytest.fixture(autouse=True)
def _prompt(monkeypatch):
    monkeypatch.setattr(service, "HEALTH_REPEAT_S", 0.2)
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr(Device, "pin_factory", MockFactory())


def sent(heard, *leaves):
    return [json.loads(item.payload) for item in list(heard) if item.topic.endswith(leaves)]


def test_a_courier_that_dies_is_restarted_and_loses_no_message(
    tmp_path, mosquitto, monkeypatch, caplog
):
    update, deaths = Outbox.update, []

    def dying(outbox, new=(), *rest, **more):
        if new and len(deaths) < 3:
            deaths.append(new)
            raise MemoryError("no room")
        update(outbox, new, *rest, **more)

    monkeypatch.setattr(Outbox, "update", dying)
    with (
        SerialMill(tmp_path / "mill"),
        subscribed(mosquitto.port, TOPICS) as (_, heard),
        live_agent(edge_config(tmp_path, mosquitto.port)) as agent,
    ):
        wait_for(lambda: len(deaths) == 3 and len(sent(heard, "readings")) > 3)
        wait_for(lambda: "MemoryError" in agent.agent.faults.get("courier/thread", ""))
        newest = max(block["sequence"] for block in sent(heard, "readings"))
    with contextlib.closing(sqlite3.connect(tmp_path / "data" / "a" / "outbox.db")) as outbox:
        kept = [number for (number,) in outbox.execute("SELECT sequence FROM messages ORDER BY id")]
    assert kept[:newest] == list(range(1, newest + 1))
    assert "Traceback" in caplog.text and "courier failed" in caplog.text


def test_a_relay_is_down_while_its_thread_is_and_comes_back(tmp_path, monkeypatch):
    board, pin = (
        relays.Relays(edge_config(tmp_path, 1, relay=RELAY).relays),
        Device.pin_factory.pin(17),
    )
    while_down = []

    def die(_):
        monkeypatch.delattr(board, "_drive")
        raise SystemExit

    def report(_):
        while_down.append((pin.state, board.energised["strobe"]))

    with running(lambda stop: supervisor.supervise("relays", board.run, stop, report)):
        wait_for(lambda: board.vouch({"strobe": True}) or pin.state)
        board._drive = die
        wait_for(lambda: board.vouch({"strobe": True}) or (while_down and pin.state))
    monkeypatch.undo()
    assert while_down == [(False, False)]


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("relays", "fulmen_edge.runtime.relays.Relays.run"),
        ("delivery", "fulmen_edge.uplink.model_updates.ModelUpdates.run"),
        ("mill/device", "fulmen_edge.runtime.service.read_sensor"),
        ("mill/disk", "fulmen_edge.disk.writer.DiskWriter.run"),
        ("mill/FieldModel", "fulmen_edge.runtime.threads.Background.run"),
    ],
)
def test_every_thread_is_restarted_with_a_fault(tmp_path, mosquitto, monkeypatch, name, method):
    runs = []
    monkeypatch.setattr(method, lambda *_: runs.append(threading.current_thread().name) or 1 / 0)
    mill = {"driver": "efm100", "port": str(tmp_path / "mill")}
    with live_agent(edge_config(tmp_path, mosquitto.port, relay=RELAY, sensor=[mill])) as agent:
        wait_for(lambda: "ZeroDivisionError" in agent.agent.faults.get(f"{name}/thread", ""))
        wait_for(lambda: runs.count(name) > 1)


def test_with_the_outbox_and_the_log_stalled_a_trigger_goes_out_and_no_relay_is_energised(
    tmp_path, mosquitto, monkeypatch
):
    freed, connect = threading.Event(), sqlite3.connect

    class Stalled(logging.Handler):
        def emit(self, record):
            freed.wait()

    monkeypatch.setattr(disk, "STALLED_S", 0.0)
    monkeypatch.setattr(sqlite3, "connect", lambda *given: freed.wait() and connect(*given))
    monkeypatch.setattr(logging.getLogger(), "handlers", [Stalled()])
    monkeypatch.setattr(service.LocalAlarm, "step", lambda *_: {"strobe": True})
    with (
        SerialMill(tmp_path / "mill") as mill,
        subscribed(mosquitto.port, TOPICS) as (_, heard),
        live_agent(edge_config(tmp_path, mosquitto.port, relay=RELAY)) as agent,
    ):
        try:
            wait_for(lambda: any("waited" in str(h["faults"]) for h in sent(heard, "health")))
            mill.field = 3000
            assert wait_for(lambda: sent(heard, "detections"))[0]["kind"] == "threshold"
            assert not any(state.state for state in Device.pin_factory.pin(17).states)
        finally:
            freed.set()
        wait_for(lambda: agent.relays.energised["strobe"])


def test_a_write_that_fails_is_a_fault_until_it_is_tried_again_and_works(tmp_path):
    writer, path = disk.DiskWriter(0.01), tmp_path / "folder" / "file"
    writer.later("a file", lambda: path.write_text("old"))
    writer.later("a file", lambda: path.write_text("new"))
    with running(writer.run):
        assert wait_for(lambda: writer.problem) == "cannot keep a file: No such file or directory"
        path.parent.mkdir()
        wait_for(lambda: not writer.problem)
    assert path.read_text() == "new"
