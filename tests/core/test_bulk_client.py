"""Many messages in each system call, and none lost, cut or carried over to a new connection."""

import socket
import threading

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


def test_a_stream_reads_the_same_wherever_it_is_cut():
    def publish(topic, payload, first=0x30):
        body = len(topic.encode()).to_bytes(2) + topic.encode() + payload
        length = [len(body)] if len(body) < 128 else [len(body) % 128 + 128, len(body) // 128]
        return bytes([first, *length]) + body

    expected = [
        ("t", b"0", False),
        ("t", b"", False),
        ("t/kept", b"0", True),
        ("t/" + "long" * 70, b"\x30" * 9, False),
        ("t/å", b"0", False),
        ("t", b"last", False),
    ]
    stream = b"".join(publish(topic, payload, 0x30 + kept) for topic, payload, kept in expected)
    for cut in range(1, len(stream)):
        heard, client = [], BulkClient(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, m, to=heard: to.append((m.topic, m.payload, m.retain))
        client._sock, other = socket.socketpair()
        with other, client._sock:
            for part in (stream[:cut], stream[cut:]):
                other.sendall(part)
                assert not client.loop_read()
        assert heard == expected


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
