"""`fulmen network`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_hub.editing.enrolment import add_broker, move_to_mosquitto

app = command_app()


@app.command()
def network(
    host: Annotated[str, typer.Argument(help="This machine's name or address on the network.")],
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The broker's port. Default: 8883.")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Set up a further broker, for the machine called HOST.")
    ] = False,
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Move a site from the embedded broker to Mosquitto, which other machines can reach.

    Its settings, accounts and history stay. It prints what to do next.
    """
    (add_broker if add else move_to_mosquitto)(config, host, port)
