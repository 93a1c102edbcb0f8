"""Command groups that import a command's module only when it runs, so that help is quick."""

import importlib
from collections.abc import Mapping
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def lazy_group(package: str, summary: str, summaries: Mapping[str, str]) -> typer.Typer:
    """Each name in `summaries` is a module of `package` with a Typer called `app`."""

    class Group(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(summaries)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in summaries:
                return None
            return TyperCommand(cmd_name, help=summaries[cmd_name])

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, _, rest = super().resolve_command(ctx, args)
            module = importlib.import_module(f"{package}.{name}".replace("-", "_"))
            return name, typer.main.get_command(module.app), rest

    app = command_app(cls=Group, no_args_is_help=True)
    app.callback(help=summary)(lambda: None)
    return app
