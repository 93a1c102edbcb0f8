"""Links to several brokers, and the settings that list them."""

import signal
import threading
from pathlib import Path

import pytest

from fulmen_core import links
from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Received, Via
from fulmen_core.links import FirstCopies, Links
from fulmen_core.settings import parse_toml, validate
from fulmen_edge.siren.config import SirenConfig
from fulmen_hub.settings.hub import HubConfig
from support.servers import wait_for
from support.two_brokers import two_brokers


def firsts(copies, arrivals):
    """`arrivals` has words such as `a0`, which is message a through broker 0."""
    return " ".join(
        word
        for word in arrivals.split()
        if copies.is_first(Received("t", word[0].encode(), "r" in word, Via(int(word[1]))))
    )


@pytest.mark.parametrize(
    ("brokers", "arrivals", "taken"),
    [
        (2, "a0 b0 a1 c1 b1 c0", "a0 b0 c1"),
        (3, "a2 a0 a1 a0", "a2 a0"),
        (2, "a0 a1 a0 a1", "a0 a0"),
        (2, "a0 a0 a0", "a0 a0 a0"),
        (2, "a0r a1", "a0r a1"),
    ],
)
def test_each_message_is_taken_once(brokers, arrivals, taken):
    assert firsts(FirstCopies(brokers), arrivals) == taken


def test_copies_that_never_come_are_forgotten(monkeypatch):
    monkeypatch.setattr(links, "MOST_AWAITED", 2)
    assert firsts(FirstCopies(2), "a0 b0 c0 d0 e0 e1 c1 a1") == "a0 b0 c0 d0 e0 a1"


def test_a_frozen_broker_holds_nothing_up_and_its_queue_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(links, "CLOSING_S", 0.1)
    monkeypatch.setattr(links, "MOST_QUEUED", 5)
    heard, filler = [], b"x" * 500_000
    with two_brokers(tmp_path) as servers:
        brokers = [Broker(port=server.port) for server in servers]
        with Links(brokers, ["t"], heard.append) as both:
            wait_for(lambda: both.any_problem is None)
            servers[0].process.send_signal(signal.SIGSTOP)
            # Far more than the system's buffers hold.
            for _ in range(60):
                wait_for(lambda: not both.each[1].queued)
                assert both.publish("unread", filler)
            for _ in range(60):
                wait_for(lambda: not both.each[1].queued)
                both.publish_many([("unread", b"ack")] * 5)
            assert 0 < both.each[0].queued <= 5 + 1
            wait_for(lambda: not both.each[1].queued)
            assert both.publish("t", "warning")
            wait_for(lambda: heard)
            stuck = both.each[0]._client._thread
        assert stuck in threading.enumerate()
    assert heard == [Received("t", b"warning", False, Via(1, 1))]


def siren(broker):
    table = {"site": "s", "name": "n", "zone": "z", "horn_pin": 1, "broker": broker}
    return validate(SirenConfig, table, "siren.toml")


def test_one_table_is_a_list_of_one():
    assert siren({"port": 1}) == siren([{"port": 1}])


@pytest.mark.parametrize(
    ("broker", "cause"),
    [
        ({"port": 0}, "broker.port: "),
        ([{}, {"prot": 1}], "broker.1: unknown key 'prot'"),
        ([{"host": "a"}, {"host": "A"}], "'a:1883' is given 2 times"),
        ([], "give 1 to 4 brokers"),
        ([{"port": port} for port in range(1, 6)], "give 1 to 4 brokers"),
    ],
)
def test_a_wrong_list_is_refused(broker, cause):
    with pytest.raises(InputError, match=cause):
        siren(broker)


@pytest.mark.parametrize("second", ["[broker]", "[[broker]]"])
def test_a_second_table_after_single_brackets_is_explained(second):
    with pytest.raises(InputError, match="head each with double brackets"):
        parse_toml(f"[broker]\nport = 1\n{second}\nport = 2\n", Path("edge.toml"))


def test_an_embedded_broker_takes_no_second():
    table = {"site": "s", "zone": [{"name": "z", "lat": 0, "lon": 0}]}
    with pytest.raises(InputError, match="must be the only one"):
        validate(HubConfig, table | {"broker": [{"embedded": True}, {"port": 1}]}, "hub.toml")
