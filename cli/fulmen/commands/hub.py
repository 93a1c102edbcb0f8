"""`fulmen hub`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.process import reload_on_signal, stop_on_signals

app = command_app()


@app.command()
def hub(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="[CONFIG]...")] = None,
) -> None:
    """Serve the site of each CONFIG (hub.toml by default), until stopped.

    SIGHUP takes in what was edited in them.
    """
    # Loading the hub takes seconds, in which SIGHUP would still end the process.
    reload = reload_on_signal()
    from fulmen_hub.runtime.serve import serve

    serve(configs or [Path("hub.toml")], stop_on_signals(), reload=reload)
