"""`fulmen hub`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.lazy import command_app
from fulmen_core.process import stop_on_signals
from fulmen_core.settings import load
from fulmen_hub.config import HubConfig
from fulmen_hub.service import serve

app = command_app()


@app.command()
def hub(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="[CONFIG]...")] = None,
) -> None:
    """Serve the site of each CONFIG (hub.toml by default), until stopped."""
    serve([load(HubConfig, path) for path in configs or [Path("hub.toml")]], stop_on_signals())
