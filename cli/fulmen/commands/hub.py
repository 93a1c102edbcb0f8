"""`fulmen hub`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.errors import InputError
from fulmen_core.process import reload_on_signal, stop_on_signals

app = command_app()


@app.command()
def hub(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="[CONFIG]...")] = None,
    first_start: Annotated[
        bool,
        typer.Option("--first-start", help="If the one CONFIG is not there yet, set it up."),
    ] = False,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            envvar="FULMEN_LISTEN",
            help="For a first start: the console's address. Default: 127.0.0.1:8080. Beyond"
            " loopback it gets a certificate.",
        ),
    ] = None,
    broker_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="For a first start: the broker's port."),
    ] = None,
    database: Annotated[
        str | None,
        typer.Option(metavar="URL", help="For a first start: PostgreSQL in place of SQLite."),
    ] = None,
) -> None:
    """Serve the site of each CONFIG (hub.toml by default), until stopped.

    With no CONFIG and no hub.toml, it first has you set a site up in the browser. SIGHUP takes in
    what has been edited in the configs.
    """
    # Loading the hub takes seconds, in which SIGHUP would still end the process.
    reload = reload_on_signal()
    from fulmen_hub.runtime.serve import serve

    paths, stop = configs or [Path("hub.toml")], stop_on_signals()
    if first_start and len(paths) > 1:
        raise InputError("--first-start sets up one site: give one CONFIG")
    if first_start or not configs:
        from fulmen_hub.console.first_start import service

        if service.is_due(paths[0]):
            service.run(paths[0], stop, address=listen, database=database, broker_port=broker_port)
    if not stop.is_set():
        serve(paths, stop, reload=reload)
