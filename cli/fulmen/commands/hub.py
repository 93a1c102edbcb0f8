"""`fulmen hub`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.process import stop_on_signals
from fulmen_core.settings import load
from fulmen_hub.runtime.serve import serve
from fulmen_hub.settings.hub import HubConfig

app = command_app()


@app.command()
def hub(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="[CONFIG]...")] = None,
) -> None:
    """Serve the site of each CONFIG (hub.toml by default), until stopped."""
    serve([load(HubConfig, path) for path in configs or [Path("hub.toml")]], stop_on_signals())
