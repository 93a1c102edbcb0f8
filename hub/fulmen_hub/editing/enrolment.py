"""Giving a site a broker with logins, giving a device one, and revoking it."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.link import MOST_BROKERS, Broker
from fulmen_hub.editing.edits import Draft, Edit, edited
from fulmen_hub.editing.opening import open_for_a_command, whoever_runs
from fulmen_hub.editing.tables import Table
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.certificate import check_own_name
from fulmen_hub.setup.files import render, write_private
from fulmen_hub.setup.mosquitto import CERTIFICATE, BrokerFolder, after_a_change, new_password
from fulmen_hub.setup.new_site import NewSite, beside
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


def move_to_mosquitto(hub_path: Path, host: str, port: int | None) -> None:
    """Sets up Mosquitto in place of the embedded broker. A running hub goes on until a restart."""
    check_own_name(host)
    author = whoever_runs("network")
    file = open_for_a_command(hub_path, author)
    if not file.config.brokers[0].embedded:
        raise InputError(f"{hub_path}: has a broker of its own already. --add sets up another")
    site = NewSite(file.config.site, None)
    with site.logged_in(file.folder, host, port) as (broker, mosquitto):
        keys = {"broker": broker.model_dump(mode="json", exclude_unset=True)}
        file.save(lambda table: Draft(table | keys, file.key_folder), author, "command")
    log.info(
        "Mosquitto is set up, on port %s. In calm weather:\n"
        "1. Start it, unless systemd or Compose does that: mosquitto -c %s\n"
        "2. Restart the hub.\n"
        "3. Give each station, horn and other program a login, also those on this machine. Download"
        " a device's files under Settings, or use fulmen enrol.",
        broker.port,
        shlex.quote(str(mosquitto.config)),
    )


def add_broker(hub_path: Path, host: str, port: int | None) -> None:
    """Sets up a further Mosquitto with the same logins. A running hub uses it after a restart."""
    check_own_name(host)
    author = whoever_runs("network")
    file = open_for_a_command(hub_path, author)
    brokers = file.config.brokers
    if brokers[0].embedded:
        raise InputError(f"{hub_path}: first move from the embedded broker, without --add")
    mosquitto = BrokerFolder.of(brokers, str(hub_path))
    first = next(filter(BrokerFolder.beside, brokers))
    added = beside(first, mosquitto, host, port, file.folder)
    if added.where.lower() in (broker.where.lower() for broker in brokers):
        raise InputError(f"{hub_path}: has the broker at {added.where} already")
    if len(brokers) >= MOST_BROKERS:
        raise InputError(f"{hub_path}: has {MOST_BROKERS} brokers, which is the most")
    how_to_start = mosquitto.add_other(host, added.port, first.host)

    def with_it(table: Table) -> Draft:
        listed = table["broker"] if isinstance(table["broker"], list) else [table["broker"]]
        keys = added.model_dump(mode="json", include={"host", "port", "ca_file"})
        brokers_now = [*listed, listed[brokers.index(first)] | keys]
        return Draft(table | {"broker": brokers_now}, file.key_folder)

    file.save(with_it, author, "command")
    log.info(
        "The broker at %s is set up. In calm weather:\n"
        "1. %s\n"
        "2. Restart the hub.\n"
        "3. At each station, horn and standby hub, write [[broker]] for [broker], and repeat that"
        " table with the new host and port, and a copy of %s as its ca_file. Restart each.",
        added.where,
        how_to_start,
        added.ca_file,
    )


def enrol_device(hub_path: Path, device: EnrolledDevice) -> Path:
    """Enrols a device and returns its folder. A config left by an earlier enrolment is kept."""
    author = whoever_runs("enrol")
    file = open_for_a_command(hub_path, author)
    hub = file.config
    mosquitto = BrokerFolder.of(hub.brokers, str(hub_path))
    login, folder = login_of(device.name, hub.site), hub_path.parent / "enrolled" / hub.site
    folder /= device.name
    config_name, config = own_config(hub, device)
    with mosquitto.locked():
        if login in mosquitto.logins():
            raise InputError(f"{device.name} is enrolled already: revoke it for a new password")
        if edit := _listing(hub_path, hub, device):
            file.save(lambda table: edited(table, [edit], file.key_folder, {}), author, "command")
            log.info("A hub that is running takes this in by itself.")
        password = new_password()
        if not (folder / config_name).exists():
            write_private(folder / config_name, config)
        for name, text in login_files(hub.brokers, password).items():
            write_private(folder / name, text)
        mosquitto.grant(login, password, rights(device.role, hub.site, device.name))
    reloaded = after_a_change(mosquitto, hub.brokers)
    log.info("Enrolled %s. Move its folder to the device. %s", login, reloaded)
    return folder


def revoke_device(hub_path: Path, name: str) -> None:
    hub = open_for_a_command(hub_path, whoever_runs("revoke")).config
    mosquitto, login = BrokerFolder.of(hub.brokers, str(hub_path)), login_of(name, hub.site)
    with mosquitto.locked():
        logins = mosquitto.logins()
        if login not in logins:
            known = [other.partition("@")[0] for other in logins if other.endswith(f"@{hub.site}")]
            raise InputError(f"{name} has no login; the logins are: {', '.join(known)}")
        mosquitto.withdraw(login)
    log.info("Revoked %s. %s", login, after_a_change(mosquitto, hub.brokers))
    if any(other.name == name for other in (*hub.stations, *hub.feeds)):
        log.info("%s is still in %s: a zone that needs it will be unknown.", name, hub_path)


def login_files(brokers: Sequence[Broker], password: str) -> dict[str, str]:
    """What goes beside a device's config, by name."""
    return certificates(brokers) | {_PASSWORD: f"{password}\n"}


def certificates(brokers: Sequence[Broker]) -> dict[str, str]:
    return {
        _certificate(place): broker.ca_file.read_text("utf-8")
        for place, broker in enumerate(brokers)
        if broker.ca_file
    }


def _certificate(place: int) -> str:
    return f"broker-{place + 1}.crt" if place else CERTIFICATE


def own_config(hub: HubConfig, device: EnrolledDevice) -> tuple[str, str]:
    """The name and text of the device's config."""
    template = _CONFIGS.get(device.role, "login.toml")
    zones = [zone.name for zone in hub.zones]
    follows = device.relay is not None or device.role is BrokerRole.SIREN
    if device.zone not in zones and (device.zone or (follows and len(zones) > 1)):
        raise InputError(f"--zone: choose from {', '.join(zones)}")
    brokers = [
        Broker(
            host=broker.host,
            port=broker.port,
            username=broker.username and login_of(device.name, hub.site),
            password_file=Path(_PASSWORD),
            ca_file=Path(_certificate(place)) if broker.ca_file else None,
            tls=broker.tls,
        )
        for place, broker in enumerate(hub.brokers)
    ]
    zone = hub.zones[zones.index(device.zone) if device.zone else 0]
    values = vars(device) | {"zone": zone.name, "preset": zone.preset, "simulated": False}
    values["warning_field"] = f"{zone.warning_field_v_per_m / 1000:g} kV/m"
    return template, render(template, site=hub.site, brokers=brokers, **values)


def _listing(hub_path: Path, hub: HubConfig, device: EnrolledDevice) -> Edit | None:
    """The edit that adds the device to the hub's settings, if it needs adding."""
    listed = {
        BrokerRole.STATION: [station.name for station in hub.stations],
        BrokerRole.FEED: [feed.name for feed in hub.strike_feeds],
        BrokerRole.SIREN: hub.outputs.sirens,
    }
    if device.role not in listed or device.name in listed[device.role]:
        if device.place:
            raise InputError(f"{hub_path}: has a position for {device.name}; leave --position out")
        return None
    if device.role is BrokerRole.SIREN:
        return Edit(
            op="set", path=("outputs",), value={"sirens": [*hub.outputs.sirens, device.name]}
        )
    return Edit(op="add", path=(device.role.value,), value=_table(device))


def _table(device: EnrolledDevice) -> Table:
    if device.place is None:
        raise InputError(f"{device.name} is a new {device.role}: give its --position LAT,LON")
    place: Table = {"lat": device.place.lat, "lon": device.place.lon}
    if device.role is BrokerRole.STATION:
        return {"name": device.name, **place} | ({} if device.mill else {"mill": False})
    if device.radius is None:
        raise InputError(f'{device.name} is a new feed: give its --radius, such as "100 km"')
    return {"name": device.name, "area": place | {"radius": device.radius}}
