"""What each login can and cannot do, on Mosquitto with the generated configuration."""

import contextlib
import logging
from pathlib import Path

import pytest

from fulmen_core.link import Broker, Link
from fulmen_core.settings import load, read_toml, validate
from fulmen_edge.config import EdgeConfig
from fulmen_hub.editing.device_files import device_zip
from fulmen_hub.editing.enrolment import EnrolledDevice
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.roles import BrokerRole
from support.servers import Mosquitto, free_port, wait_for
from support.setup import POSITION, fulmen, networked_site

CAPE = "fulmen/v1/cape/"
TOPICS = [
    *(
        f"{CAPE}station/{name}/{leaf}"
        for name in "ab"
        for leaf in ("readings", "detections", "health", "clip/x.ogg", "ack")
    ),
    *(f"{CAPE}zone/main/{leaf}" for leaf in ("state", "event", "forecast")),
    *(CAPE + leaf for leaf in ("hub", "model/field", "threats", "inputs")),
    *(f"{CAPE}feed/{name}/strikes" for name in ("net", "other")),
    *(f"{CAPE}siren/{name}/status" for name in ("horn", "other")),
]
# What each may write, and what it may read.
RIGHTS = {
    "a": (
        ["station/a/readings", "station/a/detections", "station/a/clip/x.ogg", "station/a/health"],
        ["station/a/health", "station/a/ack", "model/field", "zone/main/state"],
    ),
    "board": (
        [],
        ["threats", "inputs", "zone/main/event", "zone/main/forecast", "zone/main/state"],
    ),
    "horn": (["siren/horn/status"], ["zone/main/state"]),
    "net": (["feed/net/strikes"], []),
    "south": ([], []),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with networked_site(folder):
        fulmen("enrol board --as consumer")
        fulmen("enrol horn --as siren")
        fulmen(f"enrol net --as feed --position {POSITION} --radius '90 km'")
        fulmen(f"init south --site south --position {POSITION} --share-broker hub.toml")
        yield folder


def broker_of(name):
    folder = {"hub": Path(), "south": Path("south")}.get(name, Path("enrolled/cape", name))
    (config,) = folder.glob("*.toml")
    return validate(Broker, read_toml(config)["broker"], name, folder)


@contextlib.contextmanager
def logged_in(name):
    heard = []
    with Link(broker_of(name), ["#"], heard.append) as link:
        wait_for(lambda: link.problem is None)
        yield link, heard


def catch_up(link):
    """The broker answers this after all that it has had from the link, or has for it."""
    link._client.publish("unlisted", qos=1).wait_for_publish(60)


def send_everything(link, payload):
    for topic in TOPICS:
        assert link.publish(topic, payload)
    catch_up(link)


def leaves(link, heard, payload):
    catch_up(link)
    return {item.topic.removeprefix(CAPE) for item in heard if item.payload == payload}


@pytest.mark.parametrize("name", RIGHTS)
def test_a_login_writes_and_reads_its_own_topics_and_no_others(site, name):
    writes, reads = RIGHTS[name]
    with logged_in("hub") as (hub, at_hub), logged_in(name) as (device, at_device):
        send_everything(device, "from the device")
        send_everything(hub, "from the hub")
        assert len(leaves(hub, at_hub, b"from the hub")) == len(TOPICS)
        assert leaves(hub, at_hub, b"from the device") == set(writes)
        assert leaves(device, at_device, b"from the hub") == set(reads)


@pytest.mark.parametrize("change", [{"username": None}, {"username": "b@cape"}])
def test_no_login_or_anothers_name_is_refused(site, change):
    with Link(broker_of("a").model_copy(update=change)) as link:
        wait_for(lambda: "refused the login" in link.problem)
        assert link.connections == 0


def test_revoking_cuts_off_a_connected_station_and_no_other(site, caplog):
    caplog.set_level(logging.INFO)
    with logged_in("a") as (kept, _), logged_in("b") as (revoked, _):
        fulmen("revoke b")
        assert "has been reloaded" in caplog.text
        wait_for(lambda: "refused the login" in (revoked.problem or ""))
        assert (kept.problem, kept.connections) == (None, 1)
    assert "user b@cape" not in Path("broker/acl").read_text()


def test_a_second_site_cannot_take_the_first_ones_name(site):
    command = f"init twin --site cape --position {POSITION} --share-broker hub.toml"
    assert "already serves" in fulmen(command)
    assert not Path("twin").exists()


def test_a_site_on_the_embedded_broker_moves_to_mosquitto_and_keeps_all_else(tmp_path):
    path, port = tmp_path / "hub.toml", free_port()
    with contextlib.chdir(tmp_path):
        fulmen(f"init --position {POSITION}")
        before, text = load(HubConfig, path), path.read_text()
        station = EnrolledDevice("mill-1", BrokerRole.STATION, None, None, None, None, None)
        assert "`fulmen network HOST`" in device_zip(before, station, new_login=False)[1]
        assert "look up" in fulmen("network 'not a host'")
        assert path.read_text() == text and not (tmp_path / "broker").exists()
        assert fulmen(f"network 127.0.0.1 --port {port}") == ""
        assert "already" in fulmen("network 127.0.0.1")
        fulmen("enrol mill-1")
    after = load(HubConfig, path)
    assert after.model_dump(exclude={"brokers"}) == before.model_dump(exclude={"brokers"})
    assert not after.brokers[0].embedded and "# Work stops on warning" in path.read_text()
    edge = load(EdgeConfig, tmp_path / "enrolled/site/mill-1/edge.toml")
    with Mosquitto(tmp_path, tmp_path / "broker/mosquitto.conf", port):
        for broker in (after.brokers[0], edge.brokers[0]):
            with Link(broker) as link:
                wait_for(lambda: link.problem is None)
