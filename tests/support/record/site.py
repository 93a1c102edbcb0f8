"""A real hub, broker, database and console. Both of the hub's clocks move only when told to."""

import contextlib
import threading
import time
from dataclasses import dataclass, replace

import pytest
from sqlalchemy.exc import OperationalError
from starlette.testclient import TestClient

from fulmen_core.clock import Instant, iso
from fulmen_core.link import Broker, Link
from fulmen_core.settings import validate
from fulmen_hub.console.access import Console
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.console.app import create_app
from fulmen_hub.messages.actions import Action
from fulmen_hub.runtime import hub as hub_module
from fulmen_hub.runtime import rivals
from fulmen_hub.runtime.leader_election import SoleLeader
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import writer
from fulmen_hub.store.retention import thin
from support.sites import EPOCH_S, at, feed_report

TICK_S = 2.5
DWELL_S = 60
DAY_S = 86_400


@dataclass(frozen=True)
class Place:
    """A zone as the test knows it. `east_km` never changes, and so tells which zone it is."""

    east_km: float
    name: str
    warning_km: float = 10.0
    in_cloud: bool = True

    @property
    def table(self):
        radii = {"warning_radius": f"{self.warning_km} km", "watch_radius": "25 km"}
        words = {"name": self.name, "title": self.name.title(), "dwell": f"{DWELL_S} s"}
        return at(self.east_km) | radii | words | {"in_cloud": self.in_cloud}


class _Lead(SoleLeader):
    speaking = True

    def may_publish(self):
        return self.speaking


def soon(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.0005)


class RecordedSite:
    """`heard`, `settings` and `strikes` list what happened, each item after its wall time."""

    def __init__(self, folder, broker, start_s=EPOCH_S, name="field", **more):
        self.folder, self._more = folder, {"site": name, "broker": {"port": broker.port}, **more}
        self.start_s = self.now_s = start_s
        self.zones = [Place(0, "pitch")]
        self.heard, self.settings, self.strikes = [], [], []
        self.hub = self._client = None
        self._skew_s, self._published, self._echoed = 0.0, 0, 0
        self._topic = f"fulmen/v1/{name}/zone/+/state"
        self._broker, self._exits = Broker(port=broker.port), contextlib.ExitStack()

    def __enter__(self):
        self._patch = self._exits.enter_context(pytest.MonkeyPatch.context())
        for module in (hub_module, rivals):
            self._patch.setattr(module, "system_clock", self.clock)
        self._patch.setattr(hub_module, "RIVAL_ANSWER_S", 0)
        self._patch.setattr(writer, "RETRY_S", 0.005)
        link = self._exits.enter_context(Link(self._broker, [self._topic], self._hear))
        soon(lambda: link.problem is None)
        self._exits.callback(lambda: self.hub and self.stop())
        self.start()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def clock(self):
        return Instant(self.now_s, self.now_s - self._skew_s - self.start_s + 1000)

    @property
    def config(self):
        feed = {"name": "net", "area": at(0) | {"radius": "900 km"}, "delay": "5 s"}
        zones = [zone.table for zone in self.zones]
        table = {"data_dir": str(self.folder), "feed": [feed], "zone": zones, **self._more}
        return validate(HubConfig, table, "test")

    def start(self):
        self._lead, self._fed_s = _Lead(), self.now_s
        self.hub = hub_module.Hub(self.config, self.clock, [], self._lead, live=False)
        self._really_publish = self.hub._link.publish
        self.hub._link.publish = self._publish
        self.hub._link.each[0]._receive = self._echo
        self.hub.__enter__()
        soon(lambda: self.hub.problem is None)
        self.settings.append((self.now_s, self.zones))
        self.step()

    def stop(self, killed=False):
        """A kill loses what the last `before_a_kill` had not stored."""
        if killed:
            self.hub._writer.write = lambda batch: None
        if self._client:
            self._console.close()
        self.hub.__exit__()
        self.hub = self._client = None

    def before_a_kill(self):
        self.store()
        self.hub._writer.write = lambda batch: None

    def outage(self, seconds, killed=False, zones=None):
        if killed:
            self.before_a_kill()
        self.stop(killed)
        self.now_s += seconds
        self.zones = zones or self.zones
        self.start()

    def change(self, zones):
        """Changes the zones of the running hub."""
        self.zones = zones
        done = self.hub.reconfigure(self.config)
        soon(lambda: self.step() or done.done())
        done.result()
        self.settings.append((self.now_s, zones))

    def changed(self, index, **changes):
        """The zones, with one of them changed."""
        zones = list(self.zones)
        zones[index] = replace(zones[index], **changes)
        return zones

    def step(self, *inputs):
        """Steps until every state has gone round, as a live hub does within a tenth of a second."""
        for item in inputs:
            self.hub.submit(item)
        while True:
            before = self._published
            self.hub.step(0)
            if self._published == before:
                return
            self.wait_for_the_broker()

    def wait_for_the_broker(self):
        soon(lambda: len(self.heard) == self._echoed == self._published)

    def clear_retained(self, zone="pitch"):
        """As a broker that died with the hub has no copy."""
        self.hub._link.publish(self._topic.replace("+", zone), b"", retain=True)
        self.wait_for_the_broker()

    def run(self, seconds, feed=True, strikes_km=()):
        """Strikes fall in the first tick."""
        for tick in range(round(seconds / TICK_S)):
            self.now_s += TICK_S
            strikes = [(self.now_s - 0.5, km) for km in strikes_km if not tick]
            self.strikes += strikes
            report = feed_report(self._fed_s, self.now_s, *strikes)
            self._fed_s = self.now_s
            self.step(*[report] * feed)

    def thunder(self):
        self.now_s += TICK_S
        self.step(Action(kind="thunder_heard", by="ana"))

    def set_clock(self, by_s):
        self.now_s += by_s
        self._skew_s += by_s
        self._fed_s = self.now_s
        self.step()

    @contextlib.contextmanager
    def suffering(self, fault):
        with pytest.MonkeyPatch.context() as patch:
            if fault == "lead":
                patch.setattr(self._lead, "speaking", False)
            elif fault == "disk":
                patch.setattr(writer, "write_record", _disk_full)
            else:
                # A link that has died unnoticed still takes messages.
                patch.setattr(self.hub._link, "publish", lambda *_, **__: fault == "dead link")
            yield

    def store(self):
        """Waits until the database has all that has happened."""
        done, committed = threading.Event(), self.hub._writer._committed
        self.hub._site.announcer.seq = seq = self.hub._site.announcer.seq + 1
        with pytest.MonkeyPatch.context() as patch:

            def note(batch):
                committed(batch)
                if batch.checkpoint.seq >= seq:
                    done.set()

            patch.setattr(self.hub._writer, "_committed", note)
            self.hub._commit(self.clock(), self.clock())
            assert done.wait(60)

    def thin(self):
        """As it will be done in a month."""
        self.store()
        thin(
            self.hub.engine,
            self.hub.config.site,
            self.hub.config.retention,
            self.now_s + 30 * DAY_S,
        )

    def get(self, path, start_s=None, end_s=None, **query):
        """A path of the history API, or a page if it begins with a slash."""
        if self._client is None:
            accounts = Accounts(self.hub.config.state_dir)
            token = accounts.add_token(f"test{len(accounts.read())}", Role.VIEWER)
            self._console = Console(self.hub)
            login = {"Authorization": f"Bearer {token}"}
            self._client = TestClient(create_app(self._console), headers=login)
        self.store()
        self.hub.view = self.hub._views.view(self.clock(), self.clock())
        period = {"from": iso(start_s or self.start_s), "to": iso(end_s or self.now_s)}
        url = path if path.startswith("/") else f"/api/v1/history/{path}"
        answer = self._client.get(url, params=period | query)
        assert answer.status_code == 200, answer.text
        return answer

    def moment(self, time_s):
        """The zones of a replay, by name."""
        return {zone["zone"]: zone for zone in self.get("moment", at=iso(time_s)).json()["zones"]}

    def _publish(self, topic, payload, *, retain=False):
        self._published += topic.endswith("/state")
        assert self._really_publish(topic, payload, retain=retain)
        return True

    def _echo(self, received):
        self.hub._receive(received)
        self._echoed += received.topic.endswith("/state") and not received.retained

    def _hear(self, received):
        self.heard.append((self.now_s, received.payload))


def _disk_full(*_):
    raise OperationalError("INSERT", {}, OSError("database or disk is full"))
