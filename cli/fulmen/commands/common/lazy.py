"""Command groups that import a command's module only when it runs, so that help is quick."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup


class SharedCommand(NamedTuple):
    """A command whose module serves other commands too. `preface` opens this one's help."""

    module: str
    preface: str


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options
    )


def lazy_group(
    package: str,
    summary: str,
    summaries: Mapping[str, str],
    shared: Mapping[str, SharedCommand] = {},
) -> typer.Typer:
    """Each command is a module of `package` with a Typer called `app`.

    The module has the command's name, unless it is `shared` and reads the name from its context.
    """

    class Group(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(summaries)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            if cmd_name not in summaries:
                return None
            return TyperCommand(cmd_name, help=summaries[cmd_name])

        def resolve_command(self, ctx: Any, args: list[str]) -> Any:
            name, _, rest = super().resolve_command(ctx, args)
            served_by = shared.get(str(name))
            module = f"{package}.{served_by.module if served_by else name}".replace("-", "_")
            command = typer.main.get_command(importlib.import_module(module).app)
            if served_by:
                command.help = f"{served_by.preface}\n\n{command.help}"
            return name, command, _with_flags_repeated(command.params, rest)

    app = command_app(cls=Group, no_args_is_help=True)
    app.callback(help=summary)(lambda: None)
    return app


def _with_flags_repeated(parameters: Sequence[Any], words: list[str]) -> list[str]:
    """`--mills a b`, as a shell wildcard gives it, becomes `--mills a --mills b`.

    A command with arguments of its own is left alone, since `b` may be one of them.
    """
    if any(parameter.param_type_name == "argument" for parameter in parameters):
        return words
    several = {flag for parameter in parameters if parameter.multiple for flag in parameter.opts}
    spelled: list[str] = []
    flag = ""
    for word in words:
        if word.startswith("-"):
            flag = word.partition("=")[0]
        elif flag in several and spelled[-1] != flag:
            spelled.append(flag)
        spelled.append(word)
    return spelled
