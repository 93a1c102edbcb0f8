"""`fulmen restore`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.settings import load
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import backup

log = logging.getLogger(__name__)
app = command_app()


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(help="A zip made by fulmen backup.")],
    config: Annotated[Path, typer.Option(help="The hub's config file.")] = Path("hub.toml"),
) -> None:
    """Put a backup into a hub that has no data of its site, on SQLite or PostgreSQL.

    If the config is not there, the backup's own is put back first.
    """
    if not config.exists():
        backup.restore_config(archive, config)
    rows = backup.restore(load(HubConfig, config), archive)
    log.info(
        "Restored %s rows. Warnings carry on, and every zone waits a whole dwell before it can be"
        " clear.",
        f"{rows:,}",
    )
