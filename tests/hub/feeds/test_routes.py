"""Whether a feed's messages have all arrived through several brokers."""

import math
from types import SimpleNamespace

from fulmen_core.link import Via
from fulmen_hub.feeds.routes import FeedRoutes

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
    assert network.send(0, 1).wait() == WHOLE
    return network


def test_the_brokers_may_fail_in_turn():
    network = on_both()
    for dead, living in ((0, 1), (1, 0), (0, 1)):
        network.links[dead].problem = "lost"
        assert network.wait() == network.send(living).wait(30) == WHOLE
        network.reconnect(dead)
        assert network.send(dead, living).wait(0) == DOUBTED
        assert network.wait() == WHOLE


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
