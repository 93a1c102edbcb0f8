"""`fulmen drop-relays`."""

from pathlib import Path
from typing import Annotated

import typer
from gpiozero import OutputDevice
from pydantic import TypeAdapter

from fulmen.commands.common.lazy import command_app
from fulmen_core.errors import InputError
from fulmen_core.settings import read_toml

app = command_app()


@app.command()
def drop_relays(config: Annotated[Path, typer.Argument()] = Path("edge.toml")) -> None:
    """Switch off every pin of a station or a siren. A Pi leaves pins on if the agent is killed."""
    # Not validated, so that a mistake elsewhere in the file cannot leave a relay energised.
    document = read_toml(config)
    relays = document.get("relay", [])
    problems = []
    for table in [document, *(relays if isinstance(relays, list) else [relays])]:
        for key in ("pin", "horn_pin", "strobe_pin"):
            if isinstance(table, dict) and key in table:
                try:
                    high = TypeAdapter(bool).validate_python(table.get("active_high", True))
                    OutputDevice(table[key], active_high=high, initial_value=False).close()
                except Exception as error:
                    problems.append(f"cannot drive GPIO {table[key]}: {error}")
    if problems:
        raise InputError(f"{config}: {'; '.join(problems)}")
