"""`fulmen siren`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.process import stop_on_signals
from fulmen_core.settings import load
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.service import Siren

app = command_app()


@app.command()
def siren(config: Annotated[Path, typer.Argument()] = Path("siren.toml")) -> None:
    """Sound the horn and strobe that CONFIG describes, until stopped."""
    Siren(load(SirenConfig, config)).run(stop_on_signals())
