"""`fulmen reload`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_hub.editing.opening import open_for_a_command, whoever_runs

log = logging.getLogger(__name__)
app = command_app()


@app.command()
def reload(
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Have a running hub take in what has been edited in its config.

    It does what SIGHUP does, on any system. A bad file is refused here, and the hub runs on.
    """
    open_for_a_command(config, whoever_runs("reload"))
    log.info("%s is in order. A hub that runs from it takes it in by itself.", config)
