"""Many messages in each system call, and none lost, cut or carried over to a new connection."""

import select
import socket
import threading
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from fulmen_core.bulk_client import CHUNK_BYTES, BulkClient
from fulmen_core.link import Broker, Link
from support.bare_broker import accept
from support.servers import wait_for


def packet(payload):
    return bytes([0x30, 3 + len(payload), 0, 1]) + b"t" + payload


def counted(monkeypatch, name):
    calls, real = [], getattr(Client, name)
    monkeypatch.setattr(Client, name, lambda *given: calls.append(1) or real(*given))
    return calls


def test_a_thousand_messages_take_a_few_system_calls_each_way(monkeypatch):
    reads, writes = counted(monkeypatch, "_sock_recv"), counted(monkeypatch, "_sock_send")
    sent = b"".join(packet(b"%d" % number) for number in range(1000))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        broker = Broker(port=server.getsockname()[1])
        link = Link(broker, ["t"], lambda received: link.publish("t", received.payload))
        with link, accept(server) as line:
            wait_for(lambda: link.problem is None)
            line.sendall(sent)
            assert line.recv(len(sent), socket.MSG_WAITALL) == sent
    assert len(reads) < 20 and len(writes) < 20


def framed(first, topic, payload, claimed=0):
    body = (len(topic) + claimed).to_bytes(2) + topic + payload
    return bytes(Client._pack_remaining_length(None, bytearray([first]), len(body))) + body


PACKETS = st.one_of(
    st.builds(
        framed,
        st.sampled_from([0x30, 0x30, 0x30, 0x31, 0x38]),
        st.sampled_from([b"t", b"t/" + b"long" * 70, "t/å".encode(), b"\xff", b"", b"t\0"]),
        st.binary(max_size=130) | st.sampled_from([b"0" * 16_380, b"0" * 16_381]),
        st.sampled_from([0, 0, 0, 0, 0, 1, 200]),
    ),
    st.sampled_from([b"\xd0\x00", b"\x30\x00", b"\x30\x01\x00", b"\x30\x80\x00"]),
)


def outcome(kind, parts):
    """The messages that a client hears, until anything ends its connection."""
    heard, client = [], kind(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, one: heard.append((one.topic, one.payload, one.retain))
    client._sock, other = ours, _ = socket.socketpair()
    ours.setblocking(False)
    with ours, other:
        for part in parts:
            other.sendall(part)
            while select.select([ours], [], [], 0)[0]:
                try:
                    if client.loop_read():
                        return heard, "ended"
                except Exception as error:
                    return heard, type(error)
    return heard, "open"


@given(st.lists(PACKETS, max_size=8), st.binary(max_size=6), st.lists(st.floats(0, 1), max_size=4))
@settings(max_examples=300)
def test_any_stream_cut_anywhere_reads_as_it_does_for_paho(packets, rest, shares):
    stream = b"".join([packet(b"first"), *packets, rest])
    cuts = [0, *sorted(int(share * len(stream)) for share in shares), len(stream)]
    parts = [stream[start:end] for start, end in pairwise(cuts)]
    assert outcome(BulkClient, parts) == outcome(Client, parts)


def test_messages_of_any_size_from_several_threads_arrive_whole_and_in_order(mosquitto):
    sizes = [0, 1, 127, 128, 20_000, CHUNK_BYTES - 9, 5 * CHUNK_BYTES, *range(300)]
    payloads, heard = [bytes([size % 251]) * size for size in sizes], []
    with Link(Broker(port=mosquitto.port), ["t/+"], heard.append) as listener:
        with Link(Broker(port=mosquitto.port)) as link:
            wait_for(lambda: listener.problem is link.problem is None)
            threads = [
                threading.Thread(target=lambda t=t: [link.publish(t, one) for one in payloads])
                for t in ("t/a", "t/b")
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            link.publish_many([("t/c", one) for one in payloads])
            wait_for(lambda: len(heard) == 3 * len(payloads))
            link.publish("t/last", "said just before leaving")
        wait_for(lambda: heard[-1].topic == "t/last")
    for topic in ("t/a", "t/b", "t/c"):
        assert [one.payload for one in heard if one.topic == topic] == payloads


def test_what_a_lost_connection_left_unsent_is_not_sent_on_the_next():
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with Link(Broker(port=server.getsockname()[1]), ["t"], heard.append) as link:
            with accept(server) as first:
                wait_for(lambda: link.problem is None)
                link.publish("t", b"clear" * 5_000_000)
                first.recv(1)
                first.sendall(packet(b"cut short")[:-3])
            with accept(server) as second:
                second.sendall(packet(b"whole"))
                wait_for(lambda: heard)
                link.publish("t", "warning")
                assert second.recv(1000) == packet(b"warning")
    assert [one.payload for one in heard] == [b"whole"]
