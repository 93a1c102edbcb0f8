"""`fulmen backup`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.clock import system_clock, to_datetime
from fulmen_core.settings import load
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.backup import back_up

log = logging.getLogger(__name__)
app = command_app()


@app.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A new .zip, or a folder to put one in.")],
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Save a site's data and settings in one zip, while its hub runs. Prints the zip's name."""
    hub = load(HubConfig, config)
    if destination.suffix.lower() != ".zip":
        destination /= f"{hub.site}-{to_datetime(system_clock().wall_s):%Y%m%dT%H%M%SZ}.zip"
    rows = back_up(hub, destination, config)
    log.info("Saved %s rows, and the settings with their secrets: keep it private.", f"{rows:,}")
    print(destination)
