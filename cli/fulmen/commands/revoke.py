"""`fulmen revoke`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_hub.editing.enrolment import revoke_device

app = command_app()


@app.command()
def revoke(
    name: str,
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Remove NAME's login, and have the running broker disconnect it."""
    revoke_device(config, name)
