"""Options that every command which reads users' files shares."""

import functools
import inspect
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, get_args, overload

import typer
from pydantic import ValidationError

from fulmen_core.clock import parse_time
from fulmen_core.errors import InputError
from fulmen_core.settings import explain
from fulmen_models.readers.options import ColumnRole, ReadOptions, zone_named

OpenPeriod = tuple[float | None, float | None]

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
        options = _read_options(**{name: arguments.pop(name) for name in _FLAGS})
        command(**arguments, options=options)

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


def _read_options(column: list[str] | None, **given: str | None) -> ReadOptions:
    pairs = (text.partition("=") for text in column or ())
    columns = {role.strip().lower(): name for role, _, name in pairs}
    if not all(name and role in get_args(ColumnRole) for role, name in columns.items()):
        raise InputError(
            f"--column takes ROLE=NAME, with a role among {', '.join(get_args(ColumnRole))}"
        )
    try:
        return ReadOptions.model_validate({**given, "columns": columns})
    except ValidationError as error:
        name, _, cause = next(explain(error)).partition(": ")
        raise InputError(f"--{name.replace('_', '-')} {given[name]}: {cause}") from error


@overload
def period_s(start: str, end: str, options: ReadOptions) -> tuple[float, float]: ...
@overload
def period_s(start: str | None, end: str | None, options: ReadOptions) -> OpenPeriod: ...
def period_s(start: str | None, end: str | None, options: ReadOptions) -> OpenPeriod:
    """`--from` and `--to`. Without an offset they are in `--time-zone`, as times in files are."""
    start_s, end_s = (None if text is None else _instant_s(text, options) for text in (start, end))
    if start_s is not None and end_s is not None and end_s < start_s:
        raise InputError(f"--to {end} is before --from {start}")
    return start_s, end_s


def _instant_s(text: str, options: ReadOptions) -> float:
    as_utc_s, moment = parse_time(text), datetime.fromisoformat(text)
    if moment.tzinfo or options.time_zone is None:
        return as_utc_s
    return moment.replace(tzinfo=zone_named(options.time_zone)).timestamp()
