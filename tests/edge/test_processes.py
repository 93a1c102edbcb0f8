"""Real `fulmen edge` and `fulmen siren` processes on a damaged or stalled card."""

import contextlib
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fulmen_core.clock import to_datetime
from fulmen_edge.uplink.outbox import Outbox
from fulmen_models.model import shipped
from fulmen_models.store import ModelStore
from support import watched_loop
from support.damage import flipped
from support.servers import wait_for
from support.states import state_json
from support.stations import subscribed

STATE = "fulmen/v1/field/zone/pitch/state"
EDGE = """station = "a"
[[sensor]]
driver = "toa5"
path = "mill.dat"
[[relay]]
pin = 17
zone = "pitch"
"""
SIREN = 'name = "gate"\nzone = "pitch"\nhorn_pin = 17\nstrobe_pin = 27\n'
HEADER = '"TOA5"\n"TIMESTAMP","E_field_Avg"\n"TS","volts/m"\n"","Avg"\n'


class Place:
    """A folder, a broker, and a hub that says what the test wants."""

    def __init__(self, folder, port, link, heard):
        self.folder, self._port, self._link, self._heard = folder, port, link, heard
        self._seq = itertools.count(1)
        (folder / "mill.dat").write_text(HEADER)
        for minutes in range(45, 0, -1):
            self.log(-120 - minutes % 7, 60 * minutes)

    def log(self, field, ago_s=0):
        with (self.folder / "mill.dat").open("a") as file:
            file.write(f'"{to_datetime(time.time() - ago_s):%Y-%m-%d %H:%M:%S}",{field}\n')

    @contextlib.contextmanager
    def running(self, command):
        """It must end cleanly, and its loop must have touched no file."""
        settings = f'site = "field"\nbroker.port = {self._port}\n'
        (self.folder / f"{command}.toml").write_text(
            settings + (EDGE if command == "edge" else SIREN)
        )
        self._heard.clear()
        process = subprocess.Popen(
            [sys.executable, "-P", watched_loop.__file__, command],
            cwd=self.folder,
            env=os.environ | {"GPIOZERO_PIN_FACTORY": "mock"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            yield
        finally:
            process.terminate()
            try:
                touched, log = process.communicate(timeout=60)
            finally:
                process.kill()
            print(log)
        assert (process.returncode, touched) == (0, "")
        assert "Traceback" not in log

    def sent(self, leaf):
        return [json.loads(item.payload) for item in list(self._heard) if item.topic.endswith(leaf)]

    def until(self, leaf, condition, level="clear"):
        """The first message that meets `condition`, while the zone is at `level`."""

        def found():
            self._link.publish(STATE, state_json(level, next(self._seq)))
            time.sleep(0.1)
            return next(filter(condition, self.sent(leaf)), None)

        return wait_for(found)


@pytest.fixture
def place(tmp_path, mosquitto):
    (tmp_path / "place").mkdir()
    with subscribed(mosquitto.port, "fulmen/v1/field/#") as (link, heard):
        yield Place(tmp_path / "place", mosquitto.port, link, heard)


def damage(path: Path, index: int):
    path.write_bytes(flipped(path.read_bytes(), index))


def test_an_agent_starts_with_every_file_damaged_warns_and_keeps_its_relay_down(place):
    data = place.folder / "data" / "a"
    model = ModelStore(data / "models").install(shipped("field"))
    with place.running("edge"):
        health = place.until("health", lambda health: health["relays"]["relay"])
        assert health["faults"] == {}
    with contextlib.closing(Outbox(data / "outbox.db", 1e9)) as outbox:
        count = outbox.count
    with contextlib.closing(sqlite3.connect(data / "outbox.db")) as outbox, outbox:
        outbox.execute("UPDATE notes SET value = '[}' WHERE name = 'holds'")
    for path in (data / "mill+1.minutes", data / "mill.bookmark", model / "manifest.json"):
        damage(path, 30)

    expected = {"outbox", "holds", "mill/disk", "mill/model"}
    with place.running("edge"):
        health = place.until("health", lambda health: health["faults"].keys() == expected)
        assert health["backlog"] >= count > 40 and health["dropped"] == 0
        assert "minutes damaged" in health["faults"]["mill/disk"]
        assert "bookmark damaged" in health["faults"]["mill/disk"]
        place.until("health", lambda health: health["uptime_s"] > 9)
        assert not any(health["relays"]["relay"] for health in place.sent("health"))
    assert (data / "outbox.damaged").exists()

    with place.running("edge"):
        health = place.until("health", lambda health: health["uptime_s"] > 4)
        assert "holds" in health["faults"] and "outbox" not in health["faults"]
        assert not health["relays"]["relay"]
        place.log(-5000)
        place.until("detections", lambda found: found["kind"] == "threshold")


def test_an_agent_warns_while_its_files_cannot_be_written(place):
    data = place.folder / "data" / "a"
    data.mkdir(parents=True)
    # Opening a pipe that nobody reads waits for ever, as a stalled card does.
    for name in ("mill+1.minutes.new", "mill+1.new", "mill.bookmark.new"):
        os.mkfifo(data / name)
    with place.running("edge"):
        place.until("health", lambda health: health["backlog"] > 40)
        place.log(-5000)
        place.until("detections", lambda found: found["kind"] == "threshold")


def test_an_agent_runs_beside_a_newer_outbox_and_leaves_it_alone(place):
    path = place.folder / "data" / "a" / "outbox.db"
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as outbox:
        outbox.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with place.running("edge"):
        health = place.until("health", lambda health: "holds" in health["faults"])
    assert "newer Fulmen" in health["faults"]["outbox"] and not health["relays"]["relay"]
    assert (list(path.parent.glob("outbox*")), path.read_bytes()) == ([path], before)


def test_a_siren_with_a_damaged_alarm_and_a_stalled_card_sounds_and_goes_on(place):
    (place.folder / "data").mkdir()
    (place.folder / "data" / "gate.sheltering").write_bytes(b"warn\xffng 1893456000.0")
    for name in ("gate.sheltering.new", "gate.new"):
        os.mkfifo(place.folder / "data" / name)
    with place.running("siren"):
        status = place.until("status", lambda status: status["horn"], "warning")
        assert "gate.sheltering damaged" in status["problem"]
        place.until("status", lambda status: status["level"] == "watch", "watch")
