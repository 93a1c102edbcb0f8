"""The `fulmen` command."""

import io
import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fulmen.commands.common.lazy import lazy_group
from fulmen.extras import install_advice
from fulmen_core import logs
from fulmen_core.errors import InputError

log = logging.getLogger(__name__)

SUMMARY = "Lightning warnings: when to take shelter, and when to come back."

app = lazy_group(
    "fulmen.commands",
    SUMMARY,
    {
        "demo": "Run a broker, hub, agents and a simulated storm.",
        "init": "Write commented configuration for a new site.",
        "check": "Test a configuration, its sensors and its links.",
        "calibrate": "Find a mill's polarity and site factor.",
        "emulate": "Stand in for a sensor, to try a station without hardware.",
        "network": "Let devices on other machines join a site that began on one.",
        "enrol": "Give a station or a consumer its own login to the broker.",
        "revoke": "Take such a login away.",
        "user": "Manage the console's users and API tokens.",
        "edge": "Run an edge agent.",
        "hub": "Run a hub.",
        "reload": "Have a running hub take in its edited config.",
        "siren": "Sound a horn and a strobe for a zone.",
        "drop-relays": "Switch off a station's relays after its agent has died.",
        "backup": "Save a hub's database and files, while it runs.",
        "restore": "Put a backup into an empty hub.",
        "inspect": "Show how a file is understood.",
        "fetch": "Download a site's past lightning, radar and model runs.",
        "replay": "Run recordings through the edge and hub code.",
        "predict": "Run a model on files.",
        "indices": "Compute lightning indices from WRF output.",
        "score": "Score a site's warnings against independent strikes.",
        "tune": "Search for better zone settings on a site's records.",
        "train": "Fit a model to a site's records.",
        "models": "Install or roll back a model trained on a site's records.",
    },
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fulmen {version('fulmen')}")
        raise typer.Exit


@app.callback(help=SUMMARY)
def _options(
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Log with times, origins and tracebacks.")
    ] = False,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    if verbose:
        logs.configure(verbose=True)


def main() -> None:
    # Our matrices are small, and OpenBLAS's idle threads would spin on every core between them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Output that is sent to a file would take the locale's encoding, which lacks most letters.
        sys.stdout.reconfigure(encoding="utf-8")
    logs.configure(verbose=False)
    try:
        app(prog_name="fulmen")
    except InputError as error:
        log.debug("the input was refused", exc_info=True)
        sys.exit(f"fulmen: {error}")
    except ModuleNotFoundError as error:
        if advice := install_advice(error):
            sys.exit(f"fulmen: {advice}")
        raise
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        log.debug("a file or a connection failed", exc_info=True)
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"fulmen: {where}{error.strerror or error}")
