"""The files that install a station or a siren, made for the console."""

import io
import os
import shlex
import zipfile
from collections.abc import Mapping

from fulmen_core.errors import InputError
from fulmen_hub.editing.enrolment import EnrolledDevice, certificates, login_files, own_config
from fulmen_hub.editing.problems import Conflict
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.mosquitto import BrokerFolder, after_a_change, new_password
from fulmen_hub.setup.roles import BrokerRole, login_of, rights


def logins(config: HubConfig) -> list[str] | None:
    """The site's devices that have a login, or None if this hub does not keep the broker's."""
    try:
        names = [login.partition("@") for login in _mosquitto(config).logins()]
    except (InputError, OSError):
        return None
    return [name for name, _, site in names if site == config.site and name != "hub"]


def device_zip(config: HubConfig, device: EnrolledDevice, *, new_login: bool) -> tuple[bytes, str]:
    """The zip, and what to do with it. The password in it is kept nowhere else."""
    name, text = own_config(config, device)
    run = f"run `fulmen {name.removesuffix('.toml')}` in its folder"
    own_logins = {broker.username for broker in config.brokers}
    if not any(own_logins):
        note = f"Unpack this on the device, and {run}."
        if config.brokers[0].embedded:
            note = (
                f"These files work only on the hub's own machine: unpack them there, and {run}."
                " For another machine, first run `fulmen network HOST` in the hub's folder, with"
                " the hub's name on the network as HOST. Do what it says, and download them again."
            )
        return _zipped(device.name, {name: text} | certificates(config.brokers)), note
    if logins(config) is None or not os.access(_mosquitto(config).path, os.W_OK):
        raise Conflict(
            "this hub cannot make logins. In the folder where the broker was set up, run:"
            f" {_command(device)}"
        )
    mosquitto, login, password = (
        _mosquitto(config),
        login_of(device.name, config.site),
        new_password(),
    )
    if login in own_logins:
        raise Conflict(f"{device.name} is the hub's own login: give the device another name")
    with mosquitto.locked():
        if login in mosquitto.logins() and not new_login:
            raise Conflict(f"{device.name} has a login already. A new one ends the old one")
        mosquitto.grant(login, password, rights(device.role, config.site, device.name))
    content = _zipped(device.name, {name: text} | login_files(config.brokers, password))
    note = f"This holds a password: take it to the device privately, and {run}."
    return content, f"{note} {after_a_change(mosquitto, config.brokers)}"


def _mosquitto(config: HubConfig) -> BrokerFolder:
    return BrokerFolder.of(config.brokers, "hub.toml")


def _command(device: EnrolledDevice) -> str:
    options: dict[str, object] = {"--zone": device.zone}
    if device.role is BrokerRole.STATION:
        options |= {"--mill": device.mill, "--relay": device.relay}
    else:
        options |= {"--as": device.role}
    words = [word for flag, one in options.items() if one is not None for word in (flag, str(one))]
    no_mill = ["--no-mill"] * (device.role is BrokerRole.STATION and not device.mill)
    return shlex.join(["fulmen", "enrol", device.name, *words, *no_mill])


def _zipped(folder: str, files: Mapping[str, str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zipped:
        for name, text in files.items():
            # This gives each file the mode 600.
            zipped.writestr(f"{folder}/{name}", text)
    return content.getvalue()
