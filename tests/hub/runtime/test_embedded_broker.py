"""The broker inside the hub."""

import contextlib
import json
import logging
import pickle
import socket
import struct

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from fulmen_core.errors import InputError
from fulmen_core.link import Link
from fulmen_hub.runtime import embedded_broker as broker_module
from fulmen_hub.runtime.embedded_broker import embedded_broker
from fulmen_hub.runtime.serve import serve
from support.command import FULMEN, run
from support.servers import Server, free_port, listening, wait_for
from support.sites import hub_config
from support.stations import running, subscribed

SITE = "fulmen/v1/field/"
ZONE = SITE + "zone/pitch/"
STATE, STRIKES, CHECK = ZONE + "state", SITE + "feed/net/strikes", SITE + "check"
HUB_TOPICS = [
    *(ZONE + leaf for leaf in ("state", "event", "plc", "forecast", "home_assistant")),
    *(SITE + leaf for leaf in ("threats", "inputs", "station/a/ack", "model/field")),
    *(SITE + leaf for leaf in ("hub", "hub/here", "hub/hello/more")),
]
ODD_SPELLINGS = [
    *(STATE + end for end in ("/", "\0", " ")),
    *(start + STATE for start in ("/", "$share/all/")),
    STATE.replace("/zone", "//zone"),
    STATE.replace("zone", "Zone"),
    SITE + "station/a/ack\0/more",
]
OPEN_TOPICS = [
    *(SITE + f"station/a/{leaf}" for leaf in ("readings", "detections", "health", "clip/a.ogg")),
    *(SITE + leaf for leaf in ("siren/horn/status", "check", "hub/hello", "station/ack/health")),
    STRIKES,
    "homeassistant/status",
    "vendor/strikes",
    "fulmen/v1/replay-1/zone/pitch/state",
]
PUBREL, DISCONNECT = b"\x62\x02\0\1", b"\xe0\0"


def text(value):
    return struct.pack("!H", len(value.encode())) + value.encode()


def packet(kind, body):
    length, left = b"", len(body)
    while left > 127:
        length, left = length + bytes([left % 128 + 128]), left // 128
    return bytes([kind]) + length + bytes([left]) + body


def publish(topic, payload=b"forged", qos=0, retain=False):
    return packet(0x30 | qos << 1 | retain, text(topic) + b"\0\1" * bool(qos) + payload)


@contextlib.contextmanager
def plain_client(port, name="local", clean=True, will=None, login=()):
    """A socket that has logged in, for what paho would refuse to send."""
    flags = 2 * clean | 0x24 * bool(will) | 0xC0 * bool(login)
    words = [name, *([will, "forged"] if will else []), *login]
    with socket.create_connection(("127.0.0.1", port), 60) as line:
        line.sendall(
            packet(0x10, text("MQTT") + bytes([4, flags, 0, 0, *b"".join(map(text, words))]))
        )
        assert line.recv(4, socket.MSG_WAITALL) == b"\x20\x02\0\0"
        yield line


def hang_up(line):
    """With no DISCONNECT, so that a will is due. Returns once the broker has closed its end."""
    line.shutdown(socket.SHUT_WR)
    while line.recv(4096):
        pass


def topics_before_now(link, heard):
    link.publish("last", b"")
    wait_for(lambda: any(item.topic == "last" for item in heard))
    return [item.topic for item in heard if item.topic != "last"]


@pytest.fixture
def config():
    with embedded_broker("127.0.0.1", 0, ["field"]) as broker:
        yield broker.admit(hub_config(broker={"port": broker.port}))


@pytest.fixture
def port(config):
    return config.brokers[0].port


@pytest.fixture
def hub(config):
    """A link of the hub's, which has retained a warning."""
    heard = []
    with Link(config.brokers[0], [STATE], heard.append) as link:
        wait_for(lambda: link.publish(STATE, b"warning", retain=True))
        wait_for(lambda: heard)
        yield link


def retained(port):
    with subscribed(port, "#") as (link, heard):
        topics_before_now(link, heard)
    return {item.topic: item.payload for item in heard if item.retained}


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_only_the_hub_publishes_its_topics(port, hub, qos):
    with subscribed(port, "#") as (link, heard), plain_client(port) as line:
        for topic in HUB_TOPICS + ODD_SPELLINGS + OPEN_TOPICS:
            for payload, retain in ((b"forged", False), (b"forged", True), (b"", True)):
                line.sendall(publish(topic, payload, qos, retain))
                if qos:
                    line.recv(4, socket.MSG_WAITALL)
                if qos == 2:
                    line.sendall(PUBREL)
                    line.recv(4, socket.MSG_WAITALL)
        hang_up(line)
        assert topics_before_now(link, heard) == [STATE, *(t for t in OPEN_TOPICS for _ in "123")]
    assert retained(port) == {STATE: b"warning"}
    with subscribed(port, "#") as (_, heard):
        for topic in HUB_TOPICS:
            hub.publish(topic, b"true")
        assert topics_before_now(hub, heard) == [STATE, *HUB_TOPICS]


def test_a_will_has_no_more_rights_than_its_client(port, hub):
    with subscribed(port, "#") as (_, heard):
        for will in (*HUB_TOPICS, *ODD_SPELLINGS, "fulmen/v1/+/zone/pitch/state", "vendor/gone"):
            with plain_client(port, will=will) as line:
                hang_up(line)
        wait_for(lambda: len(heard) > 1)
        assert [item.topic for item in heard] == [STATE, "vendor/gone"]
    assert retained(port) == {STATE: b"warning", "vendor/gone": b"forged"}


@pytest.mark.parametrize("clean", [True, False])
def test_the_hubs_client_id_and_name_give_nothing_and_take_nothing(config, port, clean):
    heard = []
    with Link(config.brokers[0], ["#"], heard.append) as hub:
        wait_for(lambda: hub.problem is None)
        name = hub._client._client_id.decode()
        for password in ("", "guessed", "é", "**********"):
            with plain_client(port, name, clean, STATE, (hub._client.username, password)) as line:
                line.sendall(publish(STATE) + publish(CHECK))
                hang_up(line)
        hub.publish(STATE, b"warning")
        assert topics_before_now(hub, heard) == [CHECK] * 4 + [STATE]
        assert hub.connections == 1


def test_the_secret_is_new_at_each_start_and_is_shown_to_nobody(config, port, caplog):
    caplog.set_level(logging.DEBUG)
    secret = config.brokers[0].login_at(("127.0.0.1", port)).get_secret_value()
    with Link(config.brokers[0]) as link:
        wait_for(lambda: link.problem is None)
    dumps = [
        repr(config),
        str(config.model_dump()),
        config.brokers[0].model_dump_json(),
        caplog.text,
    ]
    assert not any(secret in dump for dump in dumps)
    assert pickle.loads(pickle.dumps(config.brokers[0])) == config.brokers[0]
    for key in ("_logins", "logins"):
        with pytest.raises(InputError, match="unknown key"):
            hub_config(broker={key: {}})
    with socket.create_server(("127.0.0.1", 0)) as other:
        with Link(config.brokers[0].model_copy(update={"port": other.getsockname()[1]})):
            line, _ = other.accept()
            with line:
                greeting = line.recv(4096)
        assert b"MQTT" in greeting
        assert secret.encode() not in greeting
    with embedded_broker("127.0.0.1", 0, ["field"]) as again:
        assert [login.get_secret_value() != secret for login in again.logins.values()] == [True]


def test_all_that_a_feed_sent_arrives_in_order_though_it_left_at_once(port):
    payloads = [bytes(4_000_000), *(str(number).encode() for number in range(4000))]
    with subscribed(port, STRIKES) as (_, heard):
        with plain_client(port) as line:
            line.sendall(b"".join(publish(STRIKES, payload) for payload in payloads) + DISCONNECT)
        wait_for(lambda: len(heard) == len(payloads))
    assert [item.payload for item in heard] == payloads


def test_a_subscriber_that_stops_reading_delays_nobody_and_is_cut_off(port, hub, monkeypatch):
    monkeypatch.setattr(broker_module, "MOST_UNREAD_BYTES", 2_000_000)
    with plain_client(port) as stalled, subscribed(port, STRIKES, STATE) as (feed, heard):
        stalled.sendall(packet(0x82, b"\0\1" + text("#") + b"\1"))
        assert stalled.recv(5, socket.MSG_WAITALL) == b"\x90\x03\0\1\0"
        for sent in range(1, 51):
            feed.publish(STRIKES, bytes(1_000_000))
            hub.publish(STATE, b"warning")
            wait_for(lambda sent=sent: len(heard) == 1 + 2 * sent)
        assert sum(map(len, iter(lambda: stalled.recv(1_000_000), b""))) < 50_000_000
        assert feed.connections == hub.connections == 1


def test_every_site_of_the_process_and_home_assistant_publish_on_it(tmp_path):
    port, quiet = free_port(), {"console": {"enabled": False}}
    by_name = {"host": "localhost", "port": port, "username": "someone"}
    configs = [
        hub_config(tmp_path / "a", site="other", broker=by_name, **quiet),
        hub_config(
            tmp_path / "b",
            broker={"embedded": True, "port": port},
            outputs={"home_assistant": by_name},
            **quiet,
        ),
    ]
    others = STATE.replace("field", "other")
    with running(lambda stop: serve(configs, stop)), subscribed(port, "#") as (link, heard):
        wanted = {STATE, others, ZONE + "plc", ZONE + "home_assistant"}
        wait_for(lambda: wanted <= {item.topic for item in list(heard)})
        link.publish(others, b"forged")
        topics_before_now(link, heard)
    assert b"forged" not in [item.payload for item in heard]


def test_a_real_hub_is_the_only_voice_of_its_zone_and_passes_its_check(tmp_path):
    port = free_port()
    (tmp_path / "hub.toml").write_text(
        f'site = "field"\nbroker = {{ embedded = true, port = {port} }}\n'
        'console = { enabled = false }\nzone = [{ name = "pitch", lat = 0, lon = 0 }]\n'
        'station = [{ name = "a", lat = 0, lon = 0 }]\n'
    )
    with (
        Server([*FULMEN, "hub"], lambda: listening(port), cwd=tmp_path),
        subscribed(port, STATE, "last") as (link, heard),
    ):
        state = json.loads(wait_for(lambda: heard)[0].payload)
        clear = state | {"level": "clear", "seq": state["seq"] + 1_000_000}
        link.publish(STATE, json.dumps(clear), retain=True)
        topics_before_now(link, heard)
        said = [item.payload for item in heard if item.topic == STATE] + [retained(port)[STATE]]
        assert {json.loads(payload)["level"] for payload in said} == {"unknown"}
        assert "lets it write" in run("check", "hub.toml", cwd=tmp_path).stdout


def test_a_second_hub_on_sqlite_is_refused_and_the_embedded_broker_serves(tmp_path):
    port = free_port()
    config = hub_config(
        tmp_path, broker={"embedded": True, "port": port}, console={"enabled": False}
    )
    with running(lambda stop: serve([config], stop)), subscribed(port, STATE) as (_, heard):
        assert json.loads(wait_for(lambda: heard)[0].payload)["level"] == "unknown"
        with pytest.raises(InputError, match="another hub"):
            serve([config], None)


def test_the_embedded_broker_stays_on_loopback():
    with pytest.raises(InputError, match=r"127\.0\.0\.1"):
        hub_config(broker={"embedded": True, "host": "0.0.0.0"})


def test_the_embedded_broker_gives_a_client_only_what_it_subscribed_to(port, hub):
    heard = []
    with subscribed(port, ZONE + "#") as (_, echoes):
        hub.publish(ZONE + "plc", b"1", retain=True)
        wait_for(lambda: len(echoes) == 2)
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(ZONE + "plc")
        client.on_message = lambda _client, _data, message: heard.append(message.topic)
        client.connect("127.0.0.1", port)
        wait_for(lambda: client.loop(0.05) or ZONE + "plc" in heard)
        client.disconnect()
    assert heard == [ZONE + "plc"]
