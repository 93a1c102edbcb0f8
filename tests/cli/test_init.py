import logging
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from fulmen.emulation.edge_config import load_edge
from fulmen_core.errors import InputError
from fulmen_core.rules.policy import PRESETS
from fulmen_core.settings import load
from fulmen_edge.siren.config import SirenConfig
from fulmen_hub.settings.hub import HubConfig
from support.command import FULMEN
from support.setup import POSITION, edit, fulmen

HUB, EDGE = Path("hub.toml"), Path("edge.toml")
NETWORK = f"init --site cape --position {POSITION} --host hub.example"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_bare_init_is_a_trial_with_a_simulated_mill():
    assert fulmen("init").split() == ["hub.toml", "edge.toml"]
    hub, edge = load(HubConfig, HUB), load_edge(EDGE)
    assert hub.brokers[0].embedded
    assert (edge.site, edge.brokers[0].port, [edge.station]) == (hub.site, 1883, list(hub.mills))
    assert [sensor.driver for sensor in edge.sensors] == ["simulator"]


@pytest.mark.parametrize("options", ["", "--mill /dev/ttyUSB0 --relay 4"])
def test_without_a_position_none_is_made_up_and_nothing_may_rely_on_one(options):
    fulmen(f"init {options}")
    written = HUB.read_text()
    assert not re.search(r"^(lat|lon|polygon) =", written, re.M)
    assert not load(HubConfig, HUB).has_position
    for table in ('[[feed]]\nprovider = "open-meteo"', '[[zone]]\nname = "b"'):
        HUB.write_text(f"{written}\n{table}\n")
        with pytest.raises(InputError, match="need the site's position"):
            load(HubConfig, HUB)
    HUB.write_text(re.sub(r'^(name = ".*")', r"\1\nlat = 1.5\nlon = 2.5", written, flags=re.M))
    with pytest.raises(InputError, match="take has_position out"):
        load(HubConfig, HUB)
    edit(HUB, "has_position = false", "")
    assert load(HubConfig, HUB).zones[0].lat == 1.5


def test_no_simulated_mill_stands_behind_a_real_position():
    fulmen("init --position -33.9,151.2")
    assert load(HubConfig, HUB).zones[0].lat == -33.9
    assert [sensor.driver for sensor in load_edge(EDGE).sensors] == ["efm100"]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_commented_keys_are_valid_and_state_the_preset(preset):
    fulmen(f"init --mill mill --preset {preset}")
    before = load(HubConfig, HUB).zones
    for path in (HUB, EDGE):
        path.write_text(re.sub(r"^# (\w+ = |\[\[)", r"\1", path.read_text(), flags=re.M))
    assert load(HubConfig, HUB).zones == before
    assert load_edge(EDGE).relays[0].zone == before[0].name


@pytest.mark.parametrize(("position", "goes"), [("44.5,-73.2", "east"), ("37.8,-122.4", "west")])
def test_a_site_on_glm_needs_no_station(position, goes):
    assert fulmen(f"init --position {position} --glm").split() == ["hub.toml"]
    hub = load(HubConfig, HUB)
    assert (hub.feeds[0].goes, hub.stations) == (goes, [])


def test_a_port_name_stays_text():
    fulmen("""init --mill 'C:\\a "b"\n[x] é'""")
    assert load_edge(EDGE).sensors[0].port == 'C:\\a "b"\n[x] é'


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--glm", "--position"),
        ("--free-feeds", "--position"),
        ("--open-meteo", "--position"),
        ("--position 44.5,-73.2 --free-feeds --glm", "leave --glm out"),
        ("--position 48.1,11.6 --accept-late-warnings", "goes with --free-feeds"),
        ("--position -33.9,151.2 --free-feeds", "no free source of lightning covers"),
        ("--position -33.9,151.2 --free-feeds --open-meteo", "no free source of lightning covers"),
        ("--position 90,0 --free-feeds", "no free source of lightning covers"),
        ("--position 48.1,11.6 --glm", "no GOES satellite"),
        ("--position 151.2,-33.9", "latitude comes first"),
        ("--position nan,0", "latitude comes first"),
        ("--position north", "LAT,LON"),
        ("--preset golf", "ncaa"),
        ("--site a/b", "cannot be a name"),
        ("--position 1,2 --host 'a b'", "not a host name"),
        ("--position 1,2 --host hub.example --preset golf", "ncaa"),
        ("--position 1,2 --host hub.example --relay 4", "fulmen enrol"),
    ],
)
def test_a_bad_option_is_named_and_writes_nothing(options, cause):
    assert cause in fulmen(f"init {options}")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("command", "there"), [("init", "edge.toml"), (NETWORK, "hub.password"), (NETWORK, "broker")]
)
def test_nothing_is_overwritten(command, there):
    Path(there).write_text("mine")
    assert "is there already" in fulmen(command)
    assert contents() == {Path(there): b"mine"}


def test_secrets_are_private_and_never_said(caplog):
    caplog.set_level(logging.DEBUG)
    said = fulmen(NETWORK) + fulmen(f"enrol a --position {POSITION}") + fulmen("revoke a")
    assert not [path for path in Path().rglob("*") if path.stat().st_mode & 0o077]
    for file in ("hub.password", "enrolled/cape/a/password"):
        password = Path(file).read_bytes().strip()
        assert password.decode() not in said + caplog.text
        assert [path for path, text in contents().items() if password in text] == [Path(file)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write for another user")
def test_what_root_writes_belongs_to_the_folders_owner():
    os.chown(".", 4321, 4321)
    fulmen(NETWORK)
    fulmen(f"enrol a --position {POSITION}")
    assert {path.stat().st_uid for path in Path().rglob("*")} == {4321}


def test_enrolling_lists_the_device_and_leaves_a_folder_that_can_be_moved():
    fulmen(NETWORK)
    comments = [line for line in HUB.read_text().splitlines() if line.startswith("#")]
    shutil.move(fulmen("enrol gate --position 28.51,-80.6 --relay 0").strip(), "pi")
    fulmen("enrol ear --position 28.52,-80.6 --no-mill")
    fulmen(f"enrol net --as feed --position {POSITION} --radius '90 km'")
    horns = [fulmen(f"enrol {name} --as siren").strip() for name in ("horn", "horn-2")]
    hub, edge = load(HubConfig, HUB), load_edge(Path("pi/edge.toml"))
    assert [(one.name, one.mill) for one in hub.stations] == [("gate", True), ("ear", False)]
    assert (hub.feeds[0].area.radius_km, hub.outputs.sirens) == (90, ["horn", "horn-2"])
    assert set(comments) <= set(HUB.read_text().splitlines())
    assert (edge.brokers[0].host, edge.brokers[0].port, edge.relays[0].pin) == (
        "hub.example",
        8883,
        0,
    )
    assert edge.brokers[0].password_file.exists()
    assert edge.brokers[0].ca_file.exists()
    assert load(SirenConfig, Path(horns[0], "siren.toml")).zone == "main"


def test_enrolling_again_changes_the_password_and_keeps_the_calibration():
    fulmen(NETWORK)
    folder = Path(fulmen(f"enrol a --position {POSITION}").strip())
    edit(folder / "edge.toml", "site_factor = 1.0", "site_factor = 0.4")
    old = (folder / "password").read_text()
    fulmen("revoke a")
    fulmen("enrol a")
    assert (folder / "password").read_text() != old
    assert load_edge(folder / "edge.toml").sensors[0].site_factor == 0.4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("enrol a", "enrolled already"),
        (f"enrol hub --position {POSITION}", "enrolled already"),
        ("enrol b", "--position"),
        (f"enrol ../b --position {POSITION}", "cannot be a name"),
        (f"enrol b --position {POSITION} --zone pool", "choose from main"),
        (f"enrol b --as feed --position {POSITION}", "--radius"),
        (f"enrol b --as feed --position {POSITION} --radius 90", "a number and its unit"),
        ("enrol b --as consumer --relay 0", "--relay is not for a consumer"),
        ("revoke b", "the logins are: hub, a"),
    ],
)
def test_a_refused_enrolment_changes_nothing(command, cause):
    fulmen(NETWORK)
    fulmen(f"enrol a --position {POSITION}")
    before = contents()
    assert cause in fulmen(command)
    assert contents() == before


def test_a_site_on_one_machine_has_no_logins():
    fulmen("init")
    assert "fulmen init --host" in fulmen(f"enrol a --position {POSITION}")


def test_a_stale_process_number_is_not_signalled(caplog):
    caplog.set_level(logging.INFO)
    fulmen(NETWORK)
    # A hangup would end this very process.
    Path("broker/mosquitto.pid").write_text(str(os.getpid()))
    fulmen("revoke hub")
    assert "systemctl reload fulmen-broker" in caplog.text


def test_init_takes_who_is_told_of_faults_and_asks_only_on_a_terminal(tmp_path, caplog):
    def told(folder):
        recipients = load(HubConfig, tmp_path / folder / "hub.toml").outputs.recipients
        return [(one.url.get_secret_value(), one.faults) for one in recipients]

    init, url = f"init --position {POSITION} {tmp_path}", 'json://127.0.0.1:9/"a"'
    refusal = fulmen(f"{init}/a --notify hush")
    assert "must be one complete Apprise URL" in refusal and "hush" not in refusal
    fulmen(f"{init}/a --notify '{url}'")
    assert "Nobody is told" not in caplog.text
    fulmen(f"{init}/b")
    assert "Nobody is told when Fulmen is blind" in caplog.text
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"not a URL\n{url}\n".encode())
    command = [*FULMEN, *shlex.split(f"{init}/c")]
    subprocess.run(
        command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=60
    )
    assert b"Who is to be told" in os.read(keyboard, 10_000)
    for end in (keyboard, terminal):
        os.close(end)
    assert (told("a"), told("b"), told("c")) == ([(url, True)], [], [(url, True)])
