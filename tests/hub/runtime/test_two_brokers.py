"""A hub, a station, a siren, a feed and a subscriber on two real brokers, of which one fails."""

import contextlib
import json
import signal
import time

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from sqlalchemy import select

from fulmen_core import follower, links, probed_link
from fulmen_core.clock import iso
from fulmen_core.link import Broker
from fulmen_core.links import Links
from fulmen_core.settings import validate
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.service import Siren
from fulmen_hub.decide import announcer
from fulmen_hub.runtime import several_brokers
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import schema
from support.servers import wait_for
from support.sites import at
from support.stations import SerialMill, edge_config, live_agent, running
from support.two_brokers import two_brokers

STRUCK = {f"z{number}": at(60 + 60 * (number % 5), 60 * (number // 5)) for number in range(20)}
PLACES = {"pitch": at(0), "calm": at(-100), **STRUCK}
RELAY, HORN = 17, 18


class Storm:
    """`pitch` has the mill and the horn. The relay follows the last zone to be struck."""

    def __init__(self, folder, servers):
        self._folder, self.servers = folder, servers
        self._tables = [{"port": server.port} for server in servers]
        self.events = []

    @contextlib.contextmanager
    def running(self):
        area = {"area": at(100) | {"radius": "600 km"}, "delay": "5 s"}
        hub = {
            "site": "field",
            "broker": self._tables,
            "zone": [{"name": k, "requires": ["strikes"], **place} for k, place in PLACES.items()],
            "station": [{"name": "a", **at(0)}],
            "feed": [{"name": "net", **area}],
        }
        siren = {"site": "field", "name": "horn", "zone": "pitch", "horn_pin": HORN}
        siren = validate(SirenConfig, siren | {"broker": self._tables}, "siren", self._folder)
        relay = [{"pin": RELAY, "zone": "z19"}]
        brokers = [Broker(**table) for table in self._tables]
        with (
            Links(brokers, ["fulmen/v1/field/zone/+/event"], self._hear) as self.links,
            Hub(validate(HubConfig, hub, "hub", self._folder), services=()) as self.hub,
            running(self._step),
            SerialMill(self._folder / "mill") as self.mill,
            live_agent(edge_config(self._folder, 0, broker=self._tables, relay=relay)) as agent,
            running((horn := Siren(siren)).run),
        ):
            self.agent, everyone = agent, (self.links, self.hub._link, agent._link, horn._link)
            wait_for(lambda: not any(one.any_problem for one in everyone))
            yield self

    def report(self, *zones, link=None):
        """Strikes go apart from the intervals, so that no later report makes up for a lost one."""
        now_s, topic = time.time(), "fulmen/v1/field/feed/net/strikes"
        strikes = [{"time": iso(now_s), **PLACES[zone]} for zone in zones]
        span = {"complete_from": iso(now_s - 7200), "complete_through": iso(now_s)}
        (link or self.links).publish(
            topic, json.dumps({"strikes": strikes} | ({} if zones else span))
        )

    def told(self, zone):
        """The levels that the subscriber has heard of, from the first `clear` on."""
        levels = [level for name, level in list(self.events) if name == zone]
        return levels[levels.index("clear") :] if "clear" in levels else []

    def reports_until(self, condition, link=None):
        wait_for(lambda: condition() or self.report(link=link) or time.sleep(0.05))

    def _hear(self, received):
        event = json.loads(received.payload)
        self.events.append((event["zone"], event["level"]))

    def _step(self, stop):
        while not stop.is_set():
            self.hub.step()


@pytest.fixture
def storm(tmp_path, monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    monkeypatch.setattr(announcer, "STATE_REPEAT_S", 0.3)
    monkeypatch.setattr(follower, "SETTLING_S", 0.1)
    monkeypatch.setattr(links, "CLOSING_S", 0.05)
    monkeypatch.setattr(probed_link, "PROBE_EVERY_S", 0.1)
    monkeypatch.setattr(several_brokers, "UNREAD_S", 0.5)
    with two_brokers(tmp_path) as servers, Storm(tmp_path, servers).running() as storm:
        yield storm


@pytest.mark.parametrize(
    ("number", "harm"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (0, signal.SIGSTOP)]
)
def test_one_of_two_brokers_fails_in_mid_storm_and_no_warning_is_lost(storm, number, harm):
    relay, horn, victim = (*map(Device.pin_factory.pin, (RELAY, HORN)), storm.servers[number])
    storm.reports_until(lambda: relay.state and all(map(storm.told, PLACES)))
    [(_, routes)] = storm.hub._several._feeds.values()
    storm.reports_until(lambda: sum(one.chained for one in list(routes._routes.values())) == 2)
    for zone in STRUCK:
        if zone == "z10":
            victim.process.send_signal(harm)
        storm.report(zone)
    wait_for(lambda: not relay.state)
    assert not horn.state
    storm.mill.field = 4000
    wait_for(lambda: horn.state and "warning" in storm.told("pitch"))
    name = f"broker/127.0.0.1:{victim.port}"
    storm.reports_until(lambda: [k for k in storm.hub.view.faults if "broker" in k] == [name])
    assert str(victim.port) in storm.hub.view.faults[name]
    assert [storm.told(zone) for zone in STRUCK] == [["clear", "warning"]] * len(STRUCK)
    assert storm.told("calm") == ["clear"]
    sent = storm.agent.agent._sequence
    wait_for(lambda: stored(storm.hub)[:sent] == list(range(1, sent + 1)))


def stored(hub):
    with hub.engine.connect() as connection:
        tables = (schema.readings, schema.detections)
        return sorted(n for table in tables for n in connection.scalars(select(table.c.sequence)))


def test_a_feed_on_one_broker_stops_covering_with_it_and_starts_afresh_on_the_other(storm):
    first, second = storm.links.each
    storm.reports_until(lambda: storm.told("calm"), first)
    storm.servers[0].kill()
    wait_for(lambda: storm.told("calm") == ["clear", "unknown"])

    def reasons():
        return " ".join(reason.text for reason in storm.hub.view.zones["calm"].reasons)

    storm.reports_until(lambda: "Waiting for 30 min" in reasons(), second)
    assert storm.told("calm") == ["clear", "unknown"]
