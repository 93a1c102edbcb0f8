"""The `fulmen` command. A command's module is imported only when it runs, so help is quick."""

import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any, ClassVar

import typer
from typer.core import TyperCommand, TyperGroup

from fulmen_core.errors import InputError

EXTRAS = {
    "audio": ("sounddevice",),
    "postgres": ("psycopg",),
    "train": ("librosa", "onnx", "safetensors", "sklearn", "torch"),
    "weather": ("eccodes", "h5py", "netCDF4", "xarray", "xradar"),
}


class Commands(TyperGroup):
    """Each module in `fulmen.commands` has `app`, a Typer with one command or several."""

    summaries: ClassVar[Mapping[str, str]] = {
        "demo": "Run a broker, hub, agents and a simulated storm.",
        "init": "Write commented configuration for a new site.",
        "check": "Test a configuration, its sensors and its links.",
        "edge": "Run an edge agent.",
        "hub": "Run a hub.",
        "inspect": "Show how a file is understood.",
        "replay": "Run recordings through the edge and hub code.",
        "predict": "Run a model on files.",
        "indices": "Compute lightning indices from WRF output.",
        "score": "Score a site's warnings against independent strikes.",
        "tune": "Search for better zone settings on a site's records.",
        "train": "Fit a model to a site's records.",
    }

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        summary = self.summaries.get(cmd_name)
        return summary and TyperCommand(cmd_name, help=summary)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        app = importlib.import_module(f"fulmen.commands.{name}").app
        return name, typer.main.get_command(app), rest


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


app = command_app(cls=Commands, no_args_is_help=True)


@app.callback()
def fulmen() -> None:
    """Lightning warnings: when to take shelter, and when to come back."""


def main() -> None:
    try:
        app(prog_name="fulmen")
    except InputError as error:
        sys.exit(f"fulmen: {error}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra, packages in EXTRAS.items():
            if package in packages:
                sys.exit(
                    f"fulmen: this needs the {extra} extra:"
                    f" run pip install '.[{extra}]' in Fulmen's folder"
                )
        raise
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"fulmen: {where}{error.strerror or error}")
