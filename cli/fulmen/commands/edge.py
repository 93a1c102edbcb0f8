"""`fulmen edge`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.emulation.edge_config import load_edge
from fulmen_core.process import stop_on_signals
from fulmen_edge.runtime.service import EdgeService

app = command_app()


@app.command()
def edge(config: Annotated[Path, typer.Argument()] = Path("edge.toml")) -> None:
    """Run the edge agent that CONFIG describes, until it is stopped."""
    EdgeService(load_edge(config)).run(stop_on_signals())
