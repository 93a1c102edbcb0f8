"""The options that `init` and `enrol` share."""

from typing import Annotated

import typer

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_hub.setup.new_site import FIRST_SERIAL_PORT

Position = Annotated[
    str | None, typer.Option(metavar="LAT,LON", help="In degrees; south and west are negative.")
]
Mill = Annotated[
    str | None,
    typer.Option(metavar="PORT", help=f"The EFM-100's serial port. Default: {FIRST_SERIAL_PORT}."),
]
RelayPin = Annotated[
    int | None, typer.Option(metavar="GPIO", min=0, max=53, help="Drive a relay on this pin.")
]


def parse_position(text: str) -> Place:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise InputError("--position takes LAT,LON in degrees, such as 44.47,-73.21") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError("--position: latitude comes first, within ±90; longitude is within ±180")
    return Place(lat, lon)
