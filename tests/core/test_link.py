"""A link whose network thread meets an error."""

import socket
import threading

import pytest

from fulmen_core.link import Broker, Link
from fulmen_core.probed_link import ProbedLink
from support.bare_broker import accept
from support.servers import wait_for

# A SUBACK that is too short, and one with a code that MQTT does not have.
UNREADABLE = [b"\x90\x01\x00", b"\x90\x03\x00\x01\x77"]


@pytest.mark.parametrize("packet", UNREADABLE)
def test_a_packet_that_cannot_be_read_breaks_the_link_until_it_has_connected_again(packet):
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with Link(Broker(port=server.getsockname()[1]), ["t"], heard.append) as link:
            with accept(server) as first:
                wait_for(lambda: link.problem is None)
                first.sendall(packet)
                wait_for(lambda: link.problem, 20)
            assert link.problem.startswith("lost the broker") and not link.publish("t", "clear")
            with accept(server) as second:
                second.sendall(b"\x30\x05\x00\x01thi")
                wait_for(lambda: heard)
                assert (link.problem, link.connections, heard[0].payload) == (None, 2, b"hi")


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_a_callback_that_raises_counts_as_a_lost_connection(mosquitto, error):
    answers = []

    def answered(_):
        answers.append(link.connections)
        if len(answers) == 1:
            raise error

    threads = set(threading.enumerate())
    with ProbedLink(Broker(port=mosquitto.port), ["t"], print, answered) as link:
        wait_for(lambda: link.probe() or len(answers) > 1, 20)
    assert answers[:2] == [1, 2]
    assert set(threading.enumerate()) <= threads
