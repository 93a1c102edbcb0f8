"""A live hub behind a real broker."""

import contextlib
import json
import pkgutil
import sqlite3

from sqlalchemy import select

from fulmen_hub.messages.actions import Action
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.runtime.services import SERVICES
from fulmen_hub.store import schema, writer
from fulmen_hub.store.batch import write_note
from fulmen_hub.store.checkpoint_text import CHECKPOINT
from fulmen_hub.store.database import migrate, open_database
from support.servers import wait_for
from support.sites import hub_config
from support.stations import SerialMill, edge_config, live_agent, running, subscribed

ZONE = "fulmen/v1/field/zone/pitch/"


@contextlib.contextmanager
def live_hub(config):
    with Hub(config, services=()) as hub:
        assert hub.store_opened.wait(60)

        def loop(stop):
            while not stop.is_set():
                hub.step()

        with running(loop):
            yield hub


def said(heard, leaf="state"):
    return [json.loads(item.payload) for item in list(heard) if item.topic == ZONE + leaf]


def levels(heard, leaf="state"):
    return [state["level"] for state in said(heard, leaf)]


def test_a_backlog_is_stored_whole_and_a_warning_outlasts_the_hub(
    tmp_path, mosquitto, database_url
):
    config = hub_config(tmp_path, broker={"port": mosquitto.port}, database=database_url)
    with (
        subscribed(mosquitto.port, ZONE + "#") as (_, heard),
        SerialMill(tmp_path / "mill", 2000) as mill,
        live_agent(edge_config(tmp_path, mosquitto.port)) as agent,
    ):
        wait_for(lambda: agent._courier.backlog >= 3)
        mill.field = None
        with live_hub(config) as hub:
            wait_for(lambda: agent._courier.backlog == 0)
            with hub.engine.connect() as connection:
                tables = (schema.readings, schema.detections)
                stored = [n for t in tables for n in connection.scalars(select(t.c.sequence))]
        assert sorted(stored) == list(range(1, agent.agent._sequence + 1))
        wait_for(lambda: "warning" in levels(heard, "event"))
        before = len(said(heard))
        with live_hub(config):
            wait_for(lambda: len(said(heard)) > before)
    assert set(levels(heard)[before:]) == {"warning"}
    assert levels(heard, "event").count("warning") == 1
    numbers = [state["seq"] for state in said(heard)]
    assert numbers == sorted(set(numbers))
    with subscribed(mosquitto.port, ZONE + "#") as (_, late):
        wait_for(lambda: late)
    assert [(item.topic, item.retained) for item in late] == [(ZONE + "state", True)]


def test_warnings_go_out_while_the_database_hangs_and_are_stored_after(
    tmp_path, mosquitto, monkeypatch
):
    monkeypatch.setattr(writer, "HUNG_S", 0.5)
    config = hub_config(tmp_path, broker={"port": mosquitto.port})
    with subscribed(mosquitto.port, ZONE + "#") as (_, heard), live_hub(config) as hub:
        hub.store_opened.wait()
        blocker = sqlite3.connect(tmp_path / "fulmen.db", timeout=30)
        blocker.execute("BEGIN IMMEDIATE")
        wait_for(lambda: "store" in hub.view.faults)
        hub.submit(Action(kind="thunder_heard", by="operator"))
        wait_for(lambda: "warning" in levels(heard))
        blocker.rollback()
        wait_for(lambda: ("warning",) in blocker.execute("SELECT level FROM alerts").fetchall())
        wait_for(lambda: "store" not in hub.view.faults)


def test_a_snapshot_that_cannot_be_read_is_a_start_with_no_history(tmp_path, mosquitto):
    config = hub_config(tmp_path, broker={"port": mosquitto.port})
    engine = open_database(config.database_url)
    migrate(engine)
    with engine.begin() as connection:
        write_note(connection, "field", CHECKPOINT, '{"zones": {"pit')
    engine.dispose()
    with live_hub(config) as hub:
        wait_for(hub.store_opened.is_set, 5)
        assert wait_for(lambda: hub.view.zones)["pitch"].level == "unknown"


def test_no_level_can_fall_while_the_snapshot_waits_in_the_inbox(tmp_path, mosquitto):
    hub = Hub(hub_config(tmp_path, broker={"port": mosquitto.port}), services=())
    hub.submit(Action(kind="acknowledge", by="operator"))
    with hub:
        wait_for(lambda: not hub.problem)
        (state,) = hub.step(most=1).states
    assert "store_down" in [reason.rule for reason in state.reasons]


def test_every_service_is_where_the_list_says():
    assert all(callable(pkgutil.resolve_name(name)) for name in SERVICES.values())


def test_a_service_that_crashes_logs_its_traceback_and_is_started_again(
    tmp_path, mosquitto, monkeypatch, caplog
):
    starts = []
    monkeypatch.setattr("fulmen_hub.upkeep.clips.run", lambda *_: starts.append(1) or 1 / 0)
    with Hub(hub_config(tmp_path, broker={"port": mosquitto.port}), services=["clips"]) as hub:
        wait_for(lambda: hub.step() and len(starts) > 1 and "clips" in hub.view.faults)
    assert "ZeroDivisionError" in hub.view.faults["clips"]
    assert caplog.text.count("Traceback") == 1
