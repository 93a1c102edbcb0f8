"""Setting up a second broker, and its logins."""

import contextlib
import io
import logging
import zipfile
from pathlib import Path

import pytest

from fulmen.admin.checks import broker as broker_checks
from fulmen.admin.checks import edge
from fulmen_core.links import Links
from fulmen_core.settings import load
from fulmen_edge.config import EdgeConfig
from fulmen_hub.editing.device_files import device_zip
from fulmen_hub.editing.enrolment import EnrolledDevice
from fulmen_hub.settings.changes import needs_restart
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.roles import BrokerRole
from support.servers import Mosquitto, free_port, wait_for
from support.setup import POSITION, edit, fulmen, networked_site

HUB = Path("hub.toml")


@pytest.fixture
def second(tmp_path):
    with networked_site(tmp_path):
        port, before, text = free_port(), load(HubConfig, HUB), HUB.read_text()
        assert fulmen(f"network 127.0.0.1 --add --port {port}") == ""
        assert needs_restart(before, load(HubConfig, HUB)) == ["broker"]
        assert set(text.splitlines()) - set(HUB.read_text().splitlines()) == {"[broker]"}
        config = tmp_path / f"broker/others/127.0.0.1-{port}/mosquitto.conf"
        with Mosquitto(tmp_path, config, port) as broker:
            yield broker


def test_one_login_opens_both_brokers_and_revoking_closes_both(second):
    assert "already" in fulmen(f"network 127.0.0.1 --add --port {second.port}")
    fulmen(f"enrol c --position {POSITION}")
    fulmen(f"init south --site south --position {POSITION} --share-broker hub.toml")
    station = load(EdgeConfig, Path("enrolled/cape/c/edge.toml")).brokers
    assert len({broker.ca_file.read_text() for broker in station}) == 2
    with Links(station) as device, Links(load(HubConfig, Path("south/hub.toml")).brokers) as south:
        wait_for(lambda: not (device.any_problem or south.any_problem))
        assert device.connections == south.connections == 2
        fulmen("revoke c")
        wait_for(lambda: device.problem)


def test_the_console_gives_a_device_both_brokers(second):
    horn = EnrolledDevice("horn", BrokerRole.SIREN, None, None, None, None, None)
    files = zipfile.ZipFile(io.BytesIO(device_zip(load(HubConfig, HUB), horn, new_login=False)[0]))
    assert {"horn/broker.crt", "horn/broker-2.crt"} < set(files.namelist())
    assert files.read("horn/siren.toml").count(b"[[broker]]") == 2


def test_check_tries_each_broker(second, monkeypatch):
    monkeypatch.setattr(edge, "LISTEN_S", 0.05)
    monkeypatch.setattr(broker_checks, "ANSWER_S", 0.05)
    said = fulmen("check hub.toml enrolled/cape/a/edge.toml")
    assert said.count("lets hub@cape in") == 2 and "bridged" not in said
    assert "the hub has 2 brokers" in said
    second.kill()
    said = fulmen("check hub.toml")
    assert said.count("lets hub@cape in") == 1
    assert f"FAIL  broker: cannot connect to 127.0.0.1:{second.port}" in said


def test_check_finds_one_broker_under_two_names(tmp_path, mosquitto):
    with contextlib.chdir(tmp_path):
        fulmen(f"init --position {POSITION} --port {mosquitto.port}")
        twice = f'[[broker]]\nhost = "localhost"\nport = {mosquitto.port}\n[[broker]]'
        edit(HUB, "[broker]\nembedded = true", twice)
        assert "are one broker, or are bridged" in fulmen("check hub.toml")


def test_a_broker_on_another_machine_is_told_of_each_change_by_hand(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with contextlib.chdir(tmp_path):
        command = f"init --position {POSITION} --host a.example --host"
        assert "given 2 times" in fulmen(f"{command} a.example") and not any(tmp_path.iterdir())
        fulmen(f"{command} b.example")
        fulmen("enrol board --as consumer")
        hosts = [broker.host for broker in load(HubConfig, HUB).brokers]
    other = tmp_path / "broker/others/b.example-8883"
    assert hosts == ["a.example", "b.example"]
    assert f"keyfile {tmp_path}/broker/broker.key" in (other / "mosquitto.conf").read_text()
    assert "board@site:" in (other / "passwords").read_text()
    assert "b.example-8883 keeps its old logins until you copy" in caplog.text
