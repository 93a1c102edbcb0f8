"""A copy of the site that release 0.1.0 stored, for today's code to run."""

import contextlib
import json
import shutil
import time
from datetime import datetime

import httpx

from fulmen_core.settings import load
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.hub import HubConfig
from support.in_process import fulmen
from support.needs import ROOT
from support.outputs import Receiver
from support.servers import Mosquitto, free_port, listening, wait_for
from support.setup import edit
from support.stations import running

RELEASED = ROOT / "tests" / "released" / "0.1.0"
ANSWERS = json.loads((RELEASED / "answers.json").read_text("utf-8"))
STOPPED_S = datetime.fromisoformat(ANSWERS["stopped_at"]).timestamp()
# The station stopped 12 s after the hub.
_AWAY_S = 15


class ReleasedSite(contextlib.ExitStack):
    """It has a broker, and a receiver for each webhook. `time.time` carries on from the stop."""

    def __init__(self, folder, monkeypatch):
        super().__init__()
        self.folder, self._monkeypatch = shutil.copytree(RELEASED / "site", folder), monkeypatch
        self.config, self.console_port = folder / "hub.toml", free_port()

    def __enter__(self):
        self.broker = self.enter_context(Mosquitto(self.folder))
        self.dispatch, self.spare = (self.enter_context(Receiver()) for _ in range(2))
        for config in self.folder.glob("*.toml"):
            edit(config, "broker.port = 10001", f"broker.port = {self.broker.port}")
        edit(self.config, "console.port = 10002", f"console.port = {self.console_port}")
        edit(self.config, "http://127.0.0.1:10003/up", self.dispatch.url)
        edit(self.config, "http://127.0.0.1:10003/down", self.spare.url)
        return self

    def restore(self, database_url):
        shutil.rmtree(self.folder / "data")
        edit(self.config, 'site = "cape"', f'site = "cape"\ndatabase = "{database_url}"')
        fulmen("restore", self.folder / "backup.zip", "--config", self.config)

    def start_hub(self):
        began_s = time.monotonic()
        self._monkeypatch.setattr(
            time, "time", lambda: STOPPED_S + _AWAY_S + time.monotonic() - began_s
        )
        hub = self.enter_context(Hub(load(HubConfig, self.config)))
        self.enter_context(running(lambda stop: all(hub.step() for _ in iter(stop.is_set, True))))
        wait_for(lambda: listening(self.console_port) and hub.view.zones and not hub.problem)
        self.ben = self.client(headers={"Authorization": f"Bearer {ANSWERS['token']}"})
        wait_for(lambda: self.ben.get("status").is_success)

    def client(self, **options):
        address = f"http://127.0.0.1:{self.console_port}/api/v1/"
        return self.enter_context(
            httpx.Client(base_url=address, timeout=60, trust_env=False, **options)
        )

    def ana(self):
        """Logged in with her password."""
        client, login = self.client(), {"name": "ana", "password": ANSWERS["password"]}
        client.post("session", json=login).raise_for_status()
        client.headers["X-CSRF-Token"] = client.get("session").json()["csrf_token"]
        return client

    def get(self, path, **query):
        return self.ben.get(path, params=query).raise_for_status()

    def zone(self, name):
        zones = wait_for(lambda: self.ben.get("status").json().get("zones"))
        return next(zone for zone in zones if zone["zone"] == name)
