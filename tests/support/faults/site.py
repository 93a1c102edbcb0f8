"""Mosquitto, PostgreSQL, two hubs and some agents, each a process with its own clock and cables."""

import contextlib
import sqlite3
import sys
from pathlib import Path

import tomlkit

from fulmen_core.settings import load
from fulmen_edge.uplink.outbox import Outbox
from fulmen_hub.settings.hub import HubConfig
from support.faults.cable import Cable
from support.faults.disk import Disk
from support.servers import Mosquitto, Postgres, Server
from support.sites import at

DWELL_S = 60
# Records, in the same transaction, everything that ever reaches an outbox.
_AUDIT = """
CREATE TABLE reached (boot, sequence);
CREATE TRIGGER audit AFTER INSERT ON messages
BEGIN INSERT INTO reached VALUES (new.boot, new.sequence); END;
"""


class Fulmen(Server):
    def __init__(self, folder, command, settings, exits):
        folder.mkdir(exist_ok=True)
        self.config, self._offset = folder / f"{command}.toml", folder / "clock"
        self.config.write_text(tomlkit.dumps(settings))
        self._offset.write_text("0")
        log = exits.enter_context((folder / "log").open("a"))
        launcher = Path(__file__).with_name("stepped.py")
        super().__init__(
            [sys.executable, "-P", launcher, self._offset, command, self.config], stderr=log
        )

    @contextlib.contextmanager
    def clock_stepped(self, by_s):
        self._offset.write_text(str(by_s))
        try:
            yield
        finally:
            self._offset.write_text("0")


class LiveSite:
    """Each station is far from the others, with a zone of its own name."""

    def __init__(self, folder, names, exits, hubs=("main", "standby")):
        self._exits = exits
        self.broker = exits.enter_context(Mosquitto(folder))
        self.disks = {name: self._closing(Disk(16)) for name in names}
        self.disks["database"] = self._closing(Disk(250))
        self.database = exits.enter_context(Postgres(self.disks["database"].path))
        self.url = self.database.new_database()
        self.cables = {}
        self.agents = {name: self._agent(folder / name, name) for name in names}
        self.hubs = {name: self._hub(folder / name, name, names) for name in hubs}
        self.config = load(HubConfig, self.hubs["main"].config)

    def cable(self, name, port):
        self.cables[name] = self._closing(Cable(port))
        return self.cables[name].port

    def outbox(self, name):
        return contextlib.closing(sqlite3.connect(self.disks[name].path / name / "outbox.db"))

    def _closing(self, thing):
        return self._exits.enter_context(contextlib.closing(thing))

    def _agent(self, folder, name):
        path = self.disks[name].path / name / "outbox.db"
        path.parent.mkdir()
        Outbox(path, 0).close()
        with self.outbox(name) as outbox:
            outbox.executescript(_AUDIT)
        settings = {
            "site": "field",
            "station": name,
            "data_dir": str(self.disks[name].path),
            "broker": {"port": self.cable(name, self.broker.port)},
            "sensor": [{"driver": "efm100", "port": str(folder / "mill"), "models": False}],
        }
        return self._exits.enter_context(Fulmen(folder, "edge", settings, self._exits))

    def _hub(self, folder, name, stations):
        places = [{"name": station, **at(40 * index)} for index, station in enumerate(stations)]
        port = self.cable(f"{name} to database", self.database.port)
        settings = {
            "site": "field",
            "database": self.url.replace(f":{self.database.port}/", f":{port}/"),
            "broker": {"port": self.cable(name, self.broker.port)},
            "console": {"enabled": False},
            "station": places,
            "zone": [place | {"dwell": f"{DWELL_S} s"} for place in places],
        }
        return self._exits.enter_context(Fulmen(folder, "hub", settings, self._exits))
