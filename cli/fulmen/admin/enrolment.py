"""Giving a device a login to a site's broker, and revoking it."""

import logging
import tomllib
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.link import Broker
from fulmen_core.settings import load, validate
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.files import render, write_private
from fulmen_hub.setup.mosquitto import CERTIFICATE, BrokerFolder, new_password
from fulmen_hub.setup.roles import BrokerRole, login_of, rights

log = logging.getLogger(__name__)

_CONFIGS = {BrokerRole.STATION: "edge.toml", BrokerRole.SIREN: "siren.toml"}
_PASSWORD = "password"


@dataclass(frozen=True)
class EnrolledDevice:
    name: str
    role: BrokerRole
    place: Place | None
    radius: str | None
    mill: str | None
    relay: int | None
    zone: str | None


def enrol_device(hub_path: Path, device: EnrolledDevice) -> Path:
    """Enrols a device and returns its folder. A config left by an earlier enrolment is kept."""
    hub = load(HubConfig, hub_path)
    mosquitto = BrokerFolder.of(hub.broker, str(hub_path))
    login, password = login_of(device.name, hub.site), new_password()
    folder = hub_path.parent / "enrolled" / hub.site / device.name
    template = _CONFIGS.get(device.role, "login.toml")
    own = _own_config(hub, device, template, login)
    with mosquitto.locked():
        if login in mosquitto.logins():
            raise InputError(f"{device.name} is enrolled already: revoke it for a new password")
        listing = _listing(hub_path, hub, device)
        if not (folder / template).exists():
            write_private(folder / template, own)
        write_private(folder / CERTIFICATE, mosquitto.certificate.read_text("ascii"))
        write_private(folder / _PASSWORD, f"{password}\n")
        if listing:
            write_private(hub_path.resolve(), listing)
            log.info("Added %s to %s: restart the hub.", device.name, hub_path)
        mosquitto.grant(login, password, rights(device.role, hub.site, device.name))
    log.info("Enrolled %s. Move its folder to the device. %s", login, mosquitto.reload())
    return folder


def revoke_device(hub_path: Path, name: str) -> None:
    hub = load(HubConfig, hub_path)
    mosquitto, login = BrokerFolder.of(hub.broker, str(hub_path)), login_of(name, hub.site)
    with mosquitto.locked():
        logins = mosquitto.logins()
        if login not in logins:
            known = [other.partition("@")[0] for other in logins if other.endswith(f"@{hub.site}")]
            raise InputError(f"{name} has no login; the logins are: {', '.join(known)}")
        mosquitto.withdraw(login)
    log.info("Revoked %s. %s", login, mosquitto.reload())
    if any(other.name == name for other in (*hub.stations, *hub.feeds)):
        log.info("%s is still in %s: a zone that needs it will be unknown.", name, hub_path)


def _own_config(hub: HubConfig, device: EnrolledDevice, template: str, login: str) -> str:
    zones = [zone.name for zone in hub.zones]
    follows = device.relay is not None or device.role is BrokerRole.SIREN
    if device.zone not in zones and (device.zone or (follows and len(zones) > 1)):
        raise InputError(f"--zone: choose from {', '.join(zones)}")
    broker = Broker(
        host=hub.broker.host,
        port=hub.broker.port,
        username=login,
        password_file=Path(_PASSWORD),
        ca_file=Path(CERTIFICATE),
    )
    zone = hub.zones[zones.index(device.zone) if device.zone else 0]
    values = vars(device) | {"zone": zone.name, "preset": zone.preset, "simulated": False}
    values["warning_field"] = f"{zone.warning_field_v_per_m / 1000:g} kV/m"
    return render(template, site=hub.site, broker=broker, **values)


def _listing(hub_path: Path, hub: HubConfig, device: EnrolledDevice) -> str | None:
    """The hub's config with the device added, if it needs adding. Its comments are kept."""
    listed = {
        BrokerRole.STATION: [station.name for station in hub.stations],
        BrokerRole.FEED: [feed.name for feed in hub.strike_feeds],
        BrokerRole.SIREN: hub.outputs.sirens,
    }
    if device.role not in listed or device.name in listed[device.role]:
        if device.place:
            raise InputError(f"{hub_path}: has a position for {device.name}; leave --position out")
        return None
    document = tomlkit.parse(hub_path.read_text("utf-8-sig").rstrip() + "\n\n")
    if device.role is BrokerRole.SIREN:
        document.setdefault("outputs", {}).setdefault("sirens", []).append(device.name)
    else:
        document.setdefault(device.role.value, tomlkit.aot()).append(_table(device))
    text = document.as_string()
    validate(HubConfig, tomllib.loads(text), f"{hub_path} with {device.name} added")
    return text


def _table(device: EnrolledDevice) -> dict[str, object]:
    if device.place is None:
        raise InputError(f"{device.name} is a new {device.role}: give its --position LAT,LON")
    place = {"lat": device.place.lat, "lon": device.place.lon}
    if device.role is BrokerRole.STATION:
        return {"name": device.name, **place} | ({} if device.mill else {"mill": False})
    if device.radius is None:
        raise InputError(f'{device.name} is a new feed: give its --radius, such as "100 km"')
    return {"name": device.name, "area": place | {"radius": device.radius}}
