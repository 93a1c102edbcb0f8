import contextlib
import json
import sqlite3
import time
from pathlib import Path

import numpy as np
import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fulmen.admin.checks import broker, edge, sensors
from fulmen.emulation.edge_config import load_edge
from fulmen_core.clock import Instant, system_clock, to_datetime
from fulmen_core.link import Link
from fulmen_core.settings import load
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_hub.messages.actions import Action
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.certificate import new_identity
from support.servers import free_port, wait_for
from support.setup import POSITION, edit, fulmen, networked_site
from support.stations import SerialMill, live_agent, running

HUB, EDGE, A = Path("hub.toml"), Path("edge.toml"), Path("enrolled/cape/a/edge.toml")


@pytest.fixture(autouse=True)
def pins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    # What a check expects to hear, it still waits for in full.
    monkeypatch.setattr(edge, "LISTEN_S", 0.1)
    monkeypatch.setattr(sensors, "READ_S", 0.1)
    monkeypatch.setattr(sensors, "ENERGISED_S", 0.3)
    monkeypatch.setattr("fulmen_hub.decide.announcer.STATE_REPEAT_S", 0.05)
    return Device.pin_factory


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(broker, "ANSWER_S", 0.2)


@pytest.fixture
def site(tmp_path):
    with networked_site(tmp_path) as server:
        edit(A, "polarity = 1", "models = false")
        yield server


def trial(options=""):
    fulmen(f"init --port {free_port()} {options}")


@contextlib.contextmanager
def hub_running(clock=system_clock):
    with (
        Hub(load(HubConfig, HUB), clock, services=()) as hub,
        running(lambda stop: all(hub.step() for _ in iter(stop.is_set, True))),
    ):
        yield hub


def failures(output):
    return [line.split(maxsplit=1)[1] for line in output.splitlines() if line.startswith("  FAIL")]


def only_failure(line):
    (found,) = failures(output := fulmen(line))
    assert output.endswith("1 of the checks failed\n")
    return found


def test_a_new_trial_passes_with_its_simulated_mill_called_out():
    trial()
    output = fulmen("check")
    assert not failures(output)
    assert "warn  sensor mill: is a simulator" in output
    assert "ok    sensor mill: reads +" in output
    assert sorted(Path().iterdir()) == [EDGE, HUB]


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        (
            HUB,
            "radius =",
            "raduis =",
            "hub.toml: zone.0: unknown key 'raduis'; did you mean 'radius'",
        ),
        (HUB, '"500 m"', "500", "zone.0.radius: 500 must be a number and its unit"),
        (HUB, "[[zone]]", "[[zones]]", "did you mean 'zone'"),
        (HUB, "[[zone]]", "[zone]", "double brackets: [[zone]]"),
        (HUB, "radius =", "radious =", "unknown key 'radious'; did you mean 'radius'"),
        (HUB, '"500 m"', "500 m", "in straight quotes"),
        (EDGE, "station =", "staton =", "edge.toml: unknown key 'staton'; did you mean 'station'"),
        (EDGE, '"simulator"', '"boltek"', "driver must be one of efm100"),
        (EDGE, "[broker]", "[broker", "line 7"),
    ],
)
def test_a_config_error_has_its_key_and_a_suggestion(path, old, new, cause):
    trial()
    edit(path, old, new)
    assert cause in fulmen("check")


def test_a_zone_that_can_never_be_covered_fails():
    trial()
    edit(HUB, '"500 m"', '"12 km"')
    assert "can never be clear: part of it is over 5 nmi" in only_failure("check hub.toml")


def test_a_station_and_its_hub_must_agree():
    trial("--relay 4")
    edit(EDGE, 'zone = "main"', 'zone = "pool"')
    edit(EDGE, '"mill-1"', '"mill-2"')
    assert failures(fulmen("check")) == [
        "station: the hub has no [[station]] called mill-2",
        "relay relay: the hub has no zone called pool",
    ]


def test_a_port_taken_by_another_broker_fails(mosquitto, impatient):
    fulmen(f"init --port {mosquitto.port}")
    assert "set embedded = false" in only_failure("check hub.toml")


def test_a_database_is_tried_and_left_as_it_was(database_url):
    trial()
    edit(HUB, "[broker]", f'database = "{database_url}"\n[broker]')
    sqlite3.connect("fulmen.db").close()
    assert all("can be written" in fulmen("check hub.toml") for _ in range(2))
    HUB.chmod(0o644)
    assert "chmod 600" in only_failure("check hub.toml")


def test_a_database_that_is_down_fails_without_its_password():
    trial()
    url = f"postgresql://fulmen:hunter2@127.0.0.1:{free_port()}/fulmen"
    edit(HUB, "[broker]", f'database = "{url}"\n[broker]')
    assert only_failure("check hub.toml").startswith("database: ")
    assert "hunter2" not in fulmen("check hub.toml")


@pytest.mark.parametrize(
    ("field", "said"),
    [
        (130, "ok    sensor mill: reads +130 V/m"),
        (-130, "run fulmen calibrate"),
    ],
)
def test_a_mill_is_really_read(tmp_path, field, said):
    trial("--mill mill")
    with SerialMill(tmp_path / "mill", field):
        assert said in fulmen("check")


def test_an_absent_or_silent_mill_fails(tmp_path, request):
    trial("--mill mill")
    assert "no device answers at mill" in only_failure("check")
    request.getfixturevalue("impatient")
    with SerialMill(tmp_path / "mill", None):
        assert "sends no readings" in only_failure("check")


def test_a_logger_file_that_has_stopped_growing_fails():
    trial("--mill mill")
    edit(EDGE, '"efm100"', '"toa5"')
    edit(EDGE, 'port = "mill"', 'path = "table.dat"')
    header = '"TOA5"\n"TIMESTAMP","E_field"\n"TS","V/m"\n"","Avg"\n'
    for age_s, said in ((30, "reads +120 V/m"), (900, "sends no readings")):
        row = f'"{to_datetime(time.time() - age_s):%Y-%m-%d %H:%M:%S}",-120\n'
        Path("table.dat").write_text(header + row)
        assert said in fulmen("check")


def test_a_muted_microphone_fails(monkeypatch):
    def silence(_, clock):
        while True:
            yield [SoundBlock(clock().mono_s, 16_000, np.zeros((8000, 1), np.float32))]
            time.sleep(0.02)

    monkeypatch.setattr("fulmen_edge.drivers.sound_card.SoundCardSettings.stream", silence)
    trial("--mill mill")
    with EDGE.open("a") as file:
        file.write('[[sensor]]\nname = "ear"\ndriver = "sound_card"')
    assert failures(fulmen("check"))[-1].startswith("sensor ear: is dead")


def test_relays_are_switched_only_when_asked(pins):
    trial("--relay 4")
    assert "--relays energises" in fulmen("check")
    assert not pins.pins
    assert "ok    relay relay" in fulmen("check --relays")
    assert [change.state for change in pins.pin(4).states] == [False, True, False]


def test_a_commissioned_station_passes(site, tmp_path):
    siren = Path(fulmen("enrol horn --as siren").strip(), "siren.toml")
    with hub_running(), SerialMill(tmp_path / "mill-a"):
        output = fulmen(f"check {HUB} {A} {siren}")
    assert not failures(output)
    assert "zone main: is heard" in output
    for said in ("lets hub@cape in", "lets a@cape in", "ok    clock", "zone main: is unknown"):
        assert said in output


def test_a_wrong_clock_fails_and_no_relay_is_energised_in_an_alarm(site, tmp_path, pins):
    def behind():
        now = system_clock()
        return Instant(now.wall_s - 3600, now.mono_s)

    with hub_running(behind) as hub, SerialMill(tmp_path / "mill-a"):
        hub.submit(Action(kind="thunder_heard", by="a test"))
        wait_for(lambda: hub._site.rules.zones["main"].level == "warning")
        clock, relays = failures(fulmen(f"check {A} --relays"))
    assert clock.startswith("clock: is +36")
    assert "during an alarm" in relays
    assert not pins.pins


def test_a_running_agent_is_heard_and_not_disturbed(site, tmp_path, monkeypatch):
    monkeypatch.setattr(edge, "LISTEN_S", 60)
    monkeypatch.setattr("fulmen_edge.runtime.service.HEALTH_REPEAT_S", 0.2)
    config, heard = load_edge(A), []
    with (
        Link(load(HubConfig, HUB).brokers[0], ["fulmen/v1/cape/station/a/health"], heard.append),
        hub_running(),
        SerialMill(tmp_path / "mill-a"),
        live_agent(config) as service,
    ):
        wait_for(lambda: heard)
        output = fulmen(f"check {A} --relays")
    assert failures(output) == ["relays: were not switched: stop the agent first"]
    assert "relay relay: is down" in output
    assert {json.loads(item.payload)["boot"] for item in heard} == {service.agent.boot}


def test_a_station_that_the_hub_has_not_loaded_fails(site, impatient):
    edit(HUB, 'name = "a"', 'name = "c"')
    with hub_running():
        wait_for(lambda: "FAIL  hub: does not answer a" in fulmen(f"check {A}"))


def test_a_login_that_may_not_write_fails(site, monkeypatch):
    monkeypatch.setattr(broker, "BROKER_S", 0.5)
    edit(A, 'station = "a"', 'station = "b"')
    edit(HUB, 'site = "cape"', 'site = "south"')
    wait_for(lambda: "FAIL  broker: a@cape may not write as station b" in fulmen(f"check {A}"))
    wait_for(lambda: "FAIL  broker: hub@cape may not write" in fulmen(f"check {HUB}"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: None, "hub: none is serving cape"),
        (lambda: A.with_name("password").write_text("wrong"), "refused the login"),
        (lambda: A.with_name("password").unlink(), "is missing"),
        (lambda: A.with_name("password").chmod(0o640), "chmod 600"),
        (lambda: A.with_name("broker.crt").unlink(), "is not a certificate"),
        (lambda: A.with_name("broker.crt").write_text(new_identity("127.0.0.1")[0]), "not trusted"),
        (lambda: edit(A, "127.0.0.1", "localhost"), "Hostname mismatch"),
    ],
)
def test_a_broken_link_is_explained(site, impatient, spoil, cause):
    A.write_text(A.read_text().partition("[[sensor]]")[0])
    spoil()
    assert cause in failures(fulmen(f"check {A}"))[0]


def test_a_simulated_mill_with_a_real_login_fails(site):
    site.kill()
    A.write_text(A.read_text().partition("[[sensor]]")[0] + '[[sensor]]\ndriver = "simulator"')
    simulated, down = failures(fulmen(f"check {A}"))
    assert "protects nobody" in simulated
    assert "cannot connect" in down


def test_a_feed_that_cannot_be_read_fails():
    trial(f"--position {POSITION} --glm")
    edit(HUB, 'goes = "east"', 'folder = "nowhere"')
    assert only_failure("check").startswith("feed glm: ")


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("typo = 1\n[[relay]]\npin = 4\n[[relay]]\npin = 5\nactive_high = false", {4: 0, 5: 1}),
        ("horn_pin = 4\nstrobe_pin = 5", {4: 0, 5: 0}),
        ("[[relay]]\npin = 999\n[[relay]]\npin = 4", {4: 0}),
    ],
)
def test_drop_relays_switches_off_what_a_killed_process_left_on(pins, text, levels):
    EDGE.write_text(text)
    for number, off in levels.items():
        pins.pin(number).output_with_state(not off)
        pins.pin(number).clear_states()
    assert ("cannot drive GPIO 999" in fulmen("drop-relays")) == ("999" in text)
    assert {number: pins.pin(number).states[1].state for number in levels} == levels
