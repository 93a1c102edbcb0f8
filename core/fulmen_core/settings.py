"""Reading TOML configuration into typed settings."""

import difflib
import itertools
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from fulmen_core.errors import InputError
from fulmen_core.topics import check_name

MAX_CONFIG_BYTES = 2_000_000


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Name = Annotated[str, AfterValidator(check_name)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


class Settings(BaseModel):
    """A table of a config file. An unknown key is refused, and the nearest known one suggested."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                # Prefer a known key that this one starts with, or "latitude" would suggest "title",
                # not "lat".
                stems = [name for name in known if key.startswith(name)]
                near = difflib.get_close_matches(key, stems or known, 1, 0 if stems else 0.6)
                advice = f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {advice}")
        return table


def check_unique(what: str, names: Iterable[object]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{what} {name!r} is given {count} times")


S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_config(path), path)


def read_config(path: Path) -> str:
    """The file's text as it is, with any byte order mark and its own line endings."""
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: a config may be {MAX_CONFIG_BYTES:,} bytes at most")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    except RecursionError:
        raise InputError(f"{path}: its brackets are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        advice = (
            'write key = "text" in straight quotes, with / in paths, or key = 1.5, or key = true'
        )
        if str(error).startswith(("Cannot declare", "Cannot overwrite")):
            advice = (
                "it is given twice. To repeat a table, head each with double brackets: [[name]]"
            )
        raise InputError(f"{path}: {error}; {advice}") from error


def load(kind: type[S], path: Path) -> S:
    return validate(kind, read_toml(path), str(path), path.absolute().parent)


def load_json(kind: type[S], path: Path) -> S:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(explain(error))}") from error


def validate(kind: type[S], table: Any, origin: str, folder: Path = Path()) -> S:
    """Relative paths in `table` are taken from `folder`; errors begin with `origin`."""
    try:
        return kind.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{origin}: {'; '.join(explain(error))}") from error


def explain(error: ValidationError) -> Iterator[str]:
    """Each problem with its key, and never its value, which may be a secret."""
    for place, cause in itertools.islice(causes(error), 5):
        key = ".".join(map(str, place))
        yield f"{key}: {cause}" if key else cause


def causes(error: ValidationError) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each problem in words, after the keys and indices that lead to it."""
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "list_type" and isinstance(problem["input"], dict):
            key = ".".join(map(str, problem["loc"]))
            cause = f"must be a list, which TOML heads with double brackets: [[{key}]]"
        yield problem["loc"], cause
