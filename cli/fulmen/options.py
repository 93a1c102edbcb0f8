"""Options that every command which reads users' files shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from fulmen_core.errors import InputError
from fulmen_core.settings import validate
from fulmen_models.data.options import ReadOptions

_FLAGS = {
    "time_zone": ("ZONE", "Zone of times that state none: America/Chicago, -06:00. Default: UTC."),
    "date_order": ("dmy|mdy", "Whether 01/02/2024 has the day or the month first."),
    "date": ("YYYY-MM-DD", "First day of a log whose times have no date."),
    "decimal": ("point|comma", "The decimal mark, where 1,234 could be either."),
    "field_unit": ("V/m|kV/m", "Unit of a field column that states none."),
    "fair_weather": ("positive|negative", "Sign that the mills read in fair weather."),
    "column": ("ROLE=NAME", "Which column holds the time, date, station, field, lat or lon."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's `options: ReadOptions` parameter with the flags that fill it."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _FLAGS}
        pairs = [text.partition("=") for text in given.pop("column") or ()]
        if not all(name for _, _, name in pairs):
            raise InputError("--column takes ROLE=NAME, such as --column field=Ez")
        given["columns"] = {role.strip().lower(): name for role, _, name in pairs}
        command(**arguments, options=validate(ReadOptions, given, "options"))

    signature = inspect.signature(command)
    parameters = [own for own in signature.parameters.values() if own.name != "options"]
    for name, (metavar, text) in _FLAGS.items():
        kind = list[str] | None if name == "column" else str | None
        flag = Annotated[kind, typer.Option(metavar=metavar, help=text)]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        )
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
