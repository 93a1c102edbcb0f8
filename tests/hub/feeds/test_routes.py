"""Whether a feed's messages have all arrived through several brokers."""

import json
import math
from types import SimpleNamespace

from fulmen_core.clock import Instant, iso
from fulmen_core.link import Broker, Received, Via
from fulmen_core.links import Links
from fulmen_hub.feeds import mqtt
from fulmen_hub.feeds.routes import FeedRoutes
from fulmen_hub.feeds.strikes import StrikeReader
from fulmen_hub.feeds.transport import Lost
from fulmen_hub.settings.feeds import StrikeSource
from support.changes import settings, zone
from support.sites import EPOCH_S

WHOLE, DOUBTED, LOST = (None, False, False), (None, False, True), (None, True, False)


class Network:
    def __init__(self, states_intervals=True):
        self.links = [
            SimpleNamespace(via=Via(n, 1), connections=1, problem=None, read_through_s=-math.inf)
            for n in (0, 1)
        ]
        self._routes = FeedRoutes(self.links, states_intervals=states_intervals)
        self.now_s, self.frozen = 0, ()

    def send(self, *brokers):
        """One message, through these brokers in this order."""
        for broker in brokers:
            self._routes.hear(self.links[broker].via, broker == brokers[0], self.now_s)
        return self

    def wait(self, seconds=1):
        self.now_s += seconds
        for number, link in enumerate(self.links):
            if not (link.problem or number in self.frozen):
                link.read_through_s = self.now_s
        return self._routes.review(self.now_s)

    def reconnect(self, broker):
        link = self.links[broker]
        link.connections += 1
        link.via, link.problem = Via(broker, link.connections), None


def on_both():
    network = Network()
    network.send(0, 1).wait()
    assert network.wait(0) == WHOLE
    return network


def test_the_brokers_may_fail_in_turn():
    network = on_both()
    for dead, living in ((0, 1), (1, 0), (0, 1)):
        network.links[dead].problem = "lost"
        assert network.wait() == network.send(living).wait(30) == WHOLE
        network.reconnect(dead)
        assert network.send(dead, living).wait(0) == DOUBTED
        # What came just before the probe's answer may not have been taken yet.
        assert network.wait() == DOUBTED
        assert network.wait(0) == WHOLE


def test_a_broker_that_is_back_but_has_carried_nothing_yet_cannot_stand_in():
    network = on_both()
    network.reconnect(0)
    network.links[1].problem = "lost"
    assert network.wait().problem
    assert network.send(0).wait() == LOST


def test_a_feed_that_leaves_a_frozen_broker_may_have_lost_messages_there():
    network = Network()
    assert network.send(0).wait() == WHOLE
    network.frozen = [0]
    assert network.wait(2) == WHOLE
    assert network.send(1).wait() == DOUBTED
    assert network.wait(5) == LOST


def test_a_stall_of_the_feeds_only_broker_loses_nothing():
    network = Network()
    network.send(0).wait()
    network.frozen = [0]
    assert network.wait(6).problem
    network.frozen = []
    assert network.send(0).wait() == WHOLE


def test_a_broker_that_the_feed_has_left_cannot_stand_in():
    network = on_both()
    network.wait(30)
    assert network.send(1).wait(6) == WHOLE
    network.links[1].problem = "lost"
    assert network.wait().problem


def test_a_feed_that_is_yet_to_be_heard_needs_every_broker():
    network = Network()
    assert network.wait() == WHOLE
    network.links[0].problem = "lost"
    assert network.wait().problem
    assert network.send(1).wait() == LOST


def test_a_feed_that_states_no_intervals_covers_from_its_first_message():
    assert Network(states_intervals=False).send(1).wait() == LOST


def test_a_vendors_topic_covers_only_once_the_slower_broker_has_caught_up(monkeypatch):
    now = SimpleNamespace(s=0)
    monkeypatch.setattr(Links, "__enter__", lambda links: links)
    monkeypatch.setattr(mqtt, "system_clock", lambda: Instant(EPOCH_S + now.s, now.s))
    source = mqtt.Mqtt([Broker(port=21701), Broker(port=21702)], "vendor")
    area = {"lat": 40, "lon": -100, "radius": "500 km"}
    feed = StrikeSource.model_validate({"name": "net", "topic": "vendor", "area": area})
    reader, (slow, quick) = StrikeReader(feed, settings(zone("z", 0)).zones), source._link.each
    for number, link in enumerate((slow, quick)):
        link.via, link.problem = Via(number, 1), None

    def send(link, lat):
        strike = {"time": iso(EPOCH_S + now.s), "lat": lat, "lon": -100}
        source._receive(Received("vendor", json.dumps([strike]).encode(), False, link.via))

    def poll(*answering):
        """The latitudes and the spans that the hub is given, in order."""
        now.s += 0.5
        for link in answering:
            link.read_through_s = now.s
            source._hear(now.s)
        bursts = [one for one in source.poll(lambda: EPOCH_S + now.s) if not isinstance(one, Lost)]
        answers = [answer for one in bursts for answer in reader.take(one, EPOCH_S + now.s)]
        assert not any(answer.problem for answer in answers)
        return [(answer.strikes.lat.tolist(), bool(answer.span)) for answer in answers]

    send(slow, 41)
    assert poll(slow, quick) == [([41], True)]
    send(quick, 43)
    assert poll(quick) == [([43], False)]
    send(slow, 42)
    assert poll(slow, quick) == [([42], False)]
    assert poll(slow, quick) == [([43], True), ([42], True)]
    assert poll(slow, quick) == []
