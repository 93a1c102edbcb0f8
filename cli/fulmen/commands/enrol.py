"""`fulmen enrol`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.setup_options import Mill, Position, RelayPin, parse_position
from fulmen_core.errors import InputError
from fulmen_hub.editing.enrolment import EnrolledDevice, enrol_device
from fulmen_hub.setup.new_site import FIRST_SERIAL_PORT
from fulmen_hub.setup.roles import BrokerRole

app = command_app()

_FLAGS = {
    BrokerRole.STATION: ("--position", "--mill", "--no-mill", "--relay", "--zone"),
    BrokerRole.SIREN: ("--zone",),
    BrokerRole.FEED: ("--position", "--radius"),
}


@app.command()
def enrol(
    name: str,
    role: Annotated[
        BrokerRole, typer.Option("--as", help="Its role, which sets its topics.")
    ] = BrokerRole.STATION,
    position: Position = None,
    radius: Annotated[
        str | None, typer.Option(metavar="DISTANCE", help="How far around --position a feed sees.")
    ] = None,
    mill: Mill = None,
    no_mill: Annotated[bool, typer.Option("--no-mill", help="The station has no mill.")] = False,
    relay: RelayPin = None,
    zone: Annotated[
        str | None, typer.Option(help="The zone that its relay or siren follows.")
    ] = None,
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Give NAME its own login to the broker, and print the folder to copy to the device.

    A new station, siren or feed is also added to the hub's config.
    """
    given = {"--position": position, "--radius": radius, "--zone": zone, "--relay": relay}
    for flag, value in (given | {"--mill": mill, "--no-mill": no_mill or None}).items():
        if value is not None and flag not in _FLAGS.get(role, ()):
            raise InputError(f"{flag} is not for a {role}")
    if mill and no_mill:
        raise InputError("give --mill or --no-mill, not both")
    place = parse_position(position) if position else None
    port = None if no_mill else mill or FIRST_SERIAL_PORT
    print(enrol_device(config, EnrolledDevice(name, role, place, radius, port, relay, zone)))
