"""deploy/, and the pages that tell how to set a site up."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from fulmen.commands import hub as hub_command
from fulmen.emulation.drivers import RecordingSettings, SimulatorSettings
from fulmen_core.rules.policy import PRESETS, Zone
from fulmen_core.settings import load, validate
from fulmen_edge.config import EdgeConfig, Relay
from fulmen_edge.drivers.efm100 import Efm100Settings
from fulmen_edge.drivers.registry import DRIVERS
from fulmen_edge.drivers.toa5 import Toa5Settings
from fulmen_hub.settings.hub import HubBroker, HubConfig, Retention, Station
from support.needs import ROOT, program
from support.setup import fulmen

MILLS = [Efm100Settings, Toa5Settings, SimulatorSettings, RecordingSettings]
TABLES = {
    "hub.toml": [HubConfig],
    "[[zone]]": [Zone],
    "[[station]]": [Station],
    "[retention]": [Retention],
    "[broker]": [HubBroker],
    "edge.toml": [EdgeConfig],
    "[[relay]]": [Relay],
    "[[sensor]]": MILLS,
}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def rows(heading):
    section = page("configuration").partition(f"# {heading}\n")[2].partition("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")]


@pytest.mark.parametrize("heading", TABLES)
def test_the_configuration_page_has_every_key_and_no_other(heading):
    keys = {f.alias or name for kind in TABLES[heading] for name, f in kind.model_fields.items()}
    assert {key for row in rows(heading) for key in re.findall(r"`(\w+)`", row[-3])} == keys


def test_the_presets_and_drivers_are_as_the_pages_say():
    said = {row[0].strip(" `"): (row[1].strip(), row[2].strip()) for row in rows("Presets")[2:]}
    assert said == {k: (v["warning_radius"], v["watch_radius"]) for k, v in PRESETS.items()}
    for driver in DRIVERS.keys() - {"simulator", "recording"}:
        assert f"| `{driver}` |" in page("sensors")


def test_the_examples_are_valid():
    hub, edge = map(tomllib.loads, blocks("configuration", "toml"))
    database, brokers = map(tomllib.loads, blocks("deployment", "toml"))
    assert validate(HubConfig, hub | database, "hub").database_url == database["database"]
    assert len(validate(EdgeConfig, edge | brokers, "edge").brokers) == 2
    for sensor in map(tomllib.loads, blocks("sensors", "toml")):
        assert validate(EdgeConfig, edge | sensor, "edge").sensors


def test_the_guides_commands_set_up_two_sites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(blocks("deployment", "sh"))
    for command in re.findall(r"^fulmen ((?:init|enrol|revoke) .*)", text, re.MULTILINE):
        assert "fulmen:" not in fulmen(command)
    logins = re.findall(r"^[^:\n]+", Path("broker/passwords").read_text(), re.MULTILINE)
    assert logins == [
        *(f"{name}@quarry" for name in ("hub", "gate", "horn", "scoreboard", "network")),
        *("hub@port", "jetty@port"),
    ]
    subprocess.run(re.search(r"sudo (sed .*) site/", text)[1] + " hub.toml", shell=True, check=True)
    assert load(HubConfig, Path("hub.toml")).database_url.endswith("host=/run/postgresql")


def test_systemd_accepts_the_units_and_finds_them_confined(tmp_path):
    analyze, folder = program("systemd-analyze"), tmp_path / "units"
    units = list(shutil.copytree(ROOT / "deploy" / "systemd", folder).glob("*.service"))
    for unit in units:
        text = unit.read_text().replace("/opt/fulmen/bin", str(Path(sys.executable).parent))
        unit.write_text(text.replace("/usr/sbin/mosquitto", program("mosquitto")))
    every = [*units, *folder.glob("*.path")]
    verified = subprocess.run([analyze, "verify", *every], capture_output=True, text=True)
    assert (len(units), verified.returncode) == (4, 0)
    assert "fulmen" not in verified.stderr
    for unit in units:
        # Out of 100, where a unit with no confinement has over 90.
        scoring = [analyze, "security", "--offline=true", "--threshold=25", unit]
        assert subprocess.run(scoring, capture_output=True).returncode == 0


def test_the_containers_get_what_they_need_and_no_secret():
    deploy = ROOT / "deploy"
    services = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    dockerfile = (deploy / "Dockerfile").read_text()
    extras = services["hub-cuda"]["build"]["args"]["EXTRAS"].split(",")
    assert set(re.search("ARG EXTRAS=(.*)", dockerfile)[1].split(",")) < set(extras)
    assert set(extras) <= project["project"]["optional-dependencies"].keys()
    assert f"--uid {services['mosquitto']['user'].partition(':')[0]} " in dockerfile
    assert services["postgres"]["network_mode"] == "none"
    copied = re.findall(r"^!(.*)", (deploy / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    folders = {package.partition("/")[0] for package in packages}
    assert set(copied) == folders | {"pyproject.toml", project["project"]["readme"]}


def test_the_unit_and_the_container_can_start_with_no_config_and_save_one():
    lines = (ROOT / "deploy/systemd/fulmen-hub.service").read_text().splitlines()
    unit = {key: value.split() for key, _, value in (line.partition("=") for line in lines)}
    container = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["hub"]
    parse = typer.main.get_command(hub_command.app).make_context
    given = parse("hub", unit["ExecStart"][2:]).params
    assert given["first_start"] and "-HUP" in unit["ExecReload"]
    assert str(Path(given["configs"][0]).parent.relative_to("/var/lib")) in unit["StateDirectory"]
    given = parse("hub", container["command"][1:]).params
    assert not given["configs"] and given["database"] in page("deployment")
