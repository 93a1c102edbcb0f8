"""Command groups that import a command's module only when it runs, so that help is quick."""

import importlib
from collections.abc import Mapping
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from fulmen_models.runtime.catalogue import Method


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def lazy_group(
    package: str, summary: str, commands: Mapping[str, str], methods: Mapping[str, Method] = {}
) -> typer.Typer:
    """Each of `commands` is a module of `package` with a Typer called `app`.

    The `methods` share the module `method`, which finds the name in its context.
    """
    summaries = {**commands, **{name: method.summary for name, method in methods.items()}}

    class Group(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(summaries)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in summaries:
                return None
            return TyperCommand(cmd_name, help=summaries[cmd_name])

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, _, rest = super().resolve_command(ctx, args)
            module = f"{package}.{'method' if name in methods else name}".replace("-", "_")
            command = typer.main.get_command(importlib.import_module(module).app)
            if name in methods:
                about = methods[str(name)]
                command.help = f"{about.summary} Forecasts {about.event}.\n\n{command.help}"
            return name, command, rest

    app = command_app(cls=Group, no_args_is_help=True)
    app.callback(help=summary)(lambda: None)
    return app
