"""`fulmen revoke`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.admin.enrolment import revoke_device
from fulmen.commands.common.lazy import command_app

app = command_app()


@app.command()
def revoke(
    name: str, config: Annotated[Path, typer.Option(help="The site's hub.")] = Path("hub.toml")
) -> None:
    """Take NAME's login away, and have the running broker drop it."""
    revoke_device(config, name)
