import contextlib
import json
import os

from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fulmen_core.clock import Instant, system_clock
from fulmen_core.settings import validate
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.service import Siren
from fulmen_hub.outputs import sirens
from fulmen_hub.status.told import who_was_told
from support.command import FULMEN
from support.outputs import LiveHub, last_json, overheard
from support.servers import Server, wait_for
from support.stations import running

# The hub's clock starts at 08:00.
FROM_0810 = {
    "sirens": ["gate"],
    "siren_schedules": {"gate": "day"},
    "schedule": [{"name": "day", "hours": [{"from": "08:10"}]}],
}


def test_the_hub_records_what_a_siren_sounded_and_misses_it_when_it_is_gone(
    tmp_path, mosquitto, monkeypatch
):
    config = tmp_path / "siren.toml"
    config.write_text(
        'site = "field"\nname = "gate"\nzone = "pitch"\nhorn_pin = 17\n'
        f"broker.port = {mosquitto.port}\n"
    )
    siren = Server([*FULMEN, "siren", config], env=os.environ | {"GPIOZERO_PIN_FACTORY": "mock"})
    with LiveHub(tmp_path, mosquitto, {"sirens": ["gate"]}) as site:
        site.strike()
        with siren:
            (sounded,) = wait_for(lambda: site.told("gate"))
            siren.process.terminate()
            assert siren.process.wait() == 0
        monkeypatch.setattr(sirens, "SILENT_S", 0)
        assert "is silent" in wait_for(lambda: site.fault("siren/gate"))
    assert (sounded.channel, sounded.status) == ("siren", "delivered")
    assert (sounded.notice.zone, sounded.notice.title) == ("pitch", "Horn: take shelter")


@contextlib.contextmanager
def siren_running(folder, broker, monkeypatch):
    """Yields the horn's pin. The siren's own clock says 1970."""
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    table = {"site": "field", "name": "gate", "zone": "pitch", "horn_pin": 17}
    config = validate(SirenConfig, table | {"broker": {"port": broker.port}}, "siren.toml", folder)
    with running(Siren(config, lambda: Instant(0, system_clock().mono_s)).run):
        yield Device.pin_factory.pin(17)


def outcomes(site):
    return [(told.outcome, told.zone) for told in who_was_told(site.told("gate"))]


def test_a_horn_that_starts_outside_its_hours_sounds_only_when_they_begin(
    tmp_path, mosquitto, monkeypatch
):
    with (
        overheard(mosquitto, "fulmen/v1/field/siren/gate/hours") as (_, heard),
        LiveHub(tmp_path, mosquitto, FROM_0810) as site,
    ):
        site.strike()
        wait_for(lambda: last_json(heard, "hours").get("quiet_for_s") == 15)
        with siren_running(tmp_path, mosquitto, monkeypatch) as horn:
            wait_for(lambda: outcomes(site) == [("outside_hours", "pitch")])
            assert not any(change.state for change in horn.states)
            assert site.hub.view.zones["pitch"].level == "warning"
            site.calm(600)
            wait_for(lambda: outcomes(site) == [("outside_hours", "pitch"), ("told", "pitch")])
            assert horn.state


def test_a_released_siren_is_named_for_keeping_no_hours(tmp_path, mosquitto, monkeypatch):
    status = {"site": "field", "siren": "gate", "zone": "pitch", "level": "clear", "sounded": []}
    status = json.dumps(status | {"horn": False, "strobe": False})
    monkeypatch.setattr(sirens, "SILENT_S", 1)
    with overheard(mosquitto) as (link, _), LiveHub(tmp_path, mosquitto, FROM_0810) as site:

        def is_named():
            link.publish("fulmen/v1/field/siren/gate/status", status)
            return "sounds at any time" in (site.fault("siren/gate") or "")

        wait_for(is_named)


def test_a_siren_that_is_dead_during_a_warning_is_recorded_as_not_reached(
    tmp_path, mosquitto, monkeypatch
):
    monkeypatch.setattr(sirens, "SILENT_S", 0)
    with LiveHub(tmp_path, mosquitto, {"sirens": ["gate"]}) as site:
        wait_for(lambda: site.fault("siren/gate"))
        site.strike()
        site.calm(60)
        (told,) = wait_for(lambda: who_was_told(site.told("gate")))
    assert told.words == "NOT REACHED: is silent: check its power and link"
